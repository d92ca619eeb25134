//! Where the ways from a branch meet again, in the control flow that two traces took.
//!
//! The first place that both runs come to will not do: when one leaves an inner loop early, that is
//! the same loop in the next turn of the outer one. The right place is the first through which every
//! way from the branch to the function's return leads, its immediate post-dominator.

use std::collections::BTreeSet;

use petgraph::algo::dominators::{Dominators, simple_fast};
use petgraph::graphmap::DiGraphMap;

use super::Reader;
use crate::Result;
use crate::model::event::EventKind;

/// Stands for the return from any function. No instruction has an odd address.
const RETURN: u32 = u32::MAX;

/// From each instruction to the next of the same call, so that a call counts as one instruction.
#[derive(Default)]
pub(super) struct Edges(BTreeSet<(u32, u32)>);

impl Edges {
    /// Reads a trace through, and tells `progress` the bytes read.
    pub fn add(&mut self, reader: &mut Reader, mut progress: impl FnMut(u64)) -> Result<()> {
        // The last instruction of each open call, and for each instruction where it last led.
        let (mut open, mut last_edges) = (Vec::<Option<usize>>::new(), Vec::new());
        let mut add = |reader: &Reader, from: Option<usize>, to: u32| {
            let Some(from) = from else { return };
            last_edges.resize(reader.listed.len(), None);
            if last_edges[from].replace(to) != Some(to) {
                self.0.insert((reader.listed[from].pc, to));
            }
        };
        while reader.next_step()?.is_some() {
            while reader.end.is_none() {
                let depth = reader.event.depth as usize;
                while open.len() > depth + 1 {
                    add(reader, open.pop().flatten(), RETURN);
                }
                open.resize(depth + 1, None);
                if reader.event.kind != EventKind::Interrupt {
                    add(reader, open[depth].replace(reader.event.instruction), reader.instruction().pc);
                }
                progress(reader.bytes_read());
                reader.advance()?;
            }
            open.drain(..).for_each(|last| add(reader, last, RETURN));
        }
        Ok(())
    }

    pub fn finish(self) -> Flow {
        let mut backwards: DiGraphMap<u32, ()> = self.0.into_iter().map(|(from, to)| (to, from)).collect();
        backwards.add_node(RETURN);
        Flow(simple_fast(&backwards, RETURN))
    }
}

pub(super) struct Flow(Dominators<u32>);

impl Flow {
    /// The address in the same call at which the ways from `pc` meet, unless they only do so by returning.
    pub fn meeting(&self, pc: u32) -> Option<u32> {
        self.0.immediate_dominator(pc).filter(|&pc| pc != RETURN)
    }
}
