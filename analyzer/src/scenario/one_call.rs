//! The scenario that `FIRMWARE --call '…'` stands for.

use std::collections::HashMap;
use std::path::Path;

use toml::Spanned;

use super::call::split_call;
use super::schema::{BuildKeys, Data, Keys, StepKeys, Toolchain};
use super::value::{TomlValue, parse_integer};
use super::{Scenario, Source, is_buildable};
use crate::base::files;
use crate::{Error, Result};

/// lld cannot link such a library.
fn is_archive_by_gcc(path: &Path) -> bool {
    const NAME: &[u8] = b"GCC: (";
    path.extension().is_some_and(|extension| extension == "a")
        && files::read(path).is_ok_and(|bytes| bytes.windows(NAME.len()).any(|window| window == NAME))
}

/// A key's value that has no place in any text.
fn unplaced<T>(value: T) -> Spanned<T> {
    Spanned::new(0..0, value)
}

/// The kind and the entry that an argument such as `secret[16]` stands for, if it has brackets.
fn buffer(argument: &str) -> std::result::Result<Option<(&str, Data)>, String> {
    let Some((kind, size)) = argument.strip_suffix(']').and_then(|rest| rest.split_once('[')) else {
        return Ok(None);
    };
    let (kind @ ("secret" | "public" | "out"), Some(size)) = (kind.trim(), parse_integer(size.trim())) else {
        return Err(format!("`{argument}` is none of `secret[N]`, `public[N]` and `out[N]`"));
    };
    let len = u32::try_from(size).map_err(|_| format!("`{argument}` cannot have {size} bytes"))?;
    let secret = (kind == "secret").then(|| unplaced(TomlValue::Bool(true)));
    Ok(Some((kind, Data { len: Some(unplaced(len)), random: kind == "public", secret, ..Data::default() })))
}

impl Scenario {
    /// One call into an ELF file, or into a source file that is built for it. Each `secret[N]`, `public[N]`
    /// and `out[N]` becomes an entry of that name; a second one of a kind is `secret2`, and so on.
    pub fn for_call(firmware: &Path, call: &str) -> Result<Vec<Self>> {
        let bad_call = |cause: String| Error::input(format!("--call: {cause}"));
        let (function, arguments) = split_call(call).map_err(bad_call)?;
        let (mut keys, mut counts, mut passed) = (Keys::default(), HashMap::new(), Vec::new());
        for argument in arguments {
            let Some((kind, data)) = buffer(argument).map_err(bad_call)? else {
                passed.push(argument.to_owned());
                continue;
            };
            let count = *counts.entry(kind).and_modify(|count| *count += 1).or_insert(1);
            let name = if count == 1 { kind.to_owned() } else { format!("{kind}{count}") };
            passed.push(format!("&{name}"));
            keys.data.insert(unplaced(name), data);
        }
        keys.step.push(StepKeys::calling(unplaced(format!("{function}({})", passed.join(", ")))));
        let path = unplaced(firmware.to_string_lossy().into_owned());
        if is_buildable(firmware) {
            let toolchain = is_archive_by_gcc(firmware).then_some(Toolchain::Gcc);
            keys.build = Some(unplaced(BuildKeys { sources: vec![path], toolchain, ..BuildKeys::default() }));
        } else {
            keys.firmware = Some(path);
        }
        let source =
            Source { label: "--call".into(), folder: files::absolute(Path::new(".")), ..Source::default() };
        let name = firmware.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        Ok(vec![Self { name, variant: None, keys, source: source.into() }])
    }

    /// Makes the same call into several files the variants of one scenario, whose outputs must agree.
    /// Each comes with its file's name.
    pub fn side_by_side(calls: impl Iterator<Item = (String, Self)>) -> Vec<Self> {
        let mut counts = HashMap::new();
        let as_variant = |(file, mut scenario): (String, Self)| {
            let (keys, count) = (&mut scenario.keys, counts.entry(file.clone()).or_insert(0));
            for step in &mut keys.step {
                (step.agree, step.agrees_on_result) = (keys.data.keys().cloned().collect(), true);
                split_call(step.call.get_ref())
                    .iter()
                    .for_each(|(function, _)| scenario.name = function.to_string());
            }
            *count += 1;
            Self { variant: Some(if *count == 1 { file } else { format!("{file} ({count})") }), ..scenario }
        };
        calls.map(as_variant).collect()
    }
}
