//! The secrets that the search tries: edge values first, then random ones between single flips.

use std::collections::HashSet;
use std::ops::Range;

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::Rng;

use crate::engine::Case;
use crate::engine::replay::{EARLY_STEPS, Reuse};
use crate::plan::{Input, Inputs, Key, Part, Plan, generator, random_bytes};

/// Secret bytes that the search may change.
struct SecretInput {
    key: Key,
    /// The whole input in the analyzed run.
    base: Vec<u8>,
    /// Offsets into it.
    secret: Vec<usize>,
    /// Whether an earlier step made it, so that only that step's outputs are valid values.
    is_derived: bool,
}

/// How to make one candidate. Drawing it is quick, and depends on no earlier candidate's result.
pub(super) enum Draw {
    /// The edge case with this index.
    Edge(usize),
    /// New values for some secret inputs: one each, or `None` for a derived one, which takes it from this other run.
    Random(Range<usize>, Vec<Option<Vec<u8>>>, u64),
    /// The best candidate so far, with the bit of this index flipped.
    Flip(usize),
}

pub(super) struct Candidates<'a> {
    case: &'a Case<'a>,
    plan: &'a Plan,
    base: &'a Inputs,
    secret_inputs: Vec<SecretInput>,
    edges: Vec<Inputs>,
    /// Every secret bit that can be flipped: its secret input, byte and mask.
    bits: Vec<(usize, usize, u8)>,
}

impl<'a> Candidates<'a> {
    /// `None` if there is nothing to change.
    pub fn new(case: &'a Case<'a>, base: &'a Inputs) -> Option<Self> {
        let (plan, secret_inputs) = (case.plan, find_secret_inputs(case, base));
        let flippable = secret_inputs
            .iter()
            .enumerate()
            .filter(|(_, secret_input)| secret_input.entry().is_some() && !secret_input.is_derived);
        let bytes = flippable
            .flat_map(|(index, secret_input)| secret_input.secret.iter().map(move |&byte| (index, byte)));
        let bits = bytes
            .flat_map(|(secret_input, byte)| (0..8).map(move |bit| (secret_input, byte, 1 << bit)))
            .collect();
        let candidates = Self { case, plan, base, secret_inputs, edges: Vec::new(), bits };
        (!candidates.secret_inputs.is_empty())
            .then(|| Self { edges: candidates.edge_cases(case), ..candidates })
    }

    /// The secret inputs to turn together: all of them, and then each alone.
    fn groups(&self) -> Vec<Range<usize>> {
        let singles = (0..self.secret_inputs.len())
            .filter(|_| self.secret_inputs.len() > 1)
            .map(|index| index..index + 1);
        std::iter::once(0..self.secret_inputs.len()).chain(singles).collect()
    }

    /// Zeros, the ends of each range, and secrets that are equal to another entry.
    fn edge_cases(&self, case: &Case) -> Vec<Inputs> {
        let mut cases = Vec::new();
        for group in self.groups() {
            for pick in [0, i128::MAX, i128::MIN, -1] {
                let edge = |secret_input: &SecretInput| {
                    let entry = &self.plan.entries[secret_input.entry()?];
                    let range = entry.range.clone().unwrap_or_else(|| entry.element.range());
                    Some(
                        entry
                            .element
                            .truncate(pick.clamp(*range.start(), *range.end()))
                            .repeat(entry.size / entry.element.size),
                    )
                };
                let free =
                    self.secret_inputs[group.clone()].iter().filter(|secret_input| !secret_input.is_derived);
                cases.push(free.fold(self.base.clone(), |inputs, secret_input| {
                    self.turn(inputs, secret_input, edge(secret_input))
                }));
            }
        }
        if let Some(machine) = case.contents_at(self.base, Some(case.step)) {
            for secret_input in self
                .secret_inputs
                .iter()
                .filter(|secret_input| secret_input.entry().is_some() && !secret_input.is_derived)
            {
                for other in (0..self.plan.entries.len())
                    .map(|entry| self.plan.read(&machine, &self.plan.whole(entry)))
                {
                    let copy = other
                        .iter()
                        .chain(secret_input.base.iter().skip(other.len()))
                        .take(secret_input.base.len());
                    cases.push(self.turn(self.base.clone(), secret_input, Some(copy.copied().collect())));
                }
            }
        }
        let changes = |case: &Inputs| -> Vec<_> {
            let changed = case.iter().filter(|&(key, bytes)| self.base.get(key) != Some(bytes));
            changed.map(|(&key, bytes)| (key, bytes.clone())).collect()
        };
        let mut seen = HashSet::from([Vec::new()]);
        cases.retain(|case| seen.insert(changes(case)));
        cases
    }

