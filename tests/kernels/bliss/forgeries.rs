//! What the verifier must refuse. Every load and store of these calls is checked against the buffers.

use avrct_kernels::bliss::encoding::{Form, decode, encode};
use avrct_kernels::bliss::keys::PublicKey;
use avrct_kernels::bliss::scheme::{self, Signature, challenge, hash_matches, recommit, round};
use avrct_kernels::bliss::{I, N, Q, RING, Set};

use super::arithmetic::signed;
use super::device::{CONSTANT_TIME, Device, FIXED, GREEDY, HUFFMAN, SCHEMES, Scheme, bytes, each_set, words};
use super::signatures::{Keys, keys};
use crate::chip::Dice;

pub const MESSAGE: &[u8] = b"a message of no particular length";

/// A guarded device, and a signature that it accepts.
fn honest(scheme: Scheme) -> (Device, Keys, Vec<u8>) {
    let (mut device, keys) = (Device::new(scheme.plan), keys(scheme.set, 1));
    let signature = device.sign(&keys.bytes, MESSAGE, &mut vec![9; 16]);
    device.guarded = true;
    assert!(device.verify(&keys.bytes[0], MESSAGE, &signature));
    (device, keys, signature)
}

fn verifiers() -> impl Iterator<Item = Scheme> {
    (0..SCHEMES.len()).filter(|&index| index != CONSTANT_TIME && index != GREEDY).map(|index| SCHEMES[index])
}

pub fn flipped(bytes: &[u8], bit: usize) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    bytes[bit / 8] ^= 1 << (bit % 8);
    bytes
}

#[test]
fn a_changed_message_key_or_signature_is_rejected() {
    for scheme in verifiers() {
        let ((mut device, keys, signature), mut dice) = (honest(scheme), Dice::new(10));
        let public = &keys.bytes[0];
        for message in [&flipped(MESSAGE, 0), &MESSAGE[1..], &[MESSAGE, &[0]].concat(), &[]] {
            assert!(!device.verify(public, message, &signature));
        }
        for key in [flipped(public, 0), flipped(public, 8000), vec![0xFF; 2 * N], dice.bytes(2 * N)] {
            assert!(!device.verify(&key, MESSAGE, &signature));
        }
        // The challenge's last byte and the last two of the body, padding included, and others at random.
        let (challenge_end, end) = (8 * (9 * scheme.set.kappa).div_ceil(8), 8 * signature.len());
        let others: Vec<usize> = (0..24).map(|_| dice.below(end as u32).into()).collect();
        for bit in (challenge_end - 8..challenge_end).chain(end - 16..end).chain(others) {
            assert!(!device.verify(public, MESSAGE, &flipped(&signature, bit)), "bit {bit}");
        }
    }
}

/// An index has nine bits, so none is out of range.
#[test]
fn repeated_and_reordered_indices_are_rejected() {
    for scheme in verifiers() {
        let (set, (mut device, keys, signature)) = (scheme.set, honest(scheme));
        let changes: [fn(&mut Vec<u16>); 4] =
            [|c| c[1] = c[0], |c| c.swap(0, 1), |c| c.fill(0), |c| c.fill(N as u16 - 1)];
        for change in changes {
            let mut forged = decode(set, scheme.form, &signature).unwrap();
            change(&mut forged.indices);
            assert!(!device.verify(&keys.bytes[0], MESSAGE, &encode(set, scheme.form, &forged).unwrap()));
        }
    }
}

#[test]
fn truncated_extended_and_garbage_encodings_are_rejected() {
    for scheme in verifiers() {
        let ((mut device, keys, signature), mut dice) = (honest(scheme), Dice::new(11));
        let mut cases: Vec<Vec<u8>> = (0..signature.len()).map(|len| signature[..len].into()).collect();
        cases.extend([1, 2, 256, 1024].map(|extra| [&signature[..], &vec![0; extra]].concat()));
        for len in [538, 539, 634, 733, signature.len(), 1050, 1051] {
            cases.extend([vec![0; len], vec![0xFF; len], dice.bytes(len), dice.bytes(len)]);
        }
        for case in cases {
            assert!(!device.verify(&keys.bytes[0], MESSAGE, &case), "{} bytes", case.len());
        }
    }
}

