//! Code addresses as places that a reader can find.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use avrct_sim::firmware::Firmware;

use crate::base::parallel::lock;
use crate::base::{Location, files};

/// Finds the source lines of code addresses. File names are given as seen from one folder.
pub(crate) struct Locator {
    folder: PathBuf,
    /// The absolute path for each name in the DWARF data. Finding one takes a system call for each folder.
    paths: Mutex<HashMap<PathBuf, PathBuf>>,
}

impl Locator {
    pub fn new(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), paths: Mutex::default() }
    }

    /// The function and line of the instruction at `pc`, and then of each call that was inlined to get there.
    pub fn locate(&self, firmware: &Firmware, pc: u32) -> Vec<Location> {
        let function = &firmware.functions.at(pc).name;
        let frames = firmware.debug.frames(pc);
        if frames.is_empty() {
            return vec![Location { function: function.clone(), ..Location::default() }];
        }
        let locations = frames.into_iter().map(|frame| {
            let path = self.absolute(frame.at.file.into());
            Location {
                function: frame.inlined.unwrap_or(function).to_owned(),
                file: Some(files::relative_to(&path, &self.folder).to_string_lossy().into_owned()),
                line: Some(frame.at.line),
                column: (frame.at.column > 0).then_some(frame.at.column),
                path: Some(path),
            }
        });
        locations.collect()
    }

    /// The locations of an instruction, and of each of its real callers.
    pub fn locate_stack(&self, firmware: &Firmware, pc: u32, call_sites: &[u32]) -> Vec<Location> {
        let callers = call_sites.iter().filter(|&&site| !is_glue(&firmware.functions.at(site).name));
        std::iter::once(&pc).chain(callers).flat_map(|&pc| self.locate(firmware, pc)).collect()
    }

    fn absolute(&self, file: PathBuf) -> PathBuf {
        lock(&self.paths)
            .entry(file)
            .or_insert_with_key(|file| files::absolute(&self.folder.join(file)))
            .clone()
    }
}

/// Whether code of this name only passes control on, and is never returned to.
fn is_glue(name: &str) -> bool {
    const STARTS: [&str; 10] = [
        "__vectors",
        "__trampolines_",
        "__ctors_",
        "__dtors_",
        "__init",
        "__do_copy_data",
        "__do_clear_bss",
        "__tablejump",
        "__prologue_saves__",
        "__epilogue_restores__",
    ];
    STARTS.iter().any(|start| name.starts_with(start))
}

/// Whether a name is a compiler helper's. Such names are reserved, apart from interrupt handlers.
pub(crate) fn is_compiler_helper(name: &str) -> bool {
    name.starts_with("__") && !name.starts_with("__vector")
}

/// For each function: whether what happens in it is blamed on its caller, as the user cannot see
/// its source.
pub(crate) fn library_functions(firmware: &Firmware) -> Vec<bool> {
    let functions = firmware.functions.all();
    let has_lines: Vec<_> =
        functions.iter().map(|function| firmware.debug.has_line(function.range.start)).collect();
    let any_lines = has_lines.contains(&true);
    functions
        .iter()
        .zip(has_lines)
        .map(|(function, has_lines)| is_compiler_helper(&function.name) || any_lines && !has_lines)
        .collect()
}
