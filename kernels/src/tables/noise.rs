//! The samplers' tables.

use super::list;
use crate::gaussian;
use crate::ring::Ring;

pub(super) fn cdt_low(ring: Ring) -> String {
    let thresholds = gaussian::thresholds(ring, 16);
    let below = |bound: u128| thresholds.iter().filter(|&&threshold| threshold < bound).count();
    let lone_threshold = |high: u128| match &thresholds[below(high << 8)..below((high + 1) << 8)] {
        [] => 0,
        [threshold] => threshold & 255,
        _ => panic!("the sampler needs at most one threshold with the high byte {high}"),
    };
    let tail_start = 255 << 8;
    [
        list("cdt_low_thresholds", "2^16 P(|x| <= k), rounded.", 12, &thresholds),
        list(
            "cdt_low_page_magnitudes",
            "By high byte: the largest magnitude, but for 255 the smallest.",
            32,
            (1..=256).map(|next| below(tail_start.min(next << 8))),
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
