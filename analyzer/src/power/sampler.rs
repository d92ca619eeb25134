//! Running one step an instruction at a time, and showing each one's effects to a probe.

use std::ops::Range;

use avrct_sim::avr::{Machine, Upcoming};
use avrct_sim::{Chip, Fault, FaultKind, Retired, Stop, Target};

use super::Sampling;
use super::leakage::{Cause, Event, Operands, Remains};
use super::window::{Follower, Window};
use crate::base::text::thousands;
use crate::code::describe_fault;
use crate::plan::{Inputs, Plan};
use crate::run::Run;
use crate::{Error, Result};

/// Watches the sampled step.
pub(super) trait Probe {
    /// The step's call has begun.
    fn begin(&mut self, _: &Machine) {}

    /// The cycles in `kept` are samples, from number `sample` on. Events outside the window have none.
    fn see(&mut self, event: &Event, remains: &mut Remains, kept: Range<u64>, sample: usize);
}

/// Only counts.
impl Probe for () {
    #[inline(always)]
    fn see(&mut self, _: &Event, _: &mut Remains, _: Range<u64>, _: usize) {}
}

/// Bytes that replace some of an entry's just before a step.
#[derive(Clone)]
pub(super) struct Patch {
    pub step: usize,
    pub entry: usize,
    /// Each with its offset.
    pub bytes: Vec<(usize, u8)>,
}

/// All that one trace depends on.
pub(super) struct Stimulus {
    pub inputs: Inputs,
    pub patches: Vec<Patch>,
}

impl From<Inputs> for Stimulus {
    fn from(inputs: Inputs) -> Self {
        Self { inputs, patches: Vec::new() }
    }
}

impl Stimulus {
    /// Runs the earlier steps, and gives this one its inputs.
    pub fn run_up_to<'a>(&'a self, plan: &'a Plan, step: usize) -> Result<(Run<'a>, Chip)> {
        let (mut run, mut chip) = plan.start(&self.inputs);
        for index in 0..=step {
            run.apply_inputs(&mut chip, Some(index));
            for patch in self.patches.iter().filter(|patch| patch.step == index) {
                let whole = plan.whole(patch.entry);
                let ((space, address), mut bytes) =
                    (plan.address_of(&whole), plan.read(&chip, &whole).to_vec());
                patch.bytes.iter().for_each(|&(offset, byte)| bytes[offset] = byte);
                chip.write(space, address, &bytes);
            }
            if index < step {
                let limit = chip.cycle().saturating_add(plan.cycle_limit);
                let ended =
                    run.call_with(&mut chip, index, |run, chip| run.finish_call(chip, &mut (), limit));
                ended.map_err(|fault| explain(plan, index, &chip, &fault))?;
            }
        }
        Ok((run, chip))
    }
}

fn explain(plan: &Plan, step: usize, chip: &Chip, fault: &Fault) -> Error {
    let context = format!("{}: step `{}` faulted", plan.scenario.title(), plan.steps[step].name);
    describe_fault(&plan.scenario.source.folder, &plan.firmware, chip, &context, fault, Vec::new())
}

/// What all traces of one step share.
pub(super) struct Sampler<'a> {
    pub plan: &'a Plan,
    pub step: usize,
    pub sampling: &'a Sampling,
    window: Window,
    /// For each word of the program.
    operands: Vec<Operands>,
}

impl<'a> Sampler<'a> {
    pub fn new(plan: &'a Plan, step: usize, sampling: &'a Sampling) -> Result<Self> {
        let machine = require_avr(plan)?;
        let instructions = (0..).step_by(2).map_while(|address| machine.instruction_at(address));
        let operands = instructions.map(Operands::of).collect();
        Ok(Self { plan, step, sampling, window: Window::new(plan, sampling)?, operands })
    }

    pub fn step_name(&self) -> &str {
        &self.plan.steps[self.step].name
    }

    /// The samples of a first trace, found as quickly as can be. Any fault is explained as `run` would.
    pub fn first_length(&self, stimulus: &Stimulus) -> Result<usize> {
        let (mut run, mut chip) = self.plan.start(&stimulus.inputs);
        let mut cycles = 0;
        for index in 0..=self.step {
            let start = chip.cycle();
            run.step(&mut chip, index)?;
            cycles = chip.cycle() - start;
        }
        let kept = self.window.cut(&(0..cycles));
        if self.window.has_function() && !kept.is_empty() {
            return self.sample(stimulus, usize::MAX, &mut ());
        }
        Ok((kept.end - kept.start) as usize)
    }

