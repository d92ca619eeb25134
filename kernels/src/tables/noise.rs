//! The samplers' tables.

use super::list;
use crate::gaussian;
use crate::ring::Ring;
use crate::sampler::{self, CDT_HIGH_BITS, KNUTH_YAO_BITS, Walk};

/// The bits that the two Knuth-Yao tables take.
const FIRST_BITS: u32 = 8;
const SECOND_BITS: u32 = 5;

/// Marks an entry of those tables that is a distance and not yet a magnitude.
const UNFINISHED: usize = 0x80;

pub(super) fn cdt_low(ring: Ring) -> String {
    let thresholds = gaussian::thresholds(ring, 16);
    let below = |bound: u128| thresholds.iter().filter(|&&threshold| threshold < bound).count();
    let lone_threshold = |high: u128| match &thresholds[below(high << 8)..below((high + 1) << 8)] {
        [] => 0,
        [threshold] => threshold & 255,
        _ => panic!("the sampler needs at most one threshold with the high byte {high}"),
    };
    let tail_start = 255 << 8;
    let tail_length = thresholds.len() - below(tail_start);
    [
        format!(".set CDT_LOW_LONGEST_TIE, {tail_length}\n"),
        list(
            "cdt_low_guide",
            "By high byte: the thresholds below it.",
            32,
            (0..256).map(|high| below(high << 8)),
        ),
        list("cdt_low_thresholds", "2^16 P(|x| <= k), rounded.", 12, &thresholds),
        list(
            "cdt_low_page_magnitudes",
            "By high byte: the largest magnitude less the tail's last entry; for 255, the smallest.",
            32,
            (1..256).map(|next| below(next << 8).wrapping_sub(tail_length) & 255).chain([below(tail_start)]),
        ),
        list(
            "cdt_low_page_thresholds",
            "By high byte: low bytes below this give one less.",
            32,
            (0..255).map(lone_threshold).chain([0]),
        ),
        list(
            "cdt_low_page_tail",
            "By low byte, when the high byte is 255: what to add.",
            32,
            (1..=256).map(|next| below(tail_start + next) - below(tail_start)),
        ),
    ]
    .concat()
}

fn column_bytes(ring: Ring) -> usize {
    (gaussian::tail_cut(ring) + 1).div_ceil(8)
}

/// The columns of the Knuth-Yao matrix that its two tables leave, with row r in bit r.
pub(super) fn scanned_columns(ring: Ring) -> Vec<u128> {
    let rows = gaussian::probabilities(ring, KNUTH_YAO_BITS);
    let column = |shift| rows.iter().rev().fold(0, |bits, row| bits << 1 | (row >> shift & 1));
    (0..KNUTH_YAO_BITS - FIRST_BITS - SECOND_BITS).rev().map(column).collect()
}

pub(super) fn precise(ring: Ring) -> String {
    let rows = gaussian::probabilities(ring, KNUTH_YAO_BITS);
    let entry = |distance: usize, first_column: u32, bits: u32, index: usize| {
        let mut walk = Walk { distance, column: first_column };
        let magnitude = (0..bits).find_map(|bit| walk.descend(&rows, index >> bit & 1 == 1));
        magnitude.unwrap_or(UNFINISHED | walk.distance)
    };
    let first: Vec<usize> = (0..1 << FIRST_BITS).map(|index| entry(0, 0, FIRST_BITS, index)).collect();
    let distances = first.iter().filter(|&&entry| entry >= UNFINISHED).count();
    let second = (0..distances << SECOND_BITS)
        .map(|index| entry(index >> SECOND_BITS, FIRST_BITS, SECOND_BITS, index));
    let columns = scanned_columns(ring).into_iter().flat_map(|bits| big_endian(bits, column_bytes(ring)));
    let row_bytes = CDT_HIGH_BITS as usize / 8;
    let thresholds =
        gaussian::thresholds(ring, CDT_HIGH_BITS).into_iter().flat_map(|row| big_endian(row, row_bytes));
    [
        list("knuth_yao_first_list", "By the first 8 bits of a walk.", 32, &first),
        list("knuth_yao_second_list", "By distance, then the next 5 bits.", 32, second),
        list("knuth_yao_columns_list", "The other columns of the matrix.", 4 * column_bytes(ring), columns),
        list("cdt_high_rows_list", "2^96 P(|x| <= k), rounded.", row_bytes, thresholds),
    ]
    .concat()
}

fn big_endian(value: u128, bytes: usize) -> Vec<u8> {
    value.to_be_bytes()[16 - bytes..].to_vec()
}

pub(super) fn sizes(ring: Ring) -> String {
    let buffers =
        (1..=3).map(|polys| (format!("CDT_LOW_BLOCKS_{polys}"), sampler::cdt_low_blocks(ring, polys)));
    let sizes = [
        ("BINOMIAL_K", sampler::binomial_pairs(ring)),
        ("CDT_HIGH_ROWS", gaussian::thresholds(ring, CDT_HIGH_BITS).len()),
        ("CDT_HIGH_BYTES", CDT_HIGH_BITS as usize / 8),
        ("KNUTH_YAO_COLUMNS", (KNUTH_YAO_BITS - FIRST_BITS - SECOND_BITS) as usize),
        ("KNUTH_YAO_COLUMN_BYTES", column_bytes(ring)),
    ];
    let sizes = sizes.into_iter().map(|(name, value)| (name.to_owned(), value)).chain(buffers);
    sizes.map(|(name, value)| format!("#define {name} {value}\n")).collect()
}
