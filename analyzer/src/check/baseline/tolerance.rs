//! How much a figure may grow over its baseline.

use std::fmt;
use std::str::FromStr;

/// Whole numbers keep a growth of exactly the tolerance within it.
const PARTS_PER_PERCENT: u64 = 1_000_000;
const MAX_PERCENT: f64 = 1e6;

/// A share of the accepted figure. The default is none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tolerance(u64);

impl Tolerance {
    pub(super) fn admits(self, was: u64, now: u64) -> bool {
        u128::from(now.saturating_sub(was)) * u128::from(100 * PARTS_PER_PERCENT)
            <= u128::from(was) * u128::from(self.0)
    }
}

impl FromStr for Tolerance {
    type Err = &'static str;

    /// A bare number could be a share, a percentage or a count.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number = text.trim().strip_suffix('%').or((text == "0").then_some(text));
        let percent = number.and_then(|number| number.trim().parse::<f64>().ok());
        let percent = percent.filter(|percent| (0.0..=MAX_PERCENT).contains(percent));
        let parts = percent.map(|percent| (percent * PARTS_PER_PERCENT as f64).round() as u64);
        parts.map(Self).ok_or("a tolerance is a percentage, such as 1% or 0.5%")
    }
}

impl fmt::Display for Tolerance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} %", self.0 as f64 / PARTS_PER_PERCENT as f64)
    }
}
