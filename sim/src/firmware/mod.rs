//! Firmware files: the flash image, symbols, functions and debug information.

mod constants;
mod demangle;
mod die;
mod dwarf;
mod elf;
mod functions;
mod hex;
mod lines;
mod memories;
mod objects;
mod prototypes;
mod types;

use std::ops::Range;

pub use demangle::{demangle, is_named};
pub use dwarf::DebugInfo;
pub use functions::{Function, Functions};
pub use lines::{SourceFrame, SourceLine};
pub use memories::{DATA_START, EEPROM_START};
pub use objects::mangled_symbols;
pub use prototypes::{Doubt, Prototype};
pub use types::ValueType;

use crate::avr::{self, Core};
use crate::{Architecture, Device, Space};

/// Why a file cannot be used as firmware.
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    /// The file is something else.
    #[error("not an ELF file: it does not start with the bytes 7f 45 4c 46")]
    NotElf,
    /// The file is for another processor.
    #[error("not AVR or Cortex-M firmware: the ELF header names {0}")]
    OtherProcessor(String),
    /// The file is for a Cortex-M, which this build leaves out.
    #[error(
        "ARM firmware needs the feature `cortex-m`, which this avrct lacks; {}",
        crate::architecture::CORTEX_M_ADVICE
    )]
    NeedsCortexM,
    /// The file has not been linked.
    #[error("an object file, not linked firmware; link it, or list its sources under [build]")]
    NotLinked,
    /// The file is a library.
    #[error(
        "an archive of object files, not linked firmware; link it, or list it in the `sources` of [build]"
    )]
    Archive,
    /// A part of the file is cut off or inconsistent.
    #[error("damaged ELF file: {part}: {cause}")]
    Damaged {
        /// The part that could not be read.
        part: String,
        /// What is wrong with it.
        cause: String,
    },
    /// Intel HEX was given where names are needed.
    #[error("Intel HEX has no symbols to call; use the ELF file, or run it whole with `avrct exec`")]
    NoSymbols,
    /// A line of an Intel HEX file cannot be used.
    #[error("damaged Intel HEX: line {line}: {cause}")]
    Hex {
        /// From 1.
        line: usize,
        /// What is wrong with it.
        cause: String,
    },
    /// Nothing in the file goes to flash.
    #[error("nothing in the file loads into flash")]
    NoCode,
    /// Intel HEX for a Cortex-M does not tell code from literals, nor where functions are.
    #[error("it loads where an STM32 has its flash, and ARM firmware is only read from an ELF file")]
    ArmHex,
    /// An ARM program is laid out for some other chip.
    #[error("nothing in the file loads into the STM32F407's flash, which starts at 0x08000000")]
    OtherArmChip,
    /// The file cannot run on the device.
    #[error("it cannot run on the {device}: {cause}")]
    WrongDevice {
        /// The device's name.
        device: &'static str,
        /// The mismatch.
        cause: String,
    },
}

/// What a symbol names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolKind {
    /// A function.
    Function,
    /// A variable or table.
    Object,
    /// An address with no stated type, as assembly labels are.
    Label,
}

/// A named address.
#[derive(Clone, Debug)]
pub struct Symbol {
    /// The name that the linker knows.
    pub name: String,
    /// The name in the source, if C++ or Rust mangled it.
    pub demangled: Option<String>,
    /// The memory that it is in.
    pub space: Space,
    /// A byte address in that memory.
    pub address: u32,
    /// What a pointer to it holds. That differs for flash which the code reads through the data space.
    pub pointer: u32,
    /// Its size in bytes, or 0 if none is stated.
    pub size: u32,
    /// What it names.
    pub kind: SymbolKind,
    /// Whether other files can see it.
    pub global: bool,
    /// Whether its compiler could see every use of it, and so was free to change it.
    pub is_internal: bool,
}

impl Symbol {
    /// The name that people know.
    pub fn shown_name(&self) -> &str {
        self.demangled.as_ref().unwrap_or(&self.name)
    }

    /// Whether it is a compiler's specialised copy of a function, or a piece of one, as `f.constprop.0` is.
    pub fn is_clone(&self) -> bool {
        const KINDS: [&str; 8] =
            ["constprop", "isra", "part", "cold", "clone", "specialized", "argprom", "argelim"];
        self.kind == SymbolKind::Function && self.name.split('.').skip(1).any(|word| KINDS.contains(&word))
    }
}

/// A linked program.
pub struct Firmware {
    /// The instruction set.
    pub architecture: Architecture,
    /// The address of the image's first byte.
    pub flash_start: u32,
    /// The lowest address of flash that the file loads.
    pub first_address: u32,
    /// Flash from its start, with 0xFF in the gaps.
    pub image: Vec<u8>,
    /// The literal pools and jump tables that lie among the code, in order.
    pub literals: Vec<Range<u32>>,
    /// The bytes that are loaded into flash, gaps left out.
    pub flash_bytes: u32,
    /// The EEPROM from address 0, as far as the file fills it.
    pub eeprom: Vec<u8>,
    /// The data addresses of `.data`, `.bss` and their kin, in order.
    pub static_data: Vec<Range<u32>>,
    /// The device that the file names.
    pub device_name: Option<String>,
    /// The compiler that the file names.
    pub compiler: Option<String>,
    /// Every named address in flash and data memory.
    pub symbols: Vec<Symbol>,
    /// The function that each code address belongs to.
    pub functions: Functions,
    /// Source lines and prototypes. Empty when the file has no DWARF.
    pub debug: DebugInfo,
    /// Whether some compiled code has STABS, which is not read, in place of DWARF.
    pub has_stabs: bool,
    /// Whether GNU ld shortened the code after its line table was written.
    pub is_relaxed: bool,
    /// Whether floating-point arguments go in the FPU's registers.
    pub is_hard_float: bool,
    /// The family number from the ELF header, such as 51 for avr51.
    family: Option<u32>,
}

