//! Counting the fast path's transfers of control, so that an observer need hear of each only once.

use std::num::Wrapping;

use crate::Retired;

/// A transfer of control in one state of an observer, and what is known of the times that it was taken.
#[derive(Clone, Copy, Debug)]
// One cache line. In this order the compiler updates `count` and `cycles` apart, which is quicker.
#[repr(C, align(64))]
pub struct Route {
    /// How often it was taken.
    pub count: u64,
    key: u64,
    /// The sum of the cycles on which it ended.
    pub cycles: Wrapping<u64>,
    /// The observer's state before it.
    pub from: u32,
    /// The observer's state after it.
    pub to: u32,
    /// The latest cycle on which it ended.
    pub last: u64,
    /// The address of its instruction.
    pub pc: u32,
    /// For the observer's own use.
    pub mark: bool,
}

/// On an AVR it tells any two transfers apart: SP has 16 bits, flash 19, and a stray target 25.
#[inline(always)]
fn key(retired: &Retired) -> u64 {
    u64::from(retired.pc) << 41 | u64::from(retired.next) << 16 | u64::from(retired.sp)
}

impl Route {
    /// No transfer has its key.
    const VACANT: Self =
        Self { count: 0, key: u64::MAX, cycles: Wrapping(0), from: 0, to: 0, last: 0, pc: 0, mark: false };

    /// One that was taken once.
    pub fn new(from: u32, retired: &Retired, to: u32, mark: bool) -> Self {
        let Retired { pc, cycle, .. } = *retired;
        Self { count: 1, key: key(retired), cycles: Wrapping(cycle), from, to, last: cycle, pc, mark }
    }

    fn is_vacant(&self) -> bool {
        self.count == 0
    }
}

/// An observer's state, and the routes that it has seen. The state must hold all that decides where a route leads.
///
/// It is a hash table of its own because its first probe is inlined into every call and return.
#[derive(Default)]
pub struct Routes {
    /// The present state.
    pub state: u32,
    /// None, or a power of two of which at most a quarter are in use.
    slots: Vec<Route>,
    used: usize,
    /// Whether every route counts as known.
    is_deaf: bool,
}

impl Routes {
    const FIRST_SLOTS: usize = 64;

    /// For an observer that keeps none: it hears of every transfer, or of none.
    pub(crate) fn none(is_deaf: bool) -> Self {
        Self { is_deaf, ..Self::default() }
    }

    /// The slot that a search looks at after so many others. The factor is 2^64 over the golden ratio.
    /// The state has no part in the first, or each look-up would wait for the one before.
    #[inline(always)]
    fn slot(&self, key: u64, state: u32, probes: usize) -> usize {
        let mixed = if probes == 0 { key } else { key ^ u64::from(state) << 8 };
        ((mixed.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 48) as usize + probes)
            & self.slots.len().wrapping_sub(1)
    }

    /// Counts a transfer and moves to its state, if its route is found at this probe.
    #[inline(always)]
    pub(crate) fn take_at(&mut self, probes: usize, retired: &Retired) -> bool {
        let (key, slot) = (key(retired), self.slot(key(retired), self.state, probes));
        let Some(route) =
            self.slots.get_mut(slot).filter(|route| route.key == key && route.from == self.state)
        else {
            return false;
        };
        route.count += 1;
        route.cycles += retired.cycle;
        (route.last, self.state) = (retired.cycle, route.to);
        true
    }

    /// Like [`Self::take_at`], for all probes after the first.
    #[inline(always)]
    pub(crate) fn take_later(&mut self, retired: &Retired) -> bool {
        for probes in 0.. {
            if self.slots.get(self.slot(key(retired), self.state, probes)).is_none_or(Route::is_vacant) {
                break;
            }
            if self.take_at(probes + 1, retired) {
                return true;
            }
        }
        self.is_deaf
    }

    /// Adds a route that the fast path has reported.
    pub fn add(&mut self, route: Route) {
        if 4 * self.used >= self.slots.len() {
            let larger = vec![Route::VACANT; Self::FIRST_SLOTS.max(2 * self.slots.len())];
            let old = std::mem::replace(&mut self.slots, larger);
            old.into_iter().filter(|route| !route.is_vacant()).for_each(|route| self.place(route));
        }
        self.place(route);
        self.used += 1;
    }

    /// The newest route gets the first probe, being the likeliest to come again.
    fn place(&mut self, route: Route) {
        let home = self.slot(route.key, route.from, 0);
        let moved = std::mem::replace(&mut self.slots[home], route);
        if !moved.is_vacant() {
            let mut slots = (0..).map(|probes| self.slot(moved.key, moved.from, probes));
            let vacant = slots.find(|&slot| self.slots[slot].is_vacant()).expect("most slots are vacant");
            self.slots[vacant] = moved;
        }
    }

    /// How many routes are known.
    pub fn known(&self) -> usize {
        self.used
    }

    /// The known routes, in no order.
    pub fn iter(&self) -> impl Iterator<Item = &Route> {
        self.slots.iter().filter(|route| !route.is_vacant())
    }
}
