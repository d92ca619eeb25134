//! The lifter: what each instruction computes, as a few operations on bytes.
//!
//! It says of any values what [`super::execute`] says of numbers, and a test holds one to the other.

use crate::avr::{Flag, Instruction, Op};

/// An operation on three bytes `a`, `b` and `c`. Operands that it has no use for are 0, and a bit is 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    /// `a & b`.
    And,
    /// `a | b`.
    Or,
    /// `a ^ b`.
    Xor,
    /// The low byte of `a + b` plus the bit `c`.
    Sum,
    /// The carry out of that sum.
    Carry,
    /// The low byte of `a * b`.
    ProductLow,
    /// The high byte of `a * b`, unsigned.
    ProductHigh,
    /// `a << b`, for a constant `b` below 8.
    ShiftLeft,
    /// `a >> b`, for a constant `b` below 8.
    ShiftRight,
    /// `c` if `a` is 0, and else `b`.
    Select,
}

impl Operation {
    /// Its result on numbers.
    #[inline(always)]
    pub fn evaluate(self, [a, b, c]: [u8; 3]) -> u8 {
        let (sum, product) = (u16::from(a) + u16::from(b) + u16::from(c & 1), u16::from(a) * u16::from(b));
        match self {
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
            Self::Sum => sum as u8,
            Self::Carry => (sum >> 8) as u8,
            Self::ProductLow => product as u8,
            Self::ProductHigh => (product >> 8) as u8,
            Self::ShiftLeft => a << (b & 7),
            Self::ShiftRight => a >> (b & 7),
            Self::Select if a == 0 => c,
            Self::Select => b,
        }
    }
}

/// Values that stand for bytes, and the operations on them.
pub trait Algebra {
    /// A value. A number stands for itself.
    type Byte: Copy + PartialEq + From<u8>;

    /// The value of an operation.
    fn apply(&mut self, operation: Operation, operands: [Self::Byte; 3]) -> Self::Byte;

    /// An operation of two operands.
    fn binary(&mut self, operation: Operation, a: Self::Byte, b: impl Into<Self::Byte>) -> Self::Byte {
        self.apply(operation, [a, b.into(), 0.into()])
    }

    /// Bit number `index` of a byte.
    fn bit(&mut self, byte: Self::Byte, index: u8) -> Self::Byte {
        let shifted = self.binary(Operation::ShiftRight, byte, index);
        self.binary(Operation::And, shifted, 1)
    }

    /// Whether a byte is 0. That is also the opposite of a bit.
    fn is_zero(&mut self, byte: Self::Byte) -> Self::Byte {
        self.apply(Operation::Select, [byte, 0.into(), 1.into()])
    }

    /// Whether two bytes are equal.
    fn is_equal(&mut self, a: Self::Byte, b: impl Into<Self::Byte>) -> Self::Byte {
        let difference = self.binary(Operation::Xor, a, b);
        self.is_zero(difference)
    }

    /// A byte with bit number `index` replaced.
    fn with_bit(&mut self, byte: Self::Byte, index: u8, bit: Self::Byte) -> Self::Byte {
        let others = self.binary(Operation::And, byte, !(1 << index));
        let placed = self.binary(Operation::ShiftLeft, bit, index);
        self.binary(Operation::Or, others, placed)
    }

    /// A 16-bit value, low byte first, plus a number. Also gives the operands of the high byte's sum.
    fn add_to_pair(
        &mut self,
        [low, high]: [Self::Byte; 2],
        amount: i32,
    ) -> ([Self::Byte; 2], [Self::Byte; 3]) {
        let lows = [low, (amount as u8).into(), 0.into()];
        let highs = [high, ((amount >> 8) as u8).into(), self.apply(Operation::Carry, lows)];
        ([lows, highs].map(|operands| self.apply(Operation::Sum, operands)), highs)
    }
}

/// What a flag follows from. Few flags are ever read, so each is worked out only then.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Source<T> {
    Bit(T),
    /// A difference is the sum with the complements of its second operand and its borrow.
    Sum {
        operands: [T; 3],
        result: T,
        is_difference: bool,
    },
    /// N is the top bit of this result, and V is clear.
    Logic(T),
    RightShift {
        old: T,
        result: T,
    },
    /// Z is set if both are 0.
    Zero([T; 2]),
}

