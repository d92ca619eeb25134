//! What `avrct check` says of the signers.

use avrct_analyzer::check::{Options, evaluate};
use avrct_analyzer::model::{ScenarioReport, Verdict};

use super::batches::{batch, profile};
use super::device::{CONSTANT_TIME, GREEDY, SCHEMES};
use crate::support::{Project, items, replay_witness, repository};

pub fn passed(report: ScenarioReport) -> ScenarioReport {
    for step in &report.steps {
        assert!(step.failures.is_empty(), "{} {}: {:?}", report.title(), step.name, step.failures);
    }
    report
}

#[test]
fn the_constant_time_signers_are_proved_and_release_no_more_for_a_restart_than_its_bits() {
    assert_proved(CONSTANT_TIME);
    assert_proved(GREEDY);
}

fn assert_proved(scheme: usize) {
    let plan = SCHEMES[scheme].plan;
    let report = passed(evaluate(plan, Options::CHECK).unwrap());
    let analysis = report.steps[1].analysis.as_ref().unwrap();
    assert_eq!(analysis.verdict, Verdict::ConstantTime);
    // Key generation is not proved, so the generator's state that it leaves comes from its seed.
    assert_eq!(analysis.secrets, ["seed", "sign_seed", "secret_key"]);

    let runs = &batch(scheme)[..plan.runs as usize];
    let most_calls = |function| runs.iter().map(|record| profile(&record.sign, function).0).max().unwrap();
    let bits: Vec<u64> = analysis.released.iter().map(|release| release.bits).collect();
    let [repeats, accepts, signature] = bits[..] else { panic!("{:?}", analysis.released) };
    assert!(accepts >= 2 && accepts == most_calls("bliss_accept"));
    assert!(repeats <= most_calls("bliss_is_repeat"));
    assert!(signature <= 9 * 23 + 24 * 512, "more than one challenge and response");
}

/// Without the analyzer: the same counts of attempts and of repeats give the same cycles, up to the
/// work on the public signature.
#[test]
fn its_cycles_follow_from_what_it_releases() {
    let mut by_releases = std::collections::HashMap::new();
    for record in batch(CONSTANT_TIME) {
        let of = |function| profile(&record.sign, function);
        let excused =
            ["bliss_generate_c", "bliss_is_short", "bliss_pack_challenge"].map(|function| of(function).1);
        let rest = record.sign.cycles - excused.iter().sum::<u64>();
        assert_eq!(*by_releases.entry((of("bliss_accept").0, of("bliss_is_short").0)).or_insert(rest), rest);
    }
    assert!(by_releases.len() < 20);
}

#[test]
fn the_papers_signer_is_convicted_in_its_sampler() {
    let (project, path) = (Project::new(&[]), repository("scenarios/bliss-i.toml"));
    let scenario = [path.to_str().unwrap(), "--variant", "fixed"];
    let sign =
        project.avrct(&[&["check", "--json", "--runs", "1"], &scenario[..]].concat()).expect(0).step(1);
    assert_eq!(sign["verdict"], "leak");
    assert_eq!(items(&sign["released"]).len(), 3);
    let mut varying = items(&sign["findings"]).iter().filter(|finding| finding["timing"] == "varies");
    assert!(varying.any(|finding| finding["function"] == "bliss_sample"));
    replay_witness(&project, &scenario, 1, &sign["witness"]);
}
