//! What a proof covers, the arms that never ran, and coverage in LCOV's format.

use serde_json::{Value, json};

use super::{WITHOUT_SOLVER, check, project};
use crate::support::{Project, items};

const SOURCE: &str = r#"#include <stdint.h>
#include "avrct.h"
volatile uint8_t sink, total;
#define WAIT(count) for (uint8_t left = (count) & 7; left; left--) sink = left
void mix(const uint8_t *key, const uint8_t *in, uint8_t *out) { for (uint8_t i = 0; i < 4; i++) out[i] = key[i] ^ in[i]; }
void look_up(const uint8_t *key, const uint8_t *in, uint8_t *out) { out[0] = in[key[0] & 3] ^ key[in[0] & 3]; }
void legacy(const uint8_t *key, const uint8_t *in, uint8_t *out)
{
    if (in[0] == 0x17)
        WAIT(key[0]);
    out[0] = key[0];
}
void masked(const uint8_t *key, const uint8_t *in, uint8_t *out) { out[0] = key[0]; WAIT(key[0] & in[0] >> 7 & in[1] >> 7 & in[2] >> 7); }
void publish(const uint8_t *key, const uint8_t *in, uint8_t *out) { uint8_t tag = key[0]; AVRCT_DECLASSIFY(tag, "tag"); out[0] = tag; }
void reject(const uint8_t *key, const uint8_t *in, uint8_t *out)
{
    uint8_t kept = 0;
    for (uint8_t i = 0; i < 24; i++) {
        uint8_t accept = key[i / 8] >> i % 8 & 1;
        AVRCT_DECLASSIFY(accept, "rejected");
        if (accept)
            sink = ++kept;
    }
    if (kept < 2)
        WAIT(key[3]);
}
void clear(const uint8_t *key, const uint8_t *in, uint8_t *out) { out[0] = 0; sink = key[0]; }
void keep(const uint8_t *key, const uint8_t *in, uint8_t *out) { total = in[0]; sink = key[0]; }
void use_kept(const uint8_t *key, const uint8_t *in, uint8_t *out) { if (total == 0x17) WAIT(key[0]); }
__attribute__((noinline, weak)) void draw(uint8_t *bytes, uint16_t length) { while (length--) *bytes++ = sink; }
void drawn(const uint8_t *key, const uint8_t *in, uint8_t *out) { draw(out, 1); legacy(key, out, out); }
void divide(const uint8_t *key, const uint8_t *in, uint8_t *out) { out[0] = key[0]; sink = in[0] / in[1]; }
void choose(const uint8_t *key, const uint8_t *in, uint8_t *out)
{
    switch (in[0] & 7) {
    case 0: out[0] = key[0]; return; case 1: out[1] = key[1]; return; case 2: out[2] = key[0]; return; case 3: out[3] = key[0]; return;
    case 4: sink = key[0]; return; case 5: total = key[0]; return; case 6: sink = key[1]; total = 0; return; case 7: total = key[3]; sink = 4;
    }
}
"#;

const RANDOM: &str = "{ len = 4, random = true }";
const GIVEN: &str = "{ hex = \"00010203\" }";

/// Each call is a function's name, and then any other keys of its step.
fn with(input: &str, calls: &[&str]) -> Project {
    let steps = calls.iter().map(|call| {
        let (function, keys) = call.split_once(' ').unwrap_or((call, ""));
        let (function, input) = function.split_once(':').unwrap_or((function, "in"));
        format!("[[step]]\ncall = \"{function}(&key, &{input}, &out)\"\n{keys}\n")
    });
    let data = format!("data = {{ key = {{ len = 4, secret = true }}, in = {input}, out.len = 4 }}\n");
    project("s.c", SOURCE, &format!("build.toolchain = \"gcc\"\n{data}{}", steps.collect::<String>()))
}

/// What taint alone makes of the last call.
#[track_caller]
fn last_step(input: &str, calls: &[&str]) -> Value {
    check(&with(input, calls), WITHOUT_SOLVER).expect(0).step(calls.len() - 1)
}

fn lines_not_run(step: &Value) -> Vec<u64> {
    items(&step["not_run"]).iter().filter_map(|place| place["line"].as_u64()).collect()
}

#[test]
fn a_proof_that_leans_on_no_public_value_covers_all() {
    for (input, calls) in [
        (RANDOM, &["mix"][..]),
        (RANDOM, &["look_up"]),
        (RANDOM, &["publish"]),
        (RANDOM, &["legacy", "mix"]),
        (RANDOM, &["publish declassify = [\"out\"]", "mix:out"]),
        (GIVEN, &["legacy"]),
    ] {
        assert_eq!(last_step(input, calls)["covers"], "all", "{calls:?}");
    }
    assert_eq!(last_step(RANDOM, &["mix"])["not_run"], json!([]));
    with(RANDOM, &["mix"]).avrct(&["check", "s.toml"]).expect(0).says(&["covers    all public inputs"]);
}

