//! The built-in kernels, and the figures that the manual and `reports/` give for them.

mod bliss;
#[cfg_attr(not(feature = "cortex-m"), allow(dead_code, reason = "the Cortex-M4's tests use the rest"))]
mod chip;
mod device;
#[cfg(feature = "cortex-m")]
mod m4;
mod pqc;
mod reports;
mod rlwe;
mod rtl;
#[path = "../support/mod.rs"]
mod support;
