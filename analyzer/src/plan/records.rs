//! Which fields a scenario takes from its vectors, and whether each record fits.

use std::sync::Arc;

use avrct_sim::firmware::{Firmware, ValueType};
use indexmap::{IndexMap, IndexSet};
use toml::Spanned;

use super::{Overrides, symbols};
use crate::base::text::{counted, suggest};
use crate::scenario::call::{split_byte_range, split_call};
use crate::scenario::schema::{Data, Name, StepKeys};
use crate::scenario::value::{IntType, TomlValue};
use crate::scenario::vectors::{Column, Field, Vectors};
use crate::scenario::{Scenario, Source};
use crate::{Error, Result};

/// The field that fills an entry.
pub(super) fn of_entry(data: &Data) -> Option<Field> {
    let name = data.from.as_ref()?.get_ref().clone();
    Some(Field { name, element: data.element.unwrap_or(IntType::U8), is_decimal: data.decimal })
}

/// The field that an expectation's table names, for an operand with these elements.
pub(super) fn of_expectation(table: &IndexMap<String, TomlValue>, element: IntType) -> Result<Field> {
    const KEYS: [&str; 2] = ["from", "decimal"];
    if let Some(key) = table.keys().find(|key| !KEYS.contains(&key.as_str())) {
        return Err(Error::input(format!("unknown key `{key}` beside `from`")).help(suggest(key, KEYS)));
    }
    match (table.get("from"), table.get("decimal").unwrap_or(&TomlValue::Bool(false))) {
        (Some(TomlValue::Text(name)), &TomlValue::Bool(is_decimal)) => {
            Ok(Field { name: name.clone(), element, is_decimal })
        }
        _ => Err(Error::input("`from` names a field of the vectors, and `decimal` is true or false")),
    }
}

/// The type of an operand's elements. Resolving the step says what is wrong with one that has none.
fn element_of(scenario: &Scenario, firmware: &Firmware, step: &StepKeys, operand: &str) -> Option<IntType> {
    if operand != "return" {
        let (name, _) = split_byte_range(operand).ok()?;
        return Some(scenario.keys.data.get(name)?.element.unwrap_or(IntType::U8));
    }
    step.returns.as_ref().map(|returns| *returns.get_ref()).or_else(|| {
        let function = symbols::function(firmware, split_call(step.call.get_ref()).ok()?.0).ok()?;
        match firmware.debug.prototype(function.address)?.returns? {
            ValueType::Integer { size: size @ 1..=8, signed } => Some(IntType { size, signed }),
            ValueType::Pointer(size @ 1..=8) => Some(IntType { size, signed: false }),
            _ => None,
        }
    })
}

/// Reads the scenario's vectors, if it has any.
pub(super) fn read(
    scenario: &Scenario,
    overrides: &Overrides,
    firmware: &Firmware,
) -> Result<Option<Arc<Vectors>>> {
    let (keys, source) = (&scenario.keys, &*scenario.source);
    let mut fields: IndexSet<_> = keys.data.values().filter_map(of_entry).collect();
    let mut first_use = keys.data.values().find_map(|data| Some(data.from.as_ref()?.span()));
    for step in &keys.step {
        for (operand, value) in &step.expect {
            let TomlValue::Table(table) = value.get_ref() else { continue };
            if table.contains_key("from") {
                first_use.get_or_insert(value.span());
                let field = element_of(scenario, firmware, step, operand.get_ref())
                    .map(|element| of_expectation(table, element));
                fields.extend(field.transpose().map_err(|error| source.blame(value, error))?);
            }
        }
    }
    let (path, label) = match (&overrides.vectors, &keys.vectors, &first_use) {
        (Some(path), ..) => (path.clone(), path.to_string_lossy().into_owned()),
        (None, Some(name), _) => (source.folder.join(name.get_ref()), label_of(source, name)),
        (None, None, Some(span)) => {
            let error = source.error(&Spanned::new(span.clone(), ()), "`from` needs a file of vectors");
            return Err(error.help("add `vectors = \"kat.rsp\"`, or give --vectors".to_owned()));
        }
        (None, None, None) => return Ok(None),
    };
    if first_use.is_none() {
        let advice =
            "name a field, as in `data.key = { from = \"Key\" }` or `expect = { out = { from = \"CT\" } }`";
        return Err(source
            .general_error(format_args!("nothing is taken from {label}"))
            .help(advice.to_owned()));
    }
    source.vectors.read(&path, &label, fields.into_iter().collect()).map(Some)
}

/// A scenario's path, as seen from where the scenario was named.
fn label_of(source: &Source, name: &Name) -> String {
    std::path::Path::new(&source.label).with_file_name(name.get_ref()).to_string_lossy().into_owned()
}

/// The values of a field, each of which `check` must accept. A refusal is placed at its record.
pub(super) fn column(
    vectors: Option<&Vectors>,
    field: &Field,
    check: impl Fn(&[u8]) -> std::result::Result<(), String>,
) -> Result<Arc<Column>> {
    let missing = || Error::input(format!("`{}` was not read from the vectors", field.name));
    let (vectors, column) =
        vectors.and_then(|vectors| Some((vectors, vectors.column(field)?))).ok_or_else(missing)?;
    for (record, value) in column.values().enumerate() {
        check(value)
            .map_err(|cause| Error::input(format!("{}: `{}` {cause}", vectors.place(record), field.name)))?;
    }
    Ok(column.clone())
}

/// Refuses a value that is longer than what `name` has room for.
pub(super) fn check_fits(value: &[u8], name: &str, room: usize) -> std::result::Result<(), String> {
    let too_long =
        || format!("has {}, and `{name}` has room for {room}", counted(value.len() as u64, "byte"));
    (value.len() <= room).then_some(()).ok_or_else(too_long)
}
