//! The proof against the machine itself: rule by rule, and on whole random programs.

mod enumeration;
mod programs;
mod soundness;

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

use avrct_sim::avr::Cpu;

use super::state::State;

#[derive(Clone)]
struct Dice(ChaCha8Rng);

impl Dice {
    fn new(seed: u64) -> Self {
        Self(ChaCha8Rng::seed_from_u64(seed))
    }

    fn below(&mut self, bound: u32) -> u32 {
        self.0.next_u32() % bound
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u32) as usize].clone()
    }

    /// Often an edge value.
    fn byte(&mut self) -> u32 {
        let any = self.below(256);
        self.pick(&[any, any, any, 0, 1, 0x0f, 0x7f, 0x80, 0xf0, 0xff])
    }
}

/// The first register, pair or flag of `cpu` that the abstract state rules out.
fn excluded(state: &State, cpu: &Cpu) -> Option<String> {
    let register = (0..32).find(|&index| !state.register(index).value.contains(cpu.get(index).into()));
    let pair = (0..32).step_by(2).find(|&low| !state.pair(low).0.contains(cpu.pair(low).into()));
    let flag = (0..8).find(|&index| {
        let bit = state.flag_at(index).0;
        !(bit.min()..=bit.max()).contains(&cpu.flags[usize::from(index)].into())
    });
    let register = register
        .map(|index| format!("r{index} = {:#x}, outside {:x?}", cpu.get(index), state.register(index).value));
    let pair = pair.map(|low| format!("pair {low} = {:#x}, outside {:x?}", cpu.pair(low), state.pair(low).0));
    register.or(pair).or(flag.map(|index| format!("flag {index}")))
}
