//! Models of the noise samplers: the values that each must give from a random stream.

use crate::gaussian;
use crate::ring::Ring;
use crate::stream::Stream;

/// The precision of the high-precision cumulative table.
pub const CDT_HIGH_BITS: u32 = 96;

/// The precision of the Knuth-Yao matrix.
pub const KNUTH_YAO_BITS: u32 = 109;

/// The sample with this magnitude and sign.
pub fn signed(magnitude: usize, negative: bool) -> i32 {
    if negative { -(magnitude as i32) } else { magnitude as i32 }
}

/// What a cumulative table makes of a draw.
pub fn magnitude(thresholds: &[u128], draw: u128) -> usize {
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

/// Takes bytes from a stream, and single bits from bytes that it sets aside, lowest first.
struct Reader<I> {
    bytes: I,
    bits: Vec<bool>,
}

impl<I: Iterator<Item = u8>> Reader<I> {
    fn new(bytes: I) -> Self {
        Self { bytes, bits: Vec::new() }
    }

    fn byte(&mut self) -> u8 {
        self.bytes.next().expect("the stream has no end")
    }

    fn bit(&mut self) -> bool {
        if self.bits.is_empty() {
            let byte = self.byte();
            self.bits = (0..8).rev().map(|bit| byte >> bit & 1 == 1).collect();
        }
        self.bits.pop() == Some(true)
    }

    /// Draws a number of `bits` bits from its top byte down, until no threshold ties with it.
    fn lazy_magnitude(&mut self, thresholds: &[u128], bits: u32) -> usize {
        let mut draw = 0;
        for shift in (0..bits).step_by(8).rev() {
            draw |= u128::from(self.byte()) << shift;
            if thresholds.iter().all(|threshold| (threshold ^ draw) >> shift != 0) {
                break;
            }
        }
        magnitude(thresholds, draw)
    }
}

/// The high-precision cumulative table.
pub fn cdt_high(ring: Ring, stream: &mut Stream) -> Vec<i32> {
    let thresholds = gaussian::thresholds(ring, CDT_HIGH_BITS);
    let mut reader = Reader::new(stream.bytes());
    (0..ring.n).map(|_| signed(reader.lazy_magnitude(&thresholds, CDT_HIGH_BITS), reader.bit())).collect()
}

/// The blocks that CDT-low needs for `polys` polynomials, but for a chance below 2^-128.
pub fn cdt_low_blocks(ring: Ring, polys: usize) -> usize {
    let mut tying_bytes: Vec<u128> = gaussian::thresholds(ring, 16).iter().map(|t| t >> 8).collect();
    tying_bytes.dedup();
    let tie = tying_bytes.len() as f64 / 256.0;
    let samples = polys * ring.n;
    let mut chances = vec![(1.0 - tie).powi(samples as i32)];
    for ties in 0..samples {
        chances.push(chances[ties] * (samples - ties) as f64 / (ties + 1) as f64 * tie / (1.0 - tie));
    }
    let is_enough = |&spare: &usize| chances[spare + 1..].iter().sum::<f64>() < 0.5f64.powi(128);
    let spare = (0..samples).find(is_enough).unwrap_or(samples);
    // The last sample looks at one more byte, even if it does not use it.
    (samples / 8 + samples + spare + 1).div_ceil(16)
}

/// CDT-low on one buffer for `polys` polynomials: all the signs, then the lazy draws.
pub fn cdt_low(ring: Ring, stream: &mut Stream, polys: usize) -> Vec<i32> {
    let thresholds = gaussian::thresholds(ring, 16);
    let buffer: Vec<u8> = stream.bytes().take(16 * cdt_low_blocks(ring, polys)).collect();
    let (signs, draws) = buffer.split_at(polys * ring.n / 8);
    let [mut signs, mut draws] = [signs, draws].map(|bytes| Reader::new(bytes.iter().copied()));
    (0..polys * ring.n).map(|_| signed(draws.lazy_magnitude(&thresholds, 16), signs.bit())).collect()
}

/// The k of the centred binomial distribution, whose variance is k/2, rounded up.
pub fn binomial_pairs(ring: Ring) -> usize {
    (2.0 * gaussian::sigma(ring).powi(2)).ceil() as usize
}

/// The weight of 2k bits, less k. Each sample starts on a new byte.
pub fn binomial(ring: Ring, stream: &mut Stream) -> Vec<i32> {
    let pairs = binomial_pairs(ring);
    let mut reader = Reader::new(stream.bytes());
    let sample = |_| {
        reader.bits.clear();
        (0..2 * pairs).filter(|_| reader.bit()).count() as i32 - pairs as i32
    };
    (0..ring.n).map(sample).collect()
}

/// A Knuth-Yao walk down the tree of a probability matrix.
pub(crate) struct Walk {
    /// How many unfinished nodes lie to one side of this one.
    pub distance: usize,
    pub column: u32,
}

impl Walk {
    /// Goes down a level, and returns the row if that ends the walk.
    pub fn descend(&mut self, rows: &[u128], bit: bool) -> Option<usize> {
        self.distance = 2 * self.distance + usize::from(bit);
        self.column += 1;
        let is_leaf = |&row: &usize| rows[row] >> (KNUTH_YAO_BITS - self.column) & 1 == 1;
        let leaves: Vec<usize> = (0..rows.len()).rev().filter(is_leaf).collect();
        let row = leaves.get(self.distance).copied();
        self.distance = self.distance.saturating_sub(leaves.len());
        row
    }
}

/// Knuth-Yao bit by bit, with no tables. Levels 0 and 8 start on a new byte, as the firmware's
/// tables do. `shuffled` adds a Fisher-Yates shuffle.
pub fn knuth_yao(ring: Ring, stream: &mut Stream, shuffled: bool) -> Vec<i32> {
    let rows = gaussian::probabilities(ring, KNUTH_YAO_BITS);
    let mut reader = Reader::new(stream.bytes());
    let sample = |_| {
        let mut walk = Walk { distance: 0, column: 0 };
        let mut byte = 0;
        let magnitude = (0..KNUTH_YAO_BITS).find_map(|level| {
            if level == 0 || level == 8 {
                byte = reader.byte();
            }
            let bit = if level < 13 { byte >> (level % 8) & 1 == 1 } else { reader.bit() };
            walk.descend(&rows, bit)
        });
        signed(magnitude.unwrap_or(0), reader.bit())
    };
    let mut samples: Vec<i32> = (0..ring.n).map(sample).collect();
    for last in (1..ring.n).rev().filter(|_| shuffled) {
        let mask = (last + 1).next_power_of_two() - 1;
        let index = loop {
            let index = (usize::from(reader.byte()) | usize::from(mask > 255 && reader.bit()) << 8) & mask;
            if index <= last {
                break index;
            }
        };
        samples.swap(index, last);
    }
    samples
}
