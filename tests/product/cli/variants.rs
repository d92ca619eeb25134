//! Variants that cannot be run, and very many of them.

use serde_json::json;

use super::project;
use crate::support::{Project, items};

fn one_broken() -> Project {
    let project = project(
        "data.x = { secret = true }\nstep = [{ call = \"widen(x, 1)\" }]\n\
        variant = [{ name = \"broken\", build.sources = [\"broken.c\"] }, { name = \"good\" }]",
    );
    project.write("broken.c", "void oops(\n");
    project
}

#[test]
fn a_variant_that_fails_to_build_is_named_and_the_rest_are_reported() {
    let project = one_broken();
    for (command, result) in [
        ("run", "s/good"),
        ("check", "s/good"),
        ("compare", "good"),
        ("profile", "s/good"),
        ("build -o out", "wrote out/s-good.elf"),
        ("report -o out", "wrote out/index.html"),
    ] {
        let ended = project.shell(&format!("avrct {command} s.toml")).expect(2);
        assert!(ended.stdout.contains(result) && !ended.stdout.contains("PASSED"), "{ended:?}");
        assert!(ended.stderr.contains("variant `s/broken`: compiling broken.c failed"), "{ended:?}");
        let results = project.shell(&format!("avrct {command} s.toml --json")).expect(2).json();
        assert_eq!(results["error"]["variants"], json!(["s/broken"]));
        assert_eq!(results["errors"], json!([results["error"]]));
        assert!(results["scenarios"][0]["variant"] == "good" || results["files"][0] == "out/s-good.elf");
    }
    let page = project.read("out/index.html");
    assert!(page.contains("Failed:") && page.contains("s/broken") && !page.contains("Passed"));
    assert!(!page.contains("oops"));
}

#[test]
fn the_files_for_ci_have_both_the_error_and_the_rest_and_no_baseline_is_written() {
    let project = one_broken();
    project
        .shell("avrct check s.toml --junit j --sarif s --baseline b --update-baseline")
        .expect(2)
        .says(&["cannot update b"]);
    assert!(
        ["<testsuite name=\"s/good\"", "<testcase name=\"s/broken\"", "<error "]
            .iter()
            .all(|part| project.read("j").contains(part))
    );
    assert!(project.read("s").contains("\"executionSuccessful\": false") && !project.path("b").exists());
}

#[test]
fn a_fault_or_a_broken_scenario_hides_no_other_and_a_shared_error_is_told_once() {
    let project = project(
        "step = [{ call = \"empty()\" }]\nvariant = [{ name = \"a\", step.empty.call = \"poke(0xf000)\" }, { name = \"b\" }]",
    );
    project.write("t.toml", project.read("s.toml").replace("f.c", "absent.c"));
    let results = project.shell("avrct run s.toml t.toml --json").expect(3).json();
    assert_eq!((items(&results["scenarios"]).len(), &results["scenarios"][0]["variant"]), (1, &json!("b")));
    let [fault, missing] = items(&results["errors"]) else { panic!("{results}") };
    assert!(fault["message"].as_str().unwrap().contains("s/a") && missing["variants"].is_null(), "{results}");
}
