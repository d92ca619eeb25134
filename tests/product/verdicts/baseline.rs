//! `--baseline`: what it tolerates, and what it does not.

use super::compiled::{LEAKY, LEAKY_KEYS};
use super::{check, project};
use crate::support::Project;

const BASELINE: [&str; 2] = ["--baseline", "ci/baseline.json"];
const UPDATE: [&str; 3] = ["--baseline", "ci/baseline.json", "--update-baseline"];

fn accepted() -> Project {
    let project = project("leak.c", LEAKY, LEAKY_KEYS);
    check(&project, &[]).expect(1);
    check(&project, &UPDATE).expect(0);
    project
}

#[test]
fn it_survives_edits_that_move_lines_and_addresses() {
    let project = accepted();
    let before = check(&project, &BASELINE).expect(0).step(0);
    project.edit(
        "leak.c",
        "volatile uint8_t sink;",
        "volatile uint8_t sink;\n\n/* New. */\nint main(void) { sink = 4; sink = 5; return 0; }\n",
    );
    project.edit(
        "leak.c",
        "    if (bit) { sink = 1; sink = 2; sink = 3; }",
        "\tif(bit) { sink = 1; sink = 2; sink = 3; } // Known.",
    );
    // The new `main` takes a little flash.
    let after = check(&project, &[BASELINE, ["--tolerance", "5%"]].concat()).expect(0).step(0);
    assert!(["pc", "line"].iter().all(|key| before["findings"][0][key] != after["findings"][0][key]));
    assert_eq!((&after["verdict"], &after["findings"][0]["tolerated"]), (&"leak".into(), &true.into()));
}

#[test]
fn a_new_finding_fails_even_when_it_replaces_an_old_one() {
    for (old, new) in [
        ("    sink = other[0];", "    if (other[0] == 7) { sink = 1; sink = 2; }"),
        ("if (bit) { sink = 1; sink = 2; sink = 3; }", "if (!bit) { sink = 9; }"),
    ] {
        let project = accepted();
        project.edit("leak.c", old, new);
        check(&project, &BASELINE).expect(1).says(&["a finding is not in the baseline"]);
        check(&project, &UPDATE).expect(0);
        check(&project, &BASELINE).expect(0);
    }
}

#[test]
fn a_rise_in_cycles_fails_and_a_fall_does_not() {
    let project = accepted();
    project.edit("leak.c", "sink = other[0];", "sink = other[0]; sink = other[1];");
    check(&project, &BASELINE).expect(1).says(&["is more than the baseline's"]);
    project.edit("leak.c", "sink = other[0]; sink = other[1];", "");
    check(&project, &BASELINE).expect(0);
}

#[test]
fn it_does_not_excuse_a_budget() {
    let project = accepted();
    project.write("s.toml", project.read("s.toml") + "max_cycles = 5\n");
    check(&project, &UPDATE).expect(1).says(&["exceed `max_cycles`"]);
}

#[test]
fn an_update_keeps_the_entries_of_other_devices() {
    let project = accepted();
    let on_atmega = |options: &[&str]| {
        project.avrct(&[&["check", "s.toml", "--device", "atmega1284p"], options].concat())
    };
    on_atmega(&BASELINE).expect(2).says(&["holds none of these steps"]);
    on_atmega(&UPDATE).expect(0);
    check(&project, &BASELINE).expect(0);
}

#[test]
fn a_file_that_is_no_baseline_is_refused_and_left_alone() {
    let project = project("leak.c", LEAKY, LEAKY_KEYS);
    let run = |options: &[&str]| project.avrct(&[&["check", "s.toml"], options].concat()).expect(2);
    run(&BASELINE).says(&["--update-baseline"]);
    for (text, cause) in [("{ \"version\": 99 }", "baseline format 99"), ("notes", "is not a baseline")] {
        project.write(BASELINE[1], text);
        run(&UPDATE).says(&[BASELINE[1], cause]);
        assert_eq!(project.read(BASELINE[1]), text);
    }
}

/// Every later release must read this.
#[test]
fn format_version_1_is_read() {
    let project = project("leak.c", LEAKY, LEAKY_KEYS);
    project.write(
        BASELINE[1],
        r#"{ "version": 1, "steps": [{
            "scenario": "s", "variant": null, "device": "atxmega128a1", "step": "outer", "seed": 0, "runs": 1, "max_cycles": 500,
            "findings": [{ "kind": "branch", "uniform": false, "function": "blink", "library": null, "source": "if(bit){sink=1;sink=2;sink=3;}" }] }] }"#,
    );
    check(&project, &BASELINE).expect(0);
}
