//! The XMEGA's event system, which clocks the timers and chains them.

use super::counter::Prescaler;
use super::timer::{INTFLAGS, SOURCES, Timer};
use super::{Interrupt, IoAccess, NEVER, Peripheral};
use crate::avr::{Device, PeripheralKind, Unit};

const TIMERS: usize = 8;
const DIVIDERS: [u64; 7] = [1, 2, 4, 8, 64, 256, 1024];
const STROBE: u8 = 0x10;

/// What makes a timer tick.
#[derive(Clone, Copy)]
enum TickSource {
    Nothing,
    Clock(Prescaler),
    /// The overflows of this timer, each a cycle later.
    Overflow(usize),
}

/// What a channel's multiplexer selects, if the model has it.
fn selected(mux: u8) -> Option<TickSource> {
    match mux {
        0 => Some(TickSource::Nothing),
        0x80..=0x8f => Some(TickSource::Clock(Prescaler(1 << (mux & 0x0f)))),
        0xc0.. if mux.is_multiple_of(8) => Some(TickSource::Overflow(usize::from(mux - 0xc0) / 8)),
        _ => None,
    }
}

/// A timer of type 1 has two.
fn channels(number: usize) -> u8 {
    if number.is_multiple_of(2) { 4 } else { 2 }
}

/// All timers as they were on one cycle. Any later state follows from that by arithmetic.
#[derive(Clone, Default, PartialEq, Eq)]
pub(in crate::avr) struct Timers {
    timers: [Timer; TIMERS],
    /// For each timer: those of its overflow and its channels.
    vectors: [&'static [u8]; TIMERS],
    muxes: [u8; 8],
    as_of: u64,
    /// Whether each timer overflowed on that very cycle, so that its event is still on its way.
    in_flight: [bool; TIMERS],
}

impl Timers {
    pub(super) fn new(device: &Device) -> Self {
        let mut all = Self::default();
        device
            .peripherals(PeripheralKind::Timer)
            .for_each(|record| all.vectors[usize::from(record.number)] = &record.vectors);
        all
    }

    fn vectors(&self, number: usize) -> impl Iterator<Item = (usize, u32)> + use<> {
        self.vectors[number].iter().map(|&vector| vector.into()).enumerate()
    }

    /// `depth` counts the links so far: a chain with more links than timers is a ring, and stands still.
    fn source(&self, number: usize, depth: usize) -> TickSource {
        match self.timers[number].clock {
            _ if depth > TIMERS => TickSource::Nothing,
            0 => TickSource::Nothing,
            clock @ 1..=7 => TickSource::Clock(Prescaler(DIVIDERS[usize::from(clock) - 1])),
            clock => selected(self.muxes[usize::from(clock & 7)]).unwrap_or(TickSource::Nothing),
        }
    }

    /// A timer's ticks from `as_of` through a cycle.
    fn ticks(&self, number: usize, cycle: u64, depth: usize) -> u64 {
        match self.source(number, depth) {
            _ if cycle <= self.as_of => 0,
            TickSource::Nothing => 0,
            TickSource::Clock(prescaler) => prescaler.ticks(self.as_of, cycle),
            TickSource::Overflow(lower) => {
                u64::from(self.in_flight[lower])
                    + self.timers[lower].overflows_in(self.ticks(lower, cycle - 1, depth + 1))
            }
        }
    }

    fn cycle_of_tick(&self, number: usize, tick: u64, depth: usize) -> u64 {
        match self.source(number, depth) {
            _ if tick == 0 => self.as_of,
            TickSource::Nothing => NEVER,
            TickSource::Clock(prescaler) => prescaler.cycle_of(self.as_of, tick),
            TickSource::Overflow(lower) => match tick - u64::from(self.in_flight[lower]) {
                0 => self.as_of + 1,
                nth => self
                    .cycle_of_tick(lower, self.timers[lower].tick_of_overflow(nth), depth + 1)
                    .saturating_add(1),
            },
        }
    }

