//! Running one step under other secrets, with everything public held the same.

mod checkpoints;
mod probe;

use std::ops::ControlFlow;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use avrct_sim::{Chip, Fault, Space, Stop, Target, Transfer, dispatch};
use rustc_hash::FxHashMap;

use super::follower::StackFollower;
use super::{Case, Observation, Site};
use crate::code::call_stack::CallStack;
use crate::code::profile::Stopwatch;
use crate::model::Kind;
use crate::plan::{Contents, Input, Inputs, Key};
use crate::run::Run;
pub(crate) use checkpoints::Checkpoints;
pub(super) use checkpoints::Reuse;
use probe::{Decided, Probe, ReplayPlan};

/// For this many steps, each candidate runs all the earlier ones. A later step tries most candidates on
/// itself alone.
pub(crate) const EARLY_STEPS: usize = 4;
/// A candidate may take this many times the cycles of the analyzed run, and this many more.
const CYCLE_FACTOR: u64 = 20;
const CYCLE_ALLOWANCE: u64 = 5_000_000;
/// Polling a peripheral takes about as long to simulate as this many cycles of other code.
const POLL_COST: u64 = 100;
/// The outcomes at a site that are kept one by one. Later ones are only hashed.
const KEPT_OUTCOMES: usize = 1 << 16;

/// What one suspect site did in one replay.
#[derive(Clone)]
pub(super) struct Decisions {
    first: Vec<u32>,
    count: u64,
    hash: u64,
    /// The fewest bits by which the comparison before it was ever off from equal.
    pub nearest: u32,
}

impl Decisions {
    fn add(&mut self, outcome: u32, distance: u32) {
        if self.first.len() < KEPT_OUTCOMES {
            self.first.push(outcome);
        }
        self.count += 1;
        // FNV-1a.
        self.hash = (self.hash ^ u64::from(outcome)).wrapping_mul(0x100_0000_01b3);
        self.nearest = self.nearest.min(distance);
    }

    /// Running more or less often is the doing of some other branch.
    fn differ(&self, other: &Self) -> bool {
        self.first.iter().zip(&other.first).any(|(a, b)| a != b)
            || self.count == other.count && self.hash != other.hash
    }
}

/// One release: its cycle within the step, its address, and what it released.
type ReleasedValue = (u64, u32, Vec<u8>);

pub(super) struct Replay {
    pub cycles: u64,
    /// Those of the whole step, whatever its `between`.
    elapsed: u64,
    releases: Vec<ReleasedValue>,
    /// One for each suspect.
    pub decisions: Vec<Decisions>,
}

impl Replay {
    /// Whether the times differ although all that was released agreed until they first did.
    pub fn shows_leak(&self, other: &Self) -> bool {
        self.cycles != other.cycles && self.is_comparable(other)
    }

    /// Whether all that was released agreed for as long as the two kept in step.
    pub fn is_comparable(&self, other: &Self) -> bool {
        let first_difference = self.releases.iter().zip(&other.releases).find(|(a, b)| a != b);
        first_difference.is_none_or(|(a, b)| a.0 != b.0)
    }

    /// The indices of the suspects at which the two act differently.
    pub fn parts_from(&self, other: &Self) -> impl Iterator<Item = usize> {
        (0..self.decisions.len()).filter(move |&index| self.decisions[index].differ(&other.decisions[index]))
    }
}

/// A replay faulted, ran too long or was cut short.
struct Unfinished;

impl From<Fault> for Unfinished {
    fn from(_: Fault) -> Self {
        Self
    }
}

/// Why a replay watches a site.
#[derive(Default)]
struct Role {
    /// Its index among the suspects.
    suspect: Option<usize>,
    is_allowed: bool,
}

pub(super) struct Replayer<'a> {
    case: &'a Case<'a>,
    inputs: &'a Inputs,
    /// The analyzed run when the step starts.
    run: Run<'a>,
    machine: Chip,
    /// The most cycles for the earlier steps, and for this one.
    limit: u64,
    sites: FxHashMap<Site, Role>,
    /// For each word of the program: whether one of those is there.
    watched: Vec<bool>,
    /// It leaves those words, and the markers, to the plain path.
    plan: ReplayPlan,
    is_stopped: AtomicBool,
}

