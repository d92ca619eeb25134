//! Branches, skips and indirect jumps: whether a secret decides one, and the state on each arm.

use avrct_sim::Target;
use avrct_sim::avr::{Cpu, Flag, Instruction, Location, Op, Register, Z};

use super::state::State;
use super::transfer;
use crate::engine::Origin;
use crate::engine::taint::cell::{Cell, ShadowedByte};
use crate::engine::taint::value::{Bit, Byte, Word};

/// The most targets of an indirect jump that are followed.
const MAX_TARGETS: usize = 256;

/// What an instruction's way on depends on.
#[derive(Clone, Copy)]
pub(super) struct Decision {
    pub is_secret: bool,
    pub origin: Origin,
}

/// The byte that SBRC, SBRS, SBIC or SBIS tests.
#[derive(Clone, Copy)]
enum Tested {
    Register(u8),
    Scratch(u32),
}

impl State {
    fn tested(&self, instruction: Instruction) -> Option<Tested> {
        if matches!(instruction.op, Op::Sbrc | Op::Sbrs) {
            return Some(Tested::Register(instruction.d));
        }
        // A test of any other register that holds a secret voids the proof.
        let address = self.machine.device().io_base() + instruction.k as u32;
        (self.machine.device().locate(address) == Location::Io(Register::Scratch))
            .then_some(Tested::Scratch(address))
    }

    fn operand(&self, tested: Tested) -> ShadowedByte {
        match tested {
            Tested::Register(register) => self.register(register),
            Tested::Scratch(address) => self.stored(address),
        }
    }

    /// `None` for an instruction that has only one way on.
    #[inline(always)]
    pub(super) fn decision(&self, instruction: Instruction) -> Option<Decision> {
        use Op::*;
        let Instruction { op, d, r, .. } = instruction;
        let (is_secret, origin) = match op {
            Brbs | Brbc => (self.flag_at(r).0.is_secret(), self.flag_at(r).1),
            Sbrc | Sbrs | Sbic | Sbis => {
                let operand = self.operand(self.tested(instruction)?);
                (operand.value.bit(r.into()).is_secret(), operand.cell.origin)
            }
            Cpse if self.registers.are_equal(d, r) => return None,
            Cpse => {
                let (a, b) = (self.register(d), self.register(r));
                let (_, flags) = transfer::add_or_subtract(a.value, b.value, Bit::ZERO, true);
                (
                    flags & Flag::ZERO != 0 && transfer::xor(a.value, b.value).ones == 0,
                    a.cell.origin | b.cell.origin,
                )
            }
            Ijmp | Icall => (self.registers.is_pair_secret(Z), self.pair(Z).1),
            Eijmp | Eicall => {
                let page = self.extensions[Cpu::EIND];
                (self.registers.is_pair_secret(Z) || page.is_secret(), self.pair(Z).1 | page.origin)
            }
            Ret | Reti => return Some(self.way_back()),
            _ => return None,
        };
        Some(Decision { is_secret, origin })
    }

    /// What decides where a return goes. The stack pointer may point at any memory.
    pub(super) fn way_back(&self) -> Decision {
        let device = self.machine.device();
        let cells = (1..=device.pc_bytes()).map(|offset| {
            let address = (self.machine.sp() + offset) & u32::from(u16::MAX);
            match device.locate(address) {
                Location::Sram | Location::Io(Register::Scratch) => self.memory.get(address),
                Location::Working(register) => self.registers.cell(register),
                Location::Io(_) | Location::MappedFlash(_) | Location::Unmapped => {
                    Cell::unknown(Origin::NONE)
                }
            }
        });
        let (is_secret, origin) = cells.fold((false, Origin::NONE), |(is_secret, origin), cell| {
            (is_secret | cell.is_secret(), origin | cell.origin)
        });
        Decision { is_secret, origin }
    }

