//! Simulated power traces of an AVR, and leakage tests on them. docs/reference/power.md has the model.

mod explain;
mod export;
mod groups;
mod leakage;
mod sampler;
mod statistics;
mod trace;
mod tvla;
mod window;

use std::ops::Range;

use crate::model::power::Term;
pub use export::{Export, Exported, Layout};
pub use groups::MIN_TRACES;
pub use trace::Stretch;
pub use tvla::{Tvla, tvla};

/// The most noise. With more, the sums of a second-order test could overflow.
pub const MAX_NOISE: f64 = 500.0;

/// What a trace is to hold.
#[derive(Clone, Debug)]
pub struct Sampling {
    /// The terms, in order and each once.
    pub model: Vec<Term>,
    /// The standard deviation of the noise, where one bit is 1.
    pub noise: f64,
    /// Only these cycles of the step.
    pub cycles: Option<Range<u64>>,
    /// Only the cycles in this function, and in what it calls.
    pub function: Option<String>,
}

/// Hears that this fraction of the work is done.
pub type Listener<'a> = &'a (dyn Fn(f64) + Sync);

/// A size as people write it.
fn byte_size(bytes: u128) -> String {
    let units = [(1e12, "TB"), (1e9, "GB"), (1e6, "MB")];
    let (unit, name) = units.into_iter().find(|&(unit, _)| bytes as f64 >= unit).unwrap_or((1e3, "kB"));
    format!("{:.1} {name}", bytes as f64 / unit)
}
