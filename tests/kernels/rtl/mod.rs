//! The BLISS engine in hardware, against the kernels and their models.
//! Each design takes Verilator some seconds to build, so only `commands` and `figures` have quick tests.

mod arithmetic;
mod bench;
mod coding;
mod commands;
mod engine;
mod figures;
mod forgeries;
mod hashing;
mod rejection;
mod samplers;
mod signatures;
