//! Loads and stores.

use avrct_sim::cortex_m::{Access, CYCLE_COUNTER, PC, RNG_DATA, Region, SP, slot};
use avrct_sim::{Space, Target};

use super::state::{Long, Shade, State, word_of};
use super::{Path, Tracker, transfer};
use crate::engine::taint::cell::Cell;
use crate::engine::taint::cell::ShadowedByte;
use crate::engine::taint::havoc::object_at;
use crate::engine::taint::value::Bit;
use crate::engine::{Obstacle, Origin, Proof};
use crate::model::Kind;

/// A load that can reach more bytes than this is taken to give anything.
const MAX_JOINED_BYTES: u32 = 1 << 14;

/// The addresses that an access can start at, if they are secret.
#[derive(Clone, Copy)]
struct Reach {
    start: Long,
    origin: Origin,
    /// The one region that holds every byte in reach.
    region: Option<Region>,
}

impl State {
    fn reach(&self, access: &Access) -> Option<(Reach, Proof)> {
        let registers = Some(self.gather(access.address_registers())).filter(|shade| shade.is_secret())?;
        let (start, _) = transfer::add(self.value(access.base), self.shifted(access.offset).0, Bit::ZERO);
        let (low, high) =
            (start.min(), start.max().saturating_add(u32::from(access.width) * access.count() - 1));
        let region = self.machine.region(low).filter(|&region| Some(region) == self.machine.region(high));
        let proof = match region {
            Some(Region::Ram(_)) if start.secret & (u32::from(access.width) - 1) == 0 => Proof::InOneRegion,
            Some(Region::Ram(_)) => Proof::Stopped(Obstacle::Alignment),
            Some(Region::Flash) => Proof::Stopped(Obstacle::FlashCache),
            _ => Proof::Stopped(Obstacle::Reach(low, high)),
        };
        (!start.is_public()).then_some((Reach { start, origin: registers.origin, region }, proof))
    }

    /// A byte of RAM.
    #[inline]
    pub(super) fn stored(&self, address: u32) -> ShadowedByte {
        let slot = slot(address);
        self.memory.get(slot).with(self.machine.ram()[slot as usize])
    }
}

/// The addresses of the bytes of an access.
fn bytes(address: u32, width: u8) -> impl Iterator<Item = u32> + Clone {
    (0..width).map(move |offset| address.wrapping_add(offset.into()))
}

