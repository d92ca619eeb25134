//! Counting a step's cycles by instruction, source line, class and call stack.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use avrct_sim::firmware::Functions;
use avrct_sim::{Observer, Retired, Target, Transfer};
use indexmap::IndexMap;

use super::Listing;
use crate::code::call_stack::{CallStack, Frame};
use crate::model::{Breakdown, ClassCycles, Cost, INTERRUPT, InstructionCycles, LineCycles, Stacks};
use crate::plan::Plan;
use crate::{Error, Result};

/// Breaks down each step of one run, numbered from 0.
pub fn breakdown(plan: &Plan, run: u64) -> Result<Vec<Breakdown>> {
    let inputs = plan.inputs(run);
    let (mut run, mut machine) = plan.start(&inputs);
    let steps = plan.steps.iter().enumerate().map(|(index, step)| {
        // The usual run goes first, since it explains faults and knows what counts.
        let (mut rerun, mut watched) = (run.clone(), machine.clone());
        let outcome = run.step(&mut machine, index)?;
        let counted = rerun.step_with(&mut watched, index, |run, machine| {
            let mut counter = Counter::new(plan, machine);
            run.finish_call(machine, &mut counter, u64::MAX).map(|()| counter)
        });
        let (counter, _) = counted.map_err(Error::input)?;
        Ok(Breakdown {
            counted_cycles: outcome.cycles,
            functions: outcome.functions,
            ..counter.finish(&step.name)
        })
    });
    steps.collect()
}

/// Watches every instruction of one step.
struct Counter<'a> {
    functions: &'a Functions,
    listing: Listing<'a>,
    /// For each instruction of `listing`.
    costs: Vec<Cost>,
    interrupts: Cost,
    cycle: u64,
    stack: CallStack,
    stacks: StackCounter,
}

impl<'a> Counter<'a> {
    fn new(plan: &'a Plan, target: &impl Target) -> Self {
        let functions = &plan.firmware.functions;
        let (stack, mut stacks) = (CallStack::new(functions, target), StackCounter::default());
        stacks.arrive(functions, stack.frames());
        Self {
            functions,
            listing: Listing::new(plan),
            costs: Vec::new(),
            interrupts: Cost::default(),
            cycle: target.cycle(),
            stack,
            stacks,
        }
    }

    fn finish(mut self, name: &str) -> Breakdown {
        self.list_unused_instructions();
        self.costs.resize(self.listing.listed.len(), Cost::default());
        let listing = self.listing.listed.into_iter().zip(self.costs);
        let mut listing: Vec<_> = listing.map(|(listed, cost)| InstructionCycles { listed, cost }).collect();
        listing.sort_by_key(|row| row.listed.pc);

        let (mut by_line, mut by_class) = (IndexMap::new(), IndexMap::new());
        for InstructionCycles { listed, cost } in listing.iter().filter(|row| row.cost.count > 0) {
            let line = (listed.innermost(), listed.file.as_ref(), listed.line, listed.source.as_ref());
            *by_line.entry(line).or_insert(Cost::default()) += *cost;
            *by_class.entry(listed.class.as_str()).or_insert(Cost::default()) += *cost;
        }
        if self.interrupts.count > 0 {
            by_line.insert(("(interrupt entry)", None, None, None), self.interrupts);
            by_class.insert(INTERRUPT, self.interrupts);
        }
        let instructions = by_class.values().map(|cost| cost.count).sum();
        let lines = by_line.into_iter().map(|((function, file, line, source), cost)| LineCycles {
            function: function.to_owned(),
            file: file.cloned(),
            line,
            source: source.cloned(),
            cost,
        });
        let classes = by_class.into_iter().map(|(class, cost)| ClassCycles { class: class.to_owned(), cost });
        let cycles = self.stacks.stacks.total();
        Breakdown {
            name: name.to_owned(),
            cycles,
            counted_cycles: cycles,
            instructions,
            functions: Vec::new(),
            lines: costliest_first(lines, |line| line.cost.cycles),
            classes: costliest_first(classes, |class| class.cost.cycles),
            stacks: self.stacks.stacks,
            listing,
        }
    }

    /// Adds the instructions that did not run, of the functions that did.
    fn list_unused_instructions(&mut self) {
        let used = self.listing.listed.iter().map(|listed| self.functions.index_at(listed.pc));
        for function in used.collect::<BTreeSet<_>>() {
            let mut rest = self.functions.all()[function as usize].range.clone();
            while !rest.is_empty() {
                let number = self.listing.number(rest.start);
                let end = self.listing.listed[number].end();
                rest.start = if end > rest.start { end } else { rest.end };
            }
        }
    }
}

fn costliest_first<T>(rows: impl Iterator<Item = T>, cycles: impl Fn(&T) -> u64) -> Vec<T> {
    let mut rows: Vec<_> = rows.collect();
    rows.sort_by_key(|row| Reverse(cycles(row)));
    rows
}

impl Observer for Counter<'_> {
    const EVERY_INSTRUCTION: bool = true;

    fn retire(&mut self, retired: &Retired) {
        let cost =
            Cost { count: 1, cycles: retired.cycle - std::mem::replace(&mut self.cycle, retired.cycle) };
        self.stacks.add(cost.cycles);
        if retired.transfer == Transfer::Interrupt {
            self.interrupts += cost;
        } else {
            let number = self.listing.number(retired.pc);
            self.costs.resize(self.listing.listed.len(), Cost::default());
            self.costs[number] += cost;
        }
        self.stack.follow(self.functions, retired);
        self.stacks.arrive(self.functions, self.stack.frames());
    }
}

/// Stands for the stack with no frame, on which code runs that has dropped its own return address.
const NO_FUNCTION: u32 = u32::MAX;

/// Adds cycles to whichever call stack is running.
#[derive(Default)]
struct StackCounter {
    stacks: Stacks,
    /// For each frame of the running stack: the index of the stack that ends in it.
    running: Vec<usize>,
}

impl StackCounter {
    /// Makes `frames` the running stack. All but its innermost frame must be of the one before.
    fn arrive(&mut self, functions: &Functions, frames: &[Frame]) {
        self.running.truncate(frames.len());
        let innermost = self.running.last().and_then(|&index| self.stacks.cycles.get_index(index));
        if innermost.is_some_and(|(&(_, function), _)| function != frames[self.running.len() - 1].function) {
            self.running.pop();
        }
        for &Frame { function, .. } in &frames[self.running.len()..] {
            self.stacks
                .names
                .entry(function)
                .or_insert_with(|| functions.all()[function as usize].name.clone());
            let entry = self.stacks.cycles.entry((self.running.last().copied(), function));
            self.running.push(entry.index());
            entry.or_default();
        }
    }

    /// Counts cycles for the running stack.
    fn add(&mut self, cycles: u64) {
        match self.running.last() {
            Some(&index) => self.stacks.cycles[index] += cycles,
            None => *self.stacks.cycles.entry((None, NO_FUNCTION)).or_default() += cycles,
        }
    }
}
