//! Tables of the table reduction and of software AES.

use super::list;
use crate::ring::Ring;

pub(super) fn reduction(ring: Ring) -> String {
    let kept_bits = ring.q.ilog2() + 1;
    let top_bits = 2 * (kept_bits + 1) - 24;
    let first = (0..256).map(|index| ring.reduce(index << 16));
    let second = (0..1 << (17 - kept_bits + top_bits)).map(|index: i64| {
        let (sum_top, fourth_byte) = (index >> top_bits, index % (1 << top_bits));
        ring.reduce((sum_top << kept_bits) + (fourth_byte << 24))
    });
    list("first_fold", "By the product's third byte: its value modulo q.", 16, first)
        + &list(
            "second_fold",
            "By the sum's top bits over the fourth byte: their value modulo q.",
            16,
            second,
        )
}

/// Multiplication by x in the AES field.
fn double(byte: u8) -> u8 {
    (byte << 1) ^ ((byte >> 7) * 0x1B)
}

/// FIPS 197, 5.1.1: the field inverse, then an affine map.
pub(super) fn aes() -> String {
    let powers_of_three: Vec<u8> =
        std::iter::successors(Some(1), |&x| Some(x ^ double(x))).take(256).collect();
    let inverse =
        |byte| powers_of_three.iter().position(|&x| x == byte).map_or(0, |log| powers_of_three[255 - log]);
    let sbox = (0..=255).map(inverse).map(|x: u8| (0..5).fold(0x63, |sum, turn| sum ^ x.rotate_left(turn)));
    list("aes_sbox", "The S-box.", 16, sbox)
        + &list("aes_doubles", "Twice each byte.", 16, (0..=255).map(double))
}
