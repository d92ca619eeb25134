//! Which function each code address belongs to.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::ops::Range;

use super::memories::flash_start;
use super::{Symbol, SymbolKind};
use crate::{Architecture, Space, avr};

/// A stretch of code with one name.
#[derive(Clone, Debug)]
pub struct Function {
    /// The symbol's name, demangled, or the address of code that has none.
    pub name: String,
    /// Its byte addresses.
    pub range: Range<u32>,
}

/// Functions in address order, covering every address.
pub struct Functions {
    list: Vec<Function>,
    /// The index into `list` for each 16-bit word of the image.
    by_word: Vec<u32>,
    /// The address of the first word.
    start: u32,
}

impl Functions {
    /// A symbol with a size owns its bytes. Assembly often gives no size, so elsewhere a function
    /// starts at each global symbol and at each label that is called.
    pub(super) fn find(architecture: Architecture, symbols: &[Symbol], image: &[u8]) -> Self {
        let first = flash_start(architecture);
        let image_end = first + (image.len() as u32).next_multiple_of(2);
        let called: HashSet<u32> = match architecture {
            Architecture::Avr => avr::call_targets(image).collect(),
            Architecture::CortexM => thumb_call_targets(first, image).collect(),
        };
        let is_entry = |symbol: &Symbol| {
            symbol.kind != SymbolKind::Label
                || symbol.global
                || symbol.size > 0
                || called.contains(&symbol.address)
        };
        let mut candidates: Vec<_> = symbols
            .iter()
            .filter(|symbol| symbol.space == Space::Flash && symbol.address < image_end)
            .filter(|symbol| symbol.address.is_multiple_of(2) && is_entry(symbol))
            .filter(|symbol| !symbol.name.contains(' '))
            .collect();
        // Linkers add names such as `__ctors_end` to whatever comes next, so those lose a tie.
        candidates.sort_by_key(|symbol| {
            let typed = symbol.kind == SymbolKind::Function;
            (symbol.address, Reverse((symbol.size > 0, typed, !symbol.name.starts_with('_'), symbol.global)))
        });
        candidates.dedup_by_key(|symbol| symbol.address);

        let mut starts = vec![(first, None)];
        let mut owned_to = 0;
        for symbol in candidates {
            if symbol.address < owned_to && symbol.size == 0 && symbol.kind == SymbolKind::Label {
                continue;
            }
            if starts.last().is_some_and(|&(start, _)| start < owned_to && owned_to < symbol.address) {
                starts.push((owned_to, None));
            }
            starts.pop_if(|(start, _)| *start == symbol.address);
            starts.push((symbol.address, Some(symbol.shown_name())));
            owned_to = owned_to.max((symbol.address + symbol.size).next_multiple_of(2));
        }
        if starts.last().is_some_and(|&(start, _)| start < owned_to && owned_to < image_end) {
            starts.push((owned_to, None));
        }

        let (mut list, mut by_word) = (Vec::new(), Vec::new());
        for (index, &(start, name)) in starts.iter().enumerate() {
            let end = starts.get(index + 1).map_or(image_end, |&(next, _)| next);
            let name = name.map_or_else(|| format!("{start:#06x}"), str::to_owned);
            list.push(Function { name, range: start..end });
            by_word.resize((end - first) as usize / 2, index as u32);
        }
        list.push(Function { name: "(empty flash)".into(), range: image_end..u32::MAX });
        Self { list, by_word, start: first }
    }

    /// Every function, in address order.
    pub fn all(&self) -> &[Function] {
        &self.list
    }

    /// The index into [`Self::all`] of the function at a byte address.
    #[inline]
    pub fn index_at(&self, address: u32) -> u32 {
        match self.by_word.get(address.wrapping_sub(self.start) as usize / 2) {
            Some(&index) => index,
            None => self.past_the_end(),
        }
    }

    #[cold]
    fn past_the_end(&self) -> u32 {
        self.list.len() as u32 - 1
    }

    /// The function at a byte address.
    #[inline]
    pub fn at(&self, address: u32) -> &Function {
        &self.list[self.index_at(address) as usize]
    }
}

/// The target of everything that looks like a BL.
fn thumb_call_targets(start: u32, image: &[u8]) -> impl Iterator<Item = u32> {
    (start..).step_by(2).zip(image.windows(4).step_by(2)).filter_map(|(pc, bytes)| {
        let [first, second] = [0, 2].map(|at| u32::from(u16::from_le_bytes([bytes[at], bytes[at + 1]])));
        // Within 4 MB, which is more than any image, both J bits are set.
        let offset = ((first << 21 | (second & 0x7ff) << 10) as i32) >> 9;
        (first >> 11 == 0b11110 && second >> 11 == 0b11111).then(|| (pc + 4).wrapping_add_signed(offset))
    })
}
