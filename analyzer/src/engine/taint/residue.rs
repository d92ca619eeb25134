//! Residue: the secret bytes that a step leaves in the dead stack.

use avrct_sim::Target;
use rustc_hash::FxHashMap;

use super::tracker::{Path, Shadowed, TaintArch, Tracker};
use crate::engine::{Residue, Site};
use crate::model::Kind;

/// An instruction, and the calls that led to it.
type Writer = (Site, Vec<u32>);

/// Who has written each byte. Keeping that needs the plain path, so it is done only once there is residue.
#[derive(Default)]
pub(super) struct Writers {
    running: Option<Writer>,
    by_slot: FxHashMap<u32, Writer>,
}

impl<A: TaintArch> Tracker<'_, A> {
    /// Called before an instruction or a stub that may write to memory.
    #[inline(always)]
    pub(super) fn note_writer(&mut self, path: &Path<A>) {
        if self.writers.is_some() {
            let running = Some((self.site(path, Kind::Residue), path.stack.call_sites()));
            self.writers.get_or_insert_default().running = running;
        }
    }

    #[inline(always)]
    pub(super) fn note_written(&mut self, slot: u32) {
        self.written[slot as usize] = true;
        if let Some(Writers { running: Some(running), by_slot }) = &mut self.writers {
            by_slot.insert(slot, running.clone());
        }
    }

    /// The secrets that a step which has just returned has written between the entries and the stack pointer.
    pub(super) fn residue(&self, state: &A::State) -> Vec<Residue> {
        let dead = self.plan.stack_limit..self.plan.firmware.architecture.stack_start(state.machine().sp());
        let slots = dead.map(A::State::slot).filter(|&slot| self.written[slot as usize]);
        let residue = slots.filter(|&slot| state.memory().get(slot).is_secret()).map(|slot| Residue {
            origin: state.memory().get(slot).origin,
            writer: self.writers.as_ref().and_then(|writers| writers.by_slot.get(&slot).cloned()),
        });
        residue.collect()
    }
}
