//! Both schemes against the schoolbook model, bit for bit.

use avrct_kernels::ring::Poly;
use avrct_kernels::rlwe;
use rayon::prelude::*;

use super::ntt::transform;
use super::sampler::Noise;
use crate::chip::{Chip, Dice};

/// Only `paper` transforms c2.
fn stored(chip: &Chip, [c1, c2]: &[Poly; 2]) -> Poly {
    [transform(chip, c1), if chip.variant() == "paper" { transform(chip, c2) } else { c2.clone() }].concat()
}

/// The model's one stream runs on through all steps, so a word used twice would show.
#[test]
fn both_schemes_match_the_model() {
    Chip::all("m4-rlwe").par_iter().for_each(|fresh| {
        let (ring, title, mut dice) = (fresh.ring, fresh.title(), Dice::new(5));
        for _ in 0..4 {
            let mut chip = fresh.clone();
            let mut noise = Noise::seed(&mut chip, &mut dice);
            chip.step("keygen");
            let [r1, r2] = noise.next().map(|samples| ring.lift(&samples));
            let public_key = rlwe::public_key(ring, &r1, &r2);
            assert_eq!(chip.read_words("public_key"), transform(&chip, &public_key), "{title}");
            assert_eq!(chip.read_words("secret_key"), transform(&chip, &r2), "{title}");
            for _ in 0..2 {
                let message = dice.bytes(ring.n / 8);
                chip.write("message", &message);
                chip.step("encrypt");
                chip.step("decrypt");
                let errors = noise.next().map(|samples| ring.lift(&samples));
                let ciphertext = rlwe::encrypt(ring, &public_key, &message, &errors);
                assert_eq!(chip.read_words("ciphertext"), stored(&chip, &ciphertext), "{title}");
                assert_eq!(chip.read("decrypted"), rlwe::decrypt(ring, &r2, &ciphertext), "{title}");
            }
        }
    });
}

/// Real ciphertexts seldom come near a threshold, so this puts c1 r2 + c2 on every value.
#[test]
fn both_schemes_decode_every_value() {
    Chip::all("m4-rlwe").into_par_iter().for_each(|mut chip| {
        let (ring, mut dice) = (chip.ring, Dice::new(6));
        let key = dice.poly(ring);
        chip.write_words("secret_key", &transform(&chip, &key));
        for ciphertext in dice.ciphertexts_of_every_value(ring, &key) {
            chip.write_words("ciphertext", &stored(&chip, &ciphertext));
            chip.step("decrypt");
            assert_eq!(chip.read("decrypted"), rlwe::decrypt(ring, &key, &ciphertext), "{}", chip.title());
        }
    });
}

#[test]
fn tuned_exchanges_messages_with_the_avr() {
    let mut dice = Dice::new(7);
    for (m4, avr) in Chip::variant_of("m4-rlwe", "tuned").into_iter().zip(Chip::variant_of("rlwe", "tuned")) {
        for [mut sender, mut receiver] in [[m4.clone(), avr.clone()], [avr, m4]] {
            let message = dice.bytes(sender.ring.n / 8);
            receiver.write("seed", &dice.bytes(16));
            receiver.step("keygen");
            sender.write("seed", &dice.bytes(16));
            sender.write("public_key", receiver.read("public_key"));
            sender.write("message", &message);
            sender.step("encrypt");
            receiver.write("ciphertext", sender.read("ciphertext"));
            receiver.step("decrypt");
            assert_eq!(receiver.read("decrypted"), message, "{}", sender.title());
        }
    }
}
