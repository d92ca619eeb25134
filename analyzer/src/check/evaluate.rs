//! Running a plan's runs in parallel, and summing them up in their order.

use std::ops::ControlFlow;

use indexmap::IndexMap;

use avrct_sim::{Chip, Space, Target};

use super::Options;
use super::progress::{Listener, Progress};
use super::verdict::{Proofs, VerdictBuilder};
use crate::Result;
use crate::base::files;
use crate::base::parallel::in_order;
use crate::base::text::{counted, thousands};
use crate::engine::taint::TaintContext;
use crate::model::{Cycles, Failure, Gate, Returned, ScenarioReport, StepReport};
use crate::plan::{Expected, Inputs, Operand, Plan, Step};
use crate::run::{Counts, StepOutcome};
use crate::scenario::value::IntType;

/// The share of a variant's work that counts as its runs, and not its build or its search for witnesses.
pub(super) const SHARE_OF_RUNS: f64 = 0.8;

/// One step of one run.
struct Sample {
    outcome: StepOutcome,
    returned: Option<Returned>,
    /// Empty except in the first run.
    data: IndexMap<String, String>,
    /// For each expectation that failed: its index and what was found.
    misses: Vec<(usize, String)>,
    inexact: bool,
    agreed: Vec<Vec<u8>>,
}

/// One step over the runs so far.
struct Summary {
    report: StepReport,
    total_cycles: u128,
    /// For each expectation that failed: its first failure, and in how many runs it did.
    misses: IndexMap<usize, (String, u64)>,
}

/// A plan's first run, made ahead of the others.
pub(crate) struct FirstRun(Vec<Sample>);

impl FirstRun {
    pub fn new(plan: &Plan) -> Result<Self> {
        sample_run(plan, 0, &plan.inputs(0)).map(Self)
    }

    pub fn cycles(&self) -> u64 {
        self.0.iter().flat_map(|sample| &sample.outcome.functions).map(|function| function.self_cycles).sum()
    }
}

/// Runs a plan and reports on it.
pub fn evaluate(plan: &Plan, options: Options) -> Result<ScenarioReport> {
    evaluate_from(plan, None, options, &|_| ())
}

