//! The I/O ports. Nothing is wired to them, so a pin reads as it is driven or pulled.

use super::pin_interrupts::{Levels, PinInterrupts};
use super::{Interrupt, IoAccess, Peripheral};
use crate::Approximation;
use crate::avr::{Bit, Core, Device, PeripheralKind, Style, Unit};

// The XMEGA's offsets. DIR and OUT are each followed by their SET, CLR and TGL registers.
const DIR: u8 = 0;
const OUT: u8 = 4;
const IN: u8 = 8;
const PIN_CONTROL: u8 = 0x10;
/// An AVRxt's INTFLAGS, and its PORTCTRL, which only slows the edges.
const FLAGS: u8 = 9;
const SLEW: u8 = 10;
/// The register in which a few ATtiny parts switch their pull-ups.
const PULL_UPS: u8 = 0x20;

const PULL_DOWN: u8 = 0x10;
const PULL_UP: u8 = 0x18;
const XT_PULL_UP: u8 = 0x08;
const XT_INVERT: u8 = 0x80;
/// The offset of VPCTRLA, after the four virtual ports. VPCTRLB follows, and each maps two virtual ports.
const VIRTUAL_MAP: u8 = 0x10;

#[rustfmt::skip]
pub const REGISTERS: &[(&str, u8)] = &[
    ("PIN", IN), ("DDR", DIR), ("PORT", OUT), ("PUE", PULL_UPS), ("PCMSK", 0),
    ("IN", IN), ("DIR", DIR), ("OUT", OUT), ("INTFLAGS", FLAGS), ("VPCTRLA", VIRTUAL_MAP), ("VPCTRLB", VIRTUAL_MAP + 1),
];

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
    /// On an ATmega, the output register of an input pin switches its pull-up, unless PUD is set.
    output_pulls_up: bool,
    pull_ups_off: (Bit, bool),
    /// Whether writing 1 to the input register toggles the output.
    toggles: bool,
    pub(super) interrupts: PinInterrupts,
}

/// Pins follow from the values written, whenever that was, so only their interrupts time anything.
impl PartialEq for Ports {
    fn eq(&self, other: &Self) -> bool {
        self.interrupts == other.interrupts
    }
}

impl Eq for Ports {}

impl Ports {
    pub(super) fn new(device: &Device) -> Self {
        let mega = device.peripherals(PeripheralKind::MegaPort).next();
        Self {
            output_pulls_up: mega.is_some_and(|record| !record.at.contains_key("PUE")),
            pull_ups_off: (mega.map(|record| record.bit("PUD")).unwrap_or_default(), false),
            toggles: device.core == Core::Xt || mega.is_some_and(|record| record.style != Style::Legacy),
            interrupts: PinInterrupts::new(device),
            ..Self::default()
        }
    }

    fn levels(&self, number: u8) -> Levels {
        let Port { direction, output, pulled_up } = self.ports[usize::from(number)];
        let pulled_up = if self.output_pulls_up && !self.pull_ups_off.1 { output } else { pulled_up };
        Levels { high: output & direction | pulled_up & !direction, low: direction & !output }
    }

    fn read_port(&self, number: u8, offset: u8, access: &mut IoAccess) -> u8 {
        let Port { direction, output, .. } = self.ports[usize::from(number)];
        match (offset, access.device.core) {
            (DIR..OUT, _) => direction,
            (OUT..IN, _) => output,
            (IN, _) => {
                if direction != u8::MAX && access.written_bits == u8::MAX {
                    access.approximation = Some(Approximation::InputPins);
                }
                self.levels(number).high
            }
            (FLAGS, Core::Xt) => self.interrupts.flags_of(number, access.now),
            (PIN_CONTROL..0x18 | PULL_UPS, _) | (SLEW, Core::Xt) => access.stored,
            _ => access.unmodelled(),
        }
    }

    fn write_port(&mut self, number: u8, offset: u8, value: u8, access: &mut IoAccess) {
        let (port, is_xt) = (&mut self.ports[usize::from(number)], access.device.core == Core::Xt);
        let combined = |old: u8| [value, old | value, old & !value, old ^ value][usize::from(offset % 4)];
        match offset {
            DIR..OUT => port.direction = combined(port.direction),
            OUT..IN => port.output = combined(port.output),
            IN if self.toggles => port.output ^= value & access.written_bits,
            IN => {}
            PULL_UPS => port.pulled_up = value,
            FLAGS if is_xt => self.interrupts.clear_flags(number, value & access.written_bits, access.now),
            SLEW if is_xt => {}
            PIN_CONTROL..0x18 => {
                let pin = offset - PIN_CONTROL;
                let pulls_up = if is_xt { value & XT_PULL_UP != 0 } else { value & 0x38 == PULL_UP };
                port.pulled_up = port.pulled_up & !(1 << pin) | u8::from(pulls_up) << pin;
                access.is_modelled = if is_xt {
                    value & XT_INVERT == 0
                } else {
                    [0, PULL_DOWN, PULL_UP].contains(&(value & 0x7f))
                };
                if is_xt {
                    self.interrupts.configure((number, pin), value & 7, self.levels(number), access);
                }
            }
            _ => access.is_modelled = false,
        }
        self.interrupts.follow(number, self.levels(number), access.now);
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
            Unit::VirtualPorts if offset < VIRTUAL_MAP => self.behind(offset),
            _ => return access.stored,
        };
        self.read_port(number, offset, access)
    }

    fn write(&mut self, unit: Unit, offset: u8, value: u8, access: &mut IoAccess) {
        let (number, offset) = match unit {
            Unit::Port(number) => (number, offset),
            Unit::PinChange(number) => return self.interrupts.write_mask(number, value),
            _ if offset >= VIRTUAL_MAP => return self.virtual_map[usize::from(offset - VIRTUAL_MAP)] = value,
            _ => self.behind(offset),
        };
        self.write_port(number, offset, value, access);
    }

    fn read_shared(&mut self, access: &mut IoAccess) {
        self.interrupts.read_shared(access);
    }

    fn write_shared(&mut self, value: u8, access: &mut IoAccess) {
        self.interrupts.write_shared(value, access);
        if let Some(is_off) = access.written(self.pull_ups_off.0, value) {
            self.pull_ups_off.1 = is_off;
            (0..16).for_each(|number| self.interrupts.follow(number, self.levels(number), access.now));
        }
    }

    fn requests(&self, list: &mut dyn FnMut(Interrupt)) {
        self.interrupts.requests(list);
    }

    fn acknowledge(&mut self, vector: u32, now: u64) {
        self.interrupts.acknowledge(vector, now);
    }
}
