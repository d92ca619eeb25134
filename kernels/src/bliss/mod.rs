//! BLISS (Ducas, Durmus, Lepoint and Lyubashevsky, CRYPTO 2013): its parameter sets, a reference
//! model, and the numbers behind the firmware's tables.

pub mod encoding;
pub mod keys;
pub mod precise;
pub mod scheme;

use crate::ring::{IIA, Ring};

/// The ring of every set, which BLISS shares with RLWEenc-IIa.
pub const RING: Ring = IIA;
/// The number of coefficients.
pub const N: usize = RING.n;
/// The prime modulus.
pub const Q: i32 = RING.q as i32;

/// A parameter set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Set {
    /// From 1 to 4.
    pub number: u8,
    /// The entries of f, and of g, that are 1 or -1.
    pub ones: usize,
    /// The coefficients that are 2 or -2.
    pub twos: usize,
    /// The standard deviation of the masks, in hundredths.
    pub sigma_hundredths: u32,
    /// The rejection parameter alpha, in hundredths.
    pub alpha_hundredths: u32,
    /// The ones in a challenge.
    pub kappa: usize,
    /// The low bits d that rounding drops.
    pub dropped_bits: u32,
    /// The largest N_kappa that a key may have.
    pub max_n_kappa: i32,
    /// The bound B2.
    pub euclidean_norm: i32,
    /// The bound B-infinity.
    pub max_norm: i32,
    /// The k of the convolution x1 + k x2: the largest that the smoothing condition allows.
    pub multiplier: u32,
    /// Whether the signer chooses the signs in S c greedily, as BLISS-B does.
    pub is_greedy: bool,
}

/// BLISS-I.
pub const I: Set = Set {
    number: 1,
    ones: 154,
    twos: 0,
    sigma_hundredths: 21573,
    alpha_hundredths: 100,
    kappa: 23,
    dropped_bits: 10,
    max_n_kappa: 46478,
    euclidean_norm: 12872,
    max_norm: 2100,
    multiplier: 11,
    is_greedy: false,
};

/// BLISS-B-I (Ducas, Accelerating BLISS, 2014). Its signatures verify as those of BLISS-I.
pub const B_I: Set = Set { is_greedy: true, ..I };

/// BLISS-II.
pub const II: Set = Set {
    number: 2,
    sigma_hundredths: 10786,
    alpha_hundredths: 50,
    euclidean_norm: 11074,
    max_norm: 1563,
    multiplier: 8,
    ..I
};

/// BLISS-III.
pub const III: Set = Set {
    number: 3,
    ones: 216,
    twos: 16,
    sigma_hundredths: 25054,
    alpha_hundredths: 70,
    kappa: 30,
    dropped_bits: 9,
    max_n_kappa: 128_624,
    euclidean_norm: 10206,
    max_norm: 1760,
    multiplier: 12,
    is_greedy: false,
};

/// BLISS-IV.
pub const IV: Set = Set {
    number: 4,
    ones: 231,
    twos: 31,
    sigma_hundredths: 27193,
    alpha_hundredths: 55,
    kappa: 39,
    dropped_bits: 8,
    max_n_kappa: 244_668,
    euclidean_norm: 9901,
    max_norm: 1613,
    multiplier: 13,
    is_greedy: false,
};

/// The four of BLISS.
pub const SETS: [Set; 4] = [I, II, III, IV];

impl Set {
    /// The standard deviation of the masks.
    pub fn sigma(self) -> f64 {
        f64::from(self.sigma_hundredths) / 100.0
    }

    /// The mean number of attempts, M = exp(K / (2 sigma^2)).
    pub fn repetitions(self) -> f64 {
        let (variance, alpha_squared) = (self.sigma_hundredths.pow(2), self.alpha_hundredths.pow(2));
        let fraction = f64::from(variance % alpha_squared) / f64::from(alpha_squared);
        ((f64::from(self.norm_ceiling()) + fraction) / (2.0 * self.sigma().powi(2))).exp()
    }

    /// K = sigma^2 / alpha^2, rounded down: the largest |S c|^2 that the rejection step can hide.
    /// BLISS-B has its P_max here. The firmware keeps the fraction of K, which is in its tables.
    pub fn norm_ceiling(self) -> u32 {
        if self.is_greedy {
            (self.kappa * (5 * self.ones + 5)) as u32
        } else {
            self.sigma_hundredths.pow(2) / self.alpha_hundredths.pow(2)
        }
    }

    /// The modulus of rounded values.
    pub fn p(self) -> i32 {
        (2 * Q) >> self.dropped_bits
    }

    /// The bits that a rounded value takes in the hash's input.
    pub fn p_bits(self) -> u32 {
        self.p().ilog2() + 1
    }

    /// The bits of a fixed-length word that z1 leaves to the hint.
    pub fn hint_bits(self) -> u32 {
        14 - self.max_norm.ilog2()
    }

    /// What the firmware adds to each entry of f and g to make it a nibble.
    pub fn key_bias(self) -> i32 {
        if self.twos == 0 { 1 } else { 2 }
    }
}
