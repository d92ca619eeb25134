//! The peripherals, one to a file. None is polled: each works out its state when it is accessed,
//! and says in advance when it will ask for an interrupt.

pub mod adc;
pub mod aes;
mod clock;
mod counter;
mod eeprom;
mod events;
mod key_schedule;
pub mod mega_adc;
mod mega_timers;
mod nvm;
mod pin_interrupts;
mod pmic;
mod ports;
mod reset;
pub mod spi;
mod timer;
mod twi;
mod units;
pub mod usart;
mod watchdog;
mod waveform;
mod xt_nvm;
mod xt_timers;

use std::sync::Arc;

use super::{Bit, Device, PeripheralKind, Register, Unit};
use crate::Approximation;
pub(super) use units::named_offsets;
use units::{Peripheral, Units};

/// The values that CCP takes to unlock protected I/O registers, and an AVRxt's NVM commands.
pub(super) const UNLOCK_IO: u8 = 0xd8;
pub(super) const UNLOCK_NVM: u8 = 0x9d;

/// The cycle of what does not happen.
pub(super) const NEVER: u64 = u64::MAX;

/// An interrupt request.
#[derive(Clone, Copy)]
pub(super) struct Interrupt {
    /// The cycle from which it is pending.
    pub cycle: u64,
    pub vector: u32,
    /// 1 (low) to 3 (high), or 0 if it is disabled.
    pub level: u8,
}

/// The first vector of a device's only peripheral of a kind, or 0.
fn first_vector(device: &Device, kind: PeripheralKind) -> u8 {
    device.peripherals(kind).flat_map(|record| &record.vectors).next().copied().unwrap_or(0)
}

/// One read or write of a peripheral's register, and what the peripheral has to say about it.
pub(super) struct IoAccess<'a> {
    pub device: &'a Device,
    /// The cycle on which the instruction ends. A peripheral that halts the CPU adds to it.
    pub now: u64,
    /// The frequency of the CPU.
    pub hz: u64,
    pub address: u32,
    /// Whether CCP lets a write through to a protected register.
    pub unlocked: bool,
    /// Whether CCP lets a write through as an NVM command.
    pub unlocked_nvm: bool,
    /// The bits that a write is meant for. It matters where writing 1 acts.
    pub written_bits: u8,
    /// The last byte written here, for registers that only hold a setting.
    pub stored: u8,
    /// What `stored` becomes after a write.
    pub kept: u8,
    /// Cleared for a register, or a mode in it, that the model lacks.
    pub is_modelled: bool,
    /// How the model departs from the chip here.
    pub approximation: Option<Approximation>,
    pub resets: bool,
}

impl IoAccess<'_> {
    /// Marks the register as one that the model lacks, and gives what it holds.
    fn unmodelled(&mut self) -> u8 {
        self.is_modelled = false;
        self.stored
    }

    /// The cycle as of which a read sees a counter: the load samples it before its last clock edge.
    fn sampled(&self) -> u64 {
        self.now.saturating_sub(1)
    }

    fn meets(&self, Bit(address, mask): Bit) -> bool {
        mask != 0 && self.address == address.into()
    }

    /// What a write of `value` puts into a bit, if this is the bit's register.
    fn written(&self, bit: Bit, value: u8) -> Option<bool> {
        self.meets(bit).then_some(value & bit.1 != 0)
    }

    /// Makes `setting` follow a write of `value` to a bit, at this mask.
    fn follow(&self, bit: Bit, value: u8, setting: &mut u8, mask: u8) {
        if let Some(is_set) = self.written(bit, value) {
            *setting = *setting & !mask | if is_set { mask } else { 0 };
        }
    }

    /// Whether a write of `value` clears a flag, as a 1 does. A register of flags keeps and means nothing else.
    fn clears(&mut self, flag: Bit, value: u8) -> bool {
        if self.meets(flag) {
            (self.kept, self.is_modelled) = (0, true);
        }
        self.written(flag, value & self.written_bits) == Some(true)
    }

    /// Puts a bit into what a read gives, if this is the bit's register.
    fn show(&mut self, bit: Bit, is_set: bool) {
        if self.meets(bit) {
            self.stored = self.stored & !bit.1 | if is_set { bit.1 } else { 0 };
        }
    }

    /// The cycles of so many microseconds.
    fn cycles_in(&self, microseconds: u64) -> u64 {
        microseconds * self.hz / 1_000_000
    }
}

