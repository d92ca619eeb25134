//! Machines from assembly text, by way of GNU as.

use avrct_sim::avr::{Device, Machine};
use avrct_sim::firmware::Firmware;
use avrct_sim::{Fault, Observer, Retired, Target};

use crate::support::{Project, succeed};

pub const MEGA: &str = "atmega1284p";
pub const XMEGA: &str = "atxmega128a1";
pub const XMEGA_U: &str = "atxmega128a1u";

/// A program that starts at the label `start`, or else at address 0.
pub struct Program {
    pub firmware: Firmware,
    pub machine: Machine,
}

/// Records every instruction, and so also keeps the machine on its plain path.
#[derive(Default)]
pub struct Log(pub Vec<Retired>);

impl Observer for Log {
    const EVERY_INSTRUCTION: bool = true;

    fn retire(&mut self, retired: &Retired) {
        self.0.push(*retired);
    }
}

impl Program {
    /// `|` separates instructions as a new line does. The assembler accepts every instruction.
    pub fn new(device: &str, source: &str) -> Self {
        let project = Project::new(&[("p.S", &format!(".text\n{}\nret\n", source.replace('|', "\n")))]);
        succeed(project.command("avr-gcc").args(["-mmcu=atxmega128a1u", "-nostdlib", "-o", "p.elf", "p.S"]));
        let firmware = Firmware::parse(&std::fs::read(project.path("p.elf")).unwrap()).unwrap();
        let mut machine = Machine::new(Device::named(device).unwrap(), &firmware.image);
        let start = firmware.symbols_named("start").next().map_or(0, |symbol| symbol.address);
        machine.begin_call(start, &[], false).unwrap();
        Self { firmware, machine }
    }

    pub fn address(&self, label: &str) -> u32 {
        self.firmware.symbols_named(label).next().unwrap().address
    }

    /// Runs to the end, on both paths, which must agree.
    pub fn try_run(&mut self) -> Result<Log, Fault> {
        const LIMIT: u64 = 1_000_000;
        let (mut fast, mut log) = (self.machine.clone(), Log::default());
        let outcome = self.machine.run(&mut log, LIMIT);
        assert_eq!(fast.run(&mut (), LIMIT), outcome);
        assert_eq!(
            (&fast.cpu, fast.cycle(), fast.pc()),
            (&self.machine.cpu, self.machine.cycle(), self.machine.pc())
        );
        assert!(fast.sram() == self.machine.sram());
        outcome.map(|_| log)
    }
}

impl Log {
    /// The cycles on which control arrived at an address.
    pub fn arrivals(&self, address: u32) -> Vec<u64> {
        self.0.iter().filter(|retired| retired.next == address).map(|retired| retired.cycle).collect()
    }
}

pub fn run(device: &str, source: &str) -> Machine {
    let mut program = Program::new(device, source);
    program.try_run().unwrap();
    program.machine
}

/// The cycles of `timed`, after `before`.
pub fn cycles(device: &str, before: &str, timed: &str) -> u64 {
    let mut program = Program::new(device, &format!("nop | {before} | from: {timed} | to: nop"));
    let log = program.try_run().unwrap();
    log.arrivals(program.address("to"))[0] - log.arrivals(program.address("from"))[0]
}
