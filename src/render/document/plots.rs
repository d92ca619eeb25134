//! Plots, each narrow enough to be read on a phone. Wider pages set them side by side.

mod threshold;

use std::collections::BTreeMap;

use avrct_analyzer::base::text::thousands;
use avrct_analyzer::model::LengthPoint;
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::{Tone, printable};
pub use threshold::against_threshold;

pub const WIDTH: i32 = 380;
const MARGIN: i32 = 14;
/// The room for the title and the line under it.
const TOP: i32 = 54;
const LINE: i32 = 16;
/// About the width of a letter, as no font is at hand to measure.
const LETTER: f64 = 6.3;
const MAX_LABEL_LETTERS: usize = 26;
const MAX_BINS: u64 = 40;

// style.css names these three.
const INK: RGBColor = RGBColor(0x1f, 0x29, 0x33);
const SOFT: RGBColor = RGBColor(0x61, 0x6e, 0x7c);
const RULE: RGBColor = RGBColor(0xe1, 0xe5, 0xea);

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Drawn = Result<(), DrawingAreaErrorKind<std::io::Error>>;

/// One plot, without the `svg` element around it.
pub struct Panel {
    pub(super) label: String,
    pub(super) height: i32,
    pub(super) elements: String,
}

/// The words around a plot.
#[derive(Default)]
pub struct Caption {
    pub title: String,
    pub subtitle: String,
    /// Short lines under the plot.
    pub notes: Vec<String>,
    pub legend: Vec<(Tone, String)>,
}

pub struct Bar {
    pub label: String,
    pub value: f64,
    /// The value in words.
    pub shown: String,
    pub tone: Tone,
}

pub struct Point {
    pub label: String,
    pub x: f64,
    pub y: f64,
    pub tone: Tone,
}

pub fn bars(caption: &Caption, bars: &[Bar]) -> Panel {
    const ROW: i32 = 21;
    let left = MARGIN + widest(bars.iter().map(|bar| &bar.label)) + 8;
    let room = WIDTH - MARGIN - left - widest(bars.iter().map(|bar| &bar.shown)) - 6;
    let most = bars.iter().map(|bar| bar.value).fold(1.0, f64::max);
    panel(caption, ROW * bars.len() as i32, |area| {
        for (y, bar) in (TOP + ROW / 2..).step_by(ROW as usize).zip(bars) {
            let right = left + ((f64::from(room) * bar.value / most).round() as i32).max(1);
            let ink = if bar.tone == Tone::Faint { SOFT } else { INK };
            area.draw_text(
                &shortened(&bar.label, MAX_LABEL_LETTERS),
                &font(ink, HPos::Right),
                (left - 8, y),
            )?;
            area.draw(&Rectangle::new([(left, y - 7), (right, y + 7)], colour(bar.tone).filled()))?;
            area.draw_text(&bar.shown, &font(ink, HPos::Left), (right + 6, y))?;
        }
        Ok(())
    })
}

/// The upward axis is logarithmic. The labels stand in a column, so that near points cannot hide them.
pub fn scatter(caption: &Caption, points: &[Point]) -> Panel {
    let mut points: Vec<_> = points.iter().collect();
    points.sort_by(|a, b| b.y.total_cmp(&a.y).then(b.x.total_cmp(&a.x)));
    let height = (LINE * points.len() as i32).max(170);
    let (left, right) = (MARGIN + 38, WIDTH - MARGIN - widest(points.iter().map(|point| &point.label)) - 18);
    let ticks = round_numbers_around(points[points.len() - 1].y, points[0].y);
    let furthest = points.iter().map(|point| point.x).fold(1.0, f64::max);
    panel(caption, height + LINE + 12, |area| {
        let mut chart = ChartBuilder::on(area)
            .margin_top(TOP + 4)
            .margin_left(left)
            .margin_right(WIDTH - right)
            .margin_bottom(area.dim_in_pixel().1 as i32 - TOP - 4 - height - LINE)
            .x_label_area_size(LINE)
            .build_cartesian_2d(0.0..furthest * 1.1, (ticks[0]..ticks[ticks.len() - 1]).log_scale())?;
        let mut mesh = chart.configure_mesh();
        mesh.disable_mesh().disable_y_axis().axis_style(RULE).x_labels(5).x_label_formatter(&|&x| brief(x));
        mesh.x_label_style(font(SOFT, HPos::Center)).set_all_tick_mark_size(3).draw()?;
        for &tick in ticks.iter().step_by(ticks.len().div_ceil(7)) {
            let (_, y) = chart.backend_coord(&(0.0, tick));
            area.draw(&PathElement::new([(left, y), (right, y)], RULE))?;
            area.draw_text(&brief(tick), &font(SOFT, HPos::Right), (left - 6, y))?;
        }
        let mut label_y = TOP - LINE;
        for (below, point) in (0..points.len() as i32).rev().zip(&points) {
            let (x, y) = chart.backend_coord(&(point.x, point.y.max(1.0)));
            label_y = y.min(TOP + height + 4 - below * LINE).max(label_y + LINE);
            let leader = [(x, y), (right + 14, label_y)];
            area.draw(&PathElement::new(leader, colour(point.tone).mix(0.4)))?;
            area.draw(&Circle::new((x, y), 4, colour(point.tone).filled()))?;
            let label = shortened(&point.label, MAX_LABEL_LETTERS);
            area.draw_text(&label, &font(INK, HPos::Left), (right + 18, label_y))?;
        }
        Ok(())
    })
}

