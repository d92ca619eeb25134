//! Where a step's cycles go. The simulator counts each route from one call stack to another, and
//! only a new route is followed here.

mod stopwatch;
mod tree;

use avrct_sim::firmware::Functions;
use avrct_sim::{Fault, FaultKind, Observer, Retired, Route, Routes, Target, Transfer};

use super::call_stack::Frame;
use crate::model::FunctionCycles;
pub(crate) use stopwatch::Stopwatch;
use tree::{CallTree, EMPTY};

/// With so many routes, or as many new stacks, all are counted and forgotten. It bounds the memory at 2 MB.
const MOST_ROUTES: usize = 1 << 12;

/// Watches one step.
pub(crate) struct Profiler<'a> {
    functions: &'a Functions,
    /// Its state is a stack of the tree. The tree has yet to count them.
    routes: Routes,
    tree: CallTree,
    most_stacks: usize,
    pub stopwatch: Stopwatch,
    /// The last instruction that it heard of. A transfer to where no code is will be among those.
    pub last_pc: u32,
}

/// Stands for the call from outside, or its end.
fn outside(cycle: u64) -> Retired {
    Retired { pc: 0, next: 0, cycle, sp: 0, transfer: Transfer::Jump }
}

impl<'a> Profiler<'a> {
    pub fn new(functions: &'a Functions, between: Option<[u32; 2]>, target: &impl Target) -> Self {
        let (mut tree, mut routes) = (CallTree::new(functions), Routes::default());
        routes.state = tree.above(EMPTY, Frame::first(functions, target));
        tree.add(&Route::new(EMPTY, &outside(target.cycle()), routes.state, true));
        let stopwatch = Stopwatch::new(between, target);
        Self { functions, routes, tree, most_stacks: MOST_ROUTES, stopwatch, last_pc: target.pc() }
    }

    /// See [`crate::code::call_stack::CallStack::call_sites`].
    pub fn call_sites(&self) -> Vec<u32> {
        let mut tree = self.tree.clone();
        self.routes.iter().for_each(|route| tree.add(route));
        tree.call_sites(self.routes.state)
    }

    /// The calls that led to a fault, innermost first.
    pub(crate) fn call_sites_of(&self, fault: &Fault) -> Vec<u32> {
        let mut call_sites = self.call_sites();
        // A stray return has already left its frame, and is what the reader needs to see.
        if fault.kind == FaultKind::NoCode && call_sites.first() != Some(&self.last_pc) {
            call_sites.insert(0, self.last_pc);
        }
        call_sites
    }

    /// The functions that ran, the costliest first.
    pub fn finish(mut self, cycle: u64) -> Vec<FunctionCycles> {
        self.routes.iter().for_each(|route| self.tree.add(route));
        self.tree.add(&Route::new(self.routes.state, &outside(cycle), EMPTY, false));
        let ran = self.functions.all().iter().zip(self.tree.tallies).filter(|(_, tally)| tally.calls > 0);
        let mut rows: Vec<_> = ran
            .map(|(function, tally)| FunctionCycles {
                name: function.name.clone(),
                calls: tally.calls,
                self_cycles: tally.own.0,
                total_cycles: tally.total.0,
            })
            .collect();
        rows.sort_by_key(|row| std::cmp::Reverse(row.self_cycles));
        rows
    }

    /// Moves to the stack that a transfer leads to.
    fn follow(&mut self, retired: &Retired) -> Route {
        if self.routes.known() == MOST_ROUTES || self.tree.stacks() == self.most_stacks {
            let routes = std::mem::take(&mut self.routes);
            routes.iter().for_each(|route| self.tree.add(route));
            self.routes.state = self.tree.keep_only(routes.state);
            self.most_stacks = self.tree.stacks() + MOST_ROUTES;
        }
        let route = self.tree.route(self.routes.state, self.functions, retired);
        self.routes.state = route.to;
        route
    }

    #[inline(always)]
    fn arrive(&mut self, retired: &Retired) {
        self.last_pc = retired.pc;
        self.stopwatch.arrive(retired.next, retired.cycle);
    }
}

impl Observer for Profiler<'_> {
    const EVERY_INSTRUCTION: bool = false;

    #[inline(always)]
    fn retire(&mut self, retired: &Retired) {
        self.arrive(retired);
        let stays = matches!(retired.transfer, Transfer::Next | Transfer::Jump)
            && self.tree.function(self.routes.state) == Some(self.functions.index_at(retired.next));
        if !stays {
            let route = self.follow(retired);
            self.tree.add(&route);
        }
    }

    fn routes(&mut self) -> Option<&mut Routes> {
        Some(&mut self.routes)
    }

    fn retire_unrouted(&mut self, retired: &Retired) {
        self.arrive(retired);
        let route = self.follow(retired);
        if self.stopwatch.has_label_at(retired.next) { self.tree.add(&route) } else { self.routes.add(route) }
    }
}
