//! Small pieces of wording that messages and reports share.

use indexmap::IndexSet;
use os_display::Quotable;

use crate::{Error, Result};

/// A number with thousands separators.
pub fn thousands(number: impl Into<u64>) -> String {
    let mut text = number.into().to_string();
    (1..text.len()).rev().skip(2).step_by(3).for_each(|at| text.insert(at, ','));
    text
}

/// A count and its noun, which takes an `s` in the plural.
pub fn counted(count: impl Into<u64>, noun: &str) -> String {
    let count = count.into();
    format!("{} {noun}{}", thousands(count), if count == 1 { "" } else { "s" })
}

/// Names in backquotes, between commas.
pub fn quoted_list(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    names.into_iter().map(|name| format!("`{}`", name.as_ref())).collect::<Vec<_>>().join(", ")
}

/// Advice for a name that is none of `known`: the nearest one, or else all of them if they are few.
pub fn suggest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let known: Vec<_> = known.into_iter().collect();
    let name: String = name.to_lowercase().chars().take(200).collect();
    let distance = |candidate: &str| strsim::osa_distance(&name, &candidate.to_lowercase());
    match known.iter().min_by_key(|candidate| distance(candidate))? {
        nearest if distance(nearest) <= name.len().div_ceil(3) => Some(format!("did you mean `{nearest}`?")),
        _ => (known.len() <= 24).then(|| format!("the choices are {}", quoted_list(known))),
    }
}

/// Fails on the first of `wanted` that is not `known`, with `problem` before its name, and with advice.
pub fn require_known<'a>(
    wanted: &[String],
    known: impl IntoIterator<Item = &'a str>,
    problem: &str,
) -> Result<()> {
    let known: IndexSet<_> = known.into_iter().collect();
    match wanted.iter().find(|name| !known.contains(name.as_str())) {
        Some(name) => Err(Error::input(format!("{problem} `{name}`")).help(suggest(name, known))),
        None => Ok(()),
    }
}

/// Whether a character can steer a terminal, reorder the text around it or break XML.
pub fn is_active(letter: char) -> bool {
    letter.is_control()
        || matches!(letter, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

/// An option and its value as arguments. A value that starts with a dash would be taken for another option.
pub fn option_words(option: &str, value: &str) -> Vec<String> {
    if value.starts_with('-') { vec![format!("{option}={value}")] } else { vec![option.into(), value.into()] }
}

/// One shell word, with no control character in it. `NAME=VALUE` is quoted a side at a time, and so mostly not at all.
pub fn shell_word(word: &str) -> String {
    word.split('=').map(|side| side.maybe_quote().to_string()).collect::<Vec<_>>().join("=")
}

/// A file as an argument in a shell.
pub fn shell_path(path: &str) -> String {
    shell_word(&if path.starts_with('-') { format!("./{path}") } else { path.to_owned() })
}