/// Cycles against bytes, both from 0. The points are in order, and there are at least two.
pub fn curve(caption: &Caption, points: &[LengthPoint]) -> Panel {
    const HEIGHT: i32 = 150;
    /// More dots than this would merge into a band.
    const MAX_DOTS: usize = 48;
    let (left, right, floor) = (MARGIN + 38, WIDTH - MARGIN - 10, TOP + 4 + HEIGHT);
    let across = even_ticks(points[points.len() - 1].bytes);
    let upward = even_ticks(points.iter().map(|point| point.cycles.max).max().unwrap_or(0));
    let x = |bytes: f64| left + (f64::from(right - left) * bytes / across[across.len() - 1]).round() as i32;
    let y = |cycles: f64| floor - (f64::from(HEIGHT) * cycles / upward[upward.len() - 1]).round() as i32;
    let ink = colour(Tone::Plain);
    panel(caption, HEIGHT + LINE + 6, |area| {
        for &tick in &upward {
            area.draw(&PathElement::new([(left, y(tick)), (right, y(tick))], RULE))?;
            area.draw_text(&brief(tick), &font(SOFT, HPos::Right), (left - 6, y(tick)))?;
        }
        for &tick in &across {
            area.draw_text(&brief(tick), &font(SOFT, HPos::Center), (x(tick), floor + 12))?;
        }
        // One bar for each column of pixels, however many lengths fall into it.
        for column in points.chunk_by(|a, b| x(a.bytes as f64) == x(b.bytes as f64)) {
            let ends = column
                .iter()
                .flat_map(|point| [point.cycles.min, point.cycles.max])
                .map(|cycles| y(cycles as f64));
            let (top, bottom) = ends.fold((floor, 0), |(top, bottom), end| (top.min(end), bottom.max(end)));
            if top < bottom {
                let at = x(column[0].bytes as f64);
                area.draw(&PathElement::new([(at, top), (at, bottom)], ink.mix(0.4).stroke_width(3)))?;
            }
        }
        let mut line: Vec<_> =
            points.iter().map(|point| (x(point.bytes as f64), y(point.cycles.mean))).collect();
        line.dedup_by_key(|&mut (x, _)| x);
        for &dot in line.iter().filter(|_| points.len() <= MAX_DOTS) {
            area.draw(&Circle::new(dot, 3, ink.filled()))?;
        }
        area.draw(&PathElement::new(line, ink.stroke_width(2)))
    })
}

/// Round numbers at even distances, from 0 to the first that is not below `most`.
fn even_ticks(most: u64) -> Vec<f64> {
    let most = most.max(1) as f64;
    let step = round_numbers_around(most / 6.0, most / 6.0)
        .into_iter()
        .find(|&step| 6.0 * step >= most)
        .unwrap_or(most);
    (0..=(most / step).ceil() as u32).map(|index| f64::from(index) * step).collect()
}

/// `counts` says how often each value came up, and is not empty. Two values never make one bar alone.
pub fn histogram(caption: &Caption, counts: &BTreeMap<u64, u64>, tone: Tone) -> Panel {
    const HEIGHT: i32 = 56;
    let (least, most) =
        counts.keys().fold((u64::MAX, 0), |(least, most), &value| (least.min(value), most.max(value)));
    let values_per_bin = (most - least) / MAX_BINS + 1;
    let mut bins = vec![0; ((most - least) / values_per_bin + 1) as usize];
    counts.iter().for_each(|(value, count)| bins[((value - least) / values_per_bin) as usize] += count);
    let tallest = bins.iter().copied().max().unwrap_or(1);
    let (left, right, floor) = (MARGIN + 28, WIDTH - MARGIN, TOP + 4 + HEIGHT);
    let pitch = ((right - left) / bins.len() as i32).min(24);
    let start = (left + right - pitch * bins.len() as i32) / 2;
    panel(caption, HEIGHT + LINE + 6, |area| {
        for (count, y) in [(0, floor), (tallest, floor - HEIGHT)] {
            area.draw(&PathElement::new([(left, y), (right, y)], RULE))?;
            area.draw_text(&thousands(count), &font(SOFT, HPos::Right), (left - 6, y))?;
        }
        for (x, &count) in (start..).step_by(pitch as usize).zip(&bins).filter(|(_, count)| **count > 0) {
            // One secret among hundreds is still to be seen.
            let top = floor - (HEIGHT * count as i32 / tallest as i32).max(2);
            area.draw(&Rectangle::new([(x, top), (x + pitch - 1, floor)], colour(tone).filled()))?;
        }
        let end = start + pitch * bins.len() as i32;
        let ends = match end - start {
            _ if least == most => vec![(least, HPos::Center, (start + end) / 2)],
            ..160 => vec![(least, HPos::Right, start + pitch - 4), (most, HPos::Left, end - pitch + 4)],
            _ => vec![(least, HPos::Left, start), (most, HPos::Right, end)],
        };
        ends.into_iter().try_for_each(|(value, side, x)| {
            area.draw_text(&thousands(value), &font(SOFT, side), (x, floor + 12))
        })
    })
}

