//! Firmware loading and the cycle-accurate AVR core.
//!
//! This crate is internal to `avrct` and has no stable API. It knows nothing of secrets or
//! scenarios: analyses watch a [`Target`] through an [`Observer`].

pub mod avr;
mod class;
mod fault;
pub mod firmware;
mod target;

pub use class::Class;
pub use fault::{Fault, FaultKind};
pub use target::{Observer, Retired, Space, Stop, Target, Transfer};
