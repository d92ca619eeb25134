//! Data entries: their sizes, first contents and secrecy.

use std::ops::{Range, RangeInclusive};

use avrct_sim::Space;
use avrct_sim::firmware::{Firmware, Symbol, SymbolKind};
use toml::Spanned;

use super::{Series, lengths, records, symbols};
use crate::base::files;
use crate::base::text::{counted, suggest};
use crate::scenario::call::{is_identifier, split_byte_range};
use crate::scenario::schema::{Data, Memory, Name, Sweep};
use crate::scenario::value::{IntType, TomlValue, parse_hex};
use crate::scenario::vectors::{Column, Vectors};
use crate::scenario::{Scenario, Source};
use crate::{Error, Result};

/// The largest entry. It is the reach of a 16-bit pointer.
pub(super) const MAX_ENTRY_BYTES: usize = 65_535;
/// The most that all entries have together. It is more than any device's memories.
const MAX_TOTAL_BYTES: usize = 4 << 20;

/// A named piece of memory.
#[derive(Debug)]
pub struct Entry {
    /// Its name.
    pub name: String,
    /// The type of its elements.
    pub element: IntType,
    /// Its size in bytes.
    pub size: usize,
    /// What its address must be a multiple of, once it is laid out.
    pub alignment: usize,
    /// The memory that it is in.
    pub space: Space,
    /// Its address there.
    pub address: u32,
    /// What a pointer to it has more than its address: the distance to where flash shows in the data space.
    pub pointer_shift: u32,
    /// False if it lies in an object of the firmware, or in a struct.
    pub needs_room: bool,
    /// What it holds when a run starts.
    pub contents: Contents,
    /// The bounds of every element at that time.
    pub range: Option<RangeInclusive<i128>>,
    /// The bytes that are secret at that time.
    pub secret: Vec<Range<usize>>,
    /// The entry whose length it holds, if it only stands for a `len()` in a call.
    pub length_of: Option<usize>,
    /// If it is stored as shares: the entry that they add up to.
    pub plain: Option<Box<Entry>>,
    /// Whether it is randomness for masked code.
    pub is_mask: bool,
}

/// What an entry holds when a run starts.
#[derive(Debug, PartialEq, Eq)]
pub enum Contents {
    /// Bytes that the scenario gives.
    Given(Vec<u8>),
    /// New random elements for each run.
    Random,
    /// The next of these for each run.
    Sweep(Series),
    /// What the firmware put into its own object.
    Firmware,
    /// Other entries and pointers to them, laid out as the C compiler would.
    Struct(Vec<Field>),
}

/// One field of a struct.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    /// An index into the entries.
    pub entry: usize,
    /// Whether the field is a pointer to that entry, or the entry itself.
    pub pointer: bool,
    /// Where in the struct it lies, once that is laid out.
    pub offset: u32,
}

/// Some bytes of an entry.
#[derive(Clone, Debug)]
pub struct Part {
    /// An index into the entries.
    pub entry: usize,
    /// Offsets into it.
    pub bytes: Range<usize>,
}

impl Entry {
    /// Whether every element of `contents` is within the entry's range.
    pub fn admits(&self, contents: &[u8]) -> bool {
        if let Some(plain) = &self.plain {
            return plain.admits(&self.recombine(contents));
        }
        let mut elements = contents.chunks(self.element.size).map(|bytes| self.element.decode(bytes));
        self.range.as_ref().is_none_or(|range| elements.all(|element| range.contains(&element)))
    }

    /// Checks first contents against the entry's size and range.
    pub(super) fn check(&self, contents: &[u8]) -> std::result::Result<(), String> {
        self.check_size(contents)?;
        match &self.unshared().range {
            Some(range) if !self.admits(contents) => Err(format!(
                "an element of `{}` is outside its range, {} to {}",
                self.name,
                range.start(),
                range.end()
            )),
            _ => Ok(()),
        }
    }

    pub(super) fn check_size(&self, contents: &[u8]) -> std::result::Result<(), String> {
        let bytes = |count: usize| counted(count as u64, "byte");
        let mismatch = || format!("`{}` has {}, not {}", self.name, bytes(self.size), bytes(contents.len()));
        (contents.len() == self.size).then_some(()).ok_or_else(mismatch)
    }

    /// The entries that it holds or points to.
    pub fn fields(&self) -> &[Field] {
        if let Contents::Struct(fields) = &self.contents { fields } else { &[] }
    }
}

