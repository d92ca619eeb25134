//! What `tvla` finds in small functions, and the ways in which leaking code could pass.

use super::{SHARED, avrct, leaks, project};
use crate::support::Project;

fn found(project: &Project, options: &str) -> Vec<String> {
    leaks(&avrct(project, &format!("tvla s.toml --json --runs 2000 {options}")).step(0))
}

#[test]
fn each_way_in_which_shares_meet_is_named_with_its_line_on_every_core() {
    let cases: [(&str, &[&str]); 11] = [
        ("ld r18, Z; ld r0, X; ldd r20, Z+1", &[]),
        ("ld r18, Z; ld r0, X; ldd r18, Z+1", &["overwrite 7"]),
        ("ld r18, Z; nop; ldd r20, Z+1", &["bus 7"]),
        ("ld r18, Z; ld r0, X; ldd r19, Z+1", &["neighbour 7"]),
        ("ld r18, Z; ld r0, X; ldd r20, Z+1; cp r18, r20", &["weight 8"]),
        // A skip moves its own samples, so more terms show it.
        ("ld r18, Z; ld r0, X; ldd r20, Z+1; cpse r18, r20; nop", &["weight 8", "neighbour 8"]),
        ("ld r18, Z; ld r0, X; ldd r20, Z+1; eor r18, r20", &["weight 8", "neighbour 8"]),
        ("ld r18, Z; ld r0, X; std Z+1, r18", &["overwrite 7"]),
        (
            "ld r18, Z; push r18; pop r18; ld r0, X; ldd r20, Z+1; ld r0, X; push r20; pop r20",
            &["overwrite 11"],
        ),
        // Neither flash nor I/O wipes the bus of the SRAM.
        ("ld r18, Z; in r0, 0x3f; ldd r20, Z+1", &["bus 7"]),
        ("ld r18, Z; movw r26, r30; clr r31; lpm; adiw r26, 1; ld r20, X", &["bus 10"]),
    ];
    for (body, expected) in cases {
        assert_eq!(found(&project(body, SHARED), ""), expected, "{body}");
    }
    for device in ["atmega328p", "avr128db48"] {
        for (body, expected) in &cases[..4] {
            assert_eq!(
                found(&project(body, SHARED), &format!("--device {device}")),
                *expected,
                "{body} on {device}"
            );
        }
    }
    assert_eq!(found(&project(cases[2].0, SHARED), "--model weight,neighbour"), [""; 0]);
}

#[test]
fn a_finding_says_which_two_values_met() {
    let project = project("ld r18, Z; mov r20, r18; ld r0, X; ldd r22, Z+1; mov r20, r22", SHARED);
    avrct(&project, "tvla s.toml").expect(1).says(&[
        "error[overwrite]",
        "f.S:9",
        "`mov r20, r22`",
        "in r20: share 0 of `x[0]` (from line 6) meets share 1 of `x[0]`\n",
        "not calibrated",
    ]);
}

#[test]
fn a_loop_gives_one_finding_and_a_callee_names_its_caller() {
    let body =
        "ldi r24, 3; 1: rcall g; dec r24; brne 1b; ret; .global g; g: ld r18, Z; ldd r20, Z+1; ld r0, X";
    let step = avrct(&project(body, SHARED), "tvla s.toml --json").step(0);
    let finding = &step["power"]["findings"][0];
    assert!(
        leaks(&step) == ["bus 12"] && finding["count"] == 3 && finding["callers"][0]["line"] == 6,
        "{step}"
    );
}

#[test]
fn a_fixed_secret_of_the_mean_weight_hides_nothing() {
    let scenario = SHARED.replace("secret", "hex = \"3c\", secret").replace("random = true", "hex = \"0f\"");
    // Neither the secret nor zero differs from the mean once 0x0f is added.
    let project = project("ld r18, Z; ld r0, X; eor r18, r0; ldd r18, Z+1", &scenario);
    assert_eq!(found(&project, ""), ["overwrite 8"]);
}

#[test]
fn a_random_public_input_is_no_mask_and_no_leak() {
    let body = "ld r18, Z; ld r0, X; eor r18, r0; ldd r18, Z+1";
    avrct(&project(body, SHARED), "tvla s.toml")
        .expect(1)
        .says(&["`y`: the same in every trace", "mask = true"]);
    let masked = project(body, &SHARED.replace("random", "mask"));
    assert_eq!(found(&masked, ""), [""; 0]);
    assert_eq!(found(&masked, "--set y=00"), ["overwrite 8"]);
    assert_eq!(found(&project("ld r18, Z; ld r20, X; com r20; st X, r20", SHARED), ""), [""; 0]);
}

