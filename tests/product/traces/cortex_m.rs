//! Traces and profiles of Thumb code. Cycles are counted by hand from the Cortex-M4 manual's table.

use serde_json::json;

use super::diff::differences;
use super::profile::assert_adds_up;
use super::secrets::assert_covered;
use super::{assembly, column, csv_rows, number, record_key, rows};
use crate::support::{Project, items};

/// As [`assembly`], with one step, `f(key, &out)`, where `key` is a secret word.
fn thumb(functions: &[(&str, &str)]) -> Project {
    let keys =
        "data = { key = { type = \"u32\", secret = true }, out.len = 8 }\n[[step]]\ncall = \"f(key, &out)\"";
    let project = assembly(functions, keys);
    project.edit("s.toml", "atmega1284p", "stm32f407");
    project.write(
        "f.S",
        format!(
            ".syntax unified\n.fpu fpv4-sp-d16\n.thumb\n{}",
            project.read("f.S").replace("@function", "%function")
        ),
    );
    project
}

#[test]
fn each_instruction_has_its_results_and_accesses() {
    let body = "mov.w r1, #1 | lsls r1, #28 | ubfx r0, r0, #4, #12 | mvn r2, #1 | stmia r1!, {r0, r2} | \
        ldrsb r3, [r1, #-4] | ldrh r3, [r1, #-8] | umull r2, r3, r1, r1 | vmov s1, r0 | bx lr";
    let project = thumb(&[("f", body)]);
    record_key(&project, "78563412");
    let table = csv_rows(&project, "78563412");
    assert_eq!(
        table[1..].iter().map(|row| row[14..].join("|")).collect::<Vec<_>>(),
        [
            "r1=00000001|",
            "r1=10000000 apsr=00000000|",
            "r0=00000567/00000fff|",
            "r2=fffffffe|",
            "r1=10000008|store[0x10000000]=00000567/00000fff store[0x10000004]=fffffffe",
            "r3=fffffffe|load[0x10000004]=fe",
            "r3=00000567/00000fff|load[0x10000000]=0567/0fff",
            "r2=00000040 r3=01000001|",
            "s1=00000567/00000fff|",
            "|",
        ]
    );
    let rows = rows(&project, "78563412");
    assert_eq!(column(&rows[..5], "cycles"), json!([1, 1, 1, 1, 3]));
    assert_eq!(number(&rows[3]["pc"]) - number(&rows[0]["pc"]), 4 + 2 + 4);
    project.shell("avrct trace show 78563412").expect(0).says(&["; Cortex-M4 cycles are an estimate"]);
    for command in
        ["trace show 78563412 --format csv", "trace show 78563412 --json", "profile s.toml --folded"]
    {
        project
            .shell(&format!("avrct {command} >/dev/null"))
            .expect(0)
            .says(&["note: Cortex-M4 cycles are an estimate"]);
    }
}

#[test]
fn what_a_secret_skips_is_secret_and_no_difference() {
    let project = thumb(&[("f", "movs r2, #0 | cmp r0, #0 | it ne | movne r2, #4 | bx lr")]);
    let [zero, one] = ["00000000", "01000000"].map(|key| {
        record_key(&project, key);
        rows(&project, key)
    });
    assert_eq!(
        json!([zero[3]["kind"], one[3]["kind"], one[3]["secret_branch"]]),
        json!(["skipped", "instruction", true])
    );
    assert_eq!(zero[3]["registers"], json!([{ "name": "r2", "value": 0, "secret": 4, "tainted": 4 }]));
    assert_covered(&zero, &one);
    assert!(differences(&project, "00000000", "01000000").is_empty());
}

#[test]
fn a_division_and_a_loop_in_a_callee_are_found() {
    let project = thumb(&[
        ("f", "push {r4, lr} | movs r1, #1 | udiv r2, r0, r1 | uxtb r0, r0 | bl g | pop {r4, pc}"),
        ("g", "1: subs r0, #1 | bne 1b | bx lr"),
    ]);
    ["01000000", "030000ff"].iter().for_each(|key| record_key(&project, key));
    let found = differences(&project, "01000000", "030000ff");
    assert_eq!(column(&found, "kind"), json!(["latency", "branch"]));
    assert!(number(&found[0]["cycles"]) > 0);
    assert_eq!(column(items(&found[1]["ways"]), "instructions"), json!([0, 4]));
    assert_eq!(
        json!([found[1]["meet"]["instruction"], found[1]["callers"][0]["function"]]),
        json!(["bx lr", "f"])
    );
    let rows = rows(&project, "01000000");
    assert_eq!(column(&rows, "depth"), json!([0, 0, 0, 0, 0, 1, 1, 1, 0]));
    assert_eq!(column(&rows[..4], "steered"), json!([false, false, true, true]));
    assert_eq!(column(items(&rows[8]["memory"]), "value"), column(items(&rows[0]["memory"]), "value"));
}

#[test]
fn a_stub_has_its_stores() {
    let project =
        thumb(&[("f", "push {lr} | mov r0, r1 | movs r1, #8 | bl fill | pop {pc}"), ("fill", "bx lr")]);
    project.edit("s.toml", "[[step]]", "stub.fill.fill = \"secret\"\n[[step]]");
    record_key(&project, "00000000");
    let stub = rows(&project, "00000000").remove(4);
    let stored: String =
        items(&stub["memory"]).iter().map(|store| format!("{:02x}", number(&store["value"]))).collect();
    assert_eq!(stored, project.shell("avrct run s.toml --json").step(0)["data"]["out"]);
    assert_eq!(stub["memory"][7]["secret"], 255);
}

#[test]
fn compiled_code_agrees_with_run_and_hides_no_secret() {
    let source = "#include <stdint.h>\nstatic uint32_t table[16];\n\
        __attribute__((noinline)) uint32_t mix(uint32_t x) { return x * 0x9e3779b9 ^ table[x >> 28] ^ (x > 99 ? x >> 7 : 5); }\n\
        void f(uint32_t *words) { for (int i = 0; i < 16; i++) table[i] = i * i; for (int i = 0; i < 64; i++) words[i] = mix(words[i]); }\n";
    let scenario = "device = \"stm32f407\"\nbuild.sources = [\"f.c\"]\ndata.words = { len = 256, secret = true }\n[[step]]\ncall = \"f(&words)\"";
    let project = Project::new(&[("f.c", source), ("s.toml", scenario)]);
    let cycles = project.shell("avrct run s.toml --json").step(0)["cycles"]["max"].take();
    assert_adds_up(&project.shell("avrct profile s.toml --json").step(0), &cycles);
    project.shell("avrct profile s.toml --listing").expect(0).says(&["mix:", "; f.c:3", "are an estimate"]);
    let [first, second] = [0, 1].map(|seed| {
        project.shell(&format!("avrct trace record s.toml --seed {seed} -o t")).expect(0);
        rows(&project, "t")
    });
    assert_eq!(first.iter().map(|row| number(&row["cycles"])).sum::<u64>(), cycles);
    assert!((0.1..0.9).contains(&assert_covered(&first, &second)));
}