impl Firmware {
    /// Reads an ELF file.
    pub fn parse(bytes: &[u8]) -> Result<Self, LoadError> {
        elf::parse(bytes)
    }

    /// Reads Intel HEX, which has no symbols and names no device.
    pub fn parse_hex(text: &str) -> Result<Self, LoadError> {
        hex::parse(text)
    }

    /// The address after the image.
    pub fn image_end(&self) -> u32 {
        self.flash_start + self.image.len() as u32
    }

    /// The number of the image's 16-bit word at an address. Outside the image, a larger one.
    #[inline(always)]
    pub fn word_index(&self, address: u32) -> usize {
        address.wrapping_sub(self.flash_start) as usize / 2
    }

    /// The bytes of the image at some addresses, as far as it has them.
    pub fn bytes(&self, addresses: Range<u32>) -> &[u8] {
        let offset = |address: u32| (address.wrapping_sub(self.flash_start) as usize).min(self.image.len());
        self.image.get(offset(addresses.start)..offset(addresses.end)).unwrap_or_default()
    }

    /// The size of `.data` and `.bss`.
    pub fn ram_bytes(&self) -> u32 {
        self.static_data.iter().map(|range| range.end - range.start).sum()
    }

    /// Every symbol with this name. Only file-local ones and overloads can share a name.
    pub fn symbols_named(&self, name: &str) -> impl Iterator<Item = &Symbol> {
        let is_it = move |symbol: &&Symbol| {
            symbol.name == name
                || symbol.demangled.as_ref().is_some_and(|demangled| is_named(demangled, name))
        };
        self.symbols.iter().filter(is_it)
    }

    /// Checks that the program was built for a part like this one, and fits it.
    pub fn check_device(&self, device: &Device) -> Result<(), LoadError> {
        let refuse = |cause| Err(LoadError::WrongDevice { device: device.name, cause });
        match (self.architecture, device.architecture()) {
            (Architecture::Avr, Architecture::CortexM) => return refuse("it is AVR firmware".into()),
            (Architecture::CortexM, Architecture::Avr) => return refuse("it is ARM firmware".into()),
            _ => {}
        }
        // The XMEGA and the AVRxt share some families, so only a name can tell those apart.
        let named = self.device_name.as_deref().and_then(avr::Device::find);
        let differs = |&family: &u32| {
            let cores: &[Core] = match family {
                100 => &[],
                ..100 => &[Core::Mega],
                103 => &[Core::Xt],
                _ => &[Core::Xmega, Core::Xt],
            };
            let pc_bytes = if matches!(family, 6 | 106 | 107) { 3 } else { 2 };
            device.avr().is_some_and(|part| {
                !cores.contains(&part.core)
                    || pc_bytes != part.pc_bytes()
                    || named.is_some_and(|named| named.core != part.core)
            })
        };
        if let Some(family) = self.family.filter(differs) {
            let family = format!("architecture {family}");
            let built_for = self.device_name.as_ref().unwrap_or(&family);
            return refuse(format!("it was built for {built_for}, whose core or return addresses differ"));
        }
        // Such constants would be read from whatever else this part has at their addresses.
        let is_misplaced = |symbol: &&Symbol| {
            symbol.pointer != symbol.address
                && device.avr().is_none_or(|part| {
                    symbol.pointer.wrapping_sub(part.window_start)
                        != symbol.address % part.window_bytes.max(1)
                })
        };
        if let Some(symbol) = self.symbols.iter().filter(|symbol| symbol.size > 0).find(is_misplaced) {
            let (name, pointer) = (symbol.shown_name(), symbol.pointer);
            return refuse(format!(
                "it reads `{name}` from flash at data address {pointer:#06x}, where this part does not map it"
            ));
        }
        for (name, needed, size) in [
            ("flash", self.image.len(), device.flash_bytes),
            ("EEPROM", self.eeprom.len(), device.avr().map_or(0, |part| part.eeprom_bytes)),
        ] {
            if needed > size as usize {
                return refuse(format!("it needs {needed} bytes of {name}, and there are {size}"));
            }
        }
        let outside = |range: &&Range<u32>| {
            let within = |memory: Range<u32>| memory.start <= range.start && range.end <= memory.end;
            !within(device.sram_start..device.sram_end()) && !within(Device::CCM)
        };
        match self.static_data.iter().find(outside) {
            Some(range) => refuse(format!(
                "it has static data at {:#06x} to {:#06x}, and SRAM is {:#06x} to {:#06x}",
                range.start,
                range.end - 1,
                device.sram_start,
                device.sram_end() - 1
            )),
            None => Ok(()),
        }
    }
}
