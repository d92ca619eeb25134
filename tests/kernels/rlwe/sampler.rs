//! Each sampler against its model, bit for bit, and against the distribution that it is meant to have.

use avrct_kernels::ring::Ring;
use avrct_kernels::stream::Stream;
use avrct_kernels::{gaussian, sampler};
use rayon::prelude::*;

use crate::chip::{Chip, Dice, RINGS, polys};
use crate::support::distribution::{assert_fits, bell, noise_sigma};

fn model(ring: Ring, variant: &str, stream: &mut Stream) -> Vec<i32> {
    match variant {
        "tuned" | "no-address" => sampler::fixed_rate(ring, stream),
        "cdt-low" => sampler::cdt_low(ring, stream, 1),
        "binomial" => sampler::binomial(ring, stream),
        "knuth-yao" => sampler::knuth_yao(ring, stream, false),
        "knuth-yao-shuffled" => sampler::knuth_yao(ring, stream, true),
        "cdt-high" => sampler::cdt_high(ring, stream),
        _ => panic!("no model for {variant}"),
    }
}

fn sample(chip: &Chip, seed: &[u8]) -> Vec<u16> {
    let mut chip = chip.clone();
    chip.write("seed", seed);
    chip.step("sample");
    chip.read_words("poly")
}

#[test]
fn every_sampler_matches_its_model() {
    Chip::all("sampler").par_iter().for_each(|chip| {
        let (ring, mut dice) = (chip.ring, Dice::new(6));
        for _ in 0..(1 << 16) / ring.n {
            let seed = dice.bytes(16);
            let expected = model(ring, chip.variant(), &mut Stream::new(&seed));
            assert_eq!(sample(chip, &seed), ring.lift(&expected), "{}", chip.title());
        }
    });
}

pub const SCRIPTED_SOURCES: [&str; 3] =
    ["rlwe/sampler/fixed_rate.S", "rlwe/tuned/ntt_noise.S", "../../tests/kernels/rlwe/scripted_stream.S"];

/// Firmware whose `function(poly, stream)` reads our sampler's randomness from memory.
pub fn scripted_chip(ring: Ring, defines: &str, function: &str) -> Chip {
    let keys = format!("{defines}\n{}stream.len = {}", polys(ring, &["poly"]), ring.n * 17 / 8);
    Chip::custom(ring, &SCRIPTED_SOURCES, &keys, &[&format!("{function}(&poly, &stream)")])
}

/// Writes the stream that has these draws and signs, and returns the samples that they stand for.
pub fn script(chip: &mut Chip, draws: &[(u16, bool)]) -> Vec<i32> {
    let mut stream = Vec::new();
    for group in draws.chunks(128) {
        let signs = group.iter().rev().fold(0, |signs, &(_, negative)| signs << 1 | u128::from(negative));
        stream.extend(signs.to_le_bytes());
        stream.extend(group.iter().flat_map(|(draw, _)| draw.to_le_bytes()));
    }
    chip.write("stream", &stream);
    let thresholds = gaussian::thresholds(chip.ring, 16);
    let value = |&(draw, negative): &(u16, bool)| {
        sampler::signed(sampler::magnitude(&thresholds, draw.into()), negative)
    };
    draws.iter().map(value).collect()
}

#[test]
fn our_samplers_are_right_for_every_draw_and_sign() {
    let draws: Vec<_> = (0..=u16::MAX).flat_map(|draw| [(draw, false), (draw, true)]).collect();
    for ring in RINGS {
        for defines in ["", "defines.SCAN_THRESHOLDS = 1"] {
            let mut chip = scripted_chip(ring, defines, "sample_poly");
            for draws in draws.chunks(ring.n) {
                let expected = script(&mut chip, draws);
                chip.step("sample_poly");
                assert_eq!(chip.read_words("poly"), ring.lift(&expected));
            }
        }
    }
}

#[test]
fn cdt_low_is_right_for_every_draw() {
    for ring in RINGS {
        let data = format!("{}signs.len = {}\ndraws.len = {}", polys(ring, &["poly"]), ring.n, 2 * ring.n);
        let mut chip =
            Chip::custom(ring, &["rlwe/sampler/cdt_low.S"], &data, &["cdt_low(&poly, &signs, &draws)"]);
        let thresholds = gaussian::thresholds(ring, 16);
        for first in (0..1 << 16).step_by(ring.n) {
            let draws = first..first + ring.n as u128;
            let ties = |draw: u128| thresholds.iter().any(|threshold| threshold >> 8 == draw >> 8);
            let used = |draw: u128| (draw as u16).to_be_bytes().into_iter().take(1 + usize::from(ties(draw)));
            let mut bytes: Vec<u8> = draws.clone().flat_map(used).collect();
            bytes.resize(2 * ring.n, 0xFF);
            chip.write("draws", &bytes);
            chip.step("cdt_low");
            let expected = draws.map(|draw| sampler::magnitude(&thresholds, draw) as u16);
            assert_eq!(chip.read_words("poly"), expected.collect::<Vec<_>>());
        }
    }
}

/// C(2k, k + x) over C(2k, k).
fn binomial(k: i32) -> impl Fn(i32) -> f64 {
    move |x| (0..x.abs()).map(|i| f64::from((k - i).max(0)) / f64::from(k + i + 1)).product()
}

#[test]
fn every_sampler_has_its_distribution_and_not_one_three_percent_off() {
    Chip::all("sampler").par_iter().for_each(|chip| {
        let (ring, mut dice) = (chip.ring, Dice::new(7));
        let coefficients = (0..(1 << 18) / ring.n).flat_map(|_| sample(chip, &dice.bytes(16)));
        let samples: Vec<i32> = coefficients.map(|value| ring.centre(value)).collect();
        if chip.variant() == "binomial" {
            let k = if ring.n == 256 { 41 } else { 48 };
            assert_fits(&chip.title(), &samples, (f64::from(k) / 2.0).sqrt(), binomial(k));
        } else {
            assert_fits(&chip.title(), &samples, noise_sigma(ring), bell(noise_sigma(ring)));
        }
    });
}

#[test]
fn software_aes_256_gives_the_stream_across_refills_of_its_cache() {
    let calls = ["generator_open(&seed)", "generator_read(&block)"];
    let mut chip =
        Chip::custom(RINGS[0], &["common/random/aes256.S"], "[data]\nseed.len = 32\nblock.len = 16", &calls);
    let seed = Dice::new(8).bytes(32);
    let mut stream = Stream::new(&seed);
    chip.write("seed", &seed);
    for _ in 0..3 {
        chip.step("generator_open");
        for _ in 0..300 {
            chip.step("generator_read");
            assert_eq!(chip.read("block"), stream.block());
        }
    }
}
