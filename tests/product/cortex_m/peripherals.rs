//! The RNG, the cycle counter, and the rest of the memory map.

use aes::Aes128;
use aes::cipher::{BlockCipherEncrypt, KeyInit};
use avrct_analyzer::plan::{Overrides, Plan};
use avrct_analyzer::scenario::Scenario;
use avrct_sim::Target;

use super::{assembly, project};
use crate::support::{Project, items, replay_witness};

const DRIVER: &str = r#"
#include <stdint.h>
#define REGISTER(address) (*(volatile uint32_t *)(address))
#define CYCLES REGISTER(0xe0001004)
void enable(void) { REGISTER(0x40023834) |= 1 << 6; REGISTER(0x50060800) |= 4; }
uint32_t word(void) { while (!(REGISTER(0x50060804) & 1)) {} return REGISTER(0x50060808); }
void fill(uint32_t *words, int count) { while (count--) *words++ = word(); }
void reject(void) { while (word() & 3) {} }
uint32_t hasty(void) { word(); return REGISTER(0x50060808); }
void restart(void) { reject(); enable(); }
void maybe_stop(void) { reject(); REGISTER(0x50060800) = 0; }
void ungated(void) { REGISTER(0x50060800) = 4; word(); }
void start_counter(void) { REGISTER(0xe000edfc) |= 1 << 24; REGISTER(0xe0001000) |= 1; }
void by_the_clock(void) { if (CYCLES & 4) REGISTER(0x10000000) = word(); }
void start_clocks(void) {
    REGISTER(0x40023800) |= 1 << 24;
    while (!(REGISTER(0x40023800) & 1 << 25)) {}
    REGISTER(0x40023808) = 2;
    while ((REGISTER(0x40023808) & 12) != 8) {}
}
uint32_t elsewhere(void) { REGISTER(0x40020014) = 5; REGISTER(0x10000010) = 7; return REGISTER(0x40020014) + REGISTER(0x10000010); }
"#;

fn driver(calls: &[&str]) -> Project {
    let steps: String = calls.iter().map(|call| format!("[[step]]\ncall = \"{call}\"\n")).collect();
    project(
        "d.c",
        DRIVER,
        &format!("cycle_limit = 100_000\ndata.words = {{ type = \"u32\", len = 104 }}\n{steps}"),
    )
}

#[test]
fn a_word_is_ready_140_cycles_after_the_last_was_read() {
    // From the start of the load from DR to that of the load from SR: 2 cycles, and the NOPs.
    let poll = |nops| format!("ldr r1, =0x50060800|ldr r0, [r1, #8]|.rept {nops}|nop|.endr|ldr r0, [r1, #4]");
    let enable = "ldr r1, =0x40023834|movs r0, #64|str r0, [r1]|ldr r1, =0x50060800|movs r0, #4|str r0, [r1]|ldr r0, [r1, #4]";
    let spaced = |nops| poll(nops).replace("|ldr r0, [r1, #8]", "|nop|ldr r0, [r1, #8]");
    let steps = [0, 0, 1].iter().enumerate().map(|(n, ready)| {
        format!("[[step]]\ncall = \"f{n}()\"\nreturns = \"u32\"\nexpect.return = {ready}\n")
    });
    assembly([enable.to_owned(), spaced(137), spaced(138)], &steps.collect::<String>())
        .avrct(&["run", "s.toml"])
        .expect(0);
}

#[test]
fn the_words_are_aes_in_counter_mode() {
    let project = driver(&["enable()", "fill(&words, 104)"]);
    let scenario = Scenario::load(&project.path("s.toml"), "s").unwrap().remove(0);
    let plan = Plan::new(&scenario, &Overrides::default()).unwrap();
    let inputs = plan.inputs(0);
    let (mut run, mut machine) = plan.start(&inputs);
    machine.seed_noise([7; 16]);
    let cycles = [0, 1].map(|step| run.step(&mut machine, step).unwrap().cycles);
    let blocks = (0..26u128).flat_map(|counter| {
        let mut block = counter.to_le_bytes().into();
        Aes128::new(&[7; 16].into()).encrypt_block(&mut block);
        block
    });
    assert_eq!(plan.read(&machine, &plan.whole(0)), blocks.collect::<Vec<_>>());
    assert!((103 * 140..104 * 160).contains(&cycles[1]), "{cycles:?}");
}

