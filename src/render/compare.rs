//! The variants of each scenario side by side.

use avrct_analyzer::base::text::thousands;
use avrct_analyzer::model::{Analysis, Kind, Report, ScenarioReport, StepReport, Verdict};
use indexmap::{IndexMap, IndexSet};

use super::table::Align::{Left, Right};
use super::table::Table;
use super::{BOLD, Sources, mean_cycles, paint, painted_verdict};

pub fn comparison(report: &Report) -> String {
    let mut sections = Vec::new();
    for variants in by_scenario(report) {
        sections.push(format!("{}: {}\n", paint(BOLD, &variants[0].name), super::setting(&variants[0])));
        sections.push(table(variants));
        sections.extend(super::change::by_function(variants));
        sections.extend([
            lengths(variants),
            assumptions(variants),
            variants.iter().map(super::text::warnings).collect(),
        ]);
    }
    sections.push(super::conclusion(report));
    sections.retain(|section| !section.is_empty());
    sections.join("\n")
}

fn lengths(variants: &[ScenarioReport]) -> String {
    let lines = by_step(variants).into_iter().flatten().flat_map(|(variant, step)| {
        let title = format!("{}, {}", variant_name(variant), step.name);
        step.by_length.iter().map(move |cost| format!("{title}: {}\n", super::runs::length_sentence(cost)))
    });
    lines.collect()
}

/// The variants of each scenario.
pub(super) fn by_scenario(report: &Report) -> impl Iterator<Item = &[ScenarioReport]> {
    report
        .scenarios
        .chunk_by(|a, b| a.invocation[0] == b.invocation[0] || a.compares_files && b.compares_files)
}

pub(super) fn variant_name(variant: &ScenarioReport) -> &str {
    variant.variant.as_ref().unwrap_or(&variant.name)
}

/// Every step of every variant, with the steps of one name together.
pub(super) fn by_step(variants: &[ScenarioReport]) -> Vec<Vec<(&ScenarioReport, &StepReport)>> {
    let mut groups: IndexMap<&str, Vec<_>> = IndexMap::new();
    for variant in variants {
        variant.steps.iter().for_each(|step| groups.entry(&step.name).or_default().push((variant, step)));
    }
    groups.into_values().collect()
}

pub(super) fn table(variants: &[ScenarioReport]) -> String {
    let verdict = |analysis: &Analysis| {
        painted_verdict(analysis.verdict)
            + &remark(analysis).map(|remark| format!(", {remark}")).unwrap_or_default()
    };
    let (table, sources) = side_by_side(variants, verdict);
    format!("{table}\n{}\n{}", table_notes(variants), sources.footnotes())
}

pub(super) fn side_by_side<Cell: From<String> + Default + PartialEq>(
    variants: &[ScenarioReport],
    verdict: impl Fn(&Analysis) -> Cell,
) -> (Table<Cell>, Sources<'_>) {
    let mut table = Table::new(&[
        ("Step", Left),
        ("Variant", Left),
        ("Device", Left),
        ("Cycles", Right),
        ("To best", Right),
        ("Flash", Right),
        ("RAM", Right),
        ("Stack", Right),
        ("Published", Right),
        ("Ours", Right),
        ("Verdict", Left),
    ]);
    let mut sources = Sources::default();
    let is_one_device = variants.iter().all(|variant| variant.device == variants[0].device);
    for group in by_step(variants) {
        let best = group.iter().map(|(_, step)| step.cycles.mean).fold(f64::INFINITY, f64::min);
        for (index, (variant, step)) in group.into_iter().enumerate() {
            let mut figures = step.published.iter().map(|published| {
                [
                    sources.cite(published),
                    format!("{:+.1} %", 100.0 * (step.cycles.mean / published.cycles as f64 - 1.0)),
                ]
            });
            let own = [
                if index == 0 { step.name.clone() } else { String::new() },
                variant_name(variant).to_owned(),
                if is_one_device { String::new() } else { variant.device.clone() },
                marked_cycles(step),
                format!("{:.2}x", step.cycles.mean / best),
                thousands(variant.total_flash_bytes),
                thousands(variant.total_ram_bytes),
                thousands(step.stack_bytes),
            ];
            let blank = own.clone().map(|_| String::new());
            let cells = own.into_iter().chain(figures.next().unwrap_or_default()).map(Cell::from);
            table.row(cells.chain([step.analysis.as_ref().map(&verdict).unwrap_or_default()]));
            for figure in figures {
                table.row(blank.clone().into_iter().chain(figure).chain([String::new()]).map(Cell::from));
            }
        }
    }
    (table, sources)
}

pub(super) fn table_notes(variants: &[ScenarioReport]) -> String {
    format!("Sizes are in bytes, the scenario's buffers included.{}", mean_note(variants))
}

/// Explains `marked_cycles`, if it marks any.
pub(super) fn mean_note(variants: &[ScenarioReport]) -> &'static str {
    let any_mean =
        variants.iter().flat_map(|variant| &variant.steps).any(|step| step.cycles.min != step.cycles.max);
    if any_mean { " ~ marks a mean over runs that differ." } else { "" }
}

pub(super) fn marked_cycles(step: &StepReport) -> String {
    format!("{}{}", if step.cycles.min == step.cycles.max { "" } else { "~" }, mean_cycles(step))
}

/// What a reader should know of a step that is constant-time.
pub(super) fn remark(analysis: &Analysis) -> Option<&'static str> {
    let has_addresses = analysis.findings.iter().any(|finding| finding.kind == Kind::Address);
    match analysis.verdict {
        Verdict::ConstantTime if analysis.secrets.is_empty() => Some("reads no secret"),
        Verdict::ConstantTime if has_addresses => Some("secret addresses"),
        _ => None,
    }
}

/// Each assumption once, with the variants that make it unless all do.
pub(super) fn assumptions(variants: &[ScenarioReport]) -> String {
    let mut makers: IndexMap<String, IndexSet<&str>> = IndexMap::new();
    for variant in variants {
        for step in &variant.steps {
            let caveats = || step.caveats.iter().map(ToString::to_string).collect();
            for assumption in
                step.analysis.as_ref().map_or_else(caveats, |analysis| analysis.assumptions.clone())
            {
                makers.entry(assumption).or_default().insert(variant_name(variant));
            }
        }
    }
    let lines = makers.into_iter().map(|(assumption, makers)| {
        if makers.len() == variants.len() {
            format!("  {assumption}\n")
        } else {
            format!("  {assumption} ({})\n", Vec::from_iter(makers).join(", "))
        }
    });
    let lines: String = lines.collect();
    if lines.is_empty() { lines } else { format!("Assumptions:\n{lines}") }
}
