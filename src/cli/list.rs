//! `list`: the built-in scenarios and the devices.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::Path;

use avrct::builtin;
use avrct::render::table::Align::{Left, Right};
use avrct::render::table::Table;
use avrct_analyzer::base::text::thousands;
use avrct_analyzer::model::SCHEMA;
use avrct_analyzer::scenario::Scenario;
use avrct_analyzer::{Error, Result};
use avrct_sim::{Device, avr};
use indexmap::IndexMap;
use serde_json::{Value, json};

struct Listed {
    name: &'static str,
    description: String,
    variants: Vec<String>,
}

/// With a pattern, only the devices that match it.
pub fn run(pattern: Option<&str>, json: bool) -> Result<()> {
    if let Some(pattern) = pattern {
        let devices: Vec<_> = Device::all().filter(|device| matches(pattern, device)).collect();
        if devices.is_empty() {
            let reason = avr::Device::refusal(pattern).map(|reason| format!(": that part {reason}"));
            return Err(Error::input(format!("no device matches `{pattern}`{}", reason.unwrap_or_default())));
        }
        let listed = json!({ "schema": SCHEMA, "passed": true, "devices": devices_as_json(&devices) });
        return crate::cli::print(&if json { avrct::render::json(&listed) } else { device_table(&devices) });
    }
    let scenarios = builtin::all().into_iter().map(|(name, text)| {
        let variants = Scenario::parse(name, name, Path::new("."), text)?;
        let description = variants[0].source.description.clone().unwrap_or_default();
        Ok(Listed {
            name,
            description,
            variants: variants.into_iter().filter_map(|scenario| scenario.variant).collect(),
        })
    });
    let scenarios = scenarios.collect::<Result<Vec<_>>>()?;
    crate::cli::print(&if json { as_json(&scenarios) } else { as_text(&scenarios) })
}

fn as_json(scenarios: &[Listed]) -> String {
    let scenarios = scenarios.iter().map(|listed| json!({ "name": listed.name, "description": listed.description, "variants": listed.variants }));
    let devices = devices_as_json(&Vec::from_iter(Device::all()));
    avrct::render::json(
        &json!({ "schema": SCHEMA, "passed": true, "scenarios": scenarios.collect::<Vec<_>>(), "devices": devices }),
    )
}

fn matches(pattern: &str, device: &Device) -> bool {
    let pattern = pattern.to_lowercase();
    [device.name, &device.core().to_lowercase()].into_iter().any(|text| {
        pattern.split('*').try_fold(text, |rest, piece| Some(rest.split_once(piece)?.1)).is_some()
    })
}

fn devices_as_json(devices: &[Device]) -> Value {
    let describe = |device: &Device| {
        json!({
            "name": device.name, "core": device.core(), "flash_bytes": device.flash_bytes, "ram_bytes": device.sram_bytes,
            "clock_hz": device.clock_hz, "available": device.architecture().is_built_in(), "family": family(device),
            "eeprom_bytes": device.avr().map_or(0, |part| part.eeprom_bytes),
        })
    };
    devices.iter().map(describe).collect()
}

fn family(device: &Device) -> &'static str {
    let letters = device.name.split(|letter: char| letter.is_ascii_digit()).next().unwrap_or_default();
    match (letters, device.core() == "AVRxt") {
        ("atmega", false) => "ATmega",
        ("atmega", true) => "megaAVR 0",
        ("attiny", false) => "ATtiny",
        ("attiny", true) => "tinyAVR 0, 1 and 2",
        ("atxmega", _) => "XMEGA",
        ("avr", _) => "AVR Dx and Ex",
        ("stm", _) => "STM32",
        _ => "AT90 and ATA",
    }
}

fn family_table() -> Table {
    let mut families = IndexMap::<_, Vec<_>>::new();
    Device::all().for_each(|device| families.entry(family(&device)).or_default().push(device));
    let mut table = Table::new(&[("Family", Left), ("Devices", Right), ("Core", Left), ("Most SRAM", Left)]);
    for (name, devices) in families {
        let cores: BTreeSet<_> = devices.iter().map(Device::core).collect();
        let largest = devices.iter().min_by_key(|device| Reverse(device.sram_bytes));
        let largest =
            largest.map(|device| format!("{} B in the {}", thousands(device.sram_bytes), device.name));
        table.row([
            name.to_owned(),
            devices.len().to_string(),
            Vec::from_iter(cores).join(", "),
            largest.unwrap_or_default(),
        ]);
    }
    table
}

fn as_text(scenarios: &[Listed]) -> String {
    let mut first = Table::new(&[("Scenario", Left), ("Description and variants", Left)]);
    for listed in scenarios {
        first.row([listed.name.to_owned(), listed.description.clone()]);
        if !listed.variants.is_empty() {
            first.row([String::new(), format!("  {}", listed.variants.join(", "))]);
        }
    }
    format!(
        "{first}\n{}\n`avrct list --devices [PATTERN]` lists the devices.\n{}",
        family_table(),
        missing_features(Device::all())
    )
}

fn device_table(devices: &[Device]) -> String {
    let mut table = Table::new(&[
        ("Device", Left),
        ("Core", Left),
        ("Flash", Right),
        ("SRAM", Right),
        ("Clock", Right),
        ("AES engine", Left),
    ]);
    for device in devices {
        table.row([
            device.name.to_owned(),
            device.core().to_owned(),
            thousands(device.flash_bytes),
            thousands(device.sram_bytes),
            avrct::render::frequency(device.clock_hz),
            if device.avr().is_some_and(|part| part.has_peripheral(avr::PeripheralKind::Aes)) {
                "yes"
            } else {
                "no"
            }
            .to_owned(),
        ]);
    }
    format!("{table}{}", missing_features(devices.iter().copied()))
}

fn missing_features(devices: impl Iterator<Item = Device>) -> String {
    let note = |device: Device| {
        let (_, advice) = device.architecture().missing_feature()?;
        Some(format!("\nFor the {} and its scenarios, {advice}\n", device.name))
    };
    devices.filter_map(note).collect()
}
