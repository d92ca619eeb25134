//! The renderers. Each reads the one report, and none computes a result of its own.

mod compare;
mod covers;
mod diagnostics;
mod disassembly;
mod document;
pub mod events;
mod junit;
mod lcov;
mod page;
mod printable;
pub mod profile;
mod sarif;
pub mod table;
mod text;
pub mod trace;

use std::fmt::Display;
use std::hash::Hash;
use std::io;
use std::path::Path;

use anstyle::{AnsiColor, Style};
use avrct_analyzer::base::Location;
use avrct_analyzer::base::text::{counted, option_words, shell_word, thousands};
use avrct_analyzer::model::{Published, Report, ScenarioReport, StepReport, Verdict, WitnessSide};
use indexmap::IndexSet;

pub use compare::comparison;
pub use diagnostics::error;
pub use disassembly::disassembly;
pub use document::SIGNATURE;
pub use junit::junit;
pub use lcov::lcov;
pub use page::{is_plot_name, page};
pub use printable::{for_terminal, make_printable, printable, printable_error};
pub use sarif::sarif;
pub use text::text;

const BOLD: Style = Style::new().bold();
const GOOD: Style = AnsiColor::Green.on_default().bold();
const BAD: Style = AnsiColor::Red.on_default().bold();
const DOUBTFUL: Style = AnsiColor::Yellow.on_default().bold();

/// What a `constant-time` verdict means, and what it does not.
const SCOPE: &str = "A proof covers this binary, this device model and the public inputs that its step names,\n\
    for every value of the secrets. It says nothing of power, emissions or faults.";

const INCOMPLETE: &str = "not everything could be run, so these results are incomplete";

const PUBLISHED: &str = "Our cycles are simulated. The published ones are their authors' measurements:";

pub fn json(value: &impl serde::Serialize) -> String {
    let mut text = Vec::new();
    write_json(&mut text, value).expect("reports have only string keys");
    String::from_utf8(text).expect("JSON is UTF-8")
}

pub fn write_json(output: &mut dyn io::Write, value: &impl serde::Serialize) -> io::Result<()> {
    serde_json::to_writer_pretty(printable::Escaping(&mut *output), value)?;
    output.write_all(b"\n")
}

/// Each item once, in the order of first sight.
fn distinct<T: Eq + Hash>(items: impl Iterator<Item = T>) -> Vec<T> {
    items.collect::<IndexSet<_>>().into_iter().collect()
}

/// The stream drops the colours when they are not wanted.
fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{text}{style:#}")
}

fn painted_verdict(verdict: Verdict) -> String {
    match verdict {
        Verdict::ConstantTime => paint(GOOD, verdict),
        Verdict::Leak => paint(BAD, verdict),
        Verdict::Unproven => paint(DOUBTFUL, verdict),
    }
}

/// A source file as the terminal shows it: within the project if built in, else from here.
fn shown_path(path: &Path) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    let shown = crate::builtin::project_path(path).map(Path::to_owned);
    printable(
        &shown.unwrap_or_else(|| avrct_analyzer::base::files::relative_to(path, &here)).to_string_lossy(),
    )
}

/// `file:line`, if there is one.
fn shown_line(location: &Location) -> Option<String> {
    Some(format!("{}:{}", shown_path(location.path.as_ref()?), location.line?))
}

/// Puts a place into words.
type PlaceNamer = fn(&Location) -> String;

fn shown_location(location: &Location) -> String {
    location_with(location, shown_line(location))
}

fn location_with(location: &Location, line: Option<String>) -> String {
    let function = printable(&location.function);
    line.map_or_else(|| format!("`{function}`"), |line| format!("`{function}` at {line}"))
}

