//! The signs that BLISS-B gives the rotations of the key.

use avrct_kernels::bliss::keys::dot;
use avrct_kernels::bliss::{B_I, N};

use super::device::{Device, GREEDY, SCHEMES, words};
use super::signatures::keys;
use crate::chip::Dice;

/// The model takes whole inner products, and the chip looks them up.
#[test]
fn the_product_is_the_models_and_never_passes_p_max() {
    let (mut device, mut dice) = (Device::new(SCHEMES[GREEDY].plan), Dice::new(30));
    device.guarded = true;
    for keys in [1, 2].map(|seed| keys(B_I, seed)) {
        for case in 0..12 {
            // The first cases have the distances 1, 255, 256, 257 and 511, each way round.
            let mut indices = if case < 2 { vec![0, 256, 511, 255, 257, 1] } else { Vec::new() };
            while indices.len() < B_I.kappa {
                let index = dice.below(N as u32);
                indices.extend((!indices.contains(&index)).then_some(index));
            }
            if case % 2 == 1 {
                indices.reverse();
            }
            let expected = keys.secret.product(B_I, &indices);
            assert!(dot(&expected, &expected) <= 17_825);

            device.free_all();
            let [shifts, product] = [device.room(2 * B_I.kappa), device.room(2 * N)];
            let key = device.put(&keys.bytes[1]);
            let indices = device.put(&words(&Vec::from_iter(indices.into_iter().map(i32::from))));
            device.call("bliss_choose_signs", &[shifts, indices, key + 1040]);
            for (negate, sign) in [(0, 1), (1, -1)] {
                device.call("bliss_sparse_multiply", &[product, key, shifts, negate]);
                let interleaved = (0..2 * N).map(|i| sign * expected[i % 2 * N + i / 2]);
                assert_eq!(device.get_bytes(product, 2 * N), interleaved.collect::<Vec<_>>());
            }
        }
    }
}
