//! Honest signatures, across the engine, the AVR and the model.

use std::process::Command;

use avrct_kernels::bliss::encoding::{decode, encode};
use avrct_kernels::bliss::keys::dot;
use avrct_kernels::bliss::scheme::{self, recommit};
use avrct_kernels::bliss::{I, N, Q, Set};
use avrct_kernels::stream::Stream;

use super::bench::{Bench, Reply, assert_same, edited, script_of, words};
use super::engine::{BERNOULLI, Claim, ENGINES, Engine, ONE_CORE};
use crate::bliss::batches::mean;
use crate::bliss::device::{Device, Scheme};
use crate::bliss::signatures::{Keys, keys};
use crate::bliss::statistics::{Signed, assert_as_in_theory, attempts_match, response_hides_the_key};
use crate::bliss::theory::is_near;
use crate::chip::Dice;
use crate::support::repository;

/// They put the end of the message, and of each set's commitment after it, around a block's end.
const LENGTHS: [usize; 15] = [0, 1, 23, 24, 64, 87, 88, 95, 96, 134, 135, 136, 137, 272, 900];

fn messages(lengths: &[usize]) -> Vec<Vec<u8>> {
    lengths.iter().zip(0..).map(|(&len, seed)| Dice::new(seed).bytes(len)).collect()
}

#[test]
#[ignore = "builds every signer"]
fn the_avr_and_the_model_accept_the_engines_signatures() {
    for engine in ENGINES.into_iter().chain([BERNOULLI, ONE_CORE]) {
        let (keys, messages) = (keys(engine.scheme().set, 3), messages(&LENGTHS));
        let mut device = Device::new(engine.scheme().plan);
        for stalls in [0, 40, 90] {
            let signatures = engine.signatures(&engine.signing(&keys, &[4; 16], &messages, stalls).run());
            assert_eq!(signatures.len(), messages.len());
            for (message, signature) in messages.iter().zip(&signatures) {
                assert!(device.verify(&keys.bytes[0], message, signature), "{}", engine.signer);
                assert!(engine.model_accepts(&keys.public, message, signature), "{}", engine.signer);
            }
        }
    }
}

#[test]
#[ignore = "builds every verifier"]
fn the_engine_accepts_the_signatures_of_the_avr_and_the_model() {
    for engine in ENGINES {
        let Scheme { set, form, plan } = engine.scheme();
        let (mut device, mut seed, mut random) = (Device::new(plan), vec![5; 16], Stream::new(&[6; 16]));
        let (pairs, mut claims) = ([keys(set, 3), keys(set, 4)], Vec::new());
        for (message, keys) in messages(&LENGTHS).into_iter().zip(pairs.iter().cycle()) {
            let modelled = scheme::sign(set, (&keys.secret, &keys.public), &message, &mut random);
            for signature in
                [device.sign(&keys.bytes, &message, &mut seed), encode(set, form, &modelled).unwrap()]
            {
                claims.push(Claim { key: keys.bytes[0].clone(), message: message.clone(), signature });
            }
        }
        for stalls in [0, 40, 90] {
            assert_same(&engine.verdicts(&claims, stalls), &vec![true; claims.len()]);
        }
    }
}

const BATCH: usize = 1000;

fn batch(engine: Engine, keys: &Keys, script: Command) -> Vec<Signed> {
    let (Scheme { set, form, .. }, messages) = (engine.scheme(), messages(&[64; BATCH]));
    let replies = engine.signing(keys, &[7; 16], &messages, 0).run_with(script, &[]);
    let mut attempts_before = 0;
    let signed = |((bytes, message), pair): ((Vec<u8>, Vec<u8>), &[Reply])| {
        let (signature, total) = (decode(set, form, &bytes).unwrap(), pair[1].values[0]);
        assert!(scheme::verify(set, &keys.public, &message, &signature));
        let attempts = total - std::mem::replace(&mut attempts_before, total);
        Signed { signature, secret: keys.secret.clone(), attempts }
    };
    engine.signatures(&replies).into_iter().zip(messages).zip(replies.chunks(2)).map(signed).collect()
}

/// Whether S c is subtracted as often as added. If not, z1 leans towards s1 c.
fn is_bimodal(set: Set, batch: &[Signed]) -> bool {
    let projection = |Signed { signature, secret, .. }: &Signed| {
        let v1 = &secret.times(&signature.indices)[..N];
        f64::from(dot(&signature.z1, v1)) / f64::from(dot(v1, v1)).sqrt()
    };
    is_near(mean(batch.iter().map(projection)), 0.0, set.sigma(), batch.len())
}

