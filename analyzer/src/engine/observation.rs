//! What the proof saw in one step of one run.

use std::collections::{BTreeMap, BTreeSet};

use avrct_sim::FaultKind;
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::{Origin, Ways};
use crate::code::call_stack::CallStack;
use crate::model::Kind;

/// An instruction at which a secret decides something. In a library it counts once for each caller.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Site {
    pub kind: Kind,
    pub pc: u32,
    /// The user's instruction that called into the library.
    pub caller: Option<u32>,
}

impl Site {
    /// `library` says of each function whether it is a library's.
    pub fn new(kind: Kind, pc: u32, stack: &CallStack, library: &[bool]) -> Self {
        let frames = stack.frames();
        let user = frames.iter().rposition(|frame| !library[frame.function as usize]);
        Self { kind, pc, caller: user.and_then(|user| frames.get(user + 1)).map(|frame| frame.from) }
    }
}

/// Why a site costs the same for every secret, or why that could not be shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(not(feature = "cortex-m"), allow(dead_code, reason = "some are for the Cortex-M alone"))]
pub(crate) enum Proof {
    /// The arms of a branch meet again on the same cycle.
    Balanced,
    /// An instruction in an IT block takes one cycle whether it runs or not.
    Predicated,
    InFlash,
    /// Every data address in reach is plain storage of the same speed.
    InOneRegion,
    Stopped(Obstacle),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(not(feature = "cortex-m"), allow(dead_code, reason = "some are for the Cortex-M alone"))]
pub(crate) enum Obstacle {
    /// Two arms get to the same place after these numbers of cycles.
    Unbalanced([u64; 2]),
    /// The arms had not met when the budget ran out, or when one of them returned.
    NeverMeet,
    /// The arms meet, but differ in their peripheral accesses or in when they pass a `between` label.
    VisibleDifference,
    /// An arm faults at this address.
    ArmFaults(u32, FaultKind),
    /// An arm holds something else that cannot be proved, at this address.
    ArmUnprovable(u32),
    /// A jump or return has too many possible targets.
    UnknownTarget,
    /// The lowest and highest address in reach, which are not all plain memory of one speed.
    Reach(u32, u32),
    ReachesReturnAddress,
    StackPointer,
    /// A secret was written to the I/O register at this address.
    Setting(u32),
    StubArguments,
    /// A peripheral's state follows from an earlier step that was not proved.
    DoubtfulPeripheral,
    /// It tests a bit of an I/O register that holds a secret.
    SecretRegister,
    /// The ADC is told to flag a conversion according to its result.
    ComparesNoise,
    /// A secret was sent while pin interrupts were on, and the model does not move the pins that send it.
    MovesWatchedPins,
    /// A branch on a Cortex-M, where arms are not merged.
    Branches,
    /// An instruction in an IT block does more than compute for one cycle.
    SkipsCycles,
    /// An instruction in an IT block computes the address of the next, which waits only if it runs.
    StallsAddress,
    /// The address is in flash that is read through a cache.
    FlashCache,
    /// Whether the address is aligned is secret.
    Alignment,
    Division,
    /// The analysis has no rule for the instruction.
    NoRule,
}

impl Proof {
    pub fn is_uniform(self) -> bool {
        !matches!(self, Self::Stopped(_))
    }
}

/// The history of one site.
#[derive(Clone, Debug)]
pub(crate) struct SiteRecord {
    pub proof: Proof,
    pub origin: Origin,
    pub count: u64,
    /// The calls that led there when `proof` was found, innermost first.
    pub call_sites: Vec<u32>,
}

/// A table look-up comes here each time, so the hash is a quick one.
pub(crate) type SiteRecords = IndexMap<Site, SiteRecord, FxBuildHasher>;

impl SiteRecord {
    /// Adds a site record from the same run.
    pub fn add_to(records: &mut SiteRecords, site: Site, later: Self) {
        match records.get_mut(&site) {
            Some(site_record) => site_record.absorb(&later, site_record.count + later.count),
            None => _ = records.insert(site, later),
        }
    }

