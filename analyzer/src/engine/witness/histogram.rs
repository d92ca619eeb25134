//! One step's cycles under many secrets, with everything public held as in one run.

use super::candidates::Candidates;
use crate::base::parallel::in_order;
use crate::engine::Case;
use crate::engine::replay::{EARLY_STEPS, Replayer, Reuse};
use crate::model::Histogram;

/// At least this many secrets are tried, and more until either limit below is met.
const MIN_SECRETS: u64 = 8;
const MAX_SECRETS: u64 = 256;
/// The cycles of the earlier steps count too, as they run again for each secret.
const MAX_CYCLES: u64 = 20_000_000;

/// `None` if no secret of the step can be changed from outside.
pub(crate) fn histogram(case: &Case) -> Option<Histogram> {
    let inputs = &case.inputs;
    let (replayer, base) = Replayer::new(case, inputs)?;
    let candidates = Candidates::new(case, inputs)?;
    let mut histogram = Histogram { secrets: [(base.cycles, 1)].into(), ..Histogram::default() };
    let (mut tried, mut spent, mut any_differed) = (1, 0, false);
    let most = (MAX_SECRETS * EARLY_STEPS as u64 / (case.step as u64 + 1)).clamp(MIN_SECRETS, MAX_SECRETS);
    let replay = |(number, draw)| {
        let (reuse, mut cycles) = (if number < MIN_SECRETS { Reuse::Likely } else { Reuse::Unlikely }, 0);
        (replayer.replay(candidates.make(&draw, inputs, reuse, &mut cycles), reuse, &mut cycles), cycles)
    };
    _ = in_order((1..most).zip(candidates.typical()), replay, |(replayed, cycles)| {
        (tried, spent) = (tried + 1, spent + cycles);
        match replayed {
            Some((used, outcome)) => {
                any_differed |= used != *inputs;
                *histogram.secrets.entry(outcome.cycles).or_default() += 1;
                histogram.after_release +=
                    u64::from(outcome.cycles != base.cycles && !base.shows_leak(&outcome));
            }
            None => histogram.unfinished += 1,
        }
        replayer.stop_if(tried >= most || tried >= MIN_SECRETS && spent >= MAX_CYCLES)
    });
    any_differed.then_some(histogram)
}
