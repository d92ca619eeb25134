//! `len(name)` in a call.
//!
//! A length that differs between runs gets an entry of its own, which is swept along with the one that it measures.
//! So every engine sees it as a public input that varies, and a witness sets it as it does any other.

use avrct_sim::Space;
use avrct_sim::firmware::{Firmware, ValueType};
use toml::Spanned;

use super::entries::{Contents, Entry};
use super::{Series, symbols};
use crate::Result;
use crate::base::text::counted;
use crate::scenario::Scenario;
use crate::scenario::call::{Argument, split_call};
use crate::scenario::schema::Data;
use crate::scenario::value::IntType;

impl Entry {
    /// The fewest and the most bytes that it is given in any run.
    pub(super) fn lengths(&self) -> (usize, usize) {
        let Contents::Sweep(Series::Field(column)) = &self.contents else { return (self.size, self.size) };
        column
            .values()
            .fold((usize::MAX, 0), |(least, most), value| (least.min(value.len()), most.max(value.len())))
    }
}

/// Whether some call takes the length of the entry with this name.
pub(super) fn is_measured(scenario: &Scenario, name: &str) -> bool {
    let calls = scenario.keys.step.iter().filter_map(|step| split_call(step.call.get_ref()).ok());
    calls
        .flat_map(|(_, arguments)| arguments)
        .any(|text| matches!(Argument::parse(text), Ok(Argument::Length(measured)) if measured == name))
}

/// The type in which a parameter takes a length. With no prototype it is that of a `size_t`.
pub(super) fn type_for(firmware: &Firmware, parameter: Option<ValueType>) -> Option<IntType> {
    match parameter {
        None => Some(IntType { size: firmware.architecture.pointer_bytes(), signed: false }),
        Some(ValueType::Integer { size: size @ 1..=8, signed }) => Some(IntType { size, signed }),
        Some(_) => None,
    }
}

/// The entry that holds the length of another in so many bytes.
pub(super) fn find(entries: &[Entry], measured: usize, size: usize) -> Option<usize> {
    entries.iter().position(|entry| entry.length_of == Some(measured) && entry.size == size)
}

/// Adds an entry for each varying length that a call takes, to the scenario's keys too. Resolving the steps
/// says what is wrong with a call that cannot be read.
pub(super) fn add_entries(
    scenario: &mut Scenario,
    firmware: &Firmware,
    entries: &mut Vec<Entry>,
) -> Result<()> {
    for step in &scenario.keys.step {
        let Ok((function, arguments)) = split_call(step.call.get_ref()) else { continue };
        for (position, text) in arguments.iter().enumerate() {
            let Ok(Argument::Length(name)) = Argument::parse(text) else { continue };
            let Some(measured) = entries.iter().position(|entry| entry.name == name) else { continue };
            let Contents::Sweep(Series::Field(column)) = &entries[measured].contents else { continue };
            let Ok(symbol) = symbols::function(firmware, function) else { continue };
            let prototype = firmware.debug.prototype(symbol.address);
            let parameter = prototype.and_then(|prototype| prototype.parameters.get(position).copied());
            let Some(wanted) = type_for(firmware, parameter) else { continue };
            let (least, most) = entries[measured].lengths();
            if wanted.encode(most as i128).is_err() {
                let problem = format!(
                    "`{name}` has up to {}, and `{function}` takes its length as {wanted}",
                    counted(most as u64, "byte")
                );
                return Err(scenario.source.error(&step.call, problem));
            }
            if least == most || find(entries, measured, wanted.size).is_some() {
                continue;
            }
            let is_first = entries.iter().all(|entry| entry.length_of != Some(measured));
            let element = IntType { signed: false, ..wanted };
            let entry = Entry {
                name: if is_first { format!("len({name})") } else { format!("len({name}){element}") },
                element,
                size: element.size,
                alignment: 1,
                space: Space::Data,
                address: 0,
                pointer_shift: 0,
                needs_room: true,
                contents: Contents::Sweep(Series::Lengths(column.clone(), element)),
                range: Some(0..=(entries[measured].size as i128).min(*element.range().end())),
                secret: Vec::new(),
                length_of: Some(measured),
                plain: None,
                is_mask: false,
            };
            scenario.keys.data.insert(Spanned::new(step.call.span(), entry.name.clone()), Data::default());
            entries.push(entry);
        }
    }
    Ok(())
}
