//! Markers, `[[allow]]` and stubs. None of them applies where secrets have chosen the way, since another
//! secret may not come there at all.

use avrct_sim::avr::abi::{Place, place_arguments, return_register};
use avrct_sim::avr::{Algebra, Op};
use avrct_sim::{Retired, Space, Target, Transfer};

use super::Limit;
use super::execute::{Chosen, Halt, Shown};
use super::explore::Explorer;
use super::state::State;
use super::term::Term;
use crate::engine::Releaser;
use crate::engine::declassify::allow::Allow;
use crate::engine::declassify::marker::Released;
use crate::engine::taint::Scope;
use crate::model::Kind;
use crate::plan::Input;

impl Explorer<'_> {
    /// Notes how control got to an address that has a marker or a `between` label.
    pub fn arrive_at_mark(&mut self, state: &mut State, retired: &Retired) -> Result<(), Halt> {
        if state.stopwatch.has_label_at(retired.next) {
            state.stopwatch.arrive(retired.next, retired.cycle);
            self.show(state, Shown::Label(retired.next));
        }
        let from = state.machine.instruction_at(retired.pc);
        let mut markers = self.case.declassifiers.markers.iter().filter(|marker| marker.pc == retired.next);
        state.is_at_markers = match retired.transfer {
            // The markers were dealt with before the interrupt.
            Transfer::Return if from.is_some_and(|from| from.op == Op::Reti) => false,
            Transfer::Jump if from.is_some_and(|from| from.is_skip()) => true,
            _ => markers.all(|marker| marker.ways_in.include(retired)),
        };
        self.hide_marked(state)
    }

    /// Whether a state may release anything. What an earlier step releases is listed only for the run's own way.
    fn may_release(&self, state: &State) -> bool {
        state.fork.is_none() && (state.is_actual || self.step == self.case.step)
    }

    /// Makes bytes public: any value for all inputs, and else the value of this run.
    fn release(&mut self, state: &mut State, releaser: Releaser, bytes: &mut [Term]) {
        let bits: u32 = bytes.iter().map(|&byte| self.terms.facts(byte).secret.count_ones()).sum();
        if self.step == self.case.step {
            let release = self.seen.releases.entry(releaser).or_insert((0, state.machine.pc()));
            release.0 = release.0.max(bits.into());
        }
        for byte in bytes {
            if !self.terms.is_secret(*byte) {
                continue;
            }
            if self.scope == Scope::All {
                self.released.push((state.public, *byte));
                *byte = self.terms.release(*byte);
            } else {
                let actual = self.terms.samples(*byte)[0];
                let is_as_in_run = self.terms.is_equal(*byte, actual);
                (state.public, *byte) = (self.terms.both(state.public, is_as_in_run), actual.into());
            }
        }
    }

    /// Gives the machine the pointer and the length of a marker, if they are known.
    fn locate(&mut self, state: &mut State, marked: &Released) -> Option<std::ops::Range<u32>> {
        for register in marked.address_registers() {
            let value = self.terms.value(state.register(register))?;
            self.force(state, register, &[value]);
        }
        Some(marked.addresses(&self.case.plan.device, &state.machine))
    }

    pub fn pass_markers(&mut self, state: &mut State) {
        let (pc, may_release) = (state.machine.pc(), self.may_release(state));
        for marker in self
            .case
            .declassifiers
            .markers
            .iter()
            .filter(|marker| marker.pc == pc && marker.folded_with.is_none() && may_release)
        {
            let releaser = Releaser::Marker(marker.original);
            match &marker.released {
                Released::Registers(registers) => {
                    let mut bytes: Vec<_> =
                        registers.iter().map(|&register| state.register(register)).collect();
                    self.release(state, releaser, &mut bytes);
                    registers
                        .iter()
                        .zip(bytes)
                        .for_each(|(&register, byte)| state.set_register(register, byte));
                }
                &Released::Flag(flag) => {
                    let mut bit = [state.cpu.flag(&mut self.terms, flag)];
                    self.release(state, releaser, &mut bit);
                    state.cpu.set_flag(flag, bit[0]);
                }
                memory => {
                    let Some(addresses) = self.locate(state, memory) else { continue };
                    let mut bytes: Vec<_> =
                        addresses.clone().map(|address| state.memory.get(address)).collect();
                    self.release(state, releaser, &mut bytes);
                    addresses.zip(bytes).for_each(|(address, byte)| state.memory.set(address, byte));
                }
            }
        }
    }

    /// Applies the markers that make bytes secret, however control has come to them.
    pub fn hide_marked(&mut self, state: &mut State) -> Result<(), Halt> {
        let pc = state.machine.pc();
        for marker in self.case.declassifiers.secret_markers.iter().filter(|marker| marker.pc == pc) {
            for address in self.locate(state, &marker.bytes).ok_or(Halt::Limit(Limit::Arguments))? {
                let (old, actual) =
                    (state.memory.get(address), state.machine.read(Space::Data, address, 1)[0]);
                let byte = self.opaque(actual, crate::engine::Origin::MARKED | self.terms.origin(old));
                self.offer(address, byte);
                state.memory.set(address, byte);
            }
        }
        Ok(())
    }

    /// Releases where a branch goes, if an `[[allow]]` covers it. Its operands stay secret.
    pub fn release_if_allowed(&mut self, state: &mut State, decision: &mut [Term]) {
        let (allows, site) = (&self.case.declassifiers.allows, self.site(state, Kind::Branch));
        if allows.is_empty()
            || !self.may_release(state)
            || !decision.iter().any(|&byte| self.terms.is_secret(byte))
        {
            return;
        }
        let find = || Allow::find(allows, self.case.plan, site, &state.stack.call_sites());
        if let Some(allow) = *self.allowed.entry(site).or_insert_with(find) {
            self.release(state, Releaser::Allow(allow), decision);
        }
    }

    pub fn call_stub(&mut self, state: &mut State, chosen: &Chosen) -> Result<Retired, Halt> {
        let (plan, refused) = (self.case.plan, || Halt::Limit(Limit::Arguments));
        let stub = plan.stubs.iter().find(|stub| stub.address == state.machine.pc() && state.fork.is_none());
        let sizes = stub.ok_or_else(refused)?.parameter_sizes;
        for (place, size) in place_arguments(sizes, false).into_iter().zip(sizes) {
            let Place::Register(low) = place else { return Err(refused()) };
            let bytes = (low..).take(size).map(|register| self.terms.value(state.register(register)));
            let bytes: Vec<u8> = bytes.collect::<Option<_>>().ok_or_else(refused)?;
            self.force(state, low, &bytes);
        }
        self.choose_way_back(state, chosen)?;
        let call = state.run.call_stub(&mut state.machine)?;
        let (is_secret, origin) =
            (plan.stubs[call.stub].secret, self.case.origins.of(Input::Stub(call.stub)));
        for address in call.filled {
            let actual = state.machine.read(Space::Data, address, 1)[0];
            let is_unknown = is_secret || self.scope == Scope::All;
            // A witness can set only a stub's seed, and not its bytes.
            self.is_exact &= !is_unknown;
            state.memory.set(
                address,
                if is_unknown { self.terms.variable(actual, origin, is_secret) } else { actual.into() },
            );
            self.written[address as usize] = true;
        }
        (return_register(8)..).take(8).for_each(|register| state.set_register(register, Term::ZERO));
        self.seen.stubs.insert(call.stub);
        Ok(call.retired)
    }
}
