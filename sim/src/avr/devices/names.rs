//! What each I/O register is called.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::Device;
use super::record::sections;

/// The name at an address within a section of the table.
fn name_in(section: &str, address: u32) -> Option<String> {
    static SECTIONS: LazyLock<HashMap<&str, &str>> =
        LazyLock::new(|| sections(include_str!("register_names.txt")).collect());
    SECTIONS.get(section)?.lines().rev().find_map(|line| {
        let mut words = line.split(' ');
        let offset = address.checked_sub(u32::from_str_radix(words.next()?, 16).ok()?)?;
        match words.clone().next()? {
            prefix if prefix.ends_with('_') => Some(prefix.to_owned() + &name_in(words.nth(1)?, offset)?),
            _ => words.nth(offset as usize).map(str::to_owned),
        }
    })
}

impl Device {
    /// The vendor's name for the I/O register at a data address.
    pub fn register_name(&self, address: u32) -> Option<String> {
        (address < self.io_end()).then(|| name_in(&self.io.names, address))?
    }

    /// An I/O register as messages name it.
    pub fn describe_register(&self, address: u32) -> String {
        self.register_name(address)
            .map_or(format!("{address:#06x}"), |name| format!("{name} ({address:#06x})"))
    }
}
