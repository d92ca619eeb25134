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
pub(crate) mod symbolic;
pub(crate) mod taint;
mod unknowns;
mod ways;
pub(crate) mod witness;

use indexmap::IndexMap;

use crate::plan::{Inputs, Plan};
use declassify::Declassifiers;
pub(crate) use evidence::Evidence;
pub(crate) use observation::{Observation, Obstacle, Proof, Releaser, Residue, Secrecy, Site, SiteRecord};
pub(crate) use origin::Origin;
use origin::Origins;
use replay::Checkpoints;
pub(crate) use unknowns::{Storage, UnknownBytes, Unknowns};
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
    /// A plain run has contradicted it, which is a bug.
    Contradiction(String),
}

/// An analysis at work on one case.
pub(crate) trait Engine {
    /// After a pair it is asked again, with what the replay has added to `evidence`.
    fn answer(&mut self, evidence: &mut Evidence) -> Answer;
}
