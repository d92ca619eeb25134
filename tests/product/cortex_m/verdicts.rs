//! Assembly whose verdicts are known: for each rule, a case that it stops and one that it lets through.

use super::assembly;
use crate::support::{Project, check_and_replay, findings, items};

/// r0 holds a secret word, r1 points to 1 KB of SRAM, r2 to a table in flash, and r3 holds 5.
const KEYS: &str = r#"
    [data]
    key = { type = "u32", secret = true }
    ram = { len = 1024, random = true }
    flash = { len = 256, random = true, memory = "flash" }
    [[step]]
    call = "f0(key, &ram, &flash, 5)"
"#;

fn case(code: &str, more_keys: &str) -> Project {
    assembly([format!("{code}|9:")], &format!("{KEYS}{more_keys}"))
}

/// Each case has its code, its verdict, and each finding's kind and timing.
#[track_caller]
fn assert_verdicts(cases: &[(&str, &str, &[&str])]) {
    for (code, verdict, expected) in cases {
        let step = check_and_replay(&case(code, ""), &[]).step(0);
        assert_eq!(
            (step["verdict"].as_str().unwrap(), findings(&step)),
            (*verdict, expected.iter().map(|text| text.to_string()).collect()),
            "{code}"
        );
    }
}

#[test]
fn branches() {
    assert_verdicts(&[
        ("cmp r0, #7|beq 9f|nop|nop", "leak", &["branch varies"]),
        ("cbz r0, 9f|nop|nop", "leak", &["branch varies"]),
        ("ldr r3, =0x5eed1234|cmp r0, r3|bne 9f|nop|nop", "leak", &["branch varies"]),
        // Both ways take two cycles in the model, which is no proof on this chip.
        ("lsls r0, #1|bcs 9f|nop", "unproven", &["branch unknown"]),
        ("and r0, #1|tbb [pc, r0]|.byte 1, 2|nop", "leak", &["branch varies"]),
        ("and r0, #2|ldr r1, =1f + 1|add r0, r1|bx r0|1: nop", "leak", &["branch varies"]),
        ("orr r0, #1|cbz r0, 9f|nop|nop", "constant-time", &[]),
        ("uxtb r0, r0|cmp r0, #256|bhs 9f|nop|nop", "constant-time", &[]),
        ("eors r0, r0|bne 9f|nop|nop", "constant-time", &[]),
        ("subs r3, #1|sadd16 r0, r0, r0|smlabb r0, r0, r0, r0|bne 9f|nop|nop", "constant-time", &[]),
    ]);
}

#[test]
fn it_blocks() {
    assert_verdicts(&[
        ("cmp r0, #7|ite hi|movhi r0, #1|smulbbls r0, r0, r0", "constant-time", &["branch uniform"; 2]),
        // The destination is tainted although this run's key skips the move.
        ("cmp r0, #7|it eq|moveq r3, #0|cbz r3, 9f|nop|nop", "leak", &["branch varies", "branch uniform"]),
        ("cmp r0, #7|it eq|cmpeq r3, #5|bcc 9f|nop|nop", "leak", &["branch varies", "branch uniform"]),
        ("cmp r0, #7|it eq|ldreq r3, [r1]", "leak", &["branch varies"]),
        ("cmp r0, #7|it eq|streq r3, [r1]", "unproven", &["branch unknown"]),
        ("cmp r0, #7|it eq|udiveq r3, r3, r3", "leak", &["branch varies"]),
        ("cmp r0, #7|it eq|bxeq lr|nop", "leak", &["branch varies"]),
        ("cmp r3, #5|it eq|ldreq r3, [r1]", "constant-time", &[]),
        // A narrow instruction sets no flags here, so it does not make them public.
        ("cmp r0, #7|it al|addal r3, #1|beq 9f|nop|nop", "leak", &["branch varies"]),
    ]);
}

#[test]
fn a_condition_shows_when_the_next_access_waits_for_its_result() {
    let select = |then: &str| format!("adds r2, r1, #4|cmp r0, #7|it eq|moveq r1, r2|{then}");
    let (shown, hidden) = (["branch varies", "address uniform"], ["branch uniform", "address uniform"]);
    assert_verdicts(&[
        (&select("ldr r0, [r1]"), "leak", &shown),
        (&select("str r3, [r1]"), "leak", &shown),
        (&select("ldm r1, {r2, r3}"), "leak", &shown),
        (&select("nop|ldr r0, [r1]"), "constant-time", &hidden),
        (&select("str r1, [r2]"), "constant-time", &["branch uniform"]),
        // The address is the same for every key, and the wait is not.
        ("cmp r0, #7|it eq|addeq r1, #0|ldr r0, [r1]", "leak", &["branch varies"]),
        ("cmp r0, #7|it eq|moveq r3, #5|ldrb r0, [r1, r3]", "leak", &["branch varies"]),
        ("cmp r0, #7|it eq|addeq sp, #0|push {r0}|pop {r0}", "leak", &["branch varies"]),
        // The model counts these alike, and a chip may not.
        ("cmp r0, #7|it eq|moveq r1, r1|it al|ldral r0, [r1]", "unproven", &["branch unknown"]),
        ("cmp r0, #7|it eq|isbeq", "unproven", &["branch unknown"]),
    ]);
}

