//! Ring-LWE encryption from its definition, with schoolbook products and no transform.
//!
//! The firmware keeps the keys and c1 as [`Ring::ntt`] of what this model gives.

use crate::ring::{Poly, Ring};
use crate::stream::Stream;

/// The fixed polynomial a: 14-bit draws below q, from the stream of a spelled-out key.
pub fn public_polynomial(ring: Ring) -> Poly {
    let mut stream = Stream::new(b"avrct: public a.");
    let mut bytes = stream.bytes();
    let draws = std::iter::from_fn(|| Some(u16::from_le_bytes([bytes.next()?, bytes.next()?]) >> 2));
    draws.filter(|&draw| u32::from(draw) < ring.q).take(ring.n).collect()
}

/// The order in which the tuned NTT takes noise: sample 4j + r is coefficient j + r n/4.
pub fn spread_by_quarters(samples: &[i32]) -> Vec<i32> {
    (0..4).flat_map(|r| samples.iter().copied().skip(r).step_by(4)).collect()
}

/// The public key p = r1 - a r2. The secret key is r2 itself.
pub fn public_key(ring: Ring, r1: &[u16], r2: &[u16]) -> Poly {
    let product = ring.multiply(&public_polynomial(ring), r2);
    ring.add(r1, &ring.scale(&product, ring.reduce(-1)))
}

/// (q - 1)/2 for each bit of the message that is set, counting from the lowest.
pub fn encode(ring: Ring, message: &[u8]) -> Poly {
    (0..ring.n).map(|i| u16::from(message[i / 8] >> (i % 8) & 1) * (ring.q / 2) as u16).collect()
}

/// c1 = a e1 + e2 and c2 = p e1 + e3 + encode(message).
pub fn encrypt(ring: Ring, public_key: &[u16], message: &[u8], noise: &[Poly; 3]) -> [Poly; 2] {
    let [e1, e2, e3] = noise;
    [
        ring.add(&ring.multiply(&public_polynomial(ring), e1), e2),
        ring.add(&ring.multiply(public_key, e1), &ring.add(e3, &encode(ring, message))),
    ]
}

/// A bit is 1 when its coefficient of c1 r2 + c2 is in the middle half of `[0, q)`.
pub fn decrypt(ring: Ring, secret_key: &[u16], [c1, c2]: &[Poly; 2]) -> Vec<u8> {
    let quarter = (ring.q / 4) as u16;
    let bit = |z: &u16| u8::from((quarter..3 * quarter).contains(z));
    let noisy = ring.add(&ring.multiply(c1, secret_key), c2);
    noisy.chunks(8).map(|byte| byte.iter().rev().fold(0, |bits, z| bits << 1 | bit(z))).collect()
}
