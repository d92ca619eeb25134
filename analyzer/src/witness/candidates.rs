//! The secrets that the search tries: edge values first, then random ones between single flips.

use std::collections::VecDeque;

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::Rng;

use super::Case;
use super::replay::{contents_at, run_up_to};
use crate::runner::{Input, Inputs, Key, Part, Plan, generator, random_bytes};

/// Secret bytes that the search may change.
struct Knob {
    key: Key,
    /// The whole input in the analyzed run.
    base: Vec<u8>,
    /// Offsets into it.
    secret: Vec<usize>,
    /// Whether an earlier step made it, so that only that step's outputs are valid values.
    is_derived: bool,
}

pub(super) struct Candidates<'a> {
    plan: &'a Plan<'a>,
    base: &'a Inputs,
    knobs: Vec<Knob>,
    edges: VecDeque<Inputs>,
    generator: ChaCha8Rng,
    /// Every secret bit that can be flipped: its knob, byte and mask.
    bits: Vec<(usize, usize, u8)>,
    rounds: usize,
    flips: usize,
    /// The candidate that came nearest to turning a branch, and how near.
    best: (Inputs, u64),
    last_flip: Option<Inputs>,
}

impl<'a> Candidates<'a> {
    pub fn new(case: &Case<'a>, base: &'a Inputs, distance: u64) -> Self {
        let (plan, knobs) = (case.plan, find_knobs(case, base));
        let flippable =
            knobs.iter().enumerate().filter(|(_, knob)| knob.entry().is_some() && !knob.is_derived);
        let bytes = flippable.flat_map(|(index, knob)| knob.secret.iter().map(move |&byte| (index, byte)));
        let mut candidates = Self {
            bits: bytes.flat_map(|(knob, byte)| (0..8).map(move |bit| (knob, byte, 1 << bit))).collect(),
            generator: generator(&[b"witness", &plan.seed.to_le_bytes(), &case.run.to_le_bytes()]),
            best: (base.clone(), distance),
            edges: VecDeque::new(),
            rounds: 0,
            flips: 0,
            last_flip: None,
            plan,
            base,
            knobs,
        };
        candidates.edges = candidates.edge_cases(case);
        candidates
    }

    /// The knobs to turn together: all of them, and then each alone.
    fn groups(&self) -> Vec<std::ops::Range<usize>> {
        let singles = (0..self.knobs.len()).filter(|_| self.knobs.len() > 1).map(|index| index..index + 1);
        std::iter::once(0..self.knobs.len()).chain(singles).collect()
    }

    /// Zeros, the ends of each range, and secrets that are equal to another entry.
    fn edge_cases(&self, case: &Case) -> VecDeque<Inputs> {
        let mut cases = Vec::new();
        for group in self.groups() {
            for pick in [0, i128::MAX, i128::MIN, -1] {
                let edge = |knob: &Knob| {
                    let entry = &self.plan.entries[knob.entry()?];
                    let range = entry.range.clone().unwrap_or_else(|| entry.element.range());
                    Some(
                        entry
                            .element
                            .truncate(pick.clamp(*range.start(), *range.end()))
                            .repeat(entry.size / entry.element.size),
                    )
                };
                let free = self.knobs[group.clone()].iter().filter(|knob| !knob.is_derived);
                cases.push(free.fold(self.base.clone(), |inputs, knob| self.turn(inputs, knob, edge(knob))));
            }
        }
        if let Some(machine) = contents_at(self.plan, self.base, Some(case.step)) {
            for knob in self.knobs.iter().filter(|knob| knob.entry().is_some() && !knob.is_derived) {
                for other in (0..self.plan.entries.len())
                    .map(|entry| self.plan.read(&machine, &self.plan.whole(entry)))
                {
                    let copy = other.iter().chain(knob.base.iter().skip(other.len())).take(knob.base.len());
                    cases.push(self.turn(self.base.clone(), knob, Some(copy.copied().collect())));
                }
            }
        }
        let mut distinct = VecDeque::new();
        for case in cases {
            if case != *self.base && !distinct.contains(&case) {
                distinct.push_back(case);
            }
        }
        distinct
    }

    /// Gives a knob's secret bytes those of `value`, if that is a change and a valid secret.
    fn turn(&self, mut inputs: Inputs, knob: &Knob, value: Option<Vec<u8>>) -> Inputs {
        let Some(value) = value else { return inputs };
        let before = inputs.get(&knob.key).unwrap_or(&knob.base);
        let mut bytes = before.clone();
        knob.secret.iter().for_each(|&offset| bytes[offset] = value[offset]);
        let is_valid =
            knob.is_derived || knob.entry().is_none_or(|entry| self.plan.entries[entry].admits(&bytes));
        if is_valid && bytes != *before {
            inputs.insert(knob.key, bytes);
        }
        inputs
    }

