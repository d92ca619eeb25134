//! The instruction set: encodings, syntax, meaning and cycles.

mod alu;
pub(super) mod decode;
mod des;
pub(super) mod execute;
pub(super) mod info;
pub(super) mod instruction;
pub(super) mod lift;
mod syntax;
pub(super) mod timing;
