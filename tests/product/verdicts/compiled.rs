//! Findings in compiled C: where they point, and how they are grouped and gated.

use serde_json::json;

use super::{WITHOUT_SOLVER, assert_assumes, check, findings, project};
use crate::support::{DEVICES, items};

pub const LEAKY: &str = "#include <stdint.h>
volatile uint8_t sink;
static inline __attribute__((always_inline)) void blink(uint8_t bit)
{
    if (bit) { sink = 1; sink = 2; sink = 3; }
}
__attribute__((noinline)) void inner(const uint8_t *key)
{
    for (uint8_t i = 0; i < 8; i++)
        blink(key[i] & 1);
    blink(key[8] & 2);
}
void outer(const uint8_t *key, const uint8_t *other)
{
    inner(key);
    sink = other[0];
}
";

pub const LEAKY_KEYS: &str = r#"
[data]
key = { len = 9, secret = true }
other = { len = 2, secret = true }
[[step]]
call = "outer(&key, &other)"
"#;

const TOOLCHAINS: [&str; 2] =
    ["build.toolchain = \"llvm\"\n", "build.toolchain = \"gcc\"\nbuild.flags = [\"-std=gnu11\"]\n"];

#[test]
fn an_inlined_leak_is_one_finding_with_its_call_chain() {
    for toolchain in TOOLCHAINS {
        let project = project("leak.c", LEAKY, &format!("{toolchain}{LEAKY_KEYS}"));
        let step = check(&project, &[]).expect(1).step(0);
        assert_eq!(findings(&step), ["branch varies"]);
        let finding = &step["findings"][0];
        assert_eq!(
            [&finding["function"], &finding["file"], &finding["line"], &finding["count"]],
            [&json!("blink"), &json!("leak.c"), &json!(5), &json!(9)]
        );
        assert_eq!(finding["secrets"], json!(["key"]));
        assert_eq!(
            finding["callers"],
            json!([{ "function": "inner", "file": "leak.c", "line": 10 }, { "function": "outer", "file": "leak.c", "line": 15 }])
        );
        project.avrct(&["check", "s.toml"]).says(&[
            "error[branch]",
            "--> leak.c:5",
            "if (bit) {",
            "called from `outer` at leak.c:15",
            "depends on `key`",
        ]);
    }
}

#[test]
fn the_printed_commands_reproduce_the_witness() {
    let project = project("leak.c", LEAKY, LEAKY_KEYS);
    std::fs::rename(project.path("s.toml"), project.path("it's a scénario.toml")).unwrap();
    let text = project
        .avrct(&["check", "it's a scénario.toml", "--seed", "9", "--runs", "3", "--device", "atmega1284p"])
        .expect(1)
        .stdout;
    let lines: Vec<_> = text.lines().map(str::trim).collect();
    let sides: Vec<_> = lines.windows(2).filter(|pair| pair[1].starts_with("avrct run")).collect();
    assert!(sides.len() == 2 && sides[0][0] != sides[1][0], "{text}");
    for side in sides {
        let cycles =
            project.shell(&format!("{} --json", side[1])).expect(0).step(0)["cycles"]["max"].to_string();
        assert_eq!(side[0], format!("# {cycles} cycles"));
    }
}

#[test]
fn a_leak_in_a_helper_is_blamed_on_each_calling_line() {
    let source =
        "void f(volatile unsigned *x, unsigned n)\n{\n    x[0] = x[0] / n;\n    x[1] = x[1] / n;\n}\n";
    for toolchain in TOOLCHAINS {
        let project = project(
            "f.c",
            source,
            &format!("{toolchain}data.x = {{ len = 4, secret = true }}\nstep = [{{ call = \"f(&x, 77)\" }}]"),
        );
        let step = check(&project, &[]).expect(1).step(0);
        let mut lines: Vec<_> = items(&step["findings"])
            .iter()
            .map(|finding| finding["callers"][0]["line"].as_u64().unwrap())
            .collect();
        lines.sort();
        assert_eq!((lines, &step["findings"][0]["function"]), (vec![3, 4], &json!("__udivmodhi4")));
        project.avrct(&["check", "s.toml"]).says(&["x[0] = x[0] / n;", "in `__udivmodhi4`"]);
        assert_eq!(items(&step["assumptions"]).len(), usize::from(toolchain.contains("llvm")));
    }
}

const TABLES: &str = "#include <stdint.h>
uint8_t first[200], state[256];
uint16_t wide[300];
struct { uint8_t a, b, c; } records[40];
uint8_t rounds = 3;
uint8_t lookups(const uint8_t *key, const uint16_t *index, const int8_t *noise)
{
    uint8_t sum = 0;
    for (uint8_t i = 0; i < *(volatile uint8_t *)&rounds; i++) {
        uint8_t old = state[key[i]];
        state[key[i]] = sum;
        wide[index[i]] = old;
        records[key[i] & 31].b = old;
        first[100 + noise[i]] = old;
        sum += old;
    }
    return sum;
}
";

