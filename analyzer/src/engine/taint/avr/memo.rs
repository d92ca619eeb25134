//! Memoized results of the transfer functions, which are slow and see few distinct operands.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

/// The most values that are kept. A transform with 512 twiddles needs fewer.
const MAX_ENTRIES: usize = 1 << 15;

/// So many that most keys are found at the first try.
const PLACES: usize = 4 * MAX_ENTRIES;

/// Past all entries.
const VACANT: u16 = u16::MAX;

/// Odd and irregular: the fractions of the square roots of 3, 5, 7 and 11. With one for each word of
/// a key, the products need not wait for each other.
const FACTORS: [u64; 4] =
    [0xbb67_ae85_84ca_a73b, 0x3c6e_f372_fe94_f82b, 0xa54f_f53a_5f1d_36f1, 0x510e_527f_ade6_82d1];

/// Values by keys of `N` words. Clones share it.
///
/// It is a hash table of its own because its first try is inlined into every arithmetic handler.
#[derive(Clone)]
pub(super) struct Memo<const N: usize, T: Copy>(Rc<HashTable<N, T>>);

struct HashTable<const N: usize, T: Copy> {
    /// Indices of entries, by hash.
    places: Box<[Cell<u16>; PLACES]>,
    /// In the order of their first asking, which a loop repeats. So the host's cache holds them, and
    /// a short proof touches little memory.
    entries: RefCell<Vec<([u64; N], T)>>,
    /// The argument and the result of [`Self::search`].
    key: Cell<[u64; N]>,
    value: Cell<T>,
}

#[inline(always)]
fn first_place<const N: usize>(key: [u64; N]) -> usize {
    let hash = key.iter().zip(FACTORS).fold(0, |hash, (word, factor)| hash ^ word.wrapping_mul(factor));
    (hash >> (64 - PLACES.ilog2())) as usize
}

impl<const N: usize, T: Copy> HashTable<N, T> {
    #[inline(always)]
    fn at(&self, place: usize, key: [u64; N]) -> Option<T> {
        let entries = self.entries.borrow();
        let (known, value) = entries.get(usize::from(self.places[place].get()))?;
        ((0..N).fold(0, |difference, index| difference | known[index] ^ key[index]) == 0).then_some(*value)
    }

    /// Out of line and given only registers: a handler that lends out its stack cannot end in a jump.
    #[cold]
    #[inline(never)]
    fn search(&self, compute: impl FnOnce([u64; N]) -> T) {
        if self.entries.borrow().len() == MAX_ENTRIES {
            self.entries.borrow_mut().clear();
            self.places.iter().for_each(|place| place.set(VACANT));
        }
        let key = self.key.get();
        let mut place = first_place(key);
        while self.places[place].get() != VACANT {
            if let Some(value) = self.at(place, key) {
                return self.value.set(value);
            }
            place = (place + 1) % PLACES;
        }
        self.value.set(compute(key));
        let mut entries = self.entries.borrow_mut();
        self.places[place].set(entries.len() as u16);
        entries.push((key, self.value.get()));
    }
}

impl<const N: usize, T: Copy + Default> Memo<N, T> {
    pub fn new() -> Self {
        let places = vec![Cell::new(VACANT); PLACES].try_into().expect("it has that many places");
        let entries = RefCell::new(Vec::with_capacity(MAX_ENTRIES));
        Self(Rc::new(HashTable { places, entries, key: Cell::new([0; N]), value: Cell::default() }))
    }

    /// `compute` is handed `key`, which must hold all that it depends on.
    #[inline(always)]
    pub fn get(&self, key: [u64; N], compute: impl FnOnce([u64; N]) -> T) -> T {
        let table = &*self.0;
        if let Some(value) = table.at(first_place(key), key) {
            return value;
        }
        table.key.set(key);
        table.search(compute);
        table.value.get()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Asks each key of a range, and gives how many had to be worked out.
    fn ask(memo: &Memo<2, u64>, keys: std::ops::Range<u64>) -> usize {
        let value = |[a, b]: [u64; 2]| a.rotate_left(32) ^ b;
        let mut worked_out = 0;
        for key in keys.map(|number| [number % 7, number * number]) {
            let compute = |key| {
                worked_out += 1;
                value(key)
            };
            assert_eq!(memo.get(key, compute), value(key));
        }
        worked_out
    }

    #[test]
    fn each_value_is_computed_once_until_the_table_is_full() {
        let (memo, most) = (Memo::new(), MAX_ENTRIES as u64);
        assert_eq!(ask(&memo, 0..most - 1), MAX_ENTRIES - 1);
        assert_eq!(ask(&memo, 0..most - 1), 0);
        assert_eq!(ask(&memo, most..3 * most + 100), 2 * MAX_ENTRIES + 100);
        assert_eq!(ask(&memo, 3 * most + 50..3 * most + 100), 0);
        assert_eq!(ask(&memo, 0..100), 100);
    }
}
