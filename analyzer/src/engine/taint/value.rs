//! Sets of integers: some bits known and the others secret, within an interval that may wrap.

/// One bit that is public or secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Bit {
    Public(bool),
    Secret,
}

impl Bit {
    pub const ZERO: Self = Self::Public(false);

    #[inline(always)]
    pub fn is_secret(self) -> bool {
        self == Self::Secret
    }

    #[inline(always)]
    pub fn min(self) -> u32 {
        u32::from(self == Self::Public(true))
    }

    #[inline(always)]
    pub fn max(self) -> u32 {
        u32::from(self != Self::ZERO)
    }

    #[inline(always)]
    pub fn not(self) -> Self {
        match self {
            Self::Public(bit) => Self::Public(!bit),
            Self::Secret => Self::Secret,
        }
    }
}

/// The values that a `BITS`-bit number can have, over all secrets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct AbstractValue<const BITS: u32> {
    /// The bits that are always 1.
    pub ones: u32,
    /// The bits that may vary.
    pub secret: u32,
    /// Every value is `start` plus at most `span`, modulo 2^BITS. Wrapping suits signed ids.
    pub start: u32,
    pub span: u32,
}

pub(crate) type Byte = AbstractValue<8>;
pub(crate) type Word = AbstractValue<16>;

/// Every bit up to the highest one that is set.
#[inline(always)]
fn bits_up_to(number: u32) -> u32 {
    u32::MAX.checked_shr(number.leading_zeros()).unwrap_or(0)
}

impl<const BITS: u32> AbstractValue<BITS> {
    pub const MASK: u32 = u32::MAX >> (32 - BITS);
    pub const SIGN: u32 = 1 << (BITS - 1);
    pub const UNKNOWN: Self = Self { ones: 0, secret: Self::MASK, start: 0, span: Self::MASK };

    #[inline(always)]
    pub fn public(value: u32) -> Self {
        Self { ones: value & Self::MASK, secret: 0, start: value & Self::MASK, span: 0 }
    }

    #[inline(always)]
    pub fn from_bits(ones: u32, secret: u32) -> Self {
        let (ones, secret) = (ones & !secret & Self::MASK, secret & Self::MASK);
        Self { ones, secret, start: ones, span: secret }
    }

    /// From `low` to `high`, modulo 2^BITS.
    #[inline(always)]
    pub fn between(low: i128, high: i128) -> Self {
        Self::UNKNOWN.within(low as u32, (high - low).min(Self::MASK.into()) as u32)
    }

    /// Narrows by an interval, and lets the interval and the bits sharpen each other.
    /// Some member must lie in the interval.
    #[inline(always)]
    pub fn within(self, start: u32, span: u32) -> Self {
        if span >= Self::MASK {
            return self;
        }
        let start = start & Self::MASK;
        let end = start.wrapping_add(span) & Self::MASK;
        let (mut low, mut high) = (self.min(), self.max());
        let wraps = end < start;
        if wraps && low <= end && high >= start {
            return if span < self.span { Self { start, span, ..self } } else { self };
        }
        if !wraps || low > end {
            low = low.max(start);
        }
        if !wraps || high < start {
            high = high.min(end);
        }
        let varying = bits_up_to(low ^ high);
        let bits = Self::from_bits(self.ones | low & !varying, self.secret & varying);
        let (low, high) = (low.max(bits.ones), high.min(bits.ones | bits.secret));
        Self { start: low, span: high.saturating_sub(low), ..bits }
    }

    /// The members of both, of which there must be one.
    #[inline(always)]
    pub fn meet(self, other: Self) -> Self {
        let bits = Self::from_bits(self.ones | other.ones, self.secret & other.secret);
        bits.within(self.start, self.span).within(other.start, other.span)
    }

    /// At least the members of either.
    #[inline(always)]
    pub fn join(self, other: Self) -> Self {
        let bits = Self::from_bits(self.ones, self.secret | other.secret | (self.ones ^ other.ones));
        let cover = |first: Self, second: Self| {
            let gap = second.start.wrapping_sub(first.start) & Self::MASK;
            (first.span.max(gap.saturating_add(second.span)), first.start)
        };
        let (span, start) = cover(self, other).min(cover(other, self));
        bits.within(start, span)
    }

