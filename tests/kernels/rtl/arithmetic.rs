//! The multipliers, rounding and compression, against the model.

use avrct_kernels::bliss::keys::{PublicKey, SecretKey};
use avrct_kernels::bliss::scheme::{ZETA, hint, round};
use avrct_kernels::bliss::{I, III, IV, N, Q, RING};
use avrct_kernels::rtl::SETS;

use super::bench::{Bench, assert_same, field, joined, words};
use crate::bliss::arithmetic::signed;
use crate::bliss::signatures::keys;
use crate::chip::Dice;

#[test]
#[ignore = "builds a design"]
fn a_delay_keeps_values_for_its_cycles_and_forgets_them_at_a_reset() {
    let mut bench = Bench::new("delay WIDTH=8 CYCLES=3");
    for value in 1..=6 {
        bench.set("early", value).then("get late; tick 1");
    }
    assert_eq!(bench.then("reset; get late").values(), [0, 0, 0, 1, 2, 3, 0]);
}

#[test]
#[ignore = "builds a design"]
fn the_butterfly_reduces_random_and_extreme_operands_at_one_a_cycle() {
    const LATENCY: usize = 6;
    let (mut bench, mut dice, mut expected) = (Bench::new("butterfly"), Dice::new(70), Vec::new());
    let edges = [0, 1, 4095, 4096, 8192, Q / 2, Q - 2, Q - 1].map(i64::from);
    for case in 0..100_000 {
        let operand =
            |place: usize| if case < 1024 { edges[case >> place & 7] } else { dice.below(Q as u32).into() };
        let ([a, b, w], exchange) = ([0, 3, 6].map(operand), case >> 9 & 1 == 1);
        bench
            .set("a", a)
            .set("b", b)
            .set("w", w)
            .set("exchange", exchange)
            .then("get sum; get difference; tick 1");
        let results = if exchange { [9 * w * b, a] } else { [a + 9 * w * b, a - 9 * w * b] };
        expected.extend(results.map(|result| u64::from(RING.reduce(result))));
    }
    assert_same(&bench.values()[2 * LATENCY..], &expected[..expected.len() - 2 * LATENCY]);
}

#[test]
#[ignore = "builds a design"]
fn the_ntt_multiplier_gives_the_schoolbook_product_while_the_next_factor_comes() {
    let (mut bench, mut dice, mut expected) = (Bench::new("ntt_multiplier"), Dice::new(71), Vec::new());
    bench.set("unload_ready", 1);
    let transforms = [dice.poly(RING), vec![Q as u16 - 1; N], vec![0; N], dice.poly(RING)];
    for (key, stalls) in transforms.map(|values| PublicKey::from_transform(&values)).iter().zip([0, 0, 0, 60])
    {
        bench.then(&format!("stall {stalls}")).feed("key", words(&key.to_bytes())).then("flush");
        let mut factors = vec![vec![4095; N], vec![-4096; N], [vec![0; N - 1], vec![1]].concat()];
        factors.extend((0..5).map(|_| signed(&mut dice, 4095, N)));
        bench.feed("factor", factors.concat()).take("product", N * factors.len());
        let products = factors.iter().flat_map(|y| RING.multiply(&key.0, &RING.lift(y)));
        expected.extend(products.map(|value| u64::from(RING.reduce(i64::from(ZETA) * i64::from(value)))));
    }
    assert_same(&bench.values(), &expected);
}

#[test]
#[ignore = "builds seven designs"]
fn the_sparse_multiplier_gives_both_products_on_any_number_of_cores() {
    for (set, cores) in [(I, 1), (I, 2), (I, 4), (I, 8), (I, 16), (III, 16), (IV, 16)] {
        let mut bench = Bench::new(&format!("sparse_multiplier SET={} CORES={cores}", set.number));
        let (mut dice, mut expected) = (Dice::new(72), Vec::new());
        let widest = SecretKey { f: vec![set.key_bias(); N], g: vec![-set.key_bias(); N] };
        for secret in [keys(set, 1).secret, widest] {
            bench.feed_bytes("key", &secret.to_bytes(set)).then("flush");
            let spread = [(0, 1), (N - set.kappa, 1), (31, 32 + 1), (dice.below(512).into(), 2 * 90 + 1)];
            for ((first, step), sign) in spread.into_iter().flat_map(|spread| [(spread, 1), (spread, -1)]) {
                let indices: Vec<u16> = (0..set.kappa).map(|i| ((first + i * step) % N) as u16).collect();
                bench.set("negate", sign < 0).feed("index", indices.clone()).take("product", 0);
                let v = secret.times(&indices);
                expected.push(Vec::from_iter((0..N).map(|i| (i as u64, sign * v[i], sign * v[N + i]))));
            }
        }
        let replies = bench.run();
        assert_eq!(replies.len(), expected.len());
        for (mut reply, expected) in replies.into_iter().zip(expected) {
            reply.values.sort_unstable();
            let found = reply.values.iter().map(|&word| (word >> 17, field(word, 0, 8), field(word, 8, 9)));
            assert_same(&found.collect::<Vec<_>>(), &expected);
            assert!(reply.cycles as usize <= set.kappa * N / cores + set.kappa + cores + 3);
        }
    }
}

#[test]
#[ignore = "builds four designs"]
fn every_value_is_rounded_and_wraps_as_in_the_model() {
    for set in SETS {
        let mut bench = Bench::for_set("drop_bits", set);
        (0..2 * Q).for_each(|value| _ = bench.set("value", value).then("get rounded"));
        assert_same(&bench.values(), &Vec::from_iter((0..2 * Q).map(|value| round(set, value) as u64)));
    }
    let (mut bench, mut expected) = (Bench::new("add_modulo_2q"), Vec::new());
    for (value, addend) in (0..2 * Q).flat_map(|value| [-8191, -1, 1, Q].map(|addend| (value, addend))) {
        bench.set("value", value).set("addend", addend).then("tick 2; get sum");
        expected.push((value + addend).rem_euclid(2 * Q) as u64);
    }
    assert_same(&bench.values(), &expected);
}

/// Reducing modulo p does not replace reducing modulo 2q, so each commitment meets responses on both sides.
#[test]
#[ignore = "builds three designs"]
fn compression_gives_the_models_hint_for_every_commitment() {
    for set in SETS {
        let mut dice = Dice::new(73);
        let responses =
            |u| [signed(&mut dice, 4200, 3), vec![-2, 2]].concat().into_iter().map(move |z2| (u, z2));
        let pairs: Vec<(i32, i32)> = (0..2 * Q).flat_map(responses).collect();
        let mut bench = Bench::for_set("compression", set);
        bench
            .feed("pair", pairs.iter().map(|&(u, z2)| joined(&[(u, 15), (z2, 14)])))
            .take("hint", pairs.len());
        assert_same(
            &bench.run()[0].signed(8),
            &Vec::from_iter(pairs.iter().map(|&(u, z2)| hint(set, u, z2))),
        );
    }
}
