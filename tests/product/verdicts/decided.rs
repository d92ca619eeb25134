//! What taint leaves open, and the solver decides. The answers in `decide/index.tsv` are model-labelled:
//! simavr confirmed each leak's two secrets, and gave each other case one count for 300 secrets.

use serde_json::{Value, json};

use super::{check, findings};
use crate::support::{Project, campaign, items, repository};

const DATA: &str =
    "data = { out.len = 16, secret = { len = 16, secret = true }, public = { len = 16, random = true } }";

/// Each call is a function's name, and then any other keys of its step.
fn with(file: &str, flags: &str, calls: &[&str]) -> Project {
    let source = repository("tests/product/verdicts/decide").join(file);
    let steps = calls.iter().map(|call| {
        let (function, keys) = call.split_once(' ').unwrap_or((call, ""));
        format!("[[step]]\ncall = \"{function}(&out, &secret, &public)\"\n{keys}\n")
    });
    let flags: Vec<_> = flags.split_whitespace().chain(["-std=gnu11"]).collect();
    let build = format!("build = {{ sources = [{source:?}], toolchain = \"gcc\", flags = {flags:?} }}");
    Project::new(&[(
        "s.toml",
        &format!("device = \"atmega1284p\"\n{build}\n{DATA}\n{}", steps.collect::<String>()),
    )])
}

fn more(calls: &[&str]) -> Project {
    with("more.c", "-Os", calls)
}

#[track_caller]
fn assert_truth(step: &Value, truth: &str, context: &str) {
    assert_eq!(step["verdict"], truth, "{context}: {step:#}");
    assert_eq!(
        step["covers"],
        if truth == "leak" { Value::Null } else { json!("all") },
        "{context}: {step:#}"
    );
    assert_eq!(
        findings(step).iter().any(|finding| finding.ends_with("varies")),
        truth == "leak",
        "{context}"
    );
    let [first, second] = [0, 1].map(|side| &step["witness"][side]["set"]["public"]);
    assert!(first == second && first.is_string() == (truth == "leak"), "{context}");
}

fn known_cases(prefixes: &str) {
    let table = std::fs::read_to_string(repository("tests/product/verdicts/decide/index.tsv")).unwrap();
    let rows = table.lines().skip(1).map(|row| row.split('\t').collect::<Vec<_>>());
    let rows: Vec<_> = rows.filter(|row| prefixes.contains(&row[0][..1])).collect();
    assert!(rows.len() > 5);
    for row in rows {
        assert_truth(&check(&with(row[0], row[2], &["f"]), &[]).step(0), row[1], row[0]);
    }
}

#[test]
fn constant_time_that_taint_cannot_see_is_proved() {
    known_cases("a");
}

#[test]
fn leaks_for_rare_secrets_are_found() {
    known_cases("b");
}

#[test]
fn leaks_for_other_public_inputs_are_found() {
    known_cases("cd");
}

#[test]
fn more_cases_get_their_truth_on_each_core() {
    let source = std::fs::read_to_string(repository("tests/product/verdicts/decide/more.c")).unwrap();
    let names = source.lines().filter_map(|line| line.strip_prefix("CASE(")?.strip_suffix(')'));
    for (index, name) in names.enumerate() {
        let truth = match name.split('_').next() {
            Some("constant") => "constant-time",
            Some("leak") => "leak",
            _ => continue,
        };
        let others = ["atxmega128a1", "avr128db48"];
        let others =
            campaign(&others[index % 2..][..1], &others).iter().filter(|_| name != "leak_by_the_clock");
        for device in ["atmega1284p"].iter().chain(others) {
            let project = more(&[name]);
            if *device == "avr128db48" {
                project.edit("s.toml", "toolchain = \"gcc\", ", "");
            }
            assert_truth(
                &check(&project, &["--device", device]).step(0),
                truth,
                &format!("{name} on {device}"),
            );
        }
    }
}

#[test]
fn a_one_way_function_ends_as_unproven_with_the_reason() {
    let step = check(&with("b14_control_one_way.c", "-Os", &["f"]), &[]).expect(1).step(0);
    assert_eq!((&step["verdict"], &step["covers"]), (&json!("unproven"), &Value::Null));
    assert!(step["failures"][0].as_str().unwrap().contains("budget ran out; --effort raises it"), "{step:#}");
}

#[test]
fn a_row_of_a_ladder_is_proved() {
    let project = with("row.c", "-Os", &["step"]);
    project.edit("s.toml", "&out, &secret, &public", "&secret");
    let step = check(&project, &["--device", "atmega328p"]).expect(0).step(0);
    assert_eq!((&step["covers"], &step["cycles"]["max"]), (&json!("all"), &json!(206)));
    check(&project, &["--deny", "address"]).expect(1);
}

#[test]
fn one_check_lists_the_leaks_on_every_arm() {
    for first in ["00", "01"] {
        let secret = format!("secret={first}{}", "00".repeat(15));
        let step = check(&more(&["three_leaks"]), &["--set", &secret]).expect(1).step(0);
        assert_eq!(findings(&step), ["branch varies"; 4], "{step:#}");
    }
}

#[test]
fn deny_sees_the_arms_that_only_the_proof_entered() {
    let project = more(&["look_up_behind_a_header"]);
    let step = check(&project, &[]).expect(0).step(0);
    assert_eq!((&step["covers"], &step["not_run"]), (&json!("all"), &json!([])));
    assert_eq!(findings(&check(&project, &["--deny", "address"]).expect(1).step(0)), ["address uniform"]);
}

