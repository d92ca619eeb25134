//! The whole data space: SRAM, the CPU's own I/O registers and the peripherals.

use std::collections::BTreeSet;

use super::isa::execute::Bus;
use super::isa::timing::NVM_ACCESS;
use super::peripherals::{IoAccess, Peripherals, UNLOCK_IO, UNLOCK_NVM};
use super::recorder::Recorder;
use super::stuck::BlindReads;
use super::{Core, Cpu, Device, Feature, Flag, Location, Register, Unit};
use crate::{Approximation, BusAccess, FaultKind, Space};

/// How long CCP stays unlocked, in cycles or on an AVRxt in instructions; and how long SPL holds interrupts off.
const PROTECTION_WINDOW: u8 = 4;
/// The bit of PR.PRGEN that would stop the event system.
const STOP_EVENTS: u8 = 0x02;

/// How deep the stack has been, and how deep it may go.
#[derive(Clone)]
pub(super) struct StackUse {
    /// The lowest byte claimed so far.
    pub low: u32,
    pub limit: u32,
    /// The half of SP that was written alone, and SP before that. Until the other follows, SP may be far off.
    half_written: Option<(u8, u16)>,
}

impl StackUse {
    pub fn claim(&mut self, address: u32) -> Result<(), FaultKind> {
        self.half_written = None;
        if address < self.limit {
            return Err(FaultKind::StackOverflow { reached: address.into(), limit: self.limit });
        }
        self.low = self.low.min(address);
        Ok(())
    }

    /// Follows a write to one half of SP.
    fn move_half(&mut self, half: u8, from: u16, to: u16) -> Result<(), FaultKind> {
        let Some((_, before)) = self.half_written.replace((half, from)).filter(|(first, _)| *first != half)
        else {
            return Ok(());
        };
        // A frame has less than 32 KB, so a longer way up is a frame that wrapped around.
        let reached = i64::from(before) + i64::from(to.wrapping_sub(before) as i16) + 1;
        if reached <= 0 && (1..=before.into()).contains(&self.limit) {
            return Err(FaultKind::StackOverflow { reached, limit: self.limit });
        }
        self.claim(u32::from(to) + 1)
    }

    /// The lowest address for which `claim` would change nothing. It may be above any SP.
    pub fn fast_floor(&self) -> u32 {
        if self.half_written.is_some() { 1 << u16::BITS } else { self.low.max(self.limit) }
    }
}

/// What keeps a pending interrupt waiting.
#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Holds {
    /// Instructions that must still run after SEI, RETI, or a write to SREG that sets I.
    pub instructions: u8,
    /// Instructions that must still run after a write to SPL. The next I/O write ends that.
    pub stack_write: u8,
    /// The last cycle on which CCP is unlocked.
    pub unlocked_through: Option<u64>,
    /// The instructions for which it stays unlocked even past that cycle.
    pub unlocked_for: u8,
    /// The key that unlocked it.
    pub key: u8,
}

impl Holds {
    /// Counts an instruction that ends on this cycle.
    pub fn count_down(&mut self, end: u64) {
        self.instructions = self.instructions.saturating_sub(1);
        self.stack_write = self.stack_write.saturating_sub(1);
        if self.unlocked_for > 0 {
            (self.unlocked_for, self.unlocked_through) = (self.unlocked_for - 1, Some(end));
        }
        if self.unlocked_through.is_some_and(|last| last < end) {
            self.lock(end);
        }
    }

    /// Ends CCP's window, and gives the key if it was open on this cycle, or else 0.
    fn lock(&mut self, cycle: u64) -> u8 {
        self.unlocked_for = 0;
        let key = std::mem::take(&mut self.key);
        if self.unlocked_through.take() >= Some(cycle) { key } else { 0 }
    }
}

/// Everything that an instruction can reach outside the CPU, apart from flash.
#[derive(Clone)]
pub(super) struct System {
    pub sram: Vec<u8>,
    /// The I/O registers that only store a byte, by data address.
    pub latches: Vec<u8>,
    pub peripherals: Peripherals,
    pub stack: StackUse,
    pub holds: Holds,
    /// The unmodelled registers that were touched.
    pub unmodelled: BTreeSet<u32>,
    pub blind_reads: BlindReads,
    /// What else was done that the model does not count exactly.
    pub approximations: BTreeSet<Approximation>,
    /// Present while effects are recorded.
    pub recorder: Option<Recorder>,
}

impl System {
    pub fn new(device: &Device) -> Self {
        Self {
            sram: vec![0; device.sram_bytes as usize],
            latches: vec![0; device.io_end() as usize],
            peripherals: Peripherals::new(device),
            stack: StackUse { low: device.sram_end(), limit: device.sram_start, half_written: None },
            holds: Holds::default(),
            unmodelled: BTreeSet::new(),
            blind_reads: BlindReads::default(),
            approximations: BTreeSet::new(),
            recorder: None,
        }
    }
}

