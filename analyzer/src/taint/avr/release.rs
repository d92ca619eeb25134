//! Applying declassification markers.

use avrct_sim::avr::Op;
use avrct_sim::{Retired, Target, Transfer};

use super::state::State;
use super::{Path, Tracker, Visible};
use crate::taint::cell::Cell;
use crate::taint::marker::{Length, Released};
use crate::taint::{Origin, Releaser};

/// Whether control has just gone through the markers at its address. A marker has no size, so a
/// jump to its address may have gone to a label before it or to one after it.
/// When arms merge, the later of these holds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Arrival {
    /// There is no marker here, or nothing secret that it could release.
    Indifferent,
    Through,
    Doubtful,
}

impl State {
    fn secret_bits(&self, released: &Released) -> u32 {
        match released {
            Released::Registers(registers) => {
                registers.iter().map(|&register| self.cell(register).secret.count_ones()).sum()
            }
            Released::Flag(flag) => self.flag(*flag).0.is_secret().into(),
            Released::Memory(..) => released
                .addresses(&self.machine)
                .map(|address| self.memory.get(address).secret.count_ones())
                .sum(),
        }
    }

    /// Whether it is public which bytes a marker means.
    fn can_release(&self, released: &Released) -> bool {
        match *released {
            Released::Memory(pointer, Length::Pair(length)) => {
                !self.is_pair_secret(pointer) && !self.is_pair_secret(length)
            }
            Released::Memory(pointer, Length::Constant(_)) => !self.is_pair_secret(pointer),
            _ => true,
        }
    }

    fn release(&mut self, released: &Released) {
        let cell = Cell::public(Origin::RELEASED);
        match released {
            Released::Registers(registers) => {
                registers.iter().for_each(|&register| self.set_cell(register, cell))
            }
            Released::Flag(flag) => self.set_flags(1 << *flag as u8, 0, Origin::RELEASED),
            Released::Memory(..) => {
                released.addresses(&self.machine).for_each(|address| self.memory.set(address, cell))
            }
        }
    }
}

impl Tracker<'_> {
    /// Notes how control got to an address that has a marker or a `between` label.
    #[inline(never)]
    pub(super) fn arrive(&mut self, path: &mut Path, retired: &Retired) {
        if self.labels.contains(&retired.next) {
            self.show(path, Visible::Label(retired.next));
        }
        let (state, functions) = (&path.state, &self.plan.firmware.functions);
        let markers = || self.rules.markers.iter().filter(|marker| marker.pc == retired.next);
        let from = state.machine.instruction_at(retired.pc);
        path.arrival = match retired.transfer {
            // The markers were dealt with before the interrupt.
            Transfer::Return if from.is_some_and(|from| from.op == Op::Reti) => Arrival::Indifferent,
            Transfer::Jump if from.is_some_and(|from| from.is_skip()) => Arrival::Through,
            Transfer::Next | Transfer::Return => Arrival::Through,
            _ if functions.at(retired.next).range.start == retired.next
                && !functions.at(retired.next).range.contains(&retired.pc) =>
            {
                Arrival::Through
            }
            _ if markers().all(|marker| marker.passing_jump == Some(retired.pc)) => Arrival::Through,
            _ if markers().all(|marker| state.secret_bits(&marker.released) == 0) => Arrival::Indifferent,
            _ => Arrival::Doubtful,
        };
    }

    /// Applies the markers at which a path stands. Arms that are apart never come here: what one of
    /// them would release is not this run's value.
    #[inline(never)]
    pub(super) fn pass_markers(&mut self, path: &mut Path) {
        let (state, arrival) = (&mut path.state, std::mem::replace(&mut path.arrival, Arrival::Indifferent));
        let pc = state.machine.pc();
        for (index, marker) in self.rules.markers.iter().enumerate().filter(|(_, marker)| marker.pc == pc) {
            if arrival == Arrival::Through && state.can_release(&marker.released) {
                let bits = state.secret_bits(&marker.released);
                // Unrolling and inlining make copies of one marker.
                let first = self.rules.markers.iter().position(|other| other.reason == marker.reason);
                self.observation
                    .releases
                    .entry(Releaser::Marker(first.unwrap_or(index)))
                    .or_insert((0, pc))
                    .0 += u64::from(bits);
                state.release(&marker.released);
            } else {
                self.observation.doubtful_markers.insert(index);
            }
        }
    }
}
