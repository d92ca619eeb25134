//! The proof for AVR code: a run in which every instruction also steps a shadow of the machine.

mod access;
mod aes;
mod boundary;
mod compute;
mod decide;
mod merge;
mod peripherals;
mod products;
mod release;
mod rules;
mod state;
#[cfg(test)]
mod tests;

use std::collections::HashMap;

use avrct_sim::avr::{Instruction, Op, Upcoming};
use avrct_sim::{Fault, Retired, Stop, Target, Transfer};

use super::allow::Allow;
use super::marker::{self, Marker};
use super::memory::ShadowMemory;
use super::value::{Byte, Word};
use super::{Observation, Origin, Proof, Releaser, Sighting, Site};
use crate::call_stack::CallStack;
use crate::report::Kind;
use crate::runner::{Inputs, Plan, Run};
use crate::source::library_functions;
use crate::{Error, Result};
use merge::Exploration;
use release::Arrival;
use state::State;

/// What all runs of a plan share: the things that release secrets, and whom to blame.
pub(crate) struct Rules {
    pub markers: Vec<Marker>,
    pub allows: Vec<Allow>,
    /// See [`library_functions`].
    pub library: Vec<bool>,
    /// For each word of the program: whether it has a marker or a `between` label.
    marked: Vec<bool>,
    /// The same, or whether a function starts there.
    notable: Vec<bool>,
}

impl Rules {
    pub fn new(plan: &Plan) -> Result<Self> {
        let markers = marker::find(&plan.firmware, plan.booted())?;
        let mut marked = vec![false; plan.firmware.image.len() / 2 + 1];
        for pc in markers
            .iter()
            .map(|marker| marker.pc)
            .chain(plan.steps.iter().filter_map(|step| step.between).flatten())
        {
            if let Some(word) = marked.get_mut(pc as usize / 2) {
                *word = true;
            }
        }
        let mut notable = marked.clone();
        plan.firmware.functions.all().iter().for_each(|function| {
            if let Some(word) = notable.get_mut(function.range.start as usize / 2) {
                *word = true;
            }
        });
        Ok(Self {
            markers,
            marked,
            notable,
            allows: Allow::resolve_all(plan)?,
            library: library_functions(&plan.firmware),
        })
    }

    /// Whether an address has a marker or a `between` label.
    #[inline(always)]
    pub fn is_marked(&self, pc: u32) -> bool {
        self.marked.get(pc as usize / 2) == Some(&true)
    }
}

/// Something that arms must do alike, and on the same cycle, to merge.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Visible {
    Read {
        address: u32,
    },
    /// The value is left out where the peripheral only holds it.
    Write {
        address: u32,
        value: Option<u8>,
    },
    Bit {
        address: u32,
        op: Op,
        bit: u8,
    },
    Label(u32),
}

/// One way through the program.
struct Path {
    state: State,
    stack: CallStack,
    arrival: Arrival,
    /// What it has done since it parted from the others, with the cycle of each.
    shown: Vec<(u64, Visible)>,
}

/// One run under analysis.
struct Tracker<'a> {
    plan: &'a Plan<'a>,
    rules: &'a Rules,
    run: Run<'a>,
    flash: ShadowMemory,
    /// What a load can give from each set of flash addresses, by page and pointer.
    tables: HashMap<(Byte, Word), (Byte, Origin)>,
    allowed: HashMap<Site, Option<usize>>,
    /// For each data address: whether this step may have written it.
    written: Vec<bool>,
    /// For each entry: whether an earlier step may have written it.
    rewritten: Vec<bool>,
    used_aes: bool,
    doubts: peripherals::Doubts,
    /// This step's `between` labels.
    labels: Vec<u32>,
    observation: Observation,
    /// Present while the arms of a secret branch are apart.
    exploration: Option<Exploration>,
}

/// Analyzes every step of one run, which must be one that does not fault.
pub(crate) fn analyze(plan: &Plan, rules: &Rules, inputs: &Inputs) -> Result<Vec<Observation>> {
    let (mut tracker, mut state) = Tracker::start(plan, rules, inputs);
    let mut observations = Vec::new();
    for index in 0..plan.steps.len() {
        let failed = |fault| {
            Error::input(format!("internal error: the analysis met a fault that the run did not: {fault}"))
        };
        state = tracker.step(state, index).map_err(failed)?;
        observations.push(std::mem::take(&mut tracker.observation));
    }
    Ok(observations)
}

