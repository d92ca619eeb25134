//! What `avrct report` says, and in which order.

mod costs;
mod findings;
mod power;
mod runs;
mod secrets;
mod summary;
mod verdicts;

use avrct_analyzer::base::text::counted;
use avrct_analyzer::model::{Analysis, Report, ScenarioReport, StepReport, Verdict};

use super::compare::{by_scenario, remark};
use super::document::plots::Panel;
use super::document::{Block, Document, Style, Text, Tone};

/// The figures of a scenario, which name its SVG files.
#[derive(Clone, Copy)]
enum Plot {
    Cycles,
    Flash,
    Profile,
    OtherProfiles,
    Secrets,
    Lengths,
    Power,
}

const PLOT_NAMES: [&str; 7] = ["cycles", "flash", "profile", "other-profiles", "secrets", "lengths", "power"];

/// One scenario's part of the page.
struct Part<'a> {
    variants: &'a [ScenarioReport],
    /// Its place among the scenarios, from 1, if there are others.
    number: Option<usize>,
}

pub fn page(report: &Report) -> Document {
    if let Some(page) = power::page(report) {
        return page;
    }
    let scenarios: Vec<_> = by_scenario(report).collect();
    let part = |(number, &variants)| Part { variants, number: (scenarios.len() > 1).then_some(number) };
    let parts: Vec<_> = (1..).zip(&scenarios).map(part).collect();
    let mut blocks = verdicts::overview(report, &parts);
    for part in &parts {
        blocks.extend(part.number.map(|_| Block::Heading(2, part.variants[0].name.clone())));
        let sections = [
            ("Findings", findings::findings(part)),
            ("Wrong outputs", runs::wrong_outputs(part)),
            ("Cycles", costs::cycles(part)),
            ("Cycles against length", runs::against_length(part)),
            ("Cycles against flash", costs::against_flash(part)),
            ("Where the cycles go", costs::profile(part)),
            ("Cycles over secrets", secrets::histograms(part)),
            ("What the verdicts rest on", findings::premises(part)),
        ];
        for (heading, contents) in sections.into_iter().filter(|(_, contents)| !contents.is_empty()) {
            blocks.push(Block::Heading(if part.number.is_some() { 3 } else { 2 }, heading.into()));
            blocks.extend(contents);
        }
    }
    blocks.push(Block::Note(format!("Written by avrct {}.", env!("CARGO_PKG_VERSION")).into()));
    let subject = match &scenarios[..] {
        [only] => only[0].name.clone(),
        all => counted(all.len() as u64, "scenario"),
    };
    Document { title: format!("Timing report: {subject}"), blocks }
}

/// Whether some report could give an SVG file this name.
pub fn is_plot_name(name: &str) -> bool {
    let numbered = name.split_once('-').filter(|(number, _)| number.parse::<usize>().is_ok());
    let unnumbered = numbered.map_or(name, |(_, rest)| rest);
    unnumbered.strip_suffix(".svg").is_some_and(|stem| PLOT_NAMES.contains(&stem))
}

impl<'a> Part<'a> {
    fn steps(&self) -> impl Iterator<Item = (&'a ScenarioReport, &'a StepReport)> + use<'a> {
        self.variants.iter().flat_map(|variant| variant.steps.iter().map(move |step| (variant, step)))
    }

    /// A step's name, after its variant's if there are several.
    fn title(&self, variant: &ScenarioReport, step: &StepReport) -> String {
        let variant = variant.variant.as_ref().filter(|_| self.variants.len() > 1);
        variant.map_or_else(|| step.name.clone(), |variant| format!("{variant}, {}", step.name))
    }

    fn estimate(&self) -> Option<&'static str> {
        self.variants.iter().find_map(|variant| variant.estimate)
    }

    /// "cycles", or "estimated cycles" on a device whose timing is not exact.
    fn unit(&self) -> &'static str {
        if self.estimate().is_some() { "estimated cycles" } else { "cycles" }
    }

    /// Plots under their explanation, or nothing if there are none. No user's text gets into the file's name.
    fn figure(&self, plot: Plot, explanation: &str, panels: Vec<Panel>) -> Vec<Block> {
        if panels.is_empty() {
            return Vec::new();
        }
        let prefix = self.number.map(|number| format!("{number}-")).unwrap_or_default();
        vec![
            Block::Paragraph(Text::prose(explanation)),
            Block::Figure(prefix + PLOT_NAMES[plot as usize], panels),
        ]
    }
}

fn verdict_of(step: &StepReport) -> Option<Verdict> {
    step.analysis.as_ref().map(|analysis| analysis.verdict)
}

fn tone(verdict: Option<Verdict>) -> Tone {
    match verdict {
        Some(Verdict::ConstantTime) => Tone::Good,
        Some(Verdict::Leak) => Tone::Bad,
        Some(Verdict::Unproven) => Tone::Doubtful,
        None => Tone::Plain,
    }
}

fn verdict_name(verdict: Option<Verdict>) -> String {
    verdict.map_or_else(|| "no secrets".into(), |verdict| verdict.to_string())
}

fn badge(verdict: Option<Verdict>) -> Text {
    Text::new(Style::Badge(tone(verdict)), verdict_name(verdict))
}

fn badge_with_remark(analysis: &Analysis) -> Text {
    badge(Some(analysis.verdict)).then(Style::Aside, remark(analysis).unwrap_or_default())
}
