//! The shadow's step for the instructions that touch only registers and flags.

use avrct_sim::avr::{Flag, Instruction, Op};

use super::products::Product;
use super::rules::{self, CARRY, HALF_CARRY, RESULT_FLAGS, ZERO, mask};
use super::state::{LowHalf, State};
use crate::taint::Origin;
use crate::taint::cell::{Cell, Operand, secrets};
use crate::taint::value::{Bit, Byte, Word};

const ARITHMETIC_FLAGS: u8 = CARRY | RESULT_FLAGS | HALF_CARRY;

/// One of the eight-bit additions, subtractions and comparisons.
#[derive(Clone, Copy)]
struct Form {
    subtract: bool,
    with_carry: bool,
    keeps_result: bool,
}

const ADD: Form = Form { subtract: false, with_carry: false, keeps_result: true };
const ADC: Form = Form { with_carry: true, ..ADD };
const SUB: Form = Form { subtract: true, ..ADD };
const SBC: Form = Form { with_carry: true, ..SUB };
const CP: Form = Form { keeps_result: false, ..SUB };
const CPC: Form = Form { with_carry: true, ..CP };

impl Form {
    #[inline(always)]
    fn chains_zero(self) -> bool {
        self.subtract && self.with_carry
    }
}

impl State {
    /// Brings the shadow to where the machine will be after `instruction`, if it is one of these.
    #[inline(always)]
    pub fn compute(&mut self, instruction: Instruction) -> bool {
        use Op::*;
        let Instruction { op, d, r, k } = instruction;
        let constant = Operand::constant(k as u8);
        match op {
            Add => self.arithmetic_on_registers(ADD, d, r),
            Adc => self.arithmetic_on_registers(ADC, d, r),
            Sub => self.arithmetic_on_registers(SUB, d, r),
            Sbc => self.arithmetic_on_registers(SBC, d, r),
            Cp => self.arithmetic_on_registers(CP, d, r),
            Cpc => self.arithmetic_on_registers(CPC, d, r),
            Subi => self.arithmetic(SUB, d, self.register(d), constant, false),
            Sbci => self.arithmetic(SBC, d, self.register(d), constant, false),
            Cpi => self.arithmetic(CP, d, self.register(d), constant, false),
            Neg => self.arithmetic(SUB, d, Operand::constant(0), self.register(d), false),
            Inc | Dec => {
                let a = self.register(d);
                let (result, flags) = rules::add_or_subtract(a.value, Byte::public(1), Bit::ZERO, op == Dec);
                self.finish(d, result, RESULT_FLAGS, flags, a.cell.origin);
            }
            And | Or if self.are_equal(d, r) => {
                let a = self.register(d);
                self.set_flags(RESULT_FLAGS, rules::logic_flags(a.value), a.cell.origin);
            }
            Eor if self.are_equal(d, r) => self.finish(d, Byte::public(0), RESULT_FLAGS, 0, Origin::NONE),
            And => self.logic(d, self.register(r), rules::and),
            Andi => self.logic(d, constant, rules::and),
            Or => self.logic(d, self.register(r), rules::or),
            Ori => self.logic(d, constant, rules::or),
            Eor => self.logic(d, self.register(r), rules::xor),
            Com => {
                self.logic(d, constant, |a, _| a.not());
                self.set_flags(CARRY, 0, Origin::NONE);
            }
            Lsr => self.shift_right(d, (Bit::ZERO, Origin::NONE)),
            Ror => self.shift_right(d, self.flag(Flag::C)),
            Asr => self.shift_right(d, (self.register(d).value.bit(7), Origin::NONE)),
            Swap => self.set_register(d, rules::swap(self.register(d).value), self.cell(d).origin),
            Adiw | Sbiw => {
                let (word, origin) = self.pair(d);
                let (result, flags) =
                    rules::add_or_subtract(word, Word::public(k as u32), Bit::ZERO, op == Sbiw);
                self.set_pair(d, result, origin);
                self.set_flags(CARRY | RESULT_FLAGS, flags, origin);
            }
            Mul => self.multiply(d, r, [false, false], false),
            Muls => self.multiply(d, r, [true, true], false),
            Mulsu => self.multiply(d, r, [true, false], false),
            Fmul | Fmuls | Fmulsu => self.multiply(d, r, [op != Fmul, op == Fmuls], true),
            Mov => self.set_cell(d, self.cell(r)),
            Movw => {
                self.set_cell(d, self.cell(r));
                self.set_cell(d + 1, self.cell(r + 1));
            }
            Ldi => self.set_cell(d, Cell::default()),
            Bst => {
                let a = self.register(d);
                self.set_flags(
                    mask(Flag::T, true),
                    mask(Flag::T, a.value.bit(r.into()).is_secret()),
                    a.cell.origin,
                );
            }
            Bld => {
                let (a, (bit, origin)) = (self.register(d), self.flag(Flag::T));
                self.set_register(d, a.value.with_bit(r.into(), bit), a.cell.origin | origin);
            }
            Bset | Bclr => self.set_flags(1 << r, 0, Origin::NONE),
            Des => self.des(),
            _ => return false,
        }
        true
    }

