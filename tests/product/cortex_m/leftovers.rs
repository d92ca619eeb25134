//! Where a release ends, and what one step leaves to the next.

use super::{assembly, project};
use crate::support::{Project, check_and_replay as check, items};

const WAIT: &str = "and r0, #7|1: subs r0, #1|bcs 1b";
const KEY: &str = "data.key = { type = \"u32\", value = 0, secret = true }\n";

#[track_caller]
fn last_verdict(project: &Project) -> String {
    let report = check(project, &[]).json();
    items(&report["scenarios"][0]["steps"]).last().unwrap()["verdict"].as_str().unwrap().into()
}

/// The assembler cannot encode a CBZ to the next instruction, and puts a NOP in its place.
#[test]
fn a_branch_over_a_marker_alone_is_not_lost() {
    let source = "#include <avrct.h>\nvolatile int sink;
        void f(unsigned key, int mode) { key &= 7; if (mode) AVRCT_DECLASSIFY(key, \"in one mode\"); while (key--) sink = 0; }";
    let with = |mode, more: &str| {
        project("f.c", &format!("{more}{source}"), &format!("{KEY}step = [{{ call = \"f(key, {mode})\" }}]"))
    };
    let nop = "#define AVRCT_MARKER_NOP\n";
    assert_eq!(
        [with(0, ""), with(0, nop), with(1, nop)].map(|project| last_verdict(&project)),
        ["leak", "leak", "constant-time"]
    );
}

#[test]
fn a_marker_in_an_it_block_releases_nothing() {
    let body = format!("cmp r1, #1|it eq|avrct_declassify r0, \"in one mode\"|moveq r2, #1|{WAIT}");
    assert_eq!(
        last_verdict(&assembly([body], &format!("{KEY}step = [{{ call = \"f0(key, 0)\" }}]"))),
        "leak"
    );
}

#[test]
fn state_that_another_arm_could_write_is_secret() {
    let steps = "step = [{ call = \"f0(key)\" }, { call = \"f1()\" }]\n";
    for place in ["flag", "0x40020014"] {
        let write = format!(".lcomm flag, 4|ldr r1, ={place}|cbz r0, 2f|str r0, [r1]|2:");
        let read = format!("ldr r1, ={place}|ldr r0, [r1]|{WAIT}");
        assert_eq!(last_verdict(&assembly([write, read], &format!("{KEY}{steps}"))), "leak", "{place}");
    }
    let allow = "allow = [{ function = \"f0\", kind = \"latency\", reason = \"any word takes as long\" }]";
    for place in ["0x40020014", "0xe0001004"] {
        let bodies =
            [format!("ldr r1, ={place}|str r0, [r1]"), format!("ldr r1, ={place}|ldr r0, [r1]|{WAIT}")];
        assert_eq!(last_verdict(&assembly(bodies, &format!("{KEY}{steps}{allow}"))), "leak", "{place}");
    }
}

#[test]
fn an_instruction_that_its_condition_never_let_run_is_named() {
    let keys = format!(
        "{KEY}data.mode = {{ type = \"u32\", random = true }}\nstep = [{{ call = \"f0(key, mode)\" }}]"
    );
    let step = check(&assembly(["cmp r1, #77|it eq|udiveq r0, r1, r0"], &keys), &[]).expect(0).step(0);
    assert_eq!((items(&step["not_run"]).len(), &step["covers"]), (1, &"runs".into()));
}
