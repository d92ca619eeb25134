//! What a build depended on: the files that it read, and those that it may have looked for in vain.
//!
//! A compiler lists only the first kind. The second is taken to be every header's name in every folder that
//! is searched. Where that could miss something, the build is not cached.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::cache::{Stamp, stamp};
use super::{Build, Recipe, has_extension, toolchain};
use crate::base::files;

/// Flags that start so name no file, unless they start as one of the next.
const PLAIN_FLAGS: [&str; 10] = ["-O", "-D", "-U", "-W", "-w", "-g", "-m", "-f", "-std=", "-pedantic"];
const OPAQUE_FLAGS: [&str; 10] = [
    "-Wa,",
    "-Wl,",
    "-Wp,",
    "-wrapper",
    "-gcc",
    "-mllvm",
    "-fprofile",
    "-fauto-profile",
    "-fbranch-prob",
    "-fmodul",
];

/// In lower case: what makes the assembler or the preprocessor read a file, or the clock, unlisted.
const OPAQUE_TEXT: [&str; 6] = [".include", "incbin", "__has_embed", "__date__", "__time__", "__timestamp__"];

/// Whether the sources and flags leave the compiler no way to read files that it does not list.
pub(super) fn are_knowable(recipe: &Recipe) -> bool {
    let starts_as = |flag: &str, starts: &[&str]| starts.iter().any(|start| flag.starts_with(start));
    let is_plain = |flag: &String| match flag.strip_prefix("-I") {
        Some(folder) => !folder.is_empty() && !folder.starts_with(['-', '=', '$']),
        None => {
            let has_value = flag.starts_with("-f") && flag.contains('=');
            starts_as(flag, &PLAIN_FLAGS)
                && !starts_as(flag, &OPAQUE_FLAGS)
                && !has_value
                && !flag.contains("__has_include")
                && !is_opaque(flag)
        }
    };
    // An archive may be thin, and an object file may be a linker script.
    let is_source = |name: &String| !has_extension(name.as_ref(), &["o", "a"]);
    recipe.flags.iter().all(is_plain) && recipe.sources.iter().all(is_source)
}

fn is_opaque(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    OPAQUE_TEXT.iter().any(|word| text.contains(word))
}

/// The first line of a cache entry. The ELF file follows it.
#[derive(Serialize, Deserialize)]
pub(super) struct Manifest {
    /// The sources and headers.
    read: Vec<PathBuf>,
    /// The hash of their contents.
    digest: [u8; 32],
    /// What the linker took from the toolchain.
    libraries: Vec<(PathBuf, Stamp)>,
    /// Where a header may have been looked for, and whether a file or a folder was there.
    sought: Vec<(PathBuf, Option<bool>)>,
}

impl Manifest {
    /// `linked` is the linker's trace. Gives `None` if some input could change unseen.
    pub fn of(build: &Build, linked: &str) -> Option<Self> {
        let Recipe { folder, sources, flags, .. } = build.recipe;
        let mut read: BTreeSet<_> = sources.iter().map(|source| folder.join(source)).collect();
        for entry in build.scratch.read_dir().ok()? {
            let path = entry.ok()?.path();
            if has_extension(&path, &["d"]) {
                read.extend(prerequisites(&fs::read_to_string(path).ok()?).map(|name| folder.join(name)));
            }
        }
        let read: Vec<_> = read.into_iter().collect();
        let contents = read_all(&read)?;

        let mut folders: BTreeSet<_> =
            read.iter().filter_map(|path| path.parent()).map(Path::to_owned).collect();
        folders.extend(flags.iter().filter_map(|flag| Some(folder.join(flag.strip_prefix("-I")?))));
        folders.extend(build.header_folders().into_iter().chain(toolchain::avr_libc_headers()));
        // A name that a macro makes is known only by the file that it led to.
        let mut names: BTreeSet<_> = read.iter().flat_map(|path| endings(path)).collect();
        for text in contents.iter().map(|bytes| files::decode_text(bytes)) {
            if is_opaque(&text) {
                return None;
            }
            names.extend(header_names(&text.replace("\\\r\n", "").replace("\\\n", ""))?);
        }
        // gcc takes a precompiled header in place of its source, and does not list it.
        let precompiled =
            names.iter().filter(|_| !build.is_llvm()).map(|name| format!("{}.gch", name.display()).into());
        let names: Vec<PathBuf> = precompiled.chain(names.iter().cloned()).collect();
        let sought: BTreeSet<_> =
            folders.iter().flat_map(|folder| names.iter().map(|name| first_gap(folder.join(name)))).collect();
        let sought: Vec<_> = sought
            .into_iter()
            .map(|path| (is_folder(&path), path))
            .map(|(kind, path)| (path, kind))
            .collect();
        if sought.iter().any(|(path, kind)| kind.is_some() && has_extension(path, &["gch"])) {
            return None;
        }

        // A file that was saved during the build may not be what the compiler read.
        let during_build = build.began - Duration::from_millis(4)..=SystemTime::now();
        let is_racy = |path: &PathBuf| {
            !build.runtime.parent().is_some_and(|cache| path.starts_with(cache))
                && stamp(path).and_then(|(_, time)| time).is_some_and(|time| during_build.contains(&time))
        };
        let found = sought.iter().filter(|(_, kind)| *kind == Some(false)).map(|(path, _)| path);
        if read.iter().chain(found).any(is_racy) {
            return None;
        }
        let libraries: BTreeSet<_> =
            linked.lines().flat_map(|line| line.split(['(', ')'])).map(Path::new).collect();
        let libraries =
            libraries.into_iter().filter(|path| path.is_absolute() && !path.starts_with(build.scratch));
        let libraries = libraries.map(|path| (path.to_owned(), stamp(path))).collect();
        Some(Self { read, digest: files::digest(contents), libraries, sought })
    }

