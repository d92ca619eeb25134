//! The contents that an entry has in successive runs: a list, a range, or a field of the vectors.

use std::borrow::Cow;
use std::ops::RangeInclusive;
use std::sync::Arc;

use super::MAX_RUNS;
use crate::base::text::thousands;
use crate::scenario::schema::SweptRange;
use crate::scenario::value::{IntType, TomlValue};
use crate::scenario::vectors::Column;

/// The widest scalar of which `sweep = "all"` takes every value.
const MAX_ALL_BYTES: usize = 2;

/// One value for each run. After the last they start again.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Series {
    /// Values that the scenario spells out.
    List(Vec<Vec<u8>>),
    /// Evenly spaced numbers.
    Range {
        /// Their type.
        element: IntType,
        /// The first.
        from: i128,
        /// What each has more than the one before.
        step: i128,
        /// How many there are.
        count: u64,
    },
    /// A field of each record, or a list that `len()` measures. A value may be shorter than its entry.
    Field(Arc<Column>),
    /// The number of bytes in that field, in this type.
    Lengths(Arc<Column>, IntType),
}

impl Series {
    /// Every value of a type, or of an entry's range.
    pub(super) fn all(element: IntType, range: Option<RangeInclusive<i128>>) -> Result<Self, String> {
        let (from, to) = range.unwrap_or_else(|| element.range()).into_inner();
        if to - from >= 1 << (8 * MAX_ALL_BYTES) {
            return Err(format!(
                "has more than 16 bits, so `sweep = \"all\"` would take too long: write `sweep = {{ from = {from}, to = … }}`"
            ));
        }
        Ok(Self::Range { element, from, step: 1, count: (to - from + 1) as u64 })
    }

    pub(super) fn range(element: IntType, range: &SweptRange) -> Result<Self, String> {
        let step = range.step.as_ref().map_or(Some(1), TomlValue::integer);
        let (Some(from), Some(to), Some(step @ 1..)) = (range.from.integer(), range.to.integer(), step)
        else {
            return Err("needs integers for its sweep's `from` and `to`, and a `step` of at least 1".into());
        };
        if from > to {
            return Err(format!("has an empty `sweep`: `from`, {from}, is above `to`, {to}"));
        }
        for end in [from, to] {
            element.encode(end).map_err(|cause| format!("needs another `type` for its sweep: {cause}"))?;
        }
        match u64::try_from((to - from) / step + 1) {
            Ok(count @ ..=MAX_RUNS) => Ok(Self::Range { element, from, step, count }),
            _ => Err(format!("has a `sweep` of more than {} values", thousands(MAX_RUNS))),
        }
    }

    /// How many values there are.
    pub fn count(&self) -> u64 {
        match self {
            Self::List(values) => values.len() as u64,
            Self::Range { count, .. } => *count,
            Self::Field(column) | Self::Lengths(column, _) => column.count() as u64,
        }
    }

    /// The value in a run, counted from 0.
    pub fn get(&self, run: u64) -> Cow<'_, [u8]> {
        let index = (run % self.count()) as usize;
        match self {
            Self::List(values) => values[index].as_slice().into(),
            Self::Range { element, from, step, .. } => element.truncate(from + index as i128 * step).into(),
            Self::Field(column) => column.get(index).into(),
            Self::Lengths(column, element) => element.truncate(column.get(index).len() as i128).into(),
        }
    }
}
