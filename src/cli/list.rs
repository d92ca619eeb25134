//! `list`: the built-in scenarios and the devices.

use std::path::Path;

use avrct_analyzer::Result;
use avrct_analyzer::base::text::thousands;
use avrct_analyzer::model::SCHEMA;
use avrct_analyzer::scenario::Scenario;
use avrct_sim::Device;
use serde_json::json;

use avrct::builtin;
use avrct::render::table::{Align, Table};

struct Listed {
    name: &'static str,
    description: String,
    variants: Vec<String>,
}

pub fn run(json: bool) -> Result<()> {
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
    let devices = Device::all().map(|device| {
        json!({ "name": device.name, "core": device.core(), "flash_bytes": device.flash_bytes, "ram_bytes": device.sram_bytes, "clock_hz": device.clock_hz,
                "available": device.architecture().is_built_in() })
    });
    avrct::render::json(
        &json!({ "schema": SCHEMA, "passed": true, "scenarios": scenarios.collect::<Vec<_>>(), "devices": devices.collect::<Vec<_>>() }),
    )
}

fn as_text(scenarios: &[Listed]) -> String {
    use Align::{Left, Right};
    let mut first = Table::new(&[("Scenario", Left), ("Description and variants", Left)]);
    for listed in scenarios {
        first.row([listed.name.to_owned(), listed.description.clone()]);
        if !listed.variants.is_empty() {
            first.row([String::new(), format!("  {}", listed.variants.join(", "))]);
        }
    }
    let mut second = Table::new(&[
        ("Device", Left),
        ("Core", Left),
        ("Flash", Right),
        ("SRAM", Right),
        ("Clock", Right),
        ("AES engine", Left),
    ]);
    for device in Device::all() {
        second.row([
            device.name.to_owned(),
            device.core().to_owned(),
            thousands(device.flash_bytes),
            thousands(device.sram_bytes),
            format!("{} MHz", device.clock_hz / 1_000_000),
            if device.avr().is_some_and(|part| part.has_peripheral(avrct_sim::avr::PeripheralKind::Aes)) {
                "yes"
            } else {
                "no"
            }
            .to_owned(),
        ]);
    }
    let note = |device: Device| {
        let (_, advice) = device.architecture().missing_feature()?;
        Some(format!("\nFor the {} and its scenarios, {advice}\n", device.name))
    };
    let notes: String = Device::all().filter_map(note).collect();
    format!("{first}\n{second}{notes}")
}
