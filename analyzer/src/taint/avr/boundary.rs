//! Where secrets enter and leave a run: entries, arguments, stubs, copies and declassification.

use std::collections::HashMap;

use avrct_sim::avr::Flag;
use avrct_sim::avr::abi::{Place, ZERO_REGISTER, place_arguments, return_register};
use avrct_sim::{Fault, Space, Target};

use super::state::State;
use super::{Path, Rules, Tracker, aes, rules};
use crate::report::Kind;
use crate::runner::{Input, Inputs, Operand, Part, Passed, Plan, Step};
use crate::taint::cell::Cell;
use crate::taint::memory::ShadowMemory;
use crate::taint::value::{Byte, Word};
use crate::taint::{Observation, Obstacle, Origin, Proof, Secrecy};

/// The registers that a call may change, the return value among them.
const CALL_USED: [u8; 13] = [0, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 30, 31];

impl<'a> Tracker<'a> {
    pub(super) fn start(plan: &'a Plan, rules: &'a Rules, inputs: &'a Inputs) -> (Self, State) {
        let (run, machine) = plan.start(inputs);
        let mut state = State::new(machine);
        let mut tracker = Self {
            plan,
            rules,
            run,
            flash: ShadowMemory::new(plan.device.flash_bytes),
            tables: HashMap::new(),
            allowed: HashMap::new(),
            written: vec![false; plan.device.sram_end() as usize],
            rewritten: vec![false; plan.entries.len()],
            used_aes: false,
            doubts: Default::default(),
            labels: Vec::new(),
            observation: Observation::default(),
            exploration: None,
        };
        (0..plan.entries.len()).for_each(|entry| tracker.hide_declared(&mut state, entry));
        (tracker, state)
    }

    pub(super) fn step(&mut self, mut state: State, index: usize) -> Result<State, Fault> {
        let step = &self.plan.steps[index];
        self.prepare(&mut state, index);
        self.call(&mut state, step)?;
        let mut state = self.follow(state)?;
        self.judge_schedule(&state, step);
        if !self.observation.is_proved() {
            self.distrust(&mut state, step);
        }
        for entry in 0..self.plan.entries.len() {
            let (space, start) = self.plan.address_of(&self.plan.whole(entry));
            self.rewritten[entry] |= space == Space::Data
                && self.written[start as usize..][..self.plan.entries[entry].size].contains(&true);
        }
        // Both before and after the copies, so that either side of a copy can be declassified.
        self.declassify(&mut state, step);
        for (to, from) in &step.copies {
            let cells = match from {
                Operand::Part(part) => self.cells(&state, part),
                Operand::Return(returns) => {
                    state.registers[usize::from(return_register(returns.size))..][..returns.size].to_vec()
                }
            };
            self.set_cells(&mut state, to, cells);
            self.rewritten[to.entry] = true;
        }
        self.run.end_step(&mut state.machine, step);
        self.declassify(&mut state, step);
        Ok(state)
    }

    fn prepare(&mut self, state: &mut State, index: usize) {
        let (plan, step) = (self.plan, &self.plan.steps[index]);
        self.run.apply_inputs(&mut state.machine, Some(index));
        for (input, _) in self.run.inputs_at(Some(index)) {
            // New contents are as secret as the old, but nothing else that was known still holds.
            let Input::Entry(entry) = input else { continue };
            let widened = self.cells(state, &plan.whole(entry)).into_iter().map(|cell| {
                if cell.is_secret() {
                    state.numbers.cell(Byte::UNKNOWN, cell.origin)
                } else {
                    Cell::default()
                }
            });
            let widened = widened.collect();
            self.set_cells(state, &plan.whole(entry), widened);
            self.hide_declared(state, entry);
        }
        for part in &step.secret {
            // A range says nothing of secrets that a step has put into the entry.
            let holds_other_secrets =
                self.rewritten[part.entry] && aes::secrets(&self.cells(state, part)).is_some();
            self.hide(state, part, !holds_other_secrets);
        }
        let mut secrecy = Secrecy::default();
        for (index, entry) in plan.entries.iter().enumerate() {
            let mut cells = self.cells(state, &plan.whole(index));
            secrecy.entries.push(cells.iter().map(|cell| cell.secret).collect());
            if entry.fields().is_empty() && aes::secrets(&cells).is_some() {
                let origin = Origin::of(plan, Input::Entry(index));
                cells.iter_mut().filter(|cell| cell.is_secret()).for_each(|cell| cell.origin = origin);
                self.set_cells(state, &plan.whole(index), cells);
            }
        }
        secrecy.sram = (plan.device.sram_start..plan.stack_limit)
            .map(|address| state.memory.get(address).secret)
            .collect();
        self.observation = Observation { secrecy, ..Observation::default() };
        self.labels = step.between.into_iter().flatten().collect();
        self.written.fill(false);
        self.used_aes = false;
        self.tables.clear();
    }

    fn call(&mut self, state: &mut State, step: &Step) -> Result<(), Fault> {
        let sizes: Vec<_> = self.run.arguments(&state.machine, step).iter().map(Vec::len).collect();
        let caller_sp = state.machine.sp();
        self.run.begin_call(&mut state.machine, step)?;
        state.set_cell(ZERO_REGISTER, Cell::default());
        (state.machine.sp() + 1..=caller_sp).for_each(|address| state.memory.set(address, Cell::default()));
        let stack_arguments = state.machine.sp() + self.plan.device.pc_bytes() + 1;
        for ((argument, place), size) in
            step.arguments.iter().zip(place_arguments(sizes.iter().copied(), step.variadic)).zip(sizes)
        {
            let cells = match argument {
                Passed::Contents(entry) => self.cells(state, &self.plan.whole(*entry)),
                _ => vec![Cell::default(); size],
            };
            for (offset, cell) in (0..).zip(cells) {
                self.observation.read |= cell.origin;
                match place {
                    Place::Register(low) => state.set_cell(low + offset as u8, cell),
                    Place::Stack(first) => state.memory.set(stack_arguments + first + offset, cell),
                }
            }
        }
        Ok(())
    }

