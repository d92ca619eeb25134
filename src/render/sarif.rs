//! SARIF 2.1.0, for code-scanning pages.

use std::collections::HashMap;
use std::path::{Component, Path};

use avrct_analyzer::base::text::thousands;
use avrct_analyzer::base::{Location, files};
use avrct_analyzer::check::baseline::Fingerprint;
use avrct_analyzer::model::{Finding, Kind, Report, ScenarioReport, StepReport, Timing};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde_json::{Value, json};

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

const RULES: [(Kind, &str, &str); 4] = [
    (
        Kind::Branch,
        "A secret decides a branch",
        "Select with a mask, balance the arms, or release the decision.",
    ),
    (
        Kind::Address,
        "A secret decides an address",
        "Keep the access within one memory, or scan the whole table.",
    ),
    (
        Kind::Latency,
        "A secret decides how long the hardware takes",
        "Divide only public values, and give the hardware public settings only.",
    ),
    (
        Kind::Residue,
        "A secret is left on the stack",
        "Wipe it through a volatile pointer before the function returns.",
    ),
];

pub fn sarif(report: &Report) -> String {
    let rules = RULES.map(|(kind, summary, help)| {
        let tags = if kind == Kind::Residue { ["security", "residue", "CWE-226"] } else { ["security", "timing", "CWE-208"] };
        json!({ "id": kind, "shortDescription": { "text": summary }, "fullDescription": { "text": format!("{summary}.") },
                "help": { "text": help }, "properties": { "tags": tags } })
    });
    let mut occurrences = HashMap::new();
    let mut results = Vec::new();
    // An `error` means that the tool itself failed, so a gate that fails is a warning.
    let notify = |level, text: &str| json!({ "level": level, "message": message(text) });
    let mut notifications: Vec<_> =
        report.errors.iter().map(|error| notify("error", &error.message)).collect();
    for (scenario, step) in
        report.scenarios.iter().flat_map(|scenario| scenario.steps.iter().map(move |step| (scenario, step)))
    {
        for finding in step.analysis.iter().flat_map(|analysis| &analysis.findings) {
            let identity = super::json(&(scenario.title(), &step.name, Fingerprint::of(finding)));
            let hash = hex::encode(&files::digest([identity])[..12]);
            let occurrence: &mut u32 = occurrences.entry(hash.clone()).or_default();
            *occurrence += 1;
            // GitHub ignores `suppressions`, and would open an alert for a finding in the baseline.
            if !finding.tolerated {
                results.push(result(scenario, step, finding, &format!("{hash}:{occurrence}")));
            }
        }
        notifications.extend(step.failures.iter().map(|failure| {
            notify("warning", &format!("{}, {}: {}", scenario.title(), step.name, failure.message))
        }));
    }
    notifications.extend(super::estimate(&report.scenarios).map(|estimate| notify("note", estimate)));
    super::json(&json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": { "name": "avrct", "version": env!("CARGO_PKG_VERSION"), "rules": rules } },
            "invocations": [{ "executionSuccessful": report.error.is_none(), "toolExecutionNotifications": notifications }],
            "results": results,
        }],
    }))
}

/// Braces would be placeholders and brackets would be links, so users' text has them escaped.
fn message(text: &str) -> Value {
    json!({ "text": super::printable(text).replace('{', "{{").replace('}', "}}").replace('[', "\\[").replace(']', "\\]") })
}

fn result(scenario: &ScenarioReport, step: &StepReport, finding: &Finding, fingerprint: &str) -> Value {
    let mut text =
        format!("In {}, step {}: {}; {}.", scenario.title(), step.name, finding.headline(), finding.detail);
    if let Some([first, second]) = &finding.witness {
        text += &format!(
            " Two secrets take {} and {} cycles.",
            thousands(first.cycles),
            thousands(second.cycles)
        );
        text.extend(scenario.estimate.map(|estimate| format!(" {estimate}.")));
    }
    text.extend(finding.help.iter().map(|help| format!(" Help: {help}.")));
    // Pages drop a result that has no file, so one with no source line goes to the scenario.
    let chain = || std::iter::once(&finding.place.location).chain(&finding.callers);
    let placed = std::iter::once(finding.blamed()).chain(chain()).find(|location| location.path.is_some());
    let fallback = Location {
        path: Some(files::absolute(Path::new(&scenario.invocation[0]))),
        line: Some(1),
        ..finding.blamed().clone()
    };
    json!({
        "ruleId": finding.kind,
        "ruleIndex": RULES.iter().position(|(kind, ..)| *kind == finding.kind),
        "level": match finding.timing {
            _ if finding.fails => "error",
            Timing::Uniform => "note",
            Timing::Varies | Timing::Unknown => "warning",
        },
        "message": message(&text),
        "locations": [location(placed.unwrap_or(&fallback))],
        "stacks": [{ "frames": chain().map(|frame| json!({ "location": location(frame) })).collect::<Vec<_>>() }],
        "partialFingerprints": { "avrctFinding/v1": fingerprint },
        "properties": { "timing": finding.timing, "pc": finding.place.pc, "instruction": finding.instruction },
    })
}

fn location(location: &Location) -> Value {
    let mut value = json!({ "logicalLocations": [{ "name": location.function, "kind": "function" }] });
    if let Some((path, line)) = location.path.as_ref().zip(location.line) {
        value["physicalLocation"] =
            json!({ "artifactLocation": { "uri": uri(path) }, "region": { "startLine": line } });
    }
    value
}

/// All but the unreserved characters of RFC 3986.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Pages place a file by its path from the root of the repository.
fn uri(path: &Path) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    let root = here.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(&here);
    let path = crate::builtin::project_path(path).or(path.strip_prefix(root).ok()).unwrap_or(path);
    let parts = path.components().filter(|part| *part != Component::RootDir);
    let parts = parts.map(|part| percent_encode(part.as_os_str().as_encoded_bytes(), RESERVED).to_string());
    let escaped = parts.collect::<Vec<_>>().join("/");
    if path.is_absolute() { format!("file:///{escaped}") } else { escaped }
}
