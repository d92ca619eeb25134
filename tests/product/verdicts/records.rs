//! Verdicts over vectors and sweeps: no run's proof stands for another's.

use super::{check, project};
use crate::support::{Project, replay_witness};

const KEYS: &str = "vectors = \"kat.rsp\"\ndata.key = { from = \"Key\", secret = true }\ndata.text.from = \"PT\"\n\
    [[step]]\ncall = \"f(&key, &text, len(text))\"\n";

/// The key's first byte decides the time where `condition` holds.
fn leaking_if(condition: &str, texts: &[&str]) -> Project {
    let source = format!(
        "volatile char sink;\nvoid f(char *key, char *text, unsigned n) {{ sink = *key; if (({condition}) && *key & 1) {{ sink = 1; sink = 2; sink = 3; }} }}"
    );
    let project = project("f.c", &source, KEYS);
    project
        .write("kat.rsp", texts.iter().map(|text| format!("Key = 02\nPT = {text}\n\n")).collect::<String>());
    project
}

#[test]
fn a_leak_that_one_length_or_one_record_reaches_is_found_and_replays() {
    let texts = ["00", "0000", "000000", "00000000", "0000000000", "000000000000", "07", "00"];
    for (condition, run) in [("n == 3", "3"), ("*text == 7", "7")] {
        let project = leaking_if(condition, &texts);
        assert_eq!(check(&project, &[]).expect(1).step(0)["verdict"], "leak", "{condition}");
        let alone = project.avrct(&["check", "s.toml", "--json", "--run", run]).expect(1).step(0);
        replay_witness(&project, &["s.toml"], 0, &alone["witness"]);
        let first = project.avrct(&["check", "s.toml", "--json", "--run", "1"]);
        assert_ne!(first.step(0)["covers"], "all", "{condition}");
    }
}

#[test]
fn a_proof_covers_all_only_if_no_other_length_or_record_could_leak() {
    for condition in ["n == 2", "*text == 7"] {
        let project = leaking_if(condition, &["00", "000000"]);
        project.write("s.toml", project.read("s.toml") + "covers = \"all\"");
        assert_ne!(check(&project, &[]).expect(1).step(0)["covers"], "all", "{condition}");
    }
    assert_eq!(check(&leaking_if("0", &["00", "000000"]), &[]).expect(0).step(0)["covers"], "all");
}

#[test]
fn a_leak_at_the_end_of_a_range_is_found() {
    let project = leaking_if("n == 64", &["00"]);
    project.edit(
        "s.toml",
        "len(text))\"\n",
        "n)\"\n[data.n]\ntype = \"u16\"\nsweep = { from = 0, to = 64, step = 8 }",
    );
    assert_eq!(check(&project, &[]).expect(1).step(0)["verdict"], "leak");
}

#[test]
fn the_report_opens_with_each_place_once() {
    let project = leaking_if("1", &["00"]);
    project
        .write("s.toml", project.read("s.toml") + "[[variant]]\nname = \"a\"\n[[variant]]\nname = \"<b>\"\n");
    let opening = |status| {
        project.shell("avrct report s.toml -o out").expect(status);
        project
            .read("out/index.html")
            .split_once("Verdicts</h2>")
            .unwrap()
            .0
            .split_once("Summary of the findings</h2>")
            .unwrap()
            .1
            .to_owned()
    };
    let summary = opening(1);
    assert!(
        summary.matches("f.c:2").count() == 1 && summary.contains("Fails. Reached in a, f; &lt;b&gt;, f"),
        "{summary}"
    );
    project.edit("f.c", "(1)", "(0)");
    assert!(opening(0).contains("No finding needs attention"));
}
