//! The filters and formats of `trace show`.

use serde_json::json;

use super::{assembly, column, csv_rows, rows};
use crate::support::Project;

/// Each of two steps takes: CALL 4, NOP 1, CALL 4, RET 4, RET 4, NOP 1, RET 4.
fn nested() -> Project {
    let project = assembly(
        &[("outer", "call middle | nop | ret"), ("middle", "nop | call inner | ret"), ("inner", "ret")],
        "[[step]]\nname = \"one\"\ncall = \"outer()\"\n[[step]]\nname = \"two\"\ncall = \"outer()\"",
    );
    project.shell("avrct trace record s.toml -o t; rm s.toml f.S").expect(0);
    project
}

#[test]
fn filters_choose_steps_functions_and_cycles() {
    let project = nested();
    for (options, cycles) in [
        ("--step two", json!([0, 4, 5, 9, 13, 17, 18])),
        ("--function inner", json!([9, 9])),
        ("--step one --function middle", json!([4, 5, 13])),
        ("--step one --function middle --callees", json!([4, 5, 9, 13])),
        ("--step one --function inner --function outer", json!([0, 9, 17, 18])),
        ("--cycles 5..13", json!([5, 9, 5, 9])),
        ("--step one --cycles 5..=0xd", json!([5, 9, 13])),
        ("--step one --cycles ..5", json!([0, 4])),
        ("--step one --cycles 14.. --function outer", json!([17, 18])),
        ("--cycles 1,000..", json!([])),
    ] {
        assert_eq!(column(&rows(&project, &format!("t {options}")), "cycle"), cycles, "{options}");
    }
    for (options, complaint) in [
        ("--step tow", "did you mean `two`?"),
        ("--function midle", "did you mean `middle`?"),
        ("--cycles 5", "FROM..END"),
        ("--cycles -1..4", "unexpected"),
        ("--cycles 9..5", "holds no cycle"),
        ("--json --format csv", "cannot be used with"),
    ] {
        project.shell(&format!("avrct trace show t {options}")).expect(2).says(&[complaint]);
    }
}

#[test]
fn a_tail_call_is_a_callee() {
    let project =
        assembly(&[("f", "call g | ret"), ("g", "jmp h"), ("h", "ret")], "[[step]]\ncall = \"f()\"");
    project.shell("avrct trace record s.toml -o t").expect(0);
    assert_eq!(column(&rows(&project, "t --function g --callees"), "function"), json!(["g", "h"]));
}

#[test]
fn source_lines_outlive_their_files() {
    nested()
        .shell("avrct trace show t")
        .expect(0)
        .says(&["; middle, f.S:12  call inner\n", "; 22 cycles in 7 instructions"]);
}

#[test]
fn an_inlined_function_can_be_chosen() {
    let project = Project::new(&[
        (
            "f.c",
            "static char twice(char x)\n{\n    return x ^ 0x55;\n}\nvoid f(volatile char *p) { *p = twice(*p); }\n",
        ),
        (
            "s.toml",
            "device = \"atmega1284p\"\nbuild.sources = [\"f.c\"]\ndata.x.len = 1\n[[step]]\ncall = \"f(&x)\"",
        ),
    ]);
    project.shell("avrct trace record s.toml -o t").expect(0);
    let rows = rows(&project, "t --function twice");
    let last = rows.last().unwrap();
    assert!(last["instruction"].as_str().unwrap().starts_with("eor"));
    assert_eq!(json!([last["function"], last["inlined"], last["line"]]), json!(["f", ["twice"], 3]));
}

#[test]
fn names_from_files_stay_text() {
    let project =
        assembly(&[("f", "ret // \x1b[2J")], "[[step]]\nname = \"=SUM(1,\\\"2\\\");@x\"\ncall = \"f()\"");
    project.shell("mv f.S +f.S; sed -i.old 's/f.S/+f.S/' s.toml; avrct trace record s.toml -o t").expect(0);
    let row = csv_rows(&project, "t").remove(1);
    assert_eq!([&row[0], &row[9]], ["'=SUM(1,\"2\"),@x", "'+f.S"]);
    assert_eq!(rows(&project, "t")[0]["step"], "=SUM(1,\"2\");@x");
    assert!(!project.shell("avrct trace show t").expect(0).says(&["[2J"]).stdout.contains('\x1b'));
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let project = assembly(&[("f", "1: sbiw r24, 1 | brne 1b | ret")], "[[step]]\ncall = \"f(0)\"");
    project.shell("avrct trace record s.toml -o t").expect(0);
    for format in ["text", "csv", "jsonl"] {
        let ended =
            project.shell(&format!("(avrct trace show t --format {format}; echo $? >&2) | head -n 1"));
        assert_eq!((ended.stdout.lines().count(), ended.stderr.as_str()), (1, "0\n"));
    }
}
