//! The options of the commands that look closely at one run.

use avrct_analyzer::Result;
use avrct_analyzer::runner::{MAX_RUNS, Options};
use avrct_analyzer::scenario::Scenario;
use clap::{Args, value_parser};

use super::select::select;
use crate::cli::{Selection, parse_seed};

#[derive(Args)]
pub struct OneRun {
    #[command(flatten)]
    pub selection: Selection,
    /// Call one function of an ELF file, with secret[N], public[N], out[N] and numbers as arguments
    #[arg(long, value_name = "CALL")]
    call: Option<String>,
    /// The seed of the random data
    #[arg(long, value_name = "N", value_parser = parse_seed)]
    seed: Option<u64>,
    /// Take the random data of this run of that seed
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u64).range(1..=MAX_RUNS))]
    run: u64,
    /// A witness's command has `--runs 1`, and should work here as it is
    #[arg(long, hide = true, value_name = "N", value_parser = parse_runs)]
    runs: Option<u64>,
    /// Replace an entry's contents, or the seed of a stub or of `adc`: at the start, or as STEP.NAME before a step
    #[arg(long = "set", value_name = "NAME=HEX")]
    sets: Vec<String>,
    /// Take only this step; may be repeated
    #[arg(long = "step", value_name = "NAME")]
    pub steps: Vec<String>,
}

impl OneRun {
    /// The chosen variants of each scenario.
    pub fn scenarios(&self) -> Result<Vec<Vec<Scenario>>> {
        Ok(select(&self.selection, self.call.as_deref())?
            .into_iter()
            .map(|selected| selected.variants)
            .collect())
    }

    pub fn options(&self) -> Options {
        let device = self.selection.device.clone();
        Options { seed: self.seed, runs: self.runs, device, sets: self.sets.clone(), ..Options::default() }
    }

    /// The run's number, from 0.
    pub fn index(&self) -> u64 {
        self.run - 1
    }
}

fn parse_runs(text: &str) -> std::result::Result<u64, &'static str> {
    if text == "1" { Ok(1) } else { Err("this command takes one run; `--run N` says which") }
}
