//! The remote protocol of avr-gdb, on loopback.

use std::marker::PhantomData;
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::time::Duration;

use avrct_analyzer::run::exec::{Ending, Progress};
use avrct_analyzer::{Error, Result};
use avrct_sim::firmware::{DATA_START, EEPROM_START};
use avrct_sim::{FaultKind, Space, Target as _};
use gdbstub::arch::{Arch, Registers};
use gdbstub::common::Signal;
use gdbstub::conn::ConnectionExt;
use gdbstub::outputln;
use gdbstub::stub::run_blocking::{BlockingEventLoop, Event, WaitForStopReasonError};
use gdbstub::stub::{DisconnectReason, GdbStub, SingleThreadStopReason};
use gdbstub::target::ext::base::BaseOps;
use gdbstub::target::ext::base::singlethread::{
    SingleThreadBase, SingleThreadResume, SingleThreadResumeOps, SingleThreadSingleStep,
    SingleThreadSingleStepOps,
};
use gdbstub::target::ext::breakpoints::{Breakpoints, BreakpointsOps, SwBreakpoint, SwBreakpointOps};
use gdbstub::target::ext::monitor_cmd::{ConsoleOutput, MonitorCmd, MonitorCmdOps};
use gdbstub::target::{Target, TargetError, TargetResult};

use super::{Bench, tell};

/// How long idle firmware waits between looks at the debugger and at standard input.
const IDLE_PAUSE: Duration = Duration::from_millis(10);

type StopReason = SingleThreadStopReason<u32>;

/// Serves one debugger, and gives the reason for which the run ended.
pub(super) fn serve(bench: &mut Bench, port: u16) -> Result<String> {
    let failed = |cause: std::io::Error| Error::input(format!("cannot serve gdb on port {port}: {cause}"));
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(failed)?;
    tell(&format!("waiting for avr-gdb: target remote {}", listener.local_addr().map_err(failed)?));
    let (connection, _) = listener.accept().map_err(failed)?;
    drop(listener);
    let mut debuggee = Debuggee { bench, is_stepping: false, last_asked: 0, outcome: None };
    let parting = GdbStub::new(connection).run_blocking::<EventLoop>(&mut debuggee);
    let Debuggee { bench, outcome, .. } = debuggee;
    bench.session.clear_breakpoints();
    match (outcome, parting) {
        (Some(outcome), _) => outcome,
        (None, Ok(DisconnectReason::Disconnect)) => bench.run_to_end(),
        (None, Ok(_)) => Ok("the debugger ended the run".into()),
        (None, Err(cause)) => Err(Error::input(format!("the connection to gdb failed: {cause}"))),
    }
}

struct Debuggee<'b, 'a> {
    bench: &'b mut Bench<'a>,
    is_stepping: bool,
    /// The cycle count at the last `monitor cycles`.
    last_asked: u64,
    /// The end or the fault at which the firmware stands.
    outcome: Option<Result<String>>,
}

impl Debuggee<'_, '_> {
    /// Runs a step or a slice, and says why to stop if there is a reason.
    fn advance(&mut self) -> Result<Option<StopReason>> {
        let Bench { session, line, cycle_limit, .. } = &mut *self.bench;
        let progress =
            if self.is_stepping { session.step(*cycle_limit) } else { session.run_slice(*cycle_limit) };
        line.deliver(&mut session.machine)?;
        line.supply(&mut session.machine, Duration::ZERO);
        self.outcome = None;
        Ok(match progress {
            Err(fault) => {
                let error = self.bench.explain(&fault);
                tell(&format!("stopped: {error}"));
                self.outcome = Some(Err(error));
                Some(StopReason::Signal(match fault.kind {
                    FaultKind::IllegalOpcode(_) | FaultKind::MissingInstruction { .. } => Signal::SIGILL,
                    FaultKind::CycleLimit => Signal::SIGXCPU,
                    _ => Signal::SIGSEGV,
                }))
            }
            Ok(Progress::Ended(ending @ (Ending::Exited(_) | Ending::Asleep | Ending::LeftBootSection))) => {
                self.outcome = Some(Ok(self.bench.end(ending)));
                Some(StopReason::Exited(if let Ending::Exited(value) = ending { value as u8 } else { 0 }))
            }
            Ok(_) if self.is_stepping => Some(StopReason::DoneStep),
            Ok(Progress::Breakpoint) => Some(StopReason::SwBreak(())),
            Ok(Progress::Running) => None,
            Ok(Progress::WaitingForInput | Progress::Ended(Ending::Spinning | Ending::SentText)) => {
                std::thread::sleep(IDLE_PAUSE);
                None
            }
        })
    }

