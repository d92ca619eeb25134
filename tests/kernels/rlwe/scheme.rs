//! Each scheme against the schoolbook model, bit for bit, and against the expected failure rate.

use avrct_kernels::ring::{IA, Poly, Ring};
use avrct_kernels::stream::Stream;
use avrct_kernels::{gaussian, rlwe, sampler};
use rayon::prelude::*;

use super::bounds::lazy_floor;
use crate::chip::{Chip, Dice, RINGS, polys};

/// The noise of one step, in the order that the variant draws it.
fn noise<const POLYS: usize>(ring: Ring, variant: &str, stream: &mut Stream) -> [Poly; POLYS] {
    let samples: Vec<i32> = match variant {
        "tuned" | "no-address" => {
            let [transformed, plain] = [rlwe::spread_by_quarters, <[i32]>::to_vec];
            let order = |index| if index < 2 { transformed } else { plain };
            (0..POLYS).flat_map(|index| order(index)(&sampler::fixed_rate(ring, stream))).collect()
        }
        "liu" => sampler::cdt_low(ring, stream, POLYS),
        "seo" | "seo-aes256" => (0..POLYS).flat_map(|_| sampler::knuth_yao(ring, stream, true)).collect(),
        _ => panic!("no model for {variant}"),
    };
    if variant == "seo" {
        // The engine is one block ahead when the generator closes.
        stream.block();
    }
    std::array::from_fn(|index| ring.lift(&samples[index * ring.n..][..ring.n]))
}

fn stored_transform(ring: Ring, variant: &str, poly: &[u16]) -> Poly {
    if variant.starts_with("seo") { ring.evaluate(poly) } else { ring.ntt(poly) }
}

fn stored_key(ring: Ring, variant: &str, key: &[u16]) -> Poly {
    let radix = if ring == IA { 1 } else { 1 << 14 };
    let scale = if variant == "liu" { ring.times(radix, ring.power(ring.n as u16, -1)) } else { 1 };
    ring.scale(&stored_transform(ring, variant, key), scale)
}

fn generate_keys(chip: &mut Chip, dice: &mut Dice) -> Stream {
    let seed = dice.bytes(chip.size_of("seed"));
    chip.write("seed", &seed);
    chip.step("keygen");
    Stream::new(&seed)
}

fn send_message(chip: &mut Chip, dice: &mut Dice) -> Vec<u8> {
    let message = dice.bytes(chip.ring.n / 8);
    chip.write("message", &message);
    chip.step("encrypt");
    chip.step("decrypt");
    message
}

/// The model's one stream runs on through all steps, so a block used twice would show.
#[test]
fn every_scheme_matches_the_model() {
    Chip::all("rlwe").par_iter().for_each(|fresh| {
        let (ring, variant, title, mut dice) = (fresh.ring, fresh.variant(), fresh.title(), Dice::new(9));
        for _ in 0..8 {
            let mut chip = fresh.clone();
            let mut stream = generate_keys(&mut chip, &mut dice);
            let [r1, r2] = noise(ring, variant, &mut stream);
            let public_key = rlwe::public_key(ring, &r1, &r2);
            assert_eq!(chip.read_words("public_key"), stored_key(ring, variant, &public_key), "{title}");
            assert_eq!(chip.read_words("secret_key"), stored_key(ring, variant, &r2), "{title}");
            for _ in 0..3 {
                let message = send_message(&mut chip, &mut dice);
                let ciphertext =
                    rlwe::encrypt(ring, &public_key, &message, &noise(ring, variant, &mut stream));
                let stored = [stored_transform(ring, variant, &ciphertext[0]), ciphertext[1].clone()];
                assert_eq!(chip.read_words("ciphertext"), stored.concat(), "{title}");
                assert_eq!(chip.read("decrypted"), rlwe::decrypt(ring, &r2, &ciphertext), "{title}");
            }
        }
    });
}

/// Real ciphertexts seldom come near a threshold, so this puts c1 r2 + c2 on every value.
#[test]
fn every_scheme_decodes_every_value() {
    Chip::all("rlwe").into_par_iter().for_each(|mut chip| {
        let (ring, variant, mut dice) = (chip.ring, chip.variant(), Dice::new(10));
        let [_, r2] = noise(ring, variant, &mut generate_keys(&mut chip, &mut dice));
        for [c1, c2] in dice.ciphertexts_of_every_value(ring, &r2) {
            chip.write_words("ciphertext", &[stored_transform(ring, variant, &c1), c2.clone()].concat());
            chip.step("decrypt");
            assert_eq!(chip.read("decrypted"), rlwe::decrypt(ring, &r2, &[c1, c2]), "{}", chip.title());
        }
    });
}

