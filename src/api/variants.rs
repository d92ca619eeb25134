//! Going on with the variants that work, and naming those that do not.

use avrct_analyzer::scenario::Scenario;
use avrct_analyzer::{Error, Result};
use indexmap::IndexMap;
use rayon::prelude::*;

use super::Selected;

/// Works on every variant in parallel. Gives what was made, in order, and the errors of the rest.
pub(super) fn for_each_variant<'a, T: Send>(
    selected: &'a [Selected],
    work: impl Fn(&'a Scenario) -> Result<T> + Sync,
) -> (Vec<T>, Vec<Error>) {
    let results: Vec<Vec<_>> =
        selected.par_iter().map(|one| one.variants.par_iter().map(&work).collect()).collect();
    let mut errors = Vec::new();
    let made =
        selected.iter().zip(results).flat_map(|(one, results)| sift(&one.variants, results, &mut errors));
    (made.collect(), errors)
}

/// Takes a result for each variant of one scenario. Gives what they made, and adds each distinct error to `errors`.
pub(super) fn sift<T>(variants: &[Scenario], results: Vec<Result<T>>, errors: &mut Vec<Error>) -> Vec<T> {
    let (mut made, mut failed) = (Vec::new(), IndexMap::new());
    for (variant, result) in variants.iter().zip(results) {
        match result {
            Ok(result) => made.push(result),
            Err(error) => {
                let (_, titles) = failed.entry(error.to_string()).or_insert((error, Vec::new()));
                titles.extend(variant.variant.is_some().then(|| variant.title()));
            }
        }
    }
    // What stops each of several variants alike is the scenario's own fault.
    let is_shared = |titles: &[String]| titles.len() > 1 && titles.len() == variants.len();
    errors.extend(
        failed
            .into_values()
            .map(|(error, titles)| if is_shared(&titles) { error } else { error.of_variants(titles) }),
    );
    made
}
