//! Which register is at each I/O address.

use std::fmt;

use super::{Core, Device, PeripheralKind, PeripheralRecord};
use crate::avr::Op;
use crate::avr::peripherals::named_offsets;

/// What a data address selects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    /// Internal SRAM.
    Sram,
    /// Flash, at this offset into its window.
    MappedFlash(u32),
    /// One of R0 to R31, which only an ATmega maps.
    Working(u8),
    /// An I/O register.
    Io(Register),
    /// Nothing that the model has.
    Unmapped,
}

/// The role of an I/O register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Register {
    /// SREG.
    Status,
    /// SPL (0) or SPH (1).
    Stack(u8),
    /// An index into [`super::Cpu::extensions`]: RAMPD, RAMPX, RAMPY, RAMPZ or EIND.
    Extension(u8),
    /// A general-purpose I/O register, which only stores a byte.
    Scratch,
    /// CCP, which unlocks the protected registers.
    Protection,
    /// The sleep mode and its enable bit.
    Sleep,
    /// PR.PRGEN, which can stop the AES engine's clock.
    Power,
    /// A register of the interrupt controller, by offset.
    Pmic(u8),
    /// A register of the AES engine, by offset.
    Aes(u8),
    /// A register of any other peripheral, by offset.
    Unit(Unit, u8),
    /// Anything else. It stores a byte, which the real register may not.
    Unmodelled,
}

/// A peripheral. Those of which a device has several are numbered in address order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    /// The oscillators and the choice of clock.
    Clock,
    /// The reset controller.
    Reset,
    /// The watchdog.
    Watchdog,
    /// A register of an ATmega whose bits belong to several peripherals, such as TIMSK or MCUCR.
    Shared,
    /// The device signature.
    Signature,
    /// The event system.
    Events,
    /// An XMEGA's timer.
    Timer(u8),
    /// An ATmega's timer.
    MegaTimer(u8),
    /// An AVRxt's timer of type A.
    Tca(u8),
    /// An AVRxt's timer of type B.
    Tcb(u8),
    /// An ATmega's SPI.
    Spi(u8),
    /// An ATmega's TWI.
    Twi(u8),
    /// The mask of a pin-change interrupt.
    PinChange(u8),
    /// An ATmega's ADC.
    MegaAdc,
    /// A USART.
    Usart(u8),
    /// A port, from 0 for A.
    Port(u8),
    /// The virtual ports, and the two registers that map them.
    VirtualPorts,
    /// An XMEGA's ADC.
    Adc(u8),
    /// The NVM controller.
    Nvm,
    /// A byte of EEPROM in the data space.
    MappedEeprom,
    /// An ATmega's EEPROM registers.
    MegaEeprom,
}

impl Unit {
    /// Which of its kind it is.
    pub fn number(self) -> usize {
        match self {
            Self::Timer(number)
            | Self::MegaTimer(number)
            | Self::Tca(number)
            | Self::Tcb(number)
            | Self::Spi(number)
            | Self::Twi(number)
            | Self::PinChange(number)
            | Self::Usart(number)
            | Self::Port(number)
            | Self::Adc(number) => number.into(),
            _ => 0,
        }
    }
}

impl Device {
    /// What is at a data address.
    #[inline]
    pub fn locate(&self, address: u32) -> Location {
        if address.wrapping_sub(self.sram_start) < self.sram_bytes {
            Location::Sram
        } else {
            self.locate_outside_sram(address)
        }
    }

    fn locate_outside_sram(&self, address: u32) -> Location {
        if address < self.io_base() {
            Location::Working(address as u8)
        } else if address < self.io_end() {
            Location::Io(self.register(address))
        } else if self.eeprom_start.is_some_and(|start| address.wrapping_sub(start) < self.eeprom_bytes) {
            Location::Io(Register::Unit(Unit::MappedEeprom, 0))
        } else if address.wrapping_sub(self.window_start) < self.window_bytes {
            Location::MappedFlash(address - self.window_start)
        } else {
            Location::Unmapped
        }
    }

    fn register(&self, address: u32) -> Register {
        match address - self.io_base() {
            0x3f => Register::Status,
            0x3d => Register::Stack(0),
            0x3e => Register::Stack(1),
            0x3c if self.has(Op::Eijmp) => Register::Extension(4),
            0x3b if self.has(Op::Elpm) => Register::Extension(3),
            _ => self.io.registers[address as usize],
        }
    }

