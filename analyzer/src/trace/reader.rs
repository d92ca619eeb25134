//! Reading a trace one event at a time, trusting nothing in it.

use std::fs::File;
use std::path::{Path, PathBuf};

use super::Note;
use super::blocks::{BlockReader, Flaw, VERSION};
use super::codec::{Decoder, Record};
use crate::base::text::{counted, thousands};
use crate::model::Listed;
use crate::model::event::{Event, Header, StepEnd};
use crate::{Error, Result};

/// More cycles in all than this are taken for damage, so that sums and differences cannot overflow.
const MAX_CYCLES: u64 = 1 << 60;
const NONSENSE: Flaw = Flaw::Damaged("a record makes no sense");

/// An open trace. It stands on one event of one step, or at that step's end.
pub struct Reader {
    path: PathBuf,
    blocks: BlockReader<File>,
    decoder: Decoder,
    /// What was run.
    pub header: Header,
    /// The instructions that have run so far, by [`Event::instruction`].
    pub listed: Vec<Listed>,
    /// The present event.
    pub event: Event,
    /// The step's events before it.
    pub index: u64,
    /// The step's cycles before it.
    pub cycle: u64,
    /// Present when the step has no more events.
    pub end: Option<StepEnd>,
    /// The steps that have been begun.
    steps: usize,
    earlier_cycles: u64,
}

impl Reader {
    /// Opens a file, before its first step.
    pub fn open(path: &Path) -> Result<Self> {
        let start = || {
            let mut blocks = BlockReader::new(File::open(path).map_err(Flaw::Unreadable)?)?;
            let mut decoder = Decoder::new(blocks.read()?).ok_or(NONSENSE)?;
            let Some(Record::Note(note)) = decoder.record(&mut Event::default(), &[]) else {
                return Err(NONSENSE);
            };
            match *note {
                Note::Header(header) if header.registers.iter().all(|one| (1..=4).contains(&one.bytes)) => {
                    Ok((blocks, decoder, header))
                }
                _ => Err(NONSENSE),
            }
        };
        let (blocks, decoder, header) = start().map_err(|flaw| explain(path, flaw, ""))?;
        Ok(Self {
            path: path.to_owned(),
            blocks,
            decoder,
            header,
            listed: Vec::new(),
            event: Event::default(),
            index: 0,
            cycle: 0,
            end: None,
            steps: 0,
            earlier_cycles: 0,
        })
    }

    /// The instruction of the present event.
    pub fn instruction(&self) -> &Listed {
        &self.listed[self.event.instruction]
    }

    /// The bytes of the file that have been read.
    pub fn bytes_read(&self) -> u64 {
        self.blocks.bytes
    }

    /// Goes to the first event of the next step, and gives that step's name, if there is one.
    pub fn next_step(&mut self) -> Result<Option<String>> {
        while self.steps > 0 && self.end.is_none() {
            self.advance()?;
        }
        let has_faulted = self.end.as_ref().is_some_and(|end| end.fault.is_some());
        let Some(name) = self.header.steps.get(self.steps).filter(|_| !has_faulted).cloned() else {
            return match self.blocks.is_at_end() {
                Ok(true) if self.decoder.is_empty() => Ok(None),
                Ok(_) => Err(explain(&self.path, Flaw::Damaged("something follows its end"), "")),
                Err(flaw) => Err(self.explain(flaw)),
            };
        };
        self.earlier_cycles += self.cycle;
        (self.steps, self.index, self.cycle, self.end) = (self.steps + 1, 0, 0, None);
        self.read_event(0).map_err(|flaw| self.explain(flaw))?;
        Ok(Some(name))
    }

    /// Goes to the step's next event, or to its end.
    pub fn advance(&mut self) -> Result<()> {
        if self.end.is_some() {
            return Ok(());
        }
        self.index += 1;
        self.cycle += self.event.cycles;
        self.read_event(self.event.depth.saturating_add(1)).map_err(|flaw| self.explain(flaw))
    }

    fn read_event(&mut self, max_depth: u32) -> std::result::Result<(), Flaw> {
        loop {
            while self.decoder.is_empty() {
                self.decoder = Decoder::new(self.blocks.read()?).ok_or(NONSENSE)?;
            }
            let Record::Note(note) =
                self.decoder.record(&mut self.event, &self.header.registers).ok_or(NONSENSE)?
            else {
                let is_sound = self.event.instruction < self.listed.len()
                    && self.event.depth <= max_depth
                    && self.event.cycles <= MAX_CYCLES - self.earlier_cycles - self.cycle;
                return if is_sound { Ok(()) } else { Err(NONSENSE) };
            };
            match *note {
                Note::Instruction(listed) => self.listed.push(listed),
                Note::StepEnd(end) if (end.instructions, end.cycles) == (self.index, self.cycle) => {
                    self.end = Some(end);
                    return Ok(());
                }
                _ => return Err(NONSENSE),
            }
        }
    }

    #[cold]
    fn explain(&self, flaw: Flaw) -> Error {
        let place = self.header.steps.get(self.steps.wrapping_sub(1)).map(|step| {
            let (events, cycle) = (counted(self.index, "instruction"), thousands(self.cycle));
            format!("; it is whole for {events} of step `{step}`, up to cycle {cycle}")
        });
        explain(&self.path, flaw, &place.unwrap_or_default())
    }
}

fn explain(path: &Path, flaw: Flaw, place: &str) -> Error {
    let (problem, advice) = match flaw {
        Flaw::Unreadable(error) => return Error::file("read", path, error),
        Flaw::NotATrace => ("is not a trace".to_owned(), "`avrct trace record` makes one"),
        Flaw::Newer(version) => (
            format!("is a trace of version {version}, and this avrct reads up to version {VERSION}"),
            "use a newer avrct",
        ),
        Flaw::Truncated => (format!("is truncated{place}"), "record or copy it again"),
        Flaw::Damaged(cause) => (format!("is damaged: {cause}{place}"), "record or copy it again"),
    };
    Error::input(format!("{} {problem}", path.display())).help(advice.to_owned())
}
