//! `trace` and `profile`, through the binary. Cycles are counted by hand from the instruction set manual.

mod call_graphs;
#[cfg(feature = "cortex-m")]
mod cortex_m;
mod diff;
mod files;
mod profile;
mod record;
mod secrets;
mod show;

use crate::support::Project;
use crate::support::manual::{assert_transcript, blocks};
use csv_core::ReadFieldResult;
use serde_json::Value;

/// Makes timer 0 overflow every 256 cycles. Its handler takes 4 to enter, 3 to jump, 1 and 4.
const TIMER: &str = "ldi r18, 1 | sts 0x6e, r18 | out 0x25, r18 | sei";
const HANDLER: (&str, &str) = ("__vector_18", "nop | reti");

/// A project whose `s.toml` builds these functions for the ATmega1284P. `|` parts their lines.
fn assembly(functions: &[(&str, &str)], keys: &str) -> Project {
    let source = functions.iter().map(|(name, body)| {
        let body = body.replace(" | ", "\n");
        format!(".global {name}\n.type {name}, @function\n{name}:\n{body}\n.size {name}, . - {name}\n")
    });
    Project::new(&[
        ("f.S", &source.collect::<String>()),
        ("s.toml", &format!("device = \"atmega1284p\"\nbuild.sources = [\"f.S\"]\n{keys}")),
    ])
}

/// The same with one step, `f(key)`, where `key` is a secret byte.
fn of_a_secret(functions: &[(&str, &str)]) -> Project {
    assembly(functions, "data.key.secret = true\n[[step]]\ncall = \"f(key)\"")
}

/// Records `s.toml` with a value of `key`, into a file of that name.
#[track_caller]
fn record_key(project: &Project, key: &str) {
    project.shell(&format!("avrct trace record s.toml --set key={key} -o {key}")).expect(0);
}

/// The JSON lines of `trace show`.
#[track_caller]
fn rows(project: &Project, arguments: &str) -> Vec<Value> {
    let lines = project.shell(&format!("avrct trace show --json {arguments}")).expect(0).stdout;
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The same as CSV, heading first.
fn csv_rows(project: &Project, file: &str) -> Vec<Vec<String>> {
    let text = project.avrct(&["trace", "show", file, "--format", "csv"]).expect(0).stdout;
    let (mut reader, mut rest, mut field) = (csv_core::Reader::new(), text.as_bytes(), [0; 256]);
    let (mut rows, mut row) = (Vec::new(), Vec::new());
    while let (ReadFieldResult::Field { record_end }, read, len) = reader.read_field(rest, &mut field) {
        rest = &rest[read..];
        row.push(String::from_utf8(field[..len].to_vec()).unwrap());
        if record_end {
            rows.push(std::mem::take(&mut row));
        }
    }
    assert!(rows.iter().all(|row| row.len() == rows[0].len()));
    rows
}

/// One field of each row.
fn column<'a>(rows: impl IntoIterator<Item = &'a Value>, field: &str) -> Value {
    rows.into_iter().map(|row| row[field].clone()).collect()
}

#[track_caller]
fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or_else(|| panic!("no number: {value}"))
}

#[test]
fn the_manuals_transcripts_are_real() {
    let [source, scenario] =
        ["asm", "toml"].map(|language| blocks("docs/guide/traces.md", language).remove(0));
    let project = Project::new(&[("tag.S", &source), ("tag.toml", &scenario)]);
    let transcripts = blocks("docs/guide/traces.md", "console");
    assert!(!transcripts.is_empty());
    transcripts.iter().for_each(|transcript| assert_transcript(&project, transcript));
}