#[test]
fn shares_that_an_earlier_step_made_are_followed() {
    assert_eq!(check(&more(&["split", "combine"]), &[]).expect(0).step(1)["covers"], "all");
    // Now any two bytes are valid.
    check(&more(&["split", "combine secret = [\"out\"]"]), &[]).expect(1);
}

#[test]
fn a_later_step_is_solved_from_its_own_start() {
    let calls: Vec<_> =
        ["split"; 20].into_iter().chain(["constant_masked_and", "leak_in_a_refresh"]).collect();
    let ended = check(&more(&calls), &[]).expect(1);
    assert_eq!([&ended.step(20)["covers"], &ended.step(21)["verdict"]], ["all", "leak"]);
}

#[test]
fn a_range_bounds_the_proof_and_the_witness() {
    let source = "void f(volatile unsigned char *x) { unsigned char y = x[0] * 37; if (y == (unsigned char)(9 * 37)) x[1] = x[2]; }";
    for (range, status) in [("[10, 200]", 0), ("[9, 200]", 1), ("[0, 8]", 0)] {
        let keys = format!(
            "data.x = {{ len = 3, secret = true, range = {range} }}\nstep = [{{ call = \"f(&x)\" }}]"
        );
        check(&super::project("f.c", source, &keys), &[]).expect(status);
    }
}

#[test]
fn the_answer_is_the_same_for_any_jobs_and_effort_0_leaves_it_to_taint() {
    let project = more(&["constant_masked_and", "leak_behind_a_crc"]);
    let [alone, helped] =
        ["1", "4"].map(|jobs| check(&project, &["--jobs", jobs]).json()["scenarios"][0]["steps"].take());
    assert_eq!(alone, helped);
    let verdicts =
        |steps: &Value| items(steps).iter().map(|step| step["verdict"].clone()).collect::<Vec<_>>();
    assert_eq!(verdicts(&alone), ["constant-time", "leak"]);
    let step = check(&more(&["constant_masked_and"]), &["--effort", "0"]).expect(1).step(0);
    assert_eq!(step["verdict"], "unproven");
}

#[test]
fn a_public_input_that_a_leaking_step_could_have_written_is_the_same_in_a_witness() {
    let ended = check(&more(&["three_leaks", "constant_masked_and"]), &[]).expect(1);
    assert_eq!([&ended.step(0)["verdict"], &ended.step(1)["verdict"]], ["leak", "constant-time"]);
}

/// The verdict of a function of eight secret bytes.
fn verdict_of(file: &str, source: &str, keys: &str) -> Value {
    let data = "data.x = { len = 8, secret = true }";
    let project = super::project(file, source, &format!("{data}\n{keys}\nstep = [{{ call = \"f(&x)\" }}]"));
    check(&project, &["--device", "atmega328p"]).step(0)["verdict"].take()
}

/// One value in 2^32 meets this, so only the solver can find it.
const RARE: &str = "#include <avrct.h>
#define IS_RARE(x) ((x ^ x << 13 ^ x >> 7) == 0x5bd1e995)
void randombytes(void *, unsigned);
void f(volatile unsigned long *p)";

#[test]
fn equal_cycles_do_not_excuse_a_port_that_one_arm_writes() {
    let writes = |address| {
        verdict_of(
            "f.S",
            &format!(".global f\nf: movw r30, r24\nld r24, Z\nsbrc r24, 1\nout {address}, r1\nret\n"),
            "",
        )
    };
    // PORTB, and then GPIOR0, which is plain memory.
    assert_eq!([writes(0x05), writes(0x1e)], ["unproven", "constant-time"]);
}

#[test]
fn a_marker_that_only_some_secrets_reach_releases_nothing() {
    let body = "{ unsigned long x = *p; if (IS_RARE(x)) p[1] = p[1]; else AVRCT_DECLASSIFY_BYTES((void *)p, 4, \"rare\"); }";
    assert_eq!(verdict_of("f.c", &format!("{RARE} {body}"), ""), "leak");
}

#[test]
fn the_bytes_of_a_secret_stub_are_unknown() {
    let body = "{ randombytes((void *)p, 4); unsigned long x = *p; if (IS_RARE(x)) p[1] = p[1]; }";
    let stub = "stub.randombytes = { fill = \"secret\" }";
    assert_eq!(verdict_of("f.c", &format!("{RARE} {body}"), stub), "unproven");
}

#[test]
fn arms_that_set_a_peripheral_differently_stay_apart() {
    // Both arms take 5 cycles. Only where `y` is 0x5a does OCR0A send the code to the leak.
    let source = ".global f
f: movw r30, r24\nld r24, Z\nldi r25, 1
cpi r22, 0x5a\nbreq 1f\nnop\nout 0x27, r1\nrjmp 2f
1: out 0x27, r25\nrjmp 2f
2: in r25, 0x27\nsbrs r25, 0\nret
sbrc r24, 0\nlpm\nret\n";
    let keys = "data = { x.secret = true, y.random = true }\nstep = [{ call = \"f(&x, y)\" }]";
    let step = check(&super::project("f.S", source, keys), &["--device", "atmega328p"]).expect(1).step(0);
    assert_eq!(step["witness"][0]["set"]["y"], "5a");
}
