//! A fault, with its instruction and the source lines of its call stack.

use std::path::Path;

use avrct_sim::firmware::Firmware;
use avrct_sim::{Chip, Fault};

use super::Locator;
use crate::{Error, FirmwareFault};

/// File names are given as seen from `folder`.
pub(crate) fn describe_fault(
    folder: &Path,
    firmware: &Firmware,
    machine: &Chip,
    context: &str,
    fault: &Fault,
    call_sites: Vec<u32>,
) -> Error {
    Error::Fault(Box::new(FirmwareFault {
        message: format!("{context}: {}", fault.kind),
        pc: fault.pc,
        instruction: firmware.decode(machine, fault.pc).map(|decoded| decoded.text),
        stack: Locator::new(folder).locate_stack(firmware, fault.pc, &call_sites),
        help: None,
    }))
}
