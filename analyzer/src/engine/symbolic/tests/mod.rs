//! A wrong "impossible" is a wrong proof. So each layer is held to plain enumeration: the lifter to the
//! simulator, and terms, gates and the solver to tables of all values. The random programs of the taint
//! tests go through the whole engine.

mod instructions;
mod terms;

use super::{Budget, Symbolic};
use crate::engine::taint::{Scope, TaintContext};
use crate::engine::{Answer, Case, Engine, Evidence, Observation};
use crate::plan::{Inputs, Plan};

/// The engine's first answer for a step, whatever taint has made of it. `None` on a Cortex-M.
pub(in crate::engine) fn answer(
    (plan, taint): (&Plan, &TaintContext),
    inputs: &Inputs,
    (step, observation): (usize, &Observation),
    scope: Scope,
) -> Option<Answer> {
    let (declassifiers, origins, checkpoints) = (&taint.declassifiers, &taint.origins, &Default::default());
    let (inputs, suspects) = (inputs.clone(), Default::default());
    let case =
        Case { plan, declassifiers, origins, run: 0, step, inputs, observation, suspects, checkpoints };
    let budget = Budget::new(300_000, 1, &|_| ());
    Some(Symbolic::new(&case, scope, &budget)?.answer(&mut Evidence::default()))
}
