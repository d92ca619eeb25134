//! Whenever a random program is proved, other secrets give the same cycles and the same public bits.

mod programs;

use avrct_sim::cortex_m::{Machine, PC, REGISTERS, slot};
use avrct_sim::{Chip, Target};

use super::{State, Tracker};
use crate::engine::taint::TaintContext;
use crate::engine::taint::testing::{Dice, run_alone};
use crate::engine::{Obstacle, Proof};
use crate::plan::{Input, Inputs, Key, Overrides, Plan, generator};
use crate::scenario::Scenario;
use programs::{Generator, SHARED};

const PROGRAMS: usize = 1500;
const OTHER_SECRETS: u32 = 16;

const KEYS: &str = r#"
    device = "stm32f407"
    ram = 1024
    build.sources = ["programs.S"]
    [data]
    secret = { symbol = "secret", len = 16, secret = true }
    small = { symbol = "small", type = "i16", secret = true, range = [-30, 300] }
    public = { symbol = "public", len = 16, random = true }
    table = { symbol = "table", len = 320, range = [2, 40] }
"#;

fn other_secrets(plan: &Plan, base: &Inputs, dice: &mut Dice, number: u32) -> Inputs {
    let mut inputs = base.clone();
    let [secret, small] = [0, 1].map(|entry| Key { step: None, input: Input::Entry(entry) });
    inputs[&secret] = (0..4).flat_map(|_| programs::word(dice).to_le_bytes()).collect();
    inputs[&small] = match number {
        0 => (-30i16).to_le_bytes().into(),
        1 => 300i16.to_le_bytes().into(),
        _ => plan.entries[1].random(&mut generator(&[&inputs[&secret]])),
    };
    inputs
}

fn first_difference(plan: &Plan, proved: &State, other: &Machine) -> Option<String> {
    if other.cycle() != proved.machine.cycle() {
        return Some(format!("{} cycles against {}", other.cycle(), proved.machine.cycle()));
    }
    let mut registers = (0..REGISTERS as u8).filter(|&register| register != PC);
    if let Some(number) = registers.find(|&number| !proved.value(number).contains(other.register(number))) {
        return Some(format!(
            "register {number} = {:#x}, outside {:x?}",
            other.register(number),
            proved.value(number)
        ));
    }
    let flags = (other.status() ^ proved.machine.status()) & !proved.secret_flags;
    let is_excluded =
        |&address: &u32| !proved.stored(address).value.contains(other.ram()[slot(address) as usize].into());
    let byte = (plan.device.sram_start..plan.device.sram_end()).find(is_excluded);
    byte.map(|address| format!("the byte at {address:#x}"))
        .or((flags != 0).then(|| format!("flags {flags:#x}")))
}

fn run_plainly(plan: &Plan, inputs: &Inputs, step: usize) -> Result<Machine, String> {
    match run_alone(plan, inputs, step).map_err(|fault| fault.to_string())? {
        Chip::CortexM(machine) => Ok(machine),
        Chip::Avr(_) => unreachable!(),
    }
}

/// Counts the programs that were proved; proved with a secret condition, or address; not proved; and
/// not proved for an access that waits on a secret condition.
fn check_firmware(seed: u64) -> [usize; 5] {
    let mut writer = Generator::new(seed);
    let programs: Vec<_> = (0..PROGRAMS).map(|number| writer.program(&format!("p{number}"))).collect();
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(
        folder.path().join("programs.S"),
        (SHARED.to_owned() + &programs.concat()).replace('|', "\n"),
    )
    .unwrap();
    let steps: String = (0..PROGRAMS).map(|number| format!("[[step]]\ncall = \"p{number}()\"\n")).collect();
    let scenario = Scenario::parse("programs", "programs", folder.path(), &(KEYS.to_owned() + &steps))
        .unwrap()
        .remove(0);
    let plan = Plan::new(&scenario, &Overrides { seed: Some(seed), ..Overrides::default() })
        .unwrap_or_else(|error| panic!("{error}"));
    let (taint, mut dice, mut counts) = (TaintContext::new(&plan).unwrap(), Dice::new(seed), [0; 5]);

    for (step, program) in programs.iter().enumerate() {
        let inputs = other_secrets(&plan, &plan.inputs(step as u64), &mut dice, step as u32 % 8);
        // No program faults, so this also holds the decoder to what Unicorn does.
        let plain = run_plainly(&plan, &inputs, step).unwrap_or_else(|fault| panic!("{fault} in\n{program}"));
        let (mut tracker, state) = Tracker::start(&plan, &taint, &inputs);
        let state = tracker.step(state, step).unwrap();
        assert_eq!((state.machine.cpu(), state.machine.cycle()), (plain.cpu(), plain.cycle()), "{program}");
        let is_proved = tracker.observation.is_proved();
        let has = |proof| tracker.observation.sites.values().any(|site_record| site_record.proof == proof);
        let [predicated, indexed] =
            [Proof::Predicated, Proof::InOneRegion].map(|proof| is_proved && has(proof));
        let kinds =
            [is_proved, predicated, indexed, !is_proved, has(Proof::Stopped(Obstacle::StallsAddress))];
        counts.iter_mut().zip(kinds).for_each(|(count, is_kind)| *count += usize::from(is_kind));
        if !is_proved {
            continue;
        }
        for number in 0..OTHER_SECRETS {
            let other = run_plainly(&plan, &other_secrets(&plan, &inputs, &mut dice, number), step);
            let difference = other.map_or_else(Some, |other| first_difference(&plan, &state, &other));
            assert_eq!(difference, None, "seed {seed}, wrongly proved:\n{program}");
        }
    }
    counts
}

fn check_firmwares(seeds: std::ops::Range<u64>) {
    use rayon::prelude::*;
    let all = seeds.clone().count() * PROGRAMS;
    let add = |sum: [usize; 5], more: [usize; 5]| std::array::from_fn(|index| sum[index] + more[index]);
    let [proved, predicated, indexed, refused, stalled] =
        seeds.into_par_iter().map(check_firmware).reduce(|| [0; 5], add);
    println!(
        "{proved} proved, {predicated} of them with a secret condition and {indexed} with a secret address; \
         {refused} refused, {stalled} of them with an access that waits on a secret condition"
    );
    assert!(proved > all / 2 && predicated > all / 20 && indexed > all / 20);
    assert!(refused > all / 20 && stalled > all / 200);
}

const QUICK_FIRMWARES: u64 = 6;

#[test]
fn proofs_hold_on_the_cortex_m4() {
    check_firmwares(0..QUICK_FIRMWARES);
}

/// `AVRCT_SOUNDNESS_FIRMWARES` sets its length.
#[test]
#[ignore = "takes minutes"]
fn proofs_hold_on_the_cortex_m4_in_a_long_campaign() {
    let firmwares = std::env::var("AVRCT_SOUNDNESS_FIRMWARES").map_or(200, |count| count.parse().unwrap());
    check_firmwares(QUICK_FIRMWARES..QUICK_FIRMWARES + firmwares);
}
