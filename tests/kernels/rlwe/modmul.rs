//! Each multiplication against `%`, over its stated input range and within its stated bounds.

use std::ops::Range;

use rayon::prelude::*;

use crate::chip::{Chip, Dice};
use crate::support::campaign;

/// A random sample, and values of each operand against the other's edges: all of them in a long campaign.
fn operand_pairs(a_end: u32, b_end: u32) -> Vec<(u16, u16)> {
    let edges = |end: u32| [0, 1, 255, 256, end - 256, end - 2, end - 1].map(|edge| edge as u16);
    let mut dice = Dice::new(1);
    let mut pairs: Vec<_> =
        (0..campaign(10_000, 200_000)).map(|_| (dice.below(a_end), dice.below(b_end))).collect();
    pairs.extend((0..a_end).step_by(campaign(7, 1)).flat_map(|a| edges(b_end).map(|b| (a as u16, b))));
    pairs.extend((0..b_end).step_by(campaign(7, 1)).flat_map(|b| edges(a_end).map(|a| (a, b as u16))));
    pairs.extend(edges(a_end).into_iter().flat_map(|a| edges(b_end).map(|b| (a, b))));
    pairs
}

#[test]
fn every_variant_multiplies_modulo_q() {
    Chip::all("modmul").par_iter().for_each(|chip| {
        let (ring, mut modmul) = (chip.ring, chip.function("modmul"));
        for (a, b) in operand_pairs(ring.q, ring.q) {
            assert_eq!(modmul(a, b), ring.times(a, b), "{}: {a} * {b}", chip.title());
        }
    });
}

/// Checks that the timed code gives a * b / `radix` within `outputs`.
fn check_raw(chip: &Chip, [a_end, b_end]: [u32; 2], radix: u32, outputs: Range<i64>) {
    let (ring, mut multiply) = (chip.ring, chip.function("multiply_raw"));
    for (a, b) in operand_pairs(a_end, b_end) {
        let raw = i64::from(multiply(a, b) as i16);
        assert!(outputs.contains(&raw), "{}: {a} * {b} gave {raw}", chip.title());
        assert_eq!(ring.reduce(raw * i64::from(radix)), ring.times(a, b), "{}: {a} * {b}", chip.title());
    }
}

#[test]
fn our_products_take_any_16_bit_operand() {
    for chip in Chip::variant_of("modmul", "tuned") {
        let q = i64::from(chip.ring.q);
        check_raw(&chip, [chip.ring.q, 1 << 16], 1 << 16, 1 - q..q);
    }
    for chip in Chip::variant_of("modmul", "tuned-constant") {
        let q = i64::from(chip.ring.q);
        check_raw(&chip, [chip.ring.q, 1 << 16], 1, 1 - q..2 * q);
    }
}

#[test]
fn tiny_montgomery_takes_operands_up_to_its_radix() {
    for chip in Chip::variant_of("modmul", "montgomery") {
        let radix = chip.ring.q.next_power_of_two();
        check_raw(&chip, [radix; 2], radix, 0..chip.ring.q.into());
    }
}

#[test]
fn the_table_reduction_takes_its_own_lazy_outputs() {
    for chip in Chip::variant_of("modmul", "lut") {
        let kept = chip.ring.q.next_power_of_two();
        check_raw(&chip, [2 * kept; 2], 1, 0..(kept + chip.ring.q).into());
    }
}

#[test]
fn the_table_reduction_takes_the_cycles_that_its_authors_measured() {
    assert_eq!(Chip::variant_of("modmul", "lut").map(|mut chip| chip.step("multiply")), [46, 47]);
}
