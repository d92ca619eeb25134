//! A backward slice: the terms nearest to a question, turned into gates. Terms at its edge are free
//! within their facts, so what is impossible in a slice is impossible in the whole.

use avrct_sim::avr::Operation;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::circuit::{Bits, Circuit, Literal, constant_bits};
use super::sums::Sums;
use crate::engine::symbolic::term::{Facts, Shape, Term, Terms};

pub(super) struct Slice {
    /// In the order of their distance from the question.
    members: IndexSet<Term, FxBuildHasher>,
    /// How many of them have all their operands in the slice for sure.
    expanded: usize,
}

/// A slice as gates.
pub(super) struct Blasted {
    pub circuit: Circuit,
    /// That the terms at the edge keep to their intervals.
    pub assumed: Literal,
    bits: Vec<Bits>,
    sums: Sums,
}

impl Slice {
    pub fn new(terms: &Terms, roots: &[Term]) -> Self {
        Self {
            members: roots.iter().copied().filter(|&root| terms.value(root).is_none()).collect(),
            expanded: 0,
        }
    }

    pub fn len(&self) -> usize {
        self.members.len()
    }

    /// Whether it reaches back to the variables everywhere.
    pub fn is_whole(&self) -> bool {
        self.expanded == self.members.len()
    }

    /// Takes in whole layers, until it has so many terms.
    pub fn widen(&mut self, terms: &Terms, size: usize) {
        while !self.is_whole() && self.members.len() < size {
            for index in std::mem::replace(&mut self.expanded, self.members.len())..self.members.len() {
                self.members.extend(terms.operands(self.members[index]));
            }
        }
        if (self.expanded..self.members.len()).all(|index| self.is_inner(terms, index)) {
            self.expanded = self.members.len();
        }
    }

    fn is_inner(&self, terms: &Terms, index: usize) -> bool {
        index < self.expanded
            || terms.operands(self.members[index]).all(|operand| self.members.contains(&operand))
    }

    /// Equal for two slices that make the same gates for their roots, as the rounds of a loop do.
    pub fn signature(&self, terms: &Terms, roots: &[Term]) -> Vec<u32> {
        let name =
            |&term: &Term| terms.value(term).map_or_else(|| 256 + self.index_of(term) as u32, u32::from);
        let mut signature: Vec<u32> =
            std::iter::once(roots.len() as u32).chain(roots.iter().map(name)).collect();
        for (index, &term) in self.members.iter().enumerate() {
            let Facts { ones, unknown, min, max, .. } = terms.facts(term);
            signature.push(u32::from_le_bytes([ones, unknown, min, max]));
            match if self.is_inner(terms, index) { terms.shape(term) } else { Shape::Leaf } {
                Shape::Leaf => signature.push(0),
                Shape::Released(operand) => signature.extend([1, name(&operand)]),
                Shape::Load(table, [low, high]) => {
                    signature.extend([2, name(&low), name(&high), terms.table(table).len() as u32]);
                    signature.extend(
                        terms
                            .table(table)
                            .iter()
                            .flat_map(|(pointer, entry)| [u32::from(*pointer), name(entry)]),
                    );
                }
                Shape::Apply(operation, [a, b, c]) => {
                    signature.extend([3 + operation as u32, name(&a), name(&b), name(&c)])
                }
            }
        }
        signature
    }

    fn index_of(&self, term: Term) -> usize {
        self.members.get_index_of(&term).expect("an inner term has its operands in the slice")
    }

    pub fn bits(&self, terms: &Terms, blasted: &Blasted, term: Term) -> Bits {
        terms.value(term).map_or_else(|| blasted.bits[self.index_of(term)], constant_bits)
    }

    /// The variables, with their bits.
    pub fn variables(&self, terms: &Terms, blasted: &Blasted) -> impl Iterator<Item = (Term, Bits)> {
        let all = self.members.iter().copied().zip(blasted.bits.iter().copied());
        all.filter(|&(term, _)| terms.shape(term) == Shape::Leaf)
    }

