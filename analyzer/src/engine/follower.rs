//! The call stack of an engine that runs on the fast path.

use avrct_sim::Retired;
use avrct_sim::firmware::Functions;

use super::declassify::Declassifiers;
use crate::code::call_stack::{CallStack, Frames};

/// Keeps a call stack on the fast path.
pub(crate) struct StackFollower<'a> {
    pub functions: &'a Functions,
    pub declassifiers: &'a Declassifiers,
    pub stack: &'a mut CallStack,
}

/// Each method declines a transfer to a marker or a `between` label.
impl StackFollower<'_> {
    #[inline(always)]
    pub fn follow_usual(&mut self, retired: &Retired) -> bool {
        !self.declassifiers.is_marked(retired.next) && self.stack.follow_usual(self.functions, retired)
    }

    #[inline(always)]
    pub fn follow_unusual(&mut self, retired: &Retired) -> bool {
        let is_followed = !self.declassifiers.is_marked(retired.next);
        if is_followed {
            self.stack.follow_transfer(self.functions, retired);
        }
        is_followed
    }
}
