//! A proof by intervals that the tuned transforms never wrap, for every input.
//!
//! No test input can drive a lazy value to its worst case in every layer. So this follows the
//! arithmetic of `kernels/asm/rlwe/tuned` with the exact range of each product, for each twiddle.

use std::ops::{Add, Sub};

use avrct_kernels::gaussian;
use avrct_kernels::ring::{IA, Ring};
use avrct_kernels::tables::twiddles;

use crate::chip::RINGS;

/// Both ends are included.
#[derive(Clone, Copy, Debug)]
struct Interval(i64, i64);

impl Add for Interval {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0, self.1 + other.1)
    }
}

impl Sub for Interval {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self(self.0 - other.1, self.1 - other.0)
    }
}

impl Interval {
    fn map(self, function: impl Fn(i64) -> i64) -> Self {
        let widen = |Self(low, high), value: i64| Self(low.min(value), high.max(value));
        (self.0..=self.1).map(function).fold(Self(i64::MAX, i64::MIN), widen)
    }

    fn plus_q(self, ring: Ring, times: i64) -> Self {
        let bias = times * i64::from(ring.q);
        self + Self(bias, bias)
    }
}

fn reduces_twice(ring: Ring) -> bool {
    ring != IA
}

fn bias(ring: Ring) -> i64 {
    if reduces_twice(ring) { 2 } else { 4 }
}

/// The least lazy value: the reduction takes the bias from the high byte.
pub fn lazy_floor(ring: Ring) -> i64 {
    256 * bias(ring)
}

/// The factor that each reduction leaves: -1/256.
fn shrink_factor(ring: Ring) -> u16 {
    (ring.q >> 8) as u16
}

/// The inverse of the factor that all reductions after the first pass leave, and `more` others.
fn growth(ring: Ring, more: i64) -> u16 {
    ring.power(shrink_factor(ring), -(if reduces_twice(ring) { 7 } else { 3 } + more))
}

#[track_caller]
fn assert_lazy(ring: Ring, value: Interval) {
    assert!(value.0 >= lazy_floor(ring) && value.1 < 1 << 16, "q = {}: {value:?}", ring.q);
}

fn any_lazy(ring: Ring) -> Interval {
    Interval(lazy_floor(ring), 0xFFFF)
}

fn reduced(ring: Ring) -> Interval {
    Interval(0, i64::from(ring.q) - 1)
}

fn montgomery_step(ring: Ring, value: i64) -> i64 {
    (value >> 8) - i64::from(ring.q >> 8) * (value & 255)
}

fn multiply(ring: Ring, w: u16, b: Interval) -> Interval {
    assert!(b.0 >= 0 && b.1 < 1 << 16, "q = {}: {b:?}", ring.q);
    let [w0, w1] = [8, 16].map(|shift| i64::from(ring.reduce(i64::from(w) << shift)));
    b.map(|b| montgomery_step(ring, (b & 255) * w0 + (b >> 8) * w1))
}

fn shrink(ring: Ring, a: Interval) -> Interval {
    assert_lazy(ring, a);
    a.map(|a| -montgomery_step(ring, a)).plus_q(ring, bias(ring))
}

fn butterfly(a: Interval, product: Interval) -> [Interval; 2] {
    [a + product, a - product]
}

/// The second layer of a group, from the first's results for c0 and for c1.
fn check_second_layer(ring: Ring, evens: [Interval; 2], odds: [Interval; 2], twiddles: [u16; 2]) {
    for ((a, b), w) in evens.into_iter().zip(odds).zip(twiddles) {
        let (a, w) =
            if reduces_twice(ring) { (shrink(ring, a), ring.times(w, shrink_factor(ring))) } else { (a, w) };
        butterfly(a, multiply(ring, w, b)).into_iter().for_each(|output| assert_lazy(ring, output));
    }
}

