//! The samplers: what they give, what their tables hold, and that they follow those tables exactly.

use avrct_analyzer::plan::Overrides;
use avrct_kernels::bliss::precise::{ALIAS_BUCKETS, BERNOULLI_MULTIPLE, cdt_thresholds};
use avrct_kernels::bliss::{I, N, SETS, Set};
use avrct_kernels::stream::Stream;
use avrct_sim::{Space, Target};

use super::device::{Device, each_set, plan};
use super::theory::{Real, fraction, gaussian, is_gaussian, is_near, log2, real, variance};
use crate::chip::Dice;

pub const VARIANTS: usize = 6;
const TRIVIUM: usize = 1;
const BERNOULLI: usize = 2;
pub const ALIAS: usize = 4;
const ALIAS_POOL: usize = 5;

fn sampler(variant: usize) -> Device {
    Device::new(plan("sampler-bliss", variant, &[], &Overrides::default()))
}

#[track_caller]
pub fn assert_uncorrelated_gaussian(set: Set, values: &[i32], title: &str) {
    assert!(is_gaussian(set, values), "{title}");
    let neighbours: f64 = values.windows(2).map(|pair| f64::from(pair[0] * pair[1])).sum();
    assert!(is_near(neighbours / values.len() as f64, 0.0, set.sigma().powi(2), values.len()), "{title}");

    let twice_the_zeros = values.iter().chain(values.iter().filter(|&&value| value == 0));
    assert!(!is_gaussian(set, &twice_the_zeros.copied().collect::<Vec<_>>()), "the test is too weak");
}

#[test]
fn every_sampler_gives_uncorrelated_gaussian_values() {
    let variants = (0..VARIANTS).map(|variant| (I, sampler(variant)));
    let other_sets = each_set().into_iter().skip(1).map(|scheme| (scheme.set, Device::new(scheme.plan)));
    for (number, (set, mut device)) in variants.chain(other_sets).enumerate() {
        let mut dice = Dice::new(20 + number as u64);
        let values: Vec<i32> = (0..300).flat_map(|_| device.sample(&dice.bytes(16))).collect();
        assert_uncorrelated_gaussian(set, &values, &format!("sampler {number}"));
    }
}

/// The sum of p ln(p / q) over both signs, from the probabilities of 0, 1, 2 and so on.
fn divergence(sampled: &[Real], ideal: &[Real]) -> Real {
    let terms = sampled.iter().zip(ideal).enumerate().filter(|(_, (p, _))| **p != real(0));
    terms.fold(real(0), |sum, (x, (p, q))| sum + p * (p / q).ln() * real(if x == 0 { 1 } else { 2 }))
}

#[test]
fn the_reduced_tables_and_their_convolutions_are_close_to_gaussian() {
    assert_eq!(
        sampler(0).table("bliss_cdt_mantissas").1.len() + sampler(0).table("bliss_cdt_exponents").1.len(),
        1994
    );
    for set in SETS {
        let inner = cdt_thresholds(set).into_iter().skip(1).map(|bytes| fraction(&bytes));
        let tails: Vec<Real> = [real(1)].into_iter().chain(inner).chain([real(0)]).collect();
        let base: Vec<Real> =
            tails.windows(2).enumerate().map(|(x, t)| (&t[0] - &t[1]) >> isize::from(x > 0)).collect();
        let (k, reach) = (set.multiplier as i32, base.len() as i32 - 1);
        assert!((k + 1) * reach < 3968, "the bound that the other kernels need");
        let convolved = |x: i32| {
            let pairs =
                (-reach..=reach).filter_map(|x2| Some((base.get((x - k * x2).unsigned_abs() as usize)?, x2)));
            pairs.fold(real(0), |sum, (first, x2)| sum + first * &base[x2.unsigned_abs() as usize])
        };
        let whole: Vec<Real> = (0..=(k + 1) * reach).map(convolved).collect();
        let of_base = log2(&divergence(&base, &gaussian(&(variance(set) / real(1 + k * k)))));
        let of_whole = log2(&divergence(&whole, &gaussian(&variance(set))));
        println!("set {}: divergence 2^{of_base:.1} of the table, 2^{of_whole:.1} of a sample", set.number);
        assert!(of_base < -129.0 && of_whole < -133.0);
    }
}

