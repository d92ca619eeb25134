//! The ATmega's TWI, on a bus with its pull-ups and nothing else: no address is acknowledged.

use super::{Interrupt, IoAccess, NEVER, Peripheral};
use crate::Approximation;
use crate::avr::{Device, PeripheralKind, Unit};

const RATE: u8 = 0;
const STATUS: u8 = 1;
const OWN_ADDRESS: u8 = 2;
const DATA: u8 = 3;
const CONTROL: u8 = 4;
pub(super) const REGISTERS: &[(&str, u8)] = &[
    ("TWBR", RATE),
    ("TWSR", STATUS),
    ("TWAR", OWN_ADDRESS),
    ("TWDR", DATA),
    ("TWCR", CONTROL),
    ("TWAMR", 5),
];

const FLAG: u8 = 0x80;
const ACKNOWLEDGE: u8 = 0x40;
const START: u8 = 0x20;
const STOP: u8 = 0x10;
const COLLISION: u8 = 0x08;
const ENABLE: u8 = 0x04;
const INTERRUPT_ON: u8 = 0x01;

// The data sheet's status codes.
const STARTED: u8 = 0x08;
const RESTARTED: u8 = 0x10;
const WRITE_REFUSED: u8 = 0x20;
const DATA_REFUSED: u8 = 0x30;
const READ_REFUSED: u8 = 0x48;
const RECEIVED: u8 = 0x50;
const RECEIVED_LAST: u8 = 0x58;
const IDLE: u8 = 0xf8;

#[derive(Clone, PartialEq, Eq)]
struct Twi {
    /// By offset. The status holds only the prescaler.
    registers: [u8; 6],
    /// The code of the last action.
    code: u8,
    /// The cycle on which the action under way ends.
    ends: Option<u64>,
    vector: u8,
}

impl Twi {
    fn control(&self) -> u8 {
        self.registers[usize::from(CONTROL)]
    }

    fn catch_up(&mut self, now: u64) -> &mut Self {
        if self.ends.take_if(|cycle| *cycle <= now).is_some() {
            // A stop condition alone sets no flag.
            self.registers[usize::from(CONTROL)] =
                self.control() & !STOP | if self.code == IDLE { 0 } else { FLAG };
        }
        self
    }

    /// Starts what the control register asks for.
    fn act(&mut self, now: u64) {
        let ([rate, prescaler, _, data, control, _], holds_bus) = (&mut self.registers, self.code != IDLE);
        let bits;
        (self.code, bits) = match self.code {
            _ if *control & (START | STOP) == START | STOP => (STARTED, 2),
            _ if *control & STOP != 0 => (IDLE, 1),
            _ if *control & START != 0 => (if holds_bus { RESTARTED } else { STARTED }, 1),
            STARTED | RESTARTED => (if *data & 1 == 1 { READ_REFUSED } else { WRITE_REFUSED }, 9),
            WRITE_REFUSED | DATA_REFUSED => (DATA_REFUSED, 9),
            IDLE => return,
            _ => {
                *data = 0xff;
                (if *control & ACKNOWLEDGE != 0 { RECEIVED } else { RECEIVED_LAST }, 9)
            }
        };
        self.ends = Some(now + bits * (16 + (u64::from(*rate) << (1 + 2 * *prescaler))));
    }
}

#[derive(Clone, PartialEq, Eq)]
pub(in crate::avr) struct Twis(Vec<Twi>);

impl Twis {
    pub(super) fn new(device: &Device) -> Self {
        let new = |vector| Twi { registers: [0, 0, 0xfe, 0xff, 0, 0], code: IDLE, ends: None, vector };
        Self(device.peripherals(PeripheralKind::Twi).map(|record| new(record.vector(0))).collect())
    }
}

impl Peripheral for Twis {
    fn read(&mut self, unit: Unit, offset: u8, access: &mut IoAccess) -> u8 {
        let twi = self.0[unit.number()].catch_up(access.now);
        let code = if twi.control() & FLAG != 0 { twi.code } else { IDLE };
        twi.registers[usize::from(offset)] | if offset == STATUS { code } else { 0 }
    }

    fn write(&mut self, unit: Unit, offset: u8, value: u8, access: &mut IoAccess) {
        let twi = self.0[unit.number()].catch_up(access.now);
        let control = twi.control();
        match offset {
            STATUS => twi.registers[usize::from(STATUS)] = value & 3,
            DATA if control & FLAG == 0 => twi.registers[usize::from(CONTROL)] |= COLLISION,
            DATA => {
                twi.registers[usize::from(DATA)] = value;
                twi.registers[usize::from(CONTROL)] &= !COLLISION;
            }
            CONTROL => {
                let clears = value & access.written_bits & FLAG;
                twi.registers[usize::from(CONTROL)] =
                    value & !(FLAG | COLLISION) | control & (FLAG | COLLISION) & !clears;
                if value & ENABLE == 0 {
                    (twi.code, twi.ends) = (IDLE, None);
                } else if clears != 0 && (twi.ends.is_none() || twi.code == IDLE) {
                    // A start waits for the stop before it.
                    twi.act(twi.ends.unwrap_or(access.now));
                    access.approximation = Some(Approximation::EmptyBus);
                }
            }
            _ => twi.registers[usize::from(offset)] = value,
        }
    }

    fn flag_cycles(&self, unit: Unit, offset: u8) -> Option<Vec<u64>> {
        (offset == CONTROL).then(|| Vec::from_iter(self.0[unit.number()].ends))
    }

    /// Entering the vector does not clear the flag.
    fn requests(&self, list: &mut dyn FnMut(Interrupt)) {
        for twi in self.0.iter().filter(|twi| twi.control() & INTERRUPT_ON != 0) {
            let coming = twi.ends.filter(|_| twi.code != IDLE).unwrap_or(NEVER);
            let cycle = if twi.control() & FLAG != 0 { 0 } else { coming };
            list(Interrupt { cycle, vector: twi.vector.into(), level: 1 });
        }
    }
}
