//! What single runs showed: wrong outputs, and cycles against a length.

use super::{Part, Plot};
use crate::render::document::plots::{self, Caption};
use crate::render::document::{Block, Style, Text, Tone};
use crate::render::runs::{length_sentence, mismatch_notes, per_byte};

const EXPLANATION: &str = "The mean cycles of the runs of each length, with a bar from the least to the most where they differ. \
    Cycles per byte are the slope of the least-squares line, so they leave out the fixed cost.";

pub fn wrong_outputs(part: &Part) -> Vec<Block> {
    let cards = part.steps().flat_map(|(variant, step)| {
        step.mismatches.iter().map(move |mismatch| {
            let title = Text::new(Style::Strong, part.title(variant, step))
                .then_prose(&format!(": `{}`", mismatch.name));
            let notes = mismatch_notes(mismatch).into_iter();
            let notes =
                notes.map(|(kind, note)| Text::new(Style::Strong, kind).then_prose(&format!(" {note}")));
            let blocks = vec![
                Block::Paragraph(title),
                Block::List(notes.collect()),
                Block::Commands(mismatch.replay.clone()),
            ];
            Block::Card(Tone::Bad, blocks)
        })
    });
    cards.collect()
}

pub fn against_length(part: &Part) -> Vec<Block> {
    let costs = || {
        part.steps().flat_map(|(variant, step)| {
            step.by_length.iter().map(move |cost| (part.title(variant, step), cost))
        })
    };
    let panels = costs().map(|(title, cost)| {
        let subtitle = format!("{} against {}: {}", part.unit(), cost.length, per_byte(cost));
        plots::curve(&Caption { title, subtitle, ..Caption::default() }, &cost.points)
    });
    let mut blocks = part.figure(Plot::Lengths, EXPLANATION, panels.collect());
    let sentences = costs().map(|(title, cost)| {
        Text::new(Style::Strong, title).then_prose(&format!(": {}.", length_sentence(cost)))
    });
    blocks.extend((!blocks.is_empty()).then(|| Block::List(sentences.collect())));
    blocks
}
