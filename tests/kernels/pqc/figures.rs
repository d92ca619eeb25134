//! The speed of the schemes, and the tables in docs/kernels/pqc.md.

use std::sync::LazyLock;

use avrct_analyzer::base::text::thousands;
use avrct_analyzer::plan::{Overrides, Plan};
use avrct_analyzer::run::StepOutcome;
use avrct_sim::Space;
use rayon::prelude::*;

use crate::device::plan;
use crate::support::figures::{refresh, row};

/// A scenario's first runs, with its own seed.
struct Batch {
    plan: &'static Plan,
    runs: Vec<[StepOutcome; 3]>,
}

const KEMS: usize = 3;
const RUNS: u64 = 20;

static BATCHES: LazyLock<[Batch; 5]> = LazyLock::new(|| {
    ["ml-kem-512", "ml-kem-768", "ml-kem-1024", "ml-dsa-44", "ml-dsa-65"].map(|name| {
        let plan = plan(name, 0, &[], &Overrides::default());
        let run = |number| {
            let inputs = plan.inputs(number);
            let (mut run, mut machine) = plan.start(&inputs);
            [0, 1, 2].map(|step| run.step(&mut machine, step).unwrap())
        };
        Batch { plan, runs: (0..RUNS).into_par_iter().map(run).collect() }
    })
});

/// How often a step entered a function, and the cycles from there to its returns.
fn profile(step: &StepOutcome, function: &str) -> (u64, u64) {
    step.functions
        .iter()
        .find(|found| found.name == function)
        .map(|found| (found.calls, found.total_cycles))
        .unwrap()
}

fn attempts(sign: &StepOutcome) -> u64 {
    profile(sign, "mldsa_sample_challenge").0
}

impl Batch {
    fn mean(&self, step: usize) -> u64 {
        self.runs.iter().map(|run| run[step].cycles).sum::<u64>() / self.runs.len() as u64
    }

    /// The mean number of attempts in theory, with the restarts for c t0 and the hints.
    fn expected_attempts(&self) -> f64 {
        if self.plan.scenario.name == "ml-dsa-44" { 4.36 } else { 5.14 }
    }

    /// The cycles of a signature that takes one attempt, those that a further attempt adds on average,
    /// and the mean at the theory's number of attempts. The batch's own mean would move with its luck.
    fn signing(&self) -> [u64; 3] {
        let signs = || self.runs.iter().map(|run| &run[1]);
        let first = signs().find(|sign| attempts(sign) == 1).unwrap().cycles;
        let restarts: u64 = signs().map(|sign| attempts(sign) - 1).sum();
        let further =
            (signs().map(|sign| sign.cycles).sum::<u64>() - first * self.runs.len() as u64) / restarts;
        [first, further, first + ((self.expected_attempts() - 1.0) * further as f64) as u64]
    }

    fn row(&self, cells: impl IntoIterator<Item = String>) -> String {
        row(&[format!("`{}`", self.plan.scenario.name)].into_iter().chain(cells).collect::<Vec<_>>())
    }

    fn dsa_row(&self) -> String {
        let [first, further, mean] =
            self.signing().map(|cycles| thousands((cycles + 5000) / 10_000 * 10_000));
        let attempts = self.expected_attempts().to_string();
        self.row([thousands(self.mean(0)), first, further, attempts, mean, thousands(self.mean(2))])
    }

    fn memory_row(&self) -> String {
        let statics = self.plan.firmware.ram_bytes();
        let sizes =
            [self.plan.total_bytes(Space::Flash), statics, self.plan.total_bytes(Space::Data) - statics];
        let stacks = self.runs[0].iter().map(|step| step.stack_bytes);
        let cells = sizes.into_iter().chain(stacks).map(thousands);
        self.row([self.plan.device.name.to_owned()].into_iter().chain(cells))
    }

    fn each(&self, step: usize, function: &str) -> u64 {
        let (calls, cycles) = profile(&self.runs[0][step], function);
        cycles / calls
    }
}

/// These are tighter than the scenarios' budgets, which must also hold for an unlucky seed and on an ATmega.
#[test]
fn the_means_stay_within_budget() {
    let thousands_of_cycles = [
        [2_100, 2_150, 2_300],
        [3_400, 3_550, 3_750],
        [5_400, 5_600, 5_850],
        [8_800, 33_000, 8_800],
        [15_500, 83_000, 15_100],
    ];
    for (index, (batch, budgets)) in BATCHES.iter().zip(thousands_of_cycles).enumerate() {
        let means =
            [batch.mean(0), if index < KEMS { batch.mean(1) } else { batch.signing()[2] }, batch.mean(2)];
        assert!(means.iter().zip(budgets).all(|(&mean, budget)| mean <= 1000 * budget), "{means:?}");
    }
}

#[test]
fn the_manual_has_todays_figures() {
    let table = |head: &str, batches: &[Batch], row: fn(&Batch) -> String| {
        let rule = "--:|".repeat(head.matches('|').count());
        format!("| {head} |\n|---|{rule}\n{}", batches.iter().map(row).collect::<String>())
    };
    let (kems, dsas) = BATCHES.split_at(KEMS);
    let parts = [
        ("Keccak-f[1600]", kems[0].each(0, "keccak_permute")),
        ("ML-KEM: NTT", kems[0].each(1, "mlkem_ntt")),
        ("ML-KEM: inverse NTT", kems[0].each(1, "mlkem_inverse_ntt")),
        ("ML-KEM: product and sum", 4 * kems[0].each(1, "mlkem_multiply_add")),
        ("ML-DSA: NTT", dsas[0].each(0, "mldsa_ntt")),
        ("ML-DSA: inverse NTT", dsas[0].each(0, "mldsa_inverse_ntt")),
        ("ML-DSA: product and sum", profile(&dsas[0].runs[0][0], "mldsa_multiply_add").1 / 16),
        ("ML-DSA-44: c times s", dsas[0].each(1, "mldsa_subtract_small")),
    ];
    let parts: String =
        parts.iter().map(|&(part, cycles)| row(&[part.to_owned(), thousands(cycles)])).collect();
    let dsa_head =
        "Cycles | keygen | sign, one attempt | A further attempt | Attempts, in theory | sign, mean | verify";
    let memory_head = "Bytes | Device | Flash | Static RAM | Buffers | Stack of keygen | Of encaps or sign | Of decaps or verify";
    let sections = [
        (
            "kem",
            table("Cycles | keygen | encaps | decaps", kems, |batch| {
                batch.row([0, 1, 2].map(|step| thousands(batch.mean(step))))
            }),
        ),
        ("dsa", table(dsa_head, dsas, Batch::dsa_row)),
        ("memory", table(memory_head, &*BATCHES, Batch::memory_row)),
        ("parts", format!("| One permutation or polynomial | Cycles |\n|---|--:|\n{parts}")),
    ];
    refresh("docs/kernels/pqc.md", kems[0].plan.firmware.compiler.as_deref().unwrap(), &sections);
}
