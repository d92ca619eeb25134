//! Calls, data, gates and the profile.

use serde_json::json;

use super::{project, run};
use crate::support::{DEVICES, Project, items};

#[test]
fn an_empty_function_costs_its_return() {
    for (device, cycles, stack) in [("atmega1284p", 4, 2), ("ATxmega128A1", 5, 3)] {
        let step = run(&project("step = [{ call = \"empty()\" }]"), &["--device", device]).expect(0).step(0);
        assert_eq!(
            (&step["cycles"], &step["stack_bytes"]),
            (&json!({ "min": cycles, "mean": f64::from(cycles), "max": cycles }), &json!(stack))
        );
        assert!(step["return"].is_null() && step.get("verdict").is_none());
    }
}

#[test]
fn arguments_and_results_follow_the_c_abi() {
    let keys = r#"
        data.n = { type = "i32", value = -70000 }
        data.bytes = { hex = "0x01 02 FF" }
        data.length = { value = 3 }
        data.sum = { type = "u16" }
        data.context = { fields = ["length", "&bytes", "sum"] }
        data.table = { symbol = "table" }
        step = [
            { call = "negate(n)", expect = { return = 70000 } },
            { call = "negate(0x10000)", expect = { return = -65536 } },
            { call = "widen(2, 0xfffffffffffffff0u64)" },
            { call = "add_up(&context)", expect = { sum = 258 } },
            { call = "copy(&table+1, &bytes, 2)", expect = { table = "09010206" } },
            { call = "look_up(2)", expect = { return = 2 } },
        ]"#;
    for (device, toolchain) in DEVICES.into_iter().flat_map(|device| [(device, "llvm"), (device, "gcc")]) {
        let ended = run(&project(&format!("build.toolchain = \"{toolchain}\"{keys}")), &["--device", device])
            .expect(0);
        assert_eq!([&ended.step(1)["name"], &ended.step(2)["return"]], ["negate-2", "18446744073709551602"]);
    }
}

#[test]
fn stack_arguments_reach_the_callee() {
    let source = "#include <stdarg.h>
        long mix(long long a, long b, long c, char d, long e, char f) { return a + 2 * b + 3 * c + 5 * d + 7 * e + 11 * f; }
        int second(int first, ...) { va_list rest; va_start(rest, first); return va_arg(rest, int) - first; }";
    let keys = r#"build = { sources = ["f.c"], toolchain = "gcc" }
        step = [{ call = "mix(1, 10, 100, 2, 100000, 3)", expect = { return = 700364 } }, { call = "second(5, 47)", expect = { return = 42 } }]"#;
    for device in DEVICES {
        run(&Project::new(&[("f.c", source), ("s.toml", keys)]), &["--device", device]).expect(0);
    }
    let by_clang = Project::new(&[("f.c", source), ("s.toml", &keys.replace("gcc", "llvm"))]);
    by_clang
        .avrct(&["run", "s.toml", "--device", "atxmega128a1"])
        .says(&["`mix` takes arguments on the stack"]);
}

const COPY: &str = "data.from = { len = 4, random = true }\ndata.to = { len = 4 }\n[[step]]\ncall = \"copy(&to, &from, 4)\"\n";

#[test]
fn random_data_depends_on_the_seed_and_the_name_alone() {
    let from = |keys: &str, options: &[&str]| run(&project(keys), options).step(0)["data"]["to"].take();
    assert_eq!(
        from(COPY, &[]),
        from(
            &format!("data.other = {{ random = true }}\n{COPY}"),
            &["--device", "atmega1284p", "--runs", "3"]
        )
    );
    assert_ne!(from(COPY, &[]), from(COPY, &["--seed", "1"]));
    assert_eq!(from(COPY, &["--seed", "1"]), from(&format!("seed = 1\n{COPY}"), &[]));
    assert_eq!(from(COPY, &["--set", "from=0a0b0c0d"]), "0a0b0c0d");
    assert_eq!(from(COPY, &["--set", "copy.from=01020304", "--set", "from=0a0b0c0d"]), "01020304");
}

