//! A whole STM32F407, which runs one instruction at a time.

use super::bus::{CCM_BYTES, Region, SRAM_START};
use super::cpu::{Cpu, LR, PC, REGISTERS, SP, advance_it, flag};
use super::decode::special;
use super::engine::Lookahead;
use super::instruction::{Access, Form, Instruction, Op, Operand, members};
use super::peripherals::Peripherals;
use super::program::{Program, RETURN_ADDRESS};
use super::timing;
use super::timing::Pipeline;
use crate::{Device, Fault, FaultKind, Retired, Stop, Transfer};

/// Calls beyond this depth count as jumps, so that code that never returns from them stays bounded.
const MAX_CALLS: usize = 1 << 16;

/// What a machine does next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Upcoming {
    /// It runs this instruction, or skips it.
    Instruction(Instruction),
    /// Nothing: the run is over.
    Stop(Stop),
}

/// A call made from outside the firmware.
#[derive(Clone, Copy)]
pub(super) struct OuterCall {
    /// SP before the stack arguments were pushed.
    pub caller_sp: u32,
    /// SP at the first instruction.
    pub entry_sp: u32,
}

/// One STM32F407. Clones share flash until one of them writes it.
#[derive(Clone)]
pub struct Machine {
    pub(super) cpu: Cpu,
    pub(super) cycle: u64,
    pub(super) program: Program,
    /// CCM, and then SRAM.
    pub(super) ram: Vec<u8>,
    pub(super) peripherals: Peripherals,
    pub(super) pipeline: Pipeline,
    pub(super) lookahead: Lookahead,
    pub(super) outer_call: Option<OuterCall>,
    /// Where each running call returns to, from the outermost.
    pub(super) returns: Vec<u32>,
    pub(super) stack_limit: u32,
    pub(super) lowest_sp: u32,
    /// The registers that MRS and MSR reach. With no interrupts, they only hold their values.
    specials: [u32; special::CONTROL as usize + 1],
    is_exclusive: bool,
}

impl Machine {
    /// A chip just after reset, with `image` at the start of its flash. The image must fit.
    pub fn new(device: Device, image: &[u8]) -> Self {
        let program = Program::new(image);
        let vectors = program.flash.as_chunks().0;
        let mut cpu = Cpu { registers: [0; REGISTERS], flags: 0, it: 0 };
        cpu.registers[usize::from(SP)] = u32::from_le_bytes(vectors[0]) & !3;
        cpu.registers[usize::from(PC)] = u32::from_le_bytes(vectors[1]) & !1;
        Self {
            cpu,
            cycle: 0,
            program,
            ram: vec![0; (CCM_BYTES + device.sram_bytes) as usize],
            peripherals: Peripherals::default(),
            pipeline: Pipeline::default(),
            lookahead: Lookahead::default(),
            outer_call: None,
            returns: Vec::new(),
            stack_limit: SRAM_START,
            lowest_sp: 0,
            specials: Default::default(),
            is_exclusive: false,
        }
    }

    /// The CPU's registers.
    #[inline]
    pub fn cpu(&self) -> &Cpu {
        &self.cpu
    }

    /// The registers, to be changed in no time.
    pub fn cpu_mut(&mut self) -> &mut Cpu {
        self.lookahead = Lookahead::default();
        &mut self.cpu
    }

    /// CCM and SRAM, in the order of [`super::slot`].
    #[inline]
    pub fn ram(&self) -> &[u8] {
        &self.ram
    }

    /// The instruction at an address, if the program reaches that far.
    #[inline]
    pub fn instruction_at(&self, address: u32) -> Option<&Instruction> {
        self.program.at(address & !1)
    }

    /// Adds SRAM below the stack, which moves up.
    pub fn grow_sram(&mut self, extra_bytes: u32) {
        let extra_bytes = extra_bytes & !7;
        let stack = (super::slot(self.cpu.get(SP)) as usize).min(self.ram.len());
        self.ram.splice(stack..stack, std::iter::repeat_n(0, extra_bytes as usize));
        self.cpu_mut().registers[usize::from(SP)] = self.cpu.get(SP).wrapping_add(extra_bytes);
    }

    #[inline]
    pub(super) fn here(&self) -> u32 {
        self.cpu.registers[usize::from(PC)]
    }

    pub(super) fn fault(&self, kind: FaultKind) -> Fault {
        Fault { pc: self.here(), kind }
    }

    /// Says what comes next.
    #[inline]
    pub fn upcoming(&self) -> Result<Upcoming, Fault> {
        let pc = self.here();
        match self.program.at(pc) {
            _ if self.program.traps.contains(&pc) => Ok(Upcoming::Stop(Stop::Trap)),
            Some(instruction) => Ok(Upcoming::Instruction(*instruction)),
            None if self.outer_call.is_some() && pc == RETURN_ADDRESS => Ok(Upcoming::Stop(Stop::Returned)),
            None if self.outer_call.is_none() && self.cycle == 0 => Err(self.fault(FaultKind::NoVectorTable)),
            None => Err(self.fault(FaultKind::NoCode)),
        }
    }

