//! The table of handlers: one for each operation, and some for common operands and sequences.

use super::FastHooks;
use super::chain::{Chain, Handler, SAME, ThreadedOp, go_on};
use super::specialise::{Pattern, XH, YH, ZH};
use crate::avr::isa::execute::ALL_FLAGS;
use crate::avr::{Flag, Op, X, Y, Z};

const CARRY: u8 = Flag::C as u8;
const ZERO: u8 = Flag::Z as u8;
const NEGATIVE: u8 = Flag::N as u8;

/// Defines a function that finds the handler of the first sequence that `forms` starts with. `live`
/// has the flags that are live after each form. Those listed `by_flags` get a copy for each set of
/// flags that is worth it. `$sequences` lists them all for the tests.
macro_rules! table {
    ($(#[$doc:meta])* fn $name:ident, const $sequences:ident;
        others: $($($other:ident $(($other_d:tt, $other_r:tt))?)+),*;
        by_flags: $($($op:ident $(($d:tt, $r:tt))?)+),*) => {
        $(#[$doc])*
        pub(super) fn $name<T: FastHooks>(forms: &[Pattern], live: &[u8]) -> Option<Handler<T>> {
            match forms {
                $([$(form!($other $(($other_d, $other_r))?)),+, ..] => {
                    Some(handler!(go_on, false, ALL_FLAGS, $($other $(($other_d, $other_r))?)+))
                })*
                $([$(form!($op $(($d, $r))?)),+, ..] => {
                    Some(match live[[$(Op::$op),+].len() - 1] & ($(Op::$op.written())|+) {
                        Flag::NONE => handler!(go_on, false, Flag::NONE, $($op $(($d, $r))?)+),
                        Flag::CARRY => handler!(go_on, false, Flag::CARRY, $($op $(($d, $r))?)+),
                        _ => handler!(go_on, false, ALL_FLAGS, $($op $(($d, $r))?)+),
                    })
                })*
                _ => None,
            }
        }

        #[cfg(test)]
        pub(super) const $sequences: &[&[fn(Pattern) -> bool]] = &[
            $(&[$(|form| matches!(form, form!($other $(($other_d, $other_r))?))),+],)*
            $(&[$(|form| matches!(form, form!($op $(($d, $r))?))),+],)*
        ];
    };
}

table! {
    /// The handler for the first operation alone. `None` for one that is left to the plain path.
    fn single, const SINGLE;
    others:
        Ld(_, Y), Ld(_, Z), St(_, Y), St(_, Z), LdInc(_, X), LdInc(_, Z), StInc(_, X), StInc(_, Z),
        Ld, LdInc, LdDec, Lds, St, StInc, StDec, Sts, Push, Pop, Xch, Las, Lac, Lat, Lpm, LpmInc, Elpm,
        Fmul, Fmuls, Fmulsu, Mov, Movw, Ldi, Swap, Bst, Bld, Nop, Bset, Bclr,
        Brbs(_, CARRY), Brbs(_, ZERO), Brbc(_, CARRY), Brbc(_, ZERO), Brbs, Brbc, Cpse, Sbrc, Sbrs, Rjmp, Jmp;
    by_flags:
        Add(_, SAME), Adc(_, SAME), Sbc(_, SAME), Eor(_, SAME), Add, Adc, Sub, Subi, Sbc, Sbci, Neg, Cp, Cpi,
        Cpc,
        And, Andi, Or, Ori, Eor, Inc, Dec, Com, Lsr, Ror, Asr, Adiw, Sbiw, Mul, Muls, Mulsu
}

table! {
    /// One handler for the first few operations, if they are a common sequence. None has two words.
    /// Longer sequences come before those that they start with.
    fn superinstruction, const SUPERINSTRUCTIONS;
    others:
        Ld(_, Y) Ld(_, Y) Ld(_, Y) Ld(_, Y), St(_, Y) St(_, Y) St(_, Y) St(_, Y),
        Ld(_, Z) Ld(_, Z) Ld(_, Z) Ld(_, Z), St(_, Z) St(_, Z) St(_, Z) St(_, Z), Ld Ld Ld Ld, St St St St,
        Ld(_, Y) Ld(_, Y), St(_, Y) St(_, Y), Ld(_, Z) Ld(_, Z), St(_, Z) St(_, Z), Ld Ld, St St,
        LdInc(_, X) LdInc(_, X), LdInc(_, Y) LdInc(_, Y), LdInc(_, Z) LdInc(_, Z),
        StInc(_, X) StInc(_, X), StInc(_, Y) StInc(_, Y), StInc(_, Z) StInc(_, Z),
        LdInc LdInc, StInc StInc, LpmInc LpmInc, Ld St, St Ld, Ld Mov, Mov Ld,
        Movw(Z, _) Ld(_, Z) Ld(_, Z) Movw(_, Z), Movw(Z, _) Ld(_, Z) Ld(_, Z), Movw(Z, _) St(_, Z) St(_, Z),
        Movw Ld Ld, Movw St St, Eor St, Movw Push Push,
        Push Push Push Push, Pop Pop Pop Pop, Push Push, Pop Pop,
        Mov Mov Mov Mov Mov Mov Mov Mov, Mov Mov Mov Mov, Mov Mov, Movw Movw Movw Movw, Movw Movw Movw,
        Movw Movw,
        Ldi Ldi Ldi Ldi, Ldi Ldi,
        // The ends of loops with 16-bit counters.
        Adiw Cp Cpc Brbc, Adiw Cp Cpc Brbs, Adiw Cpi Cpc Brbc(_, ZERO), Cpi Cpc Brbc, Cpi Cpc Brbs,
        Cp Cpc Brbc, Cp Cpc Brbs,
        // The loops in which compilers shift by several bits.
        Lsr Ror Ror Ror Dec Brbc, Asr Ror Ror Ror Dec Brbc, Asr Ror Dec Brbc, Lsr Ror Dec Brbc,
        Add(_, SAME) Adc(_, SAME) Adc(_, SAME) Adc(_, SAME) Dec Brbc, Add(_, SAME) Adc(_, SAME) Dec Brbc,
        Adc Dec Brbc, Ror Dec Brbc, Add Adc Adc Adc Brbc(_, CARRY), Mov Rjmp,
        Dec Brbc(_, ZERO), Dec Brbc(_, NEGATIVE), Subi Brbc, Subi Brbs, Cpi Brbs(_, CARRY), Cpi Brbc(_, ZERO),
        Cpi Brbc, Cpi Brbs, Cpc Brbc, Sbiw Brbc(_, ZERO);
    by_flags:
        // avr-gcc moves Y to reach the far end of a large stack frame, and moves it back.
        Subi(Y, _) Sbci(YH, _) Ld(_, Y) Subi(Y, _) Sbci(YH, _),
        Subi(Y, _) Sbci(YH, _) St(_, Y) Subi(Y, _) Sbci(YH, _),
        Adiw(Y, _) Ld(_, Y) Sbiw(Y, _), Adiw(Y, _) St(_, Y) Sbiw(Y, _),
        // Indexing an array.
        Mov(Z, _) Eor(ZH, SAME) Add(Z, _) Adc(ZH, _) Ld(_, Z),
        Mov(Z, _) Ldi(ZH, _) Subi(Z, _) Sbci(ZH, _) Ld(_, Z),
        Movw(Z, _) Add(Z, _) Adc(ZH, _) Ld(_, Z), Movw(X, _) Add(X, _) Adc(XH, _) Ld(_, X),
        Movw(Z, _) Add(Z, _) Adc(ZH, _) St(_, Z), Movw(X, _) Add(X, _) Adc(XH, _) St(_, X),
        Add(Z, _) Adc(ZH, _) Ld(_, Z), Add(X, _) Adc(XH, _) Ld(_, X), Add(Z, _) Adc(ZH, _) St(_, Z),
        Add(Z, _) Adc(ZH, _) Lpm,
        Subi(Z, _) Sbci(ZH, _) Ld(_, Z), Subi(Z, _) Sbci(ZH, _) St(_, Z), Subi(Z, _) Sbci(ZH, _) Lpm,
        // Wide products are summed in r25:r22, where functions return them. Naming those lets the
        // host keep the sum in its own registers.
        Mul Movw(22, 0) Mul Movw(24, 0) Mul Add(23, 0) Adc(24, 1) Eor(1, SAME) Adc(25, 1)
            Mul Add(23, 0) Adc(24, 1) Eor(1, SAME) Adc(25, 1),
        Mul Add(24, 0) Adc(25, 1) Mul Add(25, 0) Mul Add(25, 0) Eor(1, SAME),
        Mul Add(25, 0) Mul Add(25, 0) Mul Add(24, 0) Adc(25, 1) Eor(1, SAME),
        // Products go to r1:r0.
        Mul Add(_, 0) Adc(_, 1) Eor(1, SAME) Adc(_, 1) Mul Add(_, 0) Adc(_, 1) Eor(1, SAME) Adc(_, 1),
        Mul Add(_, 0) Mul Add(_, 0) Eor(1, SAME), Mul Add(_, 0) Mul Add(_, 0), Mul Add(_, 0) Eor(1, SAME),
        Mul Add(_, 0) Adc(_, 1) Mul Add(_, 0) Adc(_, 1),
        Mul Add(_, 0) Adc(_, 1) Eor(1, SAME) Adc(_, 1), Mul Add(_, 0) Adc(_, 1) Eor(1, SAME),
        Mul Add(_, 0) Adc(_, 1) Adc, Mul Add(_, 0) Adc(_, 1),
        Mul Add(_, 0), Mul Add(_, 1), Mul Movw(_, 0) Mul Movw(_, 0), Mul Movw(_, 0), Mul Sub Sbc Sbc,
        Mul Sub Sbc, Mul Mov, Movw Mul,
        // Shifts and sums of several bytes.
        Add(_, SAME) Adc(_, SAME) Adc(_, SAME) Adc(_, SAME),
        Adc(_, SAME) Adc(_, SAME) Adc(_, SAME) Adc(_, SAME),
        Movw Add(_, SAME) Adc(_, SAME), Movw(24, _) Add(25, SAME) Sbc(25, SAME) Mov(24, 25),
        Movw Add(_, SAME) Sbc(_, SAME) Mov, Add(_, SAME) Adc(_, SAME), Add(_, SAME) Sbc(_, SAME) Mov,
        Add(_, SAME) Sbc(_, SAME),
        Lsr Ror Ror Ror, Asr Ror Ror Ror, Ror Ror Ror Ror, Lsr Ror, Asr Ror, Ror Ror,
        Add Adc Adc Adc Adc Adc Adc Adc, Add Adc Adc Adc, Adc Adc Adc Adc, Add Adc Adc, Add Adc, Adc Adc,
        Sub Sbc Sbc Sbc Sbc Sbc Sbc Sbc, Sub Sbc Sbc Sbc, Movw Sub Sbc Add Adc, Sub Sbc, Sbc Sbc, Subi Sbci,
        Sbci Sbci, Cp Cpc, Cpc Cpc,
        Eor Eor Eor Eor, Or Or Or Or, And And And And, Eor(_, SAME) Adc, Eor Eor, Or Or, And And, Com Com,
        Andi Andi, Movw(Z, _) Adiw(Z, _), Movw Adiw, Movw Subi Sbci, Mov Eor, Mov Com, Movw Add Adc, Adc Eor,
        Ld(_, Y) Eor, Ld Eor, Ld Add, Ld Adc, Ld And
}

/// The handler for a transfer of control that the observer must hear of. The form's `r` is the
/// size of a return address.
pub(super) fn observed<T: FastHooks>(form: Pattern) -> Option<Handler<T>> {
    macro_rules! transfers {
        ($($op:ident $(($d:tt, $r:tt))?),*) => {
            match form {
                $(form!($op $(($d, $r))?) => Some(handler!(go_on, true, ALL_FLAGS, $op $(($d, $r))?)),)*
                _ => None,
            }
        };
    }
    transfers! {
        Brbs, Brbc, Cpse, Sbrc, Sbrs, Rjmp, Jmp, Ijmp, Eijmp, Rcall(_, 2), Rcall(_, 3), Call(_, 2), Call(_, 3),
        Icall(_, 2), Icall(_, 3), Eicall(_, 3), Ret(_, 2), Ret(_, 3)
    }
}
