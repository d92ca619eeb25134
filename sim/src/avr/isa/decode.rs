//! Opcode words to instructions, by the encodings in the AVR Instruction Set Manual.

use crate::avr::{Instruction, Op, X, Y, Z};

fn instruction(op: Op, d: u8, r: u8, k: i32) -> Instruction {
    Instruction { op, d, r, k }
}

fn illegal(word: u16) -> Instruction {
    instruction(Op::Illegal, 0, 0, word.into())
}

/// The `width` bits of `word` from bit `low` up.
fn field(word: u16, low: u32, width: u32) -> u8 {
    ((word >> low) & ((1 << width) - 1)) as u8
}

fn signed_field(word: u16, low: u32, width: u32) -> i32 {
    i32::from((word << (16 - low - width)) as i16 >> (16 - width))
}

/// Decodes `word`. Only the two-word instructions look at `next`.
pub fn decode(word: u16, next: u16) -> Instruction {
    use Op::*;
    let d = field(word, 4, 5);
    let two_registers = |op| instruction(op, d, field(word, 9, 1) << 4 | field(word, 0, 4), 0);
    let immediate = |op| {
        let constant = field(word, 8, 4) << 4 | field(word, 0, 4);
        instruction(op, 16 + field(word, 4, 4), 0, constant.into())
    };
    let pick = |ops: [Op; 4]| ops[usize::from(field(word, 10, 2))];
    match word >> 12 {
        0x0 if word < 0x0400 => decode_low(word),
        0x0 => two_registers(pick([Illegal, Cpc, Sbc, Add])),
        0x1 => two_registers(pick([Cpse, Cp, Sub, Adc])),
        0x2 => two_registers(pick([And, Eor, Or, Mov])),
        0x3 => immediate(Cpi),
        0x4 => immediate(Sbci),
        0x5 => immediate(Subi),
        0x6 => immediate(Ori),
        0x7 => immediate(Andi),
        0x8 | 0xa => {
            let offset = field(word, 13, 1) << 5 | field(word, 10, 2) << 3 | field(word, 0, 3);
            let op = if word & 0x0200 == 0 { Ld } else { St };
            instruction(op, d, if word & 8 == 0 { Z } else { Y }, offset.into())
        }
        0x9 => match field(word, 8, 4) {
            0x0..=0x3 => decode_memory(word, next),
            0x4 | 0x5 => decode_single(word, next),
            high @ (0x6 | 0x7) => {
                let constant = field(word, 6, 2) << 4 | field(word, 0, 4);
                let op = if high == 0x6 { Adiw } else { Sbiw };
                instruction(op, 24 + 2 * field(word, 4, 2), 0, constant.into())
            }
            high @ 0x8..=0xb => {
                let op = [Cbi, Sbic, Sbi, Sbis][usize::from(high - 8)];
                instruction(op, 0, field(word, 0, 3), field(word, 3, 5).into())
            }
            _ => two_registers(Mul),
        },
        0xb => {
            let address = field(word, 9, 2) << 4 | field(word, 0, 4);
            instruction(if word & 0x0800 == 0 { In } else { Out }, d, 0, address.into())
        }
        0xc => instruction(Rjmp, 0, 0, signed_field(word, 0, 12)),
        0xd => instruction(Rcall, 0, 0, signed_field(word, 0, 12)),
        0xe => immediate(Ldi),
        _ if word & 0x0800 == 0 => {
            let op = if word & 0x0400 == 0 { Brbs } else { Brbc };
            instruction(op, 0, field(word, 0, 3), signed_field(word, 3, 7))
        }
        _ if word & 8 == 0 => {
            let op = [Bld, Bst, Sbrc, Sbrs][usize::from(field(word, 9, 2))];
            instruction(op, d, field(word, 0, 3), 0)
        }
        _ => illegal(word),
    }
}

/// `0000 00xx`: NOP, MOVW and the signed and fractional multiplications.
fn decode_low(word: u16) -> Instruction {
    use Op::*;
    let (d, r) = (field(word, 4, 4), field(word, 0, 4));
    match word >> 8 {
        0 if word == 0 => instruction(Nop, 0, 0, 0),
        1 => instruction(Movw, 2 * d, 2 * r, 0),
        2 => instruction(Muls, 16 + d, 16 + r, 0),
        3 => {
            let op = [Mulsu, Fmul, Fmuls, Fmulsu][usize::from(d >> 3 << 1 | r >> 3)];
            instruction(op, 16 + (d & 7), 16 + (r & 7), 0)
        }
        _ => illegal(word),
    }
}

