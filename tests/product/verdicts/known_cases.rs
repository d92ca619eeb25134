//! Every row of the tables in `cases/`, on both cores, with each witness replayed.

use crate::support::{DEVICES, Project, items, replay_witness, repository, succeed};

const NEED_THE_SOLVER: [&str; 3] = ["store_near_return_address", "cancelled_by_xor", "secret_page_register"];

fn check_table(name: &str) {
    let project = Project::new(&[]);
    let source = repository(&format!("tests/product/verdicts/cases/{name}.S"));
    let table = std::fs::read_to_string(source.with_extension("tsv")).unwrap();
    for (column, device) in (1..).zip(DEVICES) {
        succeed(
            project.command("avr-gcc").args([&format!("-mmcu={device}"), "-o", "cases.elf"]).arg(&source),
        );
        let rows = table.lines().skip(1).map(|row| row.split('\t').collect::<Vec<_>>());
        for row in rows.filter(|row| row[column] != "-") {
            let call = format!("{}(out[16], secret[16], public[16])", row[0]);
            let ended = project.avrct(&["check", "cases.elf", "--json", "--call", &call]);
            let (step, context) = (ended.step(0), format!("{} on {device}", row[0]));
            let verdict = step["verdict"].as_str().unwrap();
            assert!(row[column] == verdict, "{context}: {step:#}");
            // The rules of taint must not let these pass on their own.
            if NEED_THE_SOLVER.contains(&row[0]) {
                let alone =
                    project.avrct(&["check", "cases.elf", "--json", "--call", &call, "--effort", "0"]);
                assert_eq!(alone.step(0)["verdict"], "unproven", "{context}");
            }
            assert_eq!(ended.status, i32::from(verdict != "constant-time"), "{context}");

            let findings = items(&step["findings"]);
            assert_eq!(
                findings.first().map_or("none", |finding| finding["kind"].as_str().unwrap()),
                row[3],
                "{context}"
            );
            assert_eq!(
                findings.iter().any(|finding| finding["timing"] == "varies"),
                verdict == "leak",
                "{context}"
            );
            assert!(findings.iter().all(|finding| finding["secrets"][0] == "secret"), "{context}");
            if verdict == "leak" {
                let [first, second] = [0, 1].map(|side| &step["witness"][side]["set"]);
                assert!(first["public"].is_string() && first["public"] == second["public"], "{context}");
                replay_witness(&project, &["cases.elf", "--call", &call], 0, &step["witness"]);
            }
        }
    }
}

#[test]
fn basic_cases() {
    check_table("cases");
}

#[test]
fn traps_and_idioms() {
    check_table("more");
}
