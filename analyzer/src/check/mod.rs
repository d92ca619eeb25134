//! From the runs and the engines' answers to a report: verdicts, gates and baselines.

mod agreement;
pub mod baseline;
mod evaluate;
mod findings;
mod lengths;
mod not_run;
mod options;
mod outputs;
mod progress;
mod variants;
mod verdict;

pub use agreement::check_agreement;
pub use evaluate::evaluate;
pub use options::Options;
pub use progress::Progress;
pub use variants::evaluate_variants;
