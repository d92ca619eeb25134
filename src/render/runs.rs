//! Wrong outputs with their runs, and cycles per byte, in words.

use avrct_analyzer::base::text::{counted, thousands};
use avrct_analyzer::model::{LengthCost, Mismatch, StepReport};

use super::printable;

/// The most hex digits of one value that are shown. JSON has them all.
const MAX_DIGITS: usize = 128;

fn cut(value: &str) -> String {
    match value.get(..MAX_DIGITS).filter(|_| value.len() > MAX_DIGITS) {
        Some(start) => format!("{start}… ({})", counted(value.len() as u64 / 2, "byte")),
        None if value.is_empty() => "(empty)".into(),
        None => value.to_owned(),
    }
}

/// What a reader needs to debug a wrong output, each with a word for its kind.
pub(super) fn mismatch_notes(mismatch: &Mismatch) -> Vec<(&'static str, String)> {
    let Mismatch { name, run, record, inputs, found, expected, other_variant, .. } = mismatch;
    let record = record.as_ref().map(|place| format!(", the record at {place}")).unwrap_or_default();
    let other = other_variant.as_ref().map(|variant| format!(", as in `{variant}`")).unwrap_or_default();
    let notes = [("run", format!("{run}{record}"))]
        .into_iter()
        .chain(inputs.iter().map(|(name, hex)| ("input", format!("{name} = {}", cut(hex)))))
        .chain([
            ("found", format!("{name} = {}", cut(found))),
            ("expected", format!("{name} = {}{other}", cut(expected))),
        ]);
    notes.map(|(kind, note)| (kind, printable(&note))).collect()
}

/// Each wrong output of a step, on indented lines that end with the command that replays it.
pub(super) fn mismatches(step: &StepReport) -> String {
    let notes = step.mismatches.iter().flat_map(|mismatch| {
        mismatch_notes(mismatch).into_iter().chain([("replay", mismatch.replay.clone())])
    });
    notes.map(|(kind, note)| format!("  {kind:9} {note}\n")).collect()
}

pub(super) fn per_byte(cost: &LengthCost) -> String {
    format!("{:.1} cycles per byte", cost.cycles_per_byte)
}

/// The runs that a cost per byte rests on, and what it takes for granted.
pub(super) fn length_notes(cost: &LengthCost) -> Vec<String> {
    let [first, last] = [cost.points[0], cost.points[cost.points.len() - 1]].map(|point| {
        format!("{} at {}", thousands(point.cycles.mean.round() as u64), counted(point.bytes, "byte"))
    });
    let others = cost.with.iter().map(|(name, value)| format!("with `{name}` = {value}"));
    let presumed = cost.is_presumed.then(|| format!("if `{}` counts bytes", cost.length));
    [format!("from {first} to {last}")].into_iter().chain(others).chain(presumed).collect()
}

pub(super) fn length_sentence(cost: &LengthCost) -> String {
    format!("{} of `{}`: {}", per_byte(cost), cost.length, length_notes(cost).join(", "))
}
