//! Findings grouped by cause, so that one mistake reads as one.

use indexmap::IndexMap;

use super::{Finding, Timing};

/// Up to this many causes are all shown in full.
const MAX_UNFOLDED: usize = 4;

/// A finding, and those that are folded under it.
pub struct Cause<'a> {
    /// The one to show in full.
    pub finding: &'a Finding,
    /// Others in the same library function, or in the same function where there are many.
    pub alike: Vec<&'a Finding>,
}

/// A step's findings, as a reader should meet them.
pub struct Causes<'a> {
    /// The causes that fail come first, and among them the confirmed leaks.
    pub shown: Vec<Cause<'a>>,
    /// Findings with no witness, in a step that has many and has a confirmed leak. The proof goes on
    /// after that leak with less to go by, so mending it often removes them.
    pub following: Vec<&'a Finding>,
}

/// Groups some findings, which must be in the report's order.
pub fn group<'a>(findings: impl Iterator<Item = &'a Finding>) -> Causes<'a> {
    let each = findings.map(|finding| Cause { finding, alike: Vec::new() });
    let mut shown = fold(each.collect(), |finding| {
        finding.blamed_caller.map(|_| (finding.kind, &finding.place.location.function))
    });
    if shown.len() > MAX_UNFOLDED {
        shown =
            fold(shown, |finding| Some((finding.blamed_caller.is_some(), &finding.place.location.function)));
    }
    shown.sort_by_key(|cause| !cause.finding.fails);
    let mut following = Vec::new();
    let first_leak = shown.first().map(|cause| cause.finding).filter(|first| first.timing == Timing::Varies);
    if let Some(leak) = first_leak.filter(|_| shown.len() > MAX_UNFOLDED) {
        let follows =
            |cause: &mut Cause| cause.finding.timing == Timing::Unknown && cause.finding.fails == leak.fails;
        for cause in shown.extract_if(.., follows) {
            following.push(cause.finding);
            following.extend(cause.alike);
        }
    }
    Causes { shown, following }
}

/// Puts each cause under the first with the same key. One that fails is never under one that does not.
fn fold<'a, K: std::hash::Hash + Eq>(
    causes: Vec<Cause<'a>>,
    key: impl Fn(&'a Finding) -> Option<K>,
) -> Vec<Cause<'a>> {
    let mut folded: IndexMap<_, Cause> = IndexMap::new();
    for (index, cause) in causes.into_iter().enumerate() {
        let key = (key(cause.finding).ok_or(index), cause.finding.fails);
        match folded.get_mut(&key) {
            Some(first) => first.alike.extend(std::iter::once(cause.finding).chain(cause.alike)),
            None => _ = folded.insert(key, cause),
        }
    }
    folded.into_values().collect()
}
