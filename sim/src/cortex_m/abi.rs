//! Calls by the AAPCS, and the rest of [`Target`].

use std::ops::ControlFlow;

use super::cpu::{LR, PC, SP};
use super::engine::Lookahead;
use super::instruction::{Instruction, Op};
use super::machine::OuterCall;
use super::program::{FLASH_START, RETURN_ADDRESS};
use super::timing::Pipeline;
use super::{Machine, Upcoming, slot};
use crate::{Caveat, Fault, FaultKind, Observer, Retired, Space, Stop, Target};

/// The first words of the arguments are in r0 to r3, and the others on the stack.
const ARGUMENT_REGISTERS: usize = 4;

/// The words that integer and pointer arguments of these sizes take. Wide ones start at an even word.
pub fn argument_words(sizes: &[usize]) -> impl Iterator<Item = std::ops::Range<u8>> {
    sizes.iter().scan(0u8, |next, size| {
        let words = size.div_ceil(4).max(1) as u8;
        let first = next.next_multiple_of(words);
        *next = first + words;
        Some(first..*next)
    })
}

impl Machine {
    fn little_endian(&self, first: u8, size: usize) -> u64 {
        let pair = u64::from(self.cpu.get(first + 1)) << 32 | u64::from(self.cpu.get(first));
        pair & u64::MAX.unbounded_shr(64 - 8 * size as u32)
    }
}

impl Target for Machine {
    #[inline]
    fn cycle(&self) -> u64 {
        self.cycle
    }

    #[inline]
    fn pc(&self) -> u32 {
        self.here()
    }

    #[inline]
    fn sp(&self) -> u32 {
        self.cpu.get(SP)
    }

    fn set_sp(&mut self, sp: u32) {
        self.cpu_mut().registers[usize::from(SP)] = sp & !3;
    }

    fn register(&self, number: u8) -> u32 {
        self.cpu.get(number)
    }

    fn status(&self) -> u32 {
        self.cpu.flags
    }

    fn read(&self, space: Space, address: u32, len: usize) -> &[u8] {
        match space {
            Space::Flash => &self.program.flash[(address - FLASH_START) as usize..][..len],
            Space::Data => &self.ram[slot(address) as usize..][..len],
        }
    }

    fn write(&mut self, space: Space, address: u32, bytes: &[u8]) {
        self.lookahead = Lookahead::default();
        match space {
            Space::Flash => self.program.write(address, bytes),
            Space::Data => self.ram[slot(address) as usize..][..bytes.len()].copy_from_slice(bytes),
        }
    }

    /// Observers see every instruction.
    fn watch(&mut self, _: &[u32]) {}

    fn trap(&mut self, address: u32, enabled: bool) {
        self.program.traps.retain(|&other| other != address);
        self.program.traps.extend(enabled.then_some(address));
    }

    fn seed_noise(&mut self, seed: [u8; 16]) {
        self.peripherals.seed(seed);
    }

    fn has_drawn_noise(&self) -> bool {
        self.peripherals.words_drawn > 0
    }

    fn limit_stack(&mut self, address: u32) {
        self.stack_limit = address;
    }

    /// Each argument takes whole words. Extending and aligning one is the caller's work, as in C.
    fn begin_call(&mut self, entry: u32, arguments: &[Vec<u8>], _variadic: bool) -> Result<(), Fault> {
        let word = |bytes: &[u8]| bytes.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte));
        let words: Vec<_> = arguments.iter().flat_map(|bytes| bytes.chunks(4)).map(word).collect();
        let (in_registers, on_stack) = words.split_at(words.len().min(ARGUMENT_REGISTERS));
        let (caller_sp, cpu) = (self.sp(), self.cpu_mut());
        cpu.registers[..in_registers.len()].copy_from_slice(in_registers);
        cpu.registers[usize::from(LR)] = RETURN_ADDRESS | 1;
        cpu.registers[usize::from(PC)] = entry;
        cpu.it = 0;
        let entry_sp = caller_sp.saturating_sub(4 * on_stack.len() as u32) & !7;
        (self.outer_call, self.lowest_sp) = (Some(OuterCall { caller_sp, entry_sp }), entry_sp);
        (self.returns, self.pipeline) = (vec![RETURN_ADDRESS], Pipeline::default());
        self.peripherals.settle();
        self.set(SP, entry_sp).map_err(|kind| self.fault(kind))?;
        let mut places = on_stack.iter().zip((entry_sp..).step_by(4));
        places.try_for_each(|(&word, address)| self.store(address, 4, word)).map_err(|kind| self.fault(kind))
    }

    fn run<O: Observer>(&mut self, observer: &mut O, limit: u64) -> Result<Stop, Fault> {
        loop {
            match self.upcoming()? {
                Upcoming::Stop(stop) if self.cycle <= limit => return Ok(stop),
                Upcoming::Instruction(next) if self.cycle < limit => {
                    let retired = self.run_instruction(&next)?;
                    observer.retire(&retired);
                    // Error handlers end in a branch to itself, and no interrupt can lead out of it.
                    if retired.next == retired.pc && matches!(next.op, Op::Branch { link: false, .. }) {
                        return Err(self.fault(FaultKind::CycleLimit));
                    }
                }
                _ => return Err(self.fault(FaultKind::CycleLimit)),
            }
        }
    }

    fn step(&mut self) -> Result<ControlFlow<Stop, Retired>, Fault> {
        match self.upcoming()? {
            Upcoming::Stop(stop) => Ok(ControlFlow::Break(stop)),
            Upcoming::Instruction(next) => self.run_instruction(&next).map(ControlFlow::Continue),
        }
    }

    fn end_call(&mut self) -> u32 {
        let Some(call) = self.outer_call.take() else { return 0 };
        self.set_sp(call.caller_sp);
        call.entry_sp - self.lowest_sp
    }

    fn return_value(&self, size: usize) -> u64 {
        self.little_endian(0, size)
    }

    fn arguments(&self, sizes: &[usize]) -> Vec<u64> {
        argument_words(sizes).zip(sizes).map(|(words, &size)| self.little_endian(words.start, size)).collect()
    }

    fn return_zero(&mut self) -> Result<Retired, Fault> {
        self.cpu_mut().registers[..2].fill(0);
        let op = Op::Jump { m: LR, link: false, exchange: true, relative: false };
        self.cycle += u64::from(self.pipeline.cycles(&op));
        Ok(self.branch(&Instruction::bare(op, 2), self.cpu.get(LR) & !1))
    }

    fn caveats(&self) -> Vec<Caveat> {
        self.peripherals.caveats()
    }

    fn clear_caveats(&mut self) {
        self.peripherals.clear_caveats();
    }
}
