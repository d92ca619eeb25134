//! From the names in a scenario to the symbols that the linker knows.

use std::path::{Path, PathBuf};

use avrct_sim::firmware::{is_named, mangled_symbols};

use crate::base::files;
use crate::scenario::call::is_identifier;

/// The mangled symbols of a build's objects, each with its name in the source.
pub(super) struct Names(Vec<(String, String)>);

impl Names {
    /// The linker reports any file that cannot be read.
    pub fn read(folder: &Path, objects: &[PathBuf]) -> Self {
        let files = objects.iter().filter_map(|object| files::read(&folder.join(object)).ok());
        let mut symbols: Vec<_> = files.flat_map(|file| mangled_symbols(&file)).collect();
        symbols.sort();
        symbols.dedup();
        Self(symbols)
    }

    /// The symbols of every overload of a name, or else the name itself.
    pub fn symbols_of<'a>(&'a self, name: &'a str) -> Vec<&'a str> {
        let mangled = self.0.iter().filter(|(_, known)| is_named(known, name));
        let symbols: Vec<_> = mangled.map(|(symbol, _)| symbol.as_str()).collect();
        if symbols.is_empty() && is_identifier(name) { vec![name] } else { symbols }
    }

    /// The symbols of a name, any C function's among them. If no instance of a template has it, all instances,
    /// so that the error can list them.
    pub fn to_keep<'a>(&'a self, name: &'a str) -> Vec<&'a str> {
        let mut symbols = self.symbols_of(name);
        if symbols.iter().all(|&symbol| symbol == name) {
            let instances =
                self.0.iter().filter(|(_, known)| known.split('<').next() == name.split('<').next());
            symbols.extend(instances.map(|(symbol, _)| symbol.as_str()));
        }
        symbols.extend(is_identifier(name).then_some(name));
        symbols
    }
}

/// Whether lld or GNU ld said that a function is missing.
pub(super) fn is_undefined(said: &str, function: &str) -> bool {
    let ends_there = |rest: &str| rest.is_empty() || rest.starts_with(['(', '\'', '\n', '\r', ';']);
    let mut after = ["undefined symbol: ", "undefined reference to `"]
        .into_iter()
        .flat_map(|words| said.split(words).skip(1));
    after.any(|rest| rest.strip_prefix(function).is_some_and(ends_there))
}
