//! Which transfer function an operation has, and a cache of their results.

use avrct_sim::avr::{Flag, Op};

use super::memo::Memo;
use super::transfer;
use super::transfer::mask;
use crate::engine::taint::cell::{Interval, Packed};
use crate::engine::taint::value::{Bit, Byte, Word};

/// Two operands in one word.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct OperandPair(u64);

impl OperandPair {
    #[inline(always)]
    pub fn new(a: u32, b: u32) -> Self {
        Self(u64::from(a) | u64::from(b) << 32)
    }

    #[inline(always)]
    fn bytes(self) -> (Byte, Byte) {
        (Packed(self.0 as u32).get(), Packed((self.0 >> 32) as u32).get())
    }

    #[inline(always)]
    fn intervals(self) -> (Interval, Interval) {
        (Interval(self.0 as u32), Interval((self.0 >> 32) as u32))
    }
}

/// An operation on bytes. ADD, SUB and LSR stand for their kin, which differ only in `carry` and `zero`.
#[derive(Clone, Copy)]
pub(super) struct Operation {
    pub op: Op,
    /// Whether the operands are equal for every secret.
    pub equal: bool,
    /// The carry or borrow, or the bit that a shift takes in.
    pub carry: Bit,
    /// The Z that a subtraction can only clear. That is a public 1 where it does not chain.
    pub zero: Bit,
}

#[derive(Clone, Copy, Default)]
pub(super) struct RuleResult {
    /// The high byte, where there are two.
    pub result: Packed,
    /// The low byte of a product.
    pub low: Packed,
    /// The interval of the 16-bit result, where there is one.
    pub word: Interval,
    /// The flags that are secret.
    pub flags: u8,
}

impl RuleResult {
    fn new((result, flags): (Byte, u8)) -> Self {
        Self { result: Packed::new(result), low: Packed::default(), word: Interval::ANY, flags }
    }
}

impl Operation {
    #[inline(always)]
    fn code(self) -> u64 {
        let code = |bit| match bit {
            Bit::Public(bit) => u64::from(bit),
            Bit::Secret => 2,
        };
        code(self.carry) | code(self.zero) << 2 | u64::from(self.equal) << 4 | (self.op as u64) << 8
    }

    #[inline(always)]
    fn sum(self, (a, b): (Byte, Byte)) -> (Byte, u8) {
        let (result, flags) = match (self.equal, self.op == Op::Sub) {
            (true, true) => transfer::spread_borrow(self.carry),
            (true, false) => transfer::shift_left(a, self.carry),
            (false, subtract) => transfer::add_or_subtract(a, b, self.carry, subtract),
        };
        (result, flags & !Flag::ZERO | transfer::chained_zero(self.zero, result))
    }

    #[inline(never)]
    fn byte_op(self, operands: OperandPair) -> RuleResult {
        use Op::*;
        let (op, (a, b)) = (self.op, operands.bytes());
        let logic = |result: Byte| (result, transfer::logic_flags(result));
        RuleResult::new(match op {
            Add | Sub => self.sum((a, b)),
            And => logic(transfer::and(a, b)),
            Or => logic(transfer::or(a, b)),
            Eor => logic(transfer::xor(a, b)),
            Com => logic(a.not()),
            Lsr => transfer::shift_right(a, self.carry),
            Mul | Muls | Mulsu | Fmul | Fmuls | Fmulsu => {
                let signed = [!matches!(op, Mul | Fmul), matches!(op, Muls | Fmuls)];
                let (word, flags) = transfer::multiply(a, b, signed, matches!(op, Fmul | Fmuls | Fmulsu));
                let high = RuleResult::new((word.high(), flags));
                return RuleResult { low: Packed::new(word.low()), word: Interval::of(word), ..high };
            }
            _ => (Byte::UNKNOWN, u8::MAX),
        })
    }

    #[inline(never)]
    fn word_op(
        self,
        high: OperandPair,
        low: OperandPair,
        words: OperandPair,
        chains_zero: bool,
    ) -> RuleResult {
        let (subtract, high, low, words) = (self.op == Op::Sub, high.bytes(), low.bytes(), words.intervals());
        let (result, flags) = self.sum(high);
        let (word, word_flags) = if subtract && self.equal {
            // LSL of a copy and then `sbc r, r` is how compilers extend a sign.
            let (min, max) = low.0.bounds(true);
            (Word::between(min.into(), max.into()), u8::MAX)
        } else {
            transfer::add_or_subtract(
                words.0.word(low.0, high.0),
                words.1.word(low.1, high.1),
                Bit::ZERO,
                subtract,
            )
        };
        // H is from the high byte alone, and so is Z unless it is chained from the low half.
        let others = Flag::H.mask() | mask(Flag::Z, !chains_zero);
        RuleResult {
            word: Interval::of(word),
            ..RuleResult::new((result.meet(word.high()), flags & (word_flags | others)))
        }
    }
}

/// The results so far on this thread, since the runs of a scenario repeat the same operands.
#[derive(Clone)]
pub(super) struct RuleCache {
    bytes: Memo<2, RuleResult>,
    words: Memo<4, RuleResult>,
}

impl RuleCache {
    pub fn shared() -> Self {
        thread_local!(static CACHE: RuleCache = RuleCache { bytes: Memo::new(), words: Memo::new() });
        CACHE.with(Self::clone)
    }

    #[inline(always)]
    pub fn byte_op(&self, operation: Operation, operands: OperandPair) -> RuleResult {
        self.bytes.get([operation.code(), operands.0], move |[_, operands]| {
            operation.byte_op(OperandPair(operands))
        })
    }

    /// For an addition or subtraction that is the `high` half of one on 16 bits. `words` has the
    /// intervals of its operands, and `chains_zero` says whether Z goes through both halves.
    #[inline(always)]
    pub fn word_op(
        &self,
        operation: Operation,
        high: OperandPair,
        low: OperandPair,
        words: OperandPair,
        chains_zero: bool,
    ) -> RuleResult {
        let key = [operation.code() | u64::from(chains_zero) << 5, high.0, low.0, words.0];
        self.words.get(key, move |[_, high, low, words]| {
            operation.word_op(OperandPair(high), OperandPair(low), OperandPair(words), chains_zero)
        })
    }
}
