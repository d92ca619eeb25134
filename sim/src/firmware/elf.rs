//! Reading ELF files.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt::Display;
use std::ops::Range;

use object::elf::{self, FileHeader32};
use object::read::elf::{ElfFile32, FileHeader, ProgramHeader, SectionHeader};
use object::{LittleEndian as LE, Object, ObjectSection, ObjectSymbol};

use super::demangle::demangle;
use super::memories::{DATA_START, EEPROM_START, Memories, flash_start, locate};
use super::{DebugInfo, Firmware, Functions, LoadError, Symbol, SymbolKind};
use crate::{Architecture, Device, Space};

type Elf<'a> = ElfFile32<'a, LE>;

fn damaged(part: impl Display, cause: impl Display) -> LoadError {
    LoadError::Damaged { part: part.to_string(), cause: cause.to_string() }
}

pub(super) fn parse(bytes: &[u8]) -> Result<Firmware, LoadError> {
    let architecture = check_header(bytes)?;
    let is_avr = architecture == Architecture::Avr;
    let file = Elf::parse(bytes).map_err(|error| damaged("the header tables", error))?;
    let Memories { flash, eeprom } = load_segments(architecture, &file, bytes)?;
    let (first_loaded, flash_bytes, image) = (flash.first_loaded(), flash.loaded_bytes(), flash.bytes);
    let (mappings, symbols): (Vec<_>, Vec<_>) = read_symbols(architecture, &file)
        .into_iter()
        .partition(|symbol| !is_avr && symbol.name.starts_with('$'));
    let flash_start = flash_start(architecture);
    let section = |name: &str| file.section_by_name(name).and_then(|section| section.data().ok());
    let mentions = |name, text: &[u8]| {
        section(name).is_some_and(|bytes: &[u8]| bytes.windows(text.len()).any(|window| window == text))
    };
    let (dwarf, damage) = dwarf_sections(&file);
    let mut debug =
        DebugInfo::read(|name| dwarf.get(name).map_or(&[], |bytes| bytes), &symbols, architecture);
    debug.damage = damage.or(debug.damage);
    Ok(Firmware {
        architecture,
        flash_start,
        first_address: flash_start + first_loaded,
        literals: literals(mappings, flash_start + image.len() as u32),
        functions: Functions::find(architecture, &symbols, &image),
        static_data: static_data(architecture, &file),
        device_name: match architecture {
            Architecture::Avr => section(".note.gnu.avr.deviceinfo").and_then(device_name),
            Architecture::CortexM => Some(Device::STM32F407.name.into()),
        },
        compiler: debug.clang.clone().or_else(|| section(".comment").and_then(compiler)),
        family: is_avr.then(|| (bytes[E_FLAGS] & 0x7f).into()),
        has_stabs: mentions(".stabstr", b"gcc2_compiled"),
        // lld never relaxes AVR code, and keeps the flag by which clang says that it could.
        is_relaxed: is_avr && bytes[E_FLAGS] & RELAXED != 0 && !mentions(".comment", b"LLD"),
        is_hard_float: !is_avr && bytes[E_FLAGS + 1] & HARD_FLOAT != 0,
        eeprom: eeprom.bytes,
        image,
        flash_bytes,
        symbols,
        debug,
    })
}

/// Offsets in the ELF header. The first two are the same in 64-bit files, which `Elf` refuses.
const E_TYPE: usize = 16;
const E_MACHINE: usize = 18;
const E_FLAGS: usize = 36;
/// `EF_ARM_ABI_FLOAT_HARD`, in the second byte of the flags.
const HARD_FLOAT: u8 = 0x04;
/// `EF_AVR_LINKRELAX_PREPARED`, in the first.
const RELAXED: u8 = 0x80;
/// The most that a file's compressed sections may grow to.
const MAX_INFLATED_BYTES: u64 = 256 << 20;

