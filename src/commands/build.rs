//! `build`: a scenario's firmware as files, for a debugger or a real chip.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use avrct_analyzer::base::files;
use avrct_analyzer::plan::{Options, load_firmware};
use avrct_analyzer::scenario::Scenario;
use avrct_analyzer::{Error, Result};
use avrct_sim::firmware::{EEPROM_START, Firmware};
use ihex::Record;
use rayon::prelude::*;

use super::Outcome;
use super::output::{Format, Output};
use super::select::select;
use super::variants::sift;
use crate::cli::Build;

const RECORD_BYTES: usize = 16;

pub fn run(build: &Build, json: bool) -> Result<Outcome> {
    let selected = select(&build.selection, None)?;
    let scenarios = || selected.iter().flat_map(|selected| &selected.variants);
    let mut stems = HashSet::new();
    for scenario in scenarios() {
        let [elf, _] = outputs(&build.output, scenario)?;
        if !stems.insert(elf.path().to_owned()) {
            return Err(Error::input(format!(
                "two variants would both be written to {}",
                elf.path().display()
            )));
        }
    }
    let options = Options { device: build.selection.device.clone(), ..Options::default() };
    let make = |scenario| {
        let (loaded, [elf, hex]) = (load_firmware(scenario, &options)?, outputs(&build.output, scenario)?);
        let text = intel_hex(&loaded.firmware).map_err(|error| Error::file("write", hex.path(), error))?;
        Ok([(elf, loaded.elf), (hex, text.into_bytes())])
    };
    let results: Vec<Vec<_>> =
        selected.par_iter().map(|one| one.variants.par_iter().map(make).collect()).collect();
    let mut errors = Vec::new();
    let made =
        selected.iter().zip(results).flat_map(|(one, results)| sift(&one.variants, results, &mut errors));
    let made: Vec<_> = made.flatten().collect();

    let inputs: HashSet<_> = scenarios().flat_map(inputs).collect();
    let changes_input = |(output, contents): &&(Output, Vec<u8>)| {
        inputs.contains(&files::absolute(output.path()))
            && files::read(output.path()).is_ok_and(|old| old != *contents)
    };
    if let Some((output, _)) = made.iter().find(changes_input) {
        let problem =
            format!("{} is an input of a scenario, and would be overwritten", output.path().display());
        return Err(
            Error::input(problem).help("nothing was written; choose another folder with -o".to_owned())
        );
    }
    made.iter().try_for_each(|(output, contents)| output.write(contents))?;
    let paths: Vec<_> = made.iter().map(|(output, _)| output.path().to_owned()).collect();
    super::print_written(&paths, &errors, json)?;
    Ok(Outcome::of_errors(errors))
}

/// A variant's ELF and HEX files.
fn outputs(folder: &Path, scenario: &Scenario) -> Result<[Output; 2]> {
    let stem =
        scenario.title().replace(|letter: char| !letter.is_alphanumeric() && !"._".contains(letter), "-");
    let output = |extension, format| Output::new(&folder.join(format!("{stem}.{extension}")), format);
    Ok([output("elf", &Format::ELF)?, output("hex", &Format::HEX)?])
}

/// The files that a scenario reads which can be ELF or HEX.
fn inputs(scenario: &Scenario) -> impl Iterator<Item = PathBuf> {
    let names = scenario.keys.firmware.iter().chain(scenario.keys.data.values().flat_map(|data| &data.file));
    names.map(|name| files::absolute(&scenario.source.folder.join(name.get_ref())))
}

/// Flash, and then the EEPROM at its address in the ELF file, as `avr-objcopy -O ihex` lays them out.
fn intel_hex(firmware: &Firmware) -> std::result::Result<String, ihex::WriterError> {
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
