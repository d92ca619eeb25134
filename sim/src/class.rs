//! Kinds of instruction, the same for every architecture.

/// What an instruction is mainly for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    /// Additions, subtractions and comparisons.
    Arithmetic,
    /// Boolean operations, shifts, and work on single bits and flags.
    Logic,
    /// Multiplications, with or without a sum.
    Multiply,
    /// Divisions.
    Divide,
    /// Copies between registers, and constants.
    Move,
    /// Loads from data memory.
    Load,
    /// Loads by an instruction that reads only flash.
    FlashLoad,
    /// Stores and exchanges.
    Store,
    /// Pushes and pops.
    Stack,
    /// Branches, skips and jumps.
    Branch,
    /// Calls and returns.
    Call,
    /// Instructions that reach only I/O registers.
    Io,
    /// The rest, such as NOP, SLEEP and DES.
    Other,
}

impl Class {
    /// The name that users see.
    pub fn name(self) -> &'static str {
        match self {
            Self::Arithmetic => "arithmetic",
            Self::Logic => "logic",
            Self::Multiply => "multiply",
            Self::Divide => "divide",
            Self::Move => "move",
            Self::Load => "load",
            Self::FlashLoad => "flash-load",
            Self::Store => "store",
            Self::Stack => "stack",
            Self::Branch => "branch",
            Self::Call => "call",
            Self::Io => "io",
            Self::Other => "other",
        }
    }
}
