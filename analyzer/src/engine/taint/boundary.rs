//! Where secrets enter and leave a run: entries, arguments, stubs, copies and declassification.

use std::collections::HashMap;

use avrct_sim::{Fault, Retired, Space, Target};

use super::cell::{Cell, secrets};
use super::havoc::passed_entries;
use super::memory::ShadowMemory;
use super::tracker::{Path, Shadowed, TaintArch, Tracker};
use super::value::{Byte, Word};
use super::{Scope, TaintContext};
use crate::code::call_stack::CallStack;
use crate::engine::ways::Arms;
use crate::engine::{Observation, Obstacle, Origin, Proof, Secrecy};
use crate::model::Kind;
use crate::plan::{Entry, Input, Inputs, Operand, Part, Passed, Plan, Step};

impl<'a, A: TaintArch> Tracker<'a, A> {
    pub(super) fn start(plan: &'a Plan, taint: &'a TaintContext, inputs: &'a Inputs) -> (Self, A::State) {
        let (run, machine) = plan.start(inputs);
        let mut state = A::State::of(machine).expect("the analysis is chosen by the plan's architecture");
        let mut tracker = Self {
            plan,
            taint,
            run,
            flash: ShadowMemory::new(plan.device.flash_bytes),
            allowed: HashMap::new(),
            written: vec![false; A::State::slot(plan.device.sram_end()) as usize],
            rewritten: vec![false; plan.entries.len()],
            was_passed: vec![false; plan.entries.len()],
            is_source: vec![false; plan.entries.len()],
            scope: Scope::Run,
            obstacles: 0,
            public_inputs: Default::default(),
            writers: None,
            has_public_outputs: false,
            arms: Arms::new(plan.firmware.image.len()),
            labels: Vec::new(),
            observation: Observation::default(),
            exploration: None,
            own: A::default(),
        };
        (0..plan.entries.len()).for_each(|entry| tracker.hide_declared(&mut state, entry));
        (tracker, state)
    }

    pub(super) fn step(&mut self, state: A::State, index: usize) -> Result<A::State, Fault> {
        self.step_with(state, index, A::follow)
    }

    /// One step, in which `follow` runs the function from its first instruction until it returns.
    pub(super) fn step_with(
        &mut self,
        state: A::State,
        index: usize,
        follow: impl FnOnce(&mut Self, &mut Path<A>) -> Result<(), Fault>,
    ) -> Result<A::State, Fault> {
        let (step, callers_sp, mut path) =
            (&self.plan.steps[index], state.machine().sp(), self.path_from(state));
        self.run.clone().step_with(&mut path, index, |run, path| -> Result<_, Fault> {
            // Stubs draw from the tracker's own copy, which the inputs may have reseeded.
            self.run = run.clone();
            self.prepare(&mut path.state, index);
            if index > 0 {
                A::prepare(self, &path.state);
            }
            self.enter(&mut path.state, step, callers_sp);
            path.stack = CallStack::new(&self.plan.firmware.functions, path.state.machine());
            self.hide_marked(path);
            follow(self, path)?;
            if self.gives_up() {
                self.run.finish_call(path.state.machine_mut(), &mut (), u64::MAX)?;
            }
            self.leave(&mut path.state, step);
            Ok(())
        })?;
        let mut state = path.state;
        self.declassify(&mut state, step);
        if index + 1 < self.plan.steps.len() {
            self.forget_outputs(&mut state, step);
        }
        Ok(state)
    }

    /// After the function has returned, and before the machine makes the step's copies.
    fn leave(&mut self, state: &mut A::State, step: &Step) {
        A::leave(self, state, step);
        self.observation.ways = self.arms.take(self.plan.firmware.flash_start);
        if self.plan.deny.contains(&Kind::Residue) {
            self.observation.residue = self.residue(state);
        }
        if let Some(origin) = self.observation.doubt() {
            self.havoc(state, step, origin);
        }
        for entry in 0..self.plan.entries.len() {
            let (space, start) = self.plan.address_of(&self.plan.whole(entry));
            self.rewritten[entry] |= space == Space::Data
                && self.written[A::State::slot(start) as usize..][..self.plan.entries[entry].size]
                    .contains(&true);
        }
        // Both before and after the copies, so that either side of a copy can be declassified.
        self.declassify(state, step);
        for (to, from) in &step.copies {
            let cells = match from {
                Operand::Part(part) => self.cells(state, part),
                Operand::Return(returns) => state.returned(returns.size),
            };
            self.set_cells(state, to, cells);
            self.rewritten[to.entry] = true;
        }
    }

