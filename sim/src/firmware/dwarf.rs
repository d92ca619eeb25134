//! Reading DWARF once into plain tables that threads can share.
//!
//! `addr2line` is not used, because AVR files break two of its assumptions: linkers leave the
//! records of discarded functions at address 0, on top of real code, and clang's addresses have
//! only 16 bits.

use std::collections::HashMap;

use gimli::{AttributeValue, DwAt, EndianSlice, LittleEndian};

use super::lines::LineTable;
use super::prototypes::{self, Prototype};
use super::{SourceFrame, Symbol};
use crate::Space;

pub(super) type Reader<'a> = EndianSlice<'a, LittleEndian>;
pub(super) type Unit<'u, 'a> = gimli::UnitRef<'u, Reader<'a>>;
pub(super) type Entry<'a> = gimli::DebuggingInformationEntry<Reader<'a>>;

/// How many references to follow before taking a chain of them for a cycle.
pub(super) const MAX_REFERENCES: usize = 32;

/// Source lines and function prototypes.
#[derive(Default)]
pub struct DebugInfo {
    lines: LineTable,
    /// By the function's byte address.
    prototypes: HashMap<u32, Prototype>,
    /// A bit for each register that holds a global variable.
    variable_registers: u32,
    /// Why a part of the DWARF data could not be read, if so.
    pub damage: Option<String>,
    /// The first clang that made a unit. Some versions name themselves nowhere else.
    pub(super) clang: Option<String>,
}

impl DebugInfo {
    pub(super) fn read<'a>(
        section: impl Fn(&str) -> &'a [u8],
        symbols: &[Symbol],
        pointer_bytes: usize,
    ) -> Self {
        let load =
            |id: gimli::SectionId| Ok::<_, gimli::Error>(Reader::new(section(id.name()), LittleEndian));
        let mut info = Self::default();
        let mut code: HashMap<&str, Vec<u32>> = HashMap::new();
        for symbol in symbols.iter().filter(|symbol| symbol.space == Space::Flash) {
            code.entry(&symbol.name).or_default().push(symbol.address);
        }
        let outcome = gimli::Dwarf::load(load).and_then(|dwarf| {
            let mut headers = dwarf.units();
            while let Some(header) = headers.next()? {
                let outcome = dwarf
                    .unit(header)
                    .and_then(|unit| info.read_unit(unit.unit_ref(&dwarf), &code, pointer_bytes));
                info.note_damage(outcome);
            }
            Ok(())
        });
        info.note_damage(outcome);
        info.lines.finish();
        info
    }

    fn note_damage(&mut self, outcome: gimli::Result<()>) {
        if let Err(error) = outcome {
            self.damage.get_or_insert(error.to_string());
        }
    }

    fn read_unit(
        &mut self,
        unit: Unit,
        code: &HashMap<&str, Vec<u32>>,
        pointer_bytes: usize,
    ) -> gimli::Result<()> {
        let files = self.lines.add_files(unit);
        // What to add to the address of each function and label, which may have lost its top bits.
        let mut pages = HashMap::new();
        // The page of the function whose entries are being read; `None` if it was discarded.
        let mut page = None;
        let mut entries = unit.entries();
        while let Some(entry) = entries.next_dfs()? {
            match entry.tag() {
                gimli::DW_TAG_compile_unit if self.clang.is_none() => {
                    let producer = entry.attr_value(gimli::DW_AT_producer).map(|name| unit.attr_string(name));
                    let producer = producer.transpose()?.map(|name| name.to_string_lossy().into_owned());
                    self.clang = producer.filter(|name| name.contains("clang version"));
                }
                gimli::DW_TAG_subprogram | gimli::DW_TAG_label => {
                    let Some(low) = entry.attr_value(gimli::DW_AT_low_pc) else { continue };
                    // Some assemblers leave the Thumb bit in.
                    let low = unit.attr_address(low)?.unwrap_or(0) as u32 & !1;
                    let mut candidates =
                        name(unit, entry).and_then(|name| code.get(&*name)).into_iter().flatten();
                    let wrapped =
                        |address: &&u32| unit.encoding().address_size == 2 && **address & 0xffff == low;
                    let address = candidates.find(wrapped).copied().unwrap_or(low);
                    pages.insert(low, address - low);
                    if entry.tag() == gimli::DW_TAG_subprogram {
                        page = (address != 0).then_some(address - low);
                        if let Some(prototype) =
                            prototypes::read(unit, entry, pointer_bytes).filter(|_| address != 0)
                        {
                            self.prototypes.insert(address, prototype);
                        }
                    }
                }
                gimli::DW_TAG_variable if entry.depth() == 1 => {
                    self.variable_registers |= registers_of(unit, entry)
                }
                gimli::DW_TAG_inlined_subroutine => {
                    if let Some(page) = page {
                        self.lines.add_inlined_call(unit, entry, &files, page)?;
                    }
                }
                _ => {}
            }
        }
        self.lines.add_rows(unit, &files, &pages)
    }

    /// The source of the instruction at a byte address: its own line first, and then the line of
    /// each call that was inlined to get there. Empty if it has no line.
    pub fn frames(&self, address: u32) -> Vec<SourceFrame<'_>> {
        self.lines.frames(address)
    }

    /// Whether the instruction at a byte address has a source line.
    pub fn has_line(&self, address: u32) -> bool {
        self.lines.has_line(address)
    }

    /// The C prototype of the function at a byte address.
    pub fn prototype(&self, address: u32) -> Option<&Prototype> {
        self.prototypes.get(&address)
    }

    /// Whether a register holds a global variable.
    pub fn holds_variable(&self, register: u8) -> bool {
        self.variable_registers >> register & 1 == 1
    }

    /// Whether any call of a function with this name was inlined.
    pub fn inlines(&self, function: &str) -> bool {
        self.lines.inlines(function)
    }
}

