//! The Cortex-M4 kernels against their definitions and their stated bounds.

mod bounds;
mod figures;
mod ntt;
mod rlwe;
mod sampler;
