//! The I/O ports. Nothing is wired to them, so a pin reads as it is driven or pulled.

use super::Access;
use crate::Approximation;
use crate::avr::Core;

// The XMEGA's offsets. DIR and OUT are each followed by their SET, CLR and TGL registers.
pub const DIR: u8 = 0;
pub const OUT: u8 = 4;
pub const IN: u8 = 8;
const PIN_CONTROL: u8 = 0x10;

const PULL_DOWN: u8 = 0x10;
const PULL_UP: u8 = 0x18;
/// The address of VPCTRLA. VPCTRLB follows, and each maps two virtual ports.
const VIRTUAL_MAP: u8 = 0xb2;

#[derive(Clone, Copy, Default)]
struct Port {
    direction: u8,
    output: u8,
    pulled_up: u8,
}

#[derive(Clone, Default)]
pub(super) struct Ports {
    ports: [Port; 16],
    virtual_map: [u8; 2],
}

impl Ports {
    pub fn read(&self, number: u8, offset: u8, access: &mut Access) -> u8 {
        let Port { direction, output, pulled_up } = self.ports[usize::from(number)];
        match offset {
            DIR..OUT => direction,
            OUT..IN => output,
            IN => {
                if direction != u8::MAX && access.written_bits == u8::MAX {
                    access.approximation = Some(Approximation::InputPins);
                }
                let pulled_up = if access.device.core == Core::Mega { output } else { pulled_up };
                output & direction | pulled_up & !direction
            }
            PIN_CONTROL..0x18 => access.stored,
            _ => access.unmodelled(),
        }
    }

    pub fn write(&mut self, number: u8, offset: u8, value: u8, access: &mut Access) {
        let port = &mut self.ports[usize::from(number)];
        let combined = |old: u8| [value, old | value, old & !value, old ^ value][usize::from(offset % 4)];
        match offset {
            DIR..OUT => port.direction = combined(port.direction),
            OUT..IN => port.output = combined(port.output),
            IN if access.device.core == Core::Mega && !access.device.is_classic() => {
                port.output ^= value & access.written_bits;
            }
            IN => {}
            PIN_CONTROL..0x18 => {
                let pin = offset - PIN_CONTROL;
                port.pulled_up = port.pulled_up & !(1 << pin) | u8::from(value & 0x38 == PULL_UP) << pin;
                access.is_modelled = [0, PULL_DOWN, PULL_UP].contains(&(value & 0x7f));
            }
            _ => access.is_modelled = false,
        }
    }

    /// The port and offset behind the address of a virtual port's register.
    fn behind(&self, address: u8) -> (u8, u8) {
        const INTFLAGS: u8 = 0x0c;
        let port = u16::from_le_bytes(self.virtual_map) >> (address & 0x0c) & 0x0f;
        (port as u8, [DIR, OUT, IN, INTFLAGS][usize::from(address % 4)])
    }

    pub fn read_virtual(&self, address: u8, access: &mut Access) -> u8 {
        if address >= VIRTUAL_MAP {
            return access.stored;
        }
        let (number, offset) = self.behind(address);
        self.read(number, offset, access)
    }

    pub fn write_virtual(&mut self, address: u8, value: u8, access: &mut Access) {
        if address >= VIRTUAL_MAP {
            self.virtual_map[usize::from(address - VIRTUAL_MAP)] = value;
        } else {
            let (number, offset) = self.behind(address);
            self.write(number, offset, value, access);
        }
    }
}
