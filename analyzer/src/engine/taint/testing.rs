//! What the tests of the proofs share.

use avrct_sim::{Chip, Fault};
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

use crate::plan::{Inputs, Plan};

#[derive(Clone)]
pub(in crate::engine) struct Dice(ChaCha8Rng);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(ChaCha8Rng::seed_from_u64(seed))
    }

    pub fn below(&mut self, bound: u32) -> u32 {
        self.0.next_u32() % bound
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u32) as usize].clone()
    }

    /// Often an edge value.
    pub fn byte(&mut self) -> u32 {
        let any = self.below(256);
        self.pick(&[any, any, any, 0, 1, 0x0f, 0x7f, 0x80, 0xf0, 0xff])
    }
}

/// Runs one step alone.
pub(super) fn run_alone(plan: &Plan, inputs: &Inputs, step: usize) -> Result<Chip, Fault> {
    let (mut run, mut machine) = plan.start(inputs);
    // Not `Run::step`, since random programs do not keep to the C ABI.
    run.observe_step(&mut machine, step, &mut ())?;
    Ok(machine)
}
