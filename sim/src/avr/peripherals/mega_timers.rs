//! The ATmega's Timer0 and Timer1, and the prescaler that they share.

use super::counter::{Counter, Prescaler};
use super::{Interrupt, IoAccess, NEVER, Peripheral};
use crate::Approximation;
use crate::avr::{Device, PeripheralKind, Unit};

// The offsets of Timer1's registers, where the high byte follows the low one. Timer0 borrows them.
const CONTROL_A: u8 = 0;
const CONTROL_B: u8 = 1;
const COUNT: u8 = 4;
const CAPTURE: u8 = 6;
const COMPARE_A: u8 = 8;
const COMPARE_B: u8 = 10;
// Registers that lie elsewhere.
const FLAGS: u8 = 16;
const MASK: u8 = 17;
const PRESCALER_RESET: u8 = 18;
// The ATmega128's TCCR0, and its TIFR and TIMSK, which serve all timers.
const CLASSIC_CONTROL: u8 = 19;
const CLASSIC_FLAGS: u8 = 20;
const CLASSIC_MASK: u8 = 21;

#[rustfmt::skip]
pub const REGISTERS: &[(&str, u8)] = &[
    ("TCCRA", CONTROL_A), ("TCCRB", CONTROL_B), ("TCNT", COUNT), ("TCNTH", COUNT + 1), ("ICR", CAPTURE),
    ("ICRH", CAPTURE + 1), ("OCRA", COMPARE_A), ("OCRAH", COMPARE_A + 1), ("OCRB", COMPARE_B),
    ("OCRBH", COMPARE_B + 1), ("TIFR", FLAGS), ("TIMSK", MASK), ("GTCCR", PRESCALER_RESET),
    ("TCCR", CLASSIC_CONTROL), ("SHARED_TIFR", CLASSIC_FLAGS), ("SHARED_TIMSK", CLASSIC_MASK),
];

/// The flag and mask bits of overflow, compare A, compare B and capture.
const BITS: [u8; 4] = [0x01, 0x02, 0x04, 0x20];
/// Where the ATmega128 has [`BITS`], for each timer.
const CLASSIC_BITS: [[u8; 4]; 2] = [[0x01, 0x02, 0, 0], [0x04, 0x10, 0x08, 0x20]];

