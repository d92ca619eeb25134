//! Cutting a program into straight runs, and choosing each instruction's routine.

use super::chain::{CHAIN_CYCLES, Field, Routine, SAME, Step, give_up};
use super::liveness::live_before;
use super::routines::{fused, observed, single};
use super::specialise::Form;
use super::{Companion, unrolled};
use crate::avr::program::Program;
use crate::avr::{Device, Flag, Instruction, Machine, Op};

/// The plain path takes an instruction in any run that would not fit in a chain.
const MAX_RUN_CYCLES: u16 = CHAIN_CYCLES as u16;

/// For fewer instructions, getting onto the fast path and off again costs more than it saves.
const MIN_INSTRUCTIONS: u8 = 3;

/// A program's routines, for running with one kind of companion.
pub struct FastPlan<C: Companion> {
    /// One for each word, and some to spare.
    pub(super) steps: Vec<Step<C>>,
    /// For each word: how many instructions follow until one has no routine, or 255 if a jump comes first.
    ahead: Vec<u8>,
}

pub(super) fn form(Instruction { op, d, r, .. }: Instruction) -> Form {
    (op, d, if d == r && matches!(op, Op::Add | Op::Adc | Op::Sbc | Op::Eor) { SAME } else { r })
}

/// The routine and the code of an instruction in a function of so many words.
fn choose<C: Companion>(forms: &[Form], live: &[u8], function_words: usize) -> Option<(Routine<C>, u8)> {
    if C::FUSES {
        if function_words >= unrolled::MIN_WORDS
            && let Some(code) = unrolled::code(forms, live)
        {
            return Some((unrolled::by_codes, code));
        }
        if let Some(routine) = fused(forms, live) {
            return Some((routine, 0));
        }
    }
    Some((single(forms, live)?, 0))
}

impl<C: Companion> FastPlan<C> {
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
        // Without optimization the routines are slower than the plain path, and their calls overflow the stack.
        if cfg!(unoptimized) {
            return Self { steps: Vec::new(), ahead: Vec::new() };
        }
        let words = program.slots.len() + 2;
        let plain = |_| Step { routine: give_up, d: Field::R0, r: Field::R0, k_and_code: 0, cycles: 0 };
        let mut steps: Vec<Step<C>> = (0..words).map(plain).collect();
        // For each word: the flags live before it, and its form if it can be fused with the one before.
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
                transfer.map(|routine| (routine, 0))
            } else {
                forms[pc] = form(instruction);
                choose(&forms[pc..], &live[next..], region.len())
            };
            match choice.filter(|_| cycles <= MAX_RUN_CYCLES) {
                Some((routine, code)) => {
                    let k_and_code = k << 8 | i32::from(code);
                    steps[pc] = Step { routine, d: Field::new(d), r: Field::new(r), k_and_code, cycles };
                    ahead[pc] = if ends_run { u8::MAX } else { ahead[next].saturating_add(1) };
                    live[pc] = live_before(&[op], live[next], true);
                }
                None => forms[pc].0 = Op::Illegal,
            }
        }
        Self { steps, ahead }
    }
}
