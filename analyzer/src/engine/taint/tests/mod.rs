//! Whenever a step of compiled C is proved, other secrets that release the same values give it the
//! same cycles. Where the proof covers all inputs, that holds under any public inputs.

mod programs;

use std::ops::Range;
use std::path::Path;

use avrct_sim::Target;
use rayon::prelude::*;

use super::testing::Dice;
use super::{Scope, TaintContext, analyze};
use crate::check::{Options, evaluate};
use crate::engine::symbolic::tests::answer;
use crate::engine::{Answer, Observation};
use crate::model::Covers;
use crate::plan::{Input, Inputs, Key, Overrides, Plan, load_firmware};
use crate::scenario::Scenario;
use programs::{Generator, LIKELY_BYTES, PRELUDE, STEPS};

const PROGRAMS: usize = 40;
const BASE_RUNS: usize = 3;
const OTHER_RUNS: usize = 24;

const KEYS: &str = r#"
    cycle_limit = 1_000_000
    data.secret = { len = 2, secret = true }
    data.public = { len = 2, random = true }
    data.out = { len = 4 }
    data.released = { symbol = "released" }
    allow = [
        { function = "allowed_branch", kind = "branch", reason = "noted" },
        { function = "allowed_write", kind = "latency", reason = "a write takes one time" },
        { function = "allowed_store", kind = "address", reason = "a store takes one time" },
    ]
"#;
const SECRET: Key = Key { step: None, input: Input::Entry(0) };
const PUBLIC: Key = Key { step: None, input: Input::Entry(1) };
const RELEASED: usize = 3;

/// How many steps were seen of each kind.
#[derive(Clone, Copy, Debug, Default)]
struct StepCounts {
    steps: usize,
    proved: usize,
    after_unproved: usize,
    releasing: usize,
    for_all_inputs: usize,
    /// The steps that the symbolic engine proved and taint did not: for one run, and for all inputs.
    solved: [usize; 2],
    /// The pairs of runs that were compared.
    pairs: usize,
}

impl StepCounts {
    fn plus(self, other: Self) -> Self {
        Self {
            steps: self.steps + other.steps,
            proved: self.proved + other.proved,
            after_unproved: self.after_unproved + other.after_unproved,
            releasing: self.releasing + other.releasing,
            for_all_inputs: self.for_all_inputs + other.for_all_inputs,
            solved: [0, 1].map(|scope| self.solved[scope] + other.solved[scope]),
            pairs: self.pairs + other.pairs,
        }
    }
}

fn scenario(folder: &Path, head: &str, programs: Range<usize>) -> Scenario {
    let calls = programs.flat_map(|program| (0..STEPS).map(move |step| format!("p{program}_{step}")));
    let steps: String =
        calls.map(|name| format!("[[step]]\ncall = \"{name}(&out, &secret, &public)\"\n")).collect();
    Scenario::parse("programs", "programs", folder, &format!("{head}\n{KEYS}{steps}")).unwrap().remove(0)
}

fn with_new(mut inputs: Inputs, key: Key, dice: &mut Dice) -> Inputs {
    let byte = |_| if dice.below(5) == 0 { dice.byte() as u8 } else { dice.pick(&LIKELY_BYTES) };
    inputs[&key] = (0..2).map(byte).collect();
    inputs
}

/// Each step's cycles, and all that has been released by its end.
fn run(plan: &Plan, inputs: &Inputs) -> Vec<(u64, Vec<u8>)> {
    let (mut run, mut machine) = plan.start(inputs);
    let steps = (0..plan.steps.len()).map(|step| {
        let began = machine.cycle();
        run.observe_step(&mut machine, step, &mut ()).unwrap();
        (machine.cycle() - began, plan.read(&machine, &plan.whole(RELEASED)).to_vec())
    });
    steps.collect()
}

fn check_program(plan: &Plan, dice: &mut Dice, context: &str) -> StepCounts {
    let (taint, mut tally) = (TaintContext::new(plan).unwrap(), StepCounts::default());
    let general = analyze(plan, &taint, &plan.inputs(0), Scope::All).unwrap();
    let is_general: Vec<_> = general.iter().map(|step| step.is_proved()).collect();
    let solve = |inputs: &Inputs, observations: &[Observation], scope| -> Vec<bool> {
        let is_solved = |step| match answer((plan, &taint), inputs, step, scope) {
            Some(Answer::Contradiction(problem)) => panic!("{problem}, step {}, {context}", step.0),
            answer => matches!(answer, Some(Answer::Proved)),
        };
        observations.iter().enumerate().map(is_solved).collect()
    };
    let mut covers_all = solve(&plan.inputs(0), &general, Scope::All);
    tally.solved[1] +=
        covers_all.iter().zip(&is_general).filter(|(solved, by_taint)| solved > by_taint).count();
    // A report spends long on a step that is not proved.
    if analyze(plan, &taint, &plan.inputs(0), Scope::Run).unwrap().iter().all(|step| step.is_proved())
        && let Ok(report) = evaluate(plan, Options::CHECK)
    {
        let covers = report.steps.into_iter().map(|step| step.analysis.unwrap().covers);
        covers_all.iter_mut().zip(covers).for_each(|(is, covers)| *is |= covers == Some(Covers::All));
    }
    let first = run(plan, &plan.inputs(0));
    for _ in 0..BASE_RUNS {
        let inputs = with_new(with_new(plan.inputs(0), PUBLIC, dice), SECRET, dice);
        let (proof, base) = (analyze(plan, &taint, &inputs, Scope::Run).unwrap(), run(plan, &inputs));
        let others: Vec<_> = (0..OTHER_RUNS).map(|_| with_new(inputs.clone(), SECRET, dice)).collect();
        let solved = solve(&inputs, &proof, Scope::Run);
        tally.solved[0] +=
            solved.iter().zip(&proof).filter(|(solved, step)| **solved && !step.is_proved()).count();
        for other in &others {
            for (step, (cycles, released)) in run(plan, other).into_iter().enumerate() {
                let is_held =
                    (proof[step].is_proved() || solved[step] || covers_all[step]) && released == base[step].1;
                tally.pairs += usize::from(is_held && other != &inputs);
                let pair = format_args!(
                    "step {step}, {:x?} and {:x?} with {:x?}",
                    inputs[&SECRET], other[&SECRET], inputs[&PUBLIC]
                );
                assert!(!is_held || cycles == base[step].0, "wrongly proved: {pair}, {context}");
                assert!(
                    !is_general[step] || cycles == first[step].0,
                    "wrongly proved for all: {pair}, {context}"
                );
            }
        }
        tally.steps += STEPS;
        for (step, observation) in proof.iter().enumerate().filter(|(_, step)| step.is_proved()) {
            tally.proved += 1;
            tally.after_unproved += usize::from(proof[..step].iter().any(|earlier| !earlier.is_proved()));
            tally.releasing += usize::from(observation.releases.values().any(|&(bits, _)| bits > 0));
            tally.for_all_inputs += usize::from(is_general[step]);
        }
    }
    tally
}

