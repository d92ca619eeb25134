//! The arguments, and one module for each command. A command calls [`avrct::api`] and prints what that gives.

pub mod arguments;
mod build;
mod disasm;
mod exec;
mod init;
mod list;
mod measure;
mod one_run;
mod output;
pub mod profile;
mod progress;
mod report;
mod streams;
pub mod trace;

use avrct_analyzer::model::Report;
use avrct_analyzer::{Error, Result};

use crate::cli::arguments::{Cli, Command};
use measure::Measurement;
pub use streams::{note_estimate, output_failed, print, print_with, tell};

/// How a command that printed its results ended.
pub struct Outcome {
    /// Whether every variant ran, and every gate passed.
    pub passed: bool,
    /// What stopped the variants that the results lack.
    pub errors: Vec<Error>,
}

impl Outcome {
    fn of_errors(errors: Vec<Error>) -> Self {
        Self { passed: errors.is_empty(), errors }
    }
}

/// Runs the command.
pub fn run(cli: &Cli) -> Result<Outcome> {
    let threads =
        rayon::ThreadPoolBuilder::new().num_threads(cli.jobs.map_or(0, usize::from)).use_current_thread();
    threads.build_global().map_err(|error| Error::input(format!("cannot start the threads: {error}")))?;
    let done = |()| Outcome::of_errors(Vec::new());
    match &cli.command {
        Command::Run(measure) => Measurement::run(measure).serve(cli.json),
        Command::Check(check) => Measurement::check(check).serve(cli.json),
        Command::Compare(compare) => Measurement::compare(compare).serve(cli.json),
        Command::Report(publish) => Measurement::publish(publish).serve(cli.json),
        Command::Profile(profile) => profile::run(profile, cli.json),
        Command::Trace(trace) => {
            trace::run(trace, cli.json).map(|passed| Outcome { passed, errors: Vec::new() })
        }
        Command::Build(build) => build::run(build, cli.json),
        Command::Exec(exec) => exec::run(exec, cli.json).map(|passed| Outcome { passed, errors: Vec::new() }),
        Command::Disasm(disasm) => disasm::run(disasm, cli.json).map(done),
        Command::List(list) => list::run(list.devices.as_deref(), cli.json).map(done),
        Command::Init(init) => init::run(init, cli.json).map(done),
        Command::Completions { shell } => print(&Cli::completions(*shell)).map(done),
    }
}

/// Says which files a command wrote.
fn print_written(paths: &[std::path::PathBuf], errors: &[Error], json: bool) -> Result<()> {
    let names = paths.iter().map(|path| path.strip_prefix(".").unwrap_or(path).to_string_lossy());
    print(&if json {
        let mut results = json_status(errors);
        results.insert("files".into(), names.collect());
        avrct::render::json(&results)
    } else {
        names.map(|name| format!("wrote {}\n", avrct::render::printable(&name))).collect()
    })
}

/// The fields that the JSON of every command has.
fn json_status(errors: &[Error]) -> serde_json::Map<String, serde_json::Value> {
    let report = serde_json::json!(Report::new(Vec::new()).with_errors(errors));
    let mut fields = report.as_object().cloned().unwrap_or_default();
    if errors.is_empty() {
        fields.shift_remove("scenarios");
    }
    fields
}
