//! `trace diff` finds where runs part and meet, and accounts for every cycle.

use serde_json::{Value, json};

use super::{HANDLER, TIMER, column, number, of_a_secret, record_key};
use crate::support::{Project, items};

/// The differences of the first step, which must add up to the difference of its cycles.
#[track_caller]
pub fn differences(project: &Project, first: &str, second: &str) -> Vec<Value> {
    let step = project.avrct(&["trace", "diff", first, second, "--json"]).expect(0).json()["steps"][0].take();
    let sum: i64 =
        items(&step["differences"]).iter().map(|difference| difference["cycles"].as_i64().unwrap()).sum();
    assert_eq!(sum, number(&step["ends"][1]["cycles"]) as i64 - number(&step["ends"][0]["cycles"]) as i64);
    items(&step["differences"]).to_vec()
}

#[track_caller]
fn of_keys(functions: &[(&str, &str)], first: &str, second: &str) -> Vec<Value> {
    let project = of_a_secret(functions);
    [first, second].iter().for_each(|key| record_key(&project, key));
    differences(&project, first, second)
}

fn fields(difference: &Value, names: &[&str]) -> Value {
    names.iter().map(|name| difference.pointer(&format!("/{name}")).unwrap().clone()).collect()
}

#[test]
fn a_witness_leads_to_the_line_of_the_leak() {
    let source =
        "#include <stdint.h>\nvoid reduce(uint16_t *x)\n{\n    if (*x >= 7681)\n        *x -= 7681;\n}\n";
    let scenario = "device = \"atxmega128a1\"\nbuild.sources = [\"r.c\"]\ndata.x = { type = \"u16\", secret = true }\n\
        [[step]]\ncall = \"reduce(&x)\"";
    let project = Project::new(&[("r.c", source), ("s.toml", scenario)]);
    let text = project.shell("avrct check s.toml").expect(1).stdout;
    let commands = text.lines().filter_map(|line| line.trim().strip_prefix("avrct run "));
    for (options, file) in commands.zip(["a", "b"]) {
        project.shell(&format!("avrct trace record {options} -o {file}")).expect(0);
    }
    let step = project.shell("avrct check s.toml --json").step(0);
    project.shell("rm r.c s.toml");
    let [found] = &differences(&project, "a", "b")[..] else { panic!() };
    let more = number(&step["witness"][1]["cycles"]) as i64 - number(&step["witness"][0]["cycles"]) as i64;
    assert_eq!(
        fields(found, &["kind", "pc", "file", "line", "cycles"]),
        json!(["branch", step["findings"][0]["pc"], "r.c", 4, more])
    );
    project.shell("avrct trace diff a b").expect(0).says(&[
        "Inputs that differ: `x`.",
        "parts at r.c:4",
        "4 | if (*x >= 7681)",
    ]);
    assert_eq!(project.shell("avrct trace diff a b --exit-code --json").expect(1).json()["same"], false);
}

#[test]
fn values_alone_are_no_difference() {
    let project = of_a_secret(&[("f", "com r24 | sts 0x1000, r24 | ret")]);
    ["01", "02"].iter().for_each(|key| record_key(&project, key));
    project
        .shell("avrct trace diff 01 02 --exit-code")
        .expect(0)
        .says(&["the same instructions and addresses, in 7 cycles"]);
}

#[test]
fn runs_that_leave_an_inner_loop_apart_meet_after_it_and_not_in_its_next_use() {
    let body = "ldi r20, 5 | 1: mov r21, r24 | 2: dec r21 | brne 2b | dec r20 | brne 1b | ret";
    for (keys, more, alone) in [(["02", "09"], 105, [0, 14]), (["09", "02"], -105, [14, 0])] {
        let [found] = &of_keys(&[("f", body)], keys[0], keys[1])[..] else { panic!() };
        // Seven more turns of three cycles, five times.
        assert_eq!(
            fields(found, &["instruction", "count", "cycles", "first_cycle", "meet/instruction"]),
            json!(["brne .-4", 5, more, [6, 6], "dec r20"])
        );
        assert_eq!(column(items(&found["ways"]), "instructions"), json!(alone));
    }
}

#[test]
fn a_balanced_branch_parts_at_no_cost() {
    let [found] = &of_keys(&[("f", "sbrc r24, 0 | nop | ret")], "00", "01")[..] else { panic!() };
    assert_eq!(
        fields(found, &["kind", "cycles", "first_cost", "meet/instruction"]),
        json!(["branch", 0, [2, 2], "ret"])
    );
}

