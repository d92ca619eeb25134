//! The XMEGA's reset controller and watchdog.

use super::{Access, NEVER};
use crate::Approximation;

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

    pub fn read(&self, offset: u8, access: &mut Access) -> u8 {
        match offset {
            CAUSES => self.causes,
            WATCHDOG => self.watchdog,
            REQUEST | WATCHDOG_STATUS => 0,
            WINDOW => access.stored & !CHANGE,
            _ => access.unmodelled(),
        }
    }

    pub fn write(&mut self, offset: u8, value: u8, cpu_hz: u64, access: &mut Access) {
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
