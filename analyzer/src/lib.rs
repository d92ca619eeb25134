//! Scenarios, builds, profiles and constant-time verdicts.
//!
//! This crate is internal to `avrct` and has no stable API.
