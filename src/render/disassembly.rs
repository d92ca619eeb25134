//! A listing with the cycles of each instruction.

use std::fmt::Write;

use avrct_sim::Device;

use super::printable;
use crate::api::FunctionListing;

/// The text that `avrct disasm` prints.
pub fn disassembly(device: &Device, listings: &[FunctionListing]) -> String {
    let mut text = format!("; {}: address, bytes, cycles, instruction\n", device.name);
    text.extend(device.estimate().map(|estimate| format!("; {estimate}\n")));
    for listing in listings {
        _ = writeln!(text, "\n{}:", printable(listing.name));
        if listing.instructions.is_empty() {
            _ = writeln!(text, "  {:#06x}  ; {} bytes of data", listing.address, listing.size);
        }
        let mut shown = None;
        for line in &listing.instructions {
            if let Some(source @ (file, number)) = line.file.as_ref().zip(line.line)
                && shown.replace(source) != Some(source)
            {
                _ = writeln!(text, "  ; {}:{number}", printable(file));
            }
            let cycles: Vec<_> = line.cycles.iter().map(u8::to_string).collect();
            let operand = line.operand.as_ref().map(|operand| format!("; {operand}")).unwrap_or_default();
            let row = format!(
                "  {:#06x}  {:8}  {:>3}  {:20}{operand}",
                line.pc,
                line.bytes,
                cycles.join("/"),
                line.text
            );
            _ = writeln!(text, "{}", printable(row.trim_end()));
        }
    }
    text
}
