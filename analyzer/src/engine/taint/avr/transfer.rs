//! The transfer functions of the arithmetic instructions. Flags are given as a mask of the secret ones.

use avrct_sim::avr::Flag;

use crate::engine::taint::value::{AbstractValue, Bit, Byte, Word};
pub(super) use crate::engine::taint::value::{and, or, xor};

/// A flag's bit in SREG, if `secret`.
#[inline(always)]
pub(super) const fn mask(flag: Flag, secret: bool) -> u8 {
    (secret as u8) << flag as u8
}

/// Z, N, V and S of a result with V clear.
#[inline(always)]
pub(super) fn logic_flags<const BITS: u32>(result: AbstractValue<BITS>) -> u8 {
    let negative = result.bit(BITS - 1).is_secret();
    mask(Flag::Z, result.is_zero().is_secret()) | mask(Flag::N, negative) | mask(Flag::S, negative)
}

/// `a + b + carry`, with C, Z, N, V, S and H.
#[inline(always)]
pub(super) fn add<const BITS: u32>(
    a: AbstractValue<BITS>,
    b: AbstractValue<BITS>,
    carry: Bit,
) -> (AbstractValue<BITS>, u8) {
    // Carries only grow with the operands' bits, so those that the two extremes share are public.
    let smallest = a.ones + b.ones + carry.min();
    let largest = (a.ones | a.secret) + (b.ones | b.secret) + carry.max();
    let secret_carries = smallest ^ largest ^ a.secret ^ b.secret;
    let bits = AbstractValue::from_bits(smallest, secret_carries | a.secret | b.secret);
    let result = bits.within(a.start + b.start + carry.min(), a.span + b.span + carry.max() - carry.min());

    let sum = |a: (i32, i32), b: (i32, i32)| (a.0 + b.0 + carry.min() as i32, a.1 + b.1 + carry.max() as i32);
    let straddles = |(low, high): (i32, i32), edge: i32| low < edge && edge <= high;
    let (sign, signed) = (AbstractValue::<BITS>::SIGN as i32, sum(a.bounds(true), b.bounds(true)));
    let flags = mask(Flag::C, straddles(sum(a.bounds(false), b.bounds(false)), 2 * sign))
        | mask(Flag::Z, result.is_zero().is_secret())
        | mask(Flag::N, result.bit(BITS - 1).is_secret())
        | mask(Flag::V, straddles(signed, sign) || straddles(signed, -sign))
        | mask(Flag::S, straddles(signed, 0))
        | mask(Flag::H, secret_carries & 0x10 != 0);
    (result, flags)
}

/// `a + b + carry`, or `a - b - carry`. Inverting a flag does not change whether it is secret.
#[inline(always)]
pub(super) fn add_or_subtract<const BITS: u32>(
    a: AbstractValue<BITS>,
    b: AbstractValue<BITS>,
    carry: Bit,
    subtract: bool,
) -> (AbstractValue<BITS>, u8) {
    if subtract { add(a, b.not(), carry.not()) } else { add(a, b, carry) }
}

/// `a + a + carry`, with C, Z, N, V, S and H. The bits only move.
#[inline(always)]
pub(super) fn shift_left(a: Byte, carry: Bit) -> (Byte, u8) {
    let bits = Byte::from_bits(a.ones << 1, a.secret << 1).with_bit(0, carry);
    let result = bits.within(2 * a.start + carry.min(), 2 * a.span + carry.max() - carry.min());
    let secret = |index| a.bit(index).is_secret();
    let flags = mask(Flag::C, secret(7))
        | mask(Flag::Z, result.is_zero().is_secret())
        | mask(Flag::N, secret(6))
        | mask(Flag::V, secret(6) || secret(7))
        | mask(Flag::S, secret(7))
        | mask(Flag::H, secret(3));
    (result, flags)
}

/// `a - a - borrow`, which is 0 or -1, with C, Z, N, V, S and H.
#[inline(always)]
pub(super) fn spread_borrow(borrow: Bit) -> (Byte, u8) {
    let result = Byte::between(-i128::from(borrow.max()), -i128::from(borrow.min()));
    (result, logic_flags(result) | mask(Flag::C, borrow.is_secret()) | mask(Flag::H, borrow.is_secret()))
}

/// Whether Z is secret after SBC, SBCI or CPC, which can only clear it.
#[inline(always)]
pub(super) fn chained_zero(before: Bit, result: Byte) -> u8 {
    let now = result.is_zero();
    mask(Flag::Z, before.min() & now.min() != before.max() & now.max())
}

/// `top` enters at bit 7; with C, Z, N, V and S.
#[inline(always)]
pub(super) fn shift_right(a: Byte, top: Bit) -> (Byte, u8) {
    let bits = Byte::from_bits(a.ones >> 1, a.secret >> 1).with_bit(7, top);
    let result = match top {
        Bit::Public(top) => bits.within(u32::from(top) << 7 | a.min() >> 1, (a.max() >> 1) - (a.min() >> 1)),
        Bit::Secret => bits,
    };
    let carry = a.bit(0).is_secret();
    let flags = mask(Flag::C, carry)
        | mask(Flag::Z, result.is_zero().is_secret())
        | mask(Flag::N, top.is_secret())
        | mask(Flag::V, carry || top.is_secret())
        | mask(Flag::S, carry);
    (result, flags)
}

#[inline(always)]
pub(super) fn swap(a: Byte) -> Byte {
    Byte::from_bits(a.ones << 4 | a.ones >> 4, a.secret << 4 | a.secret >> 4)
}

/// The product of operands that are signed or not, doubled if `fractional`, with C and Z.
#[inline(always)]
pub(super) fn multiply(a: Byte, b: Byte, signed: [bool; 2], fractional: bool) -> (Word, u8) {
    let ((a_min, a_max), (b_min, b_max)) = (a.bounds(signed[0]), b.bounds(signed[1]));
    let corners = [a_min * b_min, a_min * b_max, a_max * b_min, a_max * b_max];
    let (low, high) =
        corners.iter().fold((i32::MAX, i32::MIN), |(low, high), &corner| (low.min(corner), high.max(corner)));
    let trailing_zeros = |operand: Byte| (operand.ones | operand.secret | 0x100).trailing_zeros();
    let even = Word::from_bits(0, Word::MASK << (trailing_zeros(a) + trailing_zeros(b)));
    let product = even.within(low as u32, (high - low) as u32);
    let doubled = || {
        Word::from_bits(product.ones << 1, product.secret << 1).within(2 * product.start, 2 * product.span)
    };
    let result = if fractional { doubled() } else { product };
    (result, mask(Flag::C, product.bit(15).is_secret()) | mask(Flag::Z, result.is_zero().is_secret()))
}
