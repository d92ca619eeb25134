//! From the observations of all runs to each step's verdict.

mod assumptions;
mod gates;
mod inquiry;
mod proofs;
mod undecided;

use std::sync::OnceLock;

use rayon::prelude::*;

use super::not_run::not_run;
use super::progress::Listener;
use super::{Options, findings};
use crate::Result;
use crate::engine::replay::{Checkpoints, EARLY_STEPS};
use crate::engine::taint::{Scope, TaintContext, analyze, has_varying_public_inputs, trace_residue};
use crate::engine::witness::histogram;
use crate::engine::{Case, Observation, Origin, Releaser};
use crate::model::{Analysis, Covers, Release, StepReport, Timing, Verdict};
use crate::plan::{Input, Inputs, Plan};
use crate::run::Disassembly;
use assumptions::Assumptions;
use inquiry::Inquiry;
pub(crate) use proofs::Proofs;

/// The most runs of one step in which a witness is looked for.
const MAX_SEARCHED_RUNS: usize = 4;

/// One step over the runs so far.
#[derive(Default)]
struct StepRecord {
    all: Observation,
    /// The first run alone, where a histogram is wanted.
    first: Option<Observation>,
    /// The first runs that were not proved, and any that brought a new obstacle.
    unproved: Vec<(u64, Observation)>,
    /// Every run that taint did not prove.
    unproved_runs: Vec<u64>,
    /// The most bytes of residue in any run, and the first run with so many.
    residue: (usize, u64),
}

pub(crate) struct VerdictBuilder<'a> {
    plan: &'a Plan,
    options: Options,
    listener: Listener<'a>,
    taint: &'a TaintContext,
    records: Vec<StepRecord>,
    /// Each step under the proof for all public inputs, once that has been tried.
    general: OnceLock<Result<Vec<Observation>>>,
    /// The proofs of the steps before this one rest on no public value that another run could change.
    first_narrow: usize,
    /// The first step that reads the chip's noise.
    first_noise: Option<usize>,
    checkpoints: Checkpoints,
}

impl<'a> VerdictBuilder<'a> {
    pub fn new(plan: &'a Plan, taint: &'a TaintContext, options: Options, listener: Listener<'a>) -> Self {
        let records = plan.steps.iter().map(|_| StepRecord::default()).collect();
        Self {
            plan,
            options,
            listener,
            taint,
            records,
            general: OnceLock::new(),
            first_narrow: 0,
            first_noise: None,
            checkpoints: Checkpoints::default(),
        }
    }

    pub fn add(&mut self, run: u64, Proofs { observations, general }: Proofs) {
        general.into_iter().for_each(|general| _ = self.general.set(Ok(general)));
        for (record, observation) in self.records.iter_mut().zip(observations) {
            let before = record.all.obstacles().count();
            if run == 0 && self.options.histograms {
                record.first = Some(observation.clone());
            }
            record.all.absorb(&observation);
            record.unproved_runs.extend((!observation.is_proved()).then_some(run));
            if observation.residue.len() > record.residue.0 {
                record.residue = (observation.residue.len(), run);
            }
            let is_news = record.all.obstacles().count() > before;
            if !observation.is_proved() && (is_news || record.unproved.len() < MAX_SEARCHED_RUNS) {
                record.unproved.push((run, observation));
            }
        }
    }

