//! The analyses that decide whether a step is constant-time.

pub(crate) mod declassify;
mod observation;
mod origin;
pub(crate) mod taint;
mod ways;
pub(crate) mod witness;

pub(crate) use observation::{Observation, Obstacle, Proof, Releaser, Secrecy, Sighting, Site};
pub(crate) use origin::Origin;
pub(crate) use ways::Ways;
