//! An instruction with its function and source line.

use serde::{Deserialize, Serialize};

/// An instruction of the firmware. Trace files store it, so its fields are part of their format.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Listed {
    /// Its byte address.
    pub pc: u32,
    /// Its encoding in hex, in the order of memory.
    pub bytes: String,
    /// Its assembly text.
    pub instruction: String,
    /// See [`avrct_sim::Class::name`].
    pub class: String,
    /// The function whose symbol covers it.
    pub function: String,
    /// The functions that were inlined to get here, innermost first.
    pub inlined: Vec<String>,
    /// The file, as seen from the scenario's folder.
    pub file: Option<String>,
    /// The line, from 1.
    pub line: Option<u32>,
    /// The source line's text, if the file can be read.
    pub source: Option<String>,
}

impl Listed {
    /// The function that its source line is in.
    pub fn innermost(&self) -> &str {
        self.inlined.first().unwrap_or(&self.function)
    }

    /// Every function that it is in, innermost first.
    pub fn functions(&self) -> impl Iterator<Item = &str> {
        self.inlined.iter().chain([&self.function]).map(String::as_str)
    }

    /// Whether it is in one of these functions.
    pub fn is_in_any(&self, names: &[String]) -> bool {
        self.functions().any(|function| names.iter().any(|name| name == function))
    }

    /// The address after it.
    pub fn end(&self) -> u32 {
        self.pc + self.bytes.len() as u32 / 2
    }
}
