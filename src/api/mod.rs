//! What the commands do, without their printing.

mod disassemble;
mod evaluate;
mod firmware;
mod one_run;
mod project;
mod select;
mod variants;

pub use disassemble::{FunctionListing, ListingLine, disassemble};
pub use evaluate::{BaselineUse, Request, evaluate};
pub use firmware::{Image, images};
pub use one_run::{OneRunRequest, Profiled, profile};
pub use project::{ProjectFiles, new_project};
pub use select::{Selected, Selection, select};

/// Hears of work as it goes, from any thread. `()` ignores it.
pub trait Listener: Sync {
    /// Something that the user should know, and that is no part of the results.
    fn note(&self, _text: &str) {}

    /// The work has this many parts of about equal size.
    fn begin(&self, _parts: u64) {}

    /// This fraction of one part is done.
    fn advance(&self, _fraction: f64) {}

    /// The solver has spent this share of its budget for a step.
    fn solving(&self, _step: &str, _share: f64) {}
}

impl Listener for () {}
