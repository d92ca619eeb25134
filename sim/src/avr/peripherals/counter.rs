//! The arithmetic of a timer's count: where it is after many ticks, and when it passes a value.

/// A count that runs from 0 to `top` and starts again, or turns and runs back.
#[derive(Clone, Copy)]
pub(super) struct Counter {
    pub count: u16,
    pub top: u16,
    /// Where a count that is above `top` wraps.
    pub max: u16,
    /// `Some` if it turns at the top, with whether it is on its way down.
    pub falling: Option<bool>,
}

impl Counter {
    pub fn period(self) -> u64 {
        if self.falling.is_some() { (2 * u64::from(self.top)).max(1) } else { u64::from(self.top) + 1 }
    }

    /// The ticks that a count above `top` needs to get back to 0.
    fn detour(self) -> u64 {
        if self.count > self.top { u64::from(self.max - self.count) + 1 } else { 0 }
    }

    /// The place in the period, after any detour.
    fn phase(self) -> u64 {
        match self.falling {
            _ if self.count > self.top => 0,
            Some(true) => (self.period() - u64::from(self.count)) % self.period(),
            _ => self.count.into(),
        }
    }

    pub fn after(self, ticks: u64) -> Self {
        let Some(ticks) = ticks.checked_sub(self.detour()) else {
            return Self { count: self.count + ticks as u16, ..self };
        };
        let phase = (self.phase() + ticks % self.period()) % self.period();
        let falls = phase > u64::from(self.top);
        let count = if falls { self.period() - phase } else { phase };
        Self { count: count as u16, falling: self.falling.map(|_| falls), ..self }
    }

    /// The number of the next tick that takes the count away from `value`, which is when flags are set.
    pub fn leaves(self, value: u16) -> Option<u64> {
        if value > self.top {
            return (self.count > self.top && value >= self.count).then(|| u64::from(value - self.count) + 1);
        }
        let period = self.period();
        let distance = |phase: u64| (phase + period - self.phase()) % period;
        let on_the_way_down = self.falling.map_or(u64::MAX, |_| distance(period - u64::from(value)));
        Some(self.detour() + distance(value.into()).min(on_the_way_down) + 1)
    }

    /// The number of the tick that ends the period.
    pub fn ends_period(self) -> u64 {
        self.detour() + self.period() - self.phase()
    }
}

/// A free-running divider of the CPU's clock.
#[derive(Clone, Copy)]
pub(super) struct Prescaler(pub u64);

impl Prescaler {
    /// The ticks after cycle `from`, through cycle `to`.
    pub fn ticks(self, from: u64, to: u64) -> u64 {
        to / self.0 - from / self.0
    }

    /// The cycle of a tick, numbered from 1 after cycle `from`.
    pub fn cycle_of(self, from: u64, tick: u64) -> u64 {
        (from / self.0).saturating_add(tick).saturating_mul(self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// One tick, as the data sheets describe it.
    fn tick(counter: Counter) -> Counter {
        let Counter { count, top, max, falling } = counter;
        let (count, falls) = match falling {
            _ if count > top => (if count == max { 0 } else { count + 1 }, false),
            Some(falls) if count > 0 && (falls || count == top) => (count - 1, count > 1),
            _ => (if count == top { 0 } else { count + 1 }, false),
        };
        Counter { count, falling: falling.map(|_| falls), ..counter }
    }

    #[test]
    fn agrees_with_ticking_one_at_a_time() {
        for (count, top) in (0..=7).flat_map(|count| (0..=7).map(move |top| (count, top))) {
            for falling in [None, Some(false), Some(true)] {
                let start = Counter { count, top, max: 7, falling };
                let counts: Vec<_> = std::iter::successors(Some(start), |&now| Some(tick(now)))
                    .map(|now| now.count)
                    .take(40)
                    .collect();
                assert_eq!(counts, Vec::from_iter((0..40).map(|ticks| start.after(ticks).count)));
                for value in 0..=7 {
                    let expected =
                        counts.iter().position(|&count| count == value).map(|index| index as u64 + 1);
                    assert_eq!(start.leaves(value), expected, "{count} to {value}, top {top}, {falling:?}");
                }
            }
        }
    }
}
