//! The records of `devices.toml`. Only the sections of a device that is used are parsed.

use std::collections::BTreeMap;
use std::sync::{LazyLock, OnceLock};

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::map::IoMap;
use super::{Controller, Core, Device, Feature};

const TABLE: &str = include_str!("devices.toml");

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct DeviceRecord {
    core: Core,
    clock_hz: u32,
    features: Vec<Feature>,
    flash: MemoryRecord,
    sram: MemoryRecord,
    eeprom: MemoryRecord,
    interrupts: InterruptRecord,
    io: IoRecord,
    signature: [u8; 3],
}

#[derive(Deserialize)]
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
    /// The section with its peripherals.
    peripherals: String,
    /// The section of `register_names.txt`.
    names: String,
}

#[derive(Deserialize)]
struct PeripheralList {
    list: Vec<PeripheralRecord>,
}

/// One peripheral of a device. Where two overlap, the later has the address.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PeripheralRecord {
    /// Which model it has.
    pub kind: PeripheralKind,
    /// Its name in the data sheet.
    pub name: String,
    /// Which of its kind it is.
    #[serde(default)]
    pub number: u8,
    /// The address of the registers that lie at the model's own offsets.
    #[serde(default)]
    pub base: u32,
    /// How many such registers it has.
    #[serde(default)]
    pub bytes: u8,
    /// The addresses of other registers, by the model's names for them.
    #[serde(default)]
    pub at: BTreeMap<String, u32>,
    /// Its vectors, in the model's order. 0 stands for one that it lacks.
    #[serde(default)]
    pub vectors: Vec<u8>,
    /// The channels of an event system.
    #[serde(default)]
    pub channels: u8,
    /// Whether its bits lie and act as on the ATmega128.
    #[serde(default)]
    pub legacy: bool,
}

/// The models of peripherals. Those without `Mega` are the XMEGA's, or common to all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[expect(missing_docs, reason = "`Register` and `Unit` describe each")]
#[rustfmt::skip]
pub enum PeripheralKind {
    Scratch, Protection, Ramp, Sleep, Power, Pmic, Aes, Clock, Reset, Signature, Events, Nvm, Adc,
    Port, VirtualPorts, Timer, Usart, MegaPort, MegaTimer, MegaUsart, MegaEeprom,
}

/// A section of the table, and the device that it has been parsed into.
pub(super) struct Section {
    pub name: &'static str,
    text: &'static str,
    device: OnceLock<Device>,
}

/// The name and text of each section of one kind.
fn sections(kind: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
    TABLE
        .split("\n[")
        .filter_map(move |section| section.strip_prefix(kind)?.strip_prefix('.')?.split_once(']'))
}

fn parse<T: DeserializeOwned>(text: &str) -> T {
    toml::from_str(text).expect("a test parses the whole table")
}

pub(super) static DEVICES: LazyLock<Vec<Section>> = LazyLock::new(|| {
    sections("device").map(|(name, text)| Section { name, text, device: OnceLock::new() }).collect()
});

impl Section {
    pub fn device(&self) -> &Device {
        self.device.get_or_init(|| {
            let DeviceRecord { core, clock_hz, features, flash, sram, eeprom, interrupts, io, signature } =
                parse(self.text);
            let list = sections("peripherals").find(|(name, _)| *name == io.peripherals).unwrap_or_default();
            let map = IoMap::new(io.names, io.end, parse::<PeripheralList>(list.1).list);
            Device {
                name: self.name,
                core,
                clock_hz,
                flash_bytes: flash.bytes,
                boot_bytes: flash.boot_bytes,
                sram_start: sram.start.unwrap_or(io.end),
                sram_bytes: sram.bytes,
                eeprom_start: eeprom.start,
                eeprom_bytes: eeprom.bytes,
                controller: interrupts.controller,
                vectors: interrupts.vectors,
                vector_bytes: interrupts.vector_bytes,
                wide_data: features.contains(&Feature::WideData),
                signature,
                features: features.into_iter().fold(0, |bits, feature| bits | 1 << feature as u32),
                io_base: io.start,
                io: Box::leak(Box::new(map)),
            }
        })
    }
}
