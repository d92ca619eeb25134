//! Known-answer files: NIST's `.rsp`, the LWC project's KAT text, and JSON lines.

mod text;

use std::collections::HashMap;
use std::fmt::Display;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use encoding_rs_io::DecodeReaderBytes;
use serde::de::{self, Deserializer};

use super::MAX_RUNS;
use super::value::{IntType, TomlValue, parse_hex, parse_integer};
use crate::base::files::MAX_FILE_BYTES;
use crate::base::parallel::lock;
use crate::base::text::{counted, suggest, thousands};

use crate::{Error, Result};

/// The largest file. It is read as a stream, and offsets into what is kept have 32 bits.
const MAX_BYTES: u64 = 1 << 30;

/// A field that a scenario takes from each record, and how to read it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Field {
    /// Its name, in any letter case.
    pub name: String,
    /// The type that a number is stored as.
    pub element: IntType,
    /// Whether its text is a number, and not bytes in hex.
    pub is_decimal: bool,
}

/// One field of every record.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Column {
    bytes: Vec<u8>,
    ends: Vec<u32>,
}

/// What a scenario needs of a file.
#[derive(Debug)]
pub struct Vectors {
    label: String,
    /// The line on which each record starts.
    lines: Vec<u32>,
    columns: Vec<(Field, Arc<Column>)>,
}

/// The files that the variants of one scenario have read. A pipe can be read only once.
#[derive(Debug, Default)]
pub struct Cache(Mutex<HashMap<Request, Result<Arc<Vectors>>>>);

/// A file, and what is wanted of it.
type Request = (PathBuf, Vec<Field>);

/// One field of one record.
#[derive(Clone)]
struct Item {
    name: String,
    value: Value,
    line: u32,
}

#[derive(Clone)]
enum Value {
    Text(String),
    Json(serde_json::Value),
}

/// A line's number, and what is wrong there.
struct Flaw(u32, Error);

impl Flaw {
    fn new(line: u32, problem: impl Display) -> Self {
        Self(line, Error::input(problem))
    }
}

impl Column {
    /// Values that a scenario spells out, and that are therefore far below 4 GB.
    pub fn of(values: &[Vec<u8>]) -> Self {
        let ends = values.iter().scan(0, |end, value| {
            *end += value.len() as u32;
            Some(*end)
        });
        Self { bytes: values.concat(), ends: ends.collect() }
    }

    /// The value in the record with this index.
    pub fn get(&self, record: usize) -> &[u8] {
        let start = record.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.bytes[start as usize..self.ends[record] as usize]
    }

    /// The number of records.
    pub fn count(&self) -> usize {
        self.ends.len()
    }

    /// Each record's value.
    pub fn values(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.count()).map(|record| self.get(record))
    }
}

impl Cache {
    /// Reads these fields of a file, which messages call `label`.
    pub fn read(&self, path: &Path, label: &str, fields: Vec<Field>) -> Result<Arc<Vectors>> {
        let mut files = lock(&self.0);
        let entry = files.entry((path.to_owned(), fields));
        entry.or_insert_with_key(|(_, fields)| Vectors::read(path, label, fields).map(Arc::new)).clone()
    }
}

impl Vectors {
    fn read(path: &Path, label: &str, fields: &[Field]) -> Result<Self> {
        let mut table =
            Table { fields, lines: Vec::new(), columns: fields.iter().map(|_| Column::default()).collect() };
        let (mut records, mut is_json) = (text::Records::default(), None);
        let placed = |Flaw(line, error)| error.under(&format!("{label}:{line}"));
        for_each_line(path, label, |number, line| {
            if !line.is_empty() && !line.starts_with('#') {
                is_json.get_or_insert(line.starts_with('{'));
            }
            match is_json {
                None => Ok(()),
                Some(false) => records.take(number, line, &mut |line, items| table.add(line, items)),
                Some(true) if line.is_empty() || line.starts_with('#') => Ok(()),
                Some(true) => json_record(number, line).and_then(|items| table.add(number, &items)),
            }
            .map_err(placed)
        })?;
        records.finish(&mut |line, items| table.add(line, items)).map_err(placed)?;
        if table.lines.is_empty() {
            return Err(Error::input(format!("{label} has no records")));
        }
        let columns = fields.iter().cloned().zip(table.columns.into_iter().map(Arc::new)).collect();
        Ok(Self { label: label.to_owned(), lines: table.lines, columns })
    }

    /// The number of records, which is at least 1.
    pub fn count(&self) -> usize {
        self.lines.len()
    }

    /// The values of a field that was asked for.
    pub fn column(&self, field: &Field) -> Option<&Arc<Column>> {
        self.columns.iter().find_map(|(known, column)| (known == field).then_some(column))
    }

    /// `file:line` of the record with this index.
    pub fn place(&self, record: usize) -> String {
        format!("{}:{}", self.label, self.lines[record])
    }
}

