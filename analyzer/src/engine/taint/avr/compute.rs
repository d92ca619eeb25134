//! The shadow's step for the instructions that touch only registers and flags.

use avrct_sim::avr::{Cpu, Flag, Instruction, Op};

use super::registers::{Carried, LowHalf, Registers};
use super::rule_cache::{OperandPair, Operation, RuleResult};
use super::transfer;
use super::transfer::mask;
use crate::engine::Origin;
use crate::engine::taint::cell::{Cell, Link, Packed, secrets};
use crate::engine::taint::value::{Bit, Byte, Word};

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

/// A byte's shadow, and its value as the rules see it.
type ByteInput = (Cell, Packed);

/// A result with its secret flags. Most operands are wholly public or wholly secret, and need no rule.
type Computed = (Packed, u8);

const PUBLIC: Computed = (Packed(0), Flag::NONE);
const UNKNOWN: Computed = (Packed::UNKNOWN, Flag::ARITHMETIC);

/// One instruction's transfer function, which leaves out the flags that are not in `LIVE`.
pub(super) struct AluTransfer<'a, const LIVE: u8> {
    registers: &'a mut Registers,
    /// Before the instruction.
    cpu: &'a Cpu,
    /// The flags that the instruction writes.
    written: u8,
}

/// Brings the shadow to where the machine will be after an instruction, if that only touches registers.
/// `op` repeats the instruction's, so that the compiler copies only one arm where it is a constant.
#[inline(always)]
pub(super) fn compute<const LIVE: u8>(
    registers: &mut Registers,
    cpu: &Cpu,
    op: Op,
    instruction: Instruction,
) -> bool {
    AluTransfer::<LIVE> { registers, cpu, written: Instruction { op, ..instruction }.flags_written() }
        .apply(op, instruction)
}

