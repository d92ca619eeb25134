//! The XMEGA's ADC, as a source of seeded noise: every bit of every result is random.

use aes::Aes128;
use aes::cipher::{BlockCipherEncrypt, KeyInit};

use super::mega_adc::{self, MegaAdc};
use super::{Interrupt, IoAccess, NEVER, Peripheral};
use crate::Approximation;
use crate::avr::{Device, PeripheralKind, Unit};

const CTRLA: u8 = 0x00;
const CTRLB: u8 = 0x01;
const REFCTRL: u8 = 0x02;
const PRESCALER: u8 = 0x04;
const INTFLAGS: u8 = 0x06;
const TEMP: u8 = 0x07;
const CAL: u8 = 0x0c;
const RESULTS: u8 = 0x10;
/// Each channel has eight registers from here on: CTRL, MUXCTRL, INTCTRL, INTFLAGS and RES first.
const CHANNELS: u8 = 0x20;

const ENABLE: u8 = 0x01;
const FREE_RUNNING: u8 = 0x08;
const SIGNED: u8 = 0x10;
const START: u8 = 0x80;
const INPUT_WITH_GAIN: u8 = 3;

/// Whether a read at this offset gives a part of a result.
pub fn gives_noise(offset: u8) -> bool {
    matches!(offset, TEMP | RESULTS..0x18) || offset >= CHANNELS && matches!(offset % 8, 4 | 5)
}

/// Whether this write makes a channel's flag depend on its result, which the model does not follow.
pub fn compares_results(offset: u8, value: u8) -> bool {
    offset >= CHANNELS && offset % 8 == 2 && value & 0x0c != 0
}

/// The samples of all ADCs: AES in counter mode, keyed with the seed.
#[derive(Clone, Default, PartialEq, Eq)]
pub(in crate::avr) struct Noise {
    seed: [u8; 16],
    drawn: u64,
}

impl Noise {
    pub fn reseed(&mut self, seed: [u8; 16]) {
        *self = Self { seed, drawn: 0 };
    }

    pub fn has_been_drawn(&self) -> bool {
        self.drawn > 0
    }

    pub(super) fn skip(&mut self, samples: u64) {
        self.drawn += samples;
    }

    pub(super) fn draw(&mut self) -> u16 {
        let mut block = u128::from(self.drawn).to_le_bytes().into();
        self.drawn += 1;
        Aes128::new(&self.seed.into()).encrypt_block(&mut block);
        u16::from_le_bytes([block[0], block[1]])
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Channel {
    control: u8,
    level: u8,
    is_complete: bool,
    result: u16,
    /// The conversion under way: the cycle on which it ends, and its result.
    converting: Option<(u64, u16)>,
}

#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Adc {
    is_enabled: bool,
    format: u8,
    prescaler: u8,
    temp: u8,
    channels: [Channel; 4],
    /// One for each channel that it has.
    vectors: &'static [u8],
}

impl Adc {
    fn catch_up(&mut self, now: u64) {
        for channel in &mut self.channels {
            if let Some((_, result)) = channel.converting.take_if(|(ends, _)| *ends <= now) {
                (channel.result, channel.is_complete) = (result, true);
            }
        }
    }

    fn start(&mut self, number: usize, noise: &mut Noise, access: &mut IoAccess) {
        if !self.is_enabled || number >= self.vectors.len() {
            return;
        }
        let (sample, resolution) = (noise.draw(), self.format >> 1 & 3);
        let (clocks, unused_bits) = if resolution == 2 { (5, 8) } else { (7, 4) };
        let result = match resolution {
            3 => sample & 0xfff0,
            _ if self.format & SIGNED != 0 => (sample as i16 >> unused_bits) as u16,
            _ => sample >> unused_bits,
        };
        let channel = &mut self.channels[number];
        let clocks = clocks + u64::from(channel.control & 3 == INPUT_WITH_GAIN);
        channel.converting = Some((access.now + (clocks << (2 + self.prescaler)), result));
        access.approximation = Some(Approximation::AdcNoise);
    }

    fn read_result(&mut self, number: usize, offset: u8) -> u8 {
        if offset % 2 == 1 {
            return self.temp;
        }
        let [low, high] = self.channels[number].result.to_le_bytes();
        self.temp = high;
        low
    }

    pub fn read(&mut self, offset: u8, access: &mut IoAccess) -> u8 {
        self.catch_up(access.now);
        let number = usize::from(offset / 8 % 4);
        match (offset, offset % 8) {
            (CTRLA, _) => self.is_enabled.into(),
            (CTRLB | REFCTRL | PRESCALER | CAL | 0x0d, _) | (CHANNELS.., 1 | 2) => access.stored,
            (INTFLAGS, _) => {
                self.channels.iter().rev().fold(0, |flags, own| flags << 1 | u8::from(own.is_complete))
            }
            (TEMP, _) => self.temp,
            (RESULTS..0x18, _) => self.read_result(usize::from(offset - RESULTS) / 2, offset),
            (CHANNELS.., 0) => self.channels[number].control,
            (CHANNELS.., 3) => self.channels[number].is_complete.into(),
            (CHANNELS.., 4 | 5) => self.read_result(number, offset),
            _ => access.unmodelled(),
        }
    }