    /// Adds each step's analysis and failures to its report.
    pub fn conclude(mut self, steps: &mut [StepReport], warnings: &mut Vec<String>) -> Result<()> {
        let has_drawn = |stub| {
            let origin = self.taint.origins.of(Input::Stub(stub));
            self.records.iter().any(|record| record.all.stubs.contains(&stub) && record.all.read.has(origin))
        };
        self.plan.audit(has_drawn)?;
        self.first_noise = self.records.iter().position(|record| record.all.read.has(Origin::NOISE));
        let varies = has_varying_public_inputs(self.plan);
        let is_narrow =
            |record: &StepRecord| varies || record.all.meets_releaser || record.all.follows_public_outputs;
        self.first_narrow = self.records.iter().position(is_narrow).unwrap_or(self.records.len());
        // Threads that wait for it would be idle.
        if self.records[self.first_narrow..].iter().any(|record| record.all.is_proved()) {
            self.general()?;
        }
        let mut total = 0;
        let cycles: Vec<_> = steps
            .iter()
            .map(|step| {
                total += step.cycles.max;
                [step.cycles.max, total]
            })
            .collect();
        // Each later step starts its replays from where the one before left them.
        let (inquire, early) =
            (|step: usize| Inquiry::make(&self, step, cycles[step]), EARLY_STEPS.min(steps.len()));
        let inquiries: Vec<_> = (0..early).into_par_iter().with_max_len(1).map(inquire).collect();
        let inquiries: Vec<_> =
            inquiries.into_iter().chain((early..steps.len()).map(inquire)).collect::<Result<_>>()?;
        if inquiries.iter().all(|inquiry| self.secrets(&inquiry.all).is_empty()) {
            let problem = "no step reads a secret, so there is nothing to prove";
            if !self.options.needs_secret {
                warnings.push(problem.into());
                return Ok(());
            }
            let advice = "give an entry `secret = true` and pass it to a step; `avrct run` counts cycles without secrets";
            return Err(self.plan.scenario.source.general_error(problem).help(advice.to_owned()));
        }
        let (assumptions, code) = (Assumptions::new(&self, steps, &inquiries), Disassembly::new(self.plan));
        warnings.extend(self.warnings(&inquiries));
        let judge = |((step, report), mut inquiry): ((usize, &mut StepReport), Inquiry)| {
            let mut analysis = self.analysis(step, &mut inquiry, &code)?;
            analysis.assumptions = assumptions.of(&self, step, report, &inquiry);
            let is_merged = self.records[step].all.is_proved();
            report.failures.extend(gates::gates(self.plan, self.options, step, is_merged, &mut analysis));
            report.analysis = Some(analysis);
            Ok(())
        };
        let mut judged = steps.iter_mut().enumerate().zip(inquiries);
        let first: Vec<Result<()>> =
            judged.by_ref().take(early).collect::<Vec<_>>().into_par_iter().map(judge).collect();
        first.into_iter().chain(judged.map(judge)).collect::<Result<()>>()?;
        Ok(())
    }

    fn secrets(&self, observation: &Observation) -> Vec<String> {
        self.taint.origins.names(self.plan, observation.read, &observation.is_source)
    }

    /// Whether any step could come upon a secret.
    fn has_secrets(&self) -> bool {
        let plan = self.plan;
        plan.entries.iter().any(|entry| !entry.secret.is_empty())
            || plan.steps.iter().any(|step| !step.secret.is_empty())
            || plan.stubs.iter().any(|stub| stub.secret)
            || !self.taint.declassifiers.secret_markers.is_empty()
            || self.first_noise.is_some()
    }

    fn general(&self) -> Result<&[Observation]> {
        let general =
            self.general.get_or_init(|| analyze(self.plan, self.taint, &self.plan.inputs(0), Scope::All));
        general.as_deref().map_err(Clone::clone)
    }

