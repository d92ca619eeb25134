//! From the runs and the engines' answers to a report: verdicts, gates and baselines.

pub mod baseline;
mod evaluate;
mod findings;
mod not_run;
mod options;
mod variants;
mod verdict;

pub use evaluate::evaluate;
pub use options::Options;
pub use variants::{check_agreement, evaluate_variants};
