//! The one address space in which AVR tools lay out all of a chip's memories.

/// Where data memory starts. Flash lies below it.
pub const DATA_START: u32 = 0x80_0000;
/// Where the EEPROM starts.
pub const EEPROM_START: u32 = 0x81_0000;
/// Fuses, lock bits and signatures start here. The model has no use for them.
const FUSES_START: u32 = 0x82_0000;

/// A memory from address 0, with 0xFF in the gaps.
#[derive(Default)]
pub(super) struct Memory {
    pub bytes: Vec<u8>,
    is_loaded: Vec<bool>,
}

impl Memory {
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
    pub fn load(&mut self, address: u32, contents: &[u8]) -> Result<(), String> {
        let (memory, start) = match address {
            _ if contents.is_empty() => return Ok(()),
            ..DATA_START => (&mut self.flash, address as usize),
            EEPROM_START..FUSES_START => (&mut self.eeprom, (address - EEPROM_START) as usize),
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
