//! What the steps cost: against each other, the published figures and flash, and where.

use avrct_analyzer::base::text::thousands;
use avrct_analyzer::model::{Breakdown, FunctionCycles, LineCycles, ScenarioReport, StepReport, Verdict};

use super::{Part, Plot, badge_with_remark, tone, verdict_name, verdict_of};
use crate::render::compare::{self, by_step, marked_cycles, variant_name};
use crate::render::document::plots::{self, Bar, Caption, Panel, Point};
use crate::render::document::{Block, Style, Text, Tone};
use crate::render::{PUBLISHED, text};

/// A profile shows this many bars, and sums up the rest.
const PROFILE_BARS: usize = 7;

/// One step of each variant.
type Group<'a> = [(&'a ScenarioReport, &'a StepReport)];

pub fn cycles(part: &Part) -> Vec<Block> {
    let ((table, sources), sizes) = match part.variants {
        [only] => (text::summary(only, badge_with_remark), text::sizes(only) + "."),
        variants => (compare::side_by_side(variants, badge_with_remark), compare::table_notes(variants)),
    };
    let panels = by_step(part.variants).iter().filter_map(|group| ranking(part, group)).collect();
    let has_published = part.steps().any(|(_, step)| !step.published.is_empty());
    let grey = if has_published { ", with the published figures in grey" } else { "" };
    let mut blocks = part.figure(Plot::Cycles, &format!("Each step from the fastest down{grey}."), panels);
    blocks.extend([Block::Table(table), Block::Note(sizes.into())]);
    blocks.extend(part.estimate().map(|estimate| Block::Note(format!("{estimate}.").into())));
    let cited: Vec<_> = sources.numbered().collect();
    blocks.extend(
        (!cited.is_empty()).then(|| Block::Note(format!("{PUBLISHED} {}.", cited.join("; ")).into())),
    );
    blocks
}

/// `None` if there is nothing to compare with.
fn ranking(part: &Part, group: &Group) -> Option<Panel> {
    let bar = |(variant, step): &(&ScenarioReport, &StepReport)| Bar {
        label: variant_name(variant).into(),
        value: step.cycles.mean,
        shown: marked_cycles(step),
        tone: tone(verdict_of(step)),
    };
    let (mut bars, mut legend): (Vec<_>, _) = (group.iter().map(bar).collect(), legend(group));
    for figure in group.iter().flat_map(|(_, step)| &step.published) {
        let (label, value) = (figure.source.clone(), figure.cycles as f64);
        if !bars[group.len()..].iter().any(|bar| bar.value == value) {
            bars.push(Bar { label, value, shown: thousands(figure.cycles), tone: Tone::Faint });
        }
    }
    legend.extend((bars.len() > group.len()).then(|| (Tone::Faint, "published".into())));
    bars.sort_by(|a, b| a.value.total_cmp(&b.value));
    let method = if part.estimate().is_some() { "estimated" } else { "simulated" };
    let unit =
        if bars.len() > group.len() { format!("cycles, ours {method}") } else { format!("{method} cycles") };
    let subtitle = format!("{}: {unit}", group[0].0.name);
    let caption = Caption { title: group[0].1.name.clone(), subtitle, legend, ..Caption::default() };
    (bars.len() > 1).then(|| plots::bars(&caption, &bars))
}

pub fn against_flash(part: &Part) -> Vec<Block> {
    let groups = by_step(part.variants);
    let panels = groups.iter().filter(|group| group.len() > 1).map(|group| {
        let points = group.iter().map(|(variant, step)| Point {
            label: variant_name(variant).into(),
            x: variant.total_flash_bytes.into(),
            y: step.cycles.mean,
            tone: tone(verdict_of(step)),
        });
        let subtitle = format!("{} (log scale) against bytes of flash", part.unit());
        let caption =
            Caption { title: group[0].1.name.clone(), subtitle, legend: legend(group), ..Caption::default() };
        plots::scatter(&caption, &points.collect::<Vec<_>>())
    });
    part.figure(
        Plot::Flash,
        "Lower is faster, and further left is smaller. Flash is a variant's whole image, with all its steps.",
        panels.collect(),
    )
}

fn legend(group: &Group) -> Vec<(Tone, String)> {
    let verdicts = [Some(Verdict::ConstantTime), Some(Verdict::Leak), Some(Verdict::Unproven), None];
    let used =
        verdicts.into_iter().filter(|&verdict| group.iter().any(|(_, step)| verdict_of(step) == verdict));
    used.map(|verdict| (tone(verdict), verdict_name(verdict))).collect()
}

/// The first variant in detail, and the others by function.
pub fn profile(part: &Part) -> Vec<Block> {
    let first = &part.variants[0];
    let in_detail = first.steps.iter().zip(&first.breakdowns).flat_map(|(step, breakdown)| {
        let Breakdown { lines, classes, .. } = breakdown;
        let title = part.title(first, step);
        [
            by_function(part, &title, &step.functions),
            Some(shares(
                part,
                &title,
                "source line",
                lines.iter().map(|line| (line_name(line), line.cost.cycles)),
            )),
            Some(shares(
                part,
                &title,
                "instruction class",
                classes.iter().map(|class| (class.class.clone(), class.cost.cycles)),
            )),
        ]
    });
    let explanation = "Each step's whole call in the first run. A function's share leaves out what it calls.";
    let mut blocks = part.figure(Plot::Profile, explanation, in_detail.flatten().collect());
    let others = part.steps().skip(first.breakdowns.len());
    let others =
        others.filter_map(|(variant, step)| by_function(part, &part.title(variant, step), &step.functions));
    let others = part.figure(
        Plot::OtherProfiles,
        "A report of one variant, with `--variant`, also has its lines and classes.",
        others.collect(),
    );
    let summary = Text::new(Style::Strong, "The other variants, by function");
    blocks.extend((!others.is_empty()).then_some(Block::Fold { summary, is_open: false, blocks: others }));
    blocks
}

fn by_function(part: &Part, title: &str, functions: &[FunctionCycles]) -> Option<Panel> {
    let costs = functions.iter().map(|function| (function.name.clone(), function.self_cycles));
    (functions.len() > 1).then(|| shares(part, title, "function", costs))
}

fn line_name(line: &LineCycles) -> String {
    let file = line.file.as_ref().and_then(|file| std::path::Path::new(file).file_name());
    file.zip(line.line)
        .map_or_else(|| line.function.clone(), |(file, number)| format!("{}:{number}", file.display()))
}

/// `costs` has the costliest first.
fn shares(part: &Part, title: &str, by: &str, costs: impl Iterator<Item = (String, u64)>) -> Panel {
    let costs: Vec<_> = costs.collect();
    let sum = |costs: &[(String, u64)]| costs.iter().map(|(_, cycles)| cycles).sum::<u64>();
    let all = sum(&costs);
    let bar = |label, cycles: u64, tone| {
        let shown = format!("{:.1} %", 100.0 * cycles as f64 / all.max(1) as f64);
        Bar { label, value: cycles as f64, shown, tone }
    };
    let (shown, rest) =
        costs.split_at(if costs.len() > PROFILE_BARS + 1 { PROFILE_BARS } else { costs.len() });
    let mut bars: Vec<_> =
        shown.iter().map(|(name, cycles)| bar(name.clone(), *cycles, Tone::Plain)).collect();
    bars.extend((!rest.is_empty()).then(|| bar(format!("{} more", rest.len()), sum(rest), Tone::Faint)));
    let subtitle = format!("{} {}, by {by}", thousands(all), part.unit());
    plots::bars(&Caption { title: title.into(), subtitle, ..Caption::default() }, &bars)
}
