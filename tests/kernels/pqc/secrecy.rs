//! The proofs, and what the schemes leave behind, on each core and with each compiler.

use avrct_analyzer::check::{Options, evaluate};
use avrct_analyzer::model::{Analysis, Verdict};
use avrct_analyzer::plan::{Overrides, Plan};
use avrct_sim::{Space, Target};

use super::dsa::{self, DSAS};
use super::kem::{self, KEMS};
use crate::chip::Dice;
use crate::device::{Device, plan};
use crate::support::campaign;

/// What `WIPED_STACK_BYTES` is in wipe.S.
const WIPED_STACK: usize = 192;

/// A scenario from another compiler, where its cycle budgets do not apply.
fn rebuilt(name: &str, toolchain: &str, flag: &str) -> &'static Plan {
    let build = format!("toolchain = '{toolchain}'\nflags = ['{flag}', ");
    plan(name, 0, &[("flags = [", &build), ("max_mean_cycles", "#")], &Overrides::default())
}

/// The analysis of each step, all of which must be proved.
fn proved(plan: &Plan) -> Vec<Analysis> {
    let report = evaluate(plan, Options::CHECK).unwrap();
    let analyses = report.steps.into_iter().map(|step| {
        let analysis = step.analysis.unwrap();
        let title = format!("{} {} on {} with {:?}", report.name, step.name, report.device, plan.flags);
        assert!(
            step.failures.is_empty() && analysis.verdict == Verdict::ConstantTime,
            "{title}: {:?}",
            step.failures
        );
        analysis
    });
    analyses.collect()
}

/// Runs a scheme against the other implementation, and proves it.
fn assert_agrees_and_is_proved(name: &str, plan: &'static Plan) {
    let (mut device, mut dice) = (Device::new(plan), Dice::new(51));
    match KEMS.iter().find(|kem| kem.name == name) {
        Some(kem) => kem.assert_agrees(&mut device, &mut dice),
        None => DSAS.iter().find(|dsa| dsa.name == name).unwrap().assert_agrees(&mut device, &mut dice, true),
    }
    proved(plan);
}

const NAMES: [&str; 5] = ["ml-kem-768", "ml-dsa-44", "ml-kem-512", "ml-kem-1024", "ml-dsa-65"];

fn assert_all_work_on(device: &str) {
    let options = Overrides { device: Some(device.to_owned()), ..Overrides::default() };
    NAMES.iter().for_each(|name| assert_agrees_and_is_proved(name, plan(name, 0, &[], &options)));
}

#[test]
fn the_schemes_run_and_are_proved_on_the_atmega1284p() {
    assert_all_work_on("atmega1284p");
}

#[test]
fn the_schemes_run_and_are_proved_on_the_avr128db48() {
    assert_all_work_on("avr128db48");
}

#[test]
fn ml_kem_releases_the_public_key_and_nothing_else() {
    let [keygen, rest @ ..] = &proved(KEMS[0].plan())[..] else { panic!() };
    let bits: Vec<u64> = keygen.released.iter().map(|release| release.bits).collect();
    assert_eq!(bits, [256, 2 * 12 * 256]);
    assert!(rest.iter().all(|step| step.released.is_empty()));
    assert_eq!([&rest[0].secrets[..], &rest[2].secrets], [&["m"][..], &["dk", "c"]]);
    assert!(
        keygen.findings.is_empty() && rest.iter().all(|step| step.findings.is_empty()),
        "a secret address"
    );
}

/// The scenario's own seed has the other two restarts. A search with another implementation found these
/// inputs, whose first attempt fails only for its number of hints.
#[test]
fn ml_dsa_releases_a_few_bits_for_an_attempt_that_fails_last() {
    let zeros = "00".repeat(31);
    let sets = vec![format!("xi=00{zeros}"), format!("message=00{zeros}"), format!("rnd=bc{zeros}")];
    let sign = &proved(plan("ml-dsa-44", 0, &[], &Overrides { sets, ..Overrides::default() }))[1];
    assert_eq!(sign.secrets, ["rnd", "sk"]);
    let bits = |words: &str| -> u64 {
        sign.released
            .iter()
            .filter(|release| release.reason.contains(words))
            .map(|release| release.bits)
            .sum()
    };
    let checks = [bits("its low bits"), bits("polynomial of z"), bits("after the other checks")];
    assert_eq!(checks, [2 * 4, 2 * 4, 2]);
    assert_eq!(bits("accepted attempt"), 256 + 4 * 18 * 256 + 4 * 256);
    assert!((2 * 39..2 * 60).contains(&bits("SampleInBall")));
    assert_eq!(bits(""), 18 + bits("accepted attempt") + bits("SampleInBall"));
}

