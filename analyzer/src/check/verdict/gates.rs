//! What in a step's analysis fails it.

use crate::base::text::{counted, thousands};
use crate::check::Options;
use crate::model::{Analysis, Covers, Failure, Finding, Gate, Kind, Timing, Verdict};
use crate::plan::Plan;
use crate::scenario::schema::Demand;

/// `is_merged` says whether taint has followed every arm of the step's secret branches.
pub(super) fn gates(
    plan: &Plan,
    options: Options,
    step: usize,
    is_merged: bool,
    analysis: &mut Analysis,
) -> Vec<Failure> {
    let demand = if options.gates_verdicts { plan.steps[step].keys.verdict } else { Demand::Any };
    let undecided: String = analysis.undecided.iter().map(|reason| format!("; {reason}")).collect();
    let mut failures = Vec::new();
    let mut fail = |gate, message| failures.push(Failure { gate, message });
    match (demand, analysis.verdict, &analysis.witness) {
        (Demand::Any, ..)
        | (Demand::ConstantTime, Verdict::ConstantTime, _)
        | (Demand::Leak, Verdict::Leak, _) => {}
        (Demand::Leak, verdict, _) => {
            fail(Gate::ExpectedLeak, format!("the scenario expects a leak, and the verdict is {verdict}"))
        }
        (Demand::ConstantTime, _, Some([first, second])) => {
            fail(
                Gate::Findings,
                format!(
                    "leak: one secret takes {}, and another {}",
                    counted(first.cycles, "cycle"),
                    thousands(second.cycles)
                ),
            );
        }
        (Demand::ConstantTime, _, None) => {
            let searched = search_outcome(analysis);
            let stopped_by = analysis
                .findings
                .first()
                .map(|finding| format!("{}, and {}", finding.headline(), finding.detail));
            fail(
                Gate::Findings,
                format!("unproven: {}; {searched}{undecided}", stopped_by.unwrap_or_default()),
            );
        }
    }
    if options.gates_verdicts
        && (plan.steps[step].keys.covers, analysis.covers) == (Covers::All, Some(Covers::Runs))
    {
        let place = analysis
            .covers_stopped_at
            .iter()
            .map(|place| format!("; for other inputs it stops in {}", place.location));
        let place: String = place.collect();
        fail(
            Gate::Covers,
            format!(
                "the scenario asks for a proof that covers all inputs, and this one covers the runs{place}{undecided}"
            ),
        );
    }
    let is_denied = |finding: &Finding| plan.deny.contains(&finding.kind);
    for finding in &mut analysis.findings {
        finding.fails =
            is_denied(finding) || demand == Demand::ConstantTime && finding.timing != Timing::Uniform;
    }
    for kind in plan.deny.iter().collect::<indexmap::IndexSet<_>>() {
        let denied = analysis.findings.iter().filter(|finding| finding.kind == *kind).count() as u64;
        if *kind == Kind::Residue && denied == 0 && !is_merged {
            let message =
                "`residue` is denied, and cannot be ruled out: taint does not follow all arms of this step";
            fail(Gate::Findings, message.into());
        }
        if denied > 0 {
            fail(Gate::Findings, format!("`{kind}` is denied: {}", counted(denied, "finding")));
        }
    }
    failures
}

/// How much a search that found no witness has shown.
fn search_outcome(&Analysis { secrets_tried: tried, secrets_compared: compared, .. }: &Analysis) -> String {
    let (others, why) = (counted(tried, "other secret"), "released something else first, or did not end");
    match compared {
        _ if compared == tried => format!("{others} showed no leak"),
        0 => format!("none of {others} could be compared, as each {why}"),
        _ => format!(
            "only {} of {others} could be compared, and showed no leak; the rest {why}",
            thousands(compared)
        ),
    }
}
