//! The AVR's side of where secrets enter and leave: its C ABI, its registers and its peripherals.

use avrct_sim::avr::abi::{Place, ZERO_REGISTER, place_arguments, return_register};
use avrct_sim::avr::{Cpu, Flag, Machine};
use avrct_sim::{Chip, Fault, Target};

use super::footprint::{Dirty, INTERRUPT_FLAG};
use super::state::State;
use super::{Avr, Path, Tracker, Visible};
use crate::engine::taint::cell::{Cell, ValueIds, secrets};
use crate::engine::taint::havoc::Stores;
use crate::engine::taint::memory::ShadowMemory;
use crate::engine::taint::tracker::{Shadowed, TaintArch};
use crate::engine::taint::value::{Bit, Byte};
use crate::engine::{Obstacle, Origin, Proof};
use crate::model::Kind;
use crate::plan::Step;

/// What was out of rest when a step began.
#[derive(Default)]
pub(super) struct Beginning {
    interrupts_on: bool,
    /// A bit for each of RAMPD to EIND that may not have been zero.
    extensions: u8,
}

impl Shadowed for State {
    type Machine = Machine;

    fn of(chip: Chip) -> Option<Self> {
        chip.into_avr().map(Self::new)
    }

    #[inline(always)]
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
        address
    }

    fn memory(&self) -> &ShadowMemory {
        &self.memory
    }

    fn memory_mut(&mut self) -> &mut ShadowMemory {
        &mut self.memory
    }

    fn secret_mask(&self, register: u8) -> u32 {
        self.registers.cell(register).secret.into()
    }

    fn is_flag_secret(&self, flag: u8) -> bool {
        self.flag_at(flag).0.is_secret()
    }

    fn release_register(&mut self, register: u8) {
        self.registers.set_cell(register, Cell::public(Origin::RELEASED));
    }

    fn release_flag(&mut self, flag: u8) {
        self.registers.set_flags(1 << flag, 0, Origin::RELEASED);
    }

    fn returned(&self, size: usize) -> Vec<Cell> {
        (return_register(size)..).take(size).map(|register| self.registers.cell(register)).collect()
    }
}

impl TaintArch for Avr {
    type State = State;
    type Shown = Visible;

    fn enter(tracker: &mut Tracker, state: &mut State, step: &Step, arguments: Vec<Vec<Cell>>) {
        let is_dirty =
            |index: usize| state.extensions[index].is_secret() || state.machine.cpu.extensions[index] != 0;
        tracker.own.began = Beginning {
            interrupts_on: state.flag_at(Flag::I as u8).0 != Bit::ZERO,
            extensions: (0..=Cpu::EIND).fold(0, |bits, index| bits | u8::from(is_dirty(index)) << index),
        };
        tracker.watch_aes(state);
        tracker.watch_interrupt_flag(state);
        tracker.own.tables.clear();
        tracker.own.sram_tables.clear();
        tracker.own.window_tables.clear();
        tracker.own.look_ups.clear();
        state.registers.set_cell(ZERO_REGISTER, Cell::default());
        let stack_arguments = state.machine.sp() + state.machine.device().pc_bytes() + 1;
        let places = place_arguments(arguments.iter().map(Vec::len), step.variadic);
        for (cells, place) in arguments.into_iter().zip(places) {
            for (offset, cell) in (0..).zip(cells) {
                match place {
                    Place::Register(low) => state.registers.set_cell(low + offset as u8, cell),
                    Place::Stack(first) => state.memory.set(stack_arguments + first + offset, cell),
                }
            }
        }
    }

    fn follow(tracker: &mut Tracker, path: &mut Path) -> Result<(), Fault> {
        tracker.follow::<true>(path)
    }

    fn leave(tracker: &mut Tracker, state: &mut State, step: &Step) {
        tracker.check_schedule(state, step);
    }

    fn havoc(tracker: &mut Tracker, state: &mut State, step: &Step, origin: Origin) -> Stores {
        let interrupts_on = tracker.own.began.interrupts_on;
        let footprint = tracker.taint.avr_footprints.of(tracker.plan, &state.machine, step, interrupts_on);
        // Any register that a call keeps may be a global variable.
        let registers = (0..32).filter(|&register| register != ZERO_REGISTER);
        registers.for_each(|register| state.registers.set(register, Byte::UNKNOWN, origin));
        state.registers.set_flags(!Flag::I.mask(), u8::MAX, origin);
        let Dirty { caused, inherited } = footprint.at_return;
        let was_dirty = tracker.own.began.extensions | if interrupts_on { INTERRUPT_FLAG } else { 0 };
        // Code may leave what it has found out of rest on some paths alone.
        let mut doubtful = caused | inherited & was_dirty & footprint.touched;
        if footprint.is_unbounded && !state.machine.device().wide_data {
            doubtful |= 1 << Cpu::RAMPZ;
        }
        for index in (0..=Cpu::EIND).filter(|index| doubtful >> index & 1 == 1) {
            state.extensions[index] = Cell::unknown(origin);
        }
        if doubtful & INTERRUPT_FLAG != 0 {
            state.registers.set_flags(Flag::I.mask(), u8::MAX, origin);
        }
        for &address in &footprint.addresses {
            tracker.written.get_mut(address as usize).into_iter().for_each(|written| *written = true);
        }
        if footprint.is_unbounded {
            tracker.written[..state.machine.device().io_end() as usize].fill(true);
        }
        tracker.havoc_peripherals(state, &footprint, origin);
        if footprint.is_unbounded { Stores::Anywhere } else { Stores::InArguments }
    }
}

impl Tracker<'_> {
    pub(super) fn call_stub(&mut self, path: &mut Path) -> Result<(), Fault> {
        let sizes = self.stub_parameters(path);
        let registers =
            place_arguments(sizes, false).into_iter().zip(sizes).flat_map(|(place, size)| match place {
                Place::Register(low) => low..low + size as u8,
                Place::Stack(_) => 0..0,
            });
        let arguments =
            secrets(&registers.map(|register| path.state.registers.cell(register)).collect::<Vec<_>>());
        let way_back = path.state.way_back();
        if way_back.is_secret {
            self.report(path, Kind::Branch, Proof::Stopped(Obstacle::UnknownTarget), way_back.origin, 1);
        }
        let retired = self.fill_for_stub(path, arguments)?;
        (return_register(8)..return_register(8) + 8)
            .for_each(|register| path.state.registers.set_cell(register, Cell::default()));
        self.retire(path, &retired);
        Ok(())
    }
}
