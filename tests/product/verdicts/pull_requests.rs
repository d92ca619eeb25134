//! Baselines of stack and flash, `--tolerance`, `--summary`, stale entries, and the budgets of a whole firmware.

use serde_json::Value;

use super::compiled::{LEAKY, LEAKY_KEYS};
use super::project;
use crate::support::manual::blocks;
use crate::support::{Ended, Project};

const SOURCE: &str = ".global f\nf: andi r24, 1\n.rept PUSHES\npush r0\n.endr\n.rept PUSHES\npop r0\n.endr\n\
    .rept NOPS\nnop\n.endr\nret\n.fill 1000 - NOPS - 2 * PUSHES + MORE, 2\n";

/// A step of 5 + `nops` + 4 * `pushes` cycles by the manual's table, and 2 + `pushes` bytes of stack. Only `more` words change its flash.
fn shape(project: &Project, nops: u32, pushes: u32, more: u32) {
    project.write(
        "avrct.toml",
        format!(
            "device = \"atmega328p\"\nbuild = {{ sources = [\"f.S\"], defines = {{ NOPS = {nops}, PUSHES = {pushes}, MORE = {more} }} }}\n\
            data.x.secret = true\nstep = [{{ call = \"f(x)\" }}]\n"
        ),
    );
}

fn check(project: &Project, options: &str) -> Ended {
    project.shell(&format!("avrct check avrct.toml --baseline avrct-baseline.json {options}"))
}

/// With 200 cycles and 10 bytes of stack.
fn accepted() -> Project {
    let project = Project::new(&[("f.S", SOURCE)]);
    shape(&project, 163, 8, 0);
    check(&project, "--update-baseline").expect(0);
    project
}

#[test]
fn growth_passes_up_to_the_tolerance_and_no_further() {
    let project = accepted();
    for ((nops, pushes, more), failure, too_little, enough) in [
        ((165, 8, 0), "202 cycles is more than the baseline's 200", "0.99%", "1%"),
        ((159, 9, 0), "11 bytes of stack is more than the baseline's 10", "9.9%", "10%"),
        ((163, 8, 20), "bytes of flash is more", "1%", "2%"),
    ] {
        shape(&project, nops, pushes, more);
        assert_eq!(
            check(&project, "--json").expect(1).says(&[failure]).step(0)["failures"]
                .as_array()
                .unwrap()
                .len(),
            1
        );
        check(&project, &format!("--tolerance {too_little}")).expect(1).says(&[failure]);
        check(&project, &format!("--tolerance {enough}")).expect(0);
    }
    for bad in ["1", "-1%", "nan%", "inf%", "%"] {
        check(&project, &format!("--tolerance {bad}")).expect(2).says(&["a percentage"]);
    }
}

#[test]
fn entries_of_format_1_gate_only_cycles_until_they_are_updated() {
    let project = accepted();
    let mut baseline: Value = serde_json::from_str(&project.read("avrct-baseline.json")).unwrap();
    baseline["version"] = 1.into();
    baseline["steps"][0].as_object_mut().unwrap().retain(|key, _| !key.ends_with("_bytes"));
    project.write("avrct-baseline.json", baseline.to_string());
    shape(&project, 3, 48, 500);
    check(&project, "--summary -").expect(0).says(&["| 200 | 200 | - | 50 | - |"]);
    shape(&project, 4, 48, 500);
    check(&project, "").expect(1);
    check(&project, "--update-baseline").expect(0);
    shape(&project, 0, 49, 500);
    check(&project, "").expect(1).says(&["of stack"]);
}

#[test]
fn the_summary_has_what_was_and_is_and_replaces_only_a_summary() {
    let project = accepted();
    let command = &blocks("docs/guide/ci.md", "sh")[1];
    shape(&project, 169, 7, 0);
    project.shell(command).expect(0);
    let row = "| avrct, f | 200 | 202, +2 (+1.0 %) | 10 | 9, -1 (-10.0 %) |";
    assert!(project.read("summary.md").contains(row), "{}", project.read("summary.md"));
    check(&project, "--update-baseline --summary -").expect(0).says(&[row]);
    shape(&project, 169, 70, 0);
    project.shell(command).expect(1);
    assert!(project.read("summary.md").contains("72 bytes of stack is more than the baseline's 9 and 1 %"));
    project.write("f.S", "nonsense");
    project.shell(command).expect(2);
    assert!(project.read("summary.md").contains("incomplete"));
    project.write("summary.md", "# Mine");
    project.shell(command).expect(2).says(&["would be overwritten"]);
}

#[test]
fn entries_that_no_longer_apply_are_warned_of_and_no_tolerance_excuses_a_finding() {
    let variants = "[[variant]]\nname = \"a\"\n[[variant]]\nname = \"b\"\n";
    let project = project("leak.c", LEAKY, &format!("{LEAKY_KEYS}{variants}"));
    let check = |options: &str| project.shell(&format!("avrct check s.toml --baseline b.json {options}"));
    let is_quiet = |options| !check(options).expect(0).stdout.contains("no longer");
    let warns_until_updated = |warning: &str| {
        check("").expect(0).says(&[warning]);
        assert!(is_quiet("--update-baseline") && is_quiet(""));
    };
    assert!(is_quiet("--update-baseline") && is_quiet("--variant a --update-baseline"));
    project.edit("s.toml", "[[variant]]\nname = \"b\"\n", "");
    warns_until_updated("`s/b` no longer applies");
    project.edit("leak.c", "if (bit) { sink = 1; sink = 2; sink = 3; }", "sink = bit;");
    warns_until_updated("1 finding of `outer` in the baseline no longer applies");
    let scenario = project.read("s.toml");
    project.write("s.toml", scenario.clone() + &LEAKY_KEYS[LEAKY_KEYS.find("[[step]]").unwrap()..]);
    assert!(is_quiet("--update-baseline"));
    project.write("s.toml", scenario);
    warns_until_updated("`outer-2` no longer applies");
    project
        .shell("cp s.toml t.toml; avrct check t.toml --baseline b.json --update-baseline; rm t.toml")
        .expect(0);
    check("").expect(0).says(&["`t.toml` no longer applies"]);
    project.write("leak.c", LEAKY);
    check("--tolerance 1000%").expect(1).says(&["a finding is not in the baseline"]);
}

#[test]
fn flash_and_ram_have_budgets() {
    let project = accepted();
    let scenario =
        project.read("avrct.toml") + "data.table = { len = 100, memory = \"flash\" }\ndata.room.len = 50\n";
    let run = |keys: String| {
        project.write("avrct.toml", scenario.clone() + &keys);
        project.shell("avrct run avrct.toml --json")
    };
    let flash = run(String::new()).json()["scenarios"][0]["flash_bytes"].as_u64().unwrap() + 100;
    run(format!("max_flash = {flash}\nmax_ram = 51")).expect(0);
    run(format!("max_flash = {}", flash - 1)).expect(1).says(&["of flash exceed `max_flash`"]);
    run("[[variant]]\nname = \"small\"\nmax_ram = 50".into())
        .expect(1)
        .says(&["51 bytes of RAM exceed `max_ram`, 50"]);
    check(&project, "--update-baseline --tolerance 50%").expect(1);
}
