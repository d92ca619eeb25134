//! The rules and results of `tvla`.

use std::collections::HashMap;
use std::path::Path;

use avrct_analyzer::base::{Location, files};
use avrct_analyzer::model::Report;
use avrct_analyzer::model::power::{Term, UNCALIBRATED};
use serde_json::{Value, json};

use super::{RULES, location, message};
use crate::render::power::{headline, help, outcome, remarks, remedy, tests};
use crate::render::shown_location;

/// One for each term, if the report has a leakage test.
pub fn rules(report: &Report) -> impl Iterator<Item = Value> {
    tests(report).take(1).flat_map(|_| Term::ALL).map(|term| {
        let summary = format!("A secret shows in the power, through the term `{term}`");
        json!({ "id": term, "shortDescription": { "text": summary },
                "fullDescription": { "text": format!("{summary}. {UNCALIBRATED}.") },
                "help": { "text": format!("To fix it: {}.", remedy(term)) },
                "properties": { "tags": ["security", "power", "CWE-1300"] } })
    })
}

pub fn notes(report: &Report) -> impl Iterator<Item = String> {
    tests(report).map(|(scenario, step, test)| {
        format!("{}, {}: {}. {UNCALIBRATED}.", scenario.title(), step.name, outcome(test))
    })
}

pub fn results(report: &Report) -> Vec<Value> {
    let (mut results, mut occurrences) = (Vec::new(), HashMap::<_, u32>::new());
    for (scenario, step, test) in tests(report) {
        for finding in &test.findings {
            let (moment, blamed) = (&finding.moment, finding.moment.blamed());
            // It has no line or address, so that an alert outlives edits elsewhere.
            let source = blamed.source_line().map(|line| line.trim().to_owned());
            let identity = json!([
                scenario.title(),
                step.name,
                finding.term,
                finding.with.is_some(),
                blamed.function,
                source
            ]);
            let hash = hex::encode(&files::digest([identity.to_string()])[..12]);
            let occurrence = occurrences.entry(hash.clone()).and_modify(|count| *count += 1).or_insert(1);
            let text = format!(
                "In {}, step {}: {}; {}. Help: {}. {UNCALIBRATED}.",
                scenario.title(),
                step.name,
                headline(finding),
                remarks(finding, shown_location).collect::<Vec<_>>().join("; "),
                help(finding),
            );
            let in_scenario = || {
                let path = Some(files::absolute(Path::new(&scenario.invocation[0])));
                Location { path, line: Some(1), ..blamed.clone() }
            };
            let chain = std::iter::once(&moment.place.location).chain(&moment.callers);
            results.push(json!({
                "ruleId": finding.term,
                "ruleIndex": RULES.len() + finding.term as usize,
                "level": "error",
                "message": message(&text),
                "locations": [if blamed.path.is_some() { location(blamed) } else { location(&in_scenario()) }],
                "stacks": [{ "frames": chain.map(|frame| json!({ "location": location(frame) })).collect::<Vec<_>>() }],
                "partialFingerprints": { "avrctFinding/v1": format!("{hash}:{occurrence}") },
                "properties": { "t": finding.t, "pc": moment.place.pc, "instruction": moment.instruction },
            }));
        }
    }
    results
}
