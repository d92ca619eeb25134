//! Flash, decoded once.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::isa::decode::decode_at;
use super::{Device, FastPlan, Instruction, Op};
use crate::{FaultKind, Routes};

/// The instruction at one word address.
#[derive(Clone, Copy)]
pub(super) struct Slot {
    pub instruction: Instruction,
    /// See [`Device::cycles`].
    pub cycles: u8,
    /// False at a trap, and where running the word is a fault.
    pub runnable: bool,
    /// The length of the loop that starts here and only waits, if one does.
    pub polling_words: u8,
}

/// The executable part of flash. Every word is decoded, since a jump may land anywhere.
#[derive(Clone)]
pub(super) struct Program {
    pub slots: Vec<Slot>,
    /// Made when it is first needed after a change.
    fast: OnceLock<Arc<FastPlan<Routes>>>,
    /// Word addresses at which a run stops.
    pub traps: BTreeSet<u32>,
    /// Word addresses whose arrival observers must see.
    watched: BTreeSet<u32>,
    /// Words that were overwritten with data.
    overwritten: Vec<Range<u32>>,
}

/// The program counter has only the bits that flash needs, so a relative jump past one end comes in at the other.
/// Code for parts without JMP relies on that.
fn wrapped(device: &Device, instruction: Instruction, pc: u32) -> Instruction {
    if !matches!(instruction.op, Op::Rjmp | Op::Rcall | Op::Brbs | Op::Brbc) || device.flash_bytes > 0x1_0000
    {
        return instruction;
    }
    let (words, next) = ((device.flash_bytes / 2).next_power_of_two() as i32, pc as i32 + 1);
    Instruction { k: (next + instruction.k).rem_euclid(words) - next, ..instruction }
}

impl Program {
    pub fn new(device: &Device, image: &[u8]) -> Self {
        let slots = (0..(image.len() as u32).div_ceil(2)).map(|pc| {
            let instruction = wrapped(device, decode_at(image, pc), pc);
            Slot { instruction, cycles: device.cycles(instruction), runnable: true, polling_words: 0 }
        });
        let mut program = Self {
            slots: slots.collect(),
            fast: OnceLock::new(),
            traps: BTreeSet::new(),
            watched: BTreeSet::new(),
            overwritten: Vec::new(),
        };
        program.refresh(device, 0..u32::MAX);
        program.find_polling_loops();
        program
    }

    /// Brings these words up to date with `traps` and `overwritten`.
    fn refresh(&mut self, device: &Device, words: Range<u32>) {
        for pc in words.start..words.end.min(self.slots.len() as u32) {
            self.slots[pc as usize].runnable =
                self.fault_at(device, pc).is_none() && !self.traps.contains(&pc);
        }
    }

    /// A plan stays right when a trap goes: it only leaves that word to the plain path.
    pub fn trap(&mut self, device: &Device, pc: u32, enabled: bool) {
        if enabled {
            self.traps.insert(pc);
            self.fast = OnceLock::new();
        } else {
            self.traps.remove(&pc);
        }
        self.refresh(device, pc..pc + 1);
    }

    pub fn watch(&mut self, words: impl Iterator<Item = u32>) {
        for pc in words {
            self.watched.insert(pc);
            self.fast = OnceLock::new();
        }
    }

    pub fn watches(&self, words: Range<u32>) -> bool {
        self.watched.range(words).next().is_some()
    }

    pub fn fast_plan(&self, device: &Device) -> Arc<FastPlan<Routes>> {
        self.fast.get_or_init(|| Arc::new(FastPlan::of(device, self, |_| false))).clone()
    }

    /// The words around this one that no watched address divides.
    pub fn region_of(&self, pc: usize) -> Range<usize> {
        let start = self.watched.range(..=pc as u32).next_back().map_or(0, |&start| start as usize);
        let end = self.watched.range(pc as u32 + 1..).next().map_or(usize::MAX, |&end| end as usize);
        start..end.min(self.slots.len())
    }

    /// Whether any of these words could still be run.
    pub fn has_code_in(&self, words: &Range<u32>) -> bool {
        (words.start as usize) < self.slots.len() && !self.overwritten.contains(words)
    }

    pub fn overwrite(&mut self, device: &Device, words: Range<u32>) {
        self.overwritten.push(words.clone());
        self.fast = OnceLock::new();
        // An instruction of two words may start just before them.
        self.refresh(device, words.start.saturating_sub(1)..words.end);
    }

    /// Why the word at `pc` cannot be run, if it cannot.
    pub fn fault_at(&self, device: &Device, pc: u32) -> Option<FaultKind> {
        let Some(&Slot { instruction, .. }) = self.slots.get(pc as usize) else {
            return Some(FaultKind::NoCode);
        };
        let end = pc + instruction.words();
        if self.overwritten.iter().any(|words| pc < words.end && words.start < end) {
            return Some(FaultKind::NoCode);
        }
        match instruction.op {
            Op::Illegal => Some(FaultKind::IllegalOpcode(instruction.k as u16)),
            _ if !device.can_run(instruction) => {
                Some(FaultKind::MissingInstruction { device: device.name, mnemonic: instruction.mnemonic() })
            }
            Op::Spm | Op::SpmInc => Some(FaultKind::SelfProgramming),
            _ => instruction.is_undefined().then_some(FaultKind::UndefinedResult),
        }
    }

    /// The words that a skip instruction at `pc` jumps over.
    #[inline(always)]
    pub fn skipped_words(&self, pc: u32) -> u32 {
        self.slots.get(pc as usize + 1).map_or(1, |slot| slot.instruction.words())
    }
}
