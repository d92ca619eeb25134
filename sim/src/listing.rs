//! Instructions as a reader sees them, whatever their architecture.

use std::ops::Range;

use crate::firmware::Firmware;
use crate::{Chip, Class, avr};

/// One instruction of a listing.
#[derive(Clone, Debug)]
pub struct Decoded {
    /// Its address.
    pub pc: u32,
    /// Its size in bytes.
    pub len: u32,
    /// Its assembly.
    pub text: String,
    /// What it is mainly for.
    pub class: Class,
    /// The cycles that it can take, the fewest first. Empty for data among the code.
    pub cycles: Vec<u8>,
    /// Where it branches or calls to, if it says.
    pub target: Option<u32>,
    /// The I/O register that it names.
    pub register: Option<String>,
    /// Whether control can get from here to the next address without a jump there.
    pub falls_through: bool,
    /// Whether it jumps to an address that it computes, other than to return.
    pub jumps_indirectly: bool,
}

impl Firmware {
    /// The instructions that start in a range of addresses.
    pub fn list(&self, chip: &Chip, range: Range<u32>) -> Vec<Decoded> {
        match chip {
            Chip::Avr(machine) => list_avr(machine, range),
            #[cfg(feature = "cortex-m")]
            Chip::CortexM(machine) => {
                let from = |start| machine.list(start, range.clone(), &self.literals);
                // Control may have entered what looks like data, or the middle of an instruction.
                let in_context = from(self.functions.at(range.start).range.start);
                if in_context.first().is_some_and(|first| first.pc == range.start) {
                    in_context
                } else {
                    from(range.start)
                }
            }
        }
    }

    /// The instruction at an address, if the program reaches that far.
    pub fn decode(&self, chip: &Chip, pc: u32) -> Option<Decoded> {
        self.list(chip, pc..pc.saturating_add(1)).pop()
    }
}

fn list_avr(machine: &avr::Machine, range: Range<u32>) -> Vec<Decoded> {
    let (device, mut listed) = (machine.device(), Vec::new());
    let (mut pc, mut can_be_skipped) = (range.start, false);
    while let Some(instruction) = machine.instruction_at(pc).filter(|_| pc < range.end) {
        let len = 2 * instruction.words();
        listed.push(Decoded {
            pc,
            len,
            text: instruction.to_string(),
            class: instruction.op.info().class,
            cycles: device.possible_cycles(instruction, machine.instruction_at(pc + len)),
            target: instruction.target(pc / 2).map(|target| 2 * target),
            register: device.fixed_address(instruction).and_then(|address| device.register_name(address)),
            falls_through: can_be_skipped || !instruction.never_falls_through(),
            jumps_indirectly: matches!(instruction.op, avr::Op::Ijmp | avr::Op::Eijmp),
        });
        (pc, can_be_skipped) = (pc + len, instruction.is_skip());
    }
    listed
}
