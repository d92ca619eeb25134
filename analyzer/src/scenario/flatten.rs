//! A scenario and the files that it extends, written out as one file that stands alone.

use std::path::Path;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::Source;
use super::extends::{self, Reader, Texts};
use crate::Result;

type Value<'a> = Spanned<DeValue<'a>>;

/// The text of a scenario with no `extends`, for files that share a folder. It keeps the comments above keys.
pub fn flatten(label: &str, text: &str, reader: Reader) -> Result<String> {
    let (mut source, texts) = (Source::of_text(label, Path::new("."), text), Texts::default());
    let document = extends::read(&mut source, &texts, reader)?;
    if source.files.len() == 1 {
        return Ok(text.to_owned());
    }
    let (mut top, mut sections) = (String::new(), String::new());
    for (key, value) in document.get_ref() {
        let (key, is_dotted) = (spelt(key.get_ref()), key.get_ref() == "variant");
        let mut section = |heading: String, at: &Value, table: &DeTable| {
            sections += &format!("\n{}{heading}\n", source.comments_above(at));
            table
                .iter()
                .for_each(|(key, value)| sections += &source.lines(&spelt(key.get_ref()), value, is_dotted));
        };
        match value.get_ref() {
            DeValue::Table(table) => section(format!("[{key}]"), value, table),
            DeValue::Array(items) if items.first().is_some_and(|item| item.get_ref().is_table()) => {
                for (item, table) in items.iter().filter_map(|item| Some((item, item.get_ref().as_table()?)))
                {
                    section(format!("[[{key}]]"), item, table);
                }
            }
            _ => top += &source.lines(&key, value, false),
        }
    }
    Ok(top + &sections)
}

/// A JSON string is a TOML string too.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

fn spelt(key: &str) -> String {
    let is_bare = key.chars().all(|letter| letter.is_ascii_alphanumeric() || "_-".contains(letter));
    if is_bare && !key.is_empty() { key.to_owned() } else { quoted(key) }
}

impl Source {
    fn lines(&self, key: &str, value: &Value, is_dotted: bool) -> String {
        match value.get_ref().as_table().filter(|table| is_dotted && !table.is_empty()) {
            Some(table) => table
                .iter()
                .map(|(inner, value)| self.lines(&format!("{key}.{}", spelt(inner.get_ref())), value, true))
                .collect(),
            None => format!("{}{key} = {}\n", self.comments_above(value), self.inline(value)),
        }
    }

    fn inline(&self, value: &Value) -> String {
        match value.get_ref() {
            DeValue::String(text) => quoted(text),
            DeValue::Table(table) => {
                let pairs = table
                    .iter()
                    .map(|(key, value)| format!("{} = {}", spelt(key.get_ref()), self.inline(value)));
                format!("{{ {} }}", pairs.collect::<Vec<_>>().join(", "))
            }
            DeValue::Array(items) if items.iter().any(|item| item.get_ref().is_table()) => {
                format!("[{}]", items.iter().map(|item| self.inline(item)).collect::<Vec<_>>().join(", "))
            }
            _ => self.locate(value.span()).map(|(file, span)| file.text[span].to_owned()).unwrap_or_default(),
        }
    }

    fn comments_above(&self, value: &Value) -> String {
        let Some((file, span)) = self.locate(value.span()) else { return String::new() };
        let earlier = file.text[..span.start].rsplit('\n').skip(1);
        let comments: Vec<_> = earlier.take_while(|line| line.starts_with('#')).collect();
        comments.iter().rev().map(|line| format!("{line}\n")).collect()
    }
}
