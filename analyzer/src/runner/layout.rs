//! Giving each entry an address: in SRAM after the static data, or in flash after the program.

use avrct_sim::avr::Machine;
use avrct_sim::firmware::Firmware;
use avrct_sim::{Space, Target};

use super::entries::{Entry, POINTER_BYTES};
use crate::scenario::Scenario;
use crate::text::thousands;
use crate::{Error, Result};

/// How deep structs may nest. A struct that holds itself also ends here.
const MAX_NESTING: usize = 16;
/// LPM and 16-bit pointers reach this far into flash.
const NEAR_FLASH_BYTES: u32 = 0x1_0000;

/// Places the entries, and gives the data address after the last of them.
pub(super) fn place(
    scenario: &Scenario,
    firmware: &Firmware,
    machine: &mut Machine,
    entries: &mut [Entry],
) -> Result<u32> {
    let refuse = |index: usize, problem: String| -> Error {
        let (name, _) = scenario.keys.data.get_index(index).expect("entries follow the scenario's keys");
        scenario.source.error(name, format!("`{name}` {problem}"))
    };
    let mut is_member = vec![false; entries.len()];
    let members: Vec<_> = entries
        .iter()
        .flat_map(Entry::fields)
        .filter(|field| !field.pointer)
        .map(|field| field.entry)
        .collect();
    for member in members {
        if std::mem::replace(&mut is_member[member], true) || !entries[member].needs_room {
            return Err(refuse(
                member,
                "would be in two places: a field is in one struct only, and has no `symbol`".into(),
            ));
        }
        entries[member].needs_room = false;
    }
    for index in 0..entries.len() {
        let too_deep =
            || refuse(index, format!("holds itself, or nests structs more than {MAX_NESTING} deep"));
        entries[index].size = size_of(entries, index, MAX_NESTING).ok_or_else(too_deep)?;
    }

    let device = *machine.device();
    let heap = Heap::find(firmware, machine);
    let static_end = firmware.static_data.iter().map(|range| range.end).max().unwrap_or(device.sram_start);
    let mut next_data = static_end.max(heap.map_or(0, |heap| heap.end));
    let mut next_flash = (firmware.image.len() as u32).next_multiple_of(2);
    for index in (0..entries.len()).filter(|&index| !is_member[index]) {
        let Entry { space, size, needs_room, mut address, .. } = entries[index];
        let (next, memory, name) = match space {
            Space::Data if needs_room => (&mut next_data, device.sram_start..machine.sp(), "SRAM"),
            Space::Data => (&mut next_data, device.sram_start..device.sram_end(), "SRAM"),
            Space::Flash if needs_room => (
                &mut next_flash,
                0..NEAR_FLASH_BYTES.min(machine.return_address()),
                "the first 64 KB of flash",
            ),
            Space::Flash => (&mut next_flash, 0..machine.return_address(), "flash"),
        };
        if needs_room {
            address = *next;
            *next = next.saturating_add(size as u32);
        }
        if address < memory.start || address as usize + size > memory.end as usize {
            let free = if memory.contains(&address) { memory.end - address } else { 0 };
            let error = refuse(
                index,
                format!(
                    "does not fit in {name}: it has {} bytes, and {} are free",
                    thousands(size as u64),
                    thousands(free)
                ),
            );
            return Err(error.help(
                (space == Space::Data)
                    .then(|| "set `ram` to try the code with more SRAM than the part has".to_owned()),
            ));
        }
        assign(entries, index, space, address);
    }
    if let Some(heap) = heap {
        machine.write(Space::Data, heap.variable, &(next_data as u16).to_le_bytes());
    }
    machine.limit_stack(next_data);
    Ok(next_data)
}

fn size_of(entries: &[Entry], index: usize, depth: usize) -> Option<usize> {
    let entry = &entries[index];
    if !matches!(entry.contents, super::Contents::Struct(_)) {
        return Some(entry.size);
    }
    let depth = depth.checked_sub(1)?;
    let sizes = entry
        .fields()
        .iter()
        .map(|field| if field.pointer { Some(POINTER_BYTES) } else { size_of(entries, field.entry, depth) });
    sizes.sum()
}

fn assign(entries: &mut [Entry], index: usize, space: Space, address: u32) {
    (entries[index].space, entries[index].address) = (space, address);
    let mut next = address;
    for field in entries[index].fields().to_vec() {
        if !field.pointer {
            assign(entries, field.entry, space, next);
        }
        next += if field.pointer { POINTER_BYTES } else { entries[field.entry].size } as u32;
    }
}

/// avr-libc's heap also starts after the static data, so it has to be moved past the entries.
#[derive(Clone, Copy)]
struct Heap {
    /// The variable that says where `malloc` takes fresh memory.
    variable: u32,
    /// Its value.
    end: u32,
}

impl Heap {
    fn find(firmware: &Firmware, machine: &Machine) -> Option<Self> {
        let sram = machine.device().sram_start..machine.device().sram_end() - 1;
        ["__brkval", "__malloc_heap_start"].into_iter().find_map(|name| {
            let symbol = firmware
                .symbols_named(name)
                .find(|symbol| symbol.space == Space::Data && sram.contains(&symbol.address))?;
            let end = u16::from_le_bytes(*machine.read(Space::Data, symbol.address, 2).first_chunk()?).into();
            sram.contains(&end).then_some(Self { variable: symbol.address, end })
        })
    }
}
