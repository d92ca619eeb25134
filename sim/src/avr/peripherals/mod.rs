//! The peripherals, one to a file. None is polled: each works out its state when it is accessed,
//! and says in advance when it will ask for an interrupt.

pub mod adc;
pub mod aes;
mod clock;
mod counter;
mod eeprom;
mod events;
mod key_schedule;
pub(super) mod mega_timers;
mod nvm;
mod pmic;
pub(super) mod ports;
mod reset;
mod timer;
mod units;
pub mod usart;

use std::sync::Arc;

use super::{Controller, Device, PeripheralKind, Register, Unit};
use crate::Approximation;
use units::{Peripheral, Units};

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
    pub address: u32,
    /// Whether CCP lets a write through to a protected register.
    pub unlocked: bool,
    /// The bits that a write is meant for. It matters where writing 1 acts.
    pub written_bits: u8,
    /// The last byte written here, for registers that only hold a setting.
    pub stored: u8,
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
}

impl Peripherals {
    pub(super) fn new(device: &Device) -> Self {
        Self {
            aes: aes::AesEngine::new(device),
            pmic: if device.controller == Controller::Flag {
                pmic::Pmic::always_open()
            } else {
                pmic::Pmic::default()
            },
            sleep_control: 0,
            units: Arc::new(Units::new(device)),
            requests: [NEVER; 3],
            next_event: [NEVER; 2],
            redirects_lpm: false,
        }
    }

    pub(super) fn reset(&mut self, device: &Device, by_watchdog: bool) {
        *self = Self { units: self.units.clone(), ..Self::new(device) };
        self.change(|units| units.reset(device, by_watchdog));
    }

    /// Changes the units, and brings up to date what is cached of them.
    pub(super) fn change<T>(&mut self, act: impl FnOnce(&mut Units) -> T) -> T {
        let outcome = act(Arc::make_mut(&mut self.units));
        self.requests = [NEVER; 3];
        self.units.requests(&mut |request| {
            if let Some(earliest) = self.requests.get_mut(usize::from(request.level).wrapping_sub(1)) {
                *earliest = request.cycle.min(*earliest);
            }
        });
        self.redirects_lpm = self.units.memories.nvm.redirects_lpm();
        self.next_event[0] = self.units.control.reset.deadline();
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
        self.change(|units| units.model_mut(unit).read(unit, offset, access))
    }

    pub(super) fn write(&mut self, unit: Unit, offset: u8, value: u8, access: &mut IoAccess) {
        self.change(|units| units.model_mut(unit).write(unit, offset, value, access));
    }

    /// The first cycle on which a register could read otherwise than just after `now`, if nothing
    /// is written. That is `now` for all but the flags that firmware waits for.
    pub(super) fn steady_until(&self, register: Register, now: u64) -> u64 {
        match register {
            Register::Aes(aes::STATUS) => self.aes.ready_at.unwrap_or(NEVER),
            Register::Unit(unit, offset) => {
                self.units.model(unit).flag_cycles(unit, offset).map_or(now, |changes| {
                    changes.into_iter().filter(|&cycle| cycle > now).min().unwrap_or(NEVER)
                })
            }
            _ => now,
        }
    }

    pub(super) fn read_signature_row(&self, access: &mut IoAccess) -> u8 {
        self.units.memories.nvm.read_row(access)
    }

    /// Takes the pending request of the highest level and then the lowest vector, and gives that.
    pub(super) fn acknowledge(&mut self, device: &Device, now: u64) -> Option<u32> {
        let mut pending = Vec::from_iter(self.aes.interrupt());
        self.units.requests(&mut |request| pending.push(request));
        pending
            .retain(|request| request.cycle <= now && request.level > 0 && self.pmic.accepts(request.level));
        let taken = pending.into_iter().min_by_key(|request| (3 - request.level, request.vector))?;
        if device.controller == Controller::Pmic {
            self.pmic.enter(taken.level);
        }
        if self.aes.interrupt().is_some_and(|request| request.vector == taken.vector) {
            self.reschedule();
        } else {
            self.change(|units| units.acknowledge(taken.vector, now));
        }
        Some(taken.vector)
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
        if self.watchdog_deadline() != NEVER {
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
        self.units.model(unit).tells_progress(unit, offset)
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

    pub(super) fn sleep_enabled(&self) -> bool {
        self.sleep_control & 1 != 0
    }

    /// Only idle mode keeps the peripheral clock running.
    pub(super) fn run_during_sleep(&self) -> bool {
        self.sleep_control & 0x0e == 0
    }
}
