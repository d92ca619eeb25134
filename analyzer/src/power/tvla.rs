//! The test of fixed secrets against random ones.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;

use rayon::prelude::*;

use super::explain::Explainer;
use super::groups::{Groups, Role, no_secret, observe};
use super::sampler::{Sampler, require_avr};
use super::statistics::{MAX_BATCH, Sums, Totals, pair_count, threshold};
use super::trace::{Sample, Stretch, Trace, add_noise, stretch_at};
use super::{Listener, Sampling, byte_size};
use crate::base::parallel::in_order;
use crate::base::text::{counted, quoted_list, require_known, thousands};
use crate::check::{Options, evaluate};
use crate::engine::Observation;
use crate::model::power::{LeakageTest, PowerFinding, PowerVerdict, Term, UNCALIBRATED};
use crate::model::{Failure, Gate, Kind, ScenarioReport};
use crate::plan::Plan;
use crate::{Error, Result};

/// The most samples for each order. The sums then take about 640 MB and 320 MB.
const MAX_SAMPLES: [usize; 2] = [2_000_000, 1_000];
/// The samples that one thread holds at a time, unless a single trace has more.
const BATCH_SAMPLES: usize = 1 << 17;
/// A pass with fewer traces gets a warning.
const FEW_TRACES: u64 = 1_000;
const CURVE_POINTS: usize = 320;

/// What `avrct tvla` asks for.
pub struct Tvla {
    /// What the traces hold.
    pub sampling: Sampling,
    /// The traces of each set.
    pub traces: u64,
    /// 1, or 2 to test pairs of samples too.
    pub order: u8,
    /// The steps to test, or none for all.
    pub steps: Vec<String>,
}

/// Does what `run` does, and tests the chosen steps.
pub fn tvla<'a>(plan: &'a Plan, request: &'a Tvla, listener: Listener) -> Result<ScenarioReport> {
    require_avr(plan)?;
    let names = plan.steps.iter().map(|step| step.name.as_str());
    require_known(&request.steps, names, &format!("{} has no step", plan.scenario.title()))?;
    let samplers = chosen_steps(plan, request)?;

    let mut report = evaluate(plan, Options::RUN)?;
    let observations = observe(plan)?;
    let test = |(sampler, samples): (Sampler<'a>, usize)| {
        let groups = Groups::new(plan, sampler.step, request.traces, &observations[sampler.step])?;
        Ok(Test { groups, sampler, request, samples })
    };
    let tests = samplers.into_iter().map(test).collect::<Result<Vec<_>>>()?;
    if !tests.iter().any(|test| test.groups.has_secret() && observations[test.sampler.step].read.has_secret())
    {
        return Err(no_secret(plan));
    }
    for test in &tests {
        let outcome = test.run(&|fraction| listener(fraction / tests.len() as f64))?;
        let step = test.sampler.step;
        report.warnings.extend(test.warnings(&outcome, &observations[..=step]));
        if outcome.verdict == PowerVerdict::Leak {
            let message = format!(
                "its power depends on a secret: {}",
                counted(outcome.findings.len() as u64, "finding")
            );
            report.steps[step].failures.push(Failure { gate: Gate::Power, message });
        }
        report.steps[step].power = Some(outcome);
    }
    Ok(report)
}

/// Each step that is asked for and has cycles in the window, with the number of its samples.
fn chosen_steps<'a>(plan: &'a Plan, request: &'a Tvla) -> Result<Vec<(Sampler<'a>, usize)>> {
    let (mut chosen, mut empty) = (Vec::new(), None);
    for (index, step) in plan.steps.iter().enumerate() {
        let is_named = request.steps.contains(&step.name);
        if !is_named && !request.steps.is_empty() {
            continue;
        }
        let sampler = Sampler::new(plan, index, &request.sampling)?;
        match sampler.first_length(&plan.inputs(0).into())? {
            0 if is_named => return Err(sampler.empty_window()),
            0 => empty = Some(sampler.empty_window()),
            samples => {
                require_narrow(&sampler, request, samples)?;
                chosen.push((sampler, samples));
            }
        }
    }
    empty.filter(|_| chosen.is_empty()).map_or(Ok(chosen), Err)
}

