//! Holding a step's call against the function's prototype.

use avrct_sim::firmware::{Firmware, Prototype, ValueType};

use super::{Entry, Passed};
use crate::base::text::counted;
use crate::{Error, Result};

pub(super) const WRAPPER: &str = "call it through a global function that takes pointers and integers";

/// The most that a struct of floats can have, and still be returned in the FPU's registers.
const MAX_FPU_RESULT_BYTES: usize = 32;

/// Checks that a function can be called with so many arguments.
pub(super) fn count(firmware: &Firmware, function: &str, prototype: &Prototype, given: usize) -> Result<()> {
    // A struct of floats goes in the FPU's registers too, and the arguments after it move up.
    let takes = prototype.parameters.iter().any(|parameter| matches!(parameter, ValueType::Other(_)));
    let returns = prototype.result_bytes.is_some_and(|bytes| bytes <= MAX_FPU_RESULT_BYTES);
    if firmware.is_hard_float && (takes || returns) {
        let passes = if takes { "takes a float or a struct" } else { "returns a struct" };
        let problem = format!("`{function}` {passes} by value, and the firmware is hard-float");
        return Err(Error::input(problem).help(WRAPPER.to_owned()));
    }
    let wanted = prototype.parameters.len();
    if given == wanted || given > wanted && prototype.variadic {
        return Ok(());
    }
    let result = prototype
        .result_bytes
        .map(|bytes| format!("a pointer to {} for its result", counted(bytes as u64, "byte")));
    let hidden: Vec<_> = result.into_iter().chain(prototype.has_this.then(|| "`this`".into())).collect();
    let problem =
        format!("`{function}` takes {}, and the call gives {given}", counted(wanted as u64, "argument"));
    Err(Error::input(problem).help(
        (!hidden.is_empty()).then(|| format!("it has hidden ones: first give {}", hidden.join(", then "))),
    ))
}

/// Checks one argument of `size` bytes, which the call spells as `text`.
pub(super) fn argument(
    function: &str,
    prototype: &Prototype,
    index: usize,
    (text, passed, size): (&str, &Passed, usize),
    entries: &[Entry],
) -> Result<()> {
    let Some(&parameter) = prototype.parameters.get(index) else { return Ok(()) };
    let subject = format!("argument {} of `{function}`", index + 1);
    let pointee = match *passed {
        Passed::Pointer { entry, address } => Some((&entries[entry], address - entries[entry].address)),
        _ => None,
    };
    if let Some(bytes) = prototype.result_bytes.filter(|_| index == 0)
        && pointee.is_none_or(|(entry, offset)| entry.size - (offset as usize) < bytes)
    {
        let room = counted(bytes as u64, "byte");
        return Err(Error::input(format!(
            "{subject} must point to {room} for its result, and `{text}` does not"
        )));
    }
    if parameter.size() != size {
        let wanted = counted(parameter.size() as u64, "byte");
        return Err(Error::input(format!("{subject} has {wanted}, and `{text}` has {size}")));
    }
    // The function would get a public address where the scenario means a secret.
    match pointee {
        Some((entry, _)) if !entry.secret.is_empty() && !prototype.takes_address[index] => {
            let advice = format!(
                "in a scenario, write `{}` without `&` to pass its value; an integer that holds an address is a \
                 `uintptr_t`",
                entry.name
            );
            Err(Error::input(format!("{subject} is no pointer, and `{text}` is one")).help(advice))
        }
        _ => Ok(()),
    }
}