    /// Whether two registers are equal for every secret.
    #[inline(always)]
    pub fn are_equal(&self, d: u8, r: u8) -> bool {
        d == r || self.cell(d).is_copy_of(self.cell(r))
    }

    #[inline(always)]
    fn finish(&mut self, d: u8, result: Byte, written: u8, secret: u8, origin: Origin) {
        self.set_register(d, result, origin);
        self.set_flags(written, secret, origin);
    }

    #[inline(always)]
    fn logic(&mut self, d: u8, b: Operand, rule: impl Fn(Byte, Byte) -> Byte) {
        let a = self.register(d);
        let origin = a.cell.origin | b.cell.origin;
        if !(a.cell.is_secret() | b.cell.is_secret()) {
            return self.finish(d, Byte::public(0), RESULT_FLAGS, 0, origin);
        }
        let result =
            if a.value.is_unknown() & b.value.is_unknown() { Byte::UNKNOWN } else { rule(a.value, b.value) };
        self.finish(d, result, RESULT_FLAGS, rules::logic_flags(result), origin);
    }

    #[inline(always)]
    fn shift_right(&mut self, d: u8, (top, top_origin): (Bit, Origin)) {
        let a = self.register(d);
        let (result, flags) = rules::shift_right(a.value, top);
        self.finish(d, result, CARRY | RESULT_FLAGS, flags, a.cell.origin | top_origin);
    }

    #[inline(always)]
    fn multiply(&mut self, d: u8, r: u8, signed: [bool; 2], fractional: bool) {
        let (a, b) = (self.register(d), self.register(r));
        let origin = a.cell.origin | b.cell.origin;
        let Product { low, high, word, flags } = self.products.get(a.value, b.value, signed, fractional);
        let low = self.numbers.cell(low, origin);
        self.set_cell(0, low);
        self.set_cell(1, self.numbers.cell(high, origin).above(low, word));
        self.set_flags(CARRY | ZERO, flags, origin);
    }

    #[inline(always)]
    fn arithmetic_on_registers(&mut self, form: Form, d: u8, r: u8) {
        self.arithmetic(form, d, self.register(d), self.register(r), self.are_equal(d, r));
    }

    /// Most operands are wholly public or wholly secret, and need no rule.
    #[inline(always)]
    fn arithmetic(&mut self, form: Form, d: u8, a: Operand, b: Operand, equal: bool) {
        let (carry, carry_origin) =
            if form.with_carry { self.flag(Flag::C) } else { (Bit::ZERO, Origin::NONE) };
        let (zero, zero_origin) =
            if form.chains_zero() { self.flag(Flag::Z) } else { (Bit::Public(true), Origin::NONE) };
        let origin = a.cell.origin | b.cell.origin | carry_origin;
        let swamps = |x: Operand, y: Operand| x.value.is_unknown() & (y.cell.is_secret() | carry.is_secret());
        let (result, flags) = if !(a.cell.is_secret()
            | b.cell.is_secret()
            | carry.is_secret()
            | zero.is_secret())
        {
            (Cell::public(origin), 0)
        } else if (swamps(a, b) | swamps(b, a)) & !equal {
            (self.numbers.cell(Byte::UNKNOWN, origin), ARITHMETIC_FLAGS & !mask(Flag::Z, zero == Bit::ZERO))
        } else {
            return self.arithmetic_by_rule(form, d, [a, b], equal);
        };
        self.finish_arithmetic(form, d, result, flags, [origin, zero_origin]);
        if !form.with_carry && result.is_secret() {
            self.low_half = Some(LowHalf { a, b, subtract: form.subtract, result, set_zero: true });
        }
    }

