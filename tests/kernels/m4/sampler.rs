//! The random streams and both samplers, against their models and their distribution.

use avrct_kernels::ring::{IA, Ring};
use avrct_kernels::stream::Stream;
use avrct_kernels::{gaussian, m4, sampler, sources};
use rand_chacha::ChaCha20Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use rayon::prelude::*;

use crate::chip::{Chip, Dice, RINGS, polys};
use crate::support::distribution::{assert_fits, bell, noise_sigma};

fn chacha20(seed: &[u8]) -> impl Iterator<Item = u32> + use<> {
    let mut generator = ChaCha20Rng::from_seed([seed, &[0; 16]].concat().try_into().unwrap());
    std::iter::repeat_with(move || generator.next_u32())
}

fn bytes_of(words: impl IntoIterator<Item = u32>) -> Vec<u8> {
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}

/// The noise that a variant must draw, from one step to the next.
pub struct Noise {
    ring: Ring,
    is_tuned: bool,
    words: Box<dyn Iterator<Item = u32>>,
}

impl Noise {
    /// Gives a chip that has drawn nothing yet a seed, and its generator the same.
    pub fn seed(chip: &mut Chip, dice: &mut Dice) -> Self {
        let (seed, is_tuned) = (dice.bytes(16), chip.variant() == "tuned");
        chip.write("seed", &seed);
        chip.seed_noise(&seed);
        let mut stream = Stream::new(&seed);
        let blocks = std::iter::repeat_with(move || u128::from_le_bytes(stream.block()));
        let generated = blocks.flat_map(|block| [0, 32, 64, 96].map(|shift| (block >> shift) as u32));
        let words: Box<dyn Iterator<Item = u32>> =
            if is_tuned { Box::new(chacha20(&seed)) } else { Box::new(generated) };
        Self { ring: chip.ring, is_tuned, words }
    }

    pub fn next<const POLYS: usize>(&mut self) -> [Vec<i32>; POLYS] {
        if !self.is_tuned {
            return std::array::from_fn(|_| m4::pooled_knuth_yao(self.ring, &mut self.words));
        }
        let samples = m4::bitsliced(self.ring, &mut self.words, POLYS);
        std::array::from_fn(|index| samples[index * self.ring.n..][..self.ring.n].to_vec())
    }
}

#[test]
fn chacha20_gives_the_standards_stream_from_call_to_call() {
    let data = "[data]\nseed.len = 16\nout.len = 192";
    let fresh = Chip::custom_m4(IA, &["m4/chacha20.S"], data, &["random_blocks(&out, &seed, 3)"]);
    let mut chip = fresh.clone();
    chip.step("random_blocks");
    // RFC 8439, A.1, vectors 1 and 2.
    assert_eq!(hex::encode(&chip.read("out")[..16]), "76b8e0ada0f13d90405d6ae55386bd28");
    assert_eq!(hex::encode(&chip.read("out")[64..80]), "9f07e7be5551387a98ba977c732d080d");

    let (mut chip, seed) = (fresh, Dice::new(1).bytes(16));
    let mut words = chacha20(&seed);
    chip.write("seed", &seed);
    for _ in 0..100 {
        chip.step("random_blocks");
        assert_eq!(chip.read("out"), bytes_of(words.by_ref().take(48)));
    }
}

#[test]
fn the_bitsliced_sampler_is_right_for_every_draw_and_sign() {
    // An odd step visits every value, and gives neighbouring lanes unlike ones.
    let cases: Vec<u32> = (0..1u32 << 17).map(|index| index.wrapping_mul(40_503) % (1 << 17)).collect();
    let plane = |group: &[u32], bit: u32| -> u32 {
        group.iter().enumerate().map(|(index, case)| (case >> bit & 1) << m4::lane(index)).sum()
    };
    RINGS.into_par_iter().for_each(|ring| {
        let data = format!("{}signs.len = {}", polys(ring, &["poly"]), ring.n / 8);
        let mut chip = Chip::custom_m4(ring, &["m4/noise.S"], &data, &["noise_from_bits(&poly, &signs)"]);
        let thresholds = gaussian::thresholds(ring, 16);
        let sample = |case: &u32| {
            sampler::signed(sampler::magnitude(&thresholds, (case & 0xFFFF).into()), case >> 16 == 1) as u16
        };
        for cases in cases.chunks(ring.n) {
            let planes = cases.chunks(32).flat_map(|group| (0..16).map(move |bit| plane(group, bit)));
            chip.write("poly", &bytes_of(planes));
            chip.write("signs", &bytes_of(cases.chunks(32).map(|group| plane(group, 16))));
            chip.step("noise_from_bits");
            assert_eq!(chip.read_words("poly"), cases.iter().map(sample).collect::<Vec<_>>());
        }
    });
}

/// A run of ones keeps a walk going, so these words end walks in every part of the matrix.
#[test]
fn knuth_yao_is_right_on_long_walks() {
    RINGS.into_par_iter().for_each(|ring| {
        let sources = ["../../tests/kernels/m4/scripted_rng.c", "m4/paper_tables.S"];
        let data = format!("{}words.len = {}", polys(ring, &["poly"]), 20 * ring.n);
        let mut chip = Chip::custom_m4(ring, &sources, &data, &["sample_scripted(&poly, &words)"]);
        let (mut dice, mut magnitudes) = (Dice::new(2), std::collections::BTreeSet::new());
        for _ in 0..4096 / ring.n {
            let mut bits = Vec::new();
            while bits.len() < 31 * 5 * ring.n {
                bits.extend(vec![1; dice.below(120).into()]);
                bits.extend((0..12).map(|_| u32::from(dice.below(2))));
            }
            let word = |bits: &[u32]| bits.iter().rev().fold(0, |word, bit| word << 1 | bit);
            let words: Vec<u32> = bits.chunks(31).take(5 * ring.n).map(word).collect();
            chip.write("words", &bytes_of(words.clone()));
            chip.step("sample_scripted");
            let expected = m4::pooled_knuth_yao(ring, &mut words.into_iter());
            assert_eq!(chip.read_words("poly"), ring.lift(&expected));
            magnitudes.extend(expected.iter().map(|sample| sample.abs()));
        }
        assert!((0..=45).all(|magnitude| magnitudes.contains(&magnitude)), "{magnitudes:?}");
    });
}

/// De Clercq et al. (2015), III-B: leaving out zero words saves 38 of 218. The tables stand for 13 more.
#[test]
fn the_matrix_lacks_as_many_words_as_published() {
    let (_, table) = sources().into_iter().find(|(path, _)| path == "tables/m4_paper.inc").unwrap();
    let short_columns = format!("knuth_yao_short_columns_list each\n    \\each {}\n", 218 - 180 - 13);
    assert!(String::from_utf8_lossy(table).split("#elif").next().unwrap().contains(&short_columns));
}

#[test]
fn both_samplers_match_their_models_and_have_their_distribution() {
    Chip::all("m4-ops").into_par_iter().for_each(|mut chip| {
        let (ring, mut samples) = (chip.ring, Vec::new());
        let mut noise = Noise::seed(&mut chip, &mut Dice::new(3));
        while samples.len() < 1 << 18 {
            let [expected] = noise.next();
            let as_signed = expected.iter().map(|&sample| sample as u16).collect();
            chip.step("sample");
            assert_eq!(
                chip.read_words("noise"),
                if noise.is_tuned { as_signed } else { ring.lift(&expected) }
            );
            samples.extend(expected);
        }
        assert_fits(&chip.title(), &samples, noise_sigma(ring), bell(noise_sigma(ring)));
    });
}
