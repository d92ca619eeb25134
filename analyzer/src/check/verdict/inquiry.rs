//! Asking the engines about one step, and following up the inputs that they find.

use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};

use super::VerdictBuilder;
use crate::check::findings::{FindingKey, cause};
use crate::check::progress::Progress;
use crate::engine::replay::EARLY_STEPS;
use crate::engine::symbolic::{Budget, Limit, Symbolic, Undecided};
use crate::engine::taint::{Scope, analyze_step};
use crate::engine::witness::Search;
use crate::engine::{Answer, Case, Engine, Evidence, Observation, Proof, Site};
use crate::model::{Covers, Kind};
use crate::plan::Inputs;
use crate::{Error, Result};

/// The symbolic engine's work on a step whose verdict or gate depends on it. That is some seconds.
const WORK_TO_DECIDE: u64 = 120_000_000;
/// Its work to widen a proof that taint has made: this much, and this much for each cycle of each way.
const WORK_TO_WIDEN: u64 = 1_500_000;
const WORK_PER_CYCLE: u64 = 4;
/// It does not try if the step's cycles times its obstacles are more than this.
const MAX_CYCLES_TO_WIDEN: u64 = 4_000_000;
/// Its work on the other findings of a step that leaks, which may have this many cycles.
const WORK_FOR_FINDINGS: u64 = 600_000;
const MAX_CYCLES_FOR_FINDINGS: u64 = 100_000;
/// Earlier steps count as short up to this many cycles in all.
const MAX_SHORT_CYCLES: u64 = 500_000;
/// Taint follows this many other inputs of a step that leaks, and this many cycles of them.
const MAX_LEADS: usize = 24;
const MAX_CYCLES_OF_LEADS: u64 = 4_000_000;

pub(super) struct Inquiry<'a> {
    judge: &'a VerdictBuilder<'a>,
    step: usize,
    /// The step's most cycles in any run, and those of all steps up to it.
    cycles: [u64; 2],
    /// What taint and the proofs have seen, for the runs and for the inputs of witnesses.
    pub all: Observation,
    pub evidence: Evidence,
    /// A finding keeps its number here as others are added.
    findings: IndexSet<(Kind, FindingKey)>,
    /// The inputs that taint has followed.
    followed: Vec<Inputs>,
    /// What the proof covers, if there is one.
    pub covers: Option<Covers>,
    pub undecided: Option<Undecided>,
}

impl<'a> Inquiry<'a> {
    pub fn make(judge: &'a VerdictBuilder<'a>, step: usize, cycles: [u64; 2]) -> Result<Self> {
        let (record, (evidence, findings, followed)) = (&judge.records[step], Default::default());
        let mut inquiry = Self {
            judge,
            step,
            cycles,
            all: record.all.clone(),
            evidence,
            findings,
            followed,
            covers: None,
            undecided: None,
        };
        let mut searched = HashSet::new();
        for (run, observation) in &record.unproved {
            let case = inquiry.case(*run, judge.inputs(*run, step), observation);
            let new_findings = case.suspects.values().filter(|&&finding| searched.insert(finding)).count();
            if inquiry.evidence.witness().is_none() || new_findings > 0 {
                inquiry.search(&case)?;
            }
            inquiry.followed.push(case.inputs);
        }
        if !inquiry.leaks() {
            inquiry.covers = inquiry.prove()?.filter(|_| !inquiry.leaks());
        }
        if inquiry.leaks() {
            inquiry.undecided = None;
            inquiry.find_more()?;
        }
        Ok(inquiry)
    }

    fn leaks(&self) -> bool {
        self.evidence.witness().is_some()
    }

    /// The number of a site's finding in the evidence.
    pub fn finding(&mut self, site: Site) -> usize {
        self.findings.insert_full((site.kind, cause(self.judge.plan, site))).0
    }

