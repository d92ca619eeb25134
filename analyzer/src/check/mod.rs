//! From the runs and the engines' answers to a report: verdicts, gates and baselines.

pub mod baseline;
mod evaluate;
mod findings;
mod not_run;
mod options;
mod progress;
mod variants;
mod verdict;

pub use evaluate::evaluate;
pub use options::Options;
pub use progress::Progress;
pub use variants::{check_agreement, evaluate_variants};
