//! The I/O ports. Nothing is wired to them, so a pin reads as it is driven or pulled.

use super::{IoAccess, Peripheral};
use crate::Approximation;
use crate::avr::{Device, PeripheralKind, Unit};

// The XMEGA's offsets. DIR and OUT are each followed by their SET, CLR and TGL registers.
const DIR: u8 = 0;
const OUT: u8 = 4;
const IN: u8 = 8;
const PIN_CONTROL: u8 = 0x10;

const PULL_DOWN: u8 = 0x10;
const PULL_UP: u8 = 0x18;
/// The offset of VPCTRLA, after the four virtual ports. VPCTRLB follows, and each maps two virtual ports.
const VIRTUAL_MAP: u8 = 0x10;

pub const MEGA_REGISTERS: &[(&str, u8)] = &[("PIN", IN), ("DDR", DIR), ("PORT", OUT)];
pub const VIRTUAL_MAP_REGISTERS: &[(&str, u8)] = &[("VPCTRLA", VIRTUAL_MAP), ("VPCTRLB", VIRTUAL_MAP + 1)];

#[derive(Clone, Copy, Default)]
struct Port {
    direction: u8,
    output: u8,
    pulled_up: u8,
}

#[derive(Clone, Default)]
pub(in crate::avr) struct Ports {
    ports: [Port; 16],
    virtual_map: [u8; 2],
    /// On an ATmega, the output register of an input pin switches its pull-up.
    is_mega: bool,
    /// Whether writing 1 to the input register toggles the output.
    toggles: bool,
}

/// Ports follow from the values written, whenever that was, so they time nothing.
impl PartialEq for Ports {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Ports {}

impl Ports {
    pub(super) fn new(device: &Device) -> Self {
        let mega = device.peripherals(PeripheralKind::MegaPort).next();
        Self {
            is_mega: mega.is_some(),
            toggles: mega.is_some_and(|record| !record.legacy),
            ..Self::default()
        }
    }

    fn read_port(&self, number: u8, offset: u8, access: &mut IoAccess) -> u8 {
        let Port { direction, output, pulled_up } = self.ports[usize::from(number)];
        match offset {
            DIR..OUT => direction,
            OUT..IN => output,
            IN => {
                if direction != u8::MAX && access.written_bits == u8::MAX {
                    access.approximation = Some(Approximation::InputPins);
                }
                let pulled_up = if self.is_mega { output } else { pulled_up };
                output & direction | pulled_up & !direction
            }
            PIN_CONTROL..0x18 => access.stored,
            _ => access.unmodelled(),
        }
    }

    fn write_port(&mut self, number: u8, offset: u8, value: u8, access: &mut IoAccess) {
        let port = &mut self.ports[usize::from(number)];
        let combined = |old: u8| [value, old | value, old & !value, old ^ value][usize::from(offset % 4)];
        match offset {
            DIR..OUT => port.direction = combined(port.direction),
            OUT..IN => port.output = combined(port.output),
            IN if self.toggles => {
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

    /// The port and offset behind the offset of a virtual port's register.
    fn behind(&self, offset: u8) -> (u8, u8) {
        const INTFLAGS: u8 = 0x0c;
        let port = u16::from_le_bytes(self.virtual_map) >> (offset & 0x0c) & 0x0f;
        (port as u8, [DIR, OUT, IN, INTFLAGS][usize::from(offset % 4)])
    }
}

impl Peripheral for Ports {
    fn read(&mut self, unit: Unit, offset: u8, access: &mut IoAccess) -> u8 {
        let (number, offset) = match unit {
            Unit::Port(number) => (number, offset),
            _ if offset >= VIRTUAL_MAP => return access.stored,
            _ => self.behind(offset),
        };
        self.read_port(number, offset, access)
    }

    fn write(&mut self, unit: Unit, offset: u8, value: u8, access: &mut IoAccess) {
        let (number, offset) = match unit {
            Unit::Port(number) => (number, offset),
            _ if offset >= VIRTUAL_MAP => return self.virtual_map[usize::from(offset - VIRTUAL_MAP)] = value,
            _ => self.behind(offset),
        };
        self.write_port(number, offset, value, access);
    }
}
