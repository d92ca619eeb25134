//! What the taint proofs of all runs share.

use std::ops::Range;
use std::sync::OnceLock;

use avrct_sim::avr::FastPlan;

use crate::Result;
use crate::engine::declassify::Declassifiers;
use crate::engine::origin::Origins;
use crate::plan::Plan;

/// Tables that follow from a plan alone.
pub(crate) struct TaintContext {
    pub declassifiers: Declassifiers,
    pub origins: Origins,
    /// For each word of the program: whether a function starts there, or it has a marker or a `between` label.
    pub(super) notable: Vec<bool>,
    /// Made by the first run that needs it.
    pub(super) avr_plan: OnceLock<FastPlan<super::avr::Shadow>>,
    pub(super) avr_footprints: super::avr::Footprints,
    /// See [`super::havoc::constants`].
    pub(super) constants: OnceLock<Vec<Range<u32>>>,
}

impl TaintContext {
    pub fn new(plan: &Plan) -> Result<Self> {
        let declassifiers = Declassifiers::new(plan)?;
        let mut notable = declassifiers.marked.clone();
        for function in plan.firmware.functions.all() {
            notable
                .get_mut(plan.firmware.word_index(function.range.start))
                .into_iter()
                .for_each(|word| *word = true);
        }
        Ok(Self {
            declassifiers,
            origins: Origins::new(plan),
            notable,
            avr_plan: OnceLock::new(),
            avr_footprints: Default::default(),
            constants: OnceLock::new(),
        })
    }
}
