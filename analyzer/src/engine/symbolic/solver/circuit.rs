//! A graph of Boolean gates, in which gates that are plainly equal are one.
//!
//! Each gate has a random 128-bit fingerprint, but an XOR has the XOR of its operands'. So two sums of the
//! same bits, in any order and with any terms that cancel, are one gate.

use std::ops::Not;

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use rustc_hash::FxHashMap;

/// A gate's index, and in the lowest bit whether it is negated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Literal(u32);

impl Literal {
    pub const FALSE: Self = Self(0);
    pub const TRUE: Self = Self(1);

    pub fn new(gate: usize, is_negated: bool) -> Self {
        Self((gate as u32) << 1 | u32::from(is_negated))
    }

    pub fn gate(self) -> usize {
        self.0 as usize >> 1
    }

    pub fn is_negated(self) -> bool {
        self.0 & 1 == 1
    }

    pub fn is_constant(self) -> bool {
        self.gate() == 0
    }

    pub fn negated_if(self, condition: bool) -> Self {
        Self(self.0 ^ u32::from(condition))
    }
}

impl Not for Literal {
    type Output = Self;

    fn not(self) -> Self {
        self.negated_if(true)
    }
}

/// The lowest bit first.
pub(super) type Bits = [Literal; 8];

pub(super) fn constant_bits(value: u8) -> Bits {
    std::array::from_fn(|bit| Literal::new(0, value >> bit & 1 == 1))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Function {
    False,
    Input,
    And,
    Xor,
    Majority,
    /// The second operand if the first is true, and else the third.
    Mux,
}

/// Operands that it has no use for are false.
pub(super) type Gate = (Function, [Literal; 3]);

pub(super) struct Circuit {
    /// Operands come before their uses.
    pub gates: Vec<Gate>,
    fingerprints: Vec<u128>,
    by_fingerprint: FxHashMap<u128, Literal>,
    by_operands: FxHashMap<Gate, Literal>,
    random: ChaCha8Rng,
}

impl Circuit {
    pub fn new() -> Self {
        Self {
            gates: vec![(Function::False, [Literal::FALSE; 3])],
            fingerprints: vec![0],
            by_fingerprint: [(0, Literal::FALSE)].into_iter().collect(),
            by_operands: FxHashMap::default(),
            random: ChaCha8Rng::seed_from_u64(0),
        }
    }

    fn push(&mut self, gate: Gate, fingerprint: u128) -> Literal {
        let literal = Literal::new(self.gates.len(), false);
        self.gates.push(gate);
        self.fingerprints.push(fingerprint);
        self.by_fingerprint.insert(fingerprint, literal);
        literal
    }

    fn fresh(&mut self, gate: Gate) -> Literal {
        let fingerprint = u128::from(self.random.next_u64()) << 64 | u128::from(self.random.next_u64());
        self.push(gate, fingerprint)
    }

    fn shared(&mut self, gate: Gate) -> Literal {
        self.by_operands.get(&gate).copied().unwrap_or_else(|| {
            let literal = self.fresh(gate);
            self.by_operands.insert(gate, literal);
            literal
        })
    }

    pub fn input(&mut self) -> Literal {
        self.fresh((Function::Input, [Literal::FALSE; 3]))
    }

    pub fn and(&mut self, a: Literal, b: Literal) -> Literal {
        match (a.min(b), a.max(b)) {
            (a, b) if a == Literal::FALSE || a == !b => Literal::FALSE,
            (a, b) if a == Literal::TRUE || a == b => b,
            (a, b) => self.shared((Function::And, [a, b, Literal::FALSE])),
        }
    }

    pub fn or(&mut self, a: Literal, b: Literal) -> Literal {
        !self.and(!a, !b)
    }

    pub fn any(&mut self, mut bits: Bits) -> Literal {
        bits.sort_unstable();
        bits.into_iter().fold(Literal::FALSE, |any, bit| self.or(any, bit))
    }

    pub fn xor(&mut self, a: Literal, b: Literal) -> Literal {
        let fingerprint = self.fingerprints[a.gate()] ^ self.fingerprints[b.gate()];
        let operands = [a.gate(), b.gate(), 0].map(|gate| Literal::new(gate, false));
        let known = self.by_fingerprint.get(&fingerprint).copied();
        known
            .unwrap_or_else(|| self.push((Function::Xor, operands), fingerprint))
            .negated_if(a.is_negated() != b.is_negated())
    }

    pub fn majority(&mut self, mut operands: [Literal; 3]) -> Literal {
        operands.sort_unstable();
        match operands {
            [a, b, c] if a == b || b == c => b,
            [a, b, c] if a == !b => c,
            [a, b, c] if b == !c => a,
            [Literal::FALSE, b, c] => self.and(b, c),
            [Literal::TRUE, b, c] => self.or(b, c),
            [a, ..] => {
                let plain = operands.map(|operand| operand.negated_if(a.is_negated()));
                self.shared((Function::Majority, plain)).negated_if(a.is_negated())
            }
        }
    }

    pub fn mux(&mut self, selector: Literal, then: Literal, otherwise: Literal) -> Literal {
        match (then, otherwise) {
            _ if selector.is_negated() => self.mux(!selector, otherwise, then),
            _ if selector == Literal::FALSE || then == otherwise => otherwise,
            _ if then == !otherwise => self.xor(selector, otherwise),
            (Literal::FALSE, _) => self.and(!selector, otherwise),
            (Literal::TRUE, _) => self.or(selector, otherwise),
            (_, Literal::FALSE) => self.and(selector, then),
            (_, Literal::TRUE) => self.or(!selector, then),
            _ => {
                let [plain, other] = [then, otherwise].map(|side| side.negated_if(then.is_negated()));
                self.shared((Function::Mux, [selector, plain, other])).negated_if(then.is_negated())
            }
        }
    }

    /// The sum of three bits, and its carry.
    pub fn full_adder(&mut self, bits: [Literal; 3]) -> (Literal, Literal) {
        let half = self.xor(bits[0], bits[1]);
        (self.xor(half, bits[2]), self.majority(bits))
    }

    pub fn ripple(&mut self, a: Bits, b: Bits, mut carry: Literal) -> (Bits, Literal) {
        let sum = std::array::from_fn(|bit| {
            let sum;
            (sum, carry) = self.full_adder([a[bit], b[bit], carry]);
            sum
        });
        (sum, carry)
    }

    /// Adds up bits, each of which has the weight of its column. What passes the last column is lost.
    pub fn add_columns(&mut self, columns: Vec<Vec<Literal>>) -> Vec<Literal> {
        let mut carries = Vec::new();
        let sums = columns.into_iter().map(|column| {
            let bits = column.into_iter().chain(std::mem::take(&mut carries));
            let mut bits: std::collections::VecDeque<_> = bits.filter(|&bit| bit != Literal::FALSE).collect();
            while bits.len() > 1 {
                let (sum, carry) =
                    self.full_adder(std::array::from_fn(|_| bits.pop_front().unwrap_or(Literal::FALSE)));
                bits.push_back(sum);
                carries.push(carry);
            }
            bits.pop_front().unwrap_or(Literal::FALSE)
        });
        sums.collect()
    }
}
