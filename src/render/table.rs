//! Aligned columns with no borders, which paste well.

use std::fmt;

use comfy_table::CellAlignment;

use super::{BOLD, paint};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Align {
    Left,
    Right,
}

/// Columns with nothing in them are left out. Only the last column may have colours.
pub struct Table {
    columns: Vec<(&'static str, Align)>,
    rows: Vec<Vec<String>>,
}

impl Table {
    pub fn new(columns: &[(&'static str, Align)]) -> Self {
        Self { columns: columns.to_vec(), rows: Vec::new() }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = String>) {
        self.rows.push(cells.into_iter().collect());
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let used: Vec<_> = (0..self.columns.len())
            .filter(|&index| self.rows.iter().any(|row| !row[index].is_empty()))
            .collect();
        let mut table = comfy_table::Table::new();
        table.load_style(comfy_table::presets::NOTHING);
        table.add_row(used.iter().map(|&index| self.columns[index].0));
        table.add_rows(self.rows.iter().map(|row| used.iter().map(|&index| &row[index])));
        for (column, &index) in table.column_iter_mut().zip(&used) {
            column.set_padding((0, 2));
            column.set_cell_alignment(if self.columns[index].1 == Align::Left {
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
