//! Pearson's test for the noise of Ring-LWE encryption.

use std::collections::BTreeMap;

use avrct_kernels::ring::{IA, Ring};

/// Values beyond this are counted with it, which keeps every expected count above 50 in 2^18 samples.
const LAST_BIN: i32 = 14;

/// With 28 degrees of freedom, a right sampler exceeds this once in a million times.
const CHI_SQUARE_LIMIT: f64 = 79.0;

fn chi_square(samples: &[i32], weight: impl Fn(i32) -> f64) -> f64 {
    let total: f64 = (-60..=60).map(&weight).sum();
    let mut bins = BTreeMap::<i32, (f64, f64)>::new();
    for x in -60..=60 {
        bins.entry(x.clamp(-LAST_BIN, LAST_BIN)).or_default().0 += weight(x) / total * samples.len() as f64;
    }
    for x in samples {
        bins.entry(*x.clamp(&-LAST_BIN, &LAST_BIN)).or_default().1 += 1.0;
    }
    bins.values().map(|(expected, seen)| (seen - expected).powi(2) / expected).sum()
}

pub fn bell(sigma: f64) -> impl Fn(i32) -> f64 {
    move |x| (-f64::from(x * x) / (2.0 * sigma * sigma)).exp()
}

pub fn noise_sigma(ring: Ring) -> f64 {
    if ring == IA { 4.5120 } else { 4.8591 }
}

/// Asserts that the samples fit `weight`, and no Gaussian whose width is 3 % off `sigma`.
pub fn assert_fits(title: &str, samples: &[i32], sigma: f64, weight: impl Fn(i32) -> f64) {
    let fit = chi_square(samples, weight);
    assert!(fit < CHI_SQUARE_LIMIT, "{title}: {fit}");
    for wrong in [0.97 * sigma, 1.03 * sigma] {
        assert!(chi_square(samples, bell(wrong)) > CHI_SQUARE_LIMIT, "{title}: {wrong}");
    }
}
