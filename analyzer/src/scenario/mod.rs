//! Scenario files: their keys, variants and calls. Nothing here looks at firmware.

mod build_keys;
pub mod call;
mod one_call;
pub mod schema;
mod shared;
pub mod value;
mod variants;

use std::fmt::Display;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, Deserializer};

use crate::base::files;
use crate::base::text::{shell_path, suggest};
use crate::{Error, Result, Span};

/// The newest version of the scenario format.
pub const FORMAT_VERSION: u32 = 1;

/// The text of a scenario, kept for error messages.
#[derive(Debug)]
pub struct Source {
    /// What messages call it.
    pub label: String,
    /// The absolute folder that its paths start from.
    pub folder: PathBuf,
    /// The file's own description, which a variant's replaces in its keys.
    pub description: Option<String>,
    /// `None` for the scenario that `--call` stands for.
    text: Option<Arc<str>>,
}

/// One variant of a scenario, with the variant's changes applied.
#[derive(Clone, Debug)]
pub struct Scenario {
    /// The file's name without its extension.
    pub name: String,
    /// The variant's name, if the file has variants.
    pub variant: Option<String>,
    /// The keys.
    pub keys: schema::Keys,
    /// The text that they came from.
    pub source: Arc<Source>,
}

impl Source {
    fn point_at(&self, span: Range<usize>, error: Error) -> Error {
        match &self.text {
            Some(text) => error.at(Span { file: self.label.clone(), text: text.clone(), span }),
            None => error.under(&self.label),
        }
    }

    /// An error about a value in the text.
    pub fn error<T>(&self, at: &Spanned<T>, message: impl Display) -> Error {
        self.blame(at, Error::input(message))
    }

    /// Points an error at a value in the text.
    pub fn blame<T>(&self, at: &Spanned<T>, error: Error) -> Error {
        self.point_at(at.span(), error)
    }

    /// An error about the text as a whole.
    pub fn general_error(&self, message: impl Display) -> Error {
        Error::input(format!("{}: {message}", self.label))
    }

    /// Text that was pasted from a web page or a word processor has characters that only look right.
    fn lookalike_on_line(&self, offset: usize) -> Option<String> {
        let text = self.text.as_ref()?;
        let start = text.get(..offset)?.rfind('\n').map_or(0, |end| end + 1);
        text[start..].lines().next()?.chars().find_map(|letter| {
            let plain = match letter {
                '\u{201c}' | '\u{201d}' | '\u{2018}' | '\u{2019}' => "a straight quote",
                _ if letter.is_whitespace() && !letter.is_ascii() => "an ordinary space",
                _ => return None,
            };
            Some(format!(
                "this line has the character U+{:04X}; type {plain} in its place",
                u32::from(letter)
            ))
        })
    }

    fn toml_error(&self, error: toml::de::Error) -> Error {
        let message = error.message().trim_end();
        // serde words a wrong name as: unknown field `x`, expected one of `a`, `b`.
        let mut names = message.split('`').skip(1).step_by(2);
        let kind = [("unknown field", "key"), ("unknown variant", "value")]
            .into_iter()
            .find_map(|(wording, kind)| message.starts_with(wording).then_some(kind));
        let problem = match kind.zip(names.next()) {
            Some((kind, name)) => Error::input(format!("unknown {kind} `{name}`")).help(suggest(name, names)),
            None => Error::input(message.replace("missing field", "missing key"))
                .help(error.span().and_then(|span| self.lookalike_on_line(span.start))),
        };
        self.point_at(error.span().unwrap_or(0..0), problem)
    }
}

impl Scenario {
    /// Reads every variant of a scenario file, in the file's order. Messages call it `label`.
    pub fn load(path: &Path, label: &str) -> Result<Vec<Self>> {
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        let (bytes, argument) = (files::read(path)?, shell_path(label));
        if bytes.starts_with(b"\x7fELF") {
            let advice = format!("name a function to call: {argument} --call 'f(secret[16], out[16])'");
            return Err(Error::input(format!("{label} is firmware, not a scenario")).help(advice));
        }
        if is_buildable(path) {
            let advice = format!(
                "name a device and a function: {argument} --device atmega328p --call 'f(secret[16], out[16])'"
            );
            return Err(
                Error::input(format!("{label} is source code or a library, not a scenario")).help(advice)
            );
        }
        Self::parse(&name, label, files::folder_of(path), &files::decode_text(&bytes))
    }

    /// Reads every variant from a scenario's text, whose paths start at `folder`.
    pub fn parse(name: &str, label: &str, folder: &Path, text: &str) -> Result<Vec<Self>> {
        let mut source = Source {
            label: label.to_owned(),
            folder: files::absolute(folder),
            description: None,
            text: Some(text.into()),
        };
        let document = DeTable::parse(text).map_err(|error| source.toml_error(error))?;
        source.description =
            document.get_ref().get("description").and_then(|text| text.get_ref().as_str()).map(str::to_owned);
        let source = Arc::new(source);
        check_version(&source, document.get_ref())?;
        let (mut scenarios, mut lists) = (Vec::new(), shared::Lists::default());
        variants::expand(&source, document, |variant, table| {
            let mut keys = schema::Keys::deserialize(Deserializer::from(table))
                .map_err(|error| source.toml_error(error))?;
            lists.share(&mut keys);
            scenarios.push(Self { name: name.to_owned(), variant, keys, source: source.clone() });
            Ok(())
        })?;
        Ok(scenarios)
    }

    /// The scenario's name, and its variant's after a slash.
    pub fn title(&self) -> String {
        crate::model::title(&self.name, self.variant.as_deref())
    }
}

/// The version comes first, since a newer file's keys would give misleading errors.
fn check_version(source: &Source, document: &DeTable) -> Result<()> {
    let Some(version) = document.get("version") else { return Ok(()) };
    match version.get_ref().as_integer().and_then(|number| number.as_str().parse().ok()) {
        Some(1..=FORMAT_VERSION) => Ok(()),
        _ => Err(source
            .error(version, format!("this avrct reads scenario format version {FORMAT_VERSION}"))
            .help("upgrade avrct to read a newer format".to_owned())),
    }
}

/// Whether a file is named as C, C++, assembly, or an archive.
pub(crate) fn is_buildable(path: &Path) -> bool {
    has_extension(path, &["c", "C", "cc", "cp", "cpp", "CPP", "cxx", "c++", "ino", "s", "S", "a"])
}

pub(crate) fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|extension| extensions.iter().any(|known| extension == *known))
}
