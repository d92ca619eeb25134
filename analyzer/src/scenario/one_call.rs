//! The scenario that `FIRMWARE --call '…'` stands for.

use std::path::Path;

use super::Scenario;
use super::call::split_call;
use super::value::parse_integer;
use crate::base::files;
use crate::scenario::is_buildable;
use crate::{Error, Result};

/// lld cannot link such a library.
fn is_archive_by_gcc(path: &Path) -> bool {
    const NAME: &[u8] = b"GCC: (";
    path.extension().is_some_and(|extension| extension == "a")
        && files::read(path).is_ok_and(|bytes| bytes.windows(NAME.len()).any(|window| window == NAME))
}

impl Scenario {
    /// One call into an ELF file, or into a source file that is built for it. Each `secret[N]`, `public[N]` and `out[N]` becomes an entry of
    /// that name; a second one of a kind is `secret2`, and so on.
    pub fn for_call(firmware: &Path, call: &str) -> Result<Vec<Self>> {
        let bad_call = |cause: String| Error::input(format!("--call: {cause}"));
        let (function, arguments) = split_call(call).map_err(bad_call)?;
        let (mut kinds, mut entries, mut passed) = (Vec::new(), String::new(), Vec::new());
        for argument in arguments {
            let Some((kind, size)) = argument.strip_suffix(']').and_then(|rest| rest.split_once('[')) else {
                passed.push(argument.to_owned());
                continue;
            };
            let (contents, size) = match (kind.trim(), parse_integer(size.trim())) {
                ("secret", Some(size)) => (", secret = true", size),
                ("public", Some(size)) => (", random = true", size),
                ("out", Some(size)) => ("", size),
                _ => {
                    return Err(bad_call(format!(
                        "`{argument}` is none of `secret[N]`, `public[N]` and `out[N]`"
                    )));
                }
            };
            kinds.push(kind.trim());
            let name = match kinds.iter().filter(|earlier| **earlier == kind.trim()).count() {
                1 => kind.trim().to_owned(),
                count => format!("{}{count}", kind.trim()),
            };
            entries += &format!("{name} = {{ len = {size}{contents} }}\n");
            passed.push(format!("&{name}"));
        }
        // A JSON string is also a TOML string.
        let quote = |text: &str| serde_json::Value::from(text).to_string();
        let path = quote(&firmware.to_string_lossy());
        let code = if is_buildable(firmware) {
            let toolchain = if is_archive_by_gcc(firmware) { "\nbuild.toolchain = \"gcc\"" } else { "" };
            format!("build.sources = [{path}]{toolchain}")
        } else {
            format!("firmware = {path}")
        };
        let text = format!(
            "{code}\n[data]\n{entries}[[step]]\ncall = {}\n",
            quote(&format!("{function}({})", passed.join(", ")))
        );
        Self::parse(
            &firmware.file_stem().unwrap_or_default().to_string_lossy(),
            "--call",
            Path::new("."),
            &text,
        )
    }
}