    fn catch_up(&mut self, cycle: u64) {
        if cycle <= self.as_of {
            return;
        }
        let (mut timers, mut in_flight) = (self.timers, [false; TIMERS]);
        for (number, timer) in self.timers.iter().enumerate().filter(|(_, timer)| timer.clock != 0) {
            let ticks = self.ticks(number, cycle, 0);
            in_flight[number] =
                timer.overflows_in(ticks) > timer.overflows_in(self.ticks(number, cycle - 1, 0));
            timers[number] = timer.after(ticks);
        }
        (self.timers, self.in_flight, self.as_of) = (timers, in_flight, cycle);
    }

    /// Only a strobe captures in the model.
    fn captures_other_events(&self) -> bool {
        let channels = |timer: Timer| (0..SOURCES).filter_map(move |source| timer.capture_channel(source));
        self.timers.into_iter().flat_map(channels).any(|channel| self.muxes[channel] != 0)
    }

    fn read_events(&self, offset: u8, access: &mut IoAccess) -> u8 {
        match offset {
            0..8 => self.muxes[usize::from(offset)],
            STROBE => 0,
            _ => access.unmodelled(),
        }
    }

    fn write_events(&mut self, offset: u8, value: u8, access: &mut IoAccess) {
        self.catch_up(access.now);
        match offset {
            0..8 => {
                self.muxes[usize::from(offset)] = value;
                access.is_modelled = selected(value).is_some() && !self.captures_other_events();
            }
            STROBE => self.strobe(value, access.now),
            _ => access.is_modelled = value == 0,
        }
    }

    fn strobe(&mut self, strobed: u8, now: u64) {
        let before = self.clone();
        let is_strobed = |channel: usize| strobed >> channel & 1 == 1;
        for (number, timer) in self.timers.iter_mut().enumerate() {
            let ticks_ahead = before.ticks(number, now + timer.capture_delay(), 0);
            for source in 0..SOURCES {
                if timer.capture_channel(source).is_some_and(is_strobed) {
                    timer.capture(source, ticks_ahead);
                }
            }
            if timer.clock >= 8 && is_strobed(usize::from(timer.clock & 7)) {
                self.in_flight[number] |= timer.overflows_in(1) > 0;
                *timer = timer.after(1);
            }
        }
    }

    fn cycle_of_flag(&self, number: usize, source: usize) -> u64 {
        self.timers[number].tick_of_flag(source).map_or(NEVER, |tick| self.cycle_of_tick(number, tick, 0))
    }
}

impl Peripheral for Timers {
    fn read(&mut self, unit: Unit, offset: u8, access: &mut IoAccess) -> u8 {
        if unit == Unit::Events {
            return self.read_events(offset, access);
        }
        self.catch_up(access.sampled());
        self.timers[unit.number()].read(offset, channels(unit.number()), access)
    }

    fn write(&mut self, unit: Unit, offset: u8, value: u8, access: &mut IoAccess) {
        if unit == Unit::Events {
            return self.write_events(offset, value, access);
        }
        self.catch_up(access.now);
        self.timers[unit.number()].write(offset, value, access);
        access.is_modelled &= !self.captures_other_events();
    }

    fn flag_cycles(&self, unit: Unit, offset: u8) -> Option<Vec<u64>> {
        (unit != Unit::Events && offset == INTFLAGS)
            .then(|| (0..SOURCES).map(|source| self.cycle_of_flag(unit.number(), source)).collect())
    }

    fn requests(&self, list: &mut dyn FnMut(Interrupt)) {
        for (number, timer) in self.timers.iter().enumerate().filter(|(_, timer)| timer.has_interrupts()) {
            for (source, vector) in self.vectors(number).filter(|&(source, _)| timer.level(source) > 0) {
                list(Interrupt {
                    cycle: self.cycle_of_flag(number, source),
                    vector,
                    level: timer.level(source),
                });
            }
        }
    }

    fn acknowledge(&mut self, taken: u32, now: u64) {
        for number in 0..TIMERS {
            if let Some((source, _)) = self.vectors(number).find(|&(_, vector)| vector == taken) {
                self.catch_up(now);
                self.timers[number].acknowledge(source);
            }
        }
    }
}
