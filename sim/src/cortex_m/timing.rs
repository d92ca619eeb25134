//! Cycles at zero wait states, from section 3.3 of the Cortex-M4 Technical Reference Manual (DDI 0439).
//!
//! docs/cortex-m.md gives the rules in full, with what was chosen where the manual leaves a range.

use super::instruction::{Access, Form, Instruction, Op, Operand};

/// The fewest and the most cycles of a division.
pub(super) const DIVISION: [u8; 2] = [2, 12];

/// What an instruction leaves behind that times the next one.
#[derive(Clone, Copy, Default)]
pub(super) struct Pipeline {
    /// If it was a single load: the registers that it wrote.
    loaded: u64,
    /// The registers that it computed.
    computed: u64,
    /// Whether an IT can fold onto it.
    is_narrow: bool,
}

impl Op {
    /// Its cycles, if nothing changes them.
    #[inline]
    pub(super) fn fixed_cycles(&self) -> Option<u8> {
        use Op::*;
        match *self {
            Alu { .. }
            | Merge { .. }
            | Extend { .. }
            | Reverse { .. }
            | CountZeros { .. }
            | Saturate { .. } => Some(1),
            Multiply { .. } | Dsp { .. } | Nothing | ClearExclusive => Some(1),
            Copy { second, .. } => Some(1 + u8::from(second.is_some())),
            ReadFlags | WriteFlags { .. } | ReadSpecial { .. } | WriteSpecial { .. } | SetMask { .. } => {
                Some(2)
            }
            Float { cycles } => Some(cycles),
            Divide { .. } | Access(_) | Exclusive { .. } | It(_) | Refused(_) => None,
            Branch { .. } | BranchOnZero { .. } | Jump { .. } | Table(_) => None,
        }
    }
}

impl Pipeline {
    /// After an instruction that did not branch. One that only computes leaves the same whether it
    /// ran or was skipped, which is what lets a secret IT condition cost no time.
    #[inline]
    pub fn after(instruction: &Instruction, has_run: bool) -> Self {
        let loaded = match instruction.op {
            Op::Access(access) if has_run && access.load && access.form == Form::Single => {
                access.loaded() | access.step.map_or(0, |_| 1 << access.base)
            }
            _ => 0,
        };
        Self { loaded, computed: instruction.writes, is_narrow: instruction.len == 2 }
    }

    /// The cycles of an instruction that runs, apart from a refill, a division's operands and an
    /// unaligned address.
    #[inline]
    pub fn cycles(&self, op: &Op) -> u8 {
        match op {
            Op::Access(access) | Op::Exclusive { access, .. } => self.access(access),
            Op::Table(_) => 2,
            Op::It(_) => u8::from(!self.is_narrow),
            _ => op.fixed_cycles().unwrap_or(1),
        }
    }

    #[inline]
    fn access(&self, access: &Access) -> u8 {
        let address = access.address_registers();
        let transfer = match access.form {
            Form::Multiple => 1 + access.count() as u8,
            // The write buffer takes it.
            Form::Single if !access.load && matches!(access.offset, Operand::Constant(_)) => 1,
            Form::Single if self.loaded != 0 && self.loaded & address == 0 && access.first != super::PC => 1,
            Form::Single => 2,
        };
        transfer + u8::from(self.computed & address != 0)
    }
}

/// The cycles that refill the pipeline after a branch to an instruction of `len` bytes. A target
/// that the branch itself states is fetched early, and one that straddles two words takes two fetches.
#[inline]
pub(super) fn refill(op: &Op, target: u32, len: u8) -> u8 {
    let is_stated = matches!(op, Op::Branch { .. } | Op::BranchOnZero { .. });
    2 - u8::from(is_stated) + u8::from(len == 4 && !target.is_multiple_of(4))
}

/// The further bus transfers into which an unaligned access is split.
#[inline]
pub(super) fn misalignment(address: u32, width: u8) -> u8 {
    match (address & (u32::from(width) - 1), width) {
        (0, _) => 0,
        (1 | 3, 4) => 2,
        _ => 1,
    }
}

/// The divider stops early, after four bits of the quotient for each cycle.
pub(super) fn division(dividend: u32, divisor: u32, signed: bool) -> u8 {
    let magnitude = |value: u32| if signed { (value as i32).unsigned_abs() } else { value };
    match [dividend, divisor].map(|value| magnitude(value).checked_ilog2()) {
        [Some(above), Some(below)] if above >= below => 5 + (above - below) as u8 / 4,
        [Some(_), Some(_)] => 3,
        _ => DIVISION[0],
    }
}
