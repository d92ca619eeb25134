//! Verdicts, through the binary, on code whose answers are known.

mod baseline;
mod between_steps;
mod compiled;
mod covers;
mod decided;
mod helpers;
mod known_cases;
mod many;
mod markers;
mod pull_requests;
mod records;
mod reports;
mod residue;
mod secrets;
mod shared_baseline;
mod third_party;

use crate::support::{Project, check_and_replay as check, findings, items};
use serde_json::Value;

/// For the tests of what taint and the witness search do alone.
const WITHOUT_SOLVER: &[&str] = &["--effort", "0"];

/// A project whose `s.toml` builds one source file for the ATxmega128A1, and has these other keys.
fn project(file: &str, source: &str, keys: &str) -> Project {
    let scenario = format!("device = \"atxmega128a1\"\nbuild.sources = [\"{file}\"]\n{keys}");
    Project::new(&[(file, source), ("s.toml", &scenario)])
}

#[track_caller]
fn assert_assumes(step: &Value, phrase: &str) {
    assert!(
        items(&step["assumptions"]).iter().any(|text| text.as_str().unwrap().contains(phrase)),
        "no `{phrase}` in {}",
        step["assumptions"]
    );
}
