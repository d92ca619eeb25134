//! Tables of measured figures, and the check that a page of the manual has today's.

use avrct_analyzer::base::text::thousands;
use avrct_analyzer::check::{Options, check_agreement, evaluate};
use avrct_analyzer::model::{Kind, ScenarioReport, StepReport, Verdict};
use avrct_analyzer::plan::{Overrides, Plan};
use avrct_analyzer::scenario::Scenario;
use rayon::prelude::*;

use super::repository;

/// What `avrct check` reports on the variants of a scenario.
pub fn check_variants(variants: &[Scenario]) -> Vec<ScenarioReport> {
    let check =
        |scenario| evaluate(&Plan::new(scenario, &Overrides::default()).unwrap(), Options::CHECK).unwrap();
    let mut reports: Vec<_> = variants.par_iter().map(check).collect();
    check_agreement(&mut reports);
    reports
}

fn has_secret_addresses(step: &StepReport) -> bool {
    step.analysis.as_ref().unwrap().findings.iter().any(|finding| finding.kind == Kind::Address)
}

pub fn verdict(step: &StepReport) -> &'static str {
    match step.analysis.as_ref().unwrap().verdict {
        Verdict::ConstantTime if has_secret_addresses(step) => "addresses",
        Verdict::ConstantTime => "constant-time",
        Verdict::Leak => "leak",
        Verdict::Unproven => "unproven",
    }
}

pub fn row(cells: &[String]) -> String {
    format!("| {} |\n", cells.join(" | "))
}

/// The mean, marked if the count varies.
pub fn mean_cycles(step: &StepReport) -> String {
    let mark = if step.cycles.min == step.cycles.max { "" } else { "~" };
    format!("{mark}{}", thousands(step.cycles.mean.round() as u64))
}

fn cycles_cell(step: &StepReport) -> String {
    let published = step.published.iter().map(|figure| format!(" ({})", thousands(figure.cycles)));
    mean_cycles(step) + &published.collect::<String>()
}

fn variant_row(report: &ScenarioReport) -> String {
    let stack = report.steps.iter().map(|step| step.stack_bytes).max().unwrap();
    let mut verdicts: Vec<_> = report.steps.iter().map(verdict).collect();
    if verdicts.iter().all(|verdict| *verdict == verdicts[0]) {
        verdicts.truncate(1);
    }
    row(&[
        format!("`{}`", report.variant.as_deref().unwrap()),
        report.steps.iter().map(cycles_cell).collect::<Vec<_>>().join(" | "),
        thousands(report.total_flash_bytes),
        thousands(report.total_ram_bytes),
        thousands(stack),
        verdicts.join(", "),
    ])
}

/// A table with a row for each variant.
pub fn comparison(variants: &[ScenarioReport]) -> String {
    let steps = &variants[0].steps;
    let headings: String = steps.iter().map(|step| format!(" {} (published) |", step.name)).collect();
    format!(
        "| `{}` |{headings} Flash | RAM | Stack | Verdict |\n|---|{}---|\n{}",
        variants[0].name,
        "--:|".repeat(steps.len() + 3),
        variants.iter().map(variant_row).collect::<String>(),
    )
}

fn with_section(page: &str, name: &str, contents: &str) -> String {
    let marker = format!("<!-- figures: {name} -->\n");
    let (before, rest) = page.split_once(&marker).unwrap_or_else(|| panic!("no section `{name}`"));
    format!("{before}{marker}{contents}{}", &rest[rest.find("<!-- end -->").unwrap()..])
}

/// Asserts that each named section of a page has these contents. With `UPDATE_FIGURES` set it
/// writes them instead, and names the compiler in the section `compiler`.
pub fn refresh(page: &str, compiler: &str, sections: &[(&str, String)]) {
    let path = repository(page);
    let written = std::fs::read_to_string(&path).unwrap();
    let measured = sections.iter().fold(written.clone(), |text, (name, new)| with_section(&text, name, new));
    let compiler = format!("The C parts were compiled by {compiler}.\n");
    if std::env::var_os("UPDATE_FIGURES").is_some() {
        return std::fs::write(path, with_section(&measured, "compiler", &compiler)).unwrap();
    }
    // Another compiler changes the numbers, but not the variants or their verdicts.
    let is_exact = written.contains(&compiler);
    let compared = |line: &str| line.replace(|letter: char| !is_exact && !letter.is_alphabetic(), "");
    let stale = written.lines().zip(measured.lines()).find(|(old, new)| compared(old) != compared(new));
    assert_eq!(stale, None, "{page} is stale; rerun with UPDATE_FIGURES=1");
}
