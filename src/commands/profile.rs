//! `profile`: where the cycles of one run go.

use avrct_analyzer::Result;
use avrct_analyzer::base::text::require_known;
use avrct_analyzer::model::Breakdown;
use avrct_analyzer::plan::Plan;
use avrct_analyzer::run::breakdown;
use avrct_analyzer::scenario::Scenario;
use clap::Args;
use rayon::prelude::*;
use serde::Serialize;

use super::Outcome;
use super::one_run::OneRun;
use super::variants::sift;
use crate::progress::Progress;
use crate::render::profile::{Profiled, folded, listing, tables};
use crate::render::write_json;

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

/// What `--json` prints.
#[derive(Serialize)]
struct Results<'a> {
    #[serde(flatten)]
    status: serde_json::Map<String, serde_json::Value>,
    scenarios: &'a [Profiled],
}

pub fn run(profile: &Profile, json: bool) -> Result<Outcome> {
    let selected = profile.run.scenarios()?;
    let progress = Progress::new("profiling", selected.iter().map(|variants| variants.len() as u64).sum());
    let one = |scenario| measure(scenario, &profile.run).inspect(|_| progress.advance(1.0));
    let results: Vec<Vec<_>> =
        selected.par_iter().map(|variants| variants.par_iter().map(one).collect()).collect();
    drop(progress);
    let mut errors = Vec::new();
    let scenarios =
        selected.iter().zip(results).flat_map(|(variants, results)| sift(variants, results, &mut errors));
    let mut scenarios: Vec<_> = scenarios.collect();
    let kept = keep_functions(&mut scenarios, &profile.functions);
    // A function that ran nowhere may be in a variant that could not be run.
    if errors.is_empty() {
        kept?;
    }
    // The stacks of a recursion make text that grows with the square of its depth, so that is not held in memory.
    if json {
        let mut status = super::json_status(&errors);
        status.shift_remove("scenarios");
        crate::print_with(|output| write_json(output, &Results { status, scenarios: &scenarios }))?;
    } else if profile.folded {
        crate::note_estimate(scenarios.iter().find_map(|scenario| scenario.estimate));
        crate::print_with(|output| folded(output, &scenarios))?;
    } else if profile.listing || !profile.functions.is_empty() {
        crate::print(&listing(&scenarios))?;
    } else {
        crate::print(&tables(&scenarios, profile.top))?;
    }
    Ok(Outcome::of_errors(errors))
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
