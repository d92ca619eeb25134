//! Recording what instructions do, on the plain path.

use super::{Cpu, Instruction, Location, Machine, Op, Register};
use crate::{BusAccess, Effects, RegisterWrite};

/// The effects so far.
#[derive(Clone)]
pub(super) struct Recorder {
    /// The registers when the recording began.
    before: Cpu,
    /// A bit for each register that has been written, whether that changed it or not.
    pub written: u64,
    pub effects: Effects,
    /// False if the accesses are all that is wanted.
    pub notes_registers: bool,
}

impl Recorder {
    pub fn note(&mut self, instruction: Instruction) {
        self.written |= u64::from(instruction.registers_written())
            | u64::from(instruction.flags_written() != 0) << Cpu::SREG
            | u64::from(instruction.op == Op::ElpmInc) << (usize::from(Cpu::EXTENSIONS) + Cpu::RAMPZ);
    }
}

impl Machine {
    /// Records effects from now until [`Self::finish_effects`], in the room that `spare` has.
    pub fn start_effects(&mut self, mut spare: Effects) {
        spare.registers.clear();
        spare.accesses.clear();
        self.system.recorder =
            Some(Recorder { before: self.cpu.clone(), written: 0, effects: spare, notes_registers: true });
    }

    /// Records only the accesses from now on, which is much quicker than to record all effects.
    pub fn start_accesses(&mut self) {
        let (before, effects) = (self.cpu.clone(), Effects::default());
        self.system.recorder = Some(Recorder { before, written: 0, effects, notes_registers: false });
    }

    /// The accesses that have been recorded so far.
    #[inline]
    pub fn recorded_accesses(&self) -> &[BusAccess] {
        self.system.recorder.as_ref().map_or(&[], |recorder| &recorder.effects.accesses)
    }

    /// Empties [`Self::recorded_accesses`].
    #[inline]
    pub fn clear_accesses(&mut self) {
        self.system.recorder.iter_mut().for_each(|recorder| recorder.effects.accesses.clear());
    }

    /// What the plain path has done since [`Self::start_effects`].
    pub fn finish_effects(&mut self) -> Effects {
        let Some(Recorder { before, mut written, mut effects, .. }) = self.system.recorder.take() else {
            return Effects::default();
        };
        let cpu = &self.cpu;
        written |=
            u64::from(cpu.flags != before.flags) << Cpu::SREG | u64::from(cpu.sp != before.sp) << Cpu::SP;
        for (number, (old, new)) in (Cpu::EXTENSIONS..).zip(before.extensions.iter().zip(cpu.extensions)) {
            written |= u64::from(*old != new) << number;
        }
        for store in effects.accesses.iter().filter(|access| access.is_store) {
            written |= match self.device.locate(store.address) {
                Location::Working(register) => 1 << register,
                Location::Io(Register::Status) => 1 << Cpu::SREG,
                Location::Io(Register::Stack(_)) => 1 << Cpu::SP,
                Location::Io(Register::Extension(index)) => 1 << (Cpu::EXTENSIONS + index),
                _ => 0,
            };
        }
        while written != 0 {
            let register = written.trailing_zeros() as u8;
            effects.registers.push(RegisterWrite {
                register,
                old: before.numbered(register),
                new: cpu.numbered(register),
            });
            written &= written - 1;
        }
        effects
    }
}
