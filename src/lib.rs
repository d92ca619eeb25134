//! The library under the `avrct` command line.
//!
//! It is internal to `avrct` and has no stable API. [`api`] does the work and prints nothing, and
//! [`render`] turns what it gives into text and files.

pub mod api;
pub mod builtin;
#[expect(missing_docs, reason = "a renderer is named after what it gives")]
pub mod render;
