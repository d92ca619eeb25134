//! What `power` and `tvla` print, and the words that every format has for their findings.

use std::io::{self, Write};

use annotate_snippets::{Group, Level, Renderer};
use avrct_analyzer::base::text::{counted, quoted_list, thousands};
use avrct_analyzer::model::event::EventKind;
use avrct_analyzer::model::power::{
    LeakageTest, Meeting, MetValue, Moment, PowerFinding, PowerVerdict, Term, UNCALIBRATED,
};
use avrct_analyzer::model::{Report, ScenarioReport, StepReport};
use avrct_analyzer::plan::Plan;
use avrct_analyzer::power::{Exported, Layout, Sampling};

use super::diagnostics::{callers, in_source};
use super::events::Field;
use super::{BAD, BOLD, DOUBTFUL, GOOD, PlaceNamer, paint, printable, shown_location};

/// Code without masks has a finding on most lines, and the first few tell the story.
pub(super) const MAX_SHOWN: usize = 5;

/// Each tested step.
pub(super) fn tests(report: &Report) -> impl Iterator<Item = (&ScenarioReport, &StepReport, &LeakageTest)> {
    let steps =
        report.scenarios.iter().flat_map(|scenario| scenario.steps.iter().map(move |step| (scenario, step)));
    steps.filter_map(|(scenario, step)| Some((scenario, step, step.power.as_ref()?)))
}

/// What a leakage test does not mean, if the report has one.
pub(super) fn scope(report: &Report) -> Option<String> {
    tests(report).next().map(|_| format!("{UNCALIBRATED}: only a measurement shows what a chip leaks."))
}

/// The report of `tvla`, up to its conclusion.
pub fn text(report: &Report) -> String {
    let mut sections = Vec::new();
    for scenario in &report.scenarios {
        let description = scenario.description.as_ref().map(|text| format!(": {text}")).unwrap_or_default();
        let title = paint(BOLD, scenario.title());
        sections.push(format!("{title}{description}\n{}, seed {}\n", scenario.device, scenario.seed));
        for (step, test) in scenario.steps.iter().filter_map(|step| Some((step, step.power.as_ref()?))) {
            let style = if test.verdict == PowerVerdict::Leak { BAD } else { GOOD };
            let notes = notes(test).map(|(kind, note)| format!("  {kind:8} {}\n", printable(&note)));
            let heading = format!("{}: {}\n", paint(BOLD, &step.name), paint(style, outcome(test)));
            sections.push(notes.fold(heading, |text, note| text + &note));
            sections.extend(findings(test));
        }
        sections.push(super::text::warnings(scenario));
    }
    sections.into_iter().filter(|section| !section.is_empty()).map(|section| section + "\n").collect()
}

pub(super) fn outcome(test: &LeakageTest) -> String {
    let verdict = if test.verdict == PowerVerdict::Leak { "leak" } else { "none found" };
    format!("{verdict}, in this model, with {}", counted(test.traces, "trace"))
}

/// How a test was made, each with a word for its kind.
pub(super) fn notes(test: &LeakageTest) -> impl Iterator<Item = (&'static str, String)> {
    let order = if test.order == 1 { "first order" } else { "first and second order" };
    let size = format!("at most {:.1} in size, against a threshold of {:.2}", test.max_t, test.threshold);
    let samples = counted(test.samples, "sample");
    let hint =
        if test.verdict == PowerVerdict::Leak { "; give `mask = true` to one that is a mask" } else { "" };
    let inputs = [
        ("secrets", &test.secrets, "fixed against random".to_owned()),
        ("fresh", &test.fresh, "new in every trace".to_owned()),
        ("public", &test.held, format!("the same in every trace{hint}")),
    ];
    let inputs = inputs.into_iter().filter(|(_, names, _)| !names.is_empty());
    [("model", format!("{}; {samples}, {order}", model(&test.model, test.noise))), ("t", size)]
        .into_iter()
        .chain(inputs.map(|(kind, names, role)| (kind, format!("{}: {role}", quoted_list(names)))))
}

fn model(terms: &[Term], noise: f64) -> String {
    let terms = terms.iter().map(Term::to_string).collect::<Vec<_>>().join(", ");
    if noise > 0.0 { format!("{terms}, with noise of {noise}") } else { terms }
}

/// The first findings in their source, and a count of the rest.
pub(super) fn findings(test: &LeakageTest) -> Vec<String> {
    let shown = test.findings.iter().take(MAX_SHOWN).map(|finding| {
        let title = Level::ERROR.primary_title(printable(&headline(finding))).id(finding.term.to_string());
        let group = in_source(Group::with_title(title), finding.moment.blamed(), printable(&label(finding)))
            .elements(remarks(finding, shown_location).map(|note| Level::NOTE.message(printable(&note))))
            .element(Level::HELP.message(help(finding)));
        Renderer::styled().render(&[group]) + "\n"
    });
    shown.chain(rest(test).map(|rest| format!("{rest}; --json lists them\n"))).collect()
}

