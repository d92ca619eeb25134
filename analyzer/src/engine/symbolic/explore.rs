//! Following every way through a step.
//!
//! The state with the fewest cycles always runs next, so states that reach one place on one cycle are
//! there together, and merge. Only the ways out of the step are compared: a branch need not be balanced.

use std::collections::BTreeMap;

use avrct_sim::Target;
use avrct_sim::avr::Upcoming;
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::execute::{Chosen, Halt, Shown};
use super::joins::Joins;
use super::solver::{Model, Satisfiable, Solver};
use super::state::State;
use super::term::{Term, Terms};
use super::{Budget, Limit, Undecided};
use crate::engine::taint::Scope;
use crate::engine::ways::Arms;
use crate::engine::{Case, Observation, Site};
use crate::plan::Key;

/// About 350 MB of terms, and as much of states on the largest devices.
const MAX_TERMS: usize = 4_000_000;
const MAX_STATES: usize = 3_000;

/// A way out of the step.
pub(super) struct Exit {
    pub public: Term,
    pub secret: Term,
    pub fork: Option<usize>,
    /// The cycles that count, unless it was left once it had run longer than some other.
    pub cycles: Option<u64>,
    /// Whether those are right for only some of its inputs.
    pub has_drifted: bool,
    /// The cycles that it had when it was left.
    pub left_after: Option<u64>,
    /// All its cycles, and the name of what it has shown.
    pub behaviour: (u64, u32),
}

pub(super) struct Explorer<'a> {
    pub case: &'a Case<'a>,
    pub scope: Scope,
    pub budget: &'a Budget<'a>,
    pub terms: Terms,
    pub solver: Solver<'a>,
    /// The step that the states are in.
    pub step: usize,
    /// By their cycles in this step, and their address.
    waiting: BTreeMap<(u64, u32), Vec<Box<State<'a>>>>,
    /// Absent if the arms of public branches are to merge only where they are in step.
    pub joins: Option<Joins<'a>>,
    /// How many are waiting, there or at joins.
    pub states: usize,
    /// The work that has gone into keeping the models of branches.
    pub adopted: u64,
    /// For each secret fork: how many states have come of it and have not merged.
    pub forks: Vec<usize>,
    /// The things that states have shown, each after what its state had shown before.
    pub shown: IndexSet<(u32, u64, Shown), FxBuildHasher>,
    /// The bytes that a witness can set: each with its input, and its offset there.
    pub inputs: Vec<(Key, usize, Term)>,
    /// Each secret that was released for all its values, with the condition under which it was.
    pub released: Vec<(Term, Term)>,
    /// The conditions of two arms of each secret branch.
    pub branches: IndexMap<Site, [Term; 2]>,
    /// For each instruction: the work that has gone into questions which ruled nothing out.
    pub wasted: FxHashMap<u32, u64>,
    pub allowed: FxHashMap<Site, Option<usize>>,
    /// For each data address: whether this step may have written it, and whether an earlier one may have.
    pub written: Vec<bool>,
    pub rewritten: Vec<bool>,
    /// Whether the peripherals' state may follow from secrets, and must not be used.
    pub doubts_peripherals: bool,
    /// Whether every model is a real run. If not, there are more models than runs.
    pub is_exact: bool,
    pub arms: Arms,
    pub seen: Observation,
    /// The first reason why some way was not followed.
    pub undecided: Option<Undecided>,
    /// What a plain run has contradicted.
    pub contradiction: Option<String>,
}

impl<'a> Explorer<'a> {
    pub fn new(case: &'a Case<'a>, scope: Scope, budget: &'a Budget<'a>) -> Self {
        let written = vec![false; case.plan.device.sram_end() as usize];
        Self {
            case,
            scope,
            budget,
            terms: Terms::new(),
            solver: Solver::new(budget),
            step: 0,
            waiting: BTreeMap::new(),
            joins: None,
            states: 0,
            adopted: 0,
            forks: Vec::new(),
            shown: IndexSet::default(),
            inputs: Vec::new(),
            released: Vec::new(),
            branches: IndexMap::new(),
            wasted: FxHashMap::default(),
            allowed: FxHashMap::default(),
            rewritten: written.clone(),
            written,
            doubts_peripherals: false,
            is_exact: true,
            arms: Arms::new(case.plan.firmware.image.len()),
            seen: Observation::default(),
            undecided: None,
            contradiction: None,
        }
    }

    /// Runs the steps from `first` to the case's, for which the start may be prepared. States that have run
    /// longer than `longest` in that step are left.
    pub fn explore(&mut self, start: State<'a>, first: usize, is_prepared: bool, longest: u64) -> Vec<Exit> {
        // The rest of the budget is for comparing the exits.
        let until = self.budget.spent() + self.budget.left() / 3 * 2;
        let mut states = vec![Box::new(start)];
        for step in first..self.case.step {
            self.begin_step(step, states, false);
            states = self.follow(until, u64::MAX);
            if !self.waiting.is_empty() {
                return Vec::new();
            }
            self.end_step(&mut states);
            states = self.merge_ended(states);
        }
        self.begin_step(self.case.step, states, is_prepared);
        let ended = self.follow(until, longest);
        self.seen.ways = self.arms.take(self.case.plan.firmware.flash_start);
        let exit = |state: &State, cycles| Exit {
            public: state.public,
            secret: state.secret,
            fork: state.fork,
            cycles,
            has_drifted: state.has_drifted,
            left_after: Some(state.elapsed()).filter(|_| cycles.is_none()),
            behaviour: (if cycles.is_some() { state.elapsed() } else { u64::MAX }, state.shown[1]),
        };
        let mut exits: Vec<_> =
            ended.iter().map(|state| exit(state, state.stopwatch.read(state.machine.cycle()))).collect();
        if let Some((state, _)) = ended.iter().zip(&exits).find(|(_, exit)| exit.cycles.is_none()) {
            self.give_up(state.machine.pc(), Limit::Labels);
        }
        exits.extend(
            std::mem::take(&mut self.waiting).into_values().flatten().map(|state| exit(&state, None)),
        );
        exits
    }

