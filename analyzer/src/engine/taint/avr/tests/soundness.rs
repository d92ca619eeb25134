//! Whenever a random program is proved, other secrets give the same cycles and the same public bits.
//! The proof is the same with the fast path and without it.

use avrct_sim::Target;
use avrct_sim::avr::{Core, Device, Machine};
use rayon::prelude::*;

use super::programs::{Generator, SHARED};
use super::{Dice, State, excluded};
use crate::engine::taint::avr::Tracker;
use crate::engine::taint::{TaintContext, testing};
use crate::engine::{Observation, Proof};
use crate::plan::{Input, Inputs, Key, Overrides, Plan, generator};
use crate::scenario::Scenario;

/// Programs in one firmware; it must stay within the first 64 KB of flash.
const PROGRAMS: usize = 120;
const OTHER_SECRETS: u32 = 24;

const DATA: &str = r#"
    [build]
    sources = ["programs.S"]
    [data]
    secret = { symbol = "secret", len = 4, secret = true }
    small = { symbol = "small", type = "i16", secret = true, range = [-30, 300] }
    public = { symbol = "public", len = 4, random = true }
    table = { symbol = "table", len = 700, range = [2, 40] }
"#;

fn run_alone(plan: &Plan, inputs: &Inputs, step: usize) -> Option<Machine> {
    testing::run_alone(plan, inputs, step).ok()?.into_avr()
}

fn other_secrets(plan: &Plan, base: &Inputs, dice: &mut Dice, number: u32) -> Inputs {
    let mut inputs = base.clone();
    let [secret, small] = [0, 1].map(|entry| Key { step: None, input: Input::Entry(entry) });
    inputs[&secret] = (0..4).map(|_| dice.byte() as u8).collect();
    inputs[&small] = match number {
        0 => (-30i16).to_le_bytes().into(),
        1 => 300i16.to_le_bytes().into(),
        _ => plan.entries[1].random(&mut generator(&[&inputs[&secret]])),
    };
    inputs
}

fn first_difference(proved: &State, other: &Machine) -> Option<String> {
    let device = other.device();
    if other.cycle() != proved.machine.cycle() {
        return Some(format!("{} cycles against {}", other.cycle(), proved.machine.cycle()));
    }
    let scratch = if device.core == Core::Xmega { 0x0e } else { device.io_base() + 0x1e };
    let stored =
        (device.sram_start..).zip(other.sram()).chain([(scratch, &other.latches()[scratch as usize])]);
    let byte =
        stored.into_iter().find(|&(address, &byte)| !proved.stored(address).value.contains(byte.into()));
    let engines = [&proved.machine, other].map(|machine| &machine.peripherals().aes);
    let engine = (engines[0].is_running() != engines[1].is_running()).then(|| "the AES engine".into());
    excluded(proved, &other.cpu).or(byte.map(|(address, _)| format!("the byte at {address:#x}"))).or(engine)
}

/// All that the proof knows and has seen after a step.
fn knowledge(tracker: &Tracker, state: &State) -> String {
    let (device, Observation { sites, read, ways, .. }) = (state.machine.device(), &tracker.observation);
    let registers = (0..32).map(|register| state.register(register));
    let memory = (device.sram_start..device.sram_end()).map(|address| state.stored(address));
    let secret = registers.chain(memory).enumerate().filter(|(_, byte)| byte.cell.is_secret());
    let bytes: Vec<_> = secret.map(|(place, byte)| (place, byte.value, byte.cell.origin)).collect();
    let pairs: Vec<_> = (0..32).step_by(2).map(|low| state.pair(low)).collect();
    let flags: Vec<_> = (0..8).map(|index| state.flag_at(index)).collect();
    let written: Vec<_> =
        (0..).zip(&tracker.written).filter(|(_, written)| **written).map(|(slot, _)| slot).collect();
    format!("{sites:?} {read:?} {ways:?} {pairs:?} {flags:?} {bytes:?} {written:?}")
}

/// Runs a step after one that was not proved. Says whether it was proved.
fn check_after_unproved(
    plan: &Plan,
    taint: &TaintContext,
    inputs: &Inputs,
    steps: [usize; 2],
    dice: &mut Dice,
    context: &str,
) -> bool {
    let run_both = |inputs| {
        let (mut run, mut machine) = plan.start(inputs);
        let mut began = 0;
        for step in steps {
            began = machine.cycle();
            run.observe_step(&mut machine, step, &mut ()).ok()?;
        }
        Some(machine.cycle() - began)
    };
    let Some(cycles) = run_both(inputs) else { return false };
    let (mut tracker, state) = Tracker::start(plan, taint, inputs);
    steps.into_iter().try_fold(state, |state, step| tracker.step(state, step)).unwrap();
    let others: Vec<_> = (0..OTHER_SECRETS).map(|number| other_secrets(plan, inputs, dice, number)).collect();
    let is_proved = tracker.observation.is_proved();
    // Other secrets may make the first step fault.
    let differing = others
        .iter()
        .filter(|_| is_proved)
        .find(|other| run_both(other).is_some_and(|other| other != cycles));
    assert_eq!(differing, None, "wrongly proved after a step that was not, {context}");
    is_proved
}

