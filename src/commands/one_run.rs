//! The options of the commands that look closely at one run.

use avrct_analyzer::Result;
use avrct_analyzer::plan::{MAX_RUNS, Options};
use avrct_analyzer::scenario::Scenario;
use clap::{Args, value_parser};

use super::select::select;
use crate::cli::Setup;

#[derive(Args)]
pub struct OneRun {
    #[command(flatten)]
    pub setup: Setup,
    /// Take the random data of this run of that seed
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u64).range(1..=MAX_RUNS))]
    run: u64,
    /// A witness's command has `--runs 1`, and should work here as it is
    #[arg(long, hide = true, value_name = "N", value_parser = parse_runs)]
    runs: Option<u64>,
    /// Take only this step; may be repeated
    #[arg(long = "step", value_name = "NAME")]
    pub steps: Vec<String>,
}

impl OneRun {
    /// The chosen variants of each scenario.
    pub fn scenarios(&self) -> Result<Vec<Vec<Scenario>>> {
        Ok(select(&self.setup.selection, self.setup.call.as_deref())?
            .into_iter()
            .map(|selected| selected.variants)
            .collect())
    }

    pub fn options(&self) -> Options {
        Options { runs: self.runs, ..self.setup.options() }
    }

    /// The run's number, from 0.
    pub fn index(&self) -> u64 {
        self.run - 1
    }
}

fn parse_runs(text: &str) -> std::result::Result<u64, &'static str> {
    if text == "1" { Ok(1) } else { Err("this command takes one run; `--run N` says which") }
}
