//! What the peripherals give to the shadow, and take from it.
//!
//! A secret may only be written to the data register of a USART or an SPI, whose time does not depend on it,
//! and to the AES engine's memories.
//! Any other secret write voids the proof, unless an `[[allow]]` covers it.

use avrct_sim::avr::peripherals::{adc, mega_adc, spi, usart};
use avrct_sim::avr::{Device, Flag, Location, PeripheralKind, Register, Unit};
use rustc_hash::FxHashMap;

use super::footprint::{AES_ENGINE, Footprint, handlers};
use super::state::State;
use super::{Path, Tracker, Visible};
use crate::engine::taint::cell::{Cell, ShadowedByte};
use crate::engine::taint::value::{Bit, Byte};
use crate::engine::{Obstacle, Origin, Proof, Site, SiteRecord};
use crate::model::Kind;
use crate::plan::Step;

/// The secrets that the peripherals may hold.
#[derive(Default)]
pub(super) struct PeripheralTaint {
    /// After a step that was not proved: its length has shifted every clock, and other secrets may
    /// have led it to any register.
    origin: Option<Origin>,
    /// Whether such a step could have enabled an interrupt that has a handler, or the watchdog.
    may_be_armed: bool,
    may_watch: bool,
    /// Whether an interrupt or the watchdog was enabled at any time in this step.
    was_armed: bool,
    /// The secrets that decide the state of the AES engine, until it is reset.
    aes: Option<Origin>,
    /// Whether the engine has been out of its reset state in this step, and has not come back.
    is_aes_dirty: bool,
    /// The secrets that have been sent. They move pins, and an AVRxt gives them back.
    sent: Option<Origin>,
    /// Whether pin interrupts were on in this step, after a secret was sent.
    was_sent_on_watched_pins: bool,
    /// The secrets that may have moved the window on flash.
    window: Option<Origin>,
    /// What allowed writes have put into each family of units, and into each register.
    units: Vec<(Unit, Origin)>,
    registers: FxHashMap<u32, Origin>,
}

/// One unit that stands for all whose registers can show the same state.
fn family(unit: Unit) -> Unit {
    match unit {
        Unit::Nvm | Unit::MappedEeprom | Unit::MegaEeprom => Unit::Nvm,
        Unit::Port(_) | Unit::VirtualPorts | Unit::PinChange(_) => Unit::VirtualPorts,
        Unit::Timer(_) | Unit::MegaTimer(_) | Unit::Tca(_) | Unit::Tcb(_) | Unit::Events => Unit::Events,
        Unit::Clock | Unit::Reset | Unit::Watchdog => Unit::Clock,
        Unit::Shared
        | Unit::Signature
        | Unit::Usart(_)
        | Unit::Spi(_)
        | Unit::Twi(_)
        | Unit::Adc(_)
        | Unit::MegaAdc => unit,
    }
}

/// Whether a unit's registers can show what a family holds. A shared register may set any unit's
/// options, and its flags tell which pins have moved.
fn can_show(unit: Unit, holder: Unit) -> bool {
    holder == family(unit) || holder == Unit::Shared || unit == Unit::Shared && holder == Unit::VirtualPorts
}

fn is_sent(register: Register) -> bool {
    matches!(
        register,
        Register::Unit(Unit::Usart(_), usart::DATA | usart::TRANSMIT)
            | Register::Unit(Unit::Spi(_), spi::DATA)
    )
}

/// Whether FLMAP lies at this address, and has a choice.
fn moves_window(device: &Device, address: u32) -> bool {
    !device.maps_all_flash()
        && device.peripherals(PeripheralKind::XtNvm).any(|record| record.at["CTRLB"] == address)
}

impl PeripheralTaint {
    pub fn exist(&self) -> bool {
        self.origin.is_some()
    }

    pub fn hold_secrets(&self) -> bool {
        !self.registers.is_empty()
    }

    pub fn of_aes(&self) -> Option<Origin> {
        self.aes
    }

    /// An `[[allow]]` for a write releases when the hardware acts, and not the byte.
    pub fn hold(&mut self, register: Register, address: u32, origin: Origin) {
        match register {
            Register::Status | Register::Stack(_) => return,
            Register::Unit(unit, _) => {
                match self.units.iter_mut().find(|(known, _)| *known == family(unit)) {
                    Some((_, held)) => *held |= origin,
                    None => self.units.push((family(unit), origin)),
                }
            }
            Register::Aes(_) => *self.aes.get_or_insert_default() |= origin,
            _ => {}
        }
        *self.registers.entry(address).or_default() |= origin;
    }

    /// Follows SLEEP, or an access that may halt the CPU, for a time that depends on the peripherals' state.
    pub fn note_halt(&mut self, may_halt: bool) {
        self.was_armed |= may_halt && self.exist();
    }
}

