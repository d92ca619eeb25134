//! The shadow of the working registers and the flags.

use avrct_sim::avr::{Cpu, Flag};

use super::rule_cache::{OperandPair, RuleCache};
use crate::engine::Origin;
use crate::engine::taint::cell::{Cell, Cells, Link, ShadowedByte, ValueIds};
use crate::engine::taint::value::{Bit, Byte, Word};

/// The operation whose carry C holds, if it may be the low half of one on 16 bits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Carried {
    Other,
    Addition,
    Subtraction,
    /// One that Z is still from too.
    SubtractionWithZero,
}

/// The operands and the result of that operation. A comparison puts its result nowhere else.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct LowHalf {
    pub operands: OperandPair,
    pub links: [Link; 2],
    pub result: Link,
}

#[derive(Clone)]
pub(super) struct Registers {
    cells: Cells<32>,
    /// The secret bits of SREG.
    pub secret_flags: u8,
    flag_origins: [Origin; 8],
    pub carried: Carried,
    pub low_half: LowHalf,
    pub ids: ValueIds,
    pub rule_cache: RuleCache,
}

impl PartialEq for Registers {
    fn eq(&self, other: &Self) -> bool {
        let known = |this: &Self| {
            (this.cells.clone(), this.secret_flags, this.flag_origins, this.carried, this.low_half)
        };
        known(self) == known(other)
    }
}

impl Registers {
    /// Public throughout.
    pub fn new(ids: ValueIds) -> Self {
        Self {
            cells: Cells::new(),
            secret_flags: 0,
            flag_origins: Default::default(),
            carried: Carried::Other,
            low_half: LowHalf::default(),
            ids,
            rule_cache: RuleCache::shared(),
        }
    }

    #[inline(always)]
    pub fn cell(&self, register: u8) -> Cell {
        self.cells.get(usize::from(register & 31))
    }

    #[inline(always)]
    pub fn set_cell(&mut self, register: u8, cell: Cell) {
        self.cells.set(usize::from(register & 31), cell);
    }

    #[inline(always)]
    pub fn get(&self, cpu: &Cpu, register: u8) -> ShadowedByte {
        self.cell(register).with(cpu.get(register))
    }

    #[inline(always)]
    pub fn set(&mut self, register: u8, value: Byte, origin: Origin) {
        self.set_cell(register, self.ids.cell(value, origin));
    }

    #[inline(always)]
    pub fn pair(&self, cpu: &Cpu, low: u8) -> (Word, Origin) {
        let (low, high) = (self.get(cpu, low), self.get(cpu, low + 1));
        (low.below(high), low.cell.origin | high.cell.origin)
    }

    #[inline(always)]
    pub fn is_pair_secret(&self, low: u8) -> bool {
        self.cell(low).secret | self.cell(low + 1).secret != 0
    }

    #[inline(always)]
    pub fn set_pair(&mut self, low: u8, word: Word, origin: Origin) {
        let [first, second] = self.ids.pair(word, origin);
        self.set_cell(low, first);
        self.set_cell(low + 1, second);
    }

    /// Whether two registers are equal for every secret.
    #[inline(always)]
    pub fn are_equal(&self, d: u8, r: u8) -> bool {
        d == r || self.cell(d).link.is_copy_of(self.cell(r).link)
    }

    /// The flag with this bit number in SREG.
    #[inline(always)]
    pub fn flag_at(&self, cpu: &Cpu, index: u8) -> (Bit, Origin) {
        let is_secret = self.secret_flags >> (index & 7) & 1 == 1;
        let bit = if is_secret { Bit::Secret } else { Bit::Public(cpu.flag_at(index)) };
        (bit, self.flag_origins[usize::from(index & 7)].kept_by(is_secret))
    }

    #[inline(always)]
    pub fn flag(&self, cpu: &Cpu, flag: Flag) -> (Bit, Origin) {
        self.flag_at(cpu, flag as u8)
    }

    /// Of the flags in `written`, those in `secret` become secret and the others public.
    #[inline(always)]
    pub fn set_flags(&mut self, written: u8, secret: u8, origin: Origin) {
        if written == Flag::NONE {
            return;
        }
        self.secret_flags = self.secret_flags & !written | secret & written;
        for (index, flag_origin) in self.flag_origins.iter_mut().enumerate() {
            if written >> index & 1 == 1 {
                *flag_origin = origin;
            }
        }
        if written & Flag::CARRY != 0 {
            self.carried = Carried::Other;
        } else if written & Flag::ZERO != 0 && self.carried == Carried::SubtractionWithZero {
            self.carried = Carried::Subtraction;
        }
    }
}
