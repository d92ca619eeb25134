//! One handler for the stack-frame traffic of very long functions.
//!
//! A host predicts only a thousand or two indirect jumps, and many times more branches. So here a
//! tree of branches on each step's code takes the place of the jump from handler to handler.

use super::FastHooks;
use super::chain::{Carry, Chain, ThreadedOp, go_on};
use super::specialise::{Pattern, YH};
use crate::avr::isa::execute::ALL_FLAGS;
use crate::avr::{Flag, Op, Y, Z};

/// The size from which a function counts as very long.
pub(super) const MIN_WORDS: usize = 2048;

/// Each bit of a code, from the lowest, picks the left or right half of a tree. One more says
/// whether any flag is live. The empty leaf, whose code is 0, stands for every other handler.
macro_rules! tree {
    ($visit:ident!($($arguments:tt)*)) => {
        $visit!($($arguments)*,
            ((([] ([Mov] [Com])) ([Eor] ([And] [Ld(_, Z)])))
             ((([Subi(Y, _) Sbci(YH, _) Ld(_, Y) Subi(Y, _) Sbci(YH, _)] [Subi(Y, _) Sbci(YH, _) St(_, Y) Subi(Y, _) Sbci(YH, _)])
               ([Adiw(Y, _) Ld(_, Y) Sbiw(Y, _)] ([Adiw(Y, _) St(_, Y) Sbiw(Y, _)] ([Adiw(Y, _)] [Sbiw(Y, _)]))))
              ([Ld(_, Y)] (([St(_, Y)] [St(_, Y) St(_, Y) St(_, Y) St(_, Y)]) [Ld(_, Y) Ld(_, Y) Ld(_, Y) Ld(_, Y)])))))
    };
}

macro_rules! find {
    ($forms:ident, $live:ident, []) => { None };
    ($forms:ident, $live:ident, [$($op:ident $(($d:tt, $r:tt))?)+]) => {{
        let length = [$(Op::$op),+].len();
        matches!($forms, [$(form!($op $(($d, $r))?)),+, ..])
            .then(|| (length, u8::from($live[length - 1] & ($(Op::$op.written())|+) != 0)))
    }};
    ($forms:ident, $live:ident, ($left:tt $right:tt)) => {
        find!($forms, $live, $left).map(|(length, code): (_, u8)| (length, code << 1))
            .max(find!($forms, $live, $right).map(|(length, code): (_, u8)| (length, code << 1 | 1)))
    };
}

macro_rules! descend {
    ($arguments:tt, $code:expr, []) => { go_on $arguments };
    ($arguments:tt, $code:expr, [$($op:ident $(($d:tt, $r:tt))?)+]) => {
        if ($(Op::$op.written())|+) != Flag::NONE && $code & 1 == 0 {
            (handler!(by_codes, false, Flag::NONE, $($op $(($d, $r))?)+)) $arguments
        } else {
            (handler!(by_codes, false, ALL_FLAGS, $($op $(($d, $r))?)+)) $arguments
        }
    };
    ($arguments:tt, $code:expr, ($left:tt $right:tt)) => {
        if $code & 1 == 0 { descend!($arguments, $code >> 1, $left) } else { descend!($arguments, $code >> 1, $right) }
    };
}

/// The code of the longest sequence that `forms` starts with. `live` is as for the other handlers.
pub(super) fn code(forms: &[Pattern], live: &[u8]) -> Option<u8> {
    tree!(find!(forms, live)).map(|(_, code)| code)
}

/// Runs steps for as long as they have codes.
#[inline(never)]
pub(super) fn by_codes<T: FastHooks>(chain: &mut Chain<T>, steps: &[ThreadedOp<T>], carry: Carry) {
    let code = steps[0].code();
    tree!(descend!((chain, steps, carry), code))
}
