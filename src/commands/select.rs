//! From the command line's `SCENARIO` arguments to the variants that they mean.

use std::path::{Path, PathBuf};

use avrct_analyzer::build::look_for_compilers;
use avrct_analyzer::scenario::Scenario;
use avrct_analyzer::text::suggest;
use avrct_analyzer::{Error, Result};

use crate::builtin;
use crate::cli::Selection;

/// TOML files that share folders with scenarios and are none.
const OTHER_TOOLS: [&str; 6] =
    ["Cargo.toml", "pyproject.toml", "rustfmt.toml", "clippy.toml", "rust-toolchain.toml", "deny.toml"];

/// The chosen variants of one scenario.
pub struct Selected {
    /// What names the scenario on a command line.
    pub argument: String,
    pub variants: Vec<Scenario>,
}

pub fn select(selection: &Selection, call: Option<&str>) -> Result<Vec<Selected>> {
    look_for_compilers();
    let mut selected = Vec::new();
    for path in &selection.scenarios {
        let argument = path.to_string_lossy().into_owned();
        match (call, builtin::text(&argument)) {
            (Some(call), _) => {
                selected.push(Selected { variants: Scenario::for_call(path, call)?, argument })
            }
            // A folder named after a built-in scenario may only hold what was built from it.
            (None, Some(text)) if !path.is_file() && scenario_files(path).is_err() => {
                selected.push(Selected { variants: builtin::load(&argument, text)?, argument });
            }
            (None, _) if !path.exists() => {
                let advice = suggest(&argument, builtin::names()).filter(|_| path.extension().is_none());
                return Err(Error::input(format!("{argument} is neither a file nor a built-in scenario"))
                    .help(advice));
            }
            (None, _) => {
                for file in if path.is_dir() { scenario_files(path)? } else { vec![path.clone()] } {
                    let argument = file.to_string_lossy().into_owned();
                    selected.push(Selected { variants: Scenario::load(&file, &argument)?, argument });
                }
            }
        }
    }
    keep_variants(&mut selected, &selection.variants)?;
    Ok(selected)
}

fn scenario_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = folder.read_dir().and_then(Iterator::collect::<std::io::Result<Vec<_>>>);
    let is_scenario = |entry: &std::fs::DirEntry| {
        let name = entry.file_name().to_string_lossy().into_owned();
        name.ends_with(".toml") && !name.starts_with('.') && !OTHER_TOOLS.contains(&&*name)
    };
    let entries = entries.map_err(|error| Error::file("read", folder, error))?;
    let mut files: Vec<_> = entries.into_iter().filter(is_scenario).map(|entry| entry.path()).collect();
    files.sort();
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
