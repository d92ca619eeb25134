//! Flash, decoded once.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::OnceLock;

use super::decode::decode_at;
use super::fast::Step;
use super::{Device, Instruction, Op};
use crate::FaultKind;

/// The instruction at one word address.
#[derive(Clone, Copy)]
pub(super) struct Slot {
    pub instruction: Instruction,
    /// See [`Device::cycles`].
    pub cycles: u8,
    /// False at a trap, and where running the word is a fault.
    pub runnable: bool,
}

/// The executable part of flash. Every word is decoded, since a jump may land anywhere.
#[derive(Clone)]
pub(super) struct Program {
    pub slots: Vec<Slot>,
    /// Made when it is first needed after a change.
    fast: OnceLock<Vec<Step>>,
    /// Word addresses at which a run stops.
    pub traps: BTreeSet<u32>,
    /// Word addresses whose arrival observers must see.
    pub watched: BTreeSet<u32>,
    /// Words that were overwritten with data.
    overwritten: Vec<Range<u32>>,
}

impl Program {
    pub fn new(device: &Device, image: &[u8]) -> Self {
        let slots = (0..(image.len() as u32).div_ceil(2)).map(|pc| {
            let instruction = decode_at(image, pc);
            Slot { instruction, cycles: device.cycles(instruction), runnable: true }
        });
        let mut program = Self {
            slots: slots.collect(),
            fast: OnceLock::new(),
            traps: BTreeSet::new(),
            watched: BTreeSet::new(),
            overwritten: Vec::new(),
        };
        program.refresh(device);
        program
    }

    /// Brings the tables up to date with `traps` and `watched`.
    pub fn refresh(&mut self, device: &Device) {
        for pc in 0..self.slots.len() as u32 {
            self.slots[pc as usize].runnable = self.fault_at(device, pc).is_none();
        }
        for &pc in &self.traps {
            if let Some(slot) = self.slots.get_mut(pc as usize) {
                slot.runnable = false;
            }
        }
        self.fast = OnceLock::new();
    }

    #[inline]
    pub fn fast_steps(&self) -> &[Step] {
        self.fast.get_or_init(|| super::fast_plan::plan(self))
    }

    /// For each word: the number of watched addresses up to it, and whether it is one itself.
    pub fn regions(&self) -> Vec<(u32, bool)> {
        let (mut watched, mut region) = (self.watched.iter().peekable(), 0);
        let classify = |pc| {
            let is_watched = watched.next_if_eq(&&pc).is_some();
            region += u32::from(is_watched);
            (region, is_watched)
        };
        (0..self.slots.len() as u32).map(classify).collect()
    }

    /// Whether any of these words could still be run.
    pub fn has_code_in(&self, words: &Range<u32>) -> bool {
        (words.start as usize) < self.slots.len() && !self.overwritten.contains(words)
    }

    pub fn overwrite(&mut self, device: &Device, words: Range<u32>) {
        self.overwritten.push(words);
        self.refresh(device);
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
            op if !device.has(op) => {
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
