//! Evaluating the variants of one scenario side by side.

use std::cmp::Reverse;

use rayon::prelude::*;

use super::agreement::check_agreement;
use super::evaluate::{FirstRun, SHARE_OF_RUNS, evaluate_from};
use super::{Options, Progress};
use crate::Result;
use crate::model::ScenarioReport;
use crate::plan::{Overrides, Plan};
use crate::run::breakdown;
use crate::scenario::Scenario;

/// The most variants for each thread that are loaded at one time.
const LOADED_PER_THREAD: usize = 8;

/// Gives a report or an error for each variant, in order.
pub fn evaluate_variants(
    variants: &[Scenario],
    overrides: &Overrides,
    options: Options,
    listener: &(dyn Fn(Progress) + Sync),
) -> Vec<Result<ScenarioReport>> {
    let threads = rayon::current_num_threads();
    let mut reports = Vec::new();
    for group in variants.chunks(if options.each { 1 } else { LOADED_PER_THREAD * threads }) {
        // Where variants must queue, a first run tells which take longest. Begun last, those would end alone.
        let load = |(index, scenario)| {
            let loaded = Plan::new(scenario, overrides).and_then(|plan| {
                Ok(((group.len() > threads).then(|| FirstRun::new(&plan)).transpose()?, plan))
            });
            (reports.len() + index, loaded)
        };
        let mut queue: Vec<_> = group.par_iter().with_max_len(1).enumerate().map(load).collect();
        queue.sort_by_key(|(_, loaded)| match loaded {
            Ok((Some(first), plan)) => Reverse(first.cycles().saturating_mul(plan.runs)),
            _ => Reverse(0),
        });
        let evaluate = |index, (first, plan): (_, Plan)| {
            let mut report = evaluate_from(&plan, first, options, listener)?;
            if options.breakdowns && index == 0 {
                report.breakdowns = breakdown(&plan, 0)?;
            }
            listener(Progress::Done(1.0 - SHARE_OF_RUNS));
            Ok(report)
        };
        let queue = queue.into_iter().par_bridge();
        let mut results: Vec<_> =
            queue.map(|(index, loaded)| (index, loaded.and_then(|loaded| evaluate(index, loaded)))).collect();
        results.sort_by_key(|&(index, _)| index);
        reports.extend(results.into_iter().map(|(_, result)| result));
    }
    check_agreement(variants, overrides, &mut reports);
    reports
}