    /// Whether the next instruction runs: it is outside an IT block, or its condition holds.
    #[inline]
    pub fn passes(&self) -> bool {
        self.cpu.it_condition().is_none_or(|condition| condition.holds(self.cpu.flags))
    }

    /// The lowest address that an access would use if it ran now.
    #[inline]
    pub fn address(&self, access: &Access) -> u32 {
        self.cpu.get(access.base).wrapping_add(match access.offset {
            Operand::Constant(offset) => offset,
            Operand::Shifted(index, _, amount) | Operand::ShiftedBy(index, _, amount) => {
                self.cpu.get(index) << amount
            }
        })
    }

    /// Runs or skips the instruction that [`Self::upcoming`] announced.
    #[inline]
    pub fn run_instruction(&mut self, instruction: &Instruction) -> Result<Retired, Fault> {
        let passes = self.passes();
        let outcome = if passes { self.execute(instruction) } else { Ok((1, None)) };
        let (cycles, target) = outcome.map_err(|kind| {
            self.lookahead = Lookahead::default();
            self.fault(kind)
        })?;
        self.cycle += u64::from(cycles);
        self.cpu.it = match instruction.op {
            Op::It(state) => state,
            _ => advance_it(self.cpu.it),
        };
        Ok(match target {
            Some(target) => self.branch(instruction, target),
            None => {
                self.pipeline = Pipeline::after(instruction, passes);
                self.go_to(self.here() + u32::from(instruction.len), Transfer::Next)
            }
        })
    }

    /// Gives its cycles apart from a refill, and where it branches to, if it does.
    #[inline]
    fn execute(&mut self, instruction: &Instruction) -> Result<(u8, Option<u32>), FaultKind> {
        let is_recorded = self.meet_record(instruction)?;
        let (mut cycles, mut target) = (self.pipeline.cycles(&instruction.op), None);
        match instruction.op {
            Op::Access(access) => {
                cycles += timing::misalignment(self.address(&access), access.width);
                target = self.transfer(&access)?.map(thumb_address).transpose()?;
            }
            Op::Table(access) => {
                let entry = self.load(self.address(&access), access.width)?;
                target = Some(self.cpu.get(PC) + 2 * entry);
            }
            Op::Branch { target: stated, condition, .. } => {
                target = condition.is_none_or(|condition| condition.holds(self.cpu.flags)).then_some(stated);
            }
            Op::BranchOnZero { target: stated, n, if_zero } => {
                target = ((self.cpu.get(n) == 0) == if_zero).then_some(stated);
            }
            Op::Jump { m, exchange, relative, .. } => {
                let address = self.cpu.get(m).wrapping_add(if relative { self.cpu.get(PC) } else { 0 });
                target = Some(if exchange { thumb_address(address)? } else { address & !1 });
            }
            _ if instruction.is_native() => self.execute_native(instruction.op)?,
            op => {
                if let Op::Divide { n, m, signed } = op {
                    cycles = timing::division(self.cpu.get(n), self.cpu.get(m), signed);
                }
                self.take_results(instruction)?;
            }
        }
        if target.is_some() && instruction.op.links() {
            self.cpu.registers[usize::from(LR)] = (self.here() + u32::from(instruction.len)) | 1;
        }
        if is_recorded && self.lookahead.is_spent() && !self.lookahead.ends_as(&self.cpu) {
            return Err(FaultKind::Disagreement);
        }
        Ok((cycles, target))
    }

    /// Finds the instruction in Unicorn's record, unless it is one that the machine runs alone.
    #[inline]
    fn meet_record(&mut self, instruction: &Instruction) -> Result<bool, FaultKind> {
        if self.lookahead.is_spent() {
            let is_peripheral = |access| self.region(self.address(access)) == Some(Region::Peripheral);
            if instruction.is_native()
                || matches!(&instruction.op, Op::Access(access) if is_peripheral(access))
            {
                return Ok(false);
            }
            self.lookahead.extend(&self.cpu, &self.ram, &self.program).map_err(|_| FaultKind::NoEmulator)?;
        }
        match self.lookahead.next_word() {
            Some(pc) if pc == self.here() => Ok(true),
            Some(_) => Err(FaultKind::Disagreement),
            None => Err(FaultKind::IllegalOpcode(self.load(self.here(), 2)? as u16)),
        }
    }

    #[inline]
    fn take_results(&mut self, instruction: &Instruction) -> Result<(), FaultKind> {
        for register in members(instruction.writes) {
            let value = self.lookahead.next_word().ok_or(FaultKind::Disagreement)?;
            self.set(register, value)?;
        }
        if instruction.flags_set != 0 || instruction.saturates {
            self.cpu.flags = self.lookahead.next_word().ok_or(FaultKind::Disagreement)? & flag::ALL;
        }
        Ok(())
    }

