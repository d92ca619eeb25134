//! The build cache. An entry is one file, replaced whole, so commands can share the cache. One that cannot
//! be read or written, or is damaged, only costs the time of a build.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::toolchain;
use super::unpack::cache_folder;
use crate::base::files;

/// Each of these gives a compiler more places to look, or other flags.
const ENVIRONMENT: [&str; 10] = [
    "CPATH",
    "C_INCLUDE_PATH",
    "CPLUS_INCLUDE_PATH",
    "LIBRARY_PATH",
    "COMPILER_PATH",
    "GCC_EXEC_PREFIX",
    "CCC_OVERRIDE_OPTIONS",
    "CLANG_NO_DEFAULT_CONFIG",
    "DEPENDENCIES_OUTPUT",
    "SUNPRO_DEPENDENCIES",
];

/// Changes when a file is replaced, or a folder's list of files changes.
pub(super) type Stamp = Option<(u64, Option<SystemTime>)>;

pub(super) fn stamp(path: &Path) -> Stamp {
    fs::metadata(path).ok().map(|file| (file.len(), file.modified().ok()))
}

pub(super) struct Cache {
    /// `None` if nothing may be cached.
    folder: Option<PathBuf>,
    /// What every entry depends on: avrct and the tools.
    setting: String,
}

impl Cache {
    pub fn open(runtime: &Path, compilers: &[PathBuf]) -> Self {
        let is_plain = ENVIRONMENT.iter().all(|name| std::env::var_os(name).is_none());
        // A compiler's folder holds its assembler and linker, so it changes when they are upgraded.
        let stamps = |path: &PathBuf| {
            let real = files::absolute(path);
            (stamp(&real), real.parent().map(stamp), real)
        };
        let tools: Vec<_> = compilers.iter().map(|path| (path, stamps(path))).collect();
        let ours = (env!("CARGO_PKG_VERSION"), runtime, toolchain::avr_libc_headers());
        Self {
            folder: cache_folder()
                .filter(|cache| is_plain && runtime.starts_with(cache))
                .map(|cache| cache.join("builds")),
            setting: format!("{:?}", (ours, tools, std::env::var_os("PATH"))),
        }
    }

    /// Caches nothing for a script or a wrapper such as ccache, which may run anything.
    pub fn for_compiler(self, compiler: &Path) -> Self {
        let (real, mut start) = (files::absolute(compiler), [0; 2]);
        let name = real.file_name().unwrap_or_default().to_string_lossy();
        let is_program =
            File::open(&real).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start != *b"#!";
        Self {
            folder: self.folder.filter(|_| is_program && (name.contains("clang") || name.contains("gcc"))),
            ..self
        }
    }

    fn path(&self, key: &str) -> Option<PathBuf> {
        Some(self.folder.as_ref()?.join(hex::encode(&files::digest([&self.setting, key])[..16])))
    }

    pub fn get(&self, key: &str) -> Option<Vec<u8>> {
        let entry = fs::read(self.path(key)?).ok()?;
        let (checksum, contents) = entry.split_first_chunk()?;
        (*checksum == files::digest([key.as_bytes(), contents])).then(|| contents.to_vec())
    }

    pub fn put(&self, key: &str, contents: &[u8]) {
        if let Some(path) = self.path(key) {
            _ = files::write(&path, &[&files::digest([key.as_bytes(), contents]), contents].concat());
        }
    }
}
