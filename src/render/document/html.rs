//! A document as one page, with no script and nothing to fetch.

use super::plots::WIDTH;
use super::{Block, Document, SIGNATURE, SourceLine, Style, Text, Tone, printable};
use crate::render::table::{Align, Table};

const STYLE: &str = include_str!("style.css");

pub fn write(document: &Document) -> String {
    let title = escape(&document.title);
    let links = document.blocks.iter().enumerate().filter_map(|(index, block)| match block {
        Block::Heading(2, words) => Some(format!("<a href=\"#part-{index}\">{}</a>\n", escape(words))),
        _ => None,
    });
    format!(
        "<!DOCTYPE html>\n{SIGNATURE}\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
        <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
        <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
        <title>{title}</title>\n<style>\n{STYLE}</style>\n</head>\n<body>\n\
        <header>\n<h1>{title}</h1>\n<nav>\n{}</nav>\n</header>\n<main>\n{}</main>\n</body>\n</html>\n",
        links.collect::<String>(),
        blocks(&document.blocks),
    )
}

fn blocks(list: &[Block]) -> String {
    let written = list.iter().enumerate().map(|(index, block)| match block {
        Block::Heading(2, words) => format!("<h2 id=\"part-{index}\">{}</h2>\n", escape(words)),
        Block::Heading(level, words) => format!("<h{level}>{}</h{level}>\n", escape(words)),
        Block::Paragraph(words) => format!("<p>{}</p>\n", text(words)),
        Block::Note(words) => format!("<p class=\"note\">{}</p>\n", text(words)),
        Block::List(items) => {
            format!(
                "<ul>\n{}</ul>\n",
                items.iter().map(|item| format!("<li>{}</li>\n", text(item))).collect::<String>()
            )
        }
        Block::Table(cells) => table(cells),
        Block::Figure(_, panels) => {
            let panels = panels.iter().map(|panel| {
                format!(
                    "<svg viewBox=\"0 0 {WIDTH} {}\" preserveAspectRatio=\"xMidYMin\" role=\"img\" aria-label=\"{}\">\n{}</svg>\n",
                    panel.height,
                    escape(&panel.label),
                    panel.elements
                )
            });
            format!("<figure>\n{}</figure>\n", panels.collect::<String>())
        }
        Block::Listing(lines) => {
            format!("<pre class=\"listing\">{}</pre>\n", lines.iter().map(source_line).collect::<String>())
        }
        Block::Commands(lines) => {
            format!(
                "<pre class=\"commands\">{}</pre>\n",
                lines.lines().map(escape).collect::<Vec<_>>().join("\n")
            )
        }
        Block::Card(tone, inner) => {
            format!("<section class=\"{}\">\n{}</section>\n", class(*tone), blocks(inner))
        }
        Block::Fold { summary, is_open, blocks: inner } => fold(summary, *is_open, &blocks(inner)),
    });
    written.collect()
}

pub(super) fn fold(summary: &Text, is_open: bool, contents: &str) -> String {
    let open = if is_open { " open" } else { "" };
    format!("<details{open}>\n<summary>{}</summary>\n{contents}</details>\n", text(summary))
}

fn table(table: &Table<Text>) -> String {
    let columns = table.used_columns();
    let class = |align| if align == Align::Right { " class=\"n\"" } else { "" };
    let headings =
        columns.iter().map(|(_, heading, align)| format!("<th{}>{}</th>", class(*align), escape(heading)));
    let rows = table.rows().iter().map(|row| {
        let cells = columns
            .iter()
            .map(|&(index, _, align)| format!("<td{}>{}</td>", class(align), text(&row[index])));
        format!("<tr>{}</tr>\n", cells.collect::<String>())
    });
    format!(
        "<div class=\"table\"><table>\n<tr>{}</tr>\n{}</table></div>\n",
        headings.collect::<String>(),
        rows.collect::<String>()
    )
}

fn source_line(line: &SourceLine) -> String {
    let tag = if line.is_marked { "mark" } else { "span" };
    format!("<{tag}><i>{}</i>{}\n</{tag}>", line.number, escape(&line.text))
}

fn text(text: &Text) -> String {
    let spans =
        text.0.iter().map(|(style, words)| (style, escape(words))).map(|(style, words)| match style {
            Style::Plain => words,
            Style::Strong => format!("<b>{words}</b>"),
            Style::Code => format!("<code>{words}</code>"),
            Style::Aside => format!(" <small>{words}</small>"),
            Style::Badge(tone) => format!("<b class=\"badge {}\">{words}</b>", class(*tone)),
        });
    spans.collect()
}

fn class(tone: Tone) -> &'static str {
    match tone {
        Tone::Good => "good",
        Tone::Bad => "bad",
        Tone::Doubtful => "doubtful",
        Tone::Plain | Tone::Faint => "plain",
    }
}

pub(super) fn escape(words: &str) -> String {
    printable(words).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
