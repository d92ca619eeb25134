//! Each arithmetic kernel against the model, up to the bounds in its header.

use avrct_kernels::bliss::encoding::pack;
use avrct_kernels::bliss::keys::{PublicKey, SecretKey, dot};
use avrct_kernels::bliss::scheme::{Signature, ZETA, commit, hint, round};
use avrct_kernels::bliss::{N, Q, RING};

use super::device::{Device, FIXED, SCHEMES, Scheme, bytes, each_set, words};
use crate::chip::Dice;

/// `len` values from -`bound` to `bound`.
pub fn signed(dice: &mut Dice, bound: i32, len: usize) -> Vec<i32> {
    (0..len).map(|_| i32::from(dice.below(2 * bound as u32 + 1)) - bound).collect()
}

#[test]
fn the_commitment_is_right_for_extreme_and_random_masks() {
    assert_eq!(ZETA * (Q - 2) % (2 * Q), 1);
    let (mut device, mut dice) = (Device::new(SCHEMES[FIXED].plan), Dice::new(2));
    let mut masks = dice.extremes([-4095, 4095], N);
    masks.extend((0..20).map(|_| signed(&mut dice, 4095, N)));
    masks.push(vec![0; N]);
    for (y1, y2) in masks.iter().zip(masks.iter().rev()) {
        let key = PublicKey(dice.poly(RING));
        device.free_all();
        let [u, a, first, second] =
            [vec![0; 2 * N], key.to_bytes(), words(y1), words(y2)].map(|b| device.put(&b));
        device.call("bliss_commit", &[u, a, first, second]);
        assert_eq!(device.get_words(u, N), commit(&key, y1, y2));
        device.call("bliss_commit", &[first, a, first, 0]);
        assert_eq!(device.get_words(first, N), commit(&key, y1, &[0; N]));
    }
}

#[test]
fn every_value_rounds_right_with_and_without_a_hint() {
    for scheme in each_set() {
        let (set, mut device, mut dice) = (scheme.set, Device::new(scheme.plan), Dice::new(3));
        let largest = set.p() / 2 - 1;
        for start in (0..2 * Q).step_by(N) {
            let u: Vec<i32> = (start..start + N as i32).map(|u| u % (2 * Q)).collect();
            for hints in [vec![0; N], vec![largest; N], vec![-largest; N], signed(&mut dice, 6, N)] {
                let sums = u.iter().zip(&hints).map(|(&u, hint)| (round(set, u) + hint).rem_euclid(set.p()));
                let expected = pack(sums, set.p_bits());
                device.free_all();
                let [packed, values] = [device.room(expected.len()), device.put(&words(&u))];
                let hints = if hints == [0; N] { 0 } else { device.put(&bytes(&hints)) };
                device.call("bliss_drop_bits", &[packed, values, hints]);
                assert_eq!(device.get(packed, expected.len()), expected);
            }
        }
    }
}

/// s1 c and s2 c, coefficient by coefficient.
fn interleaved(v: &[i32]) -> Vec<i32> {
    (0..N).flat_map(|j| [v[j], v[N + j]]).collect()
}

/// Half of the cases put u - z2 within 3 of a place where rounding changes or 2q wraps, which is
/// where a reduction modulo p alone goes wrong.
#[test]
fn hints_lead_back_to_the_commitment_even_at_the_wrap() {
    for scheme in each_set() {
        let (set, mut device, mut dice) = (scheme.set, Device::new(scheme.plan), Dice::new(4));
        let half = 1 << (set.dropped_bits - 1);
        let edges = [0, half, -half, 3 * half, -3 * half];
        for case in 0..40 {
            let y = signed(&mut dice, if case % 4 < 2 { 3967 } else { 600 }, 2 * N);
            let v = signed(&mut dice, 127, 2 * N);
            let z: Vec<i32> = y.iter().zip(&v).map(|(y, v)| y + v).collect();
            let offsets = signed(&mut dice, if case % 2 == 0 { 3 } else { Q }, N);
            let u: Vec<i32> =
                (0..N).map(|j| (z[N + j] + edges[j % 5] + offsets[j]).rem_euclid(2 * Q)).collect();
            device.free_all();
            let arguments = [words(&y), bytes(&interleaved(&v)), words(&u)].map(|buffer| device.put(&buffer));
            device.call("bliss_respond", &arguments);
            assert_eq!(device.get_words(arguments[0], N), z[..N]);
            for (j, found) in device.get_bytes(arguments[0] + 2 * N as u16, N).into_iter().enumerate() {
                assert_eq!(found, hint(set, u[j], z[N + j]));
                assert_eq!((round(set, u[j] - z[N + j]) + found).rem_euclid(set.p()), round(set, u[j]));
            }
        }
    }
}