impl Tracker<'_> {
    /// Runs a function that has been entered until it returns.
    fn follow(&mut self, state: State) -> std::result::Result<State, Fault> {
        let machine = &state.machine;
        let stack = CallStack::new(
            &self.plan.firmware.functions,
            machine.pc(),
            machine.sp(),
            machine.cycle(),
            &mut (),
        );
        let mut path = Path { state, stack, arrival: Arrival::Through, shown: Vec::new() };
        loop {
            if path.arrival != Arrival::Indifferent {
                self.pass_markers(&mut path);
            }
            match path.state.machine.upcoming()? {
                Upcoming::Stop(Stop::Returned) => return Ok(path.state),
                Upcoming::Stop(Stop::Trap) => self.call_stub(&mut path)?,
                Upcoming::Interrupt => self.enter_interrupt(&mut path)?,
                Upcoming::Instruction(instruction) => match path.state.decision(instruction) {
                    Some(decision) if decision.is_secret => {
                        self.secret_branch(&mut path, instruction, decision.origin)?
                    }
                    Some(decision) if decision.origin.has(Origin::RELEASED) => {
                        self.released_branch(&mut path, instruction)?
                    }
                    _ => self.execute(&mut path, instruction)?,
                },
            }
        }
    }

    #[inline(never)]
    fn secret_branch(
        &mut self,
        path: &mut Path,
        instruction: Instruction,
        origin: Origin,
    ) -> std::result::Result<(), Fault> {
        let site = self.site(path, Kind::Branch);
        if self.release(path, site, 1) {
            return self.released_branch(path, instruction);
        }
        // One failure voids the proof, so trying again would only cost time.
        if let Some(sighting) =
            self.observation.sites.get_mut(&site).filter(|sighting| !sighting.proof.is_uniform())
        {
            sighting.count += 1;
            sighting.origin |= origin;
            return self.execute(path, instruction);
        }
        self.report(path, Kind::Branch, Proof::Balanced, origin, 1);
        match self.merge(path, instruction, origin) {
            Ok(merged) => *path = merged,
            Err(obstacle) => {
                self.record(
                    site,
                    Sighting {
                        proof: Proof::Stopped(obstacle),
                        origin,
                        count: 0,
                        call_sites: path.stack.call_sites(),
                    },
                );
                self.execute(path, instruction)?;
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn released_branch(
        &mut self,
        path: &mut Path,
        instruction: Instruction,
    ) -> std::result::Result<(), Fault> {
        let pc = path.state.machine.pc();
        self.execute(path, instruction)?;
        self.observation.note_released_branch(pc, path.state.machine.pc(), false);
        Ok(())
    }

    /// Steps the shadow and then the machine. A decision goes the way that the machine takes.
    #[inline(never)]
    fn execute(&mut self, path: &mut Path, instruction: Instruction) -> std::result::Result<(), Fault> {
        let later = if path.state.compute(instruction) { None } else { self.access(path, instruction) };
        let retired = path.state.machine.run_instruction()?;
        if let Some(access) = later {
            self.finish_aes_access(&mut path.state, access);
        }
        self.retire(path, &retired);
        Ok(())
    }

    fn enter_interrupt(&mut self, path: &mut Path) -> std::result::Result<(), Fault> {
        self.push_return_address(&mut path.state);
        let retired = path.state.machine.enter_interrupt()?;
        self.retire(path, &retired);
        Ok(())
    }

    #[inline(always)]
    fn retire(&mut self, path: &mut Path, retired: &Retired) {
        path.arrival = Arrival::Indifferent;
        if retired.transfer != Transfer::Next
            || self.rules.notable.get(retired.next as usize / 2) != Some(&false)
        {
            self.retire_notable(path, *retired);
        }
    }

    #[inline(never)]
    fn retire_notable(&mut self, path: &mut Path, retired: Retired) {
        path.stack.follow(&self.plan.firmware.functions, &retired, &mut ());
        if self.rules.is_marked(retired.next) {
            self.arrive(path, &retired);
        }
    }

    fn show(&self, path: &mut Path, visible: Visible) {
        if self.exploration.is_some() {
            path.shown.push((path.state.machine.cycle(), visible));
        }
    }

    fn site(&self, path: &Path, kind: Kind) -> Site {
        Site::new(kind, path.state.machine.pc(), &path.stack, &self.rules.library)
    }

    /// Releases the decision at a site if an `[[allow]]` covers it. Its operands stay secret.
    fn release(&mut self, path: &Path, site: Site, bits: u32) -> bool {
        if self.rules.allows.is_empty() || self.exploration.is_some() {
            return false;
        }
        let find = || Allow::find(&self.rules.allows, self.plan, site, &path.stack.call_sites());
        let Some(allow) = *self.allowed.entry(site).or_insert_with(find) else { return false };
        self.observation.releases.entry(Releaser::Allow(allow)).or_insert((0, site.pc)).0 += u64::from(bits);
        if !self.observation.allowed.contains(&site) {
            self.observation.allowed.push(site);
        }
        true
    }

    /// Notes that `bits` secret bits decide something at the next instruction.
    fn report(&mut self, path: &Path, kind: Kind, proof: Proof, origin: Origin, bits: u32) {
        let site = self.site(path, kind);
        if self.release(path, site, bits) {
            return;
        }
        let is_known = self.observation.sites.contains_key(&site) && proof.is_uniform();
        let call_sites = if is_known { Vec::new() } else { path.stack.call_sites() };
        let sighting = Sighting { proof, origin, count: 1, call_sites };
        match &mut self.exploration {
            Some(exploration) if proof.is_uniform() => {
                Sighting::add_to(&mut exploration.sightings, site, sighting)
            }
            Some(exploration) => exploration.obstacle = Some(super::Obstacle::ArmUnprovable(site.pc)),
            None => self.record(site, sighting),
        }
    }

    fn record(&mut self, site: Site, sighting: Sighting) {
        Sighting::add_to(&mut self.observation.sites, site, sighting);
    }
}
