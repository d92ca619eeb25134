//! The noise distribution, in fixed point so that its tables are the same on every machine.

use std::sync::OnceLock;

use num_bigint::BigUint;

use crate::ring::{IA, IIA, Ring};

/// Fraction bits: ample for tables of 109.
pub(crate) const PRECISION: u32 = 256;

pub(crate) fn one() -> BigUint {
    BigUint::from(1u8) << PRECISION
}

/// Euler's series: pi / 2 is the sum of k! / (2k + 1)!!.
fn pi() -> BigUint {
    let mut term = one();
    let mut sum = BigUint::ZERO;
    for k in 1..=PRECISION {
        sum += &term;
        term = term * k / (2 * k + 1);
    }
    sum * 2u8
}

pub(crate) fn exp(x: &BigUint) -> BigUint {
    let mut term = one();
    let mut sum = BigUint::ZERO;
    for k in 1u32.. {
        sum += &term;
        term = ((term * x) >> PRECISION) / k;
        if term == BigUint::ZERO {
            break;
        }
    }
    sum
}

/// The standard deviation that the parameter set names.
pub fn sigma(ring: Ring) -> f64 {
    f64::from(ring.width_hundredths) / 100.0 / std::f64::consts::TAU.sqrt()
}

/// The largest magnitude that the high-precision samplers give: 12 sigma.
pub fn tail_cut(ring: Ring) -> usize {
    (12.0 * sigma(ring)) as usize
}

/// P(|x| = k) for k up to the tail cut, where P(x) is proportional to exp(-pi x^2 / s^2).
fn compute_probabilities(ring: Ring) -> Vec<BigUint> {
    let unit = pi() * 10_000u32 / ring.width_hundredths.pow(2);
    let weight = |k: usize| {
        let both_signs = if k == 0 { 1u8 } else { 2 };
        (one() << PRECISION) / exp(&(&unit * (k * k))) * both_signs
    };
    let weights: Vec<BigUint> = (0..=tail_cut(ring)).map(weight).collect();
    let total: BigUint = weights.iter().sum();
    weights.into_iter().map(|weight| (weight << PRECISION) / &total).collect()
}

/// Cached, because the models ask for every polynomial.
fn magnitude_probabilities(ring: Ring) -> &'static [BigUint] {
    static CACHE: OnceLock<[(Ring, Vec<BigUint>); 2]> = OnceLock::new();
    let cache = CACHE.get_or_init(|| [IA, IIA].map(|ring| (ring, compute_probabilities(ring))));
    &cache.iter().find(|(cached, _)| *cached == ring).expect("one of the two parameter sets").1
}

fn top_bits(value: &BigUint, bits: u32) -> u128 {
    (value >> (PRECISION - bits)).try_into().expect("at most 127 bits")
}

/// P(|x| = k) times 2^`bits`, truncated: the rows of the Knuth-Yao matrix.
pub fn probabilities(ring: Ring, bits: u32) -> Vec<u128> {
    magnitude_probabilities(ring).iter().map(|p| top_bits(p, bits)).collect()
}

/// P(|x| <= k) times 2^`bits`, rounded, for every k that leaves it below 2^`bits`.
pub fn thresholds(ring: Ring, bits: u32) -> Vec<u128> {
    let mut sum = one() >> (bits + 1);
    let cumulative = magnitude_probabilities(ring).iter().map(|p| {
        sum += p;
        top_bits(&sum, bits)
    });
    cumulative.take_while(|threshold| threshold >> bits == 0).collect()
}