    #[inline]
    pub(super) fn set(&mut self, register: u8, value: u32) -> Result<(), FaultKind> {
        if register == SP {
            // Firmware may keep its stack in CCM, far below the data.
            if value < self.stack_limit && !(Device::CCM.start..=Device::CCM.end).contains(&value) {
                return Err(FaultKind::StackOverflow { reached: value.into(), limit: self.stack_limit });
            }
            self.lowest_sp = self.lowest_sp.min(value);
        }
        self.cpu.registers[usize::from(register)] = value;
        Ok(())
    }

    /// Loads or stores. Gives what was loaded for the PC, if anything.
    #[inline]
    fn transfer(&mut self, access: &Access) -> Result<Option<u32>, FaultKind> {
        let (start, base, mut target) = (self.address(access), self.cpu.get(access.base), None);
        if access.form == Form::Multiple && !start.is_multiple_of(access.width.into()) {
            return Err(FaultKind::Unaligned(start));
        }
        // First, so that a push too many is an overflow of the stack, and not a stray store.
        if let Some(step) = access.step.filter(|_| access.base != PC) {
            self.set(access.base, base.wrapping_add(step))?;
        }
        for (index, register) in (0..).zip(access.registers()) {
            let address = start.wrapping_add(4 * index);
            if !access.load {
                let value = if register == access.base { base } else { self.cpu.get(register) };
                self.store(address, access.width, value)?;
                continue;
            }
            let (value, unused) = (self.load(address, access.width)?, 32 - 8 * access.width);
            let value = if access.signed { ((value << unused) as i32 >> unused) as u32 } else { value };
            if register == PC {
                target = Some(value);
            } else {
                self.set(register, value)?;
            }
        }
        Ok(target)
    }

    #[cold]
    fn execute_native(&mut self, op: Op) -> Result<(), FaultKind> {
        const SELECTS_PROCESS_STACK: u32 = 0b10;
        self.lookahead = Lookahead::default();
        match op {
            Op::Refused(kind) => return Err(kind),
            Op::Exclusive { access, status } => {
                let may_store = std::mem::replace(&mut self.is_exclusive, access.load);
                if access.load || may_store {
                    self.transfer(&access)?;
                }
                status
                    .filter(|&status| status != PC)
                    .map_or(Ok(()), |status| self.set(status, (!may_store).into()))?;
            }
            Op::ReadSpecial { d, special: special::MSP } => self.set(d, self.cpu.get(SP))?,
            Op::ReadSpecial { d, special } => {
                self.set(d, *self.specials.get(usize::from(special)).unwrap_or(&0))?
            }
            Op::WriteSpecial { n, special } => match (special, self.cpu.get(n)) {
                (special::MSP, value) => self.set(SP, value & !3)?,
                (special::CONTROL, value) if value & SELECTS_PROCESS_STACK != 0 => {
                    return Err(FaultKind::ProcessStack);
                }
                (special::PRIMASK | special::FAULTMASK, value) => {
                    self.specials[usize::from(special)] = value & 1
                }
                (special::BASEPRI, value) => self.specials[usize::from(special)] = value & 0xf0,
                (special::PSP | special::CONTROL, value) => self.specials[usize::from(special)] = value,
                _ => {}
            },
            Op::SetMask { special, masked } => self.specials[usize::from(special)] = masked.into(),
            _ => self.is_exclusive = false,
        }
        Ok(())
    }

    /// No instruction is only a return, so a return is any computed jump to where a call returns.
    #[inline]
    pub(super) fn branch(&mut self, instruction: &Instruction, target: u32) -> Retired {
        let len = self.program.at(target).map_or(2, |next| next.len);
        self.cycle += u64::from(timing::refill(&instruction.op, target, len));
        self.pipeline = Pipeline::default();
        let is_computed = matches!(instruction.op, Op::Jump { .. } | Op::Access(_));
        let transfer = if instruction.op.links() && self.returns.len() < MAX_CALLS {
            self.returns.push(self.here() + u32::from(instruction.len));
            Transfer::Call
        } else if let Some(depth) =
            is_computed.then(|| self.returns.iter().rposition(|&to| to == target)).flatten()
        {
            self.returns.truncate(depth);
            Transfer::Return
        } else {
            Transfer::Jump
        };
        self.go_to(target, transfer)
    }

    #[inline]
    fn go_to(&mut self, next: u32, transfer: Transfer) -> Retired {
        let pc = std::mem::replace(&mut self.cpu.registers[usize::from(PC)], next);
        // The outer call is not counted, so that its frame has the real stack pointer.
        let calls = (self.returns.len() as u32).wrapping_sub(self.outer_call.is_some().into());
        Retired { pc, next, cycle: self.cycle, sp: self.cpu.get(SP).wrapping_sub(calls), transfer }
    }
}

/// An address that is loaded into the PC must have its low bit set.
#[inline]
fn thumb_address(address: u32) -> Result<u32, FaultKind> {
    if address & 1 == 1 { Ok(address - 1) } else { Err(FaultKind::NotThumb(address)) }
}
