//! Cycles at zero wait states, from section 3.3 of the Cortex-M4 Technical Reference Manual (DDI 0439).
//!
//! docs/reference/cortex-m.md gives the rules in full, with what was chosen where the manual leaves a range.

use super::instruction::{Access, Form, Instruction, Op, Operand};

/// The fewest and the most cycles of a division.
pub(super) const DIVISION: [u8; 2] = [2, 12];

/// What an instruction leaves behind that times the next one.
#[derive(Clone, Copy, Default)]
pub(super) struct Pipeline {
    /// If it was a single load: the registers that it wrote.
    loaded: u64,
    /// Whether it was a store that is still in the write buffer.
    is_storing: bool,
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

    /// The registers for which it waits a cycle, if the instruction before it computed one.
    #[inline]
    pub fn awaited(&self) -> u64 {
        match self {
            Self::Access(access) | Self::Exclusive { access, .. } | Self::Table(access) => {
                access.address_registers()
            }
            _ => 0,
        }
    }
}

impl Access {
    /// Whether it is a store that the write buffer takes.
    #[inline]
    fn is_buffered(&self) -> bool {
        self.form == Form::Single && !self.load && matches!(self.offset, Operand::Constant(_))
    }
}

impl Pipeline {
    /// After an instruction that did not branch. Of one that only computes, the next can tell whether
    /// it ran by [`Op::awaited`] alone, and the proof of an IT block rests on that.
    #[inline]
    pub fn after(instruction: &Instruction, has_run: bool) -> Self {
        let idle = Self { is_narrow: instruction.len == 2, ..Self::default() };
        match instruction.op {
            _ if !has_run => idle,
            Op::Access(access) if access.load && access.form == Form::Single => {
                Self { loaded: access.loaded() | access.step.map_or(0, |_| 1 << access.base), ..idle }
            }
            Op::Access(access) => Self { is_storing: access.is_buffered(), ..idle },
            _ => Self { computed: instruction.writes, ..idle },
        }
    }

    /// The cycles of an instruction that runs, apart from a refill, a division's operands and an
    /// unaligned address.
    #[inline]
    pub fn cycles(&self, op: &Op) -> u8 {
        let own = match op {
            Op::Access(access) | Op::Exclusive { access, .. } => self.access(access),
            // Two for the load, and one for the sum.
            Op::Table(_) => 3 + u8::from(self.is_storing),
            Op::It(_) => u8::from(!self.is_narrow),
            _ => return op.fixed_cycles().unwrap_or(1),
        };
        own + u8::from(self.computed & op.awaited() != 0)
    }

    #[inline]
    fn access(&self, access: &Access) -> u8 {
        let overlaps = self.loaded != 0 && self.loaded & access.address_registers() == 0;
        let transfer = match access.form {
            Form::Multiple => 1 + access.count() as u8,
            Form::Single if access.first == super::PC => 2,
            Form::Single => 2 - u8::from(access.is_buffered()) - u8::from(overlaps),
        };
        transfer + u8::from(access.load && self.is_storing)
    }
}

/// The cycles that refill the pipeline after a branch to an instruction of `len` bytes. A target
/// is fetched the later the further away its address is, and one that straddles two words takes two fetches.
#[inline]
pub(super) fn refill(op: &Op, target: u32, len: u8) -> u8 {
    let wait = match op {
        Op::Branch { .. } | Op::BranchOnZero { .. } => 1,
        Op::Jump { .. } => 2,
        _ => 3,
    };
    wait + u8::from(len == 4 && !target.is_multiple_of(4))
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
