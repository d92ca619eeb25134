//! BLISS, its samplers and Keccak on the simulated chip, against models, standards and theory.

mod arithmetic;
mod batches;
#[path = "../kernels/chip.rs"]
#[allow(dead_code, reason = "only the dice are used here")]
mod chip;
mod device;
mod figures;
mod forgeries;
mod keccak;
mod keys;
mod rejection;
mod samplers;
mod signatures;
mod statistics;
#[path = "../support/mod.rs"]
mod support;
mod theory;
mod verdicts;
