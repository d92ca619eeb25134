//! The syntax of a step's `call`, and of references to parts of entries.

use std::ops::Range;

use super::value::{IntType, parse_integer};

/// One argument of a call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Argument {
    /// `&name` or `&name+16`: an entry's address, plus bytes.
    Pointer(String, u32),
    /// `name`: an entry's contents.
    Value(String),
    /// `len(name)`: the bytes that an entry was given in this run.
    Length(String),
    /// `34` or `-1i32`.
    Literal(i128, Option<IntType>),
}

/// Splits `f(a, b)` into the function's name and the text of each argument.
pub fn split_call(text: &str) -> Result<(&str, Vec<&str>), String> {
    let text = text.trim().trim_end_matches(';').trim_end();
    if !text.contains('(') {
        return Err("a call is written `function(arguments)`".into());
    }
    // A C++ name may hold brackets too, as `f<(char)1, 2>` does.
    let rest = text.strip_suffix(')').ok_or("the call does not end with `)`")?;
    let open = outermost(rest.char_indices().rev(), ")", "(").find(|&(_, letter)| letter == '(');
    let (open, _) = open.ok_or("the call has more `)` than `(`")?;
    let (function, arguments) = (rest[..open].trim(), rest[open + 1..].trim());
    let has_two_words =
        outermost(function.char_indices(), "<(", ">)").any(|(_, letter)| letter.is_whitespace());
    if function.is_empty() || has_two_words {
        return Err("a call starts with the function's name alone".into());
    }
    Ok((
        function,
        if arguments.is_empty() { Vec::new() } else { arguments.split(',').map(str::trim).collect() },
    ))
}

/// The letters that lie within no brackets.
fn outermost(
    letters: impl Iterator<Item = (usize, char)>,
    opening: &str,
    closing: &str,
) -> impl Iterator<Item = (usize, char)> {
    let mut depth = 0usize;
    letters.filter(move |&(_, letter)| {
        let is_outside = depth == 0;
        depth =
            (depth + usize::from(opening.contains(letter))).saturating_sub(closing.contains(letter).into());
        is_outside
    })
}

/// Whether the text is a C identifier, as an entry's name must be.
pub fn is_identifier(text: &str) -> bool {
    text.starts_with(|letter: char| letter.is_alphabetic() || letter == '_')
        && text.chars().all(|letter| letter.is_alphanumeric() || letter == '_')
}

impl Argument {
    /// Reads one argument.
    pub fn parse(text: &str) -> Result<Self, String> {
        let unreadable = || {
            format!(
                "cannot read the argument `{text}`: write `&name`, `&name+16`, `name`, `len(name)` or a number such as `34u32`"
            )
        };
        if let Some(pointer) = text.strip_prefix('&') {
            let (name, offset) = pointer.split_once('+').unwrap_or((pointer, "0"));
            let offset = parse_integer(offset.trim()).and_then(|offset| u32::try_from(offset).ok());
            let offset = offset.filter(|_| is_identifier(name.trim())).ok_or_else(unreadable)?;
            return Ok(Self::Pointer(name.trim().to_owned(), offset));
        }
        if let Some(name) = text.strip_prefix("len").and_then(|rest| rest.trim_start().strip_prefix('(')) {
            let name = name.strip_suffix(')').map(str::trim).filter(|name| is_identifier(name));
            return Ok(Self::Length(name.ok_or_else(unreadable)?.to_owned()));
        }
        if is_identifier(text) {
            return Ok(Self::Value(text.to_owned()));
        }
        let (number, suffix) = text.split_at(text.find(['u', 'i']).unwrap_or(text.len()));
        let element =
            if suffix.is_empty() { None } else { Some(IntType::named(suffix).ok_or_else(unreadable)?) };
        let digits = number.trim_start_matches(['-', '+']);
        if digits.len() > 1 && digits.starts_with('0') && digits.bytes().all(|digit| digit.is_ascii_digit()) {
            return Err(format!("`{text}` would be octal in C: drop the leading zero, or write it in hex"));
        }
        Ok(Self::Literal(parse_integer(number).ok_or_else(unreadable)?, element))
    }
}

/// Byte offsets, of which either end may be open.
pub type OpenRange = Range<Option<usize>>;

/// Reads `name`, `name[3]`, `name[0..16]` or `name[0..=15]`. Either end may be left out.
pub fn split_byte_range(text: &str) -> Result<(&str, Option<OpenRange>), String> {
    let Some((name, rest)) = text.split_once('[') else { return Ok((text.trim(), None)) };
    let unreadable = || format!("cannot read `{text}`: write a byte range as `name[16..=31]`");
    let index = |text: &str| match text.trim() {
        "" => Ok(None),
        text => parse_integer(text)
            .and_then(|index| u32::try_from(index).ok())
            .map(|index| Some(index as usize))
            .ok_or_else(unreadable),
    };
    let after = |last: Option<usize>| last.map(|last| Some(last + 1)).ok_or_else(unreadable);
    let inside = rest.trim_end().strip_suffix(']').ok_or_else(unreadable)?;
    let range = match (inside.split_once("..="), inside.split_once("..")) {
        (Some((first, last)), _) => index(first)?..after(index(last)?)?,
        (None, Some((first, end))) => index(first)?..index(end)?,
        (None, None) => index(inside)?..after(index(inside)?)?,
    };
    Ok((name.trim(), Some(range)))
}
