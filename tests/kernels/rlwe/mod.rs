//! The Ring-LWE kernels against their definitions, their stated bounds and simavr.

mod bounds;
mod modmul;
mod ntt;
mod sampler;
mod scheme;
mod simavr;
mod tables;
mod verdicts;
