//! A machine together with its shadow.

use avrct_sim::avr::{Cpu, Flag, Location, Machine, Register};

use super::aes::AesShadow;
use super::products::Products;
use super::rules::CARRY;
use crate::taint::Origin;
use crate::taint::cell::{Cell, Numbers, Operand};
use crate::taint::memory::{PAGE_BYTES, ShadowMemory};
use crate::taint::value::{Bit, Byte, Word};

/// The low half of a 16-bit addition or subtraction, for as long as C holds its carry.
#[derive(Clone, Copy)]
pub(super) struct LowHalf {
    pub a: Operand,
    pub b: Operand,
    pub subtract: bool,
    /// The shadow of its result, which a comparison puts nowhere.
    pub result: Cell,
    /// Whether Z is still from it too.
    pub set_zero: bool,
}

#[derive(Clone)]
pub(in crate::taint) struct State {
    pub machine: Machine,
    pub registers: [Cell; 32],
    /// The secret bits of SREG.
    secret_flags: u8,
    flag_origins: [Origin; 8],
    pub(super) low_half: Option<LowHalf>,
    /// RAMPD, RAMPX, RAMPY, RAMPZ and EIND.
    pub extensions: [Cell; 5],
    /// SRAM and the scratch I/O registers, by data address.
    pub memory: ShadowMemory,
    pub(super) aes: AesShadow,
    pub numbers: Numbers,
    pub(super) products: Products,
}

impl State {
    /// Public throughout.
    pub fn new(machine: Machine) -> Self {
        Self {
            registers: Default::default(),
            secret_flags: 0,
            flag_origins: Default::default(),
            low_half: None,
            extensions: Default::default(),
            memory: ShadowMemory::new(machine.device().sram_end()),
            aes: AesShadow::default(),
            numbers: Numbers::default(),
            products: Products::default(),
            machine,
        }
    }

    #[inline(always)]
    pub fn cell(&self, register: u8) -> Cell {
        self.registers[usize::from(register & 31)]
    }

    #[inline(always)]
    pub fn set_cell(&mut self, register: u8, cell: Cell) {
        self.registers[usize::from(register & 31)] = cell;
    }

    #[inline(always)]
    pub fn register(&self, register: u8) -> Operand {
        self.cell(register).with(self.machine.cpu.get(register))
    }

    #[inline(always)]
    pub fn set_register(&mut self, register: u8, value: Byte, origin: Origin) {
        self.set_cell(register, self.numbers.cell(value, origin));
    }

    #[inline(always)]
    pub fn pair(&self, low: u8) -> (Word, Origin) {
        let (low, high) = (self.register(low), self.register(low + 1));
        (low.below(high), low.cell.origin | high.cell.origin)
    }

    #[inline(always)]
    pub fn is_pair_secret(&self, low: u8) -> bool {
        self.cell(low).is_secret() | self.cell(low + 1).is_secret()
    }

    #[inline(always)]
    pub fn set_pair(&mut self, low: u8, word: Word, origin: Origin) {
        let [first, second] = self.numbers.pair(word, origin);
        self.set_cell(low, first);
        self.set_cell(low + 1, second);
    }

    /// The flag with this bit number in SREG.
    #[inline(always)]
    pub fn flag_at(&self, index: u8) -> (Bit, Origin) {
        let index = usize::from(index & 7);
        let is_secret = self.secret_flags >> index & 1 == 1;
        let bit = if is_secret { Bit::Secret } else { Bit::Public(self.machine.cpu.flags[index]) };
        (bit, self.flag_origins[index].kept_by(is_secret))
    }

    #[inline(always)]
    pub fn flag(&self, flag: Flag) -> (Bit, Origin) {
        self.flag_at(flag as u8)
    }

    /// Of the flags in `written`, those in `secret` become secret and the others public.
    #[inline(always)]
    pub fn set_flags(&mut self, written: u8, secret: u8, origin: Origin) {
        self.secret_flags = self.secret_flags & !written | secret & written;
        for (index, flag_origin) in self.flag_origins.iter_mut().enumerate() {
            if written >> index & 1 == 1 {
                *flag_origin = origin;
            }
        }
        if written & CARRY != 0 {
            self.low_half = None;
        } else if let Some(low_half) = &mut self.low_half {
            low_half.set_zero &= written & super::rules::ZERO == 0;
        }
    }

