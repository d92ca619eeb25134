//! From the observations of all runs to each step's verdict.

mod assumptions;
mod gates;
mod proofs;

use rayon::prelude::*;

use super::not_run::not_run;
use super::{Options, findings};
use crate::Result;
use crate::engine::taint::{Rules, Scope, analyze, has_varying_public_inputs};
use crate::engine::witness::{Case, Checkpoints, EARLY_STEPS, Evidence, histogram};
use crate::engine::{Observation, Origin, Releaser, Site};
use crate::model::{Analysis, CodePlace, Covers, Release, StepReport, Timing, Verdict};
use crate::plan::{Input, Plan};
use crate::run::Disassembly;
use assumptions::Assumptions;
pub(crate) use proofs::Proofs;

/// The most runs of one step in which a witness is looked for.
const MAX_SEARCHED_RUNS: usize = 4;

/// One step over the runs so far.
#[derive(Default)]
struct Record {
    all: Observation,
    /// The first run alone, where a histogram is wanted.
    first: Option<Observation>,
    /// The first runs that were not proved, and any that brought a new obstacle.
    unproved: Vec<(u64, Observation)>,
}

pub(crate) struct Judge<'a> {
    plan: &'a Plan,
    options: Options,
    rules: &'a Rules,
    records: Vec<Record>,
    /// Each step under the proof for all public inputs, once that has been tried.
    general: Option<Vec<Observation>>,
    /// The first step that reads the chip's noise.
    first_noise: Option<usize>,
    checkpoints: Checkpoints,
}

impl<'a> Judge<'a> {
    pub fn new(plan: &'a Plan, rules: &'a Rules, options: Options) -> Self {
        let records = plan.steps.iter().map(|_| Record::default()).collect();
        Self {
            plan,
            options,
            rules,
            records,
            general: None,
            first_noise: None,
            checkpoints: Checkpoints::default(),
        }
    }

    pub fn add(&mut self, run: u64, Proofs { observations, general }: Proofs) {
        self.general = self.general.take().or(general);
        for (record, observation) in self.records.iter_mut().zip(observations) {
            let obstacles = |record: &Record| {
                record.all.sites.values().filter(|sighting| !sighting.proof.is_uniform()).count()
            };
            let before = obstacles(record);
            if run == 0 && self.options.histograms {
                record.first = Some(observation.clone());
            }
            record.all.absorb(&observation);
            let is_news = obstacles(record) > before;
            if !observation.is_proved() && (is_news || record.unproved.len() < MAX_SEARCHED_RUNS) {
                record.unproved.push((run, observation));
            }
        }
    }

    /// Adds each step's analysis and failures to its report.
    pub fn conclude(mut self, steps: &mut [StepReport], warnings: &mut Vec<String>) -> Result<()> {
        let has_drawn = |stub| {
            let origin = self.rules.origins.of(Input::Stub(stub));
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
            self.general = Some(analyze(self.plan, self.rules, &self.plan.inputs(0), Scope::All)?);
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
        self.rules.origins.names(self.plan, observation.read, &observation.is_source)
    }

    /// The proofs of the steps before this one rest on no public value that another run could change.
    fn first_narrow_step(&self) -> usize {
        let varies = has_varying_public_inputs(self.plan);
        let is_narrow =
            |record: &Record| varies || record.all.meets_releaser || record.all.follows_public_outputs;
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
                let site = sites.find(|(_, sighting)| !sighting.proof.is_uniform()).map(|(site, _)| site);
                (Some(Covers::Runs), site.map(|site| self.plan.place(site.caller.unwrap_or(site.pc))))
            }
        }
    }

    fn analysis(&self, step: usize, is_narrow: bool, code: &Disassembly) -> Analysis {
        let (plan, record) = (self.plan, &self.records[step]);
        let (mut findings, suspects) = findings::collect(plan, self.rules, &record.all);
        let mut evidence = Evidence::default();
        let mut searched = std::collections::HashSet::new();
        for (run, observation) in &record.unproved {
            let own = suspects.iter().filter(|(site, _)| {
                observation.sites.get(*site).is_some_and(|sighting| !sighting.proof.is_uniform())
            });
            let suspects: indexmap::IndexMap<_, _> = own.map(|(&site, &finding)| (site, finding)).collect();
            let new_findings = suspects.values().filter(|&&finding| searched.insert(finding)).count();
            if evidence.first.is_some() && new_findings == 0 {
                continue;
            }
            evidence.search(&self.case(*run, step, observation, &suspects));
        }
        // The time differs, and only one finding can be the cause.
        if let (Some(witness), Some(&only)) = (&evidence.first, suspects.values().next())
            && suspects.values().all(|&finding| finding == only)
        {
            evidence.by_finding.entry(only).or_insert_with(|| witness.clone());
        }
        for (index, witness) in evidence.by_finding {
            (findings[index].timing, findings[index].witness) = (Timing::Varies, Some(witness));
        }
        findings.sort_by_key(|finding| finding.timing);
        let one_way = record.all.released_branches.iter().filter(|(_, (_, both_ways))| !both_ways);
        let first = record.first.as_ref().filter(|first| !self.secrets(first).is_empty());
        let (covers, covers_stopped_at) = self.covers(step, is_narrow);
        Analysis {
            verdict: match &evidence.first {
                _ if record.all.is_proved() => Verdict::ConstantTime,
                Some(_) => Verdict::Leak,
                None => Verdict::Unproven,
            },
            covers,
            covers_stopped_at,
            not_run: not_run(plan, self.rules, code, &record.all.ways),
            secrets: self.secrets(&record.all),
            assumptions: Vec::new(),
            released: self.releases(step).collect(),
            one_way_branches: one_way.map(|(&pc, _)| plan.place(pc)).collect(),
            findings,
            witness: evidence.first,
            secrets_tried: evidence.tried,
            secrets_compared: evidence.compared,
            histogram: first.and_then(|first| histogram(&self.case(0, step, first, &Default::default()))),
        }
    }

    fn case<'c>(
        &'c self,
        run: u64,
        step: usize,
        observation: &'c Observation,
        suspects: &'c indexmap::IndexMap<Site, usize>,
    ) -> Case<'c> {
        let (reads_noise, checkpoints) =
            (self.first_noise.is_some_and(|first| first <= step), &self.checkpoints);
        Case {
            plan: self.plan,
            rules: self.rules,
            run,
            step,
            observation,
            reads_noise,
            suspects,
            checkpoints,
        }
    }

    fn releases(&self, step: usize) -> impl Iterator<Item = Release> {
        self.records[step].all.releases.iter().map(|(releaser, &(bits, pc))| {
            let reason = match *releaser {
                Releaser::Marker(index) => &self.rules.markers[index].reason,
                Releaser::Allow(index) => &self.rules.allows[index].reason,
            };
            Release { reason: reason.clone(), bits, place: self.plan.place(pc) }
        })
    }

    fn warnings(&self) -> Vec<String> {
        let is_used = |index| {
            self.records.iter().any(|record| record.all.releases.contains_key(&Releaser::Allow(index)))
        };
        let unused = self.rules.allows.iter().enumerate().filter(|&(index, _)| !is_used(index));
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
            let marker = &self.rules.markers[index];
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
