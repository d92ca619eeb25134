//! The branches with an arm that no run and no proof entered.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use crate::base::Location;
use crate::engine::Ways;
use crate::model::NotRun;
use crate::plan::Plan;
use crate::run::Disassembly;

/// One for each source line, the user's own first.
pub(crate) fn not_run(plan: &Plan, code: &Disassembly, ways: &BTreeMap<u32, Ways>) -> Vec<NotRun> {
    let functions = &plan.firmware.functions;
    let mut branches: BTreeSet<u32> =
        ways.iter().filter(|(_, ways)| ways.is_one_way()).map(|(&pc, _)| pc).collect();
    let entered = ways.iter().filter(|(_, ways)| ways.was_entered());
    let switching: BTreeSet<u32> = entered.map(|(&pc, _)| functions.at(pc).range.start).collect();
    branches
        .extend(switching.into_iter().flat_map(|function| switches_with_other_cases(code, function, ways)));

    let mut lines = HashSet::new();
    let mut places: Vec<_> = branches
        .into_iter()
        .map(|pc| NotRun { place: plan.place(pc), library: plan.library[functions.index_at(pc) as usize] })
        .filter(|NotRun { place, .. }| {
            place.location.line.is_none() || lines.insert(Location { column: None, ..place.location.clone() })
        })
        .collect();
    places.sort_by_key(|place| place.library);
    places
}

/// A jump through a table does not say where it can go. Its cases are the instructions that nothing
/// else leads to. Each is put down to the nearest such jump before it.
fn switches_with_other_cases(code: &Disassembly, function: u32, ways: &BTreeMap<u32, Ways>) -> Vec<u32> {
    let listing = code.at(function);
    let jumps: Vec<u32> =
        listing.iter().filter(|listed| code.jumps_indirectly(listed)).map(|listed| listed.pc).collect();
    let targets: HashSet<u32> = listing.iter().filter_map(|listed| listed.target).collect();
    let cases = listing.windows(2).filter_map(|pair| {
        let is_code = !pair[1].cycles.is_empty() && pair[1].text != "nop";
        (is_code && !pair[0].falls_through && !targets.contains(&pair[1].pc)).then_some(pair[1].pc)
    });
    let missed = cases.filter(|case| !ways.get(case).is_some_and(|ways| ways.was_entered()));
    missed.filter_map(|case| jumps.iter().rfind(|&&jump| jump < case).or(jumps.first()).copied()).collect()
}
