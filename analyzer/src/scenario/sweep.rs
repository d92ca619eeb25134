//! The forms of an entry's `sweep`.

use std::fmt;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::{Deserialize, Deserializer, de};
use toml::Spanned;

use super::shared::Shared;
use super::value::TomlValue;

/// The contents of an entry in successive runs.
#[derive(Clone, Debug)]
pub enum Sweep {
    /// Each of them.
    List(Shared<Vec<Spanned<TomlValue>>>),
    /// Every value of a scalar.
    All,
    /// Evenly spaced values of a scalar.
    Range(Box<SweptRange>),
}

/// `{ from = 0, to = 64, step = 8 }`.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SweptRange {
    /// The first value.
    pub from: TomlValue,
    /// The greatest that the last may be.
    pub to: TomlValue,
    /// 1 unless given.
    pub step: Option<TomlValue>,
}

impl Sweep {
    /// The contents that it spells out.
    pub fn listed(&self) -> &[Spanned<TomlValue>] {
        if let Self::List(values) = self { values } else { &[] }
    }
}

impl<'de> Deserialize<'de> for Sweep {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(SweepVisitor)
    }
}

struct SweepVisitor;

impl<'de> de::Visitor<'de> for SweepVisitor {
    type Value = Sweep;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list, \"all\", or a range such as { from = 0, to = 64, step = 8 }")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Sweep, E> {
        (text == "all")
            .then_some(Sweep::All)
            .ok_or_else(|| E::invalid_value(de::Unexpected::Str(text), &self))
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, items: A) -> Result<Sweep, A::Error> {
        Shared::deserialize(SeqAccessDeserializer::new(items)).map(Sweep::List)
    }

    fn visit_map<A: de::MapAccess<'de>>(self, entries: A) -> Result<Sweep, A::Error> {
        Box::deserialize(MapAccessDeserializer::new(entries)).map(Sweep::Range)
    }
}