/// Like [`evaluate`], with any first run that was made ahead.
pub(crate) fn evaluate_from(
    plan: &Plan,
    mut first: Option<FirstRun>,
    options: Options,
    listener: Listener,
) -> Result<ScenarioReport> {
    let taint = options.verdicts.then(|| TaintContext::new(plan)).transpose()?;
    let mut judge = taint.as_ref().map(|taint| VerdictBuilder::new(plan, taint, options, listener));
    let mut summaries: Vec<Summary> = Vec::new();
    let mut counts = options.coverage.then(|| Counts::new(plan));
    let one_run = |(run, made): (u64, Option<FirstRun>)| -> Result<_> {
        let inputs = plan.inputs(run);
        let samples = made.map_or_else(|| sample_run(plan, run, &inputs), |made| Ok(made.0))?;
        let proofs =
            taint.as_ref().map(|taint| Proofs::of_run(plan, taint, options, run, &inputs)).transpose()?;
        Ok((run, samples, proofs, options.coverage.then(|| Counts::of_run(plan, &inputs)).transpose()?))
    };
    let sum_up = |result: Result<(u64, Vec<Sample>, Option<_>, Option<_>)>| {
        let (run, samples, analysis, counted) =
            result.map_or_else(ControlFlow::Break, ControlFlow::Continue)?;
        if run == 0 {
            summaries =
                plan.steps.iter().zip(&samples).map(|(step, sample)| Summary::new(step, sample)).collect();
        }
        summaries.iter_mut().zip(samples).for_each(|(summary, sample)| summary.add(plan, run, sample));
        judge.iter_mut().zip(analysis).for_each(|(judge, analysis)| judge.add(run, analysis));
        counts.iter_mut().zip(counted).for_each(|(counts, counted)| counts.add(&counted));
        listener(Progress::Done(SHARE_OF_RUNS / plan.runs as f64));
        ControlFlow::Continue(())
    };
    if let ControlFlow::Break(error) =
        in_order((0..plan.runs).map(|run| (run, first.take())), one_run, sum_up)
    {
        return Err(error);
    }
    let mut steps: Vec<_> =
        summaries.into_iter().zip(&plan.steps).map(|(summary, step)| summary.finish(plan, step)).collect();
    let mut warnings = plan.warnings();
    if let Some(judge) = judge {
        judge.conclude(&mut steps, &mut warnings)?;
    }
    let coverage = counts.map(|counts| counts.by_file(plan));
    if coverage.as_ref().is_some_and(Vec::is_empty) {
        warnings.push(
            "the firmware has no source lines, so --lcov has none to list; build it with -gdwarf-4".into(),
        );
    }
    Ok(ScenarioReport {
        name: plan.scenario.name.clone(),
        variant: plan.scenario.variant.clone(),
        description: plan.scenario.keys.description.clone(),
        device: plan.device.name.to_owned(),
        clock_hz: plan.device.clock_hz,
        estimate: plan.device.estimate(),
        passed: false,
        compiler: plan.firmware.compiler.clone(),
        flags: plan.flags.clone(),
        firmware_sha256: plan.firmware_sha256(),
        flash_bytes: plan.firmware.flash_bytes,
        ram_bytes: plan.firmware.ram_bytes(),
        buffer_bytes: plan.buffer_bytes(Space::Data),
        flash_buffer_bytes: plan.buffer_bytes(Space::Flash),
        total_flash_bytes: plan.total_bytes(Space::Flash),
        total_ram_bytes: plan.total_bytes(Space::Data),
        runs: plan.runs,
        seed: plan.seed,
        warnings,
        steps,
        invocation: Vec::new(),
        scenario_description: plan.scenario.source.description.clone(),
        breakdowns: Vec::new(),
        coverage: coverage.unwrap_or_default(),
    })
}

fn sample_run(plan: &Plan, number: u64, inputs: &Inputs) -> Result<Vec<Sample>> {
    let (mut run, mut machine) = plan.start(inputs);
    let samples = plan.steps.iter().enumerate().map(|(index, step)| {
        let outcome = run.step(&mut machine, index)?;
        let shown = plan.entries.iter().enumerate().filter(|_| number == 0);
        let mut sample = Sample {
            outcome,
            returned: step.returns.map(|returns| returned(&machine, returns)),
            data: shown
                .map(|(index, entry)| {
                    (entry.name.clone(), hex::encode(plan.read(&machine, &plan.whole(index))))
                })
                .collect(),
            misses: Vec::new(),
            inexact: false,
            agreed: step.agree.iter().map(|(_, operand)| plan.value(&machine, operand)).collect(),
        };
        check_expectations(plan, &machine, step, &mut sample);
        Ok(sample)
    });
    samples.collect()
}

fn returned(machine: &Chip, returns: IntType) -> Returned {
    let value = returns.decode(&machine.return_value(returns.size).to_le_bytes());
    if returns.size > 4 { Returned::Wide(value.to_string()) } else { Returned::Number(value as i64) }
}

fn check_expectations(plan: &Plan, machine: &Chip, step: &Step, sample: &mut Sample) {
    for (index, (operand, expected)) in step.expect.iter().enumerate() {
        let found = plan.value(machine, operand);
        let (wanted, allowed) = match expected {
            Expected::Bytes(bytes) => (bytes.clone(), 0),
            Expected::SameAs(other, allowed) => (plan.value(machine, other), *allowed),
        };
        let errors: u64 = found.iter().zip(&wanted).map(|(a, b)| u64::from((a ^ b).count_ones())).sum();
        sample.inexact |= (1..=allowed).contains(&errors);
        if errors <= allowed {
            continue;
        }
        let difference = match operand {
            _ if allowed > 0 => format!("differs in {}, and {allowed} may", counted(errors, "bit")),
            Operand::Return(returns) => {
                format!("is {}, and should be {}", returns.decode(&found), returns.decode(&wanted))
            }
            Operand::Part(_) => describe_difference(&found, &wanted),
        };
        sample.misses.push((index, difference));
    }
}

