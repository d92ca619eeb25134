//! The CPU's registers.

use super::X;

/// A bit of SREG.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flag {
    /// Carry.
    C,
    /// Zero.
    Z,
    /// Negative.
    N,
    /// Two's complement overflow.
    V,
    /// Sign: N xor V.
    S,
    /// Half carry.
    H,
    /// The bit that BST and BLD move.
    T,
    /// Interrupts enabled.
    I,
}

/// The CPU's registers, apart from the program counter.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Cpu {
    /// R0 to R31.
    pub registers: [u8; 32],
    /// SREG, unpacked so that an instruction sets a flag without reading the others.
    pub flags: [bool; 8],
    /// The stack pointer: the address of the next free byte.
    pub sp: u16,
    /// RAMPD, RAMPX, RAMPY, RAMPZ and EIND.
    pub extensions: [u8; 5],
}

impl Cpu {
    /// The index of RAMPD in [`Self::extensions`].
    pub const RAMPD: usize = 0;
    /// The index of RAMPZ in [`Self::extensions`].
    pub const RAMPZ: usize = 3;
    /// The index of EIND in [`Self::extensions`].
    pub const EIND: usize = 4;

    /// The index in [`Self::extensions`] of the RAMP register of X, Y or Z.
    #[inline(always)]
    pub fn ramp_of(pointer: u8) -> usize {
        1 + usize::from(pointer - X) / 2
    }

    /// One register.
    #[inline(always)]
    pub fn get(&self, register: u8) -> u8 {
        self.registers[usize::from(register & 31)]
    }

    /// Sets one register.
    #[inline(always)]
    pub fn set(&mut self, register: u8, value: u8) {
        self.registers[usize::from(register & 31)] = value;
    }

    /// The pair whose low half is the even register `low`.
    #[inline(always)]
    pub fn pair(&self, low: u8) -> u16 {
        // Written so that it stays two loads: one wide load stalls after a store to either half.
        u16::from_le_bytes([self.get(low), self.get(low ^ 1)])
    }

    /// Sets the pair whose low half is the even register `low`.
    #[inline(always)]
    pub fn set_pair(&mut self, low: u8, value: u16) {
        self.registers[usize::from(low & 30)..][..2].copy_from_slice(&value.to_le_bytes());
    }

    /// One flag.
    #[inline(always)]
    pub fn flag(&self, flag: Flag) -> bool {
        self.flags[flag as usize]
    }

    /// Sets one flag.
    #[inline(always)]
    pub fn set_flag(&mut self, flag: Flag, value: bool) {
        self.flags[flag as usize] = value;
    }

    /// SREG as a byte.
    #[inline]
    pub fn sreg(&self) -> u8 {
        self.flags.iter().rev().fold(0, |byte, &flag| byte << 1 | u8::from(flag))
    }

    /// Sets SREG from a byte.
    #[inline]
    pub fn set_sreg(&mut self, byte: u8) {
        self.flags = std::array::from_fn(|bit| byte >> bit & 1 == 1);
    }
}