/// A coefficient's error is a sum of 2n products of two samples, which crosses q/4 in 0.88 % (Ia)
/// or 2.5 % (IIa) of messages. The band is 3.5 Poisson deviations, and leaves out zero.
#[test]
fn decryption_fails_as_often_as_the_noise_predicts() {
    Chip::all("rlwe").par_iter().for_each(|fresh| {
        let expected: f64 = if fresh.variant() == "tuned" { 50.0 } else { 16.0 };
        let rate = if fresh.ring == IA { 0.0088 } else { 0.025 };
        const MESSAGES_PER_KEY: u64 = 4;
        let failures_of_key = |key| {
            let (mut chip, mut dice) = (fresh.clone(), Dice::new(key));
            generate_keys(&mut chip, &mut dice);
            (0..MESSAGES_PER_KEY)
                .filter(|_| send_message(&mut chip, &mut dice) != chip.read("decrypted"))
                .count()
        };
        let keys = (expected / rate) as u64 / MESSAGES_PER_KEY;
        let failures: usize = (0..keys).into_par_iter().map(failures_of_key).sum();
        assert!((failures as f64 - expected).abs() < 3.5 * expected.sqrt(), "{}: {failures}", fresh.title());
    });
}

pub const TUNED_SOURCES: [&str; 3] =
    ["rlwe/tuned/rlwe_pointwise.S", "rlwe/tuned/rlwe_inverse.S", "rlwe/public_polynomial.S"];

#[test]
fn the_tuned_products_take_the_ends_of_the_lazy_range() {
    for ring in RINGS {
        let data =
            format!("{}noise.len = {}\nmessage.len = {}", polys(ring, &["x", "y"]), ring.n, ring.n / 8);
        let calls = [
            "finish_keys(&x, &y)",
            "add_public_product(&x, &y)",
            "encrypt_message(&x, &y, &noise, &message)",
        ];
        let mut chip = Chip::custom(ring, &TUNED_SOURCES, &data, &calls);
        let mut dice = Dice::new(11);
        let lazy = dice.extremes([lazy_floor(ring) as u16, u16::MAX], ring.n);
        let keys = dice.extremes([0, ring.reduce(-1)], ring.n);
        let largest = gaussian::thresholds(ring, 16).len() as i32;
        let noises = dice.extremes([-largest, largest], ring.n);
        let a = ring.ntt(&rlwe::public_polynomial(ring));
        let plain = |lazy: &[u16]| ring.scale(lazy, ring.power(2, -16));
        let times =
            |a: &[u16], b: &[u16]| -> Poly { a.iter().zip(b).map(|(&a, &b)| ring.times(a, b)).collect() };
        for (index, x) in lazy.iter().enumerate() {
            let run = |chip: &mut Chip, step, y: &[u16]| {
                chip.write_words("x", x);
                chip.write_words("y", y);
                chip.step(step);
                [chip.read_words("x"), chip.read_words("y")]
            };
            let y = &lazy[(index + 3) % lazy.len()];
            let sum = |sign| ring.add(&plain(x), &ring.scale(&times(&a, &plain(y)), ring.reduce(sign)));
            assert_eq!(run(&mut chip, "finish_keys", y), [sum(-1), plain(y)]);
            assert_eq!(run(&mut chip, "add_public_product", y), [sum(1), y.clone()]);

            let (key, e3, message) = (&keys[index], &noises[index], dice.bytes(ring.n / 8));
            chip.write("noise", &e3.iter().map(|&sample| sample as u8).collect::<Vec<_>>());
            chip.write("message", &message);
            let [c2, _] = run(&mut chip, "encrypt_message", key);
            assert!(c2.iter().all(|&value| u32::from(value) < ring.q));
            let added = ring.add(&ring.lift(e3), &rlwe::encode(ring, &message));
            assert_eq!(ring.ntt(&c2), ring.add(&times(key, &plain(x)), &ring.ntt(&added)));
        }
    }
}