#[test]
fn each_gate_fails_just_past_its_limit() {
    let step = run(&project(COPY), &[]).step(0);
    let (cycles, stack) = (step["cycles"]["max"].as_u64().unwrap(), step["stack_bytes"].as_u64().unwrap());
    for (key, limit) in [("max_cycles", cycles), ("max_mean_cycles", cycles), ("max_stack", stack)] {
        run(&project(&format!("{COPY}{key} = {limit}")), &[]).expect(0);
        run(&project(&format!("{COPY}{key} = {}", limit - 1)), &[]).expect(1).says(&[key]);
    }
    let close = |errors| {
        project(&format!(
            "data.near = {{ hex = \"01000003\" }}\n{COPY}expect.to = {{ same_as = \"near\", max_bit_errors = {errors} }}"
        ))
    };
    assert_eq!(
        run(&close(3), &["--set", "from=00000000", "--runs", "2"]).expect(0).step(0)["inexact_runs"],
        2
    );
    run(&close(2), &["--set", "from=00000000"]).expect(1).says(&["differs in 3 bits"]);
    run(&project(&format!("{COPY}expect.to = \"00000000\"")), &["--runs", "3"])
        .expect(1)
        .says(&["should be 00000000", "3 of 3 runs"]);
}

const ASSEMBLY: &str =
    ".global outer\nouter: ldi r24, 3\nfirst: rcall leaf\nlast: dec r24\nbrne first\nrcall tail\nret
    leaf: nop\nret\n.global tail\ntail: nop\nrjmp leaf\n";

fn assembly(more: &str) -> Project {
    Project::new(&[
        ("f.S", ASSEMBLY),
        (
            "s.toml",
            &format!(
                "device = \"atmega1284p\"\nbuild.sources = [\"f.S\"]\n[[step]]\ncall = \"outer()\"\n{more}"
            ),
        ),
    ])
}

#[test]
fn the_profile_follows_calls_and_tail_calls() {
    // By the manual: RCALL 3, RET 4, RJMP 2, and a branch 2 or 1.
    let row = |name, calls, own, total| json!({ "name": name, "calls": calls, "self_cycles": own, "total_cycles": total });
    let step = run(&assembly(""), &[]).expect(0).step(0);
    assert_eq!(
        step["functions"],
        json!([row("outer", 1, 25, 48), row("leaf", 4, 20, 20), row("tail", 1, 3, 8)])
    );
    assert_eq!(step["stack_bytes"], 4);
    assert_eq!(run(&assembly("between = [\"first\", \"last\"]"), &[]).step(0)["cycles"]["max"], 3 * 8);
    run(&assembly("between = [\"tail\", \"first\"]"), &[])
        .expect(2)
        .says(&["never got from the first label"]);
}

#[test]
fn recursion_counts_once_in_the_total() {
    let step = run(&project("step = [{ call = \"deep(5)\" }]"), &[]).expect(0).step(0);
    assert_eq!(
        (&step["functions"][0]["calls"], &step["functions"][0]["total_cycles"]),
        (&json!(6), &step["cycles"]["max"])
    );
}

#[test]
fn variants_merge_tables_and_must_agree() {
    let variants = format!(
        "{COPY}agree = [\"to\"]\n[[variant]]\nname = \"a\"\n[[variant]]\nname = \"b\"\ndevice = \"atmega1284p\"\n"
    );
    let project = project(&variants);
    let report = run(&project, &["--runs", "2"]).expect(0).json();
    assert_eq!(
        items(&report["scenarios"]).iter().map(|one| [&one["variant"], &one["device"]]).collect::<Vec<_>>(),
        [["a", "atxmega128a1"], ["b", "atmega1284p"]]
    );
    project.write("s.toml", project.read("s.toml") + "step.copy.call = \"copy(&to, &from, 3)\"");
    project.avrct(&["compare", "s.toml"]).expect(1).says(&["`to` differs from that of variant `a`"]);
    run(&project, &["--variant", "b"]).expect(0);
}