#[test]
fn the_search_turns_at_exactly_each_threshold() {
    for set in SETS {
        let define = format!("BLISS_SET = {}", set.number);
        let edits = [
            ("kernels/asm/bliss/generator.S", "tests/kernels/bliss/scripted_generator.S"),
            ("BLISS_SET = 1", &define),
        ];
        let mut device = Device::new(plan("sampler-bliss", 0, &edits, &Overrides::default()));
        // The stream is a byte of signs, then the two uniform numbers. All ones give 0.
        let mut first_sample = |start: &[u8]| device.sample(&[start, &[0xFF; 1200]].concat())[0];
        for (i, mut threshold) in (0..).zip(cdt_thresholds(set)).skip(1) {
            assert_eq!(first_sample(&[&[0], &threshold[..]].concat()), i - 1);
            for byte in threshold.iter_mut().rev() {
                *byte = byte.wrapping_sub(1);
                if *byte != 0xFF {
                    break;
                }
            }
            assert_eq!(first_sample(&[&[1], &threshold[..]].concat()), -i);
            assert_eq!(first_sample(&[&[1, 0xFF], &threshold[..]].concat()), i * set.multiplier as i32);
        }
    }
}

fn alias_entries(table: &[u8]) -> Vec<(u64, usize)> {
    let entry = |bytes: &[u8; 10]| {
        (u64::from_le_bytes(*bytes.first_chunk().unwrap()), u16::from_le_bytes([bytes[8], bytes[9]]).into())
    };
    table.as_chunks().0.iter().map(entry).collect()
}

#[test]
fn the_alias_table_in_flash_is_within_2_to_the_minus_66_of_the_gaussian() {
    let entries = alias_entries(&sampler(ALIAS).table("bliss_alias_table").1);
    assert_eq!(entries.len(), ALIAS_BUCKETS);
    let ideal = gaussian(&variance(I));
    let mut weights = vec![0u128; ideal.len()];
    for (bucket, (threshold, alias)) in entries.into_iter().enumerate() {
        weights[bucket] += u128::from(threshold);
        weights[alias] += (1 << 64) - u128::from(threshold);
    }
    // The distance is the sum of the excesses.
    let excess = |x: usize| (real(weights[x]) >> 75) - &ideal[x] * real(if x == 0 { 1 } else { 2 });
    let distance = (0..ideal.len()).fold(real(0), |sum, x| sum + excess(x).max(real(0)));
    println!("statistical distance 2^{:.1}", log2(&distance));
    assert!(log2(&distance) < -66.0);
}

/// The second round moves thresholds next to the random numbers, so that each of their bytes counts.
#[test]
fn the_alias_sampler_compares_all_64_bits() {
    let (mut device, seed) = (sampler(ALIAS), [21; 16]);
    let (address, mut table) = device.table("bliss_alias_table");
    let random: Vec<u8> = Stream::new(&seed).bytes().take(10 * N).collect();
    let heads = random[..2 * N].as_chunks().0.iter().map(|&word| usize::from(u16::from_le_bytes(word)));
    let draws: Vec<_> =
        heads.zip(random[2 * N..].as_chunks().0.iter().map(|&wide| u64::from_le_bytes(wide))).collect();
    for _ in 0..2 {
        let entries = alias_entries(&table);
        let expected = draws.iter().map(|&(head, uniform)| {
            let (threshold, alias) = entries[head % ALIAS_BUCKETS];
            let size = if uniform < threshold { head % ALIAS_BUCKETS } else { alias } as i32;
            if head >> 15 == 1 { -size } else { size }
        });
        assert_eq!(device.sample(&seed), expected.collect::<Vec<_>>());
        for (i, (head, uniform)) in draws.iter().enumerate() {
            let threshold = uniform.wrapping_add_signed((i as i64 % 3 - 1) << (i % 8 * 8));
            table[head % ALIAS_BUCKETS * 10..][..8].copy_from_slice(&threshold.to_le_bytes());
        }
        device.machine.write(Space::Flash, address, &table);
    }
}

