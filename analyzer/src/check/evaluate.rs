//! Running a plan's runs in parallel, and summing them up in their order.

use std::ops::ControlFlow;

use indexmap::IndexMap;

use avrct_sim::{Chip, Space, Target};

use super::Options;
use super::lengths::ByLength;
use super::outputs::{self, Miss, Output};
use super::progress::{Listener, Progress};
use super::verdict::{Proofs, VerdictBuilder};
use crate::base::files;
use crate::base::parallel::in_order;
use crate::base::text::thousands;
use crate::engine::taint::TaintContext;
use crate::model::{Cycles, Failure, Gate, Mismatch, Returned, ScenarioReport, StepReport, StepRun};
use crate::plan::{Contents, Inputs, Plan, Series, Step};
use crate::run::{Counts, StepOutcome};
use crate::scenario::value::IntType;
use crate::{Error, Result};

/// The share of a variant's work that counts as its runs, and not its build or its search for witnesses.
pub(super) const SHARE_OF_RUNS: f64 = 0.8;

/// One step of one run.
struct Sample {
    outcome: StepOutcome,
    returned: Option<Returned>,
    /// Empty except in the first run, or where each run is shown.
    data: IndexMap<String, String>,
    /// For each expectation that failed: its index and what was found.
    misses: Vec<(usize, Miss)>,
    inexact: bool,
    agreed: Vec<Output>,
}

/// One step over the runs so far.
struct Summary {
    report: StepReport,
    total_cycles: u128,
    /// For each expectation that failed: its first failure, and in how many runs it did.
    misses: IndexMap<usize, (String, Mismatch, u64)>,
    by_length: ByLength,
}

/// A plan's first run, made ahead of the others.
pub(crate) struct FirstRun(Vec<Sample>);

impl FirstRun {
    pub fn new(plan: &Plan) -> Result<Self> {
        sample_run(plan, 0, &plan.inputs(0), true).map(Self)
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
        let samples =
            made.map_or_else(|| sample_run(plan, run, &inputs, run == 0 || options.each), |made| Ok(made.0))?;
        let proofs =
            taint.as_ref().map(|taint| Proofs::of_run(plan, taint, options, run, &inputs)).transpose()?;
        let counted = options.coverage.then(|| Counts::of_run(plan, &inputs)).transpose()?;
        Ok((run, inputs, samples, proofs, counted))
    };
    let sum_up = |result: Result<(u64, Inputs, Vec<Sample>, Option<_>, Option<_>)>| {
        let (run, inputs, samples, analysis, counted) =
            result.map_or_else(ControlFlow::Break, ControlFlow::Continue)?;
        if run == 0 {
            summaries = plan
                .steps
                .iter()
                .zip(&samples)
                .map(|(step, sample)| Summary::new(plan, step, sample))
                .collect();
        }
        for ((summary, sample), step) in summaries.iter_mut().zip(samples).zip(&plan.steps) {
            if options.each {
                listener(Progress::Ran(&sample.line(plan, step, run, &inputs)));
            }
            summary.by_length.add(plan, &inputs, sample.outcome.cycles);
            summary.add(plan, step, run, sample);
        }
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
    steps[0].failures.extend(size_failures(plan));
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
        run: plan.is_one_run.then(|| plan.run_number(0)),
        seed: plan.seed,
        warnings,
        steps,
        invocation: Vec::new(),
        compares_files: plan.steps[0].keys.agrees_on_result,
        all_variants: plan.scenario.source.variants.clone(),
        scenario_description: plan.scenario.source.description.clone(),
        breakdowns: Vec::new(),
        coverage: coverage.unwrap_or_default(),
    })
}

/// The budgets of the whole firmware. Only steps can fail, so these go to the first.
fn size_failures(plan: &Plan) -> impl Iterator<Item = Failure> {
    let keys = &plan.scenario.keys;
    let budgets =
        [(Space::Flash, "flash", "max_flash", keys.max_flash), (Space::Data, "RAM", "max_ram", keys.max_ram)];
    budgets.into_iter().filter_map(|(space, memory, key, most)| {
        let bytes = plan.total_bytes(space);
        let most = most.filter(|&most| bytes > most)?;
        let message = format!("{} bytes of {memory} exceed `{key}`, {}", thousands(bytes), thousands(most));
        Some(Failure { gate: Gate::Budget, message })
    })
}

/// Says which of several runs it was that went wrong.
fn name_run(plan: &Plan, run: u64, mut error: Error) -> Error {
    if let Error::Fault(fault) = &mut error
        && plan.runs > 1
    {
        let record =
            plan.record_place(run).map(|place| format!(", the record at {place}")).unwrap_or_default();
        let which = format!("this is run {0}{record}; `--run {0}` makes it alone", plan.run_number(run));
        fault.help = Some(fault.help.take().map_or(which.clone(), |help| format!("{help}; {which}")));
    }
    error
}

