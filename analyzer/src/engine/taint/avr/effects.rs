//! What an AVR instruction wrote and accessed, read from the machine and the shadow around it.

use std::ops::Range;

use avrct_sim::Target;
use avrct_sim::avr::abi::return_register;
use avrct_sim::avr::{Cpu, Instruction, Location, Op, Register as Io, Upcoming, Z};

use super::Tracker;
use super::state::State;
use crate::model::event::{Access, Event, Register, Value, Written};

// The numbers of the registers after r31.
const SREG: u8 = 32;
const SP: u8 = 33;
const EXTENSIONS: u8 = 34;

pub(super) fn registers() -> Vec<Register> {
    let special = ["sreg", "sp", "rampd", "rampx", "rampy", "rampz", "eind"].map(str::to_owned);
    let names = (0..32).map(|number| format!("r{number}")).chain(special);
    names.map(|name| Register { bytes: if name == "sp" { 2 } else { 1 }, name }).collect()
}

/// What has to be known from before an event to describe it.
pub(super) struct Before {
    upcoming: Upcoming,
    cpu: Cpu,
    /// The operand in memory, with the value of the register `d`.
    operand: Option<Access>,
    /// What a stub is about to fill.
    filled: Range<u32>,
}

impl Before {
    pub fn new(tracker: &Tracker, state: &mut State, upcoming: Upcoming) -> Self {
        let (mut operand, mut filled) = (None, 0..0);
        match upcoming {
            Upcoming::Instruction(instruction) => operand = state.memory_operand(instruction),
            Upcoming::Stop(_) => filled = tracker.stub_output(state),
            Upcoming::Interrupt => {}
        }
        Self { upcoming, cpu: state.machine.cpu.clone(), operand, filled }
    }

    /// Fills in the event's registers and accesses, given the state after it.
    pub fn describe(&self, state: &State, event: &mut Event) {
        use Op::*;
        let (device, sp) = (state.machine.device(), u32::from(self.cpu.sp));
        let stored =
            |address, is_store| Access { is_store, value: state.byte_at(address), ..Access::byte(address) };
        let pushes = (0..device.pc_bytes()).map(|offset| stored(sp.wrapping_sub(offset), true));
        let pops = (1..=device.pc_bytes()).map(|offset| stored(sp + offset, false));
        let accesses = &mut event.accesses;
        accesses.clear();
        let mut written = match self.upcoming {
            Upcoming::Interrupt => {
                accesses.extend(pushes);
                0
            }
            Upcoming::Stop(_) => {
                accesses.extend(self.filled.clone().map(|address| stored(address, true)).chain(pops));
                0xff << return_register(8)
            }
            Upcoming::Instruction(instruction) => {
                let loaded =
                    |operand| Access { is_store: false, value: Some(state.value(instruction.d)), ..operand };
                match (instruction.op, self.operand) {
                    (Ret | Reti, _) => accesses.extend(pops),
                    (_, None) if instruction.is_call() => accesses.extend(pushes),
                    (_, None) => {}
                    (Xch | Las | Lac | Lat, Some(operand)) => accesses.extend([
                        loaded(operand),
                        Access { value: state.byte_at(operand.address), ..operand },
                    ]),
                    (Sbi | Cbi | Sbic | Sbis, Some(operand)) => {
                        accesses.push(Access { value: state.byte_at(operand.address), ..operand })
                    }
                    (_, Some(operand)) => {
                        accesses.push(if operand.is_store { operand } else { loaded(operand) })
                    }
                }
                results(instruction)
            }
        };
        let cpu = &state.machine.cpu;
        written |= u64::from(cpu.flags != self.cpu.flags) << SREG | u64::from(cpu.sp != self.cpu.sp) << SP;
        for (index, (old, new)) in (EXTENSIONS..).zip(self.cpu.extensions.iter().zip(cpu.extensions)) {
            written |= u64::from(*old != new) << index;
        }
        for store in accesses.iter().filter(|access| access.is_store) {
            written |= match device.locate(store.address) {
                Location::Working(register) => 1 << register,
                Location::Io(Io::Status) => 1 << SREG,
                Location::Io(Io::Stack(_)) => 1 << SP,
                Location::Io(Io::Extension(index)) => 1 << (EXTENSIONS + index),
                _ => 0,
            };
        }
        event.registers.clear();
        while written != 0 {
            let register = written.trailing_zeros() as u8;
            event.registers.push(Written { register, value: state.value(register) });
            written &= written - 1;
        }
    }
}

