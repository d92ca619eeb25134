//! The proof: which bits of the machine depend on secrets, and whether any of them costs time.
//!
//! One invariant carries it. At every instruction, for every secret, each byte of the machine is
//! a member of its abstract [`value::AbstractValue`], and the cycle count is the same. TaintContext see abstract
//! values only, in which the secret bits read as zero, so no rule can lean on this run's secret.

mod avr;
mod boundary;
mod cell;
mod context;
mod havoc;
mod memory;
mod release;
mod scope;
#[cfg(test)]
mod testing;
#[cfg(test)]
mod tests;
#[cfg(feature = "cortex-m")]
mod thumb;
pub(crate) mod trace;
mod tracker;
mod value;

use avrct_sim::Architecture;

use super::Observation;
use crate::plan::{Inputs, Plan};
use crate::{Error, Result};
use tracker::{TaintArch, Tracker};

pub(crate) use context::TaintContext;
pub(crate) use scope::{Scope, has_varying_public_inputs};

/// Analyzes every step of one run, which must be one that does not fault.
pub(crate) fn analyze(
    plan: &Plan,
    taint: &TaintContext,
    inputs: &Inputs,
    scope: Scope,
) -> Result<Vec<Observation>> {
    match plan.firmware.architecture {
        Architecture::Avr => analyze_as::<avr::Avr>(plan, taint, inputs, scope),
        #[cfg(feature = "cortex-m")]
        Architecture::CortexM => analyze_as::<thumb::Thumb>(plan, taint, inputs, scope),
        #[cfg(not(feature = "cortex-m"))]
        Architecture::CortexM => unreachable!("a build that cannot run the firmware does not load it"),
    }
}

fn analyze_as<A: TaintArch>(
    plan: &Plan,
    taint: &TaintContext,
    inputs: &Inputs,
    scope: Scope,
) -> Result<Vec<Observation>> {
    let (mut tracker, mut state) = Tracker::<A>::start(plan, taint, inputs);
    tracker.set_scope(&mut state, scope);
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
