//! The power model: which values meet on each cycle of an instruction.

use std::ops::Range;

use avrct_sim::avr::{Cpu, Device, Flag, Instruction, Location, Op};
use avrct_sim::{BusAccess, Retired, Space};

use crate::model::power::Term;

/// The plain x86-64 has no instruction for this.
static WEIGHTS: [u8; 256] = {
    let (mut weights, mut byte) = ([0; 256], 0);
    while byte < 256 {
        weights[byte] = byte.count_ones() as u8;
        byte += 1;
    }
    weights
};

/// A bit for the lower register of each pair.
const EVEN: u32 = 0x5555_5555;

/// The registers that an instruction uses, one bit each.
#[derive(Clone, Copy, Default)]
pub(super) struct Operands {
    read_pairs: u32,
    pub written: u32,
    /// What a comparison works out, and keeps in no register.
    difference: Option<u8>,
}

impl Operands {
    /// A stub returns zero in R18 to R25.
    pub const OF_STUB: Self = Self { read_pairs: 0, written: 0xff << 18, difference: None };

    pub fn of(instruction: Instruction) -> Self {
        Self {
            read_pairs: pairs(instruction.registers_read()),
            written: instruction.registers_written(),
            difference: matches!(instruction.op, Op::Cp | Op::Cpc | Op::Cpi | Op::Cpse).then_some(0),
        }
    }

    /// Fills in the difference, for an instruction that is about to run.
    #[inline(always)]
    pub fn before(self, Instruction { op, d, r, k }: Instruction, cpu: &Cpu) -> Self {
        let difference = self.difference.map(|_| {
            let (subtrahend, borrow) =
                (if op == Op::Cpi { k as u8 } else { cpu.get(r) }, op == Op::Cpc && cpu.flag(Flag::C));
            cpu.get(d).wrapping_sub(subtrahend).wrapping_sub(borrow.into())
        });
        Self { difference, ..self }
    }
}

#[inline(always)]
fn pairs(registers: u32) -> u32 {
    (registers | registers >> 1) & EVEN
}

/// The numbers of the bits that are set.
#[inline(always)]
pub(super) fn bits(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (mask != 0).then(|| mask.trailing_zeros() as usize & 31)?;
        mask &= mask - 1;
        Some(bit)
    })
}

/// Each has a bus of its own, so an access to one does not wipe what remains of another.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Memory {
    Sram,
    Flash,
    Io,
}

impl Memory {
    #[inline(always)]
    pub fn of(device: &Device, access: &BusAccess) -> Self {
        if access.space == Space::Flash {
            return Self::Flash;
        }
        match device.locate(access.address) {
            Location::Sram => Self::Sram,
            Location::MappedFlash(_) => Self::Flash,
            _ => Self::Io,
        }
    }
}

/// The values that earlier instructions left.
pub(super) struct Remains {
    registers: [u8; 32],
    buses: [u8; 3],
}

impl Remains {
    pub fn new(cpu: &Cpu) -> Self {
        Self { registers: cpu.registers, buses: [0; 3] }
    }

    /// Tells `meet` of all that an event adds to the power, and how many cycles before its last one.
    /// Then it is past the event.
    ///
    /// Registers count on the last cycle. So does the last access, and each earlier one a cycle before the next.
    #[inline(always)]
    pub fn pass(&mut self, event: &Event, mut meet: impl FnMut(u64, Term, Site, u8)) {
        let mut count = |early, term, site, byte: u8| meet(early, term, site, WEIGHTS[usize::from(byte)]);
        let mut written = event.operands.written;
        for low in bits(event.operands.read_pairs) {
            count(0, Term::Neighbour, Site::ReadPair(low), self.registers[low] ^ self.registers[low ^ 1]);
        }
        if let Some(difference) = event.operands.difference {
            count(0, Term::Weight, Site::Difference, difference);
        }
        for (index, access) in event.accesses.iter().enumerate() {
            let later = (event.accesses.len() - 1 - index) as u64;
            let (early, site) = (later.min(event.cycles.end - 1 - event.cycles.start), Site::Access(index));
            let bus = &mut self.buses[Memory::of(event.device, access) as usize];
            count(early, Term::Bus, site, std::mem::replace(bus, access.value) ^ access.value);
            if !access.is_store {
                continue;
            }
            if let Location::Working(register) = event.device.locate(access.address) {
                written |= 1 << register;
                continue;
            }
            count(early, Term::Weight, site, access.value);
            if let Some(old) = access.old {
                count(early, Term::Overwrite, site, old ^ access.value);
            }
        }
        for register in bits(written) {
            let new = event.registers[register];
            let old = std::mem::replace(&mut self.registers[register], new);
            count(0, Term::Weight, Site::Register(register), new);
            count(0, Term::Overwrite, Site::Register(register), old ^ new);
        }
        for low in bits(pairs(written)) {
            count(
                0,
                Term::Neighbour,
                Site::WrittenPair(low),
                event.registers[low] ^ event.registers[low ^ 1],
            );
        }
    }
}

/// Where values meet.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Site {
    /// A register that is written.
    Register(usize),
    /// The pair with this lower register, before the instruction.
    ReadPair(usize),
    /// The same, after it.
    WrittenPair(usize),
    /// The access with this index.
    Access(usize),
    /// A comparison.
    Difference,
}

/// What took an event's cycles.
#[derive(Clone)]
pub(super) enum Cause {
    Instruction(Instruction),
    /// The entry into an interrupt, with any sleep before it.
    Interrupt,
    /// A stub, which filled these addresses in no time.
    Stub(Range<u32>),
}

/// An instruction that has just run, and its effects.
pub(super) struct Event<'a> {
    pub device: &'a Device,
    pub cause: Cause,
    pub retired: Retired,
    /// Counted from the start of the step.
    pub cycles: Range<u64>,
    pub operands: Operands,
    /// After it.
    pub registers: &'a [u8; 32],
    pub accesses: &'a [BusAccess],
}
