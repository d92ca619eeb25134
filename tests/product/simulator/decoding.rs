//! Every opcode word against avr-objdump.

use avrct_sim::avr::{Op, decode};

use crate::support::{Project, succeed};

/// Follows each word: the operand of a two-word instruction, and else `mov r3, r20`.
const SECOND_WORD: u16 = 0x2e34;

/// One spelling for both: lower case, no comment, numbers in decimal, and LPM's implied operands.
fn canonical(text: &str) -> String {
    let text = text.split(';').next().unwrap().to_lowercase().replace(',', " ");
    let number = |word: &str| {
        word.strip_prefix("0x")
            .map_or(word.to_owned(), |digits| u32::from_str_radix(digits, 16).unwrap().to_string())
    };
    let text = text.split_whitespace().map(number).collect::<Vec<_>>().join(" ");
    if text == "lpm" || text == "elpm" { text + " r0 z" } else { text }
}

#[test]
fn all_65536_words_decode_as_objdump_says() {
    let project = Project::new(&[]);
    project.write(
        "words.bin",
        (0..=u16::MAX).flat_map(|word| [word, SECOND_WORD]).flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    );
    let listing = succeed(project.command("avr-objdump").args([
        "-D",
        "-z",
        "-b",
        "binary",
        "-m",
        "avr:107",
        "words.bin",
    ]));
    let (mut seen, mut illegal) = (0, 0);
    for line in String::from_utf8(listing).unwrap().lines() {
        let [address, bytes, text] = line.splitn(3, '\t').collect::<Vec<_>>()[..] else { continue };
        let address = u32::from_str_radix(address.trim().trim_end_matches(':'), 16).unwrap();
        if address % 4 != 0 {
            continue;
        }
        let word = (address / 4) as u16;
        let ours = decode(word, SECOND_WORD);
        assert_eq!(canonical(&ours.to_string()), canonical(text), "{word:#06x}");
        assert_eq!(2 * ours.words() as usize, bytes.split_whitespace().count(), "length of {word:#06x}");
        assert_eq!(ours.is_undefined(), text.contains("undefined"), "{word:#06x}: {text}");
        seen += 1;
        illegal += u32::from(ours.op == Op::Illegal);
    }
    assert_eq!(seen, 65_536);
    assert!((1_000..2_000).contains(&illegal), "{illegal} illegal words");
}
