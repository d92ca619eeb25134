//! The keys of a scenario's `[build]`, as written.
#![expect(missing_docs, reason = "the manual is the reference for these keys")]

use serde::Deserialize;
use toml::Spanned;

use super::schema::Name;
use super::value::TomlValue;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BuildKeys {
    pub sources: Vec<Name>,
    #[serde(default)]
    pub flags: Vec<String>,
    #[serde(default)]
    pub defines: Option<Spanned<TomlValue>>,
    #[serde(default)]
    pub toolchain: Toolchain,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
pub enum Toolchain {
    #[default]
    Llvm,
    Gcc,
}