/// The state of every peripheral. A device's memory map decides which of them firmware can reach.
#[derive(Clone)]
pub struct Peripherals {
    /// The AES engine.
    pub aes: aes::AesEngine,
    pub(super) pmic: pmic::Pmic,
    /// SLEEP.CTRL or SMCR: the enable bit, and the mode above it.
    pub(super) sleep_control: u8,
    /// Clones share these until one of them makes an access.
    units: Arc<Units>,
    /// For each level from low: the cycle of the units' earliest request.
    requests: [u64; 3],
    /// The next cycle on which the CPU is interrupted or reset: with the I flag clear, and set.
    pub(super) next_event: [u64; 2],
    /// Whether LPM reads a signature row in place of flash.
    pub redirects_lpm: bool,
    /// The address in flash that shows at the start of its window in the data space.
    pub flash_window: u32,
}

impl Peripherals {
    pub(super) fn new(device: &Device) -> Self {
        let units = Arc::new(Units::new(device));
        Self {
            aes: aes::AesEngine::new(device),
            pmic: pmic::Pmic::new(device),
            sleep_control: 0,
            flash_window: units.memories.flash_window(),
            units,
            requests: [NEVER; 3],
            next_event: [NEVER; 2],
            redirects_lpm: false,
        }
    }

    pub(super) fn reset(&mut self, device: &Device, by_watchdog: bool, now: u64) {
        *self = Self { units: self.units.clone(), ..Self::new(device) };
        self.change(|units| units.reset(device, by_watchdog, now));
    }

    /// Changes the units, and brings up to date what is cached of them.
    pub(super) fn change<T>(&mut self, act: impl FnOnce(&mut Units) -> T) -> T {
        let outcome = act(Arc::make_mut(&mut self.units));
        self.requests = [NEVER; 3];
        self.units.requests(&mut |request| {
            if let Some(earliest) =
                self.requests.get_mut(usize::from(self.pmic.level_of(request)).wrapping_sub(1))
            {
                *earliest = request.cycle.min(*earliest);
            }
        });
        self.redirects_lpm = self.units.memories.nvm.redirects_lpm();
        self.flash_window = self.units.memories.flash_window();
        self.next_event[0] = self.units.control.watchdog.deadline();
        self.reschedule();
        outcome
    }

    /// Must follow any change to the AES engine or the interrupt controller.
    #[inline]
    pub(super) fn reschedule(&mut self) {
        let engine = self.aes.interrupt().map(|request| (request.level, request.cycle));
        let accepted = (1..).zip(self.requests).chain(engine).filter(|&(level, _)| self.pmic.accepts(level));
        self.next_event[1] =
            accepted.fold(self.watchdog_deadline(), |earliest, (_, cycle)| earliest.min(cycle));
    }

    pub(super) fn read(&mut self, unit: Unit, offset: u8, access: &mut IoAccess) -> u8 {
        self.change(|units| units.read(unit, offset, access))
    }

    pub(super) fn write(&mut self, unit: Unit, offset: u8, value: u8, access: &mut IoAccess) {
        if unit == Unit::Shared {
            for record in access.device.peripherals(PeripheralKind::Sleep) {
                for (index, name) in ["SE", "SM0", "SM1", "SM2"].into_iter().enumerate() {
                    access.follow(record.bit(name), value, &mut self.sleep_control, 1 << index);
                }
            }
            self.pmic.write_shared(value, access);
        }
        self.change(|units| units.write(unit, offset, value, access));
    }

    pub(super) fn write_controller(&mut self, offset: u8, value: u8, unlocked: bool) {
        self.pmic.write(offset, value, unlocked);
        // The level of a vector may have changed.
        self.change(|_| {});
    }

    /// The frequency of the CPU.
    pub fn hz(&self) -> u64 {
        self.units.control.hz()
    }

    /// The first cycle on which a register could read otherwise than just after `now`, if nothing
    /// is written. That is `now` for all but the flags that firmware waits for.
    pub(super) fn steady_until(&self, register: Register, now: u64) -> u64 {
        match register {
            Register::Aes(aes::STATUS) => self.aes.ready_at.unwrap_or(NEVER),
            Register::Unit(unit, offset) => self.units.flag_cycles(unit, offset).map_or(now, |changes| {
                changes.into_iter().filter(|&cycle| cycle > now).min().unwrap_or(NEVER)
            }),
            _ => now,
        }
    }