/// A bit for each register in a variable's location.
fn registers_of<'a>(unit: Unit<'_, 'a>, variable: &Entry<'a>) -> u32 {
    let location = variable.attr_value(gimli::DW_AT_location).and_then(|value| value.exprloc_value());
    let Some(mut operations) = location.map(|location| location.operations(unit.encoding())) else {
        return 0;
    };
    let mut registers = 0;
    while let Ok(Some(operation)) = operations.next() {
        if let gimli::Operation::Register { register } = operation {
            registers |= 1u32.checked_shl(register.0.into()).unwrap_or(0);
        }
    }
    registers
}

/// The entry that an attribute refers to, if that is in the same unit.
pub(super) fn follow<'a>(unit: Unit<'_, 'a>, reference: AttributeValue<Reader<'a>>) -> Option<Entry<'a>> {
    let offset = match reference {
        AttributeValue::UnitRef(offset) => offset,
        AttributeValue::DebugInfoRef(offset) => offset.to_unit_offset(&unit.header)?,
        _ => return None,
    };
    unit.entry(offset).ok()
}

/// The entry, and then the entries of which it is an instance or a definition.
pub(super) fn with_origins<'u, 'a>(
    unit: Unit<'u, 'a>,
    entry: &Entry<'a>,
) -> impl Iterator<Item = Entry<'a>> + use<'u, 'a> {
    let origin = move |entry: &Entry<'a>| {
        let reference = entry.attr_value(gimli::DW_AT_abstract_origin);
        follow(unit, reference.or_else(|| entry.attr_value(gimli::DW_AT_specification))?)
    };
    std::iter::successors(Some(entry.clone()), origin).take(MAX_REFERENCES)
}

pub(super) fn inherited<'a>(
    unit: Unit<'_, 'a>,
    entry: &Entry<'a>,
    attribute: DwAt,
) -> Option<AttributeValue<Reader<'a>>> {
    with_origins(unit, entry).find_map(|entry| entry.attr_value(attribute))
}

pub(super) fn name<'a>(unit: Unit<'_, 'a>, entry: &Entry<'a>) -> Option<String> {
    let name = unit.attr_string(inherited(unit, entry, gimli::DW_AT_name)?).ok()?;
    Some(name.to_string_lossy().into_owned())
}
