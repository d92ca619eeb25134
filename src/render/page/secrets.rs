//! Each step's cycles over many secrets.

use avrct_analyzer::base::text::{counted, thousands};
use avrct_analyzer::model::{Analysis, Histogram, Verdict};

use super::{Part, Plot, tone};
use crate::render::document::Block;
use crate::render::document::plots::{self, Caption};

const EXPLANATION: &str = "How many secrets took each number of cycles, with the public inputs of the first run held fixed. \
    Constant-time code gives a single bar, unless its time depends on a value that it releases. \
    The secrets are random, apart from a few edge values such as zeros and copies of other entries. \
    One that an earlier step made comes from another run of that step. These are samples: the verdicts do not rest on them.";

pub fn histograms(part: &Part) -> Vec<Block> {
    let panels = part.steps().filter_map(|(variant, step)| {
        let analysis = step.analysis.as_ref()?;
        let histogram = analysis.histogram.as_ref()?;
        let (least, most) = (*histogram.secrets.keys().next()?, *histogram.secrets.keys().last()?);
        let spread = if least == most {
            format!("all {}", thousands(least))
        } else {
            format!("{} to {}", thousands(least), thousands(most))
        };
        let caption = Caption {
            title: part.title(variant, step),
            subtitle: format!(
                "{}: {spread} {}",
                counted(histogram.secrets.values().sum::<u64>(), "sample"),
                part.unit()
            ),
            notes: notes(analysis, histogram),
            legend: vec![(tone(Some(analysis.verdict)), analysis.verdict.to_string())],
        };
        Some(plots::histogram(&caption, &histogram.secrets, tone(Some(analysis.verdict))))
    });
    part.figure(Plot::Secrets, EXPLANATION, panels.collect())
}

/// Wherever the bars alone would mislead.
fn notes(analysis: &Analysis, histogram: &Histogram) -> Vec<String> {
    let Histogram { secrets, after_release, unfinished } = histogram;
    let one_bar = match analysis.verdict {
        Verdict::Leak => Some("One bar is no proof: the witness has secrets that differ."),
        Verdict::Unproven => Some("One bar is no proof: an untried secret may differ."),
        Verdict::ConstantTime => None,
    };
    let notes = [
        one_bar.filter(|_| secrets.len() == 1).map(str::to_owned),
        (*after_release > 0)
            .then(|| format!("{after_release} of them differ only after releasing another value.")),
        (*unfinished > 0).then(|| format!("{unfinished} more faulted or ran too long, and are not shown.")),
    ];
    notes.into_iter().flatten().collect()
}