fn describe_difference(found: &[u8], wanted: &[u8]) -> String {
    const SHOWN: usize = 32;
    if found.len() <= SHOWN {
        return format!("is {}, and should be {}", hex::encode(found), hex::encode(wanted));
    }
    let first = found.iter().zip(wanted).take_while(|(a, b)| a == b).count();
    let excerpt = |bytes: &[u8]| hex::encode(&bytes[first..bytes.len().min(first + SHOWN / 2)]);
    format!(
        "differs from byte {first} on: it has {} there, and should have {}",
        excerpt(found),
        excerpt(wanted)
    )
}

impl Summary {
    fn new(step: &Step, first: &Sample) -> Self {
        let report = StepReport {
            name: step.name.clone(),
            passed: false,
            failures: Vec::new(),
            cycles: Cycles { min: u64::MAX, mean: 0.0, max: 0 },
            stack_bytes: 0,
            returned: first.returned.clone(),
            data: first.data.clone(),
            inexact_runs: 0,
            functions: first.outcome.functions.clone(),
            published: step.keys.published.clone(),
            caveats: Vec::new(),
            analysis: None,
            agreement: step.agree.iter().map(|(name, _)| (name.clone(), [0; 32])).collect(),
        };
        Self { report, total_cycles: 0, misses: IndexMap::new() }
    }

    fn add(&mut self, plan: &Plan, run: u64, sample: Sample) {
        let (report, outcome) = (&mut self.report, sample.outcome);
        report.cycles.min = report.cycles.min.min(outcome.cycles);
        report.cycles.max = report.cycles.max.max(outcome.cycles);
        self.total_cycles += u128::from(outcome.cycles);
        report.stack_bytes = report.stack_bytes.max(outcome.stack_bytes);
        report.inexact_runs += u64::from(sample.inexact);
        for caveat in outcome.caveats {
            if !report.caveats.contains(&caveat) {
                report.caveats.push(caveat);
            }
        }
        for (hash, value) in report.agreement.values_mut().zip(sample.agreed) {
            *hash = files::digest([&hash[..], &value]);
        }
        for (index, difference) in sample.misses {
            let when = if plan.runs > 1 { format!(" in run {}", run + 1) } else { String::new() };
            self.misses.entry(index).or_insert((difference + &when, 0)).1 += 1;
        }
    }

    fn finish(self, plan: &Plan, step: &Step) -> StepReport {
        let Self { mut report, total_cycles, misses } = self;
        report.cycles.mean = total_cycles as f64 / plan.runs as f64;
        for (index, name) in step.keys.expect.keys().enumerate() {
            let Some((difference, runs)) = misses.get(&index) else { continue };
            let others =
                if *runs > 1 { format!(" ({runs} of {} runs fail)", plan.runs) } else { String::new() };
            report
                .failures
                .push(Failure { gate: Gate::Output, message: format!("`{name}` {difference}{others}") });
        }
        let (cycles, keys) = (report.cycles, &step.keys);
        let budgets = [
            keys.max_cycles.filter(|&most| cycles.max > most).map(|most| {
                format!("{} cycles exceed `max_cycles`, {}", thousands(cycles.max), thousands(most))
            }),
            // Written so that a budget of NaN fails.
            keys.max_mean_cycles
                .filter(|&most| most.is_nan() || cycles.mean > most)
                .map(|most| format!("a mean of {:.1} cycles exceeds `max_mean_cycles`, {most}", cycles.mean)),
            keys.max_stack
                .filter(|&most| report.stack_bytes > most)
                .map(|most| format!("{} bytes of stack exceed `max_stack`, {most}", report.stack_bytes)),
        ];
        report
            .failures
            .extend(budgets.into_iter().flatten().map(|message| Failure { gate: Gate::Budget, message }));
        report
    }
}
