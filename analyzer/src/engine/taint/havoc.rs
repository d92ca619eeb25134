//! Havoc: what a step that was not proved leaves to the next.
//! Other secrets may have led it down arms that
//! this run never saw, so all that its code could write becomes secret.

use std::ops::Range;

use avrct_sim::firmware::{Symbol, SymbolKind};
use avrct_sim::{Device, Space};

use super::cell::Cell;
use super::tracker::{Shadowed, TaintArch, Tracker};
use crate::engine::Origin;
use crate::plan::{Entry, Passed, Plan, Step};

/// Where a step's code can store, beside its stack and the addresses that it spells out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stores {
    /// In the entries that it was given.
    InArguments,
    Anywhere,
}

/// How compilers name the constants that they make: switch tables, initializers and virtual tables.
const GENERATED_CONSTANTS: [&str; 3] = ["CSWTCH.", "C.", "_ZTV"];

fn addresses(entry: &Entry) -> Range<u32> {
    entry.address..entry.address + entry.size as u32
}

/// The entries that a step can get to from its arguments.
pub(super) fn passed_entries(plan: &Plan, step: &Step) -> indexmap::IndexSet<usize> {
    let pointed_to = |argument: &Passed| match *argument {
        Passed::Pointer { entry, .. } => vec![entry],
        Passed::Contents(entry) => plan.entries[entry]
            .fields()
            .iter()
            .filter(|field| field.pointer)
            .map(|field| field.entry)
            .collect(),
        _ => Vec::new(),
    };
    let mut passed: indexmap::IndexSet<usize> = step.arguments.iter().flat_map(pointed_to).collect();
    let mut next = 0;
    while let Some(&entry) = passed.get_index(next) {
        passed.extend(plan.entries[entry].fields().iter().map(|field| field.entry));
        next += 1;
    }
    passed
}

/// The object of the firmware, or else the outermost entry, that holds a data address.
pub(super) fn object_at(plan: &Plan, address: u32) -> Option<Range<u32>> {
    let symbols = plan.firmware.symbols.iter().filter(|symbol| symbol.space == Space::Data);
    let entries = plan.entries.iter().filter(|entry| entry.space == Space::Data).map(addresses);
    let objects = symbols.map(|symbol| symbol.address..symbol.address + symbol.size).chain(entries);
    objects.filter(|object| object.contains(&address)).max_by_key(ExactSizeIterator::len)
}

/// The constants in SRAM: objects that are declared `const`, and literals, which have no symbol.
pub(super) fn constants(plan: &Plan) -> Vec<Range<u32>> {
    let firmware = &plan.firmware;
    let bound = |name| firmware.symbols_named(name).next().map(|symbol| symbol.address);
    let Some((start, end)) =
        bound("__data_start").zip(bound("__data_end")).filter(|_| plan.device.avr().is_some())
    else {
        return Vec::new();
    };
    let is_object = |symbol: &&Symbol| {
        let is_linker_label = symbol.kind == SymbolKind::Label && symbol.name.starts_with("__data_");
        symbol.space == Space::Data && (start..end).contains(&symbol.address) && !is_linker_label
    };
    let mut objects: Vec<_> = firmware.symbols.iter().filter(is_object).collect();
    objects.sort_by_key(|symbol| symbol.address);
    // Without its local symbols, a file's static variables would look like literals.
    let has_literals = firmware.symbols.iter().any(|symbol| !symbol.global);
    let mut is_constant = vec![has_literals; end.saturating_sub(start) as usize];
    let is_declared = |symbol: &Symbol| {
        firmware.debug.is_constant(symbol)
            || GENERATED_CONSTANTS.iter().any(|name| symbol.name.starts_with(name))
    };
    // Where a constant and a variable overlap, the variable decides.
    for wanted in [true, false] {
        for symbol in objects.iter().filter(|symbol| is_declared(symbol) == wanted) {
            let next = || objects.iter().map(|other| other.address).find(|&other| other > symbol.address);
            let last = if symbol.size > 0 { symbol.address + symbol.size } else { next().unwrap_or(end) };
            is_constant[(symbol.address - start) as usize..(last.min(end) - start) as usize].fill(wanted);
        }
    }
    let mut next = start;
    let runs = is_constant.chunk_by(|a, b| a == b).filter_map(|run| {
        next += run.len() as u32;
        run[0].then(|| next - run.len() as u32..next)
    });
    runs.collect()
}

impl<A: TaintArch> Tracker<'_, A> {
    pub(super) fn havoc(&mut self, state: &mut A::State, step: &Step, origin: Origin) {
        let plan = self.plan;
        let stores = A::havoc(self, state, step, origin);
        let mut writable = vec![false; self.written.len()];
        let mut mark = |addresses: Range<u32>, is_writable| {
            writable[A::State::slot(addresses.start) as usize..][..addresses.len()].fill(is_writable)
        };
        mark(plan.stack_limit..plan.device.sram_end(), true);
        let in_memory = |entry: &&Entry| entry.space == Space::Data;
        // An arm that was not followed may have marked any bytes as secret.
        if stores == Stores::Anywhere || !self.taint.declassifiers.secret_markers.is_empty() {
            mark(plan.device.sram_start..plan.device.sram_end(), true);
            plan.device.data_memory_at(Device::CCM.start).into_iter().for_each(|memory| mark(memory, true));
            self.taint
                .constants
                .get_or_init(|| constants(plan))
                .iter()
                .for_each(|bytes| mark(bytes.clone(), false));
            // The code knows the address of an entry only from a call, and may have kept it since.
            let own = plan.entries.iter().filter(in_memory).filter(|entry| entry.needs_room);
            own.for_each(|entry| mark(addresses(entry), false));
            let known = plan.entries.iter().zip(&self.was_passed).filter(|(_, passed)| **passed);
            known.map(|(entry, _)| entry).filter(in_memory).for_each(|entry| mark(addresses(entry), true));
        }
        for entry in
            passed_entries(plan, step).into_iter().map(|entry| &plan.entries[entry]).filter(in_memory)
        {
            let around = (!entry.needs_room).then(|| object_at(plan, entry.address)).flatten();
            let memory = plan.device.data_memory_at(entry.address).unwrap_or(addresses(entry));
            mark(
                around.map_or(addresses(entry), |object| {
                    object.start.max(memory.start)..object.end.min(memory.end)
                }),
                true,
            );
        }
        self.written.iter_mut().zip(writable).for_each(|(written, writable)| *written |= writable);
        state.memory_mut().set_where(&self.written, Cell::unknown(origin));
    }
}
