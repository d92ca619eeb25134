//! The records of the generated tables. Only the sections of a device that is used are parsed.

use std::collections::{BTreeMap, HashMap};
use std::sync::{LazyLock, OnceLock};

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::map::IoMap;
use super::{Controller, Core, Device, Feature};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct DeviceRecord {
    core: Core,
    clock_hz: u32,
    features: Vec<Feature>,
    flash: MemoryRecord,
    /// Where flash shows in the data space.
    #[serde(default)]
    flash_window: MemoryRecord,
    sram: MemoryRecord,
    eeprom: MemoryRecord,
    interrupts: InterruptRecord,
    io: IoRecord,
    signature: [u8; 3],
    #[serde(default)]
    is_new_to_clang: bool,
    /// Sections of `peripherals.toml`.
    peripherals: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct MemoryRecord {
    /// Its first address in the data space, if it is mapped there.
    start: Option<u32>,
    bytes: u32,
    /// The size of the largest boot section, at the end of flash.
    #[serde(default)]
    boot_bytes: u32,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct InterruptRecord {
    controller: Controller,
    vectors: u32,
    vector_bytes: u32,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct IoRecord {
    start: u32,
    end: u32,
    /// A section of `register_names.txt`.
    names: String,
}

/// One peripheral of a device. Where two overlap, the later has the address.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PeripheralRecord {
    /// Which model it has.
    pub kind: PeripheralKind,
    /// Its name in the data sheet.
    #[serde(skip)]
    pub name: &'static str,
    /// Which of its kind it is.
    #[serde(default)]
    pub number: u8,
    /// The address of the registers that lie at the model's own offsets.
    #[serde(default)]
    pub base: u32,
    /// How many such registers it has.
    #[serde(default)]
    pub bytes: u8,
    /// The addresses of other registers, by their names without the peripheral's number.
    #[serde(default)]
    pub at: BTreeMap<String, u32>,
    /// Its bits in registers that it may share with other peripherals, named likewise.
    #[serde(default)]
    pub bits: BTreeMap<String, Bit>,
    /// Its vectors, in the model's order. 0 stands for one that it lacks.
    #[serde(default)]
    pub vectors: Vec<u8>,
    /// The channels of an event system, or the bytes in a page of EEPROM.
    #[serde(default)]
    pub count: u8,
    /// The pins that it watches, as in `D2`.
    #[serde(default)]
    pub pins: Vec<String>,
    /// Which form of its model it has.
    #[serde(default)]
    pub style: Style,
}

impl PeripheralRecord {
    /// One of its bits. If it lacks that, one that no access meets.
    pub fn bit(&self, name: &str) -> Bit {
        self.bits.get(name).copied().unwrap_or_default()
    }

    /// One of its vectors, or 0.
    pub fn vector(&self, index: usize) -> u8 {
        self.vectors.get(index).copied().unwrap_or(0)
    }
}

/// One bit of an I/O register: the data address, and the mask.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub struct Bit(pub u16, pub u8);

/// The models of peripherals. Those named neither `Mega` nor `Xt` are one family's alone, or common to several.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[expect(missing_docs, reason = "`Register` and `Unit` describe each")]
#[rustfmt::skip]
pub enum PeripheralKind {
    Scratch, Protection, Sleep, Signature,
    // The XMEGA's.
    Ramp, Power, Pmic, Aes, Clock, Reset, Events, Nvm, Adc, Port, VirtualPorts, Timer, Usart,
    // Those of the ATmega and the ATtiny.
    MegaPort, MegaTimer, MegaUsart, MegaEeprom, MegaAdc, MegaClock, MegaReset, MegaWatchdog, MegaVectors,
    Spi, Twi, ExternalInterrupt, PinChange,
    // Those of the AVRxt parts.
    Cpuint, XtClock, XtReset, XtWatchdog, XtNvm, XtPort, XtUsart, Tca, Tcb,
}

/// How a peripheral departs from the usual form of its kind. Each model says what that means for it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Style {
    /// The usual form.
    #[default]
    Usual,
    /// An earlier form.
    Legacy,
    /// A timer that could run from a watch crystal, and so has a prescaler of its own.
    Asynchronous,
    /// A timer of ten bits, as Timer4 of the ATmega32U4 is.
    HighSpeed,
    /// Timer1 of the ATtiny85.
    Tiny,
    /// The form of the XMEGA E.
    XmegaE,
    /// An NVM controller that has its EEPROM's busy flag in bit 0.
    SwappedStatus,
}

/// A section of a table, and what it has been parsed into.
pub(super) struct Section<T> {
    pub name: &'static str,
    text: &'static str,
    parsed: OnceLock<T>,
}

/// The name and text of each section.
pub(super) fn sections(table: &'static str) -> impl Iterator<Item = (&'static str, &'static str)> {
    table.split("\n[").skip(1).filter_map(|section| section.split_once(']'))
}

fn unparsed<T>(table: &'static str) -> impl Iterator<Item = Section<T>> {
    sections(table).map(|(name, text)| Section { name, text, parsed: OnceLock::new() })
}

fn parse<T: DeserializeOwned>(text: &str) -> T {
    toml::from_str(text).expect("a test parses the whole table")
}

pub(super) static DEVICES: LazyLock<Vec<Section<Device>>> =
    LazyLock::new(|| unparsed(include_str!("devices.toml")).collect());

static PERIPHERALS: LazyLock<HashMap<&str, Section<PeripheralRecord>>> = LazyLock::new(|| {
    unparsed(include_str!("peripherals.toml")).map(|section| (section.name, section)).collect()
});

fn peripheral(name: &str) -> &'static PeripheralRecord {
    let section = &PERIPHERALS[name];
    let name = section.name.split('-').next().unwrap_or_default();
    section.parsed.get_or_init(|| PeripheralRecord { name, ..parse(section.text) })
}

impl Section<Device> {
    pub fn device(&self) -> &Device {
        self.parsed.get_or_init(|| {
            let record: DeviceRecord = parse(self.text);
            let DeviceRecord { features, flash, flash_window, sram, eeprom, interrupts, io, .. } = record;
            let peripherals = record.peripherals.iter().map(|name| peripheral(name)).collect();
            Device {
                name: self.name,
                core: record.core,
                clock_hz: record.clock_hz,
                stated_hz: None,
                flash_bytes: flash.bytes,
                boot_bytes: flash.boot_bytes,
                window_start: flash_window.start.unwrap_or(0),
                window_bytes: flash_window.bytes,
                sram_start: sram.start.unwrap_or(io.end),
                sram_bytes: sram.bytes,
                eeprom_start: eeprom.start,
                eeprom_bytes: eeprom.bytes,
                controller: interrupts.controller,
                vectors: interrupts.vectors,
                vector_bytes: interrupts.vector_bytes,
                wide_data: features.contains(&Feature::WideData),
                signature: record.signature,
                is_new_to_clang: record.is_new_to_clang,
                features: features.into_iter().fold(0, |bits, feature| bits | 1 << feature as u32),
                io_base: io.start,
                io: Box::leak(Box::new(IoMap::new(io.names, io.end, peripherals))),
            }
        })
    }
}
