//! One step's cycles under many secrets, with everything public held as in one run.

use super::Case;
use super::candidates::Candidates;
use super::replay::Replayer;
use crate::report::Histogram;

/// At least this many secrets are tried, and more until either limit below is met.
const MIN_SECRETS: u64 = 8;
const MAX_SECRETS: u64 = 256;
/// The cycles of the earlier steps count too, as they run again for each secret.
const MAX_CYCLES: u64 = 20_000_000;

/// `None` if no secret of the step can be changed from outside.
pub(crate) fn histogram(case: &Case) -> Option<Histogram> {
    let inputs = case.inputs();
    let (replayer, base) = Replayer::new(case, &inputs)?;
    let mut candidates = Candidates::new(case, &inputs, 0);
    let mut histogram = Histogram { secrets: [(base.cycles, 1)].into(), ..Histogram::default() };
    let (mut tried, mut spent, mut any_differed) = (1, 0, false);
    while tried < MIN_SECRETS || tried < MAX_SECRETS && spent < MAX_CYCLES {
        tried += 1;
        let candidate = candidates.typical(&mut spent)?;
        let Some((used, trace)) = replayer.replay(candidate, &mut spent) else {
            histogram.unfinished += 1;
            continue;
        };
        any_differed |= used != inputs;
        *histogram.secrets.entry(trace.cycles).or_default() += 1;
        histogram.after_release += u64::from(trace.cycles != base.cycles && !base.convicts(&trace));
    }
    any_differed.then_some(histogram)
}
