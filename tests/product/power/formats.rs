//! What `tvla` writes for CI: SARIF, JUnit and the page.

use serde_json::Value;

use super::{SHARED, avrct, project};
use crate::support::items;

const COMMAND: &str = "tvla s.toml --runs 1000 --sarif s.sarif --junit s.xml -o page";

#[test]
fn every_format_has_the_finding_and_says_that_the_model_is_not_calibrated() {
    let scenario = SHARED.replace("\" }]", "\", name = \"<b>&\\u001b[31m\" }]");
    let project = project("ld r18, Z; ldd r20, Z+1", &scenario);
    let ended = avrct(&project, COMMAND).expect(1).says(&["error[bus]", "FAILED", "page/index.html"]);
    assert!(!ended.stdout.contains('\x1b'));
    serde_json::from_str::<serde_sarif::sarif::Sarif>(&project.read("s.sarif")).unwrap();
    let run = serde_json::from_str::<Value>(&project.read("s.sarif")).unwrap()["runs"][0].take();
    let [result] = items(&run["results"]) else { panic!("{run}") };
    assert_eq!(run["tool"]["driver"]["rules"][result["ruleIndex"].as_u64().unwrap() as usize]["id"], "bus");
    assert!(
        result["ruleId"] == "bus" && result["locations"][0]["physicalLocation"]["region"]["startLine"] == 6
    );
    let junit = project.read("s.xml");
    let junit = roxmltree::Document::parse(&junit).unwrap();
    assert!(
        junit
            .descendants()
            .find(|node| node.has_tag_name("failure"))
            .unwrap()
            .text()
            .unwrap()
            .contains("f.S:6")
    );
    let page = project.read("page/index.html");
    assert!(page.matches("<svg").count() == 4 && page.contains("f.S:6") && !page.contains("<b>&"));
    roxmltree::Document::parse(&project.read("page/1-power.svg")).unwrap();

    let is_honest = |text: &str| text.contains("not calibrated") && !text.contains("proved");
    let files = ["s.sarif", "s.xml", "page/index.html", "page/index.md"];
    assert!(files.iter().all(|name| is_honest(&project.read(name))));
    project.edit("f.S", "ldd", "ld r0, X\nldd");
    let passed = "none found, in this model, with 1,000 traces";
    assert!(is_honest(&avrct(&project, COMMAND).expect(0).says(&[passed]).stdout));
    assert!(files.map(|name| project.read(name)).iter().all(|text| is_honest(text) && text.contains(passed)));
    assert!(is_honest(&avrct(&project, "tvla s.toml --json").stdout));
}

#[test]
fn the_files_tell_of_an_error_and_replace_nothing_else() {
    let project = project("ld r18, Z", SHARED);
    avrct(&project, &format!("{COMMAND} --step g")).expect(2);
    assert!(project.read("s.xml").contains("has no step") && project.read("s.sarif").contains("has no step"));
    avrct(&project, "tvla s.toml --junit s.toml").expect(2).says(&["would be overwritten"]);
    let ended = avrct(&project, "tvla s.toml --sarif -").expect(0);
    assert!(serde_json::from_str::<Value>(&ended.stdout).is_ok() && ended.stderr.contains("PASSED"));
}

#[test]
fn a_wrong_output_under_tvla_comes_with_a_command_that_replays_it() {
    let data = "data = { x = { secret = true, shares = 2 }, y.value = 0 }";
    let step = "step = [{ call = \"f(&x, &y)\", agree = [\"y\"], expect = { y = 1 } }]";
    let variants = "variant = [{ name = \"a\" }, { name = \"b\", build.defines.Y = 2 }]";
    let body = "ld r18, Z; #ifndef Y; #define Y 1; #endif; ldi r20, Y; st X, r20";
    let project = project(body, &format!("{data}\n{step}\n{variants}"));
    let report = avrct(&project, "tvla s.toml --runs 32 --json").expect(1).json();
    let mismatches = items(&report["scenarios"][1]["steps"][0]["mismatches"]);
    assert_eq!(mismatches.len(), 2);
    for mismatch in mismatches {
        project.shell(mismatch["replay"].as_str().unwrap()).expect(1).says(&["is 02, and should be 01"]);
    }
}
