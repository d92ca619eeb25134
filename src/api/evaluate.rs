//! From a request to its report: selection, evaluation and the baseline.

use std::path::PathBuf;

use avrct_analyzer::check::baseline::{Baseline, Provenance, Tolerance};
use avrct_analyzer::check::{Options, Progress, evaluate_variants};
use avrct_analyzer::model::{Report, ScenarioReport};
use avrct_analyzer::plan::Overrides;
use avrct_analyzer::{Error, Result};
use rayon::prelude::*;

use super::variants::sift;
use super::{Listener, Selected, Selection, select};

/// What `run`, `check`, `compare` and `report` ask for.
pub struct Request<'a> {
    /// The scenarios and variants.
    pub selection: Selection,
    /// What to change in them.
    pub overrides: Overrides,
    /// Which analyses to make.
    pub options: Options,
    /// The baseline to hold the steps to.
    pub baseline: Option<BaselineUse>,
    /// Hears of the progress.
    pub listener: &'a dyn Listener,
}

/// A baseline file, and what to do with it.
pub struct BaselineUse {
    /// The file.
    pub path: PathBuf,
    /// Whether to accept today's findings and figures first.
    pub update: bool,
    /// How much cycles, stack and flash may grow.
    pub tolerance: Tolerance,
}

/// Evaluates each variant. One that cannot be run goes into the report's `errors`, and the rest are reported.
pub fn evaluate(request: &Request) -> Result<Report> {
    let read = |BaselineUse { path, update, .. }: &BaselineUse| {
        if *update { Baseline::read_if_written(path) } else { Baseline::read(path) }
    };
    let baseline = request.baseline.as_ref().map(read).transpose()?;
    let mut selected = select(&request.selection, request.listener)?;
    if request.options.compares_files && request.selection.call.is_some() && selected.len() > 1 {
        selected = vec![Selected::side_by_side(selected)];
    }
    request.listener.begin(selected.iter().map(|selected| selected.variants.len() as u64).sum());
    let evaluate = |selected| request.evaluate(selected);
    let results: Vec<_> = if request.options.each {
        selected.iter().map(evaluate).collect()
    } else {
        selected.par_iter().with_max_len(1).map(evaluate).collect()
    };
    let (mut scenarios, mut origins, mut errors) = (Vec::new(), Vec::<&Provenance>::new(), Vec::new());
    for (selected, results) in selected.iter().zip(results) {
        scenarios.extend(sift(&selected.variants, results, &mut errors));
        origins.resize(scenarios.len(), &selected.origin);
    }
    if let Some((mut baseline, BaselineUse { path, update, tolerance })) =
        baseline.zip(request.baseline.as_ref())
    {
        origins
            .iter()
            .zip(&mut scenarios)
            .for_each(|(origin, scenario)| baseline.recall(path, origin, scenario));
        if *update && !scenarios.is_empty() {
            if errors.is_empty() {
                baseline = Baseline::update(path, origins.iter().copied().zip(&scenarios))?;
            } else {
                errors.push(Error::file("update", path, "not every variant could be run"));
            }
        }
        let applied = baseline.apply(path, *tolerance, origins.into_iter().zip(&mut scenarios));
        // The steps that it holds may be those that could not be run.
        if errors.is_empty() {
            applied?;
        }
    }
    Ok(Report::new(scenarios).with_errors(&errors))
}

impl Request<'_> {
    fn evaluate(&self, selected: &Selected) -> Vec<Result<ScenarioReport>> {
        let advance = |progress: Progress| match progress {
            Progress::Done(fraction) => self.listener.advance(fraction),
            Progress::Solving(step, share) => self.listener.solving(step, share),
            Progress::Ran(step) => self.listener.step_ran(step),
        };
        let mut results = evaluate_variants(&selected.variants, &self.overrides, self.options, &advance);
        let invocation = super::replay::Invocation { selection: &self.selection, overrides: &self.overrides };
        results.iter_mut().flatten().for_each(|report| invocation.add_commands(selected, report));
        results
    }
}
