//! The top of the page: whether the gates passed, and every verdict.

use std::collections::HashMap;

use avrct_analyzer::base::text::counted;
use avrct_analyzer::model::{Report, ScenarioReport, StepReport, Verdict};

use super::{Part, badge, badge_with_remark, tone, verdict_name, verdict_of};
use crate::render::compare::{by_step, marked_cycles, mean_note, variant_name};
use crate::render::document::{Block, Style, Text, Tone};
use crate::render::duration;
use crate::render::table::Align::{Left, Right};
use crate::render::table::Table;
use crate::render::text::short_compiler;
use crate::render::{SCOPE, distinct, setting};

pub fn overview(report: &Report, parts: &[Part]) -> Vec<Block> {
    let mut blocks = vec![outcome(report, parts), Block::Heading(2, "Verdicts".into())];
    for part in parts {
        let first = &part.variants[0];
        blocks.extend(part.number.map(|_| Block::Heading(3, first.name.clone())));
        let lone_description = first.description.as_ref().filter(|_| part.variants.len() == 1);
        let descriptions = distinct(first.scenario_description.iter().chain(lone_description).cloned());
        blocks.extend(descriptions.into_iter().map(|description| Block::Paragraph(description.into())));
        blocks.push(Block::Table(if part.variants.len() > 1 {
            by_variant(part)
        } else {
            by_step_alone(first)
        }));
        let settings = distinct(part.variants.iter().map(|variant| {
            setting(variant)
                + &variant
                    .compiler
                    .as_ref()
                    .map(|name| format!(", {}", short_compiler(name)))
                    .unwrap_or_default()
        }));
        let means = mean_note(part.variants);
        blocks.push(Block::Note(format!("Simulated on the {}.{means}", settings.join("; on the ")).into()));
        blocks.push(firmware(part));
        let estimate = part.estimate().map(|estimate| format!("{estimate}."));
        let warnings = part.variants.iter().flat_map(|variant| {
            variant.warnings.iter().map(|warning| format!("{}: {warning}", variant.title()))
        });
        let cautions: Vec<_> = estimate
            .into_iter()
            .chain(warnings)
            .map(|caution| Block::Paragraph(Text::prose(caution)))
            .collect();
        blocks.extend((!cautions.is_empty()).then_some(Block::Card(Tone::Doubtful, cautions)));
    }
    let meanings = [
        (
            Verdict::ConstantTime,
            " is proved: no secret changes the cycles, except through what the step releases.",
        ),
        (Verdict::Leak, " is shown: two secrets take different cycles."),
        (Verdict::Unproven, " is neither."),
    ];
    let legend = meanings.into_iter().fold(Text::default(), |text, (verdict, meaning)| {
        text.then(Style::Strong, verdict).then(Style::Plain, format!("{meaning} "))
    });
    blocks.push(Block::Note(legend.then(Style::Plain, SCOPE)));
    blocks
}

/// What a reader needs to tell whether the verdicts are about the binary in hand.
fn firmware(part: &Part) -> Block {
    let line = |variant: &ScenarioReport| {
        let name = variant.variant.as_ref().map(|name| format!("{name}: ")).unwrap_or_default();
        let compiler = variant.compiler.as_deref().map_or("an unknown compiler".into(), short_compiler);
        Text::from(format!("{name}SHA-256 "))
            .then(Style::Code, &variant.firmware_sha256)
            .then(Style::Plain, format!(", built by {compiler}"))
            .then(Style::Plain, if variant.flags.is_empty() { "" } else { " with " })
            .then(Style::Code, variant.flags.join(" "))
    };
    Block::Fold {
        summary: Text::new(Style::Plain, "The firmware"),
        is_open: part.variants.len() == 1,
        blocks: vec![Block::List(part.variants.iter().map(line).collect())],
    }
}

