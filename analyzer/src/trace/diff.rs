//! Two traces side by side: where they part, where they meet again, and what that cost.

use std::cmp::Ordering;
use std::path::Path;

use indexmap::IndexMap;
use serde::Serialize;

use super::Reader;
use super::flow::{Edges, Flow};
use crate::base::text::quoted_list;
use crate::model::Listed;
use crate::model::event::{Access, EventKind, Header, StepEnd};
use crate::{Error, Result};

/// A deep recursion would otherwise fill the report.
const MAX_CALLERS: usize = 16;

/// How two traces differ. Each pair has the first trace's first.
#[derive(Serialize)]
pub struct Comparison {
    /// Whether they agree in every instruction, address and cycle. Values may differ.
    pub same: bool,
    /// What was run.
    pub traces: [Header; 2],
    /// The steps that either began.
    pub steps: Vec<StepComparison>,
}

/// How one step differs.
#[derive(Serialize)]
pub struct StepComparison {
    /// The step's name.
    pub name: String,
    /// How it ended, unless an earlier step faulted.
    pub ends: [Option<StepEnd>; 2],
    /// In the order of their first times. Without a fault, their `cycles` add up to the step's difference.
    pub differences: Vec<Difference>,
}

/// An instruction at which the runs differ.
#[derive(Serialize)]
pub struct Difference {
    /// How they differed the first time.
    #[serde(flatten)]
    pub detail: Detail,
    /// The instruction.
    #[serde(flatten)]
    pub at: Listed,
    /// The calls that led there the first time, innermost first.
    pub callers: Vec<Listed>,
    /// The cycle on which it began the first time, in each run.
    pub first_cycle: [u64; 2],
    /// The cycles from then until the runs were together again.
    pub first_cost: [u64; 2],
    /// How often they differed here.
    pub count: u64,
    /// The cycles that the second run took more, over all those times.
    pub cycles: i64,
}

/// A way in which the runs differ.
#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Detail {
    /// They went different ways.
    Branch {
        /// The ways.
        ways: Box<[Side; 2]>,
        /// Where they were together again, unless that was only at the step's end.
        meet: Option<Listed>,
    },
    /// They loaded from or stored to different addresses.
    Address {
        /// The first addresses that differ. Only a stub or a skipped instruction can lack one.
        addresses: [Option<u32>; 2],
    },
    /// The instruction took different times.
    Latency,
    /// Only one of them entered an interrupt before the instruction.
    Interrupt,
}

/// The way that one run went alone.
#[derive(Serialize)]
pub struct Side {
    /// The first instruction after the branch, unless the step ended.
    pub to: Option<Listed>,
    /// The instructions after the branch and before the meeting.
    pub instructions: u64,
}

