//! The proofs that one run makes.

use crate::Result;
use crate::check::Options;
use crate::engine::Observation;
use crate::engine::taint::{Scope, TaintContext, analyze, has_varying_public_inputs};
use crate::model::Kind;
use crate::plan::{Inputs, Plan};

/// What they saw in each step.
pub(crate) struct Proofs {
    pub(super) observations: Vec<Observation>,
    /// The proof for all public inputs, which only the first run makes.
    pub(super) general: Option<Vec<Observation>>,
}

impl Proofs {
    pub fn of_run(
        plan: &Plan,
        taint: &TaintContext,
        options: Options,
        run: u64,
        inputs: &Inputs,
    ) -> Result<Self> {
        let is_wanted = run == 0 && has_varying_public_inputs(plan);
        let general = is_wanted.then(|| analyze(plan, taint, inputs, Scope::All)).transpose()?;
        // A histogram needs to know which bits are public in this run.
        let observations = match &general {
            Some(general) if !options.histograms && stands_for_run(plan, general) => general.clone(),
            _ => analyze(plan, taint, inputs, Scope::Run)?,
        };
        Ok(Self { observations, general })
    }
}

/// Whether the proof for all public inputs says all that the proof of one run would, and no more.
fn stands_for_run(plan: &Plan, general: &[Observation]) -> bool {
    !plan.deny.contains(&Kind::Residue)
        && plan.steps.iter().all(|step| step.declassify.is_empty())
        && general.iter().all(|step| step.is_proved() && !step.meets_releaser && !step.has_public_site)
}
