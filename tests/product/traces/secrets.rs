//! A bit that a trace calls public is the same for every secret.

use serde_json::{Value, json};

use super::{assembly, column, number, of_a_secret, record_key, rows};
use crate::support::{Project, items};

/// Asserts that two runs differ only where both say so, and gives the share of values that are public.
#[track_caller]
pub fn assert_covered(first: &[Value], second: &[Value]) -> f64 {
    let (mut values, mut public) = (0, 0);
    for (a, b) in first.iter().zip(second) {
        if a["pc"] != b["pc"] {
            assert!(a["steered"] == true && b["steered"] == true, "{a}\n{b}");
            continue;
        }
        for list in ["registers", "memory"] {
            for (x, y) in items(&a[list]).iter().zip(items(&b[list])) {
                let differing = x["value"].as_u64().unwrap_or(0) ^ y["value"].as_u64().unwrap_or(0);
                let secret = x["secret"].as_u64().unwrap_or(0) & y["secret"].as_u64().unwrap_or(0);
                assert_eq!(differing & !secret, 0, "{a}\n{b}");
                assert!(
                    x["address"] == y["address"] || x["secret_address"] == true || a["steered"] == true,
                    "{a}\n{b}"
                );
                values += 1;
                public += u32::from(secret == 0);
            }
        }
    }
    f64::from(public) / f64::from(values)
}

#[test]
fn two_secrets_of_a_whole_key_generation_differ_only_in_secret_bits() {
    let project = Project::new(&[]);
    let [first, second] = [1, 2].map(|seed| {
        project
            .shell(&format!("avrct trace record rlwe-ia --step keygen --seed {seed} -o t"))
            .expect(0)
            .says(&["`tuned`"]);
        rows(&project, "t")
    });
    assert_eq!(first.len(), second.len());
    assert!((0.1..0.9).contains(&assert_covered(&first, &second)));
}

#[test]
fn the_real_arm_of_a_balanced_branch_is_recorded_and_what_the_other_wrote_is_secret_after_it() {
    let body = "ldi r20, 0 | sbrc r24, 0 | rjmp 1f | ldi r20, 4 | rjmp 2f | 1: nop | nop | 2: mov r21, r20 | ldi r22, 1 | ret";
    let project = of_a_secret(&[("f", body)]);
    let [even, odd] = ["00", "01"].map(|key| {
        record_key(&project, key);
        rows(&project, key)
    });
    assert_eq!(project.avrct(&["check", "s.toml", "--json"]).step(0)["verdict"], "constant-time");
    assert_eq!(column(&even, "cycles"), json!([1, 2, 1, 2, 1, 1, 4]));
    assert_eq!(column(&odd, "cycles"), json!([1, 1, 2, 1, 1, 1, 1, 4]));
    assert_eq!(column(&even, "steered"), json!([false, false, true, true, false, false, false]));
    assert_eq!(column(&odd, "secret_branch"), json!([false, true, false, false, false, false, false, false]));
    assert_eq!(even[2]["registers"], json!([{ "name": "r20", "value": 4, "secret": 255, "tainted": 0 }]));
    assert_eq!(odd[5]["registers"], json!([{ "name": "r21", "value": 0, "secret": 4, "tainted": 4 }]));
    assert_eq!(odd[6]["registers"][0]["secret"], 0);
}

#[test]
fn after_a_leak_nothing_is_public_in_that_step_nor_what_it_wrote_in_the_next() {
    let project = assembly(
        &[
            ("f", "clr r20 | 1: inc r20 | dec r24 | brne 1b | sts 0x1000, r20 | ret"),
            ("g", "ldi r18, 1 | lds r19, 0x1000 | ret"),
        ],
        "data.key.secret = true\n[[step]]\ncall = \"f(key)\"\n[[step]]\ncall = \"g()\"",
    );
    record_key(&project, "03");
    let store = rows(&project, "03 --step f").remove(10);
    assert_eq!((number(&store["memory"][0]["value"]), number(&store["memory"][0]["secret"])), (3, 255));
    let next = rows(&project, "03 --step g");
    assert_eq!(column(next[..2].iter().map(|row| &row["registers"][0]), "secret"), json!([0, 255]));
    project.shell("avrct trace show 03").says(&["store[0x1000]=03? steered"]);
}

#[test]
fn a_store_that_could_go_anywhere_ends_what_is_known() {
    let project = assembly(
        &[("f", "movw r30, r24 | st Z, r1 | lds r18, 0x1000 | ret")],
        "data.key = { type = \"u16\", secret = true }\n[[step]]\ncall = \"f(key)\"",
    );
    record_key(&project, "0020");
    let rows = rows(&project, "0020");
    assert_eq!(rows[1]["memory"][0]["secret_address"], true);
    assert_eq!(rows[2]["registers"][0]["secret"], 255);
}

#[test]
fn a_released_decision_steers_nothing() {
    let project = of_a_secret(&[("f", "1: dec r24 | brne 1b | ldi r18, 1 | ret")]);
    project.edit(
        "s.toml",
        "[[step]]",
        "[[allow]]\nfunction = \"f\"\nkind = \"branch\"\nreason = \"public\"\n[[step]]",
    );
    record_key(&project, "01");
    let rows = rows(&project, "01");
    assert_eq!(column(&rows, "secret_branch"), json!([false, true, false, false]));
    assert_eq!(column(&rows, "steered"), json!([false, false, false, false]));
}
