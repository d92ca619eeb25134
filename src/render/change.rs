//! What changed from one variant to another, by function.

use std::cmp::Reverse;

use avrct_analyzer::base::text::{counted, quoted_list, thousands};
use avrct_analyzer::model::{Gate, ScenarioReport, StepReport};
use indexmap::IndexMap;

use super::compare::{by_step, variant_name};
use super::table::Align::{Left, Right};
use super::table::Table;

/// A table shows this many functions, and sums up the rest.
const MAX_ROWS: usize = 15;

/// `+12 (+3.4 %)`, or nothing where there is no change.
pub(super) fn difference(was: u64, now: u64) -> String {
    let sign = if now > was { '+' } else { '-' };
    match (was, now.abs_diff(was)) {
        (_, 0) => String::new(),
        (0, by) => format!("{sign}{}", thousands(by)),
        (_, by) => format!("{sign}{} ({sign}{:.1} %)", thousands(by), 100.0 * by as f64 / was as f64),
    }
}

/// Each later variant against the first. Among more than two of a scenario, none is "before".
pub(super) fn by_function(variants: &[ScenarioReport]) -> Vec<String> {
    if variants.len() != 2 && !variants[0].compares_files {
        return Vec::new();
    }
    let tables = by_step(variants).into_iter().flat_map(|group| {
        let old = group[0];
        group.into_iter().skip(1).map(move |new| table(old, new))
    });
    agreement(variants).into_iter().chain(tables).collect()
}

/// What was found to be the same in files whose outputs must agree.
fn agreement(variants: &[ScenarioReport]) -> Option<String> {
    let (first, steps) = (&variants[0], || variants.iter().flat_map(|variant| &variant.steps));
    if !first.compares_files
        || variants.len() < 2
        || steps().flat_map(|step| &step.failures).any(|failure| failure.gate == Gate::Output)
    {
        return None;
    }
    let is_everywhere = |name: &&String| steps().all(|step| step.agreement.contains_key(*name));
    let names: Vec<_> =
        first.steps.iter().flat_map(|step| step.agreement.keys()).filter(is_everywhere).collect();
    let more = if first.runs == 1 { "; --runs N tries more inputs" } else { "" };
    (!names.is_empty()).then(|| {
        format!("The outputs agree in {}: {}{more}.\n", counted(first.runs, "run"), quoted_list(names))
    })
}

fn table(old: (&ScenarioReport, &StepReport), new: (&ScenarioReport, &StepReport)) -> String {
    let mut functions: IndexMap<&str, [Option<u64>; 2]> = IndexMap::new();
    for (side, (_, step)) in [old, new].into_iter().enumerate() {
        for function in &step.functions {
            *functions.entry(&function.name).or_default()[side].get_or_insert(0) += function.self_cycles;
        }
    }
    let mut rows: Vec<_> = functions.into_iter().map(|(name, cycles)| (name.to_owned(), cycles)).collect();
    rows.sort_by_key(|(_, [was, now])| Reverse(was.unwrap_or(0).abs_diff(now.unwrap_or(0))));
    if rows.len() > MAX_ROWS + 1 {
        let rest = rows.split_off(MAX_ROWS);
        let sums = [0, 1].map(|side| Some(rest.iter().filter_map(|(_, cycles)| cycles[side]).sum()));
        rows.push((format!("({} more)", rest.len()), sums));
    }
    let mut table = Table::new(&[
        ("Function", Left),
        (variant_name(old.0), Right),
        (variant_name(new.0), Right),
        ("Change", Right),
    ]);
    for (name, [was, now]) in rows {
        let shown = |cycles: Option<u64>| cycles.map_or("-".into(), thousands);
        table.row([name, shown(was), shown(now), difference(was.unwrap_or(0), now.unwrap_or(0))]);
    }
    format!("Own cycles by function in `{}`, in run {}:\n{table}", old.1.name, old.0.run.unwrap_or(1))
}
