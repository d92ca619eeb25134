//! `--summary`: each step against its baseline, as Markdown for a pull request.

use avrct_analyzer::base::text::{counted, thousands};
use avrct_analyzer::model::{Report, ScenarioReport, StepReport};

use super::change::difference;
use super::document::{self, Block, Style, Text};
use super::table::Align::{Left, Right};
use super::table::Table;

/// Every summary starts with this, so that a later one can tell it from the user's files.
pub const SUMMARY_SIGNATURE: &str = "<!-- Written by `avrct --summary`. -->";

pub fn summary(report: &Report) -> String {
    let steps = || {
        report.scenarios.iter().flat_map(|scenario| scenario.steps.iter().map(move |step| (scenario, step)))
    };
    let mut table = Table::new(&[
        ("Step", Left),
        ("Cycles was", Right),
        ("Cycles now", Right),
        ("Stack was", Right),
        ("Stack now", Right),
        ("Flash was", Right),
        ("Flash now", Right),
        ("Verdict", Left),
        ("Gates", Left),
    ]);
    steps().for_each(|(scenario, step)| table.row(row(scenario, step)));
    let (all, failed) =
        (counted(steps().count() as u64, "step"), steps().filter(|(_, step)| !step.passed).count());
    let headline = match (report.passed, report.errors.is_empty()) {
        (true, _) => Text::new(Style::Strong, "avrct passed:").then(Style::Plain, format!(" {all}.")),
        (_, true) => {
            Text::new(Style::Strong, "avrct failed:").then(Style::Plain, format!(" {failed} of {all}."))
        }
        _ => Text::new(Style::Strong, "avrct failed:").then(Style::Plain, format!(" {}.", super::INCOMPLETE)),
    };
    let mut blocks = vec![Block::Paragraph(headline)];
    if !report.scenarios.is_empty() {
        let estimate =
            super::estimate(&report.scenarios).map(|estimate| format!(" {estimate}.")).unwrap_or_default();
        let note = format!("Cycles are those of the slowest run. Stack and flash are in bytes.{estimate}");
        blocks.extend([Block::Table(table), Block::Note(note.into())]);
    }
    let errors = report.errors.iter().filter_map(|error| error.message.split(":\n").next()).map(Text::prose);
    let failures = steps().flat_map(|(scenario, step)| {
        let place = Text::new(Style::Strong, format!("{}:", title(scenario, step))).then(Style::Plain, " ");
        step.failures.iter().map(move |failure| place.clone().then_prose(&failure.message))
    });
    let warnings = report.scenarios.iter().flat_map(|scenario| {
        scenario
            .warnings
            .iter()
            .map(|warning| Text::prose(format!("Warning for {}: {warning}", scenario.title())))
    });
    let remarks: Vec<_> = errors.chain(failures).chain(warnings).collect();
    blocks.extend((!remarks.is_empty()).then_some(Block::List(remarks)));
    format!("{SUMMARY_SIGNATURE}\n\n{}", document::as_markdown(&blocks))
}

fn title(scenario: &ScenarioReport, step: &StepReport) -> String {
    format!("{}, {}", scenario.title(), step.name)
}

fn row(scenario: &ScenarioReport, step: &StepReport) -> Vec<Text> {
    let was = step.baseline.as_ref();
    let figures = [
        (was.map(|was| was.max_cycles), step.cycles.max),
        (was.and_then(|was| was.stack_bytes).map(u64::from), step.stack_bytes.into()),
        (was.and_then(|was| was.flash_bytes).map(u64::from), scenario.total_flash_bytes.into()),
    ];
    let figures = figures.into_iter().flat_map(|(was, now)| {
        let change = was.map(|was| difference(was, now)).filter(|change| !change.is_empty());
        [
            was.map_or("-".into(), thousands),
            thousands(now) + &change.map(|change| format!(", {change}")).unwrap_or_default(),
        ]
    });
    let verdict = step.analysis.as_ref().map(|analysis| analysis.verdict.to_string()).unwrap_or_default();
    let gates =
        if step.passed { Text::new(Style::Plain, "passed") } else { Text::new(Style::Strong, "failed") };
    [title(scenario, step)]
        .into_iter()
        .chain(figures)
        .chain([verdict])
        .map(Text::from)
        .chain([gates])
        .collect()
}
