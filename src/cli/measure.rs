//! `run`, `check`, `compare` and `report`.

use std::path::Path;

use avrct::{api, render};
use avrct_analyzer::check::Options;
use avrct_analyzer::check::baseline::Tolerance;
use avrct_analyzer::model::{Kind, Report};
use avrct_analyzer::plan::Overrides;
use avrct_analyzer::{Error, Result};

use super::Outcome;
use super::arguments::{Check, Compare, Measure, Publish, Run};
use super::each::Lines;
use super::output::{Format, Output};
use super::progress::Progress;

pub type Renderer = fn(&Report) -> String;

pub struct Measurement<'a> {
    options: Options,
    measure: &'a Measure,
    deny: &'a [Kind],
    effort: u32,
    sarif: Option<&'a Path>,
    baseline: Option<&'a Path>,
    update_baseline: bool,
    tolerance: Tolerance,
    summary: Option<&'a Path>,
    /// Where `report` writes.
    folder: Option<&'a Path>,
}

impl<'a> Measurement<'a> {
    pub fn run(run: &'a Run) -> Self {
        Self { options: Options { each: run.each, ..Options::RUN }, ..Self::new(&run.measure) }
    }

    fn new(measure: &'a Measure) -> Self {
        Self {
            options: Options::RUN,
            measure,
            deny: &[],
            effort: Options::RUN.effort,
            sarif: None,
            baseline: None,
            update_baseline: false,
            tolerance: Tolerance::default(),
            summary: None,
            folder: None,
        }
    }

    pub fn compare(compare: &'a Compare) -> Self {
        Self {
            options: Options::COMPARE,
            deny: &compare.deny,
            effort: compare.effort,
            sarif: compare.sarif.as_deref(),
            ..Self::new(&compare.measure)
        }
    }

    pub fn check(check: &'a Check) -> Self {
        let (baseline, update_baseline) = (check.baseline.as_deref(), check.update_baseline);
        Self {
            options: Options::CHECK,
            baseline,
            update_baseline,
            tolerance: check.tolerance.unwrap_or_default(),
            summary: check.summary.as_deref(),
            ..Self::compare(&check.analysis)
        }
    }

    pub fn publish(publish: &'a Publish) -> Self {
        Self { options: Options::REPORT, folder: Some(&publish.output), ..Self::check(&publish.check) }
    }

    /// The options that each name one more file for the results.
    fn side_files(&self) -> Vec<(Option<&Path>, Format, Renderer)> {
        vec![
            (self.sarif, Format::SARIF, render::sarif),
            (self.measure.junit.as_deref(), Format::JUNIT, render::junit),
            (self.measure.lcov.as_deref(), Format::LCOV, render::lcov),
            (self.summary, Format::SUMMARY, render::summary),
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
        let mut report = outcome.inspect_err(|error| _ = write(&Report::of_error(error)))?;
        write(&report)?;
        let results = match (self.folder, self.options) {
            (Some(folder), _) if !report.scenarios.is_empty() => {
                super::report::publish(&report, folder, json)?
            }
            _ if json && !self.options.each => render::json(&report),
            _ if report.scenarios.is_empty() => String::new(),
            (_, Options::COMPARE) => render::comparison(render::make_printable(&mut report)),
            (_, options) => render::text(
                render::make_printable(&mut report),
                options == Options::CHECK && self.measure.setup.choice.variants.is_empty(),
            ),
        };
        if self.options.each || outputs.iter().any(|(output, _)| output.is_dash()) {
            crate::cli::tell(&results);
        } else {
            crate::cli::print(&results)?;
        }
        Ok(Outcome {
            passed: report.passed,
            errors: report.errors.into_iter().map(|error| error.cause).collect(),
        })
    }

    /// Checks every output before the work starts. The side files that can be written go into `outputs`.
    fn claim_outputs(&self, outputs: &mut Vec<(Output, Renderer)>, json: bool) -> Result<()> {
        let updated = self.baseline.filter(|_| self.update_baseline).map(|path| {
            let output = Output::unchecked(path)?;
            output.is_file().then_some(output).ok_or(Error::file("update", path, "it is not a regular file"))
        });
        let files = updated.into_iter().chain(self.folder.into_iter().flat_map(super::report::pages));
        claim(files, self.side_files(), outputs, json, self.options.each)
    }

    fn report(&self) -> Result<Report> {
        if !self.options.each {
            return self.evaluate(&Progress::labelled(if self.options.verdicts {
                "Checking"
            } else {
                "Running"
            }));
        }
        let lines = Lines::new();
        let report = self.evaluate(&lines);
        lines.finish().and(report)
    }

    fn evaluate(&self, listener: &dyn api::Listener) -> Result<Report> {
        let Measure { setup, runs, run, lcov, .. } = self.measure;
        api::evaluate(&api::Request {
            selection: setup.selection(),
            overrides: Overrides {
                runs: *runs,
                run: run.map(|number| number - 1),
                deny: self.deny.to_vec(),
                ..setup.overrides()
            },
            options: Options { coverage: lcov.is_some(), effort: self.effort, ..self.options },
            baseline: self.baseline.map(|path| api::BaselineUse {
                path: path.into(),
                update: self.update_baseline,
                tolerance: self.tolerance,
            }),
            listener,
        })
    }
}

/// Checks that `files` and the side files can all be written. The side files that can go into `outputs`.
pub fn claim<'a>(
    files: impl Iterator<Item = Result<Output>>,
    side_files: impl IntoIterator<Item = (Option<&'a Path>, Format, Renderer)>,
    outputs: &mut Vec<(Output, Renderer)>,
    json: bool,
    each: bool,
) -> Result<()> {
    let (mut taken, mut refusals) = (Vec::new(), Vec::new());
    for claim in files {
        match claim.and_then(|output| output.apart_from(&taken)) {
            Ok(output) => taken.push(output),
            Err(error) => refusals.push(error),
        }
    }
    for (path, format, render) in side_files {
        let Some(path) = path else { continue };
        let others = taken.iter().chain(outputs.iter().map(|(output, _)| output));
        match Output::new(path, &format).and_then(|output| output.apart_from(others)) {
            Ok(output) if json && output.is_dash() => {
                refusals.push(Error::input("--json and `-` would both be written to standard output"));
            }
            Ok(output) if each && output.is_stdout() => {
                refusals
                    .push(Error::input("--each and another output would both be written to standard output"));
            }
            Ok(output) => outputs.push((output, render)),
            Err(error) => refusals.push(error),
        }
    }
    refusals.into_iter().next().map_or(Ok(()), Err)
}