fn require_narrow(sampler: &Sampler, request: &Tvla, samples: usize) -> Result<()> {
    let most = MAX_SAMPLES[usize::from(request.order) - 1];
    if samples <= most {
        return Ok(());
    }
    let pairs = if request.order == 2 {
        format!(", or {} pairs,", thousands(u64::try_from(pair_count(samples)).unwrap_or(u64::MAX)))
    } else {
        String::new()
    };
    let problem = format!(
        "the window of step `{}` is too wide for order {}: its {}{pairs} need {} of memory, and the limit is {}",
        sampler.step_name(),
        request.order,
        counted(samples as u64, "sample"),
        byte_size(Groups::MOST as u128 * Sums::bytes(samples, request.paired().len())),
        counted(most as u64, "sample"),
    );
    Err(Error::input(problem).help("narrow it with --cycles or --function".to_owned()))
}

impl Tvla {
    /// The terms that are tested to the second order.
    fn paired(&self) -> &[Term] {
        if self.order == 2 { &self.sampling.model } else { &[] }
    }
}

/// What one t is about: a sample, or the product of a sample and an earlier one.
#[derive(Clone, Copy)]
struct Variable {
    term: Term,
    sample: usize,
    with: Option<usize>,
}

impl Variable {
    fn t(self, totals: &[Totals], group: usize) -> f64 {
        let moments = |totals: &Totals| match self.with {
            None => totals.of_sample(self.term, self.sample),
            Some(earlier) => totals.of_pair(self.term, self.sample, earlier),
        };
        moments(&totals[group]).welch(moments(&totals[0]))
    }
}

/// A variable on which one fixed secret differs from the random ones.
#[derive(Clone, Copy)]
struct Suspect {
    variable: Variable,
    group: usize,
    t: f64,
    confirming_t: f64,
}

/// The test of one step.
struct Test<'a> {
    sampler: Sampler<'a>,
    groups: Groups<'a>,
    request: &'a Tvla,
    samples: usize,
}

