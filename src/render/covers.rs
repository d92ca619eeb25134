//! What a proof covers, and the arms that never ran, in a few lines.

use avrct_analyzer::base::text::counted;
use avrct_analyzer::model::{Analysis, Covers, NotRun};
use indexmap::IndexMap;

use super::PlaceNamer;

/// The most functions that get a line each, and the most places on one line.
const MAX_FUNCTIONS: usize = 4;
const MAX_PLACES: usize = 6;

/// Nothing for a step that was not proved: its findings matter more.
pub(super) fn notes(analysis: &Analysis, name: PlaceNamer) -> impl Iterator<Item = (&'static str, String)> {
    let covers = analysis.covers.map(|covers| match (covers, &analysis.covers_stopped_at) {
        (Covers::All, _) => "all public inputs, apart from those with given contents".into(),
        (Covers::Runs, None) => "only the public and released values of these runs".into(),
        (Covers::Runs, Some(place)) => format!(
            "only the public and released values of these runs; for others the proof stops in {}",
            name(&place.location)
        ),
    });
    let not_run = if covers.is_some() { not_run(&analysis.not_run, name) } else { Vec::new() };
    covers
        .map(|covers| ("covers", covers))
        .into_iter()
        .chain(
            analysis.undecided.clone().filter(|_| analysis.covers.is_some()).map(|reason| ("solver", reason)),
        )
        .chain(not_run.into_iter().map(|line| ("not run", line)))
}

fn not_run(branches: &[NotRun], name: PlaceNamer) -> Vec<String> {
    let (in_libraries, own): (Vec<_>, Vec<_>) = branches.iter().partition(|branch| branch.library);
    let mut by_function = IndexMap::<_, Vec<_>>::new();
    own.iter().for_each(|branch| {
        by_function.entry(&branch.place.location.function).or_default().push(&branch.place)
    });
    let (mut lines, mut left_out) = (Vec::new(), own.len());
    for (function, places) in by_function.iter().take(MAX_FUNCTIONS) {
        let prefix = format!("`{function}` at ");
        let shown = places.iter().take(MAX_PLACES).map(|place| {
            name(&place.location)
                .strip_prefix(&prefix)
                .map_or_else(|| format!("{:#06x}", place.pc), str::to_owned)
        });
        let shown: Vec<_> = shown.collect();
        left_out -= shown.len();
        let branches = if shown.len() == 1 { "the branch" } else { "each branch" };
        lines.push(format!("an arm of {branches} in {prefix}{}", shown.join(", ")));
    }
    let counts = [(left_out, "more of your code"), (in_libraries.len(), "libraries")];
    let counts = counts.into_iter().filter(|&(count, _)| count > 0);
    let counts: Vec<_> =
        counts.map(|(count, code)| format!("{} in {code}", counted(count as u64, "arm"))).collect();
    lines.extend((!counts.is_empty()).then(|| format!("{}; --json lists them", counts.join(", and "))));
    lines
}
