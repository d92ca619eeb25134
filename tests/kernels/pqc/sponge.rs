//! The sponge at the rate of SHAKE128, read in whole blocks and in pieces. The tests of BLISS have
//! SHAKE256, and every vector of ML-KEM goes through both SHA-3 functions.

use shake::{ExtendableOutput, Shake128, Update};

use super::kem::KEMS;
use crate::chip::Dice;
use crate::device::Device;

#[test]
fn shake128_agrees_at_every_length_however_it_is_read() {
    let (mut device, mut dice) = (Device::new(KEMS[0].plan()), Dice::new(40));
    for len in 0..345 {
        let message = dice.bytes(len);
        let (split, head) = (dice.below(len as u32 + 1), 8 * dice.below(45));
        device.free_all();
        let [input, output] = [device.put(&message), device.room(352)];
        device.call("shake_start_at", &[168]);
        device.call("shake_absorb", &[input, split]);
        device.call("shake_absorb", &[input + split, len as u16 - split]);
        device.call("shake_finish", &[]);
        device.call("shake_read", &[output, head]);
        device.call("shake_read", &[output + head, 352 - head]);
        assert_eq!(
            device.get(output, 352)[..],
            Shake128::default().chain(&message).finalize_boxed(352)[..],
            "{len}"
        );
    }
}

#[test]
fn wipe_clears_exactly_its_bytes() {
    let mut device = Device::new(KEMS[0].plan());
    for len in (0..35).chain([255, 256, 257, 1000]) {
        device.free_all();
        let bytes = device.room(len + 2);
        device.call("wipe", &[bytes + 1, len as u16]);
        assert_eq!(device.get(bytes, len + 2), [vec![0xA5], vec![0; len], vec![0xA5]].concat());
    }
}
