//! Honest signatures, across the device and the model.

use avrct_analyzer::plan::Overrides;
use avrct_kernels::bliss::encoding::{Form, HUFFMAN_WORDS, decode, encode, huffman_symbol};
use avrct_kernels::bliss::keys::{PublicKey, SecretKey, generate};
use avrct_kernels::bliss::scheme::{self, Signature};
use avrct_kernels::bliss::{I, N, Set};
use avrct_kernels::stream::Stream;

use super::arithmetic::signed;
use super::device::{CONSTANT_TIME, Device, FIXED, GREEDY, HUFFMAN, SCHEMES, bytes, plan, words};
use crate::chip::Dice;

pub struct Keys {
    pub secret: SecretKey,
    pub public: PublicKey,
    /// The firmware's form of the public key and the secret key.
    pub bytes: [Vec<u8>; 2],
}

pub fn keys(set: Set, seed: u8) -> Keys {
    let (secret, public, _) = generate(set, &[seed; 16]);
    Keys { bytes: [public.to_bytes(), secret.to_bytes(set)], secret, public }
}

/// The lengths put the end of the message, and of the commitment after it, around a block's end.
#[test]
fn each_side_verifies_the_others_signatures_of_any_length() {
    for scheme in *SCHEMES {
        let (set, keys, mut dice) = (scheme.set, keys(scheme.set, 1), Dice::new(7));
        let (mut device, mut random, mut seed) =
            (Device::new(scheme.plan), Stream::new(&[2; 16]), dice.bytes(16));
        for len in [0, 1, 7, 64, 87, 88, 135, 136, 137, if set.is_greedy { 300 } else { 900 }] {
            let message = dice.bytes(len);
            let theirs = decode(set, scheme.form, &device.sign(&keys.bytes, &message, &mut seed)).unwrap();
            assert!(scheme::verify(set, &keys.public, &message, &theirs), "{set:?} {len}");
            let ours = scheme::sign(set, (&keys.secret, &keys.public), &message, &mut random);
            assert!(device.verify(&keys.bytes[0], &message, &encode(set, scheme.form, &ours).unwrap()));
        }
    }
}

#[test]
fn signing_depends_on_its_own_seed_alone_and_never_reuses_it() {
    for scheme in [SCHEMES[FIXED], SCHEMES[CONSTANT_TIME]] {
        let (mut used, mut fresh) = (Device::new(scheme.plan), Device::new(scheme.plan));
        let (keys, mut seed) = (used.keygen(&[3; 16]), vec![4; 16]);
        let first = used.sign(&keys, b"message", &mut seed);
        assert_eq!(fresh.sign(&keys, b"message", &mut vec![4; 16]), first);
        assert_ne!(used.sign(&keys, b"message", &mut seed), first);
    }
}

/// The next seed is a block of the signer's stream, and so shows where that stream runs.
#[test]
fn signing_draws_from_blocks_that_key_generation_never_reaches() {
    for scheme in *SCHEMES {
        let (mut device, shared) = (Device::new(scheme.plan), [3; 16]);
        let (keys, mut seed) = (device.keygen(&shared), shared.to_vec());
        device.sign(&keys, b"message", &mut seed);
        let mut stream = Stream::new(&shared).skip_to(1 << 31);
        assert!((0..100_000).any(|_| stream.block()[..] == seed), "{}", scheme.plan.scenario.title());
        assert!(device.keygen(&shared) == keys);
    }
}

/// Replaces the norm check by one that fails twice.
#[test]
fn a_response_that_is_too_long_makes_the_signer_start_again() {
    let edits = [
        (
            "\"../kernels/asm/common/keccak.S\",",
            "\"../kernels/asm/common/keccak.S\", \"../tests/kernels/bliss/fail_twice.S\",",
        ),
        ("\"-Werror\"", "\"-Werror\", \"-Wl,--wrap=bliss_is_short\""),
    ];
    let keys = keys(I, 1);
    let sign = |plan| Device::new(plan).sign(&keys.bytes, b"message", &mut vec![5; 16]);
    let third = sign(plan("bliss-i", 0, &edits, &Overrides::default()));
    assert_ne!(third, sign(SCHEMES[FIXED].plan));
    assert!(scheme::verify(I, &keys.public, b"message", &decode(I, Form::Fixed, &third).unwrap()));
}