/// The working registers and SREG, over any algebra.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lifted<T> {
    /// R0 to R31.
    pub registers: [T; 32],
    flags: [Source<T>; 8],
}

impl<T: Copy + PartialEq + From<u8>> Lifted<T> {
    /// Registers that hold numbers.
    pub fn new(registers: [u8; 32], sreg: u8) -> Self {
        let flags = std::array::from_fn(|index| Source::Bit((sreg >> index & 1).into()));
        Self { registers: registers.map(T::from), flags }
    }

    /// The pair whose low half is the register `low`.
    pub fn pair(&self, low: u8) -> [T; 2] {
        [low, low + 1].map(|register| self.registers[usize::from(register)])
    }

    /// Sets the pair whose low half is the register `low`.
    pub fn set_pair(&mut self, low: u8, pair: [T; 2]) {
        self.registers[usize::from(low)..][..2].copy_from_slice(&pair);
    }

    /// Sets the flag with this bit number in SREG.
    pub fn set_flag(&mut self, index: u8, bit: T) {
        self.flags[usize::from(index)] = Source::Bit(bit);
    }

    /// Whether a flag has come about in the same way in both, and so is equal.
    pub fn shares_flag(&self, other: &Self, index: u8) -> bool {
        self.flags[usize::from(index)] == other.flags[usize::from(index)]
    }

    /// The flag with this bit number in SREG.
    pub fn flag(&self, algebra: &mut impl Algebra<Byte = T>, index: u8) -> T {
        self.flags[usize::from(index)].flag(algebra, index)
    }

    /// SREG as a byte.
    pub fn sreg(&self, algebra: &mut impl Algebra<Byte = T>) -> T {
        (0..8).fold(0.into(), |byte, index| {
            let flag = self.flag(algebra, index);
            algebra.with_bit(byte, index, flag)
        })
    }

    /// Whether a branch is taken or a skip skips, for those that test only registers and flags.
    pub fn condition(&self, algebra: &mut impl Algebra<Byte = T>, instruction: Instruction) -> Option<T> {
        let Instruction { op, d, r, .. } = instruction;
        let register = |register: u8| self.registers[usize::from(register)];
        let bit = match op {
            Op::Brbs | Op::Brbc => self.flag(algebra, r),
            Op::Sbrs | Op::Sbrc => algebra.bit(register(d), r),
            Op::Cpse => algebra.is_equal(register(d), register(r)),
            _ => return None,
        };
        Some(if matches!(op, Op::Brbc | Op::Sbrc) { algebra.is_zero(bit) } else { bit })
    }

    fn set_flags(&mut self, mask: u8, source: Source<T>) {
        (0..8).filter(|index| mask >> index & 1 == 1).for_each(|index| self.flags[index] = source);
    }

    fn set_result_flags(&mut self, mask: u8, source: Source<T>, zero_if: [T; 2]) {
        self.set_flags(mask, source);
        self.flags[Flag::Z as usize] = Source::Zero(zero_if);
    }

