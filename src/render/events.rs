//! The events of a trace as text, CSV or JSON lines, written as they are read.

use std::fmt;
use std::io::{self, Write};

use avrct_analyzer::model::Listed;
use avrct_analyzer::model::event::{Access, Event, EventKind, Header, Register, StepEnd, Value};
use avrct_analyzer::trace::Reader;
use serde::Serialize;

use super::printable;
use super::printable::Escaping;
use super::trace::{setting, totals};

const COLUMNS: &str = "step,index,cycle,cycles,pc,kind,instruction,class,function,file,line,depth,secret_branch,steered,registers,memory";

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum EventFormat {
    #[default]
    Text,
    Csv,
    #[value(alias = "json")]
    Jsonl,
}

pub struct Printer<W> {
    format: EventFormat,
    output: W,
    step: String,
    /// The instruction whose source line the text last named.
    shown: Option<usize>,
}

impl<W: Write> Printer<W> {
    pub fn new(format: EventFormat, output: W) -> Self {
        Self { format, output, step: String::new(), shown: None }
    }

    pub fn begin(&mut self, header: &Header) -> io::Result<()> {
        match self.format {
            EventFormat::Text => {
                let legend = "cycle, cycles, address, instruction, results as value/secret bits".to_owned();
                let mut lines = [setting(header)].into_iter().chain(header.estimate.clone()).chain([legend]);
                lines.try_for_each(|line| writeln!(self.output, "; {}", printable(&line)))
            }
            EventFormat::Csv => writeln!(self.output, "{COLUMNS}"),
            EventFormat::Jsonl => Ok(()),
        }
    }

    pub fn begin_step(&mut self, name: &str) -> io::Result<()> {
        (self.step, self.shown) = (name.to_owned(), None);
        if self.format == EventFormat::Text {
            writeln!(self.output, "\n; step {}", printable(name))
        } else {
            Ok(())
        }
    }

    pub fn end_step(&mut self, end: &StepEnd) -> io::Result<()> {
        if self.format == EventFormat::Text { writeln!(self.output, "; {}", totals(end)) } else { Ok(()) }
    }

    pub fn event(&mut self, reader: &Reader) -> io::Result<()> {
        match self.format {
            EventFormat::Text => self.text(reader),
            EventFormat::Csv => self.csv(reader),
            EventFormat::Jsonl => {
                serde_json::to_writer(Escaping(&mut self.output), &Row::new(&self.step, reader))
                    .map_err(io::Error::from)
            }
        }?;
        self.output.write_all(b"\n")
    }

    fn text(&mut self, reader: &Reader) -> io::Result<()> {
        let (event, listed) = (&reader.event, reader.instruction());
        let is_elsewhere = |last: &Listed| {
            (&last.function, &last.file, last.line) != (&listed.function, &listed.file, listed.line)
        };
        if self.shown.replace(event.instruction).is_none_or(|last| is_elsewhere(&reader.listed[last])) {
            let line = listed.file.as_ref().zip(listed.line).map(|(file, line)| format!(", {file}:{line}"));
            let (line, source) = (line.unwrap_or_default(), listed.source.as_deref().unwrap_or_default());
            writeln!(
                self.output,
                "; {}",
                printable(format!("{}{line}  {source}", listed.innermost()).trim_end())
            )?;
        }
        let marks = [
            (event.skipped, " skipped"),
            (event.secret_branch, " secret branch"),
            (event.steered, " steered"),
        ];
        let [skipped, branch, steered] = marks.map(|(holds, mark)| if holds { mark } else { "" });
        let row = format!(
            "{:>10} {:>2}  {:#06x}  {:22}{}{}{skipped}{branch}{steered}",
            reader.cycle,
            event.cycles,
            listed.pc,
            instruction(reader),
            Registers(event, &reader.header.registers),
            Memory(event)
        );
        self.output.write_all(printable(row.trim_end()).as_bytes())
    }

    fn csv(&mut self, reader: &Reader) -> io::Result<()> {
        let (event, listed) = (&reader.event, reader.instruction());
        write!(
            self.output,
            "{},{},{},{},{:#06x},{},{},{},{},{},{},{},{},{},{},{}",
            Field(&self.step),
            reader.index,
            reader.cycle,
            event.cycles,
            listed.pc,
            kind(event),
            Field(instruction(reader)),
            Field(class(reader)),
            Field(&listed.function),
            Field(listed.file.as_deref().unwrap_or_default()),
            listed.line.map(|line| line.to_string()).unwrap_or_default(),
            event.depth,
            u8::from(event.secret_branch),
            u8::from(event.steered),
            Field(Registers(event, &reader.header.registers).to_string().trim_start()),
            Memory(event).to_string().trim_start()
        )
    }
}

fn kind(event: &Event) -> &'static str {
    match event.kind {
        EventKind::Instruction if event.skipped => "skipped",
        EventKind::Instruction => "instruction",
        EventKind::Interrupt => "interrupt",
        EventKind::Stub => "stub",
    }
}

