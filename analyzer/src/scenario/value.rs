//! Integers, their types, and bytes in hex.

use std::fmt;
use std::ops::RangeInclusive;

use indexmap::IndexMap;
use serde::de::{self, Deserialize, Deserializer};

/// A little-endian integer type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct IntType {
    /// Its size in bytes, from 1 to 8.
    pub size: usize,
    /// Whether it is two's complement.
    pub signed: bool,
}

impl IntType {
    /// The default type of a data entry.
    pub const U8: Self = Self { size: 1, signed: false };
    const NAMES: &[&str] = &["u8", "u16", "u32", "u64", "i8", "i16", "i32", "i64"];

    /// The type with a name such as `u16`.
    pub fn named(name: &str) -> Option<Self> {
        let index = Self::NAMES.iter().position(|known| *known == name)?;
        Some(Self { size: 1 << (index % 4), signed: index >= 4 })
    }

    /// The values that it holds.
    pub fn range(self) -> RangeInclusive<i128> {
        let count = 1i128 << (8 * self.size);
        if self.signed { -count / 2..=count / 2 - 1 } else { 0..=count - 1 }
    }

    /// The low bytes of `value`.
    pub fn truncate(self, value: i128) -> Vec<u8> {
        value.to_le_bytes()[..self.size].to_vec()
    }

    /// The bytes of a value that fits.
    pub fn encode(self, value: i128) -> Result<Vec<u8>, String> {
        let fits = self.range().contains(&value);
        fits.then(|| self.truncate(value)).ok_or_else(|| format!("{value} does not fit in {self}"))
    }

    /// The value in the first bytes of `bytes`.
    pub fn decode(self, bytes: &[u8]) -> i128 {
        let unsigned = bytes[..self.size].iter().rev().fold(0, |value, &byte| value << 8 | i128::from(byte));
        if self.range().contains(&unsigned) { unsigned } else { unsigned - (1 << (8 * self.size)) }
    }
}

impl fmt::Display for IntType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.signed { 'i' } else { 'u' }, 8 * self.size)
    }
}

impl<'de> Deserialize<'de> for IntType {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        Self::named(&name).ok_or_else(|| de::Error::unknown_variant(&name, Self::NAMES))
    }
}

/// Reads an integer with an optional sign and `0x` or `0b`.
pub fn parse_integer(text: &str) -> Option<i128> {
    let text = text.replace('_', "").to_ascii_lowercase();
    let (sign, digits) = match text.strip_prefix('-') {
        Some(digits) => (-1, digits),
        None => (1, text.strip_prefix('+').unwrap_or(&text)),
    };
    let (radix, digits) = [("0x", 16), ("0b", 2), ("", 10)]
        .into_iter()
        .find_map(|(prefix, radix)| Some((radix, digits.strip_prefix(prefix)?)))?;
    let magnitude = u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?;
    Some(sign * i128::from(magnitude))
}

/// Reads bytes in hex, in memory order. Groups may be set apart, and each may start with `0x`.
pub fn parse_hex(text: &str) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    for group in text.split(|letter: char| letter.is_whitespace() || ",:_".contains(letter)) {
        let digits = group.strip_prefix("0x").or(group.strip_prefix("0X")).unwrap_or(group);
        if let Some(letter) = digits.chars().find(|letter| !letter.is_ascii_hexdigit()) {
            return Err(format!("{letter:?} is not a hex digit"));
        }
        let odd = |_| format!("a group of {} hex digits is not a whole number of bytes", digits.len());
        bytes.extend(hex::decode(digits).map_err(odd)?);
    }
    Ok(bytes)
}

/// A TOML value, for keys that take several forms. Unlike `toml::TomlValue`, it holds every `u64`.
#[derive(Clone, Debug, PartialEq)]
pub enum TomlValue {
    /// An integer.
    Int(i128),
    /// `true` or `false`.
    Bool(bool),
    /// A string.
    Text(String),
    /// An array.
    List(Vec<TomlValue>),
    /// A table.
    Table(IndexMap<String, TomlValue>),
}

impl TomlValue {
    /// An integer, which may be written as a string.
    pub fn integer(&self) -> Option<i128> {
        match self {
            Self::Int(value) => Some(*value),
            Self::Text(text) => parse_integer(text),
            _ => None,
        }
    }

    /// The two ends of `[low, high]`.
    pub fn ends(&self) -> Option<RangeInclusive<i128>> {
        match self {
            Self::List(ends) if ends.len() == 2 => Some(ends[0].integer()?..=ends[1].integer()?),
            _ => None,
        }
    }

    /// Contents: a hex string, one element or a list of elements.
    pub fn bytes(&self, element: IntType) -> Result<Vec<u8>, String> {
        let encode = |value: &Self| element.encode(value.integer().ok_or("expected an integer")?);
        match self {
            Self::Text(text) => parse_hex(text),
            Self::Int(_) => encode(self),
            Self::List(values) => Ok(values.iter().map(encode).collect::<Result<Vec<_>, _>>()?.concat()),
            _ => Err("expected a hex string, an integer or a list of integers".into()),
        }
    }
}

impl<'de> Deserialize<'de> for TomlValue {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ValueVisitor)
    }
}

struct ValueVisitor;

impl<'de> de::Visitor<'de> for ValueVisitor {
    type Value = TomlValue;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an integer, a boolean, a string, a list or a table")
    }

    fn visit_bool<E>(self, value: bool) -> Result<TomlValue, E> {
        Ok(TomlValue::Bool(value))
    }

    fn visit_i64<E>(self, value: i64) -> Result<TomlValue, E> {
        Ok(TomlValue::Int(value.into()))
    }

    fn visit_u64<E>(self, value: u64) -> Result<TomlValue, E> {
        Ok(TomlValue::Int(value.into()))
    }

    fn visit_str<E>(self, text: &str) -> Result<TomlValue, E> {
        Ok(TomlValue::Text(text.to_owned()))
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, items: A) -> Result<TomlValue, A::Error> {
        Vec::deserialize(de::value::SeqAccessDeserializer::new(items)).map(TomlValue::List)
    }

    fn visit_map<A: de::MapAccess<'de>>(self, entries: A) -> Result<TomlValue, A::Error> {
        IndexMap::deserialize(de::value::MapAccessDeserializer::new(entries)).map(TomlValue::Table)
    }
}
