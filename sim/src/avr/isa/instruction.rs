//! A decoded instruction.

/// The low register of the X pointer.
pub const X: u8 = 26;
/// The low register of the Y pointer.
pub const Y: u8 = 28;
/// The low register of the Z pointer.
pub const Z: u8 = 30;

/// An operation, named as in the AVR Instruction Set Manual. Aliases such as LSL have no entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the names are the manual's mnemonics")]
#[rustfmt::skip]
pub enum Op {
    // Registers `d` and `r`.
    Add, Adc, Sub, Sbc, And, Or, Eor, Cp, Cpc, Cpse, Mov, Movw,
    Mul, Muls, Mulsu, Fmul, Fmuls, Fmulsu,
    // Register `d` and constant `k`.
    Subi, Sbci, Andi, Ori, Cpi, Ldi, Adiw, Sbiw,
    // Register `d`.
    Com, Neg, Inc, Dec, Lsr, Ror, Asr, Swap, Push, Pop,
    // Bit `r` of register `d`.
    Bst, Bld, Sbrc, Sbrs,
    // Bit `r` of SREG; branches go `k` words past the next instruction.
    Bset, Bclr, Brbs, Brbc,
    // `k` is a word offset, or a word address for JMP and CALL.
    Rjmp, Jmp, Ijmp, Eijmp, Rcall, Call, Icall, Eicall, Ret, Reti,
    // Register `d` and the memory at pointer `r` plus `k`. `Ld` and `St` include LDD and STD.
    Ld, LdInc, LdDec, St, StInc, StDec, Xch, Las, Lac, Lat,
    Lpm, LpmInc, Elpm, ElpmInc, Spm, SpmInc,
    // Register `d` and data address `k`.
    Lds, Sts,
    // I/O address `k`, and register `d` or bit `r`.
    In, Out, Sbi, Cbi, Sbic, Sbis,
    // DES runs round `k`.
    Des, Nop, Sleep, Wdr, Break,
    /// The word `k` is no instruction.
    Illegal,
}

impl Op {
    /// The length in 16-bit words.
    #[inline(always)]
    pub const fn words(self) -> u32 {
        match self {
            Op::Lds | Op::Sts | Op::Jmp | Op::Call => 2,
            _ => 1,
        }
    }
}

/// An operation with its operands. [`Op`] says what each field means; unused ones are zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    /// The operation.
    pub op: Op,
    /// The register that is written, stored or tested.
    pub d: u8,
    /// The second register, the pointer, or a bit number.
    pub r: u8,
    /// A constant, address or offset.
    pub k: i32,
}

impl Instruction {
    /// The length in 16-bit words.
    #[inline(always)]
    pub fn words(self) -> u32 {
        self.op.words()
    }

    /// Whether it moves the pointer that it also loads or stores, as `ld r26, X+` does.
    pub fn is_undefined(self) -> bool {
        use Op::*;
        matches!(self.op, LdInc | LdDec | StInc | StDec | LpmInc | ElpmInc) && self.d & !1 == self.r
    }

    /// The word address that a direct branch, jump or call at word address `pc` goes to.
    #[inline(always)]
    pub fn target(self, pc: u32) -> Option<u32> {
        match self.op {
            Op::Brbs | Op::Brbc | Op::Rjmp | Op::Rcall => Some(self.relative_to(pc)),
            Op::Jmp | Op::Call => Some(self.k as u32),
            _ => None,
        }
    }

    #[inline(always)]
    pub(in crate::avr) fn relative_to(self, pc: u32) -> u32 {
        (pc + 1).wrapping_add_signed(self.k) & 0x3f_ffff
    }

    /// Whether it can skip the next instruction.
    pub fn is_skip(self) -> bool {
        matches!(self.op, Op::Cpse | Op::Sbrc | Op::Sbrs | Op::Sbic | Op::Sbis)
    }

    /// Whether control never comes to the instruction after it.
    pub fn never_falls_through(self) -> bool {
        matches!(self.op, Op::Rjmp | Op::Jmp | Op::Ijmp | Op::Eijmp | Op::Ret | Op::Reti)
    }

    /// Whether it is a call of any kind.
    pub fn is_call(self) -> bool {
        matches!(self.op, Op::Rcall | Op::Call | Op::Icall | Op::Eicall)
    }
}
