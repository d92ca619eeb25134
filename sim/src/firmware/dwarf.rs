//! Reading DWARF once into plain tables that threads can share.
//!
//! `addr2line` is not used, because AVR files break two of its assumptions: linkers leave the
//! records of discarded functions at address 0, on top of real code, and clang's addresses have
//! only 16 bits.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use gimli::{AttributeValue, LittleEndian};

use super::constants::Constants;
use super::die::{CompilationUnit, CompilationUnits, Die, Reader};
use super::lines::LineTable;
use super::prototypes::{Producer, Prototype};
use super::{SourceFrame, Symbol, prototypes};
use crate::{Architecture, Space};

/// Source lines and function prototypes.
#[derive(Default)]
pub struct DebugInfo {
    lines: LineTable,
    /// The compiled functions, by byte address.
    functions: HashMap<u32, Compiled>,
    /// What callers were told of functions that are defined elsewhere, by symbol.
    declarations: HashMap<String, Prototype>,
    /// The symbols of functions that were inlined into code that the linker kept, or folded away.
    inlined: HashSet<String>,
    /// A bit for each register that holds a global variable.
    variable_registers: u32,
    constants: Constants,
    /// Why a part of the DWARF data could not be read, if so.
    pub damage: Option<String>,
    /// The first clang that made a unit. Some versions name themselves nowhere else.
    pub(super) clang: Option<String>,
}

struct Compiled {
    prototype: Option<Prototype>,
    /// The compiler's name, which gcc follows with its flags.
    producer: Arc<str>,
}

/// What reading one unit needs of the rest of the file.
struct FileScope<'c, 'a> {
    units: &'c CompilationUnits<'a>,
    architecture: Architecture,
    /// The addresses of the symbols in flash.
    code: HashMap<&'c str, Vec<u32>>,
    /// The symbols of functions that are marked as inlined, with whether any instance is left to show where.
    marked_inline: HashMap<String, bool>,
}

