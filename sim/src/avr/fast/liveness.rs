//! Which flags are live: read before they are next written.

use crate::Class;
use crate::avr::{Flag, Op};

impl Op {
    /// The flags that it reads and those that it always writes, if it only touches registers.
    /// Any other instruction can end the fast path, and then every flag must be right.
    #[inline(always)]
    const fn flag_use(self) -> Option<(u8, u8)> {
        let info = self.info();
        let computes = matches!(info.class, Class::Arithmetic | Class::Logic | Class::Multiply | Class::Move);
        if computes || matches!(self, Op::Nop) {
            Some((info.flags_read & Flag::ARITHMETIC, info.flags_written & Flag::ARITHMETIC))
        } else {
            None
        }
    }

    #[inline(always)]
    pub(super) fn reads_carry(self) -> bool {
        self.flag_use().is_some_and(|(read, _)| read & Flag::CARRY != 0)
    }

    #[inline(always)]
    pub(super) fn may_write_carry(self) -> bool {
        matches!(self, Op::Bset | Op::Bclr) || self.written() & Flag::CARRY != 0
    }

    #[inline(always)]
    pub(super) const fn written(self) -> u8 {
        match self.flag_use() {
            Some((_, written)) => written,
            None => Flag::NONE,
        }
    }
}

/// The flags that are live before a sequence, given those that are live after it. T and I are
/// never left out, and so are not counted. `may_end` says whether the fast path can end within it.
pub(super) const fn live_before(sequence: &[Op], after: u8, may_end: bool) -> u8 {
    let [first, rest @ ..] = sequence else { return after };
    let after = live_before(rest, after, may_end);
    match first.flag_use() {
        // A chained Z is only read on its way to the new Z.
        Some((read, written)) => after & !written | read & (after | !Flag::ZERO),
        None if may_end => Flag::ARITHMETIC,
        None => after,
    }
}
