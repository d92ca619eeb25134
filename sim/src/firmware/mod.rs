//! Firmware files: the flash image, symbols, functions and debug information.

mod demangle;
mod dwarf;
mod elf;
mod functions;
mod hex;
mod lines;
mod memories;
mod prototypes;

use std::ops::Range;

pub use dwarf::DebugInfo;
pub use functions::{Function, Functions};
pub use lines::{SourceFrame, SourceLine};
pub use memories::{DATA_START, EEPROM_START};
pub use prototypes::{Prototype, ValueType};

use crate::Space;
use crate::avr::{Core, Device};

/// Why a file cannot be used as firmware.
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    /// The file is something else.
    #[error("not an ELF file: it does not start with the bytes 7f 45 4c 46")]
    NotElf,
    /// The file is for another processor.
    #[error("not AVR firmware: the ELF header names {0}")]
    NotAvr(String),
    /// The file has not been linked.
    #[error("an object file, not linked firmware; link it, or list its sources under [build]")]
    NotLinked,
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
    /// Its size in bytes, or 0 if none is stated.
    pub size: u32,
    /// What it names.
    pub kind: SymbolKind,
    /// Whether other files can see it.
    pub global: bool,
}

impl Symbol {
    /// The name that people know.
    pub fn shown_name(&self) -> &str {
        self.demangled.as_ref().unwrap_or(&self.name)
    }
}

/// A linked program.
pub struct Firmware {
    /// Flash from address 0, with 0xFF in the gaps.
    pub image: Vec<u8>,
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
    /// The family number from the ELF header, such as 51 for avr51.
    architecture: Option<u32>,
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

    /// The size of `.data` and `.bss`.
    pub fn ram_bytes(&self) -> u32 {
        self.static_data.iter().map(|range| range.end - range.start).sum()
    }

    /// Every symbol with this name. Only file-local ones and overloads can share a name.
    pub fn symbols_named(&self, name: &str) -> impl Iterator<Item = &Symbol> {
        self.symbols.iter().filter(move |symbol| symbol.name == name || symbol.shown_name() == name)
    }

    /// Checks that the program was built for a part like this one, and fits it.
    pub fn check_device(&self, device: &Device) -> Result<(), LoadError> {
        let refuse = |cause| Err(LoadError::WrongDevice { device: device.name, cause });
        let differs = |&architecture: &u32| {
            let core = if architecture > 100 { Core::Xmega } else { Core::Mega };
            let pc_bytes = if matches!(architecture, 6 | 106 | 107) { 3 } else { 2 };
            (core, pc_bytes) != (device.core, device.pc_bytes())
        };
        if let Some(architecture) = self.architecture.filter(differs) {
            let family = format!("architecture {architecture}");
            let built_for = self.device_name.as_ref().unwrap_or(&family);
            return refuse(format!("it was built for {built_for}, whose core or return addresses differ"));
        }
        for (name, needed, size) in [
            ("flash", self.image.len(), device.flash_bytes),
            ("EEPROM", self.eeprom.len(), device.eeprom_bytes),
        ] {
            if needed > size as usize {
                return refuse(format!("it needs {needed} bytes of {name}, and there are {size}"));
            }
        }
        let outside = |range: &&Range<u32>| range.start < device.sram_start || range.end > device.sram_end();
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
