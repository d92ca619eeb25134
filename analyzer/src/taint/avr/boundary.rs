//! The AVR's side of where secrets enter and leave: its C ABI, its registers and its peripherals.

use avrct_sim::avr::abi::{Place, ZERO_REGISTER, place_arguments, return_register};
use avrct_sim::avr::{Flag, Machine};
use avrct_sim::{Chip, Fault, Target};

use super::state::State;
use super::{Avr, Path, Tracker, Visible, rules};
use crate::runner::Step;
use crate::taint::Origin;
use crate::taint::cell::{Cell, Numbers, secrets};
use crate::taint::memory::ShadowMemory;
use crate::taint::tracker::{Analysis, Shadowed};
use crate::taint::value::Byte;

/// The registers that a call may change, the return value among them.
const CALL_USED: [u8; 13] = [0, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 30, 31];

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

    fn numbers(&self) -> &Numbers {
        &self.numbers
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

impl Analysis for Avr {
    type State = State;
    type Shown = Visible;

    fn enter(tracker: &mut Tracker, state: &mut State, step: &Step, arguments: Vec<Vec<Cell>>) {
        tracker.own.used_aes = false;
        tracker.own.tables.clear();
        tracker.own.sram_tables.clear();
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

    fn follow(tracker: &mut Tracker, state: State) -> Result<State, Fault> {
        tracker.follow::<true>(state)
    }

    fn leave(tracker: &mut Tracker, state: &mut State, step: &Step) {
        tracker.judge_schedule(state, step);
        let Some(origin) = tracker.observation.doubt() else { return };
        CALL_USED.into_iter().for_each(|register| state.registers.set(register, Byte::UNKNOWN, origin));
        state.registers.set_flags(!rules::mask(Flag::I, true), u8::MAX, origin);
        tracker.distrust_peripherals(origin);
        if tracker.own.used_aes {
            state.aes.mix(None, Some(origin), &state.numbers);
        }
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
        let retired = self.fill_for_stub(path, arguments)?;
        (return_register(8)..return_register(8) + 8)
            .for_each(|register| path.state.registers.set_cell(register, Cell::default()));
        self.retire(path, &retired);
        Ok(())
    }
}
