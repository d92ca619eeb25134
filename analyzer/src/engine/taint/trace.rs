//! The proof one instruction at a time, along the way that this run takes, for a trace.

use std::ops::Range;

use avrct_sim::{Architecture, Fault, FaultKind, Target};

use super::TaintContext;
use super::avr::Avr;
#[cfg(feature = "cortex-m")]
use super::thumb::Thumb;
use super::tracker::{Path, Shadowed, TaintArch, Tracker};
use crate::model::event::{Event, EventKind, Register};
use crate::plan::{Inputs, Plan};

/// Takes the events of a run from the proof.
pub(crate) trait Tap {
    /// Whether the run should go on from this cycle.
    fn wants_more(&self, cycle: u64) -> bool;

    /// Takes the event at `pc`, which ended on `cycle`, and fills in its instruction and its cycles.
    fn take(&mut self, pc: u32, cycle: u64, event: &mut Event);

    /// Hears that a step has returned, and says whether the next should run.
    fn end_step(&mut self) -> bool;
}

/// One architecture's part of a trace.
pub(super) trait Traced: TaintArch {
    /// The registers that its events name.
    fn registers() -> Vec<Register>;

    /// Like [`TaintArch::follow`], and gives each event to [`Tracer::emit`].
    fn trace(tracer: &mut Tracer, tracker: &mut Tracker<Self>, path: &mut Path<Self>) -> Result<(), Fault>;
}

pub(crate) fn registers(plan: &Plan) -> Vec<Register> {
    match plan.firmware.architecture {
        Architecture::Avr => Avr::registers(),
        #[cfg(feature = "cortex-m")]
        Architecture::CortexM => Thumb::registers(),
        #[cfg(not(feature = "cortex-m"))]
        Architecture::CortexM => unreachable!("a build that cannot run the firmware does not load it"),
    }
}

/// Runs the steps for as long as `tap` wants. Where it stops one, that is a fault.
pub(crate) fn run(
    plan: &Plan,
    taint: &TaintContext,
    inputs: &Inputs,
    tap: &mut dyn Tap,
) -> Result<(), Fault> {
    let tracer = Tracer { tap, event: Event::default(), is_void: false, was_void: false, sites: 0 };
    match plan.firmware.architecture {
        Architecture::Avr => tracer.run(Tracker::<Avr>::start(plan, taint, inputs)),
        #[cfg(feature = "cortex-m")]
        Architecture::CortexM => tracer.run(Tracker::<Thumb>::start(plan, taint, inputs)),
        #[cfg(not(feature = "cortex-m"))]
        Architecture::CortexM => unreachable!("a build that cannot run the firmware does not load it"),
    }
}

pub(super) struct Tracer<'t> {
    tap: &'t mut dyn Tap,
    /// The next event, which keeps its room from one to the next.
    pub event: Event,
    /// Whether this step's proof has failed, after which the shadow no longer covers every secret.
    pub is_void: bool,
    /// Whether an earlier step's has.
    pub was_void: bool,
    /// The number of findings when `is_void` was last worked out.
    sites: usize,
}

impl Tracer<'_> {
    fn run<A: Traced>(mut self, (mut tracker, mut state): (Tracker<A>, A::State)) -> Result<(), Fault> {
        for index in 0..tracker.plan.steps.len() {
            (self.event.depth, self.is_void, self.sites) = (0, false, 0);
            state = tracker.step_with(state, index, |tracker, path| A::trace(&mut self, tracker, path))?;
            self.was_void |= !tracker.observation.is_proved();
            if !self.tap.end_step() {
                break;
            }
        }
        Ok(())
    }

    /// Fails if the run should not go on from this cycle.
    pub fn go_on(&self, cycle: u64, pc: u32) -> Result<(), Fault> {
        if self.tap.wants_more(cycle) { Ok(()) } else { Err(Fault { pc, kind: FaultKind::CycleLimit }) }
    }

    /// Hands over the event at `pc`, given the path after it.
    pub fn emit<A: TaintArch>(&mut self, tracker: &Tracker<A>, path: &Path<A>, pc: u32) {
        let (event, observation) = (&mut self.event, &tracker.observation);
        event.steered = self.is_void || tracker.exploration.is_some();
        // Going through the findings takes time, so it is left out where none can have failed.
        let is_notable = std::mem::replace(&mut self.sites, observation.sites.len()) != self.sites
            || event.secret_branch
            || event.kind == EventKind::Stub
            || event.accesses.iter().any(|access| access.secret_address);
        if !self.is_void && is_notable && !observation.is_proved() {
            self.is_void = true;
            // A branch that voids the proof is still reached by every secret.
            event.steered |= !event.secret_branch || !event.registers.is_empty();
        }
        self.tap.take(pc, path.state.machine().cycle(), &mut self.event);
        self.event.depth = path.stack.called_frames().count().saturating_sub(1) as u32;
    }
}

impl<A: TaintArch> Tracker<'_, A> {
    /// The addresses that the stub at which the machine stands is about to fill.
    pub(super) fn stub_output(&self, state: &A::State) -> Range<u32> {
        let machine = state.machine();
        self.plan.stubs.iter().find(|stub| stub.address == machine.pc()).map_or(0..0, |stub| {
            let arguments = machine.arguments(&stub.parameter_sizes);
            arguments[0] as u32..arguments[0].saturating_add(arguments[1]) as u32
        })
    }
}
