//! The twiddles of ML-KEM (FIPS 203) and ML-DSA (FIPS 204).

use super::list;

/// A ring's modulus, and a root of unity whose order is twice the number of twiddles.
struct Roots {
    q: u64,
    zeta: u64,
    count: u64,
}

const ML_KEM: Roots = Roots { q: 3329, zeta: 17, count: 128 };
const ML_DSA: Roots = Roots { q: 8_380_417, zeta: 1753, count: 256 };

impl Roots {
    fn power(&self, base: u64, exponent: u64) -> u64 {
        (0..exponent).fold(1, |product, _| product * base % self.q)
    }

    fn bit_reverse(&self, i: u64) -> u64 {
        i.reverse_bits() >> (u64::BITS - self.count.ilog2())
    }

    fn twiddle(&self, i: u64) -> u64 {
        self.power(self.zeta, self.bit_reverse(i))
    }

    /// The transform's twiddles and its inverse's, for the blocks in this order.
    /// The inverse multiplies by 2^`bits` too, to undo a Montgomery product.
    fn lists(&self, order: impl Iterator<Item = u64>, bits: u32) -> String {
        let forward: Vec<u64> = order.map(|i| self.twiddle(i)).collect();
        let scale = self.power(2, (bits - self.count.ilog2()).into());
        let inverse = forward[1..].iter().rev().copied().chain([forward[0] * scale % self.q, scale]);
        let about = "The same backwards, the last one times the scale, and then the scale.";
        list("forward_twiddles", "For each block of each pass.", 8, &forward)
            + &list("inverse_twiddles", about, 8, inverse)
    }
}

/// Three passes of two layers each, and then one of the last layer.
fn ml_kem() -> String {
    let merged =
        [1, 4, 16].into_iter().flat_map(|first| first..2 * first).flat_map(|i| [i, 2 * i, 2 * i + 1]);
    let pairs = (0..ML_KEM.count).map(|i| ML_KEM.power(ML_KEM.zeta, 2 * ML_KEM.bit_reverse(i) + 1));
    ML_KEM.lists(merged.chain(64..128), 16)
        + &list("pair_twiddles", "The value of X^2 for each pair of coefficients.", 8, pairs)
}

fn ml_dsa() -> String {
    ML_DSA.lists(1..ML_DSA.count, 24)
}

pub(super) fn files() -> [(&'static str, String); 2] {
    [("mlkem_twiddles.inc", ml_kem()), ("mldsa_twiddles.inc", ml_dsa())]
}
