//! A machine of any architecture.

use std::ops::ControlFlow;

use crate::firmware::Firmware;
use crate::{Caveat, Device, Fault, Observer, Retired, Space, Stop, Target, avr};

/// A machine of any architecture. Each method dispatches once, so a run pays nothing for it.
#[derive(Clone)]
#[allow(clippy::large_enum_variant, reason = "there is one for each run, and it is rarely moved")]
pub enum Chip {
    /// An AVR.
    Avr(avr::Machine),
    /// A Cortex-M4.
    #[cfg(feature = "cortex-m")]
    CortexM(crate::cortex_m::Machine),
}

/// Evaluates an expression with the machine in a [`Chip`], whichever type that has.
#[macro_export]
macro_rules! dispatch {
    ($chip:expr, $machine:pat => $body:expr) => {
        match $chip {
            $crate::Chip::Avr($machine) => $body,
            #[cfg(feature = "cortex-m")]
            $crate::Chip::CortexM($machine) => $body,
        }
    };
}

impl Chip {
    /// A device just after reset, programmed with firmware that [`Firmware::check_device`] accepts.
    pub fn new(device: Device, firmware: &Firmware) -> Self {
        match device.avr() {
            Some(part) => {
                let mut machine = avr::Machine::new(part, &firmware.image);
                machine.program_eeprom(&firmware.eeprom);
                if firmware.first_address >= part.flash_bytes - part.boot_bytes {
                    machine.start_at(firmware.first_address);
                }
                Self::Avr(machine)
            }
            #[cfg(feature = "cortex-m")]
            None => Self::CortexM(crate::cortex_m::Machine::new(device, &firmware.image)),
            #[cfg(not(feature = "cortex-m"))]
            None => unreachable!("a build that cannot run the firmware does not load it"),
        }
    }

    /// The machine, if it is an AVR.
    pub fn avr(&self) -> Option<&avr::Machine> {
        match self {
            Self::Avr(machine) => Some(machine),
            #[cfg(feature = "cortex-m")]
            Self::CortexM(_) => None,
        }
    }

    /// See [`Self::avr`].
    pub fn avr_mut(&mut self) -> Option<&mut avr::Machine> {
        match self {
            Self::Avr(machine) => Some(machine),
            #[cfg(feature = "cortex-m")]
            Self::CortexM(_) => None,
        }
    }

    /// See [`Self::avr`].
    pub fn into_avr(self) -> Option<avr::Machine> {
        match self {
            Self::Avr(machine) => Some(machine),
            #[cfg(feature = "cortex-m")]
            Self::CortexM(_) => None,
        }
    }

    /// Adds SRAM below the stack, which moves up.
    pub fn grow_sram(&mut self, extra_bytes: u32) {
        dispatch!(self, machine => machine.grow_sram(extra_bytes))
    }
}

macro_rules! forward {
    ($(fn $name:ident($this:ident: $receiver:ty $(, $argument:ident: $type:ty)*) $(-> $result:ty)?;)*) => {
        $(#[inline]
        fn $name($this: $receiver $(, $argument: $type)*) $(-> $result)? {
            dispatch!($this, machine => Target::$name(machine $(, $argument)*))
        })*
    };
}

impl Target for Chip {
    forward! {
        fn cycle(self: &Self) -> u64;
        fn pc(self: &Self) -> u32;
        fn sp(self: &Self) -> u32;
        fn set_sp(self: &mut Self, sp: u32);
        fn register(self: &Self, number: u8) -> u32;
        fn status(self: &Self) -> u32;
        fn read(self: &Self, space: Space, address: u32, len: usize) -> &[u8];
        fn write(self: &mut Self, space: Space, address: u32, bytes: &[u8]);
        fn watch(self: &mut Self, addresses: &[u32]);
        fn trap(self: &mut Self, address: u32, enabled: bool);
        fn seed_noise(self: &mut Self, seed: [u8; 16]);
        fn has_drawn_noise(self: &Self) -> bool;
        fn limit_stack(self: &mut Self, address: u32);
        fn begin_call(self: &mut Self, entry: u32, arguments: &[Vec<u8>], variadic: bool) -> Result<(), Fault>;
        fn step(self: &mut Self) -> Result<ControlFlow<Stop, Retired>, Fault>;
        fn end_call(self: &mut Self) -> u32;
        fn return_value(self: &Self, size: usize) -> u64;
        fn arguments(self: &Self, sizes: &[usize]) -> Vec<u64>;
        fn return_zero(self: &mut Self) -> Result<Retired, Fault>;
        fn caveats(self: &Self) -> Vec<Caveat>;
        fn clear_caveats(self: &mut Self);
    }

    #[inline]
    fn run<O: Observer>(&mut self, observer: &mut O, limit: u64) -> Result<Stop, Fault> {
        dispatch!(self, machine => machine.run(observer, limit))
    }
}
