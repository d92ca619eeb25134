//! The proof: which bits of the machine depend on secrets, and whether any of them costs time.
//!
//! One invariant carries it. At every instruction, for every secret, each byte of the machine is
//! a member of its abstract [`value::Value`], and the cycle count is the same. Rules see abstract
//! values only, in which the secret bits read as zero, so no rule can lean on this run's secret.

pub(crate) mod allow;
pub(crate) mod avr;
mod cell;
pub(crate) mod marker;
mod memory;
mod observation;
mod value;

pub(crate) use cell::Origin;
pub(crate) use observation::{Observation, Obstacle, Proof, Releaser, Secrecy, Sighting, Site};
