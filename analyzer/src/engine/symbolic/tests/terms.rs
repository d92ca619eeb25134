//! Random expressions over a small secret and a small public input, against a table of all their values.

use std::collections::BTreeSet;

use avrct_sim::avr::{Algebra, Operation};

use crate::engine::Origin;
use crate::engine::symbolic::Budget;
use crate::engine::symbolic::solver::{Satisfiable, Solver};
use crate::engine::symbolic::term::{Term, Terms};
use crate::engine::taint::testing::Dice;

/// The bits of the secret and of the public input that are used.
const MASKS: [u8; 2] = [0xb7, 0x8e];

/// A term, and its value for each pair of inputs, worked out with no rewriting.
#[derive(Clone)]
struct Known(Term, Vec<u8>);

struct Expressions {
    terms: Terms,
    dice: Dice,
    variables: [Term; 2],
    /// Each secret with one public input, and then with the next.
    inputs: Vec<[u8; 2]>,
    bytes: Vec<Known>,
    pairs: Vec<[Known; 2]>,
}

impl Expressions {
    fn new(seed: u64) -> Self {
        let mut terms = Terms::new();
        let variables = [true, false].map(|is_secret| terms.variable(0, Origin::NONE, is_secret));
        let values = |mask: u8| (0..=u8::MAX).filter(move |value| value & !mask == 0);
        let inputs: Vec<_> = values(MASKS[1])
            .flat_map(|public| values(MASKS[0]).map(move |secret| [secret, public]))
            .collect();
        let input = |side: usize| {
            Known(
                terms.binary(Operation::And, variables[side], MASKS[side]),
                inputs.iter().map(|pair| pair[side]).collect(),
            )
        };
        let bytes = [0, 1].map(input).into();
        Self { terms, dice: Dice::new(seed), variables, inputs, bytes, pairs: Vec::new() }
    }

    fn number(&self, value: u8) -> Known {
        Known(value.into(), vec![value; self.inputs.len()])
    }

    fn apply(&mut self, operation: Operation, operands: [&Known; 3]) -> Known {
        let values =
            (0..self.inputs.len()).map(|at| operation.evaluate(operands.map(|operand| operand.1[at])));
        Known(self.terms.apply(operation, operands.map(|operand| operand.0)), values.collect())
    }

    fn with_number(&mut self, operation: Operation, byte: &Known, number: u32) -> Known {
        self.apply(operation, [byte, &self.number(number as u8), &self.number(0)])
    }

    fn byte(&mut self) -> Known {
        let (number, recent) = (self.dice.byte(), self.bytes.len().saturating_sub(4));
        match self.dice.below(6) {
            0 => self.number(number as u8),
            1 | 2 => self.dice.pick(&self.bytes),
            _ => self.dice.pick(&self.bytes[recent..]),
        }
    }

    fn bit(&mut self) -> Known {
        let (byte, other, shift) = (self.byte(), self.byte(), self.dice.below(8));
        match self.dice.below(4) {
            0 => self.number(shift as u8 & 1),
            1 => self.apply(Operation::Carry, [&byte, &other, &self.number(0)]),
            2 => self.apply(Operation::Select, [&byte, &self.number(0), &self.number(1)]),
            _ => {
                let shifted = self.with_number(Operation::ShiftRight, &byte, shift);
                self.with_number(Operation::And, &shifted, 1)
            }
        }
    }

    fn pair(&mut self) -> [Known; 2] {
        match self.dice.below(5) {
            0 => [self.dice.byte(), self.dice.byte()].map(|number| self.number(number as u8)),
            1 => [self.byte(), self.number(0)],
            _ if self.pairs.len() > 2 => self.dice.pick(&self.pairs),
            _ => [self.byte(), self.byte()],
        }
    }

    /// A sum or a difference of 16 bits. Their operands recur, so that some cancel.
    fn add_pairs(&mut self) {
        let (a, b, subtracts) = (self.pair(), self.pair(), self.dice.below(2));
        let added = b.clone().map(|byte| self.with_number(Operation::Xor, &byte, 0xff * subtracts));
        let lows = [&a[0], &added[0], &self.number(subtracts as u8)];
        let (low, carry) = (self.apply(Operation::Sum, lows), self.apply(Operation::Carry, lows));
        let sum = [low, self.apply(Operation::Sum, [&a[1], &added[1], &carry])];
        self.bytes.extend(sum.clone());
        self.pairs.extend([b, sum]);
    }

