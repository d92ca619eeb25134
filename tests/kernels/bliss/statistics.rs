//! Many signatures of each signer, against the theory of the scheme.

use avrct_analyzer::plan::Overrides;
use avrct_kernels::bliss::encoding::{Form, HUFFMAN_WORDS};
use avrct_kernels::bliss::keys::{PublicKey, SecretKey, dot};
use avrct_kernels::bliss::scheme::Signature;
use avrct_kernels::bliss::{I, N, Set, scheme};

use super::batches::{RUNS, Record, batch, mean, profile, run};
use super::device::{CONSTANT_TIME, HUFFMAN, SCHEMES, SET_FOUR, Scheme, plan};
use super::theory::{density, hint_probability, is_gaussian, is_near};

/// A signature, with what only its signer knows.
pub struct Signed {
    pub signature: Signature,
    pub secret: SecretKey,
    pub attempts: u64,
}

fn signed(scheme: Scheme, records: &[Record]) -> Vec<Signed> {
    let signed = |record: &Record| Signed {
        signature: record.decoded(scheme),
        secret: record.secret(scheme),
        attempts: profile(&record.sign, "bliss_accept").0,
    };
    records.iter().map(signed).collect()
}

/// The number of attempts is geometric. Restarts for a norm or for the code add about 0.1 %.
pub fn attempts_match(set: Set, batch: &[Signed]) -> bool {
    let m = set.repetitions();
    is_near(mean(batch.iter().map(|signed| signed.attempts as f64)), m, (m * (m - 1.0)).sqrt(), batch.len())
}

/// What the rejection step is for: the response must spread no more along S c than elsewhere.
pub fn response_hides_the_key(set: Set, batch: &[Signed]) -> bool {
    let hint_variance: f64 = (1..10).map(|size| f64::from(size * size) * hint_probability(set, size)).sum();
    let step = f64::from(1 << set.dropped_bits);
    let squared_projection = |Signed { signature, secret, .. }: &Signed| {
        let v = secret.product(set, &signature.indices);
        let (v1, v2) = v.split_at(N);
        let projection = f64::from(dot(&signature.z1, v1)) + step * f64::from(dot(&signature.hints, v2));
        let variance = set.sigma().powi(2) * f64::from(dot(v1, v1))
            + step.powi(2) * hint_variance * f64::from(dot(v2, v2));
        projection.powi(2) / variance
    };
    is_near(mean(batch.iter().map(squared_projection)), 1.0, 2f64.sqrt(), batch.len())
}

pub fn assert_as_in_theory(set: Set, batch: &[Signed], title: &str) {
    assert!(attempts_match(set, batch), "{title}");
    assert!(response_hides_the_key(set, batch), "{title}");
    let z1: Vec<i32> = batch.iter().flat_map(|signed| &signed.signature.z1).copied().collect();
    assert!(is_gaussian(set, &z1), "{title}");
    let hints: Vec<i32> = batch.iter().flat_map(|signed| &signed.signature.hints).copied().collect();
    for size in 0..4 {
        let (share, p) =
            (mean(hints.iter().map(|hint| f64::from(hint.abs() == size))), hint_probability(set, size));
        assert!(is_near(share, p, (p * (1.0 - p)).sqrt(), hints.len()), "{title}: hints of {size}");
    }
}

#[test]
fn attempts_and_responses_match_the_theory() {
    for (index, &scheme) in SCHEMES.iter().enumerate() {
        assert_as_in_theory(scheme.set, &signed(scheme, batch(index)), &scheme.plan.scenario.title());
    }
}

/// Its signatures still verify, so only these statistics can tell.
#[test]
fn a_signer_without_the_rejection_step_fails_them() {
    for index in [CONSTANT_TIME, SET_FOUR] {
        let edit = ("kernels/asm/bliss/accept.S", "tests/kernels/bliss/always_accept.S");
        let plan = plan(&SCHEMES[index].plan.scenario.name, 0, &[edit], &Overrides::default());
        let scheme = Scheme { plan, ..SCHEMES[index] };
        let records = signed(scheme, &run(scheme, Some(batch(index))));
        assert!(!attempts_match(scheme.set, &records));
        // In set I the hints are too coarse for 200 signatures to show this.
        assert!(index != SET_FOUR || !response_hides_the_key(scheme.set, &records));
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
