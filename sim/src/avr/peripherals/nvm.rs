//! The XMEGA's NVM controller: the EEPROM and the signature rows. It is never busy.

use super::eeprom::{self, Eeprom};
use super::xt_nvm::{self, XtNvm};
use super::{Interrupt, IoAccess, Peripheral, first_vector};
use crate::Approximation;
use crate::avr::{Device, PeripheralKind, Style, Unit};

const ADDR0: u8 = 0x00;
const ADDR1: u8 = 0x01;
const ADDR2: u8 = 0x02;
const DATA0: u8 = 0x04;
const DATA2: u8 = 0x06;
const CMD: u8 = 0x0a;
const CTRLA: u8 = 0x0b;
const CTRLB: u8 = 0x0c;
const INTCTRL: u8 = 0x0d;
const STATUS: u8 = 0x0f;

const READ_USER_ROW: u8 = 0x01;
const READ_PRODUCTION_ROW: u8 = 0x02;
const READ_EEPROM: u8 = 0x06;
const ERASE_EEPROM: u8 = 0x30;
const ERASE_PAGE: u8 = 0x32;
const LOAD_BUFFER: u8 = 0x33;
const WRITE_PAGE: u8 = 0x34;
const ERASE_AND_WRITE_PAGE: u8 = 0x35;
const ERASE_BUFFER: u8 = 0x36;

const EEPROM_IS_MAPPED: u8 = 0x08;
const BUFFER_IS_LOADED: u8 = 0x02;
const PAGE_BYTES: usize = 32;

/// The lot, wafer and position from offset 8 of the production row. Each chip has its own.
const SERIAL_NUMBER: &[u8] = b"AVRCT0\xff\xff\x01\xff\x02\x00\x03\x00";

#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Nvm {
    address: [u8; 2],
    data: u8,
    command: u8,
    is_mapped: bool,
    is_always_mapped: bool,
    level: u8,
    vector: u8,
    /// Page commands touch only the bytes that were loaded.
    buffer: [Option<u8>; PAGE_BYTES],
}

impl Nvm {
    pub fn redirects_lpm(&self) -> bool {
        matches!(self.command, READ_USER_ROW | READ_PRODUCTION_ROW)
    }

    pub fn read_row(&self, access: &mut IoAccess) -> u8 {
        access.approximation = Some(Approximation::SignatureRow);
        let serial = SERIAL_NUMBER.get(access.address.wrapping_sub(8) as usize);
        serial.filter(|_| self.command == READ_PRODUCTION_ROW).copied().unwrap_or(0xff)
    }

    pub fn read_mapped(&self, eeprom: &Eeprom, access: &mut IoAccess) -> u8 {
        access.approximation = Some(Approximation::MappedEeprom);
        if self.is_mapped { eeprom.get(access.address as usize) } else { access.unmodelled() }
    }

    pub fn write_mapped(&mut self, value: u8, access: &mut IoAccess) {
        access.is_modelled = self.is_mapped;
        if self.is_mapped {
            self.load(access.address as usize, value);
        }
        // avr-libc's code for the E parts sets no address of its own.
        if self.is_always_mapped {
            self.address = (access.address as u16).to_le_bytes();
        }
    }

    fn load(&mut self, address: usize, value: u8) {
        *self.buffer[address % PAGE_BYTES].get_or_insert(value) &= value;
    }

    pub fn read(&self, offset: u8, access: &mut IoAccess) -> u8 {
        match offset {
            DATA0 => self.data,
            CTRLA => 0,
            STATUS if self.buffer.iter().any(Option::is_some) => BUFFER_IS_LOADED,
            STATUS => 0,
            ADDR0..=ADDR2 | DATA0..=DATA2 | CMD | CTRLB | INTCTRL => access.stored,
            _ => access.unmodelled(),
        }
    }

    pub fn write(&mut self, offset: u8, value: u8, eeprom: &mut Eeprom, access: &mut IoAccess) {
        let address = usize::from(u16::from_le_bytes(self.address));
        match offset {
            ADDR0 | ADDR1 => self.address[usize::from(offset)] = value,
            DATA0 => {
                self.data = value;
                if self.command == LOAD_BUFFER {
                    self.load(address, value);
                }
            }
            CMD => self.command = value,
            CTRLA if access.unlocked && value & 1 == 1 => self.execute(address, eeprom, access),
            CTRLB => self.is_mapped = self.is_always_mapped || value & EEPROM_IS_MAPPED != 0,
            INTCTRL => {
                self.level = value & 3;
                access.is_modelled = value <= 3;
            }
            ADDR2 | DATA0..=DATA2 | CTRLA | STATUS => {}
            _ => access.is_modelled = false,
        }
    }

