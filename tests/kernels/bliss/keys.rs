//! Key generation.

use avrct_kernels::bliss::keys::{Flaw, generate};
use avrct_kernels::bliss::{IV, N, Q, RING};

use super::device::{Device, GREEDY, SCHEMES, SET_FOUR, each_set};

#[test]
fn the_device_keeps_the_same_candidates_as_the_model() {
    let mut all_flaws = Vec::new();
    for scheme in each_set().into_iter().chain([SCHEMES[GREEDY]]) {
        let (set, mut device) = (scheme.set, Device::new(scheme.plan));
        for number in 0..12 {
            let seed = u128::to_le_bytes(100 * u128::from(set.number) + number);
            let (secret, public, flaws) = generate(set, &seed);
            assert!(device.keygen(&seed) == [public.to_bytes(), secret.to_bytes(set)], "{set:?} {number}");
            all_flaws.extend(flaws);

            for poly in [&secret.f, &secret.g] {
                let count = |size| poly.iter().filter(|value| value.abs() == size).count();
                assert_eq!([count(1), count(2), count(0)], [set.ones, set.twos, N - set.ones - set.twos]);
            }
            // The key equation: a1 s1 + (q - 2) s2 = q modulo 2q, where a1 = 2 a_q.
            let [s1, s2] = secret.halves();
            for (j, &value) in RING.multiply(&public.0, &RING.lift(&s1)).iter().enumerate() {
                assert_eq!(
                    (2 * i32::from(value) + (Q - 2) * s2[j]).rem_euclid(2 * Q),
                    if j == 0 { Q } else { 0 }
                );
            }
        }
    }
    assert!(all_flaws.contains(&Flaw::TooLong) && all_flaws.contains(&Flaw::Singular));
}

/// Few seeds draw such a candidate; a search found this one.
#[test]
fn a_key_whose_product_could_overflow_a_byte_is_passed_over() {
    let seed = 259u128.to_le_bytes();
    let (secret, public, flaws) = generate(IV, &seed);
    assert!(flaws.contains(&Flaw::TooWide));
    assert!(Device::new(SCHEMES[SET_FOUR].plan).keygen(&seed) == [public.to_bytes(), secret.to_bytes(IV)]);
}
