//! The ring Z_q\[x\]/(x^n + 1), with its arithmetic written straight from the definitions.

/// A polynomial's coefficients, each in `[0, q)`.
pub type Poly = Vec<u16>;

/// A parameter set of Ring-LWE encryption (Göttert et al., CHES 2012).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ring {
    /// The number of coefficients.
    pub n: usize,
    /// The prime modulus.
    pub q: u32,
    /// The noise's width s = sigma * sqrt(2 pi), in hundredths.
    pub width_hundredths: u32,
}

/// RLWEenc-Ia.
pub const IA: Ring = Ring { n: 256, q: 7681, width_hundredths: 1131 };

/// RLWEenc-IIa.
pub const IIA: Ring = Ring { n: 512, q: 12289, width_hundredths: 1218 };

impl Ring {
    /// The representative of `value` in `[0, q)`.
    pub fn reduce(self, value: i64) -> u16 {
        value.rem_euclid(self.q.into()) as u16
    }

    /// The representative of `value` nearest to zero.
    pub fn centre(self, value: u16) -> i32 {
        let half = self.q as i32 / 2;
        (i32::from(value) + half) % self.q as i32 - half
    }

    /// `a * b` modulo q.
    pub fn times(self, a: u16, b: u16) -> u16 {
        (u32::from(a) * u32::from(b) % self.q) as u16
    }

    /// `base` to a power that may be negative.
    pub fn power(self, base: u16, exponent: i64) -> u16 {
        let exponent = exponent.rem_euclid(i64::from(self.q) - 1);
        (0..16).rev().fold(1, |result, bit| {
            let square = self.times(result, result);
            if exponent >> bit & 1 == 1 { self.times(square, base) } else { square }
        })
    }

    /// The smallest primitive 2n-th root of unity.
    pub fn psi(self) -> u16 {
        let minus_one = self.reduce(-1);
        (2..minus_one).find(|&root| self.power(root, self.n as i64) == minus_one).expect("2n divides q - 1")
    }

    /// `index` with its log2(n) bits in the opposite order.
    pub fn bit_reverse(self, index: usize) -> usize {
        index.reverse_bits() >> (usize::BITS - self.n.ilog2())
    }

    /// Entry `index` of the forward transform's twiddles: psi to the bit-reversed power.
    pub fn zeta(self, index: usize) -> u16 {
        self.power(self.psi(), self.bit_reverse(index) as i64)
    }

    /// The polynomial with these signed coefficients.
    pub fn lift(self, values: &[i32]) -> Poly {
        values.iter().map(|&value| self.reduce(value.into())).collect()
    }

    /// `a + b`.
    pub fn add(self, a: &[u16], b: &[u16]) -> Poly {
        a.iter().zip(b).map(|(&a, &b)| self.reduce(i64::from(a) + i64::from(b))).collect()
    }

    /// `factor * a`.
    pub fn scale(self, a: &[u16], factor: u16) -> Poly {
        a.iter().map(|&a| self.times(a, factor)).collect()
    }

    /// The schoolbook product modulo x^n + 1.
    pub fn multiply(self, a: &[u16], b: &[u16]) -> Poly {
        let mut sums = vec![0i64; 2 * self.n];
        for (i, &a) in a.iter().enumerate() {
            for (sum, &b) in sums[i..].iter_mut().zip(b) {
                *sum += i64::from(a) * i64::from(b);
            }
        }
        (0..self.n).map(|i| self.reduce(sums[i] - sums[i + self.n])).collect()
    }

    /// The values of `a` at psi, psi^3, psi^5 and so on: the NTT in natural order.
    pub fn evaluate(self, a: &[u16]) -> Poly {
        let psi = self.psi();
        let powers: Poly = (0..2 * self.n).map(|i| self.power(psi, i as i64)).collect();
        let value_at = |exponent: usize| {
            let power = |j: usize| i64::from(powers[(j * exponent) & (2 * self.n - 1)]);
            self.reduce(a.iter().enumerate().map(|(j, &a)| i64::from(a) * power(j)).sum())
        };
        (0..self.n).map(|i| value_at(2 * i + 1)).collect()
    }

    /// The NTT in bit-reversed order, as keys and ciphertexts hold it.
    pub fn ntt(self, a: &[u16]) -> Poly {
        let values = self.evaluate(a);
        (0..self.n).map(|i| values[self.bit_reverse(i)]).collect()
    }
}
