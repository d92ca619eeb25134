//! Remembered results of the rules, which are slow and see few distinct operands.

use std::cell::Cell;
use std::rc::Rc;

/// So many that the questions of a transform with 512 twiddles seldom share one. They take 3 MB a thread.
const SLOTS: usize = 1 << 15;

/// Odd and irregular: the fractions of the square roots of 3, 5, 7 and 11. With one for each word of
/// a question, the products need not wait for each other.
const FACTORS: [u64; 4] =
    [0xbb67_ae85_84ca_a73b, 0x3c6e_f372_fe94_f82b, 0xa54f_f53a_5f1d_36f1, 0x510e_527f_ade6_82d1];

/// Answers by questions of `N` words. Clones share it.
#[derive(Clone)]
pub(super) struct Memo<const N: usize, T: Copy>(Rc<[Slot<N, T>; SLOTS]>);

#[derive(Clone)]
#[repr(align(32))]
struct Slot<const N: usize, T: Copy> {
    question: Cell<[u64; N]>,
    answer: Cell<T>,
}

impl<const N: usize, T: Copy> Slot<N, T> {
    /// Out of line and given only registers: a routine that lends out its stack cannot end in a jump.
    #[cold]
    #[inline(never)]
    fn fill(&self, work_out: impl FnOnce([u64; N]) -> T) {
        self.answer.set(work_out(self.question.get()));
    }
}

impl<const N: usize, T: Copy + Default> Memo<N, T> {
    pub fn new() -> Self {
        let empty = Slot { question: Cell::new([u64::MAX; N]), answer: Cell::default() };
        let slots: Rc<[_]> = std::iter::repeat_n(empty, SLOTS).collect();
        Self(slots.try_into().ok().expect("it has that many slots"))
    }

    /// `work_out` is handed `question`, which must hold all that it depends on, and not be all ones.
    #[inline(always)]
    pub fn get(&self, question: [u64; N], work_out: impl FnOnce([u64; N]) -> T) -> T {
        let hash =
            question.iter().zip(FACTORS).fold(0, |hash, (word, factor)| hash ^ word.wrapping_mul(factor));
        let slot = &self.0[(hash >> (64 - SLOTS.ilog2())) as usize];
        let known = slot.question.get();
        if (0..N).fold(0, |difference, index| difference | known[index] ^ question[index]) != 0 {
            slot.question.set(question);
            slot.fill(work_out);
        }
        slot.answer.get()
    }
}
