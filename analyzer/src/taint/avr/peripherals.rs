//! What a peripheral other than the AES engine gives to the shadow, and takes from it.
//!
//! A secret may only be written to a USART's data register, from which nothing comes back. Any other
//! secret write voids the proof, so in a proved step the peripherals' state is public, ADC noise aside.

use avrct_sim::avr::peripherals::{adc, usart};
use avrct_sim::avr::{Location, Register, Unit};

use super::state::State;
use super::{Path, Tracker, Visible};
use crate::report::Kind;
use crate::runner::{Input, Step};
use crate::taint::cell::{Cell, Operand};
use crate::taint::value::Byte;
use crate::taint::{Obstacle, Origin, Proof, Sighting, Site};

/// The secrets that the peripherals may hold after a step that was not proved.
#[derive(Default)]
pub(super) struct Doubts {
    /// That step's length has shifted every clock, and other secrets may have led it to any register.
    origin: Option<Origin>,
    /// Whether an interrupt or the watchdog was enabled at any time in this step.
    was_armed: bool,
}

impl Doubts {
    pub fn exist(&self) -> bool {
        self.origin.is_some()
    }
}

impl Tracker<'_> {
    /// The shadow of what a register gives.
    fn register_cell(&mut self, state: &State, register: Register, address: u32) -> Cell {
        let Register::Unit(unit, offset) = register else { return state.memory.get(address) };
        self.watch_schedule(state);
        let noise = matches!(unit, Unit::Adc(_)) && adc::gives_noise(offset);
        self.doubtful_cell(state, noise.then(|| Origin::of(self.plan, Input::Noise)))
    }

    pub(super) fn read_peripheral(&mut self, path: &mut Path, register: Register, address: u32) -> Cell {
        self.show(path, Visible::Read { address });
        self.register_cell(&path.state, register, address)
    }

    /// SBI, CBI, SBIC and SBIS, none of which is followed on a register that may hold a secret.
    pub(super) fn use_peripheral_bit(&mut self, path: &Path, address: u32) {
        let Location::Io(register) = path.state.machine.device().locate(address) else { return };
        self.written[address as usize] = true;
        let cell = self.register_cell(&path.state, register, address);
        if cell.is_secret() {
            self.report(path, Kind::Latency, Proof::Stopped(Obstacle::DoubtfulPeripheral), cell.origin, 1);
        }
    }

    /// Gives the secret bits that set how the hardware behaves.
    pub(super) fn write_peripheral(
        &mut self,
        path: &mut Path,
        register: Register,
        address: u32,
        stored: Operand,
    ) -> u32 {
        let Operand { cell, value } = stored;
        let is_sent = matches!(register, Register::Unit(Unit::Usart(_), usart::DATA));
        self.show(path, Visible::Write { address, value: (!is_sent).then_some(value.ones as u8) });
        match register {
            Register::Unit(unit, offset) => {
                self.watch_schedule(&path.state);
                if matches!(unit, Unit::Adc(_)) && adc::compares_results(offset, value.ones as u8) {
                    let origin = Origin::of(self.plan, Input::Noise);
                    self.observation.read |= origin;
                    self.report(path, Kind::Latency, Proof::Stopped(Obstacle::ComparesNoise), origin, 1);
                }
            }
            Register::Sleep | Register::Power | Register::Pmic(_) | Register::Unmodelled => {
                // Some of these read back only in part, so nothing of the value's range holds.
                let kept = if cell.is_secret() { Byte::UNKNOWN } else { value };
                self.written[address as usize] = true;
                path.state.memory.set(address, path.state.numbers.cell(kept, cell.origin));
            }
            _ => {}
        }
        if is_sent { 0 } else { value.secret }
    }

    /// The shadow of a byte from a unit, which is public unless it has secrets of its `own` or is in doubt.
    pub(super) fn doubtful_cell(&self, state: &State, own: Option<Origin>) -> Cell {
        let origin = own.into_iter().chain(self.own.doubts.origin).reduce(|a, b| a | b);
        origin.map(|origin| state.numbers.cell(Byte::UNKNOWN, origin)).unwrap_or_default()
    }

    /// Called before each access to a unit and at the end of a step, so it sees every setting.
    fn watch_schedule(&mut self, state: &State) {
        if self.own.doubts.exist() {
            self.own.doubts.was_armed |= state.machine.peripherals().may_interrupt(state.machine.device());
        }
    }

    /// After a step: it is not proved if interrupts could come on a schedule that secrets have shifted.
    pub(super) fn judge_schedule(&mut self, state: &State, step: &Step) {
        self.watch_schedule(state);
        if let (Some(origin), true) = (self.own.doubts.origin, std::mem::take(&mut self.own.doubts.was_armed))
        {
            let proof = Proof::Stopped(Obstacle::DoubtfulPeripheral);
            let site = Site { kind: Kind::Latency, pc: step.address, caller: None };
            self.record(site, Sighting { proof, origin, count: 1, call_sites: Vec::new() });
        }
    }

    pub(super) fn distrust_peripherals(&mut self, origin: Origin) {
        *self.own.doubts.origin.get_or_insert_default() |= origin;
    }
}
