//! The tables of the Cortex-M4 kernels.

use super::list;
use super::noise::scanned_columns;
use crate::ring::Ring;
use crate::{m4, rlwe};

/// The twiddles in the order that the tuned transforms take them.
pub(super) fn twiddles(ring: Ring) -> String {
    let radix4 = |blocks: usize| (blocks..2 * blocks).flat_map(|i| [i, 2 * i, 2 * i + 1]);
    // Each eight coefficients then take the layers that are left, with 1, 2 and 4 twiddles.
    let widths = if ring.n.ilog2() % 2 == 1 { vec![1, 2, 4] } else { vec![2, 4] };
    let short = |widths: Vec<usize>| {
        let of_block = move |i: usize| widths.clone().into_iter().flat_map(move |w| w * i..w * (i + 1));
        (ring.n / 8..ring.n / 4).flat_map(of_block)
    };
    let forward = [1, 4, 16].into_iter().flat_map(radix4).chain(short(widths.clone()));
    let inverse = short(widths.into_iter().rev().collect()).chain([16, 4, 1].into_iter().flat_map(radix4));
    let about = "In the order of their use.";
    list("m4_forward_twiddles", about, 16, forward.map(|i| ring.zeta(i)))
        + &list("m4_inverse_twiddles", about, 16, inverse.map(|i| ring.power(ring.zeta(i), -1)))
}

pub(super) fn paper(ring: Ring) -> String {
    let columns = scanned_columns(ring);
    let short = columns.iter().take_while(|&column| column >> 32 == 0).count();
    let words = columns.iter().enumerate().flat_map(|(index, &column)| {
        [(column >> 32) as u32, column as u32].into_iter().skip(usize::from(index < short))
    });
    let a = m4::interleaved_ntt(ring, &rlwe::public_polynomial(ring));
    [
        list(
            "knuth_yao_words_list",
            "The columns after the tables', less their leading zero words.",
            8,
            words,
        ),
        list("knuth_yao_short_columns_list", "How many of them have one word.", 1, [short]),
        list("public_values_interleaved", "NTT(a), with values k and k + n/2 side by side.", 16, a),
    ]
    .concat()
}
