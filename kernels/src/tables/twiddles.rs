//! Powers of psi, in the orders that the transforms take them.

use super::list;
use crate::ring::Ring;

/// The three twiddles of each block of the forward radix-4 pass whose groups have this stride.
pub fn forward_radix4(ring: Ring, stride: usize) -> Vec<[u16; 3]> {
    let blocks = ring.n / 4 / stride;
    (blocks..2 * blocks).map(|i| [i, 2 * i, 2 * i + 1].map(|i| ring.zeta(i))).collect()
}

/// The twiddle of position `j` in the cyclic inverse layer whose operands are `stride` apart.
pub fn inverse(ring: Ring, stride: usize, j: usize) -> u16 {
    ring.power(ring.psi(), -((j * ring.n / stride) as i64))
}

/// The three twiddles of each position of the inverse radix-4 pass with this stride.
pub fn inverse_radix4(ring: Ring, stride: usize) -> Vec<[u16; 3]> {
    let second = |j| inverse(ring, 2 * stride, j);
    (0..stride).map(|j| [inverse(ring, stride, j), second(j), second(j + stride)]).collect()
}

pub(super) fn tuned(ring: Ring) -> String {
    let mut text: String = (1..4).map(|i| format!(".set ZETA_{i}, {}\n", ring.zeta(i))).collect();
    if ring.n.ilog2() % 2 == 1 {
        text += &list("forward_twiddles_64", "The third layer.", 1, (4..8).map(|i| ring.zeta(i)));
        let third = (0..4).map(|j| inverse(ring, 4, j));
        text += &list("inverse_twiddles_radix2", "The inverse's third layer.", 1, third);
    }
    for stride in [16, 4, 1] {
        let name = format!("forward_twiddles_{stride}");
        text += &list(&name, "A row for each block.", 3, forward_radix4(ring, stride).concat());
    }
    for (name, blocks) in [("near", 64), ("middle", 16), ("far", 4)] {
        let name = format!("inverse_twiddles_{name}");
        let twiddles = inverse_radix4(ring, ring.n / blocks).concat();
        text += &list(&name, "A row for each position in a block.", 3, twiddles);
    }
    text + &list("inverse_psi_powers", "psi^-j.", 16, (0..ring.n).map(|j| inverse(ring, ring.n, j)))
}

pub(super) fn papers(ring: Ring) -> String {
    let psi = ring.psi();
    let mut text = list("psi_powers", "psi^j.", 16, (0..ring.n).map(|j| ring.power(psi, j as i64)));
    for (name, sign) in [("", 1), ("inverse_", -1)] {
        let reversed = (0..ring.n).map(|i| ring.power(ring.zeta(i), sign));
        text += &list(&format!("reversed_{name}psi_powers"), "In bit-reversed order.", 16, reversed);
        let chain = (0..=ring.n.ilog2()).map(|k| ring.power(psi, sign * (ring.n >> k) as i64));
        text += &list(&format!("{name}psi_square_chain"), "Each is the square of the next.", 16, chain);
    }
    let swaps: Vec<_> = (0..ring.n).map(|i| [i, ring.bit_reverse(i)]).filter(|[i, j]| i < j).collect();
    text += &format!(".set BIT_REVERSAL_SWAPS, {}\n", swaps.len());
    text + &list("bit_reversal_pairs", "Indices that change places.", 16, swaps.concat())
}
