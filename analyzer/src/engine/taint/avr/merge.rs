//! Following every arm of a secret branch until they are one again.
//!
//! The arm with the fewest cycles always runs next, so arms that reach the same place on the same
//! cycle are there together and merge. Nested branches only add arms.

use avrct_sim::avr::{Instruction, Upcoming};
use avrct_sim::{Fault, Target};
use rustc_hash::FxHashMap;

use super::{Path, Tracker};
use crate::engine::taint::tracker::Exploration;
use crate::engine::{Obstacle, Origin, Proof};
use crate::model::Kind;

/// The most instructions, over all arms, that one branch may take to merge.
const MAX_INSTRUCTIONS: usize = 20_000_000;
/// The most arms at one time.
const MAX_ARMS: usize = 300;
/// Arms that passed the same place on different cycles get this many instructions to make up for it.
const GRACE_INSTRUCTIONS: usize = 2_000;

struct Arm {
    path: Path,
    /// The way that the first branch went.
    way: usize,
    /// Whether this run's secret takes it.
    is_actual: bool,
}

/// An arm's place: its address, its stack pointer and its innermost call.
type ProgramPoint = (u32, u32, Option<u32>);

struct Explorer<'t, 'a> {
    tracker: &'t mut Tracker<'a>,
    #[allow(clippy::vec_box, reason = "an arm is large, and moves out and in for each instruction")]
    arms: Vec<Box<Arm>>,
    /// The secrets of every branch met so far.
    cause: Origin,
    /// The first places that arms got to, with the way and the cycle.
    trail: Vec<(ProgramPoint, usize, u64)>,
}

impl Tracker<'_> {
    /// The state after the secret branch at `start`, where all its arms meet.
    pub(super) fn merge(
        &mut self,
        start: &Path,
        branch: Instruction,
        cause: Origin,
    ) -> Result<Path, Obstacle> {
        self.exploration = Some(Exploration { cause, ..Exploration::default() });
        let mut explorer = Explorer { tracker: self, arms: Vec::new(), cause, trail: Vec::new() };
        let outcome =
            explorer.fork(start, branch, None, true).and_then(|()| explorer.run()).map_err(|obstacle| {
                let began = start.state.machine.cycle();
                explorer
                    .imbalance()
                    .map_or(obstacle, |cycles| Obstacle::Unbalanced(cycles.map(|cycle| cycle - began)))
            });
        let exploration = self.exploration.take().unwrap_or_default();
        if outcome.is_ok() {
            exploration.records.into_iter().for_each(|(site, site_record)| self.record(site, site_record));
        }
        outcome
    }
}

impl Explorer<'_, '_> {
    fn run(&mut self) -> Result<Path, Obstacle> {
        for instruction in 0..MAX_INSTRUCTIONS {
            let mut arm = self.take_earliest()?;
            if self.arms.is_empty() {
                return Ok(arm.path);
            }
            if self.arms.len() >= MAX_ARMS || instruction == GRACE_INSTRUCTIONS && self.imbalance().is_some()
            {
                break;
            }
            match arm.path.state.machine.upcoming().map_err(faulted)? {
                Upcoming::Stop(avrct_sim::Stop::Returned) => break,
                Upcoming::Stop(avrct_sim::Stop::Trap) => {
                    return Err(Obstacle::ArmUnprovable(arm.path.state.machine.pc()));
                }
                Upcoming::Interrupt => self.tracker.enter_interrupt(&mut arm.path).map_err(faulted)?,
                Upcoming::Instruction(next) => {
                    match arm.path.state.decision(next).filter(|decision| decision.is_secret) {
                        Some(decision) => {
                            self.cause |= decision.origin;
                            self.tracker.report(&arm.path, Kind::Branch, Proof::Balanced, decision.origin, 1);
                            self.fork(&arm.path, next, Some(arm.way), arm.is_actual)?;
                            continue;
                        }
                        None => self.tracker.execute(&mut arm.path, next).map_err(faulted)?,
                    }
                }
            }
            self.add(arm)?;
        }
        Err(Obstacle::NeverMeet)
    }

    fn fork(
        &mut self,
        from: &Path,
        branch: Instruction,
        way: Option<usize>,
        is_actual: bool,
    ) -> Result<(), Obstacle> {
        let too_many = if way.is_some() {
            Obstacle::ArmUnprovable(from.state.machine.pc())
        } else {
            Obstacle::UnknownTarget
        };
        for (index, state) in from.state.arms(branch).ok_or(too_many)?.into_iter().enumerate() {
            let mut path =
                Path { state, stack: from.stack.clone(), arrival: from.arrival, shown: from.shown.clone() };
            self.tracker.execute(&mut path, branch).map_err(faulted)?;
            self.add(Box::new(Arm { path, way: way.unwrap_or(index), is_actual: is_actual && index == 0 }))?;
        }
        Ok(())
    }

    fn add(&mut self, arm: Box<Arm>) -> Result<(), Obstacle> {
        if let Some(obstacle) = self.tracker.exploration.as_ref().and_then(|exploration| exploration.obstacle)
        {
            return Err(obstacle);
        }
        if self.trail.len() < 2 * GRACE_INSTRUCTIONS {
            let machine = &arm.path.state.machine;
            let call = arm.path.stack.called_frames().last().map(|frame| frame.from);
            self.trail.push(((machine.pc(), machine.sp(), call), arm.way, machine.cycle()));
        }
        self.arms.push(arm);
        Ok(())
    }

    /// Takes out the arm with the fewest cycles, merged with all that are in step with it.
    fn take_earliest(&mut self) -> Result<Box<Arm>, Obstacle> {
        let earliest = (0..self.arms.len()).min_by_key(|&index| self.arms[index].path.state.machine.cycle());
        let mut arm = self.arms.swap_remove(earliest.ok_or(Obstacle::NeverMeet)?);
        while let Some(index) = self.arms.iter().position(|other| in_step(&arm.path, &other.path)) {
            let mut other = self.arms.swap_remove(index);
            if other.path.shown != arm.path.shown {
                // Two paths within one arm say nothing of how long the other arms take.
                if other.way == arm.way {
                    return Err(Obstacle::ArmUnprovable(arm.path.state.machine.pc()));
                }
                self.trail.clear();
                return Err(Obstacle::VisibleDifference);
            }
            if other.is_actual {
                std::mem::swap(&mut arm, &mut other);
            }
            arm.path.state.join(&other.path.state, self.cause);
            arm.path.arrival = arm.path.arrival.max(other.path.arrival);
        }
        if self.arms.is_empty() {
            arm.path.shown.clear();
        }
        Ok(arm)
    }

    /// The cycles on which two ways first got to one place, if they ever did so out of step.
    fn imbalance(&self) -> Option<[u64; 2]> {
        let mut first = FxHashMap::default();
        self.trail.iter().find_map(|&(place, way, cycle)| {
            let &mut (first_way, first_cycle) = first.entry(place).or_insert((way, cycle));
            (first_way != way && first_cycle != cycle)
                .then_some([first_cycle.min(cycle), first_cycle.max(cycle)])
        })
    }
}

/// Arms inside one function on behalf of different calls stay apart, or the return would be secret.
fn in_step(a: &Path, b: &Path) -> bool {
    a.state.machine.in_step_with(&b.state.machine)
        && a.stack.called_frames().map(|frame| frame.from).eq(b.stack.called_frames().map(|frame| frame.from))
}

fn faulted(fault: Fault) -> Obstacle {
    Obstacle::ArmFaults(fault.pc, fault.kind)
}