    fn prepare(&mut self, state: &mut A::State, index: usize) {
        let (plan, step) = (self.plan, &self.plan.steps[index]);
        for (input, _) in self.run.inputs_at(Some(index)) {
            // New contents are as secret as the old, but nothing else that was known still holds.
            let Input::Entry(entry) = input else { continue };
            let widened = self.cells(state, &plan.whole(entry)).into_iter().map(|cell| {
                if cell.is_secret() { state.ids().cell(Byte::UNKNOWN, cell.origin) } else { Cell::default() }
            });
            let widened = widened.collect();
            self.set_cells(state, &plan.whole(entry), widened);
            self.hide_declared(state, entry);
        }
        for part in &step.secret {
            // A range says nothing of secrets that a step has put into the entry.
            let holds_other_secrets =
                self.rewritten[part.entry] && secrets(&self.cells(state, part)).is_some();
            self.hide(state, part, !holds_other_secrets);
        }
        let passed = passed_entries(plan, step);
        passed.iter().for_each(|&entry| self.was_passed[entry] = true);
        let mut secrecy = Secrecy::default();
        for (index, entry) in plan.entries.iter().enumerate() {
            let mut cells = self.cells(state, &plan.whole(index));
            secrecy.entries.push(cells.iter().map(|cell| cell.secret).collect());
            if entry.fields().is_empty()
                && secrets(&cells).is_some_and(|origin| origin != Origin::PUBLIC_INPUT)
            {
                let origin = self.taint.origins.of(Input::Entry(index));
                let secret =
                    cells.iter_mut().filter(|cell| cell.is_secret() && cell.origin != Origin::PUBLIC_INPUT);
                secret.for_each(|cell| cell.origin = origin);
                self.set_cells(state, &plan.whole(index), cells);
                self.is_source[index] |= self.is_within_reach(step, index);
            }
        }
        secrecy.sram = (plan.device.sram_start..plan.stack_limit)
            .map(|address| state.memory().get(A::State::slot(address)).secret)
            .collect();
        let (is_source, has_public_outputs) = (self.is_source.clone(), self.has_public_outputs);
        self.observation = Observation {
            secrecy,
            is_source,
            follows_public_outputs: has_public_outputs,
            ..Observation::default()
        };
        self.obstacles = 0;
        self.labels = step.between.into_iter().flatten().collect();
        self.written.fill(false);
    }

    /// Whether a step's code can read an entry. Flash can be read from end to end.
    fn is_within_reach(&self, step: &Step, entry: usize) -> bool {
        let is_value = |argument: &Passed| matches!(*argument, Passed::Contents(own) | Passed::Extended(own) if own == entry);
        let Entry { needs_room, space, .. } = self.plan.entries[entry];
        self.was_passed[entry] || !needs_room || space == Space::Flash || step.arguments.iter().any(is_value)
    }

    /// Gives a call that has just begun the shadows of its stack and its arguments.
    fn enter(&mut self, state: &mut A::State, step: &Step, callers_sp: u32) {
        let bytes = self.run.arguments(state.machine(), step);
        let stack_start = |sp| self.plan.firmware.architecture.stack_start(sp);
        for address in stack_start(state.machine().sp())..stack_start(callers_sp) {
            state.memory_mut().set(A::State::slot(address), Cell::default());
        }
        let arguments = step.arguments.iter().zip(bytes).map(|(argument, bytes)| {
            let (Passed::Contents(entry) | Passed::Extended(entry)) = *argument else {
                return vec![Cell::default(); bytes.len()];
            };
            let mut cells = self.cells(state, &self.plan.whole(entry));
            let sign = cells.last().copied().filter(|top| top.secret & 0x80 != 0);
            let extension = || sign.map(|top| state.ids().cell(Byte::between(-1, 0), top.origin));
            cells.resize_with(bytes.len(), || extension().unwrap_or_default());
            cells
        });
        let arguments: Vec<_> = arguments.collect();
        arguments.iter().flatten().for_each(|cell| self.observation.read |= cell.origin);
        A::enter(self, state, step, arguments);
    }

