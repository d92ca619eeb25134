//! `trace show`: the chosen events of a trace.

use std::io::{self, BufWriter, Write};
use std::ops::Range;
use std::path::PathBuf;

use avrct_analyzer::base::text::require_known;
use avrct_analyzer::model::Listed;
use avrct_analyzer::scenario::value::parse_integer;
use avrct_analyzer::trace::Reader;
use avrct_analyzer::{Error, Result};
use clap::Args;

use avrct::render::events::{EventFormat, Printer};

#[derive(Args)]
pub struct Show {
    /// A trace
    file: PathBuf,
    /// Show only this step; may be repeated
    #[arg(long = "step", value_name = "NAME")]
    steps: Vec<String>,
    /// Show only this function, wherever it was inlined too; may be repeated
    #[arg(long = "function", value_name = "NAME")]
    functions: Vec<String>,
    /// Also show what those functions call
    #[arg(long, requires = "functions")]
    callees: bool,
    /// Show only what begins on these cycles of its step: FROM..END, FROM..=LAST, FROM.. or ..END
    #[arg(long, value_name = "RANGE", value_parser = parse_range)]
    cycles: Option<Range<u64>>,
    /// How to print each instruction; --json means jsonl
    #[arg(long, value_enum, default_value_t, conflicts_with = "json")]
    format: EventFormat,
}

pub fn run(show: &Show, json: bool) -> Result<()> {
    let mut reader = Reader::open(&show.file)?;
    let (file, steps) = (show.file.display(), reader.header.steps.iter().map(String::as_str));
    require_known(&show.steps, steps, &format!("{file} has no step"))?;
    let mut output = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    let format = if json { EventFormat::Jsonl } else { show.format };
    crate::cli::note_estimate(reader.header.estimate.as_deref().filter(|_| format != EventFormat::Text));
    let mut printer = Printer::new(format, &mut output);
    let printed = show.print(&mut reader, &mut printer);
    // What comes before a flaw in the file is still worth having.
    let flushed = output.flush();
    match printed.and(flushed.map_err(Stopped::Output)) {
        Ok(()) => {
            let functions = reader.listed.iter().flat_map(|listed| listed.functions());
            require_known(&show.functions, functions, &format!("nothing in {file} ran in a function"))
        }
        Err(Stopped::Input(error)) => Err(error),
        Err(Stopped::Output(error)) => crate::cli::output_failed(error),
    }
}

enum Stopped {
    Input(Error),
    Output(io::Error),
}

impl From<Error> for Stopped {
    fn from(error: Error) -> Self {
        Self::Input(error)
    }
}

impl From<io::Error> for Stopped {
    fn from(error: io::Error) -> Self {
        Self::Output(error)
    }
}

/// Whether an instruction is in a chosen function, and how it got there.
#[derive(Clone, Copy)]
enum Choice {
    Function,
    Inlined,
    No,
}

impl Show {
    fn choice(&self, listed: &Listed) -> Choice {
        if self.functions.is_empty() || self.functions.contains(&listed.function) {
            Choice::Function
        } else if listed.is_in_any(&self.functions) {
            Choice::Inlined
        } else {
            Choice::No
        }
    }

    /// Reads to the end whatever is chosen, since only that shows that the file is whole.
    fn print(
        &self,
        reader: &mut Reader,
        printer: &mut Printer<impl Write>,
    ) -> std::result::Result<(), Stopped> {
        printer.begin(&reader.header)?;
        let mut choices = Vec::new();
        while let Some(step) = reader.next_step()? {
            if !self.steps.is_empty() && !self.steps.contains(&step) {
                continue;
            }
            printer.begin_step(&step)?;
            // While a chosen function is running: the least depth of what it calls.
            let mut callees: Option<u32> = None;
            while reader.end.is_none() {
                choices.extend(reader.listed[choices.len()..].iter().map(|listed| self.choice(listed)));
                let (depth, choice) = (reader.event.depth, choices[reader.event.instruction]);
                callees = callees.filter(|&least| self.callees && least <= depth).or(match choice {
                    // A tail call keeps the depth.
                    Choice::Function => Some(depth),
                    Choice::Inlined => Some(depth.saturating_add(1)),
                    Choice::No => None,
                });
                if callees.is_some()
                    && self.cycles.as_ref().is_none_or(|cycles| cycles.contains(&reader.cycle))
                {
                    printer.event(reader)?;
                }
                reader.advance()?;
            }
            reader.end.iter().try_for_each(|end| printer.end_step(end))?;
        }
        Ok(())
    }
}

pub fn parse_range(text: &str) -> std::result::Result<Range<u64>, &'static str> {
    let bound = |text: &str, open: u64| match text.trim() {
        "" => Some(open),
        // The tool's own output has thousands separators.
        text => parse_integer(&text.replace(',', ""))?.try_into().ok(),
    };
    let range = text.split_once("..").and_then(|(from, end)| {
        let end = match end.strip_prefix('=') {
            Some(last) => bound(last, u64::MAX)?.saturating_add(1),
            None => bound(end, u64::MAX)?,
        };
        Some(bound(from, 0)?..end)
    });
    match range {
        None => Err("write FROM..END, FROM..=LAST, FROM.. or ..END"),
        Some(range) if range.is_empty() => Err("the range holds no cycle"),
        Some(range) => Ok(range),
    }
}
