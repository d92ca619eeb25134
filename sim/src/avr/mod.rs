//! The AVR core: one decoder, one meaning for each instruction, and a cycle table for each core.

pub mod abi;
mod bus;
mod cpu;
mod devices;
mod fast;
mod isa;
mod machine;
mod outside;
pub mod peripherals;
mod polling;
mod program;
mod recorder;
mod stuck;

pub use cpu::{Cpu, Flag};
pub use devices::map::{Location, Register, Unit};
pub use devices::{Bit, Controller, Core, Device, Feature, PeripheralKind, PeripheralRecord, Style};
pub use fast::{FastHooks, FastPlan};
pub use isa::decode::{call_targets, decode};
pub use isa::info::{MemoryAccess, OpInfo};
pub use isa::instruction::{Instruction, Op, X, Y, Z};
pub use machine::{Machine, Upcoming};
pub use polling::Round;