/// Gives `take` each line with its number, without white space around it. Lines end with LF, CRLF or CR.
fn for_each_line(path: &Path, label: &str, mut take: impl FnMut(u32, &str) -> Result<()>) -> Result<()> {
    let unreadable = |cause: &dyn Display| Error::file("read", Path::new(label), cause);
    let too_large = || unreadable(&format_args!("it is larger than {} GB", MAX_BYTES >> 30));
    let file = File::open(path).map_err(|cause| unreadable(&cause))?;
    if file.metadata().is_ok_and(|file| file.len() > MAX_BYTES) {
        return Err(too_large());
    }
    let mut reader = BufReader::new(DecodeReaderBytes::new(file));
    let (mut chunk, mut number, mut total) = (Vec::new(), 0, 0);
    loop {
        chunk.clear();
        let size = reader.by_ref().take(MAX_FILE_BYTES).read_until(b'\n', &mut chunk);
        let size = size.map_err(|cause| unreadable(&cause))? as u64;
        total += size;
        match size {
            0 => return Ok(()),
            MAX_FILE_BYTES => {
                return Err(unreadable(&format_args!("a line is longer than {} MB", MAX_FILE_BYTES >> 20)));
            }
            _ if total > MAX_BYTES => return Err(too_large()),
            _ => {}
        }
        for line in String::from_utf8_lossy(&chunk).trim_end_matches(['\n', '\r']).split('\r') {
            number += 1;
            // Files that were joined with `cat` have a byte-order mark each.
            take(number, line.trim_start_matches('\u{feff}').trim())?;
        }
    }
}

/// The members of an object, with any that has the name of an earlier one.
fn json_record(line: u32, text: &str) -> std::result::Result<Vec<Item>, Flaw> {
    struct Members(u32);
    impl<'de> de::Visitor<'de> for Members {
        type Value = Vec<Item>;

        fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<A: de::MapAccess<'de>>(
            self,
            mut members: A,
        ) -> std::result::Result<Vec<Item>, A::Error> {
            let item = |(name, value)| Item { name, value: Value::Json(value), line: self.0 };
            std::iter::from_fn(|| members.next_entry().transpose()).map(|member| member.map(item)).collect()
        }
    }
    let mut json = serde_json::Deserializer::from_str(text);
    json.deserialize_map(Members(line)).and_then(|items| json.end().map(|()| items)).map_err(|cause| {
        let cause = cause.to_string().replace(" at line 1 ", " at ");
        let advice = "JSON lines have one whole object on each line".to_owned();
        Flaw(line, Error::input(format!("this is no JSON record: {cause}")).help(advice))
    })
}

/// The records so far.
struct Table<'a> {
    fields: &'a [Field],
    lines: Vec<u32>,
    columns: Vec<Column>,
}

impl Table<'_> {
    fn add(&mut self, line: u32, items: &[Item]) -> std::result::Result<(), Flaw> {
        if self.lines.len() as u64 == MAX_RUNS {
            return Err(Flaw::new(line, format!("there are more than {} records", thousands(MAX_RUNS))));
        }
        for (field, column) in self.fields.iter().zip(&mut self.columns) {
            let item = field.find(line, items)?;
            let bytes = field
                .decode(&item.value)
                .map_err(|error| Flaw(item.line, error.under(&format!("`{}`", item.name))))?;
            column.bytes.extend(bytes);
            let end = column.bytes.len().try_into();
            column.ends.push(
                end.map_err(|_| Flaw::new(line, format!("`{}` has more than 4 GB in all", item.name)))?,
            );
        }
        self.lines.push(line);
        Ok(())
    }
}

impl Field {
    /// Letter case decides only where a record has both, as in `k` and `K`.
    fn find<'i>(&self, line: u32, items: &'i [Item]) -> std::result::Result<&'i Item, Flaw> {
        let is_exact = items.iter().any(|item| item.name == self.name);
        let mut found = items.iter().filter(|item| {
            if is_exact { item.name == self.name } else { item.name.eq_ignore_ascii_case(&self.name) }
        });
        match (found.next(), found.next()) {
            (Some(item), None) => Ok(item),
            (Some(_), Some(second)) => {
                let problem = format!("the record of line {line} has a second `{}`", second.name);
                let advice = (second.line > line).then(|| "an empty line parts two records".to_owned());
                Err(Flaw(second.line, Error::input(problem).help(advice)))
            }
            (None, _) => {
                let advice = suggest(&self.name, items.iter().map(|item| item.name.as_str()));
                Err(Flaw(line, Error::input(format!("this record has no `{}`", self.name)).help(advice)))
            }
        }
    }

    fn decode(&self, value: &Value) -> Result<Vec<u8>> {
        let bytes = match value {
            Value::Text(text) | Value::Json(serde_json::Value::String(text)) => self.decode_text(text)?,
            Value::Json(serde_json::Value::Bool(truth)) => self.element.truncate((*truth).into()),
            Value::Json(json) => {
                let value = serde::Deserialize::deserialize(json).unwrap_or(TomlValue::Bool(false));
                value.bytes(self.element).map_err(Error::input)?
            }
        };
        if !bytes.len().is_multiple_of(self.element.size) {
            let problem = format!(
                "{} are not a whole number of {} elements",
                counted(bytes.len() as u64, "byte"),
                self.element
            );
            return Err(Error::input(problem.replace("byte are", "byte is")).help(advice_for(value)));
        }
        Ok(bytes)
    }

    fn decode_text(&self, text: &str) -> Result<Vec<u8>> {
        if self.is_decimal {
            let number = parse_integer(text).ok_or_else(|| Error::input("this is no integer"))?;
            return self.element.encode(number).map_err(Error::input);
        }
        let advice = || advice_for(&Value::Text(text.to_owned()));
        hex::decode(text).or_else(|_| parse_hex(text)).map_err(|cause| Error::input(cause).help(advice()))
    }
}

/// NIST writes lengths and counts in decimal, and nothing but its name tells such a field from hex.
fn advice_for(value: &Value) -> Option<String> {
    let is_number = matches!(value, Value::Text(text) if parse_integer(text).is_some());
    is_number.then(|| "if the field is a number, write `decimal = true` beside `from`".to_owned())
}
