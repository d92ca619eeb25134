//! Declassification: the marker in C and assembly, and `[[allow]]`.

use serde_json::json;

use super::compiled::{LEAKY, LEAKY_KEYS};
use super::{WITHOUT_SOLVER, assert_assumes, check, findings, project};
use crate::support::{Project, items};

const SAMPLER: &str = r#"#include <stdint.h>
#include "avrct.h"
volatile uint8_t sink;
uint8_t sample(const uint8_t *random, const uint8_t *key)
{
    for (;; random++) {
        uint8_t accept = *random & 1;
        AVRCT_DECLASSIFY(accept, "a rejected candidate is thrown away");
        if (accept)
            break;
    }
#ifdef LEAK
    if (*LEAK & 2) { sink = 1; sink = 2; sink = 3; }
#endif
    return *random ^ *key;
}
void wide(uint16_t a, uint32_t b, uint64_t c, uint8_t *bytes)
{
    AVRCT_DECLASSIFY(a, "two bytes");
    AVRCT_DECLASSIFY(b, "four bytes");
    AVRCT_DECLASSIFY(c, "eight bytes");
    AVRCT_DECLASSIFY_BYTES(bytes + 1, 3, "three bytes");
    if (a == 1 || b == 2 || c == 3 || bytes[1] == 4 || bytes[3] == 5) { sink = 1; sink = 2; sink = 3; }
}
"#;

const SAMPLE: &str = "data.random = { len = 64, secret = true }\ndata.key = { secret = true }\nstep = [{ call = \"sample(&random, &key)\" }]";
const TOOLCHAINS: [&str; 2] = ["llvm", "gcc"];

fn sampler(toolchain: &str, defines: &str, keys: &str) -> Project {
    let build = format!(
        "build.toolchain = \"{toolchain}\"\nbuild.flags = [\"-Wall\", \"-Wextra\", \"-Werror\"]\nbuild.defines = [{defines}]"
    );
    project("sampler.c", SAMPLER, &format!("{build}\n{keys}"))
}

#[test]
fn rejection_sampling_is_proved_up_to_its_accept_bits() {
    for toolchain in TOOLCHAINS {
        let project = sampler(toolchain, "", SAMPLE);
        let step = check(&project, &["--runs", "20"]).expect(0).step(0);
        assert_ne!(step["cycles"]["min"], step["cycles"]["max"]);
        assert_eq!(
            (&step["released"][0]["reason"], &step["one_way_branches"]),
            (&json!("a rejected candidate is thrown away"), &json!([]))
        );
        assert_assumes(&step, "a rejected candidate");

        let with =
            |bytes: &str| check(&project, &["--set", &format!("random={bytes:0<128}")]).expect(0).step(0);
        assert_eq!(with("000001")["released"][0]["bits"], 3);
        assert_eq!(items(&with("01")["one_way_branches"]).len(), 1, "{toolchain}");
    }
}

#[test]
fn a_witness_agrees_on_what_was_released() {
    for leaked in ["key", "random"] {
        let step = check(&sampler("llvm", &format!("\"LEAK={leaked}\""), SAMPLE), &[]).expect(1).step(0);
        assert_eq!(findings(&step), ["branch varies"]);
        let rejections = |side: usize| {
            hex::decode(step["witness"][side]["set"]["random"].as_str().unwrap())
                .unwrap()
                .iter()
                .position(|byte| byte & 1 == 1)
        };
        assert_eq!(rejections(0), rejections(1));
    }
}

#[test]
fn markers_take_every_width_and_memory() {
    let keys = r#"data = { a = { type = "u16", secret = true }, b = { type = "u32", secret = true }, c = { type = "u64", secret = true }, bytes = { len = 5, secret = true } }
        step = [{ call = "wide(a, b, c, &bytes)" }]"#;
    for toolchain in TOOLCHAINS {
        let step = check(&sampler(toolchain, "", keys), &[]).expect(0).step(0);
        assert_eq!(
            items(&step["released"])
                .iter()
                .map(|release| release["bits"].as_u64().unwrap())
                .collect::<Vec<_>>(),
            [16, 32, 64, 24]
        );
    }
}

/// `f(x, y, &bytes)` in assembly, where x and the bytes are secret and y is 1.
fn assembly(toolchain: &str, body: &str) -> Project {
    let source = format!(
        "#include \"avrct.h\"\n.macro leak register\nsbrc \\register, 0\nadiw r30, 1\n.endm\n.global f\nf:\n{}\nret\n",
        body.replace('|', "\n")
    );
    let keys = "data.x = { secret = true }\ndata.bytes = { len = 4, secret = true }\nstep = [{ call = \"f(x, 1, &bytes)\" }]";
    project("f.S", &source, &format!("build.toolchain = \"{toolchain}\"\n{keys}"))
}

