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
            let toolchain = if is_archive_by_gcc(firmware) { Toolchain::Gcc } else { Toolchain::Llvm };
            keys.build = Some(unplaced(BuildKeys { sources: vec![path], toolchain, ..BuildKeys::default() }));
        } else {
            keys.firmware = Some(path);
        }
        let source = Source {
            label: "--call".into(),
            folder: files::absolute(Path::new(".")),
            description: None,
            text: None,
        };
        let name = firmware.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        Ok(vec![Self { name, variant: None, keys, source: source.into() }])
    }
}
