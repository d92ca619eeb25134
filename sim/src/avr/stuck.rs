//! Telling when firmware waits for a register that the model lacks, and so would wait for ever.

use super::{Flag, Location, Machine, MemoryAccess, Op, Register};
use crate::{Fault, FaultKind};

/// One in so many reads of such registers is looked into, starting with an early one.
const PERIOD: u64 = 1024;
const FIRST: u64 = 16;
/// The instructions that a look may run, and the cycles since the last look for which it gets one more.
const BUDGET: u64 = 256;

/// The reads of registers that the model lacks.
#[derive(Clone, Default)]
pub(super) struct BlindReads {
    count: u64,
    address: u32,
    looked_at: u64,
    pub is_look_due: bool,
}

impl BlindReads {
    pub fn note(&mut self, address: u32) {
        (self.count, self.address) = (self.count + 1, address);
        self.is_look_due = self.count % PERIOD == FIRST;
    }
}

impl Machine {
    /// Faults if the CPU is in a loop that only a change to such a register could end.
    #[cold]
    pub(super) fn look_for_blind_loop(&mut self) -> Result<(), Fault> {
        let reads = &mut self.system.blind_reads;
        let elapsed = self.cycle - std::mem::replace(&mut reads.looked_at, self.cycle);
        reads.is_look_due = false;
        self.blind_loop(BUDGET + elapsed / BUDGET).map_or(Ok(()), Err)
    }

    fn blind_loop(&self, instructions: u64) -> Option<Fault> {
        let (mut probe, mut fault) = (self.clone(), None);
        let (mut reads_memory, mut takes_interrupts) = (false, false);
        for _ in 0..instructions {
            let slot = *probe.program.slots.get(probe.pc as usize).filter(|slot| slot.runnable)?;
            let (access, count) = (slot.instruction.op.info().access, probe.system.blind_reads.count);
            let is_data = matches!(access, MemoryAccess::Load | MemoryAccess::Store | MemoryAccess::Update);
            let location = is_data.then(|| self.device.locate(probe.data_address(slot.instruction)));
            let pc = probe.perform(slot.instruction, slot.cycles).ok()?.pc;
            let reads = &mut probe.system.blind_reads;
            reads.is_look_due = false;
            match location {
                _ if slot.instruction.op == Op::Sleep => return None,
                _ if reads.count > count => {
                    fault = Some(Fault { pc, kind: FaultKind::PollsUnmodelled(reads.address) })
                }
                Some(Location::Sram | Location::Io(Register::Scratch)) => {
                    reads_memory |= access != MemoryAccess::Store
                }
                Some(Location::Io(Register::Unit(..) | Register::Aes(_) | Register::Pmic(_))) => return None,
                _ => {}
            }
            takes_interrupts |= probe.cpu.flag(Flag::I);
            if (probe.pc, &probe.cpu) == (self.pc, &self.cpu)
                && (probe.sram(), probe.latches()) == (self.sram(), self.latches())
            {
                // A handler could set the variable that ends the loop.
                return fault
                    .filter(|_| !(reads_memory && takes_interrupts && self.peripherals().may_interrupt()));
            }
        }
        None
    }
}