/// What follows the first [`MAX_SHOWN`] findings.
pub(super) fn rest(test: &LeakageTest) -> Option<String> {
    let more = test.findings.len().checked_sub(MAX_SHOWN).filter(|&more| more > 0)?;
    Some(format!("and {}", counted(more as u64, "more finding")))
}

pub(super) fn headline(finding: &PowerFinding) -> String {
    let subject = match finding.term {
        Term::Weight => "the weight of a value",
        Term::Overwrite => "an overwrite",
        Term::Bus => "a change on the bus",
        Term::Neighbour => "a pair of registers",
    };
    let order = if finding.with.is_some() { ", at the second order" } else { "" };
    format!("{subject} in `{}` depends on a secret{order}", finding.moment.place.location.function)
}

fn when(moment: &Moment) -> String {
    format!("`{}` at {:#06x}, on cycle {}", moment.instruction, moment.place.pc, thousands(moment.cycle))
}

pub(super) fn label(finding: &PowerFinding) -> String {
    let others =
        if finding.count > 1 { format!(" and {} more", thousands(finding.count - 1)) } else { String::new() };
    when(&finding.moment) + if finding.with.is_none() { &others } else { "" }
}

/// Which values met, and how sure that is.
pub(super) fn remarks(finding: &PowerFinding, name: PlaceNamer) -> impl Iterator<Item = String> {
    let meetings = move |moment: &Moment| {
        moment.meetings.iter().map(|met| meeting(met, moment, name)).collect::<Vec<_>>()
    };
    let partner = finding.with.iter().flat_map(move |other| {
        if other.sample == finding.moment.sample {
            return vec!["the variance of this one sample differs".to_owned()];
        }
        let place = format!("together with {}, in {}", when(other), name(other.blamed()));
        [vec![place], meetings(other)].concat()
    });
    let sureness = format!("t is {:.1}, and {:.1} in a second set", finding.t, finding.confirming_t);
    meetings(&finding.moment)
        .into_iter()
        .chain(partner)
        .chain([sureness])
        .chain(callers(&finding.moment.callers, name))
}

fn meeting(Meeting { at, values }: &Meeting, moment: &Moment, name: PlaceNamer) -> String {
    let value = |MetValue { what, from }: &MetValue| match from {
        Some(from) if from.pc == moment.place.pc => what.clone(),
        Some(from) => match (&from.location, &moment.place.location) {
            (there, here) if there.line.is_none() || there.path != here.path => {
                format!("{what} (from {:#06x} in {})", from.pc, name(there))
            }
            (there, _) => format!("{what} (from line {})", there.line.unwrap_or_default()),
        },
        None => what.clone(),
    };
    let place = if at.contains("bus") { "on" } else { "in" };
    format!("{place} {at}: {}", values.iter().map(value).collect::<Vec<_>>().join(" meets "))
}

pub(super) fn help(finding: &PowerFinding) -> &'static str {
    if finding.with.is_some() {
        "two shares resist only the first order; the second needs three"
    } else {
        remedy(finding.term)
    }
}

pub(super) fn remedy(term: Term) -> &'static str {
    match term {
        Term::Weight => "keep the value in shares, and add a fresh mask before two shares are combined",
        Term::Overwrite => "if both are shares, clear the register or the cell between them",
        Term::Bus => "if both are shares, load or store something unrelated between them",
        Term::Neighbour => "if both are shares, keep them in different pairs of registers",
    }
}

/// What `power` says when it has written its files.
pub fn export(plan: &Plan, step: &str, sampling: &Sampling, exported: &Exported, files: &[String]) -> String {
    let title = paint(BOLD, printable(&format!("{}, {step}", plan.scenario.title())));
    let written: String = files.iter().map(|file| format!("wrote {}\n", printable(file))).collect();
    format!(
        "{title}: {} of {} ({})\n{written}{UNCALIBRATED}.\n",
        counted(plan.runs, "trace"),
        counted(exported.samples as u64, "sample"),
        model(&sampling.model, sampling.noise),
    )
}

pub fn export_warnings(exported: &Exported) -> String {
    exported
        .warnings
        .iter()
        .map(|warning| format!("{}: {}\n", paint(DOUBTFUL, "warning"), printable(warning)))
        .collect()
}

/// samples.csv: a row for each sample.
pub fn samples(Layout { stretches, listed }: &Layout, output: &mut dyn Write) -> io::Result<()> {
    writeln!(output, "sample,cycle,pc,instruction,function,file,line")?;
    for (stretch, number) in stretches {
        let listed = &listed[*number];
        let columns = format!(
            "{:#06x},{},{},{},{}",
            stretch.pc,
            Field(if stretch.kind == EventKind::Interrupt { "(interrupt)" } else { &listed.instruction }),
            Field(listed.innermost()),
            Field(listed.file.as_deref().unwrap_or_default()),
            listed.line.map(|line| line.to_string()).unwrap_or_default(),
        );
        for (sample, cycle) in (stretch.sample..).zip(stretch.cycles.clone()) {
            writeln!(output, "{sample},{cycle},{columns}")?;
        }
    }
    Ok(())
}
