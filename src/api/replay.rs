//! The command lines that pick out one variant, and one run of it.

use avrct_analyzer::base::text::{option_words, shell_word};
use avrct_analyzer::model::{Mismatch, ScenarioReport};
use avrct_analyzer::plan::Overrides;

use super::{Selected, Selection};

/// What a command was given.
pub(super) struct Invocation<'a> {
    pub selection: &'a Selection,
    pub overrides: &'a Overrides,
}

impl Invocation<'_> {
    /// Gives a variant's report its arguments, and each wrong output the command that replays it.
    pub fn add_commands(&self, selected: &Selected, report: &mut ScenarioReport) {
        let own = report.variant.as_deref();
        report.invocation = self.arguments(selected, own.as_slice());
        let seed = report.seed;
        for mismatch in report.steps.iter_mut().flat_map(|step| &mut step.mismatches) {
            mismatch.replay = self.replay(selected, own, seed, mismatch);
        }
    }

    /// The arguments that select some variants, as they ran apart from their inputs.
    fn arguments(&self, selected: &Selected, variants: &[&str]) -> Vec<String> {
        let (paths, variants) = match &selected.files[..] {
            [] => (vec![&selected.argument], variants),
            files => {
                let named = files.iter().zip(&selected.variants);
                let chosen = named.filter(|(_, scenario)| {
                    variants.contains(&scenario.variant.as_deref().unwrap_or_default())
                });
                (chosen.map(|(file, _)| file).collect(), &[][..])
            }
        };
        let overrides = self.overrides;
        let options = [("--call", self.selection.call.clone())]
            .into_iter()
            .chain(variants.iter().map(|variant| ("--variant", Some(variant.to_string()))))
            .chain([
                ("--device", overrides.device.clone()),
                ("--clock", overrides.clock_hz.map(|hz| hz.to_string())),
                ("--vectors", overrides.vectors.as_ref().map(|path| path.to_string_lossy().into_owned())),
            ]);
        let paths = paths
            .into_iter()
            .map(|path| if path.starts_with('-') { format!("./{path}") } else { path.clone() });
        paths
            .chain(options.filter_map(|(option, value)| Some(option_words(option, &value?))).flatten())
            .collect()
    }

    fn replay(&self, selected: &Selected, own: Option<&str>, seed: u64, mismatch: &Mismatch) -> String {
        let variants: Vec<_> = mismatch.other_variant.as_deref().into_iter().chain(own).collect();
        let command = if selected.files.is_empty() || variants.len() < 2 { "run" } else { "compare" };
        let sets = self.overrides.sets.iter().map(|set| option_words("--set", set));
        // With more runs than a sweep has values, the later ones exist only under `--runs`.
        let numbers = [
            ("--seed", self.overrides.seed.map(|_| seed)),
            ("--runs", self.overrides.runs),
            ("--run", Some(mismatch.run)),
        ];
        let numbers = numbers
            .into_iter()
            .filter_map(|(option, number)| Some(option_words(option, &number?.to_string())));
        let words = self.arguments(selected, &variants).into_iter().chain(sets.chain(numbers).flatten());
        format!("avrct {command} {}", words.map(|word| shell_word(&word)).collect::<Vec<_>>().join(" "))
    }
}
