//! The shadow of an address space, in pages that clones share until they write.

use std::rc::Rc;

use super::cell::Cell;

pub(crate) const PAGE_BYTES: u32 = 256;

type Page = [Cell; PAGE_BYTES as usize];

#[derive(Clone)]
pub(crate) struct ShadowMemory {
    pages: Vec<Rc<Page>>,
}

impl ShadowMemory {
    /// Public throughout.
    pub fn new(bytes: u32) -> Self {
        let page = Rc::new([Cell::default(); PAGE_BYTES as usize]);
        Self { pages: std::iter::repeat_n(page, bytes.div_ceil(PAGE_BYTES) as usize).collect() }
    }

    /// Addresses past the end read as public: the machine faults on them.
    #[inline(always)]
    pub fn get(&self, address: u32) -> Cell {
        let page = self.pages.get((address / PAGE_BYTES) as usize);
        page.map_or_else(Cell::default, |page| page[(address % PAGE_BYTES) as usize])
    }

    #[inline(always)]
    pub fn set(&mut self, address: u32, cell: Cell) {
        if let Some(page) = self.pages.get_mut((address / PAGE_BYTES) as usize) {
            let page = if Rc::strong_count(page) == 1 { Rc::get_mut(page) } else { Some(unshare(page)) };
            page.expect("there are no weak pointers")[(address % PAGE_BYTES) as usize] = cell;
        }
    }

    /// Sets each address for which `chosen` holds.
    pub fn set_where(&mut self, chosen: &[bool], cell: Cell) {
        let whole = Rc::new([cell; PAGE_BYTES as usize]);
        for (page, chosen) in self.pages.iter_mut().zip(chosen.chunks(PAGE_BYTES as usize)) {
            if !chosen.contains(&false) {
                *page = whole.clone();
            } else if chosen.contains(&true) {
                let cells = unshare(page).iter_mut().zip(chosen);
                cells.filter(|(_, chosen)| **chosen).for_each(|(old, _)| *old = cell);
            }
        }
    }

    /// The cells with secret bits, by rising address.
    pub fn secrets(&self) -> impl Iterator<Item = (u32, Cell)> {
        let public = self.pages.last().filter(|page| !page.iter().any(|cell| cell.is_secret()));
        let pages = (0..)
            .zip(&self.pages)
            .filter(move |(_, page)| public.is_none_or(|public| !Rc::ptr_eq(public, page)));
        pages
            .flat_map(|(index, page)| (index * PAGE_BYTES..).zip(page.iter().copied()))
            .filter(|(_, cell)| cell.is_secret())
    }

    /// Whether neither has written the page at this address since one was cloned from the other.
    pub fn shares_page(&self, other: &Self, address: u32) -> bool {
        let index = (address / PAGE_BYTES) as usize;
        Rc::ptr_eq(&self.pages[index], &other.pages[index])
    }
}

/// Out of line, since `make_mut` is too large to copy into every store.
#[cold]
#[inline(never)]
fn unshare(page: &mut Rc<Page>) -> &mut Page {
    Rc::make_mut(page)
}
