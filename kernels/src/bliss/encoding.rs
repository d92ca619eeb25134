//! Signatures as bytes. docs/kernels/bliss.md describes both forms.

use super::scheme::Signature;
use super::{N, Set};

/// The code of Pöppelmann, Ducas and Güneysu (2014), Table 4, for BLISS-I. See [`huffman_symbol`].
#[rustfmt::skip]
pub const HUFFMAN_WORDS: [&str; 64] = [
    "100", "01000", "01001", "0011100",
    "110", "01101", "01011", "0011110",
    "00100", "0000100", "0000110", "000001010",
    "000000011", "00000000101", "000001111011", "00000111101000",
    "101", "01100", "01010", "0011101",
    "111", "01110", "01111", "0011111",
    "00101", "0001001", "0001010", "000001110",
    "000001100", "00000001000", "00000001001", "00000111101010",
    "00011", "0000111", "0000101", "000001001",
    "00110", "0001000", "0001011", "000001101",
    "0000001", "0000011111", "000000000", "000001111001",
    "000001111000", "00000001011010", "00000001011000", "00000111101011010",
    "000001000", "00000000100", "00000000110", "00000001011011",
    "000001011", "00000001010", "00000000111", "00000111101001",
    "000000010111", "00000001011001", "000001111010111", "00000111101011011",
    "00000111101011001", "000001111010110000", "0000011110101100011", "0000011110101100010",
];

/// How the response is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// A 16-bit word for each coefficient.
    Fixed,
    /// For BLISS-I only.
    Huffman,
}

/// The low `bits` of each value, lowest first, padded with zeros.
pub fn pack(values: impl Iterator<Item = i32>, bits: u32) -> Vec<u8> {
    let bits: Vec<u8> = values.flat_map(|value| (0..bits).map(move |i| (value >> i & 1) as u8)).collect();
    bits.chunks(8).map(|byte| byte.iter().rev().fold(0, |sum, bit| sum << 1 | bit)).collect()
}

/// The index of the code word for two values of z1 and their two hints, if there is one.
pub fn huffman_symbol(values: [i32; 4]) -> Option<usize> {
    let [a, b, c, d] = values.map(|value| value.unsigned_abs() as usize);
    (a.max(b) < 1024 && c.max(d) < 2).then_some(16 * (a >> 8) + 4 * (b >> 8) + 2 * c + d)
}

fn fixed_body(set: Set, Signature { z1, hints, .. }: &Signature) -> Option<Vec<u8>> {
    let scale = 1 << set.hint_bits();
    let word = |(z1, hint): (&i32, &i32)| {
        let word = i16::try_from(z1 * scale + hint.rem_euclid(scale)).ok()?;
        (-scale / 2..scale / 2).contains(hint).then_some(word.to_le_bytes())
    };
    Some(z1.iter().zip(hints).map(word).collect::<Option<Vec<_>>>()?.concat())
}

fn huffman_body(Signature { z1, hints, .. }: &Signature) -> Option<Vec<u8>> {
    let mut bits = Vec::new();
    for (z1, hints) in z1.chunks(2).zip(hints.chunks(2)) {
        let values = [z1[0], z1[1], hints[0], hints[1]];
        bits.extend(HUFFMAN_WORDS[huffman_symbol(values)?].chars().map(|bit| i32::from(bit == '1')));
        bits.extend(values.iter().filter(|&&value| value != 0).map(|&value| i32::from(value < 0)));
    }
    let low_bytes = z1.iter().map(|value| value.unsigned_abs() as u8);
    let body: Vec<u8> =
        low_bytes.chain(pack(bits.into_iter(), 1).into_iter().map(u8::reverse_bits)).collect();
    (body.len() <= 2 * N).then_some(body)
}

/// The bytes of a signature, if the form can hold it.
pub fn encode(set: Set, form: Form, signature: &Signature) -> Option<Vec<u8>> {
    let indices = || signature.indices.iter().map(|&index| i32::from(index));
    let body = match form {
        Form::Fixed => fixed_body(set, signature)?,
        Form::Huffman => huffman_body(signature)?,
    };
    Some([pack(indices(), 8), pack(indices().map(|index| index >> 8), 1), body].concat())
}

fn read_fixed(set: Set, body: &[u8]) -> Option<(Vec<i32>, Vec<i32>)> {
    let words = body.as_chunks().0.iter().map(|&word| i16::from_le_bytes(word));
    let (low, high) = (set.hint_bits(), 16 - set.hint_bits());
    (body.len() == 2 * N)
        .then(|| words.map(|word| (i32::from(word >> low), i32::from(word << high >> high))).unzip())
}

fn read_huffman(body: &[u8]) -> Option<(Vec<i32>, Vec<i32>)> {
    let (low_bytes, coded) = body.split_at_checked(N)?;
    let text: String = coded.iter().map(|byte| format!("{byte:08b}")).collect();
    let (mut rest, mut z1, mut hints) = (&text[..], Vec::new(), Vec::new());
    for low in low_bytes.chunks(2) {
        let symbol = HUFFMAN_WORDS.iter().position(|word| rest.starts_with(word))?;
        rest = &rest[HUFFMAN_WORDS[symbol].len()..];
        let [symbol, first, second] = [symbol as i32, low[0].into(), low[1].into()];
        let mut values =
            [symbol / 16 * 256 + first, symbol / 4 % 4 * 256 + second, symbol / 2 % 2, symbol % 2];
        for value in values.iter_mut().filter(|value| **value != 0) {
            *value *= if rest.starts_with('1') { -1 } else { 1 };
            rest = rest.get(1..)?;
        }
        z1.extend(&values[..2]);
        hints.extend(&values[2..]);
    }
    Some((z1, hints))
}

/// The signature of which these are exactly the bytes, if any.
pub fn decode(set: Set, form: Form, bytes: &[u8]) -> Option<Signature> {
    let (challenge, body) = bytes.split_at_checked((9 * set.kappa).div_ceil(8))?;
    let index = |i: usize| u16::from_le_bytes([challenge[i], challenge[set.kappa + i / 8] >> (i % 8) & 1]);
    let (z1, hints) = match form {
        Form::Fixed => read_fixed(set, body)?,
        Form::Huffman => read_huffman(body)?,
    };
    let signature = Signature { indices: (0..set.kappa).map(index).collect(), z1, hints };
    (encode(set, form, &signature)? == bytes).then_some(signature)
}
