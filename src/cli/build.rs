//! `build`: a scenario's firmware as files, for a debugger or a real chip.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use avrct::api;
use avrct_analyzer::base::files;
use avrct_analyzer::plan::Overrides;
use avrct_analyzer::scenario::Scenario;
use avrct_analyzer::{Error, Result};

use super::Outcome;
use super::arguments::Build;
use super::output::{Format, Output};
use super::progress::Progress;

pub fn run(build: &Build, json: bool) -> Result<Outcome> {
    let selected = api::select(&build.choice.selection(), &Progress::labelled("building"))?;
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
    let overrides = Overrides { device: build.choice.device.clone(), ..Overrides::default() };
    let (images, errors) = api::images(&selected, &overrides);
    let mut made = Vec::new();
    for image in images {
        made.extend(
            outputs(&build.output, image.scenario)?.into_iter().zip([image.elf, image.hex.into_bytes()]),
        );
    }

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
