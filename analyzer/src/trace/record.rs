//! Recording one run: a plain run first, for its length and its faults, and then one under the proof.

use std::io::{self, Write};
use std::ops::Range;

use avrct_sim::Target;

use super::Note;
use super::writer::Writer;
use crate::base::files;
use crate::base::text::require_known;
use crate::engine::taint::trace::Tap;
use crate::engine::taint::{TaintContext, trace};
use crate::model::event::{Event, Header, StepEnd};
use crate::plan::{Inputs, Plan};
use crate::run::Listing;
use crate::{Error, Result};

/// A run that is ready to be recorded.
pub struct Recorder<'a> {
    plan: &'a Plan,
    taint: TaintContext,
    inputs: Inputs,
    header: Header,
    /// Up to the last that is recorded, or the one that faults.
    steps: Vec<PlainStep>,
}

/// A step of the plain run.
struct PlainStep {
    is_recorded: bool,
    cycles: Range<u64>,
    counted_cycles: Result<u64>,
}

/// What was written.
pub struct Recording {
    /// Each recorded step's name and end.
    pub steps: Vec<(String, StepEnd)>,
    /// The size of the file.
    pub bytes: u64,
    /// The fault at which the trace ends.
    pub fault: Option<Error>,
}

impl<'a> Recorder<'a> {
    /// Prepares one run, numbered from 0. It records the steps in `wanted`, or all if that is empty.
    pub fn new(plan: &'a Plan, run: u64, wanted: &[String]) -> Result<Self> {
        let names = || plan.steps.iter().map(|step| step.name.as_str());
        require_known(wanted, names(), &format!("{} has no step", plan.scenario.title()))?;
        let is_wanted = |name: &str| wanted.is_empty() || wanted.iter().any(|wanted| wanted == name);
        let needed = plan.steps.iter().rposition(|step| is_wanted(&step.name)).map_or(0, |last| last + 1);

        let inputs = plan.inputs(run);
        let (mut plain, mut machine) = plan.start(&inputs);
        let mut steps = Vec::new();
        for (index, name) in names().enumerate().take(needed) {
            let (began, is_recorded) = (machine.cycle(), is_wanted(name));
            let counted_cycles = match plain.step(&mut machine, index) {
                Err(error) if !is_recorded || !matches!(error, Error::Fault(_)) => return Err(error),
                outcome => outcome.map(|outcome| outcome.cycles),
            };
            let has_faulted = counted_cycles.is_err();
            steps.push(PlainStep { is_recorded, cycles: began..machine.cycle(), counted_cycles });
            if has_faulted {
                break;
            }
        }
        let header = Header {
            scenario: plan.scenario.name.clone(),
            variant: plan.scenario.variant.clone(),
            device: plan.device.name.to_owned(),
            estimate: plan.device.estimate().map(str::to_owned),
            firmware: hex::encode(files::digest([&plan.firmware.image])),
            seed: plan.seed,
            run: run + 1,
            set: inputs.iter().map(|(&key, bytes)| (plan.key_name(key), hex::encode(bytes))).collect(),
            registers: trace::registers(plan),
            steps: names().filter(|name| is_wanted(name)).map(str::to_owned).collect(),
        };
        Ok(Self { plan, taint: TaintContext::new(plan)?, inputs, header, steps })
    }

    /// The cycles that recording has to go through.
    pub fn cycles(&self) -> u64 {
        self.steps.iter().map(|step| step.cycles.end - step.cycles.start).sum()
    }

    /// Writes the trace, and tells `progress` the cycles so far.
    pub fn write(&self, output: impl Write, progress: &mut dyn FnMut(u64)) -> io::Result<Recording> {
        let mut sink = FileSink {
            recorder: self,
            writer: Writer::new(output, self.header.clone())?,
            outcome: Ok(()),
            listing: Listing::new(self.plan),
            step: 0,
            cycle: self.steps[0].cycles.start,
            events: 0,
            ends: Vec::new(),
            progress,
        };
        let fault = self.steps.last().and_then(|step| step.counted_cycles.clone().err());
        if let Err(met) = trace::run(self.plan, &self.taint, &self.inputs, &mut sink) {
            if fault.is_none() || sink.step + 1 < self.steps.len() {
                sink.fail(&met.to_string());
            }
            sink.end_step();
        }
        sink.outcome?;
        let steps = self.header.steps.iter().cloned().zip(sink.ends).collect();
        Ok(Recording { steps, bytes: sink.writer.finish()?, fault })
    }
}

struct FileSink<'a, W> {
    recorder: &'a Recorder<'a>,
    writer: Writer<W>,
    /// The first failure, after which nothing more is written.
    outcome: io::Result<()>,
    listing: Listing<'a>,
    step: usize,
    /// The cycle on which the last event ended.
    cycle: u64,
    /// The step's events so far.
    events: u64,
    ends: Vec<StepEnd>,
    progress: &'a mut dyn FnMut(u64),
}

impl<W: Write> FileSink<'_, W> {
    fn write(&mut self, write: impl FnOnce(&mut Writer<W>) -> io::Result<()>) {
        if self.outcome.is_ok() {
            self.outcome = write(&mut self.writer);
        }
    }

    fn fail(&mut self, cause: &str) {
        self.write(|_| Err(io::Error::other(format!("internal error: the trace left the run: {cause}"))));
    }
}

impl<W: Write> Tap for FileSink<'_, W> {
    fn wants_more(&self, cycle: u64) -> bool {
        // This stops it just before an instruction that faults, which the proof need not survive.
        self.outcome.is_ok() && cycle < self.recorder.steps[self.step].cycles.end
    }

    fn take(&mut self, pc: u32, cycle: u64, event: &mut Event) {
        event.cycles = cycle - std::mem::replace(&mut self.cycle, cycle);
        (self.progress)(cycle - self.recorder.steps[0].cycles.start);
        if !self.recorder.steps[self.step].is_recorded {
            return;
        }
        let known = self.listing.listed.len();
        event.instruction = self.listing.number(pc);
        if event.instruction == known {
            let note = Note::Instruction(self.listing.listed[known].clone());
            self.write(|writer| writer.note(&note));
        }
        self.write(|writer| writer.event(event));
        self.events += 1;
    }

    fn end_step(&mut self) -> bool {
        let step = &self.recorder.steps[self.step];
        if step.counted_cycles.is_ok() && self.cycle != step.cycles.end {
            self.fail("their cycles differ");
        }
        if step.is_recorded {
            let end = StepEnd {
                instructions: std::mem::take(&mut self.events),
                cycles: self.cycle - step.cycles.start,
                counted_cycles: step.counted_cycles.as_ref().ok().copied(),
                fault: step.counted_cycles.as_ref().err().map(Error::to_string),
            };
            self.write(|writer| writer.note(&Note::StepEnd(end.clone())));
            self.ends.push(end);
        }
        self.step += 1;
        self.outcome.is_ok() && self.step < self.recorder.steps.len()
    }
}
