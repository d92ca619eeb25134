//! Findings in their source, witnesses, and what each verdict takes on trust.

use avrct_analyzer::base::Location;
use avrct_analyzer::base::text::{counted, thousands};
use avrct_analyzer::model::causes::{Cause, Causes};
use avrct_analyzer::model::{Analysis, Finding, ScenarioReport, StepReport, Timing, causes};

use super::{Part, badge};
use crate::render::diagnostics::{following_title, instruction_label, listed, notes};
use crate::render::document::{Block, SourceLine, Style, Text, Tone};
use crate::render::text::{analysis_notes, needs_attention, secrets_read};
use crate::render::{location_with, replay_command};

/// The source lines shown on each side of a finding.
const CONTEXT: u32 = 2;
/// Steps that passed show their findings at once only if they have this few in all.
const MAX_UNFOLDED: usize = 3;

fn analyzed<'a>(
    part: &Part<'a>,
) -> impl Iterator<Item = (&'a ScenarioReport, &'a StepReport, &'a Analysis)> + use<'a> {
    part.steps().filter_map(|(variant, step)| Some((variant, step, step.analysis.as_ref()?)))
}

fn notable(analysis: &Analysis) -> impl Iterator<Item = &Finding> {
    analysis.findings.iter().filter(|finding| needs_attention(finding))
}

pub fn findings(part: &Part) -> Vec<Block> {
    let are_few = analyzed(part).flat_map(|(.., analysis)| notable(analysis)).count() <= MAX_UNFOLDED;
    let folds = analyzed(part).filter_map(|(variant, step, analysis)| {
        let count = counted(Some(notable(analysis).count() as u64).filter(|&count| count > 0)?, "finding");
        let Causes { shown, following } = causes::group(notable(analysis));
        let mut blocks: Vec<_> = shown.iter().map(card).collect();
        if !following.is_empty() {
            let list = Block::List(listed(&following, shared_location).map(Text::prose).collect());
            blocks.push(Block::Fold {
                summary: following_title(&following).into(),
                is_open: false,
                blocks: vec![list],
            });
        }
        if let Some(witness @ [first, second]) = &analysis.witness {
            let cycles = format!(
                " two secrets that take {} and {} {}",
                thousands(first.cycles),
                thousands(second.cycles),
                part.unit()
            );
            let commands = witness.each_ref().map(|side| replay_command(variant, side)).join("\n");
            let summary = Text::new(Style::Strong, "Witness:").then(Style::Plain, cycles);
            blocks.push(Block::Fold {
                summary,
                is_open: !step.passed,
                blocks: vec![Block::Commands(commands)],
            });
        }
        let summary = summary(part, variant, step, analysis).then(Style::Plain, format!(": {count}"));
        Some(Block::Fold { summary, is_open: are_few || !step.passed, blocks })
    });
    folds.collect()
}

pub fn premises(part: &Part) -> Vec<Block> {
    let is_alone = part.variants.len() == 1;
    let folds = analyzed(part).filter_map(|(variant, step, analysis)| {
        let notes = analysis_notes(analysis, shared_location);
        let notes = notes.map(|(kind, note)| Text::new(Style::Strong, kind).then_prose(&format!(" {note}")));
        let notes: Vec<_> = notes.collect();
        let summary =
            summary(part, variant, step, analysis).then_prose(&format!(": {}", secrets_read(analysis)));
        if notes.is_empty() {
            return is_alone
                .then(|| Block::Paragraph(summary.then(Style::Plain, ", and assumes nothing more.")));
        }
        let summary = summary.then(Style::Plain, format!("; {}", counted(notes.len() as u64, "note")));
        Some(Block::Fold { summary, is_open: is_alone, blocks: vec![Block::List(notes)] })
    });
    // A step with no verdict can still have been counted inexactly.
    let caveats = part.steps().filter(|(_, step)| step.analysis.is_none()).flat_map(|(variant, step)| {
        let title = part.title(variant, step);
        step.caveats.iter().map(move |caveat| {
            Block::Paragraph(Text::new(Style::Strong, &title).then_prose(&format!(": {caveat}")))
        })
    });
    folds.chain(caveats).collect()
}

fn summary(part: &Part, variant: &ScenarioReport, step: &StepReport, analysis: &Analysis) -> Text {
    badge(Some(analysis.verdict)).then(Style::Plain, " ").then(Style::Strong, part.title(variant, step))
}

fn card(Cause { finding, alike }: &Cause) -> Block {
    let tone = if finding.fails || finding.timing == Timing::Varies { Tone::Bad } else { Tone::Doubtful };
    let place = finding.blamed();
    let line = shared_line(place).map(|line| format!("{line}: ")).unwrap_or_default();
    let headline = Text::new(Style::Strong, line.trim_end()).then_prose(&format!(" {}", finding.headline()));
    let lines = excerpt(place);
    let remarks = std::iter::once(instruction_label(finding))
        .chain(notes(finding, shared_location))
        .chain(listed(alike, shared_location))
        .chain(finding.help.iter().map(|help| format!("to fix it: {help}")));
    let mut blocks = vec![Block::Paragraph(headline)];
    blocks.extend((!lines.is_empty()).then_some(Block::Listing(lines)));
    blocks.push(Block::List(remarks.map(Text::prose).collect()));
    Block::Card(tone, blocks)
}

/// The line and its neighbours, without the indentation that they share.
pub(super) fn excerpt(location: &Location) -> Vec<SourceLine> {
    let numbers = location
        .line
        .into_iter()
        .flat_map(|line| line.saturating_sub(CONTEXT)..=line.saturating_add(CONTEXT));
    let read = |number| {
        let text = Location { line: Some(number), ..location.clone() }.source_line()?.replace('\t', "    ");
        Some(SourceLine { number, text: text.trim_end().into(), is_marked: location.line == Some(number) })
    };
    let mut lines: Vec<_> = numbers.filter_map(read).collect();
    let written = lines.iter().filter(|line| !line.text.is_empty());
    let indent =
        written.map(|line| line.text.len() - line.text.trim_start_matches(' ').len()).min().unwrap_or(0);
    lines.iter_mut().for_each(|line| _ = line.text.drain(..indent.min(line.text.len())));
    lines
}

/// `file:line` as seen from the scenario, since the reader is not in the folder where the command ran.
pub(super) fn shared_line(location: &Location) -> Option<String> {
    let built_in =
        crate::builtin::project_path(location.path.as_ref()?).map(|path| path.display().to_string());
    Some(format!("{}:{}", built_in.or_else(|| location.file.clone())?, location.line?))
}

pub(super) fn shared_location(location: &Location) -> String {
    location_with(location, shared_line(location))
}
