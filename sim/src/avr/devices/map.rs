//! Which register is at each I/O address, and what it is called.

use super::{Layout, MegaLayout, XmegaLayout};
use crate::avr::peripherals::{mega_timers, ports, usart};
use crate::avr::{Core, Device, Op};

/// Where an XMEGA maps its EEPROM into the data space.
pub(in crate::avr) const MAPPED_EEPROM: u32 = 0x1000;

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
        } else if self.core == Core::Xmega && address - MAPPED_EEPROM < self.eeprom_bytes {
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
            _ => match self.layout {
                Layout::Xmega(layout) => self.xmega_register(layout, address),
                Layout::Mega(layout) if layout.is_classic => classic_register(address),
                Layout::Mega(layout) => mega_register(layout, address),
            },
        }
    }

    fn xmega_register(&self, layout: &XmegaLayout, address: u32) -> Register {
        let from = |base: u32| (address - base) as u8;
        let numbered =
            |present: u16, unit: fn(u8) -> Unit, number: u32, size: u32| match present >> number & 1 {
                1 => Register::Unit(unit(number as u8), (address % size) as u8),
                _ => Register::Unmodelled,
            };
        match address {
            0x00..=0x0f => Register::Scratch,
            0x10..=0x1f | 0xb2 | 0xb3 => Register::Unit(Unit::VirtualPorts, from(0)),
            0x34 => Register::Protection,
            0x38..=0x3a => Register::Extension(from(0x38)),
            0x48 => Register::Sleep,
            0x40..=0x6f => Register::Unit(Unit::Clock, from(0x40)),
            0x70 => Register::Power,
            0x78..=0x82 => Register::Unit(Unit::Reset, from(0x78)),
            0x90..=0x92 => Register::Unit(Unit::Signature, from(0x90)),
            0xa0..=0xa2 => Register::Pmic(from(0xa0)),
            0xc0..=0xc4 if self.crypto => Register::Aes(from(0xc0)),
            0x180..=0x18f if from(0x180) % 8 >= layout.event_channels => Register::Unmodelled,
            0x180..=0x191 => Register::Unit(Unit::Events, from(0x180)),
            0x1c0..=0x1cf => Register::Unit(Unit::Nvm, from(0x1c0)),
            0x200..=0x27f => numbered(layout.adcs, Unit::Adc, (address - 0x200) / 0x40, 0x40),
            0x600..=0x7ff => numbered(layout.ports, Unit::Port, (address - 0x600) / 0x20, 0x20),
            // Each of the ports C to F has a page with two timers and two USARTs.
            0x800..=0xbff => match (2 * (address / 0x100 - 8), address % 0x100) {
                (first, low @ 0x00..=0x7f) => numbered(layout.timers, Unit::Timer, first + low / 0x40, 0x40),
                (first, low @ 0xa0..=0xbf) => {
                    numbered(layout.usarts, Unit::Usart, first + low / 0x10 % 2, 0x10)
                }
                _ => Register::Unmodelled,
            },
            _ => Register::Unmodelled,
        }
    }

    /// The name that avr-libc gives the I/O register at a data address.
    pub fn register_name(&self, address: u32) -> Option<String> {
        let heading = format!("[{}]", if self.core == Core::Xmega { "atxmega" } else { self.name });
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

/// An ATmega's port has PIN, DDR and PORT in a row.
fn mega_port(number: u32, position: u32) -> Register {
    Register::Unit(Unit::Port(number as u8), [ports::IN, ports::DIR, ports::OUT][position as usize])
}

fn mega_register(layout: &MegaLayout, address: u32) -> Register {
    use mega_timers::*;
    let timer = |number, offset| Register::Unit(Unit::MegaTimer(number), offset);
    let usart = |offset| Register::Unit(Unit::Usart(0), offset);
    let port = |first: u32, base: u32| match first + (address - base) / 3 {
        number if layout.ports >> number & 1 == 1 => mega_port(number, (address - base) % 3),
        _ => Register::Unmodelled,
    };
    match address {
        0x20..=0x34 => port(0, 0x20),
        0x100..=0x10b => port(7, 0x100),
        0x35 | 0x36 => timer(address as u8 - 0x35, FLAGS),
        0x3e | 0x4a | 0x4b => Register::Scratch,
        0x3f..=0x42 => Register::Unit(Unit::MegaEeprom, address as u8 - 0x3f),
        0x43 => timer(0, PRESCALER_RESET),
        0x44..=0x48 => timer(0, [CONTROL_A, CONTROL_B, COUNT, COMPARE_A, COMPARE_B][address as usize - 0x44]),
        0x53 => Register::Sleep,
        0x6e | 0x6f => timer(address as u8 - 0x6e, MASK),
        0x80 | 0x81 | 0x84..=0x8b => timer(1, address as u8 - 0x80),
        0xc0 => usart(usart::STATUS),
        0xc1 => usart(usart::CTRLB),
        0xc2 => usart(usart::CTRLC),
        0xc4 => usart(usart::BAUD_LOW),
        0xc5 => usart(usart::BAUD_HIGH),
        0xc6 => usart(usart::DATA),
        _ => Register::Unmodelled,
    }
}

/// The ATmega128, which kept the map of the ATmega103.
fn classic_register(address: u32) -> Register {
    use mega_timers::*;
    let timer = |number, offset| Register::Unit(Unit::MegaTimer(number), offset);
    let usart = |offset| Register::Unit(Unit::Usart(0), offset);
    match address {
        0x20 => mega_port(5, 0),
        0x21..=0x23 => mega_port(4, address - 0x21),
        0x29 => usart(usart::BAUD_LOW),
        0x2a => usart(usart::CTRLB),
        0x2b => usart(usart::STATUS),
        0x2c => usart(usart::DATA),
        0x30..=0x3b => mega_port(3 - (address - 0x30) / 3, address % 3),
        0x3c..=0x3f => Register::Unit(Unit::MegaEeprom, address as u8 - 0x3c),
        0x46..=0x4d => timer(
            1,
            [CAPTURE, COMPARE_B, COMPARE_A, COUNT][(address as usize - 0x46) / 2] + address as u8 % 2,
        ),
        0x4e => timer(1, CONTROL_B),
        0x4f => timer(1, CONTROL_A),
        0x51 => timer(0, COMPARE_A),
        0x52 => timer(0, COUNT),
        0x53 => timer(0, CLASSIC_CONTROL),
        0x55 => Register::Sleep,
        0x56 => timer(0, CLASSIC_FLAGS),
        0x57 => timer(0, CLASSIC_MASK),
        0x61..=0x65 => mega_port(5 + (address - 0x60) / 3, address % 3),
        0x90 => usart(usart::BAUD_HIGH),
        0x95 => usart(usart::CTRLC),
        _ => Register::Unmodelled,
    }
}
