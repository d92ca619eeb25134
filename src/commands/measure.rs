//! `run`, `check`, `compare` and `report`.

use std::path::Path;

use avrct_analyzer::base::text::option_words;
use avrct_analyzer::check::baseline::{Baseline, Origin};
use avrct_analyzer::check::{Depth, evaluate_variants};
use avrct_analyzer::model::{Kind, Report, ScenarioReport};
use avrct_analyzer::plan::Options;
use avrct_analyzer::scenario::Scenario;
use avrct_analyzer::{Error, Result};
use rayon::prelude::*;

use super::Outcome;
use super::output::{Format, Output};
use super::select::{Selected, select};
use crate::cli::{Check, Compare, Measure, Publish};
use crate::progress::Progress;
use crate::render;

type Renderer = fn(&Report) -> String;

pub struct Request<'a> {
    depth: Depth,
    measure: &'a Measure,
    deny: &'a [Kind],
    sarif: Option<&'a Path>,
    baseline: Option<&'a Path>,
    update_baseline: bool,
    /// Where `report` writes.
    folder: Option<&'a Path>,
}

impl<'a> Request<'a> {
    pub fn run(measure: &'a Measure) -> Self {
        Self {
            depth: Depth::Run,
            measure,
            deny: &[],
            sarif: None,
            baseline: None,
            update_baseline: false,
            folder: None,
        }
    }

    pub fn compare(compare: &'a Compare) -> Self {
        Self {
            depth: Depth::Compare,
            deny: &compare.deny,
            sarif: compare.sarif.as_deref(),
            ..Self::run(&compare.measure)
        }
    }

    pub fn check(check: &'a Check) -> Self {
        let (baseline, update_baseline) = (check.baseline.as_deref(), check.update_baseline);
        Self { depth: Depth::Check, baseline, update_baseline, ..Self::compare(&check.analysis) }
    }

    pub fn publish(publish: &'a Publish) -> Self {
        Self { depth: Depth::Report, folder: Some(&publish.output), ..Self::check(&publish.check) }
    }

    /// The options that each name one more file for the results.
    fn side_files(&self) -> Vec<(Option<&Path>, Format, Renderer)> {
        vec![
            (self.sarif, Format::SARIF, render::sarif),
            (self.measure.junit.as_deref(), Format::JUNIT, render::junit),
            (self.measure.lcov.as_deref(), Format::LCOV, render::lcov),
        ]
    }

    /// Prints the results.
    pub fn serve(&self, json: bool) -> Result<Outcome> {
        let mut outputs = Vec::new();
        let outcome = self.claim_outputs(&mut outputs, json).and_then(|()| self.report());
        let write = |report: &Report| {
            outputs.iter().try_for_each(|(output, render)| output.write(render(report).as_bytes()))
        };
        // The files say so too when the command stops, or CI would publish those of an earlier run.
        let (mut report, errors) = outcome.inspect_err(|error| _ = write(&Report::of_error(error)))?;
        write(&report)?;
        let results = match (self.folder, self.depth) {
            (Some(folder), _) if !report.scenarios.is_empty() => {
                super::report::publish(&report, folder, json)?
            }
            _ if json => render::json(&report),
            _ if report.scenarios.is_empty() => String::new(),
            (_, Depth::Compare) => render::comparison(render::make_printable(&mut report)),
            (_, depth) => render::text(
                render::make_printable(&mut report),
                depth == Depth::Check && self.measure.setup.selection.variants.is_empty(),
            ),
        };
        if outputs.iter().any(|(output, _)| output.is_dash()) {
            crate::tell(&results);
        } else {
            crate::print(&results)?;
        }
        Ok(Outcome { passed: report.passed, errors })
    }