    /// The shadow of SREG as a byte.
    pub fn status(&self) -> Cell {
        let origin = (0..8).fold(Origin::NONE, |origin, index| origin | self.flag_at(index).1);
        self.numbers.cell(Byte::from_bits(self.machine.cpu.sreg().into(), self.secret_flags.into()), origin)
    }

    /// A byte of SRAM or a scratch register.
    #[inline(always)]
    pub fn stored(&self, address: u32) -> Operand {
        let byte = match address.checked_sub(self.machine.device().sram_start) {
            Some(offset) => self.machine.sram()[offset as usize],
            None => self.machine.latches()[address as usize],
        };
        self.memory.get(address).with(byte)
    }

    /// The shadow of a byte that is `ours` for some secrets and `theirs` for the others.
    #[inline]
    pub fn either(&self, ours: Operand, theirs: Operand, cause: Origin) -> Cell {
        if ours.cell == theirs.cell && ours.value == theirs.value {
            return ours.cell;
        }
        self.numbers.cell(ours.value.join(theirs.value), ours.cell.origin | theirs.cell.origin | cause)
    }

    /// Widens the shadow to cover another state at the same point. Whatever differs becomes secret.
    pub fn join(&mut self, other: &Self, cause: Origin) {
        for low in (0..32).step_by(2) {
            let cells =
                [low, low + 1].map(|index| self.either(self.register(index), other.register(index), cause));
            if cells == [self.cell(low), self.cell(low + 1)] {
                continue;
            }
            let word = self.pair(low).0.join(other.pair(low).0);
            let high = if cells[1] == self.cell(low + 1) { cells[1] } else { cells[1].above(cells[0], word) };
            self.registers[usize::from(low)..][..2].copy_from_slice(&[cells[0], high]);
        }
        for index in 0..8 {
            let ((ours, our_origin), (theirs, their_origin)) = (self.flag_at(index), other.flag_at(index));
            let differs = ours != theirs || ours.is_secret();
            self.set_flags(1 << index, u8::from(differs) << index, our_origin | their_origin | cause);
        }
        for index in 0..=Cpu::EIND {
            let extension = |state: &Self| state.extensions[index].with(state.machine.cpu.extensions[index]);
            self.extensions[index] = self.either(extension(self), extension(other), cause);
        }
        self.join_memory(other, cause);
        self.aes.join(&other.aes, [&self.machine, &other.machine], &self.numbers, cause);
    }

    fn join_memory(&mut self, other: &Self, cause: Origin) {
        let device = *self.machine.device();
        // The scratch registers all lie in the first page.
        let first_page = std::iter::once(0..PAGE_BYTES);
        let sram_pages = (device.sram_start..device.sram_end()).step_by(PAGE_BYTES as usize);
        for page in first_page.chain(sram_pages.map(|start| start..device.sram_end().min(start + PAGE_BYTES)))
        {
            if self.memory.shares_page(&other.memory, page.start) && self.bytes(&page) == other.bytes(&page) {
                continue;
            }
            let is_storage = |&address: &u32| {
                matches!(device.locate(address), Location::Sram | Location::Io(Register::Scratch))
            };
            for address in page.filter(is_storage) {
                let (ours, theirs) = (self.stored(address), other.stored(address));
                let cell = self.either(ours, theirs, cause);
                if cell != ours.cell {
                    self.memory.set(address, cell);
                }
            }
        }
    }

    fn bytes(&self, addresses: &std::ops::Range<u32>) -> &[u8] {
        match addresses.start.checked_sub(self.machine.device().sram_start) {
            Some(offset) => &self.machine.sram()[offset as usize..][..addresses.len()],
            None => &self.machine.latches()[addresses.start as usize..addresses.end as usize],
        }
    }
}
