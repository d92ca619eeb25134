//! Baselines: the findings and cycle counts that a team has accepted for now.

mod fingerprint;

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::base::files;
use crate::base::text::{counted, option_words, shell_word, thousands};
use crate::model::{Failure, Finding, Gate, ScenarioReport, StepReport, Timing};
use crate::{Error, Result};
pub use fingerprint::Fingerprint;

/// The newest version of the baseline format.
const FORMAT_VERSION: u32 = 1;

/// Where a scenario came from, which tells those of one name apart.
pub enum Provenance {
    /// The binary.
    BuiltIn,
    /// A scenario file.
    File(PathBuf),
    /// `--call` into this file. Calls of its other functions are steps of the same scenario.
    Call(PathBuf),
}

/// The accepted steps of each variant, by the origin of its scenario.
#[derive(Debug, Default)]
pub struct Baseline(BTreeMap<VariantKey, BTreeMap<Option<String>, Steps>>);

/// A scenario's name, its variant's and the device's.
type VariantKey = (String, Option<String>, String);
type Steps = IndexMap<String, Accepted>;

/// The file's layout.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored<Step> {
    version: u32,
    steps: Vec<Step>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Accepted {
    scenario: String,
    /// See [`Provenance::seen_from`]. The format does not require it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    origin: Option<String>,
    variant: Option<String>,
    device: String,
    step: String,
    seed: u64,
    runs: u64,
    max_cycles: u64,
    findings: Vec<Fingerprint>,
}

/// Uniform findings cost no time, so they count only when they are denied.
fn is_tracked(finding: &Finding) -> bool {
    finding.fails || finding.timing != Timing::Uniform
}

fn key(scenario: &ScenarioReport) -> VariantKey {
    (scenario.name.clone(), scenario.variant.clone(), scenario.device.clone())
}

