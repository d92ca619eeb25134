//! Where the arms of a public branch meet again.
//!
//! Public arms need not take the same cycles, since two secrets are only ever compared on one of them. So
//! they wait for each other at the branch's post-dominator and merge there, and the ways do not multiply.
//! The merged state's clock is then right for only some inputs: it has drifted, and may use no peripheral.

use std::collections::BTreeMap;

use avrct_sim::Target;
use avrct_sim::avr::Machine;
use petgraph::algo::dominators::simple_fast;
use petgraph::graphmap::DiGraphMap;
use rustc_hash::FxHashMap;

use super::explore::Explorer;
use super::state::State;

/// Stands for every way out of a function.
const EXIT: u32 = u32::MAX;

/// An address, and how many calls deep it is meant.
type Point = (u32, usize);

#[derive(Default)]
pub(super) struct Joins<'a> {
    /// Each instruction's immediate post-dominator.
    post_dominators: FxHashMap<u32, u32>,
    points: Vec<Point>,
    /// By the index of their point. A later one is further in.
    parked: BTreeMap<usize, Vec<Box<State<'a>>>>,
    pub has_drifted: bool,
}

impl Joins<'_> {
    /// Calls count as single instructions. A wrong answer costs only time.
    fn post_dominator(&mut self, machine: &Machine, branch: u32) -> u32 {
        if !self.post_dominators.contains_key(&branch) {
            let (mut backwards, mut unseen) = (DiGraphMap::<u32, ()>::new(), vec![branch]);
            backwards.extend([(EXIT, EXIT), (branch, branch)]);
            while let Some(pc) = unseen.pop() {
                let after = |pc: u32| {
                    machine.instruction_at(pc).map_or(EXIT, |instruction| pc + 2 * instruction.words())
                };
                let successors = match machine.instruction_at(pc) {
                    Some(skip) if skip.is_skip() => [after(pc), after(after(pc))],
                    Some(call) if call.is_call() => [after(pc); 2],
                    Some(other) => match (other.target(pc / 2), other.never_falls_through()) {
                        (target, true) => [target.map_or(EXIT, |target| 2 * target); 2],
                        (target, false) => [after(pc), target.map_or(after(pc), |target| 2 * target)],
                    },
                    None => [EXIT; 2],
                };
                for next in successors {
                    unseen.extend((!backwards.contains_node(next)).then_some(next));
                    backwards.add_edge(next, pc, ());
                }
            }
            let tree = simple_fast(&backwards, EXIT);
            self.post_dominators
                .extend(backwards.nodes().map(|pc| (pc, tree.immediate_dominator(pc).unwrap_or(EXIT))));
        }
        self.post_dominators[&branch]
    }
}

fn depth(state: &State) -> usize {
    state.stack.called_frames().count()
}

impl<'a> Explorer<'a> {
    /// Called before a state forks on public inputs.
    pub fn plan_join(&mut self, state: &mut State) {
        let Some(joins) = &mut self.joins else { return };
        let point = match joins.post_dominator(&state.machine, state.machine.pc()) {
            EXIT => {
                let call = state.stack.called_frames().skip(1).last().map(|frame| frame.from);
                let back = call.and_then(|call| Some(call + 2 * state.machine.instruction_at(call)?.words()));
                let Some(back) = back else { return };
                (back, depth(state) - 1)
            }
            pc => (pc, depth(state)),
        };
        // Each round of a loop leaves it for the same place.
        if !state.joins.iter().any(|&known| joins.points[known] == point) {
            state.joins.push(joins.points.len());
            joins.points.push(point);
        }
    }

    /// Keeps a state that has come to one of its joins, and gives back any other.
    #[inline]
    pub fn park(&mut self, mut state: Box<State<'a>>) -> Option<Box<State<'a>>> {
        let Some(joins) = self.joins.as_mut().filter(|_| state.fork.is_none()) else { return Some(state) };
        let is_here = |&join: &usize| {
            joins.points[join].0 == state.machine.pc() && joins.points[join].1 == depth(&state)
        };
        let Some(index) = state.joins.iter().position(is_here) else { return Some(state) };
        let join = state.joins[index];
        state.joins.truncate(index);
        joins.parked.entry(join).or_default().push(state);
        None
    }

    /// Lets the states at the innermost join go on, and says whether there were any.
    pub fn unpark(&mut self) -> bool {
        let Some(joins) = &mut self.joins else { return false };
        let Some((_, parked)) = joins.parked.pop_last() else { return false };
        self.states -= parked.len();
        self.merge_across_time(parked).into_iter().for_each(|state| self.enqueue(state));
        true
    }

    /// Between steps even the arms of a secret branch may drift, since the next step counts from its own start.
    pub fn merge_ended(&mut self, states: Vec<Box<State<'a>>>) -> Vec<Box<State<'a>>> {
        let mut states = self.merge_across_time(states);
        self.leave_forks(&mut states);
        self.merge_across_time(states)
    }

    fn merge_across_time(&mut self, states: Vec<Box<State<'a>>>) -> Vec<Box<State<'a>>> {
        let Some(joins) = &mut self.joins else { return states };
        let is_timeless =
            |state: &State| !state.machine.expects_event() && !state.machine.peripherals().may_interrupt();
        let mut merged: Vec<Box<State>> = Vec::new();
        // The last to come have parted last, so their conditions join first.
        for state in states.into_iter().rev() {
            self.budget.spend(State::WORK + merged.len() as u64 / 4);
            match merged
                .iter_mut()
                .find(|other| other.is_at_same_point(&state) && is_timeless(other) && is_timeless(&state))
            {
                Some(other) => {
                    state.fork.into_iter().for_each(|fork| self.forks[fork] -= 1);
                    other.merge(*state, &mut self.terms);
                    (other.has_drifted, joins.has_drifted) = (true, true);
                }
                None => merged.push(state),
            }
        }
        merged
    }
}
