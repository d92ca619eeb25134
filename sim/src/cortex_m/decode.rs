//! From capstone's text to an [`Instruction`].

use super::cpu::{Condition, FPSCR, PC, S0, SP, flag};
use super::instruction::{Access, Alu, Form, Instruction, Lanes, Op, Operand, Reversal, Shift};
use super::syntax::{Operands, disassemble, it_state, shift_named};
use crate::FaultKind;

/// The numbers by which MRS and MSR name registers. Those below `MSP` are views of the xPSR.
pub(super) mod special {
    pub const MSP: u8 = 8;
    pub const PSP: u8 = 9;
    pub const PRIMASK: u8 = 16;
    pub const BASEPRI: u8 = 17;
    pub const FAULTMASK: u8 = 19;
    pub const CONTROL: u8 = 20;
}

/// The size of the instruction that starts with this halfword.
pub(super) fn length(first: u16) -> u8 {
    if first >> 11 >= 0b11101 { 4 } else { 2 }
}

/// Decodes the instruction at the start of `code`, which has at least four bytes.
pub(super) fn decode(code: &[u8], pc: u32) -> Instruction {
    let halves = [0, 2].map(|at| u16::from_le_bytes([code[at], code[at + 1]]));
    let len = length(halves[0]);
    let known = disassemble(&code[..len.into()], pc).and_then(|(mnemonic, text)| {
        let name = mnemonic.split('.').next()?;
        let operands = Operands::parse(&text).unwrap_or_default();
        let source = Disassembled { name, text: &text, operands, halves, len, pc };
        let decoders = [
            Disassembled::system,
            Disassembled::branch,
            Disassembled::access,
            Disassembled::alu,
            Disassembled::fields,
            Disassembled::multiply,
            Disassembled::dsp,
            Disassembled::float,
        ];
        decoders.into_iter().find_map(|decoder| decoder(&source))
    });
    // Only a branch may write the PC. The other encodings that do are unpredictable.
    let known = known.filter(|instruction| instruction.writes >> PC & 1 == 0);
    known.unwrap_or_else(|| Instruction::bare(Op::Refused(FaultKind::IllegalOpcode(halves[0])), len))
}

fn set_of(registers: &[u8]) -> u64 {
    registers.iter().fold(0, |set, register| set | 1 << register)
}

struct Disassembled<'a> {
    /// The mnemonic, without `.w` or `.f32`.
    name: &'a str,
    text: &'a str,
    operands: Operands,
    halves: [u16; 2],
    len: u8,
    pc: u32,
}