    /// Whether an access halts the CPU for a time that depends on whether the EEPROM is busy.
    pub fn may_halt(&self, unit: Unit, offset: u8, is_write: bool) -> bool {
        match (unit, self.core) {
            (Unit::MappedEeprom, Core::Xt) => true,
            // The register that takes commands.
            (Unit::Nvm, Core::Xt) | (Unit::MegaEeprom, _) => is_write && offset == 0,
            _ => false,
        }
    }

    /// The bits at an I/O address that some record names.
    pub(in crate::avr) fn named_bits(&self, address: u32) -> u8 {
        self.io.named_bits.get(address as usize).copied().unwrap_or(0)
    }
}

/// The I/O space of a device.
pub(crate) struct IoMap {
    /// Its section of `register_names.txt`.
    pub names: String,
    pub peripherals: Vec<&'static PeripheralRecord>,
    /// By data address.
    registers: Vec<Register>,
    named_bits: Vec<u8>,
}

impl IoMap {
    pub fn new(names: String, end: u32, peripherals: Vec<&'static PeripheralRecord>) -> Self {
        let (mut registers, mut named_bits) =
            (vec![Register::Unmodelled; end as usize], vec![0; end as usize]);
        for bit in peripherals.iter().flat_map(|record| record.bits.values()) {
            registers[usize::from(bit.0)] = Register::Unit(Unit::Shared, 0);
            named_bits[usize::from(bit.0)] |= bit.1;
        }
        for record in &peripherals {
            let offset_of = |name: &str| {
                let mut offsets = named_offsets(record.kind).iter();
                offsets.find(|(known, _)| *known == name).expect("a test parses the whole table").1
            };
            let named = record.at.iter().map(|(name, &address)| (address, offset_of(name)));
            for (address, offset) in (record.base..).zip(0..record.bytes).chain(named) {
                registers[address as usize] = record.register(offset);
            }
        }
        Self { names, peripherals, registers, named_bits }
    }

    #[inline]
    pub fn end(&self) -> u32 {
        self.registers.len() as u32
    }
}

/// Each device has one, which is never copied.
impl PartialEq for IoMap {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for IoMap {}

impl fmt::Debug for IoMap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.names)
    }
}

impl PeripheralRecord {
    fn register(&self, offset: u8) -> Register {
        use PeripheralKind::*;
        let unit = match self.kind {
            Scratch => return Register::Scratch,
            Protection => return Register::Protection,
            Ramp => return Register::Extension(offset),
            Sleep => return Register::Sleep,
            Power => return Register::Power,
            Pmic | Cpuint => return Register::Pmic(offset),
            Aes => return Register::Aes(offset),
            // Each channel has a multiplexer, and a control register eight bytes above that.
            Events if offset < 16 && offset % 8 >= self.count => return Register::Unmodelled,
            Events => Unit::Events,
            Clock | MegaClock | XtClock => Unit::Clock,
            // An XMEGA's watchdog lies eight bytes above its reset controller.
            Reset if offset >= 8 => return Register::Unit(Unit::Watchdog, offset - 8),
            Reset | XtReset => Unit::Reset,
            MegaWatchdog | XtWatchdog => Unit::Watchdog,
            MegaReset | MegaVectors | ExternalInterrupt => Unit::Shared,
            PinChange => Unit::PinChange(self.number),
            Signature => Unit::Signature,
            Nvm | XtNvm => Unit::Nvm,
            Adc => Unit::Adc(self.number),
            MegaAdc => Unit::MegaAdc,
            Port | MegaPort | XtPort => Unit::Port(self.number),
            VirtualPorts => Unit::VirtualPorts,
            Timer => Unit::Timer(self.number),
            MegaTimer => Unit::MegaTimer(self.number),
            Tca => Unit::Tca(self.number),
            Tcb => Unit::Tcb(self.number),
            Usart | MegaUsart | XtUsart => Unit::Usart(self.number),
            Spi => Unit::Spi(self.number),
            Twi => Unit::Twi(self.number),
            MegaEeprom => Unit::MegaEeprom,
        };
        Register::Unit(unit, offset)
    }
}
