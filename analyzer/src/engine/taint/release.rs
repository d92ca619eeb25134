//! Applying markers.

use avrct_sim::{Device, Retired, Target};

use super::Scope;
use super::cell::Cell;
use super::tracker::{Path, Shadowed, TaintArch, Tracker};
use super::value::Byte;
use crate::engine::declassify::marker::Released;
use crate::engine::{Obstacle, Origin, Proof, Releaser};
use crate::model::Kind;

/// Whether control has just gone through the markers at its address.
/// When arms merge, the later of these holds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Arrival {
    /// There is no marker here, or nothing secret that it could release.
    Indifferent,
    Through,
    Doubtful,
}

fn secret_bits<S: Shadowed>(state: &S, device: &Device, released: &Released) -> u32 {
    match released {
        Released::Registers(registers) => {
            registers.iter().map(|&register| state.secret_mask(register).count_ones()).sum()
        }
        Released::Flag(flag) => state.is_flag_secret(*flag).into(),
        Released::Memory(..) => released
            .addresses(device, state.machine())
            .map(|address| state.memory().get(S::slot(address)).secret.count_ones())
            .sum(),
    }
}

/// Whether it is public which bytes a marker means.
fn is_located(state: &impl Shadowed, marked: &Released) -> bool {
    marked.address_registers().into_iter().all(|register| state.secret_mask(register) == 0)
}

fn release<S: Shadowed>(state: &mut S, device: &Device, released: &Released) {
    match released {
        Released::Registers(registers) => {
            registers.iter().for_each(|&register| state.release_register(register))
        }
        Released::Flag(flag) => state.release_flag(*flag),
        Released::Memory(..) => released
            .addresses(device, state.machine())
            .for_each(|address| state.memory_mut().set(S::slot(address), Cell::public(Origin::RELEASED))),
    }
}

impl<A: TaintArch> Tracker<'_, A> {
    /// How an instruction has brought a path to an address that may have markers.
    pub(super) fn arrival(&self, path: &Path<A>, retired: &Retired) -> Arrival {
        let mut markers = self.taint.declassifiers.markers.iter().filter(|marker| marker.pc == retired.next);
        if markers.clone().all(|marker| marker.ways_in.include(retired)) {
            Arrival::Through
        } else if markers.all(|marker| secret_bits(&path.state, &self.plan.device, &marker.released) == 0) {
            Arrival::Indifferent
        } else {
            Arrival::Doubtful
        }
    }

    /// Applies the markers of secrets at which a path stands, on any arm.
    pub(super) fn hide_marked(&mut self, path: &mut Path<A>) {
        let (plan, pc) = (self.plan, path.state.machine().pc());
        for marker in self.taint.declassifiers.secret_markers.iter().filter(|marker| marker.pc == pc) {
            if !is_located(&path.state, &marker.bytes) {
                self.report(
                    path,
                    Kind::Address,
                    Proof::Stopped(Obstacle::MarkerArguments),
                    Origin::MARKED,
                    16,
                );
            }
            self.note_writer(path);
            for address in marker.bytes.addresses(&plan.device, path.state.machine()) {
                let (slot, secrecy) = (A::State::slot(address), &mut self.observation.secrecy);
                let old = path.state.memory().get(slot);
                let part = plan.entry_at(address).filter(|_| !self.written[slot as usize]);
                if let Some(part) = part.filter(|part| secrecy.entries[part.entry][part.bytes.start] == 0) {
                    secrecy.entries[part.entry][part.bytes.start] = u8::MAX;
                    secrecy
                        .sram
                        .get_mut(address.wrapping_sub(plan.device.sram_start) as usize)
                        .into_iter()
                        .for_each(|mask| *mask = u8::MAX);
                    match secrecy.marked.last_mut() {
                        Some(last) if (last.entry, last.bytes.end) == (part.entry, part.bytes.start) => {
                            last.bytes.end += 1
                        }
                        _ => secrecy.marked.push(part),
                    }
                }
                let origin = if old.origin.has_secret() { old.origin } else { Origin::MARKED };
                let cell = path.state.ids().cell(Byte::UNKNOWN, origin);
                path.state.memory_mut().set(slot, cell);
                // What was known of a table there no longer holds.
                self.note_written(slot);
            }
        }
    }

    /// Applies the markers at which a path stands. Arms that are apart never come here: what one of
    /// them would release is not this run's value.
    #[inline(never)]
    pub(super) fn pass_markers(&mut self, path: &mut Path<A>) {
        let (state, arrival) = (&mut path.state, std::mem::replace(&mut path.arrival, Arrival::Indifferent));
        let pc = state.machine().pc();
        for (index, marker) in
            self.taint.declassifiers.markers.iter().enumerate().filter(|(_, marker)| marker.pc == pc)
        {
            self.observation.meets_releaser = true;
            if self.scope == Scope::All {
                continue;
            }
            let bits = secret_bits(state, &self.plan.device, &marker.released);
            let is_trusted = arrival == Arrival::Through && (marker.folded_with.is_none() || bits == 0);
            if is_trusted && is_located(state, &marker.released) {
                let release_so_far = self.observation.releases.entry(Releaser::Marker(marker.original));
                release_so_far.or_insert((0, pc)).0 += u64::from(bits);
                if marker.folded_with.is_none() {
                    self.observation.applied_markers.insert(index);
                }
                release(state, &self.plan.device, &marker.released);
            } else {
                self.observation.doubtful_markers.insert(index);
            }
        }
    }
}
