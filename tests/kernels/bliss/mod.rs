//! BLISS, its samplers and Keccak on the simulated chip, against models, standards and theory.

mod arithmetic;
mod batches;
mod device;
mod figures;
mod forgeries;
mod greedy;
mod keccak;
mod keys;
mod rejection;
mod samplers;
mod signatures;
mod statistics;
mod theory;
mod verdicts;
