//! Firmware loading and the cycle-accurate AVR core.
//!
//! This crate is internal to `avrct` and has no stable API.