    /// Checks every output before the work starts. The side files that can be written go into `outputs`.
    fn claim_outputs(&self, outputs: &mut Vec<(Output, Renderer)>, json: bool) -> Result<()> {
        let updated = self.baseline.filter(|_| self.update_baseline).map(|path| {
            let output = Output::unchecked(path)?;
            output.is_file().then_some(output).ok_or(Error::file("update", path, "it is not a regular file"))
        });
        let (mut taken, mut refusals) = (Vec::new(), Vec::new());
        for claim in updated.into_iter().chain(self.folder.into_iter().flat_map(super::report::pages)) {
            match claim.and_then(|output| output.apart_from(&taken)) {
                Ok(output) => taken.push(output),
                Err(error) => refusals.push(error),
            }
        }
        for (path, format, render) in self.side_files() {
            let Some(path) = path else { continue };
            let others = taken.iter().chain(outputs.iter().map(|(output, _)| output));
            match Output::new(path, &format).and_then(|output| output.apart_from(others)) {
                Ok(output) if json && output.is_dash() => {
                    refusals.push(Error::input("--json and `-` would both be written to standard output"));
                }
                Ok(output) => outputs.push((output, render)),
                Err(error) => refusals.push(error),
            }
        }
        refusals.into_iter().next().map_or(Ok(()), Err)
    }

    /// The report, and the errors of the variants that it lacks.
    fn report(&self) -> Result<(Report, Vec<Error>)> {
        let read = if self.update_baseline { Baseline::read_if_written } else { Baseline::read };
        let mut baseline = self.baseline.map(read).transpose()?;
        let selected = select(&self.measure.setup.selection, self.measure.setup.call.as_deref())?;
        let variants = selected.iter().map(|selected| selected.variants.len() as u64).sum();
        let progress = Progress::new(if self.depth == Depth::Run { "Running" } else { "Checking" }, variants);
        let results: Vec<_> =
            selected.par_iter().with_max_len(1).map(|selected| self.evaluate(selected, &progress)).collect();
        let (mut scenarios, mut origins, mut errors) = (Vec::new(), Vec::<&Origin>::new(), Vec::new());
        for (selected, results) in selected.iter().zip(results) {
            scenarios.extend(super::variants::sift(&selected.variants, results, &mut errors));
            origins.resize(scenarios.len(), &selected.origin);
        }
        if let Some(path) = self.baseline.filter(|_| self.update_baseline && !scenarios.is_empty()) {
            if errors.is_empty() {
                baseline = Some(Baseline::update(path, origins.iter().copied().zip(&scenarios))?);
            } else {
                errors.push(Error::file("update", path, "not every variant could be run"));
            }
        }
        if let Some((baseline, path)) = baseline.zip(self.baseline) {
            let applied = baseline.apply(path, origins.into_iter().zip(&mut scenarios));
            // The steps that it holds may be those that could not be run.
            if errors.is_empty() {
                applied?;
            }
        }
        Ok((Report::new(scenarios).with_errors(&errors), errors))
    }

    fn evaluate(&self, selected: &Selected, progress: &Progress) -> Vec<Result<ScenarioReport>> {
        let options = Options {
            runs: self.measure.runs,
            deny: self.deny.to_vec(),
            coverage: self.measure.lcov.is_some(),
            ..self.measure.setup.options()
        };
        let mut results =
            evaluate_variants(&selected.variants, &options, self.depth, &|part| progress.advance(part));
        for (result, scenario) in results.iter_mut().zip(&selected.variants) {
            if let Ok(report) = result {
                report.invocation = self.invocation(&selected.argument, scenario);
            }
        }
        results
    }

    fn invocation(&self, argument: &str, scenario: &Scenario) -> Vec<String> {
        let options = [
            ("--call", &self.measure.setup.call),
            ("--variant", &scenario.variant),
            ("--device", &self.measure.setup.selection.device),
        ];
        let given =
            options.into_iter().filter_map(|(option, value)| Some(option_words(option, value.as_ref()?)));
        let path = if argument.starts_with('-') { format!("./{argument}") } else { argument.to_owned() };
        std::iter::once(path).chain(given.flatten()).collect()
    }
}