impl<'a> Replayer<'a> {
    /// A replayer, and its replay of the analyzed run.
    pub fn new(case: &'a Case, inputs: &'a Inputs) -> Option<(Self, Replay)> {
        let mut spent = 0;
        let (run, machine) = case.run_up_to(inputs, case.step, u64::MAX, Reuse::Likely, &mut spent)?;
        let mut sites = FxHashMap::<_, Role>::default();
        for (index, &site) in case.suspects.keys().enumerate() {
            sites.entry(site).or_default().suspect = Some(index);
        }
        case.observation.allowed.iter().for_each(|&site| sites.entry(site).or_default().is_allowed = true);
        let mut watched = vec![false; case.plan.firmware.image.len() / 2 + 1];
        sites.keys().for_each(|site| watched[case.plan.firmware.word_index(site.pc)] = true);
        let is_watched = |pc| watched.get(case.plan.firmware.word_index(pc)) == Some(&true);
        let plan = ReplayPlan::new(&machine, |pc| is_watched(pc) || case.declassifiers.is_marked(pc));
        let mut replayer = Self {
            case,
            inputs,
            run,
            machine,
            limit: u64::MAX,
            sites,
            watched,
            plan,
            is_stopped: false.into(),
        };
        let earlier = spent;
        let outcome = replayer.watch(replayer.run.clone(), replayer.machine.clone(), &mut spent)?;
        replayer.limit =
            (earlier + outcome.elapsed).saturating_mul(CYCLE_FACTOR).saturating_add(CYCLE_ALLOWANCE);
        Some((replayer, outcome))
    }

    /// Runs a candidate. Gives it back with whatever had to be set to keep public data the same.
    pub fn replay(&self, candidate: Inputs, reuse: Reuse, spent: &mut u64) -> Option<(Inputs, Replay)> {
        let (plan, step) = (self.case.plan, self.case.step);
        let (run, mut machine) = self.case.run_up_to(&candidate, step, self.limit, reuse, spent)?;
        // What an earlier step published, such as a public key, is put back as it was.
        let blends: Vec<_> = (0..plan.entries.len()).map(|entry| self.blend(&machine, entry)).collect();
        let pins = self.set_entries(&mut machine, &blends);
        let (mut inputs, pins, run, machine) =
            if self.has_same_public_sram(&machine) && run.has_same_public_streams(&self.run) {
                (candidate.clone(), pins, run, machine)
            } else {
                // Public state outside the entries differs too, so only their secrets are taken over.
                let mut machine = self.machine.clone();
                let pins = self.set_entries(&mut machine, &blends);
                (self.inputs.clone(), pins, self.run.clone(), machine)
            };
        inputs.extend(pins);
        Some((inputs, self.watch(run, machine, spent)?))
    }

    /// Tries a candidate on this step alone, if it changes only entries that the earlier steps left as
    /// they were. What those steps made of the old contents stays, so the outcome is only a hint.
    pub fn screen(&self, candidate: &Inputs, spent: &mut u64) -> Option<Option<Replay>> {
        let (plan, mut machine) = (self.case.plan, self.machine.clone());
        for (key, bytes) in candidate.iter().filter(|&(key, bytes)| self.inputs.get(key) != Some(bytes)) {
            let Input::Entry(entry) = key.input else { return None };
            let first = match (self.inputs.get(key), &plan.entries[entry].contents) {
                (Some(bytes), _) | (None, Contents::Given(bytes)) => bytes,
                _ => return None,
            };
            if key.step != Some(self.case.step) && plan.read(&self.machine, &plan.whole(entry)) != first {
                return None;
            }
            machine.write(plan.entries[entry].space, plan.entries[entry].address, bytes);
        }
        Some(self.watch(self.run.clone(), machine, spent))
    }

    /// Breaks if no more replays are wanted, and then cuts short those that are under way.
    pub fn stop_if(&self, is_over: bool) -> ControlFlow<()> {
        if !is_over {
            return ControlFlow::Continue(());
        }
        self.is_stopped.store(true, Relaxed);
        ControlFlow::Break(())
    }

    /// Undoes [`Self::stop_if`].
    pub fn resume(&mut self) {
        *self.is_stopped.get_mut() = false;
    }

    /// An entry with its secret bits from `other` and its public bits from the analyzed run.
    fn blend(&self, other: &Chip, entry: usize) -> Vec<u8> {
        let plan = self.case.plan;
        let bytes =
            plan.read(&self.machine, &plan.whole(entry)).iter().zip(plan.read(other, &plan.whole(entry)));
        bytes
            .zip(&self.case.observation.secrecy.entries[entry])
            .map(|((ours, theirs), secret)| ours & !secret | theirs & secret)
            .collect()
    }

    /// Writes the entries whose contents differ, and gives the inputs that would do the same.
    fn set_entries(&self, machine: &mut Chip, contents: &[Vec<u8>]) -> Inputs {
        let plan = self.case.plan;
        let mut inputs = Inputs::new();
        for (index, (entry, bytes)) in plan.entries.iter().zip(contents).enumerate() {
            if entry.fields().is_empty() && plan.read(machine, &plan.whole(index)) != bytes {
                machine.write(entry.space, entry.address, bytes);
                inputs.insert(Key { step: Some(self.case.step), input: Input::Entry(index) }, bytes.clone());
            }
        }
        inputs
    }

