//! The fast path: threaded code, on a bus that is only SRAM. Each straight run of instructions is paid for in advance.
//!
//! Each word of the program has a handler: [`super::isa::execute`], specialised for one operation or for a
//! superinstruction of a few, and for the flags that are live. A handler ends with a tail call of the next.
//! Whatever needs more (I/O, a new stack depth, a fault, an event that is due) ends the fast path just before
//! the instruction, and the plain path, which is an ordinary interpreter, runs it.

#[macro_use]
mod specialise;

mod bus;
mod chain;
mod handlers;
mod liveness;
mod plan;
#[cfg(test)]
mod tests;
mod unrolled;

use super::{Cpu, Instruction, Op};
use crate::{Retired, Routes};
pub use plan::FastPlan;

/// Hooks by which an analysis keeps a state of its own in step with the fast path.
///
/// `op` repeats the instruction's, and is a constant wherever these are inlined.
pub trait FastHooks: Sized {
    /// The analysis's state.
    type State<'a>;

    /// What [`Self::before`] tells [`Self::accessed`].
    type Note;

    /// Whether common sequences get superinstructions, each of which holds a copy of the hooks.
    const HAS_SUPERINSTRUCTIONS: bool;

    /// Called before the instruction at byte address `pc`. `None`, with nothing changed, leaves it to the plain path.
    /// One that only touches registers must be accepted, and is then sure to run. Of the flags that
    /// it writes, only those in `LIVE` are ever read, on either path.
    fn before<const LIVE: u8>(
        state: &mut Self::State<'_>,
        op: Op,
        instruction: Instruction,
        cpu: &Cpu,
        pc: u32,
    ) -> Option<Self::Note>;

    /// Called once an instruction has used SRAM or flash, with the address of the last byte.
    fn accessed(
        state: &mut Self::State<'_>,
        op: Op,
        instruction: Instruction,
        address: u32,
        note: Self::Note,
    );

    /// Called after each transfer of control that an observer is promised. It is inlined, and so
    /// should deal with the usual ones alone. `false`, with nothing changed, leads to the next function.
    fn follow_usual(state: &mut Self::State<'_>, retired: &Retired) -> bool;

    /// `false`, with nothing changed, ends the fast path there and hands the transfer to the caller.
    fn follow_unusual(state: &mut Self::State<'_>, retired: &Retired) -> bool;
}

/// The hooks of a run with no analysis.
impl FastHooks for Routes {
    type State<'a> = &'a mut Routes;
    type Note = ();

    const HAS_SUPERINSTRUCTIONS: bool = true;

    #[inline(always)]
    fn before<const LIVE: u8>(_: &mut &mut Routes, _: Op, _: Instruction, _: &Cpu, _: u32) -> Option<()> {
        Some(())
    }

    #[inline(always)]
    fn accessed(_: &mut &mut Routes, _: Op, _: Instruction, _: u32, _: ()) {}

    #[inline(always)]
    fn follow_usual(routes: &mut &mut Routes, retired: &Retired) -> bool {
        routes.take_at(0, retired)
    }

    #[inline(always)]
    fn follow_unusual(routes: &mut &mut Routes, retired: &Retired) -> bool {
        routes.take_later(retired)
    }
}
