//! The power model's terms, and what a leakage test finds. The JSON form is a promise, as the report's is.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::CodePlace;
use crate::base::Location;

/// What every result about power says.
pub const UNCALIBRATED: &str = "The power model is not calibrated against a chip";

/// One way in which values show in the power.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Term {
    /// The bits that are set in a result.
    Weight,
    /// The bits that change in a register or a memory cell.
    Overwrite,
    /// The bits that change on a memory's bus.
    Bus,
    /// The bits in which the two registers of a pair differ.
    Neighbour,
}

impl Term {
    /// Each is at the index that it casts to.
    pub const ALL: [Self; 4] = [Self::Weight, Self::Overwrite, Self::Bus, Self::Neighbour];
}

/// One step's test of fixed secrets against random ones.
#[derive(Debug, Serialize)]
pub struct LeakageTest {
    /// Whether there is a finding.
    pub verdict: PowerVerdict,
    /// The traces of one set.
    pub traces: u64,
    /// The samples of one trace.
    pub samples: u64,
    /// The highest order that was tested.
    pub order: u8,
    /// The terms, each of which was tested alone.
    pub model: Vec<Term>,
    /// The standard deviation of the added noise.
    pub noise: f64,
    /// What the size of t must pass, in both sets.
    pub threshold: f64,
    /// The largest size of t in the first set.
    pub max_t: f64,
    /// The inputs that were fixed in some traces and random in the others.
    pub secrets: Vec<String>,
    /// The inputs that were drawn anew for every trace.
    pub fresh: Vec<String>,
    /// The random public inputs, which every trace had the same.
    pub held: Vec<String>,
    /// See [`UNCALIBRATED`].
    pub caveat: &'static str,
    /// In the order of time.
    pub findings: Vec<PowerFinding>,
    /// The first and the last cycle of the window.
    #[serde(skip)]
    pub cycles: [u64; 2],
    /// For each term of `model`: the largest size of t in each of some equal stretches of the samples.
    #[serde(skip)]
    pub curves: Vec<Vec<f64>>,
}

/// How a leakage test came out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum PowerVerdict {
    /// Two independent sets show the same difference.
    Leak,
    /// They do not. That is no proof.
    NoneFound,
}

/// One instruction that leaks through one term, however often it runs.
#[derive(Debug, Serialize)]
pub struct PowerFinding {
    /// Where it leaks most.
    #[serde(flatten)]
    pub moment: Moment,
    /// The term.
    pub term: Term,
    /// Welch's t there, in the first set. It is positive if the fixed secret draws more.
    pub t: f64,
    /// The same in the second set.
    pub confirming_t: f64,
    /// The group of the fixed secret, from 1.
    pub group: usize,
    /// How many samples, or pairs of them, leak at this instruction.
    pub count: u64,
    /// For the second order: the earlier sample of the pair, which may be the same one.
    pub with: Option<Moment>,
}

/// What happens on one sample.
#[derive(Clone, Debug, Serialize)]
pub struct Moment {
    /// The instruction.
    #[serde(flatten)]
    pub place: CodePlace,
    /// It as assembly.
    pub instruction: String,
    /// The inlined and real calls that led there, innermost first.
    pub callers: Vec<Location>,
    /// The cycle of the step, from 0.
    pub cycle: u64,
    /// The index into a trace.
    pub sample: usize,
    /// What the term counts there, without what is the same in every trace.
    pub meetings: Vec<Meeting>,
}

/// One value's weight, or the distance between two.
#[derive(Clone, Debug, Serialize)]
pub struct Meeting {
    /// A register, a pair of them, a memory cell or a bus.
    pub at: String,
    /// The older or the lower one comes first.
    pub values: Vec<MetValue>,
}

/// Where a value came from.
#[derive(Clone, Debug, Serialize)]
pub struct MetValue {
    /// A byte of an entry, or the result of an instruction, in words.
    pub what: String,
    /// The instruction that last moved or made it, if one of this step did.
    pub from: Option<CodePlace>,
}

impl Moment {
    /// The innermost place that has a source line.
    pub fn blamed(&self) -> &Location {
        let mut chain = std::iter::once(&self.place.location).chain(&self.callers);
        chain.find(|location| location.line.is_some()).unwrap_or(&self.place.location)
    }
}

impl fmt::Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for PowerVerdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
