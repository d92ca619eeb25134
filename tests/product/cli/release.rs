//! What release 0.1.0 read and wrote still opens, and gives the same answers.

use std::mem::discriminant;

use serde_json::Value;

use crate::support::{Project, items, repository};

/// Fields whose wording or value a release may change. They must stay, and keep their type.
const FREE: [&str; 11] = [
    "assumptions",
    "caveats",
    "warnings",
    "failures",
    "message",
    "detail",
    "help",
    "estimate",
    // Another search may find another pair.
    "set",
    "secrets_tried",
    // It depends on the features of the build.
    "available",
];

fn stored() -> Project {
    let project = Project::new(&[]);
    for file in repository("tests/product/cli/release-0.1.0").read_dir().unwrap().map(Result::unwrap) {
        project.write(file.file_name().to_str().unwrap(), std::fs::read(file.path()).unwrap());
    }
    project
}

/// Adds the path of each part of `old` that `new` lacks or has changed.
fn compare(old: &Value, new: &Value, path: &str, changes: &mut Vec<String>) {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => {
            for (key, old) in old {
                let path = format!("{path}.{key}");
                match new.get(key) {
                    Some(new) if FREE.contains(&&**key) && discriminant(old) == discriminant(new) => {}
                    // A trace may be packed differently, and another witness has other cycles.
                    Some(Value::Number(_))
                        if path.ends_with(".trace[0].bytes") || path.contains(".witness") => {}
                    Some(new) => compare(old, new, &path, changes),
                    None => changes.push(format!("{path} is gone")),
                }
            }
        }
        // There may be more built-in scenarios and devices, and they may be described anew.
        (Value::Array(old), Value::Array(new)) if path.starts_with("list[0].") => {
            for old in old {
                let mut namesake = new
                    .iter()
                    .find(|new| new.get("name").unwrap_or(new) == old.get("name").unwrap_or(old))
                    .cloned()
                    .unwrap_or_default();
                if namesake["description"].is_string() {
                    namesake["description"] = old["description"].clone();
                }
                compare(old, &namesake, path, changes);
            }
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            for (index, (old, new)) in old.iter().zip(new).enumerate() {
                compare(old, new, &format!("{path}[{index}]"), changes);
            }
        }
        _ if old == new => {}
        _ => changes.push(format!("{path} was {old}, and is {new}")),
    }
}

#[test]
fn every_command_gives_the_releases_status_and_json_fields() {
    let (project, mut changes) = (stored(), Vec::new());
    for line in project.read("answers.jsonl").lines() {
        let answer: Value = serde_json::from_str(line).unwrap();
        let arguments = answer["arguments"].as_str().unwrap();
        let ended = project
            .shell(&format!("avrct {arguments} --json"))
            .expect(answer["status"].as_i64().unwrap() as i32);
        let output = serde_json::Deserializer::from_str(&ended.stdout)
            .into_iter::<Value>()
            .map(Result::unwrap)
            .collect();
        compare(&answer["output"], &output, arguments, &mut changes);
    }
    assert!(changes.is_empty(), "{}", changes.join("\n"));
}

#[test]
fn the_sources_build_with_todays_header_and_release_the_same() {
    let results = stored().shell("avrct check stored.toml --json").expect(1).json();
    let [image, source] = items(&results["scenarios"]) else { panic!() };
    let answers = |variant: &Value| -> Vec<String> {
        let answer = |step: &Value| {
            let released: Vec<_> =
                items(&step["released"]).iter().map(|one| [&one["reason"], &one["bits"]]).collect();
            format!("{} {} {released:?}", step["verdict"], step["return"])
        };
        items(&variant["steps"]).iter().map(answer).collect()
    };
    assert_eq!((answers(source), &source["passed"]), (answers(image), &true.into()));
}

#[test]
fn the_baseline_still_catches_a_change_and_takes_an_update() {
    let project = stored();
    let check = "avrct check stored.toml --variant image --baseline baseline.json";
    project.shell(&format!("{check} --set tag=74616721")).expect(1).says(&["more than the baseline's 14"]);
    let steps = || serde_json::from_str::<Value>(&project.read("baseline.json")).unwrap()["steps"].take();
    let (old, mut changes) = (steps(), Vec::new());
    project.shell(&format!("{check} --update-baseline")).expect(0);
    compare(&old, &steps(), "steps", &mut changes);
    assert!(changes.is_empty(), "{}", changes.join("\n"));
}
