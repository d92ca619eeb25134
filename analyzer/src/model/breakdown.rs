//! Where a step's cycles went: by instruction, source line, class and call stack.

use serde::Serialize;

use super::{FunctionCycles, Listed, Stacks};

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

impl std::ops::AddAssign for Cost {
    fn add_assign(&mut self, other: Self) {
        self.count += other.count;
        self.cycles += other.cycles;
    }
}
