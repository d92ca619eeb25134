//! The inputs of a leakage test: random secrets in group 0, and a fixed one in each further group.
//!
//! One fixed secret is not enough. A byte of weight 4, which is more than one in four, draws the same
//! mean power as a random byte.

use std::collections::BTreeSet;

use indexmap::IndexSet;
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::Rng;

use super::sampler::{Patch, Stimulus};
use crate::base::text::thousands;
use crate::engine::Observation;
use crate::engine::taint::{Scope, TaintContext, analyze};
use crate::plan::{Contents, Entry, Input, Inputs, Key, Plan, generator, random_bytes};
use crate::{Error, Result};

/// The fewest traces of a test.
pub const MIN_TRACES: u64 = 2 * MIN_GROUP;
/// With fewer traces, t is too far from a normal variable.
const MIN_GROUP: u64 = 16;
/// How often to draw a secret whose public bytes may put it out of its range.
const DRAWS: usize = 64;

/// The secret of each group that has a fixed one.
#[derive(Clone, Copy)]
enum Fixed {
    /// That of the scenario's first run.
    Own,
    /// The furthest from the mean weight.
    Zeros,
    /// The first with one bit of each byte flipped, so that one of the two has not the mean weight.
    Flipped,
    Drawn,
}

const FIXED: [Fixed; 4] = [Fixed::Own, Fixed::Zeros, Fixed::Flipped, Fixed::Drawn];

/// Bytes of an entry that are secret from some step on.
struct Secret {
    step: usize,
    entry: usize,
    /// Into the value, without shares.
    offsets: BTreeSet<usize>,
    /// The value in the scenario's first run.
    own: Vec<u8>,
    /// Whether an earlier step makes it, so that only that step's outputs are valid values.
    is_derived: bool,
}

/// One value for each [`Secret`], and a seed from which the stubs that are the secret follow.
struct Values(Vec<Vec<u8>>, u64);

pub(super) struct Groups<'a> {
    plan: &'a Plan,
    step: usize,
    traces: u64,
    /// The inputs of the first run, whose public values every trace has.
    first: Inputs,
    secrets: Vec<Secret>,
    /// What earlier steps declassified in the first run.
    released: Vec<Patch>,
    fixed: Vec<Values>,
    /// Whether secret stubs are the secret, as no other is in reach. If not, they give masks.
    tests_stubs: bool,
}

impl<'a> Groups<'a> {
    /// The most that there are.
    pub const MOST: usize = 1 + FIXED.len();

    pub fn new(plan: &'a Plan, step: usize, traces: u64, observation: &Observation) -> Result<Self> {
        if traces < MIN_TRACES {
            let problem = format!("a test needs at least {MIN_TRACES} runs, not {}", thousands(traces));
            return Err(Error::input(problem));
        }
        let first = plan.inputs(0);
        let mut groups = Self {
            plan,
            step,
            traces,
            first,
            secrets: Vec::new(),
            released: Vec::new(),
            fixed: Vec::new(),
            tests_stubs: false,
        };
        groups.find_secrets()?;
        groups.tests_stubs = !groups.secrets.iter().any(|secret| observation.is_source[secret.entry]);
        let count = ((traces / 2 / MIN_GROUP) as usize).min(FIXED.len());
        groups.fixed = FIXED[..count].iter().map(|&kind| groups.fixed_values(kind)).collect::<Result<_>>()?;
        Ok(groups)
    }

    fn find_secrets(&mut self) -> Result<()> {
        let (plan, first) = (self.plan, Stimulus::from(self.first.clone()));
        let (_, initial) = first.run_up_to(plan, 0)?;
        for (step, keys) in plan.steps[..=self.step].iter().enumerate() {
            let (_, chip) = first.run_up_to(plan, step)?;
            for (index, entry) in plan.entries.iter().enumerate().filter(|(_, entry)| !entry.is_mask) {
                let is_given = step == 0 || plan.is_set(Key { step: Some(step), input: Input::Entry(index) });
                let declared = entry.secret.iter().filter(|_| is_given);
                let made = keys.secret.iter().filter(|part| part.entry == index).map(|part| &part.bytes);
                let bytes = declared.chain(made).cloned().flatten();
                let offsets: BTreeSet<_> = bytes.map(|offset| offset % entry.unshared().size).collect();
                if offsets.is_empty() {
                    continue;
                }
                let [own, before] =
                    [&chip, &initial].map(|chip| entry.recombine(plan.read(chip, &plan.whole(index))));
                let is_derived = !is_given && own != before;
                let mut secret = Secret { step, entry: index, offsets, own, is_derived };
                secret.is_derived = secret.is_derived && self.can_derive(&secret)?;
                self.secrets.push(secret);
            }
            for part in plan.steps[..step].last().into_iter().flat_map(|before| &before.declassify) {
                let bytes = part.bytes.clone().zip(plan.read(&chip, part).iter().copied());
                self.released.push(Patch { step, entry: part.entry, bytes: bytes.collect() });
            }
        }
        Ok(())
    }

