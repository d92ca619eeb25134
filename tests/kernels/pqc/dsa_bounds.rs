//! Each routine of ML-DSA against its definition, at the bounds that its header states.

use super::dsa::DSAS;
use super::{numbers, pack, residues, roots, thinned, transform};
use crate::chip::Dice;
use crate::device::Device;
use crate::support::campaign;

const Q: i64 = 8_380_417;
const N: usize = 256;
const PART: usize = 32;
const LARGEST: i64 = (1 << 24) - 1;

/// A chip, and its column of FIPS 204, Table 1.
struct Set {
    device: Device,
    k: usize,
    eta: i64,
    tau: usize,
    omega: usize,
    gamma1: i64,
    gamma2: i64,
}

fn sets() -> [Set; 2] {
    let [small, large] = [0, 1].map(|index| Device::new(DSAS[index].plan()));
    [
        Set { device: small, k: 4, eta: 2, tau: 39, omega: 80, gamma1: 1 << 17, gamma2: (Q - 1) / 88 },
        Set { device: large, k: 6, eta: 4, tau: 49, omega: 55, gamma1: 1 << 19, gamma2: (Q - 1) / 32 },
    ]
}

fn bit_length(value: i64) -> usize {
    value.ilog2() as usize + 1
}

fn map(values: &[i64], function: impl Fn(i64) -> i64) -> Vec<i64> {
    values.iter().map(|&value| function(value)).collect()
}

/// Algorithm 36.
fn decompose(r: i64, gamma2: i64) -> (i64, i64) {
    let low = (r + gamma2 - 1) % (2 * gamma2) - gamma2 + 1;
    if r - low == Q - 1 { (0, low - 1) } else { ((r - low) / (2 * gamma2), low) }
}

impl Set {
    fn beta(&self) -> i64 {
        self.tau as i64 * self.eta
    }

    /// Calls a function on these buffers and then these numbers. Gives what becomes of the first buffer,
    /// and the low byte of the result.
    fn call(&mut self, name: &str, buffers: &[&[u8]], rest: &[u16]) -> (Vec<u8>, u8) {
        self.device.free_all();
        let addresses: Vec<u16> = buffers.iter().map(|bytes| self.device.put(bytes)).collect();
        let result = self.device.call(&format!("mldsa_{name}"), &[&addresses, rest].concat());
        (self.device.get(addresses[0], buffers[0].len()), result as u8)
    }

    fn update(&mut self, name: &str, f: &[i64], others: &[&[u8]], rest: &[u16]) -> Vec<i64> {
        numbers(&self.call(name, &[&[&pack(f, 24)[..]], others].concat(), rest).0, 3)
    }

    fn assert_encodes(&mut self, name: &str, input: &[u8], fields: &[i64], bits: usize) {
        let expected = [pack(fields, bits), vec![0xA5]].concat();
        assert_eq!(self.call(name, &[&vec![0xA5; expected.len()], input], &[]).0, expected, "{name}");
    }

    /// The coefficients next to each place where Decompose or the check of its low bits changes.
    fn rounding_edges(&self) -> Vec<i64> {
        let offsets = [0, self.gamma2 - self.beta(), self.gamma2, self.gamma2 + self.beta()];
        let places =
            (0..Q).step_by(2 * self.gamma2 as usize).flat_map(|start| offsets.map(|offset| start + offset));
        places.flat_map(|place| (-2..=2).map(move |step| (place + step).rem_euclid(Q))).collect()
    }
}

#[test]
fn the_transforms_hold_at_the_ends_of_their_ranges() {
    let ([mut set, _], mut dice, roots) = (sets(), Dice::new(46), roots(1753, N, Q));
    for f in [[0, LARGEST], [(1 << 23) - 1, 1 << 23]].into_iter().flat_map(|ends| dice.extremes(ends, N)) {
        assert_eq!(residues(&set.update("ntt", &f, &[], &[]), Q), transform(&f, &roots, Q));
    }
    for f in dice.extremes([0, Q - 1], N) {
        let result = set.update("inverse_ntt", &f, &[], &[]);
        assert!(result.iter().all(|&value| value < Q));
        assert_eq!(transform(&result, &roots, Q), map(&f, |value| (value << 24) % Q));
    }
}

#[test]
fn products_skip_large_candidates_and_stop_at_either_end() {
    let ([Set { mut device, .. }, _], mut dice) = (sets(), Dice::new(47));
    let mut draw = |edges: &[i64], count| -> Vec<i64> {
        (0..count).map(|_| edges[usize::from(dice.below(edges.len() as u32))]).collect()
    };
    for (room, count) in [(1, 256), (256, 1), (256, 256), (33, 56), (200, 56)].repeat(8) {
        let candidates =
            draw(&[0, 1, 0x7FDFFF, Q - 1, Q, 0x7FFFFF, 0x800081, (1 << 23) + Q - 1, LARGEST], count);
        let (f, sums) = (draw(&[0, 1, 0xFF, 0x8081, Q, LARGEST], room), draw(&[0, 1, Q - 1], room));
        device.free_all();
        let [sum, factor, bytes] = [&sums, &f, &candidates].map(|values| device.put(&pack(values, 24)));
        let end =
            device.call("mldsa_multiply_add", &[sum, sum + 3 * room as u16, factor, bytes, count as u16]);
        let kept: Vec<i64> =
            candidates.iter().map(|value| value % (1 << 23)).filter(|&value| value < Q).take(room).collect();
        assert_eq!(usize::from(end - sum), 3 * kept.len());
        for (i, value) in numbers(&device.get(sum, 3 * room), 3).into_iter().enumerate() {
            assert!(value < Q);
            assert_eq!(((value - sums[i]) << 24).rem_euclid(Q), kept.get(i).unwrap_or(&0) * f[i] % Q);
        }
    }
}

