//! Scenarios, builds, profiles and constant-time verdicts.
//!
//! This crate is internal to `avrct` and has no stable API. Its modules are layers, and each imports
//! only those before it: `base`, `model`, `scenario`, `build`, `code`, `plan`, `run`, `engine`,
//! `trace`, `check`, `power`. `docs/contributing/architecture.md` describes them.

pub mod base;
pub mod build;
pub mod check;
mod code;
mod engine;
pub mod model;
pub mod plan;
pub mod power;
pub mod run;
pub mod scenario;
pub mod trace;

pub use base::error::{Error, FirmwareFault, InputError, Result, Span};
