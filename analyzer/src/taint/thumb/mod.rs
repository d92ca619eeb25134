//! The proof for Thumb code: a run in which every instruction also steps a shadow of the machine.
//!
//! The arms of a secret branch are never merged. They are fetched through the flash cache, and their
//! cycles are an estimate, so equal counts would prove nothing.

mod access;
mod boundary;
mod compute;
mod rules;
mod state;
#[cfg(test)]
mod tests;
mod trace;

use avrct_sim::cortex_m::{Instruction, LR, Machine, Op, Upcoming};
use avrct_sim::{Fault, Retired, Stop, Target};

use super::release::Arrival;
use super::{Obstacle, Origin, Proof};
use crate::report::Kind;
use state::{Long, Shade, State};

type Path = super::tracker::Path<Thumb>;
type Tracker<'a> = super::tracker::Tracker<'a, Thumb>;

/// What the proof keeps for Thumb code alone.
#[derive(Default)]
pub(super) struct Thumb {
    /// The secrets that the cycle counter holds, after a step that was not proved.
    clock: Option<Origin>,
    /// The secrets that may have decided how a peripheral or a special register was set.
    settings: Option<Origin>,
}

/// Why it may show in the cycles whether the next instruction, which is in an IT block, runs.
fn cost_of_skipping(machine: &Machine, instruction: &Instruction) -> Option<Obstacle> {
    if !instruction.is_one_cycle() {
        return Some(Obstacle::SkipsCycles);
    }
    let after = machine.pc() + u32::from(instruction.len);
    let next = match machine.instruction_at(after)?.op {
        // An IT that is folded takes no cycle, so on a chip it may not hide the stall.
        Op::It(_) if instruction.len == 2 => machine.instruction_at(after + 2)?.op,
        op => op,
    };
    (instruction.writes & next.awaited() != 0).then_some(Obstacle::StallsAddress)
}

impl Tracker<'_> {
    /// Runs a function that has been entered until it returns.
    fn follow(&mut self, state: State) -> Result<State, Fault> {
        let mut path = self.path_from(state);
        loop {
            if path.arrival != Arrival::Indifferent {
                self.pass_markers(&mut path);
            }
            match path.state.machine.upcoming()? {
                Upcoming::Stop(Stop::Returned) => return Ok(path.state),
                Upcoming::Stop(Stop::Trap) => self.call_stub(&mut path)?,
                Upcoming::Instruction(instruction) => self.execute(&mut path, &instruction)?,
            };
        }
    }

    /// Steps the shadow and then the machine. A decision goes the way that the machine takes.
    fn execute(&mut self, path: &mut Path, instruction: &Instruction) -> Result<Retired, Fault> {
        let machine = &path.state.machine;
        let (pc, passes) = (machine.pc(), machine.passes());
        let condition = machine.cpu().it_condition().map(|condition| path.state.decision(condition));
        let mut is_released = false;
        if let Some(condition) = condition {
            match cost_of_skipping(machine, instruction) {
                Some(obstacle) => is_released = self.decide(path, condition, obstacle),
                None if condition.is_secret() => {
                    self.report(path, Kind::Branch, Proof::Predicated, condition.origin, 1)
                }
                None => {}
            }
        }
        match condition {
            Some(condition) if instruction.is_one_cycle() && condition.is_secret() => {
                self.compute(path, instruction, condition)
            }
            _ if passes => is_released |= self.apply(path, instruction, condition.unwrap_or_default()),
            _ => {}
        }
        let retired = path.state.machine.run_instruction(instruction)?;
        if is_released {
            self.observation.note_released_branch(pc, retired.next | u32::from(!passes), false);
        }
        self.retire(path, &retired);
        Ok(retired)
    }

    /// Steps the shadow over an instruction that runs. Says whether it branches on a released value.
    fn apply(&mut self, path: &mut Path, instruction: &Instruction, condition: Shade) -> bool {
        let decision = match instruction.op {
            op @ (Op::Branch { .. } | Op::BranchOnZero { .. } | Op::Jump { .. } | Op::Table(_)) => {
                self.branch_decision(&path.state, op)
            }
            Op::Access(access) => self.access(path, &access),
            Op::It(_) | Op::ClearExclusive | Op::Refused(_) => None,
            _ => {
                self.check_operands(path, instruction);
                self.compute(path, instruction, Shade::of_bits(0, condition.origin));
                None
            }
        };
        let is_released = decision.is_some_and(|decision| self.decide(path, decision, Obstacle::Branches));
        if instruction.op.links() {
            path.state.set_shade(LR, Shade::default());
        }
        is_released
    }

    /// The shadow of what decides where a branch goes.
    fn branch_decision(&self, state: &State, op: Op) -> Option<Shade> {
        match op {
            Op::Branch { condition, .. } => condition.map(|own| state.decision(own)),
            Op::BranchOnZero { n, .. } => {
                let is_secret = state.value(n).is_zero().is_secret();
                Some(Shade::of_bits(is_secret.into(), state.shade(n).origin))
            }
            Op::Jump { m, .. } => Some(state.shade(m)),
            Op::Table(access) => Some(self.table_entry(state, &access)),
            _ => None,
        }
    }

    /// Reports a decision if it is secret. Says whether it was released instead, here or before.
    fn decide(&mut self, path: &Path, decision: Shade, obstacle: Obstacle) -> bool {
        if !decision.is_secret() {
            return decision.origin.has(Origin::RELEASED);
        }
        let is_allowed = self.release(path, self.site(path, Kind::Branch), 1);
        if !is_allowed {
            self.report(path, Kind::Branch, Proof::Stopped(obstacle), decision.origin, 1);
        }
        is_allowed
    }

    /// Deals with the instructions whose operands can cost time, now or later.
    fn check_operands(&mut self, path: &mut Path, instruction: &Instruction) {
        let obstacle = match instruction.op {
            Op::Divide { .. } if path.state.gather(instruction.reads).is_secret() => Obstacle::Division,
            Op::WriteSpecial { n, .. } if path.state.shade(n).is_secret() => Obstacle::NoRule,
            Op::Float { .. } | Op::Exclusive { .. } => Obstacle::NoRule,
            Op::WriteSpecial { .. } | Op::SetMask { .. } => return self.note_setting(),
            _ => return,
        };
        let operands = path.state.gather(instruction.reads);
        self.report(
            path,
            Kind::Latency,
            Proof::Stopped(obstacle),
            operands.origin,
            operands.secret.count_ones(),
        );
        match instruction.op {
            Op::WriteSpecial { .. } => self.note_setting(),
            Op::Exclusive { access, status } => {
                self.access(path, &access);
                status
                    .into_iter()
                    .for_each(|status| path.state.set(status, Long::from_bits(0, 1), Origin::NONE));
            }
            _ => {}
        }
    }

    /// Once the proof has failed, other secrets might not have made this setting.
    fn note_setting(&mut self) {
        if let Some(origin) = self.observation.doubt() {
            *self.own.settings.get_or_insert_default() |= origin;
        }
    }

    fn retire(&mut self, path: &mut Path, retired: &Retired) {
        path.stack.follow(&self.plan.firmware.functions, retired);
        path.arrival = if self.rules.is_marked(retired.next) {
            self.arrival(path, retired)
        } else {
            Arrival::Indifferent
        };
    }
}
