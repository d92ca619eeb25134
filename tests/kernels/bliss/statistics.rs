//! Many signatures of each signer, against the theory of the scheme.

use avrct_analyzer::plan::Overrides;
use avrct_kernels::bliss::encoding::{Form, HUFFMAN_WORDS};
use avrct_kernels::bliss::keys::{PublicKey, dot};
use avrct_kernels::bliss::{I, N, scheme};

use super::batches::{RUNS, Record, batch, mean, profile, run};
use super::device::{CONSTANT_TIME, HUFFMAN, SCHEMES, SET_FOUR, Scheme, plan};
use super::theory::{density, hint_probability, is_gaussian, is_near};

/// The number of attempts is geometric. Restarts for a norm or for the code add about 0.1 %.
fn attempts_match(scheme: Scheme, records: &[Record]) -> bool {
    let m = scheme.set.repetitions();
    let attempts = mean(records.iter().map(|record| profile(&record.sign, "bliss_accept").0 as f64));
    is_near(attempts, m, (m * (m - 1.0)).sqrt(), RUNS)
}

/// What the rejection step is for: the response must spread no more along S c than elsewhere.
fn response_hides_the_key(scheme: Scheme, records: &[Record]) -> bool {
    let set = scheme.set;
    let hint_variance: f64 = (1..10).map(|size| f64::from(size * size) * hint_probability(set, size)).sum();
    let step = f64::from(1 << set.dropped_bits);
    let squared_projection = |record: &Record| {
        let signature = record.decoded(scheme);
        let v = record.secret(scheme).product(set, &signature.indices);
        let (v1, v2) = v.split_at(N);
        let projection = f64::from(dot(&signature.z1, v1)) + step * f64::from(dot(&signature.hints, v2));
        let variance = set.sigma().powi(2) * f64::from(dot(v1, v1))
            + step.powi(2) * hint_variance * f64::from(dot(v2, v2));
        projection.powi(2) / variance
    };
    is_near(mean(records.iter().map(squared_projection)), 1.0, 2f64.sqrt(), RUNS)
}

#[test]
fn attempts_and_responses_match_the_theory() {
    for (index, &scheme) in SCHEMES.iter().enumerate() {
        let (records, title) = (batch(index), scheme.plan.scenario.title());
        assert!(attempts_match(scheme, records), "{title}");
        assert!(response_hides_the_key(scheme, records), "{title}");
        let z1: Vec<i32> = records.iter().flat_map(|record| record.decoded(scheme).z1).collect();
        assert!(is_gaussian(scheme.set, &z1), "{title}");
        let hints: Vec<i32> = records.iter().flat_map(|record| record.decoded(scheme).hints).collect();
        for size in 0..4 {
            let (share, p) = (
                mean(hints.iter().map(|hint| f64::from(hint.abs() == size))),
                hint_probability(scheme.set, size),
            );
            assert!(is_near(share, p, (p * (1.0 - p)).sqrt(), hints.len()), "{title}: hints of {size}");
        }
    }
}

/// Its signatures still verify, so only these statistics can tell.
#[test]
fn a_signer_without_the_rejection_step_fails_them() {
    for index in [CONSTANT_TIME, SET_FOUR] {
        let edit = ("kernels/asm/bliss/accept.S", "tests/kernels/bliss/always_accept.S");
        let plan = plan(&SCHEMES[index].plan.scenario.name, 0, &[edit], &Overrides::default());
        let scheme = Scheme { plan, ..SCHEMES[index] };
        let records = run(scheme, Some(batch(index)));
        assert!(!attempts_match(scheme, &records));
        // In set I the hints are too coarse for 200 signatures to show this.
        assert!(index != SET_FOUR || !response_hides_the_key(scheme, &records));
    }
}

#[test]
fn the_model_verifies_all_of_them() {
    for (index, &scheme) in SCHEMES.iter().enumerate() {
        for record in batch(index) {
            let transform: Vec<u16> =
                record.public_key.as_chunks().0.iter().map(|&word| u16::from_le_bytes(word)).collect();
            let key = PublicKey::from_transform(&transform);
            assert!(scheme::verify(scheme.set, &key, &record.message, &record.decoded(scheme)));
        }
    }
}

#[test]
fn signature_sizes_match_the_theory() {
    for (index, scheme) in SCHEMES.iter().enumerate().filter(|(_, scheme)| scheme.form == Form::Fixed) {
        let bits = 9 * scheme.set.kappa + 16 * N;
        assert!(batch(index).iter().all(|record| record.signature.len() == bits.div_ceil(8)));
    }
    let share =
        |test: &dyn Fn(i32) -> bool| density(I).filter(|(x, _)| test(*x)).map(|(_, p)| p).sum::<f64>();
    let high = |part: usize| share(&|x| x.abs() >> 8 == part as i32);
    let hint = |size: usize| hint_probability(I, size as i32);
    let word_bits = |(i, word): (usize, &&str)| {
        high(i / 16) * high(i / 4 % 4) * hint(i / 2 % 2) * hint(i % 2) * word.len() as f64
    };
    let pair_bits = HUFFMAN_WORDS.iter().enumerate().map(word_bits).sum::<f64>()
        + 2.0 * (8.0 + share(&|x| x != 0) + hint(1));
    // Each of the two parts ends on a byte. The deviation is about 26 bits.
    let expected = 208.0 + pair_bits * (N / 2) as f64 + 3.5;
    let measured = mean(batch(HUFFMAN).iter().map(|record| 8.0 * record.signature.len() as f64));
    println!("Huffman: {measured:.1} bits, {expected:.1} expected");
    assert!(is_near(measured, expected, 26.0, RUNS));
}
