//! The proof for all public inputs, which leaves them as unknown as secrets and releases nothing.

use avrct_sim::Space;

use super::tracker::{Shadowed, TaintArch, Tracker};
use super::value::Byte;
use crate::engine::Origin;
use crate::plan::{Contents, Entry, Part, Plan, Step};

/// What a proof is to hold for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scope {
    /// This run's public inputs and released values.
    Run,
    /// Every value of those. A step is followed only for a few obstacles.
    All,
}

/// The count says whether the symbolic engine has a chance, and this many are enough to tell.
const MAX_OBSTACLES: u64 = 64;

/// The public bytes of an entry that differ from run to run.
pub(crate) fn varying_bytes(entry: &Entry) -> impl Iterator<Item = usize> {
    let size = if matches!(entry.contents, Contents::Random | Contents::Sweep(_)) { entry.size } else { 0 };
    (0..size).filter(|byte| !entry.secret.iter().any(|secret| secret.contains(byte)))
}

/// Whether two runs can start from different public inputs.
pub(crate) fn has_varying_public_inputs(plan: &Plan) -> bool {
    plan.entries.iter().any(|entry| varying_bytes(entry).next().is_some())
        || plan.stubs.iter().any(|stub| !stub.secret)
}

impl<A: TaintArch> Tracker<'_, A> {
    /// To be called before the first step.
    pub(super) fn set_scope(&mut self, state: &mut A::State, scope: Scope) {
        self.scope = scope;
        for entry in (0..self.plan.entries.len()).filter(|_| scope == Scope::All) {
            self.forget_varying(state, entry);
        }
    }

    fn forget_varying(&mut self, state: &mut A::State, entry: usize) {
        let (whole, mut varying) =
            (self.plan.whole(entry), varying_bytes(&self.plan.entries[entry]).peekable());
        if varying.peek().is_none() {
            return;
        }
        let mut cells = self.cells(state, &whole);
        let unknown = self.unknown_cells(state, &whole, true, Origin::PUBLIC_INPUT);
        for byte in varying {
            cells[byte] = unknown[byte];
            self.public_inputs.extend(unknown[byte].link.number());
        }
        self.set_cells(state, &whole, cells);
    }

    /// Whether to stop following a step, since the rest of it can add nothing.
    #[inline(always)]
    pub(super) fn gives_up(&self) -> bool {
        self.scope == Scope::All && self.obstacles > MAX_OBSTACLES
    }

    /// After a step: the public bytes that it left in entries are inputs to the steps that follow.
    pub(super) fn forget_outputs(&mut self, state: &mut A::State, step: &Step) {
        let written = (0..self.plan.entries.len()).filter(|&entry| self.rewritten[entry]).flat_map(|entry| {
            let Entry { space, address, size, .. } = self.plan.entries[entry];
            let slots = if space == Space::Data {
                &self.written[A::State::slot(address) as usize..][..size]
            } else {
                &[]
            };
            let mut start = 0;
            slots.chunk_by(|a, b| a == b).filter_map(move |run| {
                start += run.len();
                run[0].then(|| Part { entry, bytes: start - run.len()..start })
            })
        });
        let copied = step.copies.iter().map(|(to, _)| to);
        let parts: Vec<_> = written.chain(copied.chain(&step.declassify).cloned()).collect();
        for part in parts {
            let mut cells = self.cells(state, &part);
            self.has_public_outputs |= cells.iter().any(|cell| !cell.is_secret());
            if self.scope == Scope::All {
                for cell in cells.iter_mut().filter(|cell| !cell.is_secret()) {
                    *cell = state.ids().cell(Byte::UNKNOWN, Origin::PUBLIC_INPUT);
                    self.public_inputs.extend(cell.link.number());
                }
                self.set_cells(state, &part, cells);
            }
        }
    }
}
