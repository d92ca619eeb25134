//! `trace`: every instruction of a run, recorded, shown and compared.

mod show;

use std::path::PathBuf;

use avrct::api::Listener;
use avrct_analyzer::model::SCHEMA;
use avrct_analyzer::trace::{Recorder, compare};
use avrct_analyzer::{Error, Result};
use clap::{Args, Subcommand};
use serde_json::json;

use super::one_run::OneRun;
use super::output::{Format, Output};
use super::progress::Progress;
use avrct::render;
pub use show::parse_range;

#[derive(Subcommand)]
pub enum Trace {
    /// Write every instruction of one run to a file, with its results, memory accesses and secret bits
    #[command(after_help = "Example: avrct trace record rlwe-ia --step decrypt -o decrypt.trace")]
    Record(Record),
    /// Print a trace as text, CSV or JSON lines
    #[command(after_help = "Example: avrct trace show decrypt.trace --cycles 1000..2000 --format csv")]
    Show(show::Show),
    /// Find where two runs part and meet again, and the cycles gained or lost
    #[command(after_help = "Example: avrct trace diff fast.trace slow.trace")]
    Diff(Diff),
}

#[derive(Args)]
pub struct Record {
    #[command(flatten)]
    run: OneRun,
    /// The file to write, or - for standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

#[derive(Args)]
pub struct Diff {
    /// A trace
    #[arg(value_name = "A")]
    first: PathBuf,
    /// A trace of the same steps
    #[arg(value_name = "B")]
    second: PathBuf,
    /// Show this many differences of each step: the first, and the costliest
    #[arg(long, value_name = "N", default_value_t = 10)]
    top: usize,
    /// Exit with status 1 if the traces differ
    #[arg(long)]
    exit_code: bool,
}

/// Says whether every gate passed.
pub fn run(trace: &Trace, json: bool) -> Result<bool> {
    match trace {
        Trace::Record(arguments) => record(arguments, json).map(|()| true),
        Trace::Show(arguments) => show::run(arguments, json).map(|()| true),
        Trace::Diff(arguments) => diff(arguments, json),
    }
}

fn record(Record { run, output }: &Record, json: bool) -> Result<()> {
    let file = Output::new(output, &Format::TRACE)?;
    if file.is_terminal() {
        return Err(Error::input("a trace is not text, and standard output is a terminal")
            .help("name a file, and read it with `avrct trace show`".to_owned()));
    }
    let request = run.request();
    let (plan, has_others) = request.plan_to_trace(&Progress::labelled("recording"))?;
    let recorder = Recorder::new(&plan, request.run, &request.steps)?;
    if let (Some(name), true) = (&plan.scenario.variant, has_others) {
        let name = avrct::render::printable(name);
        crate::cli::tell(&format!("recording the first variant, `{name}`; --variant picks another\n"));
    }
    let written = file.write_with(|file| recorder.write(file, &mut meter("recording", recorder.cycles())))?;
    let Some(recording) = written else { return Ok(()) };
    if let Some(fault) = recording.fault {
        crate::cli::tell(&format!(
            "wrote {} up to the fault\n",
            render::printable(&output.to_string_lossy())
        ));
        return Err(fault);
    }
    if file.is_stdout() {
        // A summary would become a part of the trace.
        return Ok(());
    }
    crate::cli::print(&if json {
        let steps = recording.steps.iter().map(|(name, end)| {
            json!({ "name": name, "instructions": end.instructions, "cycles": end.cycles, "counted_cycles": end.counted_cycles })
        });
        render::json(&json!({
            "schema": SCHEMA,
            "passed": true,
            "files": [output.to_string_lossy()],
            "estimate": plan.device.estimate(),
            "bytes": recording.bytes,
            "steps": steps.collect::<Vec<_>>(),
        }))
    } else {
        render::trace::recording(output, &recording, plan.device.estimate())
    })
}

fn diff(Diff { first, second, top, exit_code }: &Diff, json: bool) -> Result<bool> {
    let paths = [first.as_path(), second];
    let bytes: u64 = paths.iter().filter_map(|path| path.metadata().ok()).map(|file| file.len()).sum();
    let comparison = compare(paths, &mut meter("comparing", 2 * bytes))?;
    let passed = comparison.same || !exit_code;
    crate::cli::print(&if json {
        let (same, traces, steps) = (comparison.same, &comparison.traces, &comparison.steps);
        render::json(
            &json!({ "schema": SCHEMA, "passed": passed, "same": same, "traces": traces, "steps": steps }),
        )
    } else {
        render::trace::comparison(paths, &comparison, *top)
    })?;
    Ok(passed)
}

/// A progress bar for a count that is told very often. It goes when the closure does.
fn meter(label: &'static str, total: u64) -> impl FnMut(u64) {
    let (progress, mut shown) = (Progress::labelled(label), 0);
    progress.begin(1);
    move |done| {
        if done > shown + total / 1000 {
            progress.advance((done - std::mem::replace(&mut shown, done)) as f64 / total as f64);
        }
    }
}
