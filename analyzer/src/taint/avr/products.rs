//! Remembered results of the rule for multiplication, which is the slowest and sees few distinct operands.

use std::cell::Cell;
use std::rc::Rc;

use super::rules;
use crate::taint::value::{Byte, Word};

const INDEX_BITS: u32 = 11;

#[derive(Clone, Copy)]
pub(super) struct Product {
    pub word: Word,
    pub low: Byte,
    pub high: Byte,
    /// The secret ones of C and Z.
    pub flags: u8,
}

/// Both operands, and the kind of multiplication.
type Question = (u64, [bool; 3]);
type Slot = Cell<Option<(Question, Product)>>;

/// Forked states share it.
#[derive(Clone)]
pub(super) struct Products(Rc<[Slot]>);

impl Default for Products {
    fn default() -> Self {
        Self(std::iter::repeat_n(Cell::new(None), 1 << INDEX_BITS).collect())
    }
}

impl Products {
    #[inline(always)]
    pub fn get(&self, a: Byte, b: Byte, signed: [bool; 2], fractional: bool) -> Product {
        let pack = |byte: Byte| u64::from(byte.ones | byte.secret << 8 | byte.start << 16 | byte.span << 24);
        let question = (pack(a) << 32 | pack(b), [signed[0], signed[1], fractional]);
        // Fibonacci hashing.
        let slot = &self.0[(question.0.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - INDEX_BITS)) as usize];
        match slot.get() {
            Some((known, product)) if known == question => product,
            _ => {
                let product = work_out(a, b, signed, fractional);
                slot.set(Some((question, product)));
                product
            }
        }
    }
}

#[inline(never)]
fn work_out(a: Byte, b: Byte, signed: [bool; 2], fractional: bool) -> Product {
    let (word, flags) = rules::multiply(a, b, signed, fractional);
    Product { word, low: word.low(), high: word.high(), flags }
}
