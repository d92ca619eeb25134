//! The rejection step, and the sums and bounds that decide on a response.

use avrct_kernels::bliss::encoding::huffman_symbol;
use avrct_kernels::bliss::keys::dot;
use avrct_kernels::bliss::scheme::Signature;
use avrct_kernels::bliss::{I, N};
use avrct_kernels::rtl::SETS;

use super::bench::{Bench, assert_same, joined};
use super::forgeries::responses_at_the_bounds;
use crate::bliss::arithmetic::signed;
use crate::bliss::batches::mean;
use crate::bliss::rejection::ideal;
use crate::bliss::theory::{Real, is_near, real, variance};
use crate::chip::Dice;

pub fn first_128_bits(fraction: &Real) -> u128 {
    (fraction.clone() << 128).floor().to_int().value().try_into().unwrap()
}

fn totals(norm: i32, dot: i32) -> u64 {
    joined(&[(norm, 25), (dot, 28)])
}

#[test]
#[ignore = "builds three designs"]
fn it_accepts_as_often_as_the_papers_formula_says() {
    const TRIALS: usize = 20_000;
    for set in SETS {
        let (ceiling, unit) = (set.norm_ceiling() as i32, set.sigma().powi(2) as i32);
        let dots = [0, 1, unit / 3, -unit, 2 * unit + 77, -5 * unit, 1 << 20, (1 << 27) - 1, 1 - (1 << 27)];
        let norms = [0, ceiling / 3, ceiling - 2000, ceiling, ceiling + 1, 1 << 18, (1 << 25) - 1];
        let points: Vec<_> = norms.into_iter().cycle().zip(dots.into_iter().cycle()).take(30).collect();
        let mut bench = Bench::for_set("rejection", set);
        for &(norm, dot) in &points {
            bench.then(&format!("feed totals {:x}; take verdict 1;", totals(norm, dot)).repeat(TRIALS));
        }
        let verdicts = bench.values();
        assert_eq!(verdicts.len(), points.len() * TRIALS);
        for ((norm, dot), verdicts) in points.into_iter().zip(verdicts.chunks(TRIALS)) {
            let p = ideal(set, norm.min(ceiling), dot).to_f64().value();
            let share = mean(verdicts.iter().map(|&verdict| verdict as f64));
            assert!(is_near(share, p, (p * (1.0 - p)).sqrt(), TRIALS), "{norm} {dot}: {share} for {p}");
        }
    }
}

/// The step takes a byte in each cycle, so the idle bytes below follow its states. Zeros pass a trial at its first
/// byte, and ones fail it.
#[test]
#[ignore = "builds three designs"]
fn each_trial_turns_at_exactly_128_bits_of_its_probability() {
    for set in SETS {
        let ceiling = set.norm_ceiling() as i32;
        let exp = |x: i32| (-real(x) / (real(2) * variance(set))).exp();
        // The totals, the bytes before the trial, its probability, and the bytes after it.
        let mut trials = vec![(totals(ceiling, 0), 2, ideal(set, ceiling, 0), vec![])];
        let slacks = (0..=ceiling.ilog2()).map(|bit| 1 << bit);
        trials.extend(slacks.map(|slack| (totals(ceiling - slack, 0), 2, exp(slack), vec![0; 9])));
        let dots = (0..20).map(|bit| (1 << bit) * if bit % 2 == 0 { 1 } else { -1 });
        let second_chance_fails = [&[0; 2][..], &[0xFF; 20]].concat();
        trials.extend(
            dots.map(|dot: i32| (totals(ceiling, dot), 5, exp(2 * dot.abs()), second_chance_fails.clone())),
        );

        let mut bench = Bench::for_set("rejection", set);
        for (totals, before, probability, after) in &trials {
            let threshold = first_128_bits(probability);
            for uniform in [threshold - 1, threshold] {
                bench.feed_bytes("random", &[&vec![0; *before], &uniform.to_be_bytes()[..], after].concat());
                bench.feed("totals", [*totals]).then("take verdict 1; reset");
            }
        }
        assert_same(&bench.values(), &[1, 0].repeat(trials.len()));
    }
}

#[test]
#[ignore = "builds a design"]
fn the_inner_products_are_right_for_random_and_extreme_terms() {
    let (mut bench, mut dice, mut expected) = (Bench::new("inner_products"), Dice::new(50), Vec::new());
    let random = (0..8).map(|_| [3968, 3968, 78, 157].map(|bound| signed(&mut dice, bound, N)));
    let extreme = [[1500, 1000, 78, 127], [1500, -1000, -78, 127], [0, -1, 0, -157]];
    for [z1, z2, v1, v2] in random.chain(extreme.map(|values| values.map(|value| vec![value; N]))) {
        let terms = (0..N).map(|i| joined(&[(z2[i], 14), (z1[i], 14), (v2[i], 9), (v1[i], 8)]));
        bench.feed("terms", terms).then("take totals 1; stall 30");
        expected.push(totals(dot(&v1, &v1) + dot(&v2, &v2), dot(&z1, &v1) + dot(&z2, &v2)));
    }
    assert_same(&bench.values(), &expected);
}

#[test]
#[ignore = "builds four designs"]
fn the_norm_check_turns_at_exactly_each_bound() {
    for (set, is_coded) in SETS.map(|set| (set, false)).into_iter().chain([(I, true)]) {
        let mut bench = Bench::new(&format!("norm_check SET={} HUFFMAN={}", set.number, u8::from(is_coded)));
        let mut cases = responses_at_the_bounds(set, &mut Dice::new(51));
        // A signer's response may be beyond the fixed form, and must not be cut to fit it.
        for (z1, hint) in [(4096, 0), (-4097, 0), (0, 8), (0, -set.p() / 2)] {
            cases.push([z1, hint].map(|first| [vec![first], vec![0; N - 1]].concat()));
        }
        let mut expected = Vec::new();
        for [z1, hints] in cases {
            let pairs = || z1.iter().zip(&hints);
            bench
                .feed("response", pairs().map(|(&z1, &hint)| joined(&[(z1, 14), (hint, 8)])))
                .take("verdict", 1);
            let has_words = pairs().all(|(&z1, &hint)| huffman_symbol([z1, 0, hint, 0]).is_some());
            let is_short = Signature { indices: vec![], z1, hints }.is_short(set);
            expected.push(u64::from(is_short && (has_words || !is_coded)));
        }
        assert_same(&bench.values(), &expected);
    }
}