/// The bus for one instruction.
pub(super) struct SystemBus<'a> {
    pub device: &'a Device,
    pub system: &'a mut System,
    pub flash: &'a [u8],
    /// The cycle count when the instruction ends, which is when it accesses I/O.
    pub end: u64,
    /// See [`Device::io_saving`].
    pub io_saving: u8,
    /// The bits that a write is meant for: one for SBI and CBI, else all.
    pub written_bits: u8,
}

impl SystemBus<'_> {
    #[inline(always)]
    fn sram_cell(&mut self, address: u32) -> &mut u8 {
        &mut self.system.sram[(address - self.device.sram_start) as usize]
    }

    #[inline(always)]
    fn record(&mut self, access: BusAccess) {
        if let Some(recorder) = &mut self.system.recorder {
            recorder.effects.accesses.push(access);
        }
    }

    /// Lets a peripheral take an access, and keeps what it says of it. A write has its byte, and CCP's key.
    fn access<T>(
        &mut self,
        address: u32,
        write: Option<(u8, u8)>,
        act: impl FnOnce(&mut Peripherals, &mut IoAccess) -> T,
    ) -> T {
        let (system, (value, key)) = (&mut *self.system, write.unwrap_or_default());
        let mut access = IoAccess {
            device: self.device,
            now: self.end,
            hz: system.peripherals.hz(),
            address,
            unlocked: key == UNLOCK_IO,
            unlocked_nvm: key == UNLOCK_NVM,
            written_bits: self.written_bits,
            stored: system.latches.get(address as usize).copied().unwrap_or(0),
            kept: value,
            is_modelled: true,
            approximation: None,
            resets: false,
        };
        let outcome = act(&mut system.peripherals, &mut access);
        self.end = access.now;
        system.approximations.extend(access.approximation);
        if !access.is_modelled {
            system.unmodelled.insert(address);
        }
        match (write, system.latches.get_mut(address as usize)) {
            (Some(_), Some(latch)) => *latch = access.kept,
            (None, _) if !access.is_modelled => system.blind_reads.note(address),
            _ => {}
        }
        outcome
    }

    fn pay_for_nvm(&mut self, address: u32) {
        if self.device.is_nvm(address) {
            self.end += NVM_ACCESS;
            self.system.approximations.insert(Approximation::NvmAccess);
        }
    }

    fn read_io(&mut self, cpu: &Cpu, register: Register, address: u32) -> u8 {
        if register == Register::Unit(Unit::MappedEeprom, 0) {
            // EEPROM is a cycle slower than SRAM, where I/O is a cycle faster.
            self.end += 2 * u64::from(self.io_saving);
        }
        self.end -= u64::from(self.io_saving);
        self.pay_for_nvm(address);
        let system = &mut *self.system;
        match register {
            Register::Status => cpu.sreg(),
            Register::Stack(half) => cpu.sp.to_le_bytes()[usize::from(half)],
            Register::Extension(index) => cpu.extensions[usize::from(index)],
            Register::Protection => u8::from(system.holds.unlocked_through >= Some(self.end)),
            Register::Pmic(offset) => system.peripherals.pmic.read(offset),
            Register::Aes(offset) => {
                let value = system.peripherals.aes.read(offset, self.end);
                system.peripherals.reschedule();
                value
            }
            Register::Unit(unit, offset) => {
                self.access(address, None, |peripherals, access| peripherals.read(unit, offset, access))
            }
            Register::Scratch | Register::Sleep | Register::Power => system.latches[address as usize],
            Register::Unmodelled => {
                system.unmodelled.insert(address);
                system.blind_reads.note(address);
                system.latches[address as usize]
            }
        }
    }

    fn write_io(
        &mut self,
        cpu: &mut Cpu,
        register: Register,
        address: u32,
        value: u8,
    ) -> Result<(), FaultKind> {
        let key = self.system.holds.lock(self.end);
        self.pay_for_nvm(address);
        let system = &mut *self.system;
        system.holds.stack_write = 0;
        match register {
            Register::Status => {
                // Compilers rely on it: they restore SREG between the writes to SPH and SPL.
                if !cpu.flag(Flag::I) && value & Flag::I.mask() != 0 {
                    system.holds.instructions = 1;
                }
                cpu.set_sreg(value);
            }
            Register::Stack(1) if !self.device.has_sph() => {}
            Register::Stack(_) if !self.device.has_sph() => {
                system.stack.claim(u32::from(value) + 1)?;
                cpu.sp = value.into();
            }
            Register::Stack(half) => {
                let mut sp = cpu.sp.to_le_bytes();
                sp[usize::from(half)] = value;
                let sp = u16::from_le_bytes(sp);
                system.stack.move_half(half, cpu.sp, sp)?;
                cpu.sp = sp;
                if half == 0 && self.device.has_feature(Feature::SpHold) {
                    system.holds.stack_write = PROTECTION_WINDOW;
                }
            }
            Register::Extension(index) => cpu.extensions[usize::from(index)] = value,
            Register::Protection if value == UNLOCK_IO && self.device.core == Core::Xmega => {
                (system.holds.key, system.holds.unlocked_through) =
                    (value, Some(self.end + u64::from(PROTECTION_WINDOW)));
            }
            Register::Protection
                if [UNLOCK_IO, UNLOCK_NVM].contains(&value) && self.device.core == Core::Xt =>
            {
                let holds = &mut system.holds;
                (holds.key, holds.unlocked_through, holds.unlocked_for) =
                    (value, Some(self.end), PROTECTION_WINDOW);
            }
            Register::Protection => {}
            Register::Pmic(offset) => {
                system.peripherals.write_controller(offset, value, key == UNLOCK_IO);
                if system.peripherals.pmic.has_moving_priorities() {
                    system.unmodelled.insert(address);
                }
            }
            Register::Aes(offset) => {
                system.peripherals.aes.write(offset, value, self.end);
                system.peripherals.reschedule();
            }
            Register::Unit(unit, offset) => {
                let resets = self.access(address, Some((value, key)), |peripherals, access| {
                    peripherals.write(unit, offset, value, access);
                    access.resets
                });
                if resets {
                    return Err(FaultKind::SoftwareReset);
                }
            }
            Register::Scratch => system.latches[address as usize] = value,
            Register::Sleep => {
                system.latches[address as usize] = value;
                system.peripherals.sleep_control = value;
            }
            Register::Power => {
                system.latches[address as usize] = value;
                system.peripherals.aes.reduce_power(value, self.end);
                system.peripherals.reschedule();
                if value & STOP_EVENTS != 0 {
                    system.unmodelled.insert(address);
                }
            }
            Register::Unmodelled => {
                system.unmodelled.insert(address);
                system.latches[address as usize] = value;
            }
        }
        Ok(())
    }
}