const DIVIDERS: &[u64] = &[1, 8, 64, 256, 1024];
const CLASSIC_TIMER0_DIVIDERS: &[u64] = &[1, 8, 32, 64, 128, 256, 1024];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Waveform {
    /// Normal and CTC modes, which flag an overflow only at the largest count.
    Plain,
    FastPwm,
    TwoSlopePwm,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Top {
    Fixed(u16),
    CompareA,
    Capture,
}

#[derive(Clone, Default, PartialEq, Eq)]
struct MegaTimer {
    max: u16,
    dividers: &'static [u64],
    vectors: &'static [u8],
    control: [u8; 2],
    count: u16,
    is_falling: bool,
    /// A write to the count blocks a compare match on the next tick.
    was_written: bool,
    capture: u16,
    compare: [u16; 2],
    flags: u8,
    mask: u8,
    temp: u8,
}

impl MegaTimer {
    fn mode(&self) -> (Waveform, Top) {
        use {Top::*, Waveform::*};
        match (self.max, self.control[1] >> 1 & 0x0c | self.control[0] & 3) {
            (0xff, 1) => (TwoSlopePwm, Fixed(0xff)),
            (0xff, 2) | (0xffff, 4) => (Plain, CompareA),
            (0xff, 3) => (FastPwm, Fixed(0xff)),
            (0xff, 5) | (0xffff, 9 | 11) => (TwoSlopePwm, CompareA),
            (0xff, 7) | (0xffff, 15) => (FastPwm, CompareA),
            (0xffff, mode @ 1..=3) => (TwoSlopePwm, Fixed((0x80 << mode) - 1)),
            (0xffff, mode @ 5..=7) => (FastPwm, Fixed((0x08 << mode) - 1)),
            (0xffff, 8 | 10) => (TwoSlopePwm, Capture),
            (0xffff, 12) => (Plain, Capture),
            (0xffff, 14) => (FastPwm, Capture),
            _ => (Plain, Fixed(self.max)),
        }
    }

    fn counter(&self) -> Counter {
        let (waveform, top) = self.mode();
        let top = match top {
            Top::Fixed(top) => top,
            Top::CompareA => self.compare[0],
            Top::Capture => self.capture,
        };
        let falling = (waveform == Waveform::TwoSlopePwm).then_some(self.is_falling);
        Counter { count: self.count, top, max: self.max, falling }
    }

    fn prescaler(&self) -> Option<Prescaler> {
        self.dividers.get(usize::from(self.control[1] & 7).checked_sub(1)?).copied().map(Prescaler)
    }

    /// The number of the tick that sets a flag; 0 if it is set.
    fn tick_of_flag(&self, source: usize) -> Option<u64> {
        let (counter, (waveform, top)) = (self.counter(), self.mode());
        let skipped = u64::from(self.was_written);
        match source {
            _ if self.flags & BITS[source] != 0 => Some(0),
            0 if waveform == Waveform::Plain => counter.leaves(self.max),
            0 => Some(counter.ends_period()),
            1 | 2 => Some(skipped + counter.after(skipped).leaves(self.compare[source - 1])?),
            _ => counter.leaves(self.capture).filter(|_| top == Top::Capture),
        }
    }

    fn advance(&mut self, ticks: u64) {
        let reached = (0..4).filter(|&source| self.tick_of_flag(source).is_some_and(|tick| tick <= ticks));
        self.flags = reached.fold(self.flags, |flags, source| flags | BITS[source]);
        let counter = self.counter().after(ticks);
        (self.count, self.is_falling) = (counter.count, counter.falling == Some(true));
        self.was_written &= ticks == 0;
    }

    fn wide(&mut self, offset: u8) -> &mut u16 {
        match offset & !1 {
            COUNT => &mut self.count,
            CAPTURE => &mut self.capture,
            COMPARE_A => &mut self.compare[0],
            _ => &mut self.compare[1],
        }
    }
}

/// Moves each of four bits from its place in one register to its place in another.
fn translate(value: u8, from: [u8; 4], to: [u8; 4]) -> u8 {
    from.into_iter().zip(to).filter(|(from, _)| value & from != 0).fold(0, |bits, (_, to)| bits | to)
}

#[derive(Clone, Default, PartialEq, Eq)]
pub(in crate::avr) struct MegaTimers {
    timers: [MegaTimer; 2],
    as_of: u64,
    /// The cycle on which the prescaler was last reset.
    origin: u64,
}

impl MegaTimers {
    pub(super) fn new(device: &Device) -> Self {
        let mut all = Self::default();
        for record in device.peripherals(PeripheralKind::MegaTimer) {
            all.timers[usize::from(record.number)] = MegaTimer {
                max: if record.at.contains_key("TCNTH") { 0xffff } else { 0xff },
                dividers: if record.legacy { CLASSIC_TIMER0_DIVIDERS } else { DIVIDERS },
                vectors: &record.vectors,
                ..MegaTimer::default()
            };
        }
        all
    }

    fn catch_up(&mut self, cycle: u64) {
        let cycle = cycle.max(self.as_of);
        for timer in &mut self.timers {
            if let Some(prescaler) = timer.prescaler() {
                timer.advance(prescaler.ticks(self.as_of - self.origin, cycle - self.origin));
            }
        }
        self.as_of = cycle;
    }

    fn classic_bits(&self, bits: impl Fn(&MegaTimer) -> u8) -> u8 {
        self.timers
            .iter()
            .zip(CLASSIC_BITS)
            .fold(0, |all, (timer, to)| all | translate(bits(timer), BITS, to))
    }

    fn cycle_of_flag(&self, timer: &MegaTimer, source: usize) -> u64 {
        match (timer.tick_of_flag(source), timer.prescaler()) {
            (Some(0), _) => self.as_of,
            (Some(tick), Some(prescaler)) => self.origin + prescaler.cycle_of(self.as_of - self.origin, tick),
            _ => NEVER,
        }
    }
}

impl Peripheral for MegaTimers {
    fn read(&mut self, unit: Unit, offset: u8, access: &mut IoAccess) -> u8 {
        self.catch_up(access.sampled());
        let timer = &mut self.timers[unit.number()];
        match offset {
            CONTROL_A | CONTROL_B => timer.control[usize::from(offset)],
            FLAGS => timer.flags,
            MASK => timer.mask,
            PRESCALER_RESET => 0,
            CLASSIC_CONTROL | CLASSIC_MASK => access.stored,
            CLASSIC_FLAGS => self.classic_bits(|timer| timer.flags),
            // Only the count and the capture register are read through TEMP.
            COUNT | CAPTURE => {
                let [low, high] = timer.wide(offset).to_le_bytes();
                timer.temp = high;
                low
            }
            _ if offset < COMPARE_A => timer.temp,
            _ => timer.wide(offset).to_le_bytes()[usize::from(offset % 2)],
        }
    }

    fn write(&mut self, unit: Unit, offset: u8, value: u8, access: &mut IoAccess) {
        self.catch_up(access.now);
        let timer = &mut self.timers[unit.number()];
        match offset {
            CONTROL_A | CONTROL_B => {
                timer.control[usize::from(offset)] = value;
                // The other clocks are a pin's edges.
                access.is_modelled = timer.control[1] & 7 == 0 || timer.prescaler().is_some();
            }
            CLASSIC_CONTROL => timer.control = [value >> 6 & 1 | value >> 2 & 2, value & 7],
            FLAGS => timer.flags &= !(value & access.written_bits),
            MASK => {
                timer.mask = value;
                access.is_modelled = translate(value, BITS, BITS) == value;
            }
            PRESCALER_RESET => {
                self.origin = if value & 1 == 1 { self.as_of } else { self.origin };
                access.is_modelled = value <= 1;
            }
            CLASSIC_FLAGS | CLASSIC_MASK => {
                for (timer, from) in self.timers.iter_mut().zip(CLASSIC_BITS) {
                    let bits = translate(value, from, BITS);
                    if offset == CLASSIC_MASK { timer.mask = bits } else { timer.flags &= !bits }
                }
                access.is_modelled =
                    offset == CLASSIC_FLAGS || self.classic_bits(|timer| timer.mask) == value;
            }
            // The high byte goes first, and waits for the low one.
            _ if offset % 2 == 1 => timer.temp = value,
            _ => {
                *timer.wide(offset) = u16::from_le_bytes([value, timer.temp]) & timer.max;
                timer.was_written |= offset == COUNT;
                if offset >= COMPARE_A && timer.mode().0 != Waveform::Plain && timer.prescaler().is_some() {
                    access.approximation = Some(Approximation::UnbufferedCompare);
                }
            }
        }
    }

    /// The flags of both timers, which a classic part has in one register.
    fn flag_cycles(&self, _: Unit, offset: u8) -> Option<Vec<u64>> {
        let cycles =
            self.timers.iter().flat_map(|timer| (0..4).map(|source| self.cycle_of_flag(timer, source)));
        matches!(offset, FLAGS | CLASSIC_FLAGS).then(|| cycles.collect())
    }

    fn requests(&self, list: &mut dyn FnMut(Interrupt)) {
        for timer in &self.timers {
            for source in
                (0..4).filter(|&source| timer.mask & BITS[source] != 0 && timer.vectors[source] != 0)
            {
                let cycle = self.cycle_of_flag(timer, source);
                list(Interrupt { cycle, vector: timer.vectors[source].into(), level: 1 });
            }
        }
    }

    fn acknowledge(&mut self, vector: u32, now: u64) {
        self.catch_up(now);
        for timer in &mut self.timers {
            if let Some(source) = timer.vectors.iter().position(|&own| u32::from(own) == vector) {
                timer.flags &= !BITS[source];
            }
        }
    }
}