impl DebugInfo {
    pub(super) fn read<'a>(
        section: impl Fn(&str) -> &'a [u8],
        symbols: &[Symbol],
        architecture: Architecture,
    ) -> Self {
        let Ok(dwarf) = gimli::Dwarf::load(|id| {
            Ok::<_, std::convert::Infallible>(Reader::new(section(id.name()), LittleEndian))
        });
        let (units, outcome) = CompilationUnits::read(dwarf);
        let mut context =
            FileScope { units: &units, architecture, code: HashMap::new(), marked_inline: HashMap::new() };
        for symbol in symbols.iter().filter(|symbol| symbol.space == Space::Flash) {
            context.code.entry(&symbol.name).or_default().push(symbol.address);
        }
        let mut info = Self::default();
        for header in units.headers() {
            let unit = units.dwarf.unit(header);
            let outcome = unit.and_then(|unit| info.read_unit(unit.unit_ref(&units.dwarf), &mut context));
            info.note_damage(outcome);
        }
        info.note_damage(outcome);
        let folded = context.marked_inline.into_iter().filter(|(_, has_instance)| !has_instance);
        info.inlined.extend(folded.map(|(symbol, _)| symbol));
        info.lines.finish();
        info
    }

    fn note_damage(&mut self, outcome: gimli::Result<()>) {
        if let Err(error) = outcome {
            self.damage.get_or_insert(error.to_string());
        }
    }

    fn read_unit<'a>(
        &mut self,
        unit: CompilationUnit<'_, 'a>,
        context: &mut FileScope<'_, 'a>,
    ) -> gimli::Result<()> {
        let root = Die { units: context.units, unit, entry: unit.entry(unit.header.root_offset())? };
        let is_assembly =
            root.get(gimli::DW_AT_language) == Some(AttributeValue::Language(gimli::DW_LANG_Mips_Assembler));
        let name: Arc<str> = root.text(gimli::DW_AT_producer).unwrap_or_default().into();
        if self.clang.is_none() && name.contains("clang version") {
            self.clang = Some(name.to_string());
        }
        let producer = producer(&name, context.architecture);
        let files = self.lines.add_files(unit, is_assembly);
        // What to add to the address of each function and label, which may have lost its top bits.
        let mut pages = HashMap::new();
        // The page of the function whose entries are being read; `None` if it was discarded.
        let mut page = None;
        let mut entries = unit.entries();
        while let Some(entry) = entries.next_dfs()? {
            let die = || Die { entry: entry.clone(), ..root };
            match entry.tag() {
                gimli::DW_TAG_subprogram | gimli::DW_TAG_label => {
                    let (die, is_function) = (die(), entry.tag() == gimli::DW_TAG_subprogram);
                    let Some(low) = die.get(gimli::DW_AT_low_pc) else {
                        if is_function {
                            self.read_without_code(&die, producer, context);
                        }
                        continue;
                    };
                    // Some assemblers leave the Thumb bit in.
                    let low = unit.attr_address(low)?.unwrap_or(0) as u32 & !1;
                    let mut candidates =
                        die.symbol().and_then(|name| context.code.get(&*name)).into_iter().flatten();
                    let wrapped =
                        |address: &&u32| unit.encoding().address_size == 2 && **address & 0xffff == low;
                    let address = candidates.find(wrapped).copied().unwrap_or(low);
                    pages.insert(low, address - low);
                    if is_function {
                        page = (address != 0).then_some(address - low);
                    }
                    if is_function && address != 0 && !is_assembly {
                        let prototype = prototypes::read(&die, producer);
                        self.functions.insert(address, Compiled { prototype, producer: name.clone() });
                    }
                }
                gimli::DW_TAG_variable => {
                    let variable = die();
                    self.variable_registers |= if entry.depth() == 1 { registers_of(&variable) } else { 0 };
                    self.constants.add(&variable);
                }
                gimli::DW_TAG_inlined_subroutine => {
                    let die = die();
                    let symbol = die.symbol().unwrap_or_default().into_owned();
                    if let Some(page) = page {
                        self.lines.add_inlined_call(&die, &files, page)?;
                        self.inlined.insert(symbol.clone());
                    }
                    context.marked_inline.insert(symbol, true);
                }
                _ => {}
            }
        }
        self.lines.add_rows(unit, &files, &pages)
    }

    /// A declaration, or what the inlined instances of a function have in common.
    fn read_without_code(&mut self, function: &Die, producer: Producer, context: &mut FileScope) {
        let Some(symbol) = function.symbol().filter(|symbol| context.code.contains_key(&**symbol)) else {
            return;
        };
        if let Some(AttributeValue::Inline(gimli::DW_INL_inlined | gimli::DW_INL_declared_inlined)) =
            function.get(gimli::DW_AT_inline)
        {
            context.marked_inline.entry(symbol.into_owned()).or_default();
        } else if !self.declarations.contains_key(&*symbol) {
            // Some declarations leave the parameters out.
            let prototype = prototypes::read(function, producer).filter(|read| !read.parameters.is_empty());
            self.declarations.extend(prototype.map(|prototype| (symbol.into_owned(), prototype)));
        }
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

    /// Whether the instruction at a byte address has a line of an assembly file.
    pub fn is_assembly(&self, address: u32) -> bool {
        self.lines.is_assembly(address)
    }

    /// Whether DWARF describes the function at a byte address, and so what was inlined into it.
    pub fn describes(&self, address: u32) -> bool {
        self.functions.contains_key(&address) || self.is_assembly(address)
    }

    /// The prototype of the function at a byte address.
    pub fn prototype(&self, address: u32) -> Option<&Prototype> {
        self.functions.get(&address)?.prototype.as_ref()
    }

    /// The prototype by which compiled code calls a symbol.
    pub fn declaration(&self, symbol: &str) -> Option<&Prototype> {
        self.declarations.get(symbol)
    }

    /// The flags that the compiler recorded for the function at a byte address.
    pub fn flags(&self, address: u32) -> Vec<String> {
        let words =
            self.functions.get(&address).into_iter().flat_map(|function| function.producer.split(' '));
        words.filter(|word| word.starts_with('-')).map(str::to_owned).collect()
    }

    /// Whether an object is declared `const`.
    pub fn is_constant(&self, object: &Symbol) -> bool {
        self.constants.include(object)
    }

    /// Whether a register holds a global variable.
    pub fn holds_variable(&self, register: u8) -> bool {
        self.variable_registers >> register & 1 == 1
    }

    /// The symbol of each function of which any call was inlined. For some `static` ones, its plain name.
    pub fn inlined_symbols(&self) -> impl Iterator<Item = &str> {
        self.inlined.iter().map(String::as_str)
    }

    /// Whether [`Self::frames`] gives this name to any inlined call.
    pub fn has_inlined_frame(&self, function: &str) -> bool {
        self.lines.inlines(function)
    }
}

fn producer(name: &str, architecture: Architecture) -> Producer {
    let is_llvm = name.contains("clang");
    let level = name.split(' ').rfind(|word| word.starts_with("-O"));
    let gcc_tracks =
        level.is_some_and(|level| level != "-O0") && !name.split(' ').any(|word| word == "-fno-var-tracking");
    Producer { architecture, is_llvm, tracks_variables: is_llvm || gcc_tracks }
}

/// A bit for each register in a variable's location.
fn registers_of(variable: &Die) -> u32 {
    let location = variable.get(gimli::DW_AT_location).and_then(|value| value.exprloc_value());
    let Some(mut operations) = location.map(|location| location.operations(variable.unit.encoding())) else {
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
