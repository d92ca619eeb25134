//! The proof for Thumb code: a run in which every instruction also steps a shadow of the machine.
//!
//! The arms of a secret branch are never merged. They are fetched through the flash cache, and their
//! cycles are an estimate, so equal counts would prove nothing.

mod access;
mod boundary;
mod compute;
mod state;
#[cfg(test)]
mod tests;
mod trace;
mod transfer;

use avrct_sim::cortex_m::{Instruction, LR, Machine, Op, Upcoming};
use avrct_sim::{Fault, Retired, Stop, Target, Transfer};
use rustc_hash::FxHashMap;

use super::release::Arrival;
use crate::engine::{Obstacle, Origin, Proof};
use crate::model::Kind;
use state::{Long, Shade, State};

type Path = super::tracker::Path<Thumb>;
type Tracker<'a> = super::tracker::Tracker<'a, Thumb>;

/// What the proof keeps for Thumb code alone.
#[derive(Default)]
pub(super) struct Thumb {
    /// What an allowed write has put into the cycle counter.
    clock: Option<Origin>,
    /// The secrets that may have decided how a peripheral or a special register was set.
    settings: Option<Origin>,
    /// What allowed writes have put into each register of a peripheral, by its address.
    held: FxHashMap<u32, Origin>,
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
    fn follow(&mut self, path: &mut Path) -> Result<(), Fault> {
        loop {
            if path.arrival != Arrival::Indifferent {
                self.pass_markers(path);
            }
            match path.state.machine.upcoming()? {
                Upcoming::Stop(Stop::Returned) => return Ok(()),
                Upcoming::Stop(Stop::Trap) => self.call_stub(path)?,
                Upcoming::Instruction(instruction) => self.execute(path, &instruction)?,
            };
            if self.gives_up() {
                return Ok(());
            }
        }
    }

    /// Steps the shadow and then the machine. A decision goes the way that the machine takes.
    fn execute(&mut self, path: &mut Path, instruction: &Instruction) -> Result<Retired, Fault> {
        self.note_writer(path);
        let machine = &path.state.machine;
        let (pc, passes) = (machine.pc(), machine.passes());
        let condition = machine.cpu().it_condition().map(|condition| path.state.decision(condition));
        let mut is_released = false;
        if let Some(condition) = condition {
            match cost_of_skipping(machine, instruction) {
                Some(obstacle) => is_released = self.decide(path, condition, obstacle),
                None if condition.is_secret() => {
                    self.report(path, Kind::Branch, Proof::Predicated, condition.origin, 1);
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
        self.note_ways(instruction, &retired, condition.map(|condition| (passes, condition.is_secret())));
        self.retire(path, &retired);
        Ok(retired)
    }

    /// In an IT block, `predicate` says whether the instruction ran and whether that was secret.
    fn note_ways(&mut self, instruction: &Instruction, retired: &Retired, predicate: Option<(bool, bool)>) {
        let (word, has_left) =
            (self.plan.firmware.word_index(retired.pc), retired.transfer != Transfer::Next);
        match (instruction.op, predicate) {
            (Op::Branch { condition: Some(_), .. } | Op::BranchOnZero { .. }, _) => {
                self.arms.note_branch(word, has_left)
            }
            (_, Some((passes, is_secret))) => {
                self.arms.note_branch(word, passes);
                // Skipping an instruction that stays in line leads to no other code.
                if passes && !has_left || is_secret && instruction.is_one_cycle() {
                    self.arms.note_branch(word, !passes);
                }
            }
            _ => {}
        }
        if has_left && !matches!(instruction.op, Op::Branch { .. } | Op::BranchOnZero { .. }) {
            self.arms.note_target(self.plan.firmware.word_index(retired.next));
        }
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
            _ => return,
        };
        let operands = path.state.gather(instruction.reads);
        let is_allowed = self.report(
            path,
            Kind::Latency,
            Proof::Stopped(obstacle),
            operands.origin,
            operands.secret.count_ones(),
        );
        match instruction.op {
            Op::WriteSpecial { .. } if is_allowed => {
                *self.own.settings.get_or_insert_default() |= operands.origin
            }
            Op::Exclusive { access, status } => {
                self.access(path, &access);
                status
                    .into_iter()
                    .for_each(|status| path.state.set(status, Long::from_bits(0, 1), Origin::NONE));
            }
            _ => {}
        }
    }

    fn retire(&mut self, path: &mut Path, retired: &Retired) {
        path.stack.follow(&self.plan.firmware.functions, retired);
        path.arrival = match self.taint.declassifiers.is_marked(retired.next) {
            // A marker has no condition of its own.
            true if path.state.machine.cpu().it_condition().is_some() => Arrival::Doubtful,
            true => self.arrival(path, retired),
            false => return path.arrival = Arrival::Indifferent,
        };
        self.hide_marked(path);
    }
}
