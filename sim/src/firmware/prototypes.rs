//! Function prototypes from DWARF, held against where the code really takes its parameters.

use gimli::{AttributeValue, Operation};

use super::die::Die;
use super::types;
use super::types::{Declared, ValueType};
use crate::Architecture;
use crate::avr::abi::{Place, place_arguments};

/// What a function takes and gives.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Prototype {
    /// The parameters as the ABI has them: any pointer to the result, any `this`, and the named ones.
    /// A class that C++ passes through a pointer is that pointer.
    pub parameters: Vec<ValueType>,
    /// For each: whether it can hold an address.
    pub takes_address: Vec<bool>,
    /// Whether `...` follows them.
    pub variadic: bool,
    /// `None` for `void`, and for a result in memory.
    pub returns: Option<ValueType>,
    /// The size of the result, if the first parameter points to it.
    pub result_bytes: Option<usize>,
    /// Whether `this` is among the parameters.
    pub has_this: bool,
    /// Why a call by this prototype may not match the code.
    pub doubt: Option<Doubt>,
    /// Whether LLVM made it, and DWARF does not show that it kept every parameter.
    pub may_be_altered: bool,
}

/// Why a call by a prototype may not match the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Doubt {
    /// DWARF marks it as not to be called.
    #[error("the compiler changed its parameters")]
    Altered,
    /// A parameter is in another register than the C ABI gives it.
    #[error("it takes parameter {0} in r{1}, which is not where the C ABI puts it")]
    Misplaced(usize, u16),
    /// clang gives each field registers of its own, where avr-gcc's ABI keeps a struct together.
    #[error("it takes a struct by value, which clang does not pass as avr-gcc's ABI says")]
    SplitStruct,
    /// It may have a hidden pointer.
    #[error(
        "it takes or returns a class by value, and DWARF does not tell whether that is through a pointer"
    )]
    HiddenPointer,
}

/// What a unit's compiler says of itself.
#[derive(Clone, Copy)]
pub(super) struct Producer {
    pub architecture: Architecture,
    pub is_llvm: bool,
    /// Whether a location holds from a function's first instruction, and not only after its prologue.
    pub tracks_variables: bool,
}

/// Where a parameter or variable is at a function's first instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Seen {
    /// Its low byte is in this register.
    Register(u16),
    /// It is reached through a pointer.
    Indirect,
    /// It is in the frame, or will be after the prologue.
    Frame,
    /// It has a location only further on.
    Later,
    Nowhere,
}