    pub(super) fn read_signature_row(&self, access: &mut IoAccess) -> u8 {
        self.units.memories.nvm.read_row(access)
    }

    /// Takes the pending request of the highest level and priority, and gives its place in the vector table.
    pub(super) fn acknowledge(&mut self, now: u64) -> Option<u32> {
        let mut pending = Vec::from_iter(self.aes.interrupt());
        self.units.requests(&mut |request| {
            pending.push(Interrupt { level: self.pmic.level_of(request), ..request })
        });
        pending
            .retain(|request| request.cycle <= now && request.level > 0 && self.pmic.accepts(request.level));
        let taken =
            pending.into_iter().min_by_key(|request| (3 - request.level, self.pmic.rank(request.vector)))?;
        let place = self.pmic.enter(taken);
        if self.aes.interrupt().is_some_and(|request| request.vector == taken.vector) {
            self.reschedule();
        } else {
            self.change(|units| units.acknowledge(taken.vector, now));
        }
        Some(place)
    }

    pub(super) fn leave_handler(&mut self) {
        self.pmic.leave();
        self.reschedule();
    }

    #[inline]
    pub(super) fn watchdog_deadline(&self) -> u64 {
        self.next_event[0]
    }

    pub(super) fn feed_watchdog(&mut self, now: u64) {
        if self.units.control.watchdog.is_running() {
            self.change(|units| units.control.feed_watchdog(now));
        }
    }

    /// Whether both would time all later accesses and interrupts alike, the AES engine aside.
    pub(super) fn in_step_with(&self, other: &Self) -> bool {
        (&self.pmic, self.next_event) == (&other.pmic, other.next_event)
            && (Arc::ptr_eq(&self.units, &other.units) || self.units == other.units)
    }

    /// Whether a register only tells how far its unit has got, and gives back nothing that the unit holds.
    pub fn tells_progress(&self, unit: Unit, offset: u8) -> bool {
        self.units.model(unit).is_some_and(|model| model.tells_progress(unit, offset))
    }

    /// Whether a change on some pin would be flagged or interrupt.
    pub fn watches_pins(&self) -> bool {
        self.units.ports.interrupts.are_watching()
    }

    /// Whether any interrupt is enabled at its source, or the watchdog runs.
    pub fn may_interrupt(&self) -> bool {
        let mut is_enabled = self.watchdog_deadline() != NEVER || self.aes.level > 0;
        self.units.requests(&mut |request| is_enabled |= request.level > 0);
        is_enabled
    }

    /// The EEPROM's contents.
    pub fn eeprom(&self) -> &[u8] {
        &self.units.memories.eeprom.bytes
    }

    /// Whether an ADC has made a conversion since the noise was seeded.
    pub fn has_drawn_noise(&self) -> bool {
        self.units.adcs.noise.has_been_drawn()
    }

    /// The serial lines.
    pub fn serial(&self) -> &usart::Serial {
        &self.units.serial
    }

    /// Follows a SLEEP instruction, and says whether it stops the CPU.
    pub(super) fn fall_asleep(&mut self, now: u64) -> bool {
        if matches!(self.sleep_control & 0x0f, 1 | 3) && self.units.adcs.mega.is_some() {
            self.change(|units| units.adcs.fall_asleep(now));
        }
        self.sleep_control & 1 != 0
    }

    /// The cycle on which a sleep ends in which the peripheral clock is stopped.
    pub(super) fn deep_sleep_ends(&self, takes_interrupts: bool) -> u64 {
        let mut ends = self.watchdog_deadline();
        let mut wake = |request: Interrupt| {
            if takes_interrupts && request.level > 0 && self.pmic.accepts(self.pmic.level_of(request)) {
                ends = ends.min(request.cycle);
            }
        };
        self.units.control.requests(&mut wake);
        self.units.ports.requests(&mut wake);
        // The mode that quiets the ADC.
        if self.sleep_control & 0x0e == 2 && self.units.adcs.mega.is_some() {
            self.units.adcs.requests(&mut wake);
            self.units.memories.requests(&mut wake);
        }
        ends
    }

    /// Only idle mode keeps the peripheral clock running.
    pub(super) fn run_during_sleep(&self) -> bool {
        self.sleep_control & 0x0e == 0
    }
}
