//! The tuned assembly on the ends of the ranges that its headers state.

use avrct_kernels::ring::{Poly, Ring};
use avrct_kernels::rlwe;
use rayon::prelude::*;

use crate::chip::{Chip, Dice, RINGS, polys};

const ENDS: [u16; 2] = [i16::MIN as u16, i16::MAX as u16];

/// Firmware with the polynomials x, y and z and a message, for each ring in turn.
fn for_both_rings(source: &str, calls: &[&str], test: impl Fn(Ring, &mut Chip) + Sync) {
    RINGS.into_par_iter().for_each(|ring| {
        let data = format!("{}message.len = {}\nword.len = 4", polys(ring, &["x", "y", "z"]), ring.n / 8);
        test(ring, &mut Chip::custom_m4(ring, &[source], &data, calls));
    });
}

fn run(chip: &mut Chip, step: &str, x: &[u16]) -> Poly {
    chip.write_words("x", x);
    chip.step(step);
    chip.read_words("x")
}

/// Signed halfwords, modulo q.
fn residues(ring: Ring, values: &[u16]) -> Poly {
    values.iter().map(|&value| ring.reduce((value as i16).into())).collect()
}

fn centred(ring: Ring, values: &[u16]) -> Poly {
    values.iter().map(|&value| ring.centre(value) as u16).collect()
}

fn pointwise(ring: Ring, a: &[u16], b: &[u16]) -> Poly {
    a.iter().zip(b).map(|(&a, &b)| ring.times(a, b)).collect()
}

/// Every halfword, a polynomial at a time.
fn every_value(ring: Ring) -> impl Iterator<Item = Poly> {
    (0..1 << 16).step_by(ring.n).map(move |first| (first..first + ring.n).map(|value| value as u16).collect())
}

/// What ntt_inverse.S leaves out: -2^32 / n.
fn missing_scale(ring: Ring) -> u16 {
    ring.times(ring.reduce(-1 << 32), ring.power(ring.n as u16, -1))
}

/// The two constants whose fractions are rounded furthest have the largest errors of all.
#[test]
fn a_product_is_the_centred_residue_for_every_halfword() {
    for_both_rings("../../tests/kernels/m4/multiply.S", &["multiply(&x, &word)"], |ring, chip| {
        let q = u64::from(ring.q);
        for factor in [q / 2, q / 2 + 1].map(|remainder| ring.times(remainder as u16, ring.power(2, -32))) {
            chip.write("word", &((((u64::from(factor) << 32) + q / 2) / q) as u32).to_le_bytes());
            for x in every_value(ring) {
                assert_eq!(
                    run(chip, "multiply", &x),
                    centred(ring, &ring.scale(&residues(ring, &x), factor))
                );
            }
        }
    });
}

/// Coefficient i + n / 2^k alone decides what layer k adds to a low coefficient i. Here each adds the
/// most that it can, so the sum overflows if a reduction is missing. The third pass reduces two kinds of i.
#[test]
fn the_forward_transform_takes_its_largest_sums() {
    for_both_rings("m4/ntt_forward.S", &["ntt_centred(&x)", "ntt_forward(&x)"], |ring, chip| {
        let (half, layers) = ((ring.q / 2) as u16, ring.n.ilog2());
        for (term, i) in [half, half + 1].into_iter().flat_map(|term| [(term, 0), (term, ring.n / 64)]) {
            // One of these first values also leaves the largest residue at any reduction.
            for first in (1 - i64::from(layers)..=1).map(|terms| ring.reduce(terms * i64::from(term))) {
                let mut x = vec![0; ring.n];
                x[i] = first;
                for layer in (0..layers).filter(|layer| ring.n >> (layer + 1) > i) {
                    x[i + (ring.n >> (layer + 1))] = ring.times(term, ring.power(ring.zeta(1 << layer), -1));
                }
                assert_eq!(run(chip, "ntt_centred", &centred(ring, &x)), ring.ntt(&x));
            }
        }
        for x in Dice::new(8).extremes(ENDS, ring.n) {
            assert_eq!(run(chip, "ntt_forward", &x), ring.ntt(&residues(ring, &x)));
        }
    });
}

