//! Applying each `[[variant]]` to the rest of its file. Tables merge and arrays replace.

use std::collections::HashSet;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::Source;
use super::call::split_call;
use super::schema::CONTENT_KEYS;
use crate::Result;
use crate::base::text::suggest;

const VARIANT_KEYS: [&str; 12] = [
    "name",
    "description",
    "firmware",
    "build",
    "device",
    "clock",
    "ram",
    "deny",
    "data",
    "step",
    "stub",
    "allow",
];

type Document<'a> = Spanned<DeTable<'a>>;

/// Gives `take` each variant's name and document, one at a time, or the document itself if it has none.
pub(super) fn expand<'a>(
    source: &Source,
    mut base: Document<'a>,
    mut take: impl FnMut(Option<String>, Document<'a>) -> Result<()>,
) -> Result<()> {
    let Some(variants) = base.get_mut().remove("variant") else { return take(None, base) };
    let misshapen = |at| source.error(at, "write each variant under a `[[variant]]` heading");
    let list =
        variants.get_ref().as_array().filter(|list| !list.is_empty()).ok_or_else(|| misshapen(&variants))?;
    let mut names = HashSet::new();
    for variant in list {
        let mut changes = variant.get_ref().as_table().ok_or_else(|| misshapen(variant))?.clone();
        if let Some(key) = changes.keys().find(|key| !VARIANT_KEYS.contains(&key.get_ref().as_ref())) {
            let error = source.error(key, format!("unknown key `{key}` in a variant"));
            return Err(error.help(suggest(key.get_ref(), VARIANT_KEYS)));
        }
        let name =
            changes.remove("name").ok_or_else(|| source.error(variant, "this variant has no `name`"))?;
        let text = name.get_ref().as_str().filter(|text| !text.is_empty());
        let text =
            text.ok_or_else(|| source.error(&name, "a variant's name is a string that is not empty"))?;
        if !names.insert(text.to_owned()) {
            return Err(source.error(&name, format!("two variants are named `{text}`")));
        }
        let mut document = base.clone();
        apply(source, document.get_mut(), changes)?;
        take(Some(text.to_owned()), document)?;
    }
    Ok(())
}

fn apply<'a>(source: &Source, base: &mut DeTable<'a>, mut changes: DeTable<'a>) -> Result<()> {
    replace_alternatives(base, &changes, &["firmware", "build"]);
    if let (Some(DeValue::Table(entries)), Some(changed)) =
        (base.get_mut("data").map(Spanned::get_mut), table(&changes, "data"))
    {
        for (name, entry) in entries.iter_mut() {
            if let (DeValue::Table(entry), Some(change)) = (entry.get_mut(), table(changed, name.get_ref())) {
                replace_alternatives(entry, change, &CONTENT_KEYS);
            }
        }
    }
    if let Some(changed_steps) = table(&changes, "step").cloned() {
        changes.remove("step");
        let steps = match base.get_mut("step").map(Spanned::get_mut) {
            Some(DeValue::Array(steps)) => steps.as_mut(),
            _ => &mut [],
        };
        let names: Vec<String> =
            steps.iter().map(|step| step_name(step.get_ref()).unwrap_or_default().to_owned()).collect();
        for (name, change) in changed_steps {
            let Some(index) = names.iter().position(|known| known == name.get_ref()) else {
                let error = source.error(&name, format!("there is no step named `{name}`"));
                return Err(error.help(suggest(name.get_ref(), names.iter().map(String::as_str))));
            };
            // The step keeps its name when the variant calls another function.
            if let DeValue::Table(step) = steps[index].get_mut() {
                let key = Spanned::new(name.span(), "name".into());
                step.entry(key).or_insert(Spanned::new(name.span(), DeValue::String(name.into_inner())));
            }
            merge_value(&mut steps[index], change);
        }
    }
    merge(base, changes);
    Ok(())
}

fn table<'t, 'a>(parent: &'t DeTable<'a>, key: &str) -> Option<&'t DeTable<'a>> {
    parent.get(key)?.get_ref().as_table()
}

fn step_name<'t>(step: &'t DeValue) -> Option<&'t str> {
    let text = |key| step.get(key)?.get_ref().as_str();
    text("name").or_else(|| Some(split_call(text("call")?).ok()?.0))
}

/// Of keys that exclude each other, the one that the variant gives takes the place of the others.
fn replace_alternatives(base: &mut DeTable, changes: &DeTable, alternatives: &[&str]) {
    if alternatives.iter().any(|key| changes.contains_key(*key)) {
        for key in alternatives.iter().filter(|key| !changes.contains_key(**key)) {
            base.remove(*key);
        }
    }
}

fn merge<'a>(base: &mut DeTable<'a>, changes: DeTable<'a>) {
    for (key, change) in changes {
        match base.get_mut(&key) {
            Some(value) => merge_value(value, change),
            None => _ = base.insert(key, change),
        }
    }
}

fn merge_value<'a>(value: &mut Spanned<DeValue<'a>>, change: Spanned<DeValue<'a>>) {
    match (value.get_mut(), change.get_ref()) {
        (DeValue::Table(base), DeValue::Table(changes)) => merge(base, changes.clone()),
        _ => *value = change,
    }
}
