//! The search for two secrets that take different times. It is seeded and bounded.

mod candidates;
mod checkpoints;
mod histogram;
mod probe;
mod replay;

use std::sync::{Arc, Mutex};

use indexmap::IndexMap;

use super::taint::Rules;
use super::{Observation, Site};
use crate::base::parallel::{in_order, lock};
use crate::model::{Witness, WitnessSide};
use crate::plan::{Input, Inputs, Plan};
use candidates::{Candidates, Draw};
pub(crate) use checkpoints::Checkpoints;
use checkpoints::Reuse;
pub(crate) use histogram::histogram;
use replay::{Replayer, Trace};

/// The search always tries this many secrets, and goes on until it meets either limit below.
const MIN_CANDIDATES: u64 = 12;
const MAX_CANDIDATES: u64 = 8_192;
const MAX_CYCLES: u64 = 300_000_000;
/// A Cortex-M is simulated more slowly, so it gets fewer.
const MAX_CORTEX_M_CYCLES: u64 = 30_000_000;
/// For this many steps, each candidate runs all the earlier ones. A later step tries most candidates on
/// itself alone, and has a limit on the steps that it runs.
pub(crate) const EARLY_STEPS: usize = 4;
const MAX_LATE_STEP_RUNS: u64 = 2 * MAX_CANDIDATES;
/// Once the step is convicted, the other findings get this fraction of all three.
const SHARE_AFTER_CONVICTION: u64 = 4;

/// What the search has found for one step.
#[derive(Default)]
pub(crate) struct Evidence {
    pub first: Option<Witness>,
    /// For each finding, by its index: a witness whose two sides part there.
    pub by_finding: IndexMap<usize, Witness>,
    pub tried: u64,
    /// Those that ended, and agreed with the run on what was released.
    pub compared: u64,
}

/// One step of one run.
pub(crate) struct Case<'a> {
    pub plan: &'a Plan,
    pub rules: &'a Rules,
    pub run: u64,
    pub step: usize,
    pub observation: &'a Observation,
    /// Whether this step or an earlier one reads the chip's noise.
    pub reads_noise: bool,
    /// The sites that are not uniform, each with the index of its finding.
    pub suspects: &'a IndexMap<Site, usize>,
    pub checkpoints: &'a Checkpoints,
}

impl Case<'_> {
    /// The inputs that matter to the run.
    fn inputs(&self) -> Inputs {
        let mut inputs = self.plan.inputs(self.run);
        inputs.retain(|key, _| self.reads_noise || key.input != Input::Noise);
        inputs
    }
}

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
    replayed: Option<(Inputs, Trace)>,
    spent: u64,
}

impl Evidence {
    /// Compares the run with others that differ from it only in secrets.
    pub fn search(&mut self, case: &Case) {
        if self.is_complete(case) {
            return;
        }
        let inputs = case.inputs();
        let (Some((replayer, base)), Some(candidates)) =
            rayon::join(|| Replayer::new(case, &inputs), || Candidates::new(case, &inputs))
        else {
            return;
        };
        // The candidate that came nearest to turning a branch, and how near.
        let (best, mut nearest) = (Mutex::new(Arc::new(inputs.clone())), self.distance(case, &base));
        let try_out = |number, draw, may_screen: bool| {
            let (best, mut spent) = (lock(&best).clone(), 0);
            let reuse = if number < MIN_CANDIDATES { Reuse::Likely } else { Reuse::Unlikely };
            let candidate = candidates.make(&draw, &best, reuse, &mut spent);
            // An odd stride takes in both the aimed and the random draws, which alternate.
            let is_due =
                case.step < EARLY_STEPS || reuse == Reuse::Likely || number % (2 * case.step as u64 + 1) == 0;
            let screened = (may_screen && !is_due).then(|| replayer.screen(&candidate, &mut spent)).flatten();
            let is_screened = screened.is_some();
            let replayed = match screened {
                Some(trace) => trace.map(|trace| (candidate.clone(), trace)),
                None => replayer.replay(candidate.clone(), reuse, &mut spent),
            };
            Trial { number, draw, is_screened, best, candidate, replayed, spent }
        };
        let (mut spent, mut step_runs) = (0, 0);
        let draws = (0..MAX_CANDIDATES).zip(candidates.searching());
        _ = in_order(
            draws,
            |(number, draw)| try_out(number, draw, true),
            |mut trial| {
                let is_flip = matches!(trial.draw, Draw::Flip(_));
                // A flip that was tried ahead of its turn may have started from a best that no longer is.
                if is_flip && !Arc::ptr_eq(&trial.best, &lock(&best)) {
                    trial = try_out(trial.number, trial.draw, true);
                }
                let is_news =
                    |(_, trace): &(_, Trace)| base.convicts(trace) && self.news(case, &base, trace).is_some();
                if trial.is_screened && trial.replayed.as_ref().is_some_and(is_news) {
                    trial = try_out(trial.number, trial.draw, false);
                }
                spent += trial.spent;
                step_runs += if trial.is_screened { 1 } else { case.step as u64 + 1 };
                self.tried += u64::from(!trial.is_screened);
                if let Some((used, trace)) = trial.replayed {
                    let distance = self.distance(case, &trace);
                    if is_flip && distance < nearest {
                        (*lock(&best), nearest) = (Arc::new(trial.candidate), distance);
                    }
                    self.compared += u64::from(!trial.is_screened && base.is_comparable(&trace));
                    if !trial.is_screened && base.convicts(&trace) {
                        self.add(case, &replayer, &base, used, &trace);
                    }
                }
                replayer.stop_if(
                    self.is_complete(case) || self.is_spent(case, trial.number + 1, spent, step_runs),
                )
            },
        );
    }