    fn analysis(&self, step: usize, inquiry: &mut Inquiry, code: &Disassembly) -> Result<Analysis> {
        let (plan, record) = (self.plan, &self.records[step]);
        let (mut findings, suspects) = findings::collect(plan, self.taint, &inquiry.all);
        for (&site, &index) in &suspects {
            let (number, evidence) = (inquiry.finding(site), &inquiry.evidence);
            // Where the time differs and only one finding can be the cause, it is that one.
            let by_elimination =
                || evidence.witness().filter(|_| suspects.values().all(|&other| other == index));
            if let Some(witness) = evidence.witness_of(number).or_else(by_elimination) {
                (findings[index].timing, findings[index].witness) = (Timing::Varies, Some(witness.clone()));
            }
        }
        findings.sort_by_key(|finding| finding.timing);
        let Inquiry { all, evidence, covers, undecided, .. } = inquiry;
        if let (1.., run) = record.residue {
            let residue = trace_residue(plan, self.taint, &plan.inputs(run), step)?;
            findings.extend(findings::of_residue(plan, self.taint, all, residue));
        }
        let one_way = all.released_branches.iter().filter(|(_, (_, both_ways))| !both_ways);
        let first = record.first.as_ref().filter(|first| !self.secrets(first).is_empty());
        let stopped_at =
            if *covers == Some(Covers::Runs) { self.general()?[step].obstacles().next() } else { None };
        Ok(Analysis {
            verdict: match (evidence.witness(), &covers) {
                (Some(_), _) => Verdict::Leak,
                (None, Some(_)) => Verdict::ConstantTime,
                (None, None) => Verdict::Unproven,
            },
            covers: *covers,
            covers_stopped_at: stopped_at.map(|(site, _)| plan.place(site.caller.unwrap_or(site.pc))),
            undecided: undecided
                .filter(|_| *covers != Some(Covers::All))
                .map(|undecided| undecided::describe(plan, undecided)),
            not_run: not_run(plan, code, &all.ways),
            secrets: self.secrets(all),
            assumptions: Vec::new(),
            released: self.releases(all).collect(),
            one_way_branches: one_way.map(|(&pc, _)| plan.place(pc)).collect(),
            findings,
            witness: evidence.witness().cloned(),
            secrets_tried: evidence.tried,
            secrets_compared: evidence.compared,
            histogram: first.and_then(|first| histogram(&self.case(0, step, self.inputs(0, step), first))),
        })
    }

    /// A run's inputs, without the chip's noise if no step up to this one reads it.
    fn inputs(&self, run: u64, step: usize) -> Inputs {
        let (mut inputs, reads_noise) =
            (self.plan.inputs(run), self.first_noise.is_some_and(|first| first <= step));
        inputs.retain(|key, _| reads_noise || key.input != Input::Noise);
        inputs
    }

    fn case<'c>(&'c self, run: u64, step: usize, inputs: Inputs, observation: &'c Observation) -> Case<'c> {
        Case {
            plan: self.plan,
            declassifiers: &self.taint.declassifiers,
            origins: &self.taint.origins,
            run,
            step,
            inputs,
            observation,
            suspects: Default::default(),
            checkpoints: &self.checkpoints,
        }
    }

    fn releases(&self, observation: &Observation) -> impl Iterator<Item = Release> {
        observation.releases.iter().map(|(releaser, &(bits, pc))| {
            let reason = match *releaser {
                Releaser::Marker(index) => &self.taint.declassifiers.markers[index].reason,
                Releaser::Allow(index) => &self.taint.declassifiers.allows[index].reason,
            };
            Release { reason: reason.clone(), bits, place: self.plan.place(pc) }
        })
    }

    fn warnings(&self, inquiries: &[Inquiry]) -> Vec<String> {
        let is_used = |index| {
            inquiries.iter().any(|inquiry| inquiry.all.releases.contains_key(&Releaser::Allow(index)))
        };
        let unused = self.taint.declassifiers.allows.iter().enumerate().filter(|&(index, _)| !is_used(index));
        let unused = unused.map(|(_, allow)| {
            format!(
                "the `[[allow]]` for `{}` in `{}` is unused: {}",
                allow.kind,
                allow.target(),
                allow.reason
            )
        });
        let doubtful: std::collections::BTreeSet<_> =
            self.records.iter().flat_map(|record| &record.all.doubtful_markers).collect();
        let doubtful = doubtful.into_iter().map(|&index| {
            let marker = &self.taint.declassifiers.markers[index];
            let cause = match &marker.folded_with {
                Some(other) => format!(
                    "its function has the same address as `{other}`, which may not have the marker; link without \
                     --icf, or let one call the other"
                ),
                None => "its pointer or length is secret, or a jump to its address may not pass it, which defining \
                         AVRCT_MARKER_NOP settles"
                    .into(),
            };
            let place = self.plan.place(marker.pc).location;
            format!("the marker \"{}\" in {place} was not always applied: {cause}", marker.reason)
        });
        unused.chain(doubtful).collect()
    }
}
