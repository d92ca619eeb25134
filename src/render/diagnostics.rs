//! Errors, faults and findings, shown in their source as a compiler would.

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use avrct_analyzer::Error;
use avrct_analyzer::base::Location;
use avrct_analyzer::base::text::counted;
use avrct_analyzer::model::Kind;
use avrct_analyzer::model::causes::{Cause, Causes};
use avrct_analyzer::model::{Finding, Timing, causes};

use super::{PlaceNamer, shown_location, shown_path};

/// A deep recursion would otherwise fill the screen.
const MAX_CALLERS: usize = 16;
const MAX_LISTED: usize = 12;

pub fn error(error: &Error) -> String {
    let (group, help) = match error {
        Error::Input(error) => {
            let mut group = Group::with_title(Level::ERROR.primary_title(&error.message));
            if let Some(place) = &error.place {
                let end = place.span.end.min(place.text.len());
                let annotation = AnnotationKind::Primary.span(place.span.start.min(end)..end);
                group = group.element(Snippet::source(&*place.text).path(&place.file).annotation(annotation));
            }
            // A compiler's own words keep their layout.
            if let Some(output) = &error.output {
                let help = error.help.iter().map(|help| format!("\nhelp: {help}"));
                return format!(
                    "{}\n{output}{}",
                    Renderer::styled().render(&[group]),
                    help.collect::<String>()
                );
            }
            (group, &error.help)
        }
        Error::Fault(fault) => {
            let instruction = fault.instruction.as_ref().map(|text| format!("`{text}` ")).unwrap_or_default();
            let what = format!("{instruction}at {:#06x} in `{}`", fault.pc, fault.stack[0].function);
            let shown = fault.stack.iter().position(|location| location.line.is_some()).unwrap_or(0);
            let group = in_source(
                Group::with_title(Level::ERROR.primary_title(&fault.message)),
                &fault.stack[shown],
                what,
            );
            (
                group.elements(
                    callers(&fault.stack[1..], shown_location).map(|note| Level::NOTE.message(note)),
                ),
                &fault.help,
            )
        }
    };
    Renderer::styled().render(&[group.elements(help.iter().map(|help| Level::HELP.message(help)))])
}

/// Each cause in its source, and then a list of the findings that may only follow from those.
pub(super) fn findings<'a>(findings: impl Iterator<Item = &'a Finding>) -> Vec<String> {
    let Causes { shown, following } = causes::group(findings);
    let rest = following.first().map(|first| {
        let level = if first.fails { Level::ERROR } else { Level::WARNING };
        let title = Group::with_title(level.primary_title(following_title(&following)));
        let notes = listed(&following, shown_location).map(|note| Level::NOTE.message(note));
        Renderer::styled().render(&[title.elements(notes)]) + "\n"
    });
    shown.iter().map(cause).chain(rest).collect()
}

fn cause(Cause { finding, alike }: &Cause) -> String {
    let level = if finding.fails { Level::ERROR } else { Level::WARNING };
    let title = Group::with_title(level.primary_title(finding.headline()).id(finding.kind.to_string()));
    let notes = notes(finding, shown_location).chain(listed(alike, shown_location));
    let group = in_source(title, finding.blamed(), instruction_label(finding))
        .elements(notes.map(|note| Level::NOTE.message(note)))
        .elements(finding.help.iter().map(|help| Level::HELP.message(help)));
    Renderer::styled().render(&[group]) + "\n"
}

pub(super) fn following_title(following: &[&Finding]) -> String {
    format!(
        "{} with no witness may follow from the leaks above",
        counted(following.len() as u64, "more finding")
    )
}

/// A line for each finding that is not shown in full.
pub(super) fn listed<'a>(
    findings: &'a [&Finding],
    name: PlaceNamer,
) -> impl Iterator<Item = String> + use<'a> {
    let lines = findings.iter().take(MAX_LISTED).map(move |finding| {
        let what = if finding.blamed_caller.is_some() { "a call" } else { finding.subject };
        format!("also {what} in {} ({})", name(finding.blamed()), finding.timing)
    });
    let more = findings.len().checked_sub(MAX_LISTED).filter(|&more| more > 0);
    lines.chain(more.map(|more| format!("and {}; --json lists them", counted(more as u64, "more finding"))))
}

pub(super) fn instruction_label(finding: &Finding) -> String {
    let inside = finding
        .blamed_caller
        .map(|_| format!(" in `{}`", finding.place.location.function))
        .unwrap_or_default();
    format!(
        "`{}` at {:#06x}{inside}, run {}",
        finding.instruction,
        finding.place.pc,
        counted(finding.count, "time")
    )
}

pub(super) fn notes<'a>(finding: &'a Finding, name: PlaceNamer) -> impl Iterator<Item = String> + use<'a> {
    let timing = match finding.timing {
        _ if finding.kind == Kind::Residue => "denied",
        Timing::Varies => "the time varies",
        Timing::Unknown => "not proved",
        Timing::Uniform => "uniform, but denied",
    };
    std::iter::once(format!("{timing}: {}", finding.detail))
        .chain(callers(&finding.callers, name))
        .chain(finding.tolerated.then(|| "the baseline tolerates it".to_owned()))
}

fn callers(callers: &[Location], name: PlaceNamer) -> impl Iterator<Item = String> {
    let more = callers
        .len()
        .checked_sub(MAX_CALLERS)
        .filter(|&more| more > 0)
        .map(|more| format!("and {}", counted(more as u64, "more call")));
    callers.iter().take(MAX_CALLERS).map(move |caller| format!("called from {}", name(caller))).chain(more)
}

/// Adds the source line with `label` under it, or as much of that as is known.
fn in_source<'a>(group: Group<'a>, location: &Location, label: String) -> Group<'a> {
    let Some((path, line)) = location.path.as_ref().zip(location.line) else {
        return group.element(Level::NOTE.message(label));
    };
    let Some(text) = location.source_line() else {
        return group
            .element(Origin::path(shown_path(path)).line(line as usize))
            .element(Level::NOTE.message(label));
    };
    let (indent, end) = (text.len() - text.trim_start().len(), text.trim_end().len());
    let column = location
        .column
        .map(|column| column as usize - 1)
        .filter(|&column| column < end && text.is_char_boundary(column));
    let span = column.unwrap_or(indent).min(end)..end;
    let snippet = Snippet::source(text).line_start(line as usize).path(shown_path(path));
    group.element(snippet.annotation(AnnotationKind::Primary.span(span).label(label)))
}
