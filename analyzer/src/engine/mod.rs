//! The analyses that decide whether a step is constant-time.
//!
//! Taint runs first, on every step. Each later [`Engine`] gets a step that is not proved yet, and answers.
//! No engine's word makes a `leak`: only [`Evidence`] does, by replaying a pair.

pub(crate) mod declassify;
mod evidence;
mod follower;
mod observation;
mod origin;
pub(crate) mod replay;
pub(crate) mod taint;
mod ways;
pub(crate) mod witness;

use indexmap::IndexMap;

use crate::plan::{Inputs, Plan};
use declassify::Declassifiers;
pub(crate) use evidence::Evidence;
pub(crate) use observation::{Observation, Obstacle, Proof, Releaser, Secrecy, Site, SiteRecord};
pub(crate) use origin::Origin;
use origin::Origins;
use replay::Checkpoints;
pub(crate) use ways::Ways;

/// One step of one run.
pub(crate) struct Case<'a> {
    pub plan: &'a Plan,
    pub declassifiers: &'a Declassifiers,
    pub origins: &'a Origins,
    pub run: u64,
    pub step: usize,
    /// The run's inputs, without the chip's noise if no step up to this one reads it.
    pub inputs: Inputs,
    /// What taint saw.
    pub observation: &'a Observation,
    /// The sites that are not uniform, each with the index of its finding.
    pub suspects: IndexMap<Site, usize>,
    pub checkpoints: &'a Checkpoints,
}

/// What an engine says of a case.
pub(crate) enum Answer {
    /// The step takes the same cycles for every secret.
    Proved,
    /// Two sets of inputs that it believes to differ only in secrets, and to take different times.
    Pair(Inputs, Inputs),
    /// It has nothing more to say.
    Unknown,
}

/// An analysis at work on one case.
pub(crate) trait Engine {
    /// After a pair it is asked again, for as long as some finding has no witness in `evidence`.
    fn answer(&mut self, evidence: &mut Evidence) -> Answer;
}

/// Taint has done its work by the time that a case is made.
impl Engine for &Observation {
    fn answer(&mut self, _: &mut Evidence) -> Answer {
        if self.is_proved() { Answer::Proved } else { Answer::Unknown }
    }
}

/// Sets an engine to work on a case, if it can do any.
type Start = for<'a> fn(&'a Case<'a>) -> Option<Box<dyn Engine + 'a>>;

/// In the order in which they are asked.
const ENGINES: [Start; 2] =
    [|case| Some(Box::new(case.observation)), |case| Some(Box::new(witness::Search::new(case)?))];

/// Asks each engine in turn, and says whether one has proved the case.
pub(crate) fn decide(case: &Case, evidence: &mut Evidence) -> bool {
    for start in ENGINES {
        let Some(mut engine) = start(case) else { continue };
        loop {
            match engine.answer(evidence) {
                Answer::Proved => return true,
                Answer::Pair(first, second) => evidence.replay(case, [first, second]),
                Answer::Unknown => break,
            }
            if evidence.is_complete(case) {
                return false;
            }
        }
    }
    false
}
