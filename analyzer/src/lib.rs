//! Scenarios, builds, profiles and constant-time verdicts.
//!
//! This crate is internal to `avrct` and has no stable API. Data flows one way: a [`scenario`] is
//! built into firmware and resolved into a [`runner::Plan`], whose runs the analyses watch, and
//! [`evaluate`] gathers what they saw into one [`report::Report`].

pub mod baseline;
pub mod breakdown;
pub mod build;
mod call_stack;
pub mod causes;
pub mod coverage;
mod error;
mod evaluate;
pub mod files;
mod findings;
pub mod listing;
mod parallel;
mod profile;
pub mod report;
pub mod runner;
pub mod scenario;
pub mod session;
mod source;
mod taint;
pub mod text;
pub mod trace;
mod variants;
mod verdict;
mod witness;

pub use error::{Error, FirmwareFault, InputError, Place, Result};
pub use evaluate::{Depth, evaluate};
pub use variants::{check_agreement, evaluate_variants};
