//! The reset controller and the signature, with the clock and the watchdog that is measured in it.

use super::clock::Clock;
use super::watchdog::Watchdog;
use super::{Interrupt, IoAccess, Peripheral};
use crate::avr::{Bit, Core, Device, PeripheralKind, Unit};

const CAUSES: u8 = 0;
const REQUEST: u8 = 1;

const POWER_ON: u8 = 0x01;
const BY_WATCHDOG: u8 = 0x08;

#[derive(Clone, PartialEq, Eq)]
pub(in crate::avr) struct SystemControl {
    clock: Clock,
    stated_hz: Option<u32>,
    pub(super) watchdog: Watchdog,
    causes: u8,
    by_software: u8,
    /// Where an ATmega shows the causes.
    shared_causes: [(Bit, u8); 2],
}

impl SystemControl {
    pub(super) fn new(device: &Device) -> Self {
        let record = device.peripherals(PeripheralKind::MegaReset).next();
        let bit = |name| record.map(|record| record.bit(name)).unwrap_or_default();
        Self {
            clock: Clock::new(device),
            stated_hz: device.stated_hz,
            watchdog: Watchdog::new(device),
            causes: POWER_ON,
            by_software: if device.core == Core::Xt { 0x10 } else { 0x20 },
            shared_causes: [(bit("PORF"), POWER_ON), (bit("WDRF"), BY_WATCHDOG)],
        }
    }

    /// The frequency of the CPU.
    pub(super) fn hz(&self) -> u64 {
        self.stated_hz.map_or_else(|| self.clock.hz(), u64::from)
    }

    pub(super) fn feed_watchdog(&mut self, now: u64) {
        self.watchdog.feed(now, self.hz());
    }

    /// Takes over what outlasts a reset.
    pub(super) fn follow_reset(&mut self, old: &Self, by_watchdog: bool, now: u64) {
        self.causes = old.causes | if by_watchdog { BY_WATCHDOG } else { self.by_software };
        self.watchdog.outlast_reset(now, self.hz());
    }
}

impl Peripheral for SystemControl {
    fn read(&mut self, unit: Unit, offset: u8, access: &mut IoAccess) -> u8 {
        match (unit, offset) {
            (Unit::Clock, _) => self.clock.read(offset, access),
            (Unit::Watchdog, _) => self.watchdog.read(offset, access),
            (Unit::Reset, CAUSES) => self.causes,
            (Unit::Reset, REQUEST) => 0,
            (Unit::Reset, _) => access.unmodelled(),
            _ => access.device.signature[usize::from(offset)],
        }
    }

    fn write(&mut self, unit: Unit, offset: u8, value: u8, access: &mut IoAccess) {
        match (unit, offset) {
            (Unit::Clock, _) => {
                self.clock.write(offset, value, access);
                self.watchdog.follow_clock(access.now, access.hz, self.hz());
            }
            (Unit::Watchdog, _) => self.watchdog.write(offset, value, access),
            (Unit::Reset, CAUSES) => self.causes &= !value,
            (Unit::Reset, REQUEST) => access.resets = access.unlocked && value & 1 == 1,
            (Unit::Reset, _) => access.is_modelled = false,
            _ => {}
        }
    }

    fn read_shared(&mut self, access: &mut IoAccess) {
        self.shared_causes.into_iter().for_each(|(bit, cause)| access.show(bit, self.causes & cause != 0));
    }

    /// An ATmega's causes are cleared by writing 0.
    fn write_shared(&mut self, value: u8, access: &mut IoAccess) {
        for (bit, cause) in self.shared_causes {
            if access.written(bit, value) == Some(false) {
                self.causes &= !cause;
            }
        }
        self.watchdog.is_forced_on &= self.causes & BY_WATCHDOG != 0;
    }

    fn requests(&self, list: &mut dyn FnMut(Interrupt)) {
        list(self.watchdog.request());
    }

    fn acknowledge(&mut self, vector: u32, now: u64) {
        self.watchdog.acknowledge(vector, now);
    }
}
