//! What one instruction did, for observers that ask.

use crate::Space;

/// The register writes and bus accesses of one instruction, or of the entry into an interrupt.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Effects {
    /// By rising number. A register that was written with the value that it had is among them.
    pub registers: Vec<RegisterWrite>,
    /// In the order in which they were made.
    pub accesses: Vec<BusAccess>,
}

/// A write to a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RegisterWrite {
    /// The register's number. [`crate::avr::Cpu::SREG`] is the first after the working registers.
    pub register: u8,
    /// Its value before.
    pub old: u32,
    /// Its value after.
    pub new: u32,
}

/// A load or a store of one byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BusAccess {
    /// The address space.
    pub space: Space,
    /// The address in it.
    pub address: u32,
    /// Whether it writes.
    pub is_store: bool,
    /// The byte on the bus.
    pub value: u8,
    /// For a store to SRAM, a working register or a scratch register: what that held before.
    pub old: Option<u8>,
}
