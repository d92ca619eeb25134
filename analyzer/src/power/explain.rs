//! Which values met on a sample: a second look at a few traces, which follows where each value came from.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use avrct_sim::avr::{Location, Machine, MemoryAccess, Op};
use avrct_sim::{BusAccess, Space};
use rayon::prelude::*;

use super::groups::Groups;
use super::leakage::{Cause, Event, Memory, Remains, Site, bits};
use super::sampler::{Probe, Sampler};
use crate::Result;
use crate::code::call_stack::CallStack;
use crate::model::power::{Meeting, MetValue, Moment, Term};
use crate::plan::Plan;

/// Enough traces that a value which varies is seen to.
const TRACES: u64 = 16;

/// What a value is a copy of.
#[derive(Clone, Copy)]
enum Origin {
    /// A register, when the step began.
    Register(usize),
    /// A byte of memory that the step has not written.
    Memory(Space, u32),
    /// The result of the instruction at this address.
    Result(u32),
    /// What the stub at this address filled in.
    Stub(u32),
    /// A bus that the step has not used.
    Idle,
}

#[derive(Clone, Copy)]
struct Value {
    origin: Origin,
    /// The instruction that last moved or made it.
    from: Option<u32>,
}

impl From<Origin> for Value {
    fn from(origin: Origin) -> Self {
        Self { origin, from: None }
    }
}

/// What one trace does on one sample.
struct Sight {
    pc: u32,
    is_interrupt: bool,
    cycle: u64,
    call_sites: Vec<u32>,
    meetings: Vec<Met>,
}

struct Met {
    term: Term,
    site: Site,
    bits: u8,
    access: Option<(BusAccess, Memory)>,
    values: Vec<Value>,
}

struct Provenance<'a> {
    plan: &'a Plan,
    stack: Option<CallStack>,
    registers: [Value; 32],
    cells: HashMap<u32, Value>,
    buses: [Value; 3],
    /// The samples that are asked for.
    sights: BTreeMap<usize, Option<Sight>>,
}

impl Provenance<'_> {
    /// What each access finds on its bus, what its cell held, and what it moves.
    fn follow_accesses(&mut self, event: &Event, made: Value) -> Vec<[Value; 3]> {
        let stored = match event.cause {
            Cause::Instruction(instruction) => {
                let op = instruction.op;
                let is_copy = op.info().access == MemoryAccess::Store || matches!(op, Op::Push | Op::Xch);
                if is_copy { self.registers[usize::from(instruction.d)] } else { made }
            }
            _ => made,
        };
        let follow = |access: &BusAccess| {
            let cell = self.cells.get(&access.address).filter(|_| access.space == Space::Data);
            let held = cell.copied().unwrap_or(Origin::Memory(access.space, access.address).into());
            let moved = Value { from: made.from, ..if access.is_store { stored } else { held } };
            if access.is_store {
                self.cells.insert(access.address, moved);
            }
            [
                std::mem::replace(&mut self.buses[Memory::of(event.device, access) as usize], moved),
                held,
                moved,
            ]
        };
        event.accesses.iter().map(follow).collect()
    }

    fn follow_registers(&mut self, event: &Event, made: Value, accesses: &[[Value; 3]]) {
        let before = self.registers;
        bits(event.operands.written).for_each(|register| self.registers[register] = made);
        let Cause::Instruction(instruction) = event.cause else { return };
        let (d, r) = (usize::from(instruction.d), usize::from(instruction.r));
        let copy = |value: Value| Value { from: made.from, ..value };
        match (instruction.op, event.accesses.first().zip(accesses.first())) {
            (Op::Mov, _) => self.registers[d] = copy(before[r]),
            (Op::Movw, _) => (0..2).for_each(|half| self.registers[d + half] = copy(before[r + half])),
            (_, Some((access, &[.., moved]))) => match event.device.locate(access.address) {
                Location::Working(register) if access.is_store => {
                    self.registers[usize::from(register)] = moved
                }
                _ if !access.is_store && event.operands.written >> d & 1 == 1 => self.registers[d] = moved,
                _ => {}
            },
            _ => {}
        }
    }
}

impl Probe for Provenance<'_> {
    fn begin(&mut self, machine: &Machine) {
        self.stack = Some(CallStack::new(&self.plan.firmware.functions, machine));
    }

    fn see(&mut self, event: &Event, remains: &mut Remains, kept: Range<u64>, sample: usize) {
        let pc = event.retired.pc;
        let (made, before) = (Value { origin: Origin::Result(pc), from: Some(pc) }, self.registers);
        if let Cause::Stub(filled) = &event.cause {
            self.cells.extend(filled.clone().map(|address| (address, Origin::Stub(pc).into())));
        }
        let accesses = self.follow_accesses(event, made);
        self.follow_registers(event, made, &accesses);
        let Self { stack: Some(stack), sights, registers: after, .. } = self else { return };
        for (&index, sight) in sights.range_mut(sample..sample + (kept.end - kept.start) as usize) {
            let (cycle, is_interrupt) =
                (kept.start + (index - sample) as u64, matches!(event.cause, Cause::Interrupt));
            *sight =
                Some(Sight { pc, is_interrupt, cycle, call_sites: stack.call_sites(), meetings: Vec::new() });
        }
        remains.pass(event, |early, term, site, bits| {
            let cycle = event.cycles.end - 1 - early;
            let index = kept.contains(&cycle).then(|| sample + (cycle - kept.start) as usize);
            let Some(Some(sight)) = index.and_then(|index| sights.get_mut(&index)) else { return };
            let values = match (site, term) {
                (Site::Register(register), Term::Weight) => vec![after[register]],
                (Site::Register(register), _) => vec![before[register], after[register]],
                (Site::ReadPair(low), _) => before[low..][..2].into(),
                (Site::WrittenPair(low), _) => after[low..][..2].into(),
                (Site::Access(index), Term::Weight) => vec![accesses[index][2]],
                (Site::Access(index), Term::Bus) => vec![accesses[index][0], accesses[index][2]],
                (Site::Access(index), _) => accesses[index][1..].into(),
                (Site::Difference, _) => vec![made],
            };
            let access = if let Site::Access(index) = site { Some(event.accesses[index]) } else { None };
            let access = access.map(|access| (access, Memory::of(event.device, &access)));
            sight.meetings.push(Met { term, site, bits, access, values });
        });
        stack.follow(&self.plan.firmware.functions, &event.retired);
    }
}