    pub(super) fn call_stub(&mut self, path: &mut Path) -> Result<(), Fault> {
        let pc = path.state.machine.pc();
        let sizes =
            self.plan.stubs.iter().filter(|stub| stub.address == pc).flat_map(|stub| stub.parameter_sizes);
        let registers = place_arguments(sizes.clone(), false).into_iter().zip(sizes).flat_map(
            |(place, size)| match place {
                Place::Register(low) => low..low + size as u8,
                Place::Stack(_) => 0..0,
            },
        );
        if let Some(origin) =
            aes::secrets(&registers.map(|register| path.state.cell(register)).collect::<Vec<_>>())
        {
            self.report(path, Kind::Address, Proof::Stopped(Obstacle::StubArguments), origin, 16);
        }
        let state = &mut path.state;
        let call = self.run.call_stub(&mut state.machine)?;
        let value = if self.plan.stubs[call.stub].secret { Byte::UNKNOWN } else { Byte::public(0) };
        for address in call.filled {
            let cell = state.numbers.cell(value, Origin::of(self.plan, Input::Stub(call.stub)));
            self.observation.read |= cell.origin;
            self.written[address as usize] = true;
            state.memory.set(address, cell);
        }
        (return_register(8)..return_register(8) + 8)
            .for_each(|register| state.set_cell(register, Cell::default()));
        self.observation.stubs.insert(call.stub);
        self.retire(path, &call.retired);
        Ok(())
    }

    /// After a step that was not proved, other secrets may have left other values in whatever it
    /// could write.
    fn distrust(&mut self, state: &mut State, step: &Step) {
        let origin =
            self.observation.sites.values().fold(Origin::NONE, |origin, sighting| origin | sighting.origin);
        let pointed_to = |argument: &Passed| match *argument {
            Passed::Pointer { entry, .. } => vec![entry],
            Passed::Contents(entry) => self.plan.entries[entry]
                .fields()
                .iter()
                .filter(|field| field.pointer)
                .map(|field| field.entry)
                .collect(),
            Passed::Literal(_) => Vec::new(),
        };
        let mut passed: indexmap::IndexSet<usize> = step.arguments.iter().flat_map(pointed_to).collect();
        let mut next = 0;
        while let Some(entry) = passed.get_index(next).map(|&index| &self.plan.entries[index]) {
            passed.extend(entry.fields().iter().map(|field| field.entry));
            if entry.space == Space::Data && entry.fields().is_empty() {
                self.written[entry.address as usize..][..entry.size].fill(true);
            }
            next += 1;
        }
        for address in (0..).zip(&self.written).filter_map(|(address, &written)| written.then_some(address)) {
            state.memory.set(address, state.numbers.cell(Byte::UNKNOWN, origin));
        }
        CALL_USED.into_iter().for_each(|register| state.set_register(register, Byte::UNKNOWN, origin));
        state.set_flags(!rules::mask(Flag::I, true), u8::MAX, origin);
        self.distrust_peripherals(origin);
        if self.used_aes {
            state.aes.mix(None, Some(origin), &state.numbers);
        }
    }

    fn declassify(&mut self, state: &mut State, step: &Step) {
        step.declassify
            .iter()
            .for_each(|part| self.set_cells(state, part, vec![Cell::default(); part.bytes.len()]));
    }

    fn hide_declared(&mut self, state: &mut State, entry: usize) {
        for bytes in &self.plan.entries[entry].secret {
            self.hide(state, &Part { entry, bytes: bytes.clone() }, true);
        }
    }

    /// Makes some bytes secret, within the entry's range if that is to be trusted and holds.
    fn hide(&mut self, state: &mut State, part: &Part, trust_range: bool) {
        let entry = &self.plan.entries[part.entry];
        let holds = trust_range && entry.admits(self.plan.read(&state.machine, &self.plan.whole(part.entry)));
        let range = entry.range.clone().filter(|_| holds).unwrap_or_else(|| entry.element.range());
        let origin = Origin::of(self.plan, Input::Entry(part.entry));
        let mut cells: Vec<Cell> = Vec::new();
        for offset in part.bytes.clone() {
            let shift = 8 * (offset % entry.element.size);
            let cell =
                state.numbers.cell(Byte::between(range.start() >> shift, range.end() >> shift), origin);
            cells.push(match cells.last() {
                Some(&low) if shift % 16 == 8 => {
                    cell.above(low, Word::between(range.start() >> (shift - 8), range.end() >> (shift - 8)))
                }
                _ => cell,
            });
        }
        self.set_cells(state, part, cells);
    }

    fn cells(&self, state: &State, part: &Part) -> Vec<Cell> {
        let (space, start) = self.plan.address_of(part);
        let memory = if space == Space::Flash { &self.flash } else { &state.memory };
        (start..).take(part.bytes.len()).map(|address| memory.get(address)).collect()
    }

    fn set_cells(&mut self, state: &mut State, part: &Part, cells: Vec<Cell>) {
        let (space, start) = self.plan.address_of(part);
        let memory = if space == Space::Flash { &mut self.flash } else { &mut state.memory };
        (start..).zip(cells).for_each(|(address, cell)| memory.set(address, cell));
    }
}
