//! The proof: which bits of the machine depend on secrets, and whether any of them costs time.
//!
//! One invariant carries it. At every instruction, for every secret, each byte of the machine is
//! a member of its abstract [`value::AbstractValue`], and the cycle count is the same. Transfer functions see abstract
//! values only, in which the secret bits read as zero, so no rule can lean on this run's secret.

mod avr;
mod boundary;
mod cell;
mod context;
mod havoc;
mod memory;
mod release;
mod residue;
mod scope;
#[cfg(test)]
pub(super) mod testing;
#[cfg(test)]
mod tests;
#[cfg(feature = "cortex-m")]
mod thumb;
pub(crate) mod trace;
mod tracker;
mod value;

use avrct_sim::Architecture;

use super::{Observation, Residue};
use crate::plan::{Inputs, Plan};
use crate::{Error, Result};
use tracker::{TaintArch, Tracker};

pub(crate) use context::TaintContext;
pub(crate) use scope::{Scope, has_varying_public_inputs, varying_bytes};

/// Analyzes every step of one run, which must be one that does not fault.
pub(crate) fn analyze(
    plan: &Plan,
    taint: &TaintContext,
    inputs: &Inputs,
    scope: Scope,
) -> Result<Vec<Observation>> {
    analyze_steps(plan, taint, inputs, (scope, plan.steps.len() - 1, false))
}

/// One step of one run.
pub(crate) fn analyze_step(
    plan: &Plan,
    taint: &TaintContext,
    inputs: &Inputs,
    step: usize,
) -> Result<Observation> {
    Ok(analyze_steps(plan, taint, inputs, (Scope::Run, step, false))?.swap_remove(step))
}

/// What a step leaves in the dead stack, with the instruction that wrote each byte.
pub(crate) fn trace_residue(
    plan: &Plan,
    taint: &TaintContext,
    inputs: &Inputs,
    step: usize,
) -> Result<Vec<Residue>> {
    Ok(analyze_steps(plan, taint, inputs, (Scope::Run, step, true))?.swap_remove(step).residue)
}

/// The scope, the last step, and whether to keep who writes each byte in that.
type Request = (Scope, usize, bool);

fn analyze_steps(
    plan: &Plan,
    taint: &TaintContext,
    inputs: &Inputs,
    request: Request,
) -> Result<Vec<Observation>> {
    match plan.firmware.architecture {
        Architecture::Avr => analyze_as::<avr::Avr>(plan, taint, inputs, request),
        #[cfg(feature = "cortex-m")]
        Architecture::CortexM => analyze_as::<thumb::Thumb>(plan, taint, inputs, request),
        #[cfg(not(feature = "cortex-m"))]
        Architecture::CortexM => unreachable!("a build that cannot run the firmware does not load it"),
    }
}

fn analyze_as<A: TaintArch>(
    plan: &Plan,
    taint: &TaintContext,
    inputs: &Inputs,
    (scope, last, keeps_writers): Request,
) -> Result<Vec<Observation>> {
    let (mut tracker, mut state) = Tracker::<A>::start(plan, taint, inputs);
    tracker.set_scope(&mut state, scope);
    let mut observations = Vec::new();
    for index in 0..=last {
        tracker.writers = (keeps_writers && index == last).then(Default::default);
        let failed = |fault| {
            Error::input(format!("internal error: the analysis met a fault that the run did not: {fault}"))
        };
        state = tracker.step(state, index).map_err(failed)?;
        observations.push(std::mem::take(&mut tracker.observation));
    }
    Ok(observations)
}
