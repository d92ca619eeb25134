//! Reading users' files within limits, and writing files whole or not at all.

use std::borrow::Cow;
use std::fs;
use std::io::{self, Read, Write};
use std::path::{Component, Path, PathBuf};

use atomic_write_file::AtomicWriteFile;
use sha2::{Digest, Sha256};

use crate::{Error, Result};

/// The largest file that is read.
pub const MAX_FILE_BYTES: u64 = 64 << 20;

/// Reads a whole file.
pub fn read(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    fs::File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| Error::file("read", path, error))?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(Error::file("read", path, format!("it is larger than {} MB", MAX_FILE_BYTES >> 20)));
    }
    Ok(bytes)
}

/// Reads a text file as [`decode_text`] does.
pub fn read_text(path: &Path) -> Result<String> {
    read(path).map(|bytes| decode_text(&bytes).into_owned())
}

/// A file's bytes as text: UTF-8, or UTF-16 after a byte-order mark. Bytes that are neither become U+FFFD.
pub fn decode_text(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// Writes a file, and any folders above it, so that no reader ever sees a part of it.
pub fn write(path: &Path, contents: &[u8]) -> Result<()> {
    write_with(path, |file| file.write_all(contents))
}

/// Writes a regular file whose contents are made as they are written. A file that it replaces keeps its mode
/// and owner. On Linux the new file has no name until it is whole, so a kill leaves nothing behind.
pub fn write_with<T>(path: &Path, fill: impl FnOnce(&mut fs::File) -> io::Result<T>) -> Result<T> {
    let attempt = || {
        let path = target(path);
        fs::create_dir_all(folder_of(&path))?;
        let mut file = AtomicWriteFile::open(path)?;
        let filled = fill(file.as_file_mut())?;
        file.commit().map(|()| filled)
    };
    attempt().map_err(|error| Error::file("write", path, error))
}

/// Makes other processes that change this file wait until the result is dropped. The lock is on the file's
/// folder, since [`write`] puts another file in its place.
pub fn lock(path: &Path) -> Result<fs::File> {
    let attempt = || {
        let path = target(path);
        fs::create_dir_all(folder_of(&path))?;
        let folder = fs::File::open(folder_of(&path))?;
        folder.lock().map(|()| folder)
    };
    attempt().map_err(|error| Error::file("lock", path, error))
}

/// A path, and then each one that a symbolic link leads to.
pub fn links(path: &Path) -> impl Iterator<Item = PathBuf> {
    /// Linux follows no more.
    const MAX_LINKS: usize = 40;
    let follow = |link: &PathBuf| Some(folder_of(link).join(link.read_link().ok()?));
    std::iter::successors(Some(path.to_owned()), follow).take(MAX_LINKS + 1)
}

/// Where a path's symbolic links end. The file need not exist.
pub fn target(path: &Path) -> PathBuf {
    links(path).last().unwrap_or_default()
}

/// The folder that a file is in.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// An absolute path with no `.` or `..` in it. The file need not exist.
pub fn absolute(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or_else(|_| {
        let mut clean = PathBuf::new();
        for part in std::path::absolute(path).unwrap_or_else(|_| path.to_owned()).components() {
            match part {
                Component::ParentDir => _ = clean.pop(),
                part => clean.push(part),
            }
        }
        clean
    })
}

/// An absolute `path` as seen from `folder`, unless the two share only the root.
pub fn relative_to(path: &Path, folder: &Path) -> PathBuf {
    let shared = folder.ancestors().enumerate().find(|(_, ancestor)| path.starts_with(ancestor));
    match shared {
        Some((levels, ancestor)) if levels == 0 || ancestor.parent().is_some() => {
            let up: PathBuf = std::iter::repeat_n("..", levels).collect();
            up.join(path.strip_prefix(ancestor).unwrap_or(path))
        }
        _ => path.to_owned(),
    }
}

/// A hash that tells any two lists of byte strings apart.
pub fn digest(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> [u8; 32] {
    let mut hash = Sha256::new();
    for part in parts {
        hash.update((part.as_ref().len() as u64).to_le_bytes());
        hash.update(part);
    }
    hash.finalize().into()
}
