//! What the scenario runner needs from a processor, whatever its architecture.

use std::ops::ControlFlow;

use crate::{Caveat, Effects, Fault, Routes};

/// An address space.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    /// Program memory.
    Flash,
    /// Data memory.
    Data,
}

/// How control left an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transfer {
    /// To the instruction that follows it.
    Next,
    /// By a jump, a taken branch or a skip.
    Jump,
    /// By a call.
    Call,
    /// By a return from a call or an interrupt.
    Return,
    /// No instruction ran: the processor entered an interrupt just before `pc`.
    Interrupt,
}

/// One finished instruction. Code addresses count bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Retired {
    /// Where the instruction is.
    pub pc: u32,
    /// Where the next one is.
    pub next: u32,
    /// The cycle count after it.
    pub cycle: u64,
    /// The stack pointer after it. Where calls push nothing, it is one less for each running call,
    /// so that on every architecture a call lowers it and a return raises it.
    pub sp: u32,
    /// How control got from `pc` to `next`.
    pub transfer: Transfer,
}

/// Watches a run. `()` watches nothing and costs nothing.
pub trait Observer {
    /// When false, the target may leave out any instruction but calls, returns, and those that take
    /// control to or across an address given to [`Target::watch`]. It may also leave out the
    /// repeats of a loop that only waits, and that starts at such an address.
    const EVERY_INSTRUCTION: bool;

    /// When true, the target may leave out those too.
    const IGNORES_TRANSFERS: bool = false;

    /// When true, an AVR calls [`Self::effects`] before each [`Self::retire`], and leaves no instruction out.
    const WANTS_EFFECTS: bool = false;

    /// What the instruction that is about to retire did.
    fn effects(&mut self, _: &Effects) {}

    /// Called after an instruction, or after entry into an interrupt.
    fn retire(&mut self, retired: &Retired);

    /// The transfers that the target may count in place of reporting them.
    fn routes(&mut self) -> Option<&mut Routes> {
        None
    }

    /// Called in place of [`Self::retire`] for a transfer that those were found to lack.
    fn retire_unrouted(&mut self, retired: &Retired) {
        self.retire(retired);
    }
}

impl Observer for () {
    const EVERY_INSTRUCTION: bool = false;
    const IGNORES_TRANSFERS: bool = true;

    #[inline(always)]
    fn retire(&mut self, _: &Retired) {}
}

/// Why a run ended without a fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// The function given to [`Target::begin_call`] returned.
    Returned,
    /// The next instruction is at an address given to [`Target::trap`].
    Trap,
}

/// A processor with its memories. Clones are cheap and independent.
pub trait Target: Clone + Send + Sync {
    /// Cycles since reset.
    fn cycle(&self) -> u64;

    /// The byte address of the next instruction.
    fn pc(&self) -> u32;

    /// The stack pointer.
    fn sp(&self) -> u32;

    /// Moves the stack pointer, in no time.
    fn set_sp(&mut self, sp: u32);

    /// A general register.
    fn register(&self, number: u8) -> u32;

    /// The register that holds the flags.
    fn status(&self) -> u32;

    /// Reads flash or SRAM in no time. The bytes must exist.
    fn read(&self, space: Space, address: u32, len: usize) -> &[u8];

    /// Writes flash or SRAM in no time. The bytes must exist.
    fn write(&mut self, space: Space, address: u32, bytes: &[u8]);

    /// Makes sure that observers see control arrive at each of these code addresses.
    fn watch(&mut self, addresses: &[u32]);

    /// Sets or removes a stop just before the instruction at `address`.
    fn trap(&mut self, address: u32, enabled: bool);

    /// Sets the seed from which the chip's own noise follows, and starts that noise afresh.
    fn seed_noise(&mut self, seed: [u8; 16]);

    /// Whether the firmware has read any of that noise.
    fn has_drawn_noise(&self) -> bool;

    /// Makes it a fault for the stack to grow below `address`.
    fn limit_stack(&mut self, address: u32);

    /// Places little-endian `arguments` and a return address as a C caller would, in no time.
    fn begin_call(&mut self, entry: u32, arguments: &[Vec<u8>], variadic: bool) -> Result<(), Fault>;

    /// Runs until the call returns or meets a trap. Reaching cycle `limit` first is a fault.
    fn run<O: Observer>(&mut self, observer: &mut O, limit: u64) -> Result<Stop, Fault>;

    /// Runs one instruction or enters one interrupt, unless the run is over.
    fn step(&mut self) -> Result<ControlFlow<Stop, Retired>, Fault>;

    /// After [`Stop::Returned`]: removes the stack arguments, and gives the most stack bytes that
    /// the call used, its return address included.
    fn end_call(&mut self) -> u32;

    /// The value that a function of this many bytes has just returned.
    fn return_value(&self, size: usize) -> u64;

    /// At a function's entry: its first arguments, given their sizes. They must fit in registers.
    fn arguments(&self, sizes: &[usize]) -> Vec<u64>;

    /// At a function's entry: returns zero from it, at the cost of the return instruction.
    fn return_zero(&mut self) -> Result<Retired, Fault>;

    /// What the runs so far did that the model does not count exactly.
    fn caveats(&self) -> Vec<Caveat>;

    /// Starts [`Self::caveats`] afresh.
    fn clear_caveats(&mut self);
}
