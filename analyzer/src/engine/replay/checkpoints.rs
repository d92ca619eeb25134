//! Running the steps before the one under search. What was run for one step is kept for the next, so
//! that the work grows with the number of steps and not with its square.

use std::collections::VecDeque;
use std::sync::Mutex;

use avrct_sim::{Chip, Target};
use rand_chacha::ChaCha8Rng;

use super::EARLY_STEPS;
use crate::base::parallel::lock;
use crate::engine::Case;
use crate::plan::Inputs;
use crate::run::Run;

/// Enough for the first candidates of each searched run, over a few steps.
const MAX_CHECKPOINTS: usize = 256;

/// A run just before a step.
#[derive(Clone)]
struct Checkpoint {
    step: usize,
    /// The inputs that have been applied.
    inputs: Inputs,
    streams: Vec<ChaCha8Rng>,
    machine: Chip,
}

/// The latest are last. They only save time: no result depends on which are there.
#[derive(Default)]
pub(crate) struct Checkpoints(Mutex<VecDeque<Checkpoint>>);

fn applied_before(inputs: &Inputs, step: usize) -> impl Iterator<Item = (&crate::plan::Key, &Vec<u8>)> {
    inputs.iter().filter(move |(key, _)| key.step < Some(step))
}

impl Checkpoints {
    fn latest(&self, inputs: &Inputs, step: usize) -> Option<Checkpoint> {
        let fits = |kept: &&Checkpoint| {
            kept.step <= step && kept.inputs.iter().eq(applied_before(inputs, kept.step))
        };
        lock(&self.0).iter().filter(fits).max_by_key(|kept| kept.step).cloned()
    }

    fn keep(&self, checkpoint: Checkpoint) {
        let mut kept = lock(&self.0);
        if kept.len() == MAX_CHECKPOINTS {
            kept.pop_front();
        }
        kept.push_back(checkpoint);
    }
}

/// Whether other steps are likely to be searched with the same inputs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::engine) enum Reuse {
    Likely,
    Unlikely,
}

impl Case<'_> {
    /// Runs the steps before `step`, and gives its inputs their values. Adds their cycles to `spent`.
    pub(in crate::engine) fn run_up_to<'r>(
        &'r self,
        inputs: &'r Inputs,
        step: usize,
        limit: u64,
        reuse: Reuse,
        spent: &mut u64,
    ) -> Option<(Run<'r>, Chip)> {
        let (mut run, mut machine) = self.plan.start(inputs);
        let (began, mut first) = (machine.cycle(), 0);
        let is_kept = step >= EARLY_STEPS && reuse == Reuse::Likely;
        let is_in_time = |kept: &Checkpoint| kept.machine.cycle() - began <= limit;
        if let Some(kept) =
            is_kept.then(|| self.checkpoints.latest(inputs, step)).flatten().filter(is_in_time)
        {
            (first, *run.streams(), machine) = (kept.step, kept.streams, kept.machine);
        }
        let finished = (first..step).all(|index| {
            let limit = began.saturating_add(limit);
            run.step_with(&mut machine, index, |run, machine| run.finish_call(machine, &mut (), limit))
                .is_ok()
        });
        *spent += machine.cycle() - began;
        if finished && is_kept && first < step {
            let inputs = applied_before(inputs, step).map(|(&key, bytes)| (key, bytes.clone())).collect();
            self.checkpoints.keep(Checkpoint {
                step,
                inputs,
                streams: run.streams().clone(),
                machine: machine.clone(),
            });
        }
        run.apply_inputs(&mut machine, Some(step));
        finished.then_some((run, machine))
    }

    /// The machine at the start of the run, or of a step.
    pub(in crate::engine) fn contents_at(&self, inputs: &Inputs, step: Option<usize>) -> Option<Chip> {
        match step {
            None => Some(self.plan.start(inputs).1),
            Some(step) => {
                self.run_up_to(inputs, step, u64::MAX, Reuse::Likely, &mut 0).map(|(_, machine)| machine)
            }
        }
    }
}
