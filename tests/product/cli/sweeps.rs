//! Ranges, single runs, and what is said of the run in which an output goes wrong.

use serde_json::{Value, json};

use super::vectors::lines;
use super::{project, run};
use crate::support::Project;

fn swept(keys: &str) -> Project {
    project(&format!("data.x = {{ {keys} }}\nstep = [{{ call = \"empty()\" }}]"))
}

/// A loop of 3 cycles a turn on the ATmega328P, by the manual's table: `subi` takes 1 and a taken `brcc` 2.
fn spinner(keys: &str) -> Project {
    let scenario = format!("device = \"atmega328p\"\nbuild.sources = [\"f.S\"]\n{keys}");
    Project::new(&[("f.S", ".global spin\nspin: subi r22, 1\nbrcc spin\nret\n"), ("s.toml", &scenario)])
}

#[test]
fn a_sweep_gives_each_of_its_values_once() {
    let hex = |values: &mut dyn Iterator<Item = i32>, size| {
        Vec::from_iter(values.map(|value| hex::encode(&value.to_le_bytes()[..size])))
    };
    for (keys, expected) in [
        ("sweep = \"all\"", hex(&mut (0..256), 1)),
        ("type = \"i8\", sweep = \"all\"", hex(&mut (-128..128), 1)),
        ("type = \"u16\", sweep = \"all\"", hex(&mut (0..65_536), 2)),
        ("type = \"u16\", range = [300, 310], sweep = \"all\"", hex(&mut (300..=310), 2)),
        ("sweep = { from = 0, to = 64, step = 8 }", hex(&mut (0..=64).step_by(8), 1)),
        ("type = \"i32\", sweep = { from = -3, to = 4, step = 3 }", hex(&mut [-3, 0, 3].into_iter(), 4)),
        ("sweep = { from = 255, to = 255 }", vec!["ff".into()]),
    ] {
        let runs = lines(&swept(keys).shell("avrct run s.toml --each").expect(0));
        assert!(runs.iter().map(|run| run["data"]["x"].as_str().unwrap()).eq(&expected), "{keys}");
    }
}

#[test]
fn a_sweep_that_cannot_be_made_is_refused() {
    for (keys, cause) in [
        ("type = \"u32\", sweep = \"all\"", "more than 16 bits"),
        ("len = 2, sweep = \"all\"", "is an array"),
        ("sweep = \"every\"", "a range such as"),
        ("sweep = { from = 0, to = 256 }", "256 does not fit in u8"),
        ("sweep = { from = 2, to = 1 }", "empty `sweep`"),
        ("sweep = { from = 0, to = 9, step = 0 }", "at least 1"),
        ("sweep = { from = 0, to = 9, stpe = 2 }", "did you mean `step`"),
        ("range = [0, 5], sweep = { from = 0, to = 9 }", "outside its range"),
        ("type = \"u64\", sweep = { from = 0, to = \"0xffffffffffffffff\" }", "more than 10,000,000"),
    ] {
        run(&swept(keys), &[]).expect(2).says(&[cause]);
    }
}

#[test]
fn the_slowest_run_is_the_first_with_the_most_cycles_and_runs_alone_as_it_did() {
    let project = spinner("data.n.random = true\nstep = [{ call = \"spin(0, n)\" }]");
    let each = |options: &str| {
        lines(&project.shell(&format!("avrct run s.toml --seed 5 --each {options}")).expect(0))
    };
    let runs = each("--runs 600 --jobs 3");
    let turns = |run: &Value| u64::from_str_radix(run["data"]["n"].as_str().unwrap(), 16).unwrap();
    assert!(runs.iter().all(|run| run["cycles"] == 3 * turns(run) + 6));
    assert!(runs == each("--runs 600 --jobs 1 --json"));
    let slowest = runs.iter().rev().max_by_key(|run| turns(run)).unwrap();
    assert_eq!(run(&project, &["--seed", "5", "--runs", "600"]).step(0)["slowest_run"], slowest["run"]);
    let alone = format!("--run {}", slowest["run"]);
    project.shell("avrct run s.toml --seed 5 --runs 600").expect(0).says(&[&format!("`{alone}`")]);
    assert_eq!(each(&alone), std::slice::from_ref(slowest));
    let profiled = project.shell(&format!("avrct profile s.toml --seed 5 {alone}")).expect(0);
    profiled.says(&[&slowest["cycles"].to_string()]);
    project.shell("avrct run s.toml --each --junit -").expect(2).says(&["standard output"]);
}

