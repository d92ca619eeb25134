//! What C++ needs beyond C. Neither toolchain has a C++ library.

use std::path::{Path, PathBuf};

use super::has_extension;
use crate::base::files;

/// Each file of the runtime, and how the names that call for it start. `_ZGV` is a static variable's guard,
/// `_Znw` and `_Zna` are `new` and `new[]`, and `_Zdl` and `_Zda` their `delete`.
const PARTS: [(&str, &[&str]); 2] = [
    ("cxx/abi.cpp", &["__cxa_", "__dso_handle", "_ZGV"]),
    ("cxx/new.cpp", &["_Znw", "_Zna", "_Zdl", "_Zda", "_ZSt7nothrow"]),
];

pub(super) fn is_source(path: &Path) -> bool {
    has_extension(path, &["C", "cc", "cp", "cpp", "CPP", "cxx", "c++", "ino"])
}

/// The files of the runtime that these objects may need. The heap brings start-up code with it even when it
/// is unused, so it is not always linked. The names are sought as text, which also finds them in archives
/// and in objects for LTO.
pub(super) fn runtime_for(folder: &Path, objects: &[PathBuf]) -> Vec<&'static str> {
    // The linker reports any file that cannot be read.
    let contents = objects.iter().filter_map(|object| files::read(&folder.join(object)).ok());
    let texts: Vec<_> = contents.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()).collect();
    let is_named = |start: &&str| texts.iter().any(|text| text.contains(start));
    PARTS.iter().filter(|(_, starts)| starts.iter().any(is_named)).map(|&(file, _)| file).collect()
}
