//! Aligned columns with no borders, which paste well.

use std::fmt;

use comfy_table::CellAlignment;

use super::{BOLD, paint};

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
        let mut table = comfy_table::Table::new();
        table.load_style(comfy_table::presets::NOTHING);
        table.add_row(used.iter().map(|&(_, heading, _)| heading));
        table.add_rows(self.rows.iter().map(|row| used.iter().map(|&(index, ..)| &row[index])));
        for (column, &(.., align)) in table.column_iter_mut().zip(&used) {
            column.set_padding((0, 2));
            column.set_cell_alignment(if align == Align::Left {
                CellAlignment::Left
            } else {
                CellAlignment::Right
            });
        }
        for (number, line) in table.lines().enumerate() {
            let line = line.trim_end();
            writeln!(f, "{}", if number == 0 { paint(BOLD, line) } else { line.to_owned() })?;
        }
        Ok(())
    }
}
