//! SHAKE256 on the chip.

use shake::{ExtendableOutput, Shake256, Update};

use super::device::{Device, FIXED, SCHEMES};
use crate::chip::Dice;

fn absorb(device: &mut Device, bytes: &[u8]) {
    let address = device.put(bytes);
    device.call("shake_absorb", &[address, bytes.len() as u16]);
}

fn squeeze(device: &mut Device, lanes: usize) -> Vec<u8> {
    let output = device.room(8 * lanes);
    device.call("shake_finish", &[]);
    for lane in 0..lanes as u16 {
        device.call("shake_squeeze", &[output + 8 * lane]);
    }
    device.get(output, 8 * lanes)
}

fn reference(message: &[u8], len: usize) -> Vec<u8> {
    Shake256::default().chain(message).finalize_boxed(len).into()
}

/// NIST's example values for messages of 0 and 1600 bits.
#[test]
fn shake_gives_the_standard_vectors() {
    for (message, expected) in [
        (&[][..], "46b9dd2b0ba88d13233b3feb743eeb243fcd52ea62b81b82b50c27646ed5762f"),
        (&[0xA3; 200], "cd8a920ed141aa0407a22d59288652e9d9f1a7ee0c1e7c1ca699424da84a904d"),
    ] {
        let mut device = Device::new(SCHEMES[FIXED].plan);
        device.call("shake_start", &[]);
        absorb(&mut device, message);
        assert_eq!(hex::encode(squeeze(&mut device, 4)), expected);
    }
}

#[test]
fn every_length_and_split_hashes_alike_over_several_blocks_of_output() {
    let (mut device, mut dice) = (Device::new(SCHEMES[FIXED].plan), Dice::new(1));
    for len in 0..300 {
        let message = dice.bytes(len);
        let (head, tail) = message.split_at(dice.below(len as u32 + 1).into());
        device.free_all();
        device.call("shake_start", &[]);
        absorb(&mut device, head);
        let snapshot = device.room(201);
        device.call("shake_save", &[snapshot]);
        assert_eq!(squeeze(&mut device, 1), reference(head, 8));
        device.call("shake_restore", &[snapshot]);
        absorb(&mut device, tail);
        assert_eq!(squeeze(&mut device, 36), reference(&message, 8 * 36), "{len}");
    }
}
