//! SARIF and JUnit.

use serde_json::{Value, json};

use crate::compiled::{LEAKY, LEAKY_KEYS};
use crate::support::{Project, ended};

const FILES: [&str; 4] = ["--sarif", "out/leaks.sarif", "--junit", "out/leaks.xml"];
const AWKWARD_NAME: &str = "<b> & \"{0}\" [x](1)";

fn repository() -> Project {
    let scenario = format!(
        "device = \"atxmega128a1\"\nbuild.sources = [\"../my src/leak.c\"]{LEAKY_KEYS}name = '{AWKWARD_NAME}'"
    );
    Project::new(&[("my src/leak.c", LEAKY), ("ci/s.toml", &scenario), (".git/HEAD", "")])
}

/// Reads the file as a strict typed model of the SARIF 2.1.0 schema does, and gives its run.
fn sarif_run(project: &Project, path: &str) -> Value {
    let text = project.read(path);
    let (mut value, typed): (Value, serde_sarif::sarif::Sarif) =
        (serde_json::from_str(&text).unwrap(), serde_json::from_str(&text).unwrap());
    assert_eq!(serde_json::to_value(typed).unwrap(), value, "the file has properties that the schema lacks");
    assert_eq!(value["version"], "2.1.0");
    value["runs"][0].take()
}

#[test]
fn sarif_places_a_finding_on_its_line_from_the_repository_root() {
    let project = repository();
    ended(project.command("avrct").current_dir(project.path("ci")).args(["check", "s.toml"]).args(FILES))
        .expect(1);
    let run = sarif_run(&project, "ci/out/leaks.sarif");
    let result = &run["results"][0];
    assert_eq!(
        result["locations"][0]["physicalLocation"],
        json!({ "artifactLocation": { "uri": "my%20src/leak.c" }, "region": { "startLine": 5 } })
    );
    assert_eq!(
        (&result["level"], &run["tool"]["driver"]["rules"][0]["id"]),
        (&json!("error"), &result["ruleId"])
    );
    assert!(result["message"]["text"].as_str().unwrap().contains(r#"<b> & "{{0}}" \[x\](1)"#));

    project.edit("my src/leak.c", "volatile", "\n\nvolatile");
    project
        .avrct(&[&["check", "ci", "--baseline", "b.json", "--update-baseline"], &FILES[..]].concat())
        .expect(0);
    let moved = sarif_run(&project, "out/leaks.sarif")["results"][0].take();
    assert_eq!(
        (&moved["partialFingerprints"], &moved["suppressions"][0]["kind"]),
        (&result["partialFingerprints"], &json!("external"))
    );
}

#[test]
fn junit_has_a_case_for_each_step() {
    let project = repository();
    project.write("ci/s.toml", project.read("ci/s.toml") + "\n[[step]]\ncall = \"main()\"");
    project.avrct(&[&["check", "ci/s.toml"], &FILES[..]].concat()).expect(1);
    let text = project.read("out/leaks.xml");
    let document = roxmltree::Document::parse(&text).unwrap();
    assert_eq!(
        ["tests", "failures"].map(|name| document.root_element().attribute(name).unwrap()),
        ["2", "1"]
    );
    let failure = document.descendants().find(|node| node.has_tag_name("failure")).unwrap();
    assert_eq!(failure.parent().unwrap().attribute("name"), Some(AWKWARD_NAME));
    assert!(
        ["leak.c:5", "avrct run"].iter().all(|phrase| failure.text().unwrap().contains(phrase))
            && !text.contains("[1m"),
        "{text}"
    );
}

#[test]
fn a_command_that_stops_replaces_the_files_of_an_earlier_run() {
    let project = repository();
    let run = || project.avrct(&[&["check", "ci/s.toml"], &FILES[..]].concat());
    run().expect(1);
    project.edit("ci/s.toml", "outer(", "outre(");
    run().expect(2);
    assert_eq!(sarif_run(&project, "out/leaks.sarif")["invocations"][0]["executionSuccessful"], false);
    assert!(project.read("out/leaks.xml").contains("errors=\"1\""));
}
