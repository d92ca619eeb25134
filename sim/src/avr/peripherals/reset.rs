//! The XMEGA's reset controller and watchdog, with the clock that the watchdog is measured in.

use super::clock::Clock;
use super::{IoAccess, NEVER, Peripheral};
use crate::Approximation;
use crate::avr::{Device, Unit};

// Offsets from RST.STATUS.
const CAUSES: u8 = 0;
const REQUEST: u8 = 1;
const WATCHDOG: u8 = 8;
const WINDOW: u8 = 9;
const WATCHDOG_STATUS: u8 = 10;

const POWER_ON: u8 = 0x01;
const BY_WATCHDOG: u8 = 0x08;
const BY_SOFTWARE: u8 = 0x20;

const CHANGE: u8 = 0x01;
const ENABLE: u8 = 0x02;
const WATCHDOG_HZ: u64 = 1024;

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Reset {
    causes: u8,
    watchdog: u8,
    deadline: u64,
}

impl Default for Reset {
    fn default() -> Self {
        Self { causes: POWER_ON, watchdog: 0, deadline: NEVER }
    }
}

impl Reset {
    pub fn after_reset(&self, by_watchdog: bool) -> Self {
        Self { causes: self.causes | if by_watchdog { BY_WATCHDOG } else { BY_SOFTWARE }, ..Self::default() }
    }

    /// The cycle on which the watchdog resets the chip.
    pub fn deadline(&self) -> u64 {
        self.deadline
    }

    pub fn feed(&mut self, now: u64, cpu_hz: u64) {
        let ticks = 8 << (self.watchdog >> 2 & 0x0f);
        self.deadline = if self.watchdog & ENABLE == 0 { NEVER } else { now + ticks * cpu_hz / WATCHDOG_HZ };
    }

    /// The watchdog has its own oscillator, so the time left is another number of cycles.
    pub fn follow_clock(&mut self, now: u64, old_hz: u64, new_hz: u64) {
        if self.deadline != NEVER {
            let left =
                u128::from(self.deadline.saturating_sub(now)) * u128::from(new_hz) / u128::from(old_hz);
            self.deadline = now + left as u64;
        }
    }

    pub fn read(&self, offset: u8, access: &mut IoAccess) -> u8 {
        match offset {
            CAUSES => self.causes,
            WATCHDOG => self.watchdog,
            REQUEST | WATCHDOG_STATUS => 0,
            WINDOW => access.stored & !CHANGE,
            _ => access.unmodelled(),
        }
    }

    pub fn write(&mut self, offset: u8, value: u8, cpu_hz: u64, access: &mut IoAccess) {
        match offset {
            CAUSES => self.causes &= !value,
            REQUEST => access.resets = access.unlocked && value & 1 == 1,
            WATCHDOG if access.unlocked && value & CHANGE != 0 => {
                self.watchdog = value & 0x3e;
                self.feed(access.now, cpu_hz);
                access.approximation = (value & ENABLE != 0).then_some(Approximation::XmegaWatchdog);
            }
            WATCHDOG | WATCHDOG_STATUS => {}
            _ => access.is_modelled = offset == WINDOW && value & ENABLE == 0,
        }
    }
}

#[derive(Clone, Default, PartialEq, Eq)]
pub(in crate::avr) struct SystemControl {
    clock: Clock,
    pub(super) reset: Reset,
}

impl SystemControl {
    pub(super) fn new(_: &Device) -> Self {
        Self::default()
    }

    pub(super) fn feed_watchdog(&mut self, now: u64) {
        self.reset.feed(now, self.clock.hz());
    }
}

impl Peripheral for SystemControl {
    fn read(&mut self, unit: Unit, offset: u8, access: &mut IoAccess) -> u8 {
        match unit {
            Unit::Clock => self.clock.read(offset, access),
            Unit::Reset => self.reset.read(offset, access),
            _ => access.device.signature[usize::from(offset)],
        }
    }

    fn write(&mut self, unit: Unit, offset: u8, value: u8, access: &mut IoAccess) {
        let old_hz = self.clock.hz();
        match unit {
            Unit::Clock => {
                self.clock.write(offset, value, access);
                self.reset.follow_clock(access.now, old_hz, self.clock.hz());
            }
            Unit::Reset => self.reset.write(offset, value, old_hz, access),
            _ => {}
        }
    }
}
