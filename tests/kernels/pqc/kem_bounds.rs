//! Each routine of ML-KEM against its definition, at the bounds that its header states.

use super::kem::KEMS;
use super::{numbers, pack, residues, roots, thinned, transform};
use crate::chip::Dice;
use crate::device::Device;

const Q: i64 = 3329;
const N: usize = 256;
const PART: usize = 64;
const LARGEST: i64 = 0xFFFF;

/// Between them, these two sets have every routine at every width.
fn devices() -> [(Device, usize, usize); 2] {
    [(Device::new(KEMS[0].plan()), 10, 4), (Device::new(KEMS[2].plan()), 11, 5)]
}

fn device() -> Device {
    Device::new(KEMS[0].plan())
}

/// Calls `name(f, other)`, and gives what becomes of `f`.
fn update(device: &mut Device, name: &str, f: &[i64], other: &[u8]) -> Vec<i64> {
    device.free_all();
    let arguments = [device.put(&pack(f, 16)), device.put(other)];
    device.call(name, &arguments);
    numbers(&device.get(arguments[0], 2 * f.len()), 2)
}

/// Calls `name(bytes, f)`, and gives the bytes.
fn encode(device: &mut Device, name: &str, f: &[i64], bits: usize) -> Vec<u8> {
    device.free_all();
    let size = f.len() * bits / 8;
    let arguments = [device.room(size + 1), device.put(&pack(f, 16))];
    device.call(name, &arguments);
    assert_eq!(device.get(arguments[0] + size as u16, 1), [0xA5]);
    device.get(arguments[0], size)
}

fn below(bound: i64) -> Vec<i64> {
    (0..bound).collect()
}

fn map(values: &[i64], function: impl Fn(i64) -> i64) -> Vec<i64> {
    values.iter().map(|&value| function(value)).collect()
}

#[test]
fn the_transforms_hold_at_the_ends_of_their_ranges() {
    let (mut device, mut dice, roots) = (device(), Dice::new(43), roots(17, 128, Q));
    for f in dice.extremes([0, 2 * Q - 1], N) {
        let result = update(&mut device, "mlkem_ntt", &f, &[]);
        assert!(result.iter().all(|&value| 2 * Q < value && value < 16 * Q));
        assert_eq!(residues(&result, Q), transform(&f, &roots, Q));
    }
    // `reduce` leaves its largest remainders just below 2^16.
    for f in dice.extremes([0, LARGEST], N) {
        let result = update(&mut device, "mlkem_inverse_ntt", &f, &[]);
        assert!(result.iter().all(|&value| 0 < value && value < 3 * Q));
        assert_eq!(transform(&result, &roots, Q), map(&f, |value| (value << 16) % Q));
    }
}

#[test]
fn four_products_fit_in_a_reduced_sum() {
    let (mut device, mut dice, roots) = (device(), Dice::new(44), roots(17, 128, Q));
    let factors = dice.extremes([0, 4095], PART).into_iter().zip(dice.extremes([0, LARGEST], PART));
    let random = (0..20)
        .map(|_| [4096, 65536].map(|bound| (0..PART).map(|_| dice.below(bound).into()).collect()).into());
    for (case, (a, b)) in factors.chain(random).enumerate() {
        for part in 0..4 {
            let start = [0, 2 * Q - 1 + 3 * 14_300][case % 2];
            device.free_all();
            let [sum, left, right] = [&vec![start; PART], &a, &b].map(|f| device.put(&pack(f, 16)));
            device.call("mlkem_multiply_add", &[sum, left, right, part as u16]);
            for (i, value) in numbers(&device.get(sum, 2 * PART), 2).into_iter().enumerate() {
                let product = match i % 2 {
                    0 => a[i] * b[i] + a[i + 1] * b[i + 1] * roots[(PART * part + i) / 2],
                    _ => a[i - 1] * b[i] + a[i] * b[i - 1],
                };
                assert!((1..=14_300).contains(&(value - start)));
                assert_eq!(((value - start) << 16) % Q, product % Q);
            }
        }
    }
}

#[test]
fn every_16_bit_value_reduces_scales_and_encodes() {
    let mut device = device();
    for f in below(LARGEST + 1).chunks(N) {
        let reduced = update(&mut device, "mlkem_reduce", f, &[]);
        assert!(residues(&reduced, Q) == residues(f, Q) && reduced.iter().all(|&value| value < 2 * Q));
        let scaled = update(&mut device, "mlkem_to_montgomery", f, &[]);
        assert_eq!(residues(&scaled, Q), map(f, |value| (value << 16) % Q));
        assert!(scaled.iter().all(|&value| 0 < value && value < 3 * Q));
        assert_eq!(encode(&mut device, "mlkem_encode", f, 12), pack(&residues(f, Q), 12));
    }
}

