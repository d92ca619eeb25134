//! Running a plan: writing the entries, calling each step, and copying its results.

mod audit;
mod breakdown;
mod coverage;
mod diagnose;
mod disassembly;
pub mod exec;
mod listing;

use avrct_sim::{Caveat, Chip, Fault, FaultKind, Observer, Retired, Space, Stop, Target};
use rand_chacha::ChaCha8Rng;

use crate::base::text::thousands;
use crate::code::describe_fault;
use crate::code::profile::Profiler;
use crate::model::FunctionCycles;
use crate::plan::{Contents, Input, Inputs, Key, Passed, Plan, Step, generator, random_bytes};
use crate::scenario::value::IntType;
use crate::{Error, Result};
pub use breakdown::breakdown;
pub(crate) use coverage::Counts;
use diagnose::Clobbers;
pub(crate) use disassembly::Disassembly;
pub(crate) use listing::Listing;

/// The part of a run that lies outside the machine, which the caller keeps so that it can fork it.
#[derive(Clone)]
pub struct Run<'a> {
    plan: &'a Plan,
    inputs: &'a Inputs,
    /// One for each stub.
    streams: Vec<ChaCha8Rng>,
}

/// What one step of one run cost.
pub struct StepOutcome {
    /// See the manual for what counts.
    pub cycles: u64,
    /// The deepest stack, the return address included.
    pub stack_bytes: u32,
    /// The profile.
    pub functions: Vec<FunctionCycles>,
    /// See [`Target::caveats`].
    pub caveats: Vec<Caveat>,
}

/// A machine, or something that holds one and follows it through a step.
pub trait HasMachine {
    /// The machine's type.
    type Machine: Target;

    /// The machine.
    fn machine_mut(&mut self) -> &mut Self::Machine;
}

impl<T: Target> HasMachine for T {
    type Machine = T;

    fn machine_mut(&mut self) -> &mut T {
        self
    }
}

/// A fault, and the calls that led to it, innermost first.
struct Crash(Fault, Vec<u32>);

impl From<Fault> for Crash {
    fn from(fault: Fault) -> Self {
        Self(fault, Vec::new())
    }
}

/// What a stub did.
pub(crate) struct StubCall {
    /// An index into the stubs.
    pub stub: usize,
    /// The SRAM that it filled.
    pub filled: std::ops::Range<u32>,
    /// Its return instruction.
    pub retired: Retired,
}

impl Plan {
    /// The machine after every step up to `last`, unless one of them faults.
    pub(crate) fn machine_after(&self, inputs: &Inputs, last: usize) -> Option<Chip> {
        let (mut run, mut machine) = self.start(inputs);
        (0..=last).try_for_each(|step| run.observe_step(&mut machine, step, &mut ()).map(drop)).ok()?;
        Some(machine)
    }

    /// Starts a run: a fresh machine with every entry's first contents.
    pub fn start<'r>(&'r self, inputs: &'r Inputs) -> (Run<'r>, Chip) {
        let mut machine = self.booted().clone();
        for entry in &self.entries {
            if let Contents::Given(bytes) = &entry.contents {
                machine.write(entry.space, entry.address, bytes);
            }
            for field in entry.fields().iter().filter(|field| field.pointer) {
                let pointer = self.pointer(field.entry, self.entries[field.entry].address);
                machine.write(entry.space, entry.address + field.offset, &pointer);
            }
        }
        let mut run = Run { plan: self, inputs, streams: vec![generator(&[]); self.stubs.len()] };
        run.apply_inputs(&mut machine, None);
        (run, machine)
    }
}

