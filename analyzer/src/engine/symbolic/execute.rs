//! One instruction on one state. The terms get its results, and the machine its time and its effects.

use std::rc::Rc;

use avrct_sim::avr::{Algebra, Flag, Instruction, Location, Op, Upcoming, Z};
use avrct_sim::avr::{Cpu, Register};
use avrct_sim::{Fault, Retired, Space, Target, Transfer};

use super::Limit;
use super::explore::Explorer;
use super::state::State;
use super::term::Term;
use crate::engine::Origin;
use crate::model::Kind;

/// What an instruction needs to know before it can run.
pub(super) enum Decision {
    /// The number that some bytes make, the lowest first.
    Value(Kind, Vec<Term>),
    /// Where its pointer points.
    Pointer(Instruction),
}

/// The answers on one arm.
#[derive(Clone, Default)]
pub(super) struct Chosen {
    pub value: Option<u32>,
    /// One value, or several that reach plain memory of one speed.
    pub pointers: Option<Rc<[u32]>>,
}

/// Why an instruction has not run. For a decision, it has changed no term.
pub(super) enum Halt {
    Decide(Decision),
    Limit(Limit),
}

impl From<Fault> for Halt {
    fn from(fault: Fault) -> Self {
        Self::Limit(Limit::Fault(fault.kind))
    }
}

/// Something that the world can see, and that all secrets must show alike and on the same cycle.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Shown {
    /// An access to a peripheral, with the byte or bit that it sets, unless the peripheral only holds it.
    Access(Op, u32, Option<u8>),
    Label(u32),
    /// All that an earlier step has shown, by its name.
    Step(u32),
}

