//! Key generation from the definitions. It draws the same candidates from a seed as the firmware.

use super::{N, RING, Set};
use crate::ring::Poly;
use crate::stream::Stream;

/// The secret S = (s1, s2) = (f, 2 g + 1).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SecretKey {
    /// s1.
    pub f: Vec<i32>,
    /// Half of s2 - 1.
    pub g: Vec<i32>,
}

/// The coefficients of a_q = s2 / s1 modulo q.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PublicKey(pub Poly);

/// Why a candidate is not a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flaw {
    /// N_kappa is too large.
    TooLong,
    /// Some challenge would take a coefficient of s2 c out of a signed byte.
    TooWide,
    /// f has no inverse.
    Singular,
}

/// Coefficient `j` of x^`shift` times `poly`.
pub fn rotated(poly: &[i32], shift: usize, j: usize) -> i32 {
    if j >= shift { poly[j - shift] } else { -poly[N + j - shift] }
}

/// The inner product.
pub fn dot(a: &[i32], b: &[i32]) -> i32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn sum_of_largest(count: usize, values: impl Iterator<Item = i32>) -> i32 {
    let mut values: Vec<i32> = values.collect();
    values.select_nth_unstable_by(count, |a, b| b.cmp(a)).0.iter().sum()
}

impl SecretKey {
    fn draw(set: Set, bytes: &mut impl Iterator<Item = u8>) -> Self {
        let mut sparse = || {
            let mut poly = vec![0; N];
            for magnitude in [vec![1; set.ones], vec![2; set.twos]].concat() {
                let mut words =
                    std::iter::from_fn(|| Some(u16::from_le_bytes([bytes.next()?, bytes.next()?])));
                let word = words.find(|&word| poly[usize::from(word) % N] == 0).expect("an endless stream");
                poly[usize::from(word) % N] = if word & 512 == 0 { magnitude } else { -magnitude };
            }
            poly
        };
        Self { f: sparse(), g: sparse() }
    }

    /// s1 and s2.
    pub fn halves(&self) -> [Vec<i32>; 2] {
        [self.f.clone(), self.g.iter().enumerate().map(|(i, g)| 2 * g + i32::from(i == 0)).collect()]
    }

    /// s1 c, then s2 c, where c has ones at `indices`.
    pub fn times(&self, indices: &[u16]) -> Vec<i32> {
        let coefficient = |half: &[i32], j| indices.iter().map(|&i| rotated(half, i.into(), j)).sum();
        self.halves().iter().flat_map(|half| (0..N).map(move |j| coefficient(half, j))).collect()
    }

    /// What the signer adds to its masks: `times`, or with the signs of GreedySC for BLISS-B.
    pub fn product(&self, set: Set, indices: &[u16]) -> Vec<i32> {
        if !set.is_greedy {
            return self.times(indices);
        }
        indices.iter().fold(vec![0; 2 * N], |sum, &index| {
            let rotation = self.times(&[index]);
            let sign = if dot(&sum, &rotation) >= 0 { -1 } else { 1 };
            sum.iter().zip(rotation).map(|(sum, term)| sum + sign * term).collect()
        })
    }

    /// The first row of S^t S. Rotating both columns alike keeps their inner product.
    fn gram_row(&self) -> Vec<i32> {
        let unshifted = self.times(&[0]);
        (0..N as u16).map(|i| dot(&unshifted, &self.times(&[i]))).collect()
    }

    /// The sum of the kappa largest row sums of S^t S, each over the row's kappa largest entries.
    pub fn n_kappa(&self, set: Set) -> i32 {
        let by_distance = self.gram_row();
        let row_sum = |i: usize| sum_of_largest(set.kappa, (0..N).map(|j| by_distance[i.abs_diff(j)]));
        sum_of_largest(set.kappa, (0..N).map(row_sum))
    }

    fn public_key(&self, set: Set) -> Result<PublicKey, Flaw> {
        if !set.is_greedy && self.n_kappa(set) > set.max_n_kappa {
            return Err(Flaw::TooLong);
        }
        let widest = |j, sign: i32| sum_of_largest(set.kappa, (0..N).map(|i| sign * rotated(&self.g, i, j)));
        if (0..N).any(|j| 2 * widest(j, 1).max(widest(j, -1)) + 1 > i8::MAX.into()) {
            return Err(Flaw::TooWide);
        }
        let [s1, s2] = self.halves().map(|half| RING.ntt(&RING.lift(&half)));
        if s1.contains(&0) {
            return Err(Flaw::Singular);
        }
        let quotient: Poly = s1.iter().zip(s2).map(|(&s1, s2)| RING.times(s2, RING.power(s1, -1))).collect();
        Ok(PublicKey::from_transform(&quotient))
    }

    /// The firmware's form: -S, then S, with f in the low nibbles and g in the high ones.
    /// BLISS-B adds the first 16 bytes again, and half of the first row of S^t S with 0 for its start.
    pub fn to_bytes(&self, set: Set) -> Vec<u8> {
        let byte =
            |sign: i32, f: i32, g: i32| (sign * f + set.key_bias() + 16 * (sign * g + set.key_bias())) as u8;
        let mut bytes =
            [-1, 1].map(|sign| Vec::from_iter((0..N).map(|i| byte(sign, self.f[i], self.g[i])))).concat();
        if set.is_greedy {
            bytes.extend_from_within(..16);
            bytes.extend([0, 0]);
            bytes.extend(self.gram_row()[1..N / 2].iter().flat_map(|&entry| (entry as i16).to_le_bytes()));
        }
        bytes
    }
}

impl PublicKey {
    /// From the NTT in bit-reversed order, by interpolation.
    pub fn from_transform(values: &[u16]) -> Self {
        let psi = RING.psi();
        let powers: Poly = (0..2 * N).map(|i| RING.power(psi, -(i as i64))).collect();
        let term = |i: usize, j: usize| {
            i64::from(values[i]) * i64::from(powers[(2 * RING.bit_reverse(i) + 1) * j % (2 * N)])
        };
        let sums: Poly = (0..N).map(|j| RING.reduce((0..N).map(|i| term(i, j)).sum())).collect();
        Self(RING.scale(&sums, RING.power(N as u16, -1)))
    }

    /// The firmware's form: the NTT in bit-reversed order, as little-endian words.
    pub fn to_bytes(&self) -> Vec<u8> {
        RING.ntt(&self.0).into_iter().flat_map(u16::to_le_bytes).collect()
    }
}

/// A key pair, and the flaw of each candidate before it.
pub fn generate(set: Set, seed: &[u8]) -> (SecretKey, PublicKey, Vec<Flaw>) {
    let mut stream = Stream::new(seed);
    let (mut bytes, mut flaws) = (stream.bytes(), Vec::new());
    loop {
        let secret = SecretKey::draw(set, &mut bytes);
        match secret.public_key(set) {
            Ok(public) => return (secret, public, flaws),
            Err(flaw) => flaws.push(flaw),
        }
    }
}
