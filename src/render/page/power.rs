//! The page that `tvla` writes.

use avrct_analyzer::base::text::counted;
use avrct_analyzer::model::Report;
use avrct_analyzer::model::power::{LeakageTest, PowerFinding, PowerVerdict};

use super::findings::{excerpt, shared_line, shared_location};
use super::{PLOT_NAMES, Plot};
use crate::render::document::plots::{Caption, Panel, against_threshold};
use crate::render::document::{Block, Document, Style, Text, Tone};
use crate::render::power::{self, MAX_SHOWN, tests};
use crate::render::table::Align::{Left, Right};
use crate::render::table::Table;

const EXPLANATION: &str = "The plots show the size of Welch's t over the cycles, for each term alone, in the first set of \
    traces. A column has the largest of its samples and of the fixed secrets; at the second order, a pair stands at its \
    later sample. Only what a second set shows too is a finding.";

/// Gives nothing for a report with no leakage test.
pub fn page(report: &Report) -> Option<Document> {
    let scope = power::scope(report)?;
    let mut table = Table::new(&[("Scenario", Left), ("Step", Left), ("Power", Left), ("Findings", Right)]);
    let mut sections = Vec::new();
    for (number, (scenario, step, test)) in (1..).zip(tests(report)) {
        let badge = Text::new(Style::Badge(tone(test)), power::outcome(test));
        table.row([
            scenario.title().into(),
            step.name.clone().into(),
            badge,
            test.findings.len().to_string().into(),
        ]);
        let notes = power::notes(test)
            .map(|(kind, note)| Text::new(Style::Strong, kind).then_prose(&format!(" {note}")));
        let firmware = Text::new(Style::Strong, "firmware")
            .then(Style::Plain, format!(" for the {}, with SHA-256 ", scenario.device))
            .then(Style::Code, &scenario.firmware_sha256);
        sections.extend([
            Block::Heading(2, format!("{}, {}", scenario.title(), step.name)),
            Block::List(notes.chain([firmware]).collect()),
            Block::Figure(format!("{number}-{}", PLOT_NAMES[Plot::Power as usize]), panels(test)),
        ]);
        sections.extend(test.findings.iter().take(MAX_SHOWN).map(card));
        sections.extend(power::rest(test).map(|rest| {
            let line = |finding: &PowerFinding| {
                let place = shared_location(finding.moment.blamed());
                Text::prose(format!("{}: {}, in {place}", finding.term, power::label(finding)))
            };
            let list = Block::List(test.findings[MAX_SHOWN..].iter().map(line).collect());
            Block::Fold { summary: rest.into(), is_open: false, blocks: vec![list] }
        }));
    }
    let mut blocks =
        vec![outcome(report, scope), Block::Table(table), Block::Paragraph(Text::prose(EXPLANATION))];
    blocks.extend(sections);
    blocks.push(Block::Note(format!("Written by avrct {}.", env!("CARGO_PKG_VERSION")).into()));
    let names = crate::render::distinct(report.scenarios.iter().map(|scenario| scenario.name.as_str()));
    Some(Document { title: format!("Power report: {}", names.join(", ")), blocks })
}

fn tone(test: &LeakageTest) -> Tone {
    if test.verdict == PowerVerdict::Leak { Tone::Bad } else { Tone::Good }
}

fn outcome(report: &Report, scope: String) -> Block {
    let leaks = tests(report).filter(|(.., test)| test.verdict == PowerVerdict::Leak).count();
    let headline = Text::new(Style::Strong, if report.passed { "Passed:" } else { "Failed:" }).then(
        Style::Plain,
        format!(" a leak was found in {leaks} of {}.", counted(tests(report).count() as u64, "step")),
    );
    let errors =
        report.errors.iter().filter_map(|error| error.message.split(":\n").next()).map(str::to_owned);
    let remarks = report.scenarios.iter().flat_map(|scenario| {
        let failures = scenario.steps.iter().flat_map(|step| {
            step.failures.iter().map(|failure| format!("`{}`: {}", step.name, failure.message))
        });
        failures
            .chain(scenario.warnings.iter().cloned())
            .map(|remark| format!("{}, {remark}", scenario.title()))
    });
    let remarks: Vec<_> = errors.chain(remarks).map(Text::prose).collect();
    let mut blocks = vec![Block::Paragraph(headline)];
    blocks.extend((!remarks.is_empty()).then_some(Block::List(remarks)));
    blocks.push(Block::Note(scope.into()));
    Block::Card(if report.passed { Tone::Good } else { Tone::Bad }, blocks)
}

fn panels(test: &LeakageTest) -> Vec<Panel> {
    let panels = test.model.iter().zip(&test.curves).map(|(term, values)| {
        let is_confirmed = test.findings.iter().any(|finding| finding.term == *term);
        let caption = Caption {
            title: term.to_string(),
            subtitle: format!("|t| is at most {:.1}", values.iter().copied().fold(0.0, f64::max)),
            notes: Vec::new(),
            legend: vec![(Tone::Faint, format!("threshold, {:.2}", test.threshold))],
        };
        against_threshold(
            &caption,
            values,
            test.threshold,
            if is_confirmed { Tone::Bad } else { Tone::Doubtful },
            test.cycles,
        )
    });
    panels.collect()
}

fn card(finding: &PowerFinding) -> Block {
    let place = finding.moment.blamed();
    let line = shared_line(place).map(|line| format!("{line}:")).unwrap_or_default();
    let headline = Text::new(Style::Strong, line).then_prose(&format!(" {}", power::headline(finding)));
    let remarks = std::iter::once(power::label(finding))
        .chain(power::remarks(finding, shared_location))
        .chain([format!("to fix it: {}", power::help(finding))]);
    let listing = Some(excerpt(place)).filter(|lines| !lines.is_empty()).map(Block::Listing);
    let blocks =
        [Some(Block::Paragraph(headline)), listing, Some(Block::List(remarks.map(Text::prose).collect()))];
    Block::Card(Tone::Bad, blocks.into_iter().flatten().collect())
}
