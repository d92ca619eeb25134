//! Making a handler from a sequence of operations.
//!
//! A sequence is written as `Op` or `Op(d, r)` for each, with `_` for an operand that may be anything.

use crate::avr::{Op, X, Y, Z};

/// An operation with its operands `d` and `r`, as sequences match it. See [`super::chain::SAME`].
pub(super) type Pattern = (Op, u8, u8);

pub(super) const XH: u8 = X + 1;
pub(super) const YH: u8 = Y + 1;
pub(super) const ZH: u8 = Z + 1;

/// An operation with those of its operands that are known in advance.
pub(super) type Known = (Op, Option<u8>, Option<u8>);

/// The pointer of a sequence's one access, if all before that only computes the pointer. Should the
/// access fail, the pointer gets its old value back, and so no flag need be right there.
pub(super) const fn taken_back(sequence: &[Known]) -> Option<u8> {
    use Op::*;
    let (mut rest, mut pointer, mut has_carry) = (sequence, None, false);
    while let [(op @ (Mov | Movw | Ldi | Eor | Add | Adc | Subi | Sbci | Adiw), Some(d), _), later @ ..] =
        rest
    {
        if matches!(pointer, Some(low) if low != *d & !1) || matches!(op, Adc | Sbci) && !has_carry {
            return None;
        }
        (rest, pointer, has_carry) = (later, Some(*d & !1), matches!(op, Add | Subi));
    }
    let [(Ld | St | Lpm, ..), later @ ..] = rest else { return None };
    rest = later;
    while let [(Subi | Sbci | Sbiw, ..), later @ ..] = rest {
        rest = later;
    }
    if rest.is_empty() { pointer } else { None }
}

/// The pattern for a [`Pattern`].
macro_rules! form {
    ($op:ident) => {
        (Op::$op, _, _)
    };
    ($op:ident($d:tt, $r:tt)) => {
        (Op::$op, $d, $r)
    };
}

/// An operation as a value of a type of its own, or with `@known_in` as a [`Known`].
macro_rules! operation {
    (@known _) => {
        None
    };
    (@known $operand:tt) => {
        Some($operand)
    };
    (@known_in $op:ident) => {
        (Op::$op, None, None)
    };
    (@known_in $op:ident($d:tt, $r:tt)) => {
        (Op::$op, operation!(@known $d), operation!(@known $r))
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

/// The handler for a sequence and the hooks `T`. It sets the flags in the constant `$live`, and
/// hands the rest of its run to `$then`.
macro_rules! handler {
    ($then:path, $observed:literal, $live:expr, $($op:ident $(($d:tt, $r:tt))?)+) => {
        |chain: &mut Chain<T>, steps: &[ThreadedOp<T>], carry| {
            use super::chain::{Ran, give_up, run, take_back};
            // The program ends in spare steps, so this only tells the compiler that they exist.
            if steps.len() <= 0 $(+ Op::$op.words() as usize)+ {
                return give_up(chain, steps, carry);
            }
            const TAKEN_BACK: Option<u8> =
                super::specialise::taken_back(&[$(operation!(@known_in $op $(($d, $r))?)),+]);
            let start = (steps, TAKEN_BACK.map(|low| (low, chain.cpu.get(low), chain.cpu.get(low + 1))));
            handler!(@run chain steps carry start, $then, $observed, $live, $($op $(($d, $r))?)+)
        }
    };
    (@run $chain:ident $steps:ident $carry:ident $start:ident, $then:path, $observed:literal, $live:expr,) => {
        $then($chain, $steps, $carry)
    };
    (@run $chain:ident $steps:ident $carry:ident $start:ident, $then:path, $observed:literal, $live:expr,
        $op:ident $(($d:tt, $r:tt))? $($rest:ident $(($rest_d:tt, $rest_r:tt))?)*) => {{
        const LIVE: u8 = super::liveness::live_before(&[$(Op::$rest),*], $live, TAKEN_BACK.is_none());
        match run::<_, T, LIVE>(operation!($observed, $op $(($d, $r))?), $chain, $steps, $carry) {
            Ran::Next(steps, carry) => {
                handler!(@run $chain steps carry $start, $then, $observed, $live, $($rest $(($rest_d, $rest_r))?)*)
            }
            Ran::Not => match $start {
                (steps, Some((pointer, low, high))) => take_back($chain, steps, pointer, low, high),
                _ => give_up($chain, $steps, $carry),
            },
            Ran::Last => {}
        }
    }};
}
