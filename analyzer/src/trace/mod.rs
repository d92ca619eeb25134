//! Traces: every instruction of one run in a file, and the comparison of two such files.
//!
//! Everything here streams, so memory follows the size of the program and not the length of the run.
//! `docs/guide/traces.md` gives the file format.

mod blocks;
mod codec;
mod diff;
mod flow;
mod reader;
mod record;
mod writer;

pub use diff::{Comparison, Detail, Difference, Side, StepComparison, compare};
pub use reader::Reader;
pub use record::{Recorder, Recording};

use serde::{Deserialize, Serialize};

use crate::model::Listed;
use crate::model::event::{Header, StepEnd};

/// The records that are rare, and so are stored as JSON.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Note {
    Header(Header),
    /// Comes before the instruction's first event.
    Instruction(Listed),
    StepEnd(StepEnd),
}
