//! Keccak, SHAKE256 and the choice of positions.

use avrct_kernels::bliss::N;
use avrct_kernels::bliss::scheme::challenge;
use avrct_kernels::rtl::SETS;
use shake::{ExtendableOutput, Shake256, Update};

use super::bench::{Bench, assert_same};
use crate::chip::Dice;

const RATE: usize = 136;

fn reference(message: &[u8], len: usize) -> Vec<u8> {
    Shake256::default().chain(message).finalize_boxed(len).into()
}

/// The second block of output depends on the whole state.
#[test]
#[ignore = "builds a design"]
fn keccak_permutes_in_225_cycles_and_keeps_a_copy() {
    let (mut bench, message) = (Bench::new("keccak"), Dice::new(60).bytes(RATE - 1));
    let task = |name: &str, cycles: u32| format!("set {name} 1; tick 1; set {name} 0; tick {cycles}");
    let read: String = (0..RATE).map(|place| format!("set position {place:x}; get state_byte;")).collect();
    bench.then(&task("clear", 9)).set("write", 1);
    for (place, &byte) in (0..).zip(message.iter().chain(&[0x9F])) {
        bench.set("position", place).set("added_byte", byte).then("tick 1");
    }
    bench
        .set("write", 0)
        .then(&task("permute", 224))
        .then("get busy; tick 1; get busy")
        .then(&task("save", 9));
    bench.then(&task("permute", 225)).then(&read).then(&task("restore", 9)).then(&read);
    let output = reference(&message, 2 * RATE);
    let expected = [&[1, 0], &output[RATE..], &output[..RATE]].concat();
    assert_same(&bench.values(), &expected.into_iter().map(u64::from).collect::<Vec<_>>());
}

#[test]
#[ignore = "builds a design"]
fn shake_gives_the_standard_vectors_and_hashes_every_length_and_split_alike() {
    let [start, absorb, save, restore, finish, squeeze] = [0, 1, 2, 3, 4, 5].map(|command: u16| command << 8);
    let (mut bench, mut dice, mut expected) = (Bench::new("shake"), Dice::new(61), Vec::new());
    let mut hash = |first: u16, bytes: &[u8], output: Vec<u8>| {
        let commands = [first].into_iter().chain(bytes.iter().map(|&byte| absorb | u16::from(byte)));
        bench.feed("command", commands.chain([save, finish]).chain(vec![squeeze; output.len()]));
        bench.take("digest", output.len());
        expected.push(output);
    };
    // NIST's example values for messages of 0 and 1600 bits.
    hash(
        start,
        &[],
        hex::decode("46b9dd2b0ba88d13233b3feb743eeb243fcd52ea62b81b82b50c27646ed5762f").unwrap(),
    );
    hash(
        start,
        &[0xA3; 200],
        hex::decode("cd8a920ed141aa0407a22d59288652e9d9f1a7ee0c1e7c1ca699424da84a904d").unwrap(),
    );
    for len in 0..300 {
        let message = dice.bytes(len);
        let (head, tail) = message.split_at(dice.below(len as u32 + 1).into());
        hash(start, head, reference(head, 8));
        hash(restore, tail, reference(&message, 2 * RATE + len % 2));
    }
    assert_same(&bench.run().iter().map(|reply| reply.bytes(1)).collect::<Vec<_>>(), &expected);
}

/// Most challenges draw an index twice, and skip it.
#[test]
#[ignore = "builds three designs"]
fn the_positions_are_the_models_for_each_attempt_on_a_message() {
    for set in SETS {
        let (mut bench, mut dice, mut expected) =
            (Bench::for_set("challenge", set), Dice::new(62), Vec::new());
        for len in 0..=RATE + 1 {
            let message = dice.bytes(len);
            bench.then(&format!("stall {}", len % 3 * 40)).feed_message(&message);
            for keeps_message in [1, 1, 0] {
                let rounded: Vec<i32> = (0..N).map(|_| dice.below(set.p() as u32).into()).collect();
                bench
                    .feed("rounded", rounded.clone())
                    .take("index", 0)
                    .feed("next", [keeps_message])
                    .then("flush");
                expected.extend(challenge(set, &message, rounded.into_iter()).into_iter().map(u64::from));
            }
        }
        assert_same(&bench.values(), &expected);
    }
}
