//! Loads from a secret address that the plain path has proved, so that the fast path can repeat them.

use std::ops::Range;

use avrct_sim::Target;
use avrct_sim::avr::{Cpu, Instruction};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::registers::Registers;
use super::state::State;
use super::{Path, Tracker};
use crate::engine::Origin;
use crate::engine::observation::SiteRecords;
use crate::engine::taint::cell::Packed;
use crate::engine::taint::value::Word;
use crate::model::Kind;

/// An instruction's byte address, and all that is known of its pointer: both halves and the interval.
type LookUpKey = [u32; 4];

fn key(pc: u32, registers: &Registers, cpu: &Cpu, pointer: u8) -> LookUpKey {
    let [low, high] = [pointer, pointer + 1].map(|register| registers.cell(register));
    [pc, low.pack(cpu.get(pointer)).0, high.pack(cpu.get(pointer + 1)).0, low.link.below(high.link).0]
}

/// What a load can give.
pub(super) struct Table {
    pub value: Packed,
    pub origin: Origin,
    /// The SRAM that must stay unwritten for that to hold.
    pub sram: Range<usize>,
}

/// The fold is quicker than stopping early.
pub(super) fn is_unwritten(written: &[bool]) -> bool {
    !written.iter().fold(false, |any, written| any | written)
}

struct LookUp {
    table: Table,
    /// The pointer afterwards, if the instruction moves it.
    moved: Option<Word>,
    /// An index into the step's records.
    site_record: usize,
}

/// The proved look-ups of one step.
#[derive(Default)]
pub(super) struct LookUps(IndexMap<LookUpKey, LookUp, FxBuildHasher>);

impl LookUps {
    /// Bounds the memory where a pointer's public part keeps changing.
    const MOST: usize = 1 << 12;

    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// The index of the look-up that the instruction at `pc` would repeat.
    #[inline(never)]
    pub fn find(
        &self,
        pc: u32,
        registers: &Registers,
        cpu: &Cpu,
        pointer: u8,
        written: &[bool],
    ) -> Option<usize> {
        let (index, _, look_up) = self.0.get_full(&key(pc, registers, cpu, pointer))?;
        is_unwritten(&written[look_up.table.sram.clone()]).then_some(index)
    }

    /// Steps the shadow as the plain path would, and gives the origin of what was loaded.
    #[inline(never)]
    pub fn repeat(
        &self,
        index: usize,
        d: u8,
        pointer: u8,
        registers: &mut Registers,
        records: &mut SiteRecords,
    ) -> Origin {
        let look_up = &self.0[index];
        let origin = registers.cell(pointer).origin | registers.cell(pointer + 1).origin;
        let site_record = &mut records[look_up.site_record];
        site_record.count += 1;
        site_record.origin |= origin;
        let cell = registers.ids.packed(look_up.table.value, origin | look_up.table.origin);
        if let Some(moved) = look_up.moved {
            registers.set_pair(pointer, moved, origin);
        }
        registers.set_cell(d, cell);
        cell.origin
    }
}

impl Tracker<'_> {
    /// Keeps the load that a path is about to make, which has just been reported as uniform.
    pub(super) fn keep_look_up(&mut self, path: &Path, instruction: Instruction, table: Table) {
        let State { machine, registers, .. } = &path.state;
        let site = self.site(path, Kind::Address);
        // In a library the site depends on the callers, which the fast path does not know.
        if self.exploration.is_some()
            || self.plan.library[self.plan.firmware.functions.index_at(site.pc) as usize]
            || self.observation.allowed.contains(&site)
            || self.own.look_ups.0.len() == LookUps::MOST
        {
            return;
        }
        let Some(site_record) = self.observation.sites.get_index_of(&site) else { return };
        let moved = path.state.moved_pointer(instruction).map(|(pointer, _)| pointer);
        let look_up = LookUp { table, moved, site_record };
        self.own.look_ups.0.insert(key(machine.pc(), registers, &machine.cpu, instruction.r), look_up);
    }
}