/// `1001 00sd`: loads, and stores when `s` is set.
fn decode_memory(word: u16, next: u16) -> Instruction {
    use Op::*;
    let (load, store, pointer, address) = match word & 0xf {
        0x0 => (Lds, Sts, 0, next),
        0x1 => (LdInc, StInc, Z, 0),
        0x2 => (LdDec, StDec, Z, 0),
        0x4 => (Lpm, Xch, Z, 0),
        0x5 => (LpmInc, Las, Z, 0),
        0x6 => (Elpm, Lac, Z, 0),
        0x7 => (ElpmInc, Lat, Z, 0),
        0x9 => (LdInc, StInc, Y, 0),
        0xa => (LdDec, StDec, Y, 0),
        0xc => (Ld, St, X, 0),
        0xd => (LdInc, StInc, X, 0),
        0xe => (LdDec, StDec, X, 0),
        0xf => (Pop, Push, 0, 0),
        _ => return illegal(word),
    };
    let op = if word & 0x0200 == 0 { load } else { store };
    instruction(op, field(word, 4, 5), pointer, address.into())
}

/// `1001 010x`: instructions with one operand or none.
fn decode_single(word: u16, next: u16) -> Instruction {
    use Op::*;
    let register = |op| instruction(op, field(word, 4, 5), 0, 0);
    let bare = |op| instruction(op, 0, 0, 0);
    let through_z = |op| instruction(op, 0, Z, 0);
    let far = i32::from(field(word, 4, 5) << 1 | field(word, 0, 1)) << 16 | i32::from(next);
    match (field(word, 4, 5), word & 0xf) {
        (_, 0x0) => register(Com),
        (_, 0x1) => register(Neg),
        (_, 0x2) => register(Swap),
        (_, 0x3) => register(Inc),
        (_, 0x5) => register(Asr),
        (_, 0x6) => register(Lsr),
        (_, 0x7) => register(Ror),
        (_, 0xa) => register(Dec),
        (_, 0xc | 0xd) => instruction(Jmp, 0, 0, far),
        (_, 0xe | 0xf) => instruction(Call, 0, 0, far),
        (flag @ 0x00..=0x07, 0x8) => instruction(Bset, 0, flag, 0),
        (flag @ 0x08..=0x0f, 0x8) => instruction(Bclr, 0, flag - 8, 0),
        (0x10, 0x8) => bare(Ret),
        (0x11, 0x8) => bare(Reti),
        (0x18, 0x8) => bare(Sleep),
        (0x19, 0x8) => bare(Break),
        (0x1a, 0x8) => bare(Wdr),
        (0x1c, 0x8) => through_z(Lpm),
        (0x1d, 0x8) => through_z(Elpm),
        (0x1e, 0x8) => through_z(Spm),
        (0x1f, 0x8) => through_z(SpmInc),
        (0x00, 0x9) => through_z(Ijmp),
        (0x01, 0x9) => through_z(Eijmp),
        (0x10, 0x9) => through_z(Icall),
        (0x11, 0x9) => through_z(Eicall),
        (round @ 0x00..=0x0f, 0xb) => instruction(Des, 0, 0, round.into()),
        _ => illegal(word),
    }
}

/// Decodes the instruction at a word address. Flash past the end of `image` is erased.
pub(in crate::avr) fn decode_at(image: &[u8], pc: u32) -> Instruction {
    let byte = |offset| image.get(2 * pc as usize + offset).copied().unwrap_or(0xff);
    let word = |offset| u16::from_le_bytes([byte(offset), byte(offset + 1)]);
    decode(word(0), word(2))
}

/// The byte addresses that direct calls go to. Data in flash may add some that nothing calls.
pub fn call_targets(image: &[u8]) -> impl Iterator<Item = u32> {
    (0..image.len() as u32 / 2).filter_map(|pc| {
        let instruction = decode_at(image, pc);
        let target = instruction.target(pc).filter(|&target| instruction.is_call() && target != pc + 1);
        target.map(|target| 2 * target)
    })
}
