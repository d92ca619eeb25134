//! The verdicts and records of the built-in scenarios, and their tables in docs/kernels.md.

use std::sync::LazyLock;

use avrct_analyzer::report::{Kind, ScenarioReport, StepReport, Verdict};
use avrct_analyzer::runner::{Options, Plan};
use avrct_analyzer::text::thousands;
use avrct_analyzer::{Depth, check_agreement, evaluate};
use rayon::prelude::*;

use crate::chip::{RINGS, load_variants};
use crate::support::repository;

const FAMILIES: [&str; 4] = ["rlwe", "ntt", "sampler", "modmul"];

/// Every variant's report, by family and ring.
static REPORTS: LazyLock<[[Vec<ScenarioReport>; 2]; 4]> = LazyLock::new(|| {
    let check =
        |scenario| evaluate(&Plan::new(scenario, &Options::default()).unwrap(), Depth::Check).unwrap();
    FAMILIES.map(|family| {
        RINGS.map(|ring| {
            let mut variants: Vec<_> = load_variants(family, ring).par_iter().map(check).collect();
            check_agreement(&mut variants);
            variants
        })
    })
});

fn has_secret_addresses(step: &StepReport) -> bool {
    step.analysis.as_ref().unwrap().findings.iter().any(|finding| finding.kind == Kind::Address)
}

fn verdict(step: &StepReport) -> &'static str {
    match step.analysis.as_ref().unwrap().verdict {
        Verdict::ConstantTime if has_secret_addresses(step) => "addresses",
        Verdict::ConstantTime => "constant-time",
        Verdict::Leak => "leak",
        Verdict::Unproven => "unproven",
    }
}

#[test]
fn every_variant_meets_its_budgets_verdicts_and_agreements() {
    for report in REPORTS.iter().flatten().flatten() {
        for step in &report.steps {
            assert!(step.failures.is_empty(), "{} {}: {:?}", report.title(), step.name, step.failures);
        }
    }
}

#[test]
fn the_analyzer_convicts_the_precise_samplers_and_lists_the_tables_of_the_others() {
    let expected = [
        ("tuned", "addresses"),
        ("no-address", "constant-time"),
        ("cdt-low", "addresses"),
        ("binomial", "constant-time"),
        ("knuth-yao", "leak"),
        ("knuth-yao-shuffled", "leak"),
        ("cdt-high", "leak"),
    ];
    let [_, _, samplers, _] = &*REPORTS;
    for variants in samplers {
        let found =
            variants.iter().map(|report| (report.variant.as_deref().unwrap(), verdict(&report.steps[0])));
        assert_eq!(found.collect::<Vec<_>>(), expected);
    }
}

#[test]
fn tuned_is_the_fastest_and_takes_a_third_of_the_best_published_count() {
    let [schemes, transforms, ..] = &*REPORTS;
    for variants in schemes.iter().chain(transforms) {
        assert_eq!(variants[0].variant.as_deref(), Some("tuned"));
        for (index, tuned) in variants[0].steps.iter().enumerate() {
            let steps = || variants.iter().map(|report| &report.steps[index]);
            let best = steps().flat_map(|step| &step.published).map(|figure| figure.cycles).min().unwrap();
            assert!(3 * tuned.cycles.max <= best, "{} {}", variants[0].title(), tuned.name);
            assert!(steps().all(|step| tuned.cycles.max <= step.cycles.min), "{}", variants[0].title());
        }
    }
}

fn cycles_cell(step: &StepReport) -> String {
    let mark = if step.cycles.min == step.cycles.max { "" } else { "~" };
    let published = step.published.iter().map(|figure| format!(" ({})", thousands(figure.cycles)));
    format!("{mark}{}{}", thousands(step.cycles.mean.round() as u64), published.collect::<String>())
}

fn row(report: &ScenarioReport) -> String {
    let stack = report.steps.iter().map(|step| step.stack_bytes).max().unwrap();
    let mut verdicts: Vec<_> = report.steps.iter().map(verdict).collect();
    if verdicts.iter().all(|verdict| *verdict == verdicts[0]) {
        verdicts.truncate(1);
    }
    format!(
        "| `{}` | {} | {} | {} | {} |\n",
        report.variant.as_deref().unwrap(),
        report.steps.iter().map(cycles_cell).collect::<Vec<_>>().join(" | "),
        thousands(report.flash_bytes + report.flash_buffer_bytes),
        thousands(report.ram_bytes + report.buffer_bytes + stack),
        verdicts.join(", "),
    )
}

fn table(variants: &[ScenarioReport]) -> String {
    let steps = &variants[0].steps;
    let headings: String = steps.iter().map(|step| format!(" {} (published) |", step.name)).collect();
    format!(
        "| `{}` |{headings} Flash | RAM | Verdict |\n|---|{}---|\n{}",
        variants[0].name,
        "--:|".repeat(steps.len() + 2),
        variants.iter().map(row).collect::<String>(),
    )
}

fn with_section(page: &str, name: &str, contents: &str) -> String {
    let marker = format!("<!-- figures: {name} -->\n");
    let (before, rest) = page.split_once(&marker).unwrap();
    format!("{before}{marker}{contents}{}", &rest[rest.find("<!-- end -->").unwrap()..])
}

#[test]
fn the_manual_has_todays_figures() {
    let path = repository("docs/kernels.md");
    let page = std::fs::read_to_string(&path).unwrap();
    let compiler = REPORTS[0][0][0].compiler.as_deref().unwrap_or("an unnamed compiler");
    let compiler = format!("The C parts were compiled by {compiler}.\n");
    let mut current = page.clone();
    for (family, [ia, iia]) in FAMILIES.iter().zip(&*REPORTS) {
        current = with_section(&current, family, &format!("{}\n{}", table(ia), table(iia)));
    }
    if std::env::var_os("UPDATE_FIGURES").is_some() {
        return std::fs::write(path, with_section(&current, "compiler", &compiler)).unwrap();
    }
    // Another compiler changes the numbers, but not the variants or their verdicts.
    let is_compared = |character: &char| page.contains(&compiler) || character.is_alphabetic();
    for (written, measured) in page.lines().zip(current.lines()) {
        let is_same = written.chars().filter(is_compared).eq(measured.chars().filter(is_compared));
        assert!(is_same, "stale; rerun with UPDATE_FIGURES=1\n{written}\n{measured}");
    }
}