#[test]
fn avr_gcc_builds_a_signer_that_gives_the_same_bytes() {
    for scheme in [SCHEMES[HUFFMAN], SCHEMES[CONSTANT_TIME], SCHEMES[GREEDY]] {
        let (name, variant) = (&scheme.plan.scenario.name, usize::from(scheme.form == Form::Huffman));
        let other =
            plan(name, variant, &[("[build]\n", "[build]\ntoolchain = 'gcc'\n")], &Overrides::default());
        let [ours, theirs] = [scheme.plan, other].map(|plan| {
            let mut device = Device::new(plan);
            let keys = device.keygen(&[6; 16]);
            let signature = device.sign(&keys, b"message", &mut vec![7; 16]);
            assert!(device.verify(&keys[0], b"message", &signature));
            (keys, signature)
        });
        assert!(ours == theirs);
    }
}

#[test]
fn the_huffman_code_is_prefix_free_and_complete() {
    for word in HUFFMAN_WORDS {
        assert_eq!(HUFFMAN_WORDS.iter().filter(|other| other.starts_with(word)).count(), 1);
    }
    assert_eq!(HUFFMAN_WORDS.iter().map(|word| 1u32 << (19 - word.len())).sum::<u32>(), 1 << 19);
}

#[test]
fn the_huffman_coder_handles_every_word_and_refuses_what_has_none() {
    let (mut device, mut dice) = (Device::new(SCHEMES[HUFFMAN].plan), Dice::new(8));
    device.guarded = true;
    let response = |z1, hints| Signature { indices: vec![0; I.kappa], z1, hints };
    let mut cases: Vec<_> =
        (0..60).map(|i| response(signed(&mut dice, 1023 >> (i % 12), N), signed(&mut dice, 1, N))).collect();
    let symbols = cases.iter().flat_map(|case| {
        (0..N)
            .step_by(2)
            .map(|i| huffman_symbol([case.z1[i], case.z1[i + 1], case.hints[i], case.hints[i + 1]]))
    });
    assert_eq!(symbols.flatten().collect::<std::collections::BTreeSet<_>>().len(), 64);
    for (i, (value, hint)) in
        [(1024, 0), (-1024, 0), (0, 2), (0, -2), (2100, 0), (0, 2), (0, 0)].into_iter().enumerate()
    {
        let mut case = response(vec![0; N], vec![0; N]);
        (case.z1[N - 1 - i], case.hints[N - 1 - i]) = (value, hint);
        cases.push(case);
    }
    // These cross the longest encoding that the buffer holds.
    cases.extend((165..172).map(|count| {
        let repeated = |value| [vec![value; 2 * count], vec![0; N - 2 * count]].concat();
        response(repeated(-1000), repeated(1))
    }));
    for case in cases {
        let plain = [words(&case.z1), bytes(&case.hints)].concat();
        let expected = encode(I, Form::Huffman, &case).map_or(Vec::new(), |bytes| bytes[26..].into());
        device.free_all();
        let [coded, source, decoded] = [device.room(2 * N), device.put(&plain), device.room(3 * N)];
        let length = device.call("bliss_encode", &[coded, source]);
        assert_eq!(device.get(coded, length.into()), expected);
        if length > 0 {
            assert!(device.get(coded, 2 * N)[length.into()..].iter().all(|&byte| byte == 0));
            assert!(device.ask("bliss_decode", &[decoded, coded, length]));
            assert_eq!(device.get(decoded, 3 * N), plain);
        }
    }
}
