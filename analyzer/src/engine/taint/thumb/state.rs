//! A machine together with its shadow.

use avrct_sim::cortex_m::{Condition, Machine, REGISTERS, flag, members};

use crate::engine::Origin;
use crate::engine::taint::cell::ShadowedByte;
use crate::engine::taint::cell::{Cell, ValueIds};
use crate::engine::taint::memory::ShadowMemory;
use crate::engine::taint::value::{AbstractValue, Bit, Word};

pub(super) type Long = AbstractValue<32>;

/// What is known about a word, beside its value in this run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Shade {
    pub secret: u32,
    start: u32,
    span: u32,
    pub origin: Origin,
}

impl Shade {
    #[inline]
    pub fn of(value: Long, origin: Origin) -> Self {
        Self {
            secret: value.secret,
            start: value.start,
            span: value.span,
            origin: origin.kept_by(!value.is_public()),
        }
    }

    /// A word of which only the secret bits are known.
    #[inline]
    pub fn of_bits(secret: u32, origin: Origin) -> Self {
        Self { secret, start: 0, span: u32::MAX, origin: origin.kept_by(secret != 0) }
    }

    #[inline]
    pub fn is_secret(self) -> bool {
        self.secret != 0
    }

    /// Joins the shadow with this run's word. Here its secret bits are dropped.
    #[inline]
    pub fn with(self, word: u32) -> Long {
        let bits = Long::from_bits(word, self.secret);
        if self.is_secret() { bits.within(self.start, self.span) } else { bits }
    }
}

/// The flags that have an origin each.
const FLAGS: [u32; 6] = [flag::N, flag::Z, flag::C, flag::V, flag::Q, flag::GE];

pub(in crate::engine::taint) struct State {
    pub machine: Machine,
    registers: [Shade; REGISTERS],
    pub secret_flags: u32,
    flag_origins: [Origin; FLAGS.len()],
    /// CCM and SRAM, by slot.
    pub memory: ShadowMemory,
    pub ids: ValueIds,
}

impl State {
    /// Public throughout.
    pub fn new(machine: Machine) -> Self {
        Self {
            registers: [Shade::default(); REGISTERS],
            secret_flags: 0,
            flag_origins: Default::default(),
            memory: ShadowMemory::new(machine.ram().len() as u32),
            ids: ValueIds::default(),
            machine,
        }
    }

    #[inline]
    pub(super) fn shade(&self, register: u8) -> Shade {
        self.registers[usize::from(register)]
    }

    #[inline]
    pub(super) fn set_shade(&mut self, register: u8, shade: Shade) {
        self.registers[usize::from(register)] = shade;
    }

    #[inline]
    pub fn value(&self, register: u8) -> Long {
        self.shade(register).with(self.machine.cpu().get(register))
    }

    #[inline]
    pub fn set(&mut self, register: u8, value: Long, origin: Origin) {
        self.set_shade(register, Shade::of(value, origin));
    }

    /// The bits that are secret in any of a set of registers.
    #[inline]
    pub(super) fn gather(&self, registers: u64) -> Shade {
        members(registers).map(|register| self.shade(register)).fold(Shade::default(), |all, one| {
            Shade::of_bits(all.secret | one.secret, all.origin | one.origin)
        })
    }

    /// The shadow of whichever of some flags are secret.
    #[inline]
    pub(super) fn flags(&self, flags: u32) -> Shade {
        let chosen = FLAGS.iter().zip(self.flag_origins).filter(|(flag, _)| flags & **flag != 0);
        Shade::of_bits(self.secret_flags & flags, chosen.fold(Origin::NONE, |all, (_, origin)| all | origin))
    }

    #[inline]
    pub fn carry(&self) -> Bit {
        let is_set = self.machine.cpu().flags & flag::C != 0;
        if self.secret_flags & flag::C != 0 { Bit::Secret } else { Bit::Public(is_set) }
    }

    /// Of the flags in `written`, those in `secret` become secret and the others public.
    #[inline]
    pub fn set_flags(&mut self, written: u32, secret: u32, origin: Origin) {
        self.secret_flags = self.secret_flags & !written | secret & written;
        for (flag, flag_origin) in FLAGS.iter().zip(&mut self.flag_origins) {
            if written & flag != 0 {
                *flag_origin = origin.kept_by(secret & flag != 0);
            }
        }
    }

    /// The shadow of whether a condition holds.
    pub(super) fn decision(&self, condition: Condition) -> Shade {
        let Shade { secret, origin, .. } = self.flags(condition.flags());
        let known = self.machine.cpu().flags & !secret;
        let differs = |guess: u32| condition.holds(known | guess << 28 & secret) != condition.holds(known);
        Shade::of_bits((secret != 0 && (1..16).any(differs)).into(), origin)
    }

    /// The shadows of the bytes of a word, from the lowest.
    #[inline]
    pub fn bytes_of(&self, value: Long, origin: Origin) -> [Cell; 4] {
        if value.is_public() {
            return [Cell::public(origin); 4];
        }
        let low = Word::from_bits(value.ones, value.secret).within(value.start, value.span);
        let carried = (u64::from(value.start & 0xffff) + u64::from(value.span)) >> 16;
        let high =
            Word::from_bits(value.ones >> 16, value.secret >> 16).within(value.start >> 16, carried as u32);
        let ([first, second], [third, fourth]) = (self.ids.pair(low, origin), self.ids.pair(high, origin));
        [first, second, third, fourth]
    }
}

/// The word that some bytes make up, from the lowest. Missing ones are zero.
#[inline]
pub(super) fn word_of(bytes: impl IntoIterator<Item = ShadowedByte>) -> (Long, Origin) {
    let mut all = [Cell::default().with(0); 4];
    all.iter_mut().zip(bytes).for_each(|(place, byte)| *place = byte);
    let origin = all.iter().fold(Origin::NONE, |origin, byte| origin | byte.cell.origin);
    if !all.iter().any(|byte| byte.cell.is_secret()) {
        return (Long::public(u32::from_le_bytes(all.map(|byte| byte.value.ones as u8))), origin);
    }
    let (low, high) = (all[0].below(all[1]), all[2].below(all[3]));
    let bits = Long::from_bits(high.ones << 16 | low.ones, high.secret << 16 | low.secret);
    (bits.within(high.start << 16 | low.min(), (high.span << 16) + (low.max() - low.min())), origin)
}
