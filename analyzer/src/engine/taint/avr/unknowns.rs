//! The shadow at the start of a step, in the form in which a later engine takes it over.

use avrct_sim::Space;
use avrct_sim::avr::Flag;

use super::Tracker;
use super::registers::Registers;
use super::state::State;
use crate::engine::taint::cell::Cell;
use crate::engine::taint::memory::ShadowMemory;
use crate::engine::{Origin, Storage, UnknownBytes, Unknowns};

/// The shadow as a step found it. It is cheap to keep, and few steps need it.
pub(super) struct Before {
    registers: Registers,
    flags: [Option<Origin>; 8],
    memory: ShadowMemory,
    doubts_peripherals: bool,
    has_sent: bool,
}

impl Tracker<'_> {
    /// `None` if secrets may decide what happens next without any access to a peripheral.
    pub(super) fn before_step(&self, state: &State) -> Option<Before> {
        let flags: [_; 8] = std::array::from_fn(|index| {
            Some(state.flag_at(index as u8)).filter(|flag| flag.0.is_secret()).map(|flag| flag.1)
        });
        let peripherals = &self.own.peripheral_taint;
        let is_settled = flags[Flag::I as usize].is_none()
            && !state.extensions.iter().any(|cell| cell.is_secret())
            && !peripherals.may_act_unasked(state);
        is_settled.then(|| Before {
            registers: state.registers.clone(),
            flags,
            memory: state.memory.clone(),
            doubts_peripherals: peripherals.exist() || peripherals.hold_secrets(),
            has_sent: peripherals.have_sent(),
        })
    }

    pub(super) fn unknowns(&self, before: &Before) -> Unknowns {
        let registers =
            (0..32).map(|register| (Storage::Register, register, before.registers.cell(register as u8)));
        let flags = (0..)
            .zip(before.flags)
            .filter_map(|(flag, origin)| Some((Storage::Flag, flag, Cell::unknown(origin?))));
        let memories = [(Space::Data, &before.memory), (Space::Flash, &self.flash)];
        let memory = memories.into_iter().flat_map(|(space, memory)| {
            memory.secrets().map(move |(address, cell)| (Storage::Memory(space), address, cell))
        });
        let (mut bytes, mut below) = (Vec::<UnknownBytes>::new(), Cell::default());
        let is_there = |&(storage, address, cell): &(Storage, u32, Cell)| {
            cell.is_secret()
                && (storage != Storage::Memory(Space::Data) || address < self.plan.device.sram_end())
        };
        for (storage, address, cell) in registers.chain(flags).chain(memory).filter(is_there) {
            let last =
                bytes.last_mut().filter(|last| (last.storage, last.addresses.end) == (storage, address));
            let is_public = cell.link.number().is_some_and(|number| self.public_inputs.contains(&number));
            let byte = UnknownBytes {
                storage,
                addresses: address..address + 1,
                mask: if storage == Storage::Flag { 1 } else { cell.secret },
                interval: cell.interval(),
                pair_interval: last
                    .as_ref()
                    .filter(|last| !last.is_public)
                    .and_then(|_| below.link.below(cell.link).bounds()),
                // What a step has left in an entry may be any value, whatever it is a copy of.
                copy_of: cell.link.number().filter(|_| !is_public),
                is_public,
                origin: cell.origin,
            };
            match last {
                Some(last) if cell == below && byte.copy_of.is_none() => last.addresses.end += 1,
                _ => bytes.push(byte),
            }
            below = cell;
        }
        Unknowns { bytes, doubts_peripherals: before.doubts_peripherals, has_sent: before.has_sent }
    }
}
