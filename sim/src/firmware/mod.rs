//! Firmware files: the flash image, symbols, functions and debug information.

mod dwarf;
mod elf;
mod functions;
mod lines;
mod prototypes;

use std::ops::Range;

pub use dwarf::DebugInfo;
pub use functions::{Function, Functions};
pub use lines::{SourceFrame, SourceLine};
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
    /// Nothing in the file goes to flash.
    #[error("the ELF file has no segment that loads into flash")]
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

/// A linked program.
pub struct Firmware {
    /// Flash from address 0, with 0xFF in the gaps.
    pub image: Vec<u8>,
    /// The bytes that are loaded into flash, gaps left out.
    pub flash_bytes: u32,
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
    architecture: u32,
}

impl Firmware {
    /// Reads an ELF file.
    pub fn parse(bytes: &[u8]) -> Result<Self, LoadError> {
        elf::parse(bytes)
    }

    /// The size of `.data` and `.bss`.
    pub fn ram_bytes(&self) -> u32 {
        self.static_data.iter().map(|range| range.end - range.start).sum()
    }

    /// Every symbol with this name. Only file-local ones can share a name.
    pub fn symbols_named(&self, name: &str) -> impl Iterator<Item = &Symbol> {
        self.symbols.iter().filter(move |symbol| symbol.name == name)
    }

    /// Checks that the program was built for a part like this one, and fits it.
    pub fn check_device(&self, device: &Device) -> Result<(), LoadError> {
        let refuse = |cause| Err(LoadError::WrongDevice { device: device.name, cause });
        let core = if self.architecture > 100 { Core::Xmega } else { Core::Mega };
        let pc_bytes = if matches!(self.architecture, 6 | 106 | 107) { 3 } else { 2 };
        if (core, pc_bytes) != (device.core, device.pc_bytes()) {
            let family = format!("architecture {}", self.architecture);
            let built_for = self.device_name.as_ref().unwrap_or(&family);
            return refuse(format!("it was built for {built_for}, whose core or return addresses differ"));
        }
        if self.image.len() > device.flash_bytes as usize {
            return refuse(format!(
                "it needs {} bytes of flash, and there are {}",
                self.image.len(),
                device.flash_bytes
            ));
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
