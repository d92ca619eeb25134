//! Reading users' files within limits, and writing files whole or not at all.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read, Write};
use std::path::{Component, Path, PathBuf};

use rayon::prelude::*;
use sha2::{Digest, Sha256};

use crate::{Error, Result};

/// The largest file that is read.
pub const MAX_FILE_BYTES: u64 = 64 << 20;

/// Fewer small files are not worth another thread.
const FILES_PER_TASK: usize = 16;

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

/// Reads a text file in UTF-8, or in UTF-16 with a byte-order mark.
pub fn read_text(path: &Path) -> Result<String> {
    decode_text(&read(path)?).map_err(|cause| Error::file("read", path, cause))
}

/// The same for a file's contents.
pub fn decode_text(bytes: &[u8]) -> std::result::Result<String, String> {
    let utf16 = |body: &[u8], unit: fn([u8; 2]) -> u16| {
        let (pairs, rest) = body.as_chunks();
        let text = String::from_utf16(&pairs.iter().map(|&pair| unit(pair)).collect::<Vec<_>>());
        text.ok().filter(|_| rest.is_empty()).ok_or("it is not valid UTF-16".to_owned())
    };
    let utf8 = |body: &[u8]| {
        str::from_utf8(body).map(str::to_owned).map_err(|error| {
            let line = body[..error.valid_up_to()].iter().filter(|&&byte| byte == b'\n').count() + 1;
            format!("line {line} is not valid UTF-8; save the file as UTF-8")
        })
    };
    match bytes {
        [0xff, 0xfe, body @ ..] => utf16(body, u16::from_le_bytes),
        [0xfe, 0xff, body @ ..] => utf16(body, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, body @ ..] | body => utf8(body),
    }
}

/// Writes a file, and any folders above it, so that no reader ever sees a part of it.
pub fn write(path: &Path, contents: &[u8]) -> Result<()> {
    write_with(path, |file| file.write_all(contents))
}

/// The same for contents that are made as they are written.
pub fn write_with<T>(path: &Path, fill: impl FnOnce(&mut fs::File) -> io::Result<T>) -> Result<T> {
    let attempt = || {
        // Renaming would replace a link, or a device such as /dev/stdout.
        let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        if fs::metadata(&path).is_ok_and(|existing| !existing.is_file()) {
            return fill(&mut fs::File::create(path)?);
        }
        let folder = folder_of(&path);
        fs::create_dir_all(folder)?;
        // A file made by `tempfile` itself would be private to its owner, and hidden if a kill left it.
        let mut file = tempfile::Builder::new()
            .prefix("avrct-")
            .suffix(".part")
            .make_in(folder, |path| fs::File::create_new(path))?;
        let filled = fill(file.as_file_mut())?;
        file.persist(path).map(|_| filled).map_err(|error| error.error)
    };
    attempt().map_err(|error| Error::file("write", path, error))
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

/// The folder of cached builds and unpacked sources.
pub fn cache_folder() -> Result<PathBuf> {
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
