//! Signing and verification from the definitions, with schoolbook products and floating point.
//! The signer's randomness is its own: it shares no sampler and no table with the firmware.

use shake::{ExtendableOutput, Shake256, Update, XofReader};

use super::encoding::pack;
use super::keys::{PublicKey, SecretKey, dot};
use super::{N, Q, RING, Set};
use crate::stream::Stream;

/// zeta (q - 2) = 1 modulo 2q.
pub const ZETA: i32 = 18433;

/// A signature before it is encoded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature {
    /// Where c has its ones, in the order drawn.
    pub indices: Vec<u16>,
    /// z1.
    pub z1: Vec<i32>,
    /// The papers' z2-dagger, centred modulo p.
    pub hints: Vec<i32>,
}

impl Signature {
    /// The squared Euclidean norm of (z1, 2^d hints).
    pub fn square_norm(&self, set: Set) -> i64 {
        self.scaled(set).map(|value| i64::from(value).pow(2)).sum()
    }

    fn scaled(&self, set: Set) -> impl Iterator<Item = i32> {
        self.z1.iter().copied().chain(self.hints.iter().map(move |hint| hint << set.dropped_bits))
    }

    /// Whether it passes both norm checks.
    pub fn is_short(&self, set: Set) -> bool {
        self.scaled(set).all(|value| value.abs() <= set.max_norm)
            && self.square_norm(set) <= i64::from(set.euclidean_norm).pow(2)
    }
}

/// `value` modulo 2q, divided by 2^d and rounded to nearest, modulo p.
pub fn round(set: Set, value: i32) -> i32 {
    ((value.rem_euclid(2 * Q) + (1 << (set.dropped_bits - 1))) >> set.dropped_bits) % set.p()
}

/// What the verifier must add to the rounding of u - z2 to get that of u.
pub fn hint(set: Set, u: i32, z2: i32) -> i32 {
    (round(set, u) - round(set, u - z2) + set.p() / 2).rem_euclid(set.p()) - set.p() / 2
}

/// zeta a1 y1 + y2 modulo 2q, where a1 = 2 a_q.
pub fn commit(key: &PublicKey, y1: &[i32], y2: &[i32]) -> Vec<i32> {
    let product = RING.multiply(&key.0, &RING.lift(y1));
    product.iter().zip(y2).map(|(&r, y2)| (ZETA * 2 * i32::from(r) + y2).rem_euclid(2 * Q)).collect()
}

/// GenerateC: the first kappa distinct indices in SHAKE256 of the message and the rounded commitment.
pub fn challenge(set: Set, message: &[u8], rounded: impl Iterator<Item = i32>) -> Vec<u16> {
    let mut output = Shake256::default().chain(message).chain(pack(rounded, set.p_bits())).finalize_xof();
    let mut indices = Vec::new();
    while indices.len() < set.kappa {
        let mut word = [0; 2];
        output.read(&mut word);
        let index = u16::from_le_bytes(word) % N as u16;
        if !indices.contains(&index) {
            indices.push(index);
        }
    }
    indices
}

/// Completes a signature from the masks y1 and y2, in a row, with no rejection step and no norm check.
/// Also gives the probability with which the rejection step would keep it.
pub fn attempt(
    set: Set,
    (secret, public): (&SecretKey, &PublicKey),
    message: &[u8],
    y: &[i32],
    sign: i32,
) -> (Signature, f64) {
    let u = commit(public, &y[..N], &y[N..]);
    let indices = challenge(set, message, u.iter().map(|&u| round(set, u)));
    let v = secret.product(set, &indices);
    let z: Vec<i32> = y.iter().zip(&v).map(|(y, v)| y + sign * v).collect();
    let variance = set.sigma().powi(2);
    let odds = set.repetitions()
        * (-f64::from(dot(&v, &v)) / (2.0 * variance)).exp()
        * (f64::from(dot(&z, &v)) / variance).cosh();
    let hints = u.iter().zip(&z[N..]).map(|(&u, &z2)| hint(set, u, z2)).collect();
    (Signature { indices, z1: z[..N].to_vec(), hints }, 1.0 / odds)
}

fn uniform(random: &mut Stream) -> f64 {
    u128::from_le_bytes(random.block()) as f64 / 2f64.powi(128)
}

/// Plain rejection from the integers within 8 sigma.
fn gaussian(sigma: f64, random: &mut Stream) -> i32 {
    loop {
        let candidate = ((uniform(random) - 0.5) * 16.0 * sigma).round();
        if uniform(random) < (-0.5 * (candidate / sigma).powi(2)).exp() {
            return candidate as i32;
        }
    }
}

/// Signs.
pub fn sign(set: Set, keys: (&SecretKey, &PublicKey), message: &[u8], random: &mut Stream) -> Signature {
    loop {
        let y: Vec<i32> = (0..2 * N).map(|_| gaussian(set.sigma(), random)).collect();
        let sign = if uniform(random) < 0.5 { 1 } else { -1 };
        let (signature, probability) = attempt(set, keys, message, &y, sign);
        if uniform(random) < probability && signature.is_short(set) {
            return signature;
        }
    }
}

/// zeta a1 z1 + zeta q c modulo 2q, which for an honest signature is u - z2.
pub fn recommit(key: &PublicKey, signature: &Signature) -> Vec<i32> {
    let marks: Vec<i32> =
        (0..N as u16).map(|i| ZETA * Q * i32::from(signature.indices.contains(&i))).collect();
    commit(key, &signature.z1, &marks)
}

/// Verification without the norm checks.
pub fn hash_matches(set: Set, key: &PublicKey, message: &[u8], signature: &Signature) -> bool {
    let values = recommit(key, signature).into_iter().zip(&signature.hints);
    let rounded = values.map(|(value, hint)| (round(set, value) + hint).rem_euclid(set.p()));
    challenge(set, message, rounded) == signature.indices
}

/// Verifies.
pub fn verify(set: Set, key: &PublicKey, message: &[u8], signature: &Signature) -> bool {
    signature.is_short(set) && hash_matches(set, key, message, signature)
}
