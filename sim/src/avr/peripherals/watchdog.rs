//! The watchdog. It has an oscillator of its own, so its period in cycles depends on the CPU's clock.

use super::{Interrupt, IoAccess, NEVER};
use crate::Approximation;
use crate::avr::{Core, Device, PeripheralKind, Style};

// An XMEGA's offsets, and the bits of its control register. An AVRxt has its status at offset 1.
const CONTROL: u8 = 0;
const WINDOW: u8 = 1;
const CHANGE: u8 = 0x01;
const ENABLE: u8 = 0x02;

// The bits of an ATmega's one register.
const WDIF: u8 = 0x80;
const WDIE: u8 = 0x40;
const WDCE: u8 = 0x10;
const WDE: u8 = 0x08;
const WDP: u8 = 0x27;
const CHANGE_CYCLES: u64 = 4;

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Watchdog {
    core: Core,
    control: u8,
    /// The cycle of the next time-out, and the cycles from each to the next.
    times_out: u64,
    period: u64,
    changeable_through: Option<u64>,
    /// An ATmega's, if it has one. The older ones without it also have a faster oscillator.
    vector: u8,
    has_free_period: bool,
    /// While an ATmega's WDRF is set, so is WDE.
    pub is_forced_on: bool,
}

impl Watchdog {
    pub fn new(device: &Device) -> Self {
        let record = device.peripherals(PeripheralKind::MegaWatchdog).next();
        Self {
            core: device.core,
            control: 0,
            times_out: NEVER,
            period: 0,
            changeable_through: None,
            vector: record.map_or(0, |record| record.vector(0)),
            has_free_period: record.is_some_and(|record| record.style == Style::Legacy),
            is_forced_on: false,
        }
    }

    /// The ticks of a period and their frequency, if it runs.
    fn setting(&self) -> Option<(u64, u64)> {
        let control = self.control;
        match self.core {
            Core::Xmega => (control & ENABLE != 0).then(|| (8 << (control >> 2 & 0x0f), 1024)),
            Core::Xt => (control & 0x0f != 0).then(|| (4 << (control & 0x0f), 1024)),
            Core::Mega if control & (WDE | WDIE) == 0 => None,
            Core::Mega if self.vector == 0 => Some((16_384 << (control & 7), 1_000_000)),
            Core::Mega => Some((2048 << (control & 7 | control >> 2 & 8), 128_000)),
        }
    }

    pub fn is_running(&self) -> bool {
        self.times_out != NEVER
    }

    fn interrupts(&self) -> bool {
        self.core == Core::Mega && self.control & WDIE != 0
    }

    /// The cycle on which it resets the chip. An interrupt that is not yet flagged comes first.
    pub fn deadline(&self) -> u64 {
        match self.control & (WDE | WDIF) {
            _ if !self.interrupts() => self.times_out,
            WDE => self.times_out + self.period,
            flags if flags & WDE != 0 => self.times_out,
            _ => NEVER,
        }
    }

    fn catch_up(&mut self, now: u64) {
        if self.interrupts() && self.times_out <= now && now < self.deadline() {
            self.control |= WDIF;
            self.times_out += ((now - self.times_out) / self.period + 1) * self.period;
        }
    }

    pub fn feed(&mut self, now: u64, cpu_hz: u64) {
        self.catch_up(now);
        self.period = self.setting().map_or(0, |(ticks, hz)| (ticks * cpu_hz / hz).max(1));
        self.times_out = if self.period == 0 { NEVER } else { now + self.period };
    }

    /// An ATmega's watchdog stays on after it has reset the chip, with its shortest period.
    pub fn outlast_reset(&mut self, now: u64, cpu_hz: u64) {
        if self.vector != 0 {
            (self.control, self.is_forced_on) = (WDE, true);
            self.feed(now, cpu_hz);
        }
    }

    /// The time left is another number of cycles.
    pub fn follow_clock(&mut self, now: u64, old_hz: u64, new_hz: u64) {
        if self.is_running() {
            self.catch_up(now);
            let left =
                u128::from(self.times_out.saturating_sub(now)) * u128::from(new_hz) / u128::from(old_hz);
            self.feed(now, new_hz);
            self.times_out = now + left as u64;
        }
    }

    pub fn read(&mut self, offset: u8, access: &mut IoAccess) -> u8 {
        self.catch_up(access.now);
        match (self.core, offset) {
            (_, CONTROL) => self.control | if self.changeable_through >= Some(access.now) { WDCE } else { 0 },
            (Core::Xmega, WINDOW) => access.stored & !CHANGE,
            // It is never busy.
            _ => 0,
        }
    }

    pub fn write(&mut self, offset: u8, value: u8, access: &mut IoAccess) {
        match (self.core, offset) {
            (Core::Mega, _) => self.write_mega(value, access),
            (Core::Xmega, CONTROL) if access.unlocked && value & CHANGE != 0 => {
                self.control = value & 0x3e;
                self.feed(access.now, access.hz);
            }
            (Core::Xmega, WINDOW) => access.is_modelled = value & ENABLE == 0,
            (Core::Xt, CONTROL) if access.unlocked => {
                (self.control, access.is_modelled) = (value, value >> 4 == 0);
                self.feed(access.now, access.hz);
            }
            (Core::Xt, 1) => access.is_modelled = value == 0,
            _ => {}
        }
        let is_guessed = self.core == Core::Xmega && access.device.stated_hz.is_none();
        let approximation = if is_guessed { Approximation::XmegaWatchdog } else { Approximation::Watchdog };
        access.approximation = self.is_running().then_some(approximation);
    }

    fn write_mega(&mut self, value: u8, access: &IoAccess) {
        self.catch_up(access.now);
        let opens = value & (WDCE | WDE) == WDCE | WDE;
        let through =
            std::mem::replace(&mut self.changeable_through, opens.then_some(access.now + CHANGE_CYCLES));
        let is_open = !opens && through >= Some(access.now);
        let period = if is_open || self.has_free_period { value } else { self.control } & WDP;
        let resets = (value | if is_open && !self.is_forced_on { 0 } else { self.control }) & WDE;
        let flag = self.control & !(value & access.written_bits) & WDIF;
        let control = period | resets | if self.vector == 0 { 0 } else { value & WDIE | flag };
        let (old, started) = (self.setting(), self.times_out.saturating_sub(self.period));
        self.control = control;
        if self.setting() != old {
            // A new period does not restart the count.
            self.times_out = NEVER;
            self.feed(if old.is_some() { started } else { access.now }, access.hz);
            self.times_out = self.times_out.max(access.now);
        }
    }

    pub fn request(&self) -> Interrupt {
        let cycle = if self.control & WDIF != 0 { 0 } else { self.times_out };
        Interrupt { cycle, vector: self.vector.into(), level: self.interrupts().into() }
    }

    /// If it also resets, the next time-out will.
    pub fn acknowledge(&mut self, vector: u32, now: u64) {
        if self.interrupts() && vector == self.vector.into() {
            self.catch_up(now);
            self.control &= !(WDIF | if self.control & WDE != 0 { WDIE } else { 0 });
        }
    }
}