#[test]
fn a_pointer_that_c_selects_by_a_secret_leaks() {
    let source = "int pick(const int *a, const int *b, const int *bit) { return *(*bit ? a : b); }";
    let keys = r#"
        data = { a = { len = 4 }, b = { len = 4 }, bit = { type = "u32", secret = true, sweep = [0, 1] } }
        step = [{ call = "pick(&a, &b, &bit)" }]
    "#;
    let project = super::project("pick.c", source, keys);
    assert_eq!(check_and_replay(&project, &[]).expect(1).step(0)["verdict"], "leak");
    project.avrct(&["check", "s.toml"]).says(&["waits a cycle for its address", "load both values"]);
}

#[test]
fn addresses() {
    assert_verdicts(&[
        ("uxtb r0, r0|ldr r0, [r1, r0, lsl #2]", "constant-time", &["address uniform"]),
        ("uxtb r0, r0|ldr r0, [r1, r0]", "leak", &["address varies"]),
        ("uxtb r0, r0|ldrb r0, [r2, r0]", "unproven", &["address unknown"]),
        ("ubfx r0, r0, #0, #17|mov r1, #0x20000000|ldrb r0, [r1, r0]", "unproven", &["address unknown"]),
        (
            "and r0, #3|strb r3, [r1, r0]|ldrb r0, [r1, #4]|cbz r0, 9f|nop|nop",
            "constant-time",
            &["address uniform"],
        ),
        (
            "str r3, [r1]|and r0, #3|strb r3, [r1, r0]|ldrb r0, [r1, #3]|cbz r0, 9f|nop|nop",
            "leak",
            &["branch varies", "address uniform"],
        ),
        ("and r0, #8|mov r3, sp|sub sp, sp, r0|mov sp, r3", "unproven", &["address unknown"]),
    ]);
}

#[test]
fn divisions_and_instructions_without_a_rule() {
    assert_verdicts(&[
        ("udiv r0, r0, r3", "leak", &["latency varies"]),
        ("sdiv r0, r1, r0", "leak", &["latency varies"]),
        ("udiv r3, r1, r3", "constant-time", &[]),
        ("umull r0, r1, r0, r0|umaal r0, r1, r2, r3", "constant-time", &[]),
        ("vadd.f32 s0, s1, s2", "unproven", &["latency unknown"]),
        ("ldrex r3, [r1]", "unproven", &["latency unknown"]),
        ("ldr r1, =0x40020014|str r0, [r1]", "unproven", &["latency unknown"]),
    ]);
    case("udiv r0, r0, r3", "")
        .avrct(&["check", "s.toml"])
        .expect(1)
        .says(&["the time of a division in `f0` depends on `key`"]);
    case("vneg.f32 s0, s1", "").avrct(&["check", "s.toml"]).expect(1).says(&["no rule for this instruction"]);
}

#[test]
fn secrets_pass_through_every_kind_of_register() {
    let leaks = [
        "vmov s3, r0|vpush {s3}|vpop {s4}|vmov r3, s4",
        "uadd8 r0, r0, r0|movs r0, #0|sel r3, r3, r0",
        "ssat r0, #31, r0|mrs r3, apsr|and r3, #1 << 27",
        "lsls r0, #1|sbcs r3, r3",
        "push {r0}|ldrb r3, [sp, #3]|add sp, #4",
    ];
    for code in leaks {
        assert_verdicts(&[(&format!("{code}|cbz r3, 9f|nop|nop"), "leak", &["branch varies"])]);
    }
    let public_halves =
        ["pkhbt r0, r3, r0, lsl #16|uadd16 r0, r0, r0|uxth r3, r0", "pkhtb r0, r3, r0|smultt r3, r0, r0"];
    for code in public_halves {
        assert_verdicts(&[(&format!("{code}|cbz r3, 9f|nop|nop"), "constant-time", &[])]);
    }
}

#[test]
fn markers_release_registers_flags_and_memory() {
    let cases = [
        ("and r3, r0, #1|avrct_declassify r3, \"why\"|cbz r3, 9f", 1),
        ("lsls r0, #1|avrct_declassify C, \"why\"|bcs 9f", 1),
        ("str r0, [r1]|avrct_declassify_bytes r1, 2, \"why\"|ldrh r3, [r1]|cbz r3, 9f", 16),
    ];
    for (code, bits) in cases {
        let step = check_and_replay(&case(&format!("{code}|nop|nop"), ""), &[]).expect(0).step(0);
        assert_eq!(step["released"][0]["bits"], bits, "{code}");
        assert_eq!(items(&step["one_way_branches"]).len(), 1, "{code}");
    }
    assert_verdicts(&[
        ("lsls r0, #1|avrct_declassify C, \"why\"|bmi 9f|nop|nop", "leak", &["branch varies"]),
        // The jump goes to a label after the marker.
        ("cbnz r3, 1f|nop|avrct_declassify r0, \"why\"|1: cbz r0, 9f|nop|nop", "leak", &["branch varies"]),
    ]);
}

#[test]
fn an_allow_releases_the_decision_and_not_the_data() {
    let allow = |kind| format!("[[allow]]\nkind = \"{kind}\"\nfunction = \"f0\"\nreason = \"known\"");
    for (code, kind) in [
        ("udiv r0, r0, r3", "latency"),
        ("uxtb r0, r0|ldrb r0, [r2, r0]", "address"),
        ("cbz r0, 9f|nop|nop", "branch"),
    ] {
        check_and_replay(&case(code, &allow(kind)), &[]).expect(0);
    }
    let step =
        check_and_replay(&case("uxtb r0, r0|ldrb r0, [r2, r0]|udiv r0, r0, r3", &allow("address")), &[])
            .expect(1)
            .step(0);
    assert_eq!(step["findings"][0]["kind"], "latency");
}
