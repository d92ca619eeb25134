//! Decisions that the inputs have a say in: which ways are possible, and a state for each.

use std::collections::BTreeSet;
use std::rc::Rc;

use avrct_sim::Target;
use avrct_sim::avr::{Algebra, Instruction, Upcoming};

use super::Limit;
use super::execute::{Chosen, Decision};
use super::explore::Explorer;
use super::solver::Satisfiable;
use super::state::State;
use super::term::Term;
use crate::engine::{Origin, Proof, Site, SiteRecord};
use crate::model::Kind;

/// The most arms of one decision.
const MAX_ARMS: usize = 256;
/// A pointer whose terms show that it spans less than this is not put to the solver.
const NARROW: u32 = 600;
/// The most addresses that the solver lists, and the widest span that is followed without it.
const MAX_LISTED: usize = 600;
const MAX_SPAN: u32 = 1 << 14;
/// The work that a question always gets, and the part of the budget that one instruction may waste.
const LEAST_WORK: u64 = 4_000;
const WASTED_PART: u64 = 6;

impl State<'_> {
    /// The work of copying or merging one.
    pub const WORK: u64 = 40;
}

impl<'a> Explorer<'a> {
    pub fn decide(
        &mut self,
        mut state: Box<State<'a>>,
        upcoming: Upcoming,
        chosen: Chosen,
        decision: Decision,
    ) {
        let (kind, bytes, arms) = match decision {
            Decision::Value(kind, mut bytes) => {
                if kind == Kind::Branch {
                    self.release_if_allowed(&mut state, &mut bytes);
                }
                let arm = |explorer: &mut Self, value| {
                    (explorer.terms.is_number(&bytes, value), Chosen { value: Some(value), ..chosen.clone() })
                };
                let arms = self
                    .values(&state, &bytes)
                    .map(|values| values.into_iter().map(|value| arm(self, value)).collect());
                (kind, bytes, arms)
            }
            Decision::Pointer(instruction) => {
                let pointer = state.cpu.pair(instruction.r);
                (Kind::Address, pointer.into(), self.reaches(&mut state, instruction))
            }
        };
        let Some(mut arms): Option<Vec<(Term, Chosen)>> = arms else {
            return self.abandon(&state, Limit::Values);
        };
        let is_secret = bytes.iter().any(|&byte| self.terms.is_secret(byte));
        let has_choice = arms.len() > 1
            || arms.iter().any(|(_, arm)| {
                kind == Kind::Address && arm.pointers.as_ref().is_some_and(|all| all.len() > 1)
            });
        if is_secret && has_choice {
            self.note_site(&state, kind, &bytes, &arms);
        }
        if !is_secret && arms.len() > 1 && state.fork.is_none() {
            self.plan_join(&mut state);
        } else if arms.len() > 1 && state.fork.is_none() {
            state.fork = Some(self.forks.len());
            self.forks.push(1);
        }
        state.fork.into_iter().for_each(|fork| self.forks[fork] = self.forks[fork] + arms.len() - 1);
        let (is_forked, Some(last)) = (arms.len() > 1, arms.pop()) else { return };
        let follow = |explorer: &mut Self, mut arm: Box<State<'a>>, (condition, chosen)| {
            if is_forked {
                explorer.budget.spend(State::WORK);
                let so_far = if arm.fork.is_some() { &mut arm.secret } else { &mut arm.public };
                *so_far = explorer.terms.both(*so_far, condition);
                arm.is_actual &= explorer.terms.samples(condition)[0] != 0;
            }
            explorer.proceed(arm, upcoming, chosen);
        };
        arms.into_iter().for_each(|arm| follow(self, state.clone(), arm));
        follow(self, state, last);
    }

    pub fn site(&self, state: &State, kind: Kind) -> Site {
        Site::new(kind, state.machine.pc(), &state.stack, &self.case.plan.library)
    }

    /// Secrets decide something here, so it is a finding if the step is proved.
    fn note_site(&mut self, state: &State, kind: Kind, bytes: &[Term], arms: &[(Term, Chosen)]) {
        let origin = bytes.iter().fold(Origin::NONE, |origin, &byte| origin | self.terms.origin(byte));
        if self.step != self.case.step || !origin.has_secret() {
            return;
        }
        let site = self.site(state, kind);
        let record =
            || SiteRecord { proof: Proof::Solved, origin, count: 1, call_sites: state.stack.call_sites() };
        self.seen.sites.entry(site).or_insert_with(record).origin |= origin;
        if let ([first, second, ..], false) = (arms, self.branches.contains_key(&site)) {
            let condition = state.condition(&mut self.terms);
            self.branches.insert(site, [first.0, second.0].map(|arm| self.terms.both(condition, arm)));
        }
    }

    /// The values that some bytes have under the assignments that lead to a state.
    fn sampled(&self, condition: Term, bytes: &[Term]) -> BTreeSet<u32> {
        self.terms.satisfying(condition).map(|assignment| self.terms.sampled(bytes, assignment)).collect()
    }

    /// The reading of the budget at which to give up a question at this instruction.
    fn deadline(&self, state: &State) -> u64 {
        // To rule out an arm of a branch that taint has found balanced would gain nothing.
        let known = self.case.observation.sites.get(&self.site(state, Kind::Branch));
        let allowed = if known.is_some_and(|known| known.proof.is_uniform()) {
            0
        } else {
            self.budget.left() / WASTED_PART
        };
        let wasted = self.wasted.get(&state.machine.pc()).copied().unwrap_or(0);
        self.budget.spent() + allowed.saturating_sub(wasted).max(LEAST_WORK)
    }

    /// At least every value that some bytes can have in a state.
    fn values(&mut self, state: &State, bytes: &[Term]) -> Option<Vec<u32>> {
        let condition = state.condition(&mut self.terms);
        let sampled = self.sampled(condition, bytes);
        if let &[bit] = bytes
            && self.terms.facts(bit).max <= 1
        {
            return Some(
                (0..=1).filter(|&value| sampled.contains(&value) || self.may_be(state, bit, value)).collect(),
            );
        }
        let until = self.deadline(state);
        let values = self.solver.values(&mut self.terms, (condition, bytes), MAX_ARMS, until, |values| {
            values.len() <= sampled.len()
        })?;
        self.confirm(&sampled, &values);
        Some(values)
    }

    fn confirm(&mut self, sampled: &BTreeSet<u32>, values: &[u32]) {
        if sampled.iter().any(|value| values.binary_search(value).is_err()) {
            self.contradiction.get_or_insert("the solver has ruled out a value that some inputs give".into());
        }
    }

    /// False only if a bit cannot have this value in a state.
    fn may_be(&mut self, state: &State, bit: Term, value: u32) -> bool {
        let (alone, before, until) =
            (self.terms.is_number(&[bit], value), self.budget.spent(), self.deadline(state));
        let condition = state.condition(&mut self.terms);
        let here = self.terms.both(condition, alone);
        // Without the path, the rounds of a loop ask the same question.
        let may_hold_anywhere = here != alone && self.terms.satisfying(alone).next().is_none();
        if may_hold_anywhere
            && matches!(
                self.solver.satisfy(&mut self.terms, alone, before + (until - before) / 2),
                Satisfiable::No
            )
        {
            return false;
        }
        match self.solver.satisfy(&mut self.terms, here, until) {
            Satisfiable::No => return false,
            // Later questions on this arm may then need no solver.
            Satisfiable::Yes(model) => {
                let (asked, work) = (self.budget.spent() - before, self.terms.len() as u64);
                if work <= 32 * asked || self.adopted + work <= self.budget.left() {
                    self.adopted += work;
                    self.adopt(here, &model);
                }
            }
            Satisfiable::Unknown => {}
        }
        *self.wasted.entry(state.machine.pc()).or_default() += self.budget.spent() - before;
        true
    }

    /// An arm for each kind of plain memory that a pointer can reach, and one for each other address.
    fn reaches(&mut self, state: &mut State, instruction: Instruction) -> Option<Vec<(Term, Chosen)>> {
        let (pointer, condition) = (state.cpu.pair(instruction.r), state.condition(&mut self.terms));
        let access = state.access(instruction);
        let is_plain = |pointers: &[u32]| {
            let first = pointers.first().and_then(|&first| access.memory(first));
            first.is_some() && pointers.iter().all(|&pointer| access.memory(pointer) == first)
        };
        let sampled = self.sampled(condition, &pointer);
        let pointers = match self.terms.pointers(pointer, NARROW) {
            Some(pointers) if is_plain(&pointers) || pointers.len() <= 2 => pointers,
            _ => {
                let (before, until) = (self.budget.spent(), self.deadline(state));
                let listed =
                    self.solver.values(&mut self.terms, (condition, &pointer), MAX_LISTED, until, is_plain);
                if listed.is_none() {
                    *self.wasted.entry(state.machine.pc()).or_default() += self.budget.spent() - before;
                }
                listed.or_else(|| self.terms.pointers(pointer, MAX_SPAN))?
            }
        };
        self.confirm(&sampled, &pointers);
        self.budget.spend(pointers.len() as u64 / 4);
        let mut groups: Vec<&[u32]> = pointers
            .chunk_by(|&a, &b| access.memory(a).is_some() && access.memory(a) == access.memory(b))
            .collect();
        if groups.len() > MAX_ARMS {
            return None;
        }
        // The largest goes last, and is the arm of all that the others leave.
        groups.sort_by_key(|group| group.len());
        let (mut arms, mut any) = (Vec::new(), Term::ZERO);
        for (index, group) in groups.iter().enumerate() {
            let is_in_group = match index + 1 == groups.len() {
                true => self.terms.is_zero(any),
                false => group.iter().fold(Term::ZERO, |any, &member| {
                    let is_member = self.terms.is_number(&pointer, member);
                    self.terms.either(any, is_member)
                }),
            };
            any = self.terms.either(any, is_in_group);
            arms.push((is_in_group, Chosen { pointers: Some(Rc::from(*group)), value: None }));
        }
        Some(arms)
    }
}
