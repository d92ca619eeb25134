//! Values along a row, against a threshold.

use avrct_analyzer::base::text::thousands;
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use super::{Caption, LINE, MARGIN, Panel, RULE, SOFT, TOP, WIDTH, brief, colour, font, panel};
use crate::render::document::Tone;

const HEIGHT: i32 = 84;
/// The plot is at most so many thresholds high, or the threshold would merge with the floor.
const MAX_THRESHOLDS: f64 = 12.0;

/// Each value is a column, in `above`'s colour if it passes the threshold. `ends` labels the first and the last.
pub fn against_threshold(
    caption: &Caption,
    values: &[f64],
    threshold: f64,
    above: Tone,
    ends: [u64; 2],
) -> Panel {
    let highest = values.iter().copied().fold(0.0, f64::max);
    let top = highest.clamp(1.5 * threshold, MAX_THRESHOLDS * threshold).ceil();
    let (left, right, floor) = (MARGIN + 30, WIDTH - MARGIN, TOP + 4 + HEIGHT);
    let x = |index: usize| left + (right - left) * index as i32 / values.len() as i32;
    let y = |value: f64| floor - (f64::from(HEIGHT) * value.min(top) / top).round() as i32;
    panel(caption, HEIGHT + LINE + 6, |area| {
        for (value, label) in [(0.0, "0".into()), (top, brief(top) + if highest > top { "+" } else { "" })] {
            area.draw(&PathElement::new([(left, y(value)), (right, y(value))], RULE))?;
            area.draw_text(&label, &font(SOFT, HPos::Right), (left - 6, y(value)))?;
        }
        for (index, &value) in values.iter().enumerate().filter(|(_, value)| y(**value) < floor) {
            let tone = if value > threshold { above } else { Tone::Plain };
            area.draw(&Rectangle::new([(x(index), y(value)), (x(index + 1), floor)], colour(tone).filled()))?;
        }
        area.draw(&PathElement::new([(left, y(threshold)), (right, y(threshold))], colour(Tone::Faint)))?;
        area.draw_text(&thousands(ends[0]), &font(SOFT, HPos::Left), (left, floor + 12))?;
        area.draw_text("cycle", &font(SOFT, HPos::Center), ((left + right) / 2, floor + 12))?;
        area.draw_text(&thousands(ends[1]), &font(SOFT, HPos::Right), (right, floor + 12))
    })
}
