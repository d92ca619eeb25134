//! What is known about one byte of the machine, beside its value in this run.

use std::ops::{BitOr, BitOrAssign};
use std::rc::Rc;

use super::value::{Byte, Word};
use crate::runner::{Input, Plan};

/// The inputs that a secret came from, one bit each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Origin(u32);

impl Origin {
    pub const NONE: Self = Self(0);
    /// On a public value: it was computed from a released one.
    pub const RELEASED: Self = Self(1 << 31);
    /// The inputs from this one on share a bit.
    const LAST_INPUT: usize = 29;
    const NOISE: Self = Self(1 << 30);

    pub fn of(plan: &Plan, input: Input) -> Self {
        let index = match input {
            Input::Entry(index) => plan.stubs.len() + index,
            Input::Stub(index) => index,
            Input::Noise => return Self::NOISE,
        };
        Self(1 << index.min(Self::LAST_INPUT))
    }

    #[inline(always)]
    pub fn has(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// What a value keeps of the origins of its operands.
    #[inline(always)]
    pub fn kept_by(self, is_secret: bool) -> Self {
        if is_secret { self } else { Self(self.0 & Self::RELEASED.0) }
    }

    pub fn names(self, plan: &Plan) -> Vec<String> {
        let inputs = plan.all_inputs().filter(|&input| self.has(Self::of(plan, input)));
        inputs.map(|input| plan.input_name(input).to_owned()).collect()
    }
}

impl BitOr for Origin {
    type Output = Self;

    #[inline(always)]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Origin {
    #[inline(always)]
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

/// The shadow of a byte. It travels with the byte through moves, loads and stores.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Cell {
    pub secret: u8,
    start: u8,
    span: u8,
    /// Whether this is the high half of a 16-bit number. `id` is then that of the low half.
    is_high: bool,
    pub origin: Origin,
    /// Copies of one computed byte share a number that no other has. Zero is no number.
    id: u32,
    /// The interval of the 16-bit number.
    word_start: u16,
    word_span: u16,
}

/// Hands out the numbers of cells. Forked states share it.
#[derive(Clone, Default)]
pub(crate) struct Numbers(Rc<std::cell::Cell<u32>>);

impl Numbers {
    /// When the numbers run out, cells go without, which costs only precision.
    #[inline(always)]
    fn next(&self) -> u32 {
        let Some(next) = self.0.get().checked_add(1) else { return 0 };
        self.0.set(next);
        next
    }

    /// The shadow of a byte that has just been computed.
    #[inline(always)]
    pub fn cell(&self, value: Byte, origin: Origin) -> Cell {
        if value.is_public() {
            return Cell::public(origin);
        }
        let (secret, start, span) = (value.secret as u8, value.start as u8, value.span as u8);
        Cell { secret, start, span, origin, id: self.next(), ..Cell::default() }
    }

    /// The shadows of both halves of a 16-bit number that has just been computed.
    #[inline(always)]
    pub fn pair(&self, word: Word, origin: Origin) -> [Cell; 2] {
        let low = self.cell(word.low(), origin);
        [low, self.cell(word.high(), origin).above(low, word)]
    }
}

impl Cell {
    #[inline(always)]
    pub fn public(origin: Origin) -> Self {
        Self { origin: origin.kept_by(false), ..Self::default() }
    }

    #[inline(always)]
    pub fn is_secret(self) -> bool {
        self.secret != 0
    }

    /// Notes that this byte and `low` make up `word`, wherever the two are moved.
    #[inline(always)]
    pub fn above(self, low: Self, word: Word) -> Self {
        if !self.is_secret() || !low.has_number() || word.span == Word::MASK {
            return self;
        }
        Self { is_high: true, id: low.id, word_start: word.start as u16, word_span: word.span as u16, ..self }
    }

    #[inline(always)]
    fn has_number(self) -> bool {
        self.id != 0 && !self.is_high
    }

    /// Whether two bytes are equal for every secret, being copies of one.
    #[inline(always)]
    pub fn is_copy_of(self, other: Self) -> bool {
        self.id == other.id && self.has_number() && other.has_number()
    }

    /// Joins the shadow with this run's byte. Here its secret bits are dropped.
    #[inline(always)]
    pub fn with(self, byte: u8) -> Operand {
        let ones = u32::from(byte & !self.secret);
        let start = if self.is_secret() { self.start.into() } else { ones };
        Operand {
            cell: self,
            value: Byte { ones, secret: self.secret.into(), start, span: self.span.into() },
        }
    }
}

/// A byte as the rules see it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Operand {
    pub cell: Cell,
    pub value: Byte,
}

impl Operand {
    #[inline(always)]
    pub fn constant(byte: u8) -> Self {
        Cell::default().with(byte)
    }

    /// The 16-bit number of which this is the low half.
    #[inline(always)]
    pub fn below(self, high: Self) -> Word {
        let word = Word::from_bytes(self.value, high.value);
        if high.cell.is_high && high.cell.id == self.cell.id && self.cell.has_number() {
            word.within(high.cell.word_start.into(), high.cell.word_span.into())
        } else {
            word
        }
    }
}

/// The origin of the secrets in some bytes, if they have any.
pub(crate) fn secrets(cells: &[Cell]) -> Option<Origin> {
    cells.iter().filter(|cell| cell.is_secret()).map(|cell| cell.origin).reduce(|a, b| a | b)
}
