//! What an evaluation says of its work as it goes.

use crate::model::StepRun;

/// One piece of news, from any thread.
#[derive(Clone, Copy, Debug)]
pub enum Progress<'a> {
    /// This fraction of one variant is done.
    Done(f64),
    /// The symbolic engine is at work on the step of this name, and has spent this share of its budget.
    Solving(&'a str, f64),
    /// A step has run. These come in the order of the runs, and only under `Options::each`.
    Ran(&'a StepRun<'a>),
}

pub(crate) type Listener<'a> = &'a (dyn Fn(Progress) + Sync);
