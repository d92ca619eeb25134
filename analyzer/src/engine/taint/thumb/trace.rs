//! A trace of Thumb code: what each instruction wrote and accessed, read from the machine and the shadow.

use avrct_sim::cortex_m::{self, Instruction, LR, Op, PC, REGISTERS, Region, Upcoming, members};
use avrct_sim::{Fault, Space, Stop, Target};

use super::state::State;
use super::{Path, Thumb, Tracker};
use crate::engine::taint::release::Arrival;
use crate::engine::taint::trace::{Traced, Tracer};
use crate::model::event::{Access, Event, EventKind, Register, Value, Written};

/// It follows the numbered registers.
const APSR: u8 = REGISTERS as u8;

impl Traced for Thumb {
    fn registers() -> Vec<Register> {
        let core = (0..13).map(|number| format!("r{number}")).chain(["sp", "lr", "pc"].map(str::to_owned));
        let rest = (0..32).map(|number| format!("s{number}")).chain(["fpscr", "apsr"].map(str::to_owned));
        core.chain(rest).map(|name| Register { name, bytes: 4 }).collect()
    }

    fn trace(tracer: &mut Tracer, tracker: &mut Tracker, path: &mut Path) -> Result<(), Fault> {
        loop {
            if path.arrival != Arrival::Indifferent {
                tracker.pass_markers(path);
            }
            let machine = &path.state.machine;
            let (pc, upcoming) = (machine.pc(), machine.upcoming()?);
            if upcoming == Upcoming::Stop(Stop::Returned) {
                return Ok(());
            }
            tracer.go_on(machine.cycle(), pc)?;
            let event = &mut tracer.event;
            event.accesses.clear();
            let written = match upcoming {
                Upcoming::Instruction(instruction) => tracker.trace_instruction(path, &instruction, event),
                Upcoming::Stop(_) => tracker.trace_stub(path, event),
            }?;
            event.registers.clear();
            event.registers.extend(
                members(written).map(|register| Written { register, value: path.state.shown(register) }),
            );
            tracer.emit(tracker, path, pc);
        }
    }
}

impl Tracker<'_> {
    /// Runs it, and fills in all of its event but the registers, which it gives as a set.
    fn trace_instruction(
        &mut self,
        path: &mut Path,
        instruction: &Instruction,
        event: &mut Event,
    ) -> Result<u64, Fault> {
        let (state, cpu) = (&path.state, path.state.machine.cpu());
        let is_predicated = cpu.it_condition().is_some_and(|condition| state.decision(condition).is_secret());
        let sets_flags =
            instruction.flags_written(cpu.it_condition().is_some()) != 0 || instruction.saturates;
        let mut written = instruction.writes | u64::from(sets_flags) << APSR;
        (event.kind, event.skipped, event.secret_branch) =
            (EventKind::Instruction, !state.machine.passes(), is_predicated);
        if event.skipped {
            self.execute(path, instruction)?;
            // What a secret kept from being written is as secret as if it had been.
            return Ok(if is_predicated { written } else { 0 });
        }

        event.secret_branch |=
            self.branch_decision(state, instruction.op).is_some_and(|decision| decision.is_secret());
        let operand = match instruction.op {
            Op::Access(access) | Op::Exclusive { access, .. } | Op::Table(access) => Some(access),
            _ => None,
        };
        if let Some(operand) = operand {
            event.accesses.extend(self.accesses(state, &operand));
        }
        self.execute(path, instruction)?;

        let state = &path.state;
        match (instruction.op, operand) {
            (Op::Exclusive { status: Some(status), .. }, _) => {
                written |= 1 << status;
                if state.shown(status).bits != 0 {
                    event.accesses.clear();
                }
            }
            (Op::Table(_), _) | (_, None) => written |= u64::from(instruction.op.links()) << LR,
            (_, Some(operand)) => {
                written |= operand.loaded() | u64::from(operand.step.is_some()) << operand.base;
                for (access, register) in
                    event.accesses.iter_mut().zip(operand.registers()).filter(|_| operand.load)
                {
                    if register == PC {
                        event.secret_branch |=
                            access.secret_address || access.value.is_some_and(|value| value.tainted != 0);
                    } else {
                        access.value = Some(state.shown(register).low(operand.width));
                    }
                }
            }
        }
        Ok(written & !(1 << PC))
    }

    /// The accesses that an operand is about to make. A load has its value only if it is from memory.
    fn accesses(&self, state: &State, operand: &cortex_m::Access) -> impl Iterator<Item = Access> {
        let (start, bytes, is_store) = (state.machine.address(operand), operand.width, !operand.load);
        let secret_address = state.gather(operand.address_registers()).is_secret();
        (0..).step_by(4).zip(operand.registers()).map(move |(offset, register)| {
            let address = start.wrapping_add(offset);
            let value = if is_store {
                Some(state.shown(register).low(bytes))
            } else {
                self.peek(state, address, bytes)
            };
            let in_flash = state.machine.region(address) == Some(Region::Flash);
            Access { is_store, in_flash, address, secret_address, bytes, value }
        })
    }

    fn trace_stub(&mut self, path: &mut Path, event: &mut Event) -> Result<u64, Fault> {
        let filled = self.stub_output(&path.state);
        self.call_stub(path)?;
        let store = |address| Access {
            is_store: true,
            value: self.peek(&path.state, address, 1),
            ..Access::byte(address)
        };
        event.accesses.extend(filled.map(store));
        (event.kind, event.skipped, event.secret_branch) = (EventKind::Stub, false, false);
        Ok(0b11)
    }

    /// Bytes of RAM or flash. Reading any other address could change a peripheral.
    fn peek(&self, state: &State, address: u32, bytes: u8) -> Option<Value> {
        let space =
            match [0, bytes - 1].map(|offset| state.machine.region(address.wrapping_add(offset.into()))) {
                [Some(Region::Ram(_)), Some(Region::Ram(_))] => Space::Data,
                [Some(Region::Flash), Some(Region::Flash)] => Space::Flash,
                _ => return None,
            };
        let contents = state.machine.read(space, address, bytes.into());
        let bits = contents.iter().rev().fold(0, |bits, &byte| bits << 8 | u32::from(byte));
        Some(Value { bits, tainted: self.value_at(state, address, bytes).0.secret })
    }
}

impl State {
    fn shown(&self, register: u8) -> Value {
        match register {
            APSR => Value { bits: self.machine.cpu().flags, tainted: self.secret_flags },
            _ => Value { bits: self.machine.cpu().get(register), tainted: self.shade(register).secret },
        }
    }
}
