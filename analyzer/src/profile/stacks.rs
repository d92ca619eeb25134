//! The cycles of each call stack. Stacks share what they have in common, so memory grows only with their number.

use std::cmp::Reverse;

use avrct_sim::firmware::Functions;
use indexmap::IndexMap;
use serde::{Serialize, Serializer};

use crate::call_stack::Frame;

/// The call stacks of one step, as a tree.
#[derive(Clone, Debug, Default)]
pub struct Stacks {
    /// The cycles of each stack, which is known by the index of the stack below it and by its innermost function.
    cycles: IndexMap<(Option<usize>, u32), u64>,
    names: IndexMap<u32, String>,
    /// For each frame of the running stack: the index of the stack that ends in it.
    running: Vec<usize>,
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
    /// Makes `frames` the running stack. All but its innermost frame must be of the one before.
    pub(crate) fn arrive(&mut self, functions: &Functions, frames: &[Frame]) {
        self.running.truncate(frames.len());
        let innermost = self.running.last().and_then(|&index| self.cycles.get_index(index));
        if innermost.is_some_and(|(&(_, function), _)| function != frames[self.running.len() - 1].function) {
            self.running.pop();
        }
        for &Frame { function, .. } in &frames[self.running.len()..] {
            self.names.entry(function).or_insert_with(|| functions.all()[function as usize].name.clone());
            let entry = self.cycles.entry((self.running.last().copied(), function));
            self.running.push(entry.index());
            entry.or_default();
        }
    }

    /// Counts cycles for the running stack.
    pub(crate) fn add(&mut self, cycles: u64) {
        match self.running.last() {
            Some(&index) => self.cycles[index] += cycles,
            None => *self.cycles.entry((None, NO_FUNCTION)).or_default() += cycles,
        }
    }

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

/// Stands for the stack with no frame, on which code runs that has dropped its own return address.
const NO_FUNCTION: u32 = u32::MAX;

impl Serialize for Stacks {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}
