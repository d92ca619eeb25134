//! How often each source line and each arm of a branch ran.

use std::collections::BTreeMap;
use std::path::PathBuf;

use avrct_sim::firmware::Firmware;
use avrct_sim::{Class, Decoded, Observer, Retired, Transfer};

use super::Disassembly;
use crate::model::{BranchCoverage, FileCoverage, FunctionCoverage};
use crate::plan::{Inputs, Plan};
use crate::{Error, Result};

/// What happened at one word of the program.
#[derive(Clone, Copy, Default)]
struct Count {
    ran: u64,
    left: u64,
    entered: u64,
}

/// The counts of some runs, for each word of the program.
pub(crate) struct Counts<'a> {
    firmware: &'a Firmware,
    words: Vec<Count>,
}

impl Observer for Counts<'_> {
    const EVERY_INSTRUCTION: bool = true;

    fn retire(&mut self, retired: &Retired) {
        let functions = &self.firmware.functions;
        if let Some(count) = self.at(retired.pc).filter(|_| retired.transfer != Transfer::Interrupt) {
            count.ran += 1;
            count.left += u64::from(retired.transfer != Transfer::Next);
        }
        if retired.transfer == Transfer::Call
            || functions.index_at(retired.pc) != functions.index_at(retired.next)
        {
            self.enter(retired.next);
        }
    }
}

impl<'a> Counts<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        Self {
            firmware: &plan.firmware,
            words: vec![Count::default(); plan.firmware.image.len().div_ceil(2)],
        }
    }

    fn at(&mut self, pc: u32) -> Option<&mut Count> {
        self.words.get_mut(self.firmware.word_index(pc))
    }

    fn enter(&mut self, pc: u32) {
        self.at(pc).into_iter().for_each(|count| count.entered += 1);
    }

    /// Counts every step of one run, which must be one that does not fault.
    pub fn of_run(plan: &'a Plan, inputs: &Inputs) -> Result<Self> {
        let (mut counts, (mut run, mut machine)) = (Self::new(plan), plan.start(inputs));
        for (index, step) in plan.steps.iter().enumerate() {
            counts.enter(step.address);
            run.observe_step(&mut machine, index, &mut counts).map_err(|fault| {
                Error::input(format!(
                    "internal error: counting lines met a fault that the run did not: {fault}"
                ))
            })?;
        }
        Ok(counts)
    }

    pub fn add(&mut self, other: &Self) {
        for (ours, theirs) in self.words.iter_mut().zip(&other.words) {
            *ours = Count {
                ran: ours.ran + theirs.ran,
                left: ours.left + theirs.left,
                entered: ours.entered + theirs.entered,
            };
        }
    }

    /// Every file that has code, whether any of it ran or not.
    pub fn by_file(&self, plan: &Plan) -> Vec<FileCoverage> {
        let (firmware, code) = (self.firmware, Disassembly::new(plan));
        let mut files = BTreeMap::<PathBuf, FileCoverage>::new();
        for function in firmware.functions.all() {
            for listed in code.at(function.range.start).iter().filter(|listed| !listed.cycles.is_empty()) {
                let count = self.words.get(firmware.word_index(listed.pc)).copied().unwrap_or_default();
                // The line of a call that was inlined runs when any of the callee does.
                let frames = plan.locator.locate(firmware, listed.pc);
                let outermost = frames.len() - 1;
                for (depth, location) in frames.into_iter().enumerate() {
                    let Some((path, line)) = location.path.zip(location.line.filter(|&line| line > 0)) else {
                        continue;
                    };
                    let file = files
                        .entry(path)
                        .or_insert_with_key(|path| FileCoverage { path: path.clone(), ..Default::default() });
                    let hits = file.lines.entry(line).or_default();
                    *hits = count.ran.max(*hits);
                    if depth == 0 && is_conditional(listed) {
                        file.branches
                            .push(BranchCoverage { line, arms: [count.left, count.ran - count.left] });
                    }
                    if depth == outermost && listed.pc == function.range.start {
                        file.functions.push(FunctionCoverage {
                            name: function.name.clone(),
                            line,
                            calls: count.entered,
                        });
                    }
                }
            }
        }
        files.into_values().collect()
    }
}

fn is_conditional(listed: &Decoded) -> bool {
    // A skipped jump also falls through, and costs the same whenever it runs.
    matches!(listed.class, Class::Branch | Class::Call)
        && listed.falls_through
        && listed.cycles.len() > 1
        && !listed.jumps_indirectly
}
