//! The one report that every renderer reads. Its JSON form is a promise: see docs/reference/commands.md.

use std::fmt;
use std::sync::Arc;

use avrct_sim::Caveat;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::{Analysis, Breakdown, FileCoverage, LengthCost, Mismatch};
use crate::Error;
use crate::base::Location;

/// The version of the JSON form.
pub const SCHEMA: u32 = 1;

/// What one command found.
#[derive(Debug, Serialize)]
pub struct Report {
    /// See [`SCHEMA`].
    pub schema: u32,
    /// True exactly when the exit status is 0.
    pub passed: bool,
    /// One for each variant of each scenario, in order.
    pub scenarios: Vec<ScenarioReport>,
    /// The first of `errors`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<ErrorReport>,
    /// Why the command stopped, or why `scenarios` lacks some variants.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub errors: Vec<ErrorReport>,
}

impl Report {
    /// Sums up the scenarios' steps.
    pub fn new(mut scenarios: Vec<ScenarioReport>) -> Self {
        for scenario in &mut scenarios {
            scenario.steps.iter_mut().for_each(|step| step.passed = step.failures.is_empty());
            scenario.passed = scenario.steps.iter().all(|step| step.passed);
        }
        Self {
            schema: SCHEMA,
            passed: scenarios.iter().all(|scenario| scenario.passed),
            scenarios,
            error: None,
            errors: Vec::new(),
        }
    }

    /// The report of a command that stopped.
    pub fn of_error(error: &Error) -> Self {
        Self::new(Vec::new()).with_errors(std::slice::from_ref(error))
    }

    /// Adds the errors of the variants that could not be run. Any of them fails the report.
    pub fn with_errors(self, errors: &[Error]) -> Self {
        let describe = |error: &Error| {
            let (pc, stack, variants) = match error {
                Error::Input(input) => (None, Vec::new(), input.variants.clone()),
                Error::Fault(fault) => (Some(fault.pc), fault.stack.clone(), Vec::new()),
            };
            ErrorReport { message: error.to_string(), pc, stack, variants, cause: error.clone() }
        };
        let errors: Vec<_> = errors.iter().map(describe).collect();
        Self { passed: self.passed && errors.is_empty(), error: errors.first().cloned(), errors, ..self }
    }
}

/// Bad input, or a fault.
#[derive(Clone, Debug, Serialize)]
pub struct ErrorReport {
    /// The place, the cause and any advice.
    pub message: String,
    /// The address of a fault.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pc: Option<u32>,
    /// The call stack of a fault, innermost first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stack: Vec<Location>,
    /// The titles of the variants that bad input stopped, unless it is the whole scenario's.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub variants: Vec<String>,
    /// The error itself, with the excerpt that a terminal shows.
    #[serde(skip)]
    pub cause: Error,
}

/// One variant of one scenario.
#[derive(Debug, Serialize)]
pub struct ScenarioReport {
    /// The scenario's name.
    pub name: String,
    /// The variant's name.
    pub variant: Option<String>,
    /// The scenario's or variant's own description.
    pub description: Option<String>,
    /// The device's name.
    pub device: String,
    /// The device's highest clock, at which times are given.
    pub clock_hz: u32,
    /// Why the cycles are not exact, on a device where they are not.
    pub estimate: Option<&'static str>,
    /// Whether every step passed.
    pub passed: bool,
    /// The compiler that the firmware names.
    pub compiler: Option<String>,
    /// The compiler's flags, as far as they are known.
    pub flags: Vec<String>,
    /// The SHA-256 of the flash image, in hex.
    pub firmware_sha256: String,
    /// The size of the loaded image.
    pub flash_bytes: u32,
    /// The size of `.data` and `.bss`.
    pub ram_bytes: u32,
    /// The SRAM that the scenario's own entries take.
    pub buffer_bytes: u32,
    /// The flash that the scenario's own entries take.
    pub flash_buffer_bytes: u32,
    /// The image and the entries in flash.
    pub total_flash_bytes: u32,
    /// Static data and the entries in SRAM. The stack is apart.
    pub total_ram_bytes: u32,
    /// How many times the steps ran.
    pub runs: u64,
    /// The number of the one run that `--run` picked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<u64>,
    /// The seed of the random data.
    pub seed: u64,
    /// What the reader should know that fails nothing.
    pub warnings: Vec<String>,
    /// The steps, in order.
    pub steps: Vec<StepReport>,
    /// The arguments that make `avrct run` pick this variant.
    #[serde(skip)]
    pub invocation: Vec<String>,
    /// Whether it is one of several files that `compare --call` shows as variants.
    #[serde(skip)]
    pub compares_files: bool,
    /// The names of all the scenario's variants, whether or not they ran.
    #[serde(skip)]
    pub all_variants: Arc<[String]>,
    /// The scenario's description, where `description` may be the variant's.
    #[serde(skip)]
    pub scenario_description: Option<String>,
    /// Each step in detail, where `report` asks for that.
    #[serde(skip)]
    pub breakdowns: Vec<Breakdown>,
    /// What ran of each source file, where `--lcov` asks for that.
    #[serde(skip)]
    pub coverage: Vec<FileCoverage>,
}

