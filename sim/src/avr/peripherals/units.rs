//! Every [`Unit`] of a device, and the way of each access to its owner.

use super::adc::{Adc, Noise};
use super::clock::Clock;
use super::eeprom::Eeprom;
use super::events::Timers;
use super::mega_timers::MegaTimers;
use super::nvm::Nvm;
use super::ports::Ports;
use super::reset::Reset;
use super::usart::Serial;
use super::{Access, Interrupt, usart};
use crate::avr::devices::Layout;
use crate::avr::{Device, Unit};

#[derive(Clone)]
pub(in crate::avr) struct Units {
    pub(super) clock: Clock,
    pub(super) reset: Reset,
    timers: Timers,
    mega_timers: MegaTimers,
    pub serial: Serial,
    ports: Ports,
    adcs: [Adc; 2],
    pub noise: Noise,
    pub(super) nvm: Nvm,
    pub eeprom: Eeprom,
}

impl Units {
    pub(super) fn new(device: &Device) -> Self {
        Self {
            clock: Clock::default(),
            reset: Reset::default(),
            timers: Timers::default(),
            mega_timers: MegaTimers::new(device),
            serial: Serial::new(device),
            ports: Ports::default(),
            adcs: Default::default(),
            noise: Noise::default(),
            nvm: Nvm::default(),
            eeprom: Eeprom::new(device),
        }
    }

    pub(super) fn reset(&mut self, device: &Device, by_watchdog: bool) {
        let old = std::mem::replace(self, Self::new(device));
        self.reset = old.reset.after_reset(by_watchdog);
        self.serial.take_over_line(old.serial);
        (self.noise, self.eeprom.bytes) = (old.noise, old.eeprom.bytes);
    }

    /// The ports are left out: they follow from the values written, whenever that was.
    pub(super) fn in_step_with(&self, other: &Self) -> bool {
        (&self.clock, &self.reset, &self.timers, &self.mega_timers, &self.serial)
            == (&other.clock, &other.reset, &other.timers, &other.mega_timers, &other.serial)
            && (&self.adcs, &self.noise, &self.nvm, &self.eeprom)
                == (&other.adcs, &other.noise, &other.nvm, &other.eeprom)
    }

    pub(super) fn read(&mut self, unit: Unit, offset: u8, access: &mut Access) -> u8 {
        match unit {
            Unit::Clock => self.clock.read(offset, access),
            Unit::Reset => self.reset.read(offset, access),
            Unit::Signature => access.device.signature[usize::from(offset)],
            Unit::Events => self.timers.read_events(offset, access),
            Unit::Timer(number) => self.timers.read(number.into(), offset, access),
            Unit::MegaTimer(number) => self.mega_timers.read(number.into(), offset, access),
            Unit::Usart(number) => self.serial.read(number.into(), offset, access),
            Unit::Port(number) => self.ports.read(number, offset, access),
            Unit::VirtualPorts => self.ports.read_virtual(offset, access),
            Unit::Adc(number) => self.adcs[usize::from(number)].read(offset, access),
            Unit::Nvm => self.nvm.read(offset, access),
            Unit::MappedEeprom => self.nvm.read_mapped(&self.eeprom, access),
            Unit::MegaEeprom => self.eeprom.read(offset, access),
        }
    }

    pub(super) fn write(&mut self, unit: Unit, offset: u8, value: u8, access: &mut Access) {
        match unit {
            Unit::Clock => {
                let old_hz = self.clock.hz();
                self.clock.write(offset, value, access);
                self.reset.follow_clock(access.now, old_hz, self.clock.hz());
            }
            Unit::Reset => self.reset.write(offset, value, self.clock.hz(), access),
            Unit::Signature => {}
            Unit::Events => self.timers.write_events(offset, value, access),
            Unit::Timer(number) => self.timers.write(number.into(), offset, value, access),
            Unit::MegaTimer(number) => self.mega_timers.write(number.into(), offset, value, access),
            Unit::Usart(number) => self.serial.write(number.into(), offset, value, access),
            Unit::Port(number) => self.ports.write(number, offset, value, access),
            Unit::VirtualPorts => self.ports.write_virtual(offset, value, access),
            Unit::Adc(number) => self.adcs[usize::from(number)].write(offset, value, &mut self.noise, access),
            Unit::Nvm => self.nvm.write(offset, value, &mut self.eeprom, access),
            Unit::MappedEeprom => self.nvm.write_mapped(value, access),
            Unit::MegaEeprom => self.eeprom.write(offset, value, access),
        }
    }

    /// For a register of flags that reading leaves as they are: the cycle from which each is set.
    pub(super) fn flag_cycles(&self, unit: Unit, offset: u8) -> Option<Vec<u64>> {
        match unit {
            Unit::Timer(number) => self.timers.flag_cycles(number.into(), offset),
            Unit::MegaTimer(_) => self.mega_timers.flag_cycles(offset),
            Unit::Usart(number) => {
                (offset == usart::STATUS).then(|| self.serial.flags_at(number.into()).into())
            }
            Unit::Adc(number) => self.adcs[usize::from(number)].flag_cycles(offset),
            _ => None,
        }
    }

    /// Lists each enabled interrupt, even if it is never due.
    pub(super) fn requests(&self, device: &Device, list: &mut impl FnMut(Interrupt)) {
        self.serial.requests(list);
        match device.layout {
            Layout::Mega(layout) => {
                self.mega_timers.requests(list);
                self.eeprom.requests(layout.eeprom_vector, list);
            }
            Layout::Xmega(_) => {
                self.timers.requests(list);
                self.adcs.iter().enumerate().for_each(|(number, adc)| adc.requests(number, list));
                self.nvm.requests(list);
            }
        }
    }

    /// Clears the flag that entering this vector clears, if there is one.
    pub(super) fn acknowledge(&mut self, device: &Device, vector: u32, now: u64) {
        self.serial.acknowledge(vector, now);
        match device.layout {
            Layout::Mega(_) => self.mega_timers.acknowledge(vector, now),
            Layout::Xmega(_) => {
                self.timers.acknowledge(vector, now);
                self.adcs
                    .iter_mut()
                    .enumerate()
                    .for_each(|(number, adc)| adc.acknowledge(number, vector, now));
            }
        }
    }
}
