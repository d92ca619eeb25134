//! The Cortex-M's side of where secrets enter and leave: the AAPCS, its registers and its clock.

use avrct_sim::cortex_m::{LR, Machine, PC, REGISTERS, SP, argument_words, flag, slot};
use avrct_sim::{Chip, Fault, Retired, Target};

use super::state::{Shade, State, word_of};
use super::{Path, Thumb, Tracker};
use crate::engine::Origin;
use crate::engine::taint::cell::{Cell, ValueIds};
use crate::engine::taint::havoc::Stores;
use crate::engine::taint::memory::ShadowMemory;
use crate::engine::taint::tracker::{Shadowed, TaintArch};
use crate::plan::Step;

impl Shadowed for State {
    type Machine = Machine;

    fn of(chip: Chip) -> Option<Self> {
        if let Chip::CortexM(machine) = chip { Some(Self::new(machine)) } else { None }
    }

    fn machine(&self) -> &Machine {
        &self.machine
    }

    fn machine_mut(&mut self) -> &mut Machine {
        &mut self.machine
    }

    fn ids(&self) -> &ValueIds {
        &self.ids
    }

    fn slot(address: u32) -> u32 {
        slot(address)
    }

    fn memory(&self) -> &ShadowMemory {
        &self.memory
    }

    fn memory_mut(&mut self) -> &mut ShadowMemory {
        &mut self.memory
    }

    fn secret_mask(&self, register: u8) -> u32 {
        self.shade(register).secret
    }

    fn is_flag_secret(&self, flag: u8) -> bool {
        self.secret_flags >> flag & 1 == 1
    }

    fn release_register(&mut self, register: u8) {
        self.set_shade(register, Shade::of_bits(0, Origin::RELEASED));
    }

    fn release_flag(&mut self, flag: u8) {
        self.set_flags(1 << flag, 0, Origin::RELEASED);
    }

    fn returned(&self, size: usize) -> Vec<Cell> {
        let bytes = |register| self.bytes_of(self.value(register), self.shade(register).origin);
        [0, 1].into_iter().flat_map(bytes).take(size).collect()
    }
}

impl TaintArch for Thumb {
    type State = State;
    type Shown = ();

    fn enter(_: &mut Tracker, state: &mut State, _: &Step, arguments: Vec<Vec<Cell>>) {
        state.set_shade(LR, Shade::default());
        for (index, cells) in (0u32..).zip(arguments.iter().flat_map(|cells| cells.chunks(4))) {
            if let Some(on_stack) = index.checked_sub(4) {
                let start = slot(state.machine.sp() + 4 * on_stack);
                (start..).zip(cells).for_each(|(slot, &cell)| state.memory.set(slot, cell));
            } else {
                let bytes = state.machine.register(index as u8).to_le_bytes();
                let (value, origin) = word_of(cells.iter().zip(bytes).map(|(cell, byte)| cell.with(byte)));
                state.set(index as u8, value, origin);
            }
        }
    }

    fn follow(tracker: &mut Tracker, path: &mut Path) -> Result<(), Fault> {
        tracker.follow(path)
    }

    /// Thumb code stores through pointers alone, so it is taken to reach all memory and every peripheral.
    fn havoc(tracker: &mut Tracker, state: &mut State, _: &Step, origin: Origin) -> Stores {
        let registers = (0..REGISTERS as u8).filter(|&register| register != SP && register != PC);
        registers.for_each(|register| state.set_shade(register, Shade::of_bits(u32::MAX, origin)));
        state.set_flags(flag::ALL, flag::ALL, origin);
        *tracker.own.settings.get_or_insert_default() |= origin;
        Stores::Anywhere
    }
}

impl Tracker<'_> {
    pub(super) fn call_stub(&mut self, path: &mut Path) -> Result<Retired, Fault> {
        let registers =
            argument_words(&self.stub_parameters(path)).flatten().fold(1 << LR, |set, one| set | 1 << one);
        let arguments = path.state.gather(registers);
        let retired = self.fill_for_stub(path, arguments.is_secret().then_some(arguments.origin))?;
        (0..2).for_each(|register| path.state.set_shade(register, Shade::default()));
        self.retire(path, &retired);
        Ok(retired)
    }
}