    fn byte_at(&self, address: u32) -> Option<u8> {
        let machine = &self.bench.session.machine;
        match address {
            ..DATA_START => {
                (address < machine.device().flash_bytes).then(|| machine.read(Space::Flash, address, 1)[0])
            }
            DATA_START..EEPROM_START => machine.peek(address - DATA_START),
            _ => machine.peripherals().eeprom().get((address - EEPROM_START) as usize).copied(),
        }
    }
}

struct EventLoop<'b, 'a>(PhantomData<Debuggee<'b, 'a>>);

impl<'b, 'a> BlockingEventLoop for EventLoop<'b, 'a> {
    type Target = Debuggee<'b, 'a>;
    type Connection = TcpStream;
    type StopReason = StopReason;

    fn wait_for_stop_reason(
        debuggee: &mut Self::Target,
        connection: &mut TcpStream,
    ) -> std::result::Result<Event<StopReason>, WaitForStopReasonError<Error, std::io::Error>> {
        loop {
            if let Some(reason) = debuggee.advance().map_err(WaitForStopReasonError::Target)? {
                return Ok(Event::TargetStopped(reason));
            }
            if ConnectionExt::peek(connection).map_err(WaitForStopReasonError::Connection)?.is_some() {
                return connection
                    .read()
                    .map(Event::IncomingData)
                    .map_err(WaitForStopReasonError::Connection);
            }
        }
    }

    fn on_interrupt(_: &mut Self::Target) -> Result<Option<StopReason>> {
        Ok(Some(StopReason::Signal(Signal::SIGINT)))
    }
}

enum Avr {}

impl Arch for Avr {
    type Usize = u32;
    type Registers = RegisterFile;
    type BreakpointKind = usize;
    type RegId = ();
}

/// In gdb's order. The program counter is a byte address.
#[derive(Clone, Debug, Default, PartialEq)]
struct RegisterFile {
    working: [u8; 32],
    status: u8,
    sp: u16,
    pc: u32,
}

impl Registers for RegisterFile {
    type ProgramCounter = u32;

    fn pc(&self) -> u32 {
        self.pc
    }

    fn gdb_serialize(&self, write_byte: impl FnMut(Option<u8>)) {
        let bytes =
            [&self.working[..], &[self.status], &self.sp.to_le_bytes(), &self.pc.to_le_bytes()].concat();
        bytes.into_iter().map(Some).for_each(write_byte);
    }

    fn gdb_deserialize(&mut self, bytes: &[u8]) -> std::result::Result<(), ()> {
        let Some((&working, &[status, low, high, ref pc @ ..])) = bytes.split_first_chunk() else {
            return Err(());
        };
        let pc = u32::from_le_bytes(pc.try_into().map_err(drop)?);
        *self = Self { working, status, sp: u16::from_le_bytes([low, high]), pc };
        Ok(())
    }
}

impl Target for Debuggee<'_, '_> {
    type Arch = Avr;
    type Error = Error;

