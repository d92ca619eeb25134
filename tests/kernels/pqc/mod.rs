//! ML-KEM and ML-DSA on the simulated chip, against other implementations and published vectors.

mod dsa;
mod dsa_bounds;
mod figures;
mod kem;
mod kem_bounds;
mod secrecy;
mod sponge;

use shake::{ExtendableOutput, Shake256, Update};

use crate::support::campaign;

/// Every `step`th case in CI, and all of them under `--slow`.
fn thinned<T>(step: usize, cases: impl IntoIterator<Item = T>) -> Vec<T> {
    let cases: Vec<T> = cases.into_iter().step_by(campaign(step, 1)).collect();
    assert!(!cases.is_empty());
    cases
}

/// The fields of each line of a file of vectors that is about this scheme.
fn nist_cases(file: &'static str, name: &str) -> Vec<Vec<&'static str>> {
    file.lines().map(|line| line.split(' ').collect::<Vec<_>>()).filter(|fields| fields[0] == name).collect()
}

/// What those files hold in place of a long result.
fn digest(bytes: &[u8]) -> String {
    hex::encode(Shake256::default().chain(bytes).finalize_boxed(16))
}

/// Holds a scheme's key generation to NIST's vectors.
fn assert_nist_keys(name: &str, step: usize, mut keygen: impl FnMut(&[u8]) -> [Vec<u8>; 2]) {
    let cases = nist_cases(include_str!("nist_keygen.txt"), name);
    assert_eq!(cases.len(), 25);
    for case in thinned(step, cases) {
        let keys = keygen(&hex::decode(case[2]).unwrap()).concat();
        assert_eq!(digest(&keys), case[3], "{name} {}", case[1]);
    }
}

/// Fields of `bits` bits each, lowest bit first, as both standards pack them.
fn pack(values: &[i64], bits: usize) -> Vec<u8> {
    let mut bytes = vec![0; values.len() * bits / 8];
    for (i, value) in values.iter().enumerate() {
        assert!((0..1 << bits).contains(value));
        let shifted = (value << (i * bits % 8)).to_le_bytes();
        bytes[i * bits / 8..].iter_mut().zip(shifted).for_each(|(byte, part)| *byte |= part);
    }
    bytes
}

/// Little-endian numbers of `width` bytes each.
fn numbers(bytes: &[u8], width: usize) -> Vec<i64> {
    bytes
        .chunks(width)
        .map(|chunk| chunk.iter().rev().fold(0, |sum, &byte| sum << 8 | i64::from(byte)))
        .collect()
}

fn residues(values: &[i64], q: i64) -> Vec<i64> {
    values.iter().map(|value| value.rem_euclid(q)).collect()
}

/// zeta^(2 BitRev(i) + 1) for each of `count` factors of X^256 + 1.
fn roots(zeta: i64, count: usize, q: i64) -> Vec<i64> {
    let exponent = |i: usize| 2 * (i.reverse_bits() >> (usize::BITS - count.ilog2())) + 1;
    (0..count).map(|i| (0..exponent(i)).fold(1, |power, _| power * zeta % q)).collect()
}

/// The NTT by its definition: the remainders of `f` modulo each factor, by Horner's rule.
fn transform(f: &[i64], roots: &[i64], q: i64) -> Vec<i64> {
    let degree = f.len() / roots.len();
    let remainder = |i: usize| {
        let terms = f[i % degree..].iter().step_by(degree);
        terms.rev().fold(0, |sum, term| (sum * roots[i / degree] + term) % q)
    };
    (0..f.len()).map(remainder).collect()
}
