//! What differs from one run to the next: random entries, seeds, and the values of `--set`.

use indexmap::IndexMap;
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

use super::{Contents, Entry, Plan};
use crate::base::files;
use crate::base::text::suggest;
use crate::scenario::value::parse_hex;
use crate::{Error, Result};

const SEED_BYTES: usize = 16;

/// Something that can be given a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    /// The contents of the entry with this index.
    Entry(usize),
    /// The seed of the stub with this index.
    Stub(usize),
    /// The seed of the chip's own noise: the ADC's or the RNG's.
    Noise,
}

/// An input, and when it gets its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Key {
    /// The step that it comes just before, or `None` for the start of the run.
    pub step: Option<usize>,
    /// The input.
    pub input: Input,
}

/// All that a run depends on beyond its plan.
pub type Inputs = IndexMap<Key, Vec<u8>>;

/// The generator for a list of byte strings.
pub(crate) fn generator(parts: &[&[u8]]) -> ChaCha8Rng {
    ChaCha8Rng::from_seed(files::digest(parts))
}

pub(crate) fn random_bytes(generator: &mut ChaCha8Rng, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    generator.fill_bytes(&mut bytes);
    bytes
}

impl Entry {
    /// Fills short contents up with zeros, or with the nearest value in the entry's range.
    pub(crate) fn padded(&self, contents: &[u8]) -> Vec<u8> {
        let zero = self.range.as_ref().map_or(0, |range| 0.clamp(*range.start(), *range.end()));
        let padding =
            self.element.truncate(zero).into_iter().cycle().take(self.size.saturating_sub(contents.len()));
        contents.iter().copied().chain(padding).collect()
    }

    /// Random contents within the entry's range.
    pub(crate) fn random(&self, generator: &mut ChaCha8Rng) -> Vec<u8> {
        if let Some(plain) = &self.plain {
            return self.split(&plain.random(generator), generator);
        }
        let Some(range) = &self.range else { return random_bytes(generator, self.size) };
        let count = (range.end() - range.start() + 1) as u128;
        let elements = (0..self.size / self.element.size).flat_map(|_| {
            // 128 random bits leave a bias of at most 2^-64.
            let wide = u128::from(generator.next_u64()) << 64 | u128::from(generator.next_u64());
            self.element.truncate(range.start() + (wide % count) as i128)
        });
        elements.collect()
    }
}

impl Plan {
    /// The inputs of the plan's run with this index. Random data depends only on the seed, the run and its own name.
    pub fn inputs(&self, run: u64) -> Inputs {
        let run = self.skipped_runs.wrapping_add(run);
        let named = |name: &str| generator(&[&self.seed.to_le_bytes(), &run.to_le_bytes(), name.as_bytes()]);
        let entries = self.entries.iter().map(Entry::unshared).enumerate().filter_map(|(index, entry)| {
            match &entry.contents {
                Contents::Random => Some((Input::Entry(index), entry.random(&mut named(&entry.name)))),
                Contents::Sweep(series) => Some((Input::Entry(index), entry.padded(&series.get(run)))),
                _ => None,
            }
        });
        let seeded = self.all_inputs().skip(self.entries.len());
        let seeds = seeded.map(|input| (input, random_bytes(&mut named(self.input_name(input)), SEED_BYTES)));
        let first = entries.chain(seeds).map(|(input, bytes)| (Key { step: None, input }, bytes));
        self.with_shares(run, first.chain(self.sets.clone()).collect())
    }

    /// An input's name.
    pub fn input_name(&self, input: Input) -> &str {
        match input {
            Input::Entry(index) => &self.entries[index].name,
            Input::Stub(index) => &self.stubs[index].name,
            Input::Noise => {
                let name = self.device.noise_source().unwrap_or_default();
                let is_taken = self.scenario.keys.data.contains_key(name)
                    || self.stubs.iter().any(|stub| stub.name == name);
                match (is_taken, name) {
                    (false, _) => name,
                    (true, "adc") => "adc-noise",
                    (true, _) => "rng-noise",
                }
            }
        }
    }

    /// A key as `--set` spells it.
    pub fn key_name(&self, key: Key) -> String {
        let name = self.input_name(key.input);
        key.step.map_or_else(|| name.to_owned(), |step| format!("{}.{name}", self.steps[step].name))
    }

