//! The symbolic engine, which decides for AVR code what taint leaves open.
//!
//! It runs a step on terms in place of numbers, along every way that some inputs can take. The step is
//! proved if no two secrets leave it after different cycles. A SAT solver answers what the terms do not show.

#![expect(clippy::vec_box, reason = "a state is large, and moves between lists at every instruction")]

mod access;
mod boundary;
mod budget;
mod compare;
mod execute;
mod explore;
mod fork;
mod joins;
mod release;
mod solver;
mod state;
mod term;
#[cfg(test)]
pub(super) mod tests;

use std::collections::VecDeque;

use avrct_sim::FaultKind;

use super::taint::Scope;
use super::{Answer, Case, Engine, Evidence, Observation};
use crate::plan::Inputs;
pub(crate) use budget::Budget;
use compare::Comparison;
use explore::{Exit, Explorer};

/// A later step is followed only from its own start, so that the work does not grow with the square of the steps.
const MAX_STEPS_FROM_START: usize = 16;
/// The part of the budget that the witness of one more finding may take.
const PART_FOR_FINDING: u64 = 4;
/// The part that a first attempt from the start of the run may take.
const PART_FOR_EARLIER_STEPS: u64 = 3;

/// Where and why the engine has stopped.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Undecided {
    pub pc: u32,
    pub limit: Limit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Limit {
    Budget,
    /// Too many states are apart at once.
    Ways,
    /// A pointer, a jump's target or a setting has too many values.
    Values,
    Fault(FaultKind),
    /// The stack is outside SRAM.
    Stack,
    /// A peripheral's state is not known, or follows from a secret in a way that the model leaves out.
    Peripheral,
    /// The pointer or length of a stub or a marker is unknown, or secrets have chosen the way to a stub.
    Arguments,
    /// Some way does not lead from one `between` label to the other.
    Labels,
    /// Two secrets take the same cycles, but do not reach a peripheral or a label alike.
    Visible,
    /// It leaks for a value that a sweep does not list.
    Unlisted,
    /// It has found inputs that no run could confirm.
    Unconfirmed,
}

/// Where the variables are made.
#[derive(Clone, Copy)]
enum Start {
    Run,
    Step,
}

pub(crate) struct Symbolic<'a> {
    case: &'a Case<'a>,
    scope: Scope,
    budget: &'a Budget<'a>,
    /// Each with whether clocks may drift. The next is last.
    starts: Vec<(Start, bool)>,
    explorer: Option<Explorer<'a>>,
    pairs: VecDeque<[Inputs; 2]>,
    /// What it has seen on the ways of a proof.
    pub seen: Observation,
    pub undecided: Option<Undecided>,
}

impl<'a> Symbolic<'a> {
    /// `None` for another architecture than the AVR.
    pub fn new(case: &'a Case<'a>, scope: Scope, budget: &'a Budget<'a>) -> Option<Self> {
        let from_run = (case.step < MAX_STEPS_FROM_START).then_some(Start::Run);
        let starts = from_run.into_iter().chain(case.observation.unknowns.as_ref().map(|_| Start::Step));
        let starts = starts.map(|start| (start, scope == Scope::All)).collect();
        let (pairs, seen) = Default::default();
        case.plan.device.avr().map(|_| Self {
            case,
            scope,
            budget,
            starts,
            explorer: None,
            pairs,
            seen,
            undecided: None,
        })
    }

    /// Tries the start of the run first. That is worth it after a short step that taint did not prove, since
    /// taint then knows little of this step's start.
    pub fn prefer_start_of_run(&mut self) {
        self.starts.reverse();
    }