impl Test<'_> {
    fn run(&self, listener: Listener) -> Result<LeakageTest> {
        let (model, fixed) = (&self.request.sampling.model, 1..self.groups.count());
        let threshold = threshold((self.variables().count() * fixed.len()) as u64);
        let points = self.samples.min(CURVE_POINTS);
        let (mut curves, mut suspects) = (Term::ALL.map(|_| vec![0f64; points]), Vec::new());
        let first = self.collect(0, listener)?;
        for variable in self.variables() {
            let all = fixed.clone().map(|group| (group, variable.t(&first, group)));
            let (group, t) =
                all.fold((1, 0f64), |best, next| if next.1.abs() > best.1.abs() { next } else { best });
            let point = &mut curves[variable.term as usize][variable.sample * points / self.samples];
            *point = point.max(t.abs());
            if t.abs() > threshold {
                suspects.push(Suspect { variable, group, t, confirming_t: 0.0 });
            }
        }
        drop(first);
        if suspects.is_empty() {
            listener(0.5);
        } else {
            let second = self.collect(1, listener)?;
            suspects.retain_mut(|suspect| {
                suspect.confirming_t = suspect.variable.t(&second, suspect.group);
                suspect.confirming_t * suspect.t.signum() > threshold
            });
        }
        let stretches = self.stretches(0, 0)?;
        let findings = self.findings(&suspects, &stretches)?;
        let ends = stretches.first().zip(stretches.last());
        Ok(LeakageTest {
            verdict: if findings.is_empty() { PowerVerdict::NoneFound } else { PowerVerdict::Leak },
            traces: self.request.traces,
            samples: self.samples as u64,
            order: self.request.order,
            model: model.clone(),
            noise: self.request.sampling.noise,
            threshold,
            max_t: curves.iter().flatten().copied().fold(0.0, f64::max),
            secrets: self.groups.names(Role::Secret),
            fresh: self.groups.names(Role::Fresh),
            held: self.groups.names(Role::Held),
            caveat: UNCALIBRATED,
            findings,
            cycles: ends.map_or([0; 2], |(first, last)| [first.cycles.start, last.cycles.end - 1]),
            curves: model.iter().map(|&term| std::mem::take(&mut curves[term as usize])).collect(),
        })
    }

    /// Those of the first order come first.
    fn variables(&self) -> impl Iterator<Item = Variable> {
        let each = |terms: &[Term]| {
            let (terms, samples) = (terms.to_vec(), self.samples);
            terms
                .into_iter()
                .flat_map(move |term| (0..samples).map(move |sample| Variable { term, sample, with: None }))
        };
        let pairs = each(self.request.paired()).flat_map(|later| {
            (0..=later.sample).map(move |earlier| Variable { with: Some(earlier), ..later })
        });
        each(&self.request.sampling.model).chain(pairs)
    }

    /// Makes one set of traces, and keeps only each group's sums.
    fn collect(&self, set: u8, listener: Listener) -> Result<Vec<Totals>> {
        let (groups, size) = (0..self.groups.count(), (BATCH_SAMPLES / self.samples).clamp(1, MAX_BATCH));
        let sums: Vec<_> = groups.clone().map(|_| Sums::new(self.samples, self.request.paired())).collect();
        // The groups take turns, so that threads seldom wait for the same sums.
        let mut members: Vec<_> = groups.clone().map(|group| self.groups.members(group)).collect();
        let round = move || {
            let batches = members.iter_mut().map(|members| members.take(size).collect::<Vec<_>>());
            Some(batches.filter(|batch| !batch.is_empty()).collect::<Vec<_>>())
                .filter(|round| !round.is_empty())
        };
        let add = |batch: Vec<u64>| {
            let traces = batch.iter().map(|&index| self.trace(set, index)).collect::<Result<Vec<_>>>()?;
            sums[self.groups.group_of(batch[0])].add(&traces);
            Ok(batch.len())
        };
        let count = |added: Result<usize>| {
            let added = added.map_or_else(ControlFlow::Break, ControlFlow::Continue)?;
            listener(0.5 * added as f64 / self.request.traces as f64);
            ControlFlow::Continue(())
        };
        if let ControlFlow::Break(error) = in_order(std::iter::from_fn(round).flatten(), add, count) {
            return Err(error);
        }
        Ok(groups
            .zip(sums)
            .map(|(group, sums)| sums.totals(self.groups.members(group).count() as u64))
            .collect())
    }

    fn trace(&self, set: u8, index: u64) -> Result<Vec<Sample>> {
        let ((stimulus, mut generator), mut trace) =
            (self.groups.stimulus(set, index)?, Trace::new(self.samples));
        if self.sampler.sample(&stimulus, self.samples, &mut trace)? != self.samples {
            return Err(self.misaligned(set, index)?);
        }
        let Sampling { model, noise, .. } = &self.request.sampling;
        if *noise > 0.0 {
            let terms = trace.samples.iter_mut().flat_map(|sample| sample.iter_mut().zip(Term::ALL));
            add_noise(
                terms.filter(|(_, term)| model.contains(term)).map(|(value, _)| value),
                *noise,
                &mut generator,
            );
        }
        Ok(trace.samples)
    }

    fn stretches(&self, set: u8, index: u64) -> Result<Vec<Stretch>> {
        let mut stretches = Vec::new();
        self.sampler.sample(&self.groups.stimulus(set, index)?.0, self.samples, &mut stretches)?;
        Ok(stretches)
    }

    fn misaligned(&self, set: u8, index: u64) -> Result<Error> {
        let (first, other) = (self.stretches(0, 0)?, self.stretches(set, index)?);
        let parting = first.iter().zip(&other).find(|(a, b)| (a.pc, &a.cycles) != (b.pc, &b.cycles));
        let place = parting.map(|(stretch, _)| {
            let location = self.sampler.plan.place(stretch.pc).location;
            format!("; two of them part at cycle {}, in {location}", thousands(stretch.cycles.start))
        });
        let problem = format!(
            "the time of step `{}` depends on a secret or a mask, so its traces are not aligned{}",
            self.sampler.step_name(),
            place.unwrap_or_default()
        );
        let advice = "make it constant-time first, with `avrct check`, or test a part of it with --function";
        Ok(Error::input(problem).help(advice.to_owned()))
    }

    /// One for each instruction, term and order, at its largest t.
    fn findings(&self, suspects: &[Suspect], stretches: &[Stretch]) -> Result<Vec<PowerFinding>> {
        let mut leaks_alone = vec![[false; Term::ALL.len()]; self.samples];
        let mut peaks = BTreeMap::new();
        for suspect in suspects {
            let Variable { term, sample, with } = suspect.variable;
            match with {
                None => leaks_alone[sample][term as usize] = true,
                Some(earlier) if [sample, earlier].iter().any(|&one| leaks_alone[one][term as usize]) => {
                    continue;
                }
                Some(_) => {}
            }
            let key = (stretch_at(stretches, sample).pc, term, with.is_some());
            let (_, peak, count) = peaks.entry(key).or_insert((sample, *suspect, 0));
            *count += 1;
            if suspect.t.abs() > peak.t.abs() {
                *peak = *suspect;
            }
        }
        let mut peaks: Vec<_> = peaks.into_values().collect();
        peaks.sort_by_key(|(first, peak, _)| (peak.variable.with.is_some(), *first, peak.variable.term));
        let samples = peaks
            .iter()
            .flat_map(|(_, peak, _)| peak.variable.with.into_iter().chain([peak.variable.sample]));
        let explainer = Explainer::new(&self.sampler, &self.groups, &samples.collect::<Vec<_>>())?;
        let finding =
            |(_, Suspect { variable: Variable { term, sample, with }, group, t, confirming_t }, count)| {
                let with = with.map(|earlier| explainer.moment(earlier, term));
                PowerFinding {
                    moment: explainer.moment(sample, term),
                    term,
                    t,
                    confirming_t,
                    group,
                    count,
                    with,
                }
            };
        // Where a secret decides a skip, the samples of two instructions are explained by the first.
        let (mut findings, mut seen): (Vec<_>, _) =
            (peaks.into_par_iter().map(finding).collect(), BTreeSet::new());
        findings.retain(|found| seen.insert((found.moment.place.pc, found.term, found.with.is_some())));
        Ok(findings)
    }

    /// What a pass could be hiding.
    fn warnings(&self, outcome: &LeakageTest, observations: &[Observation]) -> Vec<String> {
        if outcome.verdict == PowerVerdict::Leak {
            return Vec::new();
        }
        let (plan, observation) = (self.sampler.plan, &observations[self.sampler.step]);
        let branch = observation.sites.keys().find(|site| site.kind == Kind::Branch);
        let called: BTreeSet<_> = observations.iter().flat_map(|step| &step.stubs).collect();
        let stubs = called.into_iter().map(|&stub| &plan.stubs[stub].name);
        let stubs: Vec<_> = stubs.filter(|name| outcome.fresh.contains(name)).collect();
        let warnings = [
            (!observation.is_proved())
                .then(|| "these traces are aligned, but its time may depend on a secret; see `avrct check`".into()),
            branch.filter(|_| observation.is_proved()).map(|site| {
                let location = plan.place(site.pc).location;
                format!("a secret decides a branch in {location}; a chip shows which arm runs, and the model may not")
            }),
            (!stubs.is_empty()).then(|| {
                format!("the bytes of {} count as masks, so a secret made of them is not tested", quoted_list(stubs))
            }),
            (outcome.traces < FEW_TRACES)
                .then(|| format!("{} show only the strongest leaks", counted(outcome.traces, "trace"))),
        ];
        warnings
            .into_iter()
            .flatten()
            .map(|warning| format!("`{}`: {warning}", self.sampler.step_name()))
            .collect()
    }
}
