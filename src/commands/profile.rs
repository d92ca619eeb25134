//! `profile`: where the cycles of one run go.

use avrct_analyzer::Result;
use avrct_analyzer::breakdown::{Breakdown, breakdown};
use avrct_analyzer::report::SCHEMA;
use avrct_analyzer::runner::Plan;
use avrct_analyzer::scenario::Scenario;
use avrct_analyzer::text::require_known;
use clap::Args;
use rayon::prelude::*;

use super::one_run::OneRun;
use crate::progress::Progress;
use crate::render::profile::{Profiled, folded, listing, tables};

#[derive(Args)]
pub struct Profile {
    #[command(flatten)]
    run: OneRun,
    /// Show this many functions and lines
    #[arg(long, value_name = "N", default_value_t = 15)]
    top: usize,
    /// List the instructions of the functions that ran, each with its count and cycles
    #[arg(long, conflicts_with = "top")]
    listing: bool,
    /// List only this function, wherever it was inlined too; may be repeated
    #[arg(long = "function", value_name = "NAME", conflicts_with = "top")]
    functions: Vec<String>,
    /// Print folded stacks, which flame-graph tools open
    #[arg(long, conflicts_with_all = ["top", "listing", "functions", "json"])]
    folded: bool,
}

pub fn run(profile: &Profile, json: bool) -> Result<()> {
    let scenarios: Vec<_> = profile.run.scenarios()?.into_iter().flatten().collect();
    let progress = Progress::new("profiling", scenarios.len() as u64);
    let results = scenarios
        .par_iter()
        .map(|scenario| measure(scenario, &profile.run).inspect(|_| progress.advance(1.0)));
    // Collected first, so that the error is that of the first variant whichever thread is faster.
    let results: Vec<_> = results.collect();
    drop(progress);
    let mut scenarios = results.into_iter().collect::<Result<Vec<_>>>()?;
    keep_functions(&mut scenarios, &profile.functions)?;
    crate::print(&if json {
        crate::render::json(&serde_json::json!({ "schema": SCHEMA, "passed": true, "scenarios": scenarios }))
    } else if profile.folded {
        crate::note_estimate(scenarios.iter().find_map(|scenario| scenario.estimate));
        folded(&scenarios)
    } else if profile.listing || !profile.functions.is_empty() {
        listing(&scenarios)
    } else {
        tables(&scenarios, profile.top)
    })
}

fn measure(scenario: &Scenario, run: &OneRun) -> Result<Profiled> {
    let plan = Plan::new(scenario, &run.options())?;
    let names = plan.steps.iter().map(|step| step.name.as_str());
    require_known(&run.steps, names, &format!("{} has no step", scenario.title()))?;
    let mut steps = breakdown(&plan, run.index())?;
    steps.retain(|step| run.steps.is_empty() || run.steps.contains(&step.name));
    Ok(Profiled {
        title: scenario.title(),
        name: scenario.name.clone(),
        variant: scenario.variant.clone(),
        device: plan.device.name,
        estimate: plan.device.estimate(),
        seed: plan.seed,
        run: run.index() + 1,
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
