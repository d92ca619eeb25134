//! Knowing a finding again after the code around it has changed.

use serde::{Deserialize, Serialize};

use crate::model::{Finding, Kind, Timing};

/// What stays the same about a finding when other code moves: it has no address and no line number.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fingerprint {
    kind: Kind,
    uniform: bool,
    /// The function that the finding is blamed on.
    function: String,
    /// The library function that it is in, if it is in one.
    library: Option<String>,
    /// The blamed line without spaces and comments, if the source could be read.
    source: Option<String>,
}

impl Fingerprint {
    /// The fingerprint of a finding.
    pub fn of(finding: &Finding) -> Self {
        // Compilers number their copies of a function, as in `f.constprop.3`.
        let plain = |function: &str| function.split('.').next().unwrap_or(function).to_owned();
        let blamed = finding.blamed();
        let is_assembly = blamed
            .path
            .as_ref()
            .and_then(|path| path.extension())
            .is_some_and(|extension| extension == "S" || extension == "s" || extension == "inc");
        Self {
            kind: finding.kind,
            uniform: finding.timing == Timing::Uniform,
            function: plain(&blamed.function),
            library: finding.blamed_caller.map(|_| plain(&finding.place.location.function)),
            source: blamed.source_line().map(|line| code_of(&line, is_assembly)),
        }
    }

    /// A source that either side could not read is not held against a match.
    pub(super) fn matches(&self, other: &Self) -> bool {
        let sources = self.source.as_ref().zip(other.source.as_ref());
        (self.kind, self.uniform, &self.function, &self.library)
            == (other.kind, other.uniform, &other.function, &other.library)
            && sources.is_none_or(|(a, b)| a == b)
    }
}

fn code_of(line: &str, is_assembly: bool) -> String {
    let (mut code, mut rest) = (String::new(), line);
    while let Some((before, comment)) = rest.split_once("/*") {
        code += before;
        rest = comment.split_once("*/").map_or("", |(_, after)| after);
    }
    code += rest;
    let end = code.find("//").into_iter().chain(code.find(';').filter(|_| is_assembly)).min();
    code[..end.unwrap_or(code.len())].split_whitespace().collect()
}
