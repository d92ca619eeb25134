//! The timers of the ATmega and the ATtiny.

use super::waveform::{ClockedTimer, Mode, OVERFLOW, PERIOD, Point, Top};
use super::{Interrupt, IoAccess, Peripheral};
use crate::avr::{Bit, Device, PeripheralKind, PeripheralRecord, Style, Unit};

// Offsets 0 to 3 are TCCRnA to TCCRnD. The high byte of a wide register follows the low one.
const COUNT: u8 = 4;
const CAPTURE: u8 = 6;
const COMPARE_A: u8 = 8;
const COMPARE_C: u8 = 12;
const COMPARE_D: u8 = 14;
/// The one control register of an older timer.
const ONLY_CONTROL: u8 = 16;
/// The high byte of all registers of a ten-bit timer.
const HIGH: u8 = 17;

#[rustfmt::skip]
pub const REGISTERS: &[(&str, u8)] = &[
    ("TCCRA", 0), ("TCCRB", 1), ("TCCRC", 2), ("TCCRD", 3), ("TCCR", ONLY_CONTROL), ("TCH", HIGH),
    ("TCNT", COUNT), ("TCNTH", COUNT + 1), ("ICR", CAPTURE), ("ICRH", CAPTURE + 1),
    ("OCRA", COMPARE_A), ("OCRAH", COMPARE_A + 1), ("OCRB", COMPARE_A + 2), ("OCRBH", COMPARE_A + 3),
    ("OCRC", COMPARE_C), ("OCRCH", COMPARE_C + 1), ("OCRD", COMPARE_D),
];

#[derive(Clone, PartialEq, Eq)]
struct MegaTimer {
    number: usize,
    style: Style,
    clocked: ClockedTimer,
    control: [u8; 4],
    temp: u8,
    /// For each flag of the waveform: its bit, the bit that enables it, and its vector.
    sources: [(Bit, Bit, u8); 5],
    enabled: u8,
    prescaler_reset: Bit,
    /// The tiny timer's PWM1B, which it has in GTCCR.
    second_pwm: Bit,
}

impl MegaTimer {
    fn new(record: &PeripheralRecord) -> Self {
        let (style, is_high_speed) = (record.style, record.style == Style::HighSpeed);
        let max = if record.at.contains_key("TCNTH") {
            0xffff
        } else if is_high_speed {
            0x3ff
        } else {
            0xff
        };
        let third = if is_high_speed { ("OCFD", "OCIED", 3) } else { ("OCFC", "OCIEC", 3) };
        let names =
            [("OCFA", "OCIEA", 1), ("OCFB", "OCIEB", 2), third, ("ICF", "ICIE", 4), ("TOV", "TOIE", 0)];
        let mut timer = Self {
            number: record.number.into(),
            style,
            clocked: ClockedTimer::new(max, Mode::plain(Top::Fixed(max))),
            control: [0; 4],
            temp: 0,
            sources: names
                .map(|(flag, enable, vector)| (record.bit(flag), record.bit(enable), record.vector(vector))),
            enabled: 0,
            prescaler_reset: record.bit("PSR"),
            second_pwm: record.bit("PWMB"),
        };
        if matches!(style, Style::HighSpeed | Style::Tiny) {
            timer.clocked.waveform.values[PERIOD] = 0xff;
        }
        timer.clocked.waveform.set_mode(timer.mode());
        timer
    }

