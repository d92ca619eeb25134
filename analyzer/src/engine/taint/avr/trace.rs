//! A trace of AVR code, which goes through the one real arm of each branch that the proof merges.

use avrct_sim::avr::{Instruction, Upcoming};
use avrct_sim::{Fault, Stop, Target};

use super::effects::Before;
use super::state::State;
use super::{Avr, Path, Tracker, effects};
use crate::engine::Origin;
use crate::engine::taint::release::Arrival;
use crate::engine::taint::trace::{Traced, Tracer};
use crate::engine::taint::tracker::Exploration;
use crate::model::Kind;
use crate::model::event::{EventKind, Register};

impl Traced for Avr {
    fn registers() -> Vec<Register> {
        effects::registers()
    }

    fn trace(tracer: &mut Tracer, tracker: &mut Tracker, path: &mut Path) -> Result<(), Fault> {
        loop {
            if path.arrival != Arrival::Indifferent {
                tracker.pass_markers(path);
            }
            let cycle = path.state.machine.cycle();
            let upcoming = path.state.machine.upcoming()?;
            if upcoming == Upcoming::Stop(Stop::Returned) {
                return Ok(());
            }
            tracer.go_on(cycle, path.state.machine.pc())?;
            let merged = secret_decision(&path.state, upcoming).and_then(|(branch, origin)| {
                let site = tracker.site(path, Kind::Branch);
                if tracker.release(path, site, 1) {
                    None
                } else {
                    tracker.merge_arms(path, site, branch, origin)
                }
            });
            tracker.trace_event(tracer, path, upcoming)?;
            if let Some(merged) = merged {
                tracker.trace_arm(tracer, path, merged.state.machine.cycle())?;
                *path = merged;
            }
        }
    }
}

impl Tracker<'_> {
    /// Goes through this run's arm of a branch that has been merged, up to the cycle of the meeting.
    fn trace_arm(&mut self, tracer: &mut Tracer, path: &mut Path, meeting: u64) -> Result<(), Fault> {
        // What the arm finds has been counted, and is dropped with this.
        self.exploration = Some(Exploration::default());
        while path.state.machine.cycle() < meeting {
            tracer.go_on(path.state.machine.cycle(), path.state.machine.pc())?;
            let upcoming = path.state.machine.upcoming()?;
            self.trace_event(tracer, path, upcoming)?;
        }
        self.exploration = None;
        Ok(())
    }

    fn trace_event(&mut self, tracer: &mut Tracer, path: &mut Path, upcoming: Upcoming) -> Result<(), Fault> {
        let machine = &path.state.machine;
        // After a step that was not proved, secrets have shifted the times of all interrupts.
        tracer.is_void = tracer.is_void || tracer.was_void && machine.peripherals().may_interrupt();
        let (pc, event) = (machine.pc(), &mut tracer.event);
        event.secret_branch = secret_decision(&path.state, upcoming).is_some();
        let before = Before::new(self, &path.state, upcoming);
        path.state.machine.start_effects(std::mem::take(&mut self.own.effects));
        event.kind = match upcoming {
            Upcoming::Instruction(instruction) => {
                self.execute(path, instruction).map(|()| EventKind::Instruction)
            }
            Upcoming::Interrupt => self.enter_interrupt(path).map(|()| EventKind::Interrupt),
            Upcoming::Stop(_) => self.call_stub(path).map(|()| EventKind::Stub),
        }?;
        self.own.effects = path.state.machine.finish_effects();
        before.describe(&path.state, &self.own.effects, event);
        tracer.emit(self, path, pc);
        Ok(())
    }
}

fn secret_decision(state: &State, upcoming: Upcoming) -> Option<(Instruction, Origin)> {
    let Upcoming::Instruction(instruction) = upcoming else { return None };
    let decision = state.decision(instruction).filter(|decision| decision.is_secret)?;
    Some((instruction, decision.origin))
}