impl Tracker<'_> {
    /// Gives the shadow of what it loads into the PC, if anything.
    pub(super) fn access(&mut self, path: &mut Path, access: &Access) -> Option<Shade> {
        let (actual, reach) = (path.state.machine.address(access), path.state.reach(access));
        if let Some((reach, proof)) = reach {
            let is_allowed =
                self.report(path, Kind::Address, proof, reach.origin, reach.start.secret.count_ones());
            if is_allowed && !access.load && reach.region.is_none() {
                self.blur_store(&mut path.state, actual, reach.origin);
            }
        }
        let base = path.state.shade(access.base);
        let stepped = access.step.filter(|_| base.is_secret()).map(|step| {
            Shade::of(
                transfer::add(path.state.value(access.base), Long::public(step), Bit::ZERO).0,
                base.origin,
            )
        });
        let mut target = None;
        for (offset, register) in (0..).step_by(4).zip(access.registers()) {
            let address = actual.wrapping_add(offset);
            let reach = reach.map(|(reach, _)| Reach {
                start: transfer::add(reach.start, Long::public(offset), Bit::ZERO).0,
                ..reach
            });
            if !access.load {
                self.store(path, address, access.width, register, reach);
                continue;
            }
            let shade = self.load(&path.state, address, access, reach);
            // A pop only brings back what a register held.
            if access.base != SP || access.step.is_none() {
                self.observation.read |= shade.origin;
            }
            if register == PC {
                target = Some(shade);
            } else {
                self.set_register(path, register, shade);
            }
        }
        // As in the machine, a load into the base wins over its write-back.
        if let Some(stepped) = stepped.filter(|_| access.loaded() >> access.base & 1 == 0) {
            path.state.set_shade(access.base, stepped);
        }
        target
    }

    /// An allowed store must not show later which part of its object it chose.
    fn blur_store(&mut self, state: &mut State, actual: u32, origin: Origin) {
        let object = object_at(self.plan, actual).unwrap_or(actual..actual);
        for address in object.filter(|&address| matches!(state.machine.region(address), Some(Region::Ram(_))))
        {
            state.memory.set(slot(address), Cell::unknown(origin | state.memory.get(slot(address)).origin));
            self.note_written(slot(address));
        }
    }

    /// The shadow of what decides a table branch: the entry, or even where that is.
    pub(super) fn table_entry(&self, state: &State, access: &Access) -> Shade {
        let index = state.gather(access.address_registers());
        let (entry, origin) = self.value_at(state, state.machine.address(access), access.width);
        Shade::of_bits(index.secret | entry.secret, index.origin | origin)
    }

    fn load(&self, state: &State, actual: u32, access: &Access, reach: Option<Reach>) -> Shade {
        let (mut value, mut origin) = self.value_at(state, actual, access.width);
        if let Some(reach) = reach {
            let anything = Long::from_bits(0, u32::MAX >> (32 - 8 * access.width));
            origin |= reach.origin;
            if !matches!(reach.region, Some(Region::Ram(_) | Region::Flash))
                || reach.start.span > MAX_JOINED_BYTES
            {
                value = anything;
            } else {
                // From the lowest address, so that the outcome does not depend on this run's.
                let mut others =
                    reach.start.members().map(|address| self.value_at(state, address, access.width));
                (value, _) = others.next().unwrap_or((anything, origin));
                while let Some((other, other_origin)) =
                    others.next().filter(|_| value != anything || !origin.has_secret())
                {
                    (value, origin) = (value.join(other), origin | other_origin);
                }
            }
        }
        Shade::of(
            if access.signed { transfer::extend(value, 8 * u32::from(access.width), true) } else { value },
            origin,
        )
    }

    /// What a load gives, without its sign. Of a public peripheral, it says only that it is public.
    #[inline]
    pub(super) fn value_at(&self, state: &State, address: u32, width: u8) -> (Long, Origin) {
        let (machine, last) = (&state.machine, address.wrapping_add(u32::from(width) - 1));
        let secret = match (machine.region(address), machine.region(last)) {
            (Some(Region::Ram(_)), Some(Region::Ram(_))) => {
                return word_of(bytes(address, width).map(|address| state.stored(address)));
            }
            (Some(Region::Flash), Some(Region::Flash)) => {
                let contents = machine.read(Space::Flash, address, width.into());
                let cells = bytes(address - self.plan.device.flash_start, width).map(|at| self.flash.get(at));
                return word_of(cells.zip(contents).map(|(cell, &byte)| cell.with(byte)));
            }
            _ if address & !3 == RNG_DATA => Some(Origin::NOISE),
            _ if address & !3 == CYCLE_COUNTER => self.own.clock.or(self.own.settings),
            _ => self.own.settings.or(self.own.held.get(&(address & !3)).copied()),
        };
        let bits = secret.map_or(0, |_| u32::MAX >> (32 - 8 * width));
        (Long::from_bits(0, bits), secret.unwrap_or_default())
    }

    fn store(&mut self, path: &mut Path, actual: u32, width: u8, register: u8, reach: Option<Reach>) {
        let state = &mut path.state;
        let (value, origin) = (state.value(register), state.shade(register).origin);
        let cells = state.bytes_of(value, origin);
        if let Some(reach) = reach.filter(|reach| matches!(reach.region, Some(Region::Ram(_)))) {
            let stored = cells.into_iter().zip(value.ones.to_le_bytes()).map(|(cell, byte)| cell.with(byte));
            let places = reach.start.members().flat_map(|start| bytes(start, width).zip(stored.clone()));
            for (address, new) in places {
                let old = state.stored(address);
                let cell = state.ids.cell(old.value.join(new.value), old.cell.origin | origin | reach.origin);
                state.memory.set(slot(address), cell);
                self.note_written(slot(address));
            }
        } else if state.machine.region(actual) == Some(Region::Peripheral) {
            let secret = value.secret & u32::MAX >> (32 - 8 * width);
            self.own.clock.take_if(|_| actual == CYCLE_COUNTER && width == 4);
            let proof = Proof::Stopped(Obstacle::Setting(actual));
            if secret != 0 && self.report(path, Kind::Latency, proof, origin, secret.count_ones()) {
                // An `[[allow]]` for a write releases when the hardware acts, and not the word.
                let held = match actual & !3 {
                    CYCLE_COUNTER => self.own.clock.get_or_insert_default(),
                    register => self.own.held.entry(register).or_default(),
                };
                *held |= origin;
            }
        } else {
            // The machine faults on a byte that is not RAM.
            for (address, cell) in bytes(actual, width).zip(cells) {
                let cell = reach.map_or(cell, |reach| Cell::unknown(reach.origin | origin));
                if matches!(state.machine.region(address), Some(Region::Ram(_))) {
                    state.memory.set(slot(address), cell);
                    self.note_written(slot(address));
                }
            }
        }
    }
}
