//! BLISS, its samplers and Keccak on the simulated chip, against models, standards and theory.

pub mod arithmetic;
pub mod batches;
pub mod device;
mod figures;
pub mod forgeries;
mod greedy;
mod keccak;
mod keys;
pub mod rejection;
pub mod samplers;
pub mod signatures;
pub mod statistics;
pub mod theory;
mod verdicts;
