//! The models behind a device's [`Unit`]s, and what they have in common.

use super::adc::Adcs;
use super::events::Timers;
use super::mega_timers::{self, MegaTimers};
use super::nvm::NonVolatile;
use super::ports::{self, Ports};
use super::reset::SystemControl;
use super::spi::{self, Spis};
use super::twi::{self, Twis};
use super::usart::{self, Serial};
use super::xt_timers::XtTimers;
use super::{Interrupt, IoAccess, clock, eeprom, mega_adc, xt_nvm};
use crate::avr::{Device, PeripheralKind, Unit};

/// The model of one or more units. Those that share state, as chained timers do, have one model.
pub(super) trait Peripheral {
    fn read(&mut self, unit: Unit, offset: u8, access: &mut IoAccess) -> u8;

    fn write(&mut self, unit: Unit, offset: u8, value: u8, access: &mut IoAccess);

    /// Shows its bits in a register that it may share, through [`IoAccess::show`].
    fn read_shared(&mut self, _: &mut IoAccess) {}

    /// Follows a write to such a register.
    fn write_shared(&mut self, _value: u8, _: &mut IoAccess) {}

    /// Stands still for so many cycles, in a sleep that stops its clock.
    fn pause(&mut self, _from: u64, _cycles: u64) {}

    /// For a register of flags that reading leaves as they are: the cycle from which each is set.
    fn flag_cycles(&self, _: Unit, _offset: u8) -> Option<Vec<u64>> {
        None
    }

    /// Whether a register only tells how far its unit has got, and gives back nothing that the unit holds.
    fn tells_progress(&self, unit: Unit, offset: u8) -> bool {
        self.flag_cycles(unit, offset).is_some()
    }

    /// Lists each enabled interrupt, even if it is never due.
    fn requests(&self, _list: &mut dyn FnMut(Interrupt)) {}

    /// Clears the flag that entering a vector clears, if that is one of its own.
    fn acknowledge(&mut self, _vector: u32, _now: u64) {}
}

/// Each line names a model, and the units that it serves.
macro_rules! models {
    ($($field:ident: $model:ty => $units:pat,)*) => {
        /// Two that are equal time all later accesses and interrupts alike.
        #[derive(Clone, PartialEq, Eq)]
        pub(in crate::avr) struct Units {
            $(pub $field: $model,)*
        }

        impl Units {
            pub(super) fn new(device: &Device) -> Self {
                Self { $($field: <$model>::new(device),)* }
            }

            /// A shared register has no model of its own.
            pub(super) fn model(&self, unit: Unit) -> Option<&dyn Peripheral> {
                match unit { $($units => Some(&self.$field),)* Unit::Shared => None }
            }

            fn model_mut(&mut self, unit: Unit) -> Option<&mut dyn Peripheral> {
                match unit { $($units => Some(&mut self.$field),)* Unit::Shared => None }
            }

            fn each(&mut self, mut act: impl FnMut(&mut dyn Peripheral)) {
                $(act(&mut self.$field);)*
            }

            pub(super) fn requests(&self, list: &mut dyn FnMut(Interrupt)) {
                $(self.$field.requests(list);)*
            }

        }
    };
}

models! {
    control: SystemControl => Unit::Clock | Unit::Reset | Unit::Watchdog | Unit::Signature,
    timers: Timers => Unit::Timer(_) | Unit::Events,
    mega_timers: MegaTimers => Unit::MegaTimer(_),
    xt_timers: XtTimers => Unit::Tca(_) | Unit::Tcb(_),
    serial: Serial => Unit::Usart(_),
    spis: Spis => Unit::Spi(_),
    twis: Twis => Unit::Twi(_),
    ports: Ports => Unit::Port(_) | Unit::VirtualPorts | Unit::PinChange(_),
    adcs: Adcs => Unit::Adc(_) | Unit::MegaAdc,
    memories: NonVolatile => Unit::Nvm | Unit::MappedEeprom | Unit::MegaEeprom,
}

/// The names that a record's `at` can give, with the model's offset for each.
pub(in crate::avr) fn named_offsets(kind: PeripheralKind) -> &'static [(&'static str, u8)] {
    use PeripheralKind::*;
    match kind {
        Port | MegaPort | XtPort | VirtualPorts | PinChange => ports::REGISTERS,
        Usart | MegaUsart | XtUsart => usart::REGISTERS,
        MegaTimer => mega_timers::REGISTERS,
        MegaEeprom => eeprom::REGISTERS,
        MegaAdc => mega_adc::REGISTERS,
        Spi => spi::REGISTERS,
        Twi => twi::REGISTERS,
        XtClock => clock::XT_REGISTERS,
        XtNvm => xt_nvm::REGISTERS,
        _ => &[],
    }
}

impl Units {
    pub(super) fn read(&mut self, unit: Unit, offset: u8, access: &mut IoAccess) -> u8 {
        if let Some(model) = self.model_mut(unit) {
            return model.read(unit, offset, access);
        }
        self.each(|model| model.read_shared(access));
        access.stored
    }

    pub(super) fn write(&mut self, unit: Unit, offset: u8, value: u8, access: &mut IoAccess) {
        let named_bits = access.device.named_bits(access.address);
        match self.model_mut(unit) {
            Some(model) => model.write(unit, offset, value, access),
            None => access.is_modelled = value & !named_bits == 0,
        }
        if named_bits != 0 {
            self.each(|model| model.write_shared(value, access));
        }
    }

    pub(super) fn flag_cycles(&self, unit: Unit, offset: u8) -> Option<Vec<u64>> {
        match self.model(unit) {
            Some(model) => model.flag_cycles(unit, offset),
            None => {
                Some(self.mega_timers.coming_flags().chain(self.ports.interrupts.coming_flags()).collect())
            }
        }
    }

    pub(super) fn acknowledge(&mut self, vector: u32, now: u64) {
        self.each(|model| model.acknowledge(vector, now));
    }

    pub(in crate::avr) fn pause(&mut self, from: u64, cycles: u64) {
        self.each(|model| model.pause(from, cycles));
    }

    /// What lies outside the chip, or needs no power, outlasts a reset.
    pub(super) fn reset(&mut self, device: &Device, by_watchdog: bool, now: u64) {
        let old = std::mem::replace(self, Self::new(device));
        self.control.follow_reset(&old.control, by_watchdog, now);
        self.serial.take_over_line(old.serial);
        (self.adcs.noise, self.memories.eeprom.bytes) = (old.adcs.noise, old.memories.eeprom.bytes);
    }
}
