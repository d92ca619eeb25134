//! What ran of each source file.

use std::collections::BTreeMap;
use std::path::PathBuf;

/// What ran of one source file.
#[derive(Debug, Default)]
pub struct FileCoverage {
    /// Its absolute path.
    pub path: PathBuf,
    /// The functions that start in it.
    pub functions: Vec<FunctionCoverage>,
    /// For each line that has code: the most times that any of its instructions ran.
    pub lines: BTreeMap<u32, u64>,
    /// Its conditional branches and skips, in address order.
    pub branches: Vec<BranchCoverage>,
}

/// One function of a source file.
#[derive(Debug)]
pub struct FunctionCoverage {
    /// Its name.
    pub name: String,
    /// The line of its first instruction.
    pub line: u32,
    /// How often control came to that instruction from another function.
    pub calls: u64,
}

/// One conditional branch or skip.
#[derive(Debug)]
pub struct BranchCoverage {
    /// Its line.
    pub line: u32,
    /// How often it was taken, and how often it was not.
    pub arms: [u64; 2],
}
