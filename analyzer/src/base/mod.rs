//! What every layer needs: errors, files, wording, threads and source locations.

pub(crate) mod error;
pub mod files;
mod location;
pub(crate) mod parallel;
pub mod text;

pub use location::Location;
pub(crate) use location::source_lines;
