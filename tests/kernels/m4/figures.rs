//! The budgets and verdicts of the built-in scenarios, and their memory in docs/kernels/m4.md.

use std::sync::LazyLock;

use avrct_analyzer::base::text::thousands;
use avrct_analyzer::model::{Kind, ScenarioReport, StepReport, Timing, Verdict};
use avrct_analyzer::plan::{Overrides, Plan};

use crate::chip::{RINGS, load_variants};
use crate::support::figures::{check_variants, refresh, row};

const SETS: [&str; 2] = ["Ia", "IIa"];

/// The reports of `tuned` and `paper`, for each ring.
type Family = [[ScenarioReport; 2]; 2];

fn check(family: &str) -> Family {
    RINGS.map(|ring| {
        let reports: [ScenarioReport; 2] = check_variants(load_variants(family, ring)).try_into().unwrap();
        assert_eq!(reports.each_ref().map(|report| report.variant.as_deref().unwrap()), ["tuned", "paper"]);
        reports
    })
}

static SCHEMES: LazyLock<Family> = LazyLock::new(|| check("m4-rlwe"));
static OPERATIONS: LazyLock<Family> = LazyLock::new(|| check("m4-ops"));

/// Each step's set, and its reports under `tuned` and `paper`.
fn steps(family: &Family) -> impl Iterator<Item = (&str, &StepReport, &StepReport)> {
    SETS.into_iter().zip(family).flat_map(|(set, [tuned, paper])| {
        tuned.steps.iter().zip(&paper.steps).map(move |(tuned, paper)| (set, tuned, paper))
    })
}

fn best_published(step: &StepReport) -> u64 {
    step.published.iter().map(|figure| figure.cycles).min().unwrap()
}

#[test]
fn tuned_is_proved_with_no_finding_and_paper_is_shown_to_leak() {
    for (set, tuned, paper) in steps(&SCHEMES).chain(steps(&OPERATIONS)) {
        for step in [tuned, paper] {
            assert!(step.failures.is_empty(), "{set} {}: {:?}", step.name, step.failures);
        }
        let [proof, leak] = [tuned, paper].map(|step| step.analysis.as_ref().unwrap());
        assert_eq!([proof.verdict, leak.verdict], [Verdict::ConstantTime, Verdict::Leak]);
        assert!(proof.findings.is_empty() && proof.released.is_empty(), "{set} {}", tuned.name);
        assert!(!proof.secrets.is_empty() && leak.witness.is_some(), "{set} {}", tuned.name);
    }
}

#[test]
fn paper_leaks_through_its_walks_and_its_divisions() {
    for (set, _, paper) in steps(&OPERATIONS) {
        let kind = if paper.name == "sample" { Kind::Branch } else { Kind::Latency };
        let findings = &paper.analysis.as_ref().unwrap().findings;
        let is_shown =
            findings.iter().any(|finding| finding.kind == kind && finding.timing == Timing::Varies);
        assert!(is_shown, "{set} {}", paper.name);
    }
}

#[test]
fn tuned_takes_at_most_half_of_the_published_cycles() {
    for (set, tuned, _) in steps(&SCHEMES) {
        assert!(2 * tuned.cycles.max <= best_published(tuned), "{set} {}", tuned.name);
    }
}

#[test]
fn a_word_of_chacha20_takes_under_56_cycles() {
    let [_, [tuned, _]] = &*OPERATIONS;
    let sample = tuned.steps.iter().find(|step| step.name == "sample").unwrap();
    let generator = sample.functions.iter().find(|function| function.name == "random_blocks").unwrap();
    assert!(generator.total_cycles < 56 * 17 * 512 / 32);
}

/// De Clercq et al. (2015), Table II: the flash and the RAM of each step of each set.
const PUBLISHED_BYTES: [[[u32; 2]; 3]; 2] =
    [[[1552, 1596], [1506, 3128], [516, 2100]], [[1552, 3132], [1506, 6200], [516, 4148]]];

/// The code that a step ran, and the entries that it was passed with its stack.
fn bytes_cells(plan: &Plan, step: &StepReport, entries: &[&str]) -> String {
    let has_run = |name: &str| step.functions.iter().any(|function| function.name == name);
    let functions = plan.firmware.functions.all().iter().filter(|function| has_run(&function.name));
    let passed = plan.entries.iter().filter(|entry| entries.contains(&entry.name.as_str()));
    let code: usize = functions.map(|function| function.range.len()).sum();
    let ram = passed.map(|entry| entry.size).sum::<usize>() + step.stack_bytes as usize;
    format!("{} | {}", thousands(code as u64), thousands(ram as u64))
}

fn memory_table() -> String {
    let entries: [&[&str]; 3] = [
        &["public_key", "secret_key", "seed"],
        &["ciphertext", "message", "public_key", "seed"],
        &["decrypted", "ciphertext", "secret_key"],
    ];
    let mut table = "| Set | Step | Published flash | RAM | `paper` code | Data | `tuned` code | Data |\n\
                     |---|---|--:|--:|--:|--:|--:|--:|\n"
        .to_owned();
    for (set, reports) in SCHEMES.iter().enumerate() {
        let variants = load_variants("m4-rlwe", RINGS[set]);
        let plans = [0, 1].map(|variant| Plan::new(&variants[variant], &Overrides::default()).unwrap());
        for (step, published) in PUBLISHED_BYTES[set].into_iter().enumerate() {
            let [tuned, paper] =
                [0, 1].map(|v| bytes_cells(&plans[v], &reports[v].steps[step], entries[step]));
            let name = format!("`{}`", reports[0].steps[step].name);
            table += &row(&[SETS[set].into(), name, published.map(thousands).join(" | "), paper, tuned]);
        }
        let [tuned, paper] = reports.each_ref().map(|report| thousands(report.total_flash_bytes));
        table += &format!("| {} | The whole image | | | {paper} | | {tuned} | |\n", SETS[set]);
    }
    table
}

#[test]
fn the_manual_has_todays_figures() {
    let sections = [("memory", memory_table())];
    refresh("docs/kernels/m4.md", SCHEMES[0][0].compiler.as_deref().unwrap(), &sections);
}