    /// Runs an instruction that uses only registers and flags, and says whether it is one. DES is not.
    pub fn compute(&mut self, algebra: &mut impl Algebra<Byte = T>, instruction: Instruction) -> bool {
        use Op::*;
        let Instruction { op, d, r, k } = instruction;
        let (a, zero) = (self.registers[usize::from(d & 31)], T::from(0));
        let b = match op {
            Subi | Sbci | Cpi | Andi | Ori | Ldi => (k as u8).into(),
            _ => self.registers[usize::from(r & 31)],
        };
        let result = match op {
            Mov | Ldi => b,
            Add | Adc => {
                let carry = if op == Adc { self.flag(algebra, Flag::C as u8) } else { zero };
                self.add(algebra, [a, b, carry], Flag::ARITHMETIC)
            }
            Inc => self.add(algebra, [a, 1.into(), zero], Flag::RESULT),
            Dec => self.add(algebra, [a, u8::MAX.into(), zero], Flag::RESULT),
            Neg => self.subtract(algebra, zero, a, false),
            Sub | Subi | Sbc | Sbci => self.subtract(algebra, a, b, matches!(op, Sbc | Sbci)),
            Cp | Cpi | Cpc => {
                self.subtract(algebra, a, b, op == Cpc);
                a
            }
            And | Andi => self.logic(algebra.binary(Operation::And, a, b)),
            Or | Ori => self.logic(algebra.binary(Operation::Or, a, b)),
            Eor => self.logic(algebra.binary(Operation::Xor, a, b)),
            Com => {
                self.set_flag(Flag::C as u8, 1.into());
                self.logic(algebra.binary(Operation::Xor, a, u8::MAX))
            }
            Lsr | Ror | Asr => self.shift_right(algebra, op, a),
            Swap => {
                let [high, low] =
                    [Operation::ShiftLeft, Operation::ShiftRight].map(|shift| algebra.binary(shift, a, 4));
                algebra.binary(Operation::Or, high, low)
            }
            Bld => {
                let bit = self.flag(algebra, Flag::T as u8);
                algebra.with_bit(a, r, bit)
            }
            _ => return self.compute_others(algebra, instruction),
        };
        self.registers[usize::from(d)] = result;
        true
    }

    /// The instructions that write a pair or a flag alone.
    fn compute_others(&mut self, algebra: &mut impl Algebra<Byte = T>, instruction: Instruction) -> bool {
        use Op::*;
        let Instruction { op, d, r, k } = instruction;
        match op {
            Movw => self.set_pair(d, self.pair(r)),
            Adiw | Sbiw => {
                let (pair, operands) = algebra.add_to_pair(self.pair(d), if op == Adiw { k } else { -k });
                let source = Source::Sum { operands, result: pair[1], is_difference: op == Sbiw && k != 0 };
                self.set_result_flags(Flag::RESULT | Flag::CARRY, source, pair);
                self.set_pair(d, pair);
            }
            Mul | Muls | Mulsu | Fmul | Fmuls | Fmulsu => self.multiply(algebra, instruction),
            Bst => self.set_flag(Flag::T as u8, algebra.bit(self.registers[usize::from(d)], r)),
            Bset | Bclr => self.set_flag(r, u8::from(op == Bset).into()),
            _ => return false,
        }
        true
    }

    fn add(&mut self, algebra: &mut impl Algebra<Byte = T>, operands: [T; 3], flags: u8) -> T {
        let result = algebra.apply(Operation::Sum, operands);
        self.set_result_flags(
            flags,
            Source::Sum { operands, result, is_difference: false },
            [result, 0.into()],
        );
        result
    }

    /// With a borrow, as in SBC and CPC, Z can only be cleared.
    fn subtract(&mut self, algebra: &mut impl Algebra<Byte = T>, a: T, b: T, has_borrow: bool) -> T {
        let (carry, earlier) = match self.flags[Flag::Z as usize] {
            _ if !has_borrow => (1.into(), 0.into()),
            zero => {
                let borrow = self.flag(algebra, Flag::C as u8);
                (algebra.is_zero(borrow), zero.nonzero(algebra))
            }
        };
        let operands = [a, algebra.binary(Operation::Xor, b, u8::MAX), carry];
        let result = algebra.apply(Operation::Sum, operands);
        self.set_result_flags(
            Flag::ARITHMETIC,
            Source::Sum { operands, result, is_difference: true },
            [result, earlier],
        );
        result
    }

    fn logic(&mut self, result: T) -> T {
        self.set_result_flags(Flag::RESULT, Source::Logic(result), [result, 0.into()]);
        result
    }

    fn shift_right(&mut self, algebra: &mut impl Algebra<Byte = T>, op: Op, old: T) -> T {
        let top = match op {
            Op::Ror => {
                let carry = self.flag(algebra, Flag::C as u8);
                algebra.binary(Operation::ShiftLeft, carry, 7)
            }
            Op::Asr => algebra.binary(Operation::And, old, 0x80),
            _ => 0.into(),
        };
        let shifted = algebra.binary(Operation::ShiftRight, old, 1);
        let result = algebra.binary(Operation::Or, shifted, top);
        self.set_result_flags(
            Flag::RESULT | Flag::CARRY,
            Source::RightShift { old, result },
            [result, 0.into()],
        );
        result
    }

