//! The speed of the signers, and the tables in docs/kernels/bliss.md.

use avrct_analyzer::base::text::thousands;
use avrct_analyzer::check::{Options, evaluate};
use avrct_analyzer::model::Verdict;
use avrct_analyzer::plan::Overrides;
use avrct_sim::Space;

use super::batches::{Record, batch, key_maker, mean, profile};
use super::device::{CONSTANT_TIME, FIXED, GREEDY, HUFFMAN, SCHEMES, plan};
use super::samplers::{ALIAS, VARIANTS};
use super::verdicts::passed;
use crate::support::figures::{refresh, row};

fn mean_of(scheme: usize, figure: impl Fn(&Record) -> u64) -> f64 {
    mean(batch(scheme).iter().map(|record| figure(record) as f64))
}

fn attempts(record: &Record) -> u64 {
    profile(&record.sign, "bliss_accept").0
}

/// The cycles of a signature that takes one attempt, those that each further attempt adds, and the mean
/// at the theory's number of attempts. The batch's own mean would move with its luck.
fn signing_cycles(scheme: usize) -> [f64; 3] {
    let at_once = batch(scheme).iter().filter(|record| attempts(record) == 1);
    let first = mean(at_once.map(|record| record.sign.cycles as f64));
    let further = (mean_of(scheme, |record| record.sign.cycles) - first) / (mean_of(scheme, attempts) - 1.0);
    [first, further, first + (SCHEMES[scheme].set.repetitions() - 1.0) * further]
}

/// The time of `bliss-i-ct` follows only what it releases, so two costs give that of every signature.
#[test]
fn each_signature_costs_a_first_attempt_and_its_further_ones() {
    let [first, further, _] = signing_cycles(CONSTANT_TIME);
    for record in batch(CONSTANT_TIME) {
        let expected = first + (attempts(record) - 1) as f64 * further;
        assert!((record.sign.cycles as f64 / expected - 1.0).abs() < 0.01, "{}", record.sign.cycles);
    }
}

/// Liu et al. sign in 10,156,247 cycles and verify in 2,760,244.
#[test]
fn the_means_stay_within_budget() {
    for (scheme, budget) in
        [(FIXED, 1_250_000.0), (HUFFMAN, 1_250_000.0), (CONSTANT_TIME, 1_600_000.0), (GREEDY, 1_000_000.0)]
    {
        let [sign, verify] = [signing_cycles(scheme)[2], mean_of(scheme, |r| r.verify.cycles)];
        assert!(sign <= budget && verify <= 560_000.0, "{sign} {verify}");
    }
}

fn whole(value: f64) -> String {
    thousands(value.round() as u64)
}

fn cycles_row(scheme: usize) -> String {
    let [first, further, expected] = signing_cycles(scheme);
    row(&[
        format!("`{}`", SCHEMES[scheme].plan.scenario.title()),
        whole(mean_of(key_maker(scheme), |record| record.keygen.as_ref().unwrap().cycles)),
        whole(first),
        whole(further),
        format!("{:.2}", SCHEMES[scheme].set.repetitions()),
        whole(expected),
        whole(mean_of(scheme, |record| record.verify.cycles)),
        format!(
            "{:.0}",
            mean_of(scheme, |record| profile(&record.sign, "keccak_permute").0) / mean_of(scheme, attempts)
        ),
    ])
}

fn memory_row(scheme: usize) -> String {
    let (plan, record) = (SCHEMES[scheme].plan, &batch(scheme)[0]);
    row(&[
        format!("`{}`", plan.scenario.title()),
        whole(mean_of(scheme, |record| record.signature.len() as u64)),
        thousands(plan.total_bytes(Space::Flash)),
        thousands(plan.total_bytes(Space::Data)),
        thousands(record.sign.stack_bytes),
        thousands(record.verify.stack_bytes),
    ])
}

fn sampler_row(variant: usize) -> String {
    let report = |runs, depth| {
        let options = Overrides { runs: Some(runs), ..Overrides::default() };
        passed(evaluate(plan("sampler-bliss", variant, &[], &options), depth).unwrap())
    };
    let (timed, verdict) =
        (report(200, Options::RUN), report(1, Options::CHECK).steps[0].analysis.as_ref().unwrap().verdict);
    assert_eq!(verdict == Verdict::ConstantTime, variant >= ALIAS);
    let cycles = timed.steps[0].cycles.mean;
    let name = format!("`{}`", timed.variant.as_deref().unwrap());
    row(&[
        name,
        whole(cycles),
        whole(cycles / 512.0),
        thousands(timed.total_flash_bytes),
        verdict.to_string(),
    ])
}

const CYCLES_HEAD: &str = "| Cycles | keygen | sign, one attempt | Each further attempt | Attempts, in theory \
                           | sign, mean | verify | Keccak permutations an attempt |\n|---|--:|--:|--:|--:|--:|--:|--:|\n";
const MEMORY_HEAD: &str =
    "| Bytes | Signature | Flash | RAM | Stack of sign | Stack of verify |\n|---|--:|--:|--:|--:|--:|\n";
const SAMPLERS_HEAD: &str =
    "| `sampler-bliss` | Cycles | Per sample | Flash | Verdict |\n|---|--:|--:|--:|---|\n";

#[test]
fn the_manual_has_todays_figures() {
    let table = |head: &str, rows, row: fn(usize) -> String| {
        head.to_owned() + &(0..rows).map(row).collect::<String>()
    };
    let sections = [
        ("cycles", table(CYCLES_HEAD, SCHEMES.len(), cycles_row)),
        ("memory", table(MEMORY_HEAD, SCHEMES.len(), memory_row)),
        ("samplers", table(SAMPLERS_HEAD, VARIANTS, sampler_row)),
    ];
    refresh("docs/kernels/bliss.md", SCHEMES[FIXED].plan.firmware.compiler.as_deref().unwrap(), &sections);
}