/// What some traces do on chosen samples.
pub(super) struct Explainer<'a> {
    plan: &'a Plan,
    traces: Vec<BTreeMap<usize, Option<Sight>>>,
}

impl<'a> Explainer<'a> {
    /// The samples must lie within the first trace.
    pub fn new(sampler: &Sampler<'a>, groups: &Groups, samples: &[usize]) -> Result<Self> {
        let look = |index| {
            let mut probe = Provenance {
                plan: sampler.plan,
                stack: None,
                registers: std::array::from_fn(|register| Origin::Register(register).into()),
                cells: HashMap::new(),
                buses: [Origin::Idle.into(); 3],
                sights: samples.iter().map(|&sample| (sample, None)).collect(),
            };
            sampler.sample(&groups.stimulus(0, index)?.0, usize::MAX, &mut probe)?;
            Ok(probe.sights)
        };
        let count = if samples.is_empty() { 0 } else { TRACES };
        Ok(Self { plan: sampler.plan, traces: (0..count).into_par_iter().map(look).collect::<Result<_>>()? })
    }

    pub fn moment(&self, sample: usize, term: Term) -> Moment {
        let sights: Vec<_> = self.traces.iter().filter_map(|trace| trace[&sample].as_ref()).collect();
        // In the arms of a balanced branch, only some traces have an instruction that counts.
        let counts = |sight: &&&Sight| sight.meetings.iter().any(|met| met.term == term);
        let shown = sights.iter().find(counts).unwrap_or(&sights[0]);
        let varies = |met: &&Met| {
            let is_same = |other: &Met| (other.term, other.site, other.bits) == (term, met.site, met.bits);
            !sights.iter().all(|sight| sight.meetings.iter().any(is_same))
        };
        let all = shown.meetings.iter().filter(|met| met.term == term);
        let any_varies = all.clone().any(|met| varies(&met));
        let meetings = all.filter(|met| !any_varies || varies(met)).map(|met| self.meeting(met));
        let mut callers = self.plan.locator.locate_stack(&self.plan.firmware, shown.pc, &shown.call_sites);
        callers.remove(0);
        Moment {
            place: self.plan.place(shown.pc),
            instruction: if shown.is_interrupt { "(interrupt)".into() } else { self.instruction(shown.pc) },
            callers,
            cycle: shown.cycle,
            sample,
            meetings: meetings.collect(),
        }
    }

    fn instruction(&self, pc: u32) -> String {
        let is_stub = self.plan.stubs.iter().any(|stub| stub.address == pc);
        let decoded = self.plan.firmware.decode(self.plan.booted(), pc).filter(|_| !is_stub);
        decoded.map_or_else(|| "(stub)".into(), |decoded| decoded.text)
    }

    fn meeting(&self, met: &Met) -> Meeting {
        let at = match (met.site, met.access) {
            (Site::Register(register), _) => format!("r{register}"),
            (Site::ReadPair(low) | Site::WrittenPair(low), _) => format!("r{low} and r{}", low + 1),
            (_, Some((_, Memory::Sram))) if met.term == Term::Bus => "the bus of the SRAM".into(),
            (_, Some((_, Memory::Flash))) => "the bus of the flash".into(),
            (_, Some((_, Memory::Io))) if met.term == Term::Bus => "the I/O bus".into(),
            (_, Some((access, _))) => format!("the cell at {:#06x}", access.address),
            (_, None) => "the comparison".into(),
        };
        let value = |value: &Value| MetValue {
            what: self.describe(value),
            from: value.from.map(|pc| self.plan.place(pc)),
        };
        Meeting { at, values: met.values.iter().map(value).collect() }
    }

    fn describe(&self, value: &Value) -> String {
        let (space, address) = match value.origin {
            Origin::Register(register) => return format!("what r{register} held at the call"),
            Origin::Result(pc) if value.from == Some(pc) => {
                return format!("the result of `{}`", self.instruction(pc));
            }
            Origin::Result(pc) => {
                return format!("a copy of the result of `{}` at {pc:#06x}", self.instruction(pc));
            }
            Origin::Stub(pc) => return format!("a byte from `{}`", self.plan.firmware.functions.at(pc).name),
            Origin::Idle => return "the idle bus".into(),
            Origin::Memory(space, address) => (space, address),
        };
        let mut entries =
            self.plan.entries.iter().filter(|entry| entry.space == space && entry.fields().is_empty());
        let Some(entry) = entries.find(|entry| (address.wrapping_sub(entry.address) as usize) < entry.size)
        else {
            return format!(
                "the byte at {address:#06x}{}",
                if space == Space::Flash { " in flash" } else { "" }
            );
        };
        let (offset, size) = ((address - entry.address) as usize, entry.unshared().size);
        let share =
            if entry.plain.is_some() { format!("share {} of ", offset / size) } else { String::new() };
        format!("{share}`{}[{}]`", entry.name, offset % size)
    }
}
