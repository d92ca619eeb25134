//! Devices as data: memories, instruction features, interrupts and peripherals.

pub(super) mod map;
mod record;

use serde::Deserialize;

use super::Op;
use map::IoMap;
pub use record::{PeripheralKind, PeripheralRecord};

/// The CPU core, which selects a column of the cycle table and nothing else.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum Core {
    /// AVRe+, as in the ATmega.
    #[serde(rename = "AVRe+")]
    Mega,
    /// AVRxm, as in the ATxmega.
    #[serde(rename = "AVRxm")]
    Xmega,
}

/// Something that only some CPUs have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Feature {
    /// DES. The D parts are sold without it, yet the instruction set manual lists it for them.
    Des,
    /// XCH, LAS, LAC and LAT.
    Exchange,
    /// `spm Z+`.
    SpmIncrement,
    /// The RAMP registers extend data addresses to 24 bits.
    WideData,
    /// A write to SPL holds interrupts off until SPH is written.
    SpHold,
    /// SBI and CBI write their bit alone, and not all that they read.
    BitWrites,
}

/// What decides which interrupt is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Controller {
    /// Only the I flag, which entry clears and RETI sets.
    Flag,
    /// The XMEGA's multilevel controller.
    Pmic,
}

/// One microcontroller.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Device {
    /// The name that compilers take after `-mmcu=`.
    pub name: &'static str,
    /// The CPU core.
    pub core: Core,
    /// The highest rated clock. It never changes a cycle count.
    pub clock_hz: u32,
    /// The size of flash, the boot section included.
    pub flash_bytes: u32,
    /// The size of the largest boot section.
    pub boot_bytes: u32,
    /// The first address of SRAM.
    pub sram_start: u32,
    /// The size of SRAM.
    pub sram_bytes: u32,
    /// The EEPROM's first address in the data space, if it is mapped there.
    pub eeprom_start: Option<u32>,
    /// The size of the EEPROM.
    pub eeprom_bytes: u32,
    /// Its kind of interrupt controller.
    pub controller: Controller,
    /// The number of interrupt vectors, reset included.
    pub vectors: u32,
    /// The size of one vector.
    pub vector_bytes: u32,
    /// Whether it has [`Feature::WideData`], which each access asks.
    pub wide_data: bool,
    /// The three bytes that identify the part.
    pub signature: [u8; 3],
    /// A bit for each [`Feature`].
    pub(crate) features: u32,
    pub(crate) io_base: u32,
    pub(crate) io: &'static IoMap,
}

impl Device {
    /// The name of every device.
    pub fn names() -> impl Iterator<Item = &'static str> + Clone {
        record::DEVICES.iter().map(|section| section.name)
    }

    /// Every device.
    pub fn all() -> impl Iterator<Item = &'static Self> + Clone {
        record::DEVICES.iter().map(record::Section::device)
    }

    /// Finds a device by its name, in any case.
    pub fn named(name: &str) -> Option<Self> {
        Self::find(name).copied()
    }

    pub(crate) fn find(name: &str) -> Option<&'static Self> {
        record::DEVICES
            .iter()
            .find(|section| section.name.eq_ignore_ascii_case(name))
            .map(record::Section::device)
    }

    /// The address after the last byte of SRAM.
    pub fn sram_end(&self) -> u32 {
        self.sram_start + self.sram_bytes
    }

    /// The most SRAM that 16-bit pointers can reach, with a pointer past its end.
    pub fn max_sram_bytes(&self) -> u32 {
        0xffff - self.sram_start
    }

    /// The size of a return address. The boot section takes a 128 KB XMEGA past 16 bits.
    pub fn pc_bytes(&self) -> u32 {
        if self.flash_bytes > 128 * 1024 { 3 } else { 2 }
    }

    /// The bits of RAMPZ that select flash.
    pub fn flash_page_mask(&self) -> u8 {
        (self.flash_bytes.next_power_of_two().saturating_sub(1) >> 16) as u8
    }

    /// The data address of I/O address 0, as IN and OUT count. R0 to R31 are mapped below it.
    #[inline]
    pub fn io_base(&self) -> u32 {
        self.io_base
    }

    /// The address after the last I/O register.
    #[inline]
    pub fn io_end(&self) -> u32 {
        self.io.end()
    }

    /// Whether its CPU has a feature.
    #[inline]
    pub fn has_feature(&self, feature: Feature) -> bool {
        self.features >> feature as u32 & 1 == 1
    }

    /// Whether the device has the instruction.
    pub fn has(&self, op: Op) -> bool {
        match op {
            Op::Xch | Op::Las | Op::Lac | Op::Lat => self.has_feature(Feature::Exchange),
            Op::Des => self.has_feature(Feature::Des),
            Op::SpmInc => self.has_feature(Feature::SpmIncrement),
            Op::Eijmp | Op::Eicall => self.pc_bytes() == 3,
            Op::Elpm | Op::ElpmInc => self.flash_page_mask() != 0,
            _ => true,
        }
    }

    /// Its peripherals of one kind.
    pub fn peripherals(
        &self,
        kind: PeripheralKind,
    ) -> impl Iterator<Item = &'static PeripheralRecord> + use<> {
        self.io.peripherals.iter().filter(move |record| record.kind == kind)
    }

    /// Whether it has a peripheral of this kind.
    pub fn has_peripheral(&self, kind: PeripheralKind) -> bool {
        self.peripherals(kind).next().is_some()
    }
}
