//! Interrupts from pins: an ATmega's INTn and PCINTn, and those of an AVRxt's ports.

use super::{Interrupt, IoAccess, NEVER};
use crate::Approximation;
use crate::avr::{Bit, Device, PeripheralKind, PeripheralRecord};

/// The cycles that a change takes through the synchronizer and the edge detector.
const DELAY: u64 = 3;

// What is sensed, as an ATmega's ISC bits say it.
const LOW_LEVEL: u8 = 0;
const CHANGE: u8 = 1;
const FALLING: u8 = 2;
const RISING: u8 = 3;

/// What is known of a port's pins, with a bit for each.
#[derive(Clone, Copy)]
pub(super) struct Levels {
    pub high: u8,
    /// Those that are driven low, and do not merely float.
    pub low: u8,
}

/// One flag, and the pins that can set it.
#[derive(Clone, PartialEq, Eq)]
struct Line {
    kind: PeripheralKind,
    number: u8,
    /// Each pin's port and bit.
    pins: Vec<(u8, u8)>,
    /// A bit for each of `pins`: whether it counts, and whether it was high.
    mask: u8,
    high: u8,
    sense: u8,
    enabled: u8,
    /// The cycles from which the flag is set, and from which the pin is low.
    flagged_from: u64,
    low_from: u64,
    /// An ATmega's bits that enable it, flag it and choose the sense.
    bits: [Bit; 4],
    vector: u8,
}

impl Line {
    fn new(record: &PeripheralRecord, pins: Vec<(u8, u8)>) -> Self {
        let is_group = record.kind == PeripheralKind::PinChange;
        let bits = if is_group { ["PCIE", "PCIF", "", ""] } else { ["INT", "INTF", "ISC0", "ISC1"] }
            .map(|name| record.bit(name));
        Self {
            kind: record.kind,
            number: record.number,
            pins,
            mask: (!is_group).into(),
            high: 0,
            // With one bit for the sense, it is an edge.
            sense: if is_group {
                CHANGE
            } else if bits[3].1 == 0 {
                FALLING
            } else {
                LOW_LEVEL
            },
            enabled: 0,
            flagged_from: NEVER,
            low_from: NEVER,
            bits,
            vector: record.vector(0),
        }
    }

    fn pending_from(&self) -> u64 {
        if self.sense == LOW_LEVEL { self.low_from } else { self.flagged_from }
    }

    /// A change that has not reached the flag yet stays.
    fn clear(&mut self, now: u64) {
        if self.flagged_from <= now {
            self.flagged_from = NEVER;
        }
    }

    fn follow(&mut self, port: u8, levels: Levels, now: u64) {
        let old = self.high;
        for (index, &(_, pin)) in self.pins.iter().enumerate().filter(|(_, pin)| pin.0 == port) {
            self.high = self.high & !(1 << index) | (levels.high >> pin & 1) << index;
            self.low_from = if levels.low >> pin & 1 == 1 { self.low_from.min(now + DELAY) } else { NEVER };
        }
        let sensed = [0, u8::MAX, old, self.high][usize::from(self.sense)];
        if (old ^ self.high) & sensed & self.mask != 0 {
            self.flagged_from = self.flagged_from.min(now + DELAY);
        }
    }
}

#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct PinInterrupts(Vec<Line>);

impl PinInterrupts {
    pub fn new(device: &Device) -> Self {
        let pin = |name: &String| Some(("ABCDEFGHJKL".find(&name[..1])? as u8, name[1..].parse().ok()?));
        let records = device.all_peripherals().filter(|record| !record.pins.is_empty());
        Self(records.map(|record| Line::new(record, record.pins.iter().filter_map(pin).collect())).collect())
    }

    pub fn follow(&mut self, port: u8, levels: Levels, now: u64) {
        self.0.iter_mut().for_each(|line| line.follow(port, levels, now));
    }

    pub fn are_watching(&self) -> bool {
        self.0
            .iter()
            .any(|line| line.mask != 0 && (line.enabled != 0 || line.kind == PeripheralKind::PinChange))
    }

    pub fn coming_flags(&self) -> impl Iterator<Item = u64> {
        self.0.iter().map(|line| line.flagged_from)
    }

    pub fn write_mask(&mut self, number: u8, value: u8) {
        let groups =
            self.0.iter_mut().filter(|line| (line.kind, line.number) == (PeripheralKind::PinChange, number));
        groups.for_each(|line| line.mask = value);
    }

    pub fn read_shared(&self, access: &mut IoAccess) {
        for line in &self.0 {
            access.show(line.bits[1], line.sense != LOW_LEVEL && line.flagged_from <= access.now);
        }
    }

    pub fn write_shared(&mut self, value: u8, access: &mut IoAccess) {
        for line in &mut self.0 {
            let [enable, flag, first, second] = line.bits;
            access.follow(enable, value, &mut line.enabled, 1);
            access.follow(first, value, &mut line.sense, 1);
            access.follow(second, value, &mut line.sense, 2);
            if access.clears(flag, value) {
                line.clear(access.now);
            }
            if access.written(enable, value) == Some(true) {
                access.approximation = Some(Approximation::PinInterrupt);
            }
        }
    }

    /// Follows the ISC bits of an AVRxt's pin, whose port has these levels.
    pub fn configure(&mut self, (port, pin): (u8, u8), choice: u8, levels: Levels, access: &mut IoAccess) {
        let sense = [None, Some(CHANGE), Some(RISING), Some(FALLING), None, Some(LOW_LEVEL), None, None]
            [usize::from(choice)];
        if sense.is_some() && !self.0.iter().any(|line| line.pins == [(port, pin)]) {
            let records = access.device.peripherals(PeripheralKind::XtPort);
            let record = records.filter(|record| record.number == port).find(|record| record.vector(0) != 0);
            self.0.extend(
                record.map(|record| Line {
                    high: levels.high >> pin & 1,
                    ..Line::new(record, vec![(port, pin)])
                }),
            );
        }
        for line in self.0.iter_mut().filter(|line| line.pins == [(port, pin)]) {
            (line.sense, line.mask, line.enabled) =
                (sense.unwrap_or(CHANGE), sense.is_some().into(), sense.is_some().into());
            line.follow(port, levels, access.now);
            access.approximation = Some(Approximation::PinInterrupt);
        }
    }

    /// The INTFLAGS of an AVRxt's port.
    pub fn flags_of(&self, port: u8, now: u64) -> u8 {
        let flagged = self.0.iter().filter(|line| line.number == port && line.pending_from() <= now);
        flagged.fold(0, |flags, line| flags | 1 << line.pins[0].1)
    }

    pub fn clear_flags(&mut self, port: u8, flags: u8, now: u64) {
        let cleared =
            self.0.iter_mut().filter(|line| line.number == port && flags >> line.pins[0].1 & 1 == 1);
        cleared.for_each(|line| line.clear(now));
    }

    pub fn requests(&self, list: &mut dyn FnMut(Interrupt)) {
        for line in self.0.iter().filter(|line| line.enabled != 0) {
            list(Interrupt { cycle: line.pending_from(), vector: line.vector.into(), level: 1 });
        }
    }

    pub fn acknowledge(&mut self, vector: u32, now: u64) {
        let taken = self
            .0
            .iter_mut()
            .filter(|line| u32::from(line.vector) == vector && line.kind != PeripheralKind::XtPort);
        taken.for_each(|line| line.clear(now));
    }
}
