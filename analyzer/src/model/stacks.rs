//! The cycles of each call stack. Stacks share what they have in common, so memory grows only with their number.

use std::cmp::Reverse;

use indexmap::IndexMap;
use serde::{Serialize, Serializer};

/// The call stacks of one step, as a tree.
#[derive(Clone, Debug, Default)]
pub struct Stacks {
    /// The cycles of each stack, which is known by the index of the stack below it and by its innermost function.
    pub(crate) cycles: IndexMap<(Option<usize>, u32), u64>,
    pub(crate) names: IndexMap<u32, String>,
}

/// The cycles of the innermost function of one call stack.
#[derive(Serialize)]
pub struct StackCycles<'a> {
    /// From the outermost.
    pub functions: Vec<&'a str>,
    /// The cycles.
    pub cycles: u64,
}

impl Stacks {
    /// The cycles of all stacks.
    pub(crate) fn total(&self) -> u64 {
        self.cycles.values().sum()
    }

    /// Each stack that took any cycles, the costliest first.
    pub fn iter(&self) -> impl Iterator<Item = StackCycles<'_>> {
        let mut order: Vec<_> = (0..self.cycles.len()).filter(|&index| self.cycles[index] > 0).collect();
        order.sort_by_key(|&index| Reverse(self.cycles[index]));
        order.into_iter().map(|index| {
            let key = |index| self.cycles.get_index(index).map(|(&key, _)| key);
            let downward = std::iter::successors(key(index), |&(below, _)| key(below?));
            let mut functions: Vec<_> =
                downward.filter_map(|(_, function)| self.names.get(&function)).map(String::as_str).collect();
            functions.reverse();
            StackCycles { functions, cycles: self.cycles[index] }
        })
    }
}

impl Serialize for Stacks {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}
