//! The built-in kernels against their definitions, their stated bounds and simavr.

mod bounds;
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
