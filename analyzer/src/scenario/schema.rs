//! The keys of a scenario file, as written. docs/reference/scenarios.md describes each.
#![expect(missing_docs, reason = "the manual is the reference for these keys")]

use indexmap::IndexMap;
use serde::Deserialize;
use toml::Spanned;

pub use super::build_keys::{BuildKeys, Helpers, Toolchain};
use super::shared::Shared;
pub use super::sweep::{Sweep, SweptRange};
use super::value::{IntType, TomlValue};
use crate::model::{Covers, Kind, Published};

pub type Name = Spanned<String>;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Keys {
    pub version: Option<u32>,
    pub description: Option<String>,
    pub vectors: Option<Name>,
    pub max_flash: Option<u32>,
    pub max_ram: Option<u32>,
    pub firmware: Option<Name>,
    pub build: Option<Spanned<BuildKeys>>,
    pub device: Option<Name>,
    pub runs: Option<Spanned<u64>>,
    pub seed: u64,
    pub cycle_limit: Option<Spanned<u64>>,
    pub ram: Option<Spanned<u32>>,
    pub clock: Option<Spanned<u32>>,
    pub deny: Vec<Kind>,
    pub data: IndexMap<Name, Data>,
    pub step: Vec<StepKeys>,
    pub stub: IndexMap<Name, StubKeys>,
    pub allow: Vec<Spanned<AllowKeys>>,
    /// Always taken out before the rest is read. It stands here so that a typo gets a suggestion.
    pub variant: (),
    /// The same.
    pub extends: (),
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Data {
    #[serde(rename = "type")]
    pub element: Option<IntType>,
    pub len: Option<Spanned<u32>>,
    pub hex: Option<Name>,
    pub file: Option<Name>,
    pub value: Option<Shared<Spanned<TomlValue>>>,
    pub random: bool,
    pub range: Option<Spanned<TomlValue>>,
    pub fields: Option<Vec<Name>>,
    pub sweep: Option<Sweep>,
    pub from: Option<Name>,
    pub decimal: bool,
    pub secret: Option<Spanned<TomlValue>>,
    pub symbol: Option<Name>,
    pub memory: Option<Spanned<Memory>>,
    pub shares: Option<Spanned<u32>>,
    pub mask: bool,
}

impl Data {
    /// Whether the scenario itself gives the one value that it has in every run.
    pub(crate) fn is_spelt_out(&self) -> bool {
        self.hex.is_some() || self.file.is_some() || self.value.is_some()
    }
}

/// The keys of `Data` that give its contents, of which an entry has at most one.
pub(super) const CONTENT_KEYS: [&str; 7] = ["hex", "file", "value", "random", "fields", "sweep", "from"];

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
pub enum Memory {
    #[serde(alias = "ram")]
    Sram,
    Flash,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StepKeys {
    pub call: Name,
    pub name: Option<Name>,
    pub returns: Option<Spanned<IntType>>,
    #[serde(default)]
    pub expect: IndexMap<Name, Spanned<TomlValue>>,
    pub max_cycles: Option<u64>,
    pub max_mean_cycles: Option<f64>,
    pub max_stack: Option<u32>,
    #[serde(default)]
    pub secret: Vec<Name>,
    #[serde(default)]
    pub declassify: Vec<Name>,
    #[serde(default)]
    pub copy: IndexMap<Name, Name>,
    #[serde(default)]
    pub agree: Vec<Name>,
    /// Whether the return value must agree too, if its type is known. No file can ask for that.
    #[serde(skip)]
    pub agrees_on_result: bool,
    pub between: Option<Spanned<Vec<Name>>>,
    #[serde(default)]
    pub published: Vec<Published>,
    #[serde(default)]
    pub verdict: Demand,
    #[serde(default)]
    pub covers: Covers,
}

impl StepKeys {
    /// A step with no key but `call`.
    pub fn calling(call: Name) -> Self {
        Self {
            call,
            name: None,
            returns: None,
            expect: IndexMap::new(),
            max_cycles: None,
            max_mean_cycles: None,
            max_stack: None,
            secret: Vec::new(),
            declassify: Vec::new(),
            copy: IndexMap::new(),
            agree: Vec::new(),
            agrees_on_result: false,
            between: None,
            published: Vec::new(),
            verdict: Demand::default(),
            covers: Covers::default(),
        }
    }
}

/// The verdict that `check` demands of a step.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "kebab-case")]
pub enum Demand {
    #[default]
    ConstantTime,
    Leak,
    Any,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StubKeys {
    pub fill: Fill,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
pub enum Fill {
    Secret,
    Public,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AllowKeys {
    pub function: Option<String>,
    pub line: Option<Name>,
    pub kind: Kind,
    pub reason: Name,
}