fn sample_run(plan: &Plan, number: u64, inputs: &Inputs, with_data: bool) -> Result<Vec<Sample>> {
    let (mut run, mut machine) = plan.start(inputs);
    let samples = plan.steps.iter().enumerate().map(|(index, step)| {
        let outcome = run.step(&mut machine, index).map_err(|error| name_run(plan, number, error))?;
        let shown =
            plan.entries.iter().enumerate().filter(|(_, entry)| with_data && entry.length_of.is_none());
        let (misses, inexact) = outputs::misses(plan, &machine, step, number);
        Ok(Sample {
            outcome,
            returned: step.returns.map(|returns| returned(&machine, returns)),
            data: shown
                .map(|(index, entry)| {
                    (entry.name.clone(), hex::encode(plan.read(&machine, &plan.whole(index))))
                })
                .collect(),
            misses,
            inexact,
            agreed: outputs::agreed(plan, &machine, step),
        })
    });
    samples.collect()
}

fn returned(machine: &Chip, returns: IntType) -> Returned {
    let value = returns.decode(&machine.return_value(returns.size).to_le_bytes());
    if returns.size > 4 { Returned::Wide(value.to_string()) } else { Returned::Number(value as i64) }
}

impl Sample {
    fn line<'a>(&'a self, plan: &'a Plan, step: &'a Step, run: u64, inputs: &Inputs) -> StepRun<'a> {
        let entries = plan.entries.iter().enumerate();
        let from_vectors =
            entries.filter(|(_, entry)| matches!(entry.contents, Contents::Sweep(Series::Field(_))));
        StepRun {
            run: plan.run_number(run),
            step: &step.name,
            cycles: self.outcome.cycles,
            stack_bytes: self.outcome.stack_bytes,
            returned: self.returned.as_ref(),
            data: &self.data,
            lengths: from_vectors
                .map(|(index, entry)| (entry.name.as_str(), plan.given_length(index, run, inputs)))
                .collect(),
            scenario: &plan.scenario.name,
            variant: plan.scenario.variant.as_deref(),
        }
    }
}

impl Summary {
    fn new(plan: &Plan, step: &Step, first: &Sample) -> Self {
        let report = StepReport {
            name: step.name.clone(),
            passed: false,
            failures: Vec::new(),
            cycles: Cycles { min: u64::MAX, mean: 0.0, max: 0 },
            slowest_run: plan.run_number(0),
            by_length: Vec::new(),
            mismatches: Vec::new(),
            baseline: None,
            stack_bytes: 0,
            returned: first.returned.clone(),
            data: first.data.clone(),
            inexact_runs: 0,
            functions: first.outcome.functions.clone(),
            published: step.keys.published.clone(),
            caveats: Vec::new(),
            analysis: None,
            power: None,
            agreement: step.agree.iter().map(|(name, _)| (name.clone(), [0; 32])).collect(),
        };
        Self { report, total_cycles: 0, misses: IndexMap::new(), by_length: ByLength::new(plan, step) }
    }

    fn add(&mut self, plan: &Plan, step: &Step, run: u64, sample: Sample) {
        let (report, outcome) = (&mut self.report, sample.outcome);
        report.cycles.min = report.cycles.min.min(outcome.cycles);
        if outcome.cycles > report.cycles.max {
            (report.cycles.max, report.slowest_run) = (outcome.cycles, plan.run_number(run));
        }
        self.total_cycles += u128::from(outcome.cycles);
        report.stack_bytes = report.stack_bytes.max(outcome.stack_bytes);
        report.inexact_runs += u64::from(sample.inexact);
        for caveat in outcome.caveats {
            if !report.caveats.contains(&caveat) {
                report.caveats.push(caveat);
            }
        }
        for (hash, value) in report.agreement.values_mut().zip(sample.agreed) {
            *hash = files::digest([&hash[..], &value.bytes]);
        }
        for (index, miss) in sample.misses {
            let (name, _) = step.keys.expect.get_index(index).expect("expectations follow the step's keys");
            let first =
                || (miss.difference() + &outputs::when(plan, run), miss.in_run(plan, run, name.get_ref()), 0);
            self.misses.entry(index).or_insert_with(first).2 += 1;
        }
    }

    fn finish(self, plan: &Plan, step: &Step) -> StepReport {
        let Self { mut report, total_cycles, misses, by_length } = self;
        report.by_length = by_length.finish(plan);
        report.cycles.mean = total_cycles as f64 / plan.runs as f64;
        for (index, name) in step.keys.expect.keys().enumerate() {
            let Some((difference, mismatch, runs)) = misses.get(&index) else { continue };
            report.mismatches.push(mismatch.clone());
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