fn instruction(reader: &Reader) -> &str {
    if reader.event.kind == EventKind::Interrupt {
        "(interrupt entry)"
    } else {
        &reader.instruction().instruction
    }
}

fn class(reader: &Reader) -> &str {
    if reader.event.kind == EventKind::Interrupt {
        avrct_analyzer::model::INTERRUPT
    } else {
        &reader.instruction().class
    }
}

/// Text in a CSV file. A spreadsheet takes it for text too, whatever it starts with.
pub(super) struct Field<'a>(pub &'a str);

impl fmt::Display for Field<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_live = self.0.trim_start().starts_with(|first: char| "=+-@＝＋－＠".contains(first));
        // Some spreadsheets split at semicolons and tabs whatever the quotes say, so a formula could start there.
        let text = printable(self.0).replace(';', ",");
        match (is_live, text.contains([',', '"'])) {
            (false, false) => f.write_str(&text),
            _ => write!(f, "\"{}{}\"", if is_live { "'" } else { "" }, text.replace('"', "\"\"")),
        }
    }
}

/// `=VALUE`, and `/MASK` if any bit is secret.
struct Assigned<'a>(&'a Event, Value, u8);

impl fmt::Display for Assigned<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(event, value, bytes) = *self;
        let digits = 2 * usize::from(bytes);
        write!(f, "={:0digits$x}", value.bits)?;
        if value.tainted != 0 {
            write!(f, "/{:0digits$x}", value.tainted)?;
        }
        if event.secret_bits(value, bytes) != value.tainted { f.write_str("?") } else { Ok(()) }
    }
}

struct Registers<'a>(&'a Event, &'a [Register]);

impl fmt::Display for Registers<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.registers.iter().try_for_each(|written| {
            let register = &self.1[usize::from(written.register)];
            write!(f, " {}{}", register.name, Assigned(self.0, written.value, register.bytes))
        })
    }
}

struct Memory<'a>(&'a Event);

impl fmt::Display for Memory<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.accesses.iter().try_for_each(|access| {
            let verb = if access.is_store {
                "store"
            } else if access.in_flash {
                "flash"
            } else {
                "load"
            };
            write!(f, " {verb}[{:#06x}{}]", access.address, if access.secret_address { "!" } else { "" })?;
            access.value.iter().try_for_each(|&value| write!(f, "{}", Assigned(self.0, value, access.bytes)))
        })
    }
}

/// One JSON line.
#[derive(Serialize)]
struct Row<'a> {
    step: &'a str,
    index: u64,
    cycle: u64,
    cycles: u64,
    pc: u32,
    kind: &'static str,
    instruction: &'a str,
    class: &'a str,
    function: &'a str,
    inlined: &'a [String],
    file: Option<&'a str>,
    line: Option<u32>,
    depth: u32,
    secret_branch: bool,
    steered: bool,
    registers: Vec<RegisterRow<'a>>,
    memory: Vec<AccessRow>,
}

#[derive(Serialize)]
struct RegisterRow<'a> {
    name: &'a str,
    value: u32,
    secret: u32,
    tainted: u32,
}

#[derive(Serialize)]
struct AccessRow {
    kind: &'static str,
    space: &'static str,
    address: u32,
    secret_address: bool,
    bytes: u8,
    value: Option<u32>,
    secret: Option<u32>,
    tainted: Option<u32>,
}

impl<'a> Row<'a> {
    fn new(step: &'a str, reader: &'a Reader) -> Self {
        let (event, listed) = (&reader.event, reader.instruction());
        let registers = event.registers.iter().map(|written| {
            let (register, value) = (&reader.header.registers[usize::from(written.register)], written.value);
            let secret = event.secret_bits(value, register.bytes);
            RegisterRow { name: &register.name, value: value.bits, secret, tainted: value.tainted }
        });
        let memory = event.accesses.iter().map(
            |&Access { address, secret_address, bytes, value, is_store, in_flash }| AccessRow {
                kind: if is_store { "store" } else { "load" },
                space: if in_flash { "flash" } else { "data" },
                address,
                secret_address,
                bytes,
                value: value.map(|value| value.bits),
                secret: value.map(|value| event.secret_bits(value, bytes)),
                tainted: value.map(|value| value.tainted),
            },
        );
        Self {
            step,
            index: reader.index,
            cycle: reader.cycle,
            cycles: event.cycles,
            pc: listed.pc,
            kind: kind(event),
            instruction: instruction(reader),
            class: class(reader),
            function: &listed.function,
            inlined: &listed.inlined,
            file: listed.file.as_deref(),
            line: listed.line,
            depth: event.depth,
            secret_branch: event.secret_branch,
            steered: event.steered,
            registers: registers.collect(),
            memory: memory.collect(),
        }
    }
}
