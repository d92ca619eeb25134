//! The DES instruction: one round of FIPS 46-3, whose tables number bits from 1 at the top.

use crate::avr::{Cpu, Flag};

#[rustfmt::skip]
const PERMUTED_CHOICE_1: [u8; 56] = [
    57, 49, 41, 33, 25, 17, 9, 1, 58, 50, 42, 34, 26, 18, 10, 2, 59, 51, 43, 35, 27, 19, 11, 3, 60, 52, 44, 36,
    63, 55, 47, 39, 31, 23, 15, 7, 62, 54, 46, 38, 30, 22, 14, 6, 61, 53, 45, 37, 29, 21, 13, 5, 28, 20, 12, 4,
];

#[rustfmt::skip]
const PERMUTED_CHOICE_2: [u8; 48] = [
    14, 17, 11, 24, 1, 5, 3, 28, 15, 6, 21, 10, 23, 19, 12, 4, 26, 8, 16, 7, 27, 20, 13, 2,
    41, 52, 31, 37, 47, 55, 30, 40, 51, 45, 33, 48, 44, 49, 39, 56, 34, 53, 46, 42, 50, 36, 29, 32,
];

#[rustfmt::skip]
const OUTPUT_PERMUTATION: [u8; 32] = [
    16, 7, 20, 21, 29, 12, 28, 17, 1, 15, 23, 26, 5, 18, 31, 10,
    2, 8, 24, 14, 32, 27, 3, 9, 19, 13, 30, 6, 22, 11, 4, 25,
];

/// How far each half of the key has rotated by each round.
const KEY_ROTATION: [u32; 16] = [1, 2, 4, 6, 8, 10, 12, 14, 15, 17, 19, 21, 23, 25, 27, 28];

/// One row to a word, column 0 in the top digit.
#[rustfmt::skip]
const S_BOXES: [[u64; 4]; 8] = [
    [0xe4d1_2fb8_3a6c_5907, 0x0f74_e2d1_a6cb_9538, 0x41e8_d62b_fc97_3a50, 0xfc82_4917_5b3e_a06d],
    [0xf18e_6b34_972d_c05a, 0x3d47_f28e_c01a_69b5, 0x0e7b_a4d1_58c6_932f, 0xd8a1_3f42_b67c_05e9],
    [0xa09e_63f5_1dc7_b428, 0xd709_346a_285e_cbf1, 0xd649_8f30_b12c_5ae7, 0x1ad0_6987_4fe3_b52c],
    [0x7de3_069a_1285_bc4f, 0xd8b5_6f03_472c_1ae9, 0xa690_cb7d_f13e_5284, 0x3f06_a1d8_945b_c72e],
    [0x2c41_7ab6_853f_d0e9, 0xeb2c_47d1_50fa_3986, 0x421b_ad78_f9c5_630e, 0xb8c7_1e2d_6f09_a453],
    [0xc1af_9268_0d34_e75b, 0xaf42_7c95_61de_0b38, 0x9ef5_28c3_704a_1db6, 0x432c_95fa_be17_608d],
    [0x4b2e_f08d_3c97_5a61, 0xd0b7_491a_e35c_2f86, 0x14bd_c37e_af68_0592, 0x6bd8_14a7_950f_e23c],
    [0xd284_6fb1_a93e_50c7, 0x1fd8_a374_c56b_0e92, 0x7b41_9ce2_06ad_f358, 0x21e7_4a8d_fc90_356b],
];

/// The initial permutation reads the columns of an 8 x 8 matrix upwards, the even ones first.
fn initial_permutation() -> [u8; 64] {
    std::array::from_fn(|index| [58, 60, 62, 64, 57, 59, 61, 63][index / 8] - 8 * (index % 8) as u8)
}

fn permute(input: u64, width: u8, table: &[u8]) -> u64 {
    table.iter().fold(0, |output, from| output << 1 | input >> (width - from) & 1)
}

fn undo_initial_permutation(input: u64) -> u64 {
    let sources = (0..64).rev().zip(initial_permutation());
    sources.fold(0, |output, (bit, from)| output | (input >> bit & 1) << (64 - from))
}

fn round_key(key: u64, round: usize) -> u64 {
    const HALF: u64 = (1 << 28) - 1;
    let halves = permute(key, 64, &PERMUTED_CHOICE_1);
    let rotate = |half: u64| (half << KEY_ROTATION[round] | half >> (28 - KEY_ROTATION[round])) & HALF;
    permute(rotate(halves >> 28) << 28 | rotate(halves & HALF), 56, &PERMUTED_CHOICE_2)
}

fn feistel(half: u32, key: u64) -> u32 {
    let substituted = (0..8).fold(0, |output, index| {
        let expanded = u64::from(half.rotate_left(4 * index + 5));
        let input = (expanded ^ key >> (42 - 6 * index)) & 63;
        let row = S_BOXES[index as usize][(input >> 4 & 2 | input & 1) as usize];
        output << 4 | row >> (60 - 4 * (input >> 1 & 15)) & 15
    });
    permute(substituted, 32, &OUTPUT_PERMUTATION) as u32
}

/// Runs a round on R7:R0 under the key in R15:R8; H selects decryption. The manual specifies the
/// registers only after the last round, so their values before it need not match a chip's.
#[inline(never)]
pub(in crate::avr) fn round(cpu: &mut Cpu, round: u8) {
    let read = |first: usize| u64::from_le_bytes(std::array::from_fn(|index| cpu.registers[first + index]));
    let key = round_key(read(8), usize::from(if cpu.flag(Flag::H) { 15 - round } else { round }));
    let block = permute(read(0), 64, &initial_permutation());
    let right = block as u32;
    let left = (block >> 32) as u32 ^ feistel(right, key);
    let (high, low) = if round == 15 { (left, right) } else { (right, left) };
    let block = undo_initial_permutation(u64::from(high) << 32 | u64::from(low));
    cpu.registers[..8].copy_from_slice(&block.to_le_bytes());
}