/// Runs an operation on painted memory. Gives the registers and all of SRAM, with the operation's own
/// buffers blanked, and whether the deepest stack that it used is all zeros.
fn traces(plan: &'static Plan, operation: impl FnOnce(&mut Device)) -> (Vec<u8>, bool) {
    let mut device = Device::new(plan);
    let free = plan.device.sram_start + plan.firmware.ram_bytes();
    device.machine.write(Space::Data, free, &vec![0xA5; (device.machine.sp() - free) as usize]);
    operation(&mut device);
    for buffer in device.buffers.clone() {
        device.machine.write(Space::Data, buffer.start, &vec![0xA5; buffer.len()]);
    }
    let (cpu, sram) = (&device.machine.cpu, device.machine.sram());
    let stack = sram[plan.firmware.ram_bytes() as usize..].iter().skip_while(|&&byte| byte == 0xA5);
    let is_covered = stack.take(WIPED_STACK).all(|&byte| byte == 0);
    (
        (0..32).map(|register| cpu.get(register)).chain([cpu.sreg()]).chain(sram.iter().copied()).collect(),
        is_covered,
    )
}

/// Whether each operation leaves the same behind for two sets of secrets, with the same public inputs.
fn leaves_nothing(name: &str, plan: &'static Plan) -> bool {
    let same = |operation: &dyn Fn(&mut Device, u8)| {
        let [first, second] = [1, 2].map(|secret| traces(plan, |device| operation(device, secret)));
        first == second && first.1
    };
    let mut device = Device::new(plan);
    if name.contains("kem") {
        let [ek, dk] = kem::keygen(&mut device, &[0; 64]);
        let ciphertexts = [1, 2].map(|m| kem::encaps(&mut device, &ek, &[m; 32]).unwrap()[0].clone());
        same(&|device, secret| _ = kem::keygen(device, &[secret; 64]))
            && same(&|device, secret| _ = kem::encaps(device, &ek, &[secret; 32]))
            && same(&|device, secret| {
                // The second key differs in s and z, and so rejects its ciphertext.
                let mut dk = dk.clone();
                [0, dk.len() - 1].into_iter().for_each(|place| dk[place] ^= secret - 1);
                kem::decaps(device, &dk, &ciphertexts[usize::from(secret - 1)]);
            })
    } else {
        let keys = [1, 2].map(|xi| dsa::keygen(&mut device, &[xi; 32])[1].clone());
        same(&|device, secret| _ = dsa::keygen(device, &[secret; 32]))
            && same(&|device, secret| {
                // Both keys get one rho, since the matrix is public and stays on the stack.
                let sk = [&keys[0][..32], &keys[usize::from(secret - 1)][32..]].concat();
                dsa::sign(device, &sk, [b"message", b""], Some(&[secret; 32]));
            })
    }
}

#[test]
fn no_secret_stays_in_memory_or_in_a_register() {
    KEMS.iter().for_each(|kem| assert!(leaves_nothing(kem.name, kem.plan()), "{}", kem.name));
    DSAS.iter().for_each(|dsa| assert!(leaves_nothing(dsa.name, dsa.plan()), "{}", dsa.name));
}

#[test]
fn a_wipe_that_is_too_shallow_is_noticed() {
    assert!(!leaves_nothing("ml-kem-512", rebuilt("ml-kem-512", "llvm", "-DWIPED_STACK_BYTES=32")));
}

#[test]
fn other_builds_agree_are_proved_and_leave_nothing() {
    let builds = [("gcc", "-Os"), ("gcc", "-O1"), ("gcc", "-O2"), ("gcc", "-O3")]
        .into_iter()
        .chain(["-O1", "-O2", "-O3", "-Os", "-Oz"].map(|level| ("llvm", level)));
    for (toolchain, level) in builds.take(campaign(1, usize::MAX)) {
        for name in &NAMES[..campaign(2, NAMES.len())] {
            let plan = rebuilt(name, toolchain, level);
            assert_agrees_and_is_proved(name, plan);
            assert!(leaves_nothing(name, plan), "{name} with {toolchain} {level}");
        }
    }
}

/// The header's default keeps none of the matrix.
#[test]
fn signing_without_a_cache_gives_the_same_bytes() {
    let plan = plan("ml-dsa-44", 0, &[(", MLDSA_CACHED_ENTRIES = 9", "")], &Overrides::default());
    DSAS[0].assert_agrees(&mut Device::new(plan), &mut Dice::new(51), true);
}
