//! The built-in kernels against their definitions, their stated bounds and simavr.

mod bounds;
#[allow(dead_code, reason = "the Cortex-M4 kernels' tests use the rest")]
mod chip;
mod figures;
mod modmul;
mod ntt;
mod rlwe;
mod sampler;
mod simavr;
#[path = "../support/mod.rs"]
mod support;
mod tables;
