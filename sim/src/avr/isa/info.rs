//! What each operation reads, writes and accesses. A test holds this table to [`super::execute`].

use crate::Class;
use crate::avr::{Flag, Instruction, Op};

// The operands of an instruction, as bits of `OpInfo::reads` and `OpInfo::writes`.
const D: u8 = 1;
const R: u8 = 2;
/// `d` and the register above it.
const DD: u8 = 4;
/// `r` and the register above it, which is how a pointer is named.
const RR: u8 = 8;
/// R1:R0.
const PRODUCT: u8 = 16;
/// R0 to R15.
const BLOCK_AND_KEY: u8 = 32;

/// How an operation uses memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryAccess {
    /// Not at all.
    None,
    /// It reads a byte of the data space.
    Load,
    /// It writes one.
    Store,
    /// It reads one, and writes it back changed.
    Update,
    /// It reads a byte of flash.
    FlashLoad,
    /// It pushes a byte or a return address.
    Push,
    /// It pops a byte or a return address.
    Pop,
}

/// One row of the table. What a load or store does to a register that is mapped into memory is not in it.
#[derive(Clone, Copy, Debug)]
pub struct OpInfo {
    /// What it is mainly for.
    pub class: Class,
    reads: u8,
    writes: u8,
    /// As a mask of SREG, without the flag that a branch names.
    pub flags_read: u8,
    /// As a mask of SREG, without the flag that BSET or BCLR names.
    pub flags_written: u8,
    /// How it uses memory.
    pub access: MemoryAccess,
}