/// The registers that an instruction writes whatever its operands hold, one bit each.
pub(super) fn results(instruction: Instruction) -> u64 {
    use Op::*;
    let (single, pair, flags) = (1 << instruction.d, 3 << instruction.d, 1 << SREG);
    let pointer = || 3 << instruction.r;
    match instruction.op {
        Add | Adc | Sub | Subi | Sbc | Sbci | And | Andi | Or | Ori | Eor | Com | Neg | Inc | Dec | Lsr
        | Ror | Asr => single | flags,
        Adiw | Sbiw => pair | flags,
        Mul | Muls | Mulsu | Fmul | Fmuls | Fmulsu => 3 | flags,
        Cp | Cpc | Cpi | Bst | Bset | Bclr => flags,
        Mov | Ldi | Swap | Bld | Ld | Lds | In | Pop | Lpm | Elpm | Xch | Las | Lac | Lat => single,
        Movw => pair,
        LdInc | LdDec | LpmInc => single | pointer(),
        ElpmInc => single | pointer() | 1 << (EXTENSIONS + Cpu::RAMPZ as u8),
        StInc | StDec => pointer(),
        Des => 0xffff,
        St | Sts | Out | Push | Sbi | Cbi | Sbic | Sbis | Sbrc | Sbrs | Cpse | Brbs | Brbc | Rjmp | Jmp
        | Ijmp | Eijmp | Rcall | Call | Icall | Eicall | Ret | Reti | Spm | SpmInc | Nop | Sleep | Wdr
        | Break | Illegal => 0,
    }
}

impl State {
    fn value(&self, register: u8) -> Value {
        let cpu = &self.machine.cpu;
        let (bits, tainted) = match register {
            ..SREG => (cpu.get(register).into(), self.registers.cell(register).secret),
            SREG => {
                let secret =
                    (0..8).fold(0, |mask, flag| mask | u8::from(self.flag_at(flag).0.is_secret()) << flag);
                (cpu.sreg().into(), secret)
            }
            // A secret in it voids the proof.
            SP => (cpu.sp.into(), 0),
            _ => {
                let index = usize::from(register - EXTENSIONS);
                (cpu.extensions[index].into(), self.extensions[index].secret)
            }
        };
        Value { bits, tainted: tainted.into() }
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

    fn memory_operand(&mut self, instruction: Instruction) -> Option<Access> {
        use Op::*;
        let Instruction { op, d, r, .. } = instruction;
        let device = *self.machine.device();
        let is_page_secret = |index: usize| device.wide_data && self.extensions[index].is_secret();
        let (secret_address, address) = match op {
            Push => (false, self.machine.sp()),
            Pop => (false, self.machine.sp() + 1),
            In | Out | Sbi | Cbi | Sbic | Sbis => (false, self.machine.data_address(instruction)),
            Lds | Sts => (is_page_secret(Cpu::RAMPD), self.machine.data_address(instruction)),
            Ld | LdInc | LdDec | St | StInc | StDec | Xch | Las | Lac | Lat => (
                self.registers.is_pair_secret(r) || is_page_secret(Cpu::ramp_of(r)),
                self.machine.data_address(instruction),
            ),
            Lpm | LpmInc | Elpm | ElpmInc => {
                let mask = if matches!(op, Elpm | ElpmInc) { device.flash_page_mask().into() } else { 0 };
                let page = self.value(EXTENSIONS + Cpu::RAMPZ as u8);
                let address = (page.bits & mask) << 16 | u32::from(self.machine.cpu.pair(Z));
                (self.registers.is_pair_secret(Z) || page.tainted & mask != 0, address)
            }
            _ => return None,
        };
        Some(Access {
            is_store: matches!(op, St | StInc | StDec | Sts | Out | Sbi | Cbi | Push | Xch | Las | Lac | Lat),
            in_flash: matches!(op, Lpm | LpmInc | Elpm | ElpmInc),
            secret_address,
            value: Some(self.value(d)),
            ..Access::byte(address)
        })
    }
}