#[test]
fn an_assembly_marker_adds_no_instruction_and_releases_only_its_operand() {
    for toolchain in TOOLCHAINS {
        let marked = r#"mov r25, r24 | avrct_declassify r24, "why" | leak r24 | lsr r25 | avrct_declassify C, "why" | brcs 1f | 1:
            movw r30, r20 | avrct_declassify_bytes r30, 2, "why" | ldd r0, Z+1 | leak r0"#;
        let report = check(&assembly(toolchain, marked), &[]).expect(0).json();
        let bare: Vec<_> = marked.split(['|', '\n']).filter(|line| !line.contains("avrct_")).collect();
        let bare = check(&assembly(toolchain, &bare.join("|")), &[]).expect(1).json();
        for figure in ["/scenarios/0/flash_bytes", "/scenarios/0/steps/0/cycles"] {
            assert_eq!(report.pointer(figure), bare.pointer(figure));
        }
        check(&assembly(toolchain, &format!("{marked} | movw r30, r20 | ldd r0, Z+2 | leak r0")), &[])
            .expect(1);
        // Only the solver sees that a copy follows from what was released.
        let copy = assembly(toolchain, &format!("{marked} | leak r25"));
        check(&copy, WITHOUT_SOLVER).expect(1);
        check(&copy, &[]).expect(0);
    }
}