/// Gives the number of programs that were proved after another that was not, proved, proved by merging, and not proved.
fn check_firmware(device: Device, seed: u64) -> [usize; 4] {
    let mut writer = Generator::new(device, seed);
    let programs: Vec<_> = (0..PROGRAMS).map(|number| writer.program(&format!("p{number}"))).collect();
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(
        folder.path().join("programs.S"),
        (SHARED.to_owned() + &programs.concat()).replace('|', "\n"),
    )
    .unwrap();
    let steps: String = (0..PROGRAMS).map(|number| format!("[[step]]\ncall = \"p{number}()\"\n")).collect();
    let text = format!("device = \"{}\"\ncycle_limit = 100_000\n{DATA}{steps}", device.name);
    let scenario = Scenario::parse("programs", "programs", folder.path(), &text).unwrap().remove(0);
    let plan = Plan::new(&scenario, &Overrides { seed: Some(seed), ..Overrides::default() })
        .unwrap_or_else(|error| panic!("{error}"));
    let (taint, mut dice, mut counts) = (TaintContext::new(&plan).unwrap(), Dice::new(seed), [0; 4]);

    for (step, program) in programs.iter().enumerate() {
        let inputs = plan.inputs(step as u64);
        let Some(plain) = run_alone(&plan, &inputs, step) else { continue };
        let (mut tracker, state) = Tracker::start(&plan, &taint, &inputs);
        let state = tracker.step(state, step).unwrap();
        assert_eq!(
            (&state.machine.cpu, state.machine.cycle()),
            (&plain.cpu, plain.cycle()),
            "the proof changed the run of\n{program}"
        );
        let (mut slow, start) = Tracker::start(&plan, &taint, &inputs);
        let slow_state = slow.step_with(start, step, |tracker, path| tracker.follow::<false>(path)).unwrap();
        assert!(
            knowledge(&tracker, &state) == knowledge(&slow, &slow_state),
            "the fast path changed the proof of\n{program}"
        );
        if !tracker.observation.is_proved() {
            counts[3] += 1;
            let next = dice.below(PROGRAMS as u32) as usize;
            let context = format!("{}, seed {seed}:\n{program}{}", device.name, programs[next]);
            counts[0] +=
                usize::from(check_after_unproved(&plan, &taint, &inputs, [step, next], &mut dice, &context));
            continue;
        }
        counts[1] += 1;
        counts[2] += usize::from(
            tracker.observation.sites.values().any(|site_record| site_record.proof == Proof::Balanced),
        );
        for number in 0..OTHER_SECRETS {
            let other = run_alone(&plan, &other_secrets(&plan, &inputs, &mut dice, number), step);
            let difference = other.map_or(Some("a fault".into()), |other| first_difference(&state, &other));
            assert_eq!(difference, None, "{}, seed {seed}, wrongly proved:\n{program}", device.name);
        }
    }
    counts
}

fn check(device: &str, seeds: std::ops::Range<u64>) {
    let all = seeds.clone().count() * PROGRAMS;
    let counts = seeds.map(|seed| check_firmware(Device::named(device).unwrap(), seed));
    let [later, proved, merged, refused] =
        counts.fold([0; 4], |sum, counts| std::array::from_fn(|index| sum[index] + counts[index]));
    println!(
        "{device}: {proved} proved, {merged} of them by merging; {refused} refused, and {later} proved after those"
    );
    assert!(proved > all / 2 && merged > all / 8 && refused > all / 10 && later > refused / 20);
}

#[test]
fn proofs_hold_on_the_atmega() {
    check("atmega1284p", 0..12);
}

#[test]
fn proofs_hold_on_the_xmega() {
    check("atxmega128a1u", 0..12);
}

#[test]
fn proofs_hold_on_the_avrxt() {
    check("avr128db48", 0..8);
}

/// `AVRCT_SOUNDNESS_FIRMWARES` sets its length.
#[test]
#[ignore = "a long campaign"]
fn proofs_hold_on_the_avr_in_a_long_campaign() {
    let firmwares: u64 =
        std::env::var("AVRCT_SOUNDNESS_FIRMWARES").map_or(200, |count| count.parse().unwrap());
    ["atmega1284p", "atxmega128a1u", "avr128db48"]
        .into_par_iter()
        .for_each(|device| check(device, 100..100 + firmwares));
}