#[test]
#[ignore = "simulates 5,000 signatures"]
fn attempts_and_responses_match_the_theory() {
    for engine in ENGINES.into_iter().chain([BERNOULLI]) {
        let (set, keys) = (engine.scheme().set, keys(engine.scheme().set, 1));
        let batch = batch(engine, &keys, Command::new(repository("scripts/rtl")));
        assert_as_in_theory(set, &batch, engine.signer);
        assert!(is_bimodal(set, &batch), "{}", engine.signer);

        // Masks that served twice would give the key away. They would show as responses that are alike.
        for (signed, later) in batch.iter().zip(&batch[1..]).chain(batch.iter().zip(&batch[2..])) {
            let pairs = signed.signature.z1.iter().zip(&later.signature.z1);
            assert!(pairs.filter(|(a, b)| a.abs_diff(**b) < 20).count() < 64);
        }
        let at_the_wrap = |value: &i32| !(2..2 * Q - 2).contains(value);
        assert!(batch.iter().any(|signed| recommit(&keys.public, &signed.signature).iter().any(at_the_wrap)));
    }
}

/// Their signatures still verify, so only these statistics can tell.
#[test]
#[ignore = "builds two faulty signers"]
fn a_signer_without_the_rejection_step_or_the_random_sign_fails_them() {
    let (engine, set) = (ENGINES[2], ENGINES[2].scheme().set);
    let faulty =
        |old, new| batch(engine, &keys(set, 1), script_of(&edited("kernels/rtl/src/sign.sv", old, new)));
    let careless = faulty("is_accepted && is_short", "(is_accepted || is_short) && is_short");
    assert!(!attempts_match(set, &careless) && !response_hides_the_key(set, &careless));
    assert!(!is_bimodal(set, &faulty(".negate(coins[0])", ".negate(1'b0)")));
}

#[test]
#[ignore = "builds a signer"]
fn a_response_that_is_too_long_makes_the_signer_start_again() {
    // About half of all responses are longer than this.
    let (engine, bound, messages) = (ENGINES[0], 10_700, messages(&[64; 30]));
    let copy = edited("kernels/rtl/rom/parameters.svh", "12872", &bound.to_string());
    let bench = engine.signing(&keys(I, 1), &[8; 16], &messages, 0);
    let longest = |replies: Vec<Reply>| {
        let norm = |bytes: &Vec<u8>| decode(I, engine.scheme().form, bytes).unwrap().square_norm(I);
        engine.signatures(&replies).iter().map(norm).max().unwrap()
    };
    assert!(longest(bench.run()) > bound * bound);
    assert!(longest(bench.run_with(script_of(&copy), &[])) <= bound * bound);
}

#[test]
#[ignore = "watches a port for 20,000 cycles"]
fn nothing_shows_on_the_port_before_a_signature_and_a_bad_key_signs_nothing() {
    const CYCLES: usize = 10_000;
    let keys = keys(I, 1);
    let watch = |public: &[u8]| {
        let mut bench = Bench::new("sign");
        bench.feed("public_key", words(public)).feed_bytes("secret_key", &keys.bytes[1]).then("flush");
        bench.feed_seed(&[9; 16]).feed_message(b"message");
        bench.then(&"get signature_valid; get signature_data; tick 1;".repeat(CYCLES)).values()
    };
    let seen = watch(&keys.bytes[0]);
    let first = seen.iter().position(|&value| value != 0).unwrap();
    assert!(first % 2 == 0 && first > 8000, "data at {first}");
    assert_same(&watch(&[&(Q as u16).to_le_bytes(), &keys.bytes[0][2..]].concat()), &[0; 2 * CYCLES]);
}

/// The area is that of what Yosys reads, and its SystemVerilog differs from Verilator's in places.
#[test]
#[ignore = "builds nine netlists"]
fn what_yosys_reads_behaves_as_what_verilator_reads() {
    let messages = messages(&[64, 0, 200]);
    let agreed = |bench: Bench| {
        let replies = bench.run();
        assert!(bench.run_with(Command::new(repository("scripts/rtl")), &["--netlist"]) == replies);
        replies
    };
    agreed(BERNOULLI.signing(&keys(I, 1), &[10; 16], &messages, 0));
    for engine in ENGINES {
        let keys = keys(engine.scheme().set, 1);
        let signatures = engine.signatures(&agreed(engine.signing(&keys, &[10; 16], &messages, 0)));
        let claim = |signature| Claim { key: keys.bytes[0].clone(), message: messages[0].clone(), signature };
        let replies = agreed(engine.verifying(&signatures.into_iter().map(claim).collect::<Vec<_>>(), 0));
        assert_eq!(replies.iter().map(|reply| reply.values[0]).collect::<Vec<_>>(), [1, 0, 0]);
    }
}
