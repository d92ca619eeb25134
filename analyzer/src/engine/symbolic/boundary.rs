//! Where the inputs become variables: at the start of a run or of a step, and between steps.

use avrct_sim::avr::abi::{Place, ZERO_REGISTER, place_arguments, return_register};
use avrct_sim::avr::{Algebra, Operation};
use avrct_sim::{Space, Target};
use rustc_hash::FxHashMap;

use super::Limit;
use super::execute::{Halt, Shown};
use super::explore::Explorer;
use super::state::State;
use super::term::Term;
use crate::code::call_stack::CallStack;
use crate::code::profile::Stopwatch;
use crate::engine::replay::Reuse;
use crate::engine::taint::{Scope, varying_bytes};
use crate::engine::{Origin, Storage, Unknowns};
use crate::plan::{Contents, Input, Key, Operand, Part, Passed};

impl<'a> Explorer<'a> {
    /// The state at the start of the run, with a variable for every byte that may be otherwise.
    pub fn start_of_run(&mut self) -> Option<State<'a>> {
        let plan = self.case.plan;
        let (run, chip) = plan.start(&self.case.inputs);
        let mut state = State::new(plan, run, chip.into_avr()?);
        if self.scope == Scope::All {
            for (index, entry) in plan.entries.iter().enumerate() {
                self.vary(&mut state, index, varying_bytes(entry), false, Some(None), true);
            }
        }
        for (index, entry) in plan.entries.iter().enumerate() {
            self.vary(&mut state, index, entry.secret.iter().cloned().flatten(), true, Some(None), true);
        }
        Some(state)
    }

    /// The state just before the case's step, with a variable for every byte that taint does not know.
    /// Each stands alone, so what earlier steps have made of the inputs is lost.
    pub fn start_of_step(&mut self, unknowns: &Unknowns) -> Option<State<'a>> {
        let (case, plan) = (self.case, self.case.plan);
        let (run, chip) = case.run_up_to(&case.inputs, case.step, u64::MAX, Reuse::Likely, &mut 0)?;
        let mut state = State::new(plan, run, chip.into_avr()?);
        (state.hides_aes, state.hides_sent) = (true, unknowns.has_sent);
        (self.is_exact, self.doubts_peripherals) = (false, unknowns.doubts_peripherals);
        let mut copies = FxHashMap::default();
        for unknown in &unknowns.bytes {
            for address in unknown.addresses.clone() {
                let old = match unknown.storage {
                    Storage::Register => state.register(address as u8),
                    Storage::Flag => state.cpu.flag(&mut self.terms, address as u8),
                    Storage::Memory(space) => state.get(space, address),
                };
                let mut fresh = || {
                    let variable =
                        self.terms.variable(self.terms.samples(old)[0], unknown.origin, !unknown.is_public);
                    let [varying, fixed] = [(variable, unknown.mask), (old, !unknown.mask)]
                        .map(|(byte, mask)| self.terms.binary(Operation::And, byte, mask));
                    let byte = self.terms.binary(Operation::Or, varying, fixed);
                    self.within(&[byte], unknown.interval)[0]
                };
                let mut byte = match unknown.copy_of {
                    Some(number) => *copies.entry(number).or_insert_with(fresh),
                    None => fresh(),
                };
                match (unknown.storage, unknown.pair_interval) {
                    (Storage::Register, _) => state.set_register(address as u8, byte),
                    (Storage::Flag, _) => state.cpu.set_flag(address as u8, byte),
                    (Storage::Memory(space), interval) => {
                        if let Some(interval) = interval {
                            let pair = self.within(&[state.get(space, address - 1), byte], interval);
                            state.set(space, address - 1, pair[0]);
                            byte = pair[1];
                        }
                        state.set(space, address, byte);
                    }
                }
            }
        }
        self.offer_entries(&state);
        Some(state)
    }

    /// Lets a witness set those unknown bytes of entries that are public, or that no earlier step has changed.
    fn offer_entries(&mut self, state: &State) {
        let (plan, step) = (self.case.plan, self.case.step);
        let (_, first) = plan.start(&self.case.inputs);
        for (index, entry) in plan.entries.iter().enumerate().filter(|(_, entry)| entry.fields().is_empty()) {
            let whole = plan.whole(index);
            let is_unchanged = plan.read(&first, &whole) == plan.read(&state.machine, &whole);
            for (offset, byte) in state.read(plan, &whole).into_iter().enumerate() {
                let is_made_secret = plan.steps[step]
                    .secret
                    .iter()
                    .any(|part| part.entry == index && part.bytes.contains(&offset));
                // A public input looks secret after a step that was not proved, and a witness must not change it.
                let is_first = entry.secret.iter().any(|bytes| bytes.contains(&offset))
                    || !self.terms.is_secret(byte)
                        && matches!(entry.contents, Contents::Random | Contents::Sweep(_));
                let step = match self.terms.is_secret(byte) {
                    _ if self.terms.value(byte).is_some() => continue,
                    true if is_unchanged && is_made_secret => Some(step),
                    _ if is_unchanged && is_first => None,
                    true => continue,
                    false => Some(step),
                };
                self.inputs.push((Key { step, input: Input::Entry(index) }, offset, byte));
            }
        }
    }

    /// Lets a witness set a byte that a marker has made secret, if it is still as the step was given it.
    pub fn offer(&mut self, address: u32, byte: Term) {
        if let Some(part) = self.case.plan.entry_at(address).filter(|_| !self.written[address as usize]) {
            let key = Key { step: (self.step > 0).then_some(self.step), input: Input::Entry(part.entry) };
            self.inputs.push((key, part.bytes.start, byte));
        }
    }

    /// Bytes that are as given where they lie in an interval, which may wrap, and else as in the run.
    fn within(&mut self, bytes: &[Term], (start, span): (u128, u128)) -> Vec<Term> {
        let (mut borrows, terms) = ([Term::ONE, Term::ZERO], &mut self.terms);
        if span >= (1 << (8 * bytes.len())) - 1 {
            return bytes.into();
        }
        for (index, &byte) in bytes.iter().enumerate() {
            let complement = |number: u128| Term::from(!number.to_le_bytes()[index]);
            let distance = terms.apply(Operation::Sum, [byte, complement(start), borrows[0]]);
            borrows = [[byte, complement(start), borrows[0]], [distance, complement(span), borrows[1]]]
                .map(|operands| terms.apply(Operation::Carry, operands));
        }
        bytes.iter().map(|&byte| terms.select(borrows[1], terms.samples(byte)[0].into(), byte)).collect()
    }

    /// Makes some bytes of an entry variables, within its range if that is to be trusted and holds.
    /// A witness sets them when `set_at` says, if it may.
    fn vary(
        &mut self,
        state: &mut State,
        index: usize,
        offsets: impl Iterator<Item = usize>,
        is_secret: bool,
        set_at: Option<Option<usize>>,
        trusts_range: bool,
    ) {
        let (plan, mut is_new) = (self.case.plan, vec![false; self.case.plan.entries[index].size]);
        let (entry, whole) = (&plan.entries[index], plan.whole(index));
        offsets.for_each(|offset| is_new[offset] = true);
        let (actual, mut bytes) = (plan.read(&state.machine, &whole).to_vec(), state.read(plan, &whole));
        let origin = if is_secret { self.case.origins.of(Input::Entry(index)) } else { Origin::PUBLIC_INPUT };
        for offset in (0..entry.size).filter(|&offset| is_new[offset]) {
            bytes[offset] = self.terms.variable(actual[offset], origin, is_secret);
        }
        if let Some(range) =
            entry.range.clone().filter(|_| trusts_range && state.is_actual && entry.admits(&actual))
        {
            let elements = bytes.chunks_mut(entry.element.size).zip(is_new.chunks(entry.element.size));
            for (element, _) in elements.filter(|(_, is_new)| !is_new.contains(&false)) {
                // The bits that no member has, so that the terms' facts show them too.
                let bits = if *range.start() < 0 {
                    u128::MAX
                } else {
                    (*range.end() as u128 + 1).next_power_of_two() - 1
                };
                let masked: Vec<_> = element
                    .iter()
                    .zip(bits.to_le_bytes())
                    .map(|(&byte, mask)| self.terms.binary(Operation::And, byte, mask))
                    .collect();
                let (start, span) = (*range.start() as u128, (range.end() - range.start()) as u128);
                element.copy_from_slice(&if (start, span) == (0, bits) {
                    masked
                } else {
                    self.within(&masked, (start, span))
                });
            }
        }
        state.write(plan, &whole, &bytes);
        self.is_exact &= set_at == Some(None) || !is_new.contains(&true);
        if let Some(step) = set_at {
            let key = Key { step, input: Input::Entry(index) };
            self.inputs.extend(
                (0..entry.size).filter(|&offset| is_new[offset]).map(|offset| (key, offset, bytes[offset])),
            );
        }
    }

    /// Gives a step its inputs and its secrets.
    fn prepare(&mut self, state: &mut State, index: usize) {
        let (plan, step) = (self.case.plan, &self.case.plan.steps[index]);
        state.run.apply_inputs(&mut state.machine, Some(index));
        for (input, bytes) in state.run.inputs_at(Some(index)) {
            // New contents are as secret as the old.
            let Input::Entry(entry) = input else { continue };
            let (whole, declared) = (plan.whole(entry), &plan.entries[entry].secret);
            let secret: Vec<_> = state
                .read(plan, &whole)
                .iter()
                .enumerate()
                .filter(|(_, byte)| self.terms.is_secret(**byte))
                .map(|(offset, _)| offset)
                .collect();
            state.write(plan, &whole, &bytes.iter().map(|&byte| byte.into()).collect::<Vec<_>>());
            self.vary(state, entry, secret.into_iter(), true, None, false);
            self.vary(state, entry, declared.iter().cloned().flatten(), true, Some(Some(index)), true);
        }
        for part in &step.secret {
            // Of what an earlier step has made, only that step's outputs are valid, and a range says nothing.
            let (space, start) = plan.address_of(part);
            let is_made = index > 0
                && (space == Space::Flash
                    || self.rewritten[start as usize..][..part.bytes.len()].contains(&true));
            let holds_secrets = state.read(plan, part).iter().any(|&byte| self.terms.is_secret(byte));
            let set_at = (!is_made).then_some((index > 0).then_some(index));
            self.vary(state, part.entry, part.bytes.clone(), true, set_at, !(is_made && holds_secrets));
        }
    }

    pub fn begin_step(&mut self, index: usize, states: Vec<Box<State<'a>>>, is_prepared: bool) {
        self.step = index;
        self.arms.take(0);
        for mut state in states {
            if !is_prepared {
                self.prepare(&mut state, index);
            }
            match self.enter(&mut state, index) {
                Ok(()) => self.enqueue(state),
                Err(Halt::Limit(limit)) => self.abandon(&state, limit),
                Err(Halt::Decide(_)) => self.abandon(&state, Limit::Values),
            }
        }
    }

    fn enter(&mut self, state: &mut State, index: usize) -> Result<(), Halt> {
        let (plan, step, callers_sp) = (self.case.plan, &self.case.plan.steps[index], state.machine.sp());
        let arguments =
            step.arguments.iter().zip(state.run.arguments(&state.machine, step)).map(|(argument, bytes)| {
                match *argument {
                    Passed::Contents(entry) => Ok(state.read(plan, &plan.whole(entry))),
                    Passed::Extended(_) => Err(Halt::Limit(Limit::Arguments)),
                    _ => Ok(bytes.into_iter().map(Term::from).collect()),
                }
            });
        let arguments: Vec<Vec<Term>> = arguments.collect::<Result<_, _>>()?;
        state.run.begin_call(&mut state.machine, index)?;
        state.take_from_machine(state.machine.sp() + 1..callers_sp + 1);
        state.set_register(ZERO_REGISTER, Term::ZERO);
        let on_stack = state.machine.sp() + state.machine.device().pc_bytes() + 1;
        for (place, bytes) in
            place_arguments(arguments.iter().map(Vec::len), step.variadic).into_iter().zip(&arguments)
        {
            for (offset, &byte) in (0..).zip(bytes) {
                match place {
                    Place::Register(low) => state.set_register(low + offset as u8, byte),
                    Place::Stack(first) => state.memory.set(on_stack + first + offset, byte),
                }
            }
        }
        state.stack = CallStack::new(&plan.firmware.functions, &state.machine);
        state.stopwatch = Stopwatch::new(step.between, &state.machine);
        state.shown =
            [1 + self.shown.insert_full((state.shown[0], 0, Shown::Step(state.shown[1]))).0 as u32, 0];
        (state.began, state.is_at_markers) = (state.machine.cycle(), true);
        self.hide_marked(state)
    }

    pub fn end_step(&mut self, states: &mut [Box<State<'a>>]) {
        let (plan, step) = (self.case.plan, &self.case.plan.steps[self.step]);
        // One variable for each byte, which all states share.
        let mut outputs = FxHashMap::default();
        let actual = states.iter().find(|state| state.is_actual).map(|state| state.machine.clone());
        let Some(mut actual) = actual else { return self.give_up(step.address, Limit::Values) };
        // Both before and after the copies, so that either side of a copy can be declassified.
        for has_copied in [false, true] {
            for state in states.iter_mut() {
                if has_copied {
                    self.copy(state);
                }
                actual = if state.is_actual { state.machine.clone() } else { actual };
            }
            for (state, part) in
                (0..states.len()).flat_map(|state| step.declassify.iter().map(move |part| (state, part)))
            {
                for (offset, &byte) in part.bytes.clone().zip(plan.read(&actual, part)) {
                    let public = self.output(&mut outputs, (part.entry, offset, has_copied), byte);
                    states[state].write(
                        plan,
                        &Part { entry: part.entry, bytes: offset..offset + 1 },
                        &[public],
                    );
                }
            }
        }
        let entries = plan
            .entries
            .iter()
            .enumerate()
            .filter(|(_, entry)| entry.fields().is_empty() && self.scope == Scope::All);
        for (index, entry) in entries.collect::<Vec<_>>() {
            let is_copied =
                |offset| step.copies.iter().any(|(to, _)| to.entry == index && to.bytes.contains(&offset));
            for (offset, address) in (0..entry.size).zip(entry.address..) {
                let is_filled =
                    is_copied(offset) || entry.space == Space::Data && self.written[address as usize];
                // Where secrets have chosen the way, what looks public may show which.
                for state in states.iter_mut().filter(|state| is_filled && state.fork.is_none()) {
                    if !self.terms.is_secret(state.get(entry.space, address)) {
                        let public = self.output(
                            &mut outputs,
                            (index, offset, true),
                            actual.read(entry.space, address, 1)[0],
                        );
                        state.set(entry.space, address, public);
                    }
                }
            }
        }
        self.rewritten
            .iter_mut()
            .zip(&mut self.written)
            .for_each(|(before, now)| *before |= std::mem::take(now));
    }

    /// A public byte that a step leaves in an entry: any value for all inputs, and else that of this run.
    fn output(
        &mut self,
        outputs: &mut FxHashMap<(usize, usize, bool), Term>,
        place: (usize, usize, bool),
        actual: u8,
    ) -> Term {
        self.is_exact = false;
        *outputs.entry(place).or_insert_with(|| {
            if self.scope == Scope::Run {
                return actual.into();
            }
            let byte = self.terms.variable(actual, Origin::PUBLIC_INPUT, false);
            self.inputs.push((
                Key { step: Some(self.step + 1), input: Input::Entry(place.0) },
                place.1,
                byte,
            ));
            byte
        })
    }

    fn copy(&mut self, state: &mut State) {
        let plan = self.case.plan;
        for (to, from) in &plan.steps[self.step].copies {
            let bytes = match from {
                Operand::Part(part) => state.read(plan, part),
                Operand::Return(returns) => {
                    state.cpu.registers[usize::from(return_register(returns.size))..][..returns.size].into()
                }
            };
            state.write(plan, to, &bytes);
            if let (Space::Data, start) = plan.address_of(to) {
                self.rewritten[start as usize..][..bytes.len()].fill(true);
            }
        }
        state.run.end_call(&mut state.machine, self.step);
    }
}