/// `None` when the entry does not say everything.
pub(super) fn read(function: &Die, producer: Producer) -> Option<Prototype> {
    let Producer { architecture, is_llvm, .. } = producer;
    let pointer = ValueType::Pointer(architecture.pointer_bytes());
    let result = match function.holder_of(gimli::DW_AT_type) {
        Some(_) => Some(types::read(function, pointer.size())?),
        None => None,
    };
    // An out-of-line copy of an inlined function may reorder or omit parameters; its origin does not.
    let (declared, variadic) = parameters_of(&function.with_origins().last()?)?;
    // Line-tables-only builds list functions with no types, which is not the same as `void f(void)`.
    if declared.is_empty() && result.is_none() && function.holder_of(gimli::DW_AT_prototyped).is_none() {
        return None;
    }
    let seen = locations(function, declared.len(), producer)?;
    let convention = function.with_origins().find_map(|die| die.get(gimli::DW_AT_calling_convention));
    let mut doubt = (convention == Some(AttributeValue::CallingConvention(gimli::DW_CC_nocall)))
        .then_some(Doubt::Altered);

    let mut parameters = Vec::new();
    for (die, &seen) in declared.iter().zip(&seen) {
        let mut parameter = types::read(die, pointer.size())?;
        if let Some(record) = parameter.record {
            // clang for AVR passes the fields of any class, whatever C++ and its own DWARF data say.
            let is_split = is_llvm && architecture == Architecture::Avr;
            match (record.is_non_trivial.filter(|&is_non_trivial| !(is_split && is_non_trivial)), seen) {
                _ if is_split && !record.is_one_scalar => _ = doubt.get_or_insert(Doubt::SplitStruct),
                (Some(true), _) | (None, Seen::Indirect) => parameter.value = pointer,
                (Some(false), _) | (None, Seen::Register(_)) => {}
                (None, _) => _ = doubt.get_or_insert(Doubt::HiddenPointer),
            }
        }
        parameters.push(parameter);
    }

    let misplaced = |has_result_pointer| {
        let expected = registers(architecture, has_result_pointer, &parameters, variadic);
        (1..).zip(expected.into_iter().zip(&seen)).find_map(|(number, pair)| match pair {
            (Some(expected), &Seen::Register(found)) if found != expected => {
                Some(Doubt::Misplaced(number, found))
            }
            _ => None,
        })
    };
    let most_in_registers = architecture.max_returned_struct_bytes();
    let is_in_memory = match result.and_then(|result| Some((result.value.size(), result.record?))) {
        None => false,
        Some((size, record)) => match record.is_non_trivial {
            _ if size > most_in_registers => true,
            Some(is_non_trivial) => is_non_trivial,
            None if misplaced(true).is_some() != misplaced(false).is_some() => misplaced(false).is_some(),
            None if builds_result_in_place(function, producer) => true,
            None => {
                doubt.get_or_insert(Doubt::HiddenPointer);
                false
            }
        },
    };

    // Of a function that no other file can call, LLVM may drop `...`, put a value in place of a pointer to
    // it, or pass floats in the FPU, and leave no mark.
    let expected = registers(architecture, is_in_memory, &parameters, variadic);
    let is_kept = |((parameter, expected), seen): ((&Declared, Option<u16>), &Seen)| match seen {
        _ if architecture == Architecture::CortexM && matches!(parameter.value, ValueType::Other(_)) => false,
        Seen::Register(_) | Seen::Indirect | Seen::Frame => true,
        Seen::Later => expected.is_none(),
        Seen::Nowhere => false,
    };
    let hidden = is_in_memory.then_some((pointer, true));
    let named = parameters.iter().map(|parameter| {
        (parameter.value, parameter.holds_address || matches!(parameter.value, ValueType::Pointer(_)))
    });
    let (all, takes_address) = hidden.into_iter().chain(named).unzip();
    Some(Prototype {
        parameters: all,
        takes_address,
        variadic,
        returns: result.filter(|_| !is_in_memory).map(|result| result.value),
        result_bytes: result.filter(|_| is_in_memory).map(|result| result.value.size()),
        has_this: declared.first().is_some_and(|first| first.has(gimli::DW_AT_artificial)),
        doubt: doubt.or_else(|| misplaced(is_in_memory)),
        may_be_altered: is_llvm && (variadic || !parameters.iter().zip(expected).zip(&seen).all(is_kept)),
    })
}

/// A function's named parameters, and whether `...` follows them.
fn parameters_of<'u, 'a>(function: &Die<'u, 'a>) -> Option<(Vec<Die<'u, 'a>>, bool)> {
    let (mut parameters, mut variadic) = (Vec::new(), false);
    for child in function.children()? {
        match child.tag() {
            gimli::DW_TAG_formal_parameter => parameters.push(child),
            gimli::DW_TAG_GNU_formal_parameter_pack => parameters.extend(child.children()?),
            gimli::DW_TAG_unspecified_parameters => variadic = true,
            _ => {}
        }
    }
    Some((parameters, variadic))
}