impl Provenance {
    /// The path from a baseline's folder, which is the same in every checkout.
    fn seen_from(&self, baseline: &Path) -> Option<String> {
        let (Self::File(path) | Self::Call(path)) = self else { return Some("built-in".into()) };
        let folder = |file| files::absolute(files::folder_of(file));
        let path = files::relative_to(&folder(path).join(path.file_name()?), &folder(baseline));
        Some(path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"))
    }
}

impl Accepted {
    fn new(scenario: &ScenarioReport, origin: Option<String>, step: &StepReport) -> Self {
        let findings = step.analysis.iter().flat_map(|analysis| &analysis.findings);
        let mut findings: Vec<_> =
            findings.filter(|finding| is_tracked(finding)).map(Fingerprint::of).collect();
        findings.sort();
        Self {
            scenario: scenario.name.clone(),
            origin,
            variant: scenario.variant.clone(),
            device: scenario.device.clone(),
            step: step.name.clone(),
            seed: scenario.seed,
            runs: scenario.runs,
            max_cycles: step.cycles.max,
            findings,
        }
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

impl Baseline {
    /// Reads a baseline file.
    pub fn read(path: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Version {
            version: u32,
        }
        let option = option_words("--baseline", &path.to_string_lossy());
        let option = option.iter().map(|word| shell_word(word)).collect::<Vec<_>>().join(" ");
        let write_it = format!("write it with `avrct check … {option} --update-baseline`");
        let text =
            files::read_text(path).map_err(|error| error.help((!path.exists()).then_some(write_it)))?;
        let unreadable = |cause| Error::input(format!("{} is not a baseline: {cause}", path.display()));
        let version = serde_json::from_str::<Version>(&text).map_err(unreadable)?.version;
        if !(1..=FORMAT_VERSION).contains(&version) {
            return Err(Error::input(format!(
                "{} has baseline format {version}, and this avrct reads {FORMAT_VERSION}",
                path.display()
            ))
            .help("upgrade avrct to read a newer format".to_owned()));
        }
        let mut baseline = Self::default();
        let stored: Stored<Accepted> = serde_json::from_str(&text).map_err(unreadable)?;
        stored.steps.into_iter().for_each(|accepted| baseline.insert(accepted));
        Ok(baseline)
    }

    /// Reads a baseline file, which may be missing or empty.
    pub fn read_if_written(path: &Path) -> Result<Self> {
        if path.metadata().is_ok_and(|file| file.len() > 0) { Self::read(path) } else { Ok(Self::default()) }
    }

    fn insert(&mut self, accepted: Accepted) {
        let key = (accepted.scenario.clone(), accepted.variant.clone(), accepted.device.clone());
        let steps = self.0.entry(key).or_default().entry(accepted.origin.clone()).or_default();
        steps.insert(accepted.step.clone(), accepted);
    }

    /// Accepts these reports in a file. What it holds of other scenarios, variants and devices stays, also if
    /// another process has just put it there.
    pub fn update<'a>(
        path: &Path,
        scenarios: impl Iterator<Item = (&'a Provenance, &'a ScenarioReport)>,
    ) -> Result<Self> {
        let _lock = files::lock(path)?;
        let mut baseline = Self::read_if_written(path)?;
        for (origin, scenario) in scenarios {
            let (namesakes, seen) = (baseline.0.entry(key(scenario)).or_default(), origin.seen_from(path));
            if !matches!(origin, Provenance::Call(_)) {
                namesakes.remove(&seen);
            }
            // Of the steps with no origin, any that this scenario lacks may be a namesake's.
            if let Some(steps) = namesakes.get_mut(&None) {
                scenario.steps.iter().for_each(|step| _ = steps.shift_remove(&step.name));
            }
            namesakes.retain(|_, steps| !steps.is_empty());
            scenario
                .steps
                .iter()
                .for_each(|step| baseline.insert(Accepted::new(scenario, seen.clone(), step)));
        }
        let steps = baseline.0.values().flat_map(BTreeMap::values).flat_map(Steps::values).collect();
        let text = serde_json::to_string_pretty(&Stored { version: FORMAT_VERSION, steps })
            .map_err(|cause| Error::file("write", path, cause))?;
        files::write(path, (text + "\n").as_bytes())?;
        Ok(baseline)
    }

    /// Tolerates the findings that it knows, and fails new ones and any rise in cycles.
    pub fn apply<'a>(
        &self,
        path: &Path,
        scenarios: impl Iterator<Item = (&'a Provenance, &'a mut ScenarioReport)>,
    ) -> Result<()> {
        let (mut any_known, mut users, nothing) = (false, HashMap::new(), Steps::new());
        for (origin, scenario) in scenarios {
            let (own, title) = (origin.seen_from(path), scenario.title());
            let unclear = || {
                Error::input(format!(
                    "two scenarios are named `{title}`, and the baseline cannot tell them apart"
                ))
                .help("--update-baseline gives each its own entries".to_owned())
            };
            let mut accepted = &nothing;
            if let Some(namesakes) = self.0.get(&key(scenario)) {
                // A file may have moved, or be another checkout's. Its name is enough if no other has it.
                let only = namesakes.first_key_value().filter(|_| namesakes.len() == 1);
                let (written_for, steps) = namesakes
                    .get_key_value(&own)
                    .or(namesakes.get_key_value(&None))
                    .or(only)
                    .ok_or_else(unclear)?;
                if *users.entry((key(scenario), written_for)).or_insert(own.clone()) != own {
                    return Err(unclear());
                }
                if let Some(other) = written_for.as_ref().filter(|_| *written_for != own) {
                    scenario.warnings.push(format!(
                        "the baseline's entries are those of `{other}`; --update-baseline adds this scenario's own"
                    ));
                }
                accepted = steps;
            }
            any_known |= judge(accepted, scenario);
        }
        let unrelated = || {
            Error::input(format!("{} holds none of these steps", path.display()))
                .help("--update-baseline adds them".to_owned())
        };
        any_known.then_some(()).ok_or_else(unrelated)
    }
}

/// Judges each step that was accepted, and says whether there is one.
fn judge(accepted: &Steps, scenario: &mut ScenarioReport) -> bool {
    let known: Vec<_> = scenario.steps.iter().map(|step| accepted.get(&step.name)).collect();
    let inputs = (scenario.seed, scenario.runs);
    if let Some(other) = known.iter().flatten().find(|accepted| (accepted.seed, accepted.runs) != inputs) {
        let made_with = format!("seed {} and {}", other.seed, counted(other.runs, "run"));
        scenario
            .warnings
            .push(format!("the baseline was written with {made_with}, so its cycles are for other inputs"));
    }
    for (step, accepted) in scenario.steps.iter_mut().zip(&known) {
        match accepted {
            Some(accepted) => accepted.judge(step),
            None => scenario
                .warnings
                .push(format!("`{}` is not in the baseline; --update-baseline adds it", step.name)),
        }
    }
    known.iter().any(Option::is_some)
}
