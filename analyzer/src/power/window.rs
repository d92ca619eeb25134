//! Which cycles of a step become samples.

use std::ops::Range;

use avrct_sim::firmware::Functions;
use avrct_sim::{Retired, Target, Transfer};
use indexmap::IndexSet;

use super::Sampling;
use crate::base::text::suggest;
use crate::code::call_stack::CallStack;
use crate::plan::Plan;
use crate::{Error, Result};

pub(super) struct Window {
    pub cycles: Range<u64>,
    /// For each word of flash: whether it belongs to the chosen function, or to an inlined copy of it.
    words: Option<Vec<bool>>,
}

impl Window {
    pub fn new(plan: &Plan, sampling: &Sampling) -> Result<Self> {
        let words = sampling.function.as_deref().map(|name| words_of(plan, name)).transpose()?;
        Ok(Self { cycles: sampling.cycles.clone().unwrap_or(0..u64::MAX), words })
    }

    /// What follows the chosen function through a call that has just begun, if one is chosen.
    pub fn follower<'a>(&'a self, functions: &'a Functions, machine: &impl Target) -> Option<Follower<'a>> {
        let words = self.words.as_deref()?;
        Some(Follower { words, functions, stack: CallStack::new(functions, machine), is_below: false })
    }

    pub fn has_function(&self) -> bool {
        self.words.is_some()
    }

    /// Those of these cycles that `--cycles` keeps.
    #[inline(always)]
    pub fn cut(&self, cycles: &Range<u64>) -> Range<u64> {
        let start = cycles.start.max(self.cycles.start);
        start..cycles.end.min(self.cycles.end).max(start)
    }
}

fn words_of(plan: &Plan, name: &str) -> Result<Vec<bool>> {
    let (firmware, mut known) = (&plan.firmware, IndexSet::new());
    let is_inside = |pc: u32| {
        let inlined = firmware.debug.frames(pc).into_iter().filter_map(|frame| frame.inlined);
        let names: Vec<_> = inlined.chain([firmware.functions.at(pc).name.as_str()]).collect();
        known.extend(names.iter().copied());
        names.contains(&name)
    };
    let words: Vec<_> = (0..firmware.image_end()).step_by(2).map(is_inside).collect();
    if !words.contains(&true) {
        return Err(Error::input(format!("the firmware has no function `{name}`")).help(suggest(name, known)));
    }
    Ok(words)
}

pub(super) struct Follower<'a> {
    words: &'a [bool],
    functions: &'a Functions,
    stack: CallStack,
    /// Whether the chosen function called the one that runs.
    is_below: bool,
}

impl Follower<'_> {
    fn holds(&self, pc: u32) -> bool {
        self.words.get(pc as usize / 2) == Some(&true)
    }

    /// Says whether an instruction that has just run is in the window.
    #[inline(never)]
    pub fn admits(&mut self, retired: Retired) -> bool {
        let (is_inside, depth) = (self.is_below || self.holds(retired.pc), self.stack.frames().len());
        self.stack.follow(self.functions, &retired);
        if retired.transfer != Transfer::Next || depth != self.stack.frames().len() {
            self.is_below = self.stack.frames().iter().skip(1).any(|frame| self.holds(frame.from));
        }
        is_inside
    }
}
