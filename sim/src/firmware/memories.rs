//! The one address space in which tools lay out all of a chip's memories.

use crate::{Architecture, Device, Space};

/// Where an AVR's data memory starts. Flash lies below it.
pub const DATA_START: u32 = 0x80_0000;
/// Where the EEPROM starts.
pub const EEPROM_START: u32 = 0x81_0000;
/// Fuses, lock bits and signatures start here. The model has no use for them.
const FUSES_START: u32 = 0x82_0000;

/// A Cortex-M has its data memories below its peripherals.
const ARM_DATA: std::ops::Range<u32> = Device::CCM.start..0x4000_0000;
const ARM_FLASH_START: u32 = Device::STM32F407.flash_start;
/// More than any part has, so that a program that is too large is refused for its size.
const ARM_FLASH_END: u32 = ARM_FLASH_START + 0x80_0000;

/// Where flash starts.
pub(super) fn flash_start(architecture: Architecture) -> u32 {
    if architecture == Architecture::Avr { 0 } else { ARM_FLASH_START }
}

/// The memory that a file's address is in, and the address by which the CPU knows it.
pub(super) fn locate(architecture: Architecture, address: u32) -> Option<(Space, u32)> {
    match (architecture, address) {
        (Architecture::Avr, ..DATA_START) => Some((Space::Flash, address)),
        (Architecture::Avr, DATA_START..EEPROM_START) => Some((Space::Data, address - DATA_START)),
        (Architecture::CortexM, ARM_FLASH_START..ARM_FLASH_END) => Some((Space::Flash, address)),
        (Architecture::CortexM, _) if ARM_DATA.contains(&address) => Some((Space::Data, address)),
        _ => None,
    }
}

/// A memory from its start, with 0xFF in the gaps.
#[derive(Default)]
pub(super) struct Memory {
    pub bytes: Vec<u8>,
    is_loaded: Vec<bool>,
}

impl Memory {
    pub fn first_loaded(&self) -> u32 {
        self.is_loaded.iter().position(|&is_loaded| is_loaded).unwrap_or(0) as u32
    }

    pub fn loaded_bytes(&self) -> u32 {
        self.is_loaded.iter().filter(|&&is_loaded| is_loaded).count() as u32
    }
}

#[derive(Default)]
pub(super) struct Memories {
    pub flash: Memory,
    pub eeprom: Memory,
}

impl Memories {
    /// Refuses to load any address twice, which also bounds the work that a file can ask for.
    pub fn load(&mut self, architecture: Architecture, address: u32, contents: &[u8]) -> Result<(), String> {
        let (memory, start) = match (locate(architecture, address), architecture, address) {
            _ if contents.is_empty() => return Ok(()),
            (Some((Space::Flash, _)), ..) => {
                (&mut self.flash, (address - flash_start(architecture)) as usize)
            }
            (_, Architecture::Avr, EEPROM_START..FUSES_START) => {
                (&mut self.eeprom, (address - EEPROM_START) as usize)
            }
            _ => return Ok(()),
        };
        let end = start + contents.len();
        memory.bytes.resize(memory.bytes.len().max(end), 0xff);
        memory.is_loaded.resize(memory.bytes.len(), false);
        if let Some(offset) = memory.is_loaded[start..end].iter().position(|&is_loaded| is_loaded) {
            return Err(format!("address {:#06x} is loaded twice", address as usize + offset));
        }
        memory.bytes[start..end].copy_from_slice(contents);
        memory.is_loaded[start..end].fill(true);
        Ok(())
    }
}