#[test]
fn compiled_table_accesses_are_uniform_unless_denied() {
    let keys = r#"
        data.key = { len = 3, secret = true }
        data.index = { type = "u16", len = 3, secret = true, range = [0, 299] }
        data.noise = { type = "i8", len = 3, secret = true, range = [-100, 99] }
        step = [{ call = "lookups(&key, &index, &noise)" }]"#;
    for toolchain in TOOLCHAINS {
        let project = project("tables.c", TABLES, &format!("{toolchain}{keys}"));
        for device in DEVICES {
            let step = check(&project, &["--device", device]).expect(0).step(0);
            assert_eq!(
                findings(&step).iter().filter(|finding| *finding == "address uniform").count(),
                5,
                "{toolchain}"
            );
            assert_assumes(&step, "`index` starts within 0 to 299");
        }
        let denied = check(&project, &["--deny", "address"]).expect(1).step(0);
        assert_eq!(
            (&denied["verdict"], &denied["failures"]),
            (&json!("constant-time"), &json!(["`address` is denied: 5 findings"]))
        );
        check(&project, &["--deny", "latency"]).expect(0);
        project.edit("s.toml", "data.key", "deny = [\"address\"]\ndata.key");
        check(&project, &[]).expect(1);
    }
}

#[test]
fn a_step_can_demand_a_leak_or_nothing() {
    let project = project("leak.c", LEAKY, LEAKY_KEYS);
    for (demand, secret, status) in [
        ("leak", true, 0),
        ("any", true, 0),
        ("leak", false, 1),
        ("any", false, 0),
        ("constant-time", false, 0),
    ] {
        let keys = LEAKY_KEYS.replace("9, secret = true", &format!("9, secret = {secret}"));
        project.write(
            "s.toml",
            format!("device = \"atxmega128a1\"\nbuild.sources = [\"leak.c\"]{keys}verdict = \"{demand}\""),
        );
        check(&project, &[]).expect(status);
    }
}

#[test]
fn only_arms_that_meet_are_said_to_take_equally_long() {
    let inner = "sbrc r24, 1\nout 0x11, r1\n";
    let keys = "data.x = { secret = true }\n[[step]]\ncall = \"f(x)\"";
    let first_finding = |body: &str| {
        let project = project("f.S", &format!(".global f\nf: {body}ret\n"), keys);
        let step = project.avrct(&["check", "s.toml", "--json", "--effort", "0"]).expect(1).step(0);
        let findings = step["findings"].as_array().unwrap();
        findings.iter().min_by_key(|finding| finding["pc"].as_u64()).unwrap().to_string()
    };
    assert!(first_finding(inner).contains("its arms take equally long"));
    let outer = first_finding(&format!("sbrs r24, 0\nrjmp 1f\n{inner}ret\n1: .rept 20\nnop\n.endr\n"));
    assert!(outer.contains("an arm cannot be proved"), "{outer}");
}

#[test]
fn unproven_says_why_and_meets_only_any() {
    let source =
        ".global f\nf: mov r25, r24\neor r24, r22\neor r24, r25\neor r24, r22\nbreq 1f\nnop\nnop\n1: ret\n";
    let keys = "data.x = { secret = true }\ndata.y = { secret = true }\n[[step]]\ncall = \"f(x, y)\"\nverdict = \"constant-time\"";
    let project = project("f.S", source, keys);
    check(&project, &[]).expect(0);
    project.avrct(&["check", "s.toml", "--effort", "0"]).expect(1).says(&[
        "unproven",
        "one arm takes 2 cycles and another 3",
        "showed no leak",
        "help: select with a mask",
    ]);
    project.edit("s.toml", "constant-time", "leak");
    check(&project, WITHOUT_SOLVER).expect(1);
    project.edit("s.toml", "leak", "any");
    assert_eq!(findings(&check(&project, WITHOUT_SOLVER).expect(0).step(0)), ["branch unknown"]);
}

#[test]
fn the_search_finds_one_secret_in_four_billion() {
    let source = "volatile char sink;\nvoid f(const unsigned long *x) { if (*x == 0x5eedc0de) { sink = 1; sink = 2; } }\n";
    let project =
        project("f.c", source, "data.x = { len = 4, secret = true }\nstep = [{ call = \"f(&x)\" }]");
    // Each flip builds on those before it, which other threads cannot wait for.
    let [alone, helped] = ["1", "4"].map(|jobs| check(&project, &["--jobs", jobs]).expect(1).step(0));
    assert_eq!(alone["witness"][1]["set"]["x"], "dec0ed5e");
    assert_eq!(alone, helped);
}

#[test]
fn code_across_64_kilobytes_is_no_damage() {
    let source =
        "nop\n.skip 70000\nnop\n.section .text.f, \"ax\"\n.global f\nf: jmp 1f\n.text\n1: tst r24\nret\n";
    let project = project("f.S", source, "data.x.secret = true\nstep = [{ call = \"f(x)\" }]");
    assert_eq!(check(&project, &[]).expect(0).json()["scenarios"][0]["warnings"], json!([]));
}

#[test]
fn lines_above_64_kilobytes_are_right() {
    let project = project("leak.c", LEAKY, LEAKY_KEYS);
    project.write("padding.S", ".section .text.padding, \"axR\"\npadding: .skip 70000\n");
    project.edit("s.toml", "[\"leak.c\"]", "[\"padding.S\", \"leak.c\"]");
    let finding = check(&project, &[]).expect(1).step(0)["findings"][0].take();
    assert!(finding["pc"].as_u64().unwrap() > 70_000);
    assert_eq!(
        [&finding["function"], &finding["line"], &finding["callers"][1]["line"]],
        [&json!("blink"), &json!(5), &json!(15)]
    );
}
