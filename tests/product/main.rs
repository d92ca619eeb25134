//! The tool: its commands, verdicts, traces and simulators.

mod cli;
#[cfg(feature = "cortex-m")]
mod cortex_m;
mod firmware;
mod power;
mod repository;
mod simulator;
#[path = "../support/mod.rs"]
mod support;
mod traces;
mod verdicts;
