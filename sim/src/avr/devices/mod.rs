//! Devices as data: memories, instruction features, interrupts and peripherals.

pub(super) mod map;
mod names;
mod record;

use serde::Deserialize;

use super::{Instruction, Op};
use map::IoMap;
pub use record::{Bit, PeripheralKind, PeripheralRecord, Style};

/// The CPU core, which selects a column of the cycle table and nothing else.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum Core {
    /// AVRe+ and the cores before it, as in the ATmega and the ATtiny85.
    #[serde(rename = "AVRe+")]
    Mega,
    /// AVRxm, as in the ATxmega.
    #[serde(rename = "AVRxm")]
    Xmega,
    /// AVRxt, as in the AVR Dx and the ATmega4809.
    #[serde(rename = "AVRxt")]
    Xt,
}

/// Something that only some CPUs have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Feature {
    /// MOVW, and the forms of LPM that name a register.
    Movw,
    /// MUL and its kin.
    Mul,
    /// JMP and CALL.
    Jmp,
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
    /// The AVRxt's controller, with one vector of high priority.
    Cpuint,
}

/// One microcontroller.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Device {
    /// The name that compilers take after `-mmcu=`.
    pub name: &'static str,
    /// The CPU core.
    pub core: Core,
    /// The highest rated clock.
    pub clock_hz: u32,
    /// The CPU's clock, if the user has given it. It then holds whatever the firmware sets.
    pub stated_hz: Option<u32>,
    /// The size of flash, the boot section included.
    pub flash_bytes: u32,
    /// The size of the largest boot section.
    pub boot_bytes: u32,
    /// The first data address at which flash shows.
    pub window_start: u32,
    /// How much of flash shows there, if any.
    pub window_bytes: u32,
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
    /// Whether clang 19 lacks its name.
    pub is_new_to_clang: bool,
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

    /// Why a part that the vendor describes is left out, as in "has no SRAM".
    pub fn refusal(name: &str) -> Option<&'static str> {
        let mut parts = include_str!("refused.txt").lines().skip(1).filter_map(|line| line.split_once(' '));
        parts.find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, reason)| reason)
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

    /// The most SRAM that its pointers and its stack pointer can reach, below any mapped flash.
    pub fn max_sram_bytes(&self) -> u32 {
        let end = match self.window_bytes {
            0 if self.has_sph() => 0xffff,
            0 => 0x100,
            _ => self.window_start,
        };
        end - self.sram_start
    }

    /// Whether its stack pointer has a high byte.
    pub fn has_sph(&self) -> bool {
        self.sram_end() > 0x100
    }

    /// Whether all of its flash shows in the data space, where compilers then keep constants.
    pub fn maps_all_flash(&self) -> bool {
        self.window_bytes == self.flash_bytes
    }

    /// The number of its family in ELF headers and in compilers, such as 51 for avr51 or 103 for avrxmega3.
    pub fn family(&self) -> u32 {
        let has = |feature| self.has_feature(feature);
        let size = [0x1_0000, 0x2_0000].into_iter().filter(|&bytes| self.flash_bytes > bytes).count();
        match self.core {
            Core::Mega if has(Feature::Mul) && has(Feature::Jmp) => [5, 51, 6][size],
            Core::Mega if has(Feature::Mul) => 4,
            Core::Mega if has(Feature::Jmp) => 35,
            Core::Mega if has(Feature::Movw) => 25,
            Core::Mega => 2,
            _ if self.maps_all_flash() => 103,
            _ => [102, 104, 106][size] + u32::from(self.wide_data),
        }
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

    /// Whether the device has some form of an operation.
    pub fn has(&self, op: Op) -> bool {
        use Op::*;
        match op {
            Movw | LpmInc => self.has_feature(Feature::Movw),
            Mul | Muls | Mulsu | Fmul | Fmuls | Fmulsu => self.has_feature(Feature::Mul),
            Jmp | Call => self.has_feature(Feature::Jmp),
            Xch | Las | Lac | Lat => self.has_feature(Feature::Exchange),
            Des => self.has_feature(Feature::Des),
            SpmInc => self.has_feature(Feature::SpmIncrement),
            Eijmp | Eicall => self.pc_bytes() == 3,
            Elpm | ElpmInc => self.flash_page_mask() != 0,
            _ => true,
        }
    }

    /// Whether the device has an instruction with these operands.
    pub fn can_run(&self, instruction: Instruction) -> bool {
        self.has(instruction.op) && (instruction.op != Op::Lpm || instruction.d == 0 || self.has(Op::LpmInc))
    }

    /// Each peripheral that the model has.
    pub fn all_peripherals(&self) -> impl Iterator<Item = &'static PeripheralRecord> + use<> {
        self.io.peripherals.iter().copied()
    }

    /// Its peripherals of one kind.
    pub fn peripherals(
        &self,
        kind: PeripheralKind,
    ) -> impl Iterator<Item = &'static PeripheralRecord> + use<> {
        self.all_peripherals().filter(move |record| record.kind == kind)
    }

    /// Whether it has a peripheral of this kind.
    pub fn has_peripheral(&self, kind: PeripheralKind) -> bool {
        self.peripherals(kind).next().is_some()
    }
}
