//! From code addresses to what a reader knows: source lines, call stacks and profiles.

pub(crate) mod call_stack;
mod fault;
mod locator;
pub(crate) mod profile;

pub(crate) use fault::describe_fault;
pub(crate) use locator::{Locator, is_compiler_helper, library_functions};