impl Explorer<'_> {
    pub fn execute(&mut self, state: &mut State, upcoming: Upcoming, chosen: &Chosen) -> Result<(), Halt> {
        let retired = match upcoming {
            Upcoming::Instruction(instruction) => self.run_instruction(state, instruction, chosen)?,
            Upcoming::Stop(_) => self.call_stub(state, chosen)?,
            Upcoming::Interrupt => {
                let pushed = state.stacked(false)?;
                let retired = state.machine.enter_interrupt()?;
                state.take_from_machine(pushed);
                retired
            }
        };
        state.cpu.set_flag(Flag::I as u8, u8::from(state.machine.cpu.flag(Flag::I)).into());
        state.stack.follow(&self.case.plan.firmware.functions, &retired);
        if self.case.declassifiers.is_marked(retired.next) {
            self.arrive_at_mark(state, &retired)?;
        }
        Ok(())
    }

    /// The value of some bytes on this arm.
    pub fn chosen(&self, chosen: &Chosen, kind: Kind, bytes: &[Term]) -> Result<u32, Halt> {
        chosen
            .value
            .or_else(|| self.terms.number(bytes))
            .ok_or_else(|| Halt::Decide(Decision::Value(kind, bytes.into())))
    }

    /// In the analyzed run the machine has worked out each value too, and must agree.
    pub fn compare(&mut self, state: &State, what: &str, ours: u32, machines: u32) {
        if state.is_actual && ours != machines {
            let place = state.machine.pc();
            self.contradiction.get_or_insert_with(|| {
                format!("near {place:#06x}, {what} is {machines:#x} and its term {ours:#x}")
            });
        }
    }

    fn compare_register(&mut self, state: &State, register: u8) {
        let ours = self.terms.samples(state.register(register))[0];
        self.compare(state, "a register", ours.into(), state.machine.register(register));
    }

    /// Gives the machine the value that some registers have on this arm.
    pub fn force(&mut self, state: &mut State, low: u8, bytes: &[u8]) {
        for (register, &byte) in (low..).zip(bytes) {
            self.compare(state, "a register", byte.into(), state.machine.register(register));
            state.machine.cpu.set(register, byte);
        }
    }

    /// A byte of which nothing is known.
    pub fn opaque(&mut self, actual: u8, origin: Origin) -> Term {
        self.is_exact = false;
        self.terms.variable(actual, origin, true)
    }

    pub fn show(&mut self, state: &mut State, shown: Shown) {
        state.shown[1] = 1 + self.shown.insert_full((state.shown[1], state.elapsed(), shown)).0 as u32;
    }

    fn run_instruction(
        &mut self,
        state: &mut State,
        instruction: Instruction,
        chosen: &Chosen,
    ) -> Result<Retired, Halt> {
        use Op::*;
        let Instruction { op, d, .. } = instruction;
        if state.cpu.compute(&mut self.terms, instruction) {
            let retired = state.machine.run_instruction()?;
            [d, d | 1, 0, 1].into_iter().for_each(|register| self.compare_register(state, register));
            return Ok(retired);
        }
        if let Some(condition) = state.cpu.condition(&mut self.terms, instruction) {
            let is_taken = self.chosen(chosen, Kind::Branch, &[condition])? == 1;
            steer(&mut state.machine.cpu, instruction, is_taken);
            let retired = self.run_branch(state)?;
            return Ok(retired).inspect(|_| self.compare_register(state, d));
        }
        match op {
            Nop | Break | Rjmp | Jmp => Ok(state.machine.run_instruction()?),
            Sleep | Wdr => {
                self.use_peripheral(state, Shown::Access(op, 0, None))?;
                Ok(state.machine.run_instruction()?)
            }
            Ijmp | Eijmp | Icall | Eicall | Rcall | Call => {
                if !matches!(op, Rcall | Call) {
                    let target = self.chosen(chosen, Kind::Branch, &state.cpu.pair(Z))?;
                    self.force(state, Z, &target.to_le_bytes()[..2]);
                }
                let pushed = if instruction.is_call() { state.stacked(false)? } else { 0..0 };
                let retired = state.machine.run_instruction()?;
                state.take_from_machine(pushed);
                if matches!(op, Ijmp | Eijmp) {
                    self.arms.note_target(retired.next as usize / 2);
                }
                Ok(retired)
            }
            Ret | Reti => {
                self.choose_way_back(state, chosen)?;
                if op == Reti {
                    self.use_peripheral(state, Shown::Access(op, 0, None))?;
                }
                Ok(state.machine.run_instruction()?)
            }
            Des => self.run_des(state),
            _ => {
                let retired = self.access(state, instruction, chosen)?;
                self.compare_register(state, d);
                Ok(retired)
            }
        }
    }

    pub fn run_branch(&mut self, state: &mut State) -> Result<Retired, Halt> {
        let retired = state.machine.run_instruction()?;
        self.arms.note_branch(retired.pc as usize / 2, retired.transfer != Transfer::Next);
        Ok(retired)
    }

    /// Gives the machine the return address of this arm.
    pub fn choose_way_back(&mut self, state: &mut State, chosen: &Chosen) -> Result<(), Halt> {
        let addresses = state.stacked(true)?.rev();
        let bytes: Vec<_> = addresses.clone().map(|address| state.memory.get(address)).collect();
        for (address, byte) in addresses.zip(self.chosen(chosen, Kind::Branch, &bytes)?.to_le_bytes()) {
            self.compare(
                state,
                "a return address",
                byte.into(),
                state.machine.read(Space::Data, address, 1)[0].into(),
            );
            state.machine.write(Space::Data, address, &[byte]);
        }
        Ok(())
    }

    /// A round of DES has no terms: any unknown operand makes all of R0 to R15 unknown.
    fn run_des(&mut self, state: &mut State) -> Result<Retired, Halt> {
        let direction = state.cpu.flag(&mut self.terms, Flag::H as u8);
        let operands = [&state.cpu.registers[..16], &[direction]].concat();
        let known: Option<Vec<u8>> = operands.iter().map(|&operand| self.terms.value(operand)).collect();
        if let Some(known) = &known {
            self.force(state, 0, &known[..16]);
            state.machine.cpu.set_flag(Flag::H, known[16] == 1);
        }
        let retired = state.machine.run_instruction()?;
        let origin =
            operands.iter().fold(Origin::NONE, |origin, &operand| origin | self.terms.origin(operand));
        for register in 0..16 {
            let byte = state.machine.cpu.get(register);
            state.set_register(
                register,
                if known.is_some() { byte.into() } else { self.opaque(byte, origin) },
            );
        }
        Ok(retired)
    }

    /// SBI, CBI, SBIC and SBIS.
    pub fn use_bit(
        &mut self,
        state: &mut State,
        instruction: Instruction,
        address: u32,
        chosen: &Chosen,
    ) -> Result<Retired, Halt> {
        let Instruction { op, r: bit, .. } = instruction;
        match state.machine.device().locate(address) {
            Location::Io(Register::Scratch) if instruction.is_skip() => {
                let tested = self.terms.bit(state.memory.get(address), bit);
                let (value, old) = (
                    self.chosen(chosen, Kind::Branch, &[tested])?,
                    state.machine.latches()[address as usize],
                );
                self.compare(state, "an I/O bit", value, (old >> bit & 1).into());
                state.machine.set_latch(address, old & !(1 << bit) | (value as u8) << bit);
            }
            Location::Io(Register::Scratch) => {
                let changed =
                    self.terms.with_bit(state.memory.get(address), bit, u8::from(op == Op::Sbi).into());
                state.memory.set(address, changed);
            }
            Location::Io(register) if state.hidden_origin(register).is_none() => {
                self.use_peripheral(state, Shown::Access(op, address, Some(bit)))?
            }
            _ => return Err(Halt::Limit(Limit::Peripheral)),
        }
        if instruction.is_skip() { self.run_branch(state) } else { Ok(state.machine.run_instruction()?) }
    }
}

/// Makes the machine's branch or skip go one way. Where it does so anyway, nothing changes.
fn steer(cpu: &mut Cpu, Instruction { op, d, r, .. }: Instruction, is_taken: bool) {
    match op {
        Op::Brbs | Op::Brbc => cpu.set_flag_at(r, is_taken == (op == Op::Brbs)),
        Op::Sbrs | Op::Sbrc => {
            cpu.set(d, cpu.get(d) & !(1 << r) | u8::from(is_taken == (op == Op::Sbrs)) << r)
        }
        _ if is_taken == (cpu.get(d) == cpu.get(r)) => {}
        _ => cpu.set(d, cpu.get(r) ^ u8::from(!is_taken)),
    }
}

impl State<'_> {
    /// Where a return address lies on the stack, or is about to be pushed.
    pub fn stacked(&self, is_there: bool) -> Result<std::ops::Range<u32>, Halt> {
        let (device, sp) = (self.machine.device(), self.machine.sp());
        let start = (sp + 1).saturating_sub(if is_there { 0 } else { device.pc_bytes() });
        let addresses = start..start + device.pc_bytes();
        let is_in_sram = addresses.clone().all(|address| device.locate(address) == Location::Sram);
        if is_in_sram { Ok(addresses) } else { Err(Halt::Limit(Limit::Stack)) }
    }
}
