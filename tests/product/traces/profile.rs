//! `profile` gives every cycle to one function, line, class, stack and instruction.

use serde_json::{Value, json};

use super::{HANDLER, TIMER, assembly, number, of_a_secret};
use crate::support::{Project, items};

/// Lines 4 to 9 are `f`: 1, 3 × 4, 3 × 1, 2 + 2 + 1, 4, and never. Lines 14 to 16 are `g`: 3 × 2, 3 × 1, 3 × 4.
fn thrice() -> Project {
    assembly(
        &[
            ("f", "ldi r20, 3 | 1: call g | dec r20 | brne 1b | ret | nop"),
            ("g", "mul r20, r20 | clr r1 | ret"),
        ],
        "[[step]]\nname = \"a;b\"\ncall = \"f()\"",
    )
}

fn profile(project: &Project, scenario: &str) -> Value {
    project.shell(&format!("avrct profile {scenario} --json")).expect(0).step(0)
}

/// Some fields of each row of a list.
fn pick(list: &Value, fields: &[&str]) -> Value {
    items(list).iter().map(|row| fields.iter().map(|field| row[field].clone()).collect::<Value>()).collect()
}

#[track_caller]
pub fn assert_adds_up(step: &Value, cycles: &Value) {
    assert_eq!(&step["cycles"], cycles);
    for (list, field) in
        [("functions", "self_cycles"), ("lines", "cycles"), ("classes", "cycles"), ("stacks", "cycles")]
    {
        assert_eq!(items(&step[list]).iter().map(|row| number(&row[field])).sum::<u64>(), *cycles, "{list}");
    }
    for function in items(&step["functions"]) {
        let name = &function["name"];
        let sum = |has: &dyn Fn(&[Value]) -> bool| -> u64 {
            let stacks = items(&step["stacks"]).iter().filter(|stack| has(items(&stack["functions"])));
            stacks.map(|stack| number(&stack["cycles"])).sum()
        };
        assert_eq!(sum(&|stack| stack.last() == Some(name)), function["self_cycles"], "{function}");
        assert_eq!(sum(&|stack| stack.contains(name)), function["total_cycles"], "{function}");
    }
}

#[test]
fn a_loop_has_the_manuals_cycles() {
    let step = profile(&thrice(), "s.toml");
    assert_adds_up(&step, &json!(46));
    assert_eq!(step["instructions"], 20);
    assert_eq!(
        pick(&step["classes"], &["class", "count", "cycles"]),
        json!([
            ["call", 7, 28],
            ["multiply", 3, 6],
            ["branch", 3, 5],
            ["arithmetic", 3, 3],
            ["logic", 3, 3],
            ["move", 1, 1]
        ])
    );
    assert_eq!(
        pick(&step["listing"], &["line", "count", "cycles"]),
        json!([
            [4, 1, 1],
            [5, 3, 12],
            [6, 3, 3],
            [7, 3, 5],
            [8, 1, 4],
            [9, 0, 0],
            [14, 3, 6],
            [15, 3, 3],
            [16, 3, 12]
        ])
    );
    assert_eq!(
        step["lines"][0],
        json!({ "function": "f", "file": "f.S", "line": 5, "source": "1: call g", "count": 3, "cycles": 12 })
    );
}

#[test]
fn the_tables_and_the_listing_show_them() {
    let project = thrice();
    project
        .shell("avrct profile s.toml --top 2")
        .expect(0)
        .says(&["46 cycles in 20 instructions", "and 6 more lines with 47.8%"]);
    let listing = project.shell("avrct profile s.toml --function g").expect(0);
    assert!(!listing.says(&["; f.S:14  mul r20, r20\n     3       6   13.0%"]).stdout.contains("dec r20"));
    project.shell("avrct profile s.toml --listing").expect(0).says(&["dec r20", "nop\n     -"]);
    for (options, complaint) in [
        ("--function h", "a function `h`"),
        ("--step b", "no step `b`"),
        ("--folded --json", "cannot be used"),
    ] {
        project.shell(&format!("avrct profile s.toml {options}")).expect(2).says(&[complaint]);
    }
}

#[test]
fn a_flame_graph_tool_opens_the_folded_stacks() {
    let folded = thrice().shell("avrct profile s.toml --folded").expect(0).stdout;
    assert_eq!(folded, "s;a,b;f 25\ns;a,b;f;g 21\n");
    let mut svg = Vec::new();
    inferno::flamegraph::from_lines(&mut Default::default(), folded.lines(), &mut svg).unwrap();
    let svg = String::from_utf8(svg).unwrap();
    assert!(
        svg.contains("<title>f (46 samples, 100.00%)") && svg.contains("<title>g (21 samples, 45.65%)"),
        "{svg}"
    );
}

#[test]
fn interrupts_have_their_own_class() {
    let project =
        of_a_secret(&[("f", &format!("{TIMER} | ldi r20, 200 | 1: dec r20 | brne 1b | cli | ret")), HANDLER]);
    let step = profile(&project, "s.toml");
    assert_adds_up(&step, &json!(5 + 600 + 5 + 2 * 12));
    assert!(items(&step["classes"]).contains(&json!({ "class": "interrupt", "count": 2, "cycles": 8 })));
}

#[test]
fn every_step_of_an_encryption_agrees_with_run() {
    let project = Project::new(&[]);
    let [run, profile] = ["run", "profile"].map(|command| {
        project.shell(&format!("avrct {command} rlwe-ia --variant tuned --seed 3 --runs 1 --json")).expect(0)
    });
    (0..3).for_each(|step| assert_adds_up(&profile.step(step), &run.step(step)["cycles"]["max"]));
}

#[test]
fn a_fault_is_explained_as_run_explains_it() {
    of_a_secret(&[("f", "sts 0xf000, r1 | ret")])
        .shell("avrct profile s.toml")
        .expect(3)
        .says(&["store to 0xf000", "f.S:4"]);
}
