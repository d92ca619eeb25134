//! The modules that write and read a signature's bytes, against the model.

use avrct_kernels::bliss::encoding::{Form, decode, encode};
use avrct_kernels::bliss::scheme::Signature;
use avrct_kernels::bliss::{I, N, Set};
use avrct_kernels::rtl::SETS;

use super::bench::{Bench, assert_same, words};
use crate::chip::Dice;

fn indices(set: Set, dice: &mut Dice) -> Vec<u16> {
    (0..set.kappa).map(|_| dice.below(N as u32)).collect()
}

/// Signatures in both forms. Each has every word of the code, and zeros, which have no sign.
fn with_every_word(dice: &mut Dice) -> Vec<[Vec<u8>; 2]> {
    let signature = |number: usize| {
        let (mut z1, mut hints) = (Vec::new(), Vec::new());
        for pair in 0..N / 2 {
            let symbol = if pair % 4 == 3 { (pair / 4 + number) as i32 % 64 } else { 0 };
            for (high, hint) in [(symbol >> 4, symbol >> 1 & 1), (symbol >> 2 & 3, symbol & 1)] {
                let low = [0, 255, dice.below(256).into()][usize::from(dice.below(3))];
                let [a, b] = [256 * high + low, hint].map(|size| size * (2 * i32::from(dice.below(2)) - 1));
                z1.push(a);
                hints.push(b);
            }
        }
        let signature = Signature { indices: indices(I, dice), z1, hints };
        [Form::Fixed, Form::Huffman].map(|form| encode(I, form, &signature).unwrap())
    };
    (0..64).map(signature).collect()
}

/// The response's RAM is outside the module, so its words are all alike here.
#[test]
#[ignore = "builds three designs"]
fn the_writer_sends_the_last_challenge_and_then_the_response() {
    for set in SETS {
        let (mut bench, mut dice, mut expected) =
            (Bench::for_set("signature_writer", set), Dice::new(80), Vec::new());
        bench.set("word", 1);
        for stalls in [0, 50, 90] {
            let signature = Signature { indices: indices(set, &mut dice), z1: vec![0; N], hints: vec![1; N] };
            bench.then(&format!("stall {stalls}")).feed("index", indices(set, &mut dice));
            bench.feed("index", signature.indices.clone()).then("flush; set start 1; tick 1; set start 0");
            bench.take("signature", 0);
            expected.extend(words(&encode(set, Form::Fixed, &signature).unwrap()).map(u64::from));
        }
        assert_same(&bench.values(), &expected);
    }
}

#[test]
#[ignore = "builds a design"]
fn the_huffman_encoder_writes_every_word_as_the_model_does() {
    let (mut bench, mut expected) = (Bench::new("huffman_encoder"), Vec::new());
    for (number, [fixed, coded]) in with_every_word(&mut Dice::new(81)).into_iter().enumerate() {
        bench.then(&format!("stall {}", number % 3 * 40)).feed("fixed", words(&fixed)).take("coded", 0);
        expected.push(coded);
    }
    assert_same(&bench.run().iter().map(|reply| reply.bytes(1)).collect::<Vec<_>>(), &expected);
}

#[test]
#[ignore = "builds a design"]
fn the_huffman_decoder_agrees_with_the_model_on_every_word_and_on_garbage() {
    let mut dice = Dice::new(82);
    let mut cases: Vec<Vec<u8>> = with_every_word(&mut dice).into_iter().map(|[_, coded]| coded).collect();
    // Random bits make 256 words in about 210 bytes. The challenge's padding is the verifier's to check.
    for _ in 0..12 {
        let garbage = [vec![0; 26], dice.bytes(N + 300)].concat();
        for (len, mask) in (730..770).flat_map(|len| [0xFF, 0xF0, 0x80].map(|mask| (len, mask))) {
            cases.push([&garbage[..len - 1], &[garbage[len - 1] & mask]].concat());
        }
    }
    let mut bench = Bench::new("huffman_decoder");
    for (number, coded) in cases.iter().enumerate() {
        bench.then(&format!("stall {}", number % 2 * 40)).feed_bytes("coded", coded);
        bench.take("fixed", 13 + N).take("verdict", 1);
    }
    let found: Vec<_> =
        bench.run().chunks(2).map(|pair| (pair[1].values == [1]).then(|| pair[0].bytes(2))).collect();
    let expected = cases.iter().map(|coded| encode(I, Form::Fixed, &decode(I, Form::Huffman, coded)?));
    assert_same(&found, &expected.collect::<Vec<_>>());
    assert!(found[64..].iter().flatten().count() >= 5);
}
