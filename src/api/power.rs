//! Power traces and leakage tests.

use avrct_analyzer::check::check_agreement;
use avrct_analyzer::model::Report;
use avrct_analyzer::plan::{Overrides, Plan};
use avrct_analyzer::power::Tvla;
use avrct_analyzer::scenario::Scenario;
use avrct_analyzer::{Error, Result};

use super::replay::Invocation;
use super::variants::sift;
use super::{Listener, Selection, select};

/// The plan of the first chosen variant, whose traces are to be written.
pub fn plan_to_sample(selection: &Selection, overrides: &Overrides, listener: &dyn Listener) -> Result<Plan> {
    let selected = select(selection, listener)?;
    let ([one], ..=1) = (&selected[..], selection.variants.len()) else {
        return Err(Error::input("traces are of one firmware, so name one scenario and at most one variant"));
    };
    if let [Scenario { variant: Some(name), .. }, _, ..] = &one.variants[..] {
        listener.note(&format!("taking the first variant, `{name}`; --variant picks another"));
    }
    Plan::new(&one.variants[0], overrides)
}

/// Tests each variant. One that cannot be tested goes into the report's `errors`, and the rest are reported.
pub fn tvla(
    selection: &Selection,
    overrides: &Overrides,
    test: &Tvla,
    listener: &dyn Listener,
) -> Result<Report> {
    let selected = select(selection, listener)?;
    listener.begin(selected.iter().map(|selected| selected.variants.len() as u64).sum());
    let (mut scenarios, mut errors) = (Vec::new(), Vec::new());
    for one in &selected {
        // One at a time: each uses every thread, and its sums can be large.
        let results = one.variants.iter().map(|scenario| {
            avrct_analyzer::power::tvla(&Plan::new(scenario, overrides)?, test, &|fraction| {
                listener.advance(fraction)
            })
        });
        let mut results: Vec<_> = results.collect();
        check_agreement(&one.variants, overrides, &mut results);
        results
            .iter_mut()
            .flatten()
            .for_each(|report| Invocation { selection, overrides }.add_commands(one, report));
        scenarios.extend(sift(&one.variants, results, &mut errors));
    }
    Ok(Report::new(scenarios).with_errors(&errors))
}