    /// The sizes of the parameters of the stub at which a path stands.
    pub(super) fn stub_parameters(&self, path: &Path<A>) -> [usize; 2] {
        let stub = self.plan.stubs.iter().find(|stub| stub.address == path.state.machine().pc());
        stub.map(|stub| stub.parameter_sizes).unwrap_or_default()
    }

    /// Does a stub's work on memory, given the secrets in its arguments, and returns from it.
    pub(super) fn fill_for_stub(
        &mut self,
        path: &mut Path<A>,
        arguments: Option<Origin>,
    ) -> Result<Retired, Fault> {
        if let Some(origin) = arguments {
            self.report(path, Kind::Address, Proof::Stopped(Obstacle::StubArguments), origin, 16);
        }
        self.note_writer(path);
        let state = &mut path.state;
        let call = self.run.call_stub(state.machine_mut())?;
        let is_unknown = self.plan.stubs[call.stub].secret || self.scope == Scope::All;
        let value = if is_unknown { Byte::UNKNOWN } else { Byte::public(0) };
        for slot in call.filled.map(A::State::slot) {
            let cell = state.ids().cell(value, self.taint.origins.of(Input::Stub(call.stub)));
            self.observation.read |= cell.origin;
            self.note_written(slot);
            state.memory_mut().set(slot, cell);
        }
        self.observation.stubs.insert(call.stub);
        Ok(call.retired)
    }

    fn declassify(&mut self, state: &mut A::State, step: &Step) {
        step.declassify
            .iter()
            .for_each(|part| self.set_cells(state, part, vec![Cell::default(); part.bytes.len()]));
    }

    fn hide_declared(&mut self, state: &mut A::State, entry: usize) {
        for bytes in &self.plan.entries[entry].secret {
            self.hide(state, &Part { entry, bytes: bytes.clone() }, true);
        }
    }

    fn hide(&mut self, state: &mut A::State, part: &Part, trust_range: bool) {
        let cells =
            self.unknown_cells(state, part, trust_range, self.taint.origins.of(Input::Entry(part.entry)));
        self.set_cells(state, part, cells);
    }

    /// Shadows for bytes that may be anything, within the entry's range if that is to be trusted and holds.
    pub(super) fn unknown_cells(
        &self,
        state: &A::State,
        part: &Part,
        trust_range: bool,
        origin: Origin,
    ) -> Vec<Cell> {
        let entry = &self.plan.entries[part.entry];
        let holds =
            trust_range && entry.admits(self.plan.read(state.machine(), &self.plan.whole(part.entry)));
        let range = entry.range.clone().filter(|_| holds).unwrap_or_else(|| entry.element.range());
        let mut cells: Vec<Cell> = Vec::new();
        for offset in part.bytes.clone() {
            let shift = 8 * (offset % entry.element.size);
            let cell = state.ids().cell(Byte::between(range.start() >> shift, range.end() >> shift), origin);
            cells.push(match cells.last() {
                Some(&low) if shift % 16 == 8 => {
                    cell.above(low, Word::between(range.start() >> (shift - 8), range.end() >> (shift - 8)))
                }
                _ => cell,
            });
        }
        cells
    }

    /// Whether some bytes are in flash, and where they start in its shadow or that of data memory.
    fn shadow_of(&self, part: &Part) -> (bool, u32) {
        match self.plan.address_of(part) {
            (Space::Flash, address) => (true, address - self.plan.device.flash_start),
            (Space::Data, address) => (false, A::State::slot(address)),
        }
    }

    pub(super) fn cells(&self, state: &A::State, part: &Part) -> Vec<Cell> {
        let (in_flash, start) = self.shadow_of(part);
        let memory = if in_flash { &self.flash } else { state.memory() };
        (start..).take(part.bytes.len()).map(|slot| memory.get(slot)).collect()
    }

    pub(super) fn set_cells(&mut self, state: &mut A::State, part: &Part, cells: Vec<Cell>) {
        let (in_flash, start) = self.shadow_of(part);
        let memory = if in_flash { &mut self.flash } else { state.memory_mut() };
        (start..).zip(cells).for_each(|(slot, cell)| memory.set(slot, cell));
    }
}
