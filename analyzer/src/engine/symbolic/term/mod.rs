//! Terms: bytes as expressions over the inputs, in one graph in which equal expressions are one node.
//!
//! Each term carries its value under a few assignments of the variables. Assignment 0 is the analyzed run.

mod bounds;
mod facts;
mod rewrite;

use avrct_sim::avr::{Algebra, Operation};
use indexmap::IndexSet;
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::engine::Origin;
pub(super) use facts::Facts;

pub(super) const SAMPLES: usize = 32;
/// The assignments from here on are given to the solver's models in turn, so many to each.
const FIRST_MODEL: usize = 8;
const PER_MODEL: usize = 4;

/// An index into the graph. The first 256 are the numbers, and operands come before their uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Term(u32);

impl Term {
    pub const ZERO: Self = Self(0);
    pub const ONE: Self = Self(1);
}

impl From<u8> for Term {
    fn from(value: u8) -> Self {
        Self(value.into())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Shape {
    /// A number or a variable.
    Leaf,
    Apply(Operation, [Term; 3]),
    /// A load through a pointer, low byte first, from the table with this index.
    Load(u32, [Term; 2]),
    /// The value of a term, now counted as public.
    Released(Term),
}

/// What a load gives for each pointer, in their order. Any other pointer gives the first.
pub(super) type Table = Vec<(u16, Term)>;

struct Node {
    shape: Shape,
    facts: Facts,
    origin: Origin,
    samples: [u8; SAMPLES],
}

pub(super) struct Terms {
    nodes: Vec<Node>,
    by_shape: FxHashMap<Shape, Term>,
    tables: IndexSet<Table, FxBuildHasher>,
    /// For each secret term: the same expression over a second set of secrets.
    twins: FxHashMap<Term, Term>,
    random: ChaCha8Rng,
    models: usize,
    /// Whether a sample has ever fallen outside its term's facts, which would be a bug.
    pub is_contradicted: bool,
}

impl Algebra for Terms {
    type Byte = Term;

    #[inline]
    fn apply(&mut self, operation: Operation, operands: [Term; 3]) -> Term {
        match operands.map(|operand| u8::try_from(operand.0)) {
            [Ok(a), Ok(b), Ok(c)] => operation.evaluate([a, b, c]).into(),
            _ => self.rewrite(operation, operands.map(|operand| self.simplest(operand))),
        }
    }
}

impl Terms {
    pub fn new() -> Self {
        let number = |value| Node {
            shape: Shape::Leaf,
            facts: Facts::constant(value),
            origin: Origin::NONE,
            samples: [value; SAMPLES],
        };
        Self {
            nodes: (0..=u8::MAX).map(number).collect(),
            by_shape: FxHashMap::default(),
            tables: IndexSet::default(),
            twins: FxHashMap::default(),
            random: ChaCha8Rng::seed_from_u64(0),
            models: 0,
            is_contradicted: false,
        }
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    #[inline]
    fn node(&self, term: Term) -> &Node {
        &self.nodes[term.0 as usize]
    }

    pub fn shape(&self, term: Term) -> Shape {
        self.node(term).shape
    }

    #[inline]
    pub fn facts(&self, term: Term) -> Facts {
        self.node(term).facts
    }

    pub fn origin(&self, term: Term) -> Origin {
        self.node(term).origin
    }

    pub fn samples(&self, term: Term) -> &[u8; SAMPLES] {
        &self.node(term).samples
    }

    pub fn table(&self, index: u32) -> &Table {
        &self.tables[index as usize]
    }

    pub fn is_secret(&self, term: Term) -> bool {
        self.facts(term).secret != 0
    }

    /// The value of a term that has only one.
    #[inline]
    pub fn value(&self, term: Term) -> Option<u8> {
        Some(self.facts(term)).filter(|facts| facts.unknown == 0).map(|facts| facts.ones)
    }

    /// Like [`Self::value`], for bytes with the lowest first.
    pub fn number(&self, bytes: &[Term]) -> Option<u32> {
        bytes.iter().try_rfold(0, |high, &byte| Some(high << 8 | u32::from(self.value(byte)?)))
    }

    /// The number that some bytes make under one assignment.
    pub fn sampled(&self, bytes: &[Term], assignment: usize) -> u32 {
        bytes.iter().rfold(0, |high, &byte| high << 8 | u32::from(self.samples(byte)[assignment]))
    }

    /// The assignments under which a condition holds.
    pub fn satisfying(&self, condition: Term) -> impl Iterator<Item = usize> {
        (0..SAMPLES).filter(move |&assignment| self.samples(condition)[assignment] != 0)
    }

    #[inline]
    fn simplest(&self, term: Term) -> Term {
        self.value(term).map_or(term, Term::from)
    }

    /// The terms that a term is made from, apart from those of one value.
    pub fn operands(&self, term: Term) -> impl Iterator<Item = Term> {
        let (direct, table) = match self.shape(term) {
            Shape::Leaf => ([Term::ZERO; 3], &[][..]),
            Shape::Apply(_, operands) => (operands, &[][..]),
            Shape::Load(table, [low, high]) => ([low, high, Term::ZERO], &self.table(table)[..]),
            Shape::Released(operand) => ([operand, Term::ZERO, Term::ZERO], &[][..]),
        };
        direct
            .into_iter()
            .chain(table.iter().map(|entry| entry.1))
            .filter(|&operand| self.value(operand).is_none())
    }

    /// Any byte. It is `actual` in the analyzed run.
    pub fn variable(&mut self, actual: u8, origin: Origin, is_secret: bool) -> Term {
        let mut samples = [0; SAMPLES];
        self.random.fill_bytes(&mut samples);
        samples[..4].copy_from_slice(&[actual, 0, u8::MAX, 1]);
        let facts = Facts { secret: if is_secret { u8::MAX } else { 0 }, ..Facts::ANY };
        self.push(Node { shape: Shape::Leaf, facts, origin, samples })
    }

    pub fn release(&mut self, term: Term) -> Term {
        self.intern(Shape::Released(term), Facts { secret: 0, ..self.facts(term) }, Origin::RELEASED)
    }

    pub fn load(&mut self, table: Table, pointer: [Term; 2]) -> Term {
        let first = table[0].1;
        if table.iter().all(|entry| entry.1 == first) {
            return first;
        }
        if let [_, (address, second)] = table[..] {
            let is_second = self.is_number(&pointer, address.into());
            return self.select(is_second, second, first);
        }
        let entries = table.iter().map(|entry| self.node(entry.1));
        let facts = entries.clone().fold(self.facts(first), |facts, entry| facts.join(entry.facts));
        let origin = entries
            .chain(pointer.map(|byte| self.node(byte)))
            .fold(Origin::NONE, |all, node| all | node.origin);
        let facts = facts.chosen_by(self.facts(pointer[0]).secret | self.facts(pointer[1]).secret);
        let shape = Shape::Load(self.tables.insert_full(table).0 as u32, pointer);
        self.intern(shape, facts.tightened(), origin)
    }

    /// Whether two conditions both hold.
    pub fn both(&mut self, a: Term, b: Term) -> Term {
        self.binary(Operation::And, a, b)
    }

    /// Whether at least one of two conditions holds.
    pub fn either(&mut self, a: Term, b: Term) -> Term {
        self.binary(Operation::Or, a, b)
    }

    pub fn select(&mut self, condition: Term, then: Term, otherwise: Term) -> Term {
        self.apply(Operation::Select, [condition, then, otherwise])
    }

    /// Whether some bytes, the lowest first, make this number.
    pub fn is_number(&mut self, bytes: &[Term], number: u32) -> Term {
        bytes.iter().zip(number.to_le_bytes()).fold(Term::ONE, |all, (&byte, wanted)| {
            let is_equal = self.is_equal(byte, wanted);
            self.both(all, is_equal)
        })
    }

    /// Takes in that these bits of a term have these values, whatever its variables are.
    pub fn learn(&mut self, term: Term, known: u8, ones: u8) {
        let node = &mut self.nodes[term.0 as usize];
        node.facts =
            Facts { ones: node.facts.ones | ones, unknown: node.facts.unknown & !known, ..node.facts }
                .tightened();
        self.is_contradicted |= !node.holds();
    }

    /// The same expression over a second set of secrets. What is public or released is shared.
    pub fn twin(&mut self, root: Term) -> Term {
        let mut cone = IndexSet::<_, FxBuildHasher>::default();
        let is_new = |term: &Term| self.is_secret(*term) && !self.twins.contains_key(term);
        cone.extend(Some(root).filter(is_new));
        let mut next = 0;
        while let Some(&term) = cone.get_index(next) {
            cone.extend(self.operands(term).filter(is_new));
            next += 1;
        }
        cone.sort_unstable();
        for term in cone {
            let of = |term: Term| self.twins.get(&term).copied().unwrap_or(term);
            let twin = match self.shape(term) {
                Shape::Apply(operation, operands) => self.apply(operation, operands.map(of)),
                Shape::Load(table, pointer) => {
                    let table = self.table(table).iter().map(|&(address, entry)| (address, of(entry)));
                    self.load(table.collect(), pointer.map(of))
                }
                Shape::Leaf | Shape::Released(_) => {
                    let Node { facts, origin, mut samples, .. } = *self.node(term);
                    samples.rotate_left(1);
                    self.push(Node { shape: Shape::Leaf, facts, origin, samples })
                }
            };
            self.twins.insert(term, twin);
        }
        self.twins.get(&root).copied().unwrap_or(root)
    }

    /// Makes a model one of the assignments, and says which. Variables that it leaves out are as in the run
    /// there. In the next few they stay as they are, which may reach further than the model was asked to.
    pub fn adopt(&mut self, model: &FxHashMap<Term, u8>) -> usize {
        let assignment = FIRST_MODEL + self.models * PER_MODEL % (SAMPLES - FIRST_MODEL);
        self.models += 1;
        for index in usize::from(u8::MAX) + 1..self.nodes.len() {
            let Node { shape, mut samples, .. } = self.nodes[index];
            if shape != Shape::Leaf {
                samples = self.sample(shape);
            } else if let Some(&value) = model.get(&Term(index as u32)) {
                samples[assignment..][..PER_MODEL].fill(value);
            } else {
                samples[assignment] = samples[0];
            }
            self.nodes[index].samples = samples;
            self.is_contradicted |= !self.nodes[index].holds();
        }
        assignment
    }

    #[inline]
    fn evaluate(&self, shape: Shape, assignment: usize) -> u8 {
        let of = |term| self.samples(term)[assignment];
        match shape {
            Shape::Apply(operation, operands) => operation.evaluate(operands.map(of)),
            Shape::Load(table, pointer) => {
                let table = self.table(table);
                let found = table.binary_search_by_key(&u16::from_le_bytes(pointer.map(of)), |entry| entry.0);
                of(table[found.unwrap_or(0)].1)
            }
            Shape::Released(operand) => of(operand),
            Shape::Leaf => unreachable!("a leaf has no operands to work it out from"),
        }
    }

    fn sample(&self, shape: Shape) -> [u8; SAMPLES] {
        let Shape::Apply(operation, operands) = shape else {
            return std::array::from_fn(|assignment| self.evaluate(shape, assignment));
        };
        let [a, b, c] = operands.map(|operand| self.samples(operand));
        // With the operation chosen outside it, the loop is vectorized.
        macro_rules! sample {
            ($($name:ident)*) => {
                match operation {
                    $(Operation::$name => std::array::from_fn(|at| Operation::$name.evaluate([a[at], b[at], c[at]])),)*
                }
            };
        }
        sample!(And Or Xor Sum Carry ProductLow ProductHigh ShiftLeft ShiftRight Select)
    }

    fn intern(&mut self, shape: Shape, facts: Facts, origin: Origin) -> Term {
        if facts.unknown == 0 {
            self.is_contradicted |= self.evaluate(shape, 0) != facts.ones;
            return facts.ones.into();
        }
        let new = Term(self.nodes.len() as u32);
        match *self.by_shape.entry(shape).or_insert(new) {
            old if old != new => self.simplest(old),
            _ => self.push(Node { shape, facts, origin, samples: self.sample(shape) }),
        }
    }

    fn push(&mut self, node: Node) -> Term {
        self.is_contradicted |= !node.holds();
        self.nodes.push(node);
        Term(self.nodes.len() as u32 - 1)
    }
}

impl Node {
    fn holds(&self) -> bool {
        self.samples.iter().fold(true, |all, &sample| all & self.facts.admits(sample))
    }
}