impl<const LIVE: u8> AluTransfer<'_, LIVE> {
    #[inline(always)]
    fn apply(&mut self, op: Op, instruction: Instruction) -> bool {
        use Op::*;
        let Instruction { d, r, k, .. } = instruction;
        let constant = |byte: i32| (Cell::default(), Cell::default().pack(byte as u8));
        match op {
            Add => self.arithmetic_on_registers(ADD, d, r),
            Adc => self.arithmetic_on_registers(ADC, d, r),
            Sub => self.arithmetic_on_registers(SUB, d, r),
            Sbc => self.arithmetic_on_registers(SBC, d, r),
            Cp => self.arithmetic_on_registers(CP, d, r),
            Cpc => self.arithmetic_on_registers(CPC, d, r),
            Subi => self.arithmetic(SUB, d, [self.input(d), constant(k)], false),
            Sbci => self.arithmetic(SBC, d, [self.input(d), constant(k)], false),
            Cpi => self.arithmetic(CP, d, [self.input(d), constant(k)], false),
            Neg => self.arithmetic(SUB, d, [constant(0), self.input(d)], false),
            Inc => self.arithmetic(ADD, d, [self.input(d), constant(1)], false),
            Dec => self.arithmetic(SUB, d, [self.input(d), constant(1)], false),
            And | Or if self.registers.are_equal(d, r) => {
                let (cell, value) = self.input(d);
                self.set_flags(self.written, transfer::logic_flags(value.get()), cell.origin);
            }
            Eor if self.registers.are_equal(d, r) => self.finish(d, PUBLIC, Origin::NONE),
            And | Or | Eor => self.logic(op, d, self.input(r)),
            Andi => self.logic(And, d, constant(k)),
            Ori => self.logic(Or, d, constant(k)),
            Com => {
                self.logic(op, d, self.input(d));
                self.set_flags(Flag::CARRY, 0, Origin::NONE);
            }
            Lsr => self.shift_right(d, (Bit::ZERO, Origin::NONE)),
            Ror => self.shift_right(d, self.flag(Flag::C)),
            Asr => self.shift_right(d, (self.value(d).bit(7), Origin::NONE)),
            Swap => self.registers.set(d, transfer::swap(self.value(d)), self.origin(d)),
            Adiw | Sbiw => self.add_to_pair(d, k as u32, op == Sbiw),
            Mul | Muls | Mulsu | Fmul | Fmuls | Fmulsu => self.multiply(op, d, r),
            Mov => self.copy(d, r),
            Movw => {
                self.copy(d & 30, r & 30);
                self.copy(d | 1, r | 1);
            }
            Ldi => self.registers.set_cell(d, Cell::default()),
            Bst => {
                let secret = mask(Flag::T, self.value(d).bit(r.into()).is_secret());
                self.set_flags(self.written, secret, self.origin(d));
            }
            Bld => {
                let (bit, origin) = self.flag(Flag::T);
                self.registers.set(d, self.value(d).with_bit(r.into(), bit), self.origin(d) | origin);
            }
            Bset | Bclr => self.set_flags(self.written, 0, Origin::NONE),
            Des => self.des(),
            _ => return false,
        }
        true
    }

    #[inline(always)]
    fn input(&self, register: u8) -> ByteInput {
        let cell = self.registers.cell(register);
        (cell, cell.pack(self.cpu.get(register)))
    }

    #[inline(always)]
    fn value(&self, register: u8) -> Byte {
        self.input(register).1.get()
    }

    #[inline(always)]
    fn origin(&self, register: u8) -> Origin {
        self.registers.cell(register).origin
    }

    #[inline(always)]
    fn flag(&self, flag: Flag) -> (Bit, Origin) {
        self.registers.flag(self.cpu, flag)
    }

    #[inline(always)]
    fn copy(&mut self, to: u8, from: u8) {
        self.registers.set_cell(to, self.registers.cell(from));
    }

    #[inline(always)]
    fn set_flags(&mut self, written: u8, secret: u8, origin: Origin) {
        self.registers.set_flags(written & LIVE, secret, origin);
    }

    #[inline(always)]
    fn finish(&mut self, d: u8, (result, secret): Computed, origin: Origin) {
        self.registers.set_cell(d, self.registers.ids.packed(result, origin));
        self.set_flags(self.written, secret, origin);
    }

    #[inline(always)]
    fn ask(&self, op: Op, a: Packed, b: Packed, carry: Bit) -> RuleResult {
        let operation = Operation { op, equal: false, carry, zero: Bit::Public(true) };
        self.registers.rule_cache.byte_op(operation, OperandPair::new(a.0, b.0))
    }

    #[inline(always)]
    fn logic(&mut self, op: Op, d: u8, (b_cell, b): ByteInput) {
        let (a_cell, a) = self.input(d);
        let origin = a_cell.origin | b_cell.origin;
        if a_cell.secret | b_cell.secret == 0 {
            self.finish(d, PUBLIC, origin);
        } else if a_cell.is_unknown() && b_cell.is_unknown() {
            self.finish(d, (Packed::UNKNOWN, transfer::logic_flags(Byte::UNKNOWN)), origin);
        } else {
            let RuleResult { result, flags, .. } = self.ask(op, a, b, Bit::ZERO);
            self.finish(d, (result, flags), origin);
        }
    }

    #[inline(always)]
    fn shift_right(&mut self, d: u8, (top, top_origin): (Bit, Origin)) {
        let (cell, value) = self.input(d);
        let origin = cell.origin | top_origin;
        if cell.is_unknown() && top.is_secret() {
            self.finish(d, UNKNOWN, origin);
        } else if !cell.is_secret() && !top.is_secret() {
            self.finish(d, PUBLIC, origin);
        } else {
            let RuleResult { result, flags, .. } = self.ask(Op::Lsr, value, Packed(0), top);
            self.finish(d, (result, flags), origin);
        }
    }

    #[inline(always)]
    fn add_to_pair(&mut self, d: u8, amount: u32, subtract: bool) {
        let (mut flags, origin) = (0, self.origin(d) | self.origin(d + 1));
        if self.registers.is_pair_secret(d) {
            flags = add_to_secret_pair(self.registers, self.cpu, d, amount, subtract);
        } else {
            self.registers.set_pair(d, Word::public(0), origin);
        }
        self.set_flags(self.written, flags, origin);
    }

    #[inline(always)]
    fn multiply(&mut self, op: Op, d: u8, r: u8) {
        let ((a_cell, a), (b_cell, b)) = (self.input(d), self.input(r));
        let origin = a_cell.origin | b_cell.origin;
        if a_cell.secret | b_cell.secret == 0 {
            self.registers.set_cell(0, Cell::public(origin));
            return self.finish(1, PUBLIC, origin);
        }
        let RuleResult { low, result, word, flags } = self.ask(op, a, b, Bit::ZERO);
        let low = self.registers.ids.packed(low, origin);
        self.registers.set_cell(0, low);
        self.registers.set_cell(1, self.registers.ids.above(result, origin, low.link, word));
        self.set_flags(self.written, flags, origin);
    }

    #[inline(always)]
    fn arithmetic_on_registers(&mut self, form: Form, d: u8, r: u8) {
        // Two copies, each of which is much simpler than one for both would be.
        if self.registers.are_equal(d, r) {
            self.arithmetic(form, d, [self.input(d), self.input(r)], true);
        } else {
            self.arithmetic(form, d, [self.input(d), self.input(r)], false);
        }
    }

    #[inline(always)]
    fn arithmetic(&mut self, form: Form, d: u8, [(a, a_value), (b, b_value)]: [ByteInput; 2], equal: bool) {
        let chains_zero = form.subtract && form.with_carry && LIVE & Flag::ZERO != 0;
        let (carry, carry_origin) =
            if form.with_carry { self.flag(Flag::C) } else { (Bit::ZERO, Origin::NONE) };
        let (zero, zero_origin) =
            if chains_zero { self.flag(Flag::Z) } else { (Bit::Public(true), Origin::NONE) };
        let cancels = equal && form.subtract;
        let origin = if cancels { carry_origin } else { a.origin | b.origin | carry_origin };
        if a.secret | b.secret == 0 && !carry.is_secret() && !zero.is_secret() {
            return self.finish_arithmetic(form, d, Cell::public(origin), Flag::NONE, [origin, zero_origin]);
        }
        let operands = OperandPair::new(a_value.0, b_value.0);
        let operation = Operation { op: if form.subtract { Op::Sub } else { Op::Add }, equal, carry, zero };
        let Registers { ids, rule_cache, .. } = &*self.registers;
        let has_unknown = !cancels && (a.is_unknown() || b.is_unknown());
        let (result, flags) =
            if has_unknown && (carry.is_secret() || !equal && a.is_secret() && b.is_secret()) {
                (ids.packed(Packed::UNKNOWN, origin), !mask(Flag::Z, zero == Bit::ZERO))
            } else if let Some((low, words)) = self.low_half(form, equal, [a, b]).filter(|_| !has_unknown) {
                let through_both = chains_zero && self.registers.carried == Carried::SubtractionWithZero;
                let outcome = rule_cache.word_op(
                    operation,
                    operands,
                    self.registers.low_half.operands,
                    words,
                    through_both,
                );
                (ids.above(outcome.result, origin, low, outcome.word), outcome.flags)
            } else {
                let outcome = rule_cache.byte_op(operation, operands);
                (ids.packed(outcome.result, origin), outcome.flags)
            };
        self.finish_arithmetic(form, d, result, flags, [origin, zero_origin]);
        if !cancels && !form.with_carry && self.written & LIVE & Flag::CARRY != 0 {
            self.registers.carried =
                if form.subtract { Carried::SubtractionWithZero } else { Carried::Addition };
            self.registers.low_half = LowHalf { operands, links: [a.link, b.link], result: result.link };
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
            self.registers.set_cell(d, result);
        }
        self.set_flags(self.written, flags, origin);
        if form.subtract && form.with_carry {
            self.set_flags(Flag::ZERO, flags, origin | zero_origin);
        }
    }

    /// If this is the high half of an operation on 16 bits: the link of the low byte of its result,
    /// and the intervals of its operands.
    #[inline(always)]
    fn low_half(&self, form: Form, equal: bool, [a, b]: [Cell; 2]) -> Option<(Link, OperandPair)> {
        let (carried, LowHalf { links, result, .. }) = (self.registers.carried, &self.registers.low_half);
        if !form.with_carry || carried == Carried::Other {
            None
        } else if equal && form.subtract {
            (carried == Carried::Addition && links[0].is_copy_of(links[1]))
                .then_some((links[0], OperandPair::default()))
        } else if (carried == Carried::Addition) == form.subtract {
            None
        } else {
            Some((*result, OperandPair::new(links[0].below(a.link).0, links[1].below(b.link).0)))
        }
    }

    /// Any round may rewrite the key registers too, from the key alone.
    fn des(&mut self) {
        let (direction, direction_origin) = self.flag(Flag::H);
        let direction = direction.is_secret().then_some(direction_origin);
        for (outputs, inputs) in [(0..8, 0..16), (8..16, 8..16)] {
            let inputs: Vec<_> = inputs.map(|register| self.registers.cell(register)).collect();
            let origin = secrets(&inputs).into_iter().chain(direction).reduce(|a, b| a | b);
            for register in outputs {
                let cell = origin.map(|origin| self.registers.ids.cell(Byte::UNKNOWN, origin));
                self.registers.set_cell(register, cell.unwrap_or_default());
            }
        }
    }
}

/// Gives the secret flags.
#[inline(never)]
fn add_to_secret_pair(registers: &mut Registers, cpu: &Cpu, d: u8, amount: u32, subtract: bool) -> u8 {
    let (word, origin) = registers.pair(cpu, d);
    let (result, flags) = transfer::add_or_subtract(word, Word::public(amount), Bit::ZERO, subtract);
    registers.set_pair(d, result, origin);
    flags
}