    fn mode(&self) -> Mode {
        let ([a, b, c, d], max) = (self.control, self.clocked.waveform.max);
        let (compare_a, period) = (Top::Value(0), Top::Value(PERIOD));
        match (self.style, max, b >> 1 & 0x0c | a & 3) {
            (Style::HighSpeed, ..) if a & 3 | c & 1 == 0 => Mode { update: None, ..Mode::one_slope(period) },
            (Style::HighSpeed, ..) if d & 1 == 1 => Mode::two_slopes(period, Point::Bottom),
            (Style::HighSpeed, ..) => Mode::one_slope(period),
            (Style::Tiny, ..) if b & 0x40 | a != 0 => Mode::one_slope(period),
            (Style::Tiny, ..) => Mode::plain(if b & 0x80 != 0 { period } else { Top::Fixed(max) }),
            (_, 0xff, 1) => Mode::two_slopes(Top::Fixed(0xff), Point::Top),
            (_, 0xff, 2) | (_, 0xffff, 4) => Mode::plain(compare_a),
            (_, 0xff, 3) => Mode::one_slope(Top::Fixed(0xff)),
            (_, 0xff, 5) | (_, 0xffff, 11) => Mode::two_slopes(compare_a, Point::Top),
            (_, 0xff, 7) | (_, 0xffff, 15) => Mode::one_slope(compare_a),
            (_, 0xffff, mode @ 1..=3) => Mode::two_slopes(Top::Fixed((0x80 << mode) - 1), Point::Top),
            (_, 0xffff, mode @ 5..=7) => Mode::one_slope(Top::Fixed((0x08 << mode) - 1)),
            (_, 0xffff, 8) => Mode::two_slopes(period, Point::Bottom),
            (_, 0xffff, 9) => Mode::two_slopes(compare_a, Point::Bottom),
            (_, 0xffff, 10) => Mode::two_slopes(period, Point::Top),
            (_, 0xffff, 12) => Mode::plain(period),
            (_, 0xffff, 14) => Mode::one_slope(period),
            _ => Mode::plain(Top::Fixed(max)),
        }
    }

    /// Follows a change to the control registers, and says whether the model has their clock.
    fn configure(&mut self) -> bool {
        let is_binary = matches!(self.style, Style::HighSpeed | Style::Tiny);
        let choice = usize::from(self.control[1] & if is_binary { 0x0f } else { 7 }).checked_sub(1);
        self.clocked.divider = choice.and_then(|choice| match self.style {
            _ if is_binary => Some(1 << choice),
            Style::Asynchronous => Some([1, 8, 32, 64, 128, 256, 1024][choice]),
            // The last two are a pin's edges.
            _ => [1, 8, 64, 256, 1024].get(choice).copied(),
        });
        self.clocked.waveform.set_mode(self.mode());
        choice.is_some() == self.clocked.divider.is_some()
    }

    /// Which of the waveform's values a register is. The timers that have no capture take OCRnC as their top.
    fn value_at(&self, offset: u8) -> usize {
        match offset & !1 {
            CAPTURE => PERIOD,
            COMPARE_C if self.clocked.waveform.max != 0xffff => PERIOD,
            COMPARE_D => 2,
            low => usize::from(low - COMPARE_A) / 2,
        }
    }

    fn read(&mut self, offset: u8, access: &IoAccess) -> u8 {
        let waveform = &self.clocked.waveform;
        let [low, high] = match offset {
            ..COUNT => return self.control[usize::from(offset)],
            ONLY_CONTROL => return access.stored,
            HIGH => return self.temp,
            _ if offset & !1 == COUNT => waveform.count.to_le_bytes(),
            _ => waveform.written(self.value_at(offset)).to_le_bytes(),
        };
        // A 16-bit timer's compare values are read without TEMP.
        match (offset < COMPARE_A || self.style == Style::HighSpeed, offset % 2) {
            (true, 0) => {
                self.temp = high;
                low
            }
            (true, _) => self.temp,
            (false, half) => [low, high][usize::from(half)],
        }
    }