impl Tracker<'_> {
    /// The secrets that allowed writes have left in a register.
    fn held(&self, state: &State, register: Register, address: u32) -> Option<Origin> {
        let PeripheralTaint { units, registers, .. } = &self.own.peripheral_taint;
        match register {
            Register::Unit(unit, offset) => {
                let origins =
                    units.iter().filter(|(holder, _)| can_show(unit, *holder)).map(|(_, origin)| *origin);
                let origin = origins.reduce(|a, b| a | b)?;
                let is_flag = state.machine.peripherals().tells_progress(unit, offset);
                (!is_flag || registers.contains_key(&address)).then_some(origin)
            }
            Register::Protection => registers.get(&address).copied(),
            _ => registers.get(&address).copied().filter(|_| state.memory.get(address).is_secret()),
        }
    }

    /// The shadow of what a register gives.
    fn register_cell(&mut self, state: &State, register: Register, address: u32) -> Cell {
        let held = self.held(state, register, address);
        let Register::Unit(unit, offset) = register else {
            return held.map_or(state.memory.get(address), Cell::unknown);
        };
        self.watch_schedule(state);
        self.own.peripheral_taint.note_halt(state.machine.device().may_halt(unit, offset, false));
        let own = match (unit, offset) {
            (Unit::Adc(_), _) => adc::gives_noise(offset).then_some(Origin::NOISE),
            (Unit::MegaAdc, _) => mega_adc::gives_noise(offset).then_some(Origin::NOISE),
            (Unit::Usart(_), usart::TRANSMIT) => self.own.peripheral_taint.sent,
            _ => None,
        };
        self.doubtful_cell(state, own.into_iter().chain(held).reduce(|a, b| a | b))
    }

    /// The secrets that may have chosen which part of flash shows in the data space.
    pub(super) fn window_origin(&self) -> Option<Origin> {
        self.own.peripheral_taint.window
    }

    pub(super) fn read_peripheral(&mut self, path: &mut Path, register: Register, address: u32) -> Cell {
        self.show(path, Visible::Read { address });
        self.register_cell(&path.state, register, address)
    }

    /// SBI, CBI, SBIC and SBIS. A test of a register that may hold a secret is not followed.
    pub(super) fn use_peripheral_bit(&mut self, path: &Path, address: u32, is_test: bool) {
        let Location::Io(register) = path.state.machine.device().locate(address) else { return };
        self.written[address as usize] = true;
        if let Register::Unit(unit, offset) = register {
            self.own.peripheral_taint.note_halt(path.state.machine.device().may_halt(unit, offset, !is_test));
        }
        let (cell, held) =
            (self.register_cell(&path.state, register, address), self.held(&path.state, register, address));
        if held.is_some() && is_test {
            self.observation.read |= cell.origin;
            self.report(path, Kind::Branch, Proof::Stopped(Obstacle::SecretRegister), cell.origin, 1);
        } else if cell.is_secret() && (held.is_none() || self.own.peripheral_taint.exist()) {
            self.report(path, Kind::Latency, Proof::Stopped(Obstacle::DoubtfulPeripheral), cell.origin, 1);
        }
    }

    /// Gives the secret bits that set how the hardware behaves.
    pub(super) fn write_peripheral(
        &mut self,
        path: &mut Path,
        register: Register,
        address: u32,
        stored: ShadowedByte,
    ) -> u32 {
        let ShadowedByte { cell, value } = stored;
        let is_sent = is_sent(register);
        let is_kept = !is_sent || matches!(register, Register::Unit(_, usart::TRANSMIT));
        self.show(path, Visible::Write { address, value: is_kept.then_some(value.ones as u8) });
        // Arms that merge may each have sent a public byte of their own.
        let sent = is_sent.then(|| self.exploration.as_ref().map(|exploration| exploration.cause)).flatten();
        for origin in (is_sent && cell.is_secret()).then_some(cell.origin).into_iter().chain(sent) {
            *self.own.peripheral_taint.sent.get_or_insert_default() |= origin;
        }
        if !value.is_public() && moves_window(path.state.machine.device(), address) {
            *self.own.peripheral_taint.window.get_or_insert_default() |= cell.origin;
        }
        match register {
            Register::Unit(unit, offset) => {
                self.watch_schedule(&path.state);
                self.own.peripheral_taint.note_halt(path.state.machine.device().may_halt(unit, offset, true));
                if matches!(unit, Unit::Adc(_)) && adc::compares_results(offset, value.ones as u8) {
                    let origin = Origin::NOISE;
                    self.observation.read |= origin;
                    self.report(path, Kind::Latency, Proof::Stopped(Obstacle::ComparesNoise), origin, 1);
                }
            }
            Register::Sleep | Register::Power | Register::Pmic(_) | Register::Unmodelled => {
                // Some of these read back only in part, so nothing of the value's range holds.
                let kept = if cell.is_secret() { Byte::UNKNOWN } else { value };
                self.written[address as usize] = true;
                path.state.memory.set(address, path.state.ids.cell(kept, cell.origin));
            }
            _ => {}
        }
        if is_sent { 0 } else { value.secret }
    }

    /// The shadow of a byte from a unit, which is public unless it has secrets of its `own` or is in doubt.
    pub(super) fn doubtful_cell(&self, state: &State, own: Option<Origin>) -> Cell {
        let origin = own.into_iter().chain(self.own.peripheral_taint.origin).reduce(|a, b| a | b);
        origin.map(|origin| state.ids.cell(Byte::UNKNOWN, origin)).unwrap_or_default()
    }

    /// Called before each access to a unit and at the end of a step, so it sees every setting.
    fn watch_schedule(&mut self, state: &State) {
        let taint = &mut self.own.peripheral_taint;
        taint.was_sent_on_watched_pins |= taint.sent.is_some() && state.machine.peripherals().watches_pins();
        if self.own.peripheral_taint.exist() {
            self.own.peripheral_taint.was_armed |= state.machine.peripherals().may_interrupt();
        }
    }

    /// Called at the start of a step and after each instruction on the plain path, which alone can set I.
    #[inline(always)]
    pub(super) fn watch_interrupt_flag(&mut self, state: &State) {
        let peripheral_taint = &mut self.own.peripheral_taint;
        peripheral_taint.was_armed |=
            peripheral_taint.may_be_armed && state.flag_at(Flag::I as u8).0 != Bit::ZERO;
    }

    /// Called at the start of a step.
    pub(super) fn watch_aes(&mut self, state: &State) {
        self.own.peripheral_taint.is_aes_dirty = state.machine.peripherals().aes.is_running();
        self.watch_schedule(state);
    }

    pub(super) fn note_aes_access(&mut self, state: &State) {
        let is_reset = state.machine.peripherals().aes.effect.reset;
        self.own.peripheral_taint.is_aes_dirty = !is_reset;
        // Arms that are apart share this taint, and one of them may not have got this far.
        self.own.peripheral_taint.aes.take_if(|_| is_reset && self.exploration.is_none());
        self.watch_schedule(state);
    }

    /// After a step: it is not proved if interrupts could come on a schedule that secrets have shifted.
    pub(super) fn check_schedule(&mut self, state: &State, step: &Step) {
        self.watch_schedule(state);
        let taint = &mut self.own.peripheral_taint;
        let shifted = taint.origin.filter(|_| std::mem::take(&mut taint.was_armed) || taint.may_watch);
        let sent = taint.sent.filter(|_| std::mem::take(&mut taint.was_sent_on_watched_pins));
        for (origin, obstacle) in
            [(shifted, Obstacle::DoubtfulPeripheral), (sent, Obstacle::MovesWatchedPins)]
        {
            let Some(origin) = origin else { continue };
            let site = Site { kind: Kind::Latency, pc: step.address, caller: None };
            self.record(
                site,
                SiteRecord { proof: Proof::Stopped(obstacle), origin, count: 1, call_sites: Vec::new() },
            );
        }
    }

    pub(super) fn havoc_peripherals(&mut self, state: &mut State, footprint: &Footprint, origin: Origin) {
        let (device, peripheral_taint) = (state.machine.device(), &mut self.own.peripheral_taint);
        *peripheral_taint.origin.get_or_insert_default() |= origin;
        let mut written = footprint.addresses.iter().map(|&address| device.locate(address));
        let sets_any = written.clone().any(|location| {
            matches!(
                location,
                Location::Io(
                    Register::Unit(..) | Register::Aes(_) | Register::Pmic(_) | Register::Unmodelled
                )
            )
        });
        peripheral_taint.may_be_armed |= (sets_any || footprint.is_unbounded)
            && handlers(self.plan).is_none_or(|handlers| !handlers.is_empty());
        peripheral_taint.may_watch |= written.any(|location| {
            matches!(location, Location::Io(Register::Unit(Unit::Reset | Unit::Watchdog, _)))
        });
        let mut settable = footprint
            .addresses
            .iter()
            .copied()
            .chain(0..if footprint.is_unbounded { device.io_end() } else { 0 });
        if settable.any(|address| moves_window(device, address)) {
            *peripheral_taint.window.get_or_insert_default() |= origin;
        }

        let is = |bits: u8| bits & AES_ENGINE != 0;
        if is(footprint.at_return.caused)
            || is(footprint.at_return.inherited & footprint.touched)
            || peripheral_taint.is_aes_dirty && is(footprint.at_return.inherited)
        {
            *peripheral_taint.aes.get_or_insert_default() |= origin;
        } else if !is(footprint.at_return.inherited) {
            // Every path ends with a reset.
            (peripheral_taint.aes, state.aes) = (None, Default::default());
        }
    }
}
