//! `exec`: a whole firmware from reset, with its serial port on standard input and output.

mod gdb;
mod line;

use std::io::{IsTerminal, Write};
use std::time::Duration;

use avrct::render::{duration, frequency};
use avrct_analyzer::base::text::{counted, thousands};
use avrct_analyzer::model::SCHEMA;
use avrct_analyzer::plan::DEFAULT_CYCLE_LIMIT;
use avrct_analyzer::run::exec;
use avrct_analyzer::run::exec::{Ending, Progress, Session};
use avrct_analyzer::{Error, Result};
use avrct_sim::{Fault, FaultKind, Target};

use super::arguments::Exec;
use line::SerialLine;

/// A chip on the bench, with its serial line attached.
struct Bench<'a> {
    session: Session<'a>,
    line: SerialLine,
    cycle_limit: u64,
    /// How the firmware ended, if it has.
    ending: Option<Ending>,
}

/// Says whether the run ended as `--exit-code` and `--until` ask.
pub fn run(exec: &Exec, json: bool) -> Result<bool> {
    let (firmware, device) = exec::load(&exec.file.firmware, exec.file.device.as_deref())?;
    let device = exec.clock.map_or(device, |hz| device.with_clock(hz));
    let mut session = Session::new(&firmware, device, exec.seed)?;
    exec.until.iter().for_each(|text| session.await_text(text));
    if exec.no_stack_check {
        session.machine.limit_stack(device.sram_start);
    }
    // Whoever sits at a terminal or a debugger can stop the run.
    let is_attended = exec.gdb.is_some() || std::io::stdin().is_terminal();
    let cycle_limit = exec.cycle_limit.unwrap_or(if is_attended { u64::MAX } else { DEFAULT_CYCLE_LIMIT });
    let mut bench = Bench { session, line: SerialLine::new(json), cycle_limit, ending: None };
    let outcome = match exec.gdb {
        Some(port) => gdb::serve(&mut bench, port),
        None => bench.run_to_end(),
    };

    let Bench { session, line, ending, .. } = bench;
    let cycles = session.machine.cycle();
    let warnings: Vec<_> = session.machine.caveats().iter().map(ToString::to_string).collect();
    warnings.iter().for_each(|warning| tell(&format!("warning: {warning}")));
    let ended = outcome?;
    let resets =
        if session.resets > 0 { format!(" and {}", counted(session.resets, "reset")) } else { String::new() };
    let hz = session.machine.peripherals().hz();
    let baud = session.machine.peripherals().serial().baud_rate(hz);
    let time = exec.clock.map(|hz| {
        let baud = baud.map(|baud| format!(", {} baud", thousands(baud))).unwrap_or_default();
        format!(" ({} at {}{baud})", duration(cycles as f64, hz), frequency(hz))
    });
    let failure = match ending {
        Some(Ending::SentText) => None,
        _ if exec.until.is_some() => Some("the firmware ended before its output held the text of --until"),
        Some(Ending::Exited(0)) => None,
        _ => exec.exit_code.then_some("--exit-code needs main to return 0, or exit to be called with 0"),
    };
    tell(&format!(
        "{}{resets}{} on the {}: {ended}",
        counted(cycles, "cycle"),
        time.unwrap_or_default(),
        device.name
    ));
    failure.inspect(|failure| tell(&format!("FAILED {failure}")));
    if let Some(output) = line.kept {
        let exit_code = if let Some(Ending::Exited(value)) = ending { Some(value) } else { None };
        crate::cli::print(&avrct::render::json(&serde_json::json!({
            "schema": SCHEMA, "passed": failure.is_none(), "device": device.name, "cycles": cycles,
            "resets": session.resets, "ended": ended, "exit_code": exit_code, "clock_hz": hz, "baud": baud,
            "output": hex::encode(output), "warnings": warnings,
        })))?;
    }
    Ok(failure.is_none())
}

fn tell(message: &str) {
    _ = writeln!(std::io::stderr(), "{message}");
}

impl Bench<'_> {
    /// Notes how the firmware ended, and words it.
    fn end(&mut self, ending: Ending) -> String {
        self.ending = Some(ending);
        match ending {
            Ending::Exited(value) => format!("main returned {value}"),
            Ending::Asleep => "the CPU sleeps with interrupts off".into(),
            Ending::Spinning => "the CPU is in a loop that nothing can end".into(),
            Ending::LeftBootSection => {
                "the boot loader jumped to the application, and the file has none".into()
            }
            Ending::SentText => "its output holds the awaited text".into(),
        }
    }

    /// Gives the reason for which the run ended.
    fn run_to_end(&mut self) -> Result<String> {
        loop {
            let progress = self.session.run_slice(self.cycle_limit);
            self.line.deliver(&mut self.session.machine)?;
            let patience = match progress.map_err(|fault| self.explain(&fault))? {
                Progress::Ended(ending) => return Ok(self.end(ending)),
                _ if self.line.is_abandoned => return Ok("its output was closed".into()),
                Progress::WaitingForInput if self.line.input_has_ended => {
                    return Ok("the firmware waits for input, and there is no more".into());
                }
                Progress::WaitingForInput => Duration::MAX,
                Progress::Running | Progress::Breakpoint => Duration::ZERO,
            };
            self.line.supply(&mut self.session.machine, patience);
        }
    }

    fn explain(&self, fault: &Fault) -> Error {
        self.session.describe(fault).help(match fault.kind {
            FaultKind::CycleLimit => {
                Some(format!("it was still running after {}; --cycle-limit sets that", counted(self.cycle_limit, "cycle")))
            }
            FaultKind::StackOverflow { reached, limit } => Some(format!(
                "it needs at least {} bytes of SRAM; if it keeps stacks in static data on purpose, give --no-stack-check",
                thousands(self.session.machine.device().sram_bytes + (i64::from(limit) - reached) as u32)
            )),
            _ => None,
        })
    }
}
