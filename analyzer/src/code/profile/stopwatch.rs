//! Which of a step's cycles count.

use avrct_sim::Target;

/// Counts a step's cycles: all of them, or those on every way from one label to another.
#[derive(Clone)]
pub(crate) struct Stopwatch {
    /// Addresses that are never reached stand in for no labels.
    labels: [u32; 2],
    began: u64,
    running_since: Option<u64>,
    counted: Option<u64>,
}

const NO_LABELS: [u32; 2] = [u32::MAX; 2];

impl Stopwatch {
    pub fn new(between: Option<[u32; 2]>, target: &impl Target) -> Self {
        let labels = between.unwrap_or(NO_LABELS);
        let mut stopwatch = Self { labels, began: target.cycle(), running_since: None, counted: None };
        stopwatch.arrive(target.pc(), target.cycle());
        stopwatch
    }

    #[inline(always)]
    pub fn has_label_at(&self, pc: u32) -> bool {
        self.labels.contains(&pc)
    }

    #[inline(always)]
    pub fn arrive(&mut self, pc: u32, cycle: u64) {
        if self.has_label_at(pc) {
            self.pass_label(pc, cycle);
        }
    }

    #[cold]
    fn pass_label(&mut self, pc: u32, cycle: u64) {
        if pc == self.labels[0] {
            self.running_since.get_or_insert(cycle);
        }
        if let Some(since) = self.running_since.take_if(|_| pc == self.labels[1]) {
            *self.counted.get_or_insert(0) += cycle - since;
        }
    }

    /// The count when the step has ended, unless it never got from the first label to the second.
    pub fn read(&self, cycle: u64) -> Option<u64> {
        if self.labels == NO_LABELS { Some(cycle - self.began) } else { self.counted }
    }
}
