//! The proof against the machine itself: rule by rule, and on whole random programs.

mod enumeration;
mod programs;
mod soundness;
mod symbolic;

use avrct_sim::avr::Cpu;

use super::state::State;
use crate::engine::taint::testing::Dice;

/// The first register, pair or flag of `cpu` that the abstract state rules out.
fn excluded(state: &State, cpu: &Cpu) -> Option<String> {
    let register = (0..32).find(|&index| !state.register(index).value.contains(cpu.get(index).into()));
    let pair = (0..32).step_by(2).find(|&low| !state.pair(low).0.contains(cpu.pair(low).into()));
    let flag = (0..8).find(|&index| {
        let bit = state.flag_at(index).0;
        !(bit.min()..=bit.max()).contains(&cpu.flag_at(index).into())
    });
    let register = register
        .map(|index| format!("r{index} = {:#x}, outside {:x?}", cpu.get(index), state.register(index).value));
    let pair = pair.map(|low| format!("pair {low} = {:#x}, outside {:x?}", cpu.pair(low), state.pair(low).0));
    register.or(pair).or(flag.map(|index| format!("flag {index}")))
}
