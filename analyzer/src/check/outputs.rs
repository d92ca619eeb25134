//! A step's outputs in one run: against `expect`, and as `agree` compares them.

use avrct_sim::firmware::ValueType;
use avrct_sim::{Chip, Space};

use crate::base::text::counted;
use crate::model::Mismatch;
use crate::plan::{Contents, Expected, Input, Key, Operand, Plan, Step};

/// A message shows values of up to this many bytes whole.
const SHOWN_BYTES: usize = 32;

/// An output, as it is compared and shown.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Output {
    pub bytes: Vec<u8>,
    /// A return value in words.
    words: Option<String>,
}

/// An output that is not what it should be.
pub(super) struct Miss {
    found: Output,
    wanted: Output,
    /// The bits that differ, and how many may, where some may.
    bits: Option<(u64, u64)>,
}

impl Output {
    fn new(operand: &Operand, bytes: Vec<u8>) -> Self {
        let words = if let Operand::Return(returns) = operand {
            Some(returns.decode(&bytes).to_string())
        } else {
            None
        };
        Self { bytes, words }
    }

    fn shown(&self) -> String {
        self.words.clone().unwrap_or_else(|| hex::encode(&self.bytes))
    }
}

/// What `agree` compares after a step.
pub(super) fn agreed(plan: &Plan, machine: &Chip, step: &Step) -> Vec<Output> {
    let output = |(_, operand): &(String, Operand)| {
        let output = Output::new(operand, plan.unmasked(machine, operand));
        match (operand, output.words.clone()) {
            // Two builds may return a number in different widths, and have the entries at different addresses.
            (Operand::Return(returns), Some(number)) if step.keys.agrees_on_result => {
                let returned =
                    plan.firmware.debug.prototype(step.address).and_then(|prototype| prototype.returns);
                let is_pointer = matches!(returned, Some(ValueType::Pointer(_)));
                let words = if is_pointer { pointee(plan, returns.decode(&output.bytes)) } else { number };
                Output { bytes: words.clone().into(), words: Some(words) }
            }
            _ => output,
        }
    };
    step.agree.iter().map(output).collect()
}

fn pointee(plan: &Plan, pointer: i128) -> String {
    let offsets = plan.entries.iter().filter(|entry| entry.space == Space::Data).filter_map(|entry| {
        let offset = pointer - i128::from(entry.address);
        (0..=entry.size as i128).contains(&offset).then_some((offset, &entry.name))
    });
    match offsets.min() {
        Some((offset, name)) => format!("&{name}+{offset}"),
        None if pointer == 0 => "a null pointer".into(),
        None => "a pointer to no entry".into(),
    }
}

/// Each expectation that fails after a step, by its index, and whether any needed `max_bit_errors`.
pub(super) fn misses(plan: &Plan, machine: &Chip, step: &Step, run: u64) -> (Vec<(usize, Miss)>, bool) {
    let (mut misses, mut is_inexact) = (Vec::new(), false);
    for (index, (operand, expected)) in step.expect.iter().enumerate() {
        let mut found = plan.unmasked(machine, operand);
        let (mut wanted, allowed) = match expected {
            Expected::Bytes(bytes) => (bytes.clone(), 0),
            Expected::SameAs(other, allowed) => (plan.unmasked(machine, other), *allowed),
            Expected::Field(column) => (column.get(plan.record(run)).to_vec(), 0),
        };
        match operand {
            Operand::Return(_) => wanted.resize(found.len(), 0),
            Operand::Part(_) => found.truncate(wanted.len()),
        }
        let errors: u64 = found.iter().zip(&wanted).map(|(a, b)| u64::from((a ^ b).count_ones())).sum();
        is_inexact |= (1..=allowed).contains(&errors);
        if errors > allowed {
            let (found, wanted) = (Output::new(operand, found), Output::new(operand, wanted));
            misses.push((index, Miss { found, wanted, bits: (allowed > 0).then_some((errors, allowed)) }));
        }
    }
    (misses, is_inexact)
}

impl Miss {
    pub fn new(found: Output, wanted: Output) -> Self {
        Self { found, wanted, bits: None }
    }

    /// The rest of a sentence that starts with the output's name.
    pub fn difference(&self) -> String {
        let (found, wanted) = (&self.found.bytes, &self.wanted.bytes);
        if let Some((errors, allowed)) = self.bits {
            return format!("differs in {}, and {allowed} may", counted(errors, "bit"));
        }
        if found.len().max(wanted.len()) <= SHOWN_BYTES {
            return format!("is {}, and should be {}", self.found.shown(), self.wanted.shown());
        }
        if found.len() != wanted.len() {
            return format!("has {}, and should have {}", counted(found.len() as u64, "byte"), wanted.len());
        }
        let first = found.iter().zip(wanted).take_while(|(a, b)| a == b).count();
        let excerpt = |bytes: &[u8]| hex::encode(&bytes[first..bytes.len().min(first + SHOWN_BYTES / 2)]);
        format!(
            "differs from byte {first} on: it has {} there, and should have {}",
            excerpt(found),
            excerpt(wanted)
        )
    }

    /// With the run that it came up in. Only the caller of the evaluation knows the command that replays it.
    pub fn in_run(&self, plan: &Plan, run: u64, name: &str) -> Mismatch {
        let inputs = plan.inputs(run);
        let given = plan.entries.iter().zip(plan.scenario.keys.data.values()).filter_map(|(entry, data)| {
            let Contents::Given(bytes) = &entry.contents else { return None };
            data.is_spelt_out().then(|| (entry.name.clone(), hex::encode(bytes)))
        });
        let varying = inputs.iter().filter_map(|(&key, bytes)| {
            let length = match key {
                Key { input: Input::Noise, .. } => return None,
                Key { input: Input::Entry(entry), .. } if plan.entries[entry].length_of.is_some() => {
                    return None;
                }
                Key { input: Input::Entry(entry), step: None } => plan.given_length(entry, run, &inputs),
                _ => bytes.len(),
            };
            Some((plan.key_name(key), hex::encode(&bytes[..length])))
        });
        Mismatch {
            name: name.to_owned(),
            run: plan.run_number(run),
            record: plan.record_place(run),
            inputs: given.chain(varying).collect(),
            found: self.found.shown(),
            expected: self.wanted.shown(),
            other_variant: None,
            replay: String::new(),
        }
    }
}

/// ` in run 3`, or nothing where the scenario has just the one.
pub(super) fn when(plan: &Plan, run: u64) -> String {
    if plan.runs > 1 || plan.is_one_run { format!(" in run {}", plan.run_number(run)) } else { String::new() }
}
