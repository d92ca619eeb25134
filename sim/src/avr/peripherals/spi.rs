//! The ATmega's SPI, with nothing attached: a master sends in its time, and receives zeros.

use super::{Interrupt, IoAccess, NEVER, Peripheral};
use crate::Approximation;
use crate::avr::{Device, PeripheralKind, Unit};

const CONTROL: u8 = 0;
const STATUS: u8 = 1;
/// The offset of the data register. What is written there cannot be read back.
pub const DATA: u8 = 2;
pub(super) const REGISTERS: &[(&str, u8)] = &[("SPCR", CONTROL), ("SPSR", STATUS), ("SPDR", DATA)];

const INTERRUPT_ON: u8 = 0x80;
const RUNS_AS_MASTER: u8 = 0x50;
const DONE: u8 = 0x80;
const COLLISION: u8 = 0x40;
const DOUBLE_SPEED: u8 = 0x01;

#[derive(Clone, Default, PartialEq, Eq)]
struct Spi {
    control: u8,
    status: u8,
    /// The flags that the last read of the status showed, which an access to the data then clears.
    seen: u8,
    done_at: Option<u64>,
    vector: u8,
}

impl Spi {
    fn catch_up(&mut self, now: u64) -> &mut Self {
        if self.done_at.take_if(|cycle| *cycle <= now).is_some() {
            self.status |= DONE;
        }
        self
    }

    fn clear_seen(&mut self) {
        self.status &= !std::mem::take(&mut self.seen);
    }
}

#[derive(Clone, PartialEq, Eq)]
pub(in crate::avr) struct Spis(Vec<Spi>);

impl Spis {
    pub(super) fn new(device: &Device) -> Self {
        Self(
            device
                .peripherals(PeripheralKind::Spi)
                .map(|record| Spi { vector: record.vector(0), ..Spi::default() })
                .collect(),
        )
    }
}

impl Peripheral for Spis {
    fn read(&mut self, unit: Unit, offset: u8, access: &mut IoAccess) -> u8 {
        let spi = self.0[unit.number()].catch_up(access.now);
        match offset {
            CONTROL => spi.control,
            STATUS => {
                spi.seen = spi.status & (DONE | COLLISION);
                spi.status
            }
            _ => {
                spi.clear_seen();
                0
            }
        }
    }

    fn write(&mut self, unit: Unit, offset: u8, value: u8, access: &mut IoAccess) {
        let spi = self.0[unit.number()].catch_up(access.now);
        match offset {
            CONTROL => spi.control = value,
            STATUS => spi.status = spi.status & !DOUBLE_SPEED | value & DOUBLE_SPEED,
            _ => {
                spi.clear_seen();
                if spi.done_at.is_some() {
                    spi.status |= COLLISION;
                } else if spi.control & RUNS_AS_MASTER == RUNS_AS_MASTER {
                    let bit = [4, 16, 64, 128][usize::from(spi.control & 3)] >> (spi.status & DOUBLE_SPEED);
                    spi.done_at = Some(access.now + 8 * bit);
                }
                access.approximation = Some(Approximation::EmptyBus);
            }
        }
    }

    fn flag_cycles(&self, unit: Unit, offset: u8) -> Option<Vec<u64>> {
        (offset == STATUS).then(|| Vec::from_iter(self.0[unit.number()].done_at))
    }

    fn requests(&self, list: &mut dyn FnMut(Interrupt)) {
        for spi in self.0.iter().filter(|spi| spi.control & INTERRUPT_ON != 0 && spi.vector != 0) {
            let cycle = if spi.status & DONE != 0 { 0 } else { spi.done_at.unwrap_or(NEVER) };
            list(Interrupt { cycle, vector: spi.vector.into(), level: 1 });
        }
    }

    fn acknowledge(&mut self, vector: u32, now: u64) {
        for spi in self.0.iter_mut().filter(|spi| u32::from(spi.vector) == vector) {
            spi.catch_up(now).status &= !DONE;
        }
    }
}