    /// Gives a secret input's secret bytes those of `value`, if that is a change and a valid secret.
    fn turn(&self, mut inputs: Inputs, secret_input: &SecretInput, value: Option<Vec<u8>>) -> Inputs {
        let Some(value) = value else { return inputs };
        let before = inputs.get(&secret_input.key).unwrap_or(&secret_input.base);
        let mut bytes = before.clone();
        secret_input.secret.iter().for_each(|&offset| bytes[offset] = value[offset]);
        let is_valid = secret_input.is_derived
            || secret_input.entry().is_none_or(|entry| self.plan.entries[entry].admits(&bytes));
        if is_valid && bytes != *before {
            inputs.insert(secret_input.key, bytes);
        }
        inputs
    }

    fn generator(&self) -> ChaCha8Rng {
        generator(&[b"witness", &self.plan.seed.to_le_bytes(), &self.case.run.to_le_bytes()])
    }

    /// For a search, without end.
    pub fn searching(&self) -> impl Iterator<Item = Draw> {
        let (groups, mut generator) = (self.groups(), self.generator());
        let flips = (0..self.bits.len()).cycle().map(Draw::Flip);
        let mut aimed = (0..self.edges.len()).map(Draw::Edge).chain(flips);
        (1usize..).map(move |round| {
            let group = groups[(round / 2 + groups.len() - 1) % groups.len()].clone();
            let aimed = if round.is_multiple_of(2) { None } else { aimed.next() };
            aimed.unwrap_or_else(|| self.random(group, &mut generator))
        })
    }

    /// For a picture: all secrets at random, and now and then an edge case.
    pub fn typical(&self) -> impl Iterator<Item = Draw> {
        let (mut edges, mut generator) = ((0..self.edges.len()).map(Draw::Edge), self.generator());
        (1usize..).map(move |round| {
            let edge = if round.is_multiple_of(4) { edges.next() } else { None };
            edge.unwrap_or_else(|| self.random(0..self.secret_inputs.len(), &mut generator))
        })
    }

    fn random(&self, group: Range<usize>, generator: &mut ChaCha8Rng) -> Draw {
        // One other run for all derived secrets, so that they belong together.
        let other_run = generator.next_u64();
        let values =
            self.secret_inputs[group.clone()].iter().map(|secret_input| match secret_input.entry() {
                _ if secret_input.is_derived => None,
                Some(entry) => Some(self.plan.entries[entry].random(generator)),
                None => Some(random_bytes(generator, secret_input.base.len())),
            });
        Draw::Random(group, values.collect(), other_run)
    }

    /// Adds the cycles of any step that it runs to `spent`.
    pub fn make(&self, draw: &Draw, best: &Inputs, reuse: Reuse, spent: &mut u64) -> Inputs {
        match draw {
            Draw::Edge(index) => self.edges[*index].clone(),
            Draw::Random(group, values, other_run) => {
                let secret_inputs = self.secret_inputs[group.clone()].iter().zip(values);
                secret_inputs.fold(self.base.clone(), |inputs, (secret_input, value)| {
                    self.turn(
                        inputs,
                        secret_input,
                        value.clone().or_else(|| self.derive(secret_input, *other_run, reuse, spent)),
                    )
                })
            }
            Draw::Flip(index) => {
                let (secret_input, byte, bit) = self.bits[*index];
                let secret_input = &self.secret_inputs[secret_input];
                let mut value = best.get(&secret_input.key).unwrap_or(&secret_input.base).clone();
                value[byte] ^= bit;
                self.turn(best.clone(), secret_input, Some(value))
            }
        }
    }

