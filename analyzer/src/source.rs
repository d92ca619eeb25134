//! Code addresses as places that a reader can find.

use std::path::Path;

use avrct_sim::firmware::Firmware;

use crate::files;
use crate::report::Location;

/// The function and line of the instruction at `pc`, and then of each call that was inlined to get
/// there. File names are given as seen from `folder`.
pub(crate) fn locate(firmware: &Firmware, folder: &Path, pc: u32) -> Vec<Location> {
    let function = &firmware.functions.at(pc).name;
    let frames = firmware.debug.frames(pc);
    if frames.is_empty() {
        return vec![Location { function: function.clone(), ..Location::default() }];
    }
    let locations = frames.into_iter().map(|frame| {
        let path = files::absolute(&folder.join(frame.at.file));
        Location {
            function: frame.inlined.unwrap_or(function).to_owned(),
            file: Some(files::relative_to(&path, folder).to_string_lossy().into_owned()),
            line: Some(frame.at.line),
            column: (frame.at.column > 0).then_some(frame.at.column),
            path: Some(path),
        }
    });
    locations.collect()
}

/// The same for an instruction and each of its call sites.
pub(crate) fn locate_stack(firmware: &Firmware, folder: &Path, pc: u32, call_sites: &[u32]) -> Vec<Location> {
    std::iter::once(&pc).chain(call_sites).flat_map(|&pc| locate(firmware, folder, pc)).collect()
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
