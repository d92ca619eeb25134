//! The fast path: straight runs of instructions, paid for in advance, on a bus that is only SRAM.
//!
//! Whatever needs more (I/O, a new stack depth, a fault, an event that is due) ends the fast path
//! just before the instruction, and the plain path runs it.

use super::execute::{Bus, Flow, execute};
use super::program::Program;
use super::timing::TAKEN_BRANCH;
use super::{Cpu, Device, Flag, Instruction, Machine, Op};
use crate::{Observer, Retired, Transfer};

/// The instruction at one word address, as the fast path runs it.
#[derive(Clone, Copy)]
pub(super) struct FastSlot {
    /// [`Op::Illegal`] stands for any instruction that is left to the plain path.
    instruction: Instruction,
    /// The cycles from here through the next instruction that can transfer control.
    cycles_ahead: u32,
}

pub(super) fn plan(program: &Program) -> Vec<FastSlot> {
    use Op::*;
    let plain = FastSlot { instruction: Instruction { op: Illegal, d: 0, r: 0, k: 0 }, cycles_ahead: 0 };
    let mut fast = vec![plain; program.slots.len()];
    for (pc, slot) in program.slots.iter().enumerate().rev() {
        let instruction = slot.instruction;
        let next = pc + instruction.words() as usize;
        let ends_run = instruction.target(0).is_some()
            || instruction.is_skip()
            || instruction.is_call()
            || instruction.never_falls_through();
        let needs_machine = match instruction.op {
            Bset => instruction.r == Flag::I as u8,
            Reti | Sleep | Wdr | Des | ElpmInc => true,
            _ => false,
        };
        if !slot.runnable || needs_machine || !ends_run && program.watched.contains(&(next as u32)) {
            continue;
        }
        let rest = fast.get(next).filter(|_| !ends_run).map_or(0, |slot| slot.cycles_ahead);
        fast[pc] = FastSlot { instruction, cycles_ahead: u32::from(slot.cycles) + rest };
    }
    fast
}

struct SramBus<'a> {
    device: &'a Device,
    sram: &'a mut [u8],
    sram_start: u32,
    flash: &'a [u8],
    stack_low: u32,
}

/// The instruction needs the plain path.
struct GiveUp;

impl Bus for SramBus<'_> {
    type Error = GiveUp;

    #[inline(always)]
    fn device(&self) -> &Device {
        self.device
    }

    #[inline(always)]
    fn wide_data(&self) -> bool {
        false
    }

    #[inline(always)]
    fn load(&mut self, _: &mut Cpu, address: u32) -> Result<u8, GiveUp> {
        self.exchange_cell(address).copied()
    }

    #[inline(always)]
    fn store(&mut self, _: &mut Cpu, address: u32, value: u8) -> Result<(), GiveUp> {
        self.exchange_cell(address).map(|cell| *cell = value)
    }

    #[inline(always)]
    fn exchange_cell(&mut self, address: u32) -> Result<&mut u8, GiveUp> {
        self.sram.get_mut(address.wrapping_sub(self.sram_start) as usize).ok_or(GiveUp)
    }

    #[inline(always)]
    fn load_flash(&mut self, address: u32) -> Result<u8, GiveUp> {
        self.flash.get(address as usize).copied().ok_or(GiveUp)
    }

    #[inline(always)]
    fn claim_stack(&mut self, address: u32) -> Result<(), GiveUp> {
        if address >= self.stack_low { Ok(()) } else { Err(GiveUp) }
    }
}

impl Machine {
    /// Runs instructions that all start before cycle `deadline`. It may run none.
    #[inline(never)]
    pub(super) fn run_fast<O: Observer>(&mut self, observer: &mut O, deadline: u64) {
        let program = &*self.program;
        let slots = &program.fast[..];
        let cpu = &mut self.cpu;
        let paged = self.device.wide_data && cpu.extensions[..Cpu::EIND] != [0; 4];
        let mut bus = SramBus {
            device: &self.device,
            sram: if paged { &mut [] } else { &mut self.system.sram },
            sram_start: self.device.sram_start,
            flash: &self.flash,
            stack_low: self.system.stack.fast_floor(),
        };
        let (mut pc, mut cycle) = (self.pc, self.cycle);
        'runs: while let Some(first) = slots.get(pc as usize) {
            if cycle + u64::from(first.cycles_ahead) > deadline {
                break;
            }
            cycle += u64::from(first.cycles_ahead);
            let (next, transfer) = loop {
                let Some(slot) = slots.get(pc as usize) else { break 'runs };
                let instruction = slot.instruction;
                let flow = match instruction.op {
                    Op::Illegal => Err(GiveUp),
                    _ => execute(cpu, &mut bus, instruction, pc),
                };
                match flow {
                    Ok(Flow::Next) => pc += instruction.words(),
                    Ok(Flow::Stay) => break (pc + 1, Transfer::Next),
                    Ok(Flow::Skip) => {
                        let words = program.skipped_words(pc);
                        cycle += u64::from(words);
                        break (pc + 1 + words, Transfer::Jump);
                    }
                    Ok(Flow::Branch(target)) => {
                        cycle += TAKEN_BRANCH;
                        break (target, Transfer::Jump);
                    }
                    Ok(Flow::Jump(target)) => break (target, Transfer::Jump),
                    Ok(Flow::Call(target)) => break (target, Transfer::Call),
                    Ok(Flow::Return(target)) => break (target, Transfer::Return),
                    Err(GiveUp) => {
                        cycle -= u64::from(slot.cycles_ahead);
                        break 'runs;
                    }
                }
            };
            observer.retire(&Retired { pc: 2 * pc, next: 2 * next, cycle, sp: cpu.sp.into(), transfer });
            pc = next;
        }
        (self.pc, self.cycle) = (pc, cycle);
    }
}