    /// What the earlier steps of another run make of a derived secret input.
    fn derive(&self, secret_input: &SecretInput, run: u64, reuse: Reuse, spent: &mut u64) -> Option<Vec<u8>> {
        let (plan, step, inputs) = (self.plan, secret_input.key.step?, self.plan.inputs(run));
        let (_, machine) =
            self.case.run_up_to(&inputs, step, plan.cycle_limit.saturating_mul(step as u64), reuse, spent)?;
        Some(plan.read(&machine, &plan.whole(secret_input.entry()?)).to_vec())
    }
}

impl SecretInput {
    fn entry(&self) -> Option<usize> {
        if let Input::Entry(index) = self.key.input { Some(index) } else { None }
    }
}

/// Every way in which a secret enters the run up to the step. Those that reach a finding come first.
fn find_secret_inputs(case: &Case, inputs: &Inputs) -> Vec<SecretInput> {
    let plan = case.plan;
    let (_, first) = plan.start(inputs);
    let mut secret_inputs = Vec::new();
    let mut add = |step: Option<usize>, part: Part| {
        let Some(machine) = case.contents_at(inputs, step) else { return };
        let (key, whole) = (Key { step, input: Input::Entry(part.entry) }, plan.whole(part.entry));
        let is_derived = step.is_some()
            && !inputs.contains_key(&key)
            && plan.read(&machine, &part) != plan.read(&first, &part);
        match secret_inputs.iter_mut().find(|secret_input: &&mut SecretInput| {
            (secret_input.key, secret_input.is_derived) == (key, is_derived)
        }) {
            Some(secret_input) => secret_input.secret.extend(part.bytes),
            None => secret_inputs.push(SecretInput {
                key,
                base: plan.read(&machine, &whole).to_vec(),
                secret: part.bytes.collect(),
                is_derived,
            }),
        }
    };
    let is_set = |step, entry| inputs.contains_key(&Key { step: Some(step), input: Input::Entry(entry) });
    for (entry, declared) in plan.entries.iter().enumerate() {
        for step in std::iter::once(None).chain((0..=case.step).filter(|&step| is_set(step, entry)).map(Some))
        {
            declared.secret.iter().for_each(|bytes| add(step, Part { entry, bytes: bytes.clone() }));
        }
    }
    // Each secret input costs a run up to its step, so in a long scenario only the first and the latest count.
    let making_secrets: Vec<_> =
        plan.steps[..=case.step].iter().enumerate().filter(|(_, step)| !step.secret.is_empty()).collect();
    let latest = making_secrets.len().saturating_sub(EARLY_STEPS).max(EARLY_STEPS);
    for &(index, step) in making_secrets.iter().take(EARLY_STEPS).chain(making_secrets.iter().skip(latest)) {
        step.secret
            .iter()
            .for_each(|part| add((index > 0 || is_set(0, part.entry)).then_some(index), part.clone()));
    }
    for part in &case.observation.secrecy.marked {
        add((case.step > 0 || is_set(0, part.entry)).then_some(case.step), part.clone());
    }
    for (&key, seed) in inputs {
        let is_secret =
            key.input == Input::Noise || matches!(key.input, Input::Stub(stub) if plan.stubs[stub].secret);
        if is_secret && key.step <= Some(case.step) {
            secret_inputs.push(SecretInput {
                key,
                base: seed.clone(),
                secret: (0..seed.len()).collect(),
                is_derived: false,
            });
        }
    }
    let reaches_finding = |secret_input: &SecretInput| {
        let origin = case.origins.of(secret_input.key.input);
        case.suspects
            .keys()
            .filter_map(|site| case.observation.sites.get(site))
            .any(|site_record| site_record.origin.has(origin))
    };
    secret_inputs.sort_by_key(|secret_input| !reaches_finding(secret_input));
    secret_inputs
}