/// The sections of DWARF by name, uncompressed, and what is wrong with any that is left out.
fn dwarf_sections<'a>(file: &Elf<'a>) -> (HashMap<String, Cow<'a, [u8]>>, Option<String>) {
    let (mut sections, mut damage, mut room) = (HashMap::new(), None, MAX_INFLATED_BYTES);
    for section in file.sections() {
        let name = section.name().unwrap_or_default();
        let Some(kind) = name.strip_prefix(".debug_").or(name.strip_prefix(".zdebug_")) else { continue };
        let contents = section.compressed_data().map_err(|error| error.to_string()).and_then(|data| {
            room = room.checked_sub(data.uncompressed_size).ok_or("it is too large")?;
            data.decompress().map_err(|error| error.to_string())
        });
        match contents {
            Ok(contents) => _ = sections.insert(format!(".debug_{kind}"), contents),
            Err(cause) => damage = Some(format!("{name}: {cause}")),
        }
    }
    (sections, damage)
}

fn check_header(bytes: &[u8]) -> Result<Architecture, LoadError> {
    if !bytes.starts_with(b"\x7fELF") {
        return Err(match bytes {
            [b':', ..] => LoadError::NoSymbols,
            _ if bytes.starts_with(b"!<arch>") || bytes.starts_with(b"!<thin>") => LoadError::Archive,
            _ => LoadError::NotElf,
        });
    }
    if bytes.len() < size_of::<FileHeader32<LE>>() {
        return Err(damaged("the header", format!("the file ends after {} bytes", bytes.len())));
    }
    let half = |offset: usize| u16::from_le_bytes([bytes[offset], bytes[offset + 1]]);
    let other = match half(E_MACHINE) {
        40 if !Architecture::CortexM.is_built_in() => return Err(LoadError::NeedsCortexM),
        40 | 83 if half(E_TYPE) == 1 => return Err(LoadError::NotLinked),
        40 => return Ok(Architecture::CortexM),
        83 => return Ok(Architecture::Avr),
        3 => "x86".into(),
        62 => "x86-64".into(),
        183 => "AArch64".into(),
        243 => "RISC-V".into(),
        number => format!("machine {number}"),
    };
    Err(LoadError::OtherProcessor(other))
}

/// Segments load by physical address: `.data` runs in SRAM but is stored in flash.
fn load_segments(architecture: Architecture, file: &Elf, bytes: &[u8]) -> Result<Memories, LoadError> {
    let mut memories = Memories::default();
    let headers = file.elf_header().program_headers(LE, bytes);
    for (index, segment) in headers.map_err(|error| damaged("the program headers", error))?.iter().enumerate()
    {
        if segment.p_type(LE) != elf::PT_LOAD || segment.p_filesz(LE) == 0 {
            continue;
        }
        let contents = segment.data(LE, bytes).map_err(|_| "it lies beyond the end of the file".to_owned());
        contents
            .and_then(|contents| memories.load(architecture, segment.p_paddr(LE), contents))
            .map_err(|cause| damaged(format!("segment {index}"), cause))?;
    }
    match architecture {
        _ if !memories.flash.bytes.is_empty() => Ok(memories),
        Architecture::Avr => Err(LoadError::NoCode),
        Architecture::CortexM => Err(LoadError::OtherArmChip),
    }
}

fn static_data(architecture: Architecture, file: &Elf) -> Vec<Range<u32>> {
    let mut ranges: Vec<_> = file
        .elf_section_table()
        .iter()
        .filter(|section| section.sh_flags(LE).contains(elf::SHF_ALLOC) && section.sh_size(LE) > 0)
        .filter(|section| mapped_flash(architecture, file, section.sh_addr(LE)).is_none())
        .filter_map(|section| match locate(architecture, section.sh_addr(LE))? {
            (Space::Data, start) => Some(start..start + section.sh_size(LE).min(DATA_START)),
            (Space::Flash, _) => None,
        })
        .collect();
    ranges.sort_by_key(|range| range.start);
    ranges
}

/// ARM's mapping symbols: `$d` starts data, and `$t` starts code.
fn literals(mut mappings: Vec<Symbol>, image_end: u32) -> Vec<Range<u32>> {
    mappings.retain(|symbol| symbol.space == Space::Flash);
    mappings.sort_by_key(|symbol| (symbol.address, symbol.name.starts_with("$t")));
    let ends = mappings.iter().skip(1).map(|symbol| symbol.address).chain([image_end]);
    let data = mappings.iter().zip(ends).filter(|(symbol, _)| symbol.name.starts_with("$d"));
    data.map(|(symbol, end)| symbol.address..end).collect()
}

