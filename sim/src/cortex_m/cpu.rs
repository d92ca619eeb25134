//! The registers, and the conditions on their flags.

/// The stack pointer's number.
pub const SP: u8 = 13;
/// The link register's number.
pub const LR: u8 = 14;
/// The program counter's number.
pub const PC: u8 = 15;
/// The number of s0. The FPU's registers follow the core's.
pub(super) const S0: u8 = 16;
pub(super) const FPSCR: u8 = S0 + 32;
/// How many registers have a number.
pub const REGISTERS: usize = FPSCR as usize + 1;

/// The bits of the APSR.
pub mod flag {
    /// Negative.
    pub const N: u32 = 1 << 31;
    /// Zero.
    pub const Z: u32 = 1 << 30;
    /// Carry.
    pub const C: u32 = 1 << 29;
    /// Overflow.
    pub const V: u32 = 1 << 28;
    /// Something has saturated.
    pub const Q: u32 = 1 << 27;
    /// One for each byte of a SIMD sum.
    pub const GE: u32 = 0xf << 16;
    /// The flags that conditions read.
    pub const NZCV: u32 = N | Z | C | V;
    /// Every flag.
    pub const ALL: u32 = NZCV | Q | GE;
}

/// The registers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cpu {
    /// r0 to r15, s0 to s31, and FPSCR. r15 is the address of the next instruction.
    pub registers: [u32; REGISTERS],
    /// The APSR.
    pub flags: u32,
    /// The architecture's ITSTATE: the next condition, above a mask of those that follow.
    pub(super) it: u8,
}

impl Cpu {
    /// A register as an instruction reads it.
    #[inline]
    pub fn get(&self, register: u8) -> u32 {
        self.registers[usize::from(register)].wrapping_add(if register == PC { 4 } else { 0 })
    }

    /// The condition under which the next instruction runs, if it is in an IT block.
    #[inline]
    pub fn it_condition(&self) -> Option<Condition> {
        it_condition(self.it)
    }
}

#[inline]
pub(super) fn it_condition(it: u8) -> Option<Condition> {
    (it != 0).then_some(Condition(it >> 4))
}

/// ITSTATE after one instruction.
#[inline]
pub(super) fn advance_it(it: u8) -> u8 {
    if it & 7 == 0 { 0 } else { it & 0xe0 | it << 1 & 0x1f }
}

/// A condition, by its encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Condition(pub(super) u8);

impl Condition {
    pub(super) const NAMES: [&str; 16] =
        ["eq", "ne", "hs", "lo", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le", "al", "al"];

    /// The flags that it reads.
    #[inline]
    pub fn flags(self) -> u32 {
        use flag::{C, N, V, Z};
        [Z, C, N, V, C | Z, N | V, Z | N | V, 0][usize::from(self.0 >> 1)]
    }

    /// Whether it holds.
    #[inline]
    pub fn holds(self, flags: u32) -> bool {
        let [n, z, c, v] = [flag::N, flag::Z, flag::C, flag::V].map(|flag| flags & flag != 0);
        let unnegated = [z, c, n, v, c && !z, n == v, !z && n == v, true][usize::from(self.0 >> 1)];
        self.0 >= 14 || unnegated != (self.0 & 1 == 1)
    }
}
