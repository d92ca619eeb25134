//! The proof: which bits of the machine depend on secrets, and whether any of them costs time.
//!
//! One invariant carries it. At every instruction, for every secret, each byte of the machine is
//! a member of its abstract [`value::Value`], and the cycle count is the same. Rules see abstract
//! values only, in which the secret bits read as zero, so no rule can lean on this run's secret.

pub(crate) mod allow;
mod avr;
mod boundary;
mod cell;
pub(crate) mod marker;
mod memory;
mod observation;
mod release;
mod rules;
#[cfg(test)]
mod testing;
#[cfg(feature = "cortex-m")]
mod thumb;
pub(crate) mod trace;
mod tracker;
mod value;

use avrct_sim::Architecture;

use crate::runner::{Inputs, Plan};
use crate::{Error, Result};
use tracker::{Analysis, Tracker};

pub(crate) use cell::Origin;
pub(crate) use observation::{Observation, Obstacle, Proof, Releaser, Secrecy, Sighting, Site};
pub(crate) use rules::{Follower, Rules};

/// Analyzes every step of one run, which must be one that does not fault.
pub(crate) fn analyze(plan: &Plan, rules: &Rules, inputs: &Inputs) -> Result<Vec<Observation>> {
    match plan.firmware.architecture {
        Architecture::Avr => analyze_as::<avr::Avr>(plan, rules, inputs),
        #[cfg(feature = "cortex-m")]
        Architecture::CortexM => analyze_as::<thumb::Thumb>(plan, rules, inputs),
        #[cfg(not(feature = "cortex-m"))]
        Architecture::CortexM => unreachable!("a build that cannot run the firmware does not load it"),
    }
}

fn analyze_as<A: Analysis>(plan: &Plan, rules: &Rules, inputs: &Inputs) -> Result<Vec<Observation>> {
    let (mut tracker, mut state) = Tracker::<A>::start(plan, rules, inputs);
    let mut observations = Vec::new();
    for index in 0..plan.steps.len() {
        let failed = |fault| {
            Error::input(format!("internal error: the analysis met a fault that the run did not: {fault}"))
        };
        state = tracker.step(state, index).map_err(failed)?;
        observations.push(std::mem::take(&mut tracker.observation));
    }
    Ok(observations)
}
