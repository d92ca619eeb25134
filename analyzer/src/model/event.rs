//! What a trace holds, whatever the architecture.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

/// What was run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Header {
    /// The scenario's name.
    pub scenario: String,
    /// The variant's.
    pub variant: Option<String>,
    /// The device's.
    pub device: String,
    /// Why the cycles are not exact, if they are not.
    pub estimate: Option<String>,
    /// A hash of the flash image.
    pub firmware: String,
    /// The seed of the random data.
    pub seed: u64,
    /// Which run of that seed, from 1.
    pub run: u64,
    /// Every input that was random or set, as `--set` takes it.
    pub set: IndexMap<String, String>,
    /// The registers that [`Written::register`] counts.
    pub registers: Vec<Register>,
    /// The names of the recorded steps. A fault ends the trace before those that follow it.
    pub steps: Vec<String>,
}

/// A register of the processor.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Register {
    /// Its name.
    pub name: String,
    /// Its size, from 1 to 4.
    pub bytes: u8,
}

/// How a step ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StepEnd {
    /// The number of its events, so an interrupt's entry and a stub count as one each.
    pub instructions: u64,
    /// Their cycles.
    pub cycles: u64,
    /// What `run` reports: the same, unless the step has `between`. A fault leaves none.
    pub counted_cycles: Option<u64>,
    /// The fault that ended it, and the trace with it.
    pub fault: Option<String>,
}

/// What took an event's cycles.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum EventKind {
    /// The instruction ran.
    #[default]
    Instruction,
    /// The processor entered an interrupt before the instruction, perhaps after sleeping.
    Interrupt,
    /// A stub did its work and returned.
    Stub,
}

/// One instruction, with all that it did.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Event {
    /// What it is.
    pub kind: EventKind,
    /// The instruction's number, in the order of first use.
    pub instruction: usize,
    /// The cycles that it took.
    pub cycles: u64,
    /// The calls and interrupts that are open, the step's own call aside.
    pub depth: u32,
    /// Whether its condition failed, so that it only took time.
    pub skipped: bool,
    /// Whether a secret decides where control goes next, or whether it is skipped.
    pub secret_branch: bool,
    /// Whether a secret may have decided that it runs, so that any bit of its values may tell of one.
    pub steered: bool,
    /// The registers that it wrote.
    pub registers: Vec<Written>,
    /// Its loads and stores, in order.
    pub accesses: Vec<Access>,
}

/// Up to 32 bits of this run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Value {
    /// The bits.
    pub bits: u32,
    /// The bits that were computed from secrets.
    pub tainted: u32,
}

/// A register's new value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Written {
    /// An index into [`Header::registers`].
    pub register: u8,
    /// The value.
    pub value: Value,
}

/// A load or a store.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    /// Whether it writes.
    pub is_store: bool,
    /// Whether it reads flash, which on an AVR has addresses of its own.
    pub in_flash: bool,
    /// The address.
    pub address: u32,
    /// Whether the address was computed from secrets.
    pub secret_address: bool,
    /// The size, from 1 to 4.
    pub bytes: u8,
    /// None where an instruction uses only one bit of an I/O register.
    pub value: Option<Value>,
}

impl Value {
    /// Its lowest bytes.
    pub fn low(self, bytes: u8) -> Self {
        Self { bits: self.bits & mask(bytes), tainted: self.tainted & mask(bytes) }
    }
}

fn mask(bytes: u8) -> u32 {
    u32::MAX >> (32 - 8 * bytes)
}

impl Access {
    /// A load of one byte from a public data address.
    pub(crate) fn byte(address: u32) -> Self {
        Self { is_store: false, in_flash: false, address, secret_address: false, bytes: 1, value: None }
    }
}

impl Event {
    /// The bits of one of its values that can tell of a secret.
    pub fn secret_bits(&self, value: Value, bytes: u8) -> u32 {
        if self.steered { mask(bytes) } else { value.tainted }
    }
}