#[test]
fn the_sparse_product_and_its_totals_are_exact() {
    for scheme in each_set() {
        let (set, mut device, mut dice) = (scheme.set, Device::new(scheme.plan), Dice::new(5));
        let bias = set.key_bias();
        for case in 0..24 {
            // The last keys fill the nibbles, as far as s2 c still fits a byte.
            let heaviest = |sign: i32| (0..N).map(|i| sign * if i < 24 { bias } else { 1 }).collect();
            let key = match case {
                ..20 => SecretKey { f: signed(&mut dice, bias, N), g: signed(&mut dice, bias, N) },
                _ => SecretKey { f: vec![bias * (case % 2 * 2 - 1); N], g: heaviest(case / 2 % 2 * 2 - 1) },
            };
            let indices: Vec<u16> = match case % 3 {
                0 => (0..set.kappa as u16).collect(),
                1 => (0..set.kappa as u16).map(|i| 511 - i).collect(),
                _ => (0..set.kappa as u16).map(|i| 13 * i + dice.below(13)).collect(),
            };
            let negate = dice.below(256);
            let v: Vec<i32> =
                key.times(&indices).iter().map(|v| if negate % 2 == 1 { -v } else { *v }).collect();
            let y = if case < 12 {
                signed(&mut dice, 4095, 2 * N)
            } else {
                v.iter().map(|v| -4095 * v.signum()).collect()
            };
            device.free_all();
            let indices = words(&Vec::from_iter(indices.into_iter().map(i32::from)));
            let [product, totals] = [device.room(2 * N), device.room(8)];
            let [key, indices, masks] =
                [key.to_bytes(set), indices, words(&y)].map(|buffer| device.put(&buffer));
            device.call("bliss_sparse_multiply", &[product, key, indices, negate]);
            assert_eq!(device.get_bytes(product, 2 * N), interleaved(&v));
            device.call("bliss_products", &[totals, masks, product]);
            let expected = [dot(&v, &v), dot(&y, &v) + dot(&v, &v)];
            assert_eq!(device.get(totals, 8), expected.map(i32::to_le_bytes).concat());
        }
    }
}

/// A response with this squared norm, within the maximum norm if it can be.
fn with_square_norm(scheme: Scheme, hints: Vec<i32>, target: i64) -> Signature {
    let mut response = Signature { indices: Vec::new(), z1: vec![0; N], hints };
    let mut left = target - response.square_norm(scheme.set);
    for (i, value) in response.z1.iter_mut().enumerate() {
        let size = left.isqrt().min(scheme.set.max_norm.into());
        *value = if i % 2 == 0 { size } else { -size } as i32;
        left -= size * size;
    }
    assert_eq!(left, 0);
    response
}

#[test]
fn both_norm_checks_are_exact_at_their_bounds_and_do_not_wrap() {
    for scheme in each_set() {
        let (set, mut device, mut dice) = (scheme.set, Device::new(scheme.plan), Dice::new(6));
        let mut is_short = |response: &Signature| {
            device.free_all();
            let address = device.put(&[words(&response.z1), bytes(&response.hints)].concat());
            device.ask("bliss_is_short", &[address])
        };
        let (bound, largest_hint) = (i64::from(set.euclidean_norm).pow(2), set.max_norm >> set.dropped_bits);
        for count in [0, 1, 20] {
            let hints = [signed(&mut dice, largest_hint, count), vec![0; N - count]].concat();
            assert!(is_short(&with_square_norm(scheme, hints.clone(), bound)));
            assert!(!is_short(&with_square_norm(scheme, hints, bound + 1)));
        }
        assert!(!is_short(&Signature { indices: vec![], z1: vec![0; N], hints: vec![largest_hint; N] }));
        if set.number == 1 {
            assert!(!is_short(&with_square_norm(scheme, vec![2; N], (1 << 32) + 1000)));
        }
        let limit = set.max_norm;
        let lone_values = [limit, -limit, limit + 1, -limit - 1, 32767, -32768].map(|value| (value, 0));
        for (i, (value, hint)) in lone_values.into_iter().chain((-128..128).map(|hint| (0, hint))).enumerate()
        {
            let mut response = with_square_norm(scheme, vec![0; N], 0);
            (response.z1[N - 1 - i], response.hints[N - 1 - i]) = (value, hint);
            assert_eq!(is_short(&response), response.is_short(set), "{value} {hint}");
        }
    }
}
