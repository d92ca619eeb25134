//! The AVR core: one decoder, one meaning for each instruction, and a cycle table for each core.

pub mod abi;
mod alu;
mod bus;
mod class;
mod cpu;
mod decode;
mod des;
mod device;
mod execute;
mod fast;
mod instruction;
mod machine;
mod map;
mod outside;
pub mod peripherals;
mod polling;
mod program;
mod syntax;
mod timing;

pub use cpu::{Cpu, Flag};
pub use decode::{call_targets, decode};
pub use device::{Core, DEVICES, Device};
pub use fast::{Companion, FastPlan};
pub use instruction::{Instruction, Op, X, Y, Z};
pub use machine::{Machine, Upcoming};
pub use map::{Location, Register, Unit};
pub use polling::Round;
