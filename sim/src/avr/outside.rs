//! What the world outside a chip can do to it: wire it up, reset it and debug it.

use super::bus::System;
use super::peripherals::{NEVER, UNLOCK_IO};
use super::{Cpu, Location, Machine, Register};
use crate::{Approximation, FaultKind};

impl Machine {
    /// Puts bytes at the start of the EEPROM, as a programmer would. They must fit.
    pub fn program_eeprom(&mut self, bytes: &[u8]) {
        self.system.peripherals.change(|units| units.memories.eeprom.program(bytes));
    }

    /// Sets the fuses so that a reset starts at this byte address, as it does for a boot loader.
    pub fn start_at(&mut self, address: u32) {
        (self.reset_pc, self.pc) = (address / 2, address / 2);
    }

    /// The byte address at which a reset starts.
    pub fn reset_address(&self) -> u32 {
        2 * self.reset_pc
    }

    /// From now on, keeps what any USART sends for [`Self::take_serial_output`].
    pub fn connect_serial(&mut self) {
        self.system.peripherals.change(|units| units.serial.connect());
    }

    /// The bytes sent since the last call, those still on their way out included.
    pub fn take_serial_output(&mut self) -> Vec<u8> {
        self.system.peripherals.change(|units| units.serial.take_output())
    }

    /// Queues bytes for the first USART whose receiver is on. They arrive at its baud rate.
    pub fn send_serial_input(&mut self, bytes: &[u8]) {
        self.system.peripherals.change(|units| units.serial.queue(bytes, self.cycle));
    }

    /// Whether an interrupt or the watchdog will come, if no instruction prevents it.
    pub fn expects_event(&self) -> bool {
        self.next_event() != NEVER
    }

    /// Resets the chip if that is what this fault is, and says whether it was. The memories and
    /// the cycle count carry on.
    pub fn restart_after(&mut self, fault: FaultKind) -> bool {
        let by_watchdog = match fault {
            FaultKind::WatchdogReset => true,
            FaultKind::SoftwareReset => false,
            _ => return false,
        };
        let fresh = System::new(&self.device);
        (self.system.latches, self.system.holds) = (fresh.latches, fresh.holds);
        self.system.peripherals.reset(&self.device, by_watchdog, self.cycle);
        self.cpu =
            Cpu { registers: self.cpu.registers, sp: (self.device.sram_end() - 1) as u16, ..Cpu::default() };
        (self.pc, self.asleep) = (self.reset_pc, false);
        // The reset takes time, so that firmware which does nothing else still meets a cycle limit.
        self.cycle += 1;
        self.system.approximations.insert(Approximation::ResetDelay);
        true
    }

    /// Adds SRAM at the top, and moves the stack up by as much. Nothing may point into the stack.
    pub fn grow_sram(&mut self, extra_bytes: u32) {
        let stack = (u32::from(self.cpu.sp) + 1).saturating_sub(self.device.sram_start) as usize;
        let stack = stack.min(self.system.sram.len());
        self.system.sram.splice(stack..stack, std::iter::repeat_n(0, extra_bytes as usize));
        self.device.sram_bytes += extra_bytes;
        self.cpu.sp = self.cpu.sp.wrapping_add(extra_bytes as u16);
    }

    /// Moves the program counter to a byte address.
    pub fn set_pc(&mut self, address: u32) {
        (self.pc, self.asleep) = ((address / 2) & 0x3f_ffff, false);
    }

    /// What a load from a data address would give now. It leaves the machine as it is.
    pub fn peek(&self, address: u32) -> Option<u8> {
        match self.device.locate(address) {
            Location::Sram => Some(self.sram()[(address - self.device.sram_start) as usize]),
            _ => self.clone().load(address).ok(),
        }
    }

    /// Stores to a data address in no time, as if CCP were unlocked for it. Says whether it could.
    pub fn poke(&mut self, address: u32, value: u8) -> bool {
        if matches!(self.device.locate(address), Location::Io(Register::Unit(..) | Register::Pmic(_))) {
            (self.system.holds.key, self.system.holds.unlocked_through) = (UNLOCK_IO, Some(self.cycle));
        }
        self.store(address, value).is_ok()
    }
}
