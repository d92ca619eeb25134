//! Models of the noise samplers: the values that each must give from a random stream.

use crate::gaussian;
use crate::ring::Ring;
use crate::stream::Stream;

fn signed(magnitude: usize, negative: bool) -> i32 {
    if negative { -(magnitude as i32) } else { magnitude as i32 }
}

fn magnitude(thresholds: &[u128], draw: u128) -> usize {
    thresholds.iter().filter(|&&threshold| threshold <= draw).count()
}

/// Our sampler: a block of signs for each 128 samples, then 16 bits for each magnitude.
pub fn fixed_rate(ring: Ring, stream: &mut Stream) -> Vec<i32> {
    let thresholds = gaussian::thresholds(ring, 16);
    let mut samples = Vec::new();
    while samples.len() < ring.n {
        let signs = u128::from_le_bytes(stream.block());
        let draws: Vec<u8> = stream.bytes().take(256).collect();
        for (i, draw) in draws.chunks(2).enumerate() {
            let draw = u16::from_le_bytes([draw[0], draw[1]]);
            samples.push(signed(magnitude(&thresholds, draw.into()), signs >> i & 1 == 1));
        }
    }
    samples
}
