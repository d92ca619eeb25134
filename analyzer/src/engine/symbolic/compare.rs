//! Whether two secrets can leave a step by ways that differ, and if so, which inputs do.

use avrct_sim::avr::Algebra;
use indexmap::IndexMap;

use super::Limit;
use super::explore::{Exit, Explorer};
use super::solver::Satisfiable;
use super::term::Term;
use crate::engine::taint::Scope;
use crate::plan::{Contents, Input, Inputs, Key};

/// A witness takes its swept inputs from the first runs, until they have this many bytes.
const MAX_SWEPT_BYTES: usize = 4_096;

/// What the exits of a step show.
pub(super) enum Comparison {
    /// All secrets behave alike.
    Alike,
    /// Under this assignment, the cycles differ.
    Differ(usize),
    Open(Limit),
}

impl Explorer<'_> {
    /// `Ok(None)` if the condition never holds, and else an assignment under which it does.
    pub fn find(&mut self, condition: Term, until: u64) -> Result<Option<usize>, Limit> {
        if let Some(assignment) = self.terms.satisfying(condition).next() {
            return Ok(Some(assignment));
        }
        match self.solver.satisfy(&mut self.terms, condition, until) {
            Satisfiable::Yes(model) => Ok(Some(self.adopt(condition, &model))),
            Satisfiable::No => Ok(None),
            Satisfiable::Unknown => Err(Limit::Budget),
        }
    }

    /// That two secrets take exits of one fork which differ in some property. For one run, the first is its own.
    fn differ<T: PartialEq + Copy>(&mut self, exits: &[Exit], property: impl Fn(&Exit) -> Option<T>) -> Term {
        let mut forks = IndexMap::<_, (Term, Vec<(T, Term)>)>::new();
        for (exit, value) in
            exits.iter().filter(|exit| exit.fork.is_some()).filter_map(|exit| Some((exit, property(exit)?)))
        {
            let (_, classes) = forks.entry(exit.fork).or_insert((exit.public, Vec::new()));
            match classes.iter_mut().find(|class| class.0 == value) {
                Some(class) => class.1 = self.terms.either(class.1, exit.secret),
                None => classes.push((value, exit.secret)),
            }
        }
        let mut any = Term::ZERO;
        for (public, classes) in forks.into_values().filter(|(_, classes)| classes.len() > 1) {
            let (mut earlier, mut differs) = (Term::ZERO, Term::ZERO);
            for (_, condition) in classes {
                let pair = match self.scope {
                    Scope::Run if self.terms.samples(condition)[0] != 0 => Term::ZERO,
                    Scope::Run => condition,
                    Scope::All => {
                        let second = self.terms.twin(condition);
                        self.terms.both(earlier, second)
                    }
                };
                (earlier, differs) =
                    (self.terms.either(earlier, condition), self.terms.either(differs, pair));
            }
            let differs = self.terms.both(public, differs);
            any = self.terms.either(any, differs);
        }
        any
    }

    /// That the second secret releases what the first does.
    fn releases_agree(&mut self) -> Term {
        self.released.clone().into_iter().fold(Term::ONE, |all, (reached, byte)| {
            let second = self.terms.twin(byte);
            let is_equal = self.terms.is_equal(byte, second);
            let agrees = self.terms.select(reached, is_equal, Term::ONE);
            self.terms.both(all, agrees)
        })
    }

    /// A proof is for any value of a swept input, but a leak counts only for those of some run.
    fn sweeps_are_listed(&mut self) -> Term {
        let plan = self.case.plan;
        let is_swept = |&(key, _, byte): &(Key, usize, Term)| {
            key.step.is_none()
                && !self.terms.is_secret(byte)
                && matches!(key.input, Input::Entry(entry) if plan.entries[entry].contents != Contents::Random)
        };
        let swept: Vec<_> = self.inputs.iter().copied().filter(is_swept).collect();
        let runs = plan.runs.min((MAX_SWEPT_BYTES.checked_div(swept.len()).unwrap_or(0) as u64).max(1));
        (0..runs).fold(Term::ZERO, |any, run| {
            let inputs = plan.inputs(run);
            let is_this = swept.iter().fold(Term::ONE, |all, &(key, offset, byte)| {
                let is_equal = self.terms.is_equal(byte, inputs[&key][offset]);
                self.terms.both(all, is_equal)
            });
            self.terms.either(any, is_this)
        })
    }

    pub fn compare_exits(&mut self, exits: &[Exit]) -> Comparison {
        // A state that was left is slower than all that have ended, but between labels it need not be.
        let has_labels = self.case.plan.steps[self.case.step].between.is_some();
        let slowest = exits.iter().filter_map(|exit| exit.cycles).max();
        let is_slower = |exit: &Exit| !has_labels && exit.left_after > slowest;
        let in_cycles =
            self.differ(exits, |exit| (exit.cycles.is_some() || is_slower(exit)).then_some(exit.cycles));
        let in_behaviour = self.differ(exits, |exit| Some(exit.behaviour));
        if in_behaviour == Term::ZERO {
            return Comparison::Alike;
        }
        let agree = self.releases_agree();
        let [in_cycles, in_behaviour] =
            [in_cycles, in_behaviour].map(|differs| self.terms.both(differs, agree));
        let is_listed = self.sweeps_are_listed();
        let witness = self.terms.both(in_cycles, is_listed);
        match self.find(witness, self.budget.after_part(1)) {
            Ok(Some(assignment)) => Comparison::Differ(assignment),
            Ok(None) if witness == in_behaviour => Comparison::Alike,
            Ok(None) => match self.find(in_behaviour, self.budget.after_part(1)) {
                Ok(None) => Comparison::Alike,
                Ok(Some(assignment)) if self.terms.samples(in_cycles)[assignment] != 0 => {
                    Comparison::Open(Limit::Unlisted)
                }
                Ok(Some(_)) => Comparison::Open(Limit::Visible),
                Err(limit) => Comparison::Open(limit),
            },
            Err(limit) => Comparison::Open(limit),
        }
    }

    /// The inputs under an assignment, with the first set of secrets or the second, if they are valid.
    pub fn inputs_under(&mut self, assignment: usize, is_second: bool) -> Option<Inputs> {
        let (case, mut inputs) = (self.case, self.case.inputs.clone());
        let mut bytes = self.inputs.clone();
        bytes.sort_by_key(|(key, ..)| key.step);
        for of_step in bytes.chunk_by(|a, b| a.0.step == b.0.step) {
            let machine = case.contents_at(&inputs, of_step[0].0.step)?;
            for &(key, offset, term) in of_step {
                let Input::Entry(entry) = key.input else { continue };
                let term = if is_second { self.terms.twin(term) } else { term };
                let contents = inputs
                    .entry(key)
                    .or_insert_with(|| case.plan.read(&machine, &case.plan.whole(entry)).into());
                contents[offset] = self.terms.samples(term)[assignment];
            }
        }
        let is_valid = |(key, bytes): (&Key, &Vec<u8>)| match key.input {
            Input::Entry(entry)
                if key.step.is_none() || !case.inputs.contains_key(key) && self.is_secret_input(*key) =>
            {
                case.plan.entries[entry].admits(bytes)
            }
            _ => true,
        };
        inputs.iter().all(is_valid).then_some(inputs)
    }

    fn is_secret_input(&self, key: Key) -> bool {
        self.inputs.iter().any(|input| input.0 == key && self.terms.is_secret(input.2))
    }

    /// Notes it if a plain run from the inputs under an assignment does not take the cycles of its exit.
    pub fn confirm_exit(&mut self, exits: &[Exit], assignment: usize, cycles: Option<u64>) {
        let holds = |term| self.terms.samples(term)[assignment] != 0;
        let foreseen = exits
            .iter()
            .find(|exit| holds(exit.public) && holds(exit.secret))
            .filter(|exit| !exit.has_drifted || assignment == 0)
            .and_then(|exit| exit.cycles);
        if let Some((foreseen, cycles)) = foreseen.zip(cycles).filter(|(foreseen, cycles)| foreseen != cycles)
        {
            self.contradiction
                .get_or_insert(format!("a plain run takes {cycles} cycles, and not {foreseen}"));
        }
    }
}
