//! The cache folder, and the embedded sources that are unpacked into it.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use rayon::prelude::*;
use tempfile::TempDir;

use crate::base::files::{absolute, write};
use crate::base::parallel::lock;
use crate::{Error, Result};

/// Fewer small files are not worth another thread.
const FILES_PER_TASK: usize = 16;

/// Where sources are unpacked when the cache folder cannot take them.
static SPARE: Mutex<Option<TempDir>> = Mutex::new(None);

/// The folder of cached builds and unpacked sources.
pub(super) fn cache_folder() -> Option<PathBuf> {
    let named = std::env::var_os("AVRCT_CACHE").filter(|path| !path.is_empty()).map(PathBuf::from);
    let folder = named.or_else(|| dirs::cache_dir().map(|cache| cache.join("avrct")))?;
    fs::create_dir_all(&folder).ok().map(|()| absolute(&folder))
}

fn spare_folder() -> Result<PathBuf> {
    let mut spare = lock(&SPARE);
    let folder = match spare.take() {
        Some(folder) => folder,
        None => tempfile::tempdir()
            .map_err(|error| Error::file("create a folder in", &std::env::temp_dir(), error))?,
    };
    Ok(absolute(spare.insert(folder).path()))
}

/// Removes whatever [`unpack`] had to put outside the cache. It is for the end of a command.
pub fn remove_spare_folder() {
    lock(&SPARE).take();
}

/// Puts embedded files into a folder named after their contents, and gives that folder.
pub fn unpack(label: &str, files: &[(impl AsRef<str>, &[u8])]) -> Result<PathBuf> {
    let cached = cache_folder().and_then(|cache| unpack_in(&cache, label, files).ok());
    cached.map_or_else(|| unpack_in(&spare_folder()?, label, files), Ok)
}

fn unpack_in(parent: &Path, label: &str, files: &[(impl AsRef<str>, &[u8])]) -> Result<PathBuf> {
    // A fast hash will do, as each file is compared below.
    let mut hash = DefaultHasher::new();
    files.iter().for_each(|(name, contents)| (name.as_ref(), contents).hash(&mut hash));
    let folder = parent.join(format!("{label}-{:016x}", hash.finish()));
    let paths: Vec<_> =
        files.iter().map(|(name, contents)| (folder.join(name.as_ref()), *contents)).collect();
    let is_stale = |(path, contents): &&(PathBuf, &[u8])| fs::read(path).ok().as_deref() != Some(contents);
    for (path, contents) in paths.par_iter().with_min_len(FILES_PER_TASK).filter(is_stale).collect::<Vec<_>>()
    {
        write(path, contents)?;
    }
    Ok(folder)
}
