//! The random programs through the symbolic engine, with secrets so small that all can be tried.

use std::collections::BTreeSet;

use avrct_sim::Target;
use avrct_sim::avr::Device;
use rayon::prelude::*;

use super::soundness::{DATA, firmware, run_alone};
use crate::engine::Answer;
use crate::engine::symbolic::tests::answer;
use crate::engine::taint::{Scope, TaintContext, analyze_step};
use crate::plan::{Input, Inputs, Key, Plan};

const OTHER_PUBLIC_INPUTS: u64 = 3;

/// The cycles of the first step for every secret, with `None` for a fault.
fn all_cycles(plan: &Plan, inputs: &Inputs) -> BTreeSet<Option<u64>> {
    let [secret, small] = [0, 1].map(|entry| Key { step: None, input: Input::Entry(entry) });
    let cycles = (0..=u8::MAX).map(|number| {
        let (mut inputs, digits) = (inputs.clone(), [0, 2, 4, 6].map(|shift| number >> shift & 3));
        // The programs read only three bytes of `secret`.
        inputs[&secret] = digits.map(|digit| 126 + digit).into();
        inputs[&small] = (i16::from(digits[3]) - 2).to_le_bytes().into();
        run_alone(plan, &inputs, 0).map(|machine| machine.cycle())
    });
    cycles.collect()
}

/// Gives how many programs were proved for one run, of those how many by the solver alone, how many for all
/// public inputs, how many got a pair, and how many were tried.
fn check_firmware(device: Device, seed: u64) -> [usize; 5] {
    let data = DATA
        .replace("len = 4, secret = true", "len = 4, secret = true, range = [126, 129]")
        .replace("[-30, 300]", "[-2, 1]");
    let ((mut plan, programs), mut counts) = (firmware(device, seed, &data), [0; 5]);
    let taint = TaintContext::new(&plan).unwrap();
    for (number, program) in programs.iter().enumerate() {
        plan.steps.swap(0, number);
        let (inputs, context) =
            (plan.inputs(number as u64), format!("{}, seed {seed}:\n{program}", device.name));
        let Some(observation) =
            run_alone(&plan, &inputs, 0).map(|_| analyze_step(&plan, &taint, &inputs, 0).unwrap())
        else {
            continue;
        };
        let is_constant =
            |inputs: &Inputs| matches!(Vec::from_iter(all_cycles(&plan, inputs))[..], [Some(_)]);
        for scope in [Scope::Run, Scope::All] {
            match answer((&plan, &taint), &inputs, (0, &observation), scope).unwrap() {
                Answer::Contradiction(problem) => panic!("{problem}, {context}"),
                Answer::Proved if scope == Scope::Run => {
                    assert!(is_constant(&inputs), "wrongly proved, {context}");
                    counts[0] += 1;
                    counts[1] += usize::from(!observation.is_proved());
                }
                Answer::Proved => {
                    assert!(
                        (0..OTHER_PUBLIC_INPUTS).all(|run| is_constant(&plan.inputs(run))),
                        "wrongly proved for all, {context}"
                    );
                    counts[2] += 1;
                }
                Answer::Pair(first, second) => {
                    let [first, second] =
                        [first, second].map(|side| run_alone(&plan, &side, 0).map(|machine| machine.cycle()));
                    // The AES engine and DES give bytes of which the solver knows nothing.
                    assert!(
                        first != second || program.contains("0xc2") || program.contains("des "),
                        "a pair shows nothing, {context}"
                    );
                    counts[3] += usize::from(scope == Scope::Run);
                }
                Answer::Unknown => {}
            }
        }
        counts[4] += 1;
    }
    counts
}

fn check(seeds: std::ops::Range<u64>) {
    ["atmega1284p", "atxmega128a1u", "avr128db48"].into_par_iter().for_each(|device| {
        let counts = seeds.clone().map(|seed| check_firmware(Device::named(device).unwrap(), seed));
        let [proved, solved, for_all, pairs, tried] = counts.fold([0; 5], |sum, counts| std::array::from_fn(|index| sum[index] + counts[index]));
        println!("{device}: of {tried}, {proved} proved, {solved} of them by the solver alone, {for_all} for all inputs; {pairs} pairs");
        assert!(proved + pairs > tried * 8 / 10 && solved > tried / 100 && for_all > tried / 2 && pairs > tried / 50);
    });
}

#[test]
fn the_symbolic_engine_agrees_with_enumeration() {
    check(0..4);
}

/// `AVRCT_SOUNDNESS_FIRMWARES` sets its length.
#[test]
#[ignore = "a long campaign"]
fn the_symbolic_engine_agrees_with_enumeration_in_a_long_campaign() {
    let firmwares: u64 =
        std::env::var("AVRCT_SOUNDNESS_FIRMWARES").map_or(100, |count| count.parse().unwrap());
    check(100..100 + firmwares);
}
