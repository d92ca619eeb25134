//! `power`, `tvla`, and entries that are stored as shares.

mod example;
mod export;
mod formats;
mod leaks;
mod model;
mod shares;
mod statistics;

use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;

use crate::support::{Ended, Project, items, repository, succeed};

/// A Python that has NumPy and SciPy.
static PYTHON: LazyLock<String> = LazyLock::new(|| {
    String::from_utf8(succeed(&mut Command::new(repository("scripts/python")))).unwrap().trim().to_owned()
});

/// Runs a script that must succeed, and gives its output.
fn python(project: &Project, script: &str) -> String {
    String::from_utf8(succeed(project.command(&PYTHON).args(["-c", script]))).unwrap()
}

/// The rows of an array of two dimensions.
fn rows<T: npyz::Deserialize + Clone>(project: &Project, name: &str) -> Vec<Vec<T>> {
    let file = npyz::NpyFile::new(std::io::BufReader::new(std::fs::File::open(project.path(name)).unwrap()))
        .unwrap();
    let &[_, width] = file.shape() else { panic!("{name} has the shape {:?}", file.shape()) };
    file.into_vec::<T>().unwrap().chunks(width as usize).map(<[T]>::to_vec).collect()
}

/// `f.S`, in which `f` puts its first two pointers into Z and X, runs these instructions and returns.
/// The first of them is on line 5. They are parted by semicolons.
fn function(body: &str) -> String {
    format!(".global f\nf:\nmovw r30, r24\nmovw r26, r22\n{}\nret\n", body.replace("; ", "\n"))
}

/// `s.toml`, with these lines after those that build `f.S`.
fn project(body: &str, scenario: &str) -> Project {
    let scenario = format!("device = \"atxmega128a1\"\nbuild.sources = [\"f.S\"]\n{scenario}\n");
    Project::new(&[("f.S", &function(body)), ("s.toml", &scenario)])
}

/// A secret byte in two shares, and a public one.
const SHARED: &str =
    "data.x = { secret = true, shares = 2 }\ndata.y = { random = true }\nstep = [{ call = \"f(&x, &y)\" }]";

fn avrct(project: &Project, arguments: &str) -> Ended {
    project.avrct(&arguments.split_whitespace().collect::<Vec<_>>())
}

/// Each finding of a step as its term and line, such as `bus 6`.
fn leaks(step: &Value) -> Vec<String> {
    let findings = items(&step["power"]["findings"]);
    assert_eq!(step["power"]["verdict"], if findings.is_empty() { "none-found" } else { "leak" });
    assert_eq!(step["passed"], findings.is_empty());
    findings
        .iter()
        .map(|finding| format!("{} {}", finding["term"].as_str().unwrap(), finding["line"]))
        .collect()
}