    /// Every entry, then every stub, and the chip's noise where it is modelled.
    pub fn all_inputs(&self) -> impl Iterator<Item = Input> + Clone + use<> {
        (0..self.entries.len())
            .map(Input::Entry)
            .chain((0..self.stubs.len()).map(Input::Stub))
            .chain(self.device.noise_source().map(|_| Input::Noise))
    }

    /// Reads several of `NAME=HEX` and `STEP.NAME=HEX`. New first contents bring their length with them,
    /// unless that is set too.
    pub fn parse_sets(&self, texts: &[String]) -> Result<Inputs> {
        let (mut lengths, mut sets) = (IndexMap::new(), Inputs::new());
        for text in texts {
            let (key, bytes) = self.parse_set(text)?;
            for (index, length) in self.entries.iter().enumerate().filter(|_| key.step.is_none()) {
                if length.length_of.map(Input::Entry) == Some(key.input) {
                    lengths.insert(
                        Key { step: None, input: Input::Entry(index) },
                        (length.element, bytes.len()),
                    );
                }
            }
            sets.insert(key, self.pad(key, bytes));
        }
        for (key, (element, length)) in lengths {
            if !sets.contains_key(&key) {
                let too_long = |cause| Error::input(format!("--set: {}: {cause}", self.key_name(key)));
                sets.insert(key, element.encode(length as i128).map_err(too_long)?);
            }
        }
        Ok(sets)
    }

    fn pad(&self, key: Key, bytes: Vec<u8>) -> Vec<u8> {
        if let Input::Entry(index) = key.input {
            self.entries[index].as_given(&bytes).padded(&bytes)
        } else {
            bytes
        }
    }

    /// How many bytes of an entry a run was given. Any others are padding.
    pub fn given_length(&self, entry: usize, run: u64, inputs: &Inputs) -> usize {
        let key = |entry| Key { step: None, input: Input::Entry(entry) };
        let holder = self.entries.iter().position(|length| length.length_of == Some(entry));
        match (
            holder.and_then(|holder| Some((holder, inputs.get(&key(holder))?))),
            &self.entries[entry].contents,
        ) {
            (Some((holder, bytes)), _) => self.entries[holder].element.decode(bytes) as usize,
            (None, Contents::Sweep(series)) if !self.sets.contains_key(&key(entry)) => {
                series.get(self.skipped_runs.wrapping_add(run)).len()
            }
            _ => self.entries[entry].size,
        }
    }

    /// Reads `NAME=HEX` or `STEP.NAME=HEX`. The bytes may be fewer than their entry has.
    fn parse_set(&self, text: &str) -> Result<(Key, Vec<u8>)> {
        let (target, hex) = text
            .rsplit_once('=')
            .ok_or_else(|| Error::input(format!("--set {text}: write NAME=HEX or STEP.NAME=HEX")))?;
        let refuse = |cause: String| Error::input(format!("--set {target}: {cause}"));
        let missing =
            |what: &str, name: &str| refuse(format!("{} has no {what} `{name}`", self.scenario.title()));
        let (step, name) = target.rsplit_once('.').map_or((None, target), |(step, name)| (Some(step), name));
        let step_names = self.steps.iter().map(|step| step.name.as_str());
        let find_step = |name| {
            step_names
                .clone()
                .position(|known| known == name)
                .ok_or_else(|| missing("step", name).help(suggest(name, step_names.clone())))
        };
        let step = step.map(find_step).transpose()?;
        let input = self.all_inputs().find(|&input| self.input_name(input) == name).ok_or_else(|| {
            missing("data entry or stub", name)
                .help(suggest(name, self.all_inputs().map(|input| self.input_name(input))))
        })?;
        let bytes = parse_hex(hex).map_err(refuse)?;
        if let Input::Entry(index) = input {
            // A range bounds the first contents only: a step may have widened it since.
            let entry = self.entries[index].as_given(&bytes);
            let (least, most) = entry.lengths();
            let may_be_short = if least == most {
                bytes.len() == least
            } else {
                bytes.len().is_multiple_of(entry.element.size)
            };
            match step {
                None if may_be_short => entry.check(&entry.padded(&bytes)),
                None => entry.check(&bytes),
                Some(_) => entry.check_size(&bytes),
            }
            .map_err(refuse)?;
        }
        Ok((Key { step, input }, bytes))
    }
}
