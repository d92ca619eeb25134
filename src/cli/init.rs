//! `init`: writing a new project, or a file to add to one.

use std::io::Write;
use std::path::PathBuf;

use avrct::api::{ProjectFiles, new_project};
use avrct_analyzer::base::files;
use avrct_analyzer::base::text::shell_path;
use avrct_analyzer::build::{HELPERS, HELPERS_FILE, RUST_MARKERS};
use avrct_analyzer::{Error, Result};

use super::arguments::folder_parser;

#[derive(clap::Args)]
pub struct Init {
    /// A built-in scenario to copy, with its sources
    pub name: Option<String>,
    /// Write only avrct-helpers.S: constant-time replacements for libgcc's multiplication helpers
    #[arg(long, conflicts_with_all = ["name", "rust"])]
    pub helpers: bool,
    /// Write only avrct.rs: the declassification markers for Rust
    #[arg(long, conflicts_with = "name")]
    pub rust: bool,
    /// The folder to write into
    #[arg(short, long, value_name = "DIR", value_parser = folder_parser(), default_value = ".")]
    pub output: PathBuf,
}

impl Init {
    /// The files to write, and what to do with them.
    fn files(&self) -> Result<(ProjectFiles, String)> {
        let shown = |name: &str| {
            let path = self.output.join(name);
            shell_path(&path.strip_prefix(".").unwrap_or(&path).to_string_lossy())
        };
        let only = |name: &str, text: &str| ProjectFiles::from([(name.into(), text.into())]);
        Ok(if self.helpers {
            (
                only(HELPERS_FILE, HELPERS),
                format!("add {} to the sources that avr-gcc builds", shown(HELPERS_FILE)),
            )
        } else if self.rust {
            (
                only("avrct.rs", RUST_MARKERS),
                "add `#[macro_use] mod avrct;` to the top of your crate".to_owned(),
            )
        } else {
            let (scenario, project) = new_project(self.name.as_deref())?;
            (project, format!("avrct check {}", shown(&scenario)))
        })
    }
}

pub fn run(init: &Init, json: bool) -> Result<()> {
    let (project, next) = init.files()?;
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
    _ = writeln!(std::io::stderr(), "Next: {next}");
    Ok(())
}