    pub fn write(&mut self, offset: u8, value: u8, noise: &mut Noise, access: &mut IoAccess) {
        self.catch_up(access.now);
        let number = usize::from(offset / 8 % 4);
        let chosen = |bits: u8| (0..4).filter(move |number| bits >> number & 1 == 1);
        match (offset, offset % 8) {
            (CTRLA, _) => {
                self.is_enabled = value & ENABLE != 0;
                chosen(value >> 2).for_each(|number| self.start(number, noise, access));
            }
            (CTRLB, _) => {
                self.format = value;
                access.is_modelled = value & FREE_RUNNING == 0;
            }
            (PRESCALER, _) => self.prescaler = value & 7,
            (INTFLAGS, _) => chosen(value).for_each(|number| self.channels[number].is_complete = false),
            (TEMP, _) => self.temp = value,
            // What is measured makes no difference to noise.
            (REFCTRL | CAL | 0x0d, _) | (CHANNELS.., 1) => {}
            (CHANNELS.., 0) => {
                self.channels[number].control = value & !START;
                if value & START != 0 {
                    self.start(number, noise, access);
                }
            }
            (CHANNELS.., 2) => {
                self.channels[number].level = value & 3;
                access.is_modelled = !compares_results(offset, value);
            }
            (CHANNELS.., 3) => self.channels[number].is_complete &= value & 1 == 0,
            _ => access.is_modelled = value == 0,
        }
    }
}

/// A device's ADCs, and the noise that they share.
#[derive(Clone, Default, PartialEq, Eq)]
pub(in crate::avr) struct Adcs {
    adcs: [Adc; 2],
    pub(super) mega: Option<MegaAdc>,
    pub noise: Noise,
}

impl Adcs {
    pub(super) fn new(device: &Device) -> Self {
        let mega = device.peripherals(PeripheralKind::MegaAdc).next().map(MegaAdc::new);
        let mut all = Self { mega, ..Self::default() };
        device
            .peripherals(PeripheralKind::Adc)
            .for_each(|record| all.adcs[usize::from(record.number)].vectors = &record.vectors);
        all
    }

    pub(super) fn fall_asleep(&mut self, now: u64) {
        self.mega.iter_mut().for_each(|adc| adc.fall_asleep(now, &mut self.noise));
    }
}

impl Peripheral for Adcs {
    fn read(&mut self, unit: Unit, offset: u8, access: &mut IoAccess) -> u8 {
        match &mut self.mega {
            Some(adc) => adc.read(offset, &mut self.noise, access),
            None => self.adcs[unit.number()].read(offset, access),
        }
    }

    fn write(&mut self, unit: Unit, offset: u8, value: u8, access: &mut IoAccess) {
        match &mut self.mega {
            Some(adc) => adc.write(offset, value, &mut self.noise, access),
            None => self.adcs[unit.number()].write(offset, value, &mut self.noise, access),
        }
    }

    fn write_shared(&mut self, value: u8, access: &mut IoAccess) {
        self.mega.iter_mut().for_each(|adc| adc.write_shared(value, &mut self.noise, access));
    }

    fn flag_cycles(&self, unit: Unit, offset: u8) -> Option<Vec<u64>> {
        if let Some(adc) = &self.mega {
            return (offset == mega_adc::CONTROL).then(|| vec![adc.conversion_ends()]);
        }
        let channels = self.adcs[unit.number()].channels.iter();
        matches!((offset, offset % 8), (INTFLAGS, _) | (CHANNELS.., 3))
            .then(|| channels.filter_map(|channel| Some(channel.converting?.0)).collect())
    }

    fn requests(&self, list: &mut dyn FnMut(Interrupt)) {
        self.mega.iter().for_each(|adc| list(adc.request()));
        let channels = self.adcs.iter().flat_map(|adc| adc.vectors.iter().zip(&adc.channels));
        for (&vector, channel) in channels.filter(|(_, channel)| channel.level > 0) {
            let cycle =
                if channel.is_complete { 0 } else { channel.converting.map_or(NEVER, |(ends, _)| ends) };
            list(Interrupt { cycle, vector: vector.into(), level: channel.level });
        }
    }

    fn acknowledge(&mut self, vector: u32, now: u64) {
        self.mega.iter_mut().for_each(|adc| adc.acknowledge(vector, now, &mut self.noise));
        for adc in &mut self.adcs {
            adc.catch_up(now);
            if let Some(number) = adc.vectors.iter().position(|&own| u32::from(own) == vector) {
                adc.channels[number].is_complete = false;
            }
        }
    }
}