    pub fn give_up(&mut self, pc: u32, limit: Limit) {
        self.undecided.get_or_insert(Undecided { pc, limit });
    }

    pub fn enqueue(&mut self, state: Box<State<'a>>) {
        self.states += 1;
        let Some(state) = self.park(state) else { return };
        self.waiting.entry((state.elapsed(), state.machine.pc())).or_default().push(state);
    }

    /// Gives the states that have returned. Any others are still waiting.
    fn follow(&mut self, until: u64, longest: u64) -> Vec<Box<State<'a>>> {
        let mut ended = Vec::new();
        while !self.waiting.is_empty() || self.unpark() {
            let Some((&(elapsed, pc), _)) = self.waiting.first_key_value() else { continue };
            let limit = match () {
                _ if elapsed > longest || self.contradiction.is_some() => break,
                _ if self.states + ended.len() > self.budget.room(MAX_STATES) => Some(Limit::Ways),
                _ if self.terms.len() > self.budget.room(MAX_TERMS) => Some(Limit::Budget),
                _ => (self.budget.spent() >= until).then_some(Limit::Budget),
            };
            if let Some(limit) = limit {
                self.give_up(pc, limit);
                break;
            }
            let terms = self.terms.len();
            for state in self.take_earliest() {
                ended.extend(self.advance(state));
            }
            self.budget.spend((self.terms.len() - terms) as u64);
        }
        ended
    }

    /// The states with the fewest cycles at one address, with those merged that are in step.
    fn take_earliest(&mut self) -> Vec<Box<State<'a>>> {
        let mut states = self.waiting.pop_first().map(|(_, states)| states).unwrap_or_default();
        self.states -= states.len();
        let mut next = 1;
        while let Some(state) = states.get(next) {
            self.budget.spend(next as u64 / 4);
            let Some(same) = states[..next].iter().position(|earlier| earlier.is_in_step_with(state)) else {
                next += 1;
                continue;
            };
            let state = states.swap_remove(next);
            state.fork.into_iter().for_each(|fork| self.forks[fork] -= 1);
            self.budget.spend(State::WORK);
            states[same].merge(*state, &mut self.terms);
        }
        self.leave_forks(&mut states);
        states
    }

    /// The last state of a fork is where all secrets lead, so they no longer decide the way.
    pub fn leave_forks(&self, states: &mut [Box<State<'a>>]) {
        for state in states.iter_mut().filter(|state| state.fork.is_some_and(|fork| self.forks[fork] == 1)) {
            (state.fork, state.secret) = (None, Term::ONE);
        }
    }

    /// Runs a state's next instruction. Gives it back if it has returned.
    fn advance(&mut self, mut state: Box<State<'a>>) -> Option<Box<State<'a>>> {
        self.budget.spend(1);
        if std::mem::take(&mut state.is_at_markers) {
            self.pass_markers(&mut state);
        }
        match state.machine.upcoming() {
            Ok(Upcoming::Stop(avrct_sim::Stop::Returned)) => return Some(state),
            Ok(upcoming) => self.proceed(state, upcoming, Chosen::default()),
            Err(fault) => self.abandon(&state, Limit::Fault(fault.kind)),
        }
        None
    }

    /// Does what is upcoming, on each arm of whatever it still has to decide.
    pub fn proceed(&mut self, mut state: Box<State<'a>>, upcoming: Upcoming, chosen: Chosen) {
        match self.execute(&mut state, upcoming, &chosen) {
            Ok(()) => self.enqueue(state),
            Err(Halt::Limit(limit)) => self.abandon(&state, limit),
            Err(Halt::Decide(decision)) => self.decide(state, upcoming, chosen, decision),
        }
    }

    /// Drops a state that cannot be followed. That ends the proof, unless no input leads to it.
    pub fn abandon(&mut self, state: &State, limit: Limit) {
        let condition = state.condition(&mut self.terms);
        let is_impossible = self.undecided.is_none()
            && self.terms.satisfying(condition).next().is_none()
            && matches!(
                self.solver.satisfy(&mut self.terms, condition, self.budget.after_part(4)),
                Satisfiable::No
            );
        if is_impossible {
            state.fork.into_iter().for_each(|fork| self.forks[fork] -= 1);
        } else {
            self.give_up(state.machine.pc(), limit);
        }
    }

    /// Makes a model of a condition one of the assignments, and says which.
    pub fn adopt(&mut self, condition: Term, model: &Model) -> usize {
        self.budget.spend(self.terms.len() as u64 / 4);
        let assignment = self.terms.adopt(model);
        if self.terms.samples(condition)[assignment] == 0 {
            self.contradiction.get_or_insert("a model of the SAT solver does not meet its condition".into());
        }
        assignment
    }
}
