//! The Cortex-M4 kernels against their definitions and their stated bounds.
#![cfg(feature = "cortex-m")]

mod bounds;
#[allow(dead_code, reason = "the AVR kernels' tests use the rest")]
#[path = "../kernels/chip.rs"]
mod chip;
mod figures;
mod ntt;
mod rlwe;
mod sampler;
#[path = "../support/mod.rs"]
mod support;
