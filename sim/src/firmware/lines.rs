//! Code addresses to source lines, through inlined calls.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use gimli::AttributeValue;

use super::die::{CompilationUnit, Die};

/// A place in a source file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SourceLine<'a> {
    /// The path that the compiler saw, joined to the folder that it ran in.
    pub file: &'a Path,
    /// From 1.
    pub line: u32,
    /// From 1, or 0 if unknown.
    pub column: u32,
}

/// One level of the source of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SourceFrame<'a> {
    /// The inlined function that holds the line; `None` for the function that holds the code.
    pub inlined: Option<&'a str>,
    /// The line.
    pub at: SourceLine<'a>,
}

#[derive(Clone, Copy)]
struct Position {
    file: usize,
    line: u32,
    column: u32,
}

struct InlinedCall {
    function: String,
    ranges: Vec<Range<u32>>,
    call: Position,
}

#[derive(Default)]
pub(super) struct LineTable {
    /// Each with whether its unit is assembly.
    files: Vec<(PathBuf, bool)>,
    rows: Vec<(Range<u32>, Position)>,
    /// Outer calls come before the calls inlined into them.
    inlined: Vec<InlinedCall>,
}

/// A unit's file numbers, as indices into `LineTable::files`.
pub(super) type FileNumbers = HashMap<u64, usize>;

impl LineTable {
    pub fn add_files(&mut self, unit: CompilationUnit, is_assembly: bool) -> FileNumbers {
        let Some(header) = unit.line_program.as_ref().map(|program| program.header()) else {
            return FileNumbers::new();
        };
        let text = |value| {
            let bytes = unit.attr_string(value).ok()?.slice();
            Some(
                String::from_utf8_lossy(&if is_assembly { unescape(bytes) } else { bytes.into() })
                    .into_owned(),
            )
        };
        let numbers = (0..=header.file_names().len() as u64).filter_map(|number| {
            let file = header.file(number)?;
            let mut path =
                PathBuf::from(&*unit.comp_dir.map(|folder| folder.to_string_lossy()).unwrap_or_default());
            if file.directory_index() != 0 || path.as_os_str().is_empty() {
                path.extend(file.directory(header).and_then(text));
            }
            path.push(text(file.path_name())?);
            self.files.push((path, is_assembly));
            Some((number, self.files.len() - 1))
        });
        numbers.collect()
    }

    pub fn add_inlined_call(&mut self, call: &Die, files: &FileNumbers, page: u32) -> gimli::Result<()> {
        let number = |attribute| match call.get(attribute) {
            Some(AttributeValue::FileIndex(number)) => number,
            value => value.and_then(|value| value.udata_value()).unwrap_or(0),
        };
        let (Some(function), Some(&file)) = (call.name(), files.get(&number(gimli::DW_AT_call_file))) else {
            return Ok(());
        };
        let (line, column) = (number(gimli::DW_AT_call_line) as u32, number(gimli::DW_AT_call_column) as u32);
        let mut ranges = Vec::new();
        let mut stated = call.unit.die_ranges(&call.entry)?;
        while let Some(range) = stated.next()? {
            ranges.push(page.wrapping_add(range.begin as u32)..page.wrapping_add(range.end as u32));
        }
        self.inlined.push(InlinedCall {
            function: function.into_owned(),
            ranges,
            call: Position { file, line, column },
        });
        Ok(())
    }

    pub fn add_rows(
        &mut self,
        unit: CompilationUnit,
        files: &FileNumbers,
        pages: &HashMap<u32, u32>,
    ) -> gimli::Result<()> {
        let Some(program) = unit.line_program.clone() else { return Ok(()) };
        let mut rows = program.rows();
        let mut sequence: Vec<(u32, Option<Position>)> = Vec::new();
        let mut has_wrapped = false;
        loop {
            let row = match rows.next_row() {
                Ok(Some((_, row))) => row,
                Ok(None) => break,
                // A 16-bit address ran past 64 KB. The rest of that one sequence goes without lines.
                Err(gimli::Error::AddressOverflow) => {
                    has_wrapped = true;
                    continue;
                }
                Err(error) => return Err(error),
            };
            let stated = row.line().zip(files.get(&row.file_index())).map(|(line, &file)| {
                let column = match row.column() {
                    gimli::ColumnType::LeftEdge => 0,
                    gimli::ColumnType::Column(column) => column.get() as u32,
                };
                Position { file, line: line.get() as u32, column }
            });
            // Line 0 marks code that the compiler made up or merged: the line before it is nearest.
            let position = stated.or(sequence.last().and_then(|&(_, position)| position));
            if !has_wrapped || sequence.is_empty() {
                sequence.push((row.address() as u32, position));
            }
            if row.end_sequence() {
                has_wrapped = false;
                let page = pages.get(&sequence[0].0).copied().unwrap_or(0);
                // The reset vector is at address 0, so a sequence there was discarded.
                if sequence[0].0 != 0 || page != 0 {
                    self.rows.extend(sequence.windows(2).filter_map(|pair| {
                        let range = page.wrapping_add(pair[0].0)..page.wrapping_add(pair[1].0);
                        pair[0].1.filter(|_| !range.is_empty()).map(|position| (range, position))
                    }));
                }
                sequence.clear();
            }
        }
        Ok(())
    }

    pub fn finish(&mut self) {
        self.rows.sort_by_key(|(range, _)| range.start);
    }

    fn position(&self, address: u32) -> Option<Position> {
        let before = &self.rows[..self.rows.partition_point(|(range, _)| range.start <= address)];
        before.last().filter(|(range, _)| range.contains(&address)).map(|&(_, position)| position)
    }

    pub fn has_line(&self, address: u32) -> bool {
        self.position(address).is_some()
    }

    pub fn is_assembly(&self, address: u32) -> bool {
        self.position(address).is_some_and(|position| self.files[position.file].1)
    }

    pub fn frames(&self, address: u32) -> Vec<SourceFrame<'_>> {
        let Some(mut position) = self.position(address) else { return Vec::new() };
        let frame = |inlined, Position { file, line, column }| SourceFrame {
            inlined,
            at: SourceLine { file: &self.files[file].0, line, column },
        };
        let mut frames = Vec::new();
        let covers = |call: &&InlinedCall| call.ranges.iter().any(|range| range.contains(&address));
        for call in self.inlined.iter().rev().filter(covers) {
            frames.push(frame(Some(call.function.as_str()), position));
            position = call.call;
        }
        frames.push(frame(None, position));
        frames
    }

    pub fn inlines(&self, function: &str) -> bool {
        self.inlined.iter().any(|call| call.function == function)
    }
}

/// clang's assembler takes a file's name from the preprocessor, and leaves its octal escapes in.
fn unescape(mut name: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    loop {
        let byte;
        (byte, name) = match name {
            [b'\\', a @ b'2'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', rest @ ..] => {
                ((a & 7) << 6 | (b & 7) << 3 | c & 7, rest)
            }
            [b'\\', byte @ (b'\\' | b'"'), rest @ ..] | [byte, rest @ ..] => (*byte, rest),
            [] => return bytes,
        };
        bytes.push(byte);
    }
}