#[test]
fn a_jump_past_a_marker_does_not_release() {
    let skipped =
        assembly("llvm", r#"tst r22 | brne 1f | avrct_declassify r24, "only if y is 0" | 1: leak r24"#);
    check(&skipped, &[]).expect(1).says(&["AVRCT_MARKER_NOP"]);
    let looped = r#"ldi r23, 2 | mov r25, r24 | avrct_declassify r24, "only at first" | 1: leak r24 | mov r24, r25 | dec r23 | brne 1b"#;
    check(&assembly("llvm", looped), WITHOUT_SOLVER).expect(1);
    let another_secret = looped.replace("mov r25, r24", "movw r30, r20 | ld r25, Z");
    check(&assembly("llvm", &another_secret), &[]).expect(1);

    let switched = r#"ldi r30, pm_lo8(1f) | ldi r31, pm_hi8(1f) | cpse r22, r1 | ijmp | nop
        avrct_declassify r24, "only if y is 0" | 1: leak r24"#;
    check(&assembly("llvm", switched), &[]).expect(1);

    let joined =
        assembly("llvm", r#"tst r22 | brne 1f | nop | 1: avrct_declassify r24, "always" | leak r24"#);
    check(&joined, &[]).expect(1);
    joined.edit("s.toml", "data.x", "build.defines.AVRCT_MARKER_NOP = 1\ndata.x");
    check(&joined, &[]).expect(0);

    check(
        &assembly("llvm", r#"rjmp 1f | nop | ret | 1: avrct_declassify r24, "the only way in" | leak r24"#),
        &[],
    )
    .expect(0);
    check(&assembly("llvm", r#"cpi r24, 9 | ldi r24, 1 | brlo 1f | ldi r24, 0 | 1: avrct_declassify r24, "a comparison" | leak r24"#), &[]).expect(0);
}

#[test]
fn a_marker_inside_a_secret_arm_does_not_release() {
    let body = r#"mov r25, r24 | lsl r25 | brcs 1f | avrct_declassify r24, "on one arm" | rjmp 2f | 1: nop | 2: leak r24"#;
    assert_ne!(check(&assembly("llvm", body), &[]).step(0)["verdict"], "constant-time");
}

#[test]
fn a_marker_needs_a_reason() {
    assembly("llvm", "avrct_declassify r24").avrct(&["check", "s.toml"]).expect(2).says(&["needs a reason"]);
    let project = sampler("llvm", "", SAMPLE);
    project.edit("sampler.c", "\"two bytes\"", "\"\"");
    project.avrct(&["check", "s.toml"]).expect(2).says(&["sampler.c:19"]);
}

#[test]
fn an_allow_releases_what_it_names_and_no_more() {
    let allow = |keys: &str| {
        project("leak.c", LEAKY, &format!("{LEAKY_KEYS}[[allow]]\nreason = \"it blinks in public\"\n{keys}"))
    };
    for keys in ["function = \"blink\"", "function = \"inner\"", "line = \"leak.c:5\""] {
        let ended = check(&allow(&format!("kind = \"branch\"\n{keys}")), &["--runs", "9"]).expect(0);
        assert_eq!(
            (&ended.step(0)["released"][0]["bits"], &ended.json()["scenarios"][0]["warnings"]),
            (&json!(9), &json!([]))
        );
    }
    check(&allow("kind = \"branch\"\nline = \"leak.c:10\""), &[]).expect(1);
    for keys in [
        "kind = \"address\"\nfunction = \"blink\"",
        "kind = \"branch\"\nfunction = \"outer\"",
        "kind = \"branch\"\nline = \"k.c:5\"",
    ] {
        check(&allow(keys), &[]).expect(1).says(&["is unused"]);
    }
    allow("kind = \"branch\"")
        .avrct(&["check", "s.toml"])
        .expect(2)
        .says(&["needs a `function` or a `line`"]);
}

const MORE: &str = r#"#include <stdint.h>
#include "avrct.h"
#define OUT_OF_LINE __attribute__((noinline))
#define WAIT(count) for (uint8_t left = (count) & 7; left; left--) sink = left
#define PUBLIC(bytes, length) AVRCT_DECLASSIFY_BYTES(bytes, length, "annotation")
volatile uint8_t sink;
#define CASE(number) case number: key[number] = x; return;
void in_a_switch(uint8_t *key, uint8_t mode) {
    uint8_t x = key[0];
    switch (mode) { CASE(0) CASE(1) CASE(2) CASE(3) CASE(4) CASE(5) CASE(6) CASE(7) case 8: AVRCT_DECLASSIFY(x, "mode 8"); }
    do sink = x; while (x--);
}
OUT_OF_LINE uint8_t reveal(uint8_t x) { AVRCT_DECLASSIFY(x, "the tag"); return x; }
OUT_OF_LINE uint8_t show(uint8_t x) { SECOND; return x; }
void folded(uint8_t *key, uint8_t mode) { sink = reveal(key[0]); WAIT(show(key[1])); }
OUT_OF_LINE void one(uint8_t *key) { PUBLIC(key, 1); sink = 1; }
OUT_OF_LINE void rest(uint8_t *key) { PUBLIC(key + 1, 15); sink = 2; }
void two_markers(uint8_t *key, uint8_t mode) { one(key); rest(key); sink = key[16]; }
void after_release(uint8_t *key, uint8_t mode) {
    uint8_t sum[8];
    for (uint8_t i = 0; i < 8; i++) sum[i] = key[i] ^ key[8 + i] ^ key[16];
    PUBLIC(sum, 8);
    WAIT(key[3] & 1);
}
"#;

/// Calls one function of those with a secret key and a mode of 32. `second` is the body of `show`.
fn more(function: &str, build: &str, second: &str) -> Project {
    let keys = format!(
        "{build}\ndata.key = {{ len = 17, secret = true }}\nstep = [{{ call = \"{function}(&key, 32)\" }}]"
    );
    project("s.c", &MORE.replace("SECOND", second), &keys)
}

#[test]
fn a_marker_that_a_jump_table_can_reach_releases_nothing() {
    let project = more("in_a_switch", "build.toolchain = \"gcc\"", "");
    for device in crate::support::DEVICES {
        let step = check(&project, &["--device", device]).expect(1).says(&["was not always applied"]).step(0);
        assert_eq!((&step["verdict"], &step["released"]), (&json!("leak"), &json!([])));
    }
}

#[test]
fn a_marker_holds_for_folded_functions_only_if_each_has_it() {
    let folding = "build.flags = [\"-Wl,--icf=all\"]";
    let project = more("folded", folding, "__asm__ volatile(\"\" : \"+r\"(x))");
    assert_eq!(check(&project, &[]).expect(1).says(&["has the same address as"]).step(0)["verdict"], "leak");
    check(&more("folded", folding, "AVRCT_DECLASSIFY(x, \"the other tag\")"), &[]).expect(0);
}

#[test]
fn other_ways_to_a_markers_address_do_not_pass_it() {
    let marker = r#"avrct_declassify r24, "on another way""#;
    for body in [
        format!("rjmp g | .global e | e: nop | {marker} | .global g | g: leak r24"),
        format!("rjmp g | .global e | e: rcall f | {marker} | .global g | g: leak r24"),
        format!("rjmp g | .global e | e: {marker} | .global g | g: leak r24"),
        format!(
            "ldi r30, pm_lo8(1f) | ldi r31, pm_hi8(1f) | push r30 | push r31 | push r1 | ret | nop | {marker} | 1: leak r24"
        ),
        format!("tst r22 | brne 1f | rjmp e | 2: {marker} | 1: leak r24 | ret | .global e | e: rjmp 2b"),
    ] {
        assert_eq!(check(&assembly("llvm", &body), &[]).step(0)["verdict"], "leak", "{body}");
    }
}

#[test]
fn markers_with_one_reason_are_counted_each_in_its_place() {
    let step = check(&more("two_markers", "", ""), &[]).expect(0).step(0);
    let released = items(&step["released"]).iter().map(|release| [&release["function"], &release["bits"]]);
    assert_eq!(json!(released.collect::<Vec<_>>()), json!([["one", 8], ["rest", 120]]));
}

#[test]
fn tries_that_released_other_values_are_not_said_to_show_no_leak() {
    assert_eq!(check(&more("after_release", "", ""), &[]).step(0)["verdict"], "leak");
    let step = check(&more("after_release", "", ""), WITHOUT_SOLVER).expect(1).step(0);
    assert_eq!((&step["secrets_tried"], &step["secrets_compared"]), (&json!(8192), &json!(0)));
    assert!(step["failures"][0].as_str().unwrap().contains("none of 8,192 other secrets could be compared"));
}
