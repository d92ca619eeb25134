//! A machine together with its shadow.

use avrct_sim::avr::{Cpu, Instruction, Location, Machine, Register};

use super::aes::AesShadow;
use super::compute::compute;
use super::registers::Registers;
use crate::engine::Origin;
use crate::engine::taint::cell::{Cell, ShadowedByte, ValueIds};
use crate::engine::taint::memory::{PAGE_BYTES, ShadowMemory};
use crate::engine::taint::value::{Bit, Byte, Word};

#[derive(Clone)]
pub(in crate::engine::taint) struct State {
    pub machine: Machine,
    pub(super) registers: Registers,
    /// RAMPD, RAMPX, RAMPY, RAMPZ and EIND.
    pub extensions: [Cell; 5],
    /// SRAM and the scratch I/O registers, by data address.
    pub memory: ShadowMemory,
    pub(super) aes: AesShadow,
    pub ids: ValueIds,
}

impl State {
    /// Public throughout.
    pub fn new(machine: Machine) -> Self {
        let ids = ValueIds::default();
        Self {
            registers: Registers::new(ids.clone()),
            extensions: Default::default(),
            memory: ShadowMemory::new(machine.device().sram_end()),
            aes: AesShadow::default(),
            ids,
            machine,
        }
    }

    /// See [`compute`].
    pub fn compute(&mut self, instruction: Instruction) -> bool {
        compute::<{ u8::MAX }>(&mut self.registers, &self.machine.cpu, instruction.op, instruction)
    }

    #[inline(always)]
    pub fn register(&self, register: u8) -> ShadowedByte {
        self.registers.get(&self.machine.cpu, register)
    }

    #[inline(always)]
    pub fn pair(&self, low: u8) -> (Word, Origin) {
        self.registers.pair(&self.machine.cpu, low)
    }

    /// The flag with this bit number in SREG.
    #[inline(always)]
    pub fn flag_at(&self, index: u8) -> (Bit, Origin) {
        self.registers.flag_at(&self.machine.cpu, index)
    }

    /// The shadow of SREG as a byte.
    pub fn status(&self) -> Cell {
        let origin = (0..8).fold(Origin::NONE, |origin, index| origin | self.flag_at(index).1);
        let value = Byte::from_bits(self.machine.cpu.sreg().into(), self.registers.secret_flags.into());
        self.ids.cell(value, origin)
    }

    /// A byte of SRAM or a scratch register.
    #[inline(always)]
    pub fn stored(&self, address: u32) -> ShadowedByte {
        let byte = match address.checked_sub(self.machine.device().sram_start) {
            Some(offset) => self.machine.sram()[offset as usize],
            None => self.machine.latches()[address as usize],
        };
        self.memory.get(address).with(byte)
    }

    /// The shadow of a byte that is `ours` for some secrets and `theirs` for the others.
    #[inline]
    pub fn either(&self, ours: ShadowedByte, theirs: ShadowedByte, cause: Origin) -> Cell {
        if ours.cell == theirs.cell && ours.value == theirs.value {
            return ours.cell;
        }
        self.ids.cell(ours.value.join(theirs.value), ours.cell.origin | theirs.cell.origin | cause)
    }

    /// Widens the shadow to cover another state at the same point. Whatever differs becomes secret.
    pub fn join(&mut self, other: &Self, cause: Origin) {
        for low in (0..32).step_by(2) {
            let cells =
                [low, low + 1].map(|index| self.either(self.register(index), other.register(index), cause));
            if cells == [self.registers.cell(low), self.registers.cell(low + 1)] {
                continue;
            }
            let word = self.pair(low).0.join(other.pair(low).0);
            let high = if cells[1] == self.registers.cell(low + 1) {
                cells[1]
            } else {
                cells[1].above(cells[0], word)
            };
            self.registers.set_cell(low, cells[0]);
            self.registers.set_cell(low + 1, high);
        }
        for index in 0..8 {
            let ((ours, our_origin), (theirs, their_origin)) = (self.flag_at(index), other.flag_at(index));
            let differs = ours != theirs || ours.is_secret();
            self.registers.set_flags(
                1 << index,
                u8::from(differs) << index,
                our_origin | their_origin | cause,
            );
        }
        for index in 0..=Cpu::EIND {
            let extension = |state: &Self| state.extensions[index].with(state.machine.cpu.extensions[index]);
            self.extensions[index] = self.either(extension(self), extension(other), cause);
        }
        self.join_memory(other, cause);
        self.aes.join(&other.aes, [&self.machine, &other.machine], &self.ids, cause);
    }

    fn join_memory(&mut self, other: &Self, cause: Origin) {
        let device = *self.machine.device();
        // The scratch registers all lie in the first page. SRAM may start in the middle of one.
        let first_page = std::iter::once(0..PAGE_BYTES.min(device.io_end()));
        let starts =
            (device.sram_start / PAGE_BYTES * PAGE_BYTES..device.sram_end()).step_by(PAGE_BYTES as usize);
        let sram_pages =
            starts.map(|start| start.max(device.sram_start)..device.sram_end().min(start + PAGE_BYTES));
        for page in first_page.chain(sram_pages) {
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
