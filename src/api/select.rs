//! From scenario files, folders and built-in names to the variants that they mean.

use std::path::{Path, PathBuf};

use avrct_analyzer::base::files;
use avrct_analyzer::base::text::suggest;
use avrct_analyzer::build::look_for_compilers;
use avrct_analyzer::check::baseline::Provenance;
use avrct_analyzer::scenario::Scenario;
use avrct_analyzer::{Error, Result};

use super::Listener;
use crate::builtin;

/// TOML files that share folders with scenarios. One is taken for a scenario only if it has steps.
const OTHER_TOOLS: [&str; 6] =
    ["Cargo.toml", "pyproject.toml", "rustfmt.toml", "clippy.toml", "rust-toolchain.toml", "deny.toml"];

/// Which variants of which scenarios are meant.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Scenario files, folders of them, or built-in names. With `call`, ELF or source files.
    pub scenarios: Vec<PathBuf>,
    /// The variants to keep, or none for all.
    pub variants: Vec<String>,
    /// One call, as `--call` takes it.
    pub call: Option<String>,
}

/// The chosen variants of one scenario.
pub struct Selected {
    /// What names the scenario on a command line.
    pub argument: String,
    /// Where it came from.
    pub origin: Provenance,
    /// In the order of its file.
    pub variants: Vec<Scenario>,
    /// Where the variants are one call into several files: what names each of those.
    pub files: Vec<String>,
}

impl Selected {
    fn new(variants: Vec<Scenario>, argument: String, origin: Provenance) -> Self {
        Self { argument, origin, variants, files: Vec::new() }
    }

    /// One call into several files, as the variants of one scenario.
    pub(super) fn side_by_side(calls: Vec<Self>) -> Self {
        let files: Vec<_> = calls.iter().map(|call| call.argument.clone()).collect();
        let variants = Scenario::side_by_side(
            files.iter().cloned().zip(calls.into_iter().flat_map(|call| call.variants)),
        );
        Self {
            argument: files[0].clone(),
            origin: Provenance::Call(files[0].clone().into()),
            variants,
            files,
        }
    }
}

/// Reads the scenarios, and keeps the chosen variants.
pub fn select(selection: &Selection, listener: &dyn Listener) -> Result<Vec<Selected>> {
    look_for_compilers();
    let mut selected = Vec::new();
    for path in &selection.scenarios {
        let argument = path.to_string_lossy().into_owned();
        match (&selection.call, builtin::text(&argument)) {
            (Some(call), _) => selected.push(Selected::new(
                Scenario::for_call(path, call)?,
                argument,
                Provenance::Call(path.clone()),
            )),
            // A folder named after a built-in scenario may only hold what was built from it.
            (None, Some(text)) if !path.is_file() && !holds_scenario(path) => {
                selected.push(Selected::new(builtin::load(&argument, text)?, argument, Provenance::BuiltIn));
            }
            (None, _) if !path.exists() => {
                let advice = suggest(&argument, builtin::names()).filter(|_| path.extension().is_none());
                return Err(Error::input(format!("{argument} is neither a file nor a built-in scenario"))
                    .help(advice));
            }
            (None, _) if path.is_dir() => selected.extend(load_folder(path, listener)?),
            (None, _) => selected.push(load(path)?),
        }
    }
    keep_variants(&mut selected, &selection.variants)?;
    Ok(selected)
}

fn load(file: &Path) -> Result<Selected> {
    let argument = file.to_string_lossy().into_owned();
    Ok(Selected::new(Scenario::load(file, &argument)?, argument, Provenance::File(file.to_owned())))
}

/// A folder's scenarios, without the files that only make sense when another extends them.
fn load_folder(folder: &Path, listener: &dyn Listener) -> Result<Vec<Selected>> {
    let paths = scenario_files(folder, listener)?;
    let loaded: Vec<_> = paths.iter().map(|path| load(path)).collect();
    let sources: Vec<_> = loaded.iter().flatten().map(|one| one.variants[0].source.clone()).collect();
    let is_partial = |loaded: &Result<Selected>| match loaded {
        Ok(one) => one.variants.iter().all(|Scenario { keys, .. }| {
            keys.step.is_empty() || keys.firmware.is_none() && keys.build.is_none()
        }),
        Err(Error::Input(error)) => error.message.starts_with("missing key"),
        Err(Error::Fault(_)) => false,
    };
    let kept = paths.iter().zip(loaded).filter(|(path, loaded)| {
        let is_base =
            is_partial(loaded) && sources.iter().any(|source| source.extends(&files::absolute(path)));
        if is_base {
            listener.note(&format!(
                "skipped {}: it is no whole scenario, and another extends it",
                path.display()
            ));
        }
        !is_base
    });
    kept.map(|(_, loaded)| loaded).collect()
}

/// The TOML files of a folder, in order.
fn toml_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = folder.read_dir().and_then(Iterator::collect::<std::io::Result<Vec<_>>>);
    let entries = entries.map_err(|error| Error::file("read", folder, error))?;
    let mut files: Vec<_> = entries.iter().map(std::fs::DirEntry::path).collect();
    files.retain(|file| file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml")));
    files.sort();
    Ok(files)
}

/// Why a folder's TOML file is not run.
fn reason_to_skip(file: &Path) -> Option<&'static str> {
    let name = file.file_name()?.to_string_lossy();
    let is_step = |line: &str| {
        let line = line.replace([' ', '\t', '"', '\''], "");
        line.starts_with("[[step]]") || line.starts_with("step=")
    };
    if name.starts_with('.') {
        Some("it is hidden")
    } else if OTHER_TOOLS.contains(&&*name)
        && !files::read_text(file).is_ok_and(|text| text.lines().any(is_step))
    {
        Some("it is named as another tool's file, and has no steps")
    } else {
        None
    }
}

fn holds_scenario(folder: &Path) -> bool {
    toml_files(folder).is_ok_and(|files| files.iter().any(|file| reason_to_skip(file).is_none()))
}

/// A folder's scenarios. Says which TOML files it leaves out, since a gate would pass without them.
fn scenario_files(folder: &Path, listener: &dyn Listener) -> Result<Vec<PathBuf>> {
    let mut files = toml_files(folder)?;
    files.retain(|file| {
        reason_to_skip(file)
            .inspect(|reason| listener.note(&format!("skipped {}: {reason}", file.display())))
            .is_none()
    });
    if files.is_empty() {
        Err(Error::input(format!("there is no .toml scenario in {}", folder.display())))
    } else {
        Ok(files)
    }
}

/// Keeps the named variants. Each name must be used, and each scenario must keep something.
fn keep_variants(selected: &mut [Selected], wanted: &[String]) -> Result<()> {
    let names = |selected: &[Selected]| -> Vec<String> {
        selected
            .iter()
            .flat_map(|one| &one.variants)
            .filter_map(|scenario| scenario.variant.clone())
            .collect()
    };
    let missing = |problem: String, name: &str, known: Vec<String>| {
        Error::input(problem).help(suggest(name, known.iter().map(String::as_str)))
    };
    let Some(first) = wanted.first() else { return Ok(()) };
    if let Some(name) = wanted.iter().find(|name| !names(selected).contains(name)) {
        return Err(missing(format!("there is no variant `{name}`"), name, names(selected)));
    }
    for one in selected {
        let known = names(std::slice::from_ref(one));
        one.variants.retain(|scenario| scenario.variant.as_ref().is_some_and(|name| wanted.contains(name)));
        if one.variants.is_empty() {
            return Err(missing(format!("{} has no variant `{first}`", one.argument), first, known));
        }
    }
    Ok(())
}
