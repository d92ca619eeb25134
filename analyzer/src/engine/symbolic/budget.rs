//! How much work the engine may do. It counts steps and never seconds, so that verdicts repeat.

use std::cell::Cell;

/// Progress is told after this much work.
const REPORT_EVERY: u64 = 1 << 19;

/// One unit is about an instruction, a term, a gate or a propagation.
pub(crate) struct Budget<'a> {
    spent: Cell<u64>,
    limit: u64,
    /// The part of that which is kept for a later attempt.
    reserved: Cell<u64>,
    /// How many times its usual memory the engine may take.
    scale: usize,
    /// Hears the share that is spent.
    listener: &'a dyn Fn(f64),
}

impl<'a> Budget<'a> {
    /// Memory grows with the effort only up to this many times.
    const MAX_SCALE: u32 = 8;

    /// `effort` times the usual `work`.
    pub fn new(work: u64, effort: u32, listener: &'a dyn Fn(f64)) -> Self {
        let (limit, scale) = (work.saturating_mul(effort.into()), effort.min(Self::MAX_SCALE) as usize);
        Self { spent: Cell::new(0), limit, reserved: Cell::new(0), scale, listener }
    }

    #[inline]
    pub fn spend(&self, work: u64) {
        let before = self.spent.replace(self.spent.get() + work);
        if before / REPORT_EVERY != self.spent.get() / REPORT_EVERY {
            (self.listener)(self.spent.get() as f64 / self.limit as f64);
        }
    }

    pub fn spent(&self) -> u64 {
        self.spent.get()
    }

    pub fn left(&self) -> u64 {
        self.limit.saturating_sub(self.spent.get() + self.reserved.get())
    }

    /// Runs `work` on one of so many parts of what is left.
    pub(super) fn with_part<T>(&self, parts: u64, work: impl FnOnce() -> T) -> T {
        let before = self.reserved.replace(self.reserved.get() + self.left() - self.left() / parts);
        let outcome = work();
        self.reserved.set(before);
        outcome
    }

    /// The reading of [`Self::spent`] at which one of so many parts of what is left is gone.
    pub(super) fn after_part(&self, parts: u64) -> u64 {
        self.spent() + self.left() / parts
    }

    /// A limit on memory, raised with the effort.
    pub(super) fn room(&self, usual: usize) -> usize {
        usual * self.scale
    }
}