#[test]
fn a_secret_is_varied_however_it_is_given() {
    let two_steps = |first: &str, second: &str| {
        format!("step = [{{ call = \"{first}\" }}, {{ call = \"f(&x)\", {second} }}]")
    };
    let made = "name = \"tested\", secret = [\"x\"]";
    let cases = [
        (
            "data.x = { hex = \"0f\", secret = true }\n".to_owned()
                + &two_steps("idle()", "name = \"tested\""),
            "--set x=33",
        ),
        (
            "data.x.secret = true\n".to_owned() + &two_steps("idle()", "name = \"tested\""),
            "--set tested.x=33",
        ),
        (
            "data.x = { range = [7, 11], secret = true }\n".to_owned()
                + &two_steps("idle()", "name = \"tested\""),
            "",
        ),
        ("data.x = {}\n".to_owned() + &two_steps("idle()", made), ""),
        ("data.x = {}\ndata.seed.random = true\n".to_owned() + &two_steps("make(&x, seed)", made), ""),
        ("data.x = {}\n".to_owned() + &two_steps("make(&x, 15u8)", made), ""),
        (
            "data.x = {}\nstub.randombytes.fill = \"secret\"\n".to_owned()
                + &two_steps("draw(&x, 1)", "name = \"tested\""),
            "",
        ),
    ];
    let body = "ld r18, Z; ret; .global idle, make, draw, randombytes; make: movw r30, r24; st Z, r22; idle: ret; draw: call randombytes; ret; randombytes: nop";
    // A secret entry that no step gets does not turn the stub into a mask.
    let beside = ("data.other.secret = true\n".to_owned() + &cases[6].0, "");
    for (scenario, options) in cases.into_iter().chain([beside]) {
        let ended = avrct(
            &project(body, &scenario),
            &format!("tvla s.toml --json --runs 1000 --step tested {options}"),
        );
        assert!(leaks(&ended.step(1)).contains(&"weight 5".into()), "{scenario}");
        assert!(ended.step(0)["power"].is_null());
    }
}

#[test]
fn public_bytes_stay_the_same_in_all_groups() {
    let partly = "data.x = { len = 2, secret = [[1, 1]] }\nstep = [{ call = \"f(&x)\" }]";
    assert_eq!(found(&project("ld r18, Z; ldd r20, Z+1", partly), "--model weight"), ["weight 6"]);
    let released = "data.x = { secret = true, shares = 2 }\ndata.y = {}
        step = [{ call = \"open(&x, &y)\", declassify = [\"y\"] }, { call = \"f(&x, &y)\" }]";
    let body = "ld r18, X; ld r20, Z; ret; .global open; open: movw r30, r24; movw r26, r22; \
        ld r18, Z+; ld r20, Z; eor r18, r20; st X, r18; clr r18; clr r20";
    let ended = avrct(&project(body, released), "tvla s.toml --json --runs 1000");
    assert!(!leaks(&ended.step(0)).is_empty() && leaks(&ended.step(1)).is_empty());
}

#[test]
fn a_secret_stub_beside_a_secret_entry_gives_fresh_masks() {
    let body = "push r30; push r31; movw r24, r26; ldi r22, 1; ldi r23, 0; call randombytes; pop r31; pop r30; \
        ld r18, Z; ld r0, X; eor r18, r0; ldd r18, Z+1";
    let project = project(body, &format!("stub.randombytes.fill = \"secret\"\n{SHARED}"));
    avrct(&project, "tvla s.toml").expect(0).says(&["`randombytes` count as masks"]);
    project.edit("s.toml", "\"secret\"", "\"public\"");
    assert_eq!(found(&project, ""), ["overwrite 16"]);
}

#[test]
fn two_shares_leak_at_the_second_order_and_three_do_not() {
    let body = "ld r18, Z; ld r0, X; ldd r20, Z+1; ld r0, X; ldd r22, Z+2";
    let project = project(body, SHARED);
    assert_eq!(found(&project, "--model weight"), [""; 0]);
    let step = avrct(&project, "tvla s.toml --json --order 2 --model weight").expect(1).step(0);
    assert!(leaks(&step) == ["weight 7"] && step["power"]["findings"][0]["with"]["line"] == 5);
    avrct(&project, "tvla s.toml --order 2").expect(1).says(&["second order", "together with `ld r18, Z`"]);
    project.edit("s.toml", "shares = 2", "shares = 3");
    assert_eq!(found(&project, "--order 2"), [""; 0]);
    project.edit("s.toml", "shares = 3", "shares = 1");
    assert_eq!(found(&project, "--order 2 --model weight"), ["weight 5"]);
}

#[test]
fn time_that_depends_on_a_secret_is_named() {
    let body = "ld r18, Z; sbrc r18, 0; rjmp 1f; 1: rcall g; ret; .global g; g: nop";
    let uneven = project(body, SHARED);
    avrct(&uneven, "tvla s.toml").expect(2).says(&[
        "depends on a secret",
        "not aligned",
        "f.S:6",
        "avrct check",
    ]);
    avrct(&uneven, "tvla s.toml --function g").expect(0).says(&["its time may depend on a secret"]);
    let balanced = project("ld r18, Z; sbrc r18, 0; nop", SHARED);
    avrct(&balanced, "tvla s.toml").expect(0).says(&["a secret decides a branch in f (f.S:6)"]);
}

#[test]
fn a_test_of_nothing_does_not_pass() {
    avrct(&project("ld r18, Z", &SHARED.replace("secret", "random")), "tvla s.toml")
        .expect(2)
        .says(&["nothing to test"]);
    avrct(&project("ld r18, X", SHARED), "tvla s.toml").expect(2).says(&["nothing to test"]);
    let masks_alone = "data.x.mask = true\nstep = [{ call = \"f(&x)\" }]";
    avrct(&project("ld r18, Z", masks_alone), "tvla s.toml").expect(2).says(&["nothing to test"]);
    let project = project("ld r18, Z", SHARED);
    for options in ["--runs 31", "--order 3", "--model power", "--step g", "--cycles 5..5"] {
        avrct(&project, &format!("tvla s.toml {options}")).expect(2);
    }
    avrct(&project, "tvla s.toml --runs 32").expect(0).says(&["32 traces show only the strongest leaks"]);
    project.edit("s.toml", "\" }]", "\", max_cycles = 1 }]");
    avrct(&project, "tvla s.toml").expect(1).says(&["none found", "exceed `max_cycles`"]);
}
