//! What is known about one byte of the machine, beside its value in this run.

use std::rc::Rc;

use super::value::{Byte, Word};
use crate::engine::Origin;

/// The shadow of a byte. It travels with the byte through moves, loads and stores.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub(crate) struct Cell {
    pub secret: u8,
    start: u8,
    span: u16,
    pub origin: Origin,
    pub link: Link,
}

/// What ties a secret byte to others.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Link(u64);

impl Link {
    /// The low 31 bits are a number that the copies of one computed byte share and no other has;
    /// zero is no number. With this bit, the byte is the high half of a 16-bit value: the number is
    /// then that of the low half, and the value's [`Interval`] lies above it.
    const HIGH: u32 = 1 << 31;

    #[inline(always)]
    fn has_number(self) -> bool {
        self.0 as i32 > 0
    }

    /// The number that its copies share, if it has one.
    pub fn number(self) -> Option<u32> {
        self.has_number().then_some(self.0 as u32)
    }

    /// Whether two bytes are equal for every secret, being copies of one.
    #[inline(always)]
    pub fn is_copy_of(self, other: Self) -> bool {
        self == other && self.has_number()
    }

    /// The link of the byte above this one in a 16-bit value, if it would say anything.
    #[inline(always)]
    fn high_half(self, word: Interval) -> Option<Self> {
        (self.has_number() && word.is_narrow())
            .then_some(Self(u64::from(word.0) << 32 | self.0 | u64::from(Self::HIGH)))
    }

    /// What is known of the 16-bit value of which this is the low half, beyond the two bytes.
    #[inline(always)]
    pub fn below(self, high: Self) -> Interval {
        // Only a high half has anything above its number.
        if high.0 as u32 == self.0 as u32 ^ Self::HIGH {
            Interval((high.0 >> 32) as u32)
        } else {
            Interval::ANY
        }
    }
}

/// The start of a [`Word`], and above it how many values it leaves out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Interval(pub u32);

impl Interval {
    pub const ANY: Self = Self(0);

    #[inline(always)]
    pub fn of(word: Word) -> Self {
        Self((Word::MASK - word.span) << 16 | word.start)
    }

    #[inline(always)]
    fn is_narrow(self) -> bool {
        self.0 > Word::MASK
    }

    /// Its start and its span, if it leaves out any value.
    pub fn bounds(self) -> Option<(u128, u128)> {
        self.is_narrow().then(|| ((self.0 & Word::MASK).into(), (Word::MASK - (self.0 >> 16)).into()))
    }

    /// The members of this interval that have these two halves.
    #[inline(always)]
    pub fn word(self, low: Byte, high: Byte) -> Word {
        Word::from_bytes(low, high).within(self.0 & Word::MASK, Word::MASK - (self.0 >> 16))
    }
}

/// A [`Byte`] in one machine word: the secret bits, the interval, and the ones at the top.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Packed(pub u32);

impl Packed {
    pub const UNKNOWN: Self = Self(0xff_00ff);

    #[inline(always)]
    pub fn new(value: Byte) -> Self {
        let start = if value.is_public() { 0 } else { value.start };
        Self(value.secret | start << 8 | value.span << 16 | value.ones << 24)
    }

    #[inline(always)]
    pub fn get(self) -> Byte {
        let [secret, start, span, ones] = self.0.to_le_bytes().map(u32::from);
        Byte { ones, secret, start: if secret == 0 { ones } else { start }, span }
    }
}

/// A few cells, kept in parts. A whole cell that is read just after its parts were written
/// stalls the host.
#[derive(Clone, PartialEq)]
pub(crate) struct Cells<const N: usize> {
    values: [u32; N],
    origins: [Origin; N],
    links: [Link; N],
}