    #[inline(always)]
    pub fn is_public(self) -> bool {
        self.secret == 0
    }

    #[inline(always)]
    pub fn is_unknown(self) -> bool {
        self.secret & self.span == Self::MASK
    }

    #[inline(always)]
    pub fn contains(self, value: u32) -> bool {
        value & !self.secret == self.ones && value.wrapping_sub(self.start) & Self::MASK <= self.span
    }

    pub fn members(self) -> impl Iterator<Item = u32> + Clone {
        (0..=self.span)
            .map(move |offset| self.start.wrapping_add(offset) & Self::MASK)
            .filter(move |&value| self.contains(value))
    }

    #[inline(always)]
    fn wraps(self) -> bool {
        u64::from(self.start) + u64::from(self.span) > u64::from(Self::MASK)
    }

    /// No member is smaller.
    #[inline(always)]
    pub fn min(self) -> u32 {
        if self.wraps() { self.ones } else { self.start }
    }

    /// No member is larger.
    #[inline(always)]
    pub fn max(self) -> u32 {
        if self.wraps() { self.ones | self.secret } else { self.start + self.span }
    }

    /// Bounds on the members, read as two's complement or not.
    #[inline(always)]
    pub fn bounds(self, signed: bool) -> (i32, i32) {
        if !signed {
            return (self.min() as i32, self.max() as i32);
        }
        let biased =
            Self { ones: (self.ones ^ Self::SIGN) & !self.secret, start: self.start ^ Self::SIGN, ..self };
        (biased.min() as i32 - Self::SIGN as i32, biased.max() as i32 - Self::SIGN as i32)
    }

    #[inline(always)]
    pub fn bit(self, index: u32) -> Bit {
        if self.secret >> index & 1 == 1 { Bit::Secret } else { Bit::Public(self.ones >> index & 1 == 1) }
    }

    /// This value with one bit replaced.
    #[inline(always)]
    pub fn with_bit(self, index: u32, bit: Bit) -> Self {
        let others = !(1 << index);
        Self::from_bits(
            self.ones & others | bit.min() << index,
            self.secret & others | u32::from(bit.is_secret()) << index,
        )
    }

    /// Whether it is zero.
    #[inline(always)]
    pub fn is_zero(self) -> Bit {
        if self.is_public() || !self.contains(0) { Bit::Public(self.max() == 0) } else { Bit::Secret }
    }

    #[inline(always)]
    pub fn not(self) -> Self {
        let ones = !self.ones & !self.secret & Self::MASK;
        Self { ones, start: !self.start.wrapping_add(self.span) & Self::MASK, ..self }
    }
}

impl Word {
    /// What follows from the two halves alone.
    #[inline(always)]
    pub fn from_bytes(low: Byte, high: Byte) -> Self {
        let bits = Self::from_bits(high.ones << 8 | low.ones, high.secret << 8 | low.secret);
        bits.within(high.start << 8 | low.min(), (high.span << 8) + low.max() - low.min())
    }

    #[inline(always)]
    pub fn low(self) -> Byte {
        Byte::from_bits(self.ones, self.secret).within(self.start, self.span)
    }

    #[inline(always)]
    pub fn high(self) -> Byte {
        Byte::from_bits(self.ones >> 8, self.secret >> 8)
            .within(self.start >> 8, ((self.start & 0xff) + self.span) >> 8)
    }
}

/// Only a public 0 makes a bit of an AND public.
#[inline(always)]
pub(crate) fn and<const BITS: u32>(a: AbstractValue<BITS>, b: AbstractValue<BITS>) -> AbstractValue<BITS> {
    let ones = a.ones & b.ones;
    let bits = AbstractValue::from_bits(ones, (a.ones | a.secret) & (b.ones | b.secret) & !ones);
    bits.within(0, a.max().min(b.max()))
}

#[inline(always)]
pub(crate) fn or<const BITS: u32>(a: AbstractValue<BITS>, b: AbstractValue<BITS>) -> AbstractValue<BITS> {
    and(a.not(), b.not()).not()
}

#[inline(always)]
pub(crate) fn xor<const BITS: u32>(a: AbstractValue<BITS>, b: AbstractValue<BITS>) -> AbstractValue<BITS> {
    AbstractValue::from_bits(a.ones ^ b.ones, a.secret | b.secret)
}
