//! Secrets that a step leaves in the dead stack, and secrets that the code itself marks.

use serde_json::{Value, json};

use super::{check, findings, project};
use crate::support::{Project, items};

const SOURCE: &str = r#"#include <stdint.h>
#include <string.h>
#include <valgrind/memcheck.h>
#define KEEP(buffer) __asm__ volatile("" : : "r"(buffer) : "memory")
volatile uint8_t sink;
void keep(const uint8_t *key, uint8_t *in) { volatile uint8_t copy[12]; for (uint8_t i = 0; i < 5; i++) copy[i] = key[i];
    copy[9] = key[0] & in[0]; copy[10] = in[1]; }
void wipe(const uint8_t *key, uint8_t *in) { volatile uint8_t copy[5]; for (uint8_t i = 0; i < 5; i++) copy[i] = key[i];
    for (uint8_t i = 0; i < 5; i++) copy[i] = 0; }
void wipe_in_vain(const uint8_t *key, uint8_t *in) { uint8_t copy[8]; memcpy(copy, key, 8); KEEP(copy); memset(copy, 0, 8); }
void choose(const uint8_t *key, uint8_t *in) { volatile uint8_t row[2] = {0, 0}; row[key[0] & 1] = 1; }
void unbalanced(const uint8_t *key, uint8_t *in) { volatile uint8_t copy[1]; if (key[0] == 0x17) copy[0] = key[1]; }
void mark(const uint8_t *key, uint8_t *in) { AVRCT_SECRET(in + 1, 2); for (uint8_t i = in[1] & 7; i; i--) sink = i; }
void mark_beside(const uint8_t *key, uint8_t *in) { AVRCT_SECRET(in + 1, 2); sink = in[2]; for (uint8_t i = in[0] & 7; i; i--) sink = i; }
void mark_local(const uint8_t *key, uint8_t *in) { uint8_t pin[1] = {3}; (void)VALGRIND_MAKE_MEM_UNDEFINED(pin, 1); while (pin[0]--) sink = 0; }
void mark_and_publish(const uint8_t *key, uint8_t *in) { VALGRIND_MAKE_MEM_UNDEFINED(in, 4); in[0] ^= in[1];
    VALGRIND_MAKE_MEM_DEFINED(in, 1); while (*(volatile uint8_t *)in & 7) --*in; }
void mark_on_an_arm(const uint8_t *key, uint8_t *in) { sink = key[0]; if (in[0] == 0x17) AVRCT_SECRET(in + 1, 1); for (uint8_t i = in[1] & 7; i; i--) sink = i; }
void mark_anywhere(const uint8_t *key, uint8_t *in) { AVRCT_SECRET(in + (key[0] & 3), 1); }
"#;

/// Each toolchain and device.
fn projects(keys: &str, functions: &[&str]) -> Vec<Project> {
    let steps: String =
        functions.iter().map(|function| format!("[[step]]\ncall = \"{function}(&key, &in)\"\n")).collect();
    let data = "data = { key = { len = 8, secret = true }, in = { len = 4, random = true } }";
    let builds = [("llvm", "atxmega128a1"), ("gcc", "atmega1284p"), ("llvm", "stm32f407")];
    let builds =
        builds.into_iter().filter(|(_, device)| cfg!(feature = "cortex-m") || *device != "stm32f407");
    let made = builds.map(|(toolchain, device)| {
        let project =
            project("s.c", SOURCE, &format!("build.toolchain = \"{toolchain}\"\n{keys}\n{data}\n{steps}"));
        project.edit("s.toml", "atxmega128a1", device);
        project
    });
    made.collect()
}

/// The bytes that each line has left.
fn residue(step: &Value) -> Vec<(u64, u64)> {
    let found = items(&step["findings"]).iter().filter(|finding| finding["kind"] == "residue");
    let mut lines: Vec<_> = found
        .map(|finding| (finding["line"].as_u64().unwrap_or(0), finding["bytes"].as_u64().unwrap()))
        .collect();
    lines.sort();
    lines
}

const DENY: &str = "deny = [\"residue\"]";

#[test]
fn residue_names_the_lines_that_wrote_it() {
    for project in projects(DENY, &["keep", "wipe", "wipe_in_vain", "choose"]) {
        let ended = check(&project, &[]).expect(1);
        assert_eq!(residue(&ended.step(0)), [(6, 5), (7, 1)]);
        assert_eq!(
            [&ended.step(0)["verdict"], &ended.step(0)["findings"][0]["secrets"][0]],
            ["constant-time", "key"]
        );
        assert_eq!((residue(&ended.step(1)), &ended.step(1)["passed"]), (vec![], &json!(true)));
        // gcc drops the last `memset`, and a freestanding clang does not.
        let left = if project.read("s.toml").contains("gcc") { 8 } else { 0 };
        assert_eq!(residue(&ended.step(2)).iter().map(|line| line.1).sum::<u64>(), left);
        assert_eq!(residue(&ended.step(3)), [(11, 2)]);
        project.avrct(&["check", "s.toml"]).says(&["error[residue]", "s.c:6", "leaves 5 secret bytes"]);
    }
}

#[test]
fn residue_is_no_finding_unless_denied() {
    let project = projects("", &["keep"]).remove(0);
    assert_eq!(check(&project, &[]).expect(0).step(0)["findings"], json!([]));
    check(&project, &["--deny", "residue"]).expect(1);
}

#[test]
fn residue_on_an_arm_that_is_not_followed_fails_the_gate() {
    let project = projects(DENY, &["unbalanced"]).remove(1);
    project.write("s.toml", project.read("s.toml") + "verdict = \"any\"");
    project.avrct(&["check", "s.toml"]).expect(1).says(&["cannot be ruled out"]);
}

#[test]
fn a_marker_makes_its_bytes_secret_and_no_others() {
    for (function, verdict) in [
        ("mark", "leak"),
        ("mark_beside", "constant-time"),
        ("mark_local", "unproven"),
        ("mark_and_publish", "constant-time"),
    ] {
        for project in projects("", &[function]) {
            let step = check(&project, &[]).step(0);
            assert_eq!(
                [&step["verdict"], &step["secrets"][0]],
                [verdict, "AVRCT_SECRET"],
                "{function}: {step:#}"
            );
        }
    }
}

#[test]
fn a_marker_that_no_run_passes_or_with_a_secret_pointer_proves_nothing() {
    for project in projects("", &["mark_anywhere"]) {
        assert_eq!(findings(&check(&project, &[]).expect(1).step(0)), ["address unknown"]);
    }
    for project in projects("", &["mark_on_an_arm"]) {
        assert_ne!(check(&project, &[]).step(0)["covers"], "all");
    }
}

#[test]
fn assembly_can_mark_a_secret() {
    let source = "#include \"avrct.h\"\n.global f\nf: movw r30, r24\navrct_secret r30, 1\nld r24, Z\n1: dec r24\nbrne 1b\nret\n";
    let project = project("f.S", source, "data.x.hex = \"05\"\nstep = [{ call = \"f(&x)\" }]");
    assert_eq!(check(&project, &[]).expect(1).step(0)["verdict"], "leak");
}