impl ScenarioReport {
    /// See [`title`].
    pub fn title(&self) -> String {
        title(&self.name, self.variant.as_deref())
    }
}

/// A scenario's name, and its variant's after a slash.
pub fn title(name: &str, variant: Option<&str>) -> String {
    variant.map_or_else(|| name.to_owned(), |variant| format!("{name}/{variant}"))
}

/// One step, over all runs.
#[derive(Debug, Serialize)]
pub struct StepReport {
    /// The step's name.
    pub name: String,
    /// Whether `failures` is empty.
    pub passed: bool,
    /// Each gate that failed.
    pub failures: Vec<Failure>,
    /// The cycles of the runs.
    pub cycles: Cycles,
    /// The number of the first run that took the most, from 1.
    pub slowest_run: u64,
    /// How they grow with each length that the runs vary.
    pub by_length: Vec<LengthCost>,
    /// The first run of each `expect` and `agree` that failed.
    pub mismatches: Vec<Mismatch>,
    /// What the baseline held for it, before any update.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline: Option<BaselineFigures>,
    /// The most stack that any run used, its return address included.
    pub stack_bytes: u32,
    /// What the first run returned.
    #[serde(rename = "return")]
    pub returned: Option<Returned>,
    /// Every entry in hex after this step of the first run.
    pub data: IndexMap<String, String>,
    /// The runs that needed `max_bit_errors`.
    pub inexact_runs: u64,
    /// The profile of the first run.
    pub functions: Vec<FunctionCycles>,
    /// Figures from the literature.
    pub published: Vec<Published>,
    /// Where the model may not count this step exactly.
    #[serde(serialize_with = "as_sentences")]
    pub caveats: Vec<Caveat>,
    /// What `check` and `compare` add.
    #[serde(flatten)]
    pub analysis: Option<Analysis>,
    /// What `tvla` adds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub power: Option<super::power::LeakageTest>,
    /// For each entry under `agree`: a hash of its contents in every run.
    #[serde(skip)]
    pub agreement: IndexMap<String, [u8; 32]>,
}

/// A step's accepted figures. A baseline of format 1 has only the cycles.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct BaselineFigures {
    /// The cycles of the slowest run.
    pub max_cycles: u64,
    /// The deepest stack.
    pub stack_bytes: Option<u32>,
    /// The image and the entries in flash.
    pub flash_bytes: Option<u32>,
}

fn as_sentences<S: serde::Serializer>(caveats: &[Caveat], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(caveats.iter().map(Caveat::to_string))
}

/// A gate that failed. In JSON it is its message.
#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
pub struct Failure {
    /// Which gate.
    #[serde(skip)]
    pub gate: Gate,
    /// What was found and what was demanded.
    pub message: String,
}

/// What can fail a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gate {
    /// Findings that are not uniform, or whose kind is denied. A baseline can tolerate these.
    Findings,
    /// A step that should leak was not shown to.
    ExpectedLeak,
    /// A proof covers only the runs, and `covers` asks for all.
    Covers,
    /// `expect` or `agree`.
    Output,
    /// `max_cycles`, `max_mean_cycles`, `max_stack`, `max_flash` or `max_ram`.
    Budget,
    /// The power of a step depends on its secrets.
    Power,
    /// The step is worse than its baseline.
    Baseline,
}

/// A step's cycles over the runs.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Cycles {
    /// The fewest.
    pub min: u64,
    /// The mean.
    pub mean: f64,
    /// The most.
    pub max: u64,
}

/// A return value.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum Returned {
    /// Up to 32 bits.
    Number(i64),
    /// 64 bits in decimal, which a JSON number would round.
    Wide(String),
}

/// One function's share of a step.
#[derive(Clone, Debug, Serialize)]
pub struct FunctionCycles {
    /// The function's name.
    pub name: String,
    /// How often it was entered.
    pub calls: u64,
    /// The cycles of its own instructions.
    pub self_cycles: u64,
    /// Its cycles with those of everything that it called.
    pub total_cycles: u64,
}

/// A cycle count from the literature.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Published {
    /// The count.
    pub cycles: u64,
    /// Where it was published.
    pub source: String,
}

impl fmt::Display for Returned {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Wide(digits) => digits.fmt(f),
        }
    }
}
