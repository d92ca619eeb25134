//! Profiles as tables, as an annotated listing, and as folded stacks.

use std::fmt::Write;
use std::io;

use avrct_analyzer::base::text::{counted, thousands};
use avrct_analyzer::model::{Breakdown, INTERRUPT, InstructionCycles};

use super::table::Align::{Left, Right};
use super::table::Table;
use super::{BOLD, paint, printable};
use crate::api::Profiled;

/// The most letters of a source line in a table.
const SOURCE_WIDTH: usize = 60;

pub fn tables(scenarios: &[Profiled], top: usize) -> String {
    each_step(scenarios, |step| {
        let share = |cycles| share(cycles, step);
        let mut functions = Table::new(&[
            ("Function", Left),
            ("Calls", Right),
            ("Cycles", Right),
            ("Share", Right),
            ("With callees", Right),
        ]);
        for row in step.functions.iter().take(top) {
            let (own, total) = (row.self_cycles, row.total_cycles);
            functions.row([
                printable(&row.name),
                thousands(row.calls),
                thousands(own),
                share(own),
                thousands(total),
            ]);
        }
        let mut lines = Table::new(&[
            ("Line", Left),
            ("Function", Left),
            ("Cycles", Right),
            ("Share", Right),
            ("Source", Left),
        ]);
        for row in step.lines.iter().take(top) {
            let place =
                row.file.as_ref().zip(row.line).map(|(file, line)| format!("{}:{line}", file_name(file)));
            let cycles = row.cost.cycles;
            let source = shorten(row.source.as_deref().unwrap_or_default());
            lines.row(
                [place.unwrap_or_default(), row.function.clone(), thousands(cycles), share(cycles), source]
                    .map(|cell| printable(&cell)),
            );
        }
        let mut classes =
            Table::new(&[("Class", Left), ("Count", Right), ("Cycles", Right), ("Share", Right)]);
        for row in &step.classes {
            classes.row([
                row.class.clone(),
                thousands(row.cost.count),
                thousands(row.cost.cycles),
                share(row.cost.cycles),
            ]);
        }
        let rest = |noun, cycles: Vec<u64>| match cycles.get(top..).unwrap_or_default() {
            [] => String::new(),
            rest => format!("and {} with {}\n", counted(rest.len() as u64, noun), share(rest.iter().sum())),
        };
        format!(
            "{functions}{}\n{lines}{}\n{classes}",
            rest("more function", step.functions.iter().map(|row| row.self_cycles).collect()),
            rest("more line", step.lines.iter().map(|row| row.cost.cycles).collect())
        )
    })
}

pub fn listing(scenarios: &[Profiled]) -> String {
    each_step(scenarios, |step| {
        let width = thousands(step.cycles).len().max("cycles".len());
        let columns =
            |[count, cycles, share]: [&str; 3]| format!("{count:>width$}  {cycles:>width$}  {share:>6}");
        let mut text = paint(BOLD, columns(["Count", "Cycles", "Share"])) + "\n";
        for function in step.listing.chunk_by(|a, b| a.listed.function == b.listed.function) {
            _ = writeln!(text, "{}:", paint(BOLD, printable(&function[0].listed.function)));
            let mut shown = None;
            for InstructionCycles { listed, cost } in function {
                if let Some(place @ (file, line)) = listed.file.as_ref().zip(listed.line)
                    && shown.replace(place) != Some(place)
                {
                    let source = format!(
                        "; {}:{line}  {}",
                        file_name(file),
                        listed.source.as_deref().unwrap_or_default()
                    );
                    _ = writeln!(text, "{}  {}", columns([""; 3]), printable(source.trim_end()));
                }
                let numbers = match cost.count {
                    0 => columns(["-", "", ""]),
                    count => columns([&thousands(count), &thousands(cost.cycles), &share(cost.cycles, step)]),
                };
                _ = writeln!(text, "{numbers}  {:#06x}  {}", listed.pc, listed.instruction);
            }
        }
        if let Some(row) = step.classes.iter().find(|row| row.class == INTERRUPT) {
            let numbers =
                [&*thousands(row.cost.count), &thousands(row.cost.cycles), &share(row.cost.cycles, step)]
                    .map(str::to_owned);
            _ = writeln!(text, "{}  (interrupt entry)", columns(numbers.each_ref().map(String::as_str)));
        }
        text
    })
}

/// A line for each call stack, under its scenario and step: its names between semicolons, and its cycles.
pub fn folded(output: &mut dyn io::Write, scenarios: &[Profiled]) -> io::Result<()> {
    let frame = |name: &str| printable(name).replace(';', ",");
    for scenario in scenarios {
        // The tools take a line that starts so for a comment.
        let guard = if scenario.title.starts_with('#') { "_" } else { "" };
        for step in &scenario.steps {
            for stack in step.stacks.iter() {
                write!(output, "{guard}{};{}", frame(&scenario.title), frame(&step.name))?;
                stack.functions.iter().try_for_each(|name| write!(output, ";{}", frame(name)))?;
                writeln!(output, " {}", stack.cycles)?;
            }
        }
    }
    Ok(())
}

fn each_step(scenarios: &[Profiled], body: impl Fn(&Breakdown) -> String) -> String {
    let steps = scenarios.iter().flat_map(|scenario| scenario.steps.iter().map(move |step| (scenario, step)));
    let sections = steps.map(|(scenario, step)| {
        let title = paint(BOLD, printable(&format!("{}, {}", scenario.title, step.name)));
        let totals = call_length(step.cycles, step.instructions, step.counted_cycles);
        format!(
            "{title}: {totals} ({}, seed {}, run {})\n\n{}",
            scenario.device,
            scenario.seed,
            scenario.run,
            body(step)
        )
    });
    let estimate = scenarios.iter().find_map(|scenario| scenario.estimate);
    sections.chain(estimate.map(|estimate| format!("{estimate}.\n"))).collect::<Vec<_>>().join("\n")
}

pub(super) fn call_length(cycles: u64, instructions: u64, counted_cycles: u64) -> String {
    let mut text = format!("{} in {}", counted(cycles, "cycle"), counted(instructions, "instruction"));
    if counted_cycles != cycles {
        _ = write!(text, ", {} of the cycles between its labels", thousands(counted_cycles));
    }
    text
}

fn share(cycles: u64, step: &Breakdown) -> String {
    format!("{:.1}%", 100.0 * cycles as f64 / step.cycles.max(1) as f64)
}

fn file_name(file: &str) -> &str {
    file.rsplit(['/', '\\']).next().unwrap_or(file)
}

fn shorten(source: &str) -> String {
    let source = source.split_whitespace().collect::<Vec<_>>().join(" ");
    source
        .char_indices()
        .nth(SOURCE_WIDTH)
        .map_or_else(|| source.clone(), |(end, _)| format!("{}…", &source[..end]))
}
