//! What the proofs of all runs share.

use std::ops::Range;
use std::sync::OnceLock;

use avrct_sim::Retired;
use avrct_sim::avr::FastPlan;
use avrct_sim::firmware::Functions;

use crate::Result;
use crate::code::call_stack::{CallStack, Frames};
use crate::code::library_functions;
use crate::engine::declassify::allow::Allow;
use crate::engine::declassify::marker;
use crate::engine::declassify::marker::Marker;
use crate::engine::origin::Origins;
use crate::plan::Plan;

/// What all runs of a plan share: the things that release secrets, and whom to blame.
pub(crate) struct Rules {
    pub markers: Vec<Marker>,
    pub allows: Vec<Allow>,
    pub origins: Origins,
    /// See [`library_functions`].
    pub library: Vec<bool>,
    /// For each word of the program: whether it has a marker or a `between` label.
    marked: Vec<bool>,
    /// The same, or whether a function starts there.
    pub(super) notable: Vec<bool>,
    flash_start: u32,
    /// Made by the first run that needs it.
    pub(super) avr_plan: OnceLock<FastPlan<super::avr::Shadow>>,
    pub(super) avr_footprints: super::avr::Footprints,
    /// See [`super::distrust::constants`].
    pub(super) constants: OnceLock<Vec<Range<u32>>>,
}

impl Rules {
    pub fn new(plan: &Plan) -> Result<Self> {
        let markers = marker::find(plan)?;
        let mut marked = vec![false; plan.firmware.image.len() / 2 + 1];
        for pc in markers
            .iter()
            .map(|marker| marker.pc)
            .chain(plan.steps.iter().filter_map(|step| step.between).flatten())
        {
            if let Some(word) = marked.get_mut(plan.firmware.word_index(pc)) {
                *word = true;
            }
        }
        let mut notable = marked.clone();
        plan.firmware.functions.all().iter().for_each(|function| {
            if let Some(word) = notable.get_mut(plan.firmware.word_index(function.range.start)) {
                *word = true;
            }
        });
        Ok(Self {
            markers,
            marked,
            notable,
            avr_plan: OnceLock::new(),
            avr_footprints: Default::default(),
            constants: OnceLock::new(),
            origins: Origins::new(plan),
            flash_start: plan.firmware.flash_start,
            allows: Allow::resolve_all(plan)?,
            library: library_functions(&plan.firmware),
        })
    }

    /// Whether an address has a marker or a `between` label.
    #[inline(always)]
    pub fn is_marked(&self, pc: u32) -> bool {
        self.marked.get(pc.wrapping_sub(self.flash_start) as usize / 2) == Some(&true)
    }
}

/// Keeps a call stack on the fast path.
pub(crate) struct Follower<'a> {
    pub functions: &'a Functions,
    pub rules: &'a Rules,
    pub stack: &'a mut CallStack,
}

/// Both decline a transfer to a marker or a `between` label.
impl Follower<'_> {
    #[inline(always)]
    pub fn follow_usual(&mut self, retired: &Retired) -> bool {
        !self.rules.is_marked(retired.next) && self.stack.follow_usual(self.functions, retired)
    }

    #[inline(always)]
    pub fn follow_unusual(&mut self, retired: &Retired) -> bool {
        let is_followed = !self.rules.is_marked(retired.next);
        if is_followed {
            self.stack.follow_transfer(self.functions, retired);
        }
        is_followed
    }
}
