//! C++ and Rust names as their source spells them, without parameters or hashes.

use std::fmt::{self, Write};

use cpp_demangle::DemangleOptions;

/// Back-references let a short symbol stand for an enormous name.
const MAX_NAME_BYTES: usize = 1024;

#[derive(Default)]
struct BoundedName(String);

impl Write for BoundedName {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push_str(text);
        if self.0.len() > MAX_NAME_BYTES { Err(fmt::Error) } else { Ok(()) }
    }
}

/// Whether a user means a demangled name, whatever the spaces in its template arguments.
pub fn is_named(demangled: &str, wanted: &str) -> bool {
    demangled.split_whitespace().flat_map(str::chars).eq(wanted.split_whitespace().flat_map(str::chars))
}

/// A symbol's name in the source, or `None` if it is not mangled.
pub fn demangle(symbol: &str) -> Option<String> {
    if !symbol.starts_with("_Z") && !symbol.starts_with("_R") || symbol.len() > MAX_NAME_BYTES {
        return None;
    }
    let mut name = BoundedName::default();
    if let Ok(rust) = rustc_demangle::try_demangle(symbol) {
        write!(name, "{rust:#}").ok()?;
    } else {
        let options = DemangleOptions::new().no_params().no_return_type();
        cpp_demangle::Symbol::new(symbol).ok()?.structured_demangle(&mut name, &options).ok()?;
    }
    Some(name.0)
}
