//! The cache folder, and the embedded sources that are unpacked into it.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;

use rayon::prelude::*;

use crate::files::{absolute, write};
use crate::{Error, Result};

/// Fewer small files are not worth another thread.
const FILES_PER_TASK: usize = 16;

/// The folder of cached builds and unpacked sources.
pub(super) fn cache_folder() -> Result<PathBuf> {
    let named = std::env::var_os("AVRCT_CACHE").filter(|path| !path.is_empty()).map(PathBuf::from);
    let folder = named.or_else(|| dirs::cache_dir().map(|cache| cache.join("avrct")));
    let advice = "set AVRCT_CACHE to a folder that you can write".to_owned();
    let folder = folder.ok_or_else(|| Error::input("there is no cache folder").help(advice.clone()))?;
    fs::create_dir_all(&folder).map_err(|error| Error::file("create", &folder, error).help(advice))?;
    Ok(absolute(&folder))
}

/// Puts embedded files into a cache folder named after their contents, and gives that folder.
pub fn unpack(label: &str, files: &[(impl AsRef<str>, &[u8])]) -> Result<PathBuf> {
    // A fast hash will do, as each file is compared below.
    let mut hash = DefaultHasher::new();
    files.iter().for_each(|(name, contents)| (name.as_ref(), contents).hash(&mut hash));
    let folder = cache_folder()?.join(format!("{label}-{:016x}", hash.finish()));
    let paths: Vec<_> =
        files.iter().map(|(name, contents)| (folder.join(name.as_ref()), *contents)).collect();
    let is_stale = |(path, contents): &&(PathBuf, &[u8])| fs::read(path).ok().as_deref() != Some(contents);
    for (path, contents) in paths.par_iter().with_min_len(FILES_PER_TASK).filter(is_stale).collect::<Vec<_>>()
    {
        write(path, contents)?;
    }
    Ok(folder)
}
