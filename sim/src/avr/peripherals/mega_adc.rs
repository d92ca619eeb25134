//! The ATmega's ADC, as a source of seeded noise: all ten bits of every result are random.

use super::adc::Noise;
use super::{Interrupt, IoAccess, NEVER};
use crate::Approximation;
use crate::avr::{Bit, PeripheralRecord};

const LOW: u8 = 0;
const HIGH: u8 = 1;
pub(super) const CONTROL: u8 = 2;
/// What is measured makes no difference to noise.
const SETTING: u8 = 3;
pub(super) const REGISTERS: &[(&str, u8)] = &[
    ("ADCL", LOW),
    ("ADCH", HIGH),
    ("ADCSRA", CONTROL),
    ("ADMUX", SETTING),
    ("ADCSRB", SETTING),
    ("DIDR0", SETTING),
];

const ENABLE: u8 = 0x80;
const START: u8 = 0x40;
const TRIGGERED: u8 = 0x20;
const FLAG: u8 = 0x10;
const INTERRUPT_ON: u8 = 0x08;

/// The ADC clocks of the first conversion after it is enabled, and of each other.
const FIRST_CLOCKS: u64 = 25;
const CLOCKS: u64 = 13;

/// Whether a read at this offset gives a part of a result.
pub fn gives_noise(offset: u8) -> bool {
    offset <= HIGH
}

#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct MegaAdc {
    control: u8,
    /// ADLAR, and above it the three bits that choose the trigger.
    options: u8,
    option_bits: [Bit; 4],
    /// The cycle on which it was enabled, and its prescaler started.
    origin: u64,
    is_warm: bool,
    ends: Option<u64>,
    result: u16,
    /// From a read of the low byte to one of the high byte, new results are lost.
    is_locked: bool,
    vector: u8,
}

impl MegaAdc {
    pub fn new(record: &PeripheralRecord) -> Self {
        let option_bits = ["ADLAR", "ADTS0", "ADTS1", "ADTS2"].map(|name| record.bit(name));
        Self { option_bits, vector: record.vector(0), ..Self::default() }
    }

    fn divider(&self) -> u64 {
        1 << (self.control & 7).max(1)
    }

    /// Triggers other than its own end are not modelled.
    fn has_other_trigger(&self) -> bool {
        self.control & TRIGGERED != 0 && self.options >> 1 != 0
    }

    fn catch_up(&mut self, now: u64, noise: &mut Noise) {
        let Some(ended) = self.ends.take_if(|cycle| *cycle <= now) else { return };
        if self.control & TRIGGERED != 0 && !self.has_other_trigger() {
            let period = CLOCKS * self.divider();
            let missed = (now - ended) / period;
            noise.skip(missed);
            self.ends = Some(ended + (missed + 1) * period);
        }
        let result = noise.draw() >> 6;
        (self.result, self.control) =
            (if self.is_locked { self.result } else { result }, self.control | FLAG);
    }

    /// A conversion starts on the next edge of the ADC's clock.
    fn start(&mut self, now: u64) {
        if self.control & ENABLE != 0 && self.ends.is_none() {
            let clocks = if std::mem::replace(&mut self.is_warm, true) { CLOCKS } else { FIRST_CLOCKS };
            self.ends =
                Some(self.origin + ((now - self.origin) / self.divider() + 1 + clocks) * self.divider());
        }
    }

    /// Sleeping starts a conversion whose interrupt is enabled.
    pub fn fall_asleep(&mut self, now: u64, noise: &mut Noise) {
        self.catch_up(now, noise);
        if self.control & (INTERRUPT_ON | TRIGGERED | FLAG) == INTERRUPT_ON {
            self.start(now);
        }
    }

    pub fn read(&mut self, offset: u8, noise: &mut Noise, access: &mut IoAccess) -> u8 {
        self.catch_up(access.now, noise);
        match offset {
            LOW | HIGH => {
                (self.is_locked, access.approximation) = (offset == LOW, Some(Approximation::MegaAdcNoise));
                (self.result << (6 * (self.options & 1))).to_le_bytes()[usize::from(offset)]
            }
            CONTROL => self.control | if self.ends.is_some() { START } else { 0 },
            _ => access.stored,
        }
    }

    pub fn write(&mut self, offset: u8, value: u8, noise: &mut Noise, access: &mut IoAccess) {
        self.catch_up(access.now, noise);
        if offset != CONTROL {
            return;
        }
        if self.control & value & ENABLE == 0 {
            (self.origin, self.is_warm, self.ends) = (access.now, false, None);
        }
        self.control = value & !(START | FLAG) | self.control & FLAG & !(value & access.written_bits);
        access.is_modelled = !self.has_other_trigger();
        if value & access.written_bits & START != 0 {
            self.start(access.now);
        }
    }

    pub fn write_shared(&mut self, value: u8, noise: &mut Noise, access: &mut IoAccess) {
        if self.option_bits.iter().any(|&bit| access.meets(bit)) {
            self.catch_up(access.now, noise);
            (0..4).for_each(|index| {
                access.follow(self.option_bits[index], value, &mut self.options, 1 << index)
            });
            access.is_modelled &= !self.has_other_trigger();
        }
    }

    pub fn conversion_ends(&self) -> u64 {
        self.ends.unwrap_or(NEVER)
    }

    pub fn request(&self) -> Interrupt {
        let cycle = if self.control & FLAG != 0 { 0 } else { self.conversion_ends() };
        Interrupt { cycle, vector: self.vector.into(), level: u8::from(self.control & INTERRUPT_ON != 0) }
    }

    pub fn acknowledge(&mut self, vector: u32, now: u64, noise: &mut Noise) {
        if vector == self.vector.into() {
            self.catch_up(now, noise);
            self.control &= !FLAG;
        }
    }
}
