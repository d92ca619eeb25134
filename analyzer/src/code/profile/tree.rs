//! The call stacks of a step as one tree, and each function's cycles from the routes between them.

use std::num::Wrapping;

use avrct_sim::firmware::Functions;
use avrct_sim::{Retired, Route};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use crate::code::call_stack::{Frame, Frames};

/// One function. A span of time counts as its end less its start, so spans can be added in any order.
#[derive(Clone, Default)]
pub(super) struct Tally {
    pub calls: u64,
    pub own: Wrapping<u64>,
    /// The cycles of its outermost frames, so that recursion counts once.
    pub total: Wrapping<u64>,
}

/// A stack's top frame and the stack below that. Its `from` is zero, or there would be far more of them.
type Stack = (Frame, u32);

#[derive(Clone, Copy)]
struct StackInfo {
    /// Whether no frame below is of the same function.
    is_outermost: bool,
    /// The latest cycle on which the top frame was entered, and from where.
    entered: (u64, u32),
}

/// A stack is known by its number, from 1.
#[derive(Clone)]
pub(super) struct CallTree {
    stacks: IndexMap<Stack, StackInfo, FxBuildHasher>,
    /// By function.
    pub tallies: Vec<Tally>,
}

/// The number of the stack with no frame.
pub(super) const EMPTY: u32 = 0;

impl CallTree {
    pub fn new(functions: &Functions) -> Self {
        Self { stacks: IndexMap::default(), tallies: vec![Tally::default(); functions.all().len()] }
    }

    pub fn stacks(&self) -> usize {
        self.stacks.len()
    }

    /// A stack and each one below it.
    fn downward(&self, stack: u32) -> impl Iterator<Item = (&Stack, &StackInfo)> {
        let get = |stack: u32| self.stacks.get_index(stack.checked_sub(1)? as usize);
        std::iter::successors(get(stack), move |((_, below), _)| get(*below))
    }

    /// The function that runs on a stack.
    #[inline]
    pub fn function(&self, stack: u32) -> Option<u32> {
        self.downward(stack).next().map(|((frame, _), _)| frame.function)
    }

    /// The number of the stack with one more frame.
    pub fn above(&mut self, below: u32, frame: Frame) -> u32 {
        let stack = (Frame { from: 0, ..frame }, below);
        let index = self.stacks.get_index_of(&stack).unwrap_or_else(|| {
            let is_outermost = self.downward(below).all(|((other, _), _)| other.function != frame.function);
            self.stacks.insert_full(stack, StackInfo { is_outermost, entered: (0, 0) }).0
        });
        index as u32 + 1
    }

    /// Where a transfer leads from a stack. The route is marked if it enters a frame.
    pub fn route(&mut self, from: u32, functions: &Functions, retired: &Retired) -> Route {
        let mut cursor = Cursor { tree: self, stack: from, has_entered: false };
        cursor.follow_transfer(functions, retired);
        Route::new(from, retired, cursor.stack, cursor.has_entered)
    }

    /// Counts all the times that a route was taken.
    pub fn add(&mut self, route: &Route) {
        if let Some(function) = self.function(route.from) {
            self.tallies[function as usize].own += route.cycles;
        }
        if let Some(function) = self.function(route.to) {
            self.tallies[function as usize].own -= route.cycles;
        }
        let mut kept = route.to;
        if route.mark
            && let Some((&(frame, below), facts)) = self.stacks.get_index_mut(route.to as usize - 1)
        {
            let tally = &mut self.tallies[frame.function as usize];
            tally.calls += route.count;
            if facts.is_outermost {
                tally.total -= route.cycles;
            }
            (facts.entered, kept) = (facts.entered.max((route.last, route.pc)), below);
        }
        let mut stack = route.from;
        while stack != kept
            && let Some((&(frame, below), facts)) = self.stacks.get_index(stack as usize - 1)
        {
            if facts.is_outermost {
                self.tallies[frame.function as usize].total += route.cycles;
            }
            stack = below;
        }
    }

    /// See [`crate::code::call_stack::CallStack::call_sites`]. Every route must have been added.
    pub fn call_sites(&self, stack: u32) -> Vec<u32> {
        let inner = self.downward(stack).filter(|((_, below), _)| *below != EMPTY);
        inner.map(|(_, facts)| facts.entered.1).collect()
    }

    /// Forgets all stacks but one and those below it, and gives its new number, which is its depth.
    pub fn keep_only(&mut self, stack: u32) -> u32 {
        let kept: Vec<_> = self.downward(stack).map(|(&(frame, _), &facts)| (frame, facts)).collect();
        self.stacks.clear();
        self.stacks.extend(
            kept.into_iter().rev().zip(EMPTY..).map(|((frame, facts), below)| ((frame, below), facts)),
        );
        self.stacks.len() as u32
    }
}

/// One stack of a tree, as it follows a transfer.
struct Cursor<'a> {
    tree: &'a mut CallTree,
    stack: u32,
    has_entered: bool,
}

impl Frames for Cursor<'_> {
    fn downward(&self) -> impl Iterator<Item = &Frame> {
        self.tree.downward(self.stack).map(|((frame, _), _)| frame)
    }

    fn enter(&mut self, frame: Frame) {
        (self.stack, self.has_entered) = (self.tree.above(self.stack, frame), true);
    }

    fn leave(&mut self) {
        self.stack = self.tree.downward(self.stack).next().map_or(EMPTY, |(&(_, below), _)| below);
    }
}
