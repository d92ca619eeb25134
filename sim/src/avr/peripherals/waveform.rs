//! What the timers of the ATmega and the AVRxt have in common: a count, compare values with their buffers, and flags.

use super::NEVER;
use super::counter::{Counter, Prescaler};

/// The values are three to compare with, and this one, which can only be the top.
pub(super) const PERIOD: usize = 3;
/// The flags are one for each value, and this one.
pub(super) const OVERFLOW: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Top {
    Fixed(u16),
    Value(usize),
}

/// A moment in each period.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Point {
    /// The count leaves the largest that it can hold.
    Max,
    /// The count leaves the top.
    Top,
    /// The count comes back to 0.
    Bottom,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Mode {
    pub top: Top,
    pub is_two_slope: bool,
    /// When buffers replace their values. With `None`, they do so at once.
    pub update: Option<Point>,
    pub overflows: &'static [Point],
}

impl Mode {
    /// It counts up, with no buffers, and overflows only from its largest count.
    pub const fn plain(top: Top) -> Self {
        Self { top, is_two_slope: false, update: None, overflows: &[Point::Max] }
    }

    pub const fn one_slope(top: Top) -> Self {
        Self { top, is_two_slope: false, update: Some(Point::Bottom), overflows: &[Point::Bottom] }
    }

    pub const fn two_slopes(top: Top, update: Point) -> Self {
        Self { top, is_two_slope: true, update: Some(update), overflows: &[Point::Bottom] }
    }
}

/// A timer, in ticks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Waveform {
    pub max: u16,
    mode: Mode,
    pub count: u16,
    pub is_falling: bool,
    /// An ATmega's write to the count blocks a compare match on the next tick.
    pub was_written: bool,
    pub values: [u16; 4],
    pub buffers: [Option<u16>; 4],
    /// A bit for each flag.
    pub flags: u8,
}

impl Waveform {
    pub fn set_mode(&mut self, mode: Mode) {
        self.mode = mode;
        if mode.update.is_none() {
            self.update();
        }
    }

    /// Writes a value through its buffer, if the mode has buffers.
    pub fn write(&mut self, index: usize, value: u16) {
        self.buffers[index] = Some(value);
        self.set_mode(self.mode);
    }

    /// A value as it was last written.
    pub fn written(&self, index: usize) -> u16 {
        self.buffers[index].unwrap_or(self.values[index])
    }

    pub fn update(&mut self) {
        self.values = std::array::from_fn(|index| self.written(index));
        self.buffers = [None; 4];
    }

    fn top(&self) -> u16 {
        match self.mode.top {
            Top::Fixed(top) => top,
            Top::Value(index) => self.values[index],
        }
    }

    /// A top that is lowered while the count falls from above it acts from the next period on.
    fn is_falling_from_above(&self) -> bool {
        self.mode.is_two_slope && self.is_falling && self.count >= self.top() && self.count > 0
    }

    fn counter(&self) -> Counter {
        let top = if self.is_falling_from_above() { self.count.saturating_add(1) } else { self.top() };
        Counter {
            count: self.count,
            top,
            max: self.max,
            falling: self.mode.is_two_slope.then_some(self.is_falling),
        }
    }

    fn tick_of(&self, point: Point) -> Option<u64> {
        let counter = self.counter();
        match point {
            Point::Max => counter.leaves(self.max),
            Point::Top => counter.leaves(counter.top),
            Point::Bottom => Some(counter.ends_period()),
        }
    }

    fn tick_of_update(&self) -> Option<u64> {
        self.tick_of(self.mode.update.filter(|_| self.buffers != [None; 4])?)
    }

    /// The last tick through which [`Self::counter`] and the values hold, unless they hold for ever.
    fn steady_through(&self) -> Option<u64> {
        let fall = self.is_falling_from_above().then(|| self.counter().ends_period());
        self.tick_of_update().into_iter().chain(fall).min()
    }

    /// The number of the tick that would set a flag if they did hold for ever.
    fn steady_tick_of_flag(&self, flag: usize) -> Option<u64> {
        let (counter, skipped) = (self.counter(), u64::from(self.was_written));
        match flag {
            OVERFLOW => self.mode.overflows.iter().filter_map(|&point| self.tick_of(point)).min(),
            PERIOD => counter.leaves(self.values[PERIOD]).filter(|_| self.mode.top == Top::Value(PERIOD)),
            _ => Some(skipped + counter.after(skipped).leaves(self.values[flag])?),
        }
    }

