//! What devices of every architecture have in common.

use std::ops::Range;

use crate::{Architecture, avr};

/// One microcontroller.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Device {
    /// The name that scenarios give.
    pub name: &'static str,
    /// The clock that the user gave, or else the highest rated one.
    pub clock_hz: u32,
    is_clock_stated: bool,
    /// The first address of flash.
    pub flash_start: u32,
    /// The size of flash.
    pub flash_bytes: u32,
    /// The first address of SRAM.
    pub sram_start: u32,
    /// The size of SRAM.
    pub sram_bytes: u32,
    avr: Option<&'static avr::Device>,
}

impl Device {
    /// The one Cortex-M4 part.
    pub const STM32F407: Self = Self {
        name: "stm32f407",
        clock_hz: 168_000_000,
        is_clock_stated: false,
        flash_start: 0x0800_0000,
        flash_bytes: 1024 * 1024,
        sram_start: 0x2000_0000,
        sram_bytes: 128 * 1024,
        avr: None,
    };

    /// The STM32F407's core-coupled memory, which holds data only.
    pub const CCM: Range<u32> = 0x1000_0000..0x1001_0000;

    /// Every device, whether this build can run it or not.
    pub fn all() -> impl Iterator<Item = Self> + Clone {
        avr::Device::all().map(Self::of_avr).chain([Self::STM32F407])
    }

    /// The name of each of [`Self::all`], which is quicker to get.
    pub fn names() -> impl Iterator<Item = &'static str> + Clone {
        avr::Device::names().chain([Self::STM32F407.name])
    }

    fn of_avr(part: &'static avr::Device) -> Self {
        let &avr::Device { name, clock_hz, flash_bytes, sram_start, sram_bytes, .. } = part;
        Self {
            name,
            clock_hz,
            is_clock_stated: false,
            flash_start: 0,
            flash_bytes,
            sram_start,
            sram_bytes,
            avr: Some(part),
        }
    }

    /// Finds a device by its name, in any case.
    pub fn named(name: &str) -> Option<Self> {
        avr::Device::find(name)
            .map(Self::of_avr)
            .or(Self::STM32F407.name.eq_ignore_ascii_case(name).then_some(Self::STM32F407))
    }

    /// Why a part that exists is not supported, as what follows "it".
    pub fn refusal(name: &str) -> Option<&'static str> {
        avr::Device::refusal(name)
    }

    /// This device with more or less SRAM.
    pub fn with_sram(self, sram_bytes: u32) -> Self {
        Self { sram_bytes, ..self }
    }

    /// This device at a given clock, whatever its firmware sets.
    pub fn with_clock(self, clock_hz: u32) -> Self {
        Self { clock_hz, is_clock_stated: true, ..self }
    }

    /// Its instruction set.
    pub fn architecture(&self) -> Architecture {
        if self.avr.is_some() { Architecture::Avr } else { Architecture::CortexM }
    }

    /// All that is known of it, if it is an AVR.
    pub fn avr(&self) -> Option<avr::Device> {
        let stated_hz = self.is_clock_stated.then_some(self.clock_hz);
        self.avr.map(|part| avr::Device { sram_bytes: self.sram_bytes, stated_hz, ..*part })
    }

    /// The name of its CPU core.
    pub fn core(&self) -> &'static str {
        let Some(part) = self.avr else { return "Cortex-M4" };
        match part.core {
            avr::Core::Mega if part.has_feature(avr::Feature::Mul) => "AVRe+",
            avr::Core::Mega if part.has_feature(avr::Feature::Movw) => "AVRe",
            avr::Core::Mega => "AVR",
            avr::Core::Xmega => "AVRxm",
            avr::Core::Xt => "AVRxt",
        }
    }

    /// The address after the last byte of SRAM.
    pub fn sram_end(&self) -> u32 {
        self.sram_start + self.sram_bytes
    }

    /// Each data memory with its name, SRAM first and I/O aside.
    pub fn data_memories(&self) -> impl Iterator<Item = (Range<u32>, &'static str)> {
        let ccm = self.avr.is_none().then_some((Self::CCM, "CCM"));
        std::iter::once((self.sram_start..self.sram_end(), "SRAM")).chain(ccm)
    }

    /// The data memory that holds an address, I/O aside.
    pub fn data_memory_at(&self, address: u32) -> Option<Range<u32>> {
        self.data_memories().map(|(memory, _)| memory).find(|memory| memory.contains(&address))
    }

    /// The most SRAM that the model can give it.
    pub fn max_sram_bytes(&self) -> u32 {
        self.avr.map_or(1024 * 1024, avr::Device::max_sram_bytes)
    }

    /// The address to which calls from outside the firmware return: the last word of flash.
    pub fn return_address(&self) -> u32 {
        self.flash_start + self.flash_bytes - 2
    }

    /// The stack bytes that a call instruction takes.
    pub fn call_bytes(&self) -> u32 {
        self.avr.map_or(0, avr::Device::pc_bytes)
    }

    /// The name of its own source of noise, if that is modelled.
    pub fn noise_source(&self) -> Option<&'static str> {
        let kinds = [avr::PeripheralKind::Adc, avr::PeripheralKind::MegaAdc];
        self.avr.map_or(Some("rng"), |part| {
            kinds.into_iter().any(|kind| part.has_peripheral(kind)).then_some("adc")
        })
    }

    /// An I/O register's name, or else its address.
    pub fn describe_register(&self, address: u32) -> String {
        self.avr.map_or_else(|| format!("{address:#010x}"), |part| part.describe_register(address))
    }

    /// Why its cycle counts are not exact, if they are not.
    pub fn estimate(&self) -> Option<&'static str> {
        self.avr
            .is_none()
            .then_some("Cortex-M4 cycles are an estimate, from the manual's table at zero wait states")
    }
}
