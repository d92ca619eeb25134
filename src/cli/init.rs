//! `init`: writing a new project.

use std::io::Write;
use std::path::PathBuf;

use avrct::api::{ProjectFiles, new_project};
use avrct_analyzer::base::files;
use avrct_analyzer::base::text::shell_path;
use avrct_analyzer::{Error, Result};

use super::arguments::folder_parser;

#[derive(clap::Args)]
pub struct Init {
    /// A built-in scenario to copy, with its sources
    pub name: Option<String>,
    /// The folder to write into
    #[arg(short, long, value_name = "DIR", value_parser = folder_parser(), default_value = ".")]
    pub output: PathBuf,
}

pub fn run(init: &Init, json: bool) -> Result<()> {
    let (scenario, project) = new_project(init.name.as_deref())?;
    let project: ProjectFiles =
        project.into_iter().map(|(path, contents)| (init.output.join(path), contents)).collect();
    let is_taken = |(path, contents): &(&PathBuf, &Vec<u8>)| {
        path.symlink_metadata().is_ok() && files::read(path).ok().as_ref() != Some(*contents)
    };
    if let Some((path, _)) = project.iter().find(is_taken) {
        let advice = "nothing was written; choose another folder with -o".to_owned();
        return Err(Error::input(format!("{} exists, and would be overwritten", path.display())).help(advice));
    }
    project.iter().try_for_each(|(path, contents)| files::write(path, contents))?;
    super::print_written(&project.into_keys().collect::<Vec<_>>(), &[], json)?;
    let scenario = init.output.join(scenario);
    _ = writeln!(
        std::io::stderr(),
        "Next: avrct check {}",
        shell_path(&scenario.strip_prefix(".").unwrap_or(&scenario).to_string_lossy())
    );
    Ok(())
}
