//! What of the code the steps ran.

mod counts;
mod not_run;

pub(crate) use counts::Counts;
pub use counts::{BranchCoverage, FileCoverage, FunctionCoverage};
pub(crate) use not_run::not_run;
