//! Tables of measured figures, and the check that a page of the manual has today's.

use std::io::Write;

use avrct_analyzer::check::{Options, check_agreement, evaluate};
use avrct_analyzer::model::{Kind, ScenarioReport, StepReport, Verdict};
use avrct_analyzer::plan::{Overrides, Plan};
use avrct_analyzer::scenario::Scenario;
use rayon::prelude::*;

use super::repository;

/// What `avrct check` reports on the variants of a scenario.
pub fn check_variants(variants: &[Scenario]) -> Vec<ScenarioReport> {
    let check = |scenario| evaluate(&Plan::new(scenario, &Overrides::default()).unwrap(), Options::CHECK);
    let mut reports: Vec<_> = variants.par_iter().map(check).collect();
    check_agreement(variants, &Overrides::default(), &mut reports);
    reports.into_iter().map(Result::unwrap).collect()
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
    let sentence = "The C parts were compiled by clang ";
    if is_updating() {
        let line = format!("{sentence}{}.\n", major(clang_version(compiler)));
        return std::fs::write(path, with_section(&measured, "compiler", &line)).unwrap();
    }
    if can_compare(page, written.split_once(sentence).unwrap().1, clang_version(compiler)) {
        let stale = written.lines().zip(measured.lines()).find(|(old, new)| old != new);
        assert!(written == measured, "{page} is stale; run scripts/reports\n{stale:#?}");
    }
}

pub fn is_updating() -> bool {
    std::env::var_os("UPDATE_FIGURES").is_some()
}

/// The `22.1.8` of `Debian clang version 22.1.8 (1)`.
pub fn clang_version(compiler: &str) -> &str {
    compiler.split_once("clang version ").unwrap().1.split(' ').next().unwrap()
}

pub fn major(version: &str) -> &str {
    version.split('.').next().unwrap()
}

/// Whether figures that one version of clang gave can be held against another's. If they cannot,
/// CI fails, and any other run says that it skipped them.
#[track_caller]
pub fn can_compare(what: &str, recorded: &str, found: &str) -> bool {
    let reason = reason_to_skip(what, recorded, found, std::env::var_os("CI").is_some());
    // The test harness would swallow `eprintln!`.
    reason.map(|reason| std::io::stderr().write_all(format!("SKIPPED: {reason}\n").as_bytes())).is_none()
}

#[track_caller]
pub fn reason_to_skip(what: &str, recorded: &str, found: &str, is_ci: bool) -> Option<String> {
    let [recorded, found] = [recorded, found].map(major);
    let reason =
        (recorded != found).then(|| format!("the figures in {what} need clang {recorded}, not {found}"))?;
    assert!(!is_ci, "{reason}");
    Some(reason)
}
