//! A firmware's instructions, with their cycles and source lines.

use avrct_analyzer::Result;
use avrct_analyzer::plan::code_address;
use avrct_sim::firmware::{Firmware, Function, SymbolKind};
use avrct_sim::{Chip, Device, Space};
use serde::Serialize;

/// One function, or a table in flash.
#[derive(Serialize)]
pub struct FunctionListing<'a> {
    /// Its name.
    pub name: &'a str,
    /// Its byte address.
    pub address: u32,
    /// Its size in bytes.
    pub size: u32,
    /// Empty for a table.
    pub instructions: Vec<ListingLine>,
}

/// One instruction.
#[derive(Serialize)]
pub struct ListingLine {
    /// Its byte address.
    pub pc: u32,
    /// Its encoding in hex.
    pub bytes: String,
    /// Its assembly.
    pub text: String,
    /// The cycles that it can take, the fewest first.
    pub cycles: Vec<u8>,
    /// Where it jumps, or the I/O register that it names.
    pub operand: Option<String>,
    /// The name of its source file, without the folder.
    pub file: Option<String>,
    /// Its source line, from 1.
    pub line: Option<u32>,
}

/// Lists every function, or the one that is named.
pub fn disassemble<'a>(
    firmware: &'a Firmware,
    device: Device,
    function: Option<&str>,
) -> Result<Vec<FunctionListing<'a>>> {
    let chosen = function.map(|name| code_address(firmware, name)).transpose()?;
    let machine = Chip::new(device, firmware);
    let functions = firmware.functions.all().iter().filter(|function| {
        function.range.start < firmware.image_end()
            && chosen.is_none_or(|address| function.range.contains(&address))
    });
    Ok(functions.map(|function| list(firmware, &machine, function)).collect())
}

fn list<'a>(firmware: &Firmware, machine: &Chip, function: &'a Function) -> FunctionListing<'a> {
    let range = &function.range;
    let is_table = firmware.symbols_named(&function.name).any(|symbol| {
        (symbol.kind, symbol.space, symbol.address) == (SymbolKind::Object, Space::Flash, range.start)
    });
    let listed = if is_table { Vec::new() } else { firmware.list(machine, range.clone()) };
    let instructions = listed.into_iter().map(|listed| {
        let source = firmware.debug.frames(listed.pc).first().map(|frame| frame.at);
        ListingLine {
            pc: listed.pc,
            bytes: hex::encode(firmware.bytes(listed.pc..listed.pc + listed.len)),
            text: listed.text,
            cycles: listed.cycles,
            operand: listed.target.map(|target| name_address(firmware, target)).or(listed.register),
            file: source.and_then(|at| at.file.file_name()).map(|name| name.to_string_lossy().into_owned()),
            line: source.map(|at| at.line),
        }
    });
    let instructions = instructions.collect();
    FunctionListing {
        name: &function.name,
        address: range.start,
        size: range.end - range.start,
        instructions,
    }
}

fn name_address(firmware: &Firmware, address: u32) -> String {
    let function = firmware.functions.at(address);
    match address.wrapping_sub(function.range.start) {
        _ if function.name.starts_with("0x")
            || !(firmware.flash_start..firmware.image_end()).contains(&address) =>
        {
            format!("{address:#06x}")
        }
        0 => format!("{address:#06x} <{}>", function.name),
        offset => format!("{address:#06x} <{}+{offset:#x}>", function.name),
    }
}