/// The seed picks the optimization level, whether to link with LTO, and whether there is a handler.
fn check_firmware(device: &str, toolchain: &str, seed: u64) -> StepCounts {
    let mut flags = vec![["-Os", "-O2", "-O0", "-O1", "-O3"][seed as usize % 5]];
    flags.extend((seed % 2 == 1).then_some("-flto"));
    flags.extend((seed % 3 == 1).then_some("-DWITH_HANDLER"));
    flags.extend((seed % 4 < 2).then_some(if toolchain == "llvm" {
        "-Wl,--icf=all"
    } else {
        "-mcall-prologues"
    }));
    let mut writer = Generator::new(seed);
    let programs: Vec<_> = (0..PROGRAMS).map(|number| writer.program(&format!("p{number}"))).collect();
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("programs.c"), PRELUDE.to_owned() + &programs.concat()).unwrap();
    let device = format!("device = \"{device}\"");
    let build = format!(
        "{device}\nbuild = {{ sources = [\"programs.c\"], toolchain = \"{toolchain}\", flags = {flags:?} }}"
    );
    let built = load_firmware(&scenario(folder.path(), &build, 0..PROGRAMS), &Overrides::default());
    std::fs::write(folder.path().join("programs.elf"), built.unwrap_or_else(|error| panic!("{error}")).elf)
        .unwrap();

    let mut dice = Dice::new(!seed);
    let tallies = programs.iter().enumerate().map(|(number, program)| {
        let scenario =
            scenario(folder.path(), &format!("{device}\nfirmware = \"programs.elf\""), number..number + 1);
        let plan =
            Plan::new(&scenario, &Overrides::default()).unwrap_or_else(|error| panic!("{build}: {error}"));
        check_program(&plan, &mut dice, &format!("seed {seed}\n{build}\n{program}"))
    });
    tallies.fold(StepCounts::default(), StepCounts::plus)
}

fn check(device: &str, toolchain: &str, seeds: Range<u64>) {
    let tallies = seeds.into_par_iter().map(|seed| check_firmware(device, toolchain, seed));
    let tally = tallies.reduce(StepCounts::default, StepCounts::plus);
    println!("{device}, {toolchain}: {tally:?}");
    let StepCounts { steps, proved, after_unproved, releasing, for_all_inputs, solved, pairs } = tally;
    assert!(device == "stm32f407" || solved.iter().all(|&solved| solved > steps / 100));
    assert!(proved > steps / 5 && proved < steps * 9 / 10 && pairs > 10 * proved);
    assert!(after_unproved > steps / 20 && releasing > steps / 40 && for_all_inputs > steps / 20);
}

#[test]
fn proofs_of_compiled_c_hold_with_clang() {
    check("atmega1284p", "llvm", 0..3);
    check("atxmega128a1", "llvm", 3..5);
}

#[test]
fn proofs_of_compiled_c_hold_with_gcc() {
    check("atxmega128a1", "gcc", 0..3);
    check("atmega1284p", "gcc", 3..6);
}

#[cfg(feature = "cortex-m")]
#[test]
fn proofs_of_compiled_c_hold_on_the_cortex_m4() {
    check("stm32f407", "llvm", 0..2);
}

/// `AVRCT_SOUNDNESS_FIRMWARES` sets its length. Sixty take in every choice of flags.
#[test]
#[ignore = "a long campaign"]
fn proofs_of_compiled_c_hold_in_a_long_campaign() {
    let firmwares: u64 =
        std::env::var("AVRCT_SOUNDNESS_FIRMWARES").map_or(60, |count| count.parse().unwrap());
    for device in ["atmega1284p", "atxmega128a1"] {
        ["llvm", "gcc"].into_iter().for_each(|toolchain| check(device, toolchain, 100..100 + firmwares));
    }
    if cfg!(feature = "cortex-m") {
        check("stm32f407", "llvm", 100..100 + firmwares);
    }
}
