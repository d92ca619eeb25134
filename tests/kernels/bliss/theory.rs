//! Exact and expected values, computed apart from the table generators and with other arithmetic.

use avrct_kernels::bliss::Set;
use dashu_float::FBig;
use dashu_float::round::mode::HalfEven;

/// A binary floating-point number with 320 bits of mantissa.
pub type Real = FBig<HalfEven, 2>;

pub fn real(value: impl Into<Real>) -> Real {
    value.into().with_precision(320).value()
}

/// The bytes after the point of a fraction, highest first.
pub fn fraction(bytes: &[u8]) -> Real {
    bytes.iter().rev().fold(real(0), |sum, &byte| (sum + real(byte)) >> 8)
}

/// The binary logarithm of the magnitude.
pub fn log2(value: &Real) -> f64 {
    value.to_f64().value().abs().log2()
}

pub fn variance(set: Set) -> Real {
    real(set.sigma_hundredths.pow(2)) / real(10_000)
}

/// P(x) of the discrete Gaussian for x from 0 on, as far as 20 sigma: what is left weighs 2^-290.
pub fn gaussian(variance: &Real) -> Vec<Real> {
    let step = (-real(1) / (real(2) * variance)).exp();
    let count = (20.0 * variance.to_f64().value().sqrt()) as usize;
    // From x to x + 1 the weight gains the factor step^(2x + 1).
    let terms = std::iter::successors(Some((real(1), step.clone())), |(weight, factor)| {
        Some((weight * factor, factor * &step * &step))
    });
    let weights: Vec<Real> = terms.map(|(weight, _)| weight).take(count).collect();
    let total = weights.iter().fold(-real(1), |sum, weight| sum + weight + weight);
    weights.iter().map(|weight| weight / &total).collect()
}

/// Each integer within 8 sigma, and its probability.
pub fn density(set: Set) -> impl Iterator<Item = (i32, f64)> {
    let (sigma, reach) = (set.sigma(), 8 * set.sigma() as i32);
    let scale = sigma * std::f64::consts::TAU.sqrt();
    (-reach..=reach).map(move |x| (x, (-0.5 * (f64::from(x) / sigma).powi(2)).exp() / scale))
}

/// P(|hint| = size). The commitment is uniform, so z2 / 2^d goes to each of the two integers around
/// it in proportion to how near it is.
pub fn hint_probability(set: Set, size: i32) -> f64 {
    let share = |z2: i32| {
        (1.0 - (f64::from(z2.abs()) / f64::from(1 << set.dropped_bits) - f64::from(size)).abs()).max(0.0)
    };
    density(set).map(|(z2, probability)| probability * share(z2)).sum()
}

/// Whether a mean of `count` draws is within four standard errors of what it should be.
pub fn is_near(mean: f64, expected: f64, deviation: f64, count: usize) -> bool {
    (mean - expected).abs() <= 4.0 * deviation / (count as f64).sqrt()
}

/// Whether the values pass Pearson's test against the Gaussian. Each value that is expected ten
/// times has a bin of its own, and the others share two. The variance and the zeros, which a
/// sampler with signs easily counts twice, are also tested by themselves.
pub fn is_gaussian(set: Set, values: &[i32]) -> bool {
    let total = values.len() as f64;
    let edge = density(set).filter(|(_, p)| p * total >= 10.0).map(|(x, _)| x).max().unwrap() + 1;
    let bin = |x: i32| (x.clamp(-edge, edge) + edge) as usize;
    let (mut expected, mut seen) = (vec![0.0; bin(edge) + 1], vec![0.0; bin(edge) + 1]);
    density(set).for_each(|(x, probability)| expected[bin(x)] += probability * total);
    values.iter().for_each(|&x| seen[bin(x)] += 1.0);
    let statistic: f64 = seen
        .iter()
        .zip(&expected)
        .map(|(seen, expected): (&f64, _)| (seen - expected).powi(2) / expected)
        .sum();
    let squares = values.iter().map(|&x| (f64::from(x) / set.sigma()).powi(2)).sum::<f64>();
    let freedom = 2 * edge as usize;
    let zeros = expected[bin(0)];
    is_near(seen[bin(0)], zeros, zeros.sqrt(), 1)
        && is_near(statistic / freedom as f64, 1.0, 2f64.sqrt(), freedom)
        && is_near(squares / total, 1.0, 2f64.sqrt(), values.len())
}
