//! `[stub]`: functions that are replaced by seeded bytes.

use avrct_sim::firmware::{Firmware, Prototype, ValueType};

use super::symbols;
use crate::scenario::Scenario;
use crate::scenario::schema::Fill;
use crate::{Error, Result};

/// A firmware function that is replaced by a seeded source of bytes.
pub struct Stub {
    /// The function's name.
    pub name: String,
    /// Its address.
    pub address: u32,
    /// Whether its bytes are secret.
    pub secret: bool,
    /// The sizes of its pointer and its length.
    pub parameter_sizes: [usize; 2],
    /// Whether those are known, and not taken for granted.
    pub(crate) has_prototype: bool,
    /// Whether start-up code called the real function.
    pub(crate) ran_before_main: bool,
}

pub(super) fn resolve(scenario: &Scenario, firmware: &Firmware) -> Result<Vec<Stub>> {
    let mut stubs: Vec<Stub> = Vec::new();
    for (key, keys) in &scenario.keys.stub {
        let name = key.get_ref();
        let refuse = |problem: String| scenario.source.error(key, problem);
        if scenario.keys.data.contains_key(name.as_str()) {
            return Err(refuse(format!("`{name}` is both a stub and a data entry")));
        }
        let stub = stub(firmware, name, keys.fill).map_err(|error| scenario.source.blame(key, error))?;
        if let Some(other) = stubs.iter().find(|other| other.address == stub.address) {
            return Err(refuse(format!(
                "the stubs `{}` and `{name}` are one function in the firmware",
                other.name
            )));
        }
        stubs.push(stub);
    }
    Ok(stubs)
}

fn stub(firmware: &Firmware, name: &str, fill: Fill) -> Result<Stub> {
    let (symbol, pointer_bytes) =
        (symbols::replaceable_function(firmware, name)?, firmware.architecture.pointer_bytes());
    let prototype =
        firmware.debug.prototype(symbol.address).or_else(|| firmware.debug.declaration(&symbol.name));
    let length_bytes =
        prototype.map_or(Some(pointer_bytes), |prototype| length_bytes(prototype, pointer_bytes));
    let misshapen = || Error::input(format!("a stub takes a pointer and a length, and `{name}` does not"));
    Ok(Stub {
        name: name.to_owned(),
        address: symbol.address,
        secret: fill == Fill::Secret,
        parameter_sizes: [pointer_bytes, length_bytes.ok_or_else(misshapen)?],
        has_prototype: prototype.is_some(),
        ran_before_main: false,
    })
}

fn length_bytes(prototype: &Prototype, pointer_bytes: usize) -> Option<usize> {
    let is_plain = !prototype.variadic && !prototype.has_this && prototype.result_bytes.is_none();
    match prototype.parameters[..] {
        [pointer, ValueType::Integer { size: size @ 1..=8, .. }]
            if is_plain && pointer.size() == pointer_bytes =>
        {
            Some(size)
        }
        _ => None,
    }
}
