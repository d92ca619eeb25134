//! `build`: a scenario's firmware as files, for a debugger or a real chip.

use std::path::PathBuf;

use avrct_analyzer::runner::{Options, load_firmware};
use avrct_analyzer::{Error, Result, files};
use ihex::Record;
use rayon::prelude::*;

use super::select::select;
use crate::cli::Build;

const RECORD_BYTES: usize = 16;

pub fn run(build: &Build, json: bool) -> Result<()> {
    let scenarios: Vec<_> =
        select(&build.selection, None)?.into_iter().flat_map(|selected| selected.variants).collect();
    let options = Options { device: build.selection.device.clone(), ..Options::default() };
    let loaded: Vec<_> = scenarios.par_iter().map(|scenario| load_firmware(scenario, &options)).collect();
    let mut outputs: Vec<(PathBuf, Vec<u8>)> = Vec::new();
    for (scenario, loaded) in scenarios.iter().zip(loaded) {
        let loaded = loaded?;
        let stem =
            scenario.title().replace(|letter: char| !letter.is_alphanumeric() && !"._".contains(letter), "-");
        let path = |extension| build.output.join(format!("{stem}.{extension}"));
        if outputs.iter().any(|(earlier, _)| *earlier == path("elf")) {
            return Err(Error::input(format!(
                "two variants would both be written to {}",
                path("elf").display()
            )));
        }
        let hex = intel_hex(loaded.firmware.flash_start, &loaded.firmware.image)
            .map_err(|error| Error::file("write", &path("hex"), error))?;
        outputs.extend([(path("elf"), loaded.elf), (path("hex"), hex.into_bytes())]);
    }
    outputs.iter().try_for_each(|(path, contents)| files::write(path, contents))?;
    super::print_written(&outputs.into_iter().map(|(path, _)| path).collect::<Vec<_>>(), json)
}

fn intel_hex(start: u32, image: &[u8]) -> std::result::Result<String, ihex::WriterError> {
    let records = (start..).step_by(RECORD_BYTES).zip(image.chunks(RECORD_BYTES)).flat_map(
        |(address, bytes): (u32, _)| {
            let page = (address > 0 && address as u16 == 0)
                .then_some(Record::ExtendedLinearAddress((address >> 16) as u16));
            page.into_iter().chain([Record::Data { offset: address as u16, value: bytes.to_vec() }])
        },
    );
    ihex::create_object_file_representation(&records.chain([Record::EndOfFile]).collect::<Vec<_>>())
}
