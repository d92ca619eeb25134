//! One run under analysis, as far as that is the same on every architecture.

use std::collections::HashMap;

use avrct_sim::{Chip, Fault, Target};

use super::cell::{Cell, ValueIds};
use super::havoc::Stores;
use super::memory::ShadowMemory;
use super::release::Arrival;
use super::{Scope, TaintContext};
use crate::code::call_stack::CallStack;
use crate::engine::declassify::allow::Allow;
use crate::engine::observation::SiteRecords;
use crate::engine::ways::Arms;
use crate::engine::{Observation, Obstacle, Origin, Proof, Releaser, Site, SiteRecord};
use crate::model::Kind;
use crate::plan::{Plan, Step};
use crate::run::{HasMachine, Run};

/// A machine together with its shadow.
pub(super) trait Shadowed: Sized {
    type Machine: Target;

    /// Public throughout. `None` if the chip is of another architecture.
    fn of(chip: Chip) -> Option<Self>;
    fn machine(&self) -> &Self::Machine;
    fn machine_mut(&mut self) -> &mut Self::Machine;
    fn ids(&self) -> &ValueIds;

    /// Where a data address lies in the shadow memory. Neighbours in one memory stay neighbours.
    fn slot(address: u32) -> u32;
    fn memory(&self) -> &ShadowMemory;
    fn memory_mut(&mut self) -> &mut ShadowMemory;

    /// The secret bits of a register.
    fn secret_mask(&self, register: u8) -> u32;
    /// Whether the flag with this bit number in the status register is secret.
    fn is_flag_secret(&self, flag: u8) -> bool;
    fn release_register(&mut self, register: u8);
    fn release_flag(&mut self, flag: u8);

    /// The shadow of the value that a function of this many bytes has just returned.
    fn returned(&self, size: usize) -> Vec<Cell>;
}

/// One architecture's part of the proof, and what it keeps from step to step.
pub(super) trait TaintArch: Default {
    type State: Shadowed;
    /// What a path does that others must do alike to merge with it.
    type Shown;

    /// Gives the arguments of a call that has just begun their shadows. The stack is public.
    fn enter(tracker: &mut Tracker<Self>, state: &mut Self::State, step: &Step, arguments: Vec<Vec<Cell>>);

    /// Runs a function that has been entered until it returns.
    fn follow(tracker: &mut Tracker<Self>, path: &mut Path<Self>) -> Result<(), Fault>;

    /// After the call: records what can only be judged of the step as a whole.
    fn leave(_: &mut Tracker<Self>, _: &mut Self::State, _: &Step) {}

    /// After a call that was not proved: makes secret all that it could change outside memory, and
    /// marks as written the addresses that its code spells out.
    fn havoc(tracker: &mut Tracker<Self>, state: &mut Self::State, step: &Step, origin: Origin) -> Stores;
}

/// One way through the program.
pub(super) struct Path<A: TaintArch> {
    pub state: A::State,
    pub stack: CallStack,
    pub arrival: Arrival,
    /// What it has done since it parted from the others, with the cycle of each.
    pub shown: Vec<(u64, A::Shown)>,
}

impl<A: TaintArch> HasMachine for Path<A> {
    type Machine = <A::State as Shadowed>::Machine;

    fn machine_mut(&mut self) -> &mut Self::Machine {
        Shadowed::machine_mut(&mut self.state)
    }
}

/// What is held back while arms are apart, because it only counts if they merge.
#[derive(Default)]
pub(super) struct Exploration {
    /// The secrets of the branch at which they parted.
    pub cause: Origin,
    pub records: SiteRecords,
    pub obstacle: Option<Obstacle>,
}

/// One run under analysis.
pub(super) struct Tracker<'a, A> {
    pub plan: &'a Plan,
    pub taint: &'a TaintContext,
    pub run: Run<'a>,
    /// From the start of flash.
    pub flash: ShadowMemory,
    pub allowed: HashMap<Site, Option<usize>>,
    /// For each slot of data memory: whether this step may have written it.
    pub written: Vec<bool>,
    /// For each entry: whether an earlier step may have written it.
    pub rewritten: Vec<bool>,
    /// For each entry: whether this step or an earlier one was given its address.
    pub was_passed: Vec<bool>,
    /// See [`Observation::is_source`].
    pub is_source: Vec<bool>,
    pub scope: Scope,
    /// Whether this step has met an obstacle.
    pub has_failed: bool,
    /// Whether an earlier step has left a public byte in an entry.
    pub has_public_outputs: bool,
    pub arms: Arms,
    /// This step's `between` labels.
    pub labels: Vec<u32>,
    pub observation: Observation,
    /// Present while the arms of a secret branch are apart.
    pub exploration: Option<Exploration>,
    pub own: A,
}

impl<A: TaintArch> Tracker<'_, A> {
    /// A path that starts where a machine stands.
    pub fn path_from(&self, state: A::State) -> Path<A> {
        let (functions, machine) = (&self.plan.firmware.functions, state.machine());
        let stack = CallStack::new(functions, machine);
        Path { state, stack, arrival: Arrival::Through, shown: Vec::new() }
    }

    pub fn site(&self, path: &Path<A>, kind: Kind) -> Site {
        Site::new(kind, path.state.machine().pc(), &path.stack, &self.plan.library)
    }

    /// Releases the decision at a site if an `[[allow]]` covers it. Its operands stay secret.
    pub fn release(&mut self, path: &Path<A>, site: Site, bits: u32) -> bool {
        if self.taint.declassifiers.allows.is_empty() || self.exploration.is_some() {
            return false;
        }
        let find =
            || Allow::find(&self.taint.declassifiers.allows, self.plan, site, &path.stack.call_sites());
        let Some(allow) = *self.allowed.entry(site).or_insert_with(find) else { return false };
        self.observation.meets_releaser = true;
        if self.scope == Scope::All {
            return false;
        }
        self.observation.releases.entry(Releaser::Allow(allow)).or_insert((0, site.pc)).0 += u64::from(bits);
        if !self.observation.allowed.contains(&site) {
            self.observation.allowed.push(site);
        }
        true
    }

    /// Notes that `bits` secret bits decide something at the next instruction. Says whether that is allowed.
    pub fn report(&mut self, path: &Path<A>, kind: Kind, proof: Proof, origin: Origin, bits: u32) -> bool {
        let site = self.site(path, kind);
        if self.release(path, site, bits) {
            return true;
        }
        self.observation.has_public_site |= !origin.has_secret();
        let is_known = self.observation.sites.contains_key(&site) && proof.is_uniform();
        let call_sites = if is_known { Vec::new() } else { path.stack.call_sites() };
        let site_record = SiteRecord { proof, origin, count: 1, call_sites };
        match &mut self.exploration {
            Some(exploration) if proof.is_uniform() => {
                SiteRecord::add_to(&mut exploration.records, site, site_record)
            }
            Some(exploration) => exploration.obstacle = Some(Obstacle::ArmUnprovable(site.pc)),
            None => self.record(site, site_record),
        }
        false
    }

    pub fn record(&mut self, site: Site, site_record: SiteRecord) {
        self.has_failed |= !site_record.proof.is_uniform();
        SiteRecord::add_to(&mut self.observation.sites, site, site_record);
    }
}
