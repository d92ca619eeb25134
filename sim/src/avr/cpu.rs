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

impl Flag {
    /// Its bit in SREG.
    #[inline(always)]
    pub const fn mask(self) -> u8 {
        1 << self as u8
    }

    /// No flag, as a mask.
    pub const NONE: u8 = 0;
    /// C, as a mask.
    pub const CARRY: u8 = Self::C.mask();
    /// Z, as a mask.
    pub const ZERO: u8 = Self::Z.mask();
    /// Z, N, V and S, as a mask.
    pub const RESULT: u8 = Self::ZERO | Self::N.mask() | Self::V.mask() | Self::S.mask();
    /// Z, N, V, S, C and H, as a mask.
    pub const ARITHMETIC: u8 = Self::RESULT | Self::CARRY | Self::H.mask();
}

/// SREG, as one byte for each flag. Few flags are ever read, so arithmetic stores a byte that it
/// has at hand, and the reader picks the flag out of it.
#[derive(Clone, Debug)]
pub struct FlagBytes(pub(super) [u8; 8]);

impl FlagBytes {
    /// Z is set when its byte is zero, and any other flag when its bit here is set.
    const TESTED: [u8; 8] = [1, 0xff, 0x80, 0x80, 0x80, 0x10, 1, 1];

    #[inline(always)]
    fn get(&self, index: usize) -> bool {
        (self.0[index] & Self::TESTED[index] != 0) != (index == Flag::Z as usize)
    }

    #[inline(always)]
    fn byte(index: usize, value: bool) -> u8 {
        if value != (index == Flag::Z as usize) { Self::TESTED[index] } else { 0 }
    }
}

impl Default for FlagBytes {
    fn default() -> Self {
        Self(std::array::from_fn(|index| Self::byte(index, false)))
    }
}

impl PartialEq for FlagBytes {
    fn eq(&self, other: &Self) -> bool {
        (0..8).all(|index| self.get(index) == other.get(index))
    }
}

impl Eq for FlagBytes {}

/// The CPU's registers, apart from the program counter.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Cpu {
    /// R0 to R31.
    pub registers: [u8; 32],
    /// SREG.
    pub flags: FlagBytes,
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

    /// The number of SREG, where registers are numbered on from R31.
    pub const SREG: u8 = 32;
    /// The number of SP.
    pub const SP: u8 = 33;
    /// The number of the first of [`Self::extensions`].
    pub const EXTENSIONS: u8 = 34;

    /// Any register, by its number.
    pub fn numbered(&self, register: u8) -> u32 {
        match register {
            ..Self::SREG => self.get(register).into(),
            Self::SREG => self.sreg().into(),
            Self::SP => self.sp.into(),
            _ => self.extensions[usize::from(register - Self::EXTENSIONS)].into(),
        }
    }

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
        self.pair_plus(low, 0) as u16
    }

    /// A register pair plus an amount, with the carry above it.
    #[inline(always)]
    pub(super) fn pair_plus(&self, low: u8, amount: i32) -> u32 {
        // Written so that it stays two loads: one wide load stalls after a store to either half.
        u32::from(self.get(low)).wrapping_add_signed(amount).wrapping_add(u32::from(self.get(low ^ 1)) << 8)
    }

    /// Sets the pair whose low half is the even register `low`.
    #[inline(always)]
    pub fn set_pair(&mut self, low: u8, value: u16) {
        self.registers[usize::from(low & 30)..][..2].copy_from_slice(&value.to_le_bytes());
    }

    /// One flag.
    #[inline(always)]
    pub fn flag(&self, flag: Flag) -> bool {
        self.flag_at(flag as u8)
    }

    /// The flag with this bit number in SREG.
    #[inline(always)]
    pub fn flag_at(&self, index: u8) -> bool {
        self.flags.get(usize::from(index & 7))
    }

    /// Sets one flag.
    #[inline(always)]
    pub fn set_flag(&mut self, flag: Flag, value: bool) {
        self.set_flag_at(flag as u8, value);
    }

    /// Sets the flag with this bit number in SREG.
    #[inline(always)]
    pub fn set_flag_at(&mut self, index: u8, value: bool) {
        let index = usize::from(index & 7);
        self.flags.0[index] = FlagBytes::byte(index, value);
    }

    /// SREG as a byte.
    #[inline]
    pub fn sreg(&self) -> u8 {
        (0..8).fold(0, |byte, index| byte | u8::from(self.flag_at(index)) << index)
    }

    /// Sets SREG from a byte.
    #[inline]
    pub fn set_sreg(&mut self, byte: u8) {
        (0..8).for_each(|index| self.set_flag_at(index, byte >> index & 1 == 1));
    }
}
