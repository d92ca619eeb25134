//! A whole firmware, run from reset in slices, so that its caller can serve a serial line or a debugger.

mod idle;

use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::path::Path;

use avrct_sim::avr::{Flag, Machine};
use avrct_sim::firmware::Firmware;
use avrct_sim::{Chip, Device, Fault, FaultKind, Observer, Space, Target};

use crate::base::files;
use crate::code::describe_fault;
use crate::code::profile::Profiler;
use crate::plan::{choose_device, find_device, power_on};
use crate::{Error, Result};

/// Short enough that input and output are served promptly.
const SLICE_CYCLES: u64 = 1 << 16;

/// Reads an ELF or Intel HEX file, and checks that it suits its device or the one that is named.
pub fn load(path: &Path, device: Option<&str>) -> Result<(Firmware, Device)> {
    let stated = device.map(find_device).transpose()?;
    let refuse = |cause: &dyn std::fmt::Display| Error::input(format!("{}: {cause}", path.display()));
    let bytes = files::read(path)?;
    let firmware = match files::decode_text(&bytes) {
        _ if bytes.starts_with(b"\x7fELF") || bytes.starts_with(b"!<arch>") => Firmware::parse(&bytes),
        text if text.lines().any(|line| line.trim_start().starts_with(':')) => Firmware::parse_hex(&text),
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
    /// It is a boot loader alone, and has jumped to where an application would be.
    LeftBootSection,
    /// It has sent the text that was given to [`Session::await_text`].
    SentText,
}

/// Where a slice left the firmware.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// It has more to do.
    Running,
    /// It is just before an address given to [`Session::set_breakpoint`].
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
    breakpoints: BTreeSet<u32>,
    /// The address of the C library's `_exit`.
    exit: Option<u32>,
    /// The value that `_exit` was given, which the destructors that it runs do not keep.
    status: Option<i16>,
    /// The text that ends the run, and the last output, which is too short to hold it.
    awaited: Vec<u8>,
    recent: Vec<u8>,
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
        let exit = firmware.symbols_named("_exit").next().map(|symbol| symbol.address);
        let exit = exit.or_else(|| idle::find_exit(&machine));
        exit.inspect(|&exit| machine.trap(exit, true));
        Ok(Self {
            profiler: Profiler::new(&firmware.functions, None, &machine),
            machine,
            resets: 0,
            firmware,
            breakpoints: BTreeSet::new(),
            exit,
            status: None,
            awaited: Vec::new(),
            recent: Vec::new(),
        })
    }

    /// Sets or removes a breakpoint at a byte address.
    pub fn set_breakpoint(&mut self, address: u32, enabled: bool) {
        _ = if enabled { self.breakpoints.insert(address) } else { self.breakpoints.remove(&address) };
        self.machine.trap(address, self.stops_at(address));
    }

    /// Removes every breakpoint.
    pub fn clear_breakpoints(&mut self) {
        self.breakpoints.clone().into_iter().for_each(|address| self.set_breakpoint(address, false));
    }

    fn stops_at(&self, address: u32) -> bool {
        self.breakpoints.contains(&address) || self.exit == Some(address) && self.status.is_none()
    }

    /// Makes [`Self::run_slice`] end the run once the serial output holds this text.
    pub fn await_text(&mut self, text: &str) {
        self.awaited = text.into();
    }

    /// Runs for a moment. Reaching cycle `limit` is a fault. The caller takes the serial output after each slice.
    pub fn run_slice(&mut self, limit: u64) -> std::result::Result<Progress, Fault> {
        let before = self.machine.clone();
        let progress = self.run_from(before.clone(), limit);
        let earlier = self.recent.len();
        self.recent.extend(self.machine.peripherals().serial().output());
        let mut windows = self.recent.windows(self.awaited.len().max(1));
        let Some(start) = windows.position(|window| window == self.awaited) else {
            self.recent.drain(..self.recent.len().saturating_sub(self.awaited.len()));
            return progress;
        };
        // What the firmware did after the text's last byte must not count.
        self.machine = before;
        while self.machine.peripherals().serial().output().len() < start + self.awaited.len() - earlier {
            self.step(u64::MAX)?;
        }
        Ok(Progress::Ended(Ending::SentText))
    }

    fn run_from(&mut self, before: Machine, limit: u64) -> std::result::Result<Progress, Fault> {
        match self.machine.run(&mut self.profiler, limit.min(before.cycle().saturating_add(SLICE_CYCLES))) {
            Ok(_) if self.breakpoints.contains(&self.machine.pc()) => Ok(Progress::Breakpoint),
            Ok(_) => self.step(limit),
            Err(Fault { kind: FaultKind::CycleLimit, .. }) if idle::is_spinning(&self.machine) => {
                self.machine = idle::first_spin(before, self.machine.clone());
                Ok(self.unless_input_wakes_it(self.exit_here().unwrap_or(Ending::Spinning)))
            }
            Err(Fault { kind: FaultKind::CycleLimit, .. }) if self.machine.cycle() < limit => {
                Ok(Progress::Running)
            }
            Err(fault) => self.survive(fault),
        }
    }

    /// Runs one instruction or enters one interrupt, even at a breakpoint. Reaching cycle `limit` is a fault.
    pub fn step(&mut self, limit: u64) -> std::result::Result<Progress, Fault> {
        let pc = self.machine.pc();
        if self.exit == Some(pc) {
            self.status = Some(self.machine.return_value(2) as i16);
        }
        if self.machine.cycle() >= limit {
            return Err(Fault { pc, kind: FaultKind::CycleLimit });
        }
        let is_trapped = self.breakpoints.contains(&pc) || self.exit == Some(pc);
        if is_trapped {
            self.machine.trap(pc, false);
        }
        let stepped = self.machine.step();
        if is_trapped {
            self.machine.trap(pc, self.stops_at(pc));
        }
        match stepped {
            Ok(ControlFlow::Break(_)) => Ok(Progress::Breakpoint),
            Ok(ControlFlow::Continue(retired)) => {
                self.profiler.retire(&retired);
                let is_stuck = retired.next == pc && idle::is_spinning(&self.machine);
                let exit = is_stuck.then(|| self.exit_here()).flatten();
                Ok(exit.map_or(Progress::Running, |ending| self.unless_input_wakes_it(ending)))
            }
            Err(fault) => self.survive(fault),
        }
    }

    /// What is a fault in one call may be a normal event in a whole firmware.
    fn survive(&mut self, fault: Fault) -> std::result::Result<Progress, Fault> {
        if self.machine.restart_after(fault.kind) {
            (self.resets, self.status) = (self.resets + 1, None);
            self.exit.inspect(|&exit| self.machine.trap(exit, true));
            self.profiler = Profiler::new(&self.firmware.functions, None, &self.machine);
            return Ok(Progress::Running);
        }
        match fault.kind {
            FaultKind::IllegalOpcode(_) if fault.pc == 0 && self.machine.reset_address() > 0 => {
                Ok(Progress::Ended(Ending::LeftBootSection))
            }
            FaultKind::EndlessSleep if !self.machine.cpu.flag(Flag::I) => Ok(Progress::Ended(Ending::Asleep)),
            FaultKind::EndlessSleep if idle::wakes_on_input(&self.machine) => Ok(Progress::WaitingForInput),
            _ => Err(fault),
        }
    }

    fn unless_input_wakes_it(&self, ending: Ending) -> Progress {
        if idle::wakes_on_input(&self.machine) { Progress::WaitingForInput } else { Progress::Ended(ending) }
    }

    /// How the program ended, if the loop that the CPU is in is the C library's last.
    fn exit_here(&self) -> Option<Ending> {
        let pc = self.machine.pc();
        if self.firmware.symbols.is_empty() {
            return self.status.filter(|_| self.exit == Some(pc.wrapping_sub(2))).map(Ending::Exited);
        }
        // Some of avr-libc's functions claim a size that covers `_exit`, so its labels count too.
        let labels =
            self.firmware.symbols.iter().filter(|label| label.space == Space::Flash && label.address <= pc);
        let nearest = labels.clone().map(|label| label.address).max();
        let is_last = labels
            .filter(|label| Some(label.address) == nearest)
            .map(|label| &label.name)
            .chain([&self.firmware.functions.at(pc).name])
            .any(|name| ["exit", "_exit", "__stop_program", "__start"].contains(&name.as_str()));
        is_last.then(|| Ending::Exited(self.status.unwrap_or(self.machine.return_value(2) as i16)))
    }

    /// A fault with its instruction, source line and call stack.
    pub fn describe(&self, fault: &Fault) -> Error {
        let context =
            format!("the firmware faulted on cycle {}", crate::base::text::thousands(self.machine.cycle()));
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
