//! The verdicts and records of the built-in scenarios.

use std::sync::LazyLock;

use avrct_analyzer::model::ScenarioReport;

use crate::chip::{RINGS, load_variants};
use crate::support::figures::{check_variants, verdict};

const FAMILIES: [&str; 4] = ["rlwe", "ntt", "sampler", "modmul"];

/// Every variant's report, by family and ring.
static REPORTS: LazyLock<[[Vec<ScenarioReport>; 2]; 4]> =
    LazyLock::new(|| FAMILIES.map(|family| RINGS.map(|ring| check_variants(load_variants(family, ring)))));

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
