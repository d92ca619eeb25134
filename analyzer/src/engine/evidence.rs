//! Witnesses: pairs of inputs that a replay has confirmed.

use indexmap::IndexMap;

use super::Case;
use super::replay::{EARLY_STEPS, Replay, Replayer, Reuse};
use crate::model::{Witness, WitnessSide};
use crate::plan::Inputs;

/// What the engines have found for one step.
#[derive(Default)]
pub(crate) struct Evidence {
    first: Option<Witness>,
    /// For each finding, by its index: a witness whose two sides part there.
    by_finding: IndexMap<usize, Witness>,
    /// How many other secrets were tried.
    pub tried: u64,
    /// How many of those ended, and agreed with the run on what was released.
    pub compared: u64,
}

impl Evidence {
    /// The first witness, if the step leaks.
    pub fn witness(&self) -> Option<&Witness> {
        self.first.as_ref()
    }

    /// A witness whose sides part at the finding with this index.
    pub fn witness_of(&self, finding: usize) -> Option<&Witness> {
        self.by_finding.get(&finding)
    }

    /// Whether each finding of a case has a witness.
    pub fn is_complete(&self, case: &Case) -> bool {
        case.suspects.values().all(|finding| self.by_finding.contains_key(finding))
    }

    /// The findings that two replays would be the first to show, or `None` if they show nothing new.
    pub(super) fn news(&self, case: &Case, first: &Replay, second: &Replay) -> Option<Vec<usize>> {
        let is_new = |finding: &usize| !self.by_finding.contains_key(finding);
        let findings =
            || first.parts_from(second).map(|site| case.suspects[site]).filter(is_new).collect::<Vec<_>>();
        first
            .shows_leak(second)
            .then(findings)
            .filter(|findings| self.first.is_none() || !findings.is_empty())
    }

    /// Keeps a pair if its sides differ only in secrets, release the same, and take different times.
    pub(super) fn replay(&mut self, case: &Case, [first, second]: [Inputs; 2]) {
        let Some((replayer, base)) = Replayer::new(case, &first) else { return };
        // The replayer sets back whatever is public, so a side that it has to change is no side of a witness.
        let replayed = replayer.replay(second.clone(), Reuse::Likely, &mut 0);
        let Some((_, other)) = replayed.filter(|(used, _)| *used == second) else { return };
        let Some(findings) = self.news(case, &base, &other) else { return };
        let sides = [(&first, base.cycles), (&second, other.cycles)];
        if sides.iter().all(|&(inputs, cycles)| replays(case, inputs, cycles)) {
            let witness = sides.map(|(inputs, cycles)| side(case, inputs, cycles));
            self.by_finding.extend(findings.into_iter().map(|finding| (finding, witness.clone())));
            self.first.get_or_insert(witness);
        }
    }
}

/// Whether a plain run from these inputs alone, as `avrct run --set` makes it, takes these cycles.
fn replays(case: &Case, inputs: &Inputs, cycles: u64) -> bool {
    let mut all = case.plan.inputs(0);
    all.extend(inputs.clone());
    let first = if case.step < EARLY_STEPS { 0 } else { case.step };
    let limit = case.plan.cycle_limit.saturating_mul(first as u64);
    let Some((mut run, mut machine)) = case.run_up_to(&all, first, limit, Reuse::Likely, &mut 0) else {
        return false;
    };
    (first..=case.step)
        .try_fold(0, |_, step| run.step(&mut machine, step).map(|outcome| outcome.cycles))
        .is_ok_and(|found| found == cycles)
}

fn side(case: &Case, inputs: &Inputs, cycles: u64) -> WitnessSide {
    WitnessSide {
        set: inputs.iter().map(|(&key, bytes)| (case.plan.key_name(key), hex::encode(bytes))).collect(),
        cycles,
    }
}
