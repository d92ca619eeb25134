//! One baseline for several scenarios, and for several processes.

use serde_json::Value;

use super::compiled::{LEAKY, LEAKY_KEYS};
use crate::support::{Project, items};

const CHECK: &str = "avrct check --baseline b.json";

/// Each folder has an `avrct.toml` whose one step leaks, and is named after the folder.
fn namesakes(folders: &[&str]) -> Project {
    let project = Project::new(&[("leak.c", LEAKY)]);
    for folder in folders {
        let keys = format!(
            "device = \"atxmega128a1\"\nbuild.sources = [\"../leak.c\"]{LEAKY_KEYS}name = \"{folder}\""
        );
        project.write(&format!("{folder}/avrct.toml"), keys);
    }
    project
}

fn steps(project: &Project) -> Vec<String> {
    let baseline: Value = serde_json::from_str(&project.read("b.json")).unwrap();
    items(&baseline["steps"]).iter().map(|step| step["step"].as_str().unwrap().into()).collect()
}

#[test]
fn scenarios_of_one_name_keep_their_own_entries() {
    let project = namesakes(&["a", "b", "c"]);
    project
        .shell(&format!(
            "{CHECK} --update-baseline a; cd b; avrct check avrct.toml --baseline ../b.json --update-baseline"
        ))
        .expect(0);
    assert_eq!(steps(&project), ["a", "b"]);
    assert!(!project.shell(&format!("{CHECK} a b")).expect(0).stdout.contains("warning: "));
    project.shell(&format!("{CHECK} c")).expect(2).says(&["cannot tell them apart"]);

    project.edit("a/avrct.toml", "name = \"a\"", "name = \"b\"");
    project.shell(&format!("{CHECK} a b")).expect(1).says(&["`b` is not in the baseline"]);
    project.shell(&format!("{CHECK} a --update-baseline")).expect(0);
    assert_eq!(steps(&project), ["b", "b"]);
}

#[test]
fn a_scenario_that_has_moved_finds_its_entries_but_shares_them_with_no_other() {
    let project = namesakes(&["a"]);
    project
        .shell(&format!("{CHECK} --update-baseline a; cp -r a moved; {CHECK} moved"))
        .expect(0)
        .says(&["those of `a/avrct.toml`"]);
    project.shell(&format!("{CHECK} a moved")).expect(2).says(&["cannot tell them apart"]);
}

#[test]
fn entries_with_no_origin_survive_the_update_of_a_namesake() {
    let project = namesakes(&["a", "b"]);
    project.shell(&format!("{CHECK} --update-baseline a")).expect(0);
    project.edit("b.json", "\"origin\": \"a/avrct.toml\",", "");
    project
        .shell(&format!("{CHECK} --update-baseline b; {CHECK} a b; {CHECK} --update-baseline a"))
        .expect(0);
    assert_eq!(steps(&project), ["a", "b"]);
}

#[test]
fn calls_into_one_file_keep_each_others_entries() {
    let project = Project::new(&[("f.c", "char f(char *x) { return *x; }\nchar g(char *x) { return ~*x; }")]);
    for function in ["f", "g", "f"] {
        project
            .shell(&format!(
                "{CHECK} --update-baseline f.c --device atmega328p --call '{function}(secret[1])'"
            ))
            .expect(0);
    }
    assert_eq!(steps(&project), ["f", "g"]);
}

#[test]
fn parallel_updates_lose_nothing() {
    let folders = ["a", "b", "c", "d", "e", "f", "g", "h"];
    let project = namesakes(&folders);
    project.shell(&format!("for folder in ?; do {CHECK} --update-baseline $folder & done; wait")).expect(0);
    assert_eq!(steps(&project), folders);
}
