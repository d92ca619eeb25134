//! Which rule answers for which operation, and the memory of their answers.

use avrct_sim::avr::{Flag, Op};

use super::memo::Memo;
use super::rules;
use super::rules::mask;
use crate::engine::taint::cell::{Interval, Packed};
use crate::engine::taint::value::{Bit, Byte, Word};

/// Two operands in one word.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Both(u64);

impl Both {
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
pub(super) struct Outcome {
    /// The high byte, where there are two.
    pub result: Packed,
    /// Of a product.
    pub low: Packed,
    /// Of the 16-bit result, where there is one.
    pub word: Interval,
    /// The secret ones.
    pub flags: u8,
}

impl Outcome {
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
            (true, true) => rules::spread_borrow(self.carry),
            (true, false) => rules::shift_left(a, self.carry),
            (false, subtract) => rules::add_or_subtract(a, b, self.carry, subtract),
        };
        (result, flags & !Flag::ZERO | rules::chained_zero(self.zero, result))
    }

    #[inline(never)]
    fn on_bytes(self, operands: Both) -> Outcome {
        use Op::*;
        let (op, (a, b)) = (self.op, operands.bytes());
        let logic = |result: Byte| (result, rules::logic_flags(result));
        Outcome::new(match op {
            Add | Sub => self.sum((a, b)),
            And => logic(rules::and(a, b)),
            Or => logic(rules::or(a, b)),
            Eor => logic(rules::xor(a, b)),
            Com => logic(a.not()),
            Lsr => rules::shift_right(a, self.carry),
            Mul | Muls | Mulsu | Fmul | Fmuls | Fmulsu => {
                let signed = [!matches!(op, Mul | Fmul), matches!(op, Muls | Fmuls)];
                let (word, flags) = rules::multiply(a, b, signed, matches!(op, Fmul | Fmuls | Fmulsu));
                let high = Outcome::new((word.high(), flags));
                return Outcome { low: Packed::new(word.low()), word: Interval::of(word), ..high };
            }
            _ => (Byte::UNKNOWN, u8::MAX),
        })
    }

    #[inline(never)]
    fn on_words(self, high: Both, low: Both, words: Both, chains_zero: bool) -> Outcome {
        let (subtract, high, low, words) = (self.op == Op::Sub, high.bytes(), low.bytes(), words.intervals());
        let (result, flags) = self.sum(high);
        let (word, word_flags) = if subtract && self.equal {
            // LSL of a copy and then `sbc r, r` is how compilers extend a sign.
            let (min, max) = low.0.bounds(true);
            (Word::between(min.into(), max.into()), u8::MAX)
        } else {
            rules::add_or_subtract(
                words.0.word(low.0, high.0),
                words.1.word(low.1, high.1),
                Bit::ZERO,
                subtract,
            )
        };
        // H is from the high byte alone, and so is Z unless it is chained from the low half.
        let others = Flag::H.mask() | mask(Flag::Z, !chains_zero);
        Outcome {
            word: Interval::of(word),
            ..Outcome::new((result.meet(word.high()), flags & (word_flags | others)))
        }
    }
}

/// The answers so far on this thread, since the runs of a scenario ask the same questions.
#[derive(Clone)]
pub(super) struct Answers {
    bytes: Memo<2, Outcome>,
    words: Memo<4, Outcome>,
}

impl Answers {
    pub fn shared() -> Self {
        thread_local!(static ANSWERS: Answers = Answers { bytes: Memo::new(), words: Memo::new() });
        ANSWERS.with(Self::clone)
    }

    #[inline(always)]
    pub fn on_bytes(&self, operation: Operation, operands: Both) -> Outcome {
        self.bytes
            .get([operation.code(), operands.0], move |[_, operands]| operation.on_bytes(Both(operands)))
    }

    /// For an addition or subtraction that is the `high` half of one on 16 bits. `words` has the
    /// intervals of its operands, and `chains_zero` says whether Z goes through both halves.
    #[inline(always)]
    pub fn on_words(
        &self,
        operation: Operation,
        high: Both,
        low: Both,
        words: Both,
        chains_zero: bool,
    ) -> Outcome {
        let question = [operation.code() | u64::from(chains_zero) << 5, high.0, low.0, words.0];
        self.words.get(question, move |[_, high, low, words]| {
            operation.on_words(Both(high), Both(low), Both(words), chains_zero)
        })
    }
}
