//! The proof one instruction at a time, along the way that this run takes, for a trace.

use avrct_sim::{Architecture, Fault, FaultKind, Target};

use super::Rules;
use super::avr::Avr;
use super::tracker::{Analysis, Path, Shadowed, Tracker};
use crate::runner::{Inputs, Plan};
use crate::trace::{Event, Register, Tap};

/// One architecture's part of a trace.
pub(super) trait Traced: Analysis {
    /// The registers that its events name.
    fn registers() -> Vec<Register>;

    /// Like [`Analysis::follow`], and gives each event to [`Tracer::emit`].
    fn trace(
        tracer: &mut Tracer,
        tracker: &mut Tracker<Self>,
        path: Path<Self>,
    ) -> Result<Self::State, Fault>;
}

pub(crate) fn registers(plan: &Plan) -> Vec<Register> {
    match plan.firmware.architecture {
        Architecture::Avr => Avr::registers(),
        Architecture::CortexM => unreachable!("a build that cannot run the firmware does not load it"),
    }
}

/// Runs the steps for as long as `tap` wants. Where it stops one, that is a fault.
pub(crate) fn run(plan: &Plan, rules: &Rules, inputs: &Inputs, tap: &mut dyn Tap) -> Result<(), Fault> {
    let tracer = Tracer { tap, event: Event::default(), is_void: false, was_void: false };
    match plan.firmware.architecture {
        Architecture::Avr => tracer.run(Tracker::<Avr>::start(plan, rules, inputs)),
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
}

impl Tracer<'_> {
    fn run<A: Traced>(mut self, (mut tracker, mut state): (Tracker<A>, A::State)) -> Result<(), Fault> {
        for index in 0..tracker.plan.steps.len() {
            (self.event.depth, self.is_void) = (0, false);
            state = tracker.step_with(state, index, |tracker, state| {
                A::trace(&mut self, tracker, tracker.path_from(state))
            })?;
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

    /// Hands over the event at `pc`, given the path after it. `was_steered` is as it stood before it.
    pub fn emit<A: Analysis>(&mut self, pc: u32, path: &Path<A>, was_steered: bool) {
        // The branch that voids a proof runs for every secret.
        self.event.steered = was_steered || self.is_void && !self.event.secret_branch;
        self.tap.take(pc, path.state.machine().cycle(), &mut self.event);
        self.event.depth = path.stack.called_frames().count().saturating_sub(1) as u32;
    }
}