impl Bus for SystemBus<'_> {
    type Error = FaultKind;

    #[inline(always)]
    fn pc_bytes(&self) -> u32 {
        self.device.pc_bytes()
    }

    #[inline(always)]
    fn io_base(&self) -> u32 {
        self.device.io_base()
    }

    #[inline(always)]
    fn flash_page_mask(&self) -> u8 {
        self.device.flash_page_mask()
    }

    #[inline(always)]
    fn wide_data(&self) -> bool {
        self.device.wide_data
    }

    #[inline]
    fn load(&mut self, cpu: &mut Cpu, address: u32) -> Result<u8, FaultKind> {
        let value = match self.device.locate(address) {
            Location::Sram => *self.sram_cell(address),
            Location::Working(register) => cpu.get(register),
            Location::Io(register) => self.read_io(cpu, register, address),
            Location::MappedFlash(offset) => {
                self.pay_for_nvm(address);
                self.flash[(self.system.peripherals.flash_window + offset) as usize]
            }
            Location::Unmapped => return Err(FaultKind::Load(address)),
        };
        self.record(BusAccess { space: Space::Data, address, is_store: false, value, old: None });
        Ok(value)
    }

    #[inline]
    fn store(&mut self, cpu: &mut Cpu, address: u32, value: u8) -> Result<(), FaultKind> {
        let old = match self.device.locate(address) {
            Location::Sram => Some(std::mem::replace(self.sram_cell(address), value)),
            Location::Working(register) => {
                Some(std::mem::replace(&mut cpu.registers[usize::from(register)], value))
            }
            Location::Io(register) => {
                let old = (register == Register::Scratch).then(|| self.system.latches[address as usize]);
                self.write_io(cpu, register, address, value).map(|()| old)?
            }
            Location::MappedFlash(_) => return Err(FaultKind::FlashStore(address)),
            Location::Unmapped => return Err(FaultKind::Store(address)),
        };
        self.record(BusAccess { space: Space::Data, address, is_store: true, value, old });
        Ok(())
    }

    fn exchange(&mut self, address: u32, change: impl Fn(u8) -> u8) -> Result<u8, FaultKind> {
        if self.device.locate(address) != Location::Sram {
            return Err(FaultKind::ExchangeOutsideSram(address));
        }
        let (old, space) = (*self.sram_cell(address), Space::Data);
        *self.sram_cell(address) = change(old);
        self.record(BusAccess { space, address, is_store: false, value: old, old: None });
        self.record(BusAccess { space, address, is_store: true, value: change(old), old: Some(old) });
        Ok(old)
    }

    #[inline(always)]
    fn load_flash(&mut self, address: u32) -> Result<u8, FaultKind> {
        let value = if self.system.peripherals.redirects_lpm {
            self.access(address, None, |peripherals, access| peripherals.read_signature_row(access))
        } else {
            self.flash.get(address as usize).copied().ok_or(FaultKind::FlashLoad(address))?
        };
        self.record(BusAccess { space: Space::Flash, address, is_store: false, value, old: None });
        Ok(value)
    }

    #[inline(always)]
    fn claim_stack(&mut self, sp: u32, bytes: u32) -> Result<(), FaultKind> {
        let address = (sp + 1).saturating_sub(bytes);
        self.system.stack.claim(address)
    }
}