    /// Takes in a later site record. The first that was not uniform is the one to report.
    fn absorb(&mut self, later: &Self, count: u64) {
        if self.proof.is_uniform() && !later.proof.is_uniform() {
            (self.proof, self.call_sites) = (later.proof, later.call_sites.clone());
        }
        self.origin |= later.origin;
        self.count = count;
    }
}

/// A marker or an `[[allow]]`, by its index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Releaser {
    Marker(usize),
    Allow(usize),
}

/// The secret bits of memory when a step starts.
#[derive(Clone, Debug, Default)]
pub(crate) struct Secrecy {
    /// A mask for each byte of each entry.
    pub entries: Vec<Vec<u8>>,
    /// A mask for each byte of SRAM below the stack's limit.
    pub sram: Vec<u8>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Observation {
    pub sites: SiteRecords,
    /// The bits that each released, and the address at which it first did.
    pub releases: IndexMap<Releaser, (u64, u32)>,
    /// The sites at which an `[[allow]]` applied.
    pub allowed: Vec<Site>,
    /// For each branch on a released value: where it first went, and whether it ever went elsewhere.
    pub released_branches: IndexMap<u32, (u32, bool), FxBuildHasher>,
    /// The markers that were passed over, because a jump may not have gone through them.
    pub doubtful_markers: BTreeSet<usize>,
    /// The markers that were applied at least once.
    pub applied_markers: BTreeSet<usize>,
    /// Whether it came to a marker, or to a site that an `[[allow]]` covers.
    pub meets_releaser: bool,
    /// Whether unknown public inputs alone ever made a site.
    pub has_public_site: bool,
    /// Whether an earlier step left a public byte in an entry.
    pub follows_public_outputs: bool,
    /// The ways that branches went, by address. Arms that only the proof entered count too.
    pub ways: BTreeMap<u32, Ways>,
    /// For each entry: whether it held a secret within reach of this step or an earlier one.
    pub is_source: Vec<bool>,
    /// The stubs that were called.
    pub stubs: BTreeSet<usize>,
    /// The secrets that were loaded or passed.
    pub read: Origin,
    pub secrecy: Secrecy,
}

impl Observation {
    pub fn is_proved(&self) -> bool {
        self.sites.values().all(|site_record| site_record.proof.is_uniform())
    }

    /// The secrets that decide anything, unless the step is proved.
    pub fn doubt(&self) -> Option<Origin> {
        let origins = self.sites.values().map(|site_record| site_record.origin);
        origins.reduce(|a, b| a | b).filter(|_| !self.is_proved())
    }

    /// Takes in the same step of another run.
    pub fn absorb(&mut self, other: &Self) {
        for (site, later) in &other.sites {
            let site_record = self.sites.entry(*site).or_insert_with(|| later.clone());
            site_record.absorb(later, site_record.count.max(later.count));
        }
        for (releaser, &(bits, pc)) in &other.releases {
            let release = self.releases.entry(*releaser).or_insert((bits, pc));
            release.0 = release.0.max(bits);
        }
        for (&pc, &(next, both_ways)) in &other.released_branches {
            self.note_released_branch(pc, next, both_ways);
        }
        self.doubtful_markers.extend(&other.doubtful_markers);
        self.meets_releaser |= other.meets_releaser;
        self.follows_public_outputs |= other.follows_public_outputs;
        other.ways.iter().for_each(|(&pc, &ways)| self.ways.entry(pc).or_default().absorb(ways));
        self.is_source.resize(other.is_source.len(), false);
        self.is_source.iter_mut().zip(&other.is_source).for_each(|(ours, theirs)| *ours |= theirs);
        self.stubs.extend(&other.stubs);
        self.read |= other.read;
    }

    pub fn note_released_branch(&mut self, pc: u32, next: u32, both_ways: bool) {
        let seen = self.released_branches.entry(pc).or_insert((next, false));
        seen.1 |= both_ways || seen.0 != next;
    }
}
