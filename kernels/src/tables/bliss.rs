//! The tables of BLISS. Where they differ between parameter sets, `BLISS_SET` chooses.

use super::list;
use crate::bliss::encoding::HUFFMAN_WORDS;
use crate::bliss::{I, SETS, Set, precise};

pub(super) fn files() -> [(&'static str, String); 6] {
    [
        ("bliss_parameters.h", for_each_set(parameters)),
        ("bliss_cdt.inc", for_each_set(cdt)),
        ("bliss_exponentials.inc", for_each_set(exponentials)),
        ("bliss_alias.inc", for_set_one(alias())),
        ("bliss_bernoulli.h", for_set_one(bernoulli())),
        ("bliss_huffman.inc", for_set_one(huffman())),
    ]
}

fn for_each_set(part: fn(Set) -> String) -> String {
    let parts = SETS.map(|set| format!("if BLISS_SET == {}\n{}", set.number, part(set)));
    format!("#{}#else\n#error \"Define BLISS_SET as 1, 2, 3 or 4\"\n#endif\n", parts.join("#el"))
}

fn for_set_one(text: String) -> String {
    format!("#if BLISS_SET != 1\n#error \"This table is for BLISS-I\"\n#endif\n{text}")
}

fn parameters(set: Set) -> String {
    let values: [(&str, i64); 12] = [
        ("ONES", set.ones as i64),
        ("TWOS", set.twos as i64),
        ("KEY_BIAS", set.key_bias().into()),
        ("KAPPA", set.kappa as i64),
        ("MAX_N_KAPPA", set.max_n_kappa.into()),
        ("NORM_CEILING", set.norm_ceiling().into()),
        ("DROPPED_BITS", set.dropped_bits.into()),
        ("P", set.p().into()),
        ("P_BITS", set.p_bits().into()),
        ("HINT_BITS", set.hint_bits().into()),
        ("EUCLIDEAN_NORM", set.euclidean_norm.into()),
        ("MAX_NORM", set.max_norm.into()),
    ];
    values.map(|(name, value)| format!("#define BLISS_{name} {value}\n")).concat()
}

fn cdt(set: Set) -> String {
    let (thresholds, columns) = (precise::cdt_thresholds(set), precise::cdt_columns(set));
    let exponent = |bytes: &Vec<u8>| bytes.iter().take_while(|&&byte| byte == 0).count();
    let column = |k: usize| thresholds[..columns[k]].iter().map(move |bytes| bytes[exponent(bytes) + k]);
    let above = |byte: u8| thresholds[1..].iter().filter(|bytes| bytes[0] > byte).count();
    let width = |byte: u8| thresholds[1..].iter().filter(|bytes| bytes[0] == byte).count();
    let starts = (0..=255).map(|byte| above(byte) + if width(byte) > 0 { 128 } else { 0 });
    let places = (0..columns.len()).flat_map(|k| [columns[k], columns[..k].iter().sum()]);
    let deepest = thresholds.iter().map(Vec::len).max().unwrap_or_default();
    [
        format!(".set CDT_MULTIPLIER, {}\n.set CDT_ENTRIES, {}\n", set.multiplier, columns[0]),
        format!(".set CDT_LONGEST_THRESHOLD, {deepest}\n"),
        list(
            "cdt_interval_starts",
            "By first byte: the least magnitude, plus 128 if it is not the only one.",
            32,
            starts,
        ),
        list("cdt_interval_widths", "By first byte: the thresholds that share it.", 32, (0..=255).map(width)),
        list(
            "cdt_exponents",
            "The leading zero bytes of each threshold.",
            32,
            thresholds.iter().map(exponent),
        ),
        list("cdt_mantissas", "The other bytes, column by column.", 32, (0..columns.len()).flat_map(column)),
        list("cdt_columns", "The length and the start of each column.", 2, places),
    ]
    .concat()
}

/// A list whose rows have four 64-bit numbers, each followed by a word.
fn wide_list(name: &str, about: &str, entries: impl IntoIterator<Item = (u64, u16)>) -> String {
    list(name, about, 4, entries.into_iter().map(|(wide, word)| format!("{wide:#018x}, {word}")))
}

fn exponentials(set: Set) -> String {
    let plain = precise::denominator_factors(set).into_iter().map(|fraction| (fraction, 0));
    wide_list("numerator_factors", "Mantissas and exponents, by nibble.", precise::numerator_factors(set))
        + &wide_list("denominator_factors", "Plain fractions, in the same form.", plain)
}

fn alias() -> String {
    format!(".set ALIAS_BUCKETS, {}\n", precise::ALIAS_BUCKETS)
        + &wide_list("alias_buckets", "Each bucket's threshold and alias.", precise::alias_table(I))
}

fn bernoulli() -> String {
    let fractions = precise::bernoulli_fractions();
    let row = |fraction: &u128| fraction.to_be_bytes().map(|byte| byte.to_string()).join(", ");
    format!(
        "#include <stdint.h>\n#define BERNOULLI_MULTIPLE {}\n#define BERNOULLI_MAX_X {}\n\
         #define BERNOULLI_BITS {}\n// exp(-2^i / 2 sigma^2), highest byte first.\n\
         static const __flash uint8_t bernoulli_fractions[][16] = {{\n    {{{}}},\n}};\n",
        precise::BERNOULLI_MULTIPLE,
        precise::BERNOULLI_MAX_X,
        fractions.len(),
        fractions.iter().map(row).collect::<Vec<_>>().join("},\n    {"),
    )
}

const HUFFMAN_LEAF: usize = 128;

/// Adds the subtree of the words that start with `prefix`, and gives the link to it.
fn grow_tree(tree: &mut Vec<usize>, prefix: &str) -> usize {
    if let Some(symbol) = HUFFMAN_WORDS.iter().position(|&word| word == prefix) {
        return HUFFMAN_LEAF + symbol;
    }
    let node = tree.len();
    tree.extend([0, 0]);
    for bit in 0..2 {
        tree[node + bit] = grow_tree(tree, &format!("{prefix}{bit}"));
    }
    node
}

fn huffman() -> String {
    let mut tree = Vec::new();
    grow_tree(&mut tree, "");
    let entry = |word: &str| {
        let [low, middle, high, _] =
            u32::from_str_radix(&format!("{word:0<24}"), 2).expect("bits").to_le_bytes();
        [word.len() as u8, low, middle, high]
    };
    format!(".set HUFFMAN_LEAF_BIT, {}\n", HUFFMAN_LEAF.ilog2())
        + &list(
            "huffman_words",
            "The length, then the word at the top of 24 bits.",
            16,
            HUFFMAN_WORDS.map(entry).concat(),
        )
        + &list("huffman_tree", "At node + bit: the next node, or the leaf bit and a symbol.", 16, tree)
}