/// The index of the entry with this name.
pub(super) fn find<'n>(mut names: impl Iterator<Item = &'n str> + Clone, name: &str) -> Result<usize> {
    let known = names.clone();
    names
        .position(|candidate| candidate == name)
        .ok_or_else(|| Error::input(format!("there is no data entry `{name}`")).help(suggest(name, known)))
}

pub(super) fn index_of(entries: &[Entry], name: &str) -> Result<usize> {
    find(entries.iter().map(|entry| entry.name.as_str()), name)
}

/// Resolves `name` or `name[first..=last]`.
pub(super) fn part(entries: &[Entry], text: &str) -> Result<Part> {
    let (name, range) = split_byte_range(text).map_err(Error::input)?;
    let entry = index_of(entries, name)?;
    let size = entries[entry].size;
    let Some(range) = range else { return Ok(Part { entry, bytes: 0..size }) };
    let bytes = range.start.unwrap_or(0)..range.end.unwrap_or(size);
    if bytes.is_empty() || bytes.end > size {
        return Err(Error::input(format!(
            "`{text}` is not within the {} of `{name}`",
            counted(size as u64, "byte")
        )));
    }
    Ok(Part { entry, bytes })
}

/// Every entry. Structs get their sizes, and most entries their addresses, when they are laid out.
pub(super) fn resolve(
    scenario: &Scenario,
    firmware: &Firmware,
    vectors: Option<&Vectors>,
) -> Result<Vec<Entry>> {
    let mut total = 0;
    let entries = scenario.keys.data.iter().map(|(name, data)| {
        let entry =
            EntryResolver { scenario, source: &scenario.source, vectors, name, data }.entry(firmware)?;
        let entry = entry.with_masking(&scenario.source, name, data, firmware)?;
        total += entry.size;
        if total > MAX_TOTAL_BYTES {
            let problem = format!(
                "the entries up to `{name}` have more than the limit of {} MB",
                MAX_TOTAL_BYTES >> 20
            );
            return Err(scenario.source.error(name, problem));
        }
        Ok(entry)
    });
    entries.collect()
}

struct EntryResolver<'a> {
    scenario: &'a Scenario,
    source: &'a Source,
    vectors: Option<&'a Vectors>,
    name: &'a Name,
    data: &'a Data,
}

