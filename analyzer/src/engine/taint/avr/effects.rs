//! The secret bits of what an AVR instruction wrote and accessed, on top of the simulator's effects.

use std::ops::Range;

use avrct_sim::avr::{Cpu, Instruction, Location, MemoryAccess, Op, Register as Io, Upcoming, Z};
use avrct_sim::{BusAccess, Effects, Space};

use super::Tracker;
use super::state::State;
use crate::model::event::{Access, Event, Register, Value, Written};

pub(super) fn registers() -> Vec<Register> {
    let special = ["sreg", "sp", "rampd", "rampx", "rampy", "rampz", "eind"].map(str::to_owned);
    let names = (0..32).map(|number| format!("r{number}")).chain(special);
    names.map(|name| Register { bytes: if name == "sp" { 2 } else { 1 }, name }).collect()
}

/// What has to be known from before an event to describe it.
pub(super) struct Before {
    instruction: Option<Instruction>,
    /// The register `d`, which is what a store writes.
    source: Option<Value>,
    secret_address: bool,
    /// What a stub is about to fill.
    filled: Range<u32>,
}

impl Before {
    pub fn new(tracker: &Tracker, state: &State, upcoming: Upcoming) -> Self {
        let instruction =
            if let Upcoming::Instruction(instruction) = upcoming { Some(instruction) } else { None };
        Self {
            instruction,
            source: instruction.map(|instruction| state.value(instruction.d)),
            secret_address: instruction.is_some_and(|instruction| state.has_secret_address(instruction)),
            filled: if matches!(upcoming, Upcoming::Stop(_)) { tracker.stub_output(state) } else { 0..0 },
        }
    }

    /// Fills in the event's registers and accesses, given the state after it.
    pub fn describe(&self, state: &State, effects: &Effects, event: &mut Event) {
        event.registers.clear();
        event.registers.extend(
            effects
                .registers
                .iter()
                .map(|write| Written { register: write.register, value: state.value(write.register) }),
        );
        let fill =
            |address| Access { is_store: true, value: state.byte_at(address), ..Access::byte(address) };
        event.accesses.clear();
        event.accesses.extend(self.filled.clone().map(fill));
        event.accesses.extend(effects.accesses.iter().filter_map(|access| self.access(state, access)));
    }

    fn access(
        &self,
        state: &State,
        &BusAccess { space, address, is_store, .. }: &BusAccess,
    ) -> Option<Access> {
        let value = match self.instruction {
            // A trace shows a change of one bit as a store alone.
            Some(Instruction { op: Op::Sbi | Op::Cbi, .. }) if !is_store => return None,
            Some(load) if !is_store && load.registers_written() != 0 => Some(state.value(load.d)),
            Some(store) if store.op == Op::Push || store.op.info().access == MemoryAccess::Store => {
                self.source
            }
            _ => state.byte_at(address),
        };
        Some(Access {
            is_store,
            in_flash: space == Space::Flash,
            secret_address: self.secret_address,
            value,
            ..Access::byte(address)
        })
    }
}

impl State {
    fn value(&self, register: u8) -> Value {
        let tainted = match register {
            ..Cpu::SREG => self.registers.cell(register).secret,
            Cpu::SREG => self.registers.secret_flags,
            // A secret in it voids the proof.
            Cpu::SP => 0,
            _ => self.extensions[usize::from(register - Cpu::EXTENSIONS)].secret,
        };
        Value { bits: self.machine.cpu.numbered(register), tainted: tainted.into() }
    }

    /// A byte of plain storage. Reading any other address could change a peripheral.
    fn byte_at(&self, address: u32) -> Option<Value> {
        let device = self.machine.device();
        let bits = match device.locate(address) {
            Location::Sram => self.machine.sram()[(address - device.sram_start) as usize],
            Location::Io(Io::Scratch) => self.machine.latches()[address as usize],
            _ => return None,
        };
        Some(Value { bits: bits.into(), tainted: self.memory.get(address).secret.into() })
    }

    fn has_secret_address(&self, instruction: Instruction) -> bool {
        let device = self.machine.device();
        let is_page_secret = |index: usize| device.wide_data && self.extensions[index].is_secret();
        match (instruction.op, instruction.pointer()) {
            (Op::Lds | Op::Sts, _) => is_page_secret(Cpu::RAMPD),
            (Op::Lpm | Op::LpmInc, _) => self.registers.is_pair_secret(Z),
            (Op::Elpm | Op::ElpmInc, _) => {
                self.registers.is_pair_secret(Z)
                    || self.extensions[Cpu::RAMPZ].secret & device.flash_page_mask() != 0
            }
            (_, pointer) => pointer
                .is_some_and(|low| self.registers.is_pair_secret(low) || is_page_secret(Cpu::ramp_of(low))),
        }
    }
}
