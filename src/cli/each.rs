//! `run --each`: a JSON line for each run and step, written as the runs end.

use std::io::{self, BufWriter, Stdout, Write};
use std::sync::{Mutex, PoisonError};

use avrct::api::Listener;
use avrct::render;
use avrct_analyzer::Result;
use avrct_analyzer::model::StepRun;

use super::progress::Progress;

/// After the first error nothing more is written. The runs go on, since the exit status is about all of them.
pub struct Lines(Mutex<io::Result<BufWriter<Stdout>>>);

impl Lines {
    pub fn new() -> Self {
        Self(Mutex::new(Ok(BufWriter::with_capacity(1 << 16, io::stdout()))))
    }

    pub fn finish(self) -> Result<()> {
        let output = self.0.into_inner().unwrap_or_else(PoisonError::into_inner);
        output.and_then(|mut output| output.flush()).or_else(super::output_failed)
    }
}

impl Listener for Lines {
    fn note(&self, text: &str) {
        Progress::labelled("Running").note(text);
    }

    fn step_ran(&self, step: &StepRun) {
        let mut output = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Ok(writer) = &mut *output
            && let Err(error) = render::write_json_line(writer, step)
        {
            *output = Err(error);
        }
    }
}