impl<'a> Run<'a> {
    /// The inputs that get a value just before `step`, or at the start.
    pub(crate) fn inputs_at(&self, step: Option<usize>) -> impl Iterator<Item = (Input, &'a [u8])> + use<'a> {
        self.inputs
            .iter()
            .filter(move |(key, _)| key.step == step)
            .map(|(&Key { input, .. }, bytes)| (input, &bytes[..]))
    }

    pub(crate) fn apply_inputs(&mut self, target: &mut impl Target, step: Option<usize>) {
        for (input, bytes) in self.inputs_at(step) {
            match input {
                Input::Entry(index) => {
                    target.write(self.plan.entries[index].space, self.plan.entries[index].address, bytes)
                }
                Input::Stub(index) => self.streams[index] = generator(&[bytes]),
                Input::Noise => target
                    .seed_noise(random_bytes(&mut generator(&[bytes]), 16).try_into().unwrap_or_default()),
            }
        }
    }

    /// Where each stub's stream stands.
    pub(crate) fn streams(&mut self) -> &mut Vec<ChaCha8Rng> {
        &mut self.streams
    }

    /// Whether each public stub would give both runs the same bytes next.
    pub(crate) fn has_same_public_streams(&self, other: &Run) -> bool {
        self.plan
            .stubs
            .iter()
            .zip(self.streams.iter().zip(&other.streams))
            .all(|(stub, (a, b))| stub.secret || a == b)
    }

    /// The bytes of each of a step's arguments.
    pub(crate) fn arguments(&self, target: &impl Target, step: &Step) -> Vec<Vec<u8>> {
        let bytes = |argument: &Passed| match argument {
            Passed::Literal(bytes) => bytes.clone(),
            Passed::Pointer { entry, address } => self.plan.pointer(*entry, *address),
            Passed::Contents(entry) => self.plan.read(target, &self.plan.whole(*entry)).to_vec(),
            Passed::Extended(entry) => {
                let bytes = self.plan.read(target, &self.plan.whole(*entry));
                (IntType { size: bytes.len(), signed: true }.decode(bytes) as i32).to_le_bytes().into()
            }
        };
        step.arguments.iter().map(bytes).collect()
    }

    /// Drives one step: gives its inputs their values, begins the call, lets `body` run the function
    /// until it returns, makes the copies and ends the call. Also gives the stack that the call used.
    pub fn step_with<H: HasMachine, T, E: From<Fault>>(
        &mut self,
        holder: &mut H,
        index: usize,
        body: impl FnOnce(&mut Self, &mut H) -> std::result::Result<T, E>,
    ) -> std::result::Result<(T, u32), E> {
        self.apply_inputs(holder.machine_mut(), Some(index));
        self.call_with(holder, index, body)
    }

    /// [`Self::step_with`], for a machine that has the step's inputs already.
    pub(crate) fn call_with<H: HasMachine, T, E: From<Fault>>(
        &mut self,
        holder: &mut H,
        index: usize,
        body: impl FnOnce(&mut Self, &mut H) -> std::result::Result<T, E>,
    ) -> std::result::Result<(T, u32), E> {
        self.begin_call(holder.machine_mut(), index)?;
        let outcome = body(self, holder)?;
        Ok((outcome, self.end_call(holder.machine_mut(), index)))
    }

    /// The first half of [`Self::call_with`], for an engine whose machine forks in between.
    pub(crate) fn begin_call(
        &self,
        machine: &mut impl Target,
        index: usize,
    ) -> std::result::Result<(), Fault> {
        let step = &self.plan.steps[index];
        machine.clear_caveats();
        machine.begin_call(step.address, &self.arguments(machine, step), step.variadic)
    }

    /// The second half of [`Self::call_with`]. Gives the stack that the call used.
    pub(crate) fn end_call(&self, machine: &mut impl Target, index: usize) -> u32 {
        for (to, from) in &self.plan.steps[index].copies {
            let (space, address) = self.plan.address_of(to);
            machine.write(space, address, &self.plan.value(machine, from));
        }
        machine.end_call()
    }

    /// Runs one step under an observer, within the scenario's cycle limit and with no check of the ABI.
    /// Gives the stack that it used.
    pub fn observe_step(
        &mut self,
        machine: &mut impl Target,
        index: usize,
        observer: &mut impl Observer,
    ) -> std::result::Result<u32, Fault> {
        let limit = machine.cycle().saturating_add(self.plan.cycle_limit);
        Ok(self.step_with(machine, index, |run, machine| run.finish_call(machine, observer, limit))?.1)
    }

    /// Does the work of the stub at which the machine has stopped, and returns from it.
    pub(crate) fn call_stub(&mut self, target: &mut impl Target) -> std::result::Result<StubCall, Fault> {
        let pc = target.pc();
        let stub = self
            .plan
            .stubs
            .iter()
            .position(|stub| stub.address == pc)
            .ok_or(Fault { pc, kind: FaultKind::NoCode })?;
        let arguments = target.arguments(&self.plan.stubs[stub].parameter_sizes);
        let (start, len, device) = (arguments[0] as u32, arguments[1], &self.plan.device);
        if len > 0 {
            let end = device.data_memory_at(start).map_or(start, |memory| memory.end);
            if len > u64::from(end - start) {
                return Err(Fault { pc, kind: FaultKind::Store(end) });
            }
            target.write(Space::Data, start, &random_bytes(&mut self.streams[stub], len as usize));
        }
        Ok(StubCall { stub, filled: start..start + len as u32, retired: target.return_zero()? })
    }

    /// Runs until the step's function returns.
    pub(crate) fn finish_call(
        &mut self,
        target: &mut impl Target,
        observer: &mut impl Observer,
        limit: u64,
    ) -> std::result::Result<(), Fault> {
        while target.run(observer, limit)? == Stop::Trap {
            observer.retire(&self.call_stub(target)?.retired);
        }
        Ok(())
    }

    /// Runs the step with this index, with its profile.
    pub fn step(&mut self, machine: &mut Chip, index: usize) -> Result<StepOutcome> {
        let (plan, step) = (self.plan, &self.plan.steps[index]);
        let body = |run: &mut Self, machine: &mut Chip| {
            let registers = Clobbers::kept(&plan.firmware, machine);
            let mut profiler = Profiler::new(&plan.firmware.functions, step.between, machine);
            let limit = machine.cycle().saturating_add(plan.cycle_limit);
            if let Err(fault) = run.finish_call(machine, &mut profiler, limit) {
                let call_sites = profiler.call_sites_of(&fault);
                return Err(Crash(fault, call_sites));
            }
            let clobbers = Clobbers::find(&plan.firmware, step.address, &registers, machine);
            if let Some(kind @ FaultKind::BrokenAbi { register, .. }) = clobbers.fault {
                let (pc, call_sites) =
                    plan.clobberer(run.inputs, index, register).unwrap_or((step.address, Vec::new()));
                return Err(Crash(Fault { pc, kind }, call_sites));
            }
            Ok((profiler, clobbers))
        };
        let ((profiler, clobbers), stack_bytes) = self
            .step_with(machine, index, body)
            .map_err(|Crash(fault, call_sites)| self.explain(machine, step, &fault, call_sites))?;
        let Some(cycles) = profiler.stopwatch.read(machine.cycle()) else {
            let error =
                Error::input(format!("step `{}` never got from the first label to the second", step.name));
            return Err(step
                .keys
                .between
                .iter()
                .fold(error, |error, labels| plan.scenario.source.blame(labels, error)));
        };
        let (functions, mut caveats) = (profiler.finish(machine.cycle()), machine.caveats());
        caveats.extend(clobbers.caveat());
        Ok(StepOutcome { cycles, functions, caveats, stack_bytes })
    }

    fn explain(&self, machine: &Chip, step: &Step, fault: &Fault, call_sites: Vec<u32>) -> Error {
        let plan = self.plan;
        let advice = match fault.kind {
            FaultKind::CycleLimit => Some(format!(
                "it had not returned after {} cycles; if it needs more, raise `cycle_limit`",
                thousands(plan.cycle_limit)
            )),
            FaultKind::StackOverflow { .. } => Some(plan.ram_advice(self.inputs)),
            FaultKind::BrokenAbi { register, .. } => {
                Some(plan.firmware.architecture.abi_advice(register).into())
            }
            _ => None,
        };
        let context = format!("{}: step `{}` faulted", plan.scenario.title(), step.name);
        describe_fault(&plan.scenario.source.folder, &plan.firmware, machine, &context, fault, call_sites)
            .help(advice)
    }
}
