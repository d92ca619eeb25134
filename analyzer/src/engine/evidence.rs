//! Witnesses: pairs of inputs that a replay has confirmed.

use indexmap::IndexMap;

use super::Case;
use super::replay::{EARLY_STEPS, Replay, Replayer, Reuse};
use crate::model::{Witness, WitnessSide};
use crate::plan::{Input, Inputs};

/// What the engines have found for one step.
#[derive(Default)]
pub(crate) struct Evidence {
    first: Option<Witness>,
    /// For each finding, by its index: a witness whose two sides part there.
    by_finding: IndexMap<usize, Witness>,
    /// The inputs of both sides of each.
    pub sides: Vec<Inputs>,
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
    pub fn replay(&mut self, case: &Case, pair: [Inputs; 2]) {
        if let Some(settled) = self.confirm(case, pair) {
            self.confirm(case, settled);
        }
    }

    /// The replayer sets back whatever is public. If it has to, this gives the pair with that set.
    fn confirm(&mut self, case: &Case, [first, second]: [Inputs; 2]) -> Option<[Inputs; 2]> {
        if !case.starts_alike_in_public(&first, &second) {
            return None;
        }
        let (replayer, base) = Replayer::new(case, &first)?;
        let (used, other) = replayer.replay(second.clone(), Reuse::Likely, &mut 0)?;
        if used != second {
            return Some([replayer.counterpart(&used), used]);
        }
        let findings = self.news(case, &base, &other)?;
        let sides = [(&first, base.cycles), (&second, other.cycles)];
        if sides.iter().all(|&(inputs, cycles)| case.cycles(inputs) == Some(cycles)) {
            let witness = sides.map(|(inputs, cycles)| side(case, inputs, cycles));
            self.by_finding.extend(findings.into_iter().map(|finding| (finding, witness.clone())));
            self.first.get_or_insert(witness);
            self.sides.extend(sides.map(|(inputs, _)| inputs.clone()));
        }
        None
    }
}

impl Case<'_> {
    /// Whether two runs start from the same public inputs. This asks the scenario, since taint may count too much as secret.
    fn starts_alike_in_public(&self, first: &Inputs, second: &Inputs) -> bool {
        let made_secret = || self.plan.steps[0].secret.iter().chain(&self.observation.secrecy.marked);
        first.iter().filter(|(key, _)| key.step.is_none()).all(|(key, ours)| {
            let theirs = second.get(key).unwrap_or(ours);
            let is_secret = |offset: usize| match key.input {
                Input::Entry(entry) => {
                    let parts = made_secret().filter(|part| part.entry == entry).map(|part| &part.bytes);
                    parts.chain(&self.plan.entries[entry].secret).any(|bytes| bytes.contains(&offset))
                }
                Input::Stub(stub) => self.plan.stubs[stub].secret,
                Input::Noise => true,
            };
            ours.iter().zip(theirs).enumerate().all(|(offset, (a, b))| a == b || is_secret(offset))
        })
    }

    /// The step's cycles in a plain run from these inputs alone, as `avrct run --set` makes it.
    pub(super) fn cycles(&self, inputs: &Inputs) -> Option<u64> {
        let mut all = self.plan.inputs(0);
        all.extend(inputs.clone());
        let first = if self.step < EARLY_STEPS { 0 } else { self.step };
        let limit = self.plan.cycle_limit.saturating_mul(first as u64);
        let (mut run, mut machine) = self.run_up_to(&all, first, limit, Reuse::Likely, &mut 0)?;
        (first..=self.step)
            .try_fold(0, |_, step| run.step(&mut machine, step).map(|outcome| outcome.cycles))
            .ok()
    }
}

fn side(case: &Case, inputs: &Inputs, cycles: u64) -> WitnessSide {
    WitnessSide {
        set: inputs.iter().map(|(&key, bytes)| (case.plan.key_name(key), hex::encode(bytes))).collect(),
        cycles,
    }
}
