//! Verdicts, through the binary, on code whose answers are known.

mod baseline;
mod compiled;
mod known_cases;
mod markers;
mod reports;
mod secrets;
#[path = "../support/mod.rs"]
mod support;
mod third_party;

use serde_json::Value;
use support::{Ended, Project, items, replay_witness};

/// A project whose `s.toml` builds one source file for the ATxmega128A1, and has these other keys.
fn project(file: &str, source: &str, keys: &str) -> Project {
    let scenario = format!("device = \"atxmega128a1\"\nbuild.sources = [\"{file}\"]\n{keys}");
    Project::new(&[(file, source), ("s.toml", &scenario)])
}

/// Checks `s.toml`, and replays every witness.
#[track_caller]
fn check(project: &Project, options: &[&str]) -> Ended {
    let ended = project.avrct(&[&["check", "s.toml", "--json"], options].concat());
    assert!(ended.status < 2, "{}", ended.stderr);
    let device = options
        .iter()
        .position(|option| *option == "--device")
        .map_or(&[][..], |index| &options[index..index + 2]);
    for (index, step) in items(&ended.json()["scenarios"][0]["steps"]).iter().enumerate() {
        assert_eq!(step["verdict"] == "leak", step["witness"].is_array());
        if step["verdict"] == "leak" {
            replay_witness(project, &[&["s.toml"], device].concat(), index, &step["witness"]);
        }
    }
    ended
}

/// Each finding's kind and timing, as `branch uniform`.
fn findings(step: &Value) -> Vec<String> {
    items(&step["findings"])
        .iter()
        .map(|finding| {
            format!("{} {}", finding["kind"].as_str().unwrap(), finding["timing"].as_str().unwrap())
        })
        .collect()
}

#[track_caller]
fn assert_assumes(step: &Value, phrase: &str) {
    assert!(
        items(&step["assumptions"]).iter().any(|text| text.as_str().unwrap().contains(phrase)),
        "no `{phrase}` in {}",
        step["assumptions"]
    );
}
