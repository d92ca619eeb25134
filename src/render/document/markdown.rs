//! A document as GitHub's Markdown, with an SVG file for each figure.

use super::plots::{Panel, WIDTH};
use super::{Block, Document, SIGNATURE, Style, Text, html, printable};
use crate::render::table::{Align, Table};

/// The text, and each figure's file name and contents.
pub fn write(document: &Document) -> (String, Vec<(String, String)>) {
    let mut figures = Vec::new();
    let body = blocks(&document.blocks, &mut figures);
    (format!("{SIGNATURE}\n\n# {}\n\n{body}", escape(&document.title)), figures)
}

pub(super) fn blocks(list: &[Block], figures: &mut Vec<(String, String)>) -> String {
    let written = list.iter().map(|block| match block {
        Block::Heading(level, words) => format!("{} {}\n", "#".repeat(*level), escape(words)),
        Block::Paragraph(words) | Block::Note(words) => line(words),
        Block::List(items) => items.iter().map(|item| format!("- {}", line(item))).collect(),
        Block::Table(cells) => table(cells),
        Block::Figure(name, panels) => {
            figures.push((format!("{name}.svg"), sheet(panels)));
            format!("![Plots: {name}]({name}.svg)\n")
        }
        Block::Listing(lines) => fenced(lines.iter().map(|line| {
            format!("{} {:>4} | {}", if line.is_marked { '>' } else { ' ' }, line.number, line.text)
        })),
        Block::Commands(lines) => fenced(lines.lines().map(str::to_owned)),
        Block::Card(_, inner) => blocks(inner, figures)
            .lines()
            .map(|line| format!("> {line}").trim_end().to_owned() + "\n")
            .collect(),
        Block::Fold { summary, is_open, blocks: inner } => {
            html::fold(summary, *is_open, &format!("\n{}\n", blocks(inner, figures)))
        }
    });
    written.collect::<Vec<String>>().join("\n")
}

/// The panels side by side on white, which a dark page needs behind them.
fn sheet(panels: &[Panel]) -> String {
    let columns = if panels.len().is_multiple_of(3) { 3 } else { panels.len().min(2) };
    let (mut elements, mut height) = (String::new(), 0);
    for row in panels.chunks(columns) {
        for (x, panel) in (0..).step_by(WIDTH as usize).zip(row) {
            let label = html::escape(&panel.label);
            elements += &format!(
                "<g transform=\"translate({x} {height})\">\n<title>{label}</title>\n{}</g>\n",
                panel.elements
            );
        }
        height += row.iter().map(|panel| panel.height).max().unwrap_or(0);
    }
    let width = WIDTH * columns as i32;
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" viewBox=\"0 0 {width} {height}\" \
        font-family=\"Helvetica, Arial, sans-serif\">\n{SIGNATURE}\n\
        <rect width=\"{width}\" height=\"{height}\" rx=\"8\" fill=\"#fff\"/>\n{elements}</svg>\n"
    )
}

fn table(table: &Table<Text>) -> String {
    let columns = table.used_columns();
    let row = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let headings = row(columns.iter().map(|(_, heading, _)| escape(heading)).collect());
    let rule = row(columns
        .iter()
        .map(|&(.., align)| if align == Align::Right { "--:" } else { "---" }.into())
        .collect());
    let rows = table
        .rows()
        .iter()
        .map(|cells| row(columns.iter().map(|&(index, ..)| text(&cells[index])).collect()));
    [headings, rule].into_iter().chain(rows).collect()
}

fn fenced(lines: impl Iterator<Item = String>) -> String {
    let code: String = lines.map(|line| printable(&line).trim_end().to_owned() + "\n").collect();
    let longest_run = code.split(|letter| letter != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}text\n{code}{fence}\n")
}

/// Text at the start of a line, where a dash or a number would begin a list.
fn line(words: &Text) -> String {
    let mut line = text(words).trim_start().to_owned();
    let digits = line.bytes().take_while(u8::is_ascii_digit).count();
    if line[digits..].starts_with(if digits == 0 { ['-', '+'] } else { ['.', ')'] }) {
        line.insert(digits, '\\');
    }
    line + "\n"
}

fn text(text: &Text) -> String {
    let spans = text.0.iter().map(|(style, words)| match style {
        // Nothing can be escaped within backquotes.
        Style::Code if !words.contains(['`', '|', '<']) => format!("`{words}`"),
        Style::Plain | Style::Code => escape(words),
        Style::Strong | Style::Badge(_) => format!("**{}**", escape(words)),
        Style::Aside if text.0.len() == 1 => escape(words),
        Style::Aside => format!(" ({})", escape(words)),
    });
    spans.collect()
}

fn escape(words: &str) -> String {
    let mut escaped = String::new();
    for letter in printable(words).chars() {
        match letter {
            '<' => escaped += "&lt;",
            '\\' | '`' | '*' | '_' | '[' | ']' | '>' | '#' | '|' | '&' | '~' | '$' => {
                escaped.extend(['\\', letter])
            }
            _ => escaped.push(letter),
        }
    }
    // GitHub would make a link of a bare address.
    escaped.replace("://", "\\://").replace("www.", "www\\.")
}
