//! A scenario's firmware on a simulated chip, whose functions a test calls with buffers of its own.

use std::ops::Range;

use avrct_analyzer::plan::{Overrides, Plan};
use avrct_analyzer::scenario::Scenario;
use avrct_sim::avr::{Machine, Op, Upcoming};
use avrct_sim::{Space, Stop, Target};

use crate::support::repository;

const CYCLE_LIMIT: u64 = 2_000_000_000;

/// A variant of a built-in scenario, built after some replacements in its text.
pub fn plan(name: &str, variant: usize, edits: &[(&str, &str)], options: &Overrides) -> &'static Plan {
    let mut text = std::fs::read_to_string(repository(&format!("scenarios/{name}.toml"))).unwrap();
    for (old, new) in edits {
        assert!(text.contains(old), "no `{old}` in {name}");
        text = text.replace(old, new);
    }
    let variants = Scenario::parse(name, name, &repository("scenarios"), &text).unwrap().leak();
    Box::leak(Box::new(Plan::new(&variants[variant], options).unwrap()))
}

pub struct Device {
    pub plan: &'static Plan,
    pub machine: Machine,
    pub buffers: Vec<Range<u32>>,
    /// Whether calls check each load and store, which is slow.
    pub guarded: bool,
}

impl Device {
    pub fn new(plan: &'static Plan) -> Self {
        Self { plan, machine: plan.booted().clone().into_avr().unwrap(), buffers: Vec::new(), guarded: false }
    }

    fn statics(&self) -> Range<u32> {
        self.plan.device.sram_start..self.plan.device.sram_start + self.plan.firmware.ram_bytes()
    }

    /// The bytes of one of the scenario's entries.
    pub fn size_of(&self, name: &str) -> usize {
        self.plan.entries.iter().find(|entry| entry.name == name).unwrap().size
    }

    /// A new buffer, a little apart from the one before.
    pub fn put(&mut self, contents: &[u8]) -> u16 {
        let start = self.buffers.last().map_or(self.statics().end, |last| last.end) + 3;
        let end = start + contents.len() as u32;
        self.machine.write(Space::Data, start, contents);
        self.machine.limit_stack(end);
        self.buffers.push(start..end);
        start as u16
    }

    /// A new buffer for a result. It is not zero, so that a function cannot count on that.
    pub fn room(&mut self, len: usize) -> u16 {
        self.put(&vec![0xA5; len])
    }

    pub fn free_all(&mut self) {
        self.buffers.clear();
    }

    pub fn get(&self, address: u16, len: usize) -> Vec<u8> {
        self.machine.read(Space::Data, address.into(), len).to_vec()
    }

    pub fn get_words(&self, address: u16, len: usize) -> Vec<i32> {
        self.get(address, 2 * len).as_chunks().0.iter().map(|&word| i16::from_le_bytes(word).into()).collect()
    }

    pub fn get_bytes(&self, address: u16, len: usize) -> Vec<i32> {
        self.get(address, len).into_iter().map(|byte| (byte as i8).into()).collect()
    }

    /// The address and the contents of a table in flash.
    pub fn table(&self, name: &str) -> (u32, Vec<u8>) {
        let symbol = self.plan.firmware.symbols_named(name).next().unwrap_or_else(|| panic!("no {name}"));
        (symbol.address, self.machine.read(Space::Flash, symbol.address, symbol.size as usize).to_vec())
    }

    /// Calls a function, checks that it kept the C ABI, and gives a 16-bit result.
    pub fn call(&mut self, name: &str, arguments: &[u16]) -> u16 {
        let symbol = self.plan.firmware.symbols_named(name).next().unwrap_or_else(|| panic!("no {name}"));
        let arguments: Vec<Vec<u8>> = arguments.iter().map(|word| word.to_le_bytes().into()).collect();
        let kept = |machine: &Machine| Vec::from_iter((1..18).chain([28, 29]).map(|r| machine.cpu.get(r)));
        (2..32).for_each(|register| self.machine.cpu.set(register, 0x80 | register));
        self.machine.begin_call(symbol.address, &arguments, false).unwrap();
        let before = kept(&self.machine);
        if self.guarded {
            self.run_guarded();
        }
        assert_eq!(self.machine.run(&mut (), self.machine.cycle() + CYCLE_LIMIT).unwrap(), Stop::Returned);
        assert_eq!(kept(&self.machine), before, "{name} changed a register that it must keep");
        assert_eq!(self.machine.caveats(), []);
        self.machine.end_call();
        self.machine.return_value(2) as u16
    }

    /// The same for a result of 0 or 1.
    pub fn ask(&mut self, name: &str, arguments: &[u16]) -> bool {
        let answer = self.call(name, arguments) as u8;
        assert!(answer <= 1, "{name} returned {answer}");
        answer == 1
    }

    /// A pointer may reach only the buffers, static data and this call's own stack.
    fn run_guarded(&mut self) {
        let top = self.machine.sp();
        while let Upcoming::Instruction(instruction) = self.machine.upcoming().unwrap() {
            if matches!(instruction.op, Op::Ld | Op::LdInc | Op::LdDec | Op::St | Op::StInc | Op::StDec) {
                let address = self.machine.data_address(instruction);
                let own = [self.statics(), self.machine.sp() + 1..top + 1];
                let is_allowed = self.buffers.iter().chain(&own).any(|range| range.contains(&address));
                assert!(is_allowed, "stray access to {address:#x} at {:#x}", self.machine.pc());
            }
            self.machine.run_instruction().unwrap();
        }
    }
}
