//! Reading Intel HEX.

use ihex::Record;

use super::memories::{Memories, locate};
use super::{DebugInfo, Firmware, Functions, LoadError};
use crate::{Architecture, Space};

pub(super) fn parse(text: &str) -> Result<Firmware, LoadError> {
    let mut memories = Memories::default();
    let (mut base, mut has_ended, mut last_line) = (0u32, false, 1);
    // DOS ends a text file with Ctrl-Z, and classic Mac OS ends a line with CR alone.
    let text = text.trim_end_matches(['\u{1a}', '\0']).replace("\r\n", "\n");
    for (line, record) in
        (1..).zip(text.split(['\n', '\r']).map(str::trim)).filter(|(_, text)| !text.is_empty())
    {
        let refuse = |cause: String| LoadError::Hex { line, cause };
        if has_ended {
            return Err(refuse("there is more after the end-of-file record".into()));
        }
        last_line = line;
        match Record::from_record_string(record).map_err(|cause| refuse(cause.to_string()))? {
            Record::Data { offset, value } => {
                memories
                    .load(Architecture::Avr, base.saturating_add(offset.into()), &value)
                    .map_err(refuse)?;
            }
            Record::ExtendedSegmentAddress(segment) => base = u32::from(segment) << 4,
            Record::ExtendedLinearAddress(page) => base = u32::from(page) << 16,
            // A chip starts at its reset vector, whatever the file says.
            Record::StartSegmentAddress { .. } | Record::StartLinearAddress(_) => {}
            Record::EndOfFile => has_ended = true,
        }
    }
    if !has_ended {
        return Err(LoadError::Hex {
            line: last_line,
            cause: "the file stops without an end-of-file record".into(),
        });
    }
    if memories.flash.bytes.is_empty() {
        let is_arm = matches!(locate(Architecture::CortexM, base), Some((Space::Flash, _)));
        return Err(if is_arm { LoadError::ArmHex } else { LoadError::NoCode });
    }
    Ok(Firmware {
        architecture: Architecture::Avr,
        flash_start: 0,
        first_address: memories.flash.first_loaded(),
        literals: Vec::new(),
        functions: Functions::find(Architecture::Avr, &[], &memories.flash.bytes),
        flash_bytes: memories.flash.loaded_bytes(),
        image: memories.flash.bytes,
        eeprom: memories.eeprom.bytes,
        static_data: Vec::new(),
        device_name: None,
        compiler: None,
        symbols: Vec::new(),
        debug: DebugInfo::default(),
        has_stabs: false,
        is_relaxed: false,
        is_hard_float: false,
        family: None,
    })
}
