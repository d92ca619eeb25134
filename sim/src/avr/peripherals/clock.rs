//! The XMEGA's oscillators and clock selection. Only the watchdog can tell their frequency.

use super::IoAccess;
use crate::Approximation;

// Offsets from CLK.CTRL.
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
pub(super) struct Clock {
    source: u8,
    prescale: u8,
    is_locked: bool,
    /// A bit for each source.
    enabled: u8,
    pll: u8,
}

impl Default for Clock {
    fn default() -> Self {
        Self { source: 0, prescale: 0, is_locked: false, enabled: 1, pll: 0 }
    }
}

impl Clock {
    /// The CPU's frequency.
    pub fn hz(&self) -> u64 {
        let pll_input = [2_000_000, 2_000_000, 8_000_000, EXTERNAL_HZ][usize::from(self.pll >> 6)];
        let pll = pll_input * u64::from(self.pll & 0x1f).max(1);
        let source = [2_000_000, 32_000_000, 32_768, EXTERNAL_HZ, pll][usize::from(self.source)];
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
            ENABLE => self.enabled = value & 0x1f | 1 << self.source,
            PLL => self.pll = value,
            _ => access.is_modelled = TUNING.iter().any(|range| range.contains(&offset)),
        }
    }
}
