//! Trivium and the Gaussian samplers.

use avrct_kernels::bliss::precise::{BERNOULLI_MULTIPLE, cdt_thresholds};
use avrct_kernels::bliss::{I, III, IV};
use avrct_kernels::rtl::SETS;

use super::bench::{Bench, assert_same};
use super::rejection::first_128_bits;
use crate::bliss::samplers::{assert_uncorrelated_gaussian, trivium};
use crate::bliss::theory::real;
use crate::chip::Dice;

#[test]
#[ignore = "builds two designs"]
fn trivium_gives_the_estream_vectors_and_follows_its_specification() {
    for (design, width) in [("trivium", 6), ("trivium WIDTH=8", 1)] {
        let (mut bench, seed) = (Bench::new(design), Dice::new(40).bytes(16));
        bench.then("tick 2000; get random_valid");
        for seed in [&0x80u128.to_le_bytes()[..], &[0; 16], &seed] {
            bench.feed_seed(seed).then("flush").take("random", 600 / width);
        }
        let replies = bench.run();
        assert_eq!(replies[0].values, [0], "output before a seed");
        assert_eq!(hex::encode(&replies[1].bytes(width)[..16]), "38eb86ff730d7a9caf8df13a4420540d");
        assert_eq!(hex::encode(&replies[2].bytes(width)[..16]), "fbe0bf265859051b517a2e4e239fc97f");
        assert_eq!(replies[3].bytes(width), trivium(&seed).take(600).collect::<Vec<_>>());
    }
}

/// `sampler` is Trivium with `cdt_sampler`, or with one or two of `bernoulli_sampler`.
#[test]
#[ignore = "builds five designs"]
fn every_sampler_gives_uncorrelated_gaussian_values_however_they_are_taken() {
    let designs = [(I, "SET=1"), (III, "SET=3"), (IV, "SET=4"), (I, "BERNOULLI=1"), (I, "BERNOULLI=2")];
    for ((set, parameter), seed) in designs.into_iter().zip(1..) {
        let mut bench = Bench::new(&format!("sampler {parameter}"));
        bench.feed_seed(&[seed; 16]).then("take sample 500000; stall 85; take sample 200000");
        let [eager, stalled] = &bench.run()[..] else { panic!() };
        assert_uncorrelated_gaussian(set, &eager.signed(13), parameter);
        assert_uncorrelated_gaussian(set, &stalled.signed(13), parameter);
    }
}

/// What `cdt_search` takes to compare a uniform number: a sign and two bytes at once, and then a byte each.
fn draws(is_negative: bool, number: &[u8]) -> Vec<u32> {
    let first = u32::from(is_negative) << 16 | u32::from(number[0]) << 8 | u32::from(number[1]);
    [first].into_iter().chain(number[2..].iter().map(|&byte| byte.into())).collect()
}

/// A base sample is the number of the kernels' thresholds above its uniform number.
#[test]
#[ignore = "builds three designs"]
fn both_searches_turn_at_exactly_each_threshold() {
    const LENGTH: usize = 24;
    for set in SETS {
        let padded = |bytes: &Vec<u8>| [&bytes[..], &vec![0; LENGTH - bytes.len()]].concat();
        let thresholds: Vec<Vec<u8>> = cdt_thresholds(set)[1..].iter().map(padded).collect();
        let (mut numbers, mut dice) = (vec![vec![0; LENGTH], vec![0xFF; LENGTH]], Dice::new(41));
        for threshold in &thresholds {
            let last = threshold.iter().rposition(|&byte| byte != 0).unwrap();
            let below = [&threshold[..last], &[threshold[last] - 1], &vec![0xFF; LENGTH - last - 1]].concat();
            let tied = usize::from(dice.below(last as u32 + 1));
            numbers.extend([
                threshold.clone(),
                below,
                [&threshold[..tied], &dice.bytes(LENGTH - tied)].concat(),
            ]);
        }
        let (mut bench, mut expected) = (Bench::for_set("cdt_sampler", set), Vec::new());
        for (first, second) in numbers.iter().zip(numbers.iter().rev()) {
            let mut base = |stream, number: &Vec<u8>| {
                let is_negative = dice.below(2) == 1;
                bench.feed(stream, draws(is_negative, number));
                let size = thresholds.iter().filter(|&threshold| threshold > number).count() as i32;
                if is_negative { -size } else { size }
            };
            expected.push(base("random1", first) + set.multiplier as i32 * base("random2", second));
            bench.then("take sample 1; reset");
        }
        assert_same(&bench.run().iter().flat_map(|reply| reply.signed(13)).collect::<Vec<_>>(), &expected);
    }
}

#[test]
#[ignore = "builds a design"]
fn each_bernoulli_trial_turns_at_128_bits_of_its_exponential() {
    let twice_the_variance = real(BERNOULLI_MULTIPLE.pow(2)) / real(2).ln();
    let (mut bench, mut expected) = (Bench::new("bernoulli_exp"), Vec::new());
    for bit in 0..21 {
        // The kernels' table is rounded, so its last bit may be one more.
        let threshold = first_128_bits(&(-real(1u32 << bit) / &twice_the_variance).exp());
        for (uniform, passes) in [(threshold - 1, 1), (threshold + 1, 0)] {
            bench.feed("x", [1 << bit]).feed("random", uniform.to_be_bytes()).then("take result 1; reset");
            expected.push(passes);
        }
    }
    // No trial, and two trials of which the second passes or fails.
    bench.then("feed x 0; take result 1; feed x 11; feed random 0 0; take result 1");
    bench.then("feed x 11; feed random 0 ff ff ff; take result 1");
    assert_same(&bench.values(), &[&expected[..], &[1, 1, 0]].concat());
}
