//! The STM32F407: capstone decodes, Unicorn executes, and the manual's table gives the cycles.

mod abi;
mod bus;
mod cpu;
mod decode;
mod engine;
mod instruction;
mod listing;
mod machine;
mod peripherals;
mod program;
mod syntax;
mod timing;

pub use abi::argument_words;
pub use bus::{Region, slot};
pub use cpu::{Condition, Cpu, LR, PC, REGISTERS, SP, flag};
pub use engine::{THREAD_BYTES, threads_with_room};
pub use instruction::{Access, Alu, Form, Instruction, Lanes, Op, Operand, Reversal, Shift, members};
pub use machine::{Machine, Upcoming};
pub use peripherals::{CYCLE_COUNTER, RNG_DATA};
