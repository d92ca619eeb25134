//! The probability with which the rejection step accepts, measured on the chip bit by bit.

use avrct_kernels::bliss::precise::ALIAS_BUCKETS;
use avrct_kernels::bliss::{I, Set};

use super::device::{Device, GREEDY, SCHEMES, each_set, halves};
use super::theory::{Real, log2, real, variance};
use crate::chip::Dice;

const ZERO_TEST_BITS: usize = 512;

/// 1 / (M exp(-norm / 2 sigma^2) cosh(dot / sigma^2)), as the papers write it.
pub fn ideal(set: Set, norm: i32, dot: i32) -> Real {
    // BLISS-B has P_max = 17,825, and the firmware adds the fraction of 215.73^2 = 46,539.4329.
    let m = if set.is_greedy {
        (real(178_254_329) / real(20_000) / variance(set)).exp()
    } else {
        (real(5000) / real(set.alpha_hundredths.pow(2))).exp()
    };
    let growth = (real(dot) / variance(set)).exp();
    let cosh = (real(1) / &growth + growth) / real(2);
    real(1) / (m * (-real(norm) / (real(2) * variance(set))).exp() * cosh)
}

/// The first number in the range of which `holds` is false, given that it then stays so.
fn first_failure(mut low: u128, mut high: u128, mut holds: impl FnMut(u128) -> bool) -> u128 {
    while low < high {
        let middle = low.midpoint(high);
        if holds(middle) { low = middle + 1 } else { high = middle }
    }
    low
}

/// The share of all random strings that the device accepts. Those are the ones whose first 64 bits
/// are below a threshold and whose next few are zero, and bisection finds both limits.
fn measured(device: &mut Device, norm: i32, dot: i32, dice: &mut Dice) -> Real {
    let mut accepts = |uniform: u128, ones: std::ops::Range<usize>| {
        let mut random = [&uniform.to_le_bytes()[..8], &[0; ZERO_TEST_BITS / 8]].concat();
        ones.for_each(|bit| random[8 + bit / 8] |= 1 << (bit % 8));
        device.free_all();
        let random = device.put(&random);
        device.ask("bliss_accept", &[&halves(norm)[..], &halves(dot), &[random]].concat())
    };
    let threshold = first_failure(0, 1 << 64, |uniform| accepts(uniform, 0..0));
    let zeros =
        first_failure(0, ZERO_TEST_BITS as u128, |from| !accepts(0, from as usize..ZERO_TEST_BITS)) as usize;
    if threshold > 0 {
        assert!(accepts(threshold - 1, zeros..ZERO_TEST_BITS));
        for bit in (0..zeros.min(4)).map(|_| usize::from(dice.below(zeros as u32))) {
            assert!(!accepts(0, bit..bit + 1), "bit {bit} of {zeros}");
        }
    }
    real(threshold) >> (64 + zeros as isize)
}

/// The largest |<z, S c>| that the constant-time signer can meet, by Cauchy and Schwarz.
fn largest_constant_time_dot() -> i32 {
    let length = f64::from(I.max_n_kappa).sqrt();
    ((32.0 * ALIAS_BUCKETS as f64 + length) * length) as i32
}

/// Only a probability below 2^-511 may become 0, and the constant-time signer meets none.
#[test]
fn the_relative_error_is_below_2_to_the_minus_59() {
    assert!(log2(&ideal(I, 0, largest_constant_time_dot())) > -511.0);
    for scheme in each_set().into_iter().chain([SCHEMES[GREEDY]]) {
        let (set, mut device, mut dice) = (scheme.set, Device::new(scheme.plan), Dice::new(14));
        let (ceiling, bit) = (set.norm_ceiling() as i32, set.sigma().powi(2) * std::f64::consts::LN_2);
        let mut below =
            |bound: i32| (i32::from(dice.below(1 << 15)) << 15 | i32::from(dice.below(1 << 15))) % bound;
        let mut points =
            vec![(0, 0), (ceiling, 0), (ceiling, 1), (ceiling, -1), (0, largest_constant_time_dot())];
        // Each table entry by itself, in the numerator and in the denominator; then the cut-off.
        let nibbles = (0..28).step_by(4).flat_map(|place| (1..16).map(move |nibble| nibble << place));
        let lone_nibbles = nibbles.flat_map(|x| [(ceiling - x % 2, x / 2), (ceiling, x / 4)]);
        points.extend(lone_nibbles.filter(|&(_, dot)| dot < 1 << 26));
        points.extend((509..516).map(|bits| (ceiling, (f64::from(bits) * bit) as i32)));
        points.extend([(0, (1 << 26) - 1), (0, 1 - (1 << 26))]);
        points
            .extend((0..100).map(|i| (below(ceiling + 1), below(1 << (15 + i % 10)) * (i / 10 % 2 * 2 - 1))));
        let mut worst = f64::NEG_INFINITY;
        for (norm, dot) in points {
            let (found, expected) = (measured(&mut device, norm, dot, &mut dice), ideal(set, norm, dot));
            if found != real(0) || log2(&expected) > -511.0 {
                worst = worst.max(log2(&(found / expected - real(1))));
            }
        }
        println!("set {}: worst relative error 2^{worst:.1}", set.number);
        assert!(worst < -59.0);
    }
}

/// The keys of sets III and IV do not rule such a norm out.
#[test]
fn a_norm_above_the_ceiling_counts_as_the_ceiling() {
    for scheme in each_set() {
        let (mut device, mut dice) = (Device::new(scheme.plan), Dice::new(15));
        let ceiling = scheme.set.norm_ceiling() as i32;
        let [at, above, far] =
            [0, 1, 1 << 23].map(|extra| measured(&mut device, ceiling + extra, 999, &mut dice));
        assert!(at == above && at == far && at > real(0));
    }
}