#[test]
fn sums_are_reduced() {
    let [mut set, _] = sets();
    let sum = set.update("add", &[0, 1, Q - 1, Q - 1, 7], &[&pack(&[0, Q - 1, 0, Q - 1, 1], 24)], &[4]);
    assert_eq!(sum, [0, 0, Q - 1, Q - 2, 7]);
}

#[test]
fn products_with_the_challenge_hold_when_every_term_has_one_sign() {
    for mut set in sets() {
        let (mut dice, eta) = (Dice::new(48), set.eta);
        // Each kind has its bits, and the coefficient that a field stands for as `offset + scale * field`.
        let kinds = [("small", 2 * eta, eta, -1), ("t0", 8191, 4096, -1), ("t1", 1023, 0, 8192)];
        for (name, largest, offset, scale) in kinds {
            for (case, fields) in thinned(3, dice.extremes([0, largest], N).into_iter().enumerate()) {
                let position = |i: usize| [i, N - 1 - i, 5 * i + case % 5][case / 3 % 3];
                let terms: Vec<[usize; 2]> =
                    (0..set.tau).map(|i| [position(i), if case < 18 { case % 2 } else { i % 2 }]).collect();
                let coefficient = |j: usize| -> i64 {
                    let term = |&[at, sign]: &[usize; 2]| {
                        (offset + scale * fields[(N + j - at) % N])
                            * if (j < at) == (sign == 1) { 1 } else { -1 }
                    };
                    terms.iter().map(term).sum()
                };
                let table = set
                    .call(
                        &format!("tabulate_{name}"),
                        &[&[0; 1040], &pack(&fields, bit_length(largest))],
                        &[],
                    )
                    .0;
                let c: Vec<u8> = terms.concat().into_iter().map(|byte| byte as u8).collect();
                for (start, first, parts, sign) in
                    [(0, 0, 8, -1), (Q - 1, 256, 8, 1), (Q - 1, 224, 1, -1), (0, 480, 1, 1)]
                {
                    let f = vec![start; PART * parts];
                    let result = set.update(
                        &format!("subtract_{name}"),
                        &f,
                        &[&table, &c],
                        &[first as u16, parts as u16],
                    );
                    let expected =
                        (0..f.len()).map(|j| (start + sign * coefficient(first % N + j)).rem_euclid(Q));
                    assert_eq!(result, expected.collect::<Vec<_>>(), "{name} {case}");
                }
            }
        }
    }
}

#[test]
fn high_bits_and_hints_follow_decompose() {
    for mut set in sets() {
        let (gamma2, values) = (set.gamma2, (Q - 1) / (2 * set.gamma2));
        let high = |r| decompose(r, gamma2).0;
        let mut all = Vec::from_iter(0..campaign(0, Q));
        all.extend(set.rounding_edges());
        all.resize(all.len().next_multiple_of(N), 0);
        for f in all.chunks(N) {
            set.assert_encodes("encode_high_bits", &pack(f, 24), &map(f, high), bit_length(values - 1));
        }
        for f in set.rounding_edges().chunks_exact(PART) {
            let moved = map(f, |r| (r + 2) % Q);
            let differs = map(f, |r| (high(r) != high((r + 2) % Q)).into());
            assert_eq!(
                set.call("make_hints", &[&[0; 4], &pack(f, 24), &pack(&moved, 24)], &[]).0,
                pack(&differs, 1)
            );
        }
        for r in set.rounding_edges() {
            let (r1, r0) = decompose(r, gamma2);
            let hinted = set.update("use_hint", &[r], &[], &[])[0];
            assert!(hinted < Q);
            assert_eq!(high(hinted), (r1 + if r0 > 0 { 1 } else { -1 }).rem_euclid(values), "{r}");
        }
    }
}

