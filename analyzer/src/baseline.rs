//! Baselines: the findings and cycle counts that a team has accepted for now.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::report::{Failure, Finding, Gate, Kind, ScenarioReport, StepReport, Timing};
use crate::text::{counted, thousands};
use crate::{Error, Result, files};

/// The newest version of the baseline format.
const FORMAT_VERSION: u32 = 1;

/// A baseline file.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Baseline {
    version: u32,
    steps: Vec<Accepted>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Accepted {
    scenario: String,
    variant: Option<String>,
    device: String,
    step: String,
    seed: u64,
    runs: u64,
    max_cycles: u64,
    findings: Vec<Fingerprint>,
}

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
    fn matches(&self, other: &Self) -> bool {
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

/// Uniform findings cost no time, so they count only when they are denied.
fn is_tracked(finding: &Finding) -> bool {
    finding.fails || finding.timing != Timing::Uniform
}

impl Accepted {
    fn is_of(&self, scenario: &ScenarioReport) -> bool {
        (&self.scenario, &self.variant, &self.device) == (&scenario.name, &scenario.variant, &scenario.device)
    }

    fn judge(&self, step: &mut StepReport) {
        step.failures.retain(|failure| failure.gate != Gate::Findings);
        let mut fail = |message| step.failures.push(Failure { gate: Gate::Baseline, message });
        if step.cycles.max > self.max_cycles {
            fail(format!(
                "{} is more than the baseline's {}",
                counted(step.cycles.max, "cycle"),
                thousands(self.max_cycles)
            ));
        }
        let mut unmatched = self.findings.clone();
        for finding in step
            .analysis
            .iter_mut()
            .flat_map(|analysis| &mut analysis.findings)
            .filter(|finding| is_tracked(finding))
        {
            let fingerprint = Fingerprint::of(finding);
            let known = unmatched
                .iter()
                .position(|known| known.matches(&fingerprint))
                .map(|index| unmatched.remove(index));
            (finding.tolerated, finding.fails) = (known.is_some() && finding.fails, known.is_none());
            if finding.fails {
                fail(format!("a finding is not in the baseline: {}", finding.headline()));
            }
        }
    }
}

impl Default for Baseline {
    fn default() -> Self {
        Self { version: FORMAT_VERSION, steps: Vec::new() }
    }
}

impl Baseline {
    /// Reads a baseline file.
    pub fn read(path: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Version {
            version: u32,
        }
        let write_it =
            format!("write it with `avrct check … --baseline {} --update-baseline`", path.display());
        let text =
            files::read_text(path).map_err(|error| error.help((!path.exists()).then_some(write_it)))?;
        let unreadable = |cause| Error::input(format!("{} is not a baseline: {cause}", path.display()));
        match serde_json::from_str::<Version>(&text).map_err(unreadable)?.version {
            1..=FORMAT_VERSION => serde_json::from_str(&text).map_err(unreadable),
            version => Err(Error::input(format!(
                "{} has baseline format {version}, and this avrct reads {FORMAT_VERSION}",
                path.display()
            ))
            .help("upgrade avrct to read a newer format".to_owned())),
        }
    }

    /// Writes a baseline file.
    pub fn write(&self, path: &Path) -> Result<()> {
        let text = serde_json::to_string_pretty(self).map_err(|cause| Error::file("write", path, cause))?;
        files::write(path, (text + "\n").as_bytes())
    }

    /// Accepts these reports. What it holds of other scenarios, variants and devices stays.
    pub fn update(&mut self, scenarios: &[ScenarioReport]) {
        for scenario in scenarios {
            self.steps.retain(|accepted| !accepted.is_of(scenario));
            self.steps.extend(scenario.steps.iter().map(|step| {
                let findings = step.analysis.iter().flat_map(|analysis| &analysis.findings);
                let mut findings: Vec<_> =
                    findings.filter(|finding| is_tracked(finding)).map(Fingerprint::of).collect();
                findings.sort();
                Accepted {
                    scenario: scenario.name.clone(),
                    variant: scenario.variant.clone(),
                    device: scenario.device.clone(),
                    step: step.name.clone(),
                    seed: scenario.seed,
                    runs: scenario.runs,
                    max_cycles: step.cycles.max,
                    findings,
                }
            }));
        }
        self.steps.sort_by_key(|accepted| {
            (accepted.scenario.clone(), accepted.variant.clone(), accepted.device.clone())
        });
    }

    /// Tolerates the findings that it knows, and fails new ones and any rise in cycles.
    pub fn apply(&self, path: &Path, scenarios: &mut [ScenarioReport]) -> Result<()> {
        let mut any_known = false;
        for scenario in scenarios {
            let accepted: Vec<_> = self.steps.iter().filter(|accepted| accepted.is_of(scenario)).collect();
            if let Some(other) = accepted
                .iter()
                .find(|accepted| (accepted.seed, accepted.runs) != (scenario.seed, scenario.runs))
            {
                let made_with = format!("seed {} and {}", other.seed, counted(other.runs, "run"));
                scenario.warnings.push(format!(
                    "the baseline was written with {made_with}, so its cycles are for other inputs"
                ));
            }
            for step in &mut scenario.steps {
                match accepted.iter().find(|accepted| accepted.step == step.name) {
                    Some(accepted) => {
                        any_known = true;
                        accepted.judge(step);
                    }
                    None => scenario
                        .warnings
                        .push(format!("`{}` is not in the baseline; --update-baseline adds it", step.name)),
                }
            }
        }
        let unrelated = || {
            Error::input(format!("{} holds none of these steps", path.display()))
                .help("--update-baseline adds them".to_owned())
        };
        any_known.then_some(()).ok_or_else(unrelated)
    }
}
