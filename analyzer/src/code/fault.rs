//! A fault, with its instruction and the source lines of its call stack.

use std::path::Path;

use avrct_sim::firmware::Firmware;
use avrct_sim::{Chip, Fault, FaultKind};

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
    let (what, help) = match (fault.kind, machine.avr()) {
        (FaultKind::PollsUnmodelled(address), Some(machine)) => (
            format!("it waits for {}, which is not modelled", machine.device().describe_register(address)),
            Some("such a register only keeps what was written to it, so the loop would never end; build without that wait".into()),
        ),
        (kind, _) => (kind.to_string(), None),
    };
    Error::Fault(Box::new(FirmwareFault {
        message: format!("{context}: {what}"),
        pc: fault.pc,
        instruction: firmware.decode(machine, fault.pc).map(|decoded| decoded.text),
        stack: Locator::new(folder).locate_stack(firmware, fault.pc, &call_sites),
        help,
    }))
}
