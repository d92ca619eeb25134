//! The built-in scenarios. They are unpacked with their sources and then run as any user's would be.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use avrct_analyzer::build::unpack;
use avrct_analyzer::scenario::{Scenario, flatten};
use avrct_analyzer::{Error, Result};
use include_dir::{Dir, include_dir};

static SCENARIOS: Dir = include_dir!("$CARGO_MANIFEST_DIR/scenarios");
static UNPACKED: OnceLock<PathBuf> = OnceLock::new();

/// The folder of the sources, beside that of the scenarios.
pub const KERNELS: &str = "kernels";

/// Each scenario's name and text, in the order of the names.
pub fn all() -> Vec<(&'static str, &'static str)> {
    let named = |file: &'static include_dir::File| {
        Some((file.path().to_str()?.strip_suffix(".toml")?, file.contents_utf8()?))
    };
    let mut scenarios: Vec<_> = SCENARIOS.files().filter_map(named).collect();
    scenarios.sort();
    scenarios
}

/// The names, in order.
pub fn names() -> impl Iterator<Item = &'static str> {
    all().into_iter().map(|(name, _)| name)
}

/// The text of the scenario with this name.
pub fn text(name: &str) -> Option<&'static str> {
    all().into_iter().find_map(|(known, text)| (known == name).then_some(text))
}

/// The text of a built-in scenario with all that it extends, which needs no other file.
pub fn flattened(name: &str, own: &str) -> Result<String> {
    flatten(name, own, &|path| {
        let base = path.file_stem().and_then(|stem| text(stem.to_str()?));
        base.map(str::to_owned).ok_or_else(|| Error::file("read", path, "it is no built-in scenario"))
    })
}

/// The variants of a built-in scenario, ready to be built.
pub fn load(name: &str, text: &str) -> Result<Vec<Scenario>> {
    let sources =
        avrct_kernels::sources().into_iter().map(|(path, contents)| (format!("{KERNELS}/{path}"), contents));
    let scenarios = all().into_iter().map(|(name, text)| (format!("scenarios/{name}.toml"), text.as_bytes()));
    let root = match UNPACKED.get() {
        Some(root) => root,
        None => {
            let root = unpack("built-in", &sources.chain(scenarios).collect::<Vec<_>>())?;
            UNPACKED.get_or_init(|| root)
        }
    };
    Scenario::parse(name, &format!("scenarios/{name}.toml"), &root.join("scenarios"), text)
}

/// The path of an unpacked file within the project.
pub fn project_path(path: &Path) -> Option<&Path> {
    path.strip_prefix(UNPACKED.get()?).ok()
}
