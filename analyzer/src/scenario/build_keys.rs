//! The keys of a scenario's `[build]`, as written.
#![expect(missing_docs, reason = "the manual is the reference for these keys")]

use std::path::Path;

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
    pub include: Vec<Name>,
    pub toolchain: Option<Toolchain>,
    pub compiler: Option<Name>,
    #[serde(default)]
    pub helpers: Helpers,
}

impl BuildKeys {
    /// The toolchain that the compiler's name tells, else the stated one.
    pub fn family(&self) -> Toolchain {
        let file = self.compiler.as_ref().and_then(|name| Path::new(name.get_ref()).file_name()?.to_str());
        let named = [("clang", Toolchain::Llvm), ("gcc", Toolchain::Gcc), ("g++", Toolchain::Gcc)]
            .into_iter()
            .find_map(|(word, toolchain)| file?.contains(word).then_some(toolchain));
        named.or(self.toolchain).unwrap_or_default()
    }
}

#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "kebab-case")]
pub enum Helpers {
    #[default]
    Toolchain,
    ConstantTime,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
pub enum Toolchain {
    #[default]
    Llvm,
    Gcc,
}