    /// `None` if there is nothing to change. Adds the cycles of any step that it runs to `spent`.
    pub fn next(&mut self, spent: &mut u64) -> Option<Inputs> {
        self.last_flip = None;
        self.rounds += 1;
        if self.knobs.is_empty() {
            None
        } else if self.rounds.is_multiple_of(2) {
            Some(self.random(spent))
        } else {
            self.edges.pop_front().or_else(|| self.flip()).or_else(|| Some(self.random(spent)))
        }
    }

    /// Like `next`, for a picture and not a search: all secrets at random, and now and then an edge case.
    pub fn typical(&mut self, spent: &mut u64) -> Option<Inputs> {
        self.rounds += 1;
        let edge = if self.rounds.is_multiple_of(4) { self.edges.pop_front() } else { None };
        edge.or_else(|| (!self.knobs.is_empty()).then(|| self.randomize(0..self.knobs.len(), spent)))
    }

    fn random(&mut self, spent: &mut u64) -> Inputs {
        let groups = self.groups();
        self.randomize(groups[(self.rounds / 2 + groups.len() - 1) % groups.len()].clone(), spent)
    }

    fn randomize(&mut self, group: std::ops::Range<usize>, spent: &mut u64) -> Inputs {
        let mut inputs = self.base.clone();
        // One other run for all derived secrets, so that they belong together.
        let other_run = self.plan.inputs(self.generator.next_u64());
        for knob in &self.knobs[group] {
            let value = match (knob.entry(), knob.key.step) {
                (Some(entry), Some(step)) if knob.is_derived => {
                    let limit = self.plan.cycle_limit.saturating_mul(step as u64);
                    let made = run_up_to(self.plan, &other_run, step, limit, spent);
                    made.map(|(_, machine)| self.plan.read(&machine, &self.plan.whole(entry)).to_vec())
                }
                (Some(entry), _) => Some(self.plan.entries[entry].random(&mut self.generator)),
                (None, _) => Some(random_bytes(&mut self.generator, knob.base.len())),
            };
            inputs = self.turn(inputs, knob, value);
        }
        inputs
    }

    fn flip(&mut self) -> Option<Inputs> {
        let &(knob, byte, bit) = self.bits.get(self.flips.checked_rem(self.bits.len())?)?;
        self.flips += 1;
        let knob = &self.knobs[knob];
        let mut value = self.best.0.get(&knob.key).unwrap_or(&knob.base).clone();
        value[byte] ^= bit;
        self.last_flip = Some(self.turn(self.best.0.clone(), knob, Some(value)));
        self.last_flip.clone()
    }

    /// Hears how near the last candidate came. A flip that came nearer is kept for the next ones.
    pub fn learn(&mut self, distance: u64) {
        if let Some(flip) = self.last_flip.take().filter(|_| distance < self.best.1) {
            self.best = (flip, distance);
        }
    }
}

impl Knob {
    fn entry(&self) -> Option<usize> {
        if let Input::Entry(index) = self.key.input { Some(index) } else { None }
    }
}

/// Every way in which a secret enters the run up to the step. Those that reach a finding come first.
fn find_knobs(case: &Case, inputs: &Inputs) -> Vec<Knob> {
    let plan = case.plan;
    let (_, first) = plan.start(inputs);
    let mut knobs = Vec::new();
    let mut add = |step: Option<usize>, part: Part| {
        let Some(machine) = contents_at(plan, inputs, step) else { return };
        let (key, whole) = (Key { step, input: Input::Entry(part.entry) }, plan.whole(part.entry));
        let is_derived = step.is_some()
            && !inputs.contains_key(&key)
            && plan.read(&machine, &part) != plan.read(&first, &part);
        match knobs.iter_mut().find(|knob: &&mut Knob| (knob.key, knob.is_derived) == (key, is_derived)) {
            Some(knob) => knob.secret.extend(part.bytes),
            None => knobs.push(Knob {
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
    for (index, step) in plan.steps[..=case.step].iter().enumerate() {
        step.secret
            .iter()
            .for_each(|part| add((index > 0 || is_set(0, part.entry)).then_some(index), part.clone()));
    }
    for (&key, seed) in inputs {
        let is_secret =
            key.input == Input::Noise || matches!(key.input, Input::Stub(stub) if plan.stubs[stub].secret);
        if is_secret && key.step <= Some(case.step) {
            knobs.push(Knob {
                key,
                base: seed.clone(),
                secret: (0..seed.len()).collect(),
                is_derived: false,
            });
        }
    }
    let reaches_finding = |knob: &Knob| {
        let origin = crate::taint::Origin::of(plan, knob.key.input);
        case.suspects
            .keys()
            .filter_map(|site| case.observation.sites.get(site))
            .any(|sighting| sighting.origin.has(origin))
    };
    knobs.sort_by_key(|knob| !reaches_finding(knob));
    knobs
}