impl EntryResolver<'_> {
    fn entry(&self, firmware: &Firmware) -> Result<Entry> {
        let Self { source, name, data, .. } = *self;
        if !is_identifier(name.get_ref()) || name.get_ref() == "return" {
            return Err(source.error(name, format!("`{name}` cannot name an entry: use a C identifier")));
        }
        self.refuse_conflicts()?;
        let element = data.element.unwrap_or(IntType::U8);
        let symbol = data.symbol.as_ref().map(|symbol| self.object(firmware, symbol)).transpose()?;
        let given = self.given(element)?;
        // Where no call takes their length, listed values that differ in it are a slip.
        let may_vary =
            matches!(data.sweep, Some(Sweep::List(_))) && lengths::is_measured(self.scenario, name.get_ref());
        let mut sizes = given.iter().map(|bytes| bytes.get_ref().len());
        let longest =
            self.longest_record(element, symbol)?.or(if may_vary { sizes.max() } else { sizes.next() });
        let size = self.size(element, longest, symbol)?;
        let mut entry = Entry {
            name: name.get_ref().clone(),
            element,
            size,
            alignment: 1,
            space: match (symbol, data.memory.as_ref().map(Spanned::get_ref)) {
                (Some(symbol), _) => symbol.space,
                (None, Some(Memory::Flash)) => Space::Flash,
                (None, _) => Space::Data,
            },
            address: symbol.map_or(0, |symbol| symbol.address),
            pointer_shift: symbol.map_or(0, |symbol| symbol.pointer.wrapping_sub(symbol.address)),
            needs_room: symbol.is_none(),
            contents: Contents::Random,
            plain: None,
            is_mask: data.mask,
            range: data.range.as_ref().map(|range| self.range(range, element)).transpose()?,
            secret: data.secret.as_ref().map_or(Ok(Vec::new()), |secret| self.secret(secret, size))?,
            length_of: None,
        };
        let is_one_value =
            data.value.as_ref().is_some_and(|value| !matches!(value.get_ref(), TomlValue::List(_)));
        let checked = given.into_iter().map(|contents| {
            let bytes = contents.get_ref().repeat(if is_one_value { size / element.size } else { 1 });
            let is_padded = may_vary && bytes.len().is_multiple_of(element.size);
            let outcome = if is_padded { entry.check(&entry.padded(&bytes)) } else { entry.check(&bytes) };
            outcome.map(|()| bytes).map_err(|cause| source.error(&contents, cause))
        });
        let mut given = checked.collect::<Result<Vec<_>>>()?;
        entry.contents = match &data.fields {
            Some(fields) => {
                Contents::Struct(fields.iter().map(|field| self.field(field)).collect::<Result<_>>()?)
            }
            None if may_vary => Contents::Sweep(Series::Field(Column::of(&given).into())),
            None if data.sweep.is_some() || data.from.is_some() => {
                Contents::Sweep(self.series(&entry, given)?)
            }
            None if !given.is_empty() => Contents::Given(given.remove(0)),
            None if data.random || entry.range.is_some() || !entry.secret.is_empty() => Contents::Random,
            None if symbol.is_some() => Contents::Firmware,
            None => Contents::Given(vec![0; size]),
        };
        Ok(entry)
    }

    /// The most bytes that a record has for it, if it is filled from the vectors.
    fn longest_record(&self, element: IntType, symbol: Option<&Symbol>) -> Result<Option<usize>> {
        let Some(field) = records::of_entry(self.data) else { return Ok(None) };
        let stated = self.data.len.as_ref().map(|len| *len.get_ref() as usize * element.size);
        let room = stated.or(symbol.map(|symbol| symbol.size as usize).filter(|&size| size > 0));
        let fits =
            |value: &[u8]| records::check_fits(value, self.name.get_ref(), room.unwrap_or(MAX_ENTRY_BYTES));
        Ok(records::column(self.vectors, &field, fits)?.values().map(<[u8]>::len).max())
    }

    /// Its contents in each run. `listed` are those that the scenario spells out.
    fn series(&self, entry: &Entry, listed: Vec<Vec<u8>>) -> Result<Series> {
        let refuse = |problem: String| self.source.error(self.name, format!("`{}` {problem}", self.name));
        if let Some(field) = records::of_entry(self.data) {
            let outside = || format!("has an element outside the range of `{}`", self.name);
            let admits = |value: &[u8]| entry.admits(value).then_some(()).ok_or_else(outside);
            return records::column(self.vectors, &field, admits).map(Series::Field);
        }
        let series = match &self.data.sweep {
            Some(Sweep::List(_)) | None => return Ok(Series::List(listed)),
            _ if entry.size != entry.element.size => Err("is an array, so its `sweep` must be a list".into()),
            Some(Sweep::All) => Series::all(entry.element, entry.range.clone()),
            Some(Sweep::Range(range)) => Series::range(entry.element, range),
        };
        let series = series.map_err(refuse)?;
        for end in [0, series.count() - 1] {
            entry.check(&series.get(end)).map_err(|cause| self.source.error(self.name, cause))?;
        }
        Ok(series)
    }

    fn refuse_conflicts(&self) -> Result<()> {
        let data = self.data;
        let contents = [
            data.hex.is_some(),
            data.file.is_some(),
            data.value.is_some(),
            data.random,
            data.sweep.is_some(),
            data.from.is_some(),
            data.fields.is_some(),
        ];
        let beside_fields =
            [data.element.is_some(), data.len.is_some(), data.range.is_some(), data.secret.is_some()];
        let problem = if contents.iter().filter(|&&given| given).count() > 1 {
            "has more than one of `hex`, `file`, `value`, `random`, `sweep`, `from` and `fields`"
        } else if data.fields.is_some() && beside_fields.contains(&true) {
            "is a struct: give `type`, `len`, `range` and `secret` to its fields"
        } else if data.symbol.is_some() && data.memory.is_some() {
            "has both `symbol` and `memory`: the symbol already says where it is"
        } else if matches!(&data.sweep, Some(Sweep::List(values)) if values.is_empty()) {
            "has an empty `sweep`"
        } else if data.decimal && data.from.is_none() {
            "has `decimal`, which goes with `from`"
        } else {
            return Ok(());
        };
        Err(self.source.error(self.name, format!("`{}` {problem}", self.name)))
    }

    fn object<'f>(&self, firmware: &'f Firmware, name: &Name) -> Result<&'f Symbol> {
        let symbol = symbols::find(firmware, name.get_ref(), "object")
            .map_err(|error| self.source.blame(name, error))?;
        if symbol.kind == SymbolKind::Function {
            return Err(self.source.error(name, format!("`{name}` is a function, not an object")));
        }
        Ok(symbol)
    }

    /// The contents that the scenario spells out: none, one, or those of a sweep.
    fn given(&self, element: IntType) -> Result<Vec<Spanned<Vec<u8>>>> {
        let data = self.data;
        let hex = data.hex.iter().map(|hex| (hex.span(), parse_hex(hex.get_ref())));
        let file = data.file.iter().map(|path| {
            (
                path.span(),
                files::read(&self.source.folder.join(path.get_ref())).map_err(|error| error.to_string()),
            )
        });
        let value = data.value.iter().map(|value| match value.get_ref() {
            TomlValue::Text(_) => {
                let number = value
                    .get_ref()
                    .integer()
                    .ok_or_else(|| "`value` takes integers; bytes go in `hex`".to_owned());
                (value.span(), number.and_then(|number| element.encode(number)))
            }
            other => (value.span(), other.bytes(element)),
        });
        let sweep = data
            .sweep
            .iter()
            .flat_map(Sweep::listed)
            .map(|value| (value.span(), value.get_ref().bytes(element)));
        let all = hex.chain(file).chain(value).chain(sweep).map(|(span, bytes)| match bytes {
            Ok(bytes) => Ok(Spanned::new(span, bytes)),
            Err(cause) => Err(self.source.error(&Spanned::new(span, ()), cause)),
        });
        all.collect()
    }

    fn size(&self, element: IntType, given: Option<usize>, symbol: Option<&Symbol>) -> Result<usize> {
        let symbol_size = symbol.map(|symbol| symbol.size as usize).filter(|&size| size > 0);
        let stated = self.data.len.as_ref().map(|len| *len.get_ref() as usize * element.size);
        let size = stated.or(given).or(symbol_size).unwrap_or(element.size);
        let problem = match symbol_size {
            _ if size > MAX_ENTRY_BYTES => format!("more than the limit of {MAX_ENTRY_BYTES}"),
            _ if !size.is_multiple_of(element.size) => format!("not a whole number of {element} elements"),
            Some(room) if size > room => format!("but its symbol has only {room}"),
            _ => return Ok(size),
        };
        Err(self
            .source
            .error(self.name, format!("`{}` has {}, {problem}", self.name, counted(size as u64, "byte"))))
    }

    fn range(&self, range: &Spanned<TomlValue>, element: IntType) -> Result<RangeInclusive<i128>> {
        let ends = range.get_ref().ends().filter(|ends| !ends.is_empty());
        let ends = ends.ok_or_else(|| {
            self.source.error(range, "write `range = [low, high]`, with low no greater than high")
        })?;
        for end in [ends.start(), ends.end()] {
            element
                .encode(*end)
                .map_err(|cause| self.source.error(range, cause).help("set the entry's `type`".to_owned()))?;
        }
        Ok(ends)
    }

    fn secret(&self, secret: &Spanned<TomlValue>, size: usize) -> Result<Vec<Range<usize>>> {
        let misshapen =
            || self.source.error(secret, "`secret` is true, false, or byte ranges such as [[0, 15]]");
        let byte_range = |range: &TomlValue| {
            let (first, last) = range.ends().ok_or_else(misshapen)?.into_inner();
            if first < 0 || first > last || last >= size as i128 {
                let within = format!("the {} of `{}`", counted(size as u64, "byte"), self.name);
                return Err(self
                    .source
                    .error(secret, format!("bytes {first} to {last} are not within {within}")));
            }
            Ok(first as usize..last as usize + 1)
        };
        match secret.get_ref() {
            TomlValue::Bool(secret) => Ok(secret.then_some(0..size).into_iter().collect()),
            TomlValue::List(ranges) => ranges.iter().map(byte_range).collect(),
            _ => Err(misshapen()),
        }
    }

    fn field(&self, field: &Name) -> Result<Field> {
        let text = field.get_ref().trim();
        let (data, name) = (&self.scenario.keys.data, text.trim_start_matches('&').trim());
        let entry = data
            .get_index_of(name)
            .map_or_else(|| find(data.keys().map(|known| known.get_ref().as_str()), name), Ok)
            .map_err(|error| self.source.blame(field, error))?;
        Ok(Field { entry, pointer: text.starts_with('&'), offset: 0 })
    }
}
