//! Which transfers of control pass a marker. A marker has no size, so a transfer to its address may
//! have gone to a label before it or to one after it.

use avrct_sim::firmware::{Firmware, Symbol, SymbolKind};
use avrct_sim::{Architecture, Class, Decoded, Retired, Space, Transfer};

use crate::plan::Plan;
use crate::run::Disassembly;
use crate::scenario::value::TomlValue;

const MARKER_NOP: &str = "AVRCT_MARKER_NOP";

/// The ways to a marker's address that are known to pass it.
pub(crate) struct WaysIn {
    /// From the instruction before.
    falling: bool,
    /// By a return from the call before.
    returning: bool,
    /// By any call or jump from outside these addresses, which are its function's.
    entering: Option<std::ops::Range<u32>>,
    /// By the jump at this address.
    passing_jump: Option<u32>,
}

impl WaysIn {
    pub fn include(&self, retired: &Retired) -> bool {
        let is_entry = self.entering.as_ref().is_some_and(|function| !function.contains(&retired.pc));
        match retired.transfer {
            Transfer::Next => self.falling,
            Transfer::Return => self.returning || is_entry,
            _ => is_entry || self.passing_jump == Some(retired.pc),
        }
    }
}

impl Disassembly<'_> {
    pub fn ways_in(&self, marker: u32) -> WaysIn {
        let function = &self.plan.firmware.functions.at(marker).range;
        let previous = self.at(marker.saturating_sub(2)).iter().rev().filter(|listed| listed.pc < marker);
        let is_adjacent = |listed: &&Decoded| listed.falls_through && listed.pc + listed.len == marker;
        let before = previous.clone().next().filter(is_adjacent);
        // A marker at the end of code that runs on into the next function has that function's address.
        let last = previous.clone().find(|listed| listed.text != "nop");
        let runs_on = before.is_some()
            && last.is_none_or(|last| last.falls_through && !self.is_call_without_return(last))
            && self.is_named(marker - 2);
        let is_start = function.start == marker;
        WaysIn {
            falling: !before.is_some_and(|before| self.may_be_branch(before)),
            returning: before.is_some_and(|before| before.class == Class::Call),
            entering: (is_start && !runs_on).then(|| function.clone()),
            passing_jump: (before.is_none() && !is_start).then(|| self.only_jump_to(marker)).flatten(),
        }
    }

    /// A compiler ends a function with a call only if that does not return.
    fn is_call_without_return(&self, last: &Decoded) -> bool {
        let Firmware { debug, functions, .. } = &self.plan.firmware;
        let start = functions.at(last.pc).range.start;
        last.class == Class::Call && debug.describes(start) && !debug.is_assembly(start)
    }

    /// Assemblers turn a CBZ or CBNZ over nothing but a marker into a NOP. That of `AVRCT_MARKER_NOP`
    /// has a symbol after it, or a flag in the build.
    fn may_be_branch(&self, listed: &Decoded) -> bool {
        let Plan { firmware, scenario, .. } = self.plan;
        let is_ours =
            |symbol: &Symbol| symbol.address == listed.pc + 2 && symbol.name.starts_with("avrct.nop ");
        let is_asked_for = || {
            scenario.keys.build.as_ref().map(|build| build.get_ref()).is_some_and(|build| {
                let defined = match build.defines.as_ref().map(|defines| defines.get_ref()) {
                    Some(TomlValue::Table(table)) => {
                        table.get(MARKER_NOP).is_some_and(|value| !matches!(value, TomlValue::Bool(false)))
                    }
                    Some(TomlValue::List(list)) => list
                        .iter()
                        .any(|item| matches!(item, TomlValue::Text(text) if text.starts_with(MARKER_NOP))),
                    _ => false,
                };
                defined
                    || build
                        .flags
                        .iter()
                        .any(|flag| flag.strip_prefix("-D").is_some_and(|name| name.starts_with(MARKER_NOP)))
            })
        };
        firmware.architecture == Architecture::CortexM
            && (listed.text == "nop" && listed.len == 2)
            && !firmware.symbols.iter().any(is_ours)
            && !is_asked_for()
    }

    /// Whether an address is in a function with a name, and not in a gap between two.
    fn is_named(&self, address: u32) -> bool {
        let firmware = &self.plan.firmware;
        let name = &firmware.functions.at(address).name;
        firmware.symbols_named(name).any(|symbol| {
            symbol.space == Space::Flash && (symbol.kind == SymbolKind::Function || !name.starts_with('_'))
        })
    }

    /// A marker that nothing falls into must be reached by a jump. If there is only one, it is that one.
    fn only_jump_to(&self, marker: u32) -> Option<u32> {
        if self.at(marker).iter().any(|listed| self.jumps_indirectly(listed)) {
            return None;
        }
        let all =
            self.plan.firmware.functions.all().iter().flat_map(|function| self.at(function.range.start));
        let mut jumps = all.filter(|listed| listed.target == Some(marker));
        jumps.next().filter(|_| jumps.next().is_none()).map(|jump| jump.pc)
    }
}
