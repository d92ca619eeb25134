//! One variant, loaded once and run many times with inputs from outside.

use avrct_analyzer::base::text::quoted_list;
use avrct_analyzer::model::Returned;
use avrct_analyzer::plan::{Inputs, Overrides, Plan};
use avrct_analyzer::{Error, Result};
use avrct_sim::Target;
use indexmap::IndexMap;
use serde::Serialize;

use super::{Selection, select};

/// A variant that is ready to run.
pub struct Simulator {
    plan: Plan,
    /// Those of the first run.
    inputs: Inputs,
}

/// One step of one run.
#[derive(Serialize)]
pub struct StepResult<'a> {
    /// The step's name.
    pub name: &'a str,
    /// Its cycles.
    pub cycles: u64,
    /// Its deepest stack.
    pub stack_bytes: u32,
    /// What it returned.
    #[serde(rename = "return")]
    pub returned: Option<Returned>,
    /// Every entry after it, in hex.
    pub data: IndexMap<&'a str, String>,
    /// Where the model may not count it exactly.
    pub caveats: Vec<String>,
}

impl Simulator {
    /// Loads the first chosen variant of one scenario.
    pub fn new(selection: &Selection, overrides: &Overrides) -> Result<Self> {
        let selected = select(selection, &())?;
        let [one] = &selected[..] else {
            let names = quoted_list(selected.iter().map(|selected| &selected.argument));
            return Err(Error::input(format!(
                "a simulator holds one scenario, and these are several: {names}"
            )));
        };
        let plan = Plan::new(&one.variants[0], overrides)?;
        Ok(Self { inputs: plan.inputs(0), plan })
    }

    /// What was loaded.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// Runs every step on a fresh chip. Each of `sets` is a name and hex, as for `--set`.
    pub fn run(&self, sets: &IndexMap<String, String>) -> Result<Vec<StepResult<'_>>> {
        let (plan, mut inputs) = (&self.plan, self.inputs.clone());
        let texts: Vec<_> = sets.iter().map(|(name, hex)| format!("{name}={hex}")).collect();
        inputs.extend(plan.parse_sets(&texts)?);
        let inputs = plan.with_shares(0, inputs);
        let (mut run, mut chip) = plan.start(&inputs);
        let results = plan.steps.iter().enumerate().map(|(index, step)| {
            let outcome = run.step(&mut chip, index)?;
            let returned = step.returns.map(|returns| {
                let value = returns.decode(&chip.return_value(returns.size).to_le_bytes());
                if returns.size > 4 {
                    Returned::Wide(value.to_string())
                } else {
                    Returned::Number(value as i64)
                }
            });
            let contents = |index| hex::encode(plan.read(&chip, &plan.whole(index)));
            Ok(StepResult {
                name: &step.name,
                cycles: outcome.cycles,
                stack_bytes: outcome.stack_bytes,
                returned,
                data: plan
                    .entries
                    .iter()
                    .enumerate()
                    .filter(|(_, entry)| entry.length_of.is_none())
                    .map(|(at, entry)| (&*entry.name, contents(at)))
                    .collect(),
                caveats: outcome.caveats.iter().map(ToString::to_string).collect(),
            })
        });
        results.collect()
    }
}
