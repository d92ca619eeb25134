//! Which variables DWARF says are `const`.

use std::collections::HashMap;

use super::Symbol;
use super::die::{Die, MAX_REFERENCES};

/// Their names, by the low 16 bits of their addresses, which is all that clang gives for an AVR.
#[derive(Default)]
pub(super) struct Constants(HashMap<u16, Vec<String>>);

impl Constants {
    pub fn add(&mut self, variable: &Die) {
        if let Some(address) = address(variable).filter(|_| is_const(variable) == Some(true)) {
            self.0.entry(address as u16).or_default().extend(variable.name().map(String::from));
        }
    }

    /// Compilers add to the name of a variable that is local to a function or a namespace.
    pub fn include(&self, symbol: &Symbol) -> bool {
        let is_named = |name: &String| symbol.shown_name().split(['.', ':']).any(|part| part == name);
        self.0.get(&(symbol.address as u16)).is_some_and(|names| names.iter().any(is_named))
    }
}

fn address(variable: &Die) -> Option<u64> {
    let location = variable.get(gimli::DW_AT_location)?.exprloc_value()?;
    match location.operations(variable.unit.encoding()).next().ok()?? {
        gimli::Operation::Address { address } => Some(address),
        gimli::Operation::AddressIndex { index } => variable.unit.address(index).ok(),
        _ => None,
    }
}

fn is_const(variable: &Die) -> Option<bool> {
    let (mut die, mut is_const) = (variable.holder_of(gimli::DW_AT_type)?.follow(gimli::DW_AT_type)?, false);
    for _ in 0..MAX_REFERENCES {
        match die.tag() {
            gimli::DW_TAG_const_type => is_const = true,
            gimli::DW_TAG_typedef | gimli::DW_TAG_array_type => {}
            tag => return Some(is_const && tag != gimli::DW_TAG_volatile_type),
        }
        die = die.follow(gimli::DW_AT_type)?;
    }
    None
}
