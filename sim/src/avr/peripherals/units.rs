//! The models behind a device's [`Unit`]s, and what they have in common.

use super::adc::Adcs;
use super::events::Timers;
use super::mega_timers::MegaTimers;
use super::nvm::NonVolatile;
use super::ports::Ports;
use super::reset::SystemControl;
use super::usart::Serial;
use super::{Interrupt, IoAccess};
use crate::avr::{Device, Unit};

/// The model of one or more units. Those that share state, as chained timers do, have one model.
pub(super) trait Peripheral {
    fn read(&mut self, unit: Unit, offset: u8, access: &mut IoAccess) -> u8;

    fn write(&mut self, unit: Unit, offset: u8, value: u8, access: &mut IoAccess);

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

            pub(super) fn model(&self, unit: Unit) -> &dyn Peripheral {
                match unit { $($units => &self.$field,)* }
            }

            pub(super) fn model_mut(&mut self, unit: Unit) -> &mut dyn Peripheral {
                match unit { $($units => &mut self.$field,)* }
            }

            pub(super) fn requests(&self, list: &mut dyn FnMut(Interrupt)) {
                $(self.$field.requests(list);)*
            }

            pub(super) fn acknowledge(&mut self, vector: u32, now: u64) {
                $(self.$field.acknowledge(vector, now);)*
            }
        }
    };
}

models! {
    control: SystemControl => Unit::Clock | Unit::Reset | Unit::Signature,
    timers: Timers => Unit::Timer(_) | Unit::Events,
    mega_timers: MegaTimers => Unit::MegaTimer(_),
    serial: Serial => Unit::Usart(_),
    ports: Ports => Unit::Port(_) | Unit::VirtualPorts,
    adcs: Adcs => Unit::Adc(_),
    memories: NonVolatile => Unit::Nvm | Unit::MappedEeprom | Unit::MegaEeprom,
}

impl Units {
    /// What lies outside the chip, or needs no power, outlasts a reset.
    pub(super) fn reset(&mut self, device: &Device, by_watchdog: bool) {
        let old = std::mem::replace(self, Self::new(device));
        self.control.reset = old.control.reset.after_reset(by_watchdog);
        self.serial.take_over_line(old.serial);
        (self.adcs.noise, self.memories.eeprom.bytes) = (old.adcs.noise, old.memories.eeprom.bytes);
    }
}
