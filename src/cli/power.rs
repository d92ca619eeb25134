//! `power` and `tvla`.

use std::ops::Range;
use std::path::PathBuf;

use avrct::api::{self, Listener};
use avrct::render;
use avrct_analyzer::model::power::{Term, UNCALIBRATED};
use avrct_analyzer::model::{Report, SCHEMA};
use avrct_analyzer::plan::{MAX_RUNS, Overrides};
use avrct_analyzer::power::{self, Export, MAX_NOISE, MIN_TRACES, Sampling};
use avrct_analyzer::{Error, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, value_parser};
use serde_json::json;

use super::Outcome;
use super::arguments::{Setup, folder_parser};
use super::output::{Format, Output};
use super::progress::Progress;

#[derive(Args)]
struct Model {
    /// The terms of the power model [default: all four]
    #[arg(long, value_name = "TERMS", value_delimiter = ',', value_parser = term_parser())]
    model: Vec<Term>,
    /// Add seeded Gaussian noise with this standard deviation, where one bit is 1
    #[arg(long, value_name = "SIGMA", default_value = "0", allow_negative_numbers = true, value_parser = parse_noise)]
    noise: f64,
    /// Take only these cycles of the step, counted from 0: FROM..END, FROM..=LAST, FROM.. or ..END
    #[arg(long, value_name = "RANGE", value_parser = super::trace::parse_range)]
    cycles: Option<Range<u64>>,
    /// Take only the cycles in this function and in what it calls
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
}

#[derive(Args)]
pub struct Power {
    #[command(flatten)]
    setup: Setup,
    /// The folder for traces.npy, samples.csv and an array for each entry
    #[arg(short, long, value_name = "DIR", value_parser = folder_parser())]
    output: PathBuf,
    /// The number of traces [default: the scenario's runs]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..=MAX_RUNS))]
    runs: Option<u64>,
    /// The step, if there are several
    #[arg(long, value_name = "NAME")]
    step: Option<String>,
    #[command(flatten)]
    model: Model,
    /// Take the fixed and random secrets of `tvla`, and write each trace's group to groups.npy
    #[arg(long)]
    groups: bool,
}

#[derive(Args)]
pub struct Tvla {
    #[command(flatten)]
    setup: Setup,
    /// The number of traces. What they show is checked on as many more
    #[arg(long, value_name = "N", default_value_t = 10_000, value_parser = value_parser!(u64).range(MIN_TRACES..=MAX_RUNS))]
    runs: u64,
    /// Test only this step; may be repeated
    #[arg(long = "step", value_name = "NAME")]
    steps: Vec<String>,
    /// With 2, also test every pair of samples
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u8).range(1..=2))]
    order: u8,
    #[command(flatten)]
    model: Model,
    /// Also write a web page and Markdown, with plots of t, into this folder
    #[arg(short, long, value_name = "DIR", value_parser = folder_parser())]
    output: Option<PathBuf>,
    /// Also write the findings as SARIF 2.1.0; - is standard output
    #[arg(long, value_name = "FILE")]
    sarif: Option<PathBuf>,
    /// Also write a JUnit report; - is standard output
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
}

impl Model {
    fn sampling(&self) -> Sampling {
        let model = Term::ALL.into_iter().filter(|term| self.model.is_empty() || self.model.contains(term));
        Sampling {
            model: model.collect(),
            noise: self.noise,
            cycles: self.cycles.clone(),
            function: self.function.clone(),
        }
    }
}

fn term_parser() -> impl TypedValueParser<Value = Term> {
    PossibleValuesParser::new(["weight", "overwrite", "bus", "neighbour"])
        .try_map(|name| serde_json::from_value(name.into()))
}

fn parse_noise(text: &str) -> std::result::Result<f64, String> {
    let sigma = text.parse().ok().filter(|sigma| (0.0..=MAX_NOISE).contains(sigma));
    sigma.ok_or_else(|| format!("the noise is a number from 0 to {MAX_NOISE}"))
}

impl Power {
    pub fn serve(&self, json: bool) -> Result<()> {
        let (progress, sampling) = (Progress::labelled("Sampling"), self.model.sampling());
        let overrides = Overrides { runs: self.runs, ..self.setup.overrides() };
        let plan = api::plan_to_sample(&self.setup.selection(), &overrides, &progress)?;
        let export = Export::new(&plan, self.step.as_ref(), &sampling, self.groups, &self.output)?;
        let arrays = export.arrays().into_iter().map(|path| (path, Format::NPY));
        let mut outputs = Vec::new();
        for (path, format) in arrays.chain([(export.table(), Format::SAMPLES)]) {
            let output = Output::new(&path, &format)?.apart_from(&outputs)?;
            if !output.is_file() {
                return Err(Error::file("write", &path, "it is not a regular file"));
            }
            outputs.push(output);
        }
        progress.begin(1);
        let exported = export.write(&render::power::samples, &|fraction| progress.advance(fraction))?;
        drop(progress);
        let files: Vec<_> =
            outputs.iter().map(|output| output.path().to_string_lossy().into_owned()).collect();
        if json {
            return super::print(&render::json(&json!({
                "schema": SCHEMA,
                "passed": true,
                "files": files,
                "step": export.step(),
                "traces": plan.runs,
                "samples": exported.samples,
                "model": sampling.model,
                "noise": sampling.noise,
                "caveat": UNCALIBRATED,
                "warnings": exported.warnings,
            })));
        }
        super::tell(&render::power::export_warnings(&exported));
        super::print(&render::power::export(&plan, export.step(), &sampling, &exported, &files))
    }
}

impl Tvla {
    pub fn serve(&self, json: bool) -> Result<Outcome> {
        let pages = self.output.iter().flat_map(|folder| super::report::pages(folder));
        let side_files = [
            (self.sarif.as_deref(), Format::SARIF, render::sarif as super::measure::Renderer),
            (self.junit.as_deref(), Format::JUNIT, render::junit),
        ];
        let mut outputs = Vec::new();
        let claimed = super::measure::claim(pages, side_files, &mut outputs, json, false);
        let write = |report: &Report| {
            outputs.iter().try_for_each(|(file, render)| file.write(render(report).as_bytes()))
        };
        let mut report =
            claimed.and_then(|()| self.report()).inspect_err(|error| _ = write(&Report::of_error(error)))?;
        write(&report)?;
        let folder = self.output.as_ref().filter(|_| !report.scenarios.is_empty());
        let published = folder.map(|folder| super::report::publish(&report, folder, json)).transpose()?;
        let results = match published {
            _ if json => published.unwrap_or_else(|| render::json(&report)),
            _ if report.scenarios.is_empty() => String::new(),
            ending => {
                let ending = ending.unwrap_or_else(|| render::conclusion(&report));
                render::power::text(render::make_printable(&mut report)) + &ending
            }
        };
        if outputs.iter().any(|(output, _)| output.is_dash()) {
            super::tell(&results);
        } else {
            super::print(&results)?;
        }
        Ok(Outcome {
            passed: report.passed,
            errors: report.errors.into_iter().map(|error| error.cause).collect(),
        })
    }

    fn report(&self) -> Result<Report> {
        let (sampling, steps) = (self.model.sampling(), self.steps.clone());
        let test = power::Tvla { sampling, traces: self.runs, order: self.order, steps };
        api::tvla(&self.setup.selection(), &self.setup.overrides(), &test, &Progress::labelled("Testing"))
    }
}