    fn is_complete(&self, case: &Case) -> bool {
        case.suspects.values().all(|finding| self.by_finding.contains_key(finding))
    }

    fn is_spent(&self, case: &Case, tried: u64, cycles: u64, step_runs: u64) -> bool {
        let max_cycles = if case.plan.device.avr().is_some() { MAX_CYCLES } else { MAX_CORTEX_M_CYCLES };
        let share = if self.first.is_some() { SHARE_AFTER_CONVICTION } else { 1 };
        let is_long = cycles >= max_cycles / share
            || case.step >= EARLY_STEPS && step_runs >= MAX_LATE_STEP_RUNS / share;
        tried >= MAX_CANDIDATES / share || is_long && tried >= MIN_CANDIDATES / share
    }

    /// The findings that a candidate would be the first to show, or `None` if it would add nothing.
    fn news(&self, case: &Case, base: &Trace, trace: &Trace) -> Option<Vec<usize>> {
        let is_new = |finding: &usize| !self.by_finding.contains_key(finding);
        let findings: Vec<_> =
            base.parts_from(trace).map(|site| case.suspects[site]).filter(is_new).collect();
        (self.first.is_none() || !findings.is_empty()).then_some(findings)
    }

    /// Keeps a candidate whose time differs, if it is the first or shows a new finding.
    fn add(&mut self, case: &Case, replayer: &Replayer, base: &Trace, candidate: Inputs, trace: &Trace) {
        let Some(findings) = self.news(case, base, trace) else { return };
        // Each side is replayed afresh from its `set` alone, as `avrct run` would.
        let sides = [(replayer.counterpart(&candidate), base.cycles), (candidate, trace.cycles)];
        if sides.iter().all(|(inputs, cycles)| replays(case, inputs, *cycles)) {
            let witness = sides.map(|(inputs, cycles)| side(case, &inputs, cycles));
            self.by_finding.extend(findings.into_iter().map(|finding| (finding, witness.clone())));
            self.first.get_or_insert(witness);
        }
    }

    /// How far a run was from turning the branches that have no witness yet.
    fn distance(&self, case: &Case, trace: &Trace) -> u64 {
        let open = case
            .suspects
            .values()
            .zip(&trace.decisions)
            .filter(|(finding, _)| !self.by_finding.contains_key(*finding));
        open.map(|(_, decisions)| u64::from(decisions.nearest)).sum()
    }
}

fn replays(case: &Case, inputs: &Inputs, cycles: u64) -> bool {
    let mut all = case.plan.inputs(0);
    all.extend(inputs.clone());
    let first = if case.step < EARLY_STEPS { 0 } else { case.step };
    let limit = case.plan.cycle_limit.saturating_mul(first as u64);
    let Some((mut run, mut machine)) = case.run_up_to(&all, first, limit, Reuse::Likely, &mut 0) else {
        return false;
    };
    (first..=case.step)
        .try_fold(0, |_, step| run.step(&mut machine, step).map(|outcome| outcome.cycles))
        .is_ok_and(|found| found == cycles)
}

fn side(case: &Case, inputs: &Inputs, cycles: u64) -> WitnessSide {
    WitnessSide {
        set: inputs.iter().map(|(&key, bytes)| (case.plan.key_name(key), hex::encode(bytes))).collect(),
        cycles,
    }
}
