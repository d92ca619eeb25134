//! The options of the commands that look closely at one run.

use avrct::api::OneRunRequest;
use avrct_analyzer::plan::{MAX_RUNS, Overrides};
use clap::{Args, value_parser};

use super::arguments::Setup;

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
    pub fn request(&self) -> OneRunRequest {
        let overrides = Overrides { runs: self.runs, ..self.setup.overrides() };
        OneRunRequest {
            selection: self.setup.selection(),
            overrides,
            run: self.run - 1,
            steps: self.steps.clone(),
        }
    }
}

fn parse_runs(text: &str) -> std::result::Result<u64, &'static str> {
    if text == "1" { Ok(1) } else { Err("this command takes one run; `--run N` says which") }
}