#[test]
fn runs_that_return_apart_meet_in_the_caller_even_if_one_passes_there_in_a_recursion() {
    let functions =
        [("f", "call g | com r24 | ret"), ("g", "dec r24 | brne 1f | ret | 1: call g | nop | ret")];
    let [found] = &of_keys(&functions, "02", "04")[..] else { panic!() };
    // Two more levels of DEC 1, BRNE 2, CALL 4, NOP 1 and RET 4.
    assert_eq!(
        fields(found, &["count", "cycles", "meet/instruction", "meet/function"]),
        json!([1, 24, "nop", "g"])
    );
    assert_eq!(column(items(&found["callers"]), "function"), json!(["g", "f"]));
}

#[test]
fn indirect_calls_and_early_ends_are_followed() {
    let call = "ldi r30, pm_lo8(g) | ldi r31, pm_hi8(g) | add r30, r24 | adc r31, r1 | icall | com r24 | ret";
    let [found] = &of_keys(&[("f", call), ("g", "nop | nop | ret")], "00", "02")[..] else { panic!() };
    assert_eq!(
        fields(found, &["instruction", "cycles", "meet/instruction"]),
        json!(["icall", -2, "com r24"])
    );
    let [found] = &of_keys(&[("f", "sbrs r24, 0 | ret | nop | ret")], "00", "01")[..] else { panic!() };
    assert_eq!(fields(found, &["cycles", "meet"]), json!([2, null]));
}

#[test]
fn addresses_differ_with_and_without_a_cost() {
    let project = of_a_secret(&[("f", "ldi r30, 0 | mov r31, r24 | ld r18, Z | ret")]);
    project.edit("s.toml", "atmega1284p", "atxmega128a1");
    ["00", "20", "21"].iter().for_each(|key| record_key(&project, key));
    // An XMEGA loads from I/O in one cycle, and from SRAM in two.
    for (first, expected) in
        [("20", json!(["address", [0x2000, 0x2100], 0])), ("00", json!(["address", [0, 0x2100], 1]))]
    {
        let [found] = &differences(&project, first, "21")[..] else { panic!() };
        assert_eq!(fields(found, &["kind", "addresses", "cycles"]), expected);
    }
}

#[test]
fn interrupts_that_fall_elsewhere_do_not_hide_the_branch() {
    let body = format!("{TIMER} | 1: dec r24 | brne 1b | ldi r20, 200 | 2: dec r20 | brne 2b | cli | ret");
    // Without interrupts these take about 614 and 800 cycles, so they get two and three.
    let found = of_keys(&[("f", &body), HANDLER], "01", "3f");
    let summary: Vec<_> = found.iter().map(|found| fields(found, &["kind", "cycles"])).collect();
    assert_eq!(summary, [json!(["branch", 3 * 62]), json!(["interrupt", 12])]);
}

#[test]
fn a_fault_in_one_run_is_shown() {
    let project = of_a_secret(&[("f", "ldi r30, 0 | mov r31, r24 | st Z, r1 | ret")]);
    project.edit("s.toml", "[[step]]", "[[step]]\nname = \"first\"\ncall = \"f(key)\"\n[[step]]");
    record_key(&project, "10");
    project.shell("avrct trace record s.toml --set key=f0 -o f0").expect(3);
    for files in ["10 f0", "f0 10"] {
        project
            .shell(&format!("avrct trace diff {files} --exit-code"))
            .expect(1)
            .says(&["store to 0xf000", "an earlier step faulted"]);
    }
    project.shell("avrct trace diff f0 f0 --exit-code").expect(0);
}

#[test]
fn traces_of_other_steps_or_other_code_are_refused() {
    let project = of_a_secret(&[("f", "nop | ret")]);
    record_key(&project, "00");
    project.edit("f.S", "nop", "com r24");
    record_key(&project, "01");
    project.shell("avrct trace diff 00 01").expect(2).says(&["begin step `f` with different code"]);
    project.edit("s.toml", "call =", "name = \"other\"\ncall =");
    record_key(&project, "02");
    project.shell("avrct trace diff 01 02").expect(2).says(&["different steps", "02 has `other`"]);
    project.shell("cat 01 | avrct trace diff 01 /dev/stdin").expect(2).says(&["must be a plain file"]);
}
