//! A close look at one run: its profile, or the plan from which it is traced.

use avrct_analyzer::base::text::require_known;
use avrct_analyzer::model::Breakdown;
use avrct_analyzer::plan::{Overrides, Plan};
use avrct_analyzer::run::breakdown;
use avrct_analyzer::scenario::Scenario;
use avrct_analyzer::{Error, Result};
use serde::Serialize;

use super::variants::for_each_variant;
use super::{Listener, Selection, select};

/// Which run of which variants is meant.
pub struct OneRunRequest {
    /// The scenarios and variants.
    pub selection: Selection,
    /// What to change in them.
    pub overrides: Overrides,
    /// The run's number, from 0.
    pub run: u64,
    /// The steps to keep, or none for all.
    pub steps: Vec<String>,
}

impl OneRunRequest {
    /// The plan of the first chosen variant, and whether its scenario has others that were not ruled out.
    pub fn plan_to_trace(&self, listener: &dyn Listener) -> Result<(Plan, bool)> {
        let selected = select(&self.selection, listener)?;
        let ([one], ..=1) = (&selected[..], self.selection.variants.len()) else {
            return Err(Error::input("a trace holds one run, so name one scenario and at most one variant"));
        };
        Ok((self.plan(&one.variants[0])?, one.variants.len() > 1))
    }

    fn plan(&self, scenario: &Scenario) -> Result<Plan> {
        let plan = Plan::new(scenario, &self.overrides)?;
        plan.require_record(self.run).map(|()| plan)
    }
}

/// One run of one variant, broken down.
#[derive(Serialize)]
pub struct Profiled {
    /// The scenario's name, and its variant's after a slash.
    #[serde(skip)]
    pub title: String,
    /// The scenario's name.
    pub name: String,
    /// The variant's name.
    pub variant: Option<String>,
    /// The device's name.
    pub device: &'static str,
    /// Why the cycles are not exact, if they are not.
    pub estimate: Option<&'static str>,
    /// The seed of the random data.
    pub seed: u64,
    /// Which run of that seed, from 1.
    pub run: u64,
    /// The steps, in order.
    pub steps: Vec<Breakdown>,
}

/// Profiles each variant, and gives the errors of those that could not be run. If any `functions` are named,
/// the listings have only those.
pub fn profile(
    request: &OneRunRequest,
    functions: &[String],
    listener: &dyn Listener,
) -> Result<(Vec<Profiled>, Vec<Error>)> {
    let selected = select(&request.selection, listener)?;
    listener.begin(selected.iter().map(|selected| selected.variants.len() as u64).sum());
    let (mut scenarios, errors) =
        for_each_variant(&selected, |scenario| measure(scenario, request).inspect(|_| listener.advance(1.0)));
    let kept = keep_functions(&mut scenarios, functions);
    // A function that ran nowhere may be in a variant that could not be run.
    if errors.is_empty() {
        kept?;
    }
    Ok((scenarios, errors))
}

fn measure(scenario: &Scenario, run: &OneRunRequest) -> Result<Profiled> {
    let plan = run.plan(scenario)?;
    let names = plan.steps.iter().map(|step| step.name.as_str());
    require_known(&run.steps, names, &format!("{} has no step", scenario.title()))?;
    let mut steps = breakdown(&plan, run.run)?;
    steps.retain(|step| run.steps.is_empty() || run.steps.contains(&step.name));
    Ok(Profiled {
        title: scenario.title(),
        name: scenario.name.clone(),
        variant: scenario.variant.clone(),
        device: plan.device.name,
        estimate: plan.device.estimate(),
        seed: plan.seed,
        run: run.run + 1,
        steps,
    })
}

/// Cuts the listings down to the named functions, each of which must be in one.
fn keep_functions(scenarios: &mut [Profiled], wanted: &[String]) -> Result<()> {
    let steps = scenarios.iter().flat_map(|scenario| &scenario.steps);
    let known = steps.flat_map(|step| &step.listing).flat_map(|row| row.listed.functions());
    require_known(wanted, known, "nothing ran in a function")?;
    let keep = |step: &mut Breakdown| step.listing.retain(|row| row.listed.is_in_any(wanted));
    if !wanted.is_empty() {
        scenarios.iter_mut().flat_map(|scenario| &mut scenario.steps).for_each(keep);
    }
    Ok(())
}
