//! `agree`: outputs that must be the same in several variants.

use std::ops::ControlFlow;

use indexmap::IndexMap;

use super::outputs::{self, Miss, Output};
use crate::Result;
use crate::base::parallel::in_order;
use crate::base::text::{counted, thousands};
use crate::model::{Failure, Gate, Mismatch, ScenarioReport};
use crate::plan::{Overrides, Plan};
use crate::scenario::Scenario;

/// An output of a step, by their names.
type Subject<'a> = (&'a str, &'a str);

/// Fails each step whose `agree` entries differ from those of the first variant that lists them.
/// Reports keep only a hash of all their runs, so two variants that differ are run again, to name the first run.
pub fn check_agreement(variants: &[Scenario], overrides: &Overrides, reports: &mut [Result<ScenarioReport>]) {
    let plan = |index: usize| Plan::new(&variants[index], overrides).ok();
    let mut first: IndexMap<(String, String), (usize, String, [u8; 32])> = IndexMap::new();
    for (index, report) in reports.iter_mut().enumerate() {
        let Ok(variant) = report else { continue };
        let label = variant.variant.clone().unwrap_or_default();
        for step in &mut variant.steps {
            for (entry, hash) in &step.agreement {
                let (other_index, other, other_hash) =
                    first.entry((step.name.clone(), entry.clone())).or_insert((index, label.clone(), *hash));
                if other_hash == hash {
                    continue;
                }
                let plans = plan(index).zip(plan(*other_index));
                let (how, mismatch) = plans
                    .and_then(|(ours, theirs)| explain(&ours, &theirs, (&step.name, entry)))
                    .unwrap_or_default();
                let message = format!("`{entry}` differs from that of variant `{other}`{how}");
                step.failures.push(Failure { gate: Gate::Output, message });
                step.mismatches.extend(
                    mismatch.map(|mismatch| Mismatch { other_variant: Some(other.clone()), ..mismatch }),
                );
            }
        }
    }
}

/// How two variants first differ, as the end of a sentence.
fn explain(ours: &Plan, theirs: &Plan, subject: Subject) -> Option<(String, Option<Mismatch>)> {
    let both = |run| Some((run, output(ours, run, subject)?, output(theirs, run, subject)?));
    let differ = |both: Option<(u64, Output, Output)>| match both {
        Some((_, found, wanted)) if found.bytes == wanted.bytes => ControlFlow::Continue(()),
        other => ControlFlow::Break(other),
    };
    let ControlFlow::Break(first) = in_order(0..ours.runs.min(theirs.runs), both, differ) else {
        return Some((
            format!(": it has {}, and that has {}", counted(ours.runs, "run"), thousands(theirs.runs)),
            None,
        ));
    };
    let (run, found, wanted) = first?;
    let miss = Miss::new(found, wanted);
    Some((
        format!("{}: it {}", outputs::when(ours, run), miss.difference()),
        Some(miss.in_run(ours, run, subject.1)),
    ))
}

fn output(plan: &Plan, run: u64, (step, name): Subject) -> Option<Output> {
    let last = plan.steps.iter().position(|known| known.name == step)?;
    let machine = plan.machine_after(&plan.inputs(run), last)?;
    let index = plan.steps[last].agree.iter().position(|(known, _)| known == name)?;
    Some(outputs::agreed(plan, &machine, &plan.steps[last]).swap_remove(index))
}
