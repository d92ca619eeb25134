//! `disasm`: a listing with each instruction's cycles.

use std::fmt::Write;

use avrct_analyzer::Result;
use avrct_analyzer::model::SCHEMA;
use avrct_analyzer::plan::code_address;
use avrct_analyzer::run::exec;
use avrct_sim::firmware::{Firmware, Function, SymbolKind};
use avrct_sim::{Chip, Device, Space};
use serde::Serialize;

use crate::cli::Disasm;
use crate::render::printable;

#[derive(Serialize)]
struct Listing<'a> {
    name: &'a str,
    address: u32,
    size: u32,
    /// Empty for a table in flash.
    instructions: Vec<Line>,
}

#[derive(Serialize)]
struct Line {
    pc: u32,
    bytes: String,
    text: String,
    cycles: Vec<u8>,
    /// Where it jumps, or the I/O register that it names.
    operand: Option<String>,
    file: Option<String>,
    line: Option<u32>,
}

pub fn run(disasm: &Disasm, json: bool) -> Result<()> {
    let (firmware, device) = exec::load(&disasm.file.firmware, disasm.file.device.as_deref())?;
    let chosen = disasm.function.as_deref().map(|name| code_address(&firmware, name)).transpose()?;
    let machine = Chip::new(device, &firmware);
    let functions = firmware.functions.all().iter().filter(|function| {
        function.range.start < firmware.image_end()
            && chosen.is_none_or(|address| function.range.contains(&address))
    });
    let listings: Vec<_> = functions.map(|function| list(&firmware, &machine, function)).collect();
    crate::print(&if json {
        crate::render::json(
            &serde_json::json!({ "schema": SCHEMA, "passed": true, "device": device.name, "estimate": device.estimate(), "functions": listings }),
        )
    } else {
        as_text(&device, &listings)
    })
}

fn list<'a>(firmware: &Firmware, machine: &Chip, function: &'a Function) -> Listing<'a> {
    let range = &function.range;
    let is_table = firmware.symbols_named(&function.name).any(|symbol| {
        (symbol.kind, symbol.space, symbol.address) == (SymbolKind::Object, Space::Flash, range.start)
    });
    let listed = if is_table { Vec::new() } else { firmware.list(machine, range.clone()) };
    let instructions = listed.into_iter().map(|listed| {
        let source = firmware.debug.frames(listed.pc).first().map(|frame| frame.at);
        Line {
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
    Listing { name: &function.name, address: range.start, size: range.end - range.start, instructions }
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

fn as_text(device: &Device, listings: &[Listing]) -> String {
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