/// The command that takes a witness side's cycles.
fn replay_command(scenario: &ScenarioReport, side: &WitnessSide) -> String {
    let sets = side.set.iter().flat_map(|(name, hex)| option_words("--set", &format!("{name}={hex}")));
    let fixed = ["--seed", &scenario.seed.to_string(), "--runs", "1"].map(str::to_owned);
    let words: Vec<_> =
        scenario.invocation.iter().cloned().chain(fixed).chain(sets).map(|word| shell_word(&word)).collect();
    format!("avrct run {}", words.join(" "))
}

/// The count of a step that always takes the same, and else the rounded mean.
fn mean_cycles(step: &StepReport) -> String {
    thousands(step.cycles.mean.round() as u64)
}

/// The time of so many cycles.
pub fn duration(cycles: f64, clock_hz: u32) -> String {
    match cycles / f64::from(clock_hz) {
        seconds @ 1.0.. => format!("{seconds:.2} s"),
        seconds @ 1e-3.. => format!("{:.2} ms", seconds * 1e3),
        seconds => format!("{:.2} us", seconds * 1e6),
    }
}

/// A clock as people write it.
pub fn frequency(hz: u32) -> String {
    if hz < 1_000_000 {
        format!("{} kHz", f64::from(hz) / 1e3)
    } else {
        format!("{} MHz", f64::from(hz) / 1e6)
    }
}

/// The device, the runs and the seed.
fn setting(scenario: &ScenarioReport) -> String {
    format!(
        "{} at {}, {}, seed {}",
        scenario.device,
        frequency(scenario.clock_hz),
        counted(scenario.runs, "run"),
        scenario.seed
    )
}

/// Why the cycles of some of these are not exact.
fn estimate(scenarios: &[ScenarioReport]) -> Option<&'static str> {
    scenarios.iter().find_map(|scenario| scenario.estimate)
}

/// The sources of published figures, numbered as they are first cited.
#[derive(Default)]
struct Sources<'a>(IndexSet<&'a str>);

impl<'a> Sources<'a> {
    fn cite(&mut self, published: &'a Published) -> String {
        let (index, _) = self.0.insert_full(&published.source);
        format!("{} [{}]", thousands(published.cycles), index + 1)
    }

    fn numbered(&self) -> impl Iterator<Item = String> {
        (1..).zip(&self.0).map(|(number, source)| format!("[{number}] {source}"))
    }

    fn footnotes(&self) -> String {
        let notes: String = self.numbered().map(|note| note + "\n").collect();
        if notes.is_empty() { notes } else { format!("\n{PUBLISHED}\n{notes}") }
    }
}

/// The last lines: each failure, or that there is none.
pub fn conclusion(report: &Report) -> String {
    let scenarios = &report.scenarios;
    let steps =
        || scenarios.iter().flat_map(|scenario| scenario.steps.iter().map(move |step| (scenario, step)));
    let failures = steps().flat_map(|(scenario, step)| {
        step.failures
            .iter()
            .map(move |failure| format!("{}, {}: {}", scenario.title(), step.name, failure.message))
    });
    let failures = failures.chain((!report.errors.is_empty()).then(|| INCOMPLETE.to_owned()));
    let failures: String =
        failures.map(|failure| format!("{} {}\n", paint(BAD, "FAILED"), printable(&failure))).collect();
    let is_proved = |step: &StepReport| {
        step.analysis.as_ref().is_some_and(|analysis| analysis.verdict == Verdict::ConstantTime)
    };
    let (all, proved) = (steps().count() as u64, steps().filter(|(_, step)| is_proved(step)).count() as u64);
    let estimate = estimate(scenarios).map(|estimate| format!("{estimate}.\n\n")).unwrap_or_default();
    let scope = if proved > 0 { format!("{estimate}{SCOPE}\n\n") } else { estimate };
    let summary = match proved {
        _ if !failures.is_empty() => return scope + &failures,
        _ if steps().all(|(_, step)| step.analysis.is_none()) => counted(all, "step"),
        proved => format!("{}, {proved} proved constant-time", counted(all, "step")),
    };
    format!("{scope}{} {summary}\n", paint(GOOD, "PASSED"))
}
