//! Warnings of entries that no longer apply. One that stays could excuse a leak that comes back.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use super::{Baseline, Provenance, Steps, VariantKey};
use crate::base::files;
use crate::base::text::{counted, quoted_list};
use crate::model::ScenarioReport;

const REMEDY: &str = "--update-baseline removes";

pub(super) fn findings(step: &str, count: usize) -> Option<String> {
    let (verb, them) = if count == 1 { ("applies", "it") } else { ("apply", "them") };
    (count > 0).then(|| {
        format!(
            "{} of `{step}` in the baseline no longer {verb}; {REMEDY} {them}",
            counted(count as u64, "finding")
        )
    })
}

/// The accepted steps that a scenario lacks. Under `--call`, those are calls of other functions.
pub(super) fn steps(accepted: &Steps, origin: &Provenance, scenario: &ScenarioReport) -> Option<String> {
    let names: HashSet<_> = scenario.steps.iter().map(|step| &step.name).collect();
    let gone: Vec<_> = accepted.values().filter(|accepted| !names.contains(&accepted.step)).collect();
    // An update keeps an entry with no origin, which may be a namesake's.
    let remedy = if gone.first()?.origin.is_some() {
        format!("{REMEDY} it")
    } else {
        "delete it if no namesake has the step".into()
    };
    let steps = quoted_list(gone.iter().map(|accepted| &accepted.step));
    (!matches!(origin, Provenance::Call(_))).then(|| {
        format!("what the baseline has for {steps} no longer applies, as there is no such step; {remedy}")
    })
}

/// Whether an entry is for this scenario, and for a variant that it does not have.
pub(super) fn is_lost_variant((name, variant, _): &VariantKey, scenario: &ScenarioReport) -> bool {
    let variants = &scenario.all_variants;
    *name == scenario.name
        && variant.as_ref().map_or(!variants.is_empty(), |variant| !variants.contains(variant))
}

impl Baseline {
    pub(super) fn lost_variants(&self, origin: &Option<String>, scenario: &ScenarioReport) -> Option<String> {
        let lost = self
            .0
            .iter()
            .filter(|(key, origins)| is_lost_variant(key, scenario) && origins.contains_key(origin));
        let titles: BTreeSet<_> =
            lost.map(|((name, variant, _), _)| crate::model::title(name, variant.as_deref())).collect();
        (!titles.is_empty()).then(|| {
            format!(
                "what the baseline has for {} no longer applies, as there is no such variant; {REMEDY} it",
                quoted_list(titles)
            )
        })
    }

    /// Scenario files that are gone, and whose entries no other has taken. An update leaves these alone, since
    /// they may be on another branch.
    pub(super) fn lost_files(
        &self,
        path: &Path,
        is_used: impl Fn(&Option<String>) -> bool,
    ) -> Option<String> {
        let origins =
            self.0.values().flat_map(|origins| origins.keys()).filter(|origin| !is_used(origin)).flatten();
        let lost: BTreeSet<_> = origins
            .filter(|origin| origin.ends_with(".toml") && !files::folder_of(path).join(origin).exists())
            .collect();
        (!lost.is_empty()).then(|| {
            format!("what the baseline has for {} no longer applies, as there is no such file; delete those entries", quoted_list(lost))
        })
    }
}
