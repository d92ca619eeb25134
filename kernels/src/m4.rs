//! Models of what the Cortex-M4 kernels do their own way: their samplers, and the paper's order.

use crate::gaussian;
use crate::ring::{Poly, Ring};
use crate::sampler::{KNUTH_YAO_BITS, Walk, magnitude, signed};

/// The NTT as de Clercq et al. leave it: values k and k + n/2 side by side.
pub fn interleaved_ntt(ring: Ring, a: &[u16]) -> Poly {
    let values = ring.evaluate(a);
    (0..ring.n).map(|i| values[i / 2 + i % 2 * ring.n / 2]).collect()
}

/// Which bit of each of its words a sample takes, by its index among 32.
pub fn lane(index: usize) -> usize {
    index / 2 + index % 2 * 16
}

/// Our sampler, for `polys` polynomials: whole 16-word blocks with a sign for every sample, then
/// a block for each 32 samples, whose word i has bit i of their draws.
pub fn bitsliced(ring: Ring, words: &mut impl Iterator<Item = u32>, polys: usize) -> Vec<i32> {
    let thresholds = gaussian::thresholds(ring, 16);
    let groups = polys * ring.n / 32;
    let signs: Vec<u32> = words.take(groups.next_multiple_of(16)).collect();
    let mut samples = Vec::new();
    for signs in &signs[..groups] {
        let planes: Vec<u32> = words.take(16).collect();
        samples.extend((0..32).map(lane).map(|lane| {
            let draw = planes.iter().rev().fold(0, |draw, plane| draw << 1 | plane >> lane & 1);
            signed(magnitude(&thresholds, draw.into()), signs >> lane & 1 == 1)
        }));
    }
    samples
}

/// Knuth-Yao bit by bit, with no tables, on the low 31 bits of each word. Where a table of the
/// firmware needs more bits than are left of a word, those are lost.
pub fn pooled_knuth_yao(ring: Ring, words: &mut impl Iterator<Item = u32>) -> Vec<i32> {
    let rows = gaussian::probabilities(ring, KNUTH_YAO_BITS);
    let mut pool = Vec::new();
    let mut take = |count: usize| {
        if pool.len() < count {
            let word = words.next().expect("the generator has no end");
            pool = (0..31).map(|bit| word >> bit & 1 == 1).collect();
        }
        pool.drain(..count).collect::<Vec<bool>>()
    };
    let sample = |_| {
        let mut walk = Walk { distance: 0, column: 0 };
        let mut counts = [8, 5].into_iter().chain((13..KNUTH_YAO_BITS).map(|_| 1));
        let magnitude =
            counts.find_map(|count| take(count).into_iter().find_map(|bit| walk.descend(&rows, bit)));
        signed(magnitude.unwrap_or(0), take(1)[0])
    };
    (0..ring.n).map(sample).collect()
}