/// Draws the caption, and lets `plot` fill `height` pixels from `TOP` down.
fn panel(caption: &Caption, height: i32, plot: impl FnOnce(&Area) -> Drawn) -> Panel {
    let Caption { title, subtitle, notes, legend } = caption;
    let below = TOP + height + LINE / 2 + 4;
    let height = below + LINE * (notes.len() as i32 + i32::from(!legend.is_empty())) + 2;
    let mut svg = String::new();
    let draw = |area: Area| -> Drawn {
        let heading = ("sans-serif", 14.0 * 1.24, FontStyle::Bold).into_font().color(&INK);
        area.draw_text(&shortened(title, 44), &heading, (MARGIN, MARGIN))?;
        area.draw_text(&shortened(subtitle, 56), &font(SOFT, HPos::Left), (MARGIN, TOP - 14))?;
        plot(&area)?;
        for (y, note) in (below..).step_by(LINE as usize).zip(notes) {
            area.draw_text(note, &font(SOFT, HPos::Left), (MARGIN, y))?;
        }
        let (mut x, y) = (MARGIN, below + LINE * notes.len() as i32);
        for (tone, meaning) in legend {
            area.draw(&Rectangle::new([(x, y - 4), (x + 9, y + 5)], colour(*tone).filled()))?;
            area.draw_text(meaning, &font(SOFT, HPos::Left), (x + 13, y))?;
            x += widest([meaning]) + 22;
        }
        area.present()
    };
    draw(SVGBackend::with_string(&mut svg, (WIDTH as u32, height as u32)).into_drawing_area())
        .expect("writing to a string cannot fail");
    let elements =
        svg.split_once('\n').and_then(|(_, rest)| rest.strip_suffix("</svg>\n")).unwrap_or_default();
    // Defaults that plotters spells out on every element make up a third of its output.
    let defaults = [
        " opacity=\"1\"",
        " font-family=\"sans-serif\"",
        " stroke=\"none\"",
        " stroke-width=\"1\"",
        " text-anchor=\"start\"",
    ];
    let elements = defaults.into_iter().fold(elements.to_owned(), |text, default| text.replace(default, ""));
    Panel { label: format!("{title}: {subtitle}"), height, elements }
}

/// plotters divides a font's size by 1.24.
fn font(colour: RGBColor, side: HPos) -> TextStyle<'static> {
    ("sans-serif", 12.0 * 1.24).into_font().color(&colour).pos(Pos::new(side, VPos::Center))
}

/// Told apart also by those who confuse red and green.
fn colour(tone: Tone) -> RGBColor {
    match tone {
        Tone::Good => RGBColor(0x12, 0x9a, 0x8b),
        Tone::Bad => RGBColor(0xe0, 0x53, 0x3d),
        Tone::Doubtful => RGBColor(0xe8, 0xb0, 0x2e),
        Tone::Plain => RGBColor(0x4a, 0x7f, 0xd6),
        Tone::Faint => RGBColor(0xa5, 0xaf, 0xba),
    }
}

fn widest<'a>(labels: impl IntoIterator<Item = &'a String>) -> i32 {
    let letters = labels.into_iter().map(|label| label.chars().count().min(MAX_LABEL_LETTERS)).max();
    (letters.unwrap_or(0) as f64 * LETTER) as i32
}

/// Drops the middle, as names often differ only at their ends.
fn shortened(label: &str, most: usize) -> String {
    let letters: Vec<_> = printable(label).chars().collect();
    if letters.len() <= most {
        return letters.into_iter().collect();
    }
    let (head, tail) = (&letters[..most * 2 / 3], &letters[letters.len() + 1 + most * 2 / 3 - most..]);
    head.iter().chain(&['…']).chain(tail).collect()
}

/// The numbers of the series 1, 2, 5, 10 from the last that is not above `low` to the first above `high`.
fn round_numbers_around(low: f64, high: f64) -> Vec<f64> {
    let series: Vec<_> =
        (0..21).flat_map(|power| [1.0, 2.0, 5.0].map(|digit| digit * 10f64.powi(power))).collect();
    let above = |value: f64| series.partition_point(|&number| number <= value).max(1);
    series[above(low) - 1..=above(high)].to_vec()
}

/// A number on an axis, such as `20k`.
fn brief(value: f64) -> String {
    let (unit, suffix) = [(1e9, "G"), (1e6, "M"), (1e3, "k")]
        .into_iter()
        .find(|(unit, _)| value >= *unit)
        .unwrap_or((1.0, ""));
    format!("{}{suffix}", (value / unit * 100.0).round() / 100.0)
}