    pub fn empty_window(&self) -> Error {
        let Sampling { cycles, function, .. } = self.sampling;
        let function = function.iter().map(|name| format!(" in `{name}`"));
        let cycles = cycles.iter().map(|cycles| format!(" from cycle {} on", thousands(cycles.start)));
        let window: String = function.chain(cycles).collect();
        Error::input(format!("the window is empty: step `{}` spends no time{window}", self.step_name()))
            .help("`avrct profile` shows where its cycles go".to_owned())
    }

    /// Gives the number of samples. Once that passes `most`, the run ends and the probe sees no more.
    pub fn sample(&self, stimulus: &Stimulus, most: usize, probe: &mut impl Probe) -> Result<usize> {
        let (run, chip) = stimulus.run_up_to(self.plan, self.step)?;
        self.sample_from(run, chip, most, probe)
    }

    /// [`Self::sample`], for a chip that stands before the step.
    pub fn sample_from(
        &self,
        mut run: Run,
        mut chip: Chip,
        most: usize,
        probe: &mut impl Probe,
    ) -> Result<usize> {
        let machine = chip.avr_mut().expect("a sampler is made only for an AVR");
        let ended = run.call_with(machine, self.step, |run, machine| self.follow(run, machine, most, probe));
        ended.map(|(samples, _)| samples).map_err(|fault| explain(self.plan, self.step, &chip, &fault))
    }

    fn follow(
        &self,
        run: &mut Run,
        machine: &mut Machine,
        most: usize,
        probe: &mut impl Probe,
    ) -> std::result::Result<usize, Fault> {
        let mut walk = Walk {
            window: &self.window,
            follower: self.window.follower(&self.plan.firmware.functions, machine),
            remains: Remains::new(&machine.cpu),
            origin: machine.cycle(),
            cycle: 0,
            samples: 0,
            most,
        };
        probe.begin(machine);
        machine.start_accesses();
        while walk.cycle < self.window.cycles.end && walk.samples <= most {
            match machine.upcoming()? {
                Upcoming::Stop(Stop::Returned) => break,
                _ if walk.cycle >= self.plan.cycle_limit => {
                    return Err(Fault { pc: machine.pc(), kind: FaultKind::CycleLimit });
                }
                Upcoming::Instruction(instruction) => {
                    let operands = self.operands[machine.pc() as usize / 2].before(instruction, &machine.cpu);
                    let retired = machine.run_instruction()?;
                    walk.show(machine, probe, Cause::Instruction(instruction), operands, retired);
                }
                Upcoming::Interrupt => {
                    let retired = machine.enter_interrupt()?;
                    walk.show(machine, probe, Cause::Interrupt, Operands::default(), retired);
                }
                Upcoming::Stop(Stop::Trap) => {
                    let call = run.call_stub(machine)?;
                    walk.show(machine, probe, Cause::Stub(call.filled), Operands::OF_STUB, call.retired);
                }
            }
        }
        Ok(walk.samples)
    }
}

/// How far one trace has come.
struct Walk<'a> {
    window: &'a Window,
    follower: Option<Follower<'a>>,
    remains: Remains,
    /// The machine's cycle when the step began.
    origin: u64,
    cycle: u64,
    samples: usize,
    most: usize,
}

impl Walk<'_> {
    #[inline(always)]
    fn show(
        &mut self,
        machine: &mut Machine,
        probe: &mut impl Probe,
        cause: Cause,
        operands: Operands,
        retired: Retired,
    ) {
        let (cycles, sample) = (self.cycle..retired.cycle - self.origin, self.samples);
        let is_kept = self.follower.as_mut().is_none_or(|follower| follower.admits(retired));
        let kept = if is_kept { self.window.cut(&cycles) } else { 0..0 };
        (self.cycle, self.samples) = (cycles.end, sample + (kept.end - kept.start) as usize);
        if self.samples <= self.most {
            let (device, registers, accesses) =
                (machine.device(), &machine.cpu.registers, machine.recorded_accesses());
            let event = Event { device, cause, retired, cycles, operands, registers, accesses };
            probe.see(&event, &mut self.remains, kept, sample);
        }
        machine.clear_accesses();
    }
}

pub(super) fn require_avr(plan: &Plan) -> Result<&Machine> {
    let refusal =
        || Error::input(format!("there is a power model only for the AVR, not the {}", plan.device.name));
    plan.booted().avr().ok_or_else(refusal)
}