    /// Whether other runs make another secret. If not, the random group would be one more fixed one.
    fn can_derive(&self, secret: &Secret) -> Result<bool> {
        let mut generator = self.generator(b"trial", 0, 0);
        for _ in 0..8 {
            let derived = self.derive(secret, generator.next_u64())?;
            if secret.offsets.iter().any(|&at| derived[at] != secret.own[at]) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// What the earlier steps of another run make of a secret.
    fn derive(&self, secret: &Secret, run: u64) -> Result<Vec<u8>> {
        let (plan, mut generator) = (self.plan, self.generator(b"derived", 0, run));
        let sources = self.secrets.iter().filter(|other| !other.is_derived && other.step < secret.step);
        let patches =
            sources.map(|other| self.patch(other, &self.draw(other, &mut generator), &mut generator));
        let stimulus = Stimulus { patches: patches.collect(), inputs: plan.inputs(run) };
        let (_, chip) = stimulus.run_up_to(plan, secret.step)?;
        Ok(plan.entries[secret.entry].recombine(plan.read(&chip, &plan.whole(secret.entry))))
    }

    fn generator(&self, purpose: &[u8], set: u8, index: u64) -> ChaCha8Rng {
        generator(&[purpose, &self.plan.seed.to_le_bytes(), &[set], &index.to_le_bytes()])
    }

    fn plain(&self, secret: &Secret) -> &'a Entry {
        self.plan.entries[secret.entry].unshared()
    }

    /// The first run's value with the secret bytes of another, if that is within the entry's range.
    fn blend(&self, secret: &Secret, other: &[u8]) -> Option<Vec<u8>> {
        let mut value = secret.own.clone();
        secret.offsets.iter().for_each(|&at| value[at] = other[at]);
        self.plain(secret).admits(&value).then_some(value)
    }

    fn draw(&self, secret: &Secret, generator: &mut ChaCha8Rng) -> Vec<u8> {
        let entry = self.plain(secret);
        let blended = (0..DRAWS).find_map(|_| self.blend(secret, &entry.random(generator)));
        blended.unwrap_or_else(|| entry.random(generator))
    }

    fn random_values(&self, generator: &mut ChaCha8Rng) -> Result<Values> {
        // One other run for all derived secrets, so that they belong together.
        let run = generator.next_u64();
        let value = |secret: &Secret| {
            if secret.is_derived { self.derive(secret, run) } else { Ok(self.draw(secret, generator)) }
        };
        Ok(Values(self.secrets.iter().map(value).collect::<Result<_>>()?, run))
    }

    fn fixed_values(&self, kind: Fixed) -> Result<Values> {
        let mut generator = self.generator(b"fixed", 0, kind as u64);
        let mut values = self.random_values(&mut generator)?;
        for (secret, value) in self.secrets.iter().zip(&mut values.0) {
            let entry = self.plain(secret);
            let chosen = match kind {
                Fixed::Own => Some(secret.own.clone()),
                _ if secret.is_derived => None,
                Fixed::Zeros => self.blend(secret, &entry.padded(&[])),
                Fixed::Flipped => {
                    let flipped = secret.own.iter().map(|byte| byte ^ 1 << (generator.next_u32() % 8));
                    self.blend(secret, &flipped.collect::<Vec<_>>())
                }
                Fixed::Drawn => None,
            };
            *value = chosen.unwrap_or(std::mem::take(value));
        }
        Ok(values)
    }

    /// Puts a value's secret bytes into each share of its entry.
    fn patch(&self, secret: &Secret, value: &[u8], generator: &mut ChaCha8Rng) -> Patch {
        let shares = self.plan.entries[secret.entry].split(value, generator);
        let starts = (0..shares.len()).step_by(value.len());
        let offsets = starts.flat_map(|start| secret.offsets.iter().map(move |offset| start + offset));
        Patch { step: secret.step, entry: secret.entry, bytes: offsets.map(|at| (at, shares[at])).collect() }
    }

    /// Whether the groups differ in anything.
    pub fn has_secret(&self) -> bool {
        !self.names(Role::Secret).is_empty()
    }

    /// With the group of random secrets.
    pub fn count(&self) -> usize {
        1 + self.fixed.len()
    }

    /// Every other trace has random secrets, and the fixed ones take turns.
    pub fn group_of(&self, index: u64) -> usize {
        if index % 2 == 1 { 0 } else { 1 + (index / 2) as usize % self.fixed.len() }
    }

    /// The indices of one group's traces.
    pub fn members(&self, group: usize) -> impl Iterator<Item = u64> + use<> {
        let (first, step) = if group == 0 { (1, 2) } else { (2 * (group as u64 - 1), 2 * self.fixed.len()) };
        (first..self.traces).step_by(step)
    }

    /// The inputs of one trace of one set, and a generator for its noise.
    pub fn stimulus(&self, set: u8, index: u64) -> Result<(Stimulus, ChaCha8Rng)> {
        let mut generator = self.generator(b"trace", set, index);
        let random;
        let Values(values, seed) = match self.group_of(index) {
            0 => {
                random = self.random_values(&mut generator)?;
                &random
            }
            group => &self.fixed[group - 1],
        };
        let mut inputs = self.first.clone();
        for (&key, bytes) in &mut inputs {
            match (self.role(key), key.input) {
                (Role::Secret, Input::Stub(stub)) => {
                    *bytes = random_bytes(&mut self.generator(&stub.to_le_bytes(), 0, *seed), 16);
                }
                (Role::Fresh, Input::Entry(entry)) => {
                    *bytes = self.plan.entries[entry].random(&mut generator)
                }
                (Role::Fresh, _) => *bytes = random_bytes(&mut generator, 16),
                (_, Input::Entry(entry)) if self.plan.entries[entry].plain.is_some() => {
                    let entry = &self.plan.entries[entry];
                    *bytes = entry.split(&entry.recombine(bytes), &mut generator);
                }
                _ => {}
            }
        }
        let secrets =
            self.secrets.iter().zip(values).map(|(secret, value)| self.patch(secret, value, &mut generator));
        Ok((Stimulus { inputs, patches: self.released.iter().cloned().chain(secrets).collect() }, generator))
    }

    fn role(&self, key: Key) -> Role {
        let is_fresh = match key.input {
            Input::Entry(entry) if self.secrets.iter().any(|secret| secret.entry == entry) => {
                return Role::Secret;
            }
            Input::Entry(entry) => self.plan.entries[entry].is_mask,
            Input::Stub(stub) if self.plan.stubs[stub].secret && self.tests_stubs => {
                return Role::Secret;
            }
            Input::Stub(stub) => self.plan.stubs[stub].secret,
            Input::Noise => true,
        };
        if is_fresh && !self.plan.is_set(key) { Role::Fresh } else { Role::Held }
    }

    /// The names of the inputs in one role. Those with given contents are the same anyway, and are left out.
    pub fn names(&self, role: Role) -> Vec<String> {
        let is_notable = |key: &Key| match key.input {
            Input::Entry(entry) => {
                !matches!(self.plan.entries[entry].unshared().contents, Contents::Given(_))
            }
            Input::Stub(_) => true,
            Input::Noise => false,
        };
        let secrets =
            self.secrets.iter().filter(|_| role == Role::Secret).map(|secret| Input::Entry(secret.entry));
        let others = self.first.keys().filter(|key| self.role(**key) == role && is_notable(key));
        let inputs: IndexSet<_> = secrets.chain(others.map(|key| key.input)).collect();
        inputs.into_iter().map(|input| self.plan.input_name(input).to_owned()).collect()
    }
}

/// What the timing proof sees in each step of the first run, which must not fault.
pub(super) fn observe(plan: &Plan) -> Result<Vec<Observation>> {
    analyze(plan, &TaintContext::new(plan)?, &plan.inputs(0), Scope::Run)
}

pub(super) fn no_secret(plan: &Plan) -> Error {
    let error =
        plan.scenario.source.general_error("no chosen step reads a secret, so there is nothing to test");
    error.help("give an entry `secret = true` and pass it to a step".to_owned())
}

/// What a test does with an input.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// It is fixed in some groups, and random in one.
    Secret,
    /// It is random in every trace.
    Fresh,
    /// It is the same in every trace.
    Held,
}
