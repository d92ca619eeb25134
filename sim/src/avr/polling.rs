//! Skipping ahead over a loop that only waits for a flag.

use std::ops::Range;

use super::peripherals::NEVER;
use super::program::Program;
use super::{Cpu, Instruction, Location, Machine, MemoryAccess, Op, Register};
use crate::{Fault, Observer};

/// The most words in such a loop.
const MAX_WORDS: u32 = 12;

impl Op {
    /// Whether it loads, and from the same address each time.
    fn reads_data(self) -> bool {
        self.info().access == MemoryAccess::Load && !matches!(self, Op::LdInc | Op::LdDec)
    }

    /// Whether a loop of nothing else can only be waiting: it neither stores nor counts.
    fn suits_polling(self) -> bool {
        use Op::*;
        self.reads_data()
            || matches!(self, And | Andi | Or | Cp | Cpc | Cpi | Mov | Ldi | Nop)
            || matches!(self, Cpse | Sbrc | Sbrs | Brbs | Brbc | Rjmp)
    }
}

impl Program {
    /// Gives the head of each polling loop its length.
    pub(super) fn find_polling_loops(&mut self) {
        for tail in (0..self.slots.len() as u32).rev() {
            let target = self.slots[tail as usize].instruction.target(tail);
            let Some(head) = target.filter(|&head| head <= tail && tail - head < MAX_WORDS) else { continue };
            let instruction = |pc: u32| self.slots[pc as usize].instruction;
            let body = std::iter::successors(Some(head), |&pc| {
                Some(pc + instruction(pc).words()).filter(|&next| next <= tail)
            });
            if body.clone().last() == Some(tail)
                && body.map(instruction).all(|instruction| instruction.op.suits_polling())
            {
                self.slots[head as usize].polling_words = (tail + 1 - head) as u8;
            }
        }
    }

    /// The word addresses of the polling loop that starts at `head`, if an observer needs none of it.
    #[inline(always)]
    pub(super) fn polling_loop(&self, head: u32) -> Option<Range<u32>> {
        let end = head + u32::from(self.slots.get(head as usize)?.polling_words);
        (end > head && !self.watches(head + 1..end)).then_some(head..end)
    }
}

/// One round of a polling loop. The caller runs the instructions that it gives.
pub struct Round {
    head: u32,
    /// The words that may come next. Control only goes forward within a round.
    ahead: Range<u32>,
    cpu: Cpu,
    began: u64,
    /// The first cycle on which something may be different.
    steady: u64,
}

impl Round {
    /// If the machine is at the head of a polling loop. Nothing is skipped from cycle `limit` on.
    #[inline]
    pub fn begin(machine: &Machine, limit: u64) -> Option<Self> {
        let ahead = machine
            .program
            .polling_loop(machine.pc)
            .filter(|_| !machine.interrupts_held() && !machine.asleep)?;
        let steady = machine.next_event().min(limit);
        Some(Self { head: machine.pc, ahead, cpu: machine.cpu.clone(), began: machine.cycle, steady })
    }

    /// The instruction to run next, until the round is over.
    pub fn next(&mut self, machine: &mut Machine) -> Option<Instruction> {
        let slot = machine.program.slots.get(machine.pc as usize).filter(|slot| slot.runnable)?;
        let instruction = slot.instruction;
        if machine.cycle >= self.steady
            || !self.ahead.contains(&machine.pc)
            || !instruction.op.suits_polling()
        {
            return None;
        }
        self.steady = self.steady.min(machine.steady_until(instruction));
        self.ahead.start = machine.pc + 1;
        Some(instruction)
    }

    /// If the round has changed nothing, adds the cycles of all those that would do the same.
    pub fn repeat(self, machine: &mut Machine) {
        let is_same = (machine.pc, &machine.cpu) == (self.head, &self.cpu) && machine.cycle > self.began;
        if is_same && machine.cycle < self.steady && self.steady != NEVER {
            let cycles = machine.cycle - self.began;
            machine.cycle += (self.steady - 1 - machine.cycle) / cycles * cycles;
        }
    }
}

impl Machine {
    #[inline(always)]
    pub(super) fn skip_polling(&mut self, observer: &mut impl Observer, limit: u64) -> Result<(), Fault> {
        let Some(mut round) = Round::begin(self, limit) else { return Ok(()) };
        while round.next(self).is_some() {
            observer.retire(&self.run_instruction()?);
        }
        round.repeat(self);
        Ok(())
    }

    /// The first cycle on which the next instruction could read something else than it does now.
    fn steady_until(&mut self, instruction: Instruction) -> u64 {
        if !instruction.op.reads_data() {
            return NEVER;
        }
        let address = self.data_address(instruction);
        match self.device.locate(address) {
            Location::Sram | Location::Io(Register::Scratch) => NEVER,
            Location::Io(register) => self.system.peripherals.steady_until(register, self.cycle),
            _ => self.cycle,
        }
    }
}
