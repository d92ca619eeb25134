//! Questions about terms, each asked of a slice that widens until it settles the question.

mod circuit;
mod search;
mod slice;
mod sums;

use rustc_hash::FxHashMap;

use super::Budget;
use super::term::{Term, Terms};
use circuit::Literal;
use slice::Slice;

/// The terms of the first slice, and how many times as many each next one has.
const FIRST_SLICE: usize = 10;
const WIDENING: usize = 3;
/// The answers for slices up to this size are kept, until their signatures have this many words.
const MAX_KEPT_SLICE: usize = 400;
const MAX_KEPT_WORDS: usize = 8 << 20;
/// About 300 MB in the SAT solver.
const MAX_GATES: usize = 700_000;

/// The values of some variables.
pub(super) type Model = FxHashMap<Term, u8>;

pub(super) enum Satisfiable {
    Yes(Model),
    No,
    Unknown,
}

pub(super) struct Solver<'a> {
    budget: &'a Budget<'a>,
    /// By a slice's signature and the most values that were asked for.
    answers: FxHashMap<(Vec<u32>, usize), Vec<u32>>,
    kept_words: usize,
}

/// The values that some bytes can have where a condition holds.
struct Question<'q> {
    /// The condition, and then the bytes, the lowest first.
    roots: &'q [Term],
    /// The search ends at this many.
    most: usize,
    /// The reading of the budget at which to give up.
    until: u64,
}

impl<'a> Solver<'a> {
    pub fn new(budget: &'a Budget<'a>) -> Self {
        Self { budget, answers: FxHashMap::default(), kept_words: 0 }
    }

    /// Whether a condition can hold.
    pub fn satisfy(&mut self, terms: &mut Terms, condition: Term, until: u64) -> Satisfiable {
        match self.widen(terms, Question { roots: &[condition], most: 1, until }, |_| true) {
            (Some(_), _) => Satisfiable::No,
            (_, Some(model)) => Satisfiable::Yes(model),
            _ => Satisfiable::Unknown,
        }
    }

    /// At least every value of up to three bytes where a condition holds, if there are at most `most`.
    /// It looks for fewer until they are `good_enough`.
    pub fn values(
        &mut self,
        terms: &mut Terms,
        (condition, bytes): (Term, &[Term]),
        most: usize,
        until: u64,
        good_enough: impl Fn(&[u32]) -> bool,
    ) -> Option<Vec<u32>> {
        self.widen(
            terms,
            Question { roots: &[&[condition], bytes].concat(), most: most + 1, until },
            good_enough,
        )
        .0
    }

    /// Gives the fewest values that some slice has shown to be all, and a model if the whole has too many.
    fn widen(
        &mut self,
        terms: &mut Terms,
        question: Question,
        good_enough: impl Fn(&[u32]) -> bool,
    ) -> (Option<Vec<u32>>, Option<Model>) {
        let (mut best, mut size) = (None, FIRST_SLICE);
        loop {
            // Each slice starts anew, since the last may have shown some terms to be constant.
            let mut slice = Slice::new(terms, question.roots);
            slice.widen(terms, size);
            self.budget.spend(slice.len() as u64);
            let left = question.until.saturating_sub(self.budget.spent());
            let until = if slice.is_whole() { question.until } else { self.budget.spent() + left / 4 };
            match self.ask(terms, &slice, Question { until, ..question }) {
                Some((values, _)) if values.len() < question.most => {
                    if values.is_empty() || good_enough(&values) {
                        return (Some(values), None);
                    }
                    best = Some(values);
                }
                Some((_, model @ Some(_))) => return (best, model),
                _ => {}
            }
            size = size.max(slice.len()) * WIDENING;
            if slice.is_whole() || size > self.budget.room(MAX_GATES) || self.budget.spent() >= question.until
            {
                return (best, None);
            }
        }
    }

    /// There is a model if the slice is whole, and has as many values as were asked for.
    fn ask(
        &mut self,
        terms: &mut Terms,
        slice: &Slice,
        question: Question,
    ) -> Option<(Vec<u32>, Option<Model>)> {
        let Question { roots, most, until } = question;
        let key = (slice.len() <= MAX_KEPT_SLICE).then(|| (slice.signature(terms, roots), most));
        self.budget.spend(key.as_ref().map_or(0, |key| key.0.len() as u64 / 8));
        if let Some(values) = key
            .as_ref()
            .and_then(|key| self.answers.get(key))
            .filter(|values| values.len() < most || !slice.is_whole())
        {
            return Some((values.clone(), None));
        }
        let (budget, mut charged) = (self.budget, 0);
        let may_go_on = |blasted: &slice::Blasted| {
            budget.spend(1 + blasted.work() - std::mem::replace(&mut charged, blasted.work()));
            budget.spent() < until && blasted.circuit.gates.len() < budget.room(MAX_GATES)
        };
        let mut blasted = slice.blast(terms, may_go_on)?;
        let bits: Vec<_> = roots.iter().map(|&root| slice.bits(terms, &blasted, root)).collect();
        let condition = blasted.circuit.any(bits[0]);
        let root = blasted.circuit.and(condition, blasted.assumed);
        let found = search::search(&blasted.circuit, root, bits[1..].as_flattened(), most, budget, until)?;
        let values: Vec<u32> = found.values.iter().copied().collect();
        if let Some(key) = key.filter(|_| self.kept_words < MAX_KEPT_WORDS) {
            self.kept_words += key.0.len() + values.len();
            self.answers.insert(key, values.clone());
        }
        let byte = |bits: [Literal; 8]| {
            bits.iter().rfold(0, |high, bit| high << 1 | u8::from(found.model.contains(&bit.gate())))
        };
        let model =
            || slice.variables(terms, &blasted).map(|(variable, bits)| (variable, byte(bits))).collect();
        let model = (slice.is_whole() && values.len() == most).then(model);
        Some((values, model))
    }
}
