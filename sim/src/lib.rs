//! Firmware loading, the cycle-accurate AVR core and the Cortex-M4.
//!
//! This crate is internal to `avrct` and has no stable API. It knows nothing of secrets or
//! scenarios: analyses watch a [`Target`] through an [`Observer`].

mod architecture;
pub mod avr;
mod caveat;
mod chip;
mod class;
#[cfg(feature = "cortex-m")]
pub mod cortex_m;
mod device;
mod effects;
mod fault;
pub mod firmware;
mod listing;
mod routes;
mod target;

pub use architecture::Architecture;
pub use caveat::{Approximation, Caveat};
pub use chip::Chip;
pub use class::Class;
pub use device::Device;
pub use effects::{BusAccess, Effects, RegisterWrite};
pub use fault::{Fault, FaultKind};
pub use listing::Decoded;
pub use routes::{Route, Routes};
pub use target::{Observer, Retired, Space, Stop, Target, Transfer};
