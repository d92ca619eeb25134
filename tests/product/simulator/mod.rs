//! The simulator against independent sources: binutils, simavr, the manual and the standards.

mod aes_engine;
mod assemble;
mod cycles;
mod decoding;
mod effects;
mod instructions;
mod interrupts;
mod polling;
mod random_programs;
