//! `scripts/rtl`, as a user runs it.

use std::process::Command;

use avrct_kernels::bliss::{I, III};
use serde_json::Value;

use super::bench::{edited, rtl, script_of};
use super::engine::{BERNOULLI, ENGINES, Engine};
use crate::bliss::device::Device;
use crate::bliss::forgeries::flipped;
use crate::bliss::signatures::keys;
use crate::support::manual::blocks;
use crate::support::{ended, repository};

const SEED: &str = "000102030405060708090a0b0c0d0e0f";

fn json(arguments: &[&[&str]]) -> Value {
    serde_json::from_str(&rtl(&arguments.concat()).expect(0).stdout).unwrap()
}

/// Under keys that the AVR made. Gives the cycles of the engine's signature, its attempts, and those of verifying.
fn exchange(engine: Engine, set: &str, sign_options: &[&str], verify_options: &[&str]) -> [u64; 3] {
    let (mut device, message) = (Device::new(engine.scheme().plan), [0xA7; 64]);
    let (made, known) = (device.keygen(&[1; 16]), keys(engine.scheme().set, 1));
    let [public, secret, text] = [&made[0][..], &made[1], &message].map(hex::encode);

    let signed = json(&[&["sign", set, &public, &secret, &text, SEED], sign_options]);
    let signature = hex::decode(signed["signature"].as_str().unwrap()).unwrap();
    assert!(device.verify(&made[0], &message, &signature));
    assert!(engine.model_accepts(&known.public, &message, &signature));

    let theirs = device.sign(&made, &message, &mut vec![2; 16]);
    // Hex as files hold it: a byte order mark, capitals and a line's end.
    let [honest, forged] = [theirs.clone(), flipped(&theirs, 4000)].map(|signature| {
        let signature = format!("\u{feff}{} \r\n", hex::encode_upper(signature));
        json(&[&["verify", set, &public, &text, &signature], verify_options])
    });
    assert!(honest["valid"] == true && forged["valid"] == false);
    [&signed["cycles"], &signed["attempts"], &honest["cycles"]].map(|count| count.as_u64().unwrap())
}

#[test]
fn a_signature_goes_each_way_between_the_engine_and_the_avr() {
    let [signing, attempts, verifying] = exchange(ENGINES[0], "i", &[], &[]);
    // The transforms of a product are 2,304 steps of two butterflies.
    assert!(attempts >= 1 && (2304 * attempts..7932 * attempts).contains(&signing), "{signing}");
    assert!((2304..4803).contains(&verifying), "{verifying}");
}

#[test]
#[ignore = "builds seven designs"]
fn each_set_and_option_exchanges_signatures_too() {
    exchange(ENGINES[1], "iii", &[], &[]);
    exchange(ENGINES[2], "iv", &[], &[]);
    exchange(ENGINES[3], "i", &["--huffman"], &["--huffman"]);
    exchange(BERNOULLI, "i", &["--bernoulli"], &[]);
}

#[test]
fn bad_input_gets_an_error_that_names_it() {
    let [[public, secret], [other_public, _], [_, other_secret]] =
        [keys(I, 1), keys(I, 2), keys(III, 1)].map(|keys| keys.bytes.map(hex::encode));
    let (signature, long) = ("00".repeat(1050), format!("{public}00"));
    let cases: [(&[&str], &str); 14] = [
        (&["sign", "i", &public[2..], &secret, "", SEED], "public key has the wrong length: 1023 bytes"),
        (&["sign", "i", &public, "", "", SEED], "secret key has the wrong length: 0 bytes"),
        (&["sign", "i", &public, &secret, "", "00"], "seed has the wrong length"),
        (&["sign", "i", &public, &secret, "hello", SEED], "message is not hex"),
        (&["sign", "i", &public, &other_secret, "", SEED], "not one of BLISS-I"),
        (&["sign", "i", &other_public, &secret, "", SEED], "does not belong"),
        (&["sign", "ii", &public, &secret, "", SEED], "invalid choice"),
        (&["verify", "i", &long, "", &signature], "public key has the wrong length: 1025 bytes"),
        (&["verify", "i", &public, "", &signature[1..]], "odd number of hex digits"),
        (&["verify", "i", &public, "", &signature[4..]], "1048 bytes, where it must have 1050"),
        (&["verify", "iv", &public, "", &signature], "1050 bytes, where it must have 1068"),
        (&["verify", "i", "--huffman", &public, "", "00"], "signature has the wrong length"),
        (&["verify", "iii", "--huffman", &public, "", &signature], "for set i only"),
        (&["bench", "sign", "SET=2"], "SET must be 1, 3 or 4"),
    ];
    for (arguments, complaint) in cases {
        let ended = rtl(arguments).expect(2).says(&[complaint]);
        assert!(ended.stdout.is_empty() && !ended.stderr.contains("Traceback"));
    }
}

#[test]
fn the_manuals_example_signs_and_verifies() {
    let example = blocks("docs/kernels/rtl.md", "sh").remove(0);
    let mut shell = Command::new("bash");
    ended(shell.args(["-ec", &example]).current_dir(repository(""))).expect(0).says(&["\"valid\": true"]);
}

#[test]
#[ignore = "lints twice"]
fn a_warning_in_the_design_or_the_bench_fails_the_lint() {
    for (file, old, new, warning) in [
        ("src/trivium.sv", "logic seeded;", "logic seeded, spare;", "Warning-UNUSED"),
        ("tools/bench.cpp", "void flush() {", "void flush() { int spare;", "unused-variable"),
    ] {
        let copy = edited(&format!("kernels/rtl/{file}"), old, new);
        ended(script_of(&copy).arg("lint")).expect(2).says(&[warning]);
    }
}
