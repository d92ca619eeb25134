//! The `avrct` command line.

mod cli;

use std::process::ExitCode;

use avrct::render;
use avrct_analyzer::Error;
use avrct_analyzer::model::Report;
use clap::Parser;
use cli::arguments::{Cli, Command, Run};
use cli::trace::Trace;
use cli::{Outcome, print, tell};

const GATE_FAILED: u8 = 1;
const BAD_INPUT: u8 = 2;
const FIRMWARE_FAULT: u8 = 3;

fn main() -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(usage) => {
            if usage.use_stderr() && std::env::args_os().any(|argument| argument == "--json") {
                let message = usage.to_string();
                let message = message
                    .lines()
                    .take_while(|line| !line.is_empty())
                    .map(str::trim)
                    .collect::<Vec<_>>()
                    .join(" ");
                _ = print(&render::json(&Report::of_error(&Error::input(
                    message.trim_start_matches("error: "),
                ))));
            }
            usage.exit()
        }
    };
    let status = match cli::run(&cli) {
        Ok(Outcome { passed: true, .. }) => ExitCode::SUCCESS,
        Ok(Outcome { errors, .. }) => fail(&errors),
        Err(error) => {
            if cli.json {
                let report = Report::of_error(&error);
                _ = print(&match cli.command {
                    // It may follow JSON lines, so it has to be one.
                    Command::Trace(Trace::Show(_)) | Command::Run(Run { each: true, .. }) => {
                        format!("{}\n", serde_json::json!(report))
                    }
                    _ => render::json(&report),
                });
            }
            fail(&[error])
        }
    };
    avrct_analyzer::build::remove_spare_folder();
    status
}

/// Shows each error. The first decides the exit status, and with none it was a gate that failed.
fn fail(errors: &[Error]) -> ExitCode {
    errors.iter().for_each(|error| tell(&(render::error(&render::printable_error(error)) + "\n")));
    ExitCode::from(match errors.first() {
        None => GATE_FAILED,
        Some(Error::Input(_)) => BAD_INPUT,
        Some(Error::Fault(_)) => FIRMWARE_FAULT,
    })
}
