//! A scenario's firmware as files, for a debugger or a real chip.

use avrct_analyzer::Error;
use avrct_analyzer::plan::{Overrides, load_firmware};
use avrct_analyzer::scenario::Scenario;
use avrct_sim::firmware::{EEPROM_START, Firmware};
use ihex::Record;

use super::Selected;
use super::variants::for_each_variant;

const RECORD_BYTES: usize = 16;

/// One variant's firmware.
pub struct Image<'a> {
    /// The variant.
    pub scenario: &'a Scenario,
    /// The ELF file.
    pub elf: Vec<u8>,
    /// Its flash and EEPROM as Intel HEX.
    pub hex: String,
}

/// Builds or reads each variant's firmware, and gives the errors of those that have none.
pub fn images<'a>(selected: &'a [Selected], overrides: &Overrides) -> (Vec<Image<'a>>, Vec<Error>) {
    for_each_variant(selected, |scenario| {
        let loaded = load_firmware(scenario, overrides)?;
        let hex = intel_hex(&loaded.firmware)
            .map_err(|cause| Error::input(format!("cannot write Intel HEX: {cause}")))?;
        Ok(Image { scenario, elf: loaded.elf, hex })
    })
}

/// Flash, and then the EEPROM at its address in the ELF file, as `avr-objcopy -O ihex` lays them out.
fn intel_hex(firmware: &Firmware) -> Result<String, ihex::WriterError> {
    let memories = [(firmware.flash_start, &firmware.image), (EEPROM_START, &firmware.eeprom)];
    let chunks = memories
        .into_iter()
        .flat_map(|(start, bytes)| (start..).step_by(RECORD_BYTES).zip(bytes.chunks(RECORD_BYTES)));
    let records = chunks.flat_map(|(address, bytes)| {
        let page = (address > 0 && address as u16 == 0)
            .then_some(Record::ExtendedLinearAddress((address >> 16) as u16));
        page.into_iter().chain([Record::Data { offset: address as u16, value: bytes.to_vec() }])
    });
    ihex::create_object_file_representation(&records.chain([Record::EndOfFile]).collect::<Vec<_>>())
}
