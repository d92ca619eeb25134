//! Giving each entry an address: in SRAM after the static data, or in flash after the program.

use avrct_sim::firmware::Firmware;
use avrct_sim::{Architecture, Chip, Device, Space, Target};

use super::entries::{Contents, Entry};
use super::firmware::static_end;
use crate::base::text::thousands;
use crate::scenario::Scenario;
use crate::{Error, Result};

/// How deep structs may nest. A struct that holds itself also ends here.
const MAX_NESTING: usize = 16;
/// 16-bit pointers reach this far into flash.
const NEAR_FLASH_BYTES: u32 = 0x1_0000;

/// Places the entries, and gives the data address after the last of them.
pub(super) fn place(
    scenario: &Scenario,
    firmware: &Firmware,
    device: &Device,
    machine: &mut Chip,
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
        measure(firmware.architecture, entries, index, MAX_NESTING).ok_or_else(too_deep)?;
    }

    let heap = Heap::find(firmware, device, machine);
    let mut next_data = static_end(firmware, device).max(heap.map_or(0, |heap| heap.end));
    // newlib's heap grows from the end of the static data and cannot be moved, so it is left room.
    if firmware.symbols_named("_sbrk").next().is_some() {
        next_data = next_data.max(next_data.midpoint(device.sram_end()));
    }
    let mut next_flash = firmware.image_end().next_multiple_of(2);
    let (flash, pointer_bytes) =
        (device.flash_start..device.return_address(), firmware.architecture.pointer_bytes());
    for index in (0..entries.len()).filter(|&index| !is_member[index]) {
        let Entry { space, size, needs_room, mut address, .. } = entries[index];
        let (next, memory, name) = match space {
            Space::Data if needs_room => {
                (&mut next_data, device.sram_start..machine.sp().min(device.sram_end()), "SRAM")
            }
            Space::Data => {
                let holder = device.data_memories().find(|(memory, _)| memory.contains(&address));
                let (memory, name) = holder.unwrap_or((device.sram_start..device.sram_end(), "SRAM"));
                (&mut next_data, memory, name)
            }
            Space::Flash if needs_room && pointer_bytes == 2 => {
                (&mut next_flash, 0..NEAR_FLASH_BYTES.min(flash.end), "the first 64 KB of flash")
            }
            Space::Flash => (&mut next_flash, flash.clone(), "flash"),
        };
        if needs_room {
            // As `malloc` aligns, since code may read a byte array by words.
            address = next.next_multiple_of(firmware.architecture.alignment(8) as u32);
            *next = address.saturating_add(size as u32);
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
                (space == Space::Data && device.sram_bytes < device.max_sram_bytes())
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

/// Sets an entry's alignment, and a struct's size and offsets.
fn measure(architecture: Architecture, entries: &mut [Entry], index: usize, depth: usize) -> Option<()> {
    entries[index].alignment = architecture.alignment(entries[index].element.size);
    if !matches!(entries[index].contents, Contents::Struct(_)) {
        return Some(());
    }
    let depth = depth.checked_sub(1)?;
    let (mut fields, mut end, mut strictest) = (entries[index].fields().to_vec(), 0usize, 1);
    for field in &mut fields {
        let (size, alignment) = if field.pointer {
            (architecture.pointer_bytes(), architecture.alignment(architecture.pointer_bytes()))
        } else {
            measure(architecture, entries, field.entry, depth)?;
            (entries[field.entry].size, entries[field.entry].alignment)
        };
        let offset = end.next_multiple_of(alignment);
        (field.offset, end, strictest) = (offset as u32, offset + size, strictest.max(alignment));
    }
    let entry = &mut entries[index];
    (entry.size, entry.alignment) = (end.next_multiple_of(strictest), strictest);
    entry.contents = Contents::Struct(fields);
    Some(())
}

fn assign(entries: &mut [Entry], index: usize, space: Space, address: u32) {
    (entries[index].space, entries[index].address) = (space, address);
    for field in entries[index].fields().to_vec().into_iter().filter(|field| !field.pointer) {
        assign(entries, field.entry, space, address + field.offset);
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
    fn find(firmware: &Firmware, device: &Device, machine: &Chip) -> Option<Self> {
        let sram =
            (firmware.architecture.pointer_bytes() == 2).then(|| device.sram_start..device.sram_end() - 1)?;
        ["__brkval", "__malloc_heap_start"].into_iter().find_map(|name| {
            let symbol = firmware
                .symbols_named(name)
                .find(|symbol| symbol.space == Space::Data && sram.contains(&symbol.address))?;
            let end = u16::from_le_bytes(*machine.read(Space::Data, symbol.address, 2).first_chunk()?).into();
            sram.contains(&end).then_some(Self { variable: symbol.address, end })
        })
    }
}