    fn base_ops(&mut self) -> BaseOps<'_, Avr, Error> {
        BaseOps::SingleThread(self)
    }

    fn support_breakpoints(&mut self) -> Option<BreakpointsOps<'_, Self>> {
        Some(self)
    }

    fn support_monitor_cmd(&mut self) -> Option<MonitorCmdOps<'_, Self>> {
        Some(self)
    }
}

impl SingleThreadBase for Debuggee<'_, '_> {
    fn read_registers(&mut self, file: &mut RegisterFile) -> TargetResult<(), Self> {
        let (cpu, pc) = (&self.bench.session.machine.cpu, self.bench.session.machine.pc());
        *file = RegisterFile { working: cpu.registers, status: cpu.sreg(), sp: cpu.sp, pc };
        Ok(())
    }

    fn write_registers(&mut self, file: &RegisterFile) -> TargetResult<(), Self> {
        let machine = &mut self.bench.session.machine;
        (machine.cpu.registers, machine.cpu.sp) = (file.working, file.sp);
        machine.cpu.set_sreg(file.status);
        if file.pc != machine.pc() {
            machine.set_pc(file.pc);
        }
        Ok(())
    }

    fn read_addrs(&mut self, start: u32, buffer: &mut [u8]) -> TargetResult<usize, Self> {
        let bytes = (start..=u32::MAX).map_while(|address| self.byte_at(address));
        match buffer.iter_mut().zip(bytes).map(|(slot, byte)| *slot = byte).count() {
            0 => Err(TargetError::NonFatal),
            count => Ok(count),
        }
    }

    /// Only the data space can be written.
    fn write_addrs(&mut self, start: u32, bytes: &[u8]) -> TargetResult<(), Self> {
        let machine = &mut self.bench.session.machine;
        let is_written = (DATA_START..EEPROM_START).contains(&start)
            && (start - DATA_START..).zip(bytes).all(|(address, &byte)| machine.poke(address, byte));
        if is_written || bytes.is_empty() { Ok(()) } else { Err(TargetError::NonFatal) }
    }

    fn support_resume(&mut self) -> Option<SingleThreadResumeOps<'_, Self>> {
        Some(self)
    }
}

impl SingleThreadResume for Debuggee<'_, '_> {
    fn resume(&mut self, _: Option<Signal>) -> Result<()> {
        self.is_stepping = false;
        Ok(())
    }

    fn support_single_step(&mut self) -> Option<SingleThreadSingleStepOps<'_, Self>> {
        Some(self)
    }
}

impl SingleThreadSingleStep for Debuggee<'_, '_> {
    fn step(&mut self, _: Option<Signal>) -> Result<()> {
        self.is_stepping = true;
        Ok(())
    }
}

impl Breakpoints for Debuggee<'_, '_> {
    fn support_sw_breakpoint(&mut self) -> Option<SwBreakpointOps<'_, Self>> {
        Some(self)
    }
}

// gdb takes the number in `break *0x100` for a data address, so the space is dropped.
impl SwBreakpoint for Debuggee<'_, '_> {
    fn add_sw_breakpoint(&mut self, address: u32, _: usize) -> TargetResult<bool, Self> {
        self.bench.session.set_breakpoint(address % DATA_START, true);
        Ok(true)
    }

    fn remove_sw_breakpoint(&mut self, address: u32, _: usize) -> TargetResult<bool, Self> {
        self.bench.session.set_breakpoint(address % DATA_START, false);
        Ok(true)
    }
}

impl MonitorCmd for Debuggee<'_, '_> {
    fn handle_monitor_cmd(&mut self, command: &[u8], mut console: ConsoleOutput<'_>) -> Result<()> {
        if command.trim_ascii() == b"cycles" {
            let now = self.bench.session.machine.cycle();
            let since = now.saturating_sub(std::mem::replace(&mut self.last_asked, now));
            outputln!(console, "{now} cycles, {since} since the last time");
        } else {
            outputln!(console, "the only command is `monitor cycles`");
        }
        Ok(())
    }
}
