//! The shadow of the AES engine's two memories. Its flags and timing depend on neither.

use avrct_sim::avr::Machine;
use avrct_sim::avr::peripherals::aes::{Effect, KEY};

use crate::engine::Origin;
use crate::engine::taint::cell::{Cell, ValueIds, secrets};
use crate::engine::taint::value::Byte;

type Block = [Cell; 16];

#[derive(Clone, Default)]
pub(super) struct AesShadow {
    state: Block,
    key: Block,
}

impl AesShadow {
    fn memory(&mut self, offset: u8) -> &mut Block {
        if offset == KEY { &mut self.key } else { &mut self.state }
    }

    /// The shadow of what a read of the register at `offset` gave.
    pub fn read(&mut self, offset: u8, effect: Effect) -> Cell {
        effect.index.map(|index| self.memory(offset)[usize::from(index)]).unwrap_or_default()
    }

    pub fn write(&mut self, offset: u8, written: Cell, effect: Effect, ids: &ValueIds) {
        if let Some(index) = effect.index {
            let cell = &mut self.memory(offset)[usize::from(index)];
            *cell = match secrets(&[*cell, written]) {
                Some(origin) if effect.xored => ids.cell(Byte::UNKNOWN, origin),
                _ => written,
            };
        }
        if effect.reset {
            *self = Self::default();
        }
        if effect.started {
            self.mix(secrets(&self.state), secrets(&self.key), ids);
        }
    }

    /// A run spreads the secrets of either memory over the block, and those of the key over the key.
    pub fn mix(&mut self, state: Option<Origin>, key: Option<Origin>, ids: &ValueIds) {
        let both = state.into_iter().chain(key).reduce(|a, b| a | b);
        for (memory, origin) in [(&mut self.state, both), (&mut self.key, key)] {
            if let Some(origin) = origin {
                memory.fill_with(|| ids.cell(Byte::UNKNOWN, origin));
            }
        }
    }

    /// A run may be under way, so any difference is spread as a run would spread it.
    pub fn join(&mut self, other: &Self, machines: [&Machine; 2], ids: &ValueIds, cause: Origin) {
        let [ours, theirs] = machines.map(|machine| &machine.peripherals().aes);
        let difference = |cells: [&Block; 2], same_bytes: bool| {
            (cells[0] != cells[1] || !same_bytes)
                .then(|| cells.into_iter().filter_map(|cells| secrets(cells)).fold(cause, |a, b| a | b))
        };
        // Secret bytes differ between the two machines by design: only their public bits count.
        let same = |cells: &Block, a: [u8; 16], b: [u8; 16]| {
            (0..16).all(|index| (a[index] ^ b[index]) & !cells[index].secret == 0)
        };
        let state =
            difference([&self.state, &other.state], same(&self.state, ours.state.bytes, theirs.state.bytes));
        let key = difference([&self.key, &other.key], same(&self.key, ours.key.bytes, theirs.key.bytes));
        self.mix(state, key, ids);
    }
}
