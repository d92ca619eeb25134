//! Function prototypes from DWARF.

use gimli::AttributeValue;

use super::dwarf::{Entry, MAX_REFERENCES, Unit, follow, inherited, with_origins};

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

/// What a function takes and gives.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Prototype {
    /// The named parameters.
    pub parameters: Vec<ValueType>,
    /// Whether `...` follows them.
    pub variadic: bool,
    /// `None` for `void`.
    pub returns: Option<ValueType>,
    /// Whether the compiler changed the function so that it does not follow this prototype.
    pub altered: bool,
}

/// `None` when the entry does not say everything, as for assembly.
pub(super) fn read<'a>(unit: Unit<'_, 'a>, function: &Entry<'a>, pointer_bytes: usize) -> Option<Prototype> {
    let root = unit.entry(unit.header.root_offset()).ok()?;
    if root.attr_value(gimli::DW_AT_language) == Some(AttributeValue::Language(gimli::DW_LANG_Mips_Assembler))
    {
        return None;
    }
    let returns = match inherited(unit, function, gimli::DW_AT_type) {
        Some(reference) => Some(value_type(unit, follow(unit, reference)?, pointer_bytes)?),
        None => None,
    };
    let convention = inherited(unit, function, gimli::DW_AT_calling_convention);
    let altered = convention == Some(AttributeValue::CallingConvention(gimli::DW_CC_nocall));
    let mut prototype = Prototype { parameters: Vec::new(), variadic: false, returns, altered };
    // An out-of-line copy of an inlined function may reorder or omit parameters; its origin does not.
    let declared = with_origins(unit, function).last()?;
    let mut tree = unit.entries_tree(Some(declared.offset())).ok()?;
    let mut children = tree.root().ok()?.children();
    while let Some(child) = children.next().ok()? {
        match child.entry().tag() {
            gimli::DW_TAG_formal_parameter => {
                let reference = inherited(unit, child.entry(), gimli::DW_AT_type)?;
                prototype.parameters.push(value_type(unit, follow(unit, reference)?, pointer_bytes)?);
            }
            gimli::DW_TAG_unspecified_parameters => prototype.variadic = true,
            _ => {}
        }
    }
    // Line-tables-only builds list functions with no types, which is not the same as `void f(void)`.
    let says_nothing = prototype.parameters.is_empty() && returns.is_none();
    (!says_nothing || inherited(unit, function, gimli::DW_AT_prototyped).is_some()).then_some(prototype)
}

fn value_type<'a>(unit: Unit<'_, 'a>, mut entry: Entry<'a>, pointer_bytes: usize) -> Option<ValueType> {
    for _ in 0..MAX_REFERENCES {
        let size = entry.attr_value(gimli::DW_AT_byte_size).and_then(|size| size.udata_value());
        let size = size.map(|size| size as usize);
        let integer = |signed| size.map(|size| ValueType::Integer { size, signed });
        match entry.tag() {
            gimli::DW_TAG_pointer_type
            | gimli::DW_TAG_reference_type
            | gimli::DW_TAG_rvalue_reference_type => {
                return Some(ValueType::Pointer(size.unwrap_or(pointer_bytes)));
            }
            gimli::DW_TAG_base_type => {
                let AttributeValue::Encoding(encoding) = entry.attr_value(gimli::DW_AT_encoding)? else {
                    return None;
                };
                return match encoding {
                    gimli::DW_ATE_float => size.map(ValueType::Other),
                    gimli::DW_ATE_signed | gimli::DW_ATE_signed_char => integer(true),
                    _ => integer(false),
                };
            }
            gimli::DW_TAG_enumeration_type if !entry.has_attr(gimli::DW_AT_type) => return integer(true),
            gimli::DW_TAG_structure_type | gimli::DW_TAG_union_type | gimli::DW_TAG_class_type => {
                return size.map(ValueType::Other);
            }
            _ => entry = follow(unit, entry.attr_value(gimli::DW_AT_type)?)?,
        }
    }
    None
}
