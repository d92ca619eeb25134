//! JUnit XML: a suite for each variant, and a case for each step. It fits `junit-10.xsd` of Jenkins' xUnit
//! plugin, which allows properties only in a suite.

use std::io;

use avrct_analyzer::model::{ErrorReport, Report, ScenarioReport, StepReport};
use quick_xml::events::BytesText;

use super::printable;

type Writer = quick_xml::Writer<Vec<u8>>;

pub fn junit(report: &Report) -> String {
    let mut xml = Writer::new_with_indent(Vec::new(), b' ', 4);
    let steps = report.scenarios.iter().flat_map(|scenario| &scenario.steps);
    element(&mut xml, "testsuites", &totals("avrct", steps, report.errors.len()), |xml| {
        report.scenarios.iter().try_for_each(|scenario| suite(xml, scenario))?;
        report.errors.iter().try_for_each(|error| error_suite(xml, error))
    })
    .expect("writing to memory cannot fail");
    format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n{}\n", String::from_utf8_lossy(xml.get_ref()))
}

fn totals<'a>(
    name: &str,
    steps: impl Iterator<Item = &'a StepReport> + Clone,
    errors: usize,
) -> [(&'static str, String); 4] {
    [
        ("name", printable(name)),
        ("tests", (steps.clone().count() + errors).to_string()),
        ("failures", steps.filter(|step| !step.passed).count().to_string()),
        ("errors", errors.to_string()),
    ]
}

fn suite(xml: &mut Writer, scenario: &ScenarioReport) -> io::Result<()> {
    element(xml, "testsuite", &totals(&scenario.title(), scenario.steps.iter(), 0), |xml| {
        element(xml, "properties", &[], |xml| {
            properties(scenario).try_for_each(|(name, value)| {
                let attributes = [("name", &*printable(&name)), ("value", &value)];
                xml.create_element("property").with_attributes(attributes).write_empty().map(drop)
            })
        })?;
        scenario.steps.iter().try_for_each(|step| {
            let failure = (!step.passed).then(|| failure(scenario, step));
            case(xml, &scenario.title(), &step.name, failure)
        })
    })
}

fn properties(scenario: &ScenarioReport) -> impl Iterator<Item = (String, String)> {
    let of_steps =
        scenario.steps.iter().flat_map(|step| {
            [("max_cycles", step.cycles.max.to_string()), ("stack_bytes", step.stack_bytes.to_string())]
                .into_iter()
                .chain(step.analysis.as_ref().map(|analysis| ("verdict", analysis.verdict.to_string())))
                .chain(step.power.iter().flat_map(|test| {
                    [("power", super::power::outcome(test)), ("caveat", test.caveat.into())]
                }))
                .map(|(key, value)| (format!("{}.{key}", step.name), value))
        });
    let estimate = scenario.estimate.map(|estimate| ("estimate".into(), estimate.into()));
    [("device".into(), scenario.device.clone())].into_iter().chain(estimate).chain(of_steps)
}

/// A `failure` or `error` element. GitLab shows only its body, so that starts with the message.
struct Problem {
    tag: &'static str,
    message: String,
    body: String,
}

fn failure(scenario: &ScenarioReport, step: &StepReport) -> Problem {
    let messages: Vec<_> = step.failures.iter().map(|failure| printable(&failure.message)).collect();
    let findings =
        step.analysis.iter().flat_map(|analysis| &analysis.findings).filter(|finding| finding.fails);
    let witness = step.analysis.iter().flat_map(|analysis| analysis.witness.iter().flatten());
    let details = super::diagnostics::findings(findings)
        .into_iter()
        .chain(
            step.power
                .iter()
                .flat_map(|test| [super::power::findings(test), vec![test.caveat.into()]].concat()),
        )
        .map(|text| anstream::adapter::strip_str(&text).to_string())
        .chain(super::runs::mismatches(step).lines().map(printable).collect::<Vec<_>>())
        .chain(witness.map(|side| super::replay_command(scenario, side)));
    let body = messages.iter().cloned().chain(details).collect::<Vec<_>>().join("\n");
    Problem { tag: "failure", message: messages.join("; "), body }
}

fn error_suite(xml: &mut Writer, error: &ErrorReport) -> io::Result<()> {
    element(xml, "testsuite", &totals("avrct", [].iter(), 1), |xml| {
        let problem =
            Problem { tag: "error", message: printable(&error.message), body: error.message.clone() };
        let name = if error.variants.is_empty() { "avrct".into() } else { error.variants.join(", ") };
        case(xml, "avrct", &name, Some(problem))
    })
}

fn case(xml: &mut Writer, class: &str, name: &str, problem: Option<Problem>) -> io::Result<()> {
    let names = [("name", &*printable(name)), ("classname", &printable(class))];
    let case = xml.create_element("testcase").with_attributes(names);
    let Some(Problem { tag, message, body }) = problem else { return case.write_empty().map(drop) };
    let body = body.lines().map(printable).collect::<Vec<_>>().join("\n");
    let write = |xml: &mut Writer| {
        let problem = xml.create_element(tag).with_attribute(("message", &*message));
        problem.write_text_content(BytesText::new(&body)).map(drop)
    };
    case.write_inner_content(write).map(drop)
}

fn element(
    xml: &mut Writer,
    tag: &str,
    attributes: &[(&str, String)],
    fill: impl FnOnce(&mut Writer) -> io::Result<()>,
) -> io::Result<()> {
    let attributes = attributes.iter().map(|(key, value)| (*key, value.as_str()));
    xml.create_element(tag).with_attributes(attributes).write_inner_content(fill).map(drop)
}
