//! Cutting a program into straight runs, and choosing each instruction's handler.

use super::chain::{CHAIN_CYCLES, Field, Handler, SAME, ThreadedOp, give_up};
use super::handlers::{observed, single, superinstruction};
use super::liveness::live_before;
use super::specialise::Pattern;
use super::{FastHooks, unrolled};
use crate::avr::program::Program;
use crate::avr::{Device, Flag, Instruction, Machine, Op};

/// The plain path takes an instruction in any run that would not fit in a chain.
const MAX_RUN_CYCLES: u16 = CHAIN_CYCLES as u16;

/// For fewer instructions, getting onto the fast path and off again costs more than it saves.
const MIN_INSTRUCTIONS: u8 = 3;

/// A program's handlers, for running with one kind of hooks.
pub struct FastPlan<C: FastHooks> {
    /// One for each word, and some to spare.
    pub(super) steps: Vec<ThreadedOp<C>>,
    /// For each word: how many instructions follow until one has no handler, or 255 if a jump comes first.
    ahead: Vec<u8>,
}

pub(super) fn form(Instruction { op, d, r, .. }: Instruction) -> Pattern {
    (op, d, if d == r && matches!(op, Op::Add | Op::Adc | Op::Sbc | Op::Eor) { SAME } else { r })
}

/// The handler and the code of an instruction in a function of so many words.
fn choose<C: FastHooks>(forms: &[Pattern], live: &[u8], function_words: usize) -> Option<(Handler<C>, u8)> {
    if C::HAS_SUPERINSTRUCTIONS {
        if function_words >= unrolled::MIN_WORDS
            && let Some(code) = unrolled::code(forms, live)
        {
            return Some((unrolled::by_codes, code));
        }
        if let Some(handler) = superinstruction(forms, live) {
            return Some((handler, 0));
        }
    }
    Some((single(forms, live)?, 0))
}

impl<C: FastHooks> FastPlan<C> {
    /// For a machine's program as it is now, with its traps and watched addresses. The fast path
    /// will stop at each byte address for which `stops` holds, and the observer will see it get there.
    pub fn new(machine: &Machine, stops: impl Fn(u32) -> bool) -> Self {
        Self::of(&machine.device, &machine.program, stops)
    }

    /// Whether the fast path is worth taking from a byte address.
    #[inline(always)]
    pub fn starts_at(&self, address: u32) -> bool {
        self.ahead.get(address as usize / 2).is_some_and(|&ahead| ahead >= MIN_INSTRUCTIONS)
    }

    /// It works backwards, since what an instruction must do depends on those after it.
    pub(in crate::avr) fn of(device: &Device, program: &Program, stops: impl Fn(u32) -> bool) -> Self {
        // Without optimization the handlers are slower than the plain path, and their calls overflow the stack.
        if cfg!(unoptimized) {
            return Self { steps: Vec::new(), ahead: Vec::new() };
        }
        let words = program.slots.len() + 2;
        let plain = |_| ThreadedOp { handler: give_up, d: Field::R0, r: Field::R0, k_and_code: 0, cycles: 0 };
        let mut steps: Vec<ThreadedOp<C>> = (0..words).map(plain).collect();
        // For each word: the flags live before it, and its form if it can be in a superinstruction with the one before.
        let (mut live, mut forms) = (vec![Flag::ARITHMETIC; words], vec![(Op::Illegal, 0, 0); words]);
        let (mut ahead, mut region) = (vec![0u8; words], 0..0);
        let stops = |pc: usize| stops(2 * pc as u32);
        for (pc, slot) in program.slots.iter().enumerate().rev() {
            let instruction @ Instruction { op, d, r, mut k } = slot.instruction;
            let is_plain = (op, r) == (Op::Bset, Flag::I as u8)
                || device.fixed_address(instruction).is_some_and(|address| address < device.sram_start)
                || program.polling_loop(pc as u32).is_some();
            if is_plain || !slot.runnable || stops(pc) {
                continue;
            }
            let next = pc + op.words() as usize;
            if !region.contains(&pc) {
                region = program.region_of(pc);
            }
            let crosses = |to: usize| {
                !region.contains(&to)
                    || to == region.start && program.watches(to as u32..to as u32 + 1)
                    || stops(to)
            };
            let is_observed = match instruction.target(pc as u32) {
                _ if instruction.is_call() => true,
                Some(target) => {
                    crosses(target as usize) || crosses(next) && !instruction.never_falls_through()
                }
                None if instruction.is_skip() => {
                    k = program.skipped_words(pc as u32) as i32;
                    crosses(next) || crosses(next + k as usize)
                }
                None => instruction.never_falls_through() || crosses(next),
            };
            let transfer = observed((op, d, device.pc_bytes() as u8));
            let ends_run = is_observed || transfer.is_some();
            let cycles = u16::from(slot.cycles) + if ends_run { 0 } else { steps[next].cycles };
            let choice = if is_observed {
                transfer.map(|handler| (handler, 0))
            } else {
                forms[pc] = form(instruction);
                choose(&forms[pc..], &live[next..], region.len())
            };
            match choice.filter(|_| cycles <= MAX_RUN_CYCLES) {
                Some((handler, code)) => {
                    let k_and_code = k << 8 | i32::from(code);
                    steps[pc] =
                        ThreadedOp { handler, d: Field::new(d), r: Field::new(r), k_and_code, cycles };
                    ahead[pc] = if ends_run { u8::MAX } else { ahead[next].saturating_add(1) };
                    live[pc] = live_before(&[op], live[next], true);
                }
                None => forms[pc].0 = Op::Illegal,
            }
        }
        Self { steps, ahead }
    }
}
