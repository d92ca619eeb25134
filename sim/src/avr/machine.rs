//! A whole microcontroller, and the plain path that runs one instruction at a time.

use std::sync::Arc;

use super::bus::{System, SystemBus};
use super::isa::execute::{ALL_FLAGS, Bus, Flow, data_address, execute, push};
use super::isa::timing::{FIRST_DES, TAKEN_BRANCH};
use super::peripherals::{NEVER, Peripherals};
use super::program::{Program, Slot};
use super::{Controller, Cpu, Device, Feature, Flag, Instruction, Op, PeripheralKind};
use crate::{Approximation, Effects, Fault, FaultKind, Observer, Retired, Routes, Stop, Transfer};

/// A call made from outside the firmware.
#[derive(Clone, Copy)]
pub(super) struct OuterCall {
    /// SP before the stack arguments were pushed.
    pub caller_sp: u16,
    /// SP before the return address was pushed.
    pub return_sp: u16,
}

/// What a machine does next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Upcoming {
    /// It runs this instruction.
    Instruction(Instruction),
    /// It enters an interrupt.
    Interrupt,
    /// Nothing: the run is over.
    Stop(Stop),
}

/// One AVR microcontroller. Clones share flash until one of them writes it.
#[derive(Clone)]
pub struct Machine {
    /// The CPU's registers.
    pub cpu: Cpu,
    pub(super) device: Device,
    /// A word address.
    pub(super) pc: u32,
    /// The word address at which a reset starts.
    pub(super) reset_pc: u32,
    pub(super) cycle: u64,
    pub(super) flash: Arc<Vec<u8>>,
    pub(super) program: Arc<Program>,
    pub(super) system: System,
    pub(super) outer_call: Option<OuterCall>,
    /// The cycle on which the last DES instruction ended.
    des_ended: Option<u64>,
    pub(super) asleep: bool,
}

impl Machine {
    /// A device just after reset, with `image` at the start of its flash. The image must fit.
    pub fn new(device: Device, image: &[u8]) -> Self {
        let mut flash = image.to_vec();
        flash.resize(device.flash_bytes as usize, 0xff);
        // The last word stays free, as the address to which outer calls return.
        let code = &image[..image.len().min(flash.len() - 2)];
        Self {
            cpu: Cpu { sp: (device.sram_end() - 1) as u16, ..Cpu::default() },
            device,
            pc: 0,
            reset_pc: 0,
            cycle: 0,
            flash: Arc::new(flash),
            program: Arc::new(Program::new(&device, code)),
            system: System::new(&device),
            outer_call: None,
            des_ended: None,
            asleep: false,
        }
    }

    /// The device that it models.
    #[inline]
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// All of SRAM.
    #[inline]
    pub fn sram(&self) -> &[u8] {
        &self.system.sram
    }

    /// The I/O registers that only store a byte, by data address.
    pub fn latches(&self) -> &[u8] {
        &self.system.latches
    }

    /// Sets one of [`Self::latches`].
    pub fn set_latch(&mut self, address: u32, value: u8) {
        self.system.latches[address as usize] = value;
    }

    /// The peripherals.
    pub fn peripherals(&self) -> &Peripherals {
        &self.system.peripherals
    }

    /// The instruction at a byte address, if the program reaches that far.
    pub fn instruction_at(&self, address: u32) -> Option<Instruction> {
        self.program.slots.get(address as usize / 2).map(|slot| slot.instruction)
    }

    /// The byte address to which outer calls return.
    pub fn return_address(&self) -> u32 {
        self.device.flash_bytes - 2
    }

    /// Whether two machines agree on all that times the next instructions, apart from registers
    /// and memory. That also takes the same peripheral accesses, which is for the caller to check.
    #[inline]
    pub fn in_step_with(&self, other: &Self) -> bool {
        let hidden = |machine: &Self| {
            let after_des = machine.des_ended == Some(machine.cycle);
            (machine.cpu.sp, machine.cpu.flag(Flag::I), after_des, machine.asleep)
        };
        (self.pc, self.cycle) == (other.pc, other.cycle)
            && hidden(self) == hidden(other)
            && self.system.holds == other.system.holds
            && self.system.peripherals.in_step_with(&other.system.peripherals)
    }

    fn fault(&self, kind: FaultKind) -> Fault {
        Fault { pc: 2 * self.pc, kind }
    }

    #[inline(always)]
    pub(super) fn interrupts_held(&self) -> bool {
        let holds = &self.system.holds;
        holds.instructions | holds.stack_write != 0 || holds.unlocked_through.is_some()
    }

    /// The cycle from which the CPU would accept an interrupt, or on which the watchdog would
    /// reset it, if no instruction changed anything. [`NEVER`] if there is none.
    #[inline(always)]
    pub(super) fn next_event(&self) -> u64 {
        self.system.peripherals.next_event[usize::from(self.cpu.flag(Flag::I))]
    }

