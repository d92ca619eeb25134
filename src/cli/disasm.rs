//! `disasm`: a listing with each instruction's cycles.

use avrct::{api, render};
use avrct_analyzer::Result;
use avrct_analyzer::model::SCHEMA;
use avrct_analyzer::run::exec;

use super::arguments::Disasm;

pub fn run(disasm: &Disasm, json: bool) -> Result<()> {
    let (firmware, device) = exec::load(&disasm.file.firmware, disasm.file.device.as_deref())?;
    let listings = api::disassemble(&firmware, device, disasm.function.as_deref())?;
    crate::cli::print(&if json {
        render::json(
            &serde_json::json!({ "schema": SCHEMA, "passed": true, "device": device.name, "estimate": device.estimate(), "functions": listings }),
        )
    } else {
        render::disassembly(&device, &listings)
    })
}
