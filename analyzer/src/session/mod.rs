//! A whole firmware, run from reset in slices, so that its caller can serve a serial line or a debugger.

mod idle;

use std::ops::ControlFlow;
use std::path::Path;

use avrct_sim::avr::{Flag, Machine};
use avrct_sim::firmware::Firmware;
use avrct_sim::{Chip, Device, Fault, FaultKind, Observer, Target};

use crate::profile::Profiler;
use crate::runner::{choose_device, describe_fault, find_device, power_on};
use crate::{Error, Result, files};

/// Short enough that input and output are served promptly.
const SLICE_CYCLES: u64 = 1 << 16;

/// Reads an ELF or Intel HEX file, and checks that it suits its device or the one that is named.
pub fn load(path: &Path, device: Option<&str>) -> Result<(Firmware, Device)> {
    let stated = device.map(find_device).transpose()?;
    let refuse = |cause: &dyn std::fmt::Display| Error::input(format!("{}: {cause}", path.display()));
    let bytes = files::read(path)?;
    let firmware = match files::decode_text(&bytes) {
        _ if bytes.starts_with(b"\x7fELF") => Firmware::parse(&bytes),
        Ok(text) if text.lines().any(|line| line.trim_start().starts_with(':')) => Firmware::parse_hex(&text),
        _ if bytes.is_empty() => return Err(refuse(&"the file is empty")),
        _ => return Err(refuse(&"it is neither an ELF file nor Intel HEX, whose lines start with `:`")),
    };
    let firmware = firmware.map_err(|cause| refuse(&cause))?;
    let device = choose_device(stated, &firmware, &refuse, "give --device; `avrct list` shows the devices")?;
    firmware.check_device(&device).map_err(|cause| refuse(&cause))?;
    Ok((firmware, device))
}

/// Why firmware will never do anything again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// It is in the C library's last loop, after `main` returned or `exit` was called with this value.
    Exited(i16),
    /// It sleeps with interrupts off.
    Asleep,
    /// It is in a loop that nothing can end.
    Spinning,
}

/// Where a slice left the firmware.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// It has more to do.
    Running,
    /// It is just before an address given to [`Target::trap`].
    Breakpoint,
    /// Nothing will happen until serial input comes.
    WaitingForInput,
    /// Nothing will happen any more.
    Ended(Ending),
}

/// One firmware on one chip.
pub struct Session<'a> {
    /// The chip.
    pub machine: Machine,
    /// How often the firmware or the watchdog has reset it.
    pub resets: u64,
    firmware: &'a Firmware,
    profiler: Profiler<'a>,
}

impl<'a> Session<'a> {
    /// A chip just after power-on, with its serial line connected.
    pub fn new(firmware: &'a Firmware, device: Device, seed: u64) -> Result<Self> {
        let mut machine = power_on(firmware, device).into_avr().ok_or_else(|| {
            Error::input(format!(
                "whole firmware cannot run on the {}: its interrupts and serial ports are not modelled",
                device.name
            ))
            .help("call its functions with `avrct run FIRMWARE --call '…'`, or from a scenario".to_owned())
        })?;
        machine.connect_serial();
        machine.seed_noise(u128::from(seed).to_le_bytes());
        Ok(Self {
            profiler: Profiler::new(&firmware.functions, None, &machine),
            machine,
            resets: 0,
            firmware,
        })
    }

    /// Runs for a moment. Reaching cycle `limit` is a fault.
    pub fn run_slice(&mut self, limit: u64) -> std::result::Result<Progress, Fault> {
        let before = self.machine.clone();
        match self.machine.run(&mut self.profiler, limit.min(before.cycle().saturating_add(SLICE_CYCLES))) {
            Ok(_) => Ok(Progress::Breakpoint),
            Err(Fault { kind: FaultKind::CycleLimit, .. }) if idle::is_spinning(&self.machine) => {
                self.machine = idle::first_spin(before, self.machine.clone());
                Ok(self.unless_input_wakes_it(self.ending_of_loop()))
            }
            Err(Fault { kind: FaultKind::CycleLimit, .. }) if self.machine.cycle() < limit => {
                Ok(Progress::Running)
            }
            Err(fault) => self.survive(fault),
        }
    }

    /// Runs one instruction, or enters one interrupt.
    pub fn step(&mut self) -> std::result::Result<Progress, Fault> {
        match self.machine.step() {
            Ok(ControlFlow::Break(_)) => Ok(Progress::Breakpoint),
            Ok(ControlFlow::Continue(retired)) => {
                self.profiler.retire(&retired);
                Ok(Progress::Running)
            }
            Err(fault) => self.survive(fault),
        }
    }

    /// What is a fault in one call may be a normal event in a whole firmware.
    fn survive(&mut self, fault: Fault) -> std::result::Result<Progress, Fault> {
        if self.machine.restart_after(fault.kind) {
            self.resets += 1;
            self.profiler = Profiler::new(&self.firmware.functions, None, &self.machine);
            return Ok(Progress::Running);
        }
        match fault.kind {
            FaultKind::EndlessSleep if !self.machine.cpu.flag(Flag::I) => Ok(Progress::Ended(Ending::Asleep)),
            FaultKind::EndlessSleep if idle::wakes_on_input(&self.machine) => Ok(Progress::WaitingForInput),
            _ => Err(fault),
        }
    }

    fn unless_input_wakes_it(&self, ending: Ending) -> Progress {
        if idle::wakes_on_input(&self.machine) { Progress::WaitingForInput } else { Progress::Ended(ending) }
    }

    fn ending_of_loop(&self) -> Ending {
        match self.firmware.functions.at(self.machine.pc()).name.as_str() {
            "exit" | "_exit" | "__stop_program" | "__start" => {
                Ending::Exited(self.machine.return_value(2) as i16)
            }
            _ => Ending::Spinning,
        }
    }

    /// A fault with its instruction, source line and call stack.
    pub fn describe(&self, fault: &Fault) -> Error {
        let context =
            format!("the firmware faulted on cycle {}", crate::text::thousands(self.machine.cycle()));
        let folder = files::absolute(Path::new("."));
        describe_fault(
            &folder,
            self.firmware,
            &Chip::Avr(self.machine.clone()),
            &context,
            fault,
            self.profiler.call_sites_of(fault),
        )
    }
}
