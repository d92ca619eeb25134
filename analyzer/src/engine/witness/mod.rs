//! The search for two secrets that take different times. It is seeded and bounded.

mod candidates;
mod histogram;

use std::sync::{Arc, Mutex};

use super::replay::{EARLY_STEPS, Replay, Replayer, Reuse};
use super::{Answer, Case, Engine, Evidence};
use crate::base::parallel::{in_order, lock};
use crate::plan::Inputs;
use candidates::{Candidates, Draw};
pub(crate) use histogram::histogram;

/// The search always tries this many secrets, and goes on until it meets either limit below.
const MIN_CANDIDATES: u64 = 12;
const MAX_CANDIDATES: u64 = 8_192;
const MAX_CYCLES: u64 = 300_000_000;
/// A Cortex-M is simulated more slowly, so it gets fewer.
const MAX_CORTEX_M_CYCLES: u64 = 30_000_000;
/// The most steps that the search of a step after the [`EARLY_STEPS`] runs.
const MAX_LATE_STEP_RUNS: u64 = 2 * MAX_CANDIDATES;
/// Once the step has a witness, the other findings get this fraction of all three.
const SHARE_AFTER_WITNESS: u64 = 4;

/// One candidate, replayed.
struct Trial {
    /// From 0.
    number: u64,
    draw: Draw,
    /// Whether it skipped the earlier steps.
    is_screened: bool,
    /// The best candidate when it was made.
    best: Arc<Inputs>,
    candidate: Inputs,
    /// See [`Replayer::replay`].
    replayed: Option<(Inputs, Replay)>,
    spent: u64,
}

/// Compares a run with others that differ from it only in secrets.
pub(crate) struct Search<'a> {
    case: &'a Case<'a>,
    replayer: Replayer<'a>,
    /// The run's own replay.
    base: Replay,
    candidates: Candidates<'a>,
    /// The candidate that came nearest to turning a branch.
    best: Mutex<Arc<Inputs>>,
    effort: Effort,
}

/// How far a search has got.
#[derive(Clone, Copy, Default)]
struct Effort {
    candidates: u64,
    cycles: u64,
    step_runs: u64,
    /// The distance of the best candidate, once the search has begun.
    nearest: Option<u64>,
}

impl<'a> Search<'a> {
    /// `None` if no secret of the step can be changed from outside.
    pub fn new(case: &'a Case<'a>) -> Option<Self> {
        let (replayed, candidates) =
            rayon::join(|| Replayer::new(case, &case.inputs), || Candidates::new(case, &case.inputs));
        let ((replayer, base), best) = (replayed?, Mutex::new(Arc::new(case.inputs.clone())));
        Some(Self { case, replayer, base, candidates: candidates?, best, effort: Effort::default() })
    }

    fn try_out(&self, number: u64, draw: Draw, may_screen: bool) -> Trial {
        let (step, best, mut spent) = (self.case.step, lock(&self.best).clone(), 0);
        let reuse = if number < MIN_CANDIDATES { Reuse::Likely } else { Reuse::Unlikely };
        let candidate = self.candidates.make(&draw, &best, reuse, &mut spent);
        // An odd stride takes in both the aimed and the random draws, which alternate.
        let is_due =
            step < EARLY_STEPS || reuse == Reuse::Likely || number.is_multiple_of(2 * step as u64 + 1);
        let screened =
            (may_screen && !is_due).then(|| self.replayer.screen(&candidate, &mut spent)).flatten();
        let is_screened = screened.is_some();
        let replayed = match screened {
            Some(outcome) => outcome.map(|outcome| (candidate.clone(), outcome)),
            None => self.replayer.replay(candidate.clone(), reuse, &mut spent),
        };
        Trial { number, draw, is_screened, best, candidate, replayed, spent }
    }

    /// Counts a trial in its turn. Gives its inputs if they show something new.
    fn take(&self, mut trial: Trial, effort: &mut Effort, evidence: &mut Evidence) -> Option<Inputs> {
        let is_flip = matches!(trial.draw, Draw::Flip(_));
        // A flip that was tried ahead of its turn may have started from a best that no longer is.
        if is_flip && !Arc::ptr_eq(&trial.best, &lock(&self.best)) {
            trial = self.try_out(trial.number, trial.draw, true);
        }
        let is_news =
            |evidence: &Evidence, outcome: &Replay| evidence.news(self.case, &self.base, outcome).is_some();
        if trial.is_screened && trial.replayed.as_ref().is_some_and(|(_, outcome)| is_news(evidence, outcome))
        {
            trial = self.try_out(trial.number, trial.draw, false);
        }
        effort.candidates += 1;
        effort.cycles += trial.spent;
        effort.step_runs += if trial.is_screened { 1 } else { self.case.step as u64 + 1 };
        evidence.tried += u64::from(!trial.is_screened);
        let (used, outcome) = trial.replayed?;
        let distance = Some(self.distance(evidence, &outcome));
        if is_flip && distance < effort.nearest {
            (*lock(&self.best), effort.nearest) = (Arc::new(trial.candidate), distance);
        }
        evidence.compared += u64::from(!trial.is_screened && self.base.is_comparable(&outcome));
        (!trial.is_screened && is_news(evidence, &outcome)).then_some(used)
    }

    fn is_spent(&self, effort: &Effort, evidence: &Evidence) -> bool {
        let max_cycles = if self.case.plan.device.avr().is_some() { MAX_CYCLES } else { MAX_CORTEX_M_CYCLES };
        let share = if evidence.witness().is_some() { SHARE_AFTER_WITNESS } else { 1 };
        let is_long = effort.cycles >= max_cycles / share
            || self.case.step >= EARLY_STEPS && effort.step_runs >= MAX_LATE_STEP_RUNS / share;
        effort.candidates >= MAX_CANDIDATES / share || is_long && effort.candidates >= MIN_CANDIDATES / share
    }

    /// How far a run was from turning the branches that have no witness yet.
    fn distance(&self, evidence: &Evidence, outcome: &Replay) -> u64 {
        let suspects = self.case.suspects.values().zip(&outcome.decisions);
        let open = suspects.filter(|(finding, _)| evidence.witness_of(**finding).is_none());
        open.map(|(_, decisions)| u64::from(decisions.nearest)).sum()
    }
}

impl Engine for Search<'_> {
    fn answer(&mut self, evidence: &mut Evidence) -> Answer {
        let (mut effort, mut found) = (self.effort, None);
        if evidence.is_complete(self.case) || self.is_spent(&effort, evidence) {
            return Answer::Unknown;
        }
        effort.nearest.get_or_insert(self.distance(evidence, &self.base));
        self.replayer.resume();
        let draws = (0..MAX_CANDIDATES).zip(self.candidates.searching()).skip(effort.candidates as usize);
        _ = in_order(
            draws,
            |(number, draw)| self.try_out(number, draw, true),
            |trial| {
                found = self.take(trial, &mut effort, evidence);
                self.replayer.stop_if(found.is_some() || self.is_spent(&effort, evidence))
            },
        );
        self.effort = effort;
        found.map_or(Answer::Unknown, |found| Answer::Pair(self.replayer.counterpart(&found), found))
    }
}