    /// Says what comes next, after sleeping through to an interrupt if the CPU is asleep.
    #[inline(always)]
    pub fn upcoming(&mut self) -> Result<Upcoming, Fault> {
        if self.asleep {
            self.sleep_through()?;
            return Ok(Upcoming::Interrupt);
        }
        let slot = self.program.slots.get(self.pc as usize).filter(|slot| slot.runnable);
        if slot.is_none() && self.has_returned() {
            return Ok(Upcoming::Stop(Stop::Returned));
        }
        if self.next_event() <= self.cycle && (!self.interrupts_held() || self.watchdog_expired()) {
            return Ok(Upcoming::Interrupt);
        }
        match slot {
            Some(slot) => Ok(Upcoming::Instruction(slot.instruction)),
            None => self.obstacle(),
        }
    }

    fn watchdog_expired(&self) -> bool {
        self.system.peripherals.watchdog_deadline() <= self.cycle
    }

    fn has_returned(&self) -> bool {
        2 * self.pc == self.return_address()
            && self.outer_call.is_some_and(|call| call.return_sp == self.cpu.sp)
    }

    #[cold]
    fn obstacle(&self) -> Result<Upcoming, Fault> {
        match self.program.fault_at(&self.device, self.pc) {
            Some(kind) if !self.program.traps.contains(&self.pc) => Err(self.fault(kind)),
            _ => Ok(Upcoming::Stop(Stop::Trap)),
        }
    }

    #[cold]
    fn sleep_through(&mut self) -> Result<(), Fault> {
        let (is_deep, takes_interrupts) =
            (!self.system.peripherals.run_during_sleep(), self.cpu.flag(Flag::I));
        let wake = if is_deep {
            self.system.peripherals.deep_sleep_ends(takes_interrupts)
        } else {
            self.next_event()
        };
        if wake == NEVER {
            return Err(self.fault(FaultKind::EndlessSleep));
        }
        if is_deep && wake > self.cycle {
            self.system.peripherals.change(|units| units.pause(self.cycle, wake - self.cycle));
            self.system.approximations.extend(takes_interrupts.then_some(Approximation::OscillatorStartUp));
        }
        self.cycle = self.cycle.max(wake);
        Ok(())
    }

    #[inline(always)]
    fn bus(&mut self, cycles: u64, io_saving: u8) -> (&mut Cpu, SystemBus<'_>) {
        let bus = SystemBus {
            device: &self.device,
            system: &mut self.system,
            flash: &self.flash,
            end: self.cycle + cycles,
            io_saving,
            written_bits: u8::MAX,
        };
        (&mut self.cpu, bus)
    }

    /// The data address that a load, store or bit instruction would use if it ran now.
    #[inline(always)]
    pub fn data_address(&mut self, instruction: Instruction) -> u32 {
        let (cpu, bus) = self.bus(0, 0);
        data_address(cpu, &bus, instruction)
    }

    /// Loads from outside the firmware, in no time.
    pub(super) fn load(&mut self, address: u32) -> Result<u8, FaultKind> {
        let (cpu, mut bus) = self.bus(0, 0);
        bus.load(cpu, address)
    }

    /// Stores from outside the firmware, in no time.
    pub(super) fn store(&mut self, address: u32, value: u8) -> Result<(), FaultKind> {
        let (cpu, mut bus) = self.bus(0, 0);
        bus.store(cpu, address, value)
    }

    /// Pushes bytes from outside the firmware, in no time.
    pub(super) fn push(&mut self, value: u32, bytes: u32) -> Result<(), Fault> {
        let (cpu, mut bus) = self.bus(0, 0);
        push(cpu, &mut bus, value, bytes).map_err(|kind| self.fault(kind))
    }

    #[inline(always)]
    fn go_to(&mut self, next: u32, transfer: Transfer) -> Retired {
        let pc = std::mem::replace(&mut self.pc, next);
        Retired { pc: 2 * pc, next: 2 * next, cycle: self.cycle, sp: self.cpu.sp.into(), transfer }
    }

    /// Enters the interrupt that [`Self::upcoming`] announced.
    #[cold]
    pub fn enter_interrupt(&mut self) -> Result<Retired, Fault> {
        if self.watchdog_expired() {
            return Err(self.fault(FaultKind::WatchdogReset));
        }
        self.push(self.pc, self.device.pc_bytes())?;
        let vector = self.system.peripherals.acknowledge(self.cycle);
        let vector = vector.ok_or(self.fault(FaultKind::EndlessSleep))?;
        self.cycle += self.device.interrupt_cycles(std::mem::take(&mut self.asleep));
        match self.device.controller {
            Controller::Flag => self.cpu.set_flag(Flag::I, false),
            Controller::Pmic | Controller::Cpuint => {
                _ = self.system.approximations.insert(Approximation::InterruptEntry)
            }
        }
        let table = match self.reset_pc {
            _ if !self.system.peripherals.pmic.vectors_in_boot_section() => 0,
            0 => self.device.flash_bytes - self.device.boot_bytes,
            start => 2 * start,
        };
        Ok(self.go_to((table + self.device.vector_bytes * vector) / 2, Transfer::Interrupt))
    }