/// On its own, the decoder has its output in a buffer too, and not on the stack.
#[test]
fn the_huffman_decoder_agrees_with_the_model_on_garbage() {
    let (mut device, mut dice, mut decodable) = (Device::new(SCHEMES[HUFFMAN].plan), Dice::new(12), 0);
    device.guarded = true;
    for case in 0..24 {
        let garbage =
            [vec![0; 26], dice.bytes(N), if case == 0 { vec![0; 600] } else { dice.bytes(600) }].concat();
        // Random bits make 256 words in about 210 bytes, and zeros in 352.
        for len in (if case == 0 { 880 } else { 730 }..).take(40).chain([1050, 1138]) {
            for last_byte_mask in [0xFF, 0xF0, 0x80] {
                let mut signature = garbage[..len].to_vec();
                signature[len - 1] &= last_byte_mask;
                device.free_all();
                let [response, body] = [device.room(3 * N), device.put(&signature[26..])];
                let found = device.ask("bliss_decode", &[response, body, len as u16 - 26]);
                let expected =
                    decode(I, Form::Huffman, &signature).map(|s| [words(&s.z1), bytes(&s.hints)].concat());
                assert_eq!(found.then(|| device.get(response, 3 * N)), expected);
                decodable += usize::from(found);
            }
        }
    }
    assert!(decodable >= 10, "{decodable}");
}

/// A signature with this response whose hash is right, under a public key that is solved for.
/// That takes a z1 with an inverse, for which it may lower one coefficient a little.
pub fn forge(set: Set, mut z1: Vec<i32>, hints: Vec<i32>, dice: &mut Dice) -> (PublicKey, Signature) {
    while RING.ntt(&RING.lift(&z1)).contains(&0) {
        z1[1] -= 1;
    }
    let mut target: Vec<i32> =
        (0..N).map(|_| (i32::from(dice.below(set.p() as u32 - 1)) + 1) << set.dropped_bits).collect();
    let rounded =
        target.iter().zip(&hints).map(|(&value, hint)| (round(set, value) + hint).rem_euclid(set.p()));
    let indices = challenge(set, MESSAGE, rounded);
    // The commitment is odd just where c is 1, which does not change its rounding.
    indices.iter().for_each(|&index| target[usize::from(index)] += 1);
    // 2 zeta = -1 modulo q, so the commitment is -a_q z1 there.
    let [product, divisor] = [&target, &z1].map(|poly| RING.ntt(&RING.lift(poly)));
    let quotient = product.iter().zip(divisor).map(|(&a, b)| RING.times(Q as u16 - a, RING.power(b, -1)));
    let (key, signature) =
        (PublicKey::from_transform(&quotient.collect::<Vec<_>>()), Signature { indices, z1, hints });
    assert_eq!(recommit(&key, &signature), target);
    assert!(hash_matches(set, &key, MESSAGE, &signature));
    (key, signature)
}

/// Only the norm checks stand in the way of these.
#[test]
fn an_oversized_response_is_rejected_although_its_hash_is_right() {
    for scheme in each_set() {
        let (set, mut device, mut dice) = (scheme.set, Device::new(scheme.plan), Dice::new(13));
        device.guarded = true;
        let small = signed(&mut dice, 100, N);
        let with_first = |first, rest: &[i32]| [&[first], &rest[1..]].concat();
        let largest_hint = set.max_norm >> set.dropped_bits;
        let mut cases = vec![
            (with_first(set.max_norm, &small), with_first(-largest_hint, &[0; N]), true),
            (with_first(-set.max_norm - 1, &small), vec![0; N], false),
            (small.clone(), with_first(-largest_hint - 1, &[0; N]), false),
            (signed(&mut dice, 1200, N), vec![0; N], false),
            (small, vec![largest_hint; N], false),
        ];
        if set == I {
            cases.push((
                signed(&mut dice, 20, N).iter().map(|value| 2075 + value).collect(),
                vec![2; N],
                false,
            ));
        }
        for (z1, hints, is_valid) in cases {
            let (key, signature) = forge(set, z1, hints, &mut dice);
            if signature.z1.iter().all(|&value| value > 2000) {
                assert!((1 << 32..(1 << 32) + 12872 * 12872).contains(&signature.square_norm(I)), "no wrap");
            }
            assert_eq!(scheme::verify(set, &key, MESSAGE, &signature), is_valid);
            let bytes = encode(set, Form::Fixed, &signature).unwrap();
            assert_eq!(device.verify(&key.to_bytes(), MESSAGE, &bytes), is_valid);
        }
    }
}

#[test]
#[should_panic = "stray access"]
fn the_guard_notices_a_read_past_a_buffer() {
    let (mut device, keys, signature) = honest(SCHEMES[FIXED]);
    device.verify(&keys.bytes[0][1..], MESSAGE, &signature);
}
