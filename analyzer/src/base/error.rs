//! The two ways in which a command can end without a report.

use std::fmt::{self, Display};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::Location;

/// A result with this crate's error.
pub type Result<T> = std::result::Result<T, Error>;

/// Why there is no report.
#[derive(Clone, Debug)]
pub enum Error {
    /// Something that the user gave cannot be used.
    Input(Box<InputError>),
    /// The firmware went wrong while it ran.
    Fault(Box<FirmwareFault>),
}

/// Bad input.
#[derive(Clone, Debug, Default)]
pub struct InputError {
    /// The cause.
    pub message: String,
    /// The text that is at fault.
    pub place: Option<Span>,
    /// What a compiler said, on lines of its own.
    pub output: Option<String>,
    /// The titles of the variants that it stopped, unless it is the whole scenario's.
    pub variants: Vec<String>,
    /// What to do about it.
    pub help: Option<String>,
}

/// A stretch of a text that the user wrote.
#[derive(Clone, Debug)]
pub struct Span {
    /// The file's name.
    pub file: String,
    /// The whole text.
    pub text: Arc<str>,
    /// Byte offsets into it.
    pub span: Range<usize>,
}

/// A fault, with where it happened.
#[derive(Clone, Debug)]
pub struct FirmwareFault {
    /// What happened, and in which step.
    pub message: String,
    /// The instruction's byte address.
    pub pc: u32,
    /// The instruction, as assembly.
    pub instruction: Option<String>,
    /// Its function and line, and then those of each caller.
    pub stack: Vec<Location>,
    /// What to do about it.
    pub help: Option<String>,
}

impl Error {
    /// Bad input with no place in a text.
    pub fn input(message: impl Display) -> Self {
        Self::Input(Box::new(InputError { message: message.to_string(), ..InputError::default() }))
    }

    /// A failure to `action` a file.
    pub fn file(action: &str, path: &Path, cause: impl Display) -> Self {
        Self::input(format!("cannot {action} {}: {cause}", path.display()))
    }

    /// Adds advice.
    pub fn help(mut self, advice: impl Into<Option<String>>) -> Self {
        let help = match &mut self {
            Self::Input(error) => &mut error.help,
            Self::Fault(fault) => &mut fault.help,
        };
        *help = advice.into().or(help.take());
        self
    }

    /// Adds what a compiler said.
    pub fn with_output(mut self, output: &str) -> Self {
        if let Self::Input(error) = &mut self {
            error.output = Some(output.to_owned());
        }
        self
    }

    /// Names the variants that it stopped. A fault's message names its own.
    pub fn of_variants(mut self, titles: Vec<String>) -> Self {
        if let Self::Input(error) = &mut self
            && !titles.is_empty()
        {
            let plural = if titles.len() > 1 { "s" } else { "" };
            error
                .message
                .insert_str(0, &format!("variant{plural} {}: ", crate::base::text::quoted_list(&titles)));
            error.variants = titles;
        }
        self
    }

    /// Points at `place`, unless the error has a place already.
    pub fn at(mut self, place: Span) -> Self {
        if let Self::Input(error) = &mut self {
            error.place.get_or_insert(place);
        }
        self
    }

    /// Puts a label before the message, unless it is there already.
    pub fn under(mut self, label: &str) -> Self {
        let prefix = format!("{label}: ");
        if let Self::Input(error) = &mut self
            && !error.message.starts_with(&prefix)
        {
            error.message.insert_str(0, &prefix);
        }
        self
    }
}

impl Span {
    /// The line and column of the start, from 1.
    pub fn line_and_column(&self) -> (usize, usize) {
        let before = self.text.get(..self.span.start).unwrap_or(&self.text);
        let line = before.rsplit('\n').next().unwrap_or_default();
        (before.matches('\n').count() + 1, line.chars().count() + 1)
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let help = match self {
            Self::Input(error) => {
                if let Some(place) = &error.place {
                    let (line, column) = place.line_and_column();
                    write!(f, "{}:{line}:{column}: ", place.file)?;
                }
                f.write_str(&error.message)?;
                error.output.iter().try_for_each(|output| write!(f, ":\n{output}"))?;
                &error.help
            }
            Self::Fault(fault) => {
                write!(f, "{}, at {:#06x}", fault.message, fault.pc)?;
                for (depth, location) in fault.stack.iter().enumerate() {
                    write!(f, "{} {location}", if depth == 0 { " in" } else { ", called from" })?;
                }
                &fault.help
            }
        };
        help.iter().try_for_each(|help| write!(f, "; {help}"))
    }
}

impl std::error::Error for Error {}
