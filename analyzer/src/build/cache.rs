//! The build cache. An entry is one file, replaced whole, so commands can share the cache.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::unpack::cache_folder;
use super::{Recipe, toolchain};
use crate::{Result, files};

/// The first line of an entry. The ELF file follows it.
#[derive(Serialize, Deserialize)]
struct Manifest {
    /// Every file that the build read.
    inputs: Vec<PathBuf>,
    /// The hash of their contents and of the ELF file.
    digest: [u8; 32],
}

pub(super) struct Cache<'a> {
    recipe: &'a Recipe,
    path: PathBuf,
    opened: SystemTime,
}

impl<'a> Cache<'a> {
    pub fn open(recipe: &'a Recipe, runtime: &Path, compilers: &[PathBuf]) -> Result<Self> {
        let compilers: Vec<_> = compilers.iter().map(|path| (path, stamp(path))).collect();
        let search_paths = ["CPATH", "C_INCLUDE_PATH"].map(std::env::var_os);
        let version = env!("CARGO_PKG_VERSION");
        let key = format!(
            "{:?}",
            (version, recipe, runtime, compilers, search_paths, toolchain::avr_libc_headers())
        );
        let path = cache_folder()?.join("builds").join(hex::encode(&files::digest([key])[..16]));
        Ok(Self { recipe, path, opened: SystemTime::now() })
    }

    pub fn look_up(&self) -> Option<Vec<u8>> {
        let entry = fs::read(&self.path).ok()?;
        let (manifest, elf) = entry.split_at(entry.iter().position(|&byte| byte == b'\n')? + 1);
        let manifest: Manifest = serde_json::from_slice(manifest).ok()?;
        (digest(&read_all(&manifest.inputs)?, elf) == manifest.digest).then(|| elf.to_vec())
    }

    /// Keeps a build, unless some input of it could change unseen.
    pub fn store(&self, elf: &[u8], scratch: &Path) -> Result<()> {
        let Some(inputs) = self.inputs(scratch) else { return Ok(()) };
        let Some(contents) = read_all(&inputs) else { return Ok(()) };
        // A file that was saved during the build may not be what the compiler read.
        let during_build = self.opened - Duration::from_millis(4)..=SystemTime::now();
        let is_racy = |path: &PathBuf| {
            fs::metadata(path).and_then(|file| file.modified()).is_ok_and(|time| during_build.contains(&time))
        };
        let cache = cache_folder()?;
        if inputs.iter().any(|path| !path.starts_with(&cache) && is_racy(path))
            || contents.iter().any(|text| has_assembler_include(text))
        {
            return Ok(());
        }
        let Ok(manifest) = serde_json::to_vec(&Manifest { digest: digest(&contents, elf), inputs }) else {
            return Ok(());
        };
        files::write(&self.path, &[&manifest[..], b"\n", elf].concat())
    }

    fn inputs(&self, scratch: &Path) -> Option<Vec<PathBuf>> {
        let Recipe { folder, sources, flags, .. } = self.recipe;
        // Libraries found by search, and files named in a response file, are reported by no one.
        if flags
            .iter()
            .any(|flag| flag.starts_with("-L") || flag.starts_with("-Wl,-L") || flag.starts_with('@'))
        {
            return None;
        }
        let mut inputs: BTreeSet<_> = sources.iter().map(|source| folder.join(source)).collect();
        let words = flags
            .iter()
            .flat_map(|flag| flag.split([',', '=']))
            .map(|word| word.strip_prefix("-T").unwrap_or(word));
        inputs.extend(words.map(|word| folder.join(word)).filter(|path| path.is_file()));
        for entry in scratch.read_dir().ok()? {
            let path = entry.ok()?.path();
            if path.extension().is_some_and(|extension| extension == "d") {
                inputs.extend(prerequisites(&fs::read_to_string(path).ok()?).map(|name| folder.join(name)));
            }
        }
        Some(inputs.into_iter().collect())
    }
}

/// Changes when a compiler is upgraded.
pub(super) fn stamp(path: &Path) -> Option<(u64, Option<SystemTime>)> {
    fs::metadata(path).ok().map(|file| (file.len(), file.modified().ok()))
}

fn read_all(paths: &[PathBuf]) -> Option<Vec<Vec<u8>>> {
    paths.iter().map(|path| fs::read(path).ok()).collect()
}

fn digest(contents: &[Vec<u8>], elf: &[u8]) -> [u8; 32] {
    files::digest(contents.iter().map(Vec::as_slice).chain([elf]))
}

/// The preprocessor's list of dependencies leaves out what the assembler reads for itself.
fn has_assembler_include(contents: &[u8]) -> bool {
    let text = String::from_utf8_lossy(contents);
    text.contains(".include") || text.contains(".incbin")
}

/// The file names in a Makefile rule that the compiler wrote.
fn prerequisites(rule: &str) -> impl Iterator<Item = String> + use<> {
    let joined = rule.replace("\\\r\n", " ").replace("\\\n", " ").replace("\\ ", "\0");
    let first_rule = joined.lines().next().unwrap_or_default().trim_start_matches("object:");
    let unescape = |name: &str| name.replace('\0', " ").replace("\\#", "#").replace("$$", "$");
    first_rule.split_ascii_whitespace().map(unescape).collect::<Vec<_>>().into_iter()
}