/// Where each of the `count` declared parameters is seen.
fn locations(function: &Die, count: usize, producer: Producer) -> Option<Vec<Seen>> {
    let definition = function.with_origins().find(|die| !die.has(gimli::DW_AT_abstract_origin))?;
    let (defined, _) = parameters_of(&definition)?;
    let mut seen = vec![Seen::Nowhere; count];
    let positions: std::collections::BTreeMap<_, _> = defined.iter().map(Die::id).zip(0..count).collect();
    for parameter in parameters_of(function)?.0 {
        if let Some(&position) = parameter.with_origins().find_map(|origin| positions.get(&origin.id())) {
            seen[position] = locate(function, &parameter, producer).unwrap_or(Seen::Nowhere);
        }
    }
    Some(seen)
}

/// Whether a local variable of the result's type lies behind a pointer, as a named return value does.
fn builds_result_in_place(function: &Die, producer: Producer) -> bool {
    let mut pending = function.children().unwrap_or_default();
    while let Some(die) = pending.pop() {
        match die.tag() {
            gimli::DW_TAG_lexical_block => pending.extend(die.children().into_iter().flatten()),
            gimli::DW_TAG_variable
                if types::are_alike(&die, function)
                    && locate(function, &die, producer) == Some(Seen::Indirect) =>
            {
                return true;
            }
            _ => {}
        }
    }
    false
}

fn locate<'a>(function: &Die<'_, 'a>, variable: &Die<'_, 'a>, producer: Producer) -> Option<Seen> {
    let (unit, location) = (variable.unit, variable.get(gimli::DW_AT_location)?);
    let (expression, holds_at_entry) = match location.exprloc_value() {
        Some(expression) => (expression, producer.tracks_variables),
        None => {
            let first = unit.attr_locations(location).ok()??.next().ok()??;
            let entry = unit.attr_address(function.get(gimli::DW_AT_low_pc)?).ok()??;
            if first.range.begin & !1 != entry & !1 {
                return Some(Seen::Later);
            }
            (first.data, true)
        }
    };
    let (mut reader, mut operations) = (expression.operations(unit.encoding()), Vec::new());
    while let Some(operation) = reader.next().ok()? {
        operations.push(operation);
    }
    // The frame pointer and the stack pointer.
    let frame: &[u16] = if producer.architecture == Architecture::Avr { &[28, 32] } else { &[7, 11, 13] };
    Some(match operations[..] {
        [Operation::Register { register }, ..] if holds_at_entry => Seen::Register(register.0),
        [Operation::RegisterOffset { register, offset: 0, .. }] if !frame.contains(&register.0) => {
            Seen::Indirect
        }
        [_, Operation::Deref { .. }] => Seen::Indirect,
        [Operation::RegisterOffset { .. } | Operation::FrameOffset { .. }] => Seen::Frame,
        _ => Seen::Later,
    })
}

/// The register in which the C ABI puts the low byte of each parameter, where that is certain.
fn registers(
    architecture: Architecture,
    has_result_pointer: bool,
    parameters: &[Declared],
    variadic: bool,
) -> Vec<Option<u16>> {
    let hidden = has_result_pointer.then_some(ValueType::Pointer(architecture.pointer_bytes()));
    let all = hidden.into_iter().chain(parameters.iter().map(|parameter| parameter.value));
    let places: Vec<_> = match architecture {
        Architecture::Avr => {
            let register = |place| if let Place::Register(low) = place { Some(low.into()) } else { None };
            place_arguments(all.map(|value| value.size().min(usize::from(u16::MAX))), variadic)
                .into_iter()
                .map(register)
                .collect()
        }
        Architecture::CortexM => {
            let place = |next: &mut Option<usize>, value: ValueType| {
                // Where a float or a struct goes depends on the float ABI and on its alignment.
                let word = next.filter(|_| !matches!(value, ValueType::Other(_)) && value.size() <= 8);
                let word = word.map(|word| word.next_multiple_of(value.size().div_ceil(4).max(1)));
                *next = word.map(|word| word + value.size().div_ceil(4));
                Some(word.filter(|&word| word < 4).map(|word| word as u16))
            };
            all.scan(Some(0), place).collect()
        }
    };
    places[usize::from(has_result_pointer)..].into()
}
