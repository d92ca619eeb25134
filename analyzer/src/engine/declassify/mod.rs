//! What makes a secret public: the markers of `avrct.h`, and `[[allow]]`.

pub(crate) mod allow;
pub(crate) mod marker;
mod ways_in;

use crate::Result;
use crate::plan::Plan;
use allow::Allow;
use marker::{Marker, SecretMarker};

/// A plan's markers and `[[allow]]` entries.
pub(crate) struct Declassifiers {
    pub markers: Vec<Marker>,
    pub secret_markers: Vec<SecretMarker>,
    pub allows: Vec<Allow>,
    /// For each word of the program: whether it has a marker or a `between` label.
    pub(super) marked: Vec<bool>,
    flash_start: u32,
}

impl Declassifiers {
    pub fn new(plan: &Plan) -> Result<Self> {
        let (firmware, markers) = (&plan.firmware, marker::find(plan)?);
        let mut marked = vec![false; firmware.image.len() / 2 + 1];
        let labels = plan.steps.iter().filter_map(|step| step.between).flatten();
        let secret_markers = marker::find_secrets(plan)?;
        for pc in markers
            .iter()
            .map(|marker| marker.pc)
            .chain(secret_markers.iter().map(|marker| marker.pc))
            .chain(labels)
        {
            marked.get_mut(firmware.word_index(pc)).into_iter().for_each(|word| *word = true);
        }
        Ok(Self {
            markers,
            secret_markers,
            allows: Allow::resolve_all(plan)?,
            marked,
            flash_start: firmware.flash_start,
        })
    }

    /// Whether an address has a marker or a `between` label.
    #[inline(always)]
    pub fn is_marked(&self, pc: u32) -> bool {
        self.marked.get(pc.wrapping_sub(self.flash_start) as usize / 2) == Some(&true)
    }
}