#[test]
fn the_rng_is_a_seeded_secret_and_its_ready_flag_is_public() {
    let project = driver(&["enable()", "fill(&words, 8)", "reject()"]);
    let ended = project.avrct(&["check", "s.toml", "--json"]).expect(1);
    assert_eq!([&ended.step(1)["verdict"], &ended.step(2)["verdict"]], ["constant-time", "leak"]);
    assert_eq!(items(&ended.step(1)["secrets"]), ["rng"]);
    replay_witness(&project, &["s.toml"], 2, &ended.step(2)["witness"]);
    let words =
        |seed| project.avrct(&["run", "s.toml", "--json", "--seed", seed]).step(1)["data"]["words"].take();
    assert_eq!(words("0"), ended.step(1)["data"]["words"]);
    assert_ne!(words("0"), words("1"));
}

#[test]
fn the_rng_needs_its_clock_and_its_time() {
    driver(&["ungated()"]).avrct(&["run", "s.toml"]).expect(3).says(&["cycle limit"]);
    let step = driver(&["enable()", "hasty()"]).avrct(&["run", "s.toml", "--json"]).expect(0).step(1);
    assert!(step["caveats"][0].as_str().unwrap().contains("no word ready"));
}

#[test]
fn the_cycle_counter_counts_once_both_switches_are_on() {
    let measure = "ldr r1, =0xe0001004|nop|ldr r2, [r1]|.rept 10|nop|.endr|ldr r0, [r1]|subs r0, r2";
    let switch = |address, bit| format!("ldr r1, ={address}|mov r0, #1 << {bit}|str r0, [r1]|{measure}");
    let wrap = "ldr r1, =0xe0001004|mvn r0, #0|str r0, [r1]|nop|nop|ldr r0, [r1]";
    let steps = [0, 12, 2].iter().enumerate().map(|(n, count)| {
        format!("[[step]]\ncall = \"f{n}()\"\nreturns = \"u32\"\nexpect.return = {count}\n")
    });
    let bodies = [switch("0xe0001000", 0), switch("0xe000edfc", 24), wrap.into()];
    assembly(bodies, &steps.collect::<String>()).avrct(&["run", "s.toml"]).expect(0);
}

#[test]
fn the_cycle_counter_is_secret_after_a_step_that_leaks() {
    let project = driver(&["start_counter()", "enable()", "by_the_clock()", "reject()", "by_the_clock()"]);
    let ended = project.avrct(&["check", "s.toml", "--json"]).expect(1);
    assert_eq!(ended.step(2)["verdict"], "constant-time");
    assert_ne!(ended.step(4)["verdict"], "constant-time");
}

#[test]
fn clocks_start_and_other_registers_are_named_as_not_modelled() {
    let ended = driver(&["start_clocks()", "elsewhere()"]).avrct(&["run", "s.toml", "--json"]).expect(0);
    assert!(items(&ended.step(0)["caveats"]).is_empty());
    assert_eq!(
        items(&ended.step(1)["caveats"]),
        ["I/O that is not modelled was taken to act as plain memory: 0x40020014"]
    );
    assert!(ended.stdout.contains("\"return\": 12"), "{}", ended.stdout);
}

#[test]
fn settings_are_in_doubt_after_a_step_that_is_not_proved() {
    for unproved in ["restart()", "maybe_stop()"] {
        let project = driver(&["enable()", "enable()", unproved, "enable()"]);
        let ended = project.avrct(&["check", "s.toml", "--json"]).expect(1);
        assert_eq!([&ended.step(1)["verdict"], &ended.step(3)["verdict"]], ["constant-time", "unproven"]);
    }
}
