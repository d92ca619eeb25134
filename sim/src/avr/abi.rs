//! Calls by avr-gcc's C ABI, which clang follows, and the rest of [`Target`].

use std::ops::ControlFlow;
use std::sync::Arc;

use super::machine::OuterCall;
use super::{Instruction, Machine, Op, Upcoming};
use crate::{Approximation, Caveat, Fault, Observer, Retired, Space, Stop, Target};

/// Arguments fill the registers below R26, down to R8.
const ARGUMENT_REGISTERS: std::ops::Range<usize> = 8..26;

/// The register that compiled code expects to hold zero.
pub const ZERO_REGISTER: u8 = 1;

/// The registers that a function must leave as it found them.
pub const CALL_SAVED: [u8; 18] = [2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 28, 29];

/// Where an argument's low byte goes. Its other bytes follow upwards.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// In this register.
    Register(u8),
    /// This many bytes above the return address.
    Stack(u32),
}

/// Places arguments of the given sizes. A variadic function takes them all on the stack.
pub fn place_arguments(sizes: impl IntoIterator<Item = usize>, variadic: bool) -> Vec<Place> {
    let mut next_register = (!variadic).then_some(ARGUMENT_REGISTERS.end);
    let mut stack_bytes = 0;
    let place = |size: usize| {
        // Once an argument has missed the registers, all later ones do.
        next_register = next_register
            .and_then(|register| register.checked_sub(size.next_multiple_of(2)))
            .filter(|register| ARGUMENT_REGISTERS.contains(register));
        next_register.map(|register| Place::Register(register as u8)).unwrap_or_else(|| {
            stack_bytes += size;
            Place::Stack((stack_bytes - size) as u32)
        })
    };
    sizes.into_iter().map(place).collect()
}

/// The register that holds the low byte of a return value of up to 8 bytes.
pub fn return_register(size: usize) -> u8 {
    (ARGUMENT_REGISTERS.end - size.next_power_of_two().max(2)) as u8
}

impl Machine {
    fn little_endian(&self, register: u8, size: usize) -> u64 {
        let bytes = &self.cpu.registers[usize::from(register)..][..size];
        bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
    }
}

impl Target for Machine {
    #[inline]
    fn cycle(&self) -> u64 {
        self.cycle
    }

    #[inline]
    fn pc(&self) -> u32 {
        2 * self.pc
    }

    #[inline]
    fn sp(&self) -> u32 {
        self.cpu.sp.into()
    }

    fn set_sp(&mut self, sp: u32) {
        self.cpu.sp = sp as u16;
    }

    #[inline]
    fn register(&self, number: u8) -> u32 {
        self.cpu.get(number).into()
    }

    fn status(&self) -> u32 {
        self.cpu.sreg().into()
    }

    #[inline]
    fn read(&self, space: Space, address: u32, len: usize) -> &[u8] {
        match space {
            Space::Flash => &self.flash[address as usize..][..len],
            Space::Data => &self.system.sram[(address - self.device.sram_start) as usize..][..len],
        }
    }

    fn write(&mut self, space: Space, address: u32, bytes: &[u8]) {
        let memory = match space {
            Space::Flash => {
                let words = address / 2..(address + bytes.len() as u32).div_ceil(2);
                if self.program.has_code_in(&words) {
                    Arc::make_mut(&mut self.program).overwrite(&self.device, words);
                }
                &mut Arc::make_mut(&mut self.flash)[address as usize..]
            }
            Space::Data => &mut self.system.sram[(address - self.device.sram_start) as usize..],
        };
        memory[..bytes.len()].copy_from_slice(bytes);
    }

    fn watch(&mut self, addresses: &[u32]) {
        Arc::make_mut(&mut self.program).watch(addresses.iter().map(|address| address / 2));
    }

    fn trap(&mut self, address: u32, enabled: bool) {
        Arc::make_mut(&mut self.program).trap(&self.device, address / 2, enabled);
    }

    fn seed_noise(&mut self, seed: [u8; 16]) {
        self.system.peripherals.change(|units| units.adcs.noise.reseed(seed));
    }

    fn has_drawn_noise(&self) -> bool {
        self.system.peripherals.has_drawn_noise()
    }

    fn limit_stack(&mut self, address: u32) {
        self.system.stack.limit = address;
    }

    fn begin_call(&mut self, entry: u32, arguments: &[Vec<u8>], variadic: bool) -> Result<(), Fault> {
        self.pc = entry / 2;
        self.cpu.set(ZERO_REGISTER, 0);
        let caller_sp = self.cpu.sp;
        let places = place_arguments(arguments.iter().map(Vec::len), variadic);
        for (bytes, place) in arguments.iter().zip(places).rev() {
            match place {
                Place::Register(low) => {
                    self.cpu.registers[usize::from(low)..][..bytes.len()].copy_from_slice(bytes);
                }
                Place::Stack(_) => bytes.iter().rev().try_for_each(|&byte| self.push(byte.into(), 1))?,
            }
        }
        self.outer_call = Some(OuterCall { caller_sp, return_sp: self.cpu.sp });
        self.system.stack.low = self.sp() + 1;
        self.push(self.return_address() / 2, self.device.pc_bytes())
    }

    fn run<O: Observer>(&mut self, observer: &mut O, limit: u64) -> Result<Stop, Fault> {
        self.run_until(observer, limit)
    }

    fn step(&mut self) -> Result<ControlFlow<Stop, Retired>, Fault> {
        match self.upcoming()? {
            Upcoming::Stop(stop) => Ok(ControlFlow::Break(stop)),
            Upcoming::Interrupt => self.enter_interrupt().map(ControlFlow::Continue),
            Upcoming::Instruction(_) => self.run_instruction().map(ControlFlow::Continue),
        }
    }

    fn end_call(&mut self) -> u32 {
        let Some(call) = self.outer_call.take() else { return 0 };
        self.cpu.sp = call.caller_sp;
        u32::from(call.return_sp) + 1 - self.system.stack.low
    }

    fn return_value(&self, size: usize) -> u64 {
        self.little_endian(return_register(size), size)
    }

    fn arguments(&self, sizes: &[usize]) -> Vec<u64> {
        let places = place_arguments(sizes.iter().copied(), false).into_iter().zip(sizes);
        let in_registers = places.filter_map(|(place, &size)| match place {
            Place::Register(low) => Some(self.little_endian(low, size)),
            Place::Stack(_) => None,
        });
        in_registers.collect()
    }

    fn return_zero(&mut self) -> Result<Retired, Fault> {
        self.cpu.registers[usize::from(return_register(8))..ARGUMENT_REGISTERS.end].fill(0);
        self.system.recorder.iter_mut().for_each(|recorder| recorder.written |= 0xff << return_register(8));
        let ret = Instruction { op: Op::Ret, d: 0, r: 0, k: 0 };
        self.perform(ret, self.device.cycles(ret))
    }

    fn caveats(&self) -> Vec<Caveat> {
        let names: Vec<_> =
            self.system.unmodelled.iter().map(|&address| self.device.describe_register(address)).collect();
        let aes = self.system.peripherals.aes.touched_while_busy().then_some(Approximation::AesWhileBusy);
        let approximations = self.system.approximations.iter().copied().chain(aes).map(Caveat::Approximation);
        (!names.is_empty()).then_some(Caveat::UnmodelledIo(names)).into_iter().chain(approximations).collect()
    }

    fn clear_caveats(&mut self) {
        self.system.unmodelled.clear();
        self.system.approximations.clear();
        self.system.peripherals.aes.forget_touches();
    }
}