    fn write(&mut self, offset: u8, value: u8, access: &mut IoAccess) {
        let wide = u16::from_le_bytes([value, self.temp]) & self.clocked.waveform.max;
        match offset {
            // TCCRnC of a 16-bit timer only strobes the outputs.
            2 if self.style != Style::HighSpeed => return,
            ..COUNT => self.control[usize::from(offset)] = value,
            ONLY_CONTROL if self.style == Style::Tiny => self.control[1] = value,
            ONLY_CONTROL => self.control = [value >> 6 & 1 | value >> 2 & 2, value & 7, 0, 0],
            // The high byte goes first, and waits for the low one.
            _ if offset % 2 == 1 => return self.temp = value,
            COUNT => (self.clocked.waveform.count, self.clocked.waveform.was_written) = (wide, true),
            CAPTURE => self.clocked.waveform.values[PERIOD] = wide,
            _ => self.clocked.waveform.write(self.value_at(offset), wide),
        }
        if offset < COUNT || offset == ONLY_CONTROL {
            access.is_modelled = self.configure();
        }
    }
}

#[derive(Clone, PartialEq, Eq)]
pub(in crate::avr) struct MegaTimers(Vec<MegaTimer>);

impl MegaTimers {
    pub(super) fn new(device: &Device) -> Self {
        Self(device.peripherals(PeripheralKind::MegaTimer).map(MegaTimer::new).collect())
    }

    fn timer_at(&mut self, unit: Unit, cycle: u64) -> &mut MegaTimer {
        let timer = self.0.iter_mut().find(|timer| timer.number == unit.number());
        let timer = timer.expect("a timer's registers come from its record");
        timer.clocked.catch_up(cycle);
        timer
    }

    /// The cycle from which each flag is set.
    pub(super) fn coming_flags(&self) -> impl Iterator<Item = u64> {
        self.0.iter().flat_map(|timer| (0..=OVERFLOW).map(|flag| timer.clocked.cycle_of_flag(flag)))
    }
}

impl Peripheral for MegaTimers {
    fn read(&mut self, unit: Unit, offset: u8, access: &mut IoAccess) -> u8 {
        self.timer_at(unit, access.sampled()).read(offset, access)
    }

    fn write(&mut self, unit: Unit, offset: u8, value: u8, access: &mut IoAccess) {
        self.timer_at(unit, access.now).write(offset, value, access);
    }

    fn read_shared(&mut self, access: &mut IoAccess) {
        for timer in &mut self.0 {
            timer.clocked.catch_up(access.sampled());
            (0..=OVERFLOW)
                .for_each(|flag| access.show(timer.sources[flag].0, timer.clocked.is_flagged(flag)));
            access.show(timer.prescaler_reset, false);
        }
    }

    fn write_shared(&mut self, value: u8, access: &mut IoAccess) {
        for timer in &mut self.0 {
            timer.clocked.catch_up(access.now);
            for (index, (flag, enable, _)) in timer.sources.into_iter().enumerate() {
                timer.clocked.waveform.flags &= !(u8::from(access.clears(flag, value)) << index);
                access.follow(enable, value, &mut timer.enabled, 1 << index);
            }
            if access.written(timer.prescaler_reset, value) == Some(true) {
                timer.clocked.origin = access.now;
            }
            if access.meets(timer.second_pwm) {
                access.follow(timer.second_pwm, value, &mut timer.control[0], 1);
                timer.configure();
            }
        }
    }

    fn pause(&mut self, from: u64, cycles: u64) {
        self.0.iter_mut().for_each(|timer| timer.clocked.pause(from, cycles));
    }

    fn requests(&self, list: &mut dyn FnMut(Interrupt)) {
        for timer in self.0.iter().filter(|timer| timer.enabled != 0) {
            for (flag, &(.., vector)) in timer.sources.iter().enumerate() {
                if timer.enabled >> flag & 1 == 1 && vector != 0 {
                    list(Interrupt {
                        cycle: timer.clocked.cycle_of_flag(flag),
                        vector: vector.into(),
                        level: 1,
                    });
                }
            }
        }
    }

    fn acknowledge(&mut self, vector: u32, now: u64) {
        for timer in &mut self.0 {
            if let Some(flag) = timer.sources.iter().position(|&(.., own)| u32::from(own) == vector) {
                timer.clocked.catch_up(now);
                timer.clocked.waveform.flags &= !(1 << flag);
            }
        }
    }
}
