//! What the scenario and call targets share.

use std::path::PathBuf;

use avrct_analyzer::plan::{Overrides, Plan};
use avrct_analyzer::scenario::Scenario;
use avrct_analyzer::scenario::schema::Name;

/// `subject.c`, as `run.sh` built it.
pub fn subject() -> PathBuf {
    std::env::var_os("AVRCT_FUZZ_SUBJECT").expect("run.sh sets AVRCT_FUZZ_SUBJECT").into()
}

/// Resolves each variant against the subject, and words any error. No fuzzed text may name a file
/// or reach a compiler.
pub fn resolve(variants: avrct_analyzer::Result<Vec<Scenario>>) {
    let outcome = variants.and_then(|variants| {
        variants.into_iter().take(4).try_for_each(|mut scenario| {
            scenario.keys.build = None;
            scenario.keys.firmware = Some(Name::new(0..0, subject().to_string_lossy().into_owned()));
            scenario.keys.data.values_mut().for_each(|data| data.file = None);
            let plan = Plan::new(&scenario, &Overrides::default())?;
            plan.start(&plan.inputs(0));
            Ok(())
        })
    });
    if let Err(error) = outcome {
        assert!(!error.to_string().is_empty());
    }
}
