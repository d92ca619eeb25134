//! libsimavr's ATmega1284P, through the driver in `simavr.c`.

use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use avrct_analyzer::plan::Plan;
use avrct_sim::avr::{Cpu, Machine};
use avrct_sim::{Space, Target};

const DATA_BYTES: usize = 0x4100;
const SRAM_START: usize = 0x100;
const RAMPZ: usize = 0x5b;
const SPL: usize = 0x5d;
const SREG: usize = 0x5f;

pub static DRIVER: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let fresh = tempfile::NamedTempFile::new_in(folder).unwrap().into_temp_path();
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/support/simavr.c");
    let headers = ["/usr/include/simavr", "/usr/local/include/simavr", "/opt/homebrew/include/simavr"];
    let mut compiler = Command::new("cc");
    compiler.args(["-O2", "-Wall", "-Wextra", "-Werror", "-o"]).arg(&fresh).arg(source);
    compiler.args(headers.iter().flat_map(|folder| ["-isystem", folder])).arg("-lsimavr");
    super::succeed(&mut compiler);
    fresh.persist(folder.join("simavr-driver")).unwrap();
    folder.join("simavr-driver")
});

/// What both simulators must agree on.
#[derive(Debug, PartialEq, Eq)]
pub struct Outcome {
    pub cycles: u64,
    pub cpu: Cpu,
    pub sram: Vec<u8>,
}

impl Outcome {
    pub fn of(machine: &Machine, cycles: u64) -> Self {
        Self { cycles, cpu: machine.cpu.clone(), sram: machine.sram().to_vec() }
    }

    pub fn parse_all(results: &[u8]) -> Vec<Self> {
        let parse = |result: &[u8]| {
            let (cycles, data) = result.split_first_chunk().unwrap();
            let mut cpu = Cpu { registers: *data.first_chunk().unwrap(), ..Cpu::default() };
            cpu.sp = u16::from_le_bytes([data[SPL], data[SPL + 1]]);
            cpu.extensions[Cpu::RAMPZ] = data[RAMPZ];
            cpu.set_sreg(data[SREG]);
            Self { cycles: u64::from_le_bytes(*cycles), cpu, sram: data[SRAM_START..].to_vec() }
        };
        results.chunks(8 + DATA_BYTES).map(parse).collect()
    }

    pub fn assert_same(&self, simavr: &Self, context: &str) {
        assert_eq!((self.cycles, &self.cpu), (simavr.cycles, &simavr.cpu), "{context}: ours, then simavr's");
        let difference = self.sram.iter().zip(&simavr.sram).position(|(ours, theirs)| ours != theirs);
        assert_eq!(difference, None, "{context}: SRAM differs at this offset");
    }
}

/// A job that takes a machine from where it stands to its return address.
pub fn job(machine: &Machine) -> Vec<u8> {
    assert_eq!((machine.device().name, machine.sram().len()), ("atmega1284p", DATA_BYTES - SRAM_START));
    let flash = machine.read(Space::Flash, 0, machine.device().flash_bytes as usize);
    let flash = &flash[..flash.iter().rposition(|&byte| byte != 0xff).map_or(0, |last| last + 1)];
    let mut low = [0; SRAM_START];
    low[..32].copy_from_slice(&machine.cpu.registers);
    low[RAMPZ] = machine.cpu.extensions[Cpu::RAMPZ];
    low[SPL..SPL + 2].copy_from_slice(&machine.cpu.sp.to_le_bytes());
    low[SREG] = machine.cpu.sreg();
    let header = [flash.len() as u32, machine.pc(), machine.return_address()].map(u32::to_le_bytes);
    [header.as_flattened(), flash, &low, machine.sram()].concat()
}

pub fn run(jobs: &[Vec<u8>]) -> Vec<Outcome> {
    let mut input = tempfile::tempfile().unwrap();
    input.write_all(&jobs.concat()).unwrap();
    input.rewind().unwrap();
    let outcomes = Outcome::parse_all(&super::succeed(Command::new(&*DRIVER).stdin(input)));
    assert_eq!(outcomes.len(), jobs.len());
    outcomes
}

/// Each step of a plan's first run on the ATmega1284P: its job, and our outcome of the whole call.
pub fn steps(plan: &Plan) -> Vec<(Vec<u8>, Outcome)> {
    let inputs = plan.inputs(0);
    let (mut run, mut machine) = plan.start(&inputs);
    let step = |index| {
        let compared = run.clone().step_with(&mut machine.clone().into_avr().unwrap(), index, |_, copy| {
            let (job, began) = (job(copy), copy.cycle());
            copy.run(&mut (), u64::MAX).map(|_| (job, Outcome::of(copy, copy.cycle() - began)))
        });
        run.step(&mut machine, index).unwrap();
        compared.unwrap().0
    };
    (0..plan.steps.len()).map(step).collect()
}

/// Asserts that simavr gives our registers, flags, SRAM and cycles in every step of a plan.
pub fn cross_check(plan: &Plan) {
    let (jobs, ours): (Vec<_>, Vec<_>) = steps(plan).into_iter().unzip();
    for ((step, ours), theirs) in plan.steps.iter().zip(ours).zip(run(&jobs)) {
        ours.assert_same(&theirs, &format!("{}, {}", plan.scenario.title(), step.name));
    }
}