    fn has_same_public_sram(&self, other: &Chip) -> bool {
        let masks = &self.case.observation.secrecy.sram;
        let sram = |machine| Chip::read(machine, Space::Data, self.case.plan.device.sram_start, masks.len());
        sram(&self.machine)
            .iter()
            .zip(sram(other))
            .zip(masks)
            .all(|((ours, theirs), secret)| (ours ^ theirs) & !secret == 0)
    }

    /// The analyzed run's inputs, with a value for each key that `candidate` has.
    pub fn counterpart(&self, candidate: &Inputs) -> Inputs {
        let plan = self.case.plan;
        let value = |key: &Key| match (self.inputs.get(key), key.input) {
            (None, Input::Entry(entry)) => {
                Some(plan.read(&self.case.contents_at(self.inputs, key.step)?, &plan.whole(entry)).to_vec())
            }
            (given, _) => given.cloned(),
        };
        candidate.keys().filter_map(|key| Some((*key, value(key)?))).collect()
    }

    /// `None` if the step faults or runs too long.
    fn watch(&self, mut run: Run, mut machine: Chip, spent: &mut u64) -> Option<Replay> {
        let began = machine.cycle();
        let outcome = dispatch!(&mut machine, machine => {
            run.call_with(machine, self.case.step, |run, machine| self.watch_step(run, machine, spent).ok_or(Unfinished))
        });
        *spent += machine.cycle() - began;
        outcome.ok().map(|(outcome, _)| outcome)
    }

    fn watch_step(&self, run: &mut Run, machine: &mut impl Probe, spent: &mut u64) -> Option<Replay> {
        let Case { plan, declassifiers, ref suspects, .. } = *self.case;
        let (step, functions) = (&plan.steps[self.case.step], &plan.firmware.functions);
        let began = machine.cycle();
        let (mut stack, mut stopwatch) =
            (CallStack::new(functions, machine), Stopwatch::new(step.between, machine));
        let mut releases = Vec::new();
        let mut decisions =
            vec![Decisions { first: Vec::new(), count: 0, hash: 0, nearest: u32::MAX }; suspects.len()];
        let (mut distance, mut last_plain) = (0, u32::MAX);
        let limit = began.saturating_add(self.limit.min(plan.cycle_limit));
        loop {
            let follower = StackFollower { functions, declassifiers, stack: &mut stack };
            if let Some(retired) = machine.run_ahead(&self.plan, &mut distance, follower, limit) {
                stack.follow(functions, &retired);
                stopwatch.arrive(retired.next, retired.cycle);
                continue;
            }
            if machine.cycle() > limit || self.is_stopped.load(Relaxed) {
                return None;
            }
            let (pc, cycle) = (machine.pc(), machine.cycle());
            if declassifiers.is_marked(pc) {
                // A marker that the proof always declined has released nothing.
                let Observation { doubtful_markers: declined, applied_markers: applied, .. } =
                    self.case.observation;
                let is_in_force = |index: &usize| applied.contains(index) || !declined.contains(index);
                let here = (0..)
                    .zip(&declassifiers.markers)
                    .filter(|(index, marker)| marker.pc == pc && is_in_force(index));
                releases.extend(
                    here.map(|(_, marker)| (cycle - began, pc, marker.released.bytes(&plan.device, machine))),
                );
            }
            let is_watched = self.watched.get(plan.firmware.word_index(pc)) == Some(&true);
            // Only a loop that polls leaves the fast path at one place twice in a row, unless it is watched.
            if std::mem::replace(&mut last_plain, pc) == pc && !is_watched && !declassifiers.is_marked(pc) {
                *spent += POLL_COST;
            }
            let mut decided = Decided::default();
            let retired = match machine.probe(&mut distance, is_watched.then_some(&mut decided)).ok()? {
                ControlFlow::Break(Stop::Returned) => {
                    return Some(Replay {
                        cycles: stopwatch.read(cycle)?,
                        elapsed: cycle - began,
                        releases,
                        decisions,
                    });
                }
                ControlFlow::Break(Stop::Trap) => run.call_stub(machine).ok()?.retired,
                ControlFlow::Continue(retired) if !is_watched || retired.transfer == Transfer::Interrupt => {
                    retired
                }
                ControlFlow::Continue(retired) => {
                    // Code addresses are even.
                    let way = retired.next | u32::from(decided.skipped);
                    let site = Site::new(Kind::Branch, pc, &stack, &plan.library);
                    for (kind, released) in [
                        (Kind::Branch, way),
                        (Kind::Address, decided.address),
                        (Kind::Latency, decided.setting),
                    ] {
                        let Some(role) = self.sites.get(&Site { kind, ..site }) else { continue };
                        if let Some(index) = role.suspect {
                            decisions[index].add(way << 4 | (retired.cycle - cycle) as u32, distance);
                        }
                        if role.is_allowed {
                            releases.push((cycle - began, pc, released.to_le_bytes().into()));
                        }
                    }
                    retired
                }
            };
            stack.follow(functions, &retired);
            stopwatch.arrive(retired.next, retired.cycle);
        }
    }
}
