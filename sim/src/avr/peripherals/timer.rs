//! One of the XMEGA's 16-bit timers, in ticks. The event system turns those into cycles.

use super::IoAccess;
use super::counter::Counter;

const CTRLA: u8 = 0x00;
const CTRLB: u8 = 0x01;
const CTRLD: u8 = 0x03;
const INTCTRLA: u8 = 0x06;
const INTCTRLB: u8 = 0x07;
const CTRLFCLR: u8 = 0x08;
const CTRLFSET: u8 = 0x09;
pub(super) const INTFLAGS: u8 = 0x0c;
const TEMP: u8 = 0x0f;
const CNT: u8 = 0x20;
/// PER and CCA to CCD follow each other, and so do their buffers.
const PER: u8 = 0x26;
const PERBUF: u8 = 0x36;

/// Waveform modes that count straight up, and the one of them whose top is CCA.
const RISING_MODES: [u8; 3] = [0, FREQUENCY_MODE, 3];
const FREQUENCY_MODE: u8 = 1;
const CAPTURE_ACTION: u8 = 1;
const EVENT_DELAY: u8 = 0x10;

/// What a timer can flag, numbered as PER and CCA to CCD are: overflow, and then each channel.
pub(super) const SOURCES: usize = 5;

fn flag(source: usize) -> u8 {
    if source == 0 { 0x01 } else { 0x08 << source }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Timer {
    /// CTRLA.
    pub clock: u8,
    mode: u8,
    event_control: u8,
    levels: [u8; 2],
    flags: u8,
    temp: u8,
    count: u16,
    values: [u16; SOURCES],
    /// What replaces each value at the next overflow, or a second capture.
    buffers: [Option<u16>; SOURCES],
}

impl Default for Timer {
    fn default() -> Self {
        let (values, buffers) = ([u16::MAX, 0, 0, 0, 0], [None; SOURCES]);
        Self {
            clock: 0,
            mode: 0,
            event_control: 0,
            levels: [0; 2],
            flags: 0,
            temp: 0,
            count: 0,
            values,
            buffers,
        }
    }
}

impl Timer {
    fn counter(&self) -> Counter {
        let top = self.values[usize::from(self.mode & 7 == FREQUENCY_MODE)];
        Counter { count: self.count, top, max: u16::MAX, falling: None }
    }

    /// The event channel that a source captures on, if it is in capture mode.
    pub fn capture_channel(&self, source: usize) -> Option<usize> {
        let is_on = source > 0 && self.mode & flag(source) != 0 && self.event_control >> 5 == CAPTURE_ACTION;
        (is_on && self.event_control & 8 != 0).then(|| (usize::from(self.event_control & 7) + source - 1) % 8)
    }

    /// The cycles from a strobe to the capture.
    pub fn capture_delay(&self) -> u64 {
        1 + u64::from(self.event_control & EVENT_DELAY != 0)
    }

    pub fn capture(&mut self, source: usize, ticks_ahead: u64) {
        let count = self.after(ticks_ahead).count;
        if self.flags & flag(source) == 0 {
            self.values[source] = count;
        } else {
            self.buffers[source].get_or_insert(count);
        }
        self.flags |= flag(source);
    }

    fn updated(mut self) -> Self {
        for source in 0..SOURCES {
            if self.capture_channel(source).is_none() {
                self.values[source] = self.buffers[source].take().unwrap_or(self.values[source]);
            }
        }
        self
    }

    fn after_overflow(&self) -> Self {
        Self { count: 0, ..*self }.updated()
    }

    /// The number of the tick on which the timer overflows for the `nth` time, from 1.
    pub fn tick_of_overflow(&self, nth: u64) -> u64 {
        let later = (nth - 1).saturating_mul(self.after_overflow().counter().period());
        later.saturating_add(self.counter().ends_period())
    }

    pub fn overflows_in(&self, ticks: u64) -> u64 {
        let later = ticks.checked_sub(self.counter().ends_period());
        later.map_or(0, |later| 1 + later / self.after_overflow().counter().period())
    }

    /// The number of the tick that sets a flag; 0 if it is set.
    pub fn tick_of_flag(&self, source: usize) -> Option<u64> {
        let first = self.counter().ends_period();
        let matches = |timer: &Self| timer.counter().leaves(timer.values[source]);
        match source {
            _ if self.flags & flag(source) != 0 => Some(0),
            0 => Some(first),
            _ if self.capture_channel(source).is_some() => None,
            _ => matches(self)
                .filter(|&tick| tick <= first)
                .or_else(|| Some(first + matches(&self.after_overflow())?)),
        }
    }

    pub fn after(&self, ticks: u64) -> Self {
        if ticks == 0 {
            return *self;
        }
        let reached =
            (0..SOURCES).filter(|&source| self.tick_of_flag(source).is_some_and(|tick| tick <= ticks));
        let (timer, ticks) = match ticks.checked_sub(self.counter().ends_period()) {
            Some(later) => (self.after_overflow(), later),
            None => (*self, ticks),
        };
        let flags = reached.fold(self.flags, |flags, source| flags | flag(source));
        Self { count: timer.counter().after(ticks).count, flags, ..timer }
    }

    pub fn has_interrupts(&self) -> bool {
        self.levels != [0; 2]
    }

    pub fn level(&self, source: usize) -> u8 {
        if source == 0 { self.levels[0] & 3 } else { self.levels[1] >> (2 * source - 2) & 3 }
    }

    pub fn acknowledge(&mut self, source: usize) {
        if self.capture_channel(source).is_none() {
            self.flags &= !flag(source);
        }
    }

    /// The 16-bit register at an offset: reading its low byte latches the high one.
    fn read_wide(&mut self, offset: u8, value: u16) -> u8 {
        if offset % 2 == 1 {
            return self.temp;
        }
        self.temp = (value >> 8) as u8;
        value as u8
    }

    /// A timer of type 1 has only two `channels`.
    pub fn read(&mut self, offset: u8, channels: u8, access: &mut IoAccess) -> u8 {
        let source = |base: u8| usize::from(offset - base) / 2;
        match offset {
            CTRLA => self.clock,
            CTRLB => self.mode,
            CTRLD => self.event_control,
            INTCTRLA | INTCTRLB => self.levels[usize::from(offset - INTCTRLA)],
            CTRLFCLR | CTRLFSET => 0,
            INTFLAGS => self.flags & (u8::MAX >> (4 - channels)),
            TEMP => self.temp,
            CNT | 0x21 => self.read_wide(offset, self.count),
            PER..=0x2f => {
                let (source, value) = (source(PER), self.read_wide(offset, self.values[source(PER)]));
                if offset % 2 == 1 && self.capture_channel(source).is_some() {
                    match self.buffers[source].take() {
                        Some(next) => self.values[source] = next,
                        None => self.flags &= !flag(source),
                    }
                }
                value
            }
            PERBUF..=0x3f => {
                self.read_wide(offset, self.buffers[source(PERBUF)].unwrap_or(self.values[source(PERBUF)]))
            }
            _ => access.unmodelled(),
        }
    }

    pub fn write(&mut self, offset: u8, value: u8, access: &mut IoAccess) {
        let wide = u16::from_le_bytes([self.temp, value]);
        match offset {
            CTRLA => self.clock = value & 0x0f,
            CTRLB => {
                self.mode = value;
                access.is_modelled = RISING_MODES.contains(&(value & 7));
            }
            CTRLD => {
                self.event_control = value;
                access.is_modelled = value >> 5 <= CAPTURE_ACTION;
            }
            INTCTRLA | INTCTRLB => self.levels[usize::from(offset - INTCTRLA)] = value,
            CTRLFCLR => {}
            CTRLFSET => {
                // The low bits count down and lock the buffers.
                access.is_modelled = value & 3 == 0;
                match value >> 2 & 3 {
                    1 => *self = self.updated(),
                    2 => self.count = 0,
                    3 if self.clock == 0 => *self = Self::default(),
                    _ => {}
                }
            }
            INTFLAGS => self.flags &= !value,
            TEMP => self.temp = value,
            CNT | PER..=0x2f | PERBUF..=0x3f if offset.is_multiple_of(2) => self.temp = value,
            0x21 => self.count = wide,
            PER..=0x2f => self.values[usize::from(offset - PER) / 2] = wide,
            PERBUF..=0x3f => self.buffers[usize::from(offset - PERBUF) / 2] = Some(wide),
            // Zero is what the others hold after reset.
            _ => access.is_modelled = value == 0,
        }
    }
}
