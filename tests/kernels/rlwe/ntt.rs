//! Each NTT against its definition and against schoolbook multiplication.

use avrct_kernels::ring::{Poly, Ring};
use avrct_kernels::{gaussian, rlwe};
use rayon::prelude::*;

use super::bounds::lazy_floor;
use super::sampler::{script, scripted_chip};
use crate::chip::{Chip, Dice, RINGS, polys};

fn transform(chip: &mut Chip, step: &str, poly: &[u16]) -> Poly {
    chip.write_words("poly", poly);
    chip.step(step);
    chip.read_words("poly")
}

/// The transform of `poly`, in the order that the variant states.
fn by_definition(ring: Ring, variant: &str, poly: &[u16]) -> Poly {
    match variant {
        "textbook" => ring.evaluate(poly),
        "paired" => {
            let values = ring.evaluate(poly);
            (0..ring.n).map(|i| values[i / 2 + i % 2 * ring.n / 2]).collect()
        }
        _ => ring.ntt(poly),
    }
}

#[test]
fn products_through_every_transform_match_schoolbook_multiplication() {
    Chip::all("ntt").into_par_iter().for_each(|mut chip| {
        let (ring, mut dice) = (chip.ring, Dice::new(2));
        for _ in 0..4 {
            let factors = [dice.poly(ring), dice.poly(ring)];
            let [a, b] = factors.each_ref().map(|factor| transform(&mut chip, "forward", factor));
            let pointwise: Poly = a.iter().zip(b).map(|(&a, b)| ring.times(a, b)).collect();
            let product = transform(&mut chip, "inverse", &pointwise);
            assert_eq!(product, ring.multiply(&factors[0], &factors[1]), "{}", chip.title());
        }
    });
}

#[test]
fn every_transform_matches_its_definition_on_extreme_inputs() {
    Chip::all("ntt").into_par_iter().for_each(|mut chip| {
        let (ring, variant) = (chip.ring, chip.variant());
        for poly in Dice::new(3).extremes([0, ring.reduce(-1)], ring.n) {
            let forward = transform(&mut chip, "forward", &poly);
            assert_eq!(forward, by_definition(ring, variant, &poly), "{}", chip.title());
            let inverse = transform(&mut chip, "inverse", &poly);
            assert!(inverse.iter().all(|&value| u32::from(value) < ring.q), "{}", chip.title());
            assert_eq!(by_definition(ring, variant, &inverse), poly, "{}", chip.title());
        }
    });
}

#[test]
fn the_tuned_transforms_hold_on_many_random_inputs() {
    Chip::variant_of("ntt", "tuned").into_par_iter().for_each(|mut chip| {
        let mut dice = Dice::new(4);
        for _ in 0..1000 {
            let poly = dice.poly(chip.ring);
            let forward = transform(&mut chip, "forward", &poly);
            assert_eq!(transform(&mut chip, "inverse", &forward), poly);
        }
    });
}

#[test]
fn the_noise_transform_is_lazy_and_in_montgomery_form() {
    for ring in RINGS {
        let mut chip = scripted_chip(ring, "", "ntt_noise");
        for draws in Dice::new(5).extremes([(u16::MAX, false), (u16::MAX, true)], ring.n) {
            let noise = script(&mut chip, &draws);
            chip.step("ntt_noise");
            let lazy = chip.read_words("poly");
            assert!(lazy.iter().all(|&value| i64::from(value) >= lazy_floor(ring)));
            let expected = ring.ntt(&ring.lift(&rlwe::spread_by_quarters(&noise)));
            assert_eq!(ring.scale(&lazy, ring.power(2, -16)), expected);
        }
    }
}

#[test]
fn the_first_layer_table_covers_all_noise() {
    for ring in RINGS {
        let sources = ["../c/rlwe/ntt_merged.c", "rlwe/reductions/sams2.S", "rlwe/papers/linear.S"];
        let mut chip =
            Chip::custom(ring, &sources, &polys(ring, &["poly"]), &["ntt_forward_of_noise(&poly)"]);
        let largest = gaussian::thresholds(ring, 16).len() as i32;
        let noise = ring.lift(&(-largest..=largest).cycle().take(ring.n).collect::<Vec<_>>());
        assert_eq!(transform(&mut chip, "ntt_forward_of_noise", &noise), ring.ntt(&noise));
    }
}