    /// Makes the gates, for as long as `may_go_on` says of their work. The terms learn of bits that
    /// turn out to be constant.
    pub fn blast(&self, terms: &mut Terms, mut may_go_on: impl FnMut(&Blasted) -> bool) -> Option<Blasted> {
        let mut order: Vec<usize> = (0..self.members.len()).collect();
        order.sort_unstable_by_key(|&index| self.members[index]);
        let bits = vec![constant_bits(0); order.len()];
        let mut blasted =
            Blasted { circuit: Circuit::new(), assumed: Literal::TRUE, bits, sums: Sums::default() };
        for index in order {
            let (term, facts) = (self.members[index], terms.facts(self.members[index]));
            let of = |operand| self.bits(terms, &blasted, operand);
            let mut bits = match if self.is_inner(terms, index) { terms.shape(term) } else { Shape::Leaf } {
                _ if facts.unknown == 0 => constant_bits(facts.ones),
                Shape::Leaf => blasted.free(facts),
                Shape::Released(operand) => of(operand),
                Shape::Apply(operation, operands) => {
                    let operands = operands.map(of);
                    blasted.apply(operation, operands)
                }
                Shape::Load(table, pointer) => {
                    let entries: Vec<_> =
                        terms.table(table).iter().map(|&(pointer, entry)| (pointer, of(entry))).collect();
                    let pointer = pointer.map(of);
                    blasted.look_up(pointer.as_flattened(), &entries, entries[0].1)
                }
            };
            let mask = |value| (0..8).fold(0, |mask, bit| mask | u8::from(bits[bit] == value) << bit);
            terms.learn(term, mask(Literal::FALSE) | mask(Literal::TRUE), mask(Literal::TRUE));
            (0..8)
                .filter(|bit| facts.unknown >> bit & 1 == 0)
                .for_each(|bit| bits[bit] = constant_bits(facts.ones)[bit]);
            blasted.bits[index] = bits;
            if !may_go_on(&blasted) {
                return None;
            }
        }
        Some(blasted)
    }
}

impl Blasted {
    pub fn work(&self) -> u64 {
        self.circuit.gates.len() as u64 + self.sums.work
    }

    fn free(&mut self, facts: Facts) -> Bits {
        let (circuit, mut bits) = (&mut self.circuit, constant_bits(facts.ones));
        (0..8).filter(|bit| facts.unknown >> bit & 1 == 1).for_each(|bit| bits[bit] = circuit.input());
        if (facts.min, facts.max) != (facts.ones, facts.ever()) {
            let (_, is_high_enough) = circuit.ripple(bits, constant_bits(!facts.min), Literal::TRUE);
            let (_, is_too_high) = circuit.ripple(bits, constant_bits(!facts.max), Literal::FALSE);
            let is_within = circuit.and(is_high_enough, !is_too_high);
            self.assumed = circuit.and(self.assumed, is_within);
        }
        bits
    }

    fn apply(&mut self, operation: Operation, [a, b, c]: [Bits; 3]) -> Bits {
        use std::array::from_fn;
        let circuit = &mut self.circuit;
        let shift = (0..3).filter(|&bit| b[bit] == Literal::TRUE).map(|bit| 1 << bit).sum::<usize>();
        let bit_of_a = |bit: usize| a.get(bit).copied().unwrap_or(Literal::FALSE);
        match operation {
            Operation::And => from_fn(|bit| circuit.and(a[bit], b[bit])),
            Operation::Or => from_fn(|bit| circuit.or(a[bit], b[bit])),
            Operation::Xor => from_fn(|bit| circuit.xor(a[bit], b[bit])),
            Operation::ShiftLeft => from_fn(|bit| bit_of_a(bit.wrapping_sub(shift))),
            Operation::ShiftRight => from_fn(|bit| bit_of_a(bit + shift)),
            Operation::Sum => self.sums.add(circuit, a, b, c[0]).0,
            Operation::Carry => {
                let carry = self.sums.add(circuit, a, b, c[0]).1;
                from_fn(|bit| if bit == 0 { carry } else { Literal::FALSE })
            }
            Operation::ProductLow | Operation::ProductHigh => {
                let (a, b, first) =
                    (a.min(b), a.max(b), if operation == Operation::ProductLow { 0 } else { 8 });
                let mut columns = vec![Vec::new(); first + 8];
                for (i, j) in
                    (0..8).flat_map(|i| (0..8).map(move |j| (i, j))).filter(|(i, j)| i + j < first + 8)
                {
                    columns[i + j].push(circuit.and(a[i], b[j]));
                }
                let product = circuit.add_columns(columns);
                from_fn(|bit| product[first + bit])
            }
            Operation::Select => {
                let selector = circuit.any(a);
                from_fn(|bit| circuit.mux(selector, b[bit], c[bit]))
            }
        }
    }

    /// A tree of multiplexers over entries whose pointers agree above these bits.
    fn look_up(&mut self, pointer: &[Literal], entries: &[(u16, Bits)], default: Bits) -> Bits {
        let (Some((&top, lower)), [_, ..]) = (pointer.split_last(), entries) else {
            return entries.first().map_or(default, |entry| entry.1);
        };
        let (clear, set) = entries.split_at(entries.partition_point(|entry| entry.0 >> lower.len() & 1 == 0));
        if top.is_constant() {
            return self.look_up(lower, if top == Literal::TRUE { set } else { clear }, default);
        }
        let [set, clear] = [set, clear].map(|half| self.look_up(lower, half, default));
        std::array::from_fn(|bit| self.circuit.mux(top, set[bit], clear[bit]))
    }
}
