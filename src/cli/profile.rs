//! `profile`: where the cycles of one run go.

use avrct::api::{self, Profiled};
use avrct::render::profile::{folded, listing, tables};
use avrct::render::write_json;
use avrct_analyzer::Result;
use clap::Args;
use serde::Serialize;

use super::Outcome;
use super::one_run::OneRun;
use super::progress::Progress;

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
    let (scenarios, errors) =
        api::profile(&profile.run.request(), &profile.functions, &Progress::labelled("profiling"))?;
    // The stacks of a recursion make text that grows with the square of its depth, so that is not held in memory.
    if json {
        let mut status = super::json_status(&errors);
        status.shift_remove("scenarios");
        crate::cli::print_with(|output| write_json(output, &Results { status, scenarios: &scenarios }))?;
    } else if profile.folded {
        crate::cli::note_estimate(scenarios.iter().find_map(|scenario| scenario.estimate));
        crate::cli::print_with(|output| folded(output, &scenarios))?;
    } else if profile.listing || !profile.functions.is_empty() {
        crate::cli::print(&listing(&scenarios))?;
    } else {
        crate::cli::print(&tables(&scenarios, profile.top))?;
    }
    Ok(Outcome::of_errors(errors))
}
