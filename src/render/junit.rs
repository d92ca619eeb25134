//! JUnit XML: a suite for each variant, and a case for each step.

use avrct_analyzer::report::{Report, ScenarioReport, StepReport};
use quick_junit::{NonSuccessKind, SerializeError, TestCase, TestCaseStatus, TestSuite};

pub fn junit(report: &Report) -> Result<String, SerializeError> {
    let mut document = quick_junit::Report::new("avrct");
    for scenario in &report.scenarios {
        let mut suite = TestSuite::new(scenario.title());
        suite.add_property(("device", scenario.device.as_str()));
        suite.add_properties(scenario.estimate.map(|estimate| ("estimate", estimate)));
        suite.add_test_cases(scenario.steps.iter().map(|step| case(scenario, step)));
        document.add_test_suite(suite);
    }
    if let Some(error) = &report.error {
        let mut status = TestCaseStatus::non_success(NonSuccessKind::Error);
        status.set_message(&error.message);
        let mut suite = TestSuite::new("avrct");
        suite.add_test_case(TestCase::new("avrct", status));
        document.add_test_suite(suite);
    }
    document.to_string()
}

fn case(scenario: &ScenarioReport, step: &StepReport) -> TestCase {
    let mut status = TestCaseStatus::success();
    if !step.passed {
        let failures: Vec<_> = step.failures.iter().map(|failure| failure.message.as_str()).collect();
        let findings =
            step.analysis.iter().flat_map(|analysis| &analysis.findings).filter(|finding| finding.fails);
        let witness = step.analysis.iter().flat_map(|analysis| analysis.witness.iter().flatten());
        let details = findings
            .map(super::diagnostics::finding)
            .chain(witness.map(|side| super::replay_command(scenario, side)));
        status = TestCaseStatus::non_success(NonSuccessKind::Failure);
        status.set_message(failures.join("; ")).set_description(details.collect::<Vec<_>>().join("\n"));
    }
    let mut case = TestCase::new(&step.name, status);
    case.set_classname(scenario.title());
    case.add_property(("max_cycles", step.cycles.max.to_string().as_str()));
    case.add_property(("stack_bytes", step.stack_bytes.to_string().as_str()));
    if let Some(analysis) = &step.analysis {
        case.add_property(("verdict", analysis.verdict.to_string().as_str()));
    }
    case
}