    #[inline(always)]
    fn finish_arithmetic(
        &mut self,
        form: Form,
        d: u8,
        result: Cell,
        flags: u8,
        [origin, zero_origin]: [Origin; 2],
    ) {
        if form.keeps_result {
            self.set_cell(d, result);
        }
        self.set_flags(ARITHMETIC_FLAGS & !ZERO, flags, origin);
        self.set_flags(ZERO, flags, origin | zero_origin);
    }

    #[inline(never)]
    fn arithmetic_by_rule(&mut self, form: Form, d: u8, [a, b]: [Operand; 2], equal: bool) {
        let (carry, carry_origin) =
            if form.with_carry { self.flag(Flag::C) } else { (Bit::ZERO, Origin::NONE) };
        let cancels = equal && form.subtract;
        let origin = if cancels { carry_origin } else { a.cell.origin | b.cell.origin | carry_origin };
        let (mut result, mut flags) = if cancels {
            rules::spread_borrow(carry)
        } else if equal {
            rules::shift_left(a.value, carry)
        } else {
            rules::add_or_subtract(a.value, b.value, carry, form.subtract)
        };
        let mut zero_origin = Origin::NONE;
        if form.chains_zero() {
            let before;
            (before, zero_origin) = self.flag(Flag::Z);
            flags = flags & !ZERO | rules::chained_zero(before, result);
        }
        let may_be_narrow = form.with_carry && (cancels || !a.value.is_unknown() && !b.value.is_unknown());
        let whole = if may_be_narrow { self.whole_word(form, a, b, cancels) } else { None };
        if let Some((_, word, word_flags)) = whole {
            (result, flags) = (result.meet(word.high()), flags & word_flags);
        }
        let cell = self.numbers.cell(result, origin);
        self.finish_arithmetic(
            form,
            d,
            whole.map_or(cell, |(low, word, _)| cell.above(low, word)),
            flags,
            [origin, zero_origin],
        );
        if !form.with_carry && !cancels {
            self.low_half = Some(LowHalf { a, b, subtract: form.subtract, result: cell, set_zero: true });
        }
    }

    /// Sees the high half of an operation together with its low half. Gives the shadow of the low
    /// byte, the 16-bit result, and the flags that may still be secret.
    fn whole_word(&self, form: Form, a: Operand, b: Operand, cancels: bool) -> Option<(Cell, Word, u8)> {
        let low = self.low_half.as_ref()?;
        if cancels && !low.subtract && low.a.cell.is_copy_of(low.b.cell) {
            // LSL of a copy and then `sbc r, r` is how compilers extend a sign.
            let (min, max) = low.a.value.bounds(true);
            return Some((low.a.cell, Word::between(min.into(), max.into()), u8::MAX));
        }
        if cancels || low.subtract != form.subtract {
            return None;
        }
        let (word, flags) = rules::add_or_subtract(low.a.below(a), low.b.below(b), Bit::ZERO, form.subtract);
        // H is from the high byte alone, and so is Z unless it is chained from the low half.
        let others = HALF_CARRY | mask(Flag::Z, !(form.subtract && low.set_zero));
        Some((low.result, word, flags | others))
    }

    /// Any round may rewrite the key registers too, from the key alone.
    fn des(&mut self) {
        let (direction, direction_origin) = self.flag(Flag::H);
        let direction = direction.is_secret().then_some(direction_origin);
        for (outputs, inputs) in [(0..8, 0..16), (8..16, 8..16)] {
            let origin = secrets(&self.registers[inputs]).into_iter().chain(direction).reduce(|a, b| a | b);
            for register in outputs {
                self.set_cell(
                    register,
                    origin.map(|origin| self.numbers.cell(Byte::UNKNOWN, origin)).unwrap_or_default(),
                );
            }
        }
    }
}
