//! Thumb-2 instructions, in as much detail as timing and analyses need.

use super::cpu::Condition;

/// The registers in a set, which has a bit for each, from the lowest.
#[inline]
pub fn members(set: u64) -> impl Iterator<Item = u8> + Clone {
    let rests = std::iter::successors(Some(set), |rest| Some(rest & rest.wrapping_sub(1)));
    rests.take_while(|&rest| rest != 0).map(|rest| rest.trailing_zeros() as u8)
}

/// One instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    /// What it does.
    pub op: Op,
    /// Its size in bytes.
    pub len: u8,
    /// The registers that its results depend on. Empty for a load, a store or a branch.
    pub reads: u64,
    /// The registers that it computes. Empty for a load, a store or a branch.
    pub writes: u64,
    /// The flags that its results depend on.
    pub flags_read: u32,
    /// The flags that it sets or clears. See [`Self::flags_written`].
    pub(super) flags_set: u32,
    /// Whether it may set Q, which it never clears.
    pub saturates: bool,
}

impl Instruction {
    /// One that computes no register and no flag.
    pub(super) fn bare(op: Op, len: u8) -> Self {
        Self { op, len, reads: 0, writes: 0, flags_read: 0, flags_set: 0, saturates: false }
    }

    /// The flags that it sets or clears. In an IT block, the only 16-bit ones that do are comparisons.
    #[inline]
    pub fn flags_written(&self, in_it_block: bool) -> u32 {
        if in_it_block && self.len == 2 && self.writes != 0 { 0 } else { self.flags_set }
    }

    /// Whether it takes one cycle and does nothing but compute, so that skipping it takes as long.
    /// On a chip a barrier can take longer, and a NOP can be free.
    pub fn is_one_cycle(&self) -> bool {
        self.op.fixed_cycles() == Some(1) && !matches!(self.op, Op::Float { .. } | Op::Nothing)
    }

    /// Whether the machine runs it without Unicorn, which would keep state of its own for it.
    #[inline]
    pub(super) fn is_native(&self) -> bool {
        use Op::*;
        matches!(
            self.op,
            Exclusive { .. }
                | ClearExclusive
                | ReadSpecial { .. }
                | WriteSpecial { .. }
                | SetMask { .. }
                | Refused(_)
        )
    }
}

/// What an instruction does. `d` is its destination, and `n` and `m` are its sources.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the fields have the manual's names")]
pub enum Op {
    /// Arithmetic, logic, moves and shifts. A comparison writes no register.
    Alu { function: Alu, n: u8, m: Operand },
    /// BFI, BFC, MOVT and the PKHs: `m` in the bits of `mask`, and `n` in the others.
    Merge { n: u8, m: Operand, mask: u32 },
    /// The extensions and bit-field extractions: the low bits of `m`, added to `n` if there is one.
    Extend { n: Option<u8>, m: Operand, bits: u8, signed: bool },
    /// REV and its kin.
    Reverse { kind: Reversal, m: u8 },
    /// CLZ.
    CountZeros { m: u8 },
    /// SSAT and USAT.
    Saturate { m: Operand, bits: u8, signed: bool },
    /// MUL, and with `a` MLA or MLS.
    Multiply { n: u8, m: u8, a: Option<u8>, subtract: bool },
    /// The long multiplications, and the DSP and SIMD instructions.
    Dsp { lanes: Lanes, n: u8, m: u8, rotation: u8, accumulators: u16, multiplies: bool },
    /// SDIV and UDIV.
    Divide { n: u8, m: u8, signed: bool },
    /// VMOV between registers: each pair is a destination and its source.
    Copy { first: [u8; 2], second: Option<[u8; 2]> },
    /// A load or a store.
    Access(Access),
    /// LDREX, or STREX with its status register.
    Exclusive { access: Access, status: Option<u8> },
    /// CLREX.
    ClearExclusive,
    /// B and BL.
    Branch { target: u32, condition: Option<Condition>, link: bool },
    /// CBZ and CBNZ.
    BranchOnZero { target: u32, n: u8, if_zero: bool },
    /// BX and BLX, which `exchange`; and MOV and ADD, which is `relative`, into the PC.
    Jump { m: u8, link: bool, exchange: bool, relative: bool },
    /// TBB and TBH, with the load from the table.
    Table(Access),
    /// IT, with the ITSTATE that it sets.
    It(u8),
    /// MRS from the APSR.
    ReadFlags,
    /// MSR to the APSR.
    WriteFlags { n: u8 },
    /// MRS from another register, by its SYSm.
    ReadSpecial { d: u8, special: u8 },
    /// MSR to another register.
    WriteSpecial { n: u8, special: u8 },
    /// CPSID and CPSIE.
    SetMask { special: u8, masked: bool },
    /// NOP, a barrier, or a hint.
    Nothing,
    /// Floating-point arithmetic.
    Float { cycles: u8 },
    /// Something that cannot run here.
    Refused(crate::FaultKind),
}

