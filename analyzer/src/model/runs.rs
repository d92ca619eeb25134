//! What single runs show: a wrong output, a line of `--each`, and cycles against a length.

use indexmap::IndexMap;
use serde::Serialize;

use super::Returned;

/// The first run in which an `expect` or `agree` failed.
#[derive(Clone, Debug, Serialize)]
pub struct Mismatch {
    /// The entry, or `return`.
    pub name: String,
    /// The run's number, from 1.
    pub run: u64,
    /// `file:line` of its record, if the scenario has vectors.
    pub record: Option<String>,
    /// What the run started from, in hex.
    pub inputs: IndexMap<String, String>,
    /// What the step gave: bytes in hex, or a return value in decimal.
    pub found: String,
    /// What it should have given.
    pub expected: String,
    /// For `agree`: the variant that gave `expected`.
    pub other_variant: Option<String>,
    /// The command that makes this run alone.
    pub replay: String,
}

/// One step of one run.
#[derive(Debug, Serialize)]
pub struct StepRun<'a> {
    /// The run's number, from 1.
    pub run: u64,
    /// The step's name.
    pub step: &'a str,
    /// Its cycles.
    pub cycles: u64,
    /// Its deepest stack.
    pub stack_bytes: u32,
    /// What it returned.
    #[serde(rename = "return")]
    pub returned: Option<&'a Returned>,
    /// Every entry in hex after it.
    pub data: &'a IndexMap<String, String>,
    /// The bytes that each entry whose length may vary was given.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub lengths: IndexMap<&'a str, usize>,
    /// The scenario's name.
    pub scenario: &'a str,
    /// The variant's name.
    pub variant: Option<&'a str>,
}

/// How a step's cycles grow with a length.
#[derive(Debug, Serialize)]
pub struct LengthCost {
    /// A `len()` or a swept entry, or the sum of several that vary only together.
    pub length: String,
    /// Whether it only looks like a length: a swept number that is passed with a buffer of at least that size.
    pub is_presumed: bool,
    /// The value of each other length in the runs that count.
    pub with: IndexMap<String, u64>,
    /// The slope of the least-squares line through the points' means.
    pub cycles_per_byte: f64,
    /// One for each length, from the shortest.
    pub points: Vec<LengthPoint>,
}

/// The runs of one length.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct LengthPoint {
    /// The length.
    pub bytes: u64,
    /// Their cycles.
    pub cycles: super::Cycles,
}
