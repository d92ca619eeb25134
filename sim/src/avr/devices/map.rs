//! Which register is at each I/O address, and what it is called.

use std::fmt;

use super::{Device, PeripheralKind, PeripheralRecord};
use crate::avr::Op;
use crate::avr::peripherals::{mega_timers, ports, usart};

/// What a data address selects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    /// Internal SRAM.
    Sram,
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
    /// CLK, OSC and the DFLLs.
    Clock,
    /// RST and WDT.
    Reset,
    /// The device signature in MCU.
    Signature,
    /// The event system.
    Events,
    /// An XMEGA's timer.
    Timer(u8),
    /// An ATmega's Timer0 or Timer1.
    MegaTimer(u8),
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
    /// A byte of an XMEGA's EEPROM in the data space.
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

    /// The name that avr-libc gives the I/O register at a data address.
    pub fn register_name(&self, address: u32) -> Option<String> {
        let heading = format!("[{}]", self.io.names);
        let lines = include_str!("register_names.txt").lines().skip_while(|line| *line != heading);
        lines.skip(1).take_while(|line| !line.is_empty()).find_map(|line| {
            let mut words = line.split(' ');
            let index = address.checked_sub(u32::from_str_radix(words.next()?, 16).ok()?)?;
            let mut prefix = "";
            let mut names = words.filter_map(|word| {
                if word.ends_with('_') {
                    prefix = word;
                    return None;
                }
                Some((prefix, word))
            });
            names.nth(index as usize).map(|(prefix, name)| format!("{prefix}{name}"))
        })
    }

    /// An I/O register as messages name it.
    pub fn describe_register(&self, address: u32) -> String {
        self.register_name(address)
            .map_or(format!("{address:#06x}"), |name| format!("{name} ({address:#06x})"))
    }
}

/// The I/O space of a device.
pub(crate) struct IoMap {
    /// Its section of `register_names.txt`.
    names: String,
    pub peripherals: Vec<PeripheralRecord>,
    /// By data address.
    registers: Vec<Register>,
}

impl IoMap {
    pub fn new(names: String, end: u32, peripherals: Vec<PeripheralRecord>) -> Self {
        let mut registers = vec![Register::Unmodelled; end as usize];
        for record in &peripherals {
            let offset_of = |name: &str| {
                record
                    .kind
                    .named_offsets()
                    .iter()
                    .find(|(known, _)| *known == name)
                    .expect("a test parses the whole table")
                    .1
            };
            let named = record.at.iter().map(|(name, &address)| (address, offset_of(name)));
            for (address, offset) in (record.base..).zip(0..record.bytes).chain(named) {
                registers[address as usize] = record.register(offset);
            }
        }
        Self { names, peripherals, registers }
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

impl PeripheralKind {
    /// The names that a record's `at` can give, with the model's offset for each.
    fn named_offsets(self) -> &'static [(&'static str, u8)] {
        match self {
            Self::MegaPort => ports::MEGA_REGISTERS,
            Self::VirtualPorts => ports::VIRTUAL_MAP_REGISTERS,
            Self::MegaTimer => mega_timers::REGISTERS,
            Self::MegaUsart => usart::MEGA_REGISTERS,
            _ => &[],
        }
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
            Pmic => return Register::Pmic(offset),
            Aes => return Register::Aes(offset),
            // Each channel has a multiplexer, and a control register eight bytes above that.
            Events if offset < 16 && offset % 8 >= self.channels => return Register::Unmodelled,
            Events => Unit::Events,
            Clock => Unit::Clock,
            Reset => Unit::Reset,
            Signature => Unit::Signature,
            Nvm => Unit::Nvm,
            Adc => Unit::Adc(self.number),
            Port | MegaPort => Unit::Port(self.number),
            VirtualPorts => Unit::VirtualPorts,
            Timer => Unit::Timer(self.number),
            MegaTimer => Unit::MegaTimer(self.number),
            Usart | MegaUsart => Unit::Usart(self.number),
            MegaEeprom => Unit::MegaEeprom,
        };
        Register::Unit(unit, offset)
    }
}