    /// Runs the instruction that [`Self::upcoming`] announced.
    #[inline(always)]
    pub fn run_instruction(&mut self) -> Result<Retired, Fault> {
        let Slot { instruction, cycles, .. } = self.program.slots[self.pc as usize];
        self.perform(instruction, cycles)
    }

    #[inline(always)]
    pub(super) fn perform(&mut self, instruction: Instruction, cycles: u8) -> Result<Retired, Fault> {
        let (pc, start) = (self.pc, self.cycle);
        if self.system.blind_reads.is_look_due {
            self.look_for_blind_loop()?;
        }
        if let Some(recorder) = &mut self.system.recorder {
            recorder.note(instruction);
        }
        if self.interrupts_held() {
            self.system.holds.count_down(start + u64::from(cycles));
        }
        let (cpu, mut bus) = self.bus(cycles.into(), self.device.io_saving(instruction.op));
        if matches!(instruction.op, Op::Sbi | Op::Cbi) && bus.device.has_feature(Feature::BitWrites) {
            bus.written_bits = 1 << (instruction.r & 7);
        }
        let flow = execute::<_, ALL_FLAGS>(cpu, &mut bus, instruction.op, instruction, pc);
        let end = bus.end;
        let flow = flow.map_err(|kind| self.fault(kind))?;
        self.cycle = end;
        if matches!(instruction.op, Op::Des | Op::Bset | Op::Reti | Op::Sleep | Op::Wdr) {
            self.act_beyond_cpu(instruction, start);
        }
        let (next, transfer) = match flow {
            Flow::Next | Flow::Stay => (pc + instruction.words(), Transfer::Next),
            Flow::Skip => {
                let words = self.program.skipped_words(pc);
                self.cycle += u64::from(words);
                (pc + 1 + words, Transfer::Jump)
            }
            Flow::Branch(target) => {
                self.cycle += TAKEN_BRANCH;
                (target, Transfer::Jump)
            }
            Flow::Jump(target) => (target, Transfer::Jump),
            Flow::Call(target) => (target, Transfer::Call),
            Flow::Return(target) => (target, Transfer::Return),
        };
        Ok(self.go_to(next, transfer))
    }

    fn act_beyond_cpu(&mut self, instruction: Instruction, start: u64) {
        match instruction.op {
            Op::Des => {
                if self.des_ended != Some(start) {
                    self.cycle += FIRST_DES;
                }
                self.des_ended = Some(self.cycle);
                if !self.device.has_peripheral(PeripheralKind::Aes) {
                    self.system.approximations.insert(Approximation::DoubtfulDes);
                }
            }
            Op::Bset if instruction.r == Flag::I as u8 => self.system.holds.instructions = 1,
            Op::Reti => {
                self.system.holds.instructions = 1;
                match self.device.controller {
                    Controller::Flag => self.cpu.set_flag(Flag::I, true),
                    Controller::Pmic | Controller::Cpuint => self.system.peripherals.leave_handler(),
                }
            }
            Op::Wdr => self.system.peripherals.feed_watchdog(self.cycle),
            Op::Sleep => self.asleep = self.system.peripherals.fall_asleep(self.cycle),
            _ => {}
        }
    }

    /// See [`crate::Target::run`].
    pub(super) fn run_until<O: Observer>(&mut self, observer: &mut O, limit: u64) -> Result<Stop, Fault> {
        let plan = (!O::EVERY_INSTRUCTION && !O::WANTS_EFFECTS).then(|| self.program.fast_plan(&self.device));
        let mut no_routes = Routes::none(O::IGNORES_TRANSFERS);
        let mut effects = Effects::default();
        loop {
            if let Some(plan) = &plan {
                while plan.starts_at(2 * self.pc)
                    && let Some(retired) =
                        self.run_fast(plan, observer.routes().unwrap_or(&mut no_routes), limit)
                {
                    observer.retire_unrouted(&retired);
                }
                self.skip_polling(observer, limit)?;
            }
            let upcoming = match self.upcoming()? {
                Upcoming::Stop(stop) if self.cycle <= limit => return Ok(stop),
                _ if self.cycle >= limit => return Err(self.fault(FaultKind::CycleLimit)),
                upcoming => upcoming,
            };
            if O::WANTS_EFFECTS {
                self.start_effects(std::mem::take(&mut effects));
            }
            let retired =
                if upcoming == Upcoming::Interrupt { self.enter_interrupt() } else { self.run_instruction() };
            if O::WANTS_EFFECTS {
                effects = self.finish_effects();
                retired.iter().for_each(|_| observer.effects(&effects));
            }
            observer.retire(&retired?);
        }
    }
}
