//! Which ways each branch has gone.

use std::collections::BTreeMap;

/// The ways that were taken at one instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Ways(u8);

impl Ways {
    const STAYED: u8 = 1;
    const LEFT: u8 = 2;
    const ENTERED: u8 = 4;

    /// Whether it is a branch that went only one way.
    pub fn is_one_way(self) -> bool {
        matches!(self.0 & (Self::STAYED | Self::LEFT), Self::STAYED | Self::LEFT)
    }

    /// Whether an indirect jump led to it.
    pub fn was_entered(self) -> bool {
        self.0 & Self::ENTERED != 0
    }

    pub fn absorb(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

/// The ways of the step under analysis, for each word of the program.
pub(super) struct Arms(Vec<u8>);

impl Arms {
    pub fn new(image_bytes: usize) -> Self {
        Self(vec![0; image_bytes.div_ceil(2)])
    }

    #[inline(always)]
    pub fn note_branch(&mut self, word: usize, is_taken: bool) {
        self.note(word, Ways::STAYED + u8::from(is_taken));
    }

    #[inline(always)]
    pub fn note_target(&mut self, word: usize) {
        self.note(word, Ways::ENTERED);
    }

    #[inline(always)]
    fn note(&mut self, word: usize, way: u8) {
        if let Some(ways) = self.0.get_mut(word) {
            *ways |= way;
        }
    }

    /// Empties the table, and gives what it held by address.
    pub fn take(&mut self, flash_start: u32) -> BTreeMap<u32, Ways> {
        const CHUNK: usize = 64;
        let mut taken = BTreeMap::new();
        for (first, chunk) in (0..).step_by(CHUNK).zip(self.0.chunks_mut(CHUNK)) {
            if chunk.iter().fold(0, |any, ways| any | ways) != 0 {
                let noted = (first..).zip(&*chunk).filter(|(_, ways)| **ways != 0);
                taken.extend(noted.map(|(word, &ways)| (flash_start + 2 * word, Ways(ways))));
                chunk.fill(0);
            }
        }
        taken
    }
}
