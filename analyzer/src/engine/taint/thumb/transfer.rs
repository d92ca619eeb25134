//! The transfer functions of the operations on words. Flags are given as a mask of the secret ones.

use avrct_sim::cortex_m::{Alu, Reversal, Shift, flag};

use super::state::Long;
use crate::engine::taint::value::{Bit, Byte, and, or, xor};

#[inline]
fn mask(flag: u32, secret: bool) -> u32 {
    if secret { flag } else { 0 }
}

/// N and Z.
#[inline]
pub(super) fn result_flags(result: Long) -> u32 {
    mask(flag::N, result.bit(31).is_secret()) | mask(flag::Z, result.is_zero().is_secret())
}

/// Bounds on the members, read as two's complement or not.
#[inline]
fn bounds(value: Long, signed: bool) -> (i64, i64) {
    let bias = if signed { Long::SIGN } else { 0 };
    let biased = Long { ones: (value.ones ^ bias) & !value.secret, start: value.start ^ bias, ..value };
    (i64::from(biased.min()) - i64::from(bias), i64::from(biased.max()) - i64::from(bias))
}

/// Narrows by an interval of whole ids, taken modulo 2^32.
#[inline]
fn within(bits: Long, low: i64, high: i64) -> Long {
    bits.within(low as u32, (high - low).min(u32::MAX.into()) as u32)
}

/// Applies to both masks a function that only moves, copies and clears bits.
#[inline]
fn moved(value: Long, function: impl Fn(u32) -> u32) -> Long {
    Long::from_bits(function(value.ones), function(value.secret))
}

/// `a + b + carry`, with N, Z, C and V.
#[inline]
pub(super) fn add(a: Long, b: Long, carry: Bit) -> (Long, u32) {
    // Carries only grow with the operands' bits, so those that the two extremes share are public.
    let smallest = a.ones.wrapping_add(b.ones).wrapping_add(carry.min());
    let largest = (a.ones | a.secret).wrapping_add(b.ones | b.secret).wrapping_add(carry.max());
    let bits = Long::from_bits(smallest, smallest ^ largest | a.secret | b.secret);
    let sum = |a: (i64, i64), b: (i64, i64)| {
        (a.0 + b.0 + i64::from(carry.min()), a.1 + b.1 + i64::from(carry.max()))
    };
    let interval = |value: Long| (value.start.into(), i64::from(value.start) + i64::from(value.span));
    let (low, high) = sum(interval(a), interval(b));
    let result = within(bits, low, high);

    let straddles = |(low, high): (i64, i64), edge: i64| low < edge && edge <= high;
    let (unsigned, signed) = (sum(bounds(a, false), bounds(b, false)), sum(bounds(a, true), bounds(b, true)));
    let overflows = straddles(signed, 1 << 31) || straddles(signed, -1 << 31);
    (result, result_flags(result) | mask(flag::C, straddles(unsigned, 1 << 32)) | mask(flag::V, overflows))
}

/// With N, Z, C and V. Logic takes its C from the shifter.
#[inline]
pub(super) fn alu(function: Alu, a: Long, b: Long, carry: Bit, shifter_carry: Bit) -> (Long, u32) {
    let result = match function {
        Alu::Add => return add(a, b, Bit::ZERO),
        Alu::Adc => return add(a, b, carry),
        Alu::Sub => return add(a, b.not(), Bit::Public(true)),
        Alu::Sbc => return add(a, b.not(), carry),
        Alu::Rsb => return add(a.not(), b, Bit::Public(true)),
        Alu::Mov => b,
        Alu::Mvn => b.not(),
        Alu::And => and(a, b),
        Alu::Bic => and(a, b.not()),
        Alu::Orr => or(a, b),
        Alu::Orn => or(a, b.not()),
        Alu::Eor => xor(a, b),
    };
    (result, result_flags(result) | mask(flag::C, shifter_carry.is_secret()))
}

