//! Long lists, kept once for all the variants that inherit them.

use std::collections::HashMap;
use std::ops::Deref;
use std::sync::Arc;

use serde::{Deserialize, Deserializer};
use toml::Spanned;

use super::schema::Keys;
use super::sweep::Sweep;
use super::value::TomlValue;

/// A value that several variants may point to.
#[derive(Clone, Debug)]
pub struct Shared<T>(Arc<T>);

impl<T> Deref for Shared<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Shared<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        T::deserialize(deserializer).map(Arc::new).map(Self)
    }
}

/// The lists of one scenario file, by their offset in its source. A variant can replace a list, but not change it.
#[derive(Default)]
pub(super) struct Lists {
    values: HashMap<usize, Arc<Spanned<TomlValue>>>,
    sweeps: HashMap<usize, Arc<Vec<Spanned<TomlValue>>>>,
}

impl Lists {
    /// Swaps each list of a variant for the copy that an earlier one has.
    pub fn share(&mut self, keys: &mut Keys) {
        for data in keys.data.values_mut() {
            if let Some(Shared(value)) = &mut data.value
                && matches!(value.get_ref(), TomlValue::List(_))
            {
                *value = self.values.entry(value.span().start).or_insert(value.clone()).clone();
            }
            if let Some(Sweep::List(Shared(sweep))) = &mut data.sweep
                && let Some(first) = sweep.first()
            {
                *sweep = self.sweeps.entry(first.span().start).or_insert(sweep.clone()).clone();
            }
        }
    }
}
