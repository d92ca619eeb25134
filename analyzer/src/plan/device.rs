//! Which device a scenario means, and what it changes of that.

use std::cmp::Reverse;
use std::ops::RangeInclusive;

use avrct_sim::Device;
use avrct_sim::firmware::Firmware;

use super::Overrides;
use crate::base::text::{quoted_list, thousands};
use crate::scenario::Scenario;
use crate::{Error, Result};

/// The clocks that a user may give.
pub const CLOCK_HZ: RangeInclusive<u32> = 1_000..=1_000_000_000;

/// The device that was asked for, or else the one that the firmware names.
pub(crate) fn choose_device(
    stated: Option<Device>,
    firmware: &Firmware,
    refuse: &dyn Fn(&dyn std::fmt::Display) -> Error,
    advice: &str,
) -> Result<Device> {
    match (stated, &firmware.device_name) {
        (Some(device), _) => Ok(device),
        (None, Some(name)) => Device::named(name).ok_or_else(|| match Device::refusal(name) {
            Some(reason) => {
                refuse(&format!("it was built for the {name}, which is not supported: it {reason}"))
            }
            None => refuse(&format!("it was built for the {name}, which is not supported"))
                .help(format!("--device may name a sibling: {}", siblings(name))),
        }),
        (None, None) => Err(refuse(&"it does not name its device").help(advice.to_owned())),
    }
}

pub(crate) fn find_device(name: &str) -> Result<Device> {
    let device = Device::named(name).ok_or_else(|| match Device::refusal(name) {
        Some(reason) => Error::input(format!("the {name} is not supported: it {reason}")),
        None => Error::input(format!("unknown device `{name}`")).help(siblings(name)),
    })?;
    match device.architecture().missing_feature() {
        Some((feature, advice)) => {
            Err(Error::input(format!("`{name}` needs the feature `{feature}`, which this avrct lacks"))
                .help(advice.to_owned()))
        }
        None => Ok(device),
    }
}

/// Advice on a name that is no device's: the nearest parts of the family that it seems to mean.
fn siblings(name: &str) -> String {
    const SHOWN: usize = 3;
    const LIST: &str = "`avrct list --devices` shows them all";
    let name: String = name.to_lowercase().chars().take(40).collect();
    let letters = |name: &str| {
        name.split(|letter: char| letter.is_ascii_digit()).next().unwrap_or_default().replace("at", "")
    };
    let shared = |known: &str| known.bytes().zip(name.bytes()).take_while(|(a, b)| a == b).count();
    // A slip in the letters must not make an ATmega of an ATxmega, so the family is settled first.
    let key = |known: &str| {
        (strsim::osa_distance(&letters(&name), &letters(known)), strsim::osa_distance(&name, known))
    };
    let mut names: Vec<_> = Device::names().filter(|known| key(known).0 <= 2).collect();
    names.sort_by_cached_key(|known| (key(known), Reverse(shared(known))));
    names.truncate(SHOWN);
    match &names[..] {
        [] => LIST.to_owned(),
        [first, others @ ..] => {
            let others = others.iter().copied().filter(|other| letters(other) == letters(first));
            let others = Some(quoted_list(others))
                .filter(|list| !list.is_empty())
                .map(|list| format!(" Near it are {list};"));
            format!("did you mean `{first}`?{} {LIST}", others.unwrap_or_default())
        }
    }
}

pub(super) fn set_clock(scenario: &Scenario, overrides: &Overrides, device: Device) -> Result<Device> {
    let clock = scenario.keys.clock.as_ref();
    if let Some(clock) = clock.filter(|clock| !CLOCK_HZ.contains(clock.get_ref())) {
        let [least, most] = [*CLOCK_HZ.start(), *CLOCK_HZ.end()].map(thousands);
        return Err(scenario.source.error(clock, format!("`clock` is in Hz, from {least} to {most}")));
    }
    Ok(overrides.clock_hz.or(clock.map(|clock| *clock.get_ref())).map_or(device, |hz| device.with_clock(hz)))
}

pub(super) fn resize(scenario: &Scenario, device: Device) -> Result<Device> {
    const LEAST: u32 = 64;
    let Some(ram) = &scenario.keys.ram else { return Ok(device) };
    let most = device.max_sram_bytes();
    if !(LEAST..=most).contains(ram.get_ref()) {
        return Err(scenario
            .source
            .error(ram, format!("`ram` must be from {LEAST} to {most} on the {}", device.name)));
    }
    Ok(device.with_sram(*ram.get_ref()))
}