#[test]
fn a_sweep_over_a_length_gets_cycles_per_byte_and_a_plot() {
    let project = spinner(
        "data.m.len = 64\ndata.n.sweep = { from = 0, to = 64, step = 8 }\nstep = [{ call = \"spin(&m, n)\" }]",
    );
    let cost = run(&project, &[]).step(0)["by_length"][0].take();
    assert_eq!((&cost["cycles_per_byte"], &cost["points"][8]["cycles"]["max"]), (&json!(3.0), &json!(198)));
    project.shell("avrct run s.toml").expect(0).says(&["3.0 cycles per byte of `n`", "if `n` counts bytes"]);
    project.shell("avrct report s.toml -o out").expect(0);
    assert!(
        ["index.html", "lengths.svg"]
            .iter()
            .all(|file| project.read(&format!("out/{file}")).contains("3.0 cycles per byte"))
    );
    // No buffer has that many bytes.
    project.edit("s.toml", "len = 64", "len = 16");
    assert_eq!(run(&project, &[]).step(0)["by_length"], json!([]));
}

#[test]
fn listed_values_may_differ_in_length_where_a_call_takes_it() {
    let project =
        spinner("data.m.sweep = [\"aa\", \"\", \"aabbcc\"]\nstep = [{ call = \"spin(&m, len(m))\" }]");
    let runs = lines(&project.shell("avrct run s.toml --each").expect(0));
    let seen = Value::from_iter(runs.iter().map(|run| json!([run["data"]["m"], run["cycles"]])));
    assert_eq!(seen, json!([["aa0000", 9], ["000000", 6], ["aabbcc", 15]]));
    project.edit("s.toml", "len(m)", "1");
    run(&project, &[]).expect(2).says(&["`m` has 1 byte, not 0"]);
}

#[test]
fn a_failed_agree_names_the_first_run_that_differs_and_its_command_fails_alike() {
    let scenario = "device = \"atmega328p\"\nbuild.sources = [\"f.c\"]\ndata.x.sweep = \"all\"\ndata.k.value = 1\n\
        step = [{ call = \"f(x, k)\", agree = [\"return\"] }]\n\
        variant = [{ name = \"good\", build.defines.BAD = 999 }, { name = \"bad one\", build.defines.BAD = 200 }]";
    let source = "int f(unsigned char x, char k) { return x + k + (x >= BAD); }";
    let project = Project::new(&[("f.c", source), ("s.toml", scenario)]);
    let mismatch = |command: &str| {
        project.shell(&format!("{command} --json")).expect(1).json()["scenarios"][1]["steps"][0]["mismatches"]
            [0]
        .take()
    };
    let first = mismatch("avrct run s.toml --set k=02");
    assert_eq!(
        [&first["run"], &first["inputs"], &first["found"], &first["expected"], &first["other_variant"]],
        [&json!(201), &json!({ "k": "02", "x": "c8" }), &json!("203"), &json!("202"), &json!("good")]
    );
    let replay = first["replay"].as_str().unwrap();
    assert_eq!(mismatch(replay), first);
    project.shell("avrct compare s.toml --set k=02").expect(1).says(&[
        "in run 201: it is 203, and should be 202",
        "x = c8",
        replay,
    ]);
    project.edit("s.toml", "BAD = 200", "BAD = 999, data.x.sweep = [0, 1]");
    project.shell("avrct run s.toml").expect(1).says(&["it has 2 runs, and that has 256"]);
}

#[test]
fn a_fault_names_its_run() {
    let project =
        project("data.to = { type = \"u16\", sweep = [0x2100, 0xf000] }\nstep = [{ call = \"poke(to)\" }]");
    run(&project, &[]).expect(3).says(&["`--run 2`"]);
    run(&project, &["--run", "1"]).expect(0);
    run(&project, &["--run", "2"]).expect(3);
}
