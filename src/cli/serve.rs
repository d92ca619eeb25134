//! `serve`: the other end of the Python module's `Simulator`. The two ship together, so this is no interface.
//!
//! The first line of output describes the scenario. Then each line of input is a JSON object of hex strings by
//! name, and is answered by a line with a list of the steps' results. Any of them may be the report of an error.

use std::io::{self, BufRead, Read};

use avrct::api::Simulator;
use avrct_analyzer::base::files::MAX_FILE_BYTES;
use avrct_analyzer::model::Report;
use avrct_analyzer::{Error, Result};
use serde::Serialize;

use super::arguments::Setup;
use super::print_with;

pub fn run(setup: &Setup) -> Result<()> {
    let simulator = Simulator::new(&setup.selection(), &setup.overrides())?;
    let plan = simulator.plan();
    answer(&serde_json::json!({
        "variant": plan.scenario.variant,
        "device": plan.device.name,
        "estimate": plan.device.estimate(),
        "firmware_sha256": plan.firmware_sha256(),
        "warnings": plan.warnings(),
    }))?;
    let (mut input, mut line) = (io::stdin().lock(), Vec::new());
    loop {
        line.clear();
        let read = input.by_ref().take(MAX_FILE_BYTES).read_until(b'\n', &mut line);
        match read.map_err(|error| Error::input(format!("cannot read a request: {error}")))? as u64 {
            0 => return Ok(()),
            MAX_FILE_BYTES => {
                return Err(Error::input(format!("a request is larger than {} MB", MAX_FILE_BYTES >> 20)));
            }
            _ => {}
        }
        let sets =
            serde_json::from_slice(&line).map_err(|error| Error::input(format!("bad request: {error}")));
        match sets.and_then(|sets| simulator.run(&sets)) {
            Ok(results) => answer(&results),
            Err(error) => answer(&Report::of_error(&error)),
        }?;
    }
}

fn answer(value: &impl Serialize) -> Result<()> {
    print_with(|output| {
        serde_json::to_writer(&mut *output, value)?;
        output.write_all(b"\n")
    })
}