#[test]
fn any_other_covers_the_runs_unless_the_solver_finds_its_leak() {
    for (input, calls, can_leak) in [
        (RANDOM, &["legacy"][..], true),
        (RANDOM, &["masked"], true),
        ("{ sweep = [\"00000000\", \"01000000\"] }", &["legacy"], false),
        ("{ len = 4, secret = [[1, 3]] }", &["legacy"], true),
        (GIVEN, &["reject"], true),
        (GIVEN, &["clear", "legacy:out"], true),
        (GIVEN, &["mix declassify = [\"out\"]", "legacy:out"], true),
        (RANDOM, &["keep", "use_kept"], true),
    ] {
        let solved = check(&with(input, calls), &[]).step(calls.len() - 1);
        let expected = if can_leak { json!(["leak", null]) } else { json!(["constant-time", "runs"]) };
        assert_eq!(json!([solved["verdict"], solved["covers"]]), expected, "{input} {calls:?}");
        assert_eq!(last_step(input, calls)["covers"], "runs", "{input} {calls:?}");
    }
    // The byte that `legacy` waits for is the one that was released, which only the solver sees.
    let published = ["publish", "legacy:out"];
    assert_eq!(last_step(GIVEN, &published)["covers"], "runs");
    assert_eq!(check(&with(GIVEN, &published), &[]).expect(0).step(1)["covers"], "all");
    let project = with(GIVEN, &["drawn"]);
    project.edit("s.toml", "data = ", "stub.draw.fill = \"public\"\ndata = ");
    assert_eq!(check(&project, &[]).expect(0).step(0)["covers"], "runs");
    assert_eq!(
        check(&with("{ hex = \"17000000\" }", &["legacy"]), &[]).expect(1).step(0)["covers"],
        Value::Null
    );
}

#[test]
fn a_public_index_is_no_finding() {
    let step = last_step(RANDOM, &["look_up"]);
    assert_eq!((items(&step["findings"]).len(), &step["secrets"]), (1, &json!(["key"])));
}

#[test]
fn the_gate_fails_a_proof_for_the_runs_alone() {
    let gated = |function| with(RANDOM, &[&format!("{function} covers = \"all\"")]);
    check(&gated("mix"), &[]).expect(0);
    let project = gated("legacy");
    project.avrct(&["check", "s.toml", "--effort", "0"]).expect(1).says(&["covers all inputs", "s.c:9"]);
    project
        .avrct(&["check", "s.toml", "--effort", "0", "--baseline", "b.json", "--update-baseline"])
        .expect(1);
    project.avrct(&["run", "s.toml"]).expect(0);
    project.edit("s.toml", "\"all\"", "\"most\"");
    project.avrct(&["check", "s.toml"]).expect(2).says(&["most"]);
}

#[test]
fn an_arm_that_never_ran_is_named_under_the_verdict() {
    for (input, function, line) in
        [(RANDOM, "legacy", 9), (GIVEN, "legacy", 9), (GIVEN, "reject", 24), (GIVEN, "choose", 35)]
    {
        assert!(lines_not_run(&last_step(input, &[function])).contains(&line), "{function}");
        let text = with(input, &[function]).avrct(&["check", "s.toml", "--effort", "0"]).expect(0).stdout;
        assert!(
            text.lines().any(|note| note.contains("not run") && note.contains(&format!("s.c:{line}"))),
            "{text}"
        );
    }
    let project = with(GIVEN, &["divide"]);
    project.avrct(&["check", "s.toml"]).expect(0).says(&["not run   1 arm in libraries"]);
    assert_eq!(check(&project, &[]).step(0)["not_run"][0]["library"], true);
}

#[test]
fn an_arm_that_any_run_or_proof_entered_is_not() {
    let source = ".global f\nf: sbrc r24, 0\ninc r25\ntst r22\nbreq 1f\nnop\n1: ret\n";
    let keys = "data.x.secret = true\ndata.mode.sweep = [0, 1]\nstep = [{ call = \"f(x, mode)\" }]";
    let project = project("f.S", source, keys);
    assert_eq!(lines_not_run(&check(&project, &["--runs", "1"]).expect(0).step(0)), [5]);
    assert_eq!(check(&project, &[]).expect(0).step(0)["not_run"], json!([]));
}

#[test]
fn lcov_counts_lines_branches_and_functions() {
    let source = ".global f\nf: ldi r25, 3\n1: dec r25\nbrne 1b\nsbrc r22, 0\nrcall g\nret\n.global g\ng: sbrs r22, 1\nnop\nret\n";
    let project = project("f.S", source, "data.x.secret = true\nstep = [{ call = \"f(x, 0)\" }]");
    let path = project.path("f.S").canonicalize().unwrap();
    let expected = format!(
        "TN:s SF:{} FN:2,f FN:9,g FNDA:2,f FNDA:0,g FNF:2 FNH:1 BRDA:4,0,0,4 BRDA:4,0,1,2 BRDA:5,0,0,2 BRDA:5,0,1,0 \
         BRDA:9,0,0,- BRDA:9,0,1,- BRF:6 BRH:3 DA:2,2 DA:3,6 DA:4,6 DA:5,2 DA:6,0 DA:7,2 DA:9,0 DA:10,0 DA:11,0 LF:9 LH:5 \
         end_of_record ",
        path.display()
    );
    for command in ["run", "check", "compare"] {
        project.avrct(&[command, "s.toml", "--runs", "2", "--lcov", "out.info"]).expect(0);
        assert_eq!(project.read("out.info").replace('\n', " "), expected);
    }
    project.avrct(&["check", "s.toml", "--lcov", "f.S"]).expect(2);
    assert_eq!(project.read("f.S"), source);
}