impl Op {
    /// Its row of the table.
    #[inline(always)]
    #[rustfmt::skip]
    pub const fn info(self) -> OpInfo {
        use {Class as K, MemoryAccess as M, Op::*};
        const C: u8 = Flag::CARRY;
        const Z: u8 = Flag::ZERO;
        const T: u8 = Flag::T.mask();
        const H: u8 = Flag::H.mask();
        const ZNVS: u8 = Flag::RESULT;
        let (class, reads, writes, flags_read, flags_written, access) = match self {
            Add | Sub                => (K::Arithmetic, D | R,  D,       0,     C | ZNVS | H, M::None),
            Adc                      => (K::Arithmetic, D | R,  D,       C,     C | ZNVS | H, M::None),
            Sbc                      => (K::Arithmetic, D | R,  D,       C | Z, C | ZNVS | H, M::None),
            Subi | Neg               => (K::Arithmetic, D,      D,       0,     C | ZNVS | H, M::None),
            Sbci                     => (K::Arithmetic, D,      D,       C | Z, C | ZNVS | H, M::None),
            Cp                       => (K::Arithmetic, D | R,  0,       0,     C | ZNVS | H, M::None),
            Cpc                      => (K::Arithmetic, D | R,  0,       C | Z, C | ZNVS | H, M::None),
            Cpi                      => (K::Arithmetic, D,      0,       0,     C | ZNVS | H, M::None),
            Inc | Dec                => (K::Arithmetic, D,      D,       0,     ZNVS,         M::None),
            Adiw | Sbiw              => (K::Arithmetic, DD,     DD,      0,     C | ZNVS,     M::None),
            And | Or | Eor           => (K::Logic,      D | R,  D,       0,     ZNVS,         M::None),
            Andi | Ori               => (K::Logic,      D,      D,       0,     ZNVS,         M::None),
            Com | Lsr | Asr          => (K::Logic,      D,      D,       0,     C | ZNVS,     M::None),
            Ror                      => (K::Logic,      D,      D,       C,     C | ZNVS,     M::None),
            Swap                     => (K::Logic,      D,      D,       0,     0,            M::None),
            Bst                      => (K::Logic,      D,      0,       0,     T,            M::None),
            Bld                      => (K::Logic,      D,      D,       T,     0,            M::None),
            Bset | Bclr              => (K::Logic,      0,      0,       0,     0,            M::None),
            Mul | Muls | Mulsu
            | Fmul | Fmuls | Fmulsu  => (K::Multiply,   D | R,  PRODUCT, 0,     C | Z,        M::None),
            Mov                      => (K::Move,       R,      D,       0,     0,            M::None),
            Movw                     => (K::Move,       RR,     DD,      0,     0,            M::None),
            Ldi                      => (K::Move,       0,      D,       0,     0,            M::None),
            Ld                       => (K::Load,       RR,     D,       0,     0,            M::Load),
            LdInc | LdDec            => (K::Load,       RR,     D | RR,  0,     0,            M::Load),
            Lds                      => (K::Load,       0,      D,       0,     0,            M::Load),
            Lpm | Elpm               => (K::FlashLoad,  RR,     D,       0,     0,            M::FlashLoad),
            LpmInc | ElpmInc         => (K::FlashLoad,  RR,     D | RR,  0,     0,            M::FlashLoad),
            St                       => (K::Store,      D | RR, 0,       0,     0,            M::Store),
            StInc | StDec            => (K::Store,      D | RR, RR,      0,     0,            M::Store),
            Sts                      => (K::Store,      D,      0,       0,     0,            M::Store),
            Xch | Las | Lac | Lat    => (K::Store,      D | RR, D,       0,     0,            M::Update),
            Push                     => (K::Stack,      D,      0,       0,     0,            M::Push),
            Pop                      => (K::Stack,      0,      D,       0,     0,            M::Pop),
            Brbs | Brbc | Rjmp | Jmp => (K::Branch,     0,      0,       0,     0,            M::None),
            Cpse                     => (K::Branch,     D | R,  0,       0,     0,            M::None),
            Sbrc | Sbrs              => (K::Branch,     D,      0,       0,     0,            M::None),
            Sbic | Sbis              => (K::Branch,     0,      0,       0,     0,            M::Load),
            Ijmp | Eijmp             => (K::Branch,     RR,     0,       0,     0,            M::None),
            Rcall | Call             => (K::Call,       0,      0,       0,     0,            M::Push),
            Icall | Eicall           => (K::Call,       RR,     0,       0,     0,            M::Push),
            Ret | Reti               => (K::Call,       0,      0,       0,     0,            M::Pop),
            In                       => (K::Io,         0,      D,       0,     0,            M::Load),
            Out                      => (K::Io,         D,      0,       0,     0,            M::Store),
            Sbi | Cbi                => (K::Io,         0,      0,       0,     0,            M::Update),
            Des                      => (K::Other,      BLOCK_AND_KEY, BLOCK_AND_KEY, H, 0,   M::None),
            Nop | Sleep | Wdr | Break
            | Spm | SpmInc | Illegal => (K::Other,      0,      0,       0,     0,            M::None),
        };
        OpInfo { class, reads, writes, flags_read, flags_written, access }
    }
}

impl Instruction {
    #[inline]
    fn registers(self, operands: u8) -> u32 {
        let each = [1 << self.d, 1 << self.r, 3 << self.d, 3 << self.r, 3, 0xffff];
        (0..)
            .zip(each)
            .filter(|(bit, _)| operands >> bit & 1 == 1)
            .fold(0, |all, (_, registers)| all | registers)
    }

    /// The working registers that it reads, one bit each.
    pub fn registers_read(self) -> u32 {
        self.registers(self.op.info().reads)
    }

    /// The working registers that it writes, one bit each.
    pub fn registers_written(self) -> u32 {
        self.registers(self.op.info().writes)
    }

    /// The low register of the pointer through which it reaches memory.
    pub fn pointer(self) -> Option<u8> {
        let OpInfo { reads, access, .. } = self.op.info();
        (reads & RR != 0 && !matches!(access, MemoryAccess::None | MemoryAccess::Push)).then_some(self.r)
    }

    /// The flags that it reads, as a mask of SREG.
    pub fn flags_read(self) -> u8 {
        self.op.info().flags_read | u8::from(matches!(self.op, Op::Brbs | Op::Brbc)) << (self.r & 7)
    }

    /// The flags that it writes, as a mask of SREG.
    #[inline(always)]
    pub fn flags_written(self) -> u8 {
        self.op.info().flags_written | u8::from(matches!(self.op, Op::Bset | Op::Bclr)) << (self.r & 7)
    }
}
