//! What `trace record` wrote, and what `trace diff` found.

use std::cmp::Reverse;
use std::fmt::Write;
use std::path::Path;

use avrct_analyzer::base::text::{counted, quoted_list, thousands};
use avrct_analyzer::model::event::{Header, StepEnd};
use avrct_analyzer::model::{Listed, title};
use avrct_analyzer::trace::{Comparison, Detail, Difference, Recording, Side, StepComparison};

use super::profile::call_length;
use super::{BOLD, paint, printable};

const SIDES: [&str; 2] = ["A", "B"];

pub(super) fn setting(header: &Header) -> String {
    let Header { scenario, variant, device, seed, run, .. } = header;
    printable(&format!("{}, {device}, seed {seed}, run {run}", title(scenario, variant.as_deref())))
}

pub(super) fn totals(end: &StepEnd) -> String {
    let length = call_length(end.cycles, end.instructions, end.counted_cycles.unwrap_or(end.cycles));
    end.fault.iter().fold(length, |length, fault| format!("{length}, and then {}", printable(fault)))
}

pub fn recording(path: &Path, recording: &Recording, estimate: Option<&str>) -> String {
    let steps = recording.steps.iter().map(|(name, end)| format!("{}: {}\n", printable(name), totals(end)));
    let steps = steps.chain(estimate.map(|estimate| format!("{estimate}.\n")));
    format!(
        "{}wrote {}, {}\n",
        steps.collect::<String>(),
        printable(&path.to_string_lossy()),
        counted(recording.bytes, "byte")
    )
}

pub fn comparison(paths: [&Path; 2], comparison: &Comparison, top: usize) -> String {
    let mut text = String::new();
    for ((side, path), header) in SIDES.iter().zip(paths).zip(&comparison.traces) {
        _ = writeln!(text, "{side}  {}: {}", printable(&path.to_string_lossy()), setting(header));
    }
    let [first, second] = &comparison.traces;
    let only_second = second.set.keys().filter(|name| !first.set.contains_key(*name));
    let changed =
        first.set.keys().filter(|name| first.set.get(*name) != second.set.get(*name)).chain(only_second);
    _ = match quoted_list(changed).as_str() {
        "" => writeln!(text, "No random or set input differs."),
        names => writeln!(text, "Inputs that differ: {}.", printable(names)),
    };
    if let Some(estimate) = &first.estimate {
        _ = writeln!(text, "{}.", printable(estimate));
    }
    if first.firmware != second.firmware {
        text += "The firmware differs too, so the runs may part where only their code does.\n";
    }
    for step in &comparison.steps {
        _ = write!(text, "\n{}: {}\n", paint(BOLD, printable(&step.name)), outcome(step));
        // The first, and then those that cost the most.
        let mut chosen: Vec<_> = (0..step.differences.len()).collect();
        chosen.sort_by_key(|&index| (index > 0, Reverse(step.differences[index].cycles.abs())));
        let rest = chosen.split_off(top.min(chosen.len()));
        chosen.sort_unstable();
        chosen.iter().for_each(|&index| text += &difference(&step.differences[index]));
        if !rest.is_empty() {
            let cycles = rest.iter().map(|&index| step.differences[index].cycles).sum();
            _ = writeln!(
                text,
                "\n  and {}, where {}",
                counted(rest.len() as u64, "more place"),
                change(cycles)
            );
        }
    }
    text
}

fn outcome(step: &StepComparison) -> String {
    match &step.ends {
        [Some(first), Some(second)] if first.fault.is_none() && second.fault.is_none() => {
            let cycles = counted(first.cycles, "cycle");
            match second.cycles as i64 - first.cycles as i64 {
                _ if step.differences.is_empty() => {
                    format!("the same instructions and addresses, in {cycles}")
                }
                0 => format!("{cycles} in both"),
                more => format!("{cycles} in A and {} in B, so {}", thousands(second.cycles), change(more)),
            }
        }
        ends => {
            let ends =
                ends.each_ref().map(|end| end.as_ref().map_or("an earlier step faulted".into(), totals));
            format!("cut short by a fault\n  A: {}\n  B: {}", ends[0], ends[1])
        }
    }
}

fn change(cycles: i64) -> String {
    match cycles {
        0 => "no cycle is gained or lost".into(),
        1.. => format!("B takes {} more", counted(cycles.unsigned_abs(), "cycle")),
        _ => format!("B takes {} less", counted(cycles.unsigned_abs(), "cycle")),
    }
}

/// The line if there is one, else the address.
fn place(listed: &Listed) -> String {
    let line = listed.file.as_ref().zip(listed.line).map(|(file, line)| format!("{file}:{line}"));
    format!("{} in `{}`", line.unwrap_or_else(|| format!("{:#06x}", listed.pc)), listed.innermost())
}

fn address_and_line(listed: &Listed) -> String {
    match listed.line {
        Some(_) => format!("{:#06x}, {}", listed.pc, place(listed)),
        None => place(listed),
    }
}

fn difference(difference: &Difference) -> String {
    let Difference { detail, at, callers, first_cycle, first_cost, count, cycles } = difference;
    let what = match detail {
        Detail::Branch { .. } => "control flow parts",
        Detail::Address { .. } => "addresses differ",
        Detail::Latency => "an instruction's time differs",
        Detail::Interrupt => "an interrupt comes in only one, first",
    };
    let headline = format!("{what} at {}, {}: {}", place(at), counted(*count, "time"), change(*cycles));

    // In a library, the line to show is that of the user's call.
    let in_source =
        std::iter::once(at).chain(callers).find_map(|listed| listed.line.zip(listed.source.as_ref()));
    let mut lines: Vec<_> =
        in_source.map(|(line, source)| format!("{line} | {source}")).into_iter().collect();
    lines.extend(callers.iter().map(|caller| format!("called from {}", place(caller))));
    let when = match first_cycle.map(thousands) {
        [first, second] if first == second => first,
        [first, second] => format!("{first} of A and {second} of B"),
    };
    lines.push(format!("first on cycle {when}, at {:#06x} `{}`", at.pc, at.instruction));
    for (side, name) in SIDES.into_iter().enumerate() {
        let cost = counted(first_cost[side], "cycle");
        lines.push(match detail {
            Detail::Branch { ways, .. } => match &ways[side] {
                Side { to: Some(to), instructions: alone @ 1.. } => {
                    format!(
                        "{name} takes {cost}, with {} of its own from {}",
                        counted(*alone, "instruction"),
                        address_and_line(to)
                    )
                }
                _ => format!("{name} takes {cost}"),
            },
            Detail::Address { addresses } => {
                let address =
                    addresses[side].map_or("no address".into(), |address| format!("{address:#06x}"));
                format!("{name} takes {cost}, and uses {address}")
            }
            Detail::Latency | Detail::Interrupt => format!("{name} takes {cost}"),
        });
    }
    if let Detail::Branch { meet, .. } = detail {
        lines.push(meet.as_ref().map_or("they stay apart until the step ends".into(), |meet| {
            format!("they meet again at {}", address_and_line(meet))
        }));
    }
    let lines: String = lines.iter().map(|line| format!("    {}\n", printable(line))).collect();
    format!("\n  {}\n{lines}", paint(BOLD, printable(&headline)))
}