/// The largest residue is -1/2. Sums double, so a constant power of two reaches it in some layer.
/// The waves do the same for differences, and the ends of [0, q) give the largest products.
#[test]
fn the_inverse_transform_takes_its_largest_sums_and_products() {
    let calls = ["inverse_of_product(&z, &x, &y)", "inverse_unscaled(&z, &x)"];
    for_both_rings("m4/ntt_inverse.S", &calls, |ring, chip| {
        let mut check = |step, x: &[u16], y: &[u16]| {
            chip.write_words("y", y);
            assert_eq!(run(chip, step, x), x);
            let coefficients = ring.scale(&residues(ring, &chip.read_words("z")), missing_scale(ring));
            assert_eq!(ring.ntt(&coefficients), pointwise(ring, x, y));
        };
        let mut dice = Dice::new(9);
        for power in (31 - i64::from(ring.n.ilog2())..31).map(|exponent| ring.power(2, exponent)) {
            let waves = dice.extremes([power, ring.reduce(-i64::from(power))], ring.n);
            for x in waves.iter().take(2 * ring.n.ilog2() as usize + 2) {
                check("inverse_unscaled", x, &vec![1; ring.n]);
            }
        }
        let largest = vec![ring.reduce(-1); ring.n];
        for x in dice.extremes([0, ring.reduce(-1)], ring.n) {
            check("inverse_of_product", &x, &largest);
        }
    });
}

#[test]
fn the_public_products_take_every_halfword() {
    let calls = ["add_public_product(&x, &y)", "subtract_public_product(&x, &y)"];
    for_both_rings("m4/public_product.S", &calls, |ring, chip| {
        let a = ring.ntt(&rlwe::public_polynomial(ring));
        let ends = Dice::new(10).extremes(ENDS, ring.n);
        for (values, ends) in every_value(ring).zip(ends.iter().cycle()) {
            for (x, y) in [(&values, ends), (ends, &values)] {
                chip.write_words("y", y);
                for (step, sign) in [("add_public_product", 1), ("subtract_public_product", -1)] {
                    let product = ring.scale(&pointwise(ring, &a, &residues(ring, y)), ring.reduce(sign));
                    assert_eq!(run(chip, step, x), ring.add(&residues(ring, x), &product));
                }
            }
        }
    });
}

#[test]
fn the_last_passes_take_every_halfword() {
    let calls =
        ["finish_inverse(&x)", "finish_encryption(&x, &y, &message)", "finish_decryption(&x, &y, &message)"];
    for_both_rings("m4/finish.S", &calls, |ring, chip| {
        let (mut dice, quarter) = (Dice::new(11), (ring.q / 4) as u16);
        let noises = dice.extremes([2 * quarter, 2 * quarter + 1], ring.n);
        for (x, noise) in every_value(ring).zip(noises.iter().cycle()) {
            let y = ring.scale(&residues(ring, &x), missing_scale(ring));
            assert_eq!(run(chip, "finish_inverse", &x), y);

            let message = dice.bytes(ring.n / 8);
            chip.write("message", &message);
            chip.write_words("y", &centred(ring, noise));
            let added = ring.add(noise, &rlwe::encode(ring, &message));
            assert_eq!(run(chip, "finish_encryption", &x), ring.add(&y, &added));

            // Both sides of both thresholds, and the ends of [0, q).
            let ones = [quarter, 3 * quarter - 1].map(|sum| (sum, 0xFF));
            let zeros = [0, quarter - 1, 3 * quarter, 4 * quarter].map(|sum| (sum, 0));
            for (sum, byte) in ones.into_iter().chain(zeros) {
                chip.write_words("y", &ring.add(&vec![sum; ring.n], &ring.scale(&y, ring.reduce(-1))));
                assert_eq!(run(chip, "finish_decryption", &x), x);
                assert_eq!(chip.read("message"), vec![byte; ring.n / 8], "{sum}");
            }
        }
    });
}
