//! Masking: entries that are stored as Boolean shares, and entries that hold fresh randomness.

use avrct_sim::Target;
use avrct_sim::firmware::Firmware;
use rand_chacha::ChaCha8Rng;

use super::entries::MAX_ENTRY_BYTES;
use super::{Contents, Entry, Input, Inputs, Key, Operand, Plan, generator, random_bytes, symbols};
use crate::Result;
use crate::base::text::counted;
use crate::scenario::Source;
use crate::scenario::schema::{Data, Name};

const MAX_SHARES: u32 = 32;

impl Entry {
    /// Applies the keys `shares` and `mask`.
    pub(super) fn with_masking(
        self,
        source: &Source,
        name: &Name,
        data: &Data,
        firmware: &Firmware,
    ) -> Result<Self> {
        let refuse = |problem: &str| source.error(name, format!("`{name}` {problem}"));
        if data.mask {
            let is_open = matches!(self.contents, Contents::Random | Contents::Firmware | Contents::Given(_));
            if data.is_spelt_out() || !is_open || data.secret.is_some() || data.shares.is_some() {
                return Err(refuse("is a mask, so it is random and secret, and has no `shares`").help(
                    "keep only `type`, `len`, `range`, `symbol` and `memory` beside `mask`".to_owned(),
                ));
            }
            let secret = std::iter::once(0..self.size).collect();
            return Ok(Self { contents: Contents::Random, secret, ..self });
        }
        let shares = match &data.shares {
            Some(shares) if !(1..=MAX_SHARES).contains(shares.get_ref()) => {
                return Err(source.error(shares, format!("`shares` must be from 1 to {MAX_SHARES}")));
            }
            Some(_) if data.fields.is_some() => {
                return Err(refuse("is a struct: give `shares` to its fields"));
            }
            Some(shares) if *shares.get_ref() > 1 && self.size > 0 => *shares.get_ref() as usize,
            _ => return Ok(self),
        };
        let (least, most) = self.lengths();
        if least != most {
            return Err(refuse("has `shares`, so its length must be the same in every record"));
        }
        let symbol = data.symbol.as_ref().map(|name| symbols::find(firmware, name.get_ref(), "object"));
        let symbol_size = symbol.transpose()?.map(|symbol| symbol.size as usize).filter(|&size| size > 0);
        let (size, room) = (self.size * shares, symbol_size.unwrap_or(usize::MAX).min(MAX_ENTRY_BYTES));
        if size > room {
            let each = counted(self.size as u64, "byte");
            return Err(refuse(&format!(
                "has {shares} shares of {each}, and there is room for {room} bytes"
            ))
            .help("`len` is that of one share".to_owned()));
        }
        let starts = (0..size).step_by(self.size);
        let secret =
            starts.flat_map(|at| self.secret.iter().map(move |bytes| at + bytes.start..at + bytes.end));
        let shared = Self {
            name: self.name.clone(),
            size,
            contents: if self.contents == Contents::Firmware { Contents::Firmware } else { Contents::Random },
            range: None,
            secret: secret.collect(),
            plain: None,
            ..self
        };
        Ok(Self { plain: Some(Box::new(self)), ..shared })
    }

    /// The entry that its shares add up to, or itself.
    pub fn unshared(&self) -> &Self {
        self.plain.as_deref().unwrap_or(self)
    }

    /// What `--set` is held against: it gives either all shares, or the value to be masked.
    pub(super) fn as_given(&self, contents: &[u8]) -> &Self {
        Some(self.unshared()).filter(|plain| plain.size == contents.len()).unwrap_or(self)
    }

    /// The entry's contents for a value. Every share but the first is a fresh mask.
    pub(crate) fn split(&self, value: &[u8], generator: &mut ChaCha8Rng) -> Vec<u8> {
        let masks = random_bytes(generator, self.size - value.len());
        [self.recombine(&[value, &masks].concat()), masks].concat()
    }

    /// The value that the entry's contents stand for.
    pub(crate) fn recombine(&self, contents: &[u8]) -> Vec<u8> {
        let size = self.unshared().size.min(contents.len());
        (0..size).map(|at| contents[at..].iter().step_by(size).fold(0, |sum, byte| sum ^ byte)).collect()
    }
}

impl Operand {
    /// The entry, if this is the whole of one that has shares.
    pub(super) fn shared_entry<'e>(&self, entries: &'e [Entry]) -> Option<&'e Entry> {
        let Self::Part(part) = self else { return None };
        Some(&entries[part.entry]).filter(|entry| entry.plain.is_some() && entry.size == part.bytes.len())
    }
}

impl Plan {
    /// Splits each value that is meant for an entry with shares.
    pub fn with_shares(&self, run: u64, mut inputs: Inputs) -> Inputs {
        for (index, entry) in self.entries.iter().enumerate() {
            if let Some(Contents::Given(value)) = entry.plain.as_ref().map(|plain| &plain.contents) {
                inputs.entry(Key { step: None, input: Input::Entry(index) }).or_insert_with(|| value.clone());
            }
        }
        for (&key, bytes) in &mut inputs {
            if let Input::Entry(index) = key.input
                && bytes.len() < self.entries[index].size
                && self.entries[index].plain.is_some()
            {
                let name = self.key_name(key);
                let parts = [&self.seed.to_le_bytes(), &run.to_le_bytes(), name.as_bytes(), b"masks"];
                *bytes = self.entries[index].split(bytes, &mut generator(&parts));
            }
        }
        inputs
    }

    /// Like [`Self::value`], with the shares of a whole entry added up.
    pub fn unmasked(&self, target: &impl Target, operand: &Operand) -> Vec<u8> {
        let value = self.value(target, operand);
        operand.shared_entry(&self.entries).map(|entry| entry.recombine(&value)).unwrap_or(value)
    }

    /// Whether the command line gave this input its value.
    pub(crate) fn is_set(&self, key: Key) -> bool {
        self.sets.contains_key(&key)
    }
}