#[test]
fn every_16_bit_value_compresses() {
    for (mut device, du, dv) in devices() {
        for (name, bits, count) in [("u", du, PART), ("v", dv, PART), ("message", 1, N)] {
            for f in below(LARGEST + 1).chunks(count) {
                let rounded = map(f, |value| (((value % Q) << (bits + 1)) + Q) / (2 * Q) % (1 << bits));
                assert_eq!(
                    encode(&mut device, &format!("mlkem_compress_{name}"), f, bits),
                    pack(&rounded, bits)
                );
            }
        }
    }
}

#[test]
fn every_field_decodes_and_decompresses() {
    for (mut device, du, dv) in devices() {
        for fields in below(4096).chunks(PART) {
            assert_eq!(update(&mut device, "mlkem_decode", &[LARGEST; PART], &pack(fields, 12)), fields);
        }
        let decompress =
            |fields: &[i64], bits: usize| map(fields, |field| (field * Q + (1 << (bits - 1))) >> bits);
        for fields in below(1 << du).chunks(N) {
            assert_eq!(
                update(&mut device, "mlkem_decompress_u", &[LARGEST; N], &pack(fields, du)),
                decompress(fields, du)
            );
        }
        for start in [0, 18 * Q - 1] {
            let fields = map(&below(N as i64), |i| (i + i / 32) % (1 << dv));
            let difference = update(&mut device, "mlkem_subtract_v", &[start; N], &pack(&fields, dv));
            assert_eq!(difference, map(&decompress(&fields, dv), |value| start + Q - value));
            let bits = map(&fields, |field| field / 2 % 2);
            let sum = update(&mut device, "mlkem_add_message", &[start; N], &pack(&bits, 1));
            assert_eq!(sum, map(&decompress(&bits, 1), |value| start + value));
        }
    }
}

#[test]
fn the_modulus_check_sees_each_coefficient() {
    let mut device = device();
    for (place, value) in (0..N).flat_map(|place| [0, Q - 1, Q, 4095].map(|value| (place, value))) {
        let mut fields = [Q - 1; N];
        fields[place] = value;
        device.free_all();
        let bytes = device.put(&pack(&fields, 12));
        assert_eq!(device.ask("mlkem_is_reduced", &[bytes]), value < Q);
    }
}

#[test]
fn every_pattern_of_bits_gives_its_noise() {
    let mut device = device();
    for (eta, start, shift) in
        [2, 3].into_iter().flat_map(|eta| (0..4).map(move |i| (eta, i % 2 * (18 * Q - 1), i)))
    {
        let fields = map(&below(PART as i64), |i| (i + shift) % (1 << (2 * eta)));
        let noise = |field: i64| {
            i64::from((field % (1 << eta)).count_ones()) - i64::from((field >> eta).count_ones())
        };
        let sum =
            update(&mut device, &format!("mlkem_add_noise_{eta}"), &[start; PART], &pack(&fields, 2 * eta));
        assert_eq!(sum, map(&fields, |field| start + Q + noise(field)));
    }
}

#[test]
fn the_uniform_sampler_stops_at_either_end() {
    let (mut device, mut dice) = (device(), Dice::new(45));
    device.guarded = true;
    for (room, triples) in
        thinned(3, (1..=PART).flat_map(|room| [1, 7, 56, 85].map(|triples| (room, triples))))
    {
        let fields: Vec<i64> =
            (0..2 * triples).map(|_| [0, 256, Q - 1, Q, 4095][usize::from(dice.below(5))]).collect();
        let (mut kept, mut used) = (Vec::new(), 0);
        while kept.len() < room && used < triples {
            kept.extend(fields[2 * used..][..2].iter().filter(|&&field| field < Q));
            used += 1;
        }
        device.free_all();
        let [bytes, out] = [device.put(&pack(&fields, 12)), device.room(2 * (room + 1))];
        let sampler = device.put(&pack(&[bytes.into(), out.into()], 16));
        device.call("mlkem_sample_uniform", &[sampler, bytes + 3 * triples as u16, out + 2 * room as u16]);
        assert_eq!(device.get(out, 2 * kept.len()), pack(&kept, 16));
        let ends = [bytes + 3 * used as u16, out + 2 * kept.len() as u16];
        assert_eq!(numbers(&device.get(sampler, 4), 2), ends.map(i64::from));
    }
}

#[test]
fn any_bit_of_difference_keeps_the_rejection_key() {
    let mut device = device();
    for bit in 0..8 * 88 + 1 {
        let mut other = [0; 89];
        other[bit / 8] = 1 << (bit % 8);
        device.free_all();
        let [a, b, shared, key] =
            [&[0; 89][..], &other, &[0x5A; 32], &[0xC3; 32]].map(|bytes| device.put(bytes));
        let difference = device.call("mlkem_compare", &[a, b, 88]) & 255;
        device.call("mlkem_keep_if_equal", &[shared, key, difference]);
        assert_eq!(device.get(shared, 32), [if bit < 8 * 88 { 0x5A } else { 0xC3 }; 32]);
    }
}
