//! The EEPROM's cells, and the four registers through which an ATmega reaches them.

use std::sync::Arc;

use super::{Interrupt, IoAccess, first_vector};
use crate::Approximation;
use crate::avr::{Device, PeripheralKind, Style};

pub(super) const CONTROL: u8 = 0;
const DATA: u8 = 1;
pub(super) const REGISTERS: &[(&str, u8)] = &[("EECR", CONTROL), ("EEDR", DATA), ("EEAR", 2), ("EEARH", 3)];

const READ: u8 = 0x01;
const WRITE: u8 = 0x02;
const ARM: u8 = 0x04;
const INTERRUPT_ON: u8 = 0x08;
const ERASE_ONLY: u8 = 0x10;
const WRITE_ONLY: u8 = 0x20;

/// How long `ARM` lasts, and how long a read and a write halt the CPU.
const ARMED_CYCLES: u64 = 4;
const READ_HALT: u64 = 4;
const WRITE_HALT: u64 = 2;
/// The data sheets' microseconds: to erase and write, to do one of the two, and on the older parts.
const ATOMIC_TIME: u64 = 3400;
const SPLIT_TIME: u64 = 1800;
const LEGACY_TIME: u64 = 8448;

#[derive(Clone, Default, PartialEq, Eq)]
pub(in crate::avr) struct Eeprom {
    pub bytes: Arc<Vec<u8>>,
    control: u8,
    data: u8,
    address: [u8; 2],
    armed_through: Option<u64>,
    /// The cycle on which the last write is done.
    pub(super) ready_at: u64,
    is_legacy: bool,
    vector: u8,
}

impl Eeprom {
    pub fn new(device: &Device) -> Self {
        Self {
            bytes: Arc::new(vec![0xff; device.eeprom_bytes as usize]),
            vector: first_vector(device, PeripheralKind::MegaEeprom),
            is_legacy: device
                .peripherals(PeripheralKind::MegaEeprom)
                .any(|record| record.style == Style::Legacy),
            ..Self::default()
        }
    }

    pub fn program(&mut self, bytes: &[u8]) {
        Arc::make_mut(&mut self.bytes)[..bytes.len()].copy_from_slice(bytes);
    }

    /// Address bits beyond the EEPROM's size do not exist.
    pub fn get(&self, address: usize) -> u8 {
        self.bytes[address % self.bytes.len()]
    }

    /// Erasing sets every bit, and writing can only clear bits.
    pub fn change(&mut self, address: usize, erases: bool, written: Option<u8>) {
        let byte = if erases { 0xff } else { self.get(address) } & written.unwrap_or(0xff);
        let index = address % self.bytes.len();
        Arc::make_mut(&mut self.bytes)[index] = byte;
    }

    /// Makes it busy for so long.
    pub(super) fn work(&mut self, microseconds: u64, access: &mut IoAccess) {
        self.ready_at = access.now + access.cycles_in(microseconds);
        access.approximation = Some(Approximation::EepromTime);
    }

    /// The cycles on which a bit of the control register falls.
    pub(super) fn flag_cycles(&self) -> Vec<u64> {
        vec![self.ready_at, self.armed_through.map_or(0, |last| last + 1)]
    }

    pub fn read(&self, offset: u8, access: &IoAccess) -> u8 {
        match offset {
            CONTROL => {
                let armed = if self.armed_through >= Some(access.now) { ARM } else { 0 };
                self.control | armed | if access.now < self.ready_at { WRITE } else { 0 }
            }
            DATA => self.data,
            _ => self.address[usize::from(offset - 2)],
        }
    }

    pub fn write(&mut self, offset: u8, value: u8, access: &mut IoAccess) {
        let address = usize::from(u16::from_le_bytes(self.address));
        match offset {
            // While it is busy, neither the address nor the mode can change, and nothing starts.
            CONTROL if access.now < self.ready_at => {
                self.control = self.control & !INTERRUPT_ON | value & INTERRUPT_ON
            }
            2.. if access.now < self.ready_at => {}
            CONTROL => {
                let modes = if self.is_legacy { 0 } else { ERASE_ONLY | WRITE_ONLY };
                self.control = value & (INTERRUPT_ON | modes);
                if value & WRITE != 0 && self.armed_through.take() >= Some(access.now) {
                    let mode = value & modes;
                    self.change(
                        address,
                        mode & WRITE_ONLY == 0,
                        (mode & ERASE_ONLY == 0).then_some(self.data),
                    );
                    let time = if mode == 0 { ATOMIC_TIME } else { SPLIT_TIME };
                    self.work(if self.is_legacy { LEGACY_TIME } else { time }, access);
                    access.now += WRITE_HALT;
                } else if value & READ != 0 {
                    self.data = self.get(address);
                    access.now += READ_HALT;
                } else if value & access.written_bits & ARM != 0 {
                    self.armed_through = Some(access.now + ARMED_CYCLES);
                }
            }
            DATA => self.data = value,
            _ => self.address[usize::from(offset - 2)] = value,
        }
    }

    pub fn requests(&self, list: &mut dyn FnMut(Interrupt)) {
        list(Interrupt {
            cycle: self.ready_at,
            vector: self.vector.into(),
            level: u8::from(self.control & INTERRUPT_ON != 0),
        });
    }
}
