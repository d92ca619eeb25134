//! Aligned columns with no borders, which paste well.

use std::fmt;
use std::iter::repeat_n;

use unicode_width::UnicodeWidthStr;

use super::{BOLD, paint};

/// The spaces between columns.
const GAP: usize = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Align {
    Left,
    Right,
}

/// Columns with nothing in them are left out. On a terminal only the last column may have colours.
pub struct Table<Cell = String> {
    columns: Vec<(String, Align)>,
    rows: Vec<Vec<Cell>>,
}

impl<Cell: Default + PartialEq> Table<Cell> {
    pub fn new(columns: &[(&str, Align)]) -> Self {
        Self {
            columns: columns.iter().map(|&(heading, align)| (heading.into(), align)).collect(),
            rows: Vec::new(),
        }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = Cell>) {
        self.rows.push(cells.into_iter().collect());
    }

    pub(super) fn rows(&self) -> &[Vec<Cell>] {
        &self.rows
    }

    /// The index, heading and alignment of each column that has something in it.
    pub(super) fn used_columns(&self) -> Vec<(usize, &str, Align)> {
        let columns = self
            .columns
            .iter()
            .enumerate()
            .map(|(index, (heading, align))| (index, heading.as_str(), *align));
        columns.filter(|&(index, ..)| self.rows.iter().any(|row| row[index] != Cell::default())).collect()
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let used = self.used_columns();
        let widths = used.iter().map(|&(index, heading, _)| {
            self.rows.iter().map(|row| row[index].width()).fold(heading.width(), usize::max)
        });
        let widths: Vec<_> = widths.collect();
        let mut line = String::new();
        for row in std::iter::once(None).chain(self.rows.iter().map(Some)) {
            line.clear();
            for (&(index, heading, align), width) in used.iter().zip(&widths) {
                let cell = row.map_or(heading, |row| &row[index]);
                let room = width - cell.width();
                let before = if align == Align::Right { room } else { 0 };
                line.extend(repeat_n(' ', before));
                line.push_str(cell);
                line.extend(repeat_n(' ', room - before + GAP));
            }
            match row {
                Some(_) => writeln!(f, "{}", line.trim_end().replace('\n', " "))?,
                None => writeln!(f, "{}", paint(BOLD, line.trim_end()))?,
            }
        }
        Ok(())
    }
}