/// An AVRxt's constants are linked at the addresses where flash shows in the data space. For a section
/// that starts at such an address, this gives what to add to get the addresses in flash.
fn mapped_flash(architecture: Architecture, file: &Elf, linked: u32) -> Option<u32> {
    /// No AVRxt has SRAM from here on.
    const WINDOW: Range<u32> = DATA_START + 0x8000..EEPROM_START;
    let is_xt = architecture == Architecture::Avr && matches!(file.data()[E_FLAGS] & 0x7f, 102..=104);
    let mut segments =
        file.elf_program_headers().iter().filter(|segment| is_xt && segment.p_type(LE) == elf::PT_LOAD);
    let segment = segments.find(|segment| linked.wrapping_sub(segment.p_vaddr(LE)) < segment.p_filesz(LE))?;
    let is_sram = (DATA_START..WINDOW.start).contains(&linked)
        || segment.p_flags(LE).contains(elf::PF_W) && WINDOW.contains(&linked);
    let shift = segment.p_paddr(LE).wrapping_sub(segment.p_vaddr(LE));
    (!is_sram && shift != 0 && segment.p_paddr(LE) < DATA_START).then_some(shift)
}

fn read_symbols(architecture: Architecture, file: &Elf) -> Vec<Symbol> {
    let symbols = file.symbols().filter_map(|symbol| {
        let section = file.section_by_index(symbol.section_index()?).ok()?;
        if !section.elf_section_header().sh_flags(LE).contains(elf::SHF_ALLOC) {
            return None;
        }
        let kind = match symbol.elf_symbol().st_type() {
            elf::STT_FUNC => SymbolKind::Function,
            elf::STT_OBJECT => SymbolKind::Object,
            elf::STT_NOTYPE => SymbolKind::Label,
            _ => return None,
        };
        let thumb_bit = u32::from(architecture == Architecture::CortexM && kind == SymbolKind::Function);
        let linked = symbol.address() as u32 & !thumb_bit;
        let stored = mapped_flash(architecture, file, section.address() as u32)
            .map(|shift| linked.wrapping_add(shift));
        let (space, address) = locate(architecture, stored.unwrap_or(linked))?;
        let pointer = if stored.is_some() { linked & 0xffff } else { address };
        let name = String::from_utf8_lossy(symbol.name_bytes().ok()?).into_owned();
        let size = (symbol.size() as u32).min(DATA_START);
        // Linkers make hidden symbols local too. ThinLTO hides the internal ones that it renames.
        let is_hidden = symbol.elf_symbol().st_visibility() != elf::STV_DEFAULT;
        (!name.is_empty()).then_some(Symbol {
            demangled: demangle(&name),
            is_internal: symbol.is_local() && !is_hidden || name.contains(".llvm."),
            name,
            space,
            address,
            pointer,
            size,
            kind,
            global: symbol.is_global(),
        })
    });
    symbols.collect()
}

/// After the 16-byte note header come six words of sizes, a table of offsets that starts with
/// its own length, and the strings that it points into.
fn device_name(note: &[u8]) -> Option<String> {
    const OFFSET_TABLE: usize = 16 + 6 * 4;
    let word = |offset: usize| Some(u32::from_le_bytes(*note.get(offset..)?.first_chunk()?) as usize);
    let strings = note.get(OFFSET_TABLE..)?.get(word(OFFSET_TABLE)?..)?;
    let name = strings.get(word(OFFSET_TABLE + 4)?..)?.split(|&byte| byte == 0).next()?;
    (!name.is_empty()).then(|| String::from_utf8_lossy(name).into_owned())
}

/// `.comment` names every tool that took part. A clang build may still link GCC's libraries.
fn compiler(comment: &[u8]) -> Option<String> {
    let tools: Vec<_> = comment.split(|&byte| byte == 0).map(String::from_utf8_lossy).collect();
    let named = |word| tools.iter().find(|tool| tool.contains(word));
    ["clang", "rustc", "GCC"].into_iter().find_map(named).map(|tool| tool.to_string())
}
