//! How many runs a plan makes, and which.

use super::{Contents, Entry, MAX_RUNS, Overrides, Plan};
use crate::base::text::{counted, thousands};
use crate::scenario::Scenario;
use crate::scenario::vectors::Vectors;
use crate::{Error, Result};

/// The number of runs, and how many come before the first.
pub(super) fn count(
    scenario: &Scenario,
    overrides: &Overrides,
    entries: &[Entry],
    vectors: Option<&Vectors>,
) -> Result<(u64, u64)> {
    let sweeps = entries.iter().filter_map(|entry| match &entry.unshared().contents {
        Contents::Sweep(series) => Some(series.count()),
        _ => None,
    });
    let longest = sweeps.chain(vectors.map(|vectors| vectors.count() as u64)).max();
    let runs = match (overrides.runs, &scenario.keys.runs) {
        (Some(runs), _) => runs,
        (None, Some(runs)) if (1..=MAX_RUNS).contains(runs.get_ref()) => *runs.get_ref(),
        (None, Some(runs)) => {
            return Err(scenario.source.error(runs, format!("`runs` must be from 1 to {MAX_RUNS}")));
        }
        (None, None) => longest.unwrap_or(1),
    };
    match (overrides.run, longest.map(|longest| longest.max(runs))) {
        (None, _) => Ok((runs, 0)),
        // Random data has no last run, but sweeps and vectors would start again in silence.
        (Some(run), Some(last)) if run >= last => Err(past_the_end(scenario, run, last)),
        (Some(run), _) => Ok((1, run)),
    }
}

fn past_the_end(scenario: &Scenario, run: u64, runs: u64) -> Error {
    Error::input(format!("--run {}: {} has {}", run + 1, scenario.name, counted(runs, "run")))
}

impl Plan {
    /// What users call the run with this index: its number among all of the scenario's, from 1.
    pub fn run_number(&self, run: u64) -> u64 {
        self.skipped_runs + run + 1
    }

    /// The index of the record, in every field of the vectors, that a run takes.
    pub fn record(&self, run: u64) -> usize {
        let records = self.vectors.as_ref().map_or(1, |vectors| vectors.count() as u64);
        (self.skipped_runs.wrapping_add(run) % records) as usize
    }

    /// `file:line` of a run's record.
    pub fn record_place(&self, run: u64) -> Option<String> {
        self.vectors.as_ref().map(|vectors| vectors.place(self.record(run)))
    }

    /// Refuses a run that lies past the last record.
    pub fn require_record(&self, run: u64) -> Result<()> {
        match self.vectors.as_ref().map(|vectors| self.runs.max(vectors.count() as u64)) {
            Some(runs) if run >= runs => Err(past_the_end(&self.scenario, run, runs)),
            _ => Ok(()),
        }
    }

    /// Says so if `runs` leaves out records, unless a single run was asked for.
    pub(super) fn records_warning(&self) -> Option<String> {
        let records = self.vectors.as_ref().filter(|_| !self.is_one_run)?.count() as u64;
        (self.runs < records).then(|| {
            format!(
                "`runs` leaves out {} of the {} records",
                thousands(records - self.runs),
                thousands(records)
            )
        })
    }
}
