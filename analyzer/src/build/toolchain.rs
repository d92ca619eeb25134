//! Finding a compiler.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use crate::base::files;
use crate::scenario::schema::{BuildKeys, Toolchain};
use crate::{Error, Result};

/// Older versions assemble some relative jumps wrongly.
const OLDEST_CLANG: u32 = 19;

pub(super) const INSTALL_LLVM: &str = "install clang and lld, version 19 or newer (Debian and Ubuntu: \
    `apt-get install clang-19 lld-19`), or name a clang in AVRCT_CLANG";
const INSTALL_GCC: &str =
    "install avr-gcc and avr-libc (Debian and Ubuntu: `apt-get install gcc-avr avr-libc`)";

fn path_folders() -> Vec<PathBuf> {
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).filter(|folder| folder.is_absolute()).collect()
}

fn on_path(name: impl AsRef<Path>) -> impl Iterator<Item = PathBuf> {
    path_folders().into_iter().map(move |folder| folder.join(&name)).filter(|path| path.is_file())
}

fn executable(name: &str) -> String {
    format!("{name}{}", env::consts::EXE_SUFFIX)
}

/// The clangs on the PATH. Listing its folders takes longer than finding a build in the cache.
static CLANGS: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
    let is_clang = |name: &str| name == executable("clang") || version_in_name(name).is_some();
    let mut found = Vec::new();
    // /bin is often a link to /usr/bin.
    let mut seen = HashSet::new();
    let folders = path_folders().into_iter().filter(|folder| seen.insert(files::absolute(folder)));
    for entries in folders.filter_map(|folder| folder.read_dir().ok()) {
        let mut paths: Vec<_> = entries
            .flatten()
            .filter(|entry| entry.file_name().to_str().is_some_and(is_clang))
            .map(|entry| entry.path())
            .collect();
        paths.sort();
        found.extend(paths);
    }
    found
});

/// Lets a thread that has nothing else to do look for compilers, in case a scenario needs one.
pub fn look_for_compilers() {
    rayon::spawn(|| _ = LazyLock::force(&CLANGS));
}

/// A program on the PATH or, if its name has a folder, as seen from `folder`.
fn find(folder: &Path, name: &Path) -> Option<PathBuf> {
    if name.components().count() > 1 {
        std::path::absolute(folder.join(name)).ok().filter(|path| path.is_file())
    } else {
        on_path(name).next()
    }
}

/// The path of `name`, which is the `compiler` of these keys.
pub(crate) fn named_compiler(folder: &Path, name: &str, keys: &BuildKeys) -> Result<PathBuf> {
    if keys.toolchain.is_some_and(|stated| stated != keys.family()) {
        let key = if keys.family() == Toolchain::Gcc { "gcc" } else { "llvm" };
        return Err(Error::input(format!("{name} is not of the `toolchain` that this build has"))
            .help(format!("set `toolchain = \"{key}\"` beside it, or name another compiler")));
    }
    let advice = "name one that is on the PATH, or give its path from the scenario's folder";
    find(folder, name.as_ref())
        .ok_or_else(|| Error::input(format!("there is no compiler `{name}`")).help(advice.to_owned()))
}

/// The compilers that could be used. None is run, so that a cached build starts no process.
pub(super) fn candidates(toolchain: Toolchain) -> Result<Vec<PathBuf>> {
    let missing = |message: String, advice: &str| Error::input(message).help(advice.to_owned());
    if toolchain == Toolchain::Gcc {
        let found = on_path(executable("avr-gcc")).next();
        return found
            .map(|path| vec![path])
            .ok_or_else(|| missing("avr-gcc is not on the PATH".into(), INSTALL_GCC));
    }
    if let Some(name) = env::var_os("AVRCT_CLANG").filter(|name| !name.is_empty()) {
        let name = Path::new(&name);
        return find(Path::new("."), name).map(|path| vec![path]).ok_or_else(|| {
            missing(format!("AVRCT_CLANG names {}, which does not exist", name.display()), INSTALL_LLVM)
        });
    }
    if CLANGS.is_empty() {
        Err(missing("[build] needs clang, and none is on the PATH".into(), INSTALL_LLVM))
    } else {
        Ok(CLANGS.clone())
    }
}

/// The newest of the candidates.
pub(super) fn choose(toolchain: Toolchain, candidates: &[PathBuf]) -> Result<PathBuf> {
    if toolchain == Toolchain::Gcc {
        return Ok(candidates[0].clone());
    }
    let versions = candidates.iter().filter_map(|path| Some((clang_version(path)?, path)));
    let problem = match versions.min_by_key(|&(version, _)| Reverse(version)) {
        Some((version, path)) if version >= OLDEST_CLANG => return Ok(path.clone()),
        Some((version, path)) => {
            format!("{} is clang {version}, and [build] needs {OLDEST_CLANG} or newer", path.display())
        }
        None => format!("{} does not answer `--version` as clang does", candidates[0].display()),
    };
    Err(Error::input(problem).help(INSTALL_LLVM.to_owned()))
}

fn version_in_name(name: &str) -> Option<u32> {
    name.strip_prefix("clang-")?.parse().ok()
}

fn clang_version(path: &Path) -> Option<u32> {
    // Starting clang takes as long as compiling a small file.
    if let Some(version) = version_in_name(path.file_name()?.to_str()?) {
        return Some(version);
    }
    let output = Command::new(path).arg("--version").output().ok()?;
    let text = String::from_utf8_lossy(&output.stdout);
    text.split_once("clang version ")?.1.split('.').next()?.parse().ok()
}

/// avr-libc's headers, if they are installed beside avr-gcc, so that clang finds `<avr/io.h>`.
pub(super) fn avr_libc_headers() -> Option<PathBuf> {
    let compiler = on_path("avr-gcc").next()?.canonicalize().ok()?;
    let prefix = compiler.parent()?.parent()?;
    ["avr/include", "lib/avr/include"]
        .into_iter()
        .map(|folder| prefix.join(folder))
        .find(|folder| folder.is_dir())
}
