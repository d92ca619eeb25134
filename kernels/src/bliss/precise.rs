//! The numbers of the samplers and of the rejection step, computed in fixed point.

use num_bigint::BigUint;

use super::{I, Set};
use crate::gaussian::{PRECISION, exp, one};

/// The magnitudes that the alias sampler can give. The rest of BLISS-I's Gaussian weighs 2^-68.
pub const ALIAS_BUCKETS: usize = 2048;
/// BLISS-I's sigma as a multiple of the binary Gaussian's, sqrt(1 / (2 ln 2)).
pub const BERNOULLI_MULTIPLE: u32 = 254;
/// Where the binary Gaussian is cut. The next value weighs 2^-144.
pub const BERNOULLI_MAX_X: u32 = 11;

/// How many thresholds of BLISS-I have more than 0, 1, 2 and so on bytes of mantissa
/// (Pöppelmann, Ducas and Güneysu 2014, 3.4).
const PUBLISHED_COLUMNS: [usize; 9] = [262, 262, 235, 223, 202, 180, 157, 125, 86];

/// The sum of 2^-k / k.
fn ln_2() -> BigUint {
    (1..PRECISION).map(|k| (one() >> k) / k).sum()
}

fn exp_minus(x: &BigUint) -> BigUint {
    (one() << PRECISION) / exp(x)
}

/// `value` times 2^`bits`, rounded, and kept below 2^`width`.
fn scaled(value: &BigUint, bits: u32, width: u32) -> u128 {
    let rounded = ((value >> (PRECISION - bits - 1)) + 1u8) >> 1u8;
    u128::try_from(rounded).unwrap_or(u128::MAX).min(u128::MAX >> (128 - width))
}

/// x / (2 sigma^2).
fn over_twice_the_variance(set: Set, x: BigUint) -> BigUint {
    x * 5000u32 / set.sigma_hundredths.pow(2)
}

/// P(|x| >= k) for each k below `count`, where the variance is sigma^2 / `divisor` and |x| < `count`.
fn tails(set: Set, divisor: u32, count: usize) -> Vec<BigUint> {
    let unit = over_twice_the_variance(set, one() * divisor);
    let mut sums = vec![BigUint::ZERO; count + 1];
    for k in (0..count).rev() {
        sums[k] = &sums[k + 1] + exp_minus(&(&unit * (k * k))) * if k == 0 { 1u8 } else { 2 };
    }
    sums[..count].iter().map(|sum| (sum << PRECISION) / &sums[0]).collect()
}

/// The lengths of the columns of mantissa bytes. Other sets stretch BLISS-I's with their base sigma.
pub fn cdt_columns(set: Set) -> [usize; 9] {
    let base_sigma = |set: Set| set.sigma() / f64::from(1 + set.multiplier.pow(2)).sqrt();
    PUBLISHED_COLUMNS.map(|length| (length as f64 * (base_sigma(set) / base_sigma(I))).ceil() as usize)
}

/// The thresholds P(|x| >= i) of the convolution's base sampler, each as the bytes after its point.
/// The first stands for 1 and is never read.
pub fn cdt_thresholds(set: Set) -> Vec<Vec<u8>> {
    let columns = cdt_columns(set);
    let threshold = |(i, tail): (usize, &BigUint)| {
        let zeros = PRECISION.saturating_sub(tail.bits() as u32) / 8;
        let digits = columns.iter().filter(|&&length| i < length).count();
        let mantissa = scaled(tail, 8 * (zeros + digits as u32), 8 * digits as u32).to_be_bytes();
        [&vec![0; zeros as usize], &mantissa[16 - digits..]].concat()
    };
    tails(set, 1 + set.multiplier.pow(2), columns[0]).iter().enumerate().map(threshold).collect()
}

/// For each bucket: how many of 2^64 values keep its own number as the magnitude, and its alias.
pub fn alias_table(set: Set) -> Vec<(u64, u16)> {
    const FULL: u128 = 1 << 64;
    let bits = 64 + ALIAS_BUCKETS.ilog2();
    // Rounding the tails rather than their differences keeps the total exact.
    let mut sums: Vec<u128> =
        tails(set, 1, ALIAS_BUCKETS).iter().map(|tail| scaled(tail, bits, 128)).collect();
    sums.push(0);
    let mut weights: Vec<u128> = sums.windows(2).map(|pair| pair[0] - pair[1]).collect();
    let (mut light, mut heavy): (Vec<usize>, Vec<usize>) =
        (0..ALIAS_BUCKETS).partition(|&i| weights[i] < FULL);
    let mut table: Vec<(u64, u16)> = (0..ALIAS_BUCKETS).map(|i| (0, i as u16)).collect();
    while let Some(bucket) = light.pop() {
        let donor = *heavy.last().expect("the mean weight is a full bucket");
        table[bucket] = (weights[bucket] as u64, donor as u16);
        weights[donor] -= FULL - weights[bucket];
        if weights[donor] < FULL {
            light.extend(heavy.pop());
        }
    }
    table
}

/// exp(-2^i / (2 sigma^2)) times 2^128, for each bit i that the Bernoulli sampler's argument can have.
pub fn bernoulli_fractions() -> Vec<u128> {
    let offset = BERNOULLI_MULTIPLE - 1;
    let largest = offset * (offset + 2 * BERNOULLI_MULTIPLE * BERNOULLI_MAX_X);
    let fraction = |i| scaled(&exp_minus(&((ln_2() << i) / BERNOULLI_MULTIPLE.pow(2))), 128, 128);
    (0..=largest.ilog2()).map(fraction).collect()
}

/// Each value of each of seven nibbles, lowest first.
fn nibble_values() -> impl Iterator<Item = BigUint> {
    (0..7).flat_map(|place| (0..16u32).map(move |nibble| one() * (nibble << (4 * place))))
}

/// exp(-x / (2 sigma^2)) for each nibble value x, as m / 2^(64 + k) with m at least 2^63.
/// The lowest nibble also carries the fraction of K.
pub fn numerator_factors(set: Set) -> Vec<(u64, u16)> {
    let alpha_squared = set.alpha_hundredths.pow(2);
    let fraction = one() * (set.sigma_hundredths.pow(2) % alpha_squared) / alpha_squared;
    let ln_2 = ln_2();
    let factor = |(i, x): (usize, BigUint)| {
        let x = over_twice_the_variance(set, if i < 16 { x + &fraction } else { x });
        let halvings = u16::try_from(&x / &ln_2).expect("x is below 2^28");
        (scaled(&exp_minus(&(x % &ln_2)), 64, 64) as u64, halvings)
    };
    nibble_values().enumerate().map(factor).collect()
}

/// exp(-x / (2 sigma^2)) times 2^64 for each nibble value x.
pub fn denominator_factors(set: Set) -> Vec<u64> {
    let arguments = nibble_values().map(|x| over_twice_the_variance(set, x).min(one() * 64u8));
    arguments.map(|x| scaled(&exp_minus(&x), 64, 64) as u64).collect()
}
