//! Plain data: the report that every renderer reads, and what traces hold.

mod analysis;
mod breakdown;
pub mod causes;
mod coverage;
pub mod event;
mod listed;
pub mod power;
mod report;
mod runs;
mod stacks;

pub use analysis::*;
pub use breakdown::*;
pub use coverage::*;
pub use listed::Listed;
pub use report::*;
pub use runs::*;
pub use stacks::{StackCycles, Stacks};
