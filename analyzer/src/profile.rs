//! Where a step's cycles go.

use std::num::Wrapping;

use avrct_sim::firmware::Functions;
use avrct_sim::{Observer, Retired, Target};

use crate::call_stack::{CallStack, Frame, Listener};
use crate::report::FunctionCycles;

#[derive(Clone, Default)]
struct Tally {
    calls: u64,
    returns: u64,
    /// The cycles of its outermost frames, so that recursion counts once.
    total: u64,
    /// The cycles of the frames that it led to, less those of its own inner frames.
    elsewhere: Wrapping<u64>,
}

/// By function.
impl Listener for [Tally] {
    #[inline(always)]
    fn enter(&mut self, frame: &Frame) {
        self[frame.function as usize].calls += 1;
    }

    #[inline(always)]
    fn leave(&mut self, frame: &Frame, caller: Option<u32>, cycle: u64) {
        let (tally, cycles) = (&mut self[frame.function as usize], cycle - frame.entered);
        tally.returns += 1;
        if tally.returns == tally.calls {
            tally.total += cycles;
        } else {
            tally.elsewhere -= cycles;
        }
        if let Some(caller) = caller {
            self[caller as usize].elsewhere += cycles;
        }
    }
}

/// Counts a step's cycles: all of them, or those on every way from one label to another.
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
    pub fn arrive(&mut self, pc: u32, cycle: u64) {
        if self.labels.contains(&pc) {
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

/// Watches one step.
pub(crate) struct Profiler<'a> {
    functions: &'a Functions,
    tallies: Vec<Tally>,
    pub stack: CallStack,
    pub stopwatch: Stopwatch,
    /// The last instruction that was seen to transfer control.
    pub last_pc: u32,
}

impl<'a> Profiler<'a> {
    pub fn new(functions: &'a Functions, between: Option<[u32; 2]>, target: &impl Target) -> Self {
        let mut tallies = vec![Tally::default(); functions.all().len()];
        let stack = CallStack::new(functions, target.pc(), target.sp(), target.cycle(), &mut tallies[..]);
        Self { functions, tallies, stack, stopwatch: Stopwatch::new(between, target), last_pc: target.pc() }
    }

    /// The functions that ran, the costliest first.
    pub fn finish(mut self, cycle: u64) -> Vec<FunctionCycles> {
        self.stack.leave_while(cycle, &mut self.tallies[..], |_| true);
        let ran = self.functions.all().iter().zip(self.tallies).filter(|(_, tally)| tally.calls > 0);
        let mut rows: Vec<_> = ran
            .map(|(function, tally)| FunctionCycles {
                name: function.name.clone(),
                calls: tally.calls,
                self_cycles: tally.total.wrapping_sub(tally.elsewhere.0),
                total_cycles: tally.total,
            })
            .collect();
        rows.sort_by_key(|row| std::cmp::Reverse(row.self_cycles));
        rows
    }
}

impl Observer for Profiler<'_> {
    const EVERY_INSTRUCTION: bool = false;

    #[inline(always)]
    fn retire(&mut self, retired: &Retired) {
        self.last_pc = retired.pc;
        self.stack.follow(self.functions, retired, &mut self.tallies[..]);
        self.stopwatch.arrive(retired.next, retired.cycle);
    }

    fn retire_all(&mut self, retired: &[Retired]) {
        self.last_pc = retired.last().map_or(self.last_pc, |last| last.pc);
        self.stack.follow_all(self.functions, retired, &mut self.tallies[..]);
        if self.stopwatch.labels != NO_LABELS {
            retired.iter().for_each(|retired| self.stopwatch.arrive(retired.next, retired.cycle));
        }
    }
}
