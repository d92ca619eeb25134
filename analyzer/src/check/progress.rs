//! What an evaluation says of its work as it goes.

/// One piece of news, from any thread.
#[derive(Clone, Copy, Debug)]
pub enum Progress<'a> {
    /// This fraction of one variant is done.
    Done(f64),
    /// The symbolic engine is at work on the step of this name, and has spent this share of its budget.
    Solving(&'a str, f64),
}

pub(crate) type Listener<'a> = &'a (dyn Fn(Progress) + Sync);
