//! The oscillators and the choice of clock. Only the watchdog and the EEPROM can tell their frequency.

use super::IoAccess;
use crate::Approximation;
use crate::avr::{Device, PeripheralKind, Style};

// An AVRxt's registers that move from part to part.
const XT_STATUS: u8 = 0x40;
const XT_LOCK: u8 = 0x41;
const XT_OSCILLATOR: u8 = 0x42;
pub const XT_REGISTERS: &[(&str, u8)] =
    &[("MCLKSTATUS", XT_STATUS), ("MCLKLOCK", XT_LOCK), ("OSCHFCTRLA", XT_OSCILLATOR)];

const CLKPCE: u8 = 0x80;

// Offsets from an XMEGA's CLK.CTRL.
const SELECT: u8 = 0x00;
const PRESCALE: u8 = 0x01;
const LOCK: u8 = 0x02;
const ENABLE: u8 = 0x10;
const READY: u8 = 0x11;
const PLL: u8 = 0x15;
/// The other registers of OSC, and the DFLLs. They tune an oscillator, which changes no count.
const TUNING: [std::ops::RangeInclusive<u8>; 3] = [0x12..=0x16, 0x20..=0x26, 0x28..=0x2e];

/// A board's crystal is not in its firmware, so this stands for it.
const EXTERNAL_HZ: u64 = 8_000_000;

#[derive(Clone, PartialEq, Eq)]
pub(super) enum Clock {
    Xmega(XmegaClock),
    Xt(XtClock),
    /// An ATmega's CLKPR: the halvings of its oscillator, and the last cycle on which they may change.
    Mega {
        oscillator_hz: u64,
        halvings: u8,
        changeable_through: Option<u64>,
    },
}

impl Clock {
    pub fn new(device: &Device) -> Self {
        if let Some(record) = device.peripherals(PeripheralKind::Clock).next() {
            let sources = if record.style == Style::XmegaE { 0x3f } else { 0x1f };
            Self::Xmega(XmegaClock { sources, source: 0, prescale: 0, is_locked: false, enabled: 1, pll: 0 })
        } else if let Some(record) = device.peripherals(PeripheralKind::XtClock).next() {
            Self::Xt(XtClock::new(record.at.contains_key("OSCHFCTRLA")))
        } else {
            Self::Mega { oscillator_hz: device.clock_hz.into(), halvings: 0, changeable_through: None }
        }
    }

    /// The CPU's frequency.
    pub fn hz(&self) -> u64 {
        match self {
            Self::Xmega(clock) => clock.hz(),
            Self::Xt(clock) => clock.hz(),
            Self::Mega { oscillator_hz, halvings, .. } => oscillator_hz >> halvings,
        }
    }

    pub fn read(&self, offset: u8, access: &mut IoAccess) -> u8 {
        match self {
            Self::Xmega(clock) => clock.read(offset, access),
            Self::Xt(clock) => clock.read(offset, access),
            Self::Mega { halvings, changeable_through, .. } => {
                halvings | if *changeable_through >= Some(access.now) { CLKPCE } else { 0 }
            }
        }
    }

    pub fn write(&mut self, offset: u8, value: u8, access: &mut IoAccess) {
        match self {
            Self::Xmega(clock) => clock.write(offset, value, access),
            Self::Xt(clock) => clock.write(offset, value, access),
            Self::Mega { changeable_through, .. } if value == CLKPCE => {
                *changeable_through = Some(access.now + 4)
            }
            Self::Mega { halvings, changeable_through, .. } => {
                if changeable_through.take() >= Some(access.now) && value <= 8 {
                    *halvings = value;
                }
            }
        }
    }
}

#[derive(Clone, PartialEq, Eq)]
pub(super) struct XtClock {
    /// MCLKCTRLA and MCLKCTRLB.
    main: [u8; 2],
    is_locked: bool,
    /// OSCHFCTRLA of the Dx parts. The others have an oscillator of 20 MHz.
    oscillator: Option<u8>,
}