    fn load(&mut self) -> Known {
        let (pointer, step) = (self.pair(), 1 + self.dice.below(3) as usize);
        let reached: BTreeSet<u16> = pointer[0]
            .1
            .iter()
            .zip(&pointer[1].1)
            .map(|(&low, &high)| u16::from_le_bytes([low, high]))
            .collect();
        let table: Vec<_> =
            reached.into_iter().step_by(step).take(12).map(|address| (address, self.byte())).collect();
        let values = (0..self.inputs.len()).map(|at| {
            let address = u16::from_le_bytes([pointer[0].1[at], pointer[1].1[at]]);
            table.iter().find(|entry| entry.0 == address).unwrap_or(&table[0]).1.1[at]
        });
        let entries = table.iter().map(|(address, entry)| (*address, entry.0)).collect();
        Known(self.terms.load(entries, pointer.each_ref().map(|byte| byte.0)), values.collect())
    }

    fn grow(&mut self) {
        use Operation::*;
        let (a, b, bit, zero, shift) =
            (self.byte(), self.byte(), self.bit(), self.number(0), self.dice.below(8));
        let byte = match self.dice.below(16) {
            0..=3 => return self.add_pairs(),
            4 => self.load(),
            5 => bit,
            6 => self.with_number(Xor, &a, 0xff),
            7 => self.apply(Select, [&bit, &a, &b]),
            8 => {
                let shifts = self.dice.pick(&[ShiftLeft, ShiftRight]);
                self.with_number(shifts, &a, shift)
            }
            9 | 10 => {
                let adds = self.dice.pick(&[Sum, Carry]);
                self.apply(adds, [&a, &b, &bit])
            }
            _ => {
                let operation = self.dice.pick(&[And, Or, Xor, Xor, ProductLow, ProductHigh]);
                self.apply(operation, [&a, &b, &zero])
            }
        };
        self.bytes.push(byte);
    }

    fn check_facts(&self, Known(term, values): &Known) {
        let (facts, secrets) = (self.terms.facts(*term), 1 << MASKS[0].count_ones());
        assert!(values.iter().all(|&value| facts.admits(value)), "{facts:?}");
        let is_public = |values: &[u8]| values.iter().all(|value| (value ^ values[0]) & !facts.secret == 0);
        assert!(values.chunks(secrets).all(is_public), "a secret bit counts as public: {facts:?}");
    }
}

fn check(seed: u64) {
    let (mut all, budget) = (Expressions::new(seed), Budget::new(u64::MAX, 1, &|_| ()));
    let mut solver = Solver::new(&budget);
    (0..24).for_each(|_| all.grow());
    for _ in 0..6 {
        let (condition, pair) = (all.bit(), all.pair());
        let (bytes, terms) = (pair.each_ref().map(|byte| byte.0), &mut all.terms);
        let number = |at: usize| u32::from(u16::from_le_bytes([pair[0].1[at], pair[1].1[at]]));
        if let Some(pointers) = terms.pointers(bytes, 1 << 16) {
            assert!(
                (0..all.inputs.len()).all(|at| pointers.binary_search(&number(at)).is_ok()),
                "seed {seed}"
            );
        }
        let expected: BTreeSet<_> =
            (0..all.inputs.len()).filter(|&at| condition.1[at] == 1).map(number).collect();
        let found = solver.values(terms, (condition.0, &bytes), 1 << 10, u64::MAX, |_| false);
        assert_eq!(found, Some(expected.into_iter().collect()), "seed {seed}");

        // Whether two secrets can differ under one public input.
        let twin = terms.twin(bytes[1]);
        let differs = terms.binary(Operation::Xor, bytes[1], twin);
        let can_differ = pair[1]
            .1
            .chunks(1 << MASKS[0].count_ones())
            .any(|values| values.iter().any(|&value| value != values[0]));
        match solver.satisfy(terms, differs, u64::MAX) {
            Satisfiable::Yes(model) => {
                let assignment = terms.adopt(&model);
                let input = [0, 1].map(|side| terms.samples(all.variables[side])[assignment] & MASKS[side]);
                let at = all.inputs.iter().position(|known| *known == input).unwrap();
                assert!(can_differ && terms.samples(differs)[assignment] != 0, "seed {seed}");
                assert_eq!(terms.samples(bytes[1])[assignment], pair[1].1[at], "seed {seed}");
            }
            Satisfiable::No => assert!(!can_differ, "seed {seed}"),
            Satisfiable::Unknown => panic!("seed {seed} is undecided"),
        }
    }
    all.bytes.iter().for_each(|byte| all.check_facts(byte));
    assert!(!all.terms.is_contradicted, "seed {seed}");
}

#[test]
fn the_solver_agrees_with_enumeration() {
    (0..1_000).for_each(check);
}

#[test]
#[ignore = "a long campaign"]
fn the_solver_agrees_with_enumeration_in_a_long_campaign() {
    (1_000..40_000).for_each(check);
}
