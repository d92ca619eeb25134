//! A step's cycles against the lengths that it is given.

use std::collections::BTreeMap;

use indexmap::IndexSet;

use crate::model::{Cycles, LengthCost, LengthPoint};
use crate::plan::{Contents, Entry, Input, Inputs, Key, Passed, Plan, Step};

/// The cycles of some runs.
#[derive(Clone, Copy)]
struct Tally {
    min: u64,
    max: u64,
    total: u128,
    runs: u64,
}

impl Tally {
    const NONE: Self = Self { min: u64::MAX, max: 0, total: 0, runs: 0 };

    fn add(&mut self, other: Self) {
        (self.min, self.max) = (self.min.min(other.min), self.max.max(other.max));
        (self.total, self.runs) = (self.total + other.total, self.runs + other.runs);
    }
}

/// One step's runs so far, by the value of each of its lengths.
pub(super) struct ByLength {
    /// Indices into the entries.
    lengths: Vec<usize>,
    tallies: BTreeMap<Vec<u64>, Tally>,
}

impl ByLength {
    pub fn new(plan: &Plan, step: &Step) -> Self {
        let passed = step.arguments.iter().filter_map(|argument| match *argument {
            Passed::Pointer { entry, .. } | Passed::Contents(entry) | Passed::Extended(entry) => Some(entry),
            Passed::Literal(_) => None,
        });
        let with_fields = |entry: usize| {
            [entry].into_iter().chain(plan.entries[entry].fields().iter().map(|field| field.entry))
        };
        let passed: IndexSet<usize> = passed.flat_map(with_fields).collect();
        let is_scalar = |entry: &Entry| entry.size == entry.element.size;
        let buffers = passed.iter().map(|&entry| &plan.entries[entry]).filter(|entry| !is_scalar(entry));
        let room = buffers.map(|entry| entry.size).max().unwrap_or(0) as i128;
        let is_length = |entry: &Entry| match &entry.contents {
            _ if entry.length_of.is_some() => true,
            Contents::Sweep(series) if is_scalar(entry) && entry.secret.is_empty() => (0..series.count())
                .map(|run| series.get(run))
                .all(|value| value.len() == entry.size && (0..=room).contains(&entry.element.decode(&value))),
            _ => false,
        };
        let lengths = passed.into_iter().filter(|&entry| is_length(&plan.entries[entry])).collect();
        Self { lengths, tallies: BTreeMap::new() }
    }

    pub fn add(&mut self, plan: &Plan, inputs: &Inputs, cycles: u64) {
        let value = |&entry: &usize| {
            let bytes = inputs.get(&Key { step: None, input: Input::Entry(entry) })?;
            u64::try_from(plan.entries[entry].element.decode(bytes)).ok()
        };
        if let Some(values) = self.lengths.iter().map(value).collect() {
            let run = Tally { min: cycles, max: cycles, total: cycles.into(), runs: 1 };
            self.tallies.entry(values).or_insert(Tally::NONE).add(run);
        }
    }

    /// One for each length that varies while the others stay. If they vary only together, one for their sum.
    pub fn finish(&self, plan: &Plan) -> Vec<LengthCost> {
        let entries: Vec<_> = self.lengths.iter().map(|&entry| &plan.entries[entry]).collect();
        let alone = |index: usize| {
            let mut groups: BTreeMap<Vec<u64>, BTreeMap<u64, Tally>> = BTreeMap::new();
            for (values, &tally) in &self.tallies {
                let mut others = values.clone();
                let own = others.remove(index);
                groups.entry(others).or_default().insert(own, tally);
            }
            // Of the largest groups, the one in which the other lengths are shortest.
            let (values, points) = groups.into_iter().rev().max_by_key(|(_, points)| points.len())?;
            let others = entries.iter().enumerate().filter(|&(other, _)| other != index);
            let with = others.map(|(_, entry)| entry.name.clone()).zip(values).collect();
            Some(LengthCost { with, ..cost(&entries[index..=index], &points)? })
        };
        let costs: Vec<_> = (0..entries.len()).filter_map(alone).collect();
        if !costs.is_empty() {
            return costs;
        }
        let mut sums = BTreeMap::new();
        for (values, &tally) in &self.tallies {
            let sum = values.iter().fold(0, |sum: u64, &value| sum.saturating_add(value));
            sums.entry(sum).or_insert(Tally::NONE).add(tally);
        }
        cost(&entries, &sums).into_iter().collect()
    }
}

/// `None` with fewer than two lengths, or if a number that only looks like a length costs nothing.
fn cost(lengths: &[&Entry], tallies: &BTreeMap<u64, Tally>) -> Option<LengthCost> {
    let point = |(&bytes, &Tally { min, max, total, runs }): (&u64, &Tally)| LengthPoint {
        bytes,
        cycles: Cycles { min, mean: total as f64 / runs as f64, max },
    };
    let points: Vec<_> = tallies.iter().map(point).collect();
    let first = points.first().filter(|_| points.len() > 1)?.cycles.mean;
    let middle = points.iter().map(|point| point.bytes as f64).sum::<f64>() / points.len() as f64;
    let weighted = |value: &dyn Fn(&LengthPoint) -> f64| -> f64 {
        points.iter().map(|point| (point.bytes as f64 - middle) * value(point)).sum()
    };
    let slope = weighted(&|point| point.cycles.mean - first) / weighted(&|point| point.bytes as f64 - middle);
    let is_presumed = lengths.iter().any(|entry| entry.length_of.is_none());
    (slope > 0.0 || !is_presumed).then(|| LengthCost {
        length: lengths.iter().map(|entry| entry.name.as_str()).collect::<Vec<_>>().join(" + "),
        is_presumed,
        with: Default::default(),
        cycles_per_byte: (slope * 1e3).round() / 1e3,
        points,
    })
}