    fn case<'c>(&mut self, run: u64, inputs: Inputs, observation: &'c Observation) -> Case<'c>
    where
        'a: 'c,
    {
        let suspects: IndexMap<_, _> =
            observation.obstacles().map(|(&site, _)| (site, self.finding(site))).collect();
        Case { suspects, ..self.judge.case(run, self.step, inputs, observation) }
    }

    /// Asks an engine until it has no more to say, and says whether it has proved the case. If it `strays`,
    /// its pairs may have other public inputs, or take other arms, than the case.
    fn ask(&mut self, case: &Case, engine: &mut impl Engine, strays: bool) -> Result<bool> {
        loop {
            match engine.answer(&mut self.evidence) {
                Answer::Proved => return Ok(true),
                Answer::Unknown => return Ok(false),
                Answer::Pair(first, second) if !strays => self.evidence.replay(case, [first, second]),
                Answer::Pair(first, second) => self.follow(case.run, first, Some(second))?,
                Answer::Contradiction(problem) => {
                    let step = &self.judge.plan.steps[self.step].name;
                    let advice = "this is a bug in avrct; --effort 0 gives the verdicts without the solver";
                    return Err(Error::input(format!(
                        "internal error in the symbolic engine, in step `{step}`: {problem}"
                    ))
                    .help(advice.to_owned()));
                }
            }
        }
    }

    fn search(&mut self, case: &Case) -> Result<()> {
        Search::new(case).map_or(Ok(()), |mut search| self.ask(case, &mut search, false).map(drop))
    }

    /// Lets taint follow other inputs than a run's, and looks for witnesses from there: first with `other`.
    /// What taint sees counts only in a step that leaks, since the inputs may be of no run.
    fn follow(&mut self, run: u64, inputs: Inputs, other: Option<Inputs>) -> Result<()> {
        let judge = self.judge;
        self.followed.push(inputs.clone());
        let Some(observation) = judge.observe(&inputs, self.step) else { return Ok(()) };
        let case = self.case(run, inputs, &observation);
        let is_new = |site| !self.all.obstacles().any(|(known, _)| known == site);
        let has_news = case.suspects.keys().any(is_new);
        other.into_iter().for_each(|other| self.evidence.replay(&case, [case.inputs.clone(), other]));
        if has_news && !self.evidence.is_complete(&case) {
            self.search(&case)?;
        }
        if self.leaks() {
            self.all.absorb_sites(&observation);
        }
        Ok(())
    }

    /// Runs `work` with a budget that tells of its progress.
    fn with_budget<T>(
        &mut self,
        units: u64,
        work: impl FnOnce(&mut Self, &Budget) -> Result<T>,
    ) -> Result<T> {
        let (judge, name) = (self.judge, &self.judge.plan.steps[self.step].name);
        work(
            self,
            &Budget::new(units, judge.options.effort, &|share| {
                (judge.listener)(Progress::Solving(name, share))
            }),
        )
    }

    /// Puts one run to the symbolic engine, and says whether it is proved.
    fn solve(&mut self, run: u64, observation: &Observation, scope: Scope, budget: &Budget) -> Result<bool> {
        let case = self.case(run, self.judge.inputs(run, self.step), observation);
        let Some(mut engine) = Symbolic::new(&case, scope, budget).filter(|_| self.judge.options.effort > 0)
        else {
            return Ok(false);
        };
        let follows_unproved =
            self.judge.records[..self.step].iter().any(|record| !record.unproved.is_empty());
        if follows_unproved
            && !self.leaks()
            && self.cycles[1].saturating_sub(self.cycles[0]) <= MAX_SHORT_CYCLES
        {
            engine.prefer_start_of_run();
        }
        let is_proved = self.ask(&case, &mut engine, true)?;
        self.undecided = engine.undecided.or(self.undecided);
        self.all.absorb_proof(&engine.seen);
        Ok(is_proved)
    }

    fn prove(&mut self) -> Result<Option<Covers>> {
        let (judge, record) = (self.judge, &self.judge.records[self.step]);
        let Some((run, first)) = record.unproved.first() else {
            return Ok(Some(if self.widen(false)? { Covers::All } else { Covers::Runs }));
        };
        let covers = self.with_budget(WORK_TO_DECIDE, |inquiry, budget| {
            if !inquiry.solve(*run, first, Scope::Run, budget)? {
                return Ok(None);
            }
            if inquiry.widen(true)? {
                return Ok(Some(Covers::All));
            }
            for &run in &record.unproved_runs[1..] {
                budget.spend(inquiry.cycles[1]);
                let observation = judge
                    .observe(&judge.inputs(run, inquiry.step), inquiry.step)
                    .filter(|_| !inquiry.leaks());
                let Some(observation) = observation else { return Ok(None) };
                if !inquiry.solve(run, &observation, Scope::Run, budget)? {
                    return Ok(None);
                }
            }
            Ok(Some(Covers::Runs))
        })?;
        if covers.is_some() && !self.leaks() {
            let obstacles = self.all.sites.values_mut().filter(|record| !record.proof.is_uniform());
            obstacles.for_each(|record| record.proof = Proof::Solved);
        }
        Ok(covers)
    }

    /// Whether a step that is proved for one run is so for all public inputs.
    fn widen(&mut self, is_decisive: bool) -> Result<bool> {
        let judge = self.judge;
        if self.step < judge.first_narrow {
            return Ok(true);
        }
        let general = &judge.general()?[self.step];
        if general.is_proved() || !judge.has_secrets() {
            return Ok(general.is_proved());
        }
        let obstacles: u64 = general.obstacles().map(|(_, record)| record.count).sum();
        let is_decisive = is_decisive || judge.plan.steps[self.step].keys.covers == Covers::All;
        let effort = u64::from(judge.options.effort);
        if !is_decisive && self.cycles[0].saturating_mul(obstacles) > MAX_CYCLES_TO_WIDEN * effort {
            let first =
                general.obstacles().next().filter(|_| effort > 0 && judge.plan.device.avr().is_some());
            self.undecided = first.map(|(site, _)| Undecided { pc: site.pc, limit: Limit::Budget });
            return Ok(false);
        }
        let units = if is_decisive {
            WORK_TO_DECIDE
        } else {
            WORK_TO_WIDEN + WORK_PER_CYCLE * self.cycles[0] * (1 + obstacles).min(4)
        };
        self.with_budget(units, |inquiry, budget| inquiry.solve(0, general, Scope::All, budget))
    }

    /// In a step that leaks: looks for findings on the arms that no run has taken, and for more witnesses.
    fn find_more(&mut self) -> Result<()> {
        // Each lead runs the earlier steps again, so a long scenario has them only for some steps.
        if self.step >= EARLY_STEPS * EARLY_STEPS * self.judge.options.effort.max(1) as usize {
            return Ok(());
        }
        self.follow_witnesses()?;
        let is_short = self.cycles[0] <= MAX_CYCLES_FOR_FINDINGS * u64::from(self.judge.options.effort);
        if let Some((run, first)) = self.judge.records[self.step].unproved.first().filter(|_| is_short) {
            self.with_budget(WORK_FOR_FINDINGS, |inquiry, budget| {
                inquiry.solve(*run, first, Scope::Run, budget)
            })?;
            self.undecided = None;
        }
        self.follow_witnesses()
    }

    fn follow_witnesses(&mut self) -> Result<()> {
        let effort = self.judge.options.effort.max(1);
        let most = (MAX_LEADS * effort as usize)
            .min((MAX_CYCLES_OF_LEADS * u64::from(effort) / self.cycles[1].max(1)) as usize);
        while self.followed.len() < self.judge.records[self.step].unproved.len() + most {
            let Some(side) = self.evidence.sides.iter().find(|side| !self.followed.contains(side)) else {
                break;
            };
            self.follow(0, side.clone(), None)?;
        }
        Ok(())
    }
}

impl VerdictBuilder<'_> {
    /// What taint sees in one step under these inputs, unless they make it fault.
    fn observe(&self, inputs: &Inputs, step: usize) -> Option<Observation> {
        self.plan.machine_after(inputs, step)?;
        analyze_step(self.plan, self.taint, inputs, step).ok()
    }
}