    /// The number of the next tick that sets a flag.
    fn tick_of_flag(&self, flag: usize) -> Option<u64> {
        let tick = self.steady_tick_of_flag(flag);
        match self.steady_through() {
            Some(last) if tick.is_none_or(|tick| tick > last) => {
                Some(last + self.after(last).tick_of_flag(flag)?)
            }
            _ => tick,
        }
    }

    fn after(mut self, mut ticks: u64) -> Self {
        while ticks > 0 {
            let steady = self.steady_through().map_or(ticks, |last| last.min(ticks));
            let reached = (0..=OVERFLOW)
                .filter(|&flag| self.steady_tick_of_flag(flag).is_some_and(|tick| tick <= steady));
            let (flags, counter) =
                (reached.fold(self.flags, |flags, flag| flags | 1 << flag), self.counter().after(steady));
            if self.tick_of_update() == Some(steady) {
                self.update();
            }
            self = Self {
                count: counter.count,
                is_falling: counter.falling == Some(true),
                was_written: false,
                flags,
                ..self
            };
            ticks -= steady;
        }
        self
    }
}

/// A timer with its prescaler, as it was on one cycle. Any later state follows from that by arithmetic.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct ClockedTimer {
    pub waveform: Waveform,
    /// `None` while it is stopped.
    pub divider: Option<u64>,
    /// The cycle on which the prescaler was last reset.
    pub origin: u64,
    as_of: u64,
}

impl ClockedTimer {
    pub fn new(max: u16, mode: Mode) -> Self {
        let (values, buffers) = ([0; 4], [None; 4]);
        let waveform = Waveform {
            max,
            mode,
            count: 0,
            is_falling: false,
            was_written: false,
            values,
            buffers,
            flags: 0,
        };
        Self { waveform, divider: None, origin: 0, as_of: 0 }
    }

    pub fn catch_up(&mut self, cycle: u64) {
        let cycle = cycle.max(self.as_of);
        if let Some(divider) = self.divider {
            let ticks = Prescaler(divider).ticks(self.as_of - self.origin, cycle - self.origin);
            self.waveform = self.waveform.after(ticks);
        }
        self.as_of = cycle;
    }

    pub fn pause(&mut self, from: u64, cycles: u64) {
        self.catch_up(from);
        (self.as_of, self.origin) = (self.as_of + cycles, self.origin + cycles);
    }

    pub fn is_flagged(&self, flag: usize) -> bool {
        self.waveform.flags >> flag & 1 == 1
    }

    /// The cycle from which a flag is set.
    pub fn cycle_of_flag(&self, flag: usize) -> u64 {
        match self.divider {
            _ if self.is_flagged(flag) => self.as_of,
            Some(divider) => self.waveform.tick_of_flag(flag).map_or(NEVER, |tick| {
                self.origin + Prescaler(divider).cycle_of(self.as_of - self.origin, tick)
            }),
            None => NEVER,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Flags and counts that are worked out far ahead are those of going one tick at a time.
    #[test]
    fn a_long_step_is_many_short_ones() {
        let top = Top::Value(0);
        let modes = [
            Mode::plain(top),
            Mode::one_slope(top),
            Mode::two_slopes(top, Point::Top),
            Mode::two_slopes(top, Point::Bottom),
        ];
        for (mode, code) in modes.into_iter().flat_map(|mode| (0..1 << 13).map(move |code| (mode, code))) {
            let [count, top, next, compare] = [0, 3, 6, 9].map(|shift| code >> shift & 7);
            let mut start = Waveform {
                count,
                is_falling: code >> 12 == 1,
                values: [top, compare, 0, 0],
                ..ClockedTimer::new(7, mode).waveform
            };
            start.write(0, next);
            let states: Vec<_> =
                std::iter::successors(Some(start), |state| Some(state.after(1))).take(50).collect();
            assert!(states[49] == start.after(49) && states[5] == start.after(5), "{code:o}");
            for flag in [0, 1, OVERFLOW] {
                let first = states.iter().position(|state| state.flags >> flag & 1 == 1);
                assert_eq!(start.tick_of_flag(flag), first.map(|tick| tick as u64), "{code:o} {flag}");
            }
        }
    }
}