    fn execute(&mut self, address: usize, eeprom: &mut Eeprom, access: &mut IoAccess) {
        let page = address / PAGE_BYTES * PAGE_BYTES;
        let (addresses, erases, writes) = match self.command {
            READ_EEPROM => return self.data = eeprom.get(address),
            ERASE_BUFFER => return self.buffer.fill(None),
            ERASE_EEPROM => (0..eeprom.bytes.len(), true, false),
            ERASE_PAGE => (page..page + PAGE_BYTES, true, false),
            WRITE_PAGE => (page..page + PAGE_BYTES, false, true),
            ERASE_AND_WRITE_PAGE => (page..page + PAGE_BYTES, true, true),
            _ => return access.is_modelled = false,
        };
        for address in addresses {
            if let Some(byte) = self.buffer[address % PAGE_BYTES] {
                eeprom.change(address, erases, writes.then_some(byte));
                access.approximation = Some(Approximation::EepromWrite);
            }
        }
        if writes {
            self.buffer.fill(None);
        }
    }

    pub fn requests(&self, list: &mut dyn FnMut(Interrupt)) {
        list(Interrupt { cycle: 0, vector: self.vector.into(), level: self.level });
    }
}

/// The EEPROM, with whichever way to it the device has.
#[derive(Clone, PartialEq, Eq)]
pub(in crate::avr) struct NonVolatile {
    pub(super) nvm: Nvm,
    xt: Option<XtNvm>,
    pub eeprom: Eeprom,
}

impl NonVolatile {
    pub(super) fn new(device: &Device) -> Self {
        let is_mapped = device.peripherals(PeripheralKind::Nvm).any(|record| record.style == Style::XmegaE);
        let vector = first_vector(device, PeripheralKind::Nvm);
        Self {
            nvm: Nvm { vector, is_mapped, is_always_mapped: is_mapped, ..Nvm::default() },
            xt: device.peripherals(PeripheralKind::XtNvm).next().map(|record| XtNvm::new(device, record)),
            eeprom: Eeprom::new(device),
        }
    }

    pub(super) fn flash_window(&self) -> u32 {
        self.xt.as_ref().map_or(0, XtNvm::flash_window)
    }
}

impl Peripheral for NonVolatile {
    fn read(&mut self, unit: Unit, offset: u8, access: &mut IoAccess) -> u8 {
        match (&self.xt, unit) {
            (Some(xt), Unit::Nvm) => xt.read(offset, &self.eeprom, access),
            (Some(_), _) => xt_nvm::read_mapped(&self.eeprom, access),
            (_, Unit::Nvm) => self.nvm.read(offset, access),
            (_, Unit::MappedEeprom) => self.nvm.read_mapped(&self.eeprom, access),
            _ => self.eeprom.read(offset, access),
        }
    }

    fn write(&mut self, unit: Unit, offset: u8, value: u8, access: &mut IoAccess) {
        match (&mut self.xt, unit) {
            (Some(xt), Unit::Nvm) => xt.write(offset, value, &mut self.eeprom, access),
            (Some(xt), _) => xt.write_mapped(value, &mut self.eeprom, access),
            (_, Unit::Nvm) => self.nvm.write(offset, value, &mut self.eeprom, access),
            (_, Unit::MappedEeprom) => self.nvm.write_mapped(value, access),
            _ => self.eeprom.write(offset, value, access),
        }
    }

    fn flag_cycles(&self, unit: Unit, offset: u8) -> Option<Vec<u64>> {
        let is_xt_flag = self.xt.is_some() && unit == Unit::Nvm && xt_nvm::has_flags(offset);
        (is_xt_flag || (unit, offset) == (Unit::MegaEeprom, eeprom::CONTROL))
            .then(|| self.eeprom.flag_cycles())
    }

    fn tells_progress(&self, unit: Unit, offset: u8) -> bool {
        self.flag_cycles(unit, offset).is_some()
            || self.xt.is_none() && unit == Unit::Nvm && matches!(offset, STATUS | CTRLA)
    }

    fn requests(&self, list: &mut dyn FnMut(Interrupt)) {
        self.nvm.requests(list);
        self.eeprom.requests(list);
        self.xt.iter().for_each(|xt| list(xt.request(&self.eeprom)));
    }
}