impl<const N: usize> Cells<N> {
    /// Public throughout.
    pub fn new() -> Self {
        Self { values: [0; N], origins: [Origin::NONE; N], links: [Link::default(); N] }
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> Cell {
        Cell::from_parts(self.values[index], self.origins[index], self.links[index])
    }

    #[inline(always)]
    pub fn set(&mut self, index: usize, cell: Cell) {
        (self.values[index], self.origins[index], self.links[index]) = (cell.value(), cell.origin, cell.link);
    }
}

/// Value numbering: hands out the number that the copies of a computed byte share. Forked states share it.
#[derive(Clone, Default)]
pub(crate) struct ValueIds(Rc<std::cell::Cell<u32>>);

impl ValueIds {
    /// When the numbers run out, cells go without, which costs only precision.
    #[inline(always)]
    fn next(&self) -> Link {
        let next = self.0.get() + 1;
        if next == Link::HIGH {
            return Link::default();
        }
        self.0.set(next);
        Link(next.into())
    }

    /// The shadow of a byte that has just been computed.
    #[inline(always)]
    pub fn cell(&self, value: Byte, origin: Origin) -> Cell {
        self.packed(Packed::new(value), origin)
    }

    /// Like [`Self::cell`], for a packed value.
    #[inline(always)]
    pub fn packed(&self, value: Packed, origin: Origin) -> Cell {
        if value.0 as u8 == 0 {
            return Cell::public(origin);
        }
        Cell::from_parts(value.0 & 0xff_ffff, origin, self.next())
    }

    /// The shadow of the high half of a 16-bit value, given the link of its low half.
    #[inline(always)]
    pub fn above(&self, value: Packed, origin: Origin, low: Link, word: Interval) -> Cell {
        match low.high_half(word) {
            Some(link) if value.0 as u8 != 0 => Cell::from_parts(value.0 & 0xff_ffff, origin, link),
            _ => self.packed(value, origin),
        }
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

    /// Any byte, tied to no other.
    pub fn unknown(origin: Origin) -> Self {
        Self::from_parts(Packed::UNKNOWN.0, origin, Link::default())
    }

    #[inline(always)]
    fn from_parts(value: u32, origin: Origin, link: Link) -> Self {
        Self { secret: value as u8, start: (value >> 8) as u8, span: (value >> 16) as u16, origin, link }
    }

    /// As [`Packed`] has it, without the ones.
    #[inline(always)]
    fn value(self) -> u32 {
        u32::from(self.secret) | u32::from(self.start) << 8 | u32::from(self.span) << 16
    }

    #[inline(always)]
    pub fn is_secret(self) -> bool {
        self.secret != 0
    }

    /// The start of its interval, and the span.
    pub fn interval(self) -> (u128, u128) {
        (self.start.into(), self.span.into())
    }

    /// Whether it may be any byte.
    #[inline(always)]
    pub fn is_unknown(self) -> bool {
        self.value() & Packed::UNKNOWN.0 == Packed::UNKNOWN.0
    }

    /// Notes that this byte and `low` make up `word`, wherever the two are moved.
    #[inline(always)]
    pub fn above(self, low: Self, word: Word) -> Self {
        let link = low.link.high_half(Interval::of(word)).filter(|_| self.is_secret());
        Self { link: link.unwrap_or(self.link), ..self }
    }

    /// Joins the shadow with this run's byte. Here its secret bits are dropped.
    #[inline(always)]
    pub fn pack(self, byte: u8) -> Packed {
        Packed(self.value() | u32::from(byte) << 24 & !(self.value() << 24))
    }

    /// See [`Self::pack`].
    #[inline(always)]
    pub fn with(self, byte: u8) -> ShadowedByte {
        ShadowedByte { cell: self, value: self.pack(byte).get() }
    }
}

/// A byte as the rules see it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ShadowedByte {
    pub cell: Cell,
    pub value: Byte,
}

impl ShadowedByte {
    /// The 16-bit number of which this is the low half.
    #[inline(always)]
    pub fn below(self, high: Self) -> Word {
        self.cell.link.below(high.cell.link).word(self.value, high.value)
    }
}

/// The origin of the secrets in some bytes, if they have any.
pub(crate) fn secrets(cells: &[Cell]) -> Option<Origin> {
    cells.iter().filter(|cell| cell.is_secret()).map(|cell| cell.origin).reduce(|a, b| a | b)
}
