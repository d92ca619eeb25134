//! The findings in brief, at the top of the page: each place once, whichever steps and variants reach it.

use avrct_analyzer::base::text::counted;
use avrct_analyzer::model::{Finding, Timing};
use indexmap::{IndexMap, IndexSet};

use super::Part;
use super::findings::shared_line;
use crate::render::document::{Block, Style, Text, Tone};
use crate::render::text::needs_attention;

/// The most places that are listed, and the most steps that are named for each.
const MAX_PLACES: usize = 8;
const MAX_STEPS: usize = 3;

/// The findings of one kind on one line.
struct Place<'a> {
    /// The gravest of them.
    finding: &'a Finding,
    steps: IndexSet<String>,
}

/// Less is graver.
fn rank(finding: &Finding) -> (bool, Timing) {
    (!finding.fails, finding.timing)
}

pub fn findings(parts: &[Part]) -> Vec<Block> {
    let (mut places, mut uniform) = (IndexMap::<_, Place>::new(), IndexSet::new());
    let mut is_analyzed = false;
    for part in parts {
        for (variant, step) in part.steps() {
            is_analyzed |= step.analysis.is_some();
            for finding in step.analysis.iter().flat_map(|analysis| &analysis.findings) {
                let blamed = finding.blamed();
                let key = (finding.kind, &blamed.function, &blamed.path, blamed.line);
                if !needs_attention(finding) {
                    uniform.insert(key);
                    continue;
                }
                let place = places.entry(key).or_insert(Place { finding, steps: IndexSet::new() });
                place.finding = std::cmp::min_by_key(place.finding, finding, |finding| rank(finding));
                let title = if parts.len() > 1 {
                    format!("{}, {}", variant.title(), step.name)
                } else {
                    part.title(variant, step)
                };
                place.steps.insert(title);
            }
        }
    }
    if !is_analyzed {
        return Vec::new();
    }
    uniform.retain(|key| !places.contains_key(key));
    let mut places: Vec<_> = places.into_values().collect();
    places.sort_by_key(|place| rank(place.finding));
    let mut blocks = vec![
        Block::Heading(2, "Summary of the findings".into()),
        Block::Paragraph(totals(&places, uniform.len()).into()),
    ];
    blocks.extend(
        (!places.is_empty()).then(|| Block::List(places.iter().take(MAX_PLACES).map(line).collect())),
    );
    if places.len() > MAX_PLACES {
        blocks.push(Block::Note(
            format!("These are the gravest {MAX_PLACES}. All are below, in their source.").into(),
        ));
    }
    blocks
}

fn totals(places: &[Place], uniform: usize) -> String {
    let count = |is: fn(&Finding) -> bool| places.iter().filter(|place| is(place.finding)).count();
    let grave = if places.is_empty() {
        "No finding needs attention.".to_owned()
    } else {
        format!(
            "Findings in {}: {} shown to change the time, and {} failing a gate.",
            counted(places.len() as u64, "place"),
            count(|finding| finding.timing == Timing::Varies),
            count(|finding| finding.fails),
        )
    };
    match uniform {
        0 => grave,
        _ => format!(
            "{grave} In {}, a secret decides something at no cost in time.",
            counted(uniform as u64, "place")
        ),
    }
}

fn line(Place { finding, steps }: &Place) -> Text {
    let (tone, word) = match finding.timing {
        Timing::Varies => (Tone::Bad, "leak"),
        Timing::Unknown => (Tone::Doubtful, "unproven"),
        Timing::Uniform => (Tone::Bad, "denied"),
    };
    let place = shared_line(finding.blamed()).map(|line| format!("{line}:")).unwrap_or_default();
    let mut named: Vec<_> = steps.iter().take(MAX_STEPS).cloned().collect();
    named.extend((steps.len() > MAX_STEPS).then(|| format!("{} more", steps.len() - MAX_STEPS)));
    let gate = match (finding.fails, finding.tolerated) {
        (true, _) => "Fails",
        (_, true) => "In the baseline",
        _ => "Allowed by the scenario",
    };
    Text::new(Style::Badge(tone), word)
        .then(Style::Plain, " ")
        .then(Style::Strong, place)
        .then_prose(&format!(" {}.", finding.headline()))
        .then(Style::Aside, format!("{gate}. Reached in {}", named.join("; ")))
}
