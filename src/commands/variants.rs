//! Going on with the variants that work, and naming those that do not.

use avrct_analyzer::scenario::Scenario;
use avrct_analyzer::{Error, Result};
use indexmap::IndexMap;

/// Takes a result for each variant of one scenario. Gives what they made, and adds each distinct error to `errors`.
pub fn sift<T>(variants: &[Scenario], results: Vec<Result<T>>, errors: &mut Vec<Error>) -> Vec<T> {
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
