//! Places in source files.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::files;

/// A function, and a source line in it if the firmware has lines.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Location {
    /// The function's name.
    pub function: String,
    /// The file, as seen from the scenario's folder.
    pub file: Option<String>,
    /// The line, from 1.
    pub line: Option<u32>,
    /// The column, from 1.
    #[serde(skip)]
    pub column: Option<u32>,
    /// The file's absolute path.
    #[serde(skip)]
    pub path: Option<PathBuf>,
}

impl Location {
    /// The text of the line, if the file can be read.
    pub fn source_line(&self) -> Option<String> {
        source_lines(self.path.as_ref()?).into_iter().nth(self.line?.checked_sub(1)? as usize)
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.file.as_ref().zip(self.line) {
            Some((file, line)) => write!(f, "{} ({file}:{line})", self.function),
            None => f.write_str(&self.function),
        }
    }
}

/// The lines of a source file, or none if it is not a regular file that can be read.
pub(crate) fn source_lines(path: &Path) -> Vec<String> {
    let text = path.is_file().then(|| files::read_text(path).ok()).flatten().unwrap_or_default();
    text.lines().map(str::to_owned).collect()
}
