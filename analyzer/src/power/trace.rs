//! The probes that keep a trace's samples, and the instructions that they belong to.

use std::ops::Range;

use rand_chacha::ChaCha8Rng;
use rand_distr::{Distribution, StandardNormal};

use super::leakage::{Cause, Event, Remains};
use super::sampler::Probe;
use crate::model::event::EventKind;
use crate::model::power::Term;

/// The terms of one cycle, each alone.
pub(super) type Sample = [i16; Term::ALL.len()];

pub(super) struct Trace {
    /// Zero past the end of a short run.
    pub samples: Vec<Sample>,
    /// A hash of the instructions that the samples belong to.
    pub path: u64,
}

impl Trace {
    pub fn new(samples: usize) -> Self {
        Self { samples: vec![Sample::default(); samples], path: 0 }
    }

    /// The cycles in `kept` are samples, from number `first` on.
    #[inline(always)]
    fn add(&mut self, cycle: u64, terms: Sample, kept: &Range<u64>, first: usize) {
        if kept.contains(&cycle) {
            let sums = &mut self.samples[first + (cycle - kept.start) as usize];
            *sums = std::array::from_fn(|term| sums[term].wrapping_add(terms[term]));
        }
    }
}

impl Probe for Trace {
    #[inline(always)]
    fn see(&mut self, event: &Event, remains: &mut Remains, kept: Range<u64>, sample: usize) {
        // Most falls on the last cycle, whose sums can stay in the host's registers.
        let mut last = Sample::default();
        remains.pass(
            event,
            #[inline(always)]
            |early, term, _, bits| {
                if early == 0 {
                    last[term as usize] = last[term as usize].wrapping_add(bits.into());
                } else {
                    let terms = Term::ALL.map(|other| if other == term { bits.into() } else { 0 });
                    self.add(event.cycles.end - 1 - early, terms, &kept, sample);
                }
            },
        );
        self.add(event.cycles.end - 1, last, &kept, sample);
        if !kept.is_empty() {
            self.path = self.path.wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(event.retired.pc.into());
        }
    }
}

/// Adds Gaussian noise, rounded to whole numbers.
pub(super) fn add_noise<'a>(
    values: impl Iterator<Item = &'a mut i16>,
    sigma: f64,
    generator: &mut ChaCha8Rng,
) {
    for value in values {
        let normal: f64 = StandardNormal.sample(generator);
        // `round` is a call on the plain x86-64.
        *value = value.saturating_add((sigma * normal + 0.5f64.copysign(normal)) as i16);
    }
}

/// The samples of one instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stretch {
    /// The instruction's address.
    pub pc: u32,
    /// Whether it ran, or something else took the time.
    pub kind: EventKind,
    /// The first sample's index.
    pub sample: usize,
    /// The cycles of the step that became samples.
    pub cycles: Range<u64>,
}

impl Probe for Vec<Stretch> {
    fn see(&mut self, event: &Event, _: &mut Remains, cycles: Range<u64>, sample: usize) {
        let kind = match event.cause {
            Cause::Instruction(_) => EventKind::Instruction,
            Cause::Interrupt => EventKind::Interrupt,
            Cause::Stub(_) => EventKind::Stub,
        };
        if !cycles.is_empty() {
            self.push(Stretch { pc: event.retired.pc, kind, sample, cycles });
        }
    }
}

/// The stretch that holds a sample, or the last before it. There must be one.
pub(super) fn stretch_at(stretches: &[Stretch], sample: usize) -> &Stretch {
    &stretches[stretches.partition_point(|stretch| stretch.sample <= sample) - 1]
}