impl XtClock {
    /// A Dx starts at 4 MHz, and the others at a sixth of theirs.
    fn new(is_dx: bool) -> Self {
        Self { main: [0, if is_dx { 0 } else { 0x11 }], is_locked: false, oscillator: is_dx.then_some(0x0c) }
    }

    fn hz(&self) -> u64 {
        let megahertz = match self.oscillator.map(|control| u64::from(control >> 2 & 0x0f)) {
            Some(choice @ ..4) => choice + 1,
            Some(choice) => 4 * (choice - 3),
            None => 20,
        };
        let source = [megahertz * 1_000_000, 32_768, 32_768, EXTERNAL_HZ][usize::from(self.main[0] & 3)];
        let divider =
            [2, 4, 8, 16, 32, 64, 1, 1, 6, 10, 12, 24, 48, 1, 1, 1][usize::from(self.main[1] >> 1 & 0x0f)];
        source / if self.main[1] & 1 == 1 { divider } else { 1 }
    }

    fn read(&self, offset: u8, access: &mut IoAccess) -> u8 {
        match offset {
            0 | 1 => self.main[usize::from(offset)],
            XT_LOCK => self.is_locked.into(),
            XT_OSCILLATOR => self.oscillator.unwrap_or(0),
            // Every source is stable, and bit 0 would say that a switch is under way.
            XT_STATUS => {
                access.approximation = Some(Approximation::OscillatorStartUp);
                0xfe
            }
            _ => access.stored,
        }
    }

    fn write(&mut self, offset: u8, value: u8, access: &mut IoAccess) {
        match offset {
            0 | 1 | XT_LOCK | XT_OSCILLATOR if !access.unlocked || self.is_locked => {}
            0 | 1 => self.main[usize::from(offset)] = value,
            XT_LOCK => self.is_locked = value & 1 == 1,
            XT_OSCILLATOR => self.oscillator = Some(value),
            // The others tune or start an oscillator, which changes no count.
            _ => {}
        }
    }
}

#[derive(Clone, PartialEq, Eq)]
pub(super) struct XmegaClock {
    /// A bit for each source that the part has.
    sources: u8,
    source: u8,
    prescale: u8,
    is_locked: bool,
    /// A bit for each source.
    enabled: u8,
    pll: u8,
}

impl XmegaClock {
    fn hz(&self) -> u64 {
        let pll_input = [2_000_000, 2_000_000, 8_000_000, EXTERNAL_HZ][usize::from(self.pll >> 6)];
        let pll = pll_input * u64::from(self.pll & 0x1f).max(1);
        let source = [2_000_000, 32_000_000, 32_768, EXTERNAL_HZ, pll, 8_000_000][usize::from(self.source)];
        let halvings = (self.prescale >> 2).div_ceil(2) + [0, 1, 2, 2][usize::from(self.prescale & 3)];
        (source >> halvings).max(1)
    }

    pub fn read(&self, offset: u8, access: &mut IoAccess) -> u8 {
        match offset {
            SELECT => self.source,
            PRESCALE => self.prescale,
            LOCK => self.is_locked.into(),
            ENABLE => self.enabled,
            READY => {
                access.approximation = Some(Approximation::OscillatorStartUp);
                self.enabled
            }
            _ if TUNING.iter().any(|range| range.contains(&offset)) => access.stored,
            _ => access.unmodelled(),
        }
    }

    pub fn write(&mut self, offset: u8, value: u8, access: &mut IoAccess) {
        match offset {
            SELECT | PRESCALE | LOCK if !access.unlocked || self.is_locked => {}
            SELECT if self.enabled >> (value & 7) & 1 == 1 => self.source = value & 7,
            SELECT | READY => {}
            PRESCALE => self.prescale = value & 0x7f,
            LOCK => self.is_locked = value & 1 == 1,
            ENABLE => self.enabled = value & self.sources | 1 << self.source,
            PLL => self.pll = value,
            _ => access.is_modelled = TUNING.iter().any(|range| range.contains(&offset)),
        }
    }
}
