//! The identities that keep terms small. Each holds for all values of the variables.

use avrct_sim::avr::{Algebra, Operation};

use super::{Facts, Shape, Term, Terms};
use crate::engine::Origin;

/// A term of two values: the first where its selector is not 0, and else the second.
type Choice = (Term, [u8; 2]);

impl Terms {
    /// The term for an operation whose operands are in their simplest form.
    pub(super) fn rewrite(&mut self, operation: Operation, mut operands: [Term; 3]) -> Term {
        use Operation::*;
        // The operands of a sum keep their order, which shows what bytes belong to one number.
        if matches!(operation, And | Or | Xor | ProductLow | ProductHigh) && operands[0] < operands[1] {
            operands.swap(0, 1);
        }
        if let Some(simpler) =
            self.fold_choices(operation, operands).or_else(|| self.identity(operation, operands))
        {
            return simpler;
        }
        let facts = Facts::of(operation, operands.map(|operand| self.facts(operand)));
        let origin = operands.iter().fold(Origin::NONE, |all, &operand| all | self.origin(operand));
        self.intern(Shape::Apply(operation, operands), facts, origin)
    }

    pub(super) fn as_choice(&self, term: Term) -> Option<Choice> {
        let Facts { ones, unknown, .. } = self.facts(term);
        if let Shape::Apply(Operation::Select, [selector, then, otherwise]) = self.shape(term)
            && let (Some(then), Some(otherwise)) = (self.value(then), self.value(otherwise))
        {
            return Some((selector, [then, otherwise]));
        }
        (ones == 0 && unknown.is_power_of_two()).then_some((term, [unknown, 0]))
    }

    /// Where all operands are numbers or choices by one selector, so is the result. Masks, and pointers to
    /// one of two buffers, stay in that form.
    fn fold_choices(&mut self, operation: Operation, operands: [Term; 3]) -> Option<Term> {
        let (mut shared, mut values) = (None, [[0; 2]; 3]);
        for (operand, values) in operands.into_iter().zip(&mut values) {
            *values = match self.value(operand) {
                Some(value) => [value; 2],
                None => {
                    self.as_choice(operand).filter(|choice| *shared.get_or_insert(choice.0) == choice.0)?.1
                }
            };
        }
        let [then, otherwise] = [0, 1].map(|side| operation.evaluate(values.map(|values| values[side])));
        Some(match shared {
            Some(selector) if then != otherwise => self.choice((selector, [then, otherwise])),
            _ => then.into(),
        })
    }

    fn choice(&mut self, choice: Choice) -> Term {
        let (selector, [then, otherwise]) = choice;
        if self.as_choice(selector) == Some(choice) {
            return selector;
        }
        let operands = [selector, then.into(), otherwise.into()];
        let facts = Facts::of(Operation::Select, operands.map(|operand| self.facts(operand)));
        self.intern(Shape::Apply(Operation::Select, operands), facts, self.origin(selector))
    }

    fn made_by(&self, operation: Operation, term: Term) -> Option<[Term; 2]> {
        match self.shape(term) {
            Shape::Apply(own, [a, b, _]) if own == operation => Some([a, b]),
            _ => None,
        }
    }

    /// The other operand, if `whole` is an XOR with `part`.
    fn xor_without(&self, whole: Term, part: Term) -> Option<Term> {
        let [a, b] = self.made_by(Operation::Xor, whole)?;
        (a == part).then_some(b).or((b == part).then_some(a))
    }

    fn identity(&mut self, operation: Operation, [a, b, c]: [Term; 3]) -> Option<Term> {
        use Operation::*;
        let (of_a, of_b, all) = (self.facts(a), self.facts(b), Term::from(u8::MAX));
        let are_complements = || self.xor_without(a, b).or(self.xor_without(b, a)) == Some(all);
        match operation {
            And | Or if a == b => Some(a),
            And if of_a.ever() & !of_b.ones == 0 => Some(a),
            Or | Xor | ShiftLeft | ShiftRight if b == Term::ZERO => Some(a),
            Xor if a == b => Some(Term::ZERO),
            Xor => self.xor_without(a, b),
            ProductLow if b == Term::ONE => Some(a),
            Sum if [b, c] == [Term::ZERO; 2] => Some(a),
            Sum if [a, c] == [Term::ZERO; 2] => Some(b),
            // As in `sbc r, r`, which keeps nothing of the register.
            Sum if are_complements() => Some(self.select(c, Term::ZERO, all)),
            Carry if are_complements() => Some(c),
            Carry if a == b => Some(self.bit(a, 7)),
            Select if of_a.min > 0 || b == c => Some(b),
            Select if a == Term::ZERO => Some(c),
            Select => match self.as_choice(a).filter(|choice| choice.0 != a)? {
                (selector, [_, 0]) => Some(self.select(selector, b, c)),
                (selector, [0, _]) => Some(self.select(selector, c, b)),
                _ => Some(b),
            },
            _ => None,
        }
    }

    /// For two conditions that exclude each other: whether either holds, and then whether it is the first.
    pub fn rejoin(&mut self, first: Term, second: Term) -> (Term, Term) {
        let splits = |term| {
            let [a, b] = self.made_by(Operation::And, term).unwrap_or([Term::ONE, term]);
            [(Term::ONE, term), (a, b), (b, a)]
                .map(|split| Some(split).filter(|split| self.facts(split.1).max <= 1))
        };
        let (ours, theirs) = (splits(first), splits(second));
        for (before, way) in ours.into_iter().flatten() {
            if theirs.iter().flatten().any(|&(shared, other)| shared == before && self.is_zero(other) == way)
            {
                return (before, way);
            }
        }
        (self.binary(Operation::Or, first, second), first)
    }
}
