//! The speed of the signers, and the tables in docs/bliss.md.

use avrct_analyzer::report::Verdict;
use avrct_analyzer::runner::{Options, StepOutcome};
use avrct_analyzer::text::thousands;
use avrct_analyzer::{Depth, evaluate};
use avrct_sim::Space;

use crate::batches::{Record, batch, key_maker, mean, profile};
use crate::device::{CONSTANT_TIME, FIXED, HUFFMAN, SCHEMES, plan};
use crate::samplers::VARIANTS;
use crate::support::figures::{refresh, row};
use crate::verdicts::passed;

fn mean_of(scheme: usize, figure: impl Fn(&Record) -> u64) -> f64 {
    mean(batch(scheme).iter().map(|record| figure(record) as f64))
}

/// Liu et al. sign in 10,156,247 cycles and verify in 2,760,244.
#[test]
fn the_means_over_200_runs_stay_within_budget() {
    for (scheme, budget) in [(FIXED, 1_250_000.0), (HUFFMAN, 1_250_000.0), (CONSTANT_TIME, 1_600_000.0)] {
        let [sign, verify] = [mean_of(scheme, |r| r.sign.cycles), mean_of(scheme, |r| r.verify.cycles)];
        assert!(sign <= budget && verify <= 560_000.0, "{sign} {verify}");
    }
}

fn whole(value: f64) -> String {
    thousands(value.round() as u64)
}

fn cycles_row(scheme: usize) -> String {
    let calls = |step: &StepOutcome, function| profile(step, function).0;
    row(&[
        format!("`{}`", SCHEMES[scheme].plan.scenario.title()),
        whole(mean_of(key_maker(scheme), |record| record.keygen.as_ref().unwrap().cycles)),
        whole(mean_of(scheme, |record| record.sign.cycles)),
        whole(mean_of(scheme, |record| record.verify.cycles)),
        format!(
            "{:.2} ({:.2})",
            mean_of(scheme, |r| calls(&r.sign, "bliss_accept")),
            SCHEMES[scheme].set.repetitions()
        ),
        format!(
            "{:.2}, {:.0}",
            mean_of(scheme, |record| calls(&record.sign, "keccak_permute")),
            mean_of(scheme, |record| calls(&record.verify, "keccak_permute"))
        ),
    ])
}

fn memory_row(scheme: usize) -> String {
    let (plan, record) = (SCHEMES[scheme].plan, &batch(scheme)[0]);
    let fixed = plan.firmware.ram_bytes() + plan.buffer_bytes(Space::Data);
    row(&[
        format!("`{}`", plan.scenario.title()),
        whole(mean_of(scheme, |record| record.signature.len() as u64)),
        thousands(plan.firmware.flash_bytes),
        thousands(plan.firmware.ram_bytes()),
        thousands(record.sign.stack_bytes),
        thousands(record.verify.stack_bytes),
        thousands(fixed + record.sign.stack_bytes),
    ])
}

/// Liu et al. (2017), Table II: a row, its cycles, and our functions for it, less those after a minus.
const PARTS: [(&str, u64, &[&str]); 9] = [
    ("NTT", 489_147, &["ntt_forward"]),
    ("Inverse NTT", 477_220, &["bliss_commit", "-ntt_forward"]),
    ("Sampler, both polynomials", 2 * 1_141_007, &["bliss_sample"]),
    ("SparseMul, both products", 2 * 504_023, &["bliss_sparse_multiply"]),
    ("Hash", 1_335_040, &["shake_absorb", "shake_finish", "shake_squeeze"]),
    ("GenerateC", 4_411, &["bliss_is_repeat"]),
    ("DropBits", 11_826, &["bliss_drop_bits"]),
    ("cosh and exp", 75_499 + 37_102, &["bliss_products", "bliss_accept"]),
    ("One attempt, with its share of the rest", 6_341_763, &["bliss_sign"]),
];

fn part_row((name, published, functions): (&str, u64, &[&str])) -> String {
    let [ours, constant_time] = [FIXED, CONSTANT_TIME].map(|scheme| {
        let cycles = functions.iter().map(|function| match function.strip_prefix('-') {
            Some(function) => -mean_of(scheme, |record| profile(&record.sign, function).1),
            None => mean_of(scheme, |record| profile(&record.sign, function).1),
        });
        whole(cycles.sum::<f64>() / mean_of(scheme, |record| profile(&record.sign, "bliss_accept").0))
    });
    row(&[name.into(), thousands(published), ours, constant_time])
}

fn sampler_row(variant: usize) -> String {
    let report = |runs, depth| {
        let options = Options { runs: Some(runs), ..Options::default() };
        passed(evaluate(plan("sampler-bliss", variant, &[], &options), depth).unwrap())
    };
    let (timed, verdict) =
        (report(200, Depth::Run), report(1, Depth::Check).steps[0].analysis.as_ref().unwrap().verdict);
    assert_eq!(verdict == Verdict::ConstantTime, variant == VARIANTS - 1);
    let cycles = timed.steps[0].cycles.mean;
    let name = format!("`{}`", timed.variant.as_deref().unwrap());
    row(&[name, whole(cycles), whole(cycles / 512.0), thousands(timed.flash_bytes), verdict.to_string()])
}

const CYCLES_HEAD: &str = "| Mean cycles | keygen | sign | verify | Attempts (theory) \
                           | Keccak permutations in sign, verify |\n|---|--:|--:|--:|--:|--:|\n";
const MEMORY_HEAD: &str = "| Bytes | Signature | Flash | Static RAM | Stack of sign | Stack of verify \
                           | All RAM |\n|---|--:|--:|--:|--:|--:|--:|\n";
const PARTS_HEAD: &str =
    "| Cycles per attempt | [2], Table II | `bliss-i/fixed` | `bliss-i-ct` |\n|---|--:|--:|--:|\n";
const SAMPLERS_HEAD: &str =
    "| `sampler-bliss` | Cycles | Per sample | Flash | Verdict |\n|---|--:|--:|--:|---|\n";

#[test]
fn the_manual_has_todays_figures() {
    let (permutations, cycles) = profile(&batch(FIXED)[0].verify, "keccak_permute");
    let keccak = format!("| Keccak-f[1600], once | | {0} | {0} |\n", thousands(cycles / permutations));
    let table = |head: &str, rows, row: fn(usize) -> String| {
        head.to_owned() + &(0..rows).map(row).collect::<String>()
    };
    let sections = [
        ("cycles", table(CYCLES_HEAD, SCHEMES.len(), cycles_row)),
        ("memory", table(MEMORY_HEAD, SCHEMES.len(), memory_row)),
        ("parts", table(PARTS_HEAD, PARTS.len(), |part| part_row(PARTS[part])) + &keccak),
        ("samplers", table(SAMPLERS_HEAD, VARIANTS, sampler_row)),
    ];
    refresh("docs/bliss.md", SCHEMES[FIXED].plan.firmware.compiler.as_deref().unwrap(), &sections);
}
