//! Where a step's cycles go in detail: by instruction, source line, class and call stack.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use avrct_sim::firmware::Functions;
use avrct_sim::{Observer, Retired, Target, Transfer};
use indexmap::IndexMap;
use serde::Serialize;

use crate::call_stack::CallStack;
use crate::listing::{Listed, Listing};
pub use crate::profile::{StackCycles, Stacks};
use crate::report::FunctionCycles;
use crate::runner::Plan;
use crate::{Error, Result};

/// The class of the cycles in which no instruction runs: entering an interrupt, and the sleep before it.
pub const INTERRUPT: &str = "interrupt";

/// One step of one run. Each list adds up to `cycles`, and all but `listing` have the costliest first.
#[derive(Clone, Debug, Serialize)]
pub struct Breakdown {
    /// The step's name.
    pub name: String,
    /// The cycles of the whole call.
    pub cycles: u64,
    /// What `run` reports: the same, unless the step has `between`.
    pub counted_cycles: u64,
    /// The instructions that ran. An interrupt's entry and a stub count as one each.
    pub instructions: u64,
    /// By function.
    pub functions: Vec<FunctionCycles>,
    /// By source line.
    pub lines: Vec<LineCycles>,
    /// By instruction class.
    pub classes: Vec<ClassCycles>,
    /// By call stack.
    pub stacks: Stacks,
    /// Every instruction of the functions that ran, by address. It leaves out the class [`INTERRUPT`].
    pub listing: Vec<InstructionCycles>,
}

/// How often something ran, and what that took.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Cost {
    /// The instructions that ran.
    pub count: u64,
    /// Their cycles.
    pub cycles: u64,
}

/// A source line's share, over all its inlined copies. Code without lines has one for each function.
#[derive(Clone, Debug, Serialize)]
pub struct LineCycles {
    /// The function that the line is in.
    pub function: String,
    /// The file, as seen from the scenario's folder.
    pub file: Option<String>,
    /// The line, from 1.
    pub line: Option<u32>,
    /// The line's text.
    pub source: Option<String>,
    /// Its cost.
    #[serde(flatten)]
    pub cost: Cost,
}

/// An instruction class's share.
#[derive(Clone, Debug, Serialize)]
pub struct ClassCycles {
    /// The class's name.
    pub class: String,
    /// Its cost.
    #[serde(flatten)]
    pub cost: Cost,
}

/// An instruction's share.
#[derive(Clone, Debug, Serialize)]
pub struct InstructionCycles {
    /// The instruction.
    #[serde(flatten)]
    pub listed: Listed,
    /// Its cost.
    #[serde(flatten)]
    pub cost: Cost,
}

/// Breaks down each step of one run, numbered from 0.
pub fn breakdown(plan: &Plan, run: u64) -> Result<Vec<Breakdown>> {
    let inputs = plan.inputs(run);
    let (mut run, mut machine) = plan.start(&inputs);
    let steps = plan.steps.iter().enumerate().map(|(index, step)| {
        // The usual run goes first, since it explains faults and knows what counts.
        let (mut rerun, mut watched) = (run.clone(), machine.clone());
        let outcome = run.step(&mut machine, index)?;
        rerun.apply_inputs(&mut watched, Some(index));
        rerun.begin_call(&mut watched, step).map_err(Error::input)?;
        let mut counter = Counter::new(plan, &watched);
        rerun.finish_call(&mut watched, &mut counter, u64::MAX).map_err(Error::input)?;
        Ok(Breakdown {
            counted_cycles: outcome.cycles,
            functions: outcome.functions,
            ..counter.finish(&step.name)
        })
    });
    steps.collect()
}

impl std::ops::AddAssign for Cost {
    fn add_assign(&mut self, other: Self) {
        self.count += other.count;
        self.cycles += other.cycles;
    }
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
    stacks: Stacks,
}

impl<'a> Counter<'a> {
    fn new(plan: &'a Plan, target: &impl Target) -> Self {
        let functions = &plan.firmware.functions;
        let (stack, mut stacks) = (CallStack::new(functions, target), Stacks::default());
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
        let cycles = self.stacks.total();
        Breakdown {
            name: name.to_owned(),
            cycles,
            counted_cycles: cycles,
            instructions,
            functions: Vec::new(),
            lines: costliest_first(lines, |line| line.cost.cycles),
            classes: costliest_first(classes, |class| class.cost.cycles),
            stacks: self.stacks,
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