    /// Says whether it has proved the step. If the step `leaks` already, it only looks for more findings.
    fn attempt(&mut self, (start, may_drift): (Start, bool), leaks: bool) -> Option<bool> {
        let case = self.case;
        let explorer = self.explorer.insert(Explorer::new(case, self.scope, self.budget));
        explorer.joins = may_drift.then(Default::default);
        let (state, first) = match start {
            Start::Run => (explorer.start_of_run()?, 0),
            Start::Step => (explorer.start_of_step(case.observation.unknowns.as_ref()?)?, case.step),
        };
        let cycles = case.cycles(&case.inputs);
        // For one run, a way that outlasts the run's own need not be followed to its end.
        let has_own_end = self.scope == Scope::Run && !leaks && case.plan.steps[case.step].between.is_none();
        let exits = explorer.explore(
            state,
            first,
            matches!(start, Start::Step),
            cycles.filter(|_| has_own_end).unwrap_or(u64::MAX),
        );
        explorer.confirm_exit(&exits, 0, cycles);
        let comparison = if leaks { Comparison::Open(Limit::Budget) } else { explorer.compare_exits(&exits) };
        let pc = explorer
            .branches
            .keys()
            .chain(case.suspects.keys())
            .next()
            .map_or(case.plan.steps[case.step].address, |site| site.pc);
        match comparison {
            Comparison::Alike => {}
            Comparison::Open(limit) => explorer.give_up(pc, limit),
            Comparison::Differ(assignment) => {
                explorer.undecided = Some(Undecided { pc, limit: Limit::Unconfirmed });
                self.pairs.extend(pair(explorer, &exits, assignment));
            }
        }
        self.undecided = explorer.undecided;
        if explorer.joins.as_ref().is_some_and(|joins| joins.has_drifted) {
            self.starts.insert(0, (start, false));
        }
        Some(self.undecided.is_none())
    }

    /// Inputs that take each arm of a secret branch which has no witness yet.
    fn pair_for_next_branch(&mut self, evidence: &Evidence) -> Option<[Inputs; 2]> {
        let explorer = self.explorer.as_mut().filter(|_| self.scope == Scope::Run)?;
        while let Some((site, arms)) = explorer.branches.shift_remove_index(0) {
            let is_uniform =
                self.case.observation.sites.get(&site).is_some_and(|known| known.proof.is_uniform());
            if is_uniform
                || self
                    .case
                    .suspects
                    .get(&site)
                    .is_some_and(|&finding| evidence.witness_of(finding).is_some())
            {
                continue;
            }
            let side = |arm| {
                let assignment = explorer.find(arm, self.budget.after_part(PART_FOR_FINDING)).ok()??;
                explorer.inputs_under(assignment, false)
            };
            if let [Some(first), Some(second)] = arms.map(side) {
                return Some([first, second]);
            }
        }
        None
    }
}

fn pair(explorer: &mut Explorer, exits: &[Exit], assignment: usize) -> Option<[Inputs; 2]> {
    let found = explorer.inputs_under(assignment, false)?;
    if explorer.is_exact {
        explorer.confirm_exit(exits, assignment, explorer.case.cycles(&found));
    }
    Some(match explorer.scope {
        Scope::Run => [explorer.inputs_under(0, false)?, found],
        Scope::All => [found, explorer.inputs_under(assignment, true)?],
    })
}

impl Engine for Symbolic<'_> {
    fn answer(&mut self, evidence: &mut Evidence) -> Answer {
        let mut is_proved = false;
        loop {
            if let Some(explorer) = &mut self.explorer {
                let of_terms = explorer
                    .terms
                    .is_contradicted
                    .then(|| "a term has a value that its facts rule out".into());
                if let Some(contradiction) = explorer.contradiction.take().or(of_terms) {
                    return Answer::Contradiction(contradiction);
                }
                if is_proved {
                    self.seen = std::mem::take(&mut explorer.seen);
                    return Answer::Proved;
                }
            }
            let leaks = evidence.witness().is_some();
            if let Some([first, second]) =
                self.pairs.pop_front().or_else(|| leaks.then(|| self.pair_for_next_branch(evidence))?)
            {
                return Answer::Pair(first, second);
            }
            let is_done =
                leaks && self.explorer.is_some() || self.budget.left() == 0 && self.undecided.is_some();
            let Some(start) = self.starts.pop().filter(|_| !is_done) else { return Answer::Unknown };
            // An earlier step may have ways without end, which must leave room for this step's own start.
            let has_fallback = matches!((start.0, &self.starts[..]), (Start::Run, [.., (Start::Step, _)]));
            let (budget, parts) = (self.budget, if has_fallback { PART_FOR_EARLIER_STEPS } else { 1 });
            is_proved = budget.with_part(parts, || self.attempt(start, leaks)) == Some(true);
        }
    }
}