#[test]
fn each_check_is_exact_at_its_bound_in_any_place() {
    for mut set in sets() {
        let (gamma2, beta) = (set.gamma2, set.beta());
        let mut cases: Vec<_> = set
            .rounding_edges()
            .into_iter()
            .map(|r| ("low_bits_are_large", N, r, decompose(r, gamma2).1.abs() >= gamma2 - beta))
            .collect();
        for (name, count, bound) in
            [("z_is_large", N, set.gamma1 - beta), ("t0_product_is_large", PART, gamma2)]
        {
            let values = [0, 1, -1, bound - 1, 1 - bound, bound, -bound, Q / 2, -Q / 2].repeat(count);
            cases.extend(
                values.into_iter().map(|value| (name, count, value.rem_euclid(Q), value.abs() >= bound)),
            );
        }
        for (case, (name, count, value, fails)) in cases.into_iter().enumerate() {
            let mut f = vec![0; 3 * count];
            f[3 * (case % count)..][..3].copy_from_slice(&pack(&[value], 24));
            assert_eq!(set.call(name, &[&f], &[]).1, u8::from(fails), "{name} {value}");
        }
        let total = set.k * N;
        for count in [0, set.omega, set.omega + 1, 256, total] {
            for first in [0, total - count] {
                let bits: Vec<i64> = (0..total).map(|i| (first..first + count).contains(&i).into()).collect();
                assert_eq!(
                    set.call("hints_are_too_many", &[&pack(&bits, 1)], &[]).1,
                    u8::from(count > set.omega)
                );
            }
        }
    }
}

#[test]
fn the_formats_hold_at_the_ends_of_their_ranges() {
    for mut set in sets() {
        let (mut dice, eta, gamma1) = (Dice::new(49), set.eta, set.gamma1);
        for fields in dice.extremes([0, 2 * eta], N) {
            let bits = bit_length(2 * eta);
            set.assert_encodes("encode_small", &pack(&fields, 8), &fields, bits);
            assert_eq!(
                set.update("decode_small", &[0; N], &[&pack(&fields, bits)], &[]),
                map(&fields, |x| (eta - x).rem_euclid(Q))
            );
        }
        for fields in
            [[0, 2 * gamma1 - 1], [gamma1, gamma1 + 1]].into_iter().flat_map(|ends| dice.extremes(ends, N))
        {
            let (z, bits) = (map(&fields, |x| (gamma1 - x).rem_euclid(Q)), bit_length(gamma1));
            set.assert_encodes("encode_z", &pack(&z, 24), &fields, bits);
            assert_eq!(set.update("decode_z", &[0; N], &[&pack(&fields, bits)], &[]), z);
        }
        for t in [[0, Q - 1], [4096, 4097], [Q - 4097, Q - 4096]]
            .into_iter()
            .flat_map(|ends| dice.extremes(ends, N))
        {
            let low = |t: i64| if t % 8192 > 4096 { t % 8192 - 8192 } else { t % 8192 };
            set.assert_encodes("encode_t0", &pack(&t, 24), &map(&t, |t| 4096 - low(t)), 13);
            set.assert_encodes("encode_t1", &pack(&t, 24), &map(&t, |t| (t - low(t)) / 8192), 10);
        }
    }
}

#[test]
fn every_byte_gives_its_small_coefficients() {
    for Set { mut device, eta, .. } in sets() {
        for (byte, room) in (0..=255).flat_map(|byte| [(byte, 1), (byte, 9)]) {
            let halves =
                [byte % 16, byte / 16].into_iter().filter(|&half| half < if eta == 2 { 15 } else { 9 });
            let kept: Vec<u8> = halves.map(|half| if eta == 2 { half % 5 } else { half }).collect();
            device.free_all();
            let [values, bytes] = [device.room(10), device.put(&[byte; 3])];
            let end = device.call("mldsa_sample_small", &[values, values + room, bytes, 3]);
            assert_eq!(device.get(values, (end - values).into()), kept.repeat(if room == 1 { 1 } else { 3 }));
        }
    }
}

/// The bytes come a few at a time, as a second block would, and often name a place twice.
#[test]
fn the_challenge_is_that_of_sample_in_ball() {
    for Set { mut device, tau, .. } in sets() {
        let mut dice = Dice::new(50);
        for lowest in [0, 190, 205].repeat(5) {
            let signs = dice.bytes(8);
            let bytes: Vec<u8> =
                (0..1020).map(|_| (lowest + dice.below((256 - lowest).into())) as u8).collect();
            let (mut expected, mut stream) = ([0; N], bytes.iter().map(|&byte| usize::from(byte)));
            for (bit, i) in (N - tau..N).enumerate() {
                let j = stream.find(|&j| j <= i).unwrap();
                expected[i] = expected[j];
                expected[j] = if signs[bit / 8] >> (bit % 8) & 1 == 1 { -1 } else { 1 };
            }
            device.free_all();
            let [c, signs, mut next] = [device.room(2 * tau), device.put(&signs), device.put(&bytes)];
            device.call("mldsa_sample_signs", &[c, signs]);
            let mut placed = 0;
            while usize::from(placed) < tau {
                placed = device.call("mldsa_sample_positions", &[c, placed, next, 17]) & 255;
                next += 17;
            }
            let mut found = [0; N];
            device
                .get(c, 2 * tau)
                .chunks(2)
                .for_each(|term| found[usize::from(term[0])] += 1 - 2 * i32::from(term[1]));
            assert_eq!(found, expected);
        }
    }
}
