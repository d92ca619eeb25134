//! `reports/` is what today's binary writes. `scripts/reports` runs this with UPDATE_FIGURES=1 to make it so.

mod figures;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use crate::support::figures::{can_compare, is_updating};
use crate::support::{Project, items, repository};
use figures::Figures;
use rayon::prelude::*;

/// The one scenario whose report is also kept as HTML, which says what the Markdown says.
const HTML_SAMPLE: &str = "rlwe-ia";

/// The version of clang that made the reports, as in `22.1.8`.
fn recorded_version() -> String {
    let index = fs::read_to_string(repository("reports/README.md")).unwrap();
    index.lines().find_map(|line| line.strip_prefix("Compiler: clang ")).unwrap().to_owned()
}

/// Each built-in scenario's name and description.
fn scenarios() -> Vec<(String, String)> {
    let listed = Project::new(&[]).avrct(&["list", "--json"]).expect(0).json();
    let text = |value: &serde_json::Value| value.as_str().unwrap().to_owned();
    items(&listed["scenarios"])
        .iter()
        .map(|scenario| (text(&scenario["name"]), text(&scenario["description"])))
        .collect()
}

/// The files of a folder by name, if there is such a folder.
fn files(folder: &Path) -> BTreeMap<String, String> {
    let entries = folder.read_dir().into_iter().flatten().map(Result::unwrap);
    entries
        .map(|entry| (entry.file_name().into_string().unwrap(), fs::read_to_string(entry.path()).unwrap()))
        .collect()
}

/// Checks or rewrites the reports of one architecture's scenarios, and the page that `template` makes of them.
fn keep_current(is_cortex_m: bool, page: &str, template: &str) {
    let names: Vec<_> = scenarios()
        .into_iter()
        .map(|(name, _)| name)
        .filter(|name| name.starts_with("m4-") == is_cortex_m)
        .collect();
    let mut figures = Figures::default();
    let project = Project::new(&[]);
    let reports: Vec<_> = names
        .par_iter()
        .map(|name| project.avrct(&["report", name, "-o", name, "--json"]).expect(0).json())
        .collect();
    reports.iter().for_each(|report| figures.add(report));

    let version = figures.clang_version();
    if !is_updating() && !can_compare(&format!("reports/{page}"), &recorded_version(), &version) {
        return;
    }
    let mut expected = vec![(page.to_owned(), figures.fill(&template.replace("{clang}", &version)))];
    for name in &names {
        let (mut written, folder) = (files(&project.path(name)), repository("reports").join(name));
        written.retain(|file, _| file != "index.html" || name == HTML_SAMPLE);
        if is_updating() {
            _ = fs::remove_dir_all(&folder);
        } else {
            assert!(written.keys().eq(files(&folder).keys()), "reports/{name} is stale; run scripts/reports");
        }
        expected.extend(written.into_iter().map(|(file, text)| (format!("{name}/{file}"), text)));
    }
    for (name, text) in expected {
        let path = repository("reports").join(&name);
        assert!(
            !text.contains(env!("CARGO_MANIFEST_DIR")) && !text.contains("built-in-"),
            "{name} has a local path"
        );
        if is_updating() {
            avrct_analyzer::base::files::write(&path, text.as_bytes()).unwrap();
        } else {
            assert_current(&name, &fs::read_to_string(path).unwrap(), &text, &version);
        }
    }
}

#[track_caller]
fn assert_current(name: &str, stored: &str, today: &str, version: &str) {
    let today = today.replace(&format!("clang {version}"), &format!("clang {}", recorded_version()));
    let difference = stored.lines().zip(today.lines()).find(|(old, new)| old != new);
    assert!(stored == today, "reports/{name} is stale; run scripts/reports\n{difference:#?}");
}

#[test]
fn the_avr_reports_are_current() {
    let rows = scenarios()
        .into_iter()
        .map(|(name, description)| format!("| [`{name}`]({name}/index.md) | {description} |\n"));
    keep_current(
        false,
        "README.md",
        &include_str!("avr.md").replace("{scenarios}\n", &rows.collect::<String>()),
    );
}

#[cfg(feature = "cortex-m")]
#[test]
fn the_cortex_m_reports_are_current() {
    keep_current(true, "cortex-m.md", include_str!("cortex-m.md"));
    for (name, text) in files(&repository("reports/m4-rlwe-ia")) {
        assert!(text.contains("estimate"), "{name} does not say that its cycles are an estimate");
    }
}

#[test]
fn no_report_outlives_its_scenario() {
    let names: Vec<_> = scenarios().into_iter().map(|(name, _)| name).collect();
    for entry in repository("reports").read_dir().into_iter().flatten().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        assert!(!entry.path().is_dir() || names.contains(&name), "remove reports/{name}");
    }
}
