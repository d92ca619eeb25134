//! Standard output and standard error.

use std::io::{self, Write};

use avrct::render;
use avrct_analyzer::{Error, Result};

/// Writes results.
pub fn print(text: &str) -> Result<()> {
    let mut output = anstream::stdout().lock();
    output
        .write_all(render::for_terminal(text).as_bytes())
        .and_then(|()| output.flush())
        .or_else(output_failed)
}

/// Writes results as they are made. They must hold nothing that can steer a terminal.
pub fn print_with(fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut output = io::BufWriter::with_capacity(1 << 16, io::stdout().lock());
    fill(&mut output).and_then(|()| output.flush()).or_else(output_failed)
}

/// Writes to standard error.
pub fn tell(text: &str) {
    _ = anstream::stderr().write_all(render::for_terminal(text).as_bytes());
}

/// Says that cycles are an estimate, beside results whose format has no place for that.
pub fn note_estimate(estimate: Option<&str>) {
    if let Some(estimate) = estimate {
        tell(&format!("note: {}\n", render::printable(estimate)));
    }
}

/// A reader that has left, as `head` does, is no error.
pub fn output_failed(error: io::Error) -> Result<()> {
    match error.kind() {
        io::ErrorKind::BrokenPipe => Ok(()),
        _ => Err(Error::input(format!("cannot write the results: {error}"))),
    }
}
