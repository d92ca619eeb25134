//! Traces: every instruction of one run in a file, and the comparison of two such files.
//!
//! Everything here streams, so memory follows the size of the program and not the length of the run.
//! `docs/traces.md` gives the file format.

mod blocks;
mod codec;
mod diff;
mod event;
mod flow;
mod reader;
mod record;
mod writer;

pub use diff::{Comparison, Detail, Difference, Side, StepComparison, compare};
pub use event::{Access, Event, EventKind, Header, Register, StepEnd, Value, Written};
pub use reader::Reader;
pub(crate) use record::Tap;
pub use record::{Recorder, Recording};
