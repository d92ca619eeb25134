//! The transforms of both variants against their definition, and their products against the schoolbook's.

use avrct_kernels::m4;
use avrct_kernels::ring::Poly;
use rayon::prelude::*;

use crate::chip::{Chip, Dice};

/// The NTT in the order of this chip's variant.
pub fn transform(chip: &Chip, poly: &[u16]) -> Poly {
    if chip.variant() == "tuned" { chip.ring.ntt(poly) } else { m4::interleaved_ntt(chip.ring, poly) }
}

#[test]
fn every_operation_matches_its_definition() {
    Chip::all("m4-ops").into_par_iter().for_each(|mut chip| {
        let (ring, title, mut dice) = (chip.ring, chip.title(), Dice::new(4));
        let mut inputs = dice.extremes([0, ring.reduce(-1)], ring.n);
        inputs.extend((0..8).map(|_| dice.poly(ring)));
        for three in inputs.chunks_exact(3) {
            let transforms: Vec<Poly> = three.iter().map(|poly| transform(&chip, poly)).collect();
            chip.write_words("three", &three.concat());
            chip.step("parallel-ntt");
            assert_eq!(chip.read_words("three"), transforms.concat(), "{title}");

            chip.write_words("poly", &three[0]);
            chip.step("ntt");
            assert_eq!(chip.read_words("poly"), transforms[0], "{title}");

            chip.write_words("poly", &three[1]);
            chip.step("inverse-ntt");
            let inverse = chip.read_words("poly");
            assert!(inverse.iter().all(|&value| u32::from(value) < ring.q), "{title}");
            assert_eq!(transform(&chip, &inverse), three[1], "{title}");

            chip.write_words("poly", &three[0]);
            chip.write_words("factor", &three[2]);
            chip.step("multiply");
            assert_eq!(chip.read_words("poly"), ring.multiply(&three[0], &three[2]), "{title}");
            assert_eq!(chip.read_words("factor"), transforms[2], "{title}");
        }
    });
}