/// The second round makes about every fifth sample tie, with a threshold next to the pool's entry, so that
/// each byte of an entry counts and the pool wraps.
#[test]
fn the_pool_gives_each_tie_its_next_entry() {
    let (mut device, seed) = (sampler(ALIAS_POOL), [22; 16]);
    let (address, mut table) = device.table("bliss_alias_table");
    assert!(table == sampler(ALIAS).table("bliss_alias_table").1);
    let random: Vec<u8> = Stream::new(&seed).bytes().take(64 + 4 * N).collect();
    let (pool, draws) = random.split_at(64);
    let pool: Vec<u64> =
        pool.as_chunks().0.iter().map(|&wide| u64::from_le_bytes(wide) % (1 << 48)).collect();
    let draws: Vec<u32> = draws.as_chunks().0.iter().map(|&draw| u32::from_le_bytes(draw)).collect();
    let uniform = |draw: u32, ties: usize| u64::from(draw >> 16) << 48 | pool[ties % pool.len()];
    for fewest_ties in [0, 80] {
        let (entries, mut ties) = (alias_entries(&table), 0);
        let expected = draws.iter().map(|&draw| {
            let (bucket, number) = (draw as usize % ALIAS_BUCKETS, uniform(draw, ties));
            let (threshold, alias) = entries[bucket];
            ties += usize::from(number >> 48 == threshold >> 48);
            let size = if number < threshold { bucket } else { alias } as i32;
            if draw >> 15 & 1 == 1 { -size } else { size }
        });
        assert_eq!(device.sample(&seed), expected.collect::<Vec<_>>());
        assert!(ties >= fewest_ties);
        let buckets = draws.iter().map(|&draw| draw as usize % ALIAS_BUCKETS);
        let is_lone = |draw: &&u32| {
            buckets.clone().filter(|&other| other == **draw as usize % ALIAS_BUCKETS).count() == 1
        };
        for (tie, &draw) in draws.iter().filter(is_lone).step_by(4).enumerate() {
            let threshold = uniform(draw, tie).wrapping_add_signed((tie as i64 % 3 - 1) << (tie / 3 % 6 * 8));
            table[draw as usize % ALIAS_BUCKETS * 10..][..8].copy_from_slice(&threshold.to_le_bytes());
        }
        device.machine.write(Space::Flash, address, &table);
    }
    // The union bound on nine ties among N samples.
    let bits: f64 = (0..9).map(|i| ((N - i) as f64 / (i + 1) as f64).log2() - 16.0).sum();
    assert!(bits < -81.0);
}

#[test]
fn the_bernoulli_table_has_128_bits_of_each_exponential() {
    let twice_the_variance = real(BERNOULLI_MULTIPLE.pow(2)) / real(2).ln();
    let table = sampler(BERNOULLI).table("bernoulli_fractions").1;
    assert_eq!(table.len(), 21 * 16);
    for (i, bytes) in table.chunks(16).enumerate() {
        assert!(log2(&(fraction(bytes) - (-real(1u32 << i) / &twice_the_variance).exp())) < -128.0);
    }
}

/// Trivium a bit at a time, with the state numbered from 1 as in its specification.
pub fn trivium(seed: &[u8]) -> impl Iterator<Item = u8> + use<> {
    let mut s = [0u8; 289];
    for bit in 0..128 {
        s[if bit < 80 { 80 - bit } else { 253 - bit }] = seed[bit / 8] >> (bit % 8) & 1;
    }
    s[286..].fill(1);
    let step = move || {
        let t = [s[66] ^ s[93], s[162] ^ s[177], s[243] ^ s[288]];
        let fed =
            [t[2] ^ s[286] & s[287] ^ s[69], t[0] ^ s[91] & s[92] ^ s[171], t[1] ^ s[175] & s[176] ^ s[264]];
        s.rotate_right(1);
        [s[1], s[94], s[178]] = fed;
        t[0] ^ t[1] ^ t[2]
    };
    let mut bits = std::iter::repeat_with(step).skip(4 * 288);
    std::iter::repeat_with(move || bits.by_ref().take(8).enumerate().map(|(i, bit)| bit << i).sum())
}

#[test]
fn trivium_gives_the_estream_vectors_and_follows_its_specification() {
    let mut device = sampler(TRIVIUM);
    let mut stream = |seed: &[u8], blocks: u16| {
        device.free_all();
        let [seed, output] = [device.put(seed), device.room(16 * usize::from(blocks))];
        device.call("generator_restart", &[seed]);
        for block in 0..blocks {
            device.call("generator_read", &[output + 16 * block]);
        }
        device.get(output, 16 * usize::from(blocks))
    };
    // The first vectors of sets 1 and 2.
    assert_eq!(hex::encode(stream(&0x80u128.to_le_bytes(), 1)), "38eb86ff730d7a9caf8df13a4420540d");
    assert_eq!(hex::encode(stream(&[0; 16], 1)), "fbe0bf265859051b517a2e4e239fc97f");
    let seed = Dice::new(22).bytes(16);
    assert_eq!(stream(&seed, 20), trivium(&seed).take(320).collect::<Vec<_>>());
}
