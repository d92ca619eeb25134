//! From the observations of all runs to each step's verdict.

mod assumptions;
mod gates;
mod proofs;

use std::collections::HashSet;

use rayon::prelude::*;

use super::not_run::not_run;
use super::progress::Listener;
use super::{Options, findings};
use crate::Result;
use crate::engine::replay::{Checkpoints, EARLY_STEPS};
use crate::engine::taint::{Scope, TaintContext, analyze, has_varying_public_inputs};
use crate::engine::witness::histogram;
use crate::engine::{Case, Evidence, Observation, Origin, Releaser, decide};
use crate::model::{Analysis, CodePlace, Covers, Release, StepReport, Timing, Verdict};
use crate::plan::{Input, Plan};
use crate::run::Disassembly;
use assumptions::Assumptions;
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
    /// How many runs taint did not prove.
    unproved_runs: u64,
}

pub(crate) struct VerdictBuilder<'a> {
    plan: &'a Plan,
    options: Options,
    listener: Listener<'a>,
    taint: &'a TaintContext,
    records: Vec<StepRecord>,
    /// Each step under the proof for all public inputs, once that has been tried.
    general: Option<Vec<Observation>>,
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
            general: None,
            first_noise: None,
            checkpoints: Checkpoints::default(),
        }
    }

    pub fn add(&mut self, run: u64, Proofs { observations, general }: Proofs) {
        self.general = self.general.take().or(general);
        for (record, observation) in self.records.iter_mut().zip(observations) {
            let obstacles = |record: &StepRecord| {
                record.all.sites.values().filter(|site_record| !site_record.proof.is_uniform()).count()
            };
            let before = obstacles(record);
            if run == 0 && self.options.histograms {
                record.first = Some(observation.clone());
            }
            record.all.absorb(&observation);
            record.unproved_runs += u64::from(!observation.is_proved());
            let is_news = obstacles(record) > before;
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
        if self.records.iter().all(|record| self.secrets(&record.all).is_empty()) {
            let problem = "no step reads a secret, so there is nothing to prove";
            if !self.options.needs_secret {
                warnings.push(problem.into());
                return Ok(());
            }
            let advice = "give an entry `secret = true` and pass it to a step; `avrct run` counts cycles without secrets";
            return Err(self.plan.scenario.source.general_error(problem).help(advice.to_owned()));
        }
        self.first_noise = self.records.iter().position(|record| record.all.read.has(Origin::NOISE));
        let first_narrow = self.first_narrow_step();
        let needs_general = self.records[first_narrow..].iter().any(|record| record.all.is_proved());
        if needs_general && self.general.is_none() {
            self.general = Some(analyze(self.plan, self.taint, &self.plan.inputs(0), Scope::All)?);
        }
        let (assumptions, code) = (Assumptions::new(&self, steps), Disassembly::new(self.plan));
        let judge = |(step, report): (usize, &mut StepReport)| {
            let mut analysis = self.analysis(step, step >= first_narrow, &code);
            analysis.assumptions = assumptions.of(&self, step, report);
            report.failures.extend(gates::gates(self.plan, self.options, step, &mut analysis));
            report.analysis = Some(analysis);
        };
        // Each later step starts its replays from where the one before left them.
        let (early, late) = steps.split_at_mut(EARLY_STEPS.min(steps.len()));
        early.par_iter_mut().with_max_len(1).enumerate().for_each(judge);
        (EARLY_STEPS..).zip(late).for_each(judge);
        warnings.extend(self.warnings());
        Ok(())
    }

    fn secrets(&self, observation: &Observation) -> Vec<String> {
        self.taint.origins.names(self.plan, observation.read, &observation.is_source)
    }

    /// The proofs of the steps before this one rest on no public value that another run could change.
    fn first_narrow_step(&self) -> usize {
        let varies = has_varying_public_inputs(self.plan);
        let is_narrow =
            |record: &StepRecord| varies || record.all.meets_releaser || record.all.follows_public_outputs;
        self.records.iter().position(is_narrow).unwrap_or(self.records.len())
    }

    /// What a step's proof covers, and where the proof for all public inputs stopped.
    fn covers(&self, step: usize, is_narrow: bool) -> (Option<Covers>, Option<CodePlace>) {
        match self.general.as_ref().map(|general| &general[step]) {
            _ if !self.records[step].all.is_proved() => (None, None),
            _ if !is_narrow => (Some(Covers::All), None),
            Some(general) if general.is_proved() => (Some(Covers::All), None),
            general => {
                let mut sites = general.into_iter().flat_map(|general| &general.sites);
                let site =
                    sites.find(|(_, site_record)| !site_record.proof.is_uniform()).map(|(site, _)| site);
                (Some(Covers::Runs), site.map(|site| self.plan.place(site.caller.unwrap_or(site.pc))))
            }
        }
    }

    fn analysis(&self, step: usize, is_narrow: bool, code: &Disassembly) -> Analysis {
        let (plan, record) = (self.plan, &self.records[step]);
        let (mut findings, suspects) = findings::collect(plan, self.taint, &record.all);
        let mut evidence = Evidence::default();
        let (mut searched, mut is_proved) = (HashSet::new(), true);
        for (run, observation) in &record.unproved {
            let is_obstacle =
                |site| observation.sites.get(site).is_some_and(|site_record| !site_record.proof.is_uniform());
            let own = suspects
                .iter()
                .filter(|(site, _)| is_obstacle(*site))
                .map(|(&site, &finding)| (site, finding));
            let case = Case { suspects: own.collect(), ..self.case(*run, step, observation) };
            let new_findings = case.suspects.values().filter(|&&finding| searched.insert(finding)).count();
            if evidence.witness().is_none() || new_findings > 0 {
                is_proved &= decide(&case, &mut evidence);
            }
        }
        // A later engine is asked about only some of the runs, so its proofs must be of all that taint left.
        is_proved &= record.unproved.len() as u64 == record.unproved_runs;
        for &index in suspects.values() {
            // Where the time differs and only one finding can be the cause, it is that one.
            let by_elimination =
                || evidence.witness().filter(|_| suspects.values().all(|&other| other == index));
            if let Some(witness) = evidence.witness_of(index).or_else(by_elimination) {
                (findings[index].timing, findings[index].witness) = (Timing::Varies, Some(witness.clone()));
            }
        }
        findings.sort_by_key(|finding| finding.timing);
        let one_way = record.all.released_branches.iter().filter(|(_, (_, both_ways))| !both_ways);
        let first = record.first.as_ref().filter(|first| !self.secrets(first).is_empty());
        let (covers, covers_stopped_at) = self.covers(step, is_narrow);
        Analysis {
            verdict: match evidence.witness() {
                Some(_) => Verdict::Leak,
                None if is_proved => Verdict::ConstantTime,
                None => Verdict::Unproven,
            },
            covers,
            covers_stopped_at,
            not_run: not_run(plan, code, &record.all.ways),
            secrets: self.secrets(&record.all),
            assumptions: Vec::new(),
            released: self.releases(step).collect(),
            one_way_branches: one_way.map(|(&pc, _)| plan.place(pc)).collect(),
            findings,
            witness: evidence.witness().cloned(),
            secrets_tried: evidence.tried,
            secrets_compared: evidence.compared,
            histogram: first.and_then(|first| histogram(&self.case(0, step, first))),
        }
    }

    fn case<'c>(&'c self, run: u64, step: usize, observation: &'c Observation) -> Case<'c> {
        let (plan, declassifiers, checkpoints) = (self.plan, &self.taint.declassifiers, &self.checkpoints);
        let (mut inputs, reads_noise) =
            (plan.inputs(run), self.first_noise.is_some_and(|first| first <= step));
        inputs.retain(|key, _| reads_noise || key.input != Input::Noise);
        Case {
            plan,
            declassifiers,
            origins: &self.taint.origins,
            run,
            step,
            inputs,
            observation,
            suspects: Default::default(),
            checkpoints,
        }
    }

    fn releases(&self, step: usize) -> impl Iterator<Item = Release> {
        self.records[step].all.releases.iter().map(|(releaser, &(bits, pc))| {
            let reason = match *releaser {
                Releaser::Marker(index) => &self.taint.declassifiers.markers[index].reason,
                Releaser::Allow(index) => &self.taint.declassifiers.allows[index].reason,
            };
            Release { reason: reason.clone(), bits, place: self.plan.place(pc) }
        })
    }

    fn warnings(&self) -> Vec<String> {
        let is_used = |index| {
            self.records.iter().any(|record| record.all.releases.contains_key(&Releaser::Allow(index)))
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
