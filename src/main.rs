//! The `avrct` command line.

mod builtin;
mod cli;
mod commands;
mod progress;
mod render;

use std::io::{self, Write};
use std::process::ExitCode;

use avrct_analyzer::model::Report;
use avrct_analyzer::{Error, Result};
use clap::Parser;
use cli::Command;
use commands::Outcome;
use commands::trace::Trace;

const GATE_FAILED: u8 = 1;
const BAD_INPUT: u8 = 2;
const FIRMWARE_FAULT: u8 = 3;

fn main() -> ExitCode {
    let cli = match cli::Cli::try_parse() {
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
    let status = match commands::run(&cli) {
        Ok(Outcome { passed: true, .. }) => ExitCode::SUCCESS,
        Ok(Outcome { errors, .. }) => fail(&errors),
        Err(error) => {
            if cli.json {
                let report = Report::of_error(&error);
                _ = print(&match cli.command {
                    // It may follow JSON lines, so it has to be one.
                    Command::Trace(Trace::Show(_)) => format!("{}\n", serde_json::json!(report)),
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

/// Writes results.
fn print(text: &str) -> Result<()> {
    let mut output = anstream::stdout().lock();
    output
        .write_all(render::for_terminal(text).as_bytes())
        .and_then(|()| output.flush())
        .or_else(output_failed)
}

/// Writes results as they are made. They must hold nothing that can steer a terminal.
fn print_with(fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut output = io::BufWriter::with_capacity(1 << 16, io::stdout().lock());
    fill(&mut output).and_then(|()| output.flush()).or_else(output_failed)
}

/// Writes to standard error.
fn tell(text: &str) {
    _ = anstream::stderr().write_all(render::for_terminal(text).as_bytes());
}

/// Says that cycles are an estimate, beside results whose format has no place for that.
fn note_estimate(estimate: Option<&str>) {
    if let Some(estimate) = estimate {
        tell(&format!("note: {}\n", render::printable(estimate)));
    }
}

/// A reader that has left, as `head` does, is no error.
fn output_failed(error: io::Error) -> Result<()> {
    match error.kind() {
        io::ErrorKind::BrokenPipe => Ok(()),
        _ => Err(Error::input(format!("cannot write the results: {error}"))),
    }
}
