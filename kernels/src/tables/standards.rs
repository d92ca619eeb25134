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

    fn forward(&self) -> Vec<u64> {
        (1..self.count).map(|i| self.power(self.zeta, self.bit_reverse(i))).collect()
    }

    /// The twiddles for b - a, the last one scaled, and then the scale: 2^`bits` over the count.
    fn inverse(&self, bits: u32) -> Vec<u64> {
        let scale = self.power(2, (bits - self.count.ilog2()).into());
        let forward = self.forward();
        forward[1..].iter().rev().copied().chain([forward[0] * scale % self.q, scale]).collect()
    }
}

const FORWARD: &str = "For each block of each layer.";
const INVERSE: &str = "The same backwards, the last one times the scale, and then the scale.";

fn ml_kem() -> String {
    let pairs = (0..ML_KEM.count).map(|i| ML_KEM.power(ML_KEM.zeta, 2 * ML_KEM.bit_reverse(i) + 1));
    list("forward_twiddles", FORWARD, 16, ML_KEM.forward())
        + &list("inverse_twiddles", INVERSE, 16, ML_KEM.inverse(16))
        + &list("pair_twiddles", "The value of X^2 for each pair of coefficients.", 16, pairs)
}

fn ml_dsa() -> String {
    list("forward_twiddles", FORWARD, 8, ML_DSA.forward())
        + &list("inverse_twiddles", INVERSE, 8, ML_DSA.inverse(24))
}

pub(super) fn files() -> [(&'static str, String); 2] {
    [("mlkem_twiddles.inc", ml_kem()), ("mldsa_twiddles.inc", ml_dsa())]
}