/// Compares two files. `progress` is told the bytes read so far, which come to at most twice their sizes.
pub fn compare(paths: [&Path; 2], progress: &mut dyn FnMut(u64)) -> Result<Comparison> {
    if let Some(path) = paths.iter().find(|path| path.exists() && !path.is_file()) {
        return Err(Error::file(
            "read",
            path,
            "a trace is read twice to compare it, so it must be a plain file",
        ));
    }
    let runs = [Reader::open(paths[0])?, Reader::open(paths[1])?];
    if runs[0].header.steps != runs[1].header.steps {
        let [first, second] = [0, 1]
            .map(|side| format!("{} has {}", paths[side].display(), quoted_list(&runs[side].header.steps)));
        return Err(Error::input(format!("the traces are of different steps: {first}, and {second}")));
    }
    let mut walk =
        Walk { paths, runs, flow: None, open: Vec::new(), found: IndexMap::new(), progress, reread: 0 };
    let mut steps = Vec::new();
    loop {
        let names = [walk.runs[0].next_step()?, walk.runs[1].next_step()?];
        let began = names.each_ref().map(Option::is_some);
        let Some(name) = names.into_iter().flatten().next() else { break };
        if began == [true; 2] {
            walk.step(&name)?;
        }
        walk.skip_while(|_| true)?;
        let ends = [0, 1].map(|side| walk.runs[side].end.clone().filter(|_| began[side]));
        steps.push(StepComparison {
            name,
            ends,
            differences: walk.found.drain(..).map(|pair| pair.1).collect(),
        });
    }
    let same = steps.iter().all(|step| {
        let [first, second] =
            step.ends.each_ref().map(|end| end.as_ref().map(|end| (end.instructions, &end.fault)));
        step.differences.is_empty() && first == second
    });
    Ok(Comparison { same, traces: walk.runs.map(|run| run.header), steps })
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum DifferenceKind {
    Branch,
    Address,
    Latency,
    Interrupt,
}

/// An event that both runs have.
#[derive(Clone, Copy)]
struct CommonEvent {
    /// In the first trace's numbers.
    instruction: usize,
    is_interrupt: bool,
    began: [u64; 2],
}

struct Walk<'a> {
    paths: [&'a Path; 2],
    runs: [Reader; 2],
    /// Found when the runs first part, since it takes a pass of its own.
    flow: Option<Flow>,
    /// The last shared event of each open call.
    open: Vec<CommonEvent>,
    /// By kind and address.
    found: IndexMap<(DifferenceKind, u32), Difference>,
    progress: &'a mut dyn FnMut(u64),
    /// The bytes that were read for `flow`.
    reread: u64,
}

fn present(run: &Reader) -> Option<&Listed> {
    run.end.is_none().then(|| run.instruction())
}

fn is_interrupted(run: &Reader) -> bool {
    run.end.is_none() && run.event.kind == EventKind::Interrupt
}

/// The first addresses that differ.
fn parting(first: &[Access], second: &[Access]) -> Option<[Option<u32>; 2]> {
    let addresses = |index| [first, second].map(|list| list.get(index).map(|access: &Access| access.address));
    (0..first.len().max(second.len())).map(addresses).find(|[first, second]| first != second)
}

impl Walk<'_> {
    fn step(&mut self, name: &str) -> Result<()> {
        self.open.clear();
        self.skip_lone_interrupts()?;
        if !self.are_together() && !self.has_faulted() {
            return Err(Error::input(format!("the traces begin step `{name}` with different code"))
                .help("diff takes two runs of one firmware; `avrct compare` compares variants".to_owned()));
        }
        while self.runs.iter().all(|run| run.end.is_none()) {
            self.shared_event()?;
            self.tell_progress();
        }
        Ok(())
    }

    fn tell_progress(&mut self) {
        (self.progress)(self.reread + self.runs[0].bytes_read() + self.runs[1].bytes_read());
    }

    fn cycles(&self) -> [u64; 2] {
        [self.runs[0].cycle, self.runs[1].cycle]
    }

    fn has_faulted(&self) -> bool {
        self.runs.iter().any(|run| run.end.as_ref().is_some_and(|end| end.fault.is_some()))
    }

    fn are_together(&self) -> bool {
        let [first, second] = self.runs.each_ref().map(|run| {
            present(run).map(|listed| (listed.pc, &listed.bytes, run.event.kind, run.event.depth))
        });
        first == second
    }

    /// Passes an event on which both runs stand, and all that follows until they are together again.
    fn shared_event(&mut self) -> Result<()> {
        let [first, second] = self.runs.each_ref().map(|run| &run.event);
        let (cost, addresses) = ([first.cycles, second.cycles], parting(&first.accesses, &second.accesses));
        let is_interrupt = first.kind == EventKind::Interrupt;
        let shared = CommonEvent { instruction: first.instruction, is_interrupt, began: self.cycles() };
        self.open.truncate(first.depth as usize);
        self.open.push(shared);
        self.runs.iter_mut().try_for_each(Reader::advance)?;
        self.skip_lone_interrupts()?;

        let has_parted = !self.are_together() && !self.has_faulted();
        if let Some(addresses) = addresses {
            self.note(DifferenceKind::Address, if has_parted { [0; 2] } else { cost }, |_| Detail::Address {
                addresses,
            });
        }
        if has_parted {
            self.rejoin(cost)?;
        } else if addresses.is_none() && cost[0] != cost[1] {
            self.note(DifferenceKind::Latency, cost, |_| Detail::Latency);
        }
        Ok(())
    }

    /// Passes each interrupt that only one run takes here.
    fn skip_lone_interrupts(&mut self) -> Result<()> {
        while let Some(side) = self.runs.iter().position(is_interrupted).filter(|_| !self.are_together()) {
            let (began, run) = (self.cycles(), &mut self.runs[side]);
            let (instruction, depth) = (run.event.instruction, run.event.depth);
            run.advance()?;
            while run.end.is_none() && run.event.depth > depth {
                run.advance()?;
            }
            let mut cost = [0; 2];
            cost[side] = run.cycle - began[side];
            // Once the runs are out of step these fall anywhere, so all of them make one difference.
            let first = || Difference::new(Detail::Interrupt, &run.listed[instruction], began, cost);
            self.found.entry((DifferenceKind::Interrupt, 0)).or_insert_with(first).add(cost);
        }
        Ok(())
    }

    /// Follows each run alone to where they meet. `cost` is that of the event after which they parted.
    fn rejoin(&mut self, mut cost: [u64; 2]) -> Result<()> {
        let first = self.runs.each_ref().map(|run| present(run).map(|_| run.event.instruction));
        let mut instructions = [0; 2];
        // Ways that do not meet in one call may in its caller, and else do at the step's end.
        for depth in (0..self.open.len()).rev().map(Some).chain([None]) {
            let meeting = depth.map(|depth| self.meeting(self.open[depth])).transpose()?.flatten();
            let skipped = self.skip_while(|run| match Some(run.event.depth as usize).cmp(&depth) {
                Ordering::Equal => Some(run.instruction().pc) != meeting,
                deeper => deeper.is_gt(),
            })?;
            for (side, (events, cycles)) in skipped.into_iter().enumerate() {
                instructions[side] += events;
                cost[side] += cycles;
            }
            self.skip_lone_interrupts()?;
            if self.are_together() {
                break;
            }
        }
        self.note(DifferenceKind::Branch, cost, |runs| Detail::Branch {
            ways: Box::new([0, 1].map(|side| Side {
                to: first[side].map(|instruction| runs[side].listed[instruction].clone()),
                instructions: instructions[side],
            })),
            meet: present(&runs[0]).cloned(),
        });
        Ok(())
    }

    /// Where the ways from an event meet in its own call.
    fn meeting(&mut self, event: CommonEvent) -> Result<Option<u32>> {
        let pc = self.runs[0].listed[event.instruction].pc;
        if event.is_interrupt {
            return Ok(Some(pc));
        }
        if self.flow.is_none() {
            let (mut flow, own) = (Edges::default(), self.runs[0].bytes_read() + self.runs[1].bytes_read());
            for path in self.paths {
                let mut reader = Reader::open(path)?;
                flow.add(&mut reader, |bytes| (self.progress)(own + self.reread + bytes))?;
                self.reread += reader.bytes_read();
            }
            self.flow = Some(flow.finish());
        }
        Ok(self.flow.as_ref().and_then(|flow| flow.meeting(pc)))
    }

    /// Advances each run on its own, at most to the step's end. Gives the events and cycles that each passed.
    fn skip_while(&mut self, goes_on: impl Fn(&Reader) -> bool) -> Result<[(u64, u64); 2]> {
        let before = self.runs.each_ref().map(|run| (run.index, run.cycle));
        for side in 0..2 {
            while self.runs[side].end.is_none() && goes_on(&self.runs[side]) {
                self.runs[side].advance()?;
                self.tell_progress();
            }
        }
        Ok([0, 1]
            .map(|side| (self.runs[side].index - before[side].0, self.runs[side].cycle - before[side].1)))
    }

    /// Notes a difference at the last shared event.
    fn note(&mut self, kind: DifferenceKind, cost: [u64; 2], detail: impl FnOnce(&[Reader; 2]) -> Detail) {
        let Some((last, calls)) = self.open.split_last() else { return };
        let listed = |event: &CommonEvent| &self.runs[0].listed[event.instruction];
        let first = || Difference {
            callers: calls.iter().rev().take(MAX_CALLERS).map(listed).cloned().collect(),
            ..Difference::new(detail(&self.runs), listed(last), last.began, cost)
        };
        self.found.entry((kind, listed(last).pc)).or_insert_with(first).add(cost);
    }
}

impl Difference {
    fn new(detail: Detail, at: &Listed, first_cycle: [u64; 2], first_cost: [u64; 2]) -> Self {
        Self { detail, at: at.clone(), callers: Vec::new(), first_cycle, first_cost, count: 0, cycles: 0 }
    }

    fn add(&mut self, cost: [u64; 2]) {
        self.count += 1;
        self.cycles += cost[1] as i64 - cost[0] as i64;
    }
}
