//! Making a routine from a sequence of operations.
//!
//! A sequence is written as `Op` or `Op(d, r)` for each, with `_` for an operand that may be anything.

use crate::avr::{Op, Y};

/// An operation with its operands `d` and `r`, as sequences match it. See [`super::chain::SAME`].
pub(super) type Form = (Op, u8, u8);

pub(super) const YH: u8 = Y + 1;

/// The pattern for a [`Form`].
macro_rules! form {
    ($op:ident) => {
        (Op::$op, _, _)
    };
    ($op:ident($d:tt, $r:tt)) => {
        (Op::$op, $d, $r)
    };
}

/// The same as a value of a type of its own.
macro_rules! operation {
    (@known _) => {
        None
    };
    (@known $operand:tt) => {
        Some($operand)
    };
    ($observed:literal, $op:ident) => {
        operation!($observed, $op(_, _))
    };
    ($observed:literal, $op:ident($d:tt, $r:tt)) => {{
        struct This;
        impl super::chain::Operation for This {
            const OP: Op = Op::$op;
            const D: Option<u8> = operation!(@known $d);
            const R: Option<u8> = operation!(@known $r);
            const OBSERVED: bool = $observed;
        }
        This
    }};
}

/// The routine for a sequence and the companion `T`. It sets the flags in the constant `$live`, and
/// hands the rest of its run to `$then`.
///
/// A sequence that changes only Y before its one access is taken back if that fails, so that no
/// flag need be right there.
macro_rules! routine {
    ($then:path, $observed:literal, $live:expr, $($op:ident $(($d:tt, $r:tt))?)+) => {
        |context: &mut Context<T>, steps: &[Step<T>], carry| {
            use super::chain::{Ran, give_up, run, take_back};
            // The program ends in spare steps, so this only tells the compiler that they exist.
            if steps.len() <= 0 $(+ Op::$op.words() as usize)+ {
                return give_up(context, steps, carry);
            }
            const TAKEN_BACK: bool = matches!(
                [$(Op::$op),+].as_slice(),
                [Op::Adiw, Op::Ld | Op::St, ..] | [Op::Subi, Op::Sbci, Op::Ld | Op::St, ..]
            );
            let start = (steps, context.cpu.get(Y), context.cpu.get(YH));
            routine!(@run context steps carry start, $then, $observed, $live, $($op $(($d, $r))?)+)
        }
    };
    (@run $context:ident $steps:ident $carry:ident $start:ident, $then:path, $observed:literal, $live:expr,) => {
        $then($context, $steps, $carry)
    };
    (@run $context:ident $steps:ident $carry:ident $start:ident, $then:path, $observed:literal, $live:expr,
        $op:ident $(($d:tt, $r:tt))? $($rest:ident $(($rest_d:tt, $rest_r:tt))?)*) => {{
        const LIVE: u8 = super::liveness::live_before(&[$(Op::$rest),*], $live, !TAKEN_BACK);
        match run::<_, T, LIVE>(operation!($observed, $op $(($d, $r))?), $context, $steps, $carry) {
            Ran::Next(steps, carry) => {
                routine!(@run $context steps carry $start, $then, $observed, $live, $($rest $(($rest_d, $rest_r))?)*)
            }
            Ran::Not if TAKEN_BACK => take_back($context, $start.0, $start.1, $start.2),
            Ran::Not => give_up($context, $steps, $carry),
            Ran::Last => {}
        }
    }};
}