/// A shift by a public amount, with the carry out.
#[inline]
pub(super) fn shift(value: Long, kind: Shift, amount: u32, carry: Bit) -> (Long, Bit) {
    let last_out = |index: u32| if index < 32 { value.bit(index) } else { Bit::ZERO };
    match kind {
        _ if amount == 0 => (value, carry),
        Shift::Lsl => {
            let bits = moved(value, |bits| bits.unbounded_shl(amount));
            let span = (u64::from(value.span) << amount.min(32)).min(u32::MAX.into()) as u32;
            (bits.within(value.start.unbounded_shl(amount), span), last_out(32u32.wrapping_sub(amount)))
        }
        Shift::Lsr => {
            let [low, high] = [value.min(), value.max()].map(|end| end.unbounded_shr(amount));
            (moved(value, |bits| bits.unbounded_shr(amount)).within(low, high - low), last_out(amount - 1))
        }
        Shift::Asr => {
            let ((low, high), by) = (bounds(value, true), amount.min(31));
            let bits = moved(value, |bits| (bits as i32 >> by) as u32);
            (within(bits, low >> by, high >> by), value.bit((amount - 1).min(31)))
        }
        Shift::Ror => (moved(value, |bits| bits.rotate_right(amount)), value.bit((amount - 1) % 32)),
        Shift::Rrx => (moved(value, |bits| bits >> 1).with_bit(31, carry), value.bit(0)),
    }
}

/// A shift by the low byte of a register.
pub(super) fn shift_by(value: Long, kind: Shift, by: Long, carry: Bit) -> (Long, Bit) {
    let amounts = Byte::from_bits(by.ones, by.secret).within(by.start, by.span).members();
    let mut outcomes = amounts.map(|amount| shift(value, kind, amount, carry));
    let Some((mut result, mut carry)) = outcomes.next() else { return (Long::UNKNOWN, Bit::Secret) };
    for (other, other_carry) in outcomes {
        (result, carry) = (result.join(other), if carry == other_carry { carry } else { Bit::Secret });
        if result.is_unknown() && carry.is_secret() {
            break;
        }
    }
    (result, carry)
}

/// The low bits of a word, as a number with a sign or without.
#[inline]
pub(super) fn extend(value: Long, bits: u32, signed: bool) -> Long {
    let (raised, _) = shift(value, Shift::Lsl, 32 - bits, Bit::ZERO);
    shift(raised, if signed { Shift::Asr } else { Shift::Lsr }, 32 - bits, Bit::ZERO).0
}

/// `inserted` in the bits of `mask`, and `kept` in the others.
#[inline]
pub(super) fn merge(kept: Long, inserted: Long, mask: u32) -> Long {
    or(and(kept, Long::public(!mask)), and(inserted, Long::public(mask)))
}

pub(super) fn reverse(value: Long, kind: Reversal) -> Long {
    moved(value, |bits| match kind {
        Reversal::Bits => bits.reverse_bits(),
        Reversal::Bytes => bits.swap_bytes(),
        Reversal::BytesOfHalves => bits.swap_bytes().rotate_left(16),
        Reversal::BytesOfSignedHalf => (bits.swap_bytes() as i32 >> 16) as u32,
    })
}

pub(super) fn count_zeros(value: Long) -> Long {
    Long::between(value.max().leading_zeros().into(), value.min().leading_zeros().into())
}

pub(super) fn saturate(value: Long, bits: u32, signed: bool) -> Long {
    let least = if signed { -(1i64 << bits >> 1) } else { 0 };
    let (low, high) = bounds(value, true);
    let limit = |end: i64| end.clamp(least, least + (1 << bits) - 1);
    within(Long::UNKNOWN, limit(low), limit(high))
}

/// The low word of a product.
pub(super) fn multiply(a: Long, b: Long) -> Long {
    let zeros = (a.ones | a.secret).trailing_zeros() + (b.ones | b.secret).trailing_zeros();
    let ((a_min, a_max), (b_min, b_max)) = (bounds(a, true), bounds(b, true));
    let corners = [a_min * b_min, a_min * b_max, a_max * b_min, a_max * b_max];
    let (low, high) =
        corners.iter().fold((i64::MAX, i64::MIN), |(low, high), &corner| (low.min(corner), high.max(corner)));
    within(Long::from_bits(0, u32::MAX.unbounded_shl(zeros)), low, high)
}

/// A division by zero gives zero.
pub(super) fn divide(dividend: Long, divisor: Long, signed: bool) -> Long {
    if signed { Long::UNKNOWN } else { Long::between(0, (dividend.max() / divisor.min().max(1)).into()) }
}

/// Every bit of each lane of `width` bits that has any.
pub(super) fn fill_lanes(bits: u32, width: u32) -> u32 {
    let lanes = (0..32).step_by(width as usize).map(|lowest| ((1 << width) - 1) << lowest);
    lanes.filter(|lane| bits & lane != 0).sum()
}
