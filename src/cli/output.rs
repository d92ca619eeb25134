//! Where a command's files go. An output replaces only a file of its own kind.

use std::fs;
use std::io::{self, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};

use avrct_analyzer::base::files;
use avrct_analyzer::{Error, Result};

/// A file's kind shows within this many bytes of its start.
const HEAD_BYTES: u64 = 4096;

/// A kind of output file.
pub struct Format {
    /// As in "it is not …".
    name: &'static str,
    /// Whether a file that starts so is of this kind. The text has no white space and no byte-order mark.
    starts: fn(&str) -> bool,
}

impl Format {
    pub const JUNIT: Self =
        Self { name: "a JUnit report", starts: |head| head.starts_with('<') && head.contains("<testsuite") };
    pub const SARIF: Self = Self {
        name: "a SARIF file",
        starts: |head| head.starts_with('{') && head.contains("2.1.0") && head.contains("\"runs\":["),
    };
    pub const LCOV: Self =
        Self { name: "an LCOV file", starts: |head| head.starts_with("TN:") || head.starts_with("SF:") };
    pub const SUMMARY: Self = Self {
        name: "a summary of avrct's",
        starts: |head| head.starts_with(&avrct::render::SUMMARY_SIGNATURE.replace(' ', "")),
    };
    pub const NPY: Self = Self { name: "a NumPy array", starts: |head| head.starts_with("\u{fffd}NUMPY") };
    pub const SAMPLES: Self =
        Self { name: "a table of samples", starts: |head| head.starts_with("sample,cycle,pc,") };
    pub const TRACE: Self = Self { name: "a trace", starts: |head| head.starts_with("AVRCTTRC") };
    /// The digits after the magic number mean 32 bits and little-endian, which a host's programs are not.
    pub const ELF: Self = Self { name: "ELF firmware", starts: |head| head.starts_with("\x7fELF\x01\x01") };
    pub const HEX: Self = Self {
        name: "Intel HEX",
        starts: |head| head.starts_with(':') && head.bytes().take(11).skip(1).all(|b| b.is_ascii_hexdigit()),
    };
    pub const REPORT: Self = Self {
        name: "a report of avrct's",
        starts: |head| head.contains(&avrct::render::SIGNATURE.replace(' ', "")),
    };

    /// Whether a regular file is of this kind.
    pub fn is_of(&self, path: &Path) -> io::Result<bool> {
        let mut head = Vec::new();
        fs::File::open(path)?.take(HEAD_BYTES).read_to_end(&mut head)?;
        Ok((self.starts)(&files::decode_text(&head).replace(char::is_whitespace, "")))
    }
}

/// A place that may be written.
pub struct Output {
    path: PathBuf,
    sink: Sink,
}

#[derive(PartialEq)]
enum Sink {
    Stdout,
    Stderr,
    /// A pipe, a device, or a file that the caller has opened. It is added to.
    Stream,
    /// A regular file, by its absolute path. It is replaced whole or not at all.
    File(PathBuf),
}

impl Output {
    /// Refuses a folder, and a file that holds anything but this format. `-` is standard output.
    pub fn new(path: &Path, format: &Format) -> Result<Self> {
        let output = Self::unchecked(path)?;
        let is_filled =
            matches!(output.sink, Sink::File(_)) && path.metadata().is_ok_and(|file| file.len() > 0);
        if is_filled && !format.is_of(path).map_err(|error| Error::file("read", path, error))? {
            let problem = format!("{} is not {}, and would be overwritten", path.display(), format.name);
            return Err(Error::input(problem).help("it was left as it is; name another output".to_owned()));
        }
        Ok(output)
    }

    /// For a file whose contents the caller checks.
    pub fn unchecked(path: &Path) -> Result<Self> {
        let descriptor = files::links(path).find_map(|link| {
            ["/dev/fd", "/proc/self/fd"]
                .iter()
                .find_map(|folder| link.strip_prefix(folder).ok()?.to_str()?.parse().ok())
        });
        let sink = match (descriptor, path.metadata()) {
            _ if is_dash(path) => Sink::Stdout,
            (Some(1), _) => Sink::Stdout,
            (Some(2), _) => Sink::Stderr,
            (_, Ok(found)) if found.is_dir() => return Err(Error::file("write", path, "it is a folder")),
            (_, Ok(found)) if descriptor.is_some() || !found.is_file() => Sink::Stream,
            (_, Err(error)) if error.kind() != io::ErrorKind::NotFound => {
                return Err(Error::file("write", path, error));
            }
            _ => Sink::File(files::absolute(&files::target(path))),
        };
        Ok(Self { path: path.to_owned(), sink })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn is_file(&self) -> bool {
        matches!(self.sink, Sink::File(_))
    }

    pub fn is_stdout(&self) -> bool {
        self.sink == Sink::Stdout
    }

    pub fn is_terminal(&self) -> bool {
        self.is_stdout() && io::stdout().is_terminal()
    }

    /// Whether it is `-`, which shares standard output with nothing.
    pub fn is_dash(&self) -> bool {
        is_dash(&self.path)
    }

    /// Refuses to be written where another output of the command is.
    pub fn apart_from<'a>(self, others: impl IntoIterator<Item = &'a Self>) -> Result<Self> {
        let clashes =
            |other: &Self| other.sink == self.sink && (self.is_file() || self.is_dash() || other.is_dash());
        if others.into_iter().any(clashes) {
            return Err(Error::input(format!(
                "two outputs would both be written to {}",
                self.path.display()
            )));
        }
        Ok(self)
    }

    pub fn write(&self, contents: &[u8]) -> Result<()> {
        self.write_with(|output| output.write_all(contents)).map(drop)
    }

    /// Writes contents as they are made. Gives `None` if the reader of a pipe has left.
    pub fn write_with<T>(&self, fill: impl FnOnce(&mut dyn Write) -> io::Result<T>) -> Result<Option<T>> {
        let stream: io::Result<Box<dyn Write>> = match self.sink {
            Sink::File(_) => return files::write_with(&self.path, |file| fill(file)).map(Some),
            Sink::Stdout => Ok(Box::new(io::stdout())),
            Sink::Stderr => Ok(Box::new(io::stderr())),
            Sink::Stream => fs::File::options().append(true).open(&self.path).map(|file| Box::new(file) as _),
        };
        match stream.and_then(|mut stream| fill(&mut stream).and_then(|made| stream.flush().map(|()| made))) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(None),
            outcome => outcome.map(Some).map_err(|error| Error::file("write", &self.path, error)),
        }
    }
}

fn is_dash(path: &Path) -> bool {
    path.as_os_str() == "-"
}
