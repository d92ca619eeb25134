//! Patterns such as `src/**/*.c`, in `build.sources` and `build.include`.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};
use walkdir::{DirEntry, WalkDir};

use super::has_extension;
use crate::scenario::is_buildable;
use crate::{Error, Result};

fn has_wildcard(text: &str) -> bool {
    text.contains(['*', '?', '['])
}

/// The sources that a name stands for, as seen from `folder`. A pattern passes over headers and the like.
pub(crate) fn sources(folder: &Path, name: &str) -> Result<Vec<String>> {
    let is_source = |path: &Path| path.is_file() && (is_buildable(path) || has_extension(path, &["o"]));
    let names = expand(folder, name, "source file", is_source)?;
    for name in &names {
        std::fs::File::open(folder.join(name)).map_err(|cause| Error::file("read", name.as_ref(), cause))?;
    }
    Ok(names)
}

/// The folders that a name stands for, as seen from `folder`.
pub(crate) fn folders(folder: &Path, name: &str) -> Result<Vec<String>> {
    let names = expand(folder, name, "folder", Path::is_dir)?;
    match names.iter().find(|name| !folder.join(name).is_dir()) {
        Some(name) => Err(Error::input(format!("{name} is not a folder"))),
        None => Ok(names),
    }
}

/// The matches in the order of their names, which is the same on every machine. Hidden files and folders
/// match no wildcard. A name that exists is no pattern, whatever it holds.
fn expand(folder: &Path, name: &str, kind: &str, is_wanted: impl Fn(&Path) -> bool) -> Result<Vec<String>> {
    if !has_wildcard(name) || folder.join(name).exists() {
        return Ok(vec![name.to_owned()]);
    }
    let parts: Vec<_> = Path::new(name).components().map(|part| part.as_os_str().to_string_lossy()).collect();
    let mut so_far = folder.to_owned();
    let is_fixed = |part: &&Cow<str>| {
        so_far.push(&***part);
        !has_wildcard(part) || so_far.exists()
    };
    let (fixed, wild) = parts.split_at(parts.iter().take_while(is_fixed).count());
    let pattern = Pattern::new(&wild.join("/"))
        .map_err(|error| Error::input(format!("cannot read the pattern `{name}`: {}", error.msg)))?;
    let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
    let fixed: PathBuf = fixed.iter().map(|part| part.as_ref()).collect();
    let root = folder.join(&fixed);

    let any_depth = wild.iter().position(|part| part == "**");
    let leading: Vec<_> =
        wild[..any_depth.unwrap_or(wild.len())].iter().map(|part| Pattern::new(part)).collect();
    // Folders that cannot lead to a match are not entered, so it does not matter whether they can be read.
    let may_match = |path: &Path, depth: usize| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let part = depth.checked_sub(1).and_then(|index| leading.get(index)?.as_ref().ok());
        depth == 0 || !name.starts_with('.') && part.is_none_or(|part| part.matches(&name))
    };
    let walk = WalkDir::new(&root)
        .follow_links(true)
        .max_depth(if any_depth.is_some() { usize::MAX } else { wild.len() })
        .sort_by_file_name();
    let mut names = Vec::new();
    for entry in walk.into_iter().filter_entry(|entry| may_match(entry.path(), entry.depth())) {
        let path = match entry.map(DirEntry::into_path) {
            Ok(path) => path,
            // A link to nowhere or to a folder above it hides no file.
            Err(error) => match error.path().zip(error.io_error()) {
                Some((path, cause)) if path.exists() && may_match(path, error.depth()) => {
                    return Err(Error::file("read", path, cause));
                }
                _ => continue,
            },
        };
        let rest = path.strip_prefix(&root).unwrap_or(&path);
        // `lib/**` has `lib` too, and `*` does not have the folder that it is in.
        let matches = match rest.to_string_lossy() {
            rest if rest.is_empty() => wild == ["**"],
            rest => pattern.matches_with(&rest, options),
        };
        if matches && is_wanted(&path) {
            let found: PathBuf = fixed.components().chain(rest.components()).collect();
            let text = found.to_str().ok_or_else(|| Error::file("use", &found, "its name is not UTF-8"))?;
            names.push(if text.is_empty() { "." } else { text }.to_owned());
        }
    }
    if names.is_empty() {
        return Err(Error::input(format!("`{name}` matches no {kind}")).help(
            "paths start at the scenario's folder; `*` stays in one folder, and `**/` enters all".to_owned(),
        ));
    }
    Ok(names)
}