impl Op {
    /// Whether it is a call, which writes LR.
    #[inline]
    pub fn links(&self) -> bool {
        matches!(self, Self::Branch { link: true, .. } | Self::Jump { link: true, .. })
    }
}

/// A function of the ALU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "these are the manual's mnemonics")]
pub enum Alu {
    Mov,
    Mvn,
    And,
    Bic,
    Orr,
    Orn,
    Eor,
    Add,
    Adc,
    Sub,
    Sbc,
    Rsb,
}

/// What the barrel shifter does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "these are the manual's mnemonics")]
pub enum Shift {
    Lsl,
    Lsr,
    Asr,
    Ror,
    Rrx,
}

/// An operand that goes through the barrel shifter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    /// A number.
    Constant(u32),
    /// A register, shifted by a number of bits.
    Shifted(u8, Shift, u8),
    /// A register, shifted by the low byte of another.
    ShiftedBy(u8, Shift, u8),
}

impl Operand {
    /// A register as it is.
    pub const fn plain(register: u8) -> Self {
        Self::Shifted(register, Shift::Lsl, 0)
    }

    /// The registers in it.
    #[inline]
    pub fn reads(self) -> u64 {
        match self {
            Self::Constant(_) => 0,
            Self::Shifted(register, ..) => 1 << register,
            Self::ShiftedBy(register, _, by) => 1 << register | 1 << by,
        }
    }
}

/// What is put in the reverse order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reversal {
    /// RBIT.
    Bits,
    /// REV.
    Bytes,
    /// REV16.
    BytesOfHalves,
    /// REVSH.
    BytesOfSignedHalf,
}

/// Which bits of `n` and `m` can reach which bits of a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lanes {
    /// The bits of `n` and of `m` that reach every bit of the result.
    Whole(u32, u32),
    /// Each byte reaches its own.
    Bytes,
    /// Each half reaches its own, once `m` is rotated.
    Halves,
}

/// How an access is timed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// One core register, at any alignment.
    Single,
    /// Any number of words, which must be aligned.
    Multiple,
}

/// A load or a store.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    /// Whether it loads.
    pub load: bool,
    /// How it is timed.
    pub form: Form,
    /// The bytes for each register.
    pub width: u8,
    /// Whether a narrow load extends the sign.
    pub signed: bool,
    /// The register at the lowest address.
    pub first: u8,
    /// The others, which follow in the order of their numbers.
    pub rest: u64,
    /// The base register.
    pub base: u8,
    /// What is added to it for the lowest address: a constant, or a register shifted left.
    pub offset: Operand,
    /// What is added to it afterwards, if it is written back.
    pub step: Option<u32>,
}

impl Access {
    /// The registers that move, from the lowest address.
    #[inline]
    pub fn registers(&self) -> impl Iterator<Item = u8> + use<> {
        std::iter::once(self.first).chain(members(self.rest))
    }

    /// How many they are.
    #[inline]
    pub fn count(&self) -> u32 {
        1 + self.rest.count_ones()
    }

    /// The registers that make up the address.
    #[inline]
    pub fn address_registers(&self) -> u64 {
        1 << self.base | self.offset.reads()
    }

    /// The registers that it loads.
    #[inline]
    pub fn loaded(&self) -> u64 {
        if self.load { 1 << self.first | self.rest } else { 0 }
    }
}
