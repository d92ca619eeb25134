//! The instruction set: encodings, syntax, meaning and cycles.

mod alu;
pub(super) mod decode;
mod des;
pub(super) mod execute;
pub(super) mod info;
pub(super) mod instruction;
mod syntax;
pub(super) mod timing;
