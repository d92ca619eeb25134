//! SARIF and JUnit.

use serde_json::{Value, json};

use super::compiled::{LEAKY, LEAKY_KEYS};
use crate::support::{Project, ended, items};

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
    project.avrct(&[&["check", "ci"], &FILES[..]].concat()).expect(1);
    let moved = sarif_run(&project, "out/leaks.sarif")["results"][0].take();
    assert_eq!(moved["partialFingerprints"], result["partialFingerprints"]);
}

#[test]
fn sarif_leaves_out_what_the_baseline_tolerates_and_blames_the_tool_for_no_failed_gate() {
    let project = repository();
    project.shell("avrct check ci --baseline b.json --update-baseline").expect(0);
    project.edit("my src/leak.c", "    sink = other[0];", "    if (other[0] == 7) { sink = 1; sink = 2; }");
    project.avrct(&[&["check", "ci", "--baseline", "b.json"], &FILES[..]].concat()).expect(1);
    let run = sarif_run(&project, "out/leaks.sarif");
    let [new] = items(&run["results"]) else { panic!("{run}") };
    assert!(new["message"]["text"].as_str().unwrap().contains("`other`") && new["suppressions"].is_null());
    let notifications = items(&run["invocations"][0]["toolExecutionNotifications"]);
    assert!(!notifications.is_empty() && notifications.iter().all(|one| one["level"] == "warning"));
    assert_eq!(run["invocations"][0]["executionSuccessful"], true);
}

/// Holds a file to what `junit-10.xsd` of Jenkins' xUnit plugin allows, and gives the body of its one problem.
fn junit_problem(text: &str) -> String {
    let document = roxmltree::Document::parse(text).unwrap();
    for node in document.descendants().filter(roxmltree::Node::is_element) {
        let (attributes, children) = match node.tag_name().name() {
            "testsuites" => ("name time tests failures errors", "testsuite"),
            "testsuite" => ("name time tests failures errors skipped", "properties testcase system-out"),
            "properties" => ("", "property"),
            "property" => ("name value", ""),
            "testcase" => ("name classname time", "failure error skipped system-out"),
            _ => ("type message", ""),
        };
        let is_among = |name, names: &str| names.split(' ').any(|known| known == name);
        assert!(node.attributes().all(|attribute| is_among(attribute.name(), attributes)), "{node:?}");
        assert!(node.children().all(|child| child.is_text() || is_among(child.tag_name().name(), children)));
    }
    let problem = document.descendants().find(|node| node.has_attribute("message"));
    problem.unwrap().text().unwrap().to_owned()
}

#[test]
fn junit_fits_jenkins_schema_and_has_each_message_in_the_body_that_gitlab_shows() {
    let project = repository();
    project.write("ci/s.toml", project.read("ci/s.toml") + "\nmax_cycles = 1");
    let junit = project.shell("avrct run ci --junit -").expect(1).stdout;
    assert!(junit_problem(&junit).contains("exceed `max_cycles`") && junit.contains(".stack_bytes\""));
    assert!(junit_problem(&project.shell("avrct run absent --junit -").expect(2).stdout).contains("absent"));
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
