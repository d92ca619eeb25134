//! Baselines: the findings, cycles and sizes that a team has accepted for now.

mod fingerprint;
mod stale;
mod tolerance;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::base::files;
use crate::base::text::{counted, option_words, shell_word, thousands};
use crate::model::{BaselineFigures, Failure, Finding, Gate, ScenarioReport, StepReport, Timing};
use crate::{Error, Result};
pub use fingerprint::Fingerprint;
pub use tolerance::Tolerance;

/// The newest version of the baseline format. Version 1 has no stack and no flash.
const FORMAT_VERSION: u32 = 2;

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
    #[serde(default, skip_serializing_if = "Option::is_none")]
    stack_bytes: Option<u32>,
    /// The whole variant's, with its entries in flash.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    flash_bytes: Option<u32>,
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
            stack_bytes: Some(step.stack_bytes),
            flash_bytes: Some(scenario.total_flash_bytes),
            findings,
        }
    }

    fn figures(&self) -> BaselineFigures {
        BaselineFigures {
            max_cycles: self.max_cycles,
            stack_bytes: self.stack_bytes,
            flash_bytes: self.flash_bytes,
        }
    }

    /// Holds a step to it, and the firmware's `flash` if that is given. Gives the number of its findings that are gone.
    fn judge(&self, step: &mut StepReport, flash: Option<u32>, tolerance: Tolerance) -> usize {
        step.failures.retain(|failure| failure.gate != Gate::Findings);
        let mut fail = |message| step.failures.push(Failure { gate: Gate::Baseline, message });
        let bytes = |was: Option<u32>, now: Option<u32>| Some((u64::from(was?), u64::from(now?)));
        let figures = [
            (Some((self.max_cycles, step.cycles.max)), "cycle", ""),
            (bytes(self.stack_bytes, Some(step.stack_bytes)), "byte", " of stack"),
            (bytes(self.flash_bytes, flash), "byte", " of flash"),
        ];
        let margin =
            if tolerance == Tolerance::default() { String::new() } else { format!(" and {tolerance}") };
        for (figure, unit, of) in figures {
            if let Some((was, now)) = figure.filter(|&(was, now)| !tolerance.admits(was, now)) {
                fail(format!(
                    "{}{of} is more than the baseline's {}{margin}",
                    counted(now, unit),
                    thousands(was)
                ));
            }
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
        unmatched.len()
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

    /// Accepts these reports in a file. What it holds of other scenarios, devices and existing variants stays,
    /// also if another process has just put it there.
    pub fn update<'a>(
        path: &Path,
        scenarios: impl Iterator<Item = (&'a Provenance, &'a ScenarioReport)>,
    ) -> Result<Self> {
        let _lock = files::lock(path)?;
        let mut baseline = Self::read_if_written(path)?;
        for (origin, scenario) in scenarios {
            let seen = origin.seen_from(path);
            baseline.0.retain(|key, namesakes| {
                namesakes.retain(|other, _| *other != seen || !stale::is_lost_variant(key, scenario));
                !namesakes.is_empty()
            });
            let namesakes = baseline.0.entry(key(scenario)).or_default();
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

    /// The entries for a variant from this origin, with the origin that they were written for.
    fn entries(
        &self,
        own: &Option<String>,
        scenario: &ScenarioReport,
    ) -> Result<Option<(&Option<String>, &Steps)>> {
        let Some(namesakes) = self.0.get(&key(scenario)) else { return Ok(None) };
        // A file may have moved, or be another checkout's. Its name is enough if no other has it.
        let only = namesakes.first_key_value().filter(|_| namesakes.len() == 1);
        let found = namesakes.get_key_value(own).or(namesakes.get_key_value(&None)).or(only);
        found.map(Some).ok_or_else(|| unclear(scenario))
    }

    /// Gives each step the figures that were accepted for it.
    pub fn recall(&self, path: &Path, origin: &Provenance, scenario: &mut ScenarioReport) {
        if let Ok(Some((_, accepted))) = self.entries(&origin.seen_from(path), scenario) {
            scenario
                .steps
                .iter_mut()
                .for_each(|step| step.baseline = accepted.get(&step.name).map(Accepted::figures));
        }
    }

    /// Tolerates the findings that it knows, and fails new ones and any growth beyond the tolerance.
    pub fn apply<'a>(
        &self,
        path: &Path,
        tolerance: Tolerance,
        scenarios: impl Iterator<Item = (&'a Provenance, &'a mut ScenarioReport)>,
    ) -> Result<()> {
        let (mut any_known, mut users, nothing) = (false, HashMap::new(), Steps::new());
        let (mut origins, mut last) = (HashSet::new(), None);
        for (origin, scenario) in scenarios {
            let (own, mut accepted) = (origin.seen_from(path), &nothing);
            if let Some((written_for, steps)) = self.entries(&own, scenario)? {
                if *users.entry((key(scenario), written_for)).or_insert(own.clone()) != own {
                    return Err(unclear(scenario));
                }
                if let Some(other) = written_for.as_ref().filter(|_| *written_for != own) {
                    scenario.warnings.push(format!(
                        "the baseline's entries are those of `{other}`; --update-baseline adds this scenario's own"
                    ));
                }
                accepted = steps;
            }
            any_known |= judge(accepted, scenario, tolerance);
            scenario.warnings.extend(stale::steps(accepted, origin, scenario));
            if origins.insert((own.clone(), scenario.name.clone())) {
                scenario.warnings.extend(self.lost_variants(&own, scenario));
            }
            last = Some(scenario);
        }
        let used: HashSet<_> = users.into_keys().map(|(_, origin)| origin).collect();
        last.into_iter()
            .for_each(|last| last.warnings.extend(self.lost_files(path, |origin| used.contains(origin))));
        let unrelated = || {
            Error::input(format!("{} holds none of these steps", path.display()))
                .help("--update-baseline adds them".to_owned())
        };
        any_known.then_some(()).ok_or_else(unrelated)
    }
}

fn unclear(scenario: &ScenarioReport) -> Error {
    Error::input(format!(
        "two scenarios are named `{}`, and the baseline cannot tell them apart",
        scenario.title()
    ))
    .help("--update-baseline gives each its own entries".to_owned())
}

/// Judges each step that was accepted, and says whether there is one.
fn judge(accepted: &Steps, scenario: &mut ScenarioReport, tolerance: Tolerance) -> bool {
    let known: Vec<_> = scenario.steps.iter().map(|step| accepted.get(&step.name)).collect();
    let is_first_alone = scenario.run.is_none_or(|run| run == 1);
    let has_same_runs = |accepted: &Accepted| {
        is_first_alone && (accepted.seed, accepted.runs) == (scenario.seed, scenario.runs)
    };
    if let Some(other) = known.iter().flatten().find(|accepted| !has_same_runs(accepted)) {
        let made_with = format!("seed {} and {}", other.seed, counted(other.runs, "run"));
        scenario
            .warnings
            .push(format!("the baseline was written with {made_with}, so its cycles are for other inputs"));
    }
    // Flash is the whole firmware's, so only one step answers for it.
    let mut flash = Some(scenario.total_flash_bytes);
    for (step, accepted) in scenario.steps.iter_mut().zip(&known) {
        let Some(accepted) = accepted else {
            scenario
                .warnings
                .push(format!("`{}` is not in the baseline; --update-baseline adds it", step.name));
            continue;
        };
        let gone = accepted.judge(step, flash.take_if(|_| accepted.flash_bytes.is_some()), tolerance);
        // Other runs may just not reach a finding.
        scenario.warnings.extend(stale::findings(&step.name, gone).filter(|_| has_same_runs(accepted)));
    }
    known.iter().any(Option::is_some)
}
