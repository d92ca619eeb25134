//! The AVRxt's NVM controller: the EEPROM, and which part of flash shows in the data space.

use super::eeprom::Eeprom;
use super::{Interrupt, IoAccess};
use crate::avr::{Device, PeripheralRecord, Style};

const COMMAND: u8 = 0;
const CONTROL: u8 = 1;
const STATUS: u8 = 2;
const INTCTRL: u8 = 3;
const INTFLAGS: u8 = 4;
pub(super) const REGISTERS: &[(&str, u8)] = &[
    ("CTRLA", COMMAND),
    ("CTRLB", CONTROL),
    ("STATUS", STATUS),
    ("INTCTRL", INTCTRL),
    ("INTFLAGS", INTFLAGS),
];

const FLMAP: u8 = 0x30;
const FLMAP_LOCK: u8 = 0x80;
const WINDOW_BYTES: u32 = 0x8000;

/// Typical microseconds to erase or write a page; and, on the parts that have no pages, to erase and to write a byte.
const PAGE_TIME: u64 = 2000;
const BYTE_ERASE_TIME: u64 = 10_000;
const BYTE_WRITE_TIME: u64 = 70;

pub(super) fn has_flags(offset: u8) -> bool {
    matches!(offset, STATUS | INTFLAGS)
}

/// An access to the EEPROM halts the CPU while that is busy.
fn wait_for(eeprom: &Eeprom, access: &mut IoAccess) {
    access.now = access.now.max(eeprom.ready_at);
}

pub(super) fn read_mapped(eeprom: &Eeprom, access: &mut IoAccess) -> u8 {
    wait_for(eeprom, access);
    eeprom.get(access.address as usize)
}

#[derive(Clone, PartialEq, Eq)]
pub(super) struct XtNvm {
    style: Style,
    flash_bytes: u32,
    command: u8,
    control: u8,
    is_interrupt_on: bool,
    /// Page commands touch only the bytes that were loaded, in the page of the last one.
    buffer: Vec<Option<u8>>,
    page: usize,
    vector: u8,
}

impl XtNvm {
    pub fn new(device: &Device, record: &PeripheralRecord) -> Self {
        Self {
            style: record.style,
            flash_bytes: device.flash_bytes,
            command: 0,
            control: if record.style == Style::Legacy { 0 } else { FLMAP },
            is_interrupt_on: false,
            buffer: vec![None; record.count.into()],
            page: 0,
            vector: record.vector(0),
        }
    }

    /// A part with fewer than four sections ignores the high bits of FLMAP.
    pub fn flash_window(&self) -> u32 {
        u32::from((self.control & FLMAP) >> 4) * WINDOW_BYTES % self.flash_bytes
    }

    pub fn read(&self, offset: u8, eeprom: &Eeprom, access: &IoAccess) -> u8 {
        let is_busy = access.now < eeprom.ready_at;
        match offset {
            COMMAND => self.command,
            CONTROL => self.control,
            STATUS => u8::from(is_busy) << u8::from(self.style != Style::SwappedStatus),
            INTCTRL => self.is_interrupt_on.into(),
            _ => (!is_busy).into(),
        }
    }

    pub fn write(&mut self, offset: u8, value: u8, eeprom: &mut Eeprom, access: &mut IoAccess) {
        match offset {
            COMMAND if access.unlocked_nvm => self.execute(value, eeprom, access),
            CONTROL => {
                // FLMAP needs no key. The other bits protect sections of memory.
                if self.style != Style::Legacy && self.control & FLMAP_LOCK == 0 {
                    self.control = value & (FLMAP | FLMAP_LOCK);
                }
                access.is_modelled = value & !(FLMAP | FLMAP_LOCK) == 0;
            }
            INTCTRL => (self.is_interrupt_on, access.is_modelled) = (value & 1 == 1, value <= 1),
            _ => {}
        }
    }

    fn execute(&mut self, command: u8, eeprom: &mut Eeprom, access: &mut IoAccess) {
        let (is_legacy, has_pages) = (self.style == Style::Legacy, self.buffer.len() > 1);
        self.command = if is_legacy { 0 } else { command };
        let (erases, writes) = match (is_legacy, command) {
            (_, 0) | (false, 1) => return,
            // These act on each store that follows.
            (false, 0x12 | 0x13 | 0x18..=0x1d) if !has_pages => return,
            (true, 1) | (false, 0x14) if has_pages => (false, true),
            (true, 2) | (false, 0x17) if has_pages => (true, false),
            (true, 3) | (false, 0x15) if has_pages => (true, true),
            (true, 4) | (false, 0x1f) if has_pages => return self.buffer.fill(None),
            _ => return access.is_modelled = false,
        };
        wait_for(eeprom, access);
        for (address, loaded) in (self.page..).zip(&mut self.buffer) {
            if let Some(byte) = loaded.take() {
                eeprom.change(address, erases, writes.then_some(byte));
            }
        }
        eeprom.work(PAGE_TIME * (u64::from(erases) + u64::from(writes)), access);
    }

    pub fn write_mapped(&mut self, value: u8, eeprom: &mut Eeprom, access: &mut IoAccess) {
        wait_for(eeprom, access);
        let (address, page_bytes) = (access.address as usize, self.buffer.len());
        match self.command {
            _ if page_bytes > 1 => {
                self.page = address / page_bytes * page_bytes;
                *self.buffer[address % page_bytes].get_or_insert(value) &= value;
            }
            command @ (0x12 | 0x13) => {
                eeprom.change(address, command == 0x13, Some(value));
                eeprom.work(BYTE_WRITE_TIME + u64::from(command & 1) * BYTE_ERASE_TIME, access);
            }
            command @ 0x18..=0x1d => {
                let bytes = 1 << (command & 7);
                (0..bytes).for_each(|offset| eeprom.change(address / bytes * bytes + offset, true, None));
                eeprom.work(BYTE_ERASE_TIME, access);
            }
            _ => access.is_modelled = false,
        }
    }

    pub fn request(&self, eeprom: &Eeprom) -> Interrupt {
        Interrupt { cycle: eeprom.ready_at, vector: self.vector.into(), level: self.is_interrupt_on.into() }
    }
}