fn outcome(report: &Report, parts: &[Part]) -> Block {
    let steps = || parts.iter().flat_map(Part::steps);
    let (all, failed) =
        (counted(steps().count() as u64, "step"), steps().filter(|(_, step)| !step.passed).count());
    let mut headline = if report.passed {
        Text::new(Style::Strong, "Passed:").then(Style::Plain, format!(" {all}."))
    } else {
        let incomplete = if report.errors.is_empty() { "" } else { ", and not everything could be run" };
        Text::new(Style::Strong, "Failed:").then(Style::Plain, format!(" {failed} of {all}{incomplete}."))
    };
    for verdict in [Some(Verdict::ConstantTime), Some(Verdict::Leak), Some(Verdict::Unproven), None] {
        let count = steps().filter(|(_, step)| verdict_of(step) == verdict).count();
        if count > 0 {
            let words = format!("{count} {}", verdict_name(verdict));
            headline = headline.then(Style::Plain, " ").then(Style::Badge(tone(verdict)), words);
        }
    }
    let failures = steps().flat_map(|(variant, step)| {
        let place =
            Text::new(Style::Strong, format!("{}, {}:", variant.title(), step.name)).then(Style::Plain, " ");
        step.failures.iter().map(move |failure| place.clone().then_prose(&failure.message))
    });
    // A compiler's own words, which follow the first line, are for the terminal.
    let errors = report.errors.iter().filter_map(|error| error.message.split(":\n").next());
    let failures = errors.map(Text::prose).chain(failures);
    let mut blocks = vec![Block::Paragraph(headline)];
    blocks.extend((!report.passed).then(|| Block::List(failures.collect())));
    let is_excused = |step: &StepReport| {
        step.passed && verdict_of(step).is_some_and(|verdict| verdict != Verdict::ConstantTime)
    };
    let excused = steps().filter(|(_, step)| is_excused(step)).count() as u64;
    if excused > 0 {
        let note = format!(
            "The scenario or a baseline allows {} not to be constant-time.",
            counted(excused, "step")
        );
        blocks.push(Block::Note(note.into()));
    }
    let tone = match excused {
        _ if !report.passed => Tone::Bad,
        0 => Tone::Good,
        _ => Tone::Doubtful,
    };
    Block::Card(tone, blocks)
}

fn by_variant(part: &Part) -> Table<Text> {
    let groups = by_step(part.variants);
    let steps = groups.iter().map(|group| (group[0].1.name.as_str(), Left));
    let mut table = Table::new(
        &std::iter::once(("Variant", Left)).chain(steps).chain([("Design", Left)]).collect::<Vec<_>>(),
    );
    for variant in part.variants {
        let steps: HashMap<_, _> = variant.steps.iter().map(|step| (&step.name, step)).collect();
        let cells = groups.iter().map(|group| {
            let step = steps.get(&group[0].1.name);
            step.map(|step| {
                let cycles = format!("{} {}", marked_cycles(step), part.unit());
                qualified_badge(step).then(Style::Aside, cycles)
            })
        });
        let design =
            variant.description.as_ref().filter(|_| variant.description != variant.scenario_description);
        let design = design.map(|design| Text::new(Style::Aside, design));
        table.row(
            std::iter::once(Some(Text::new(Style::Strong, variant_name(variant))))
                .chain(cells)
                .chain([design])
                .map(Option::unwrap_or_default),
        );
    }
    table
}

fn by_step_alone(scenario: &ScenarioReport) -> Table<Text> {
    let mut table = Table::new(&[("Step", Left), ("Verdict", Left), ("Cycles", Right), ("Time", Right)]);
    for step in &scenario.steps {
        table.row([
            Text::new(Style::Strong, &step.name),
            qualified_badge(step),
            marked_cycles(step).into(),
            duration(step.cycles.mean, scenario.clock_hz).into(),
        ]);
    }
    table
}

fn qualified_badge(step: &StepReport) -> Text {
    step.analysis.as_ref().map_or_else(|| badge(None), badge_with_remark)
}
