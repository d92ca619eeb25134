//! The types of parameters and return values, from DWARF.

use gimli::AttributeValue;

use super::die::{Die, MAX_REFERENCES};

/// How many members and bases to look at, before taking a class for one that may be non-trivial.
const MAX_MEMBERS: usize = 4096;

/// The type of a parameter or a return value, as far as a call depends on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueType {
    /// An integer, enumeration or boolean.
    Integer {
        /// Its size in bytes.
        size: usize,
        /// Whether it has a sign.
        signed: bool,
    },
    /// A pointer of this many bytes.
    Pointer(usize),
    /// A struct, union or floating-point number of this many bytes.
    Other(usize),
}

impl ValueType {
    /// Its size in bytes.
    pub fn size(self) -> usize {
        match self {
            Self::Integer { size, .. } | Self::Pointer(size) | Self::Other(size) => size,
        }
    }
}

/// A type as the source declares it.
#[derive(Clone, Copy)]
pub(super) struct Declared {
    pub value: ValueType,
    /// What matters besides, for a struct, class or union.
    pub record: Option<Record>,
    /// Whether it is an integer that is meant to hold an address, as `uintptr_t` is.
    pub holds_address: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Record {
    /// Whether C++ passes it through a pointer whatever its size, or `None` if DWARF does not tell.
    pub is_non_trivial: Option<bool>,
    /// Whether it is one number or pointer in a wrapper.
    pub is_one_scalar: bool,
}

/// The type that an entry has, through typedefs and qualifiers.
fn bare_type<'u, 'a>(owner: &Die<'u, 'a>) -> Option<Die<'u, 'a>> {
    chain(owner).last()
}

/// The type that an entry names, and then each that this is another name for.
fn chain<'u, 'a>(owner: &Die<'u, 'a>) -> impl Iterator<Item = Die<'u, 'a>> + use<'u, 'a> {
    let inner = |die: &Die<'u, 'a>| match die.tag() {
        gimli::DW_TAG_typedef
        | gimli::DW_TAG_const_type
        | gimli::DW_TAG_volatile_type
        | gimli::DW_TAG_restrict_type
        | gimli::DW_TAG_atomic_type
        | gimli::DW_TAG_enumeration_type => die.follow(gimli::DW_AT_type),
        _ => None,
    };
    let first = owner.holder_of(gimli::DW_AT_type).and_then(|holder| holder.follow(gimli::DW_AT_type));
    std::iter::successors(first, inner).take(MAX_REFERENCES)
}

fn is_record(die: &Die) -> bool {
    matches!(die.tag(), gimli::DW_TAG_structure_type | gimli::DW_TAG_union_type | gimli::DW_TAG_class_type)
}

fn is_reference(die: &Die) -> bool {
    matches!(die.tag(), gimli::DW_TAG_reference_type | gimli::DW_TAG_rvalue_reference_type)
}

/// Whether two entries have the same type.
pub(super) fn are_alike(one: &Die, other: &Die) -> bool {
    bare_type(one).map(|die| die.id()) == bare_type(other).map(|die| die.id())
}

/// The type of a parameter, or the one that a function returns.
pub(super) fn read(owner: &Die, pointer_bytes: usize) -> Option<Declared> {
    let bare = bare_type(owner)?;
    let size = bare.get(gimli::DW_AT_byte_size).and_then(|size| size.udata_value()).map(|size| size as usize);
    let integer = |signed| size.map(|size| ValueType::Integer { size, signed });
    let value = match bare.tag() {
        tag if tag == gimli::DW_TAG_pointer_type || is_reference(&bare) => {
            ValueType::Pointer(size.unwrap_or(pointer_bytes))
        }
        gimli::DW_TAG_base_type => match bare.get(gimli::DW_AT_encoding)? {
            AttributeValue::Encoding(gimli::DW_ATE_float | gimli::DW_ATE_complex_float) => {
                ValueType::Other(size?)
            }
            AttributeValue::Encoding(gimli::DW_ATE_signed | gimli::DW_ATE_signed_char) => integer(true)?,
            _ => integer(false)?,
        },
        gimli::DW_TAG_enumeration_type => integer(true)?,
        // A class is only declared if another unit defines its virtual functions or constructors.
        _ if is_record(&bare) => ValueType::Other(size.unwrap_or(0)),
        _ => return None,
    };
    let record = is_record(&bare).then(|| Record {
        is_non_trivial: is_non_trivial(&bare),
        is_one_scalar: size == Some(1) || is_one_scalar(&bare),
    });
    let holds_address = matches!(value, ValueType::Integer { .. })
        && chain(owner).any(|die| die.text(gimli::DW_AT_name).is_some_and(|name| name.ends_with("ptr_t")));
    Some(Declared { value, record, holds_address })
}

fn is_part(die: &Die) -> bool {
    matches!(die.tag(), gimli::DW_TAG_member | gimli::DW_TAG_inheritance)
        && !die.has(gimli::DW_AT_declaration)
}

fn is_one_scalar(record: &Die) -> bool {
    let only_part = |record: &Die<'_, '_>| {
        let mut parts = record.children()?.into_iter().filter(is_part);
        let only = parts.next().filter(|_| parts.next().is_none())?;
        bare_type(&only).map(|bare| !is_record(&bare) && bare.tag() != gimli::DW_TAG_array_type)
    };
    only_part(record) == Some(true)
}

/// clang states it. gcc lists the special members, but does not tell `= default` from a body.
fn is_non_trivial(record: &Die) -> Option<bool> {
    let (mut pending, mut budget, mut may_be) = (vec![record.clone()], MAX_MEMBERS, false);
    while let Some(die) = pending.pop() {
        budget = budget.checked_sub(1)?;
        match die.get(gimli::DW_AT_calling_convention) {
            Some(AttributeValue::CallingConvention(gimli::DW_CC_pass_by_reference)) => return Some(true),
            Some(_) => continue,
            None if die.tag() == gimli::DW_TAG_array_type => pending.extend(bare_type(&die)),
            None if is_record(&die) => {
                may_be |= die.has(gimli::DW_AT_declaration);
                for child in die.children()? {
                    budget = budget.checked_sub(1)?;
                    if child.has(gimli::DW_AT_virtuality) {
                        return Some(true);
                    }
                    may_be |= is_special_member(&child, &die);
                    pending.extend(is_part(&child).then(|| bare_type(&child)).flatten());
                }
            }
            None => {}
        }
    }
    (!may_be).then_some(false)
}

/// Whether it is a destructor, or a constructor that may copy or move.
fn is_special_member(member: &Die, class: &Die) -> bool {
    let Some(name) = member.text(gimli::DW_AT_name).filter(|_| member.tag() == gimli::DW_TAG_subprogram)
    else {
        return false;
    };
    let is_constructor =
        class.text(gimli::DW_AT_name).is_some_and(|class| class.split('<').next() == Some(&name));
    let takes_reference =
        || member.children().iter().flatten().filter_map(bare_type).any(|die| is_reference(&die));
    name.starts_with('~') || is_constructor && takes_reference()
}
