//! capstone's assembly text, and its parts.
//!
//! The text is the manual's unified syntax, which says more exactly what an instruction does than
//! capstone's tables of operands and flags.

use capstone::Capstone;
use capstone::arch::arm::{ArchExtraMode, ArchMode, ArchSyntax};
use capstone::arch::{BuildsCapstone, BuildsCapstoneExtraMode, BuildsCapstoneSyntax};

use super::cpu::{Condition, LR, PC, S0, SP, advance_it};
use super::instruction::{Operand, Shift};

thread_local! {
    static CAPSTONE: Capstone = Capstone::new()
        .arm()
        .mode(ArchMode::Thumb)
        .extra_mode([ArchExtraMode::MClass].into_iter())
        .syntax(ArchSyntax::NoRegName)
        .build()
        .expect("capstone is built with ARM");
}

/// The ITSTATE that an opcode sets, if it is an IT.
pub(super) fn it_state(opcode: u16) -> Option<u8> {
    (opcode >> 8 == 0xbf && opcode & 0xf != 0).then_some(opcode as u8)
}

/// The mnemonic and the operands of the instruction in `bytes`, as they read outside an IT block.
pub(super) fn disassemble(bytes: &[u8], pc: u32) -> Option<(String, String)> {
    // capstone would remember an IT, and apply it to whatever it is given next.
    if let Some(it) = it_state(u16::from_le_bytes(*bytes.first_chunk()?)) {
        let states = std::iter::successors(Some(it), |&it| Some(advance_it(it))).take_while(|&it| it != 0);
        let letters = states.map(|later| if later >> 4 == it >> 4 { 't' } else { 'e' });
        return Some((
            std::iter::once('i').chain(letters).collect(),
            Condition::NAMES[usize::from(it >> 4)].into(),
        ));
    }
    CAPSTONE.with(|capstone| {
        let found = capstone.disasm_count(bytes, pc.into(), 1).ok()?;
        let instruction = found.first().filter(|instruction| instruction.len() == bytes.len())?;
        Some((instruction.mnemonic()?.into(), instruction.op_str()?.into()))
    })
}

pub(super) fn shift_named(name: &str) -> Option<Shift> {
    Some(match name {
        "lsl" => Shift::Lsl,
        "lsr" => Shift::Lsr,
        "asr" => Shift::Asr,
        "ror" => Shift::Ror,
        "rrx" => Shift::Rrx,
        _ => return None,
    })
}

/// An instruction's operands, sorted by kind.
#[derive(Default)]
pub(super) struct Operands {
    /// A double-precision register counts as its two halves.
    pub registers: Vec<u8>,
    /// The numbers, apart from that of a shift.
    pub numbers: Vec<u32>,
    pub shift: Option<(Shift, u8)>,
}

impl Operands {
    /// `None` if there is anything else among them.
    pub fn parse(text: &str) -> Option<Self> {
        let mut operands = Self::default();
        for word in text.split([' ', ',', '[', ']', '{', '}', '!']).filter(|word| !word.is_empty()) {
            let numbered =
                |letter, count| word.strip_prefix(letter)?.parse::<u8>().ok().filter(|&n| n < count);
            if let Some(number) = word.strip_prefix('#') {
                match &mut operands.shift {
                    Some((_, amount)) => *amount = parse_number(number)? as u8,
                    None => operands.numbers.push(parse_number(number)?),
                }
            } else if let Some(shift) = shift_named(word) {
                operands.shift = Some((shift, 1));
            } else if let Some(double) = numbered('d', 16) {
                operands.registers.extend([S0 + 2 * double, S0 + 2 * double + 1]);
            } else {
                let named = [("sp", SP), ("lr", LR), ("pc", PC)].into_iter().find(|(name, _)| *name == word);
                let single = numbered('s', 32).map(|single| S0 + single);
                operands.registers.push(named.map(|(_, number)| number).or(numbered('r', 16)).or(single)?);
            }
        }
        Some(operands)
    }

    /// A register with the shift that the text gives, if any.
    pub fn shifted(&self, register: u8) -> Operand {
        self.shift
            .map_or(Operand::plain(register), |(shift, amount)| Operand::Shifted(register, shift, amount))
    }
}

fn parse_number(text: &str) -> Option<u32> {
    if let Some(magnitude) = text.strip_prefix('-') {
        return parse_number(magnitude).map(u32::wrapping_neg);
    }
    text.strip_prefix("0x").map_or_else(|| text.parse().ok(), |hex| u32::from_str_radix(hex, 16).ok())
}