    fn multiply(&mut self, algebra: &mut impl Algebra<Byte = T>, Instruction { op, d, r, .. }: Instruction) {
        use Op::*;
        let [a, b] = [d, r].map(|register| self.registers[usize::from(register)]);
        let [mut low, mut high] =
            [Operation::ProductLow, Operation::ProductHigh].map(|half| algebra.binary(half, a, b));
        // A negative factor is 256 less than it reads, which takes the other off the high byte.
        for (is_signed, factor, other) in
            [(!matches!(op, Mul | Fmul), a, b), (matches!(op, Muls | Fmuls), b, a)]
        {
            if is_signed {
                let sign = algebra.bit(factor, 7);
                let excess = algebra.apply(Operation::Select, [sign, other, 0.into()]);
                let complement = algebra.binary(Operation::Xor, excess, u8::MAX);
                high = algebra.apply(Operation::Sum, [high, complement, 1.into()]);
            }
        }
        self.set_flags(Flag::CARRY, Source::Logic(high));
        if matches!(op, Fmul | Fmuls | Fmulsu) {
            let carry = algebra.bit(low, 7);
            [low, high] =
                [[low, low, 0.into()], [high, high, carry]].map(|twice| algebra.apply(Operation::Sum, twice));
        }
        self.set_flags(Flag::ZERO, Source::Zero([low, high]));
        self.set_pair(0, [low, high]);
    }
}

impl<T: Copy + PartialEq + From<u8>> Source<T> {
    /// For the source of Z: a byte that is 0 exactly if Z is set.
    fn nonzero(self, algebra: &mut impl Algebra<Byte = T>) -> T {
        match self {
            Self::Zero([a, b]) => algebra.binary(Operation::Or, a, b),
            _ => {
                let zero = self.flag(algebra, Flag::Z as u8);
                algebra.is_zero(zero)
            }
        }
    }

    fn flag(self, algebra: &mut impl Algebra<Byte = T>, index: u8) -> T {
        let is = |flag: Flag| index == flag as u8;
        match self {
            Self::Bit(bit) => bit,
            Self::Zero(_) => {
                let nonzero = self.nonzero(algebra);
                algebra.is_zero(nonzero)
            }
            _ if is(Flag::S) => {
                let [negative, overflow] = [Flag::N, Flag::V].map(|flag| self.flag(algebra, flag as u8));
                algebra.binary(Operation::Xor, negative, overflow)
            }
            Self::Logic(_) if is(Flag::V) => 0.into(),
            // A product's carry is its top bit too.
            Self::Logic(result) => algebra.bit(result, 7),
            Self::Sum { result, .. } | Self::RightShift { result, .. } if is(Flag::N) => {
                algebra.bit(result, 7)
            }
            Self::RightShift { old, .. } if is(Flag::C) => algebra.bit(old, 0),
            Self::RightShift { .. } => {
                let [negative, carry] = [Flag::N, Flag::C].map(|flag| self.flag(algebra, flag as u8));
                algebra.binary(Operation::Xor, negative, carry)
            }
            Self::Sum { operands: [a, b, _], result, .. } if is(Flag::V) => {
                let [from_a, from_b] = [a, b].map(|operand| algebra.binary(Operation::Xor, operand, result));
                let from_both = algebra.binary(Operation::And, from_a, from_b);
                algebra.bit(from_both, 7)
            }
            Self::Sum { operands, result, is_difference } => {
                let carry = if is(Flag::C) {
                    algebra.apply(Operation::Carry, operands)
                } else {
                    let without_carries = algebra.binary(Operation::Xor, operands[0], operands[1]);
                    let carries = algebra.binary(Operation::Xor, without_carries, result);
                    algebra.bit(carries, 4)
                };
                if is_difference { algebra.is_zero(carry) } else { carry }
            }
        }
    }
}
