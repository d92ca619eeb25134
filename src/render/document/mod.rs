//! A document that can be written as one HTML page, or as Markdown with SVG files.
//!
//! It holds no markup. Only its writers make any, and they escape every string.

mod html;
mod markdown;
pub mod plots;

use super::printable;
use super::table::Table;

/// Every file carries this, so that a later report can tell its own files from the user's.
pub const SIGNATURE: &str = "<!-- Written by `avrct report`. -->";

pub struct Document {
    pub title: String,
    pub blocks: Vec<Block>,
}

pub enum Block {
    /// The title has level 1.
    Heading(usize, String),
    Paragraph(Text),
    /// Small print.
    Note(Text),
    List(Vec<Text>),
    Table(Table<Text>),
    /// Plots, and the stem of their file's name, which must be safe as one.
    Figure(String, Vec<plots::Panel>),
    Listing(Vec<SourceLine>),
    Commands(String),
    /// Blocks that belong together, and stand out.
    Card(Tone, Vec<Block>),
    /// Blocks that the reader can fold away.
    Fold {
        summary: Text,
        is_open: bool,
        blocks: Vec<Block>,
    },
}

pub struct SourceLine {
    pub number: u32,
    pub text: String,
    pub is_marked: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    Good,
    Bad,
    Doubtful,
    Plain,
    Faint,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    Plain,
    Strong,
    Code,
    /// A remark that may stand on a line of its own.
    Aside,
    Badge(Tone),
}

/// One line of styled text.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Text(Vec<(Style, String)>);

impl Text {
    pub fn new(style: Style, words: impl ToString) -> Self {
        Self::default().then(style, words)
    }

    pub fn then(mut self, style: Style, words: impl ToString) -> Self {
        let words = printable(&words.to_string());
        self.0.extend((!words.is_empty()).then_some((style, words)));
        self
    }

    /// Adds a message whose names are in backquotes.
    pub fn then_prose(self, message: &str) -> Self {
        if !message.matches('`').count().is_multiple_of(2) {
            return self.then(Style::Plain, message);
        }
        let styles = [Style::Plain, Style::Code].into_iter().cycle();
        message.split('`').zip(styles).fold(self, |text, (words, style)| text.then(style, words))
    }

    pub fn prose(message: impl AsRef<str>) -> Self {
        Self::default().then_prose(message.as_ref())
    }
}

impl From<String> for Text {
    fn from(words: String) -> Self {
        Self::new(Style::Plain, words)
    }
}

/// Blocks that have no figure among them, as Markdown.
pub fn as_markdown(blocks: &[Block]) -> String {
    markdown::blocks(blocks, &mut Vec::new())
}

impl Document {
    /// Each file's name and contents. The page comes last.
    pub fn files(&self) -> Vec<(String, String)> {
        let (text, mut files) = markdown::write(self);
        files.extend([("index.md".into(), text), ("index.html".into(), html::write(self))]);
        files
    }
}