fn reducing_layer(ring: Ring, w: u16) -> [Interval; 2] {
    butterfly(
        shrink(ring, any_lazy(ring)),
        multiply(ring, ring.times(w, shrink_factor(ring)), any_lazy(ring)),
    )
}

fn check_radix4(ring: Ring, sets: Vec<[u16; 3]>, second_layer_scale: u16) {
    for [w1, w2, w3] in sets {
        let first = reducing_layer(ring, w1);
        check_second_layer(ring, first, first, [w2, w3].map(|w| ring.times(w, second_layer_scale)));
    }
}

fn prescale(ring: Ring) -> u16 {
    growth(ring, 1 + i64::from(reduces_twice(ring)))
}

#[test]
fn every_later_pass_keeps_lazy_values_lazy() {
    for ring in RINGS {
        for stride in [16, 4, 1] {
            check_radix4(ring, twiddles::forward_radix4(ring, stride), 1);
        }
        check_radix4(ring, twiddles::forward_radix4(ring, 1), prescale(ring));
        for blocks in [64, 16, 4] {
            check_radix4(ring, twiddles::inverse_radix4(ring, ring.n / blocks), 1);
        }
        for w in (0..4).flat_map(|j| [ring.zeta(4 + j), twiddles::inverse(ring, 4, j)]) {
            reducing_layer(ring, w).into_iter().for_each(|output| assert_lazy(ring, output));
        }
    }
}

#[test]
fn the_first_forward_pass_gives_lazy_values() {
    for ring in RINGS {
        let (input, first_bias) = (reduced(ring), 4 - i64::from(reduces_twice(ring)));
        let layer = |a: Interval, w| butterfly(a.plus_q(ring, first_bias), multiply(ring, w, input));
        for (c0, scale) in [(input, 1), (multiply(ring, prescale(ring), input), prescale(ring))] {
            let [w1, w2, w3] = [1, 2, 3].map(|i| ring.times(ring.zeta(i), scale));
            check_second_layer(ring, layer(c0, w1), layer(input, ring.zeta(1)), [w2, w3]);
        }
    }
}

#[test]
fn the_first_pass_on_noise_gives_lazy_values() {
    for ring in RINGS {
        let largest = gaussian::thresholds(ring, 16).len() as i64;
        let term = |w: u16, limit: i64| {
            let centred = i64::from(ring.centre(ring.times(ring.times(w, growth(ring, 2)), 256)));
            Interval(-limit, limit).map(|x| montgomery_step(ring, x * centred))
        };
        let [i, z2, z3] = [1, 2, 3].map(|index| i64::from(ring.zeta(index)));
        let half = |value: i64| ring.reduce(value * i64::from(ring.q.div_ceil(2)));
        let a = term(1, largest).plus_q(ring, if reduces_twice(ring) { 3 } else { 5 });
        let [sum, difference] = butterfly(a, term(i as u16, largest));
        let odds = butterfly(term(half(z2 + z3), 2 * largest), term(half(z2 - z3), 2 * largest));
        let [all_added, second] = butterfly(sum, odds[0]);
        let all_added = all_added.plus_q(ring, 2 * i64::from(reduces_twice(ring)));
        for output in [all_added, second].into_iter().chain(butterfly(difference, odds[1])) {
            assert_lazy(ring, output);
        }
    }
}

#[test]
fn the_first_inverse_pass_gives_lazy_values() {
    for ring in RINGS {
        let input = reduced(ring);
        let [u, v] = butterfly(input.plus_q(ring, 3), input);
        let [s, d] = butterfly(input.plus_q(ring, 1), input);
        let [sum, difference] = butterfly(u, s);
        let evens = [sum.plus_q(ring, -3 * i64::from(reduces_twice(ring))), difference.plus_q(ring, 1)];
        for output in evens.into_iter().chain(butterfly(v, multiply(ring, twiddles::inverse(ring, 2, 1), d)))
        {
            assert_lazy(ring, output);
        }
    }
}