impl Disassembled<'_> {
    fn bare(&self, op: Op) -> Option<Instruction> {
        Some(Instruction::bare(op, self.len))
    }

    /// An instruction that computes its first operands from the others.
    fn computing(&self, op: Op, results: usize) -> Option<Instruction> {
        let (written, read) = self.operands.registers.split_at_checked(results)?;
        Some(Instruction { reads: set_of(read), writes: set_of(written), ..self.bare(op)? })
    }

    /// What literals are relative to.
    fn aligned_pc(&self) -> u32 {
        (self.pc + 4) & !3
    }

    fn system(&self) -> Option<Instruction> {
        let [first, second] = self.halves;
        let (d, n, special) = ((second >> 8 & 15) as u8, (first & 15) as u8, second as u8);
        let is_apsr = special < 4;
        match self.name {
            _ if it_state(first).is_some() => self.bare(Op::It(first as u8)),
            "nop" | "yield" | "sev" | "dmb" | "dsb" | "isb" | "pld" | "pli" | "hint" => {
                self.bare(Op::Nothing)
            }
            "wfi" | "wfe" => self.bare(Op::Refused(FaultKind::EndlessSleep)),
            "svc" => self.bare(Op::Refused(FaultKind::Exception("svc"))),
            "bkpt" => self.bare(Op::Refused(FaultKind::Exception("bkpt"))),
            "udf" | "trap" => self.bare(Op::Refused(FaultKind::Exception("udf"))),
            "clrex" => self.bare(Op::ClearExclusive),
            "cpsid" | "cpsie" => {
                let special = if self.text == "f" { special::FAULTMASK } else { special::PRIMASK };
                self.bare(Op::SetMask { special, masked: self.name == "cpsid" })
            }
            "mrs" if is_apsr => {
                Some(Instruction { writes: 1 << d, flags_read: flag::ALL, ..self.bare(Op::ReadFlags)? })
            }
            "mrs" => Some(Instruction { writes: 1 << d, ..self.bare(Op::ReadSpecial { d, special })? }),
            "msr" if is_apsr => {
                let chosen = |bit: u16, flags| if second >> bit & 1 == 1 { flags } else { 0 };
                let flags_set = chosen(11, flag::NZCV | flag::Q) | chosen(10, flag::GE);
                Some(Instruction { reads: 1 << n, flags_set, ..self.bare(Op::WriteFlags { n })? })
            }
            "msr" => Some(Instruction { reads: 1 << n, ..self.bare(Op::WriteSpecial { n, special })? }),
            _ => None,
        }
    }

    fn branch(&self) -> Option<Instruction> {
        let jump = |m, exchange, relative| Op::Jump { m, link: self.name == "blx", exchange, relative };
        self.bare(match (self.name, &self.operands.registers[..], &self.operands.numbers[..]) {
            ("b" | "bl", [], &[target]) => Op::Branch { target, condition: None, link: self.name == "bl" },
            (name, [], &[target]) => {
                let code =
                    Condition::NAMES.iter().position(|&known| Some(known) == name.strip_prefix('b'))?;
                Op::Branch { target, condition: Some(Condition(code as u8)), link: false }
            }
            ("cbz" | "cbnz", &[n], &[target]) => Op::BranchOnZero { target, n, if_zero: self.name == "cbz" },
            ("bx" | "blx", &[m], []) => jump(m, true, false),
            ("mov", &[PC, m], []) => jump(m, false, false),
            ("add", &[PC, m], []) => jump(m, false, true),
            ("tbb" | "tbh", &[base, index], []) => Op::Table(Access {
                load: true,
                form: Form::Single,
                width: if self.name == "tbb" { 1 } else { 2 },
                signed: false,
                first: PC,
                rest: 0,
                base,
                offset: self.operands.shifted(index),
                step: None,
            }),
            _ => return None,
        })
    }

    fn access(&self) -> Option<Instruction> {
        let name = self.name.strip_prefix('v').unwrap_or(self.name);
        let (registers, is_float) = (&self.operands.registers[..], name != self.name);
        let load = name.starts_with("ld") || name == "pop";
        let writes_back = self.text.contains('!');
        let (base, listed, descending, writes_back) = match name {
            "push" | "pop" => (SP, registers, !load, true),
            "ldm" | "stm" | "ldmia" | "stmia" | "ldmdb" | "stmdb" => {
                (*registers.first()?, &registers[1..], name.ends_with("db"), writes_back)
            }
            _ => return self.indexed(load, name.strip_prefix("ldr").or(name.strip_prefix("str"))?, is_float),
        };
        let bytes = 4 * listed.len() as u32;
        let step = if descending { bytes.wrapping_neg() } else { bytes };
        self.bare(Op::Access(Access {
            load,
            form: Form::Multiple,
            width: 4,
            signed: false,
            first: *listed.first()?,
            rest: set_of(&listed[1..]),
            base,
            offset: Operand::Constant(if descending { step } else { 0 }),
            step: writes_back.then_some(step),
        }))
    }

    /// A load or store with its address in brackets. `suffix` follows its `ldr` or `str`.
    fn indexed(&self, load: bool, suffix: &str, is_float: bool) -> Option<Instruction> {
        let (moved, address) = self.text.split_once('[')?;
        let (mut moved, address) = (Operands::parse(moved)?.registers, Operands::parse(address)?);
        let size = suffix.trim_start_matches("ex").trim_end_matches('t');
        let (width, signed) = match size {
            "" | "d" => (4, false),
            "b" | "sb" => (1, size == "sb"),
            "h" | "sh" => (2, size == "sh"),
            _ => return None,
        };
        let is_exclusive = suffix.starts_with("ex");
        let status = (is_exclusive && !load && !moved.is_empty()).then(|| moved.remove(0));
        let number = address.numbers.first().copied().unwrap_or(0);
        let is_post_indexed = self.text.contains("],");
        let (base, offset) = match address.registers[..] {
            [base, index] => (base, address.shifted(index)),
            [PC] => (PC, Operand::Constant(number.wrapping_add(self.aligned_pc()).wrapping_sub(self.pc + 4))),
            [base] => (base, Operand::Constant(if is_post_indexed { 0 } else { number })),
            _ => return None,
        };
        let access = Access {
            load,
            form: if size == "d" || is_float || is_exclusive { Form::Multiple } else { Form::Single },
            width,
            signed,
            first: *moved.first()?,
            rest: set_of(&moved[1..]),
            base,
            offset,
            step: (is_post_indexed || self.text.contains('!')).then_some(number),
        };
        self.bare(if is_exclusive { Op::Exclusive { access, status } } else { Op::Access(access) })
    }

    fn alu(&self) -> Option<Instruction> {
        let (name, suffix) =
            self.name.split_at_checked(3).filter(|(_, rest)| ["", "s", "w"].contains(rest))?;
        let (function, compares) = match name {
            "mov" | "adr" | "lsl" | "lsr" | "asr" | "ror" | "rrx" => (Alu::Mov, false),
            "mvn" => (Alu::Mvn, false),
            "and" | "tst" => (Alu::And, name == "tst"),
            "bic" => (Alu::Bic, false),
            "orr" => (Alu::Orr, false),
            "orn" => (Alu::Orn, false),
            "eor" | "teq" => (Alu::Eor, name == "teq"),
            "add" | "cmn" => (Alu::Add, name == "cmn"),
            "adc" => (Alu::Adc, false),
            "sub" | "cmp" => (Alu::Sub, name == "cmp"),
            "sbc" => (Alu::Sbc, false),
            "rsb" => (Alu::Rsb, false),
            _ => return None,
        };
        let (registers, number) = (&self.operands.registers[..], self.operands.numbers.first().copied());
        let (d, last) = (*registers.first()?, *registers.last()?);
        // With two operands, the destination is also the first source.
        let before_last = registers[registers.len().saturating_sub(2)];
        let literal = |offset| Operand::Constant(self.aligned_pc().wrapping_add(offset));
        let (function, n, m) = match (shift_named(name), number, function) {
            (None, Some(offset), _) if name == "adr" => (Alu::Mov, d, literal(offset)),
            (None, Some(offset), Alu::Add) if last == PC => (Alu::Mov, d, literal(offset)),
            (None, Some(offset), Alu::Sub) if last == PC => (Alu::Mov, d, literal(offset.wrapping_neg())),
            (None, Some(number), _) => (function, last, Operand::Constant(number)),
            (None, None, _) => (function, before_last, self.operands.shifted(last)),
            (Some(Shift::Rrx), ..) => (function, d, Operand::Shifted(last, Shift::Rrx, 1)),
            (Some(shift), Some(amount), _) => (function, d, Operand::Shifted(last, shift, amount as u8)),
            (Some(shift), None, _) => (function, d, Operand::ShiftedBy(before_last, shift, last)),
        };
        let is_arithmetic = matches!(function, Alu::Add | Alu::Adc | Alu::Sub | Alu::Sbc | Alu::Rsb);
        let shifter_sets_carry = match m {
            // A constant that the encoding rotates gives its top bit to C.
            Operand::Constant(_) => self.len == 4 && (self.halves[0] >> 10 | self.halves[1] >> 14) & 1 == 1,
            Operand::Shifted(_, _, amount) => amount > 0,
            Operand::ShiftedBy(..) => true,
        };
        let flags_set = match suffix == "s" || compares {
            false => 0,
            true if is_arithmetic => flag::NZCV,
            true if shifter_sets_carry => flag::N | flag::Z | flag::C,
            true => flag::N | flag::Z,
        };
        // A shift by a register that holds zero leaves C as it was.
        let reads_carry = matches!(function, Alu::Adc | Alu::Sbc)
            || matches!(m, Operand::Shifted(_, Shift::Rrx, _))
            || matches!(m, Operand::ShiftedBy(..)) && flags_set != 0;
        Some(Instruction {
            reads: m.reads() | if matches!(function, Alu::Mov | Alu::Mvn) { 0 } else { 1 << n },
            writes: if compares { 0 } else { 1 << d },
            flags_read: if reads_carry { flag::C } else { 0 },
            flags_set,
            ..self.bare(Op::Alu { function, n, m })?
        })
    }

    /// The instructions that move, extend or limit a part of a word.
    fn fields(&self) -> Option<Instruction> {
        let (operands, signed) = (&self.operands, self.name.starts_with('s'));
        let field =
            |lowest: u32, bits: u32| u32::MAX.unbounded_shr(32u32.wrapping_sub(bits)).unbounded_shl(lowest);
        let extended = if self.name.ends_with('b') { 8 } else { 16 };
        let op = match (self.name, &operands.registers[..], &operands.numbers[..]) {
            ("movt", &[n], &[top]) => Op::Merge { n, m: Operand::Constant(top << 16), mask: field(16, 16) },
            ("bfc", &[n], &[lowest, bits]) => {
                Op::Merge { n, m: Operand::Constant(0), mask: field(lowest, bits) }
            }
            ("bfi", &[n, m], &[lowest, bits]) => {
                Op::Merge { n, m: Operand::Shifted(m, Shift::Lsl, lowest as u8), mask: field(lowest, bits) }
            }
            ("pkhbt", &[_, n, m], []) => Op::Merge { n, m: operands.shifted(m), mask: field(16, 16) },
            ("pkhtb", &[_, n, m], []) => Op::Merge { n, m: operands.shifted(m), mask: field(0, 16) },
            ("ubfx" | "sbfx", &[_, m], &[lowest, bits @ 1..=32]) => Op::Extend {
                n: None,
                m: Operand::Shifted(m, Shift::Lsr, lowest as u8),
                bits: bits as u8,
                signed,
            },
            ("uxtb" | "uxth" | "sxtb" | "sxth", &[_, m], []) => {
                Op::Extend { n: None, m: operands.shifted(m), bits: extended, signed }
            }
            ("uxtab" | "uxtah" | "sxtab" | "sxtah", &[_, n, m], []) => {
                Op::Extend { n: Some(n), m: operands.shifted(m), bits: extended, signed }
            }
            ("rbit", &[_, m], []) => Op::Reverse { kind: Reversal::Bits, m },
            ("rev", &[_, m], []) => Op::Reverse { kind: Reversal::Bytes, m },
            ("rev16", &[_, m], []) => Op::Reverse { kind: Reversal::BytesOfHalves, m },
            ("revsh", &[_, m], []) => Op::Reverse { kind: Reversal::BytesOfSignedHalf, m },
            ("clz", &[_, m], []) => Op::CountZeros { m },
            ("ssat" | "usat", &[_, m], &[bits]) => {
                Op::Saturate { m: operands.shifted(m), bits: bits as u8, signed }
            }
            _ => return None,
        };
        let mut instruction = self.computing(op, 1)?;
        instruction.saturates = matches!(op, Op::Saturate { .. });
        if let Op::Merge { n, .. } = op {
            instruction.reads |= 1 << n;
        }
        Some(instruction)
    }

    fn multiply(&self) -> Option<Instruction> {
        let op = match (self.name, &self.operands.registers[..]) {
            ("mul" | "muls", &[_, n, m]) => Op::Multiply { n, m, a: None, subtract: false },
            ("mla" | "mls", &[_, n, m, a]) => Op::Multiply { n, m, a: Some(a), subtract: self.name == "mls" },
            ("udiv" | "sdiv", &[_, n, m]) => Op::Divide { n, m, signed: self.name == "sdiv" },
            _ => return None,
        };
        let flags_set = if self.name == "muls" { flag::N | flag::Z } else { 0 };
        Some(Instruction { flags_set, ..self.computing(op, 1)? })
    }

    fn dsp(&self) -> Option<Instruction> {
        const ALL: Lanes = Lanes::Whole(u32::MAX, u32::MAX);
        let (name, registers) = (self.name, &self.operands.registers[..]);
        let parallel = ["add8", "sub8", "add16", "sub16", "asx", "sax"]
            .into_iter()
            .find_map(|suffix| name.strip_suffix(suffix));
        let half = |letter| match letter {
            b'b' => Some(0xffff),
            b't' => Some(0xffff_0000),
            b'w' => Some(u32::MAX),
            _ => None,
        };
        let halves = name.as_bytes().last_chunk().and_then(|&[n, m]| Some(Lanes::Whole(half(n)?, half(m)?)));
        let stem = if halves.is_some() { &name[..name.len() - 2] } else { name.trim_end_matches(['x', 'r']) };
        let (lanes, results, saturates) = match stem {
            _ if parallel.is_some() => {
                (if name.ends_with('8') { Lanes::Bytes } else { Lanes::Halves }, 1, false)
            }
            "sel" => (Lanes::Bytes, 1, false),
            "sxtb16" | "uxtb16" | "sxtab16" | "uxtab16" => (Lanes::Halves, 1, false),
            "ssat16" | "usat16" => (Lanes::Halves, 1, true),
            "smul" | "smusd" | "smmul" | "smmla" | "smmls" | "usad8" | "usada8" => {
                (halves.unwrap_or(ALL), 1, false)
            }
            "smla" | "smuad" | "smlad" | "smlsd" | "qadd" | "qsub" | "qdadd" | "qdsub" => {
                (halves.unwrap_or(ALL), 1, true)
            }
            "umull" | "smull" | "umlal" | "smlal" | "umaal" | "smlald" | "smlsld" => {
                (halves.unwrap_or(ALL), 2, false)
            }
            _ => return None,
        };
        let (n, m, accumulators) = match (results, registers) {
            // It has no `n`. Naming `m` twice adds the unrotated one, which only widens what is reached.
            (1, &[_, m]) => (m, m, 0),
            (1, &[_, n, m]) => (n, m, 0),
            (1, &[_, n, m, a]) => (n, m, 1 << a),
            (2, &[low, high, n, m]) => (n, m, if stem.ends_with("mull") { 0 } else { set_of(&[low, high]) }),
            _ => return None,
        };
        let is_crossed = parallel.is_some() && name.ends_with('x');
        let rotation = self.operands.shift.map_or(if is_crossed { 16 } else { 0 }, |(_, amount)| amount);
        let multiplies = name[1..].starts_with('m');
        let op = Op::Dsp { lanes, n, m, rotation, accumulators: accumulators as u16, multiplies };
        let instruction = self.computing(op, results)?;
        Some(Instruction {
            reads: instruction.reads | accumulators,
            flags_read: if name == "sel" { flag::GE } else { 0 },
            flags_set: if matches!(parallel, Some("s" | "u")) { flag::GE } else { 0 },
            saturates,
            ..instruction
        })
    }

    fn float(&self) -> Option<Instruction> {
        let cycles = match (self.name, &self.operands.registers[..], self.operands.numbers.len()) {
            ("vmov", &[d, m], 0) => return self.computing(Op::Copy { first: [d, m], second: None }, 1),
            ("vmov", &[d, d2, m, m2], 0) if (d > PC) != (m > PC) => {
                return self.computing(Op::Copy { first: [d, m], second: Some([d2, m2]) }, 2);
            }
            ("vdiv" | "vsqrt", ..) => 14,
            ("vmla" | "vmls" | "vnmla" | "vnmls" | "vfma" | "vfms" | "vfnma" | "vfnms", ..) => 3,
            (name, ..) if name.starts_with('v') => 1,
            _ => return None,
        };
        // It may use any register of the FPU, and those of the core that it names.
        let named = self.text.split(", ").filter_map(Operands::parse).flat_map(|word| word.registers);
        let used = set_of(&named.chain(S0..=FPSCR).collect::<Vec<_>>());
        let flags_set = if self.text.to_lowercase().starts_with("apsr") { flag::NZCV } else { 0 };
        Some(Instruction { reads: used, writes: used, flags_set, ..self.bare(Op::Float { cycles })? })
    }
}