    /// A cache entry. Gives `None` for paths that are not UTF-8.
    pub fn with_build(&self, elf: &[u8]) -> Option<Vec<u8>> {
        Some([&serde_json::to_vec(self).ok()?[..], b"\n", elf].concat())
    }

    /// The ELF file of a cache entry, if a build would give the same.
    pub fn current_build(entry: &[u8]) -> Option<Vec<u8>> {
        let (manifest, elf) = entry.split_at(entry.iter().position(|&byte| byte == b'\n')? + 1);
        let Self { read, digest, libraries, sought } = serde_json::from_slice(manifest).ok()?;
        let is_current = files::digest(read_all(&read)?) == digest
            && libraries.iter().all(|(path, was)| stamp(path) == *was)
            && sought.iter().all(|(path, was)| is_folder(path) == *was);
        is_current.then(|| elf.to_vec())
    }
}

fn read_all(paths: &[PathBuf]) -> Option<Vec<Vec<u8>>> {
    paths.iter().map(|path| fs::read(path).ok()).collect()
}

/// `None` if nothing is there.
fn is_folder(path: &Path) -> Option<bool> {
    fs::metadata(path).ok().map(|file| file.is_dir())
}

/// The path, or the first folder on it that is missing, which stands for all that could be in it.
fn first_gap(path: PathBuf) -> PathBuf {
    path.ancestors().take_while(|part| !part.exists()).last().unwrap_or(&path).to_owned()
}

/// `c.h`, `b/c.h` and `a/b/c.h`, for `/a/b/c.h`.
fn endings(path: &Path) -> impl Iterator<Item = PathBuf> {
    path.ancestors().skip(1).filter_map(move |folder| path.strip_prefix(folder).ok()).map(Path::to_owned)
}

/// The names that a text includes or asks for. Gives `None` if it asks for one that a macro makes.
fn header_names(text: &str) -> Option<Vec<PathBuf>> {
    let mut names = Vec::new();
    for (at, word) in text.match_indices("include") {
        let rest = &text[at + word.len()..];
        let rest = rest.strip_prefix("_next").unwrap_or(rest).trim_start();
        let question = rest.strip_prefix('(').filter(|_| text[..at].ends_with("__has_"));
        let quoted = question.unwrap_or(rest).trim_start().strip_prefix(['"', '<']);
        match quoted.and_then(|name| name.split(['"', '>', '\n']).next()) {
            Some(name) => names.push(name.into()),
            None if question.is_some() => return None,
            None => {}
        }
    }
    Some(names)
}

/// The file names in a Makefile rule that the compiler wrote.
fn prerequisites(rule: &str) -> impl Iterator<Item = String> + use<> {
    let joined = rule.replace("\\\r\n", " ").replace("\\\n", " ").replace("\\ ", "\0");
    let first_rule = joined.lines().next().unwrap_or_default().trim_start_matches("object:");
    let unescape = |name: &str| name.replace('\0', " ").replace("\\#", "#").replace("$$", "$");
    first_rule.split_ascii_whitespace().map(unescape).collect::<Vec<_>>().into_iter()
}
