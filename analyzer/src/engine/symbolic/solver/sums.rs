//! Sums of whole numbers, kept as linear forms over their bits. A SAT solver is slow to see that
//! `(a + r) + (b - r)` is `a + b`; here the terms cancel before any gate is made.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::circuit::{Bits, Circuit, Literal};

/// A sum with more terms counts as a number of its own.
const MAX_TERMS: usize = 768;

/// For each gate its coefficient, modulo 2 to the number's width. The gate of the constants stands for 1.
type Form = Vec<(usize, u64)>;

/// The bytes of an addition so far, the lowest first.
#[derive(Clone)]
struct Addition {
    operands: [Vec<Literal>; 2],
    carry_in: Literal,
    sum: Vec<Literal>,
}

#[derive(Default)]
pub(super) struct Sums {
    done: FxHashMap<(Bits, Bits, Literal), (Bits, Literal)>,
    /// The addition that each carry came out of.
    additions: FxHashMap<Literal, Addition>,
    forms: FxHashMap<Vec<Literal>, Rc<Form>>,
    /// The top byte of each form, by its width.
    top_bytes: FxHashMap<(usize, Rc<Form>), Bits>,
    /// The terms that were handled, as a measure of work.
    pub work: u64,
}

impl Sums {
    /// The sum of two bytes and a carry, and the carry out of it.
    pub fn add(&mut self, circuit: &mut Circuit, a: Bits, b: Bits, carry: Literal) -> (Bits, Literal) {
        if let Some(&done) = self.done.get(&(a, b, carry)) {
            return done;
        }
        let (mut byte, carry_out) = circuit.ripple(a, b, carry);
        let lower = self.additions.get(&carry).filter(|lower| lower.sum.len() < u64::BITS as usize).cloned();
        let lower =
            lower.unwrap_or(Addition { operands: Default::default(), carry_in: carry, sum: Vec::new() });
        // Either byte may belong to either number.
        let [straight, crossed] = [[a, b], [b, a]]
            .map(|bytes| [0, 1].map(|side| [&lower.operands[side][..], &bytes[side]].concat()));
        let known = |numbers: &[Vec<Literal>; 2]| {
            numbers.iter().filter(|number| self.known(number).is_some()).count()
        };
        let operands = if known(&crossed) > known(&straight) { crossed } else { straight };

        let (width, form) = (operands[0].len(), Rc::new(self.form(&operands, lower.carry_in)));
        self.work += form.len() as u64;
        let varying =
            operands.iter().flatten().chain([&lower.carry_in]).filter(|bit| !bit.is_constant()).count();
        if let Some(&earlier) = self.top_bytes.get(&(width, form.clone())) {
            byte = earlier;
        } else if summands(&form, width).filter(|(_, bit)| !bit.is_constant()).count() < varying {
            let mut columns = vec![Vec::new(); width];
            summands(&form, width).for_each(|(column, bit)| columns[column].push(bit));
            byte.copy_from_slice(&circuit.add_columns(columns)[width - 8..]);
        }
        let sum = [&lower.sum[..], &byte].concat();
        if form.len() <= MAX_TERMS {
            self.top_bytes.insert((width, form.clone()), byte);
            self.forms.entry(sum.clone()).or_insert(form);
        }
        if !carry_out.is_constant() {
            self.additions.insert(carry_out, Addition { operands, carry_in: lower.carry_in, sum });
        }
        self.done.insert((a, b, carry), (byte, carry_out));
        (byte, carry_out)
    }

    /// The form of a number that is a sum, or of its complement, and whether it is the complement's.
    fn known(&self, number: &[Literal]) -> Option<(&Form, bool)> {
        let complement = || self.forms.get(&number.iter().map(|&bit| !bit).collect::<Vec<_>>());
        self.forms.get(number).map(|form| (&**form, false)).or_else(|| Some((&**complement()?, true)))
    }

    fn form(&self, operands: &[Vec<Literal>; 2], carry_in: Literal) -> Form {
        let mut terms = BTreeMap::<usize, u64>::new();
        let mut add = |gate, coefficient: u64| {
            let sum = terms.entry(gate).or_default();
            *sum = sum.wrapping_add(coefficient);
        };
        let mut bits = vec![(carry_in, 1)];
        for number in operands {
            match self.known(number) {
                Some((form, false)) => form.iter().for_each(|&(gate, coefficient)| add(gate, coefficient)),
                // The complement of x is -1 - x.
                Some((form, true)) => form
                    .iter()
                    .chain(&[(0, 1)])
                    .for_each(|&(gate, coefficient)| add(gate, coefficient.wrapping_neg())),
                None => bits.extend((0..).zip(number).map(|(column, &bit)| (bit, 1u64 << column))),
            }
        }
        for (bit, weight) in bits {
            add(0, if bit.is_negated() { weight } else { 0 });
            if !bit.is_constant() {
                add(bit.gate(), if bit.is_negated() { weight.wrapping_neg() } else { weight });
            }
        }
        let mask = mask(operands[0].len());
        terms
            .into_iter()
            .map(|(gate, coefficient)| (gate, coefficient & mask))
            .filter(|term| term.1 != 0)
            .collect()
    }
}

fn mask(width: usize) -> u64 {
    u64::MAX >> (u64::BITS as usize - width)
}

/// Bits that add up to a form, each with its column.
fn summands(form: &Form, width: usize) -> impl Iterator<Item = (usize, Literal)> {
    let opposite = move |coefficient: u64| coefficient.wrapping_neg() & mask(width);
    // c * x is c + (-c) * (not x), which may have fewer bits.
    let is_turned = move |&(gate, coefficient): &(usize, u64)| {
        gate == 0 || opposite(coefficient).count_ones() < coefficient.count_ones()
    };
    let constant =
        form.iter().filter(|term| is_turned(term)).fold(0u64, |sum, term| sum.wrapping_add(term.1));
    let terms = form.iter().filter(|term| term.0 != 0).map(move |term| {
        (Literal::new(term.0, is_turned(term)), if is_turned(term) { opposite(term.1) } else { term.1 })
    });
    terms.chain([(Literal::TRUE, constant & mask(width))]).flat_map(|(bit, coefficient)| {
        let rests = std::iter::successors(Some(coefficient), |rest| Some(rest & rest.wrapping_sub(1)));
        rests.take_while(|&rest| rest != 0).map(move |rest| (rest.trailing_zeros() as usize, bit))
    })
}