    /// A state for each way that a secret decision can go, this run's first. Each is set up so
    /// that the instruction goes its way. `None` if there are too many.
    pub fn arms(&self, instruction: Instruction) -> Option<Vec<Self>> {
        use Op::*;
        let Instruction { op, d, r, .. } = instruction;
        match op {
            Brbs | Brbc => {
                let actual = self.machine.cpu.flag_at(r);
                Some([actual, !actual].map(|value| self.assuming_flag(r, value)).into())
            }
            Sbrc | Sbrs | Sbic | Sbis => {
                let tested = self.tested(instruction)?;
                let actual = self.actual(tested) >> r & 1 == 1;
                let value = self.operand(tested).value;
                let arm =
                    |bit| self.assuming(tested, Byte::UNKNOWN.with_bit(r.into(), Bit::Public(bit)), value);
                Some([actual, !actual].into_iter().filter_map(arm).collect())
            }
            Cpse => {
                let actual = self.machine.cpu.get(d) == self.machine.cpu.get(r);
                let arm =
                    |equal| if equal { self.assuming_equal(d, r) } else { self.assuming_different(d, r) };
                Some([actual, !actual].into_iter().filter_map(arm).collect())
            }
            Eijmp | Eicall if self.extensions[Cpu::EIND].is_secret() => None,
            Ijmp | Icall | Eijmp | Eicall => {
                let actual = u32::from(self.machine.cpu.pair(Z));
                let others = self.pair(Z).0.members().filter(|&target| target != actual);
                let targets: Vec<_> = std::iter::once(actual).chain(others).take(MAX_TARGETS + 1).collect();
                (targets.len() <= MAX_TARGETS)
                    .then(|| targets.into_iter().map(|target| self.assuming_target(target)).collect())
            }
            _ => None,
        }
    }

    fn actual(&self, tested: Tested) -> u32 {
        match tested {
            Tested::Register(register) => self.machine.cpu.get(register).into(),
            Tested::Scratch(address) => self.machine.latches()[address as usize].into(),
        }
    }

    /// Gives a byte another value and shadow. The new shadow has a new number, so that nothing
    /// that was known of the old byte and its copies is taken to hold for it.
    fn replace(&mut self, tested: Tested, byte: u32, value: Byte) {
        let cell = self.ids.cell(value, self.operand(tested).cell.origin);
        match tested {
            Tested::Register(register) => {
                self.machine.cpu.set(register, byte as u8);
                self.registers.set_cell(register, cell);
            }
            Tested::Scratch(address) => {
                self.machine.set_latch(address, byte as u8);
                self.memory.set(address, cell);
            }
        }
    }

    fn assuming_flag(&self, index: u8, value: bool) -> Self {
        let mut arm = self.clone();
        arm.machine.cpu.set_flag_at(index, value);
        arm.registers.set_flags(1 << index, 0, Origin::NONE);
        arm
    }

    /// The state in which a byte is a member of both sets, if it can be. This run's byte is kept
    /// where it fits.
    fn assuming(&self, tested: Tested, first: Byte, second: Byte) -> Option<Self> {
        let mut candidates = std::iter::once(self.actual(tested)).chain(first.members());
        let byte = candidates.find(|&byte| first.contains(byte) && second.contains(byte))?;
        let mut arm = self.clone();
        arm.replace(tested, byte, first.meet(second));
        Some(arm)
    }

    fn assuming_equal(&self, d: u8, r: u8) -> Option<Self> {
        let mut arm = self.assuming(Tested::Register(d), self.register(d).value, self.register(r).value)?;
        arm.replace(Tested::Register(r), arm.machine.cpu.get(d).into(), arm.register(d).value);
        Some(arm)
    }

    fn assuming_different(&self, d: u8, r: u8) -> Option<Self> {
        let mut arm = self.clone();
        let shared = u32::from(self.machine.cpu.get(d));
        if shared == u32::from(self.machine.cpu.get(r)) {
            let other_byte = |register| {
                Some((register, self.register(register).value.members().find(|&byte| byte != shared)?))
            };
            let (register, byte) = other_byte(d).or_else(|| other_byte(r))?;
            arm.replace(Tested::Register(register), byte, self.register(register).value);
        }
        Some(arm)
    }

    fn assuming_target(&self, target: u32) -> Self {
        let mut arm = self.clone();
        arm.machine.cpu.set_pair(Z, target as u16);
        arm.registers.set_pair(Z, Word::public(target), Origin::NONE);
        arm
    }
}
