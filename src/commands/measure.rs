//! `run`, `check`, `compare` and `report`.

use std::path::Path;

use avrct_analyzer::baseline::Baseline;
use avrct_analyzer::report::{Kind, Report, ScenarioReport};
use avrct_analyzer::runner::Options;
use avrct_analyzer::scenario::Scenario;
use avrct_analyzer::{Depth, Error, Result, evaluate_variants, files};
use rayon::prelude::*;

use super::select::{Selected, select};
use crate::cli::{Check, Compare, Measure, Publish};
use crate::progress::Progress;
use crate::render;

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

    /// Prints the results, and says whether every gate passed.
    pub fn serve(&self, json: bool) -> Result<bool> {
        // The files say so too when the command stops, or CI would publish those of an earlier run.
        let report = self
            .report()
            .map_err(blame_call)
            .inspect_err(|error| _ = self.write_files(&Report::of_error(error)))?;
        self.write_files(&report)?;
        crate::print(&match (self.folder, self.depth) {
            (Some(folder), _) => super::report::publish(&report, folder, json)?,
            _ if json => render::json(&report),
            (_, Depth::Compare) => render::comparison(&report),
            (_, depth) => render::text(
                &report,
                depth == Depth::Check && self.measure.setup.selection.variants.is_empty(),
            ),
        })?;
        Ok(report.passed)
    }

    fn write_files(&self, report: &Report) -> Result<()> {
        if let Some(path) = self.sarif {
            files::write(path, render::sarif(report).as_bytes())?;
        }
        if let Some(path) = &self.measure.junit {
            files::write(
                path,
                render::junit(report).map_err(|error| Error::file("write", path, error))?.as_bytes(),
            )?;
        }
        Ok(())
    }

    fn report(&self) -> Result<Report> {
        let is_new = |path: &Path| self.update_baseline && !path.exists();
        let baseline = self
            .baseline
            .map(|path| if is_new(path) { Ok(Baseline::default()) } else { Baseline::read(path) })
            .transpose()?;
        let selected = select(&self.measure.setup.selection, self.measure.setup.call.as_deref())?;
        let variants = selected.iter().map(|selected| selected.variants.len() as u64).sum();
        let progress = Progress::new(if self.depth == Depth::Run { "Running" } else { "Checking" }, variants);
        let results: Vec<_> =
            selected.par_iter().with_max_len(1).map(|selected| self.evaluate(selected, &progress)).collect();
        let mut scenarios: Vec<_> =
            results.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
        if let Some((mut baseline, path)) = baseline.zip(self.baseline) {
            refuse_namesakes(&scenarios)?;
            if self.update_baseline {
                baseline.update(&scenarios);
                baseline.write(path)?;
            }
            baseline.apply(path, &mut scenarios)?;
        }
        Ok(Report::new(scenarios))
    }

    fn evaluate(&self, selected: &Selected, progress: &Progress) -> Result<Vec<ScenarioReport>> {
        let options =
            Options { runs: self.measure.runs, deny: self.deny.to_vec(), ..self.measure.setup.options() };
        let mut reports =
            evaluate_variants(&selected.variants, &options, self.depth, &|part| progress.advance(part))?;
        for (report, scenario) in reports.iter_mut().zip(&selected.variants) {
            report.invocation = self.invocation(&selected.argument, scenario);
        }
        Ok(reports)
    }

    fn invocation(&self, argument: &str, scenario: &Scenario) -> Vec<String> {
        let options = [
            ("--call", &self.measure.setup.call),
            ("--variant", &scenario.variant),
            ("--device", &self.measure.setup.selection.device),
        ];
        let given =
            options.into_iter().filter_map(|(option, value)| Some([option.to_owned(), value.clone()?]));
        std::iter::once(argument.to_owned()).chain(given.flatten()).collect()
    }
}

/// `--call` becomes a scenario whose text the user has never seen, so an error must not point into it.
fn blame_call(mut error: Error) -> Error {
    if let Error::Input(input) = &mut error
        && input.place.take_if(|place| place.file == "--call").is_some()
    {
        input.message.insert_str(0, "--call: ");
    }
    error
}

/// A baseline knows a scenario by its name alone.
fn refuse_namesakes(scenarios: &[ScenarioReport]) -> Result<()> {
    let mut seen = std::collections::HashSet::new();
    match scenarios.iter().find(|scenario| !seen.insert((scenario.title(), &scenario.device))) {
        Some(twice) => Err(Error::input(format!(
            "two scenarios are named `{}`, and a baseline cannot tell them apart",
            twice.title()
        ))),
        None => Ok(()),
    }
}
