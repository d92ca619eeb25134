//! From the observations of all runs to each step's verdict, its assumptions and its gates.

use avrct_sim::{Target, UNMODELLED};
use rayon::prelude::*;

use crate::report::{Analysis, Failure, Finding, Gate, Release, StepReport, Timing, Verdict};
use crate::runner::{Input, Plan};
use crate::scenario::schema::{Demand, Toolchain};
use crate::source::is_compiler_helper;
use crate::taint::{Observation, Origin, Releaser, Rules, Site};
use crate::text::{counted, quoted_list};
use crate::witness::{Case, Evidence, histogram};
use crate::{Depth, Result, findings};

/// The most runs of one step in which a witness is looked for.
const MAX_SEARCHED_RUNS: usize = 4;

/// One step over the runs so far.
#[derive(Default)]
struct Record {
    all: Observation,
    /// The first run alone, where a histogram is wanted.
    first: Option<Observation>,
    /// The first runs that were not proved, and any that brought a new obstacle.
    unproved: Vec<(u64, Observation)>,
}

pub(crate) struct Judge<'a> {
    plan: &'a Plan<'a>,
    depth: Depth,
    rules: &'a Rules,
    records: Vec<Record>,
    /// For each step: the unmodelled I/O of those before it.
    inherited: Vec<Vec<String>>,
}

impl<'a> Judge<'a> {
    pub fn new(plan: &'a Plan, rules: &'a Rules, depth: Depth) -> Self {
        let records = plan.steps.iter().map(|_| Record::default()).collect();
        Self { plan, depth, rules, records, inherited: Vec::new() }
    }

    pub fn add(&mut self, run: u64, observations: Vec<Observation>) {
        for (record, observation) in self.records.iter_mut().zip(observations) {
            let obstacles = |record: &Record| {
                record.all.sites.values().filter(|sighting| !sighting.proof.is_uniform()).count()
            };
            let before = obstacles(record);
            if run == 0 && self.depth == Depth::Report {
                record.first = Some(observation.clone());
            }
            record.all.absorb(&observation);
            let is_news = obstacles(record) > before;
            if !observation.is_proved() && (is_news || record.unproved.len() < MAX_SEARCHED_RUNS) {
                record.unproved.push((run, observation));
            }
        }
    }

    /// Adds each step's analysis and failures to its report.
    pub fn conclude(mut self, steps: &mut [StepReport], warnings: &mut Vec<String>) -> Result<()> {
        if self.records.iter().all(|record| record.all.read.names(self.plan).is_empty()) {
            let problem = "no step reads a secret, so there is nothing to prove";
            if self.depth != Depth::Check {
                warnings.push(problem.into());
                return Ok(());
            }
            let advice = "give an entry `secret = true` and pass it to a step; `avrct run` counts cycles without secrets";
            return Err(self.plan.scenario.source.general_error(problem).help(advice.to_owned()));
        }
        let unmodelled = |step: &StepReport| {
            let caveats = step.caveats.iter().filter(|caveat| caveat.starts_with(UNMODELLED));
            caveats.map(|caveat| format!("in `{}`, {caveat}", step.name)).collect::<Vec<_>>()
        };
        self.inherited =
            (0..steps.len()).map(|step| steps[..step].iter().flat_map(unmodelled).collect()).collect();
        steps.par_iter_mut().with_max_len(1).enumerate().for_each(|(index, report)| {
            let mut analysis = self.analysis(index, report);
            report.failures.extend(self.gates(index, &mut analysis));
            report.analysis = Some(analysis);
        });
        warnings.extend(self.warnings());
        Ok(())
    }

    fn analysis(&self, step: usize, report: &StepReport) -> Analysis {
        let (plan, record) = (self.plan, &self.records[step]);
        let (mut findings, suspects) = findings::collect(plan, &record.all);
        let mut evidence = Evidence::default();
        let mut searched = std::collections::HashSet::new();
        for (run, observation) in &record.unproved {
            let own = suspects.iter().filter(|(site, _)| {
                observation.sites.get(*site).is_some_and(|sighting| !sighting.proof.is_uniform())
            });
            let suspects: indexmap::IndexMap<_, _> = own.map(|(&site, &finding)| (site, finding)).collect();
            let new_findings = suspects.values().filter(|&&finding| searched.insert(finding)).count();
            if evidence.first.is_some() && new_findings == 0 {
                continue;
            }
            evidence.search(&self.case(*run, step, observation, &suspects));
        }
        // The time differs, and only one finding can be the cause.
        if let (Some(witness), Some(&only)) = (&evidence.first, suspects.values().next())
            && suspects.values().all(|&finding| finding == only)
        {
            evidence.by_finding.entry(only).or_insert_with(|| witness.clone());
        }
        for (index, witness) in evidence.by_finding {
            (findings[index].timing, findings[index].witness) = (Timing::Varies, Some(witness));
        }
        findings.sort_by_key(|finding| finding.timing);
        let one_way = record.all.released_branches.iter().filter(|(_, (_, both_ways))| !both_ways);
        let first = record.first.as_ref().filter(|first| !first.read.names(plan).is_empty());
        Analysis {
            verdict: match &evidence.first {
                _ if record.all.is_proved() => Verdict::ConstantTime,
                Some(_) => Verdict::Leak,
                None => Verdict::Unproven,
            },
            secrets: record.all.read.names(plan),
            assumptions: self.assumptions(step, report),
            released: self.releases(step).collect(),
            one_way_branches: one_way.map(|(&pc, _)| findings::place(plan, pc)).collect(),
            findings,
            witness: evidence.first,
            secrets_tried: evidence.tried,
            histogram: first.and_then(|first| histogram(&self.case(0, step, first, &Default::default()))),
        }
    }

    fn case<'c>(
        &'c self,
        run: u64,
        step: usize,
        observation: &'c Observation,
        suspects: &'c indexmap::IndexMap<Site, usize>,
    ) -> Case<'c> {
        let reads_noise = self.reads_noise(step);
        Case { plan: self.plan, rules: self.rules, run, step, observation, reads_noise, suspects }
    }

    fn reads_noise(&self, step: usize) -> bool {
        self.records[..=step].iter().any(|record| record.all.read.has(Origin::of(self.plan, Input::Noise)))
    }

    fn releases(&self, step: usize) -> impl Iterator<Item = Release> {
        self.records[step].all.releases.iter().map(|(releaser, &(bits, pc))| {
            let reason = match *releaser {
                Releaser::Marker(index) => &self.rules.markers[index].reason,
                Releaser::Allow(index) => &self.rules.allows[index].reason,
            };
            Release { reason: reason.clone(), bits, place: findings::place(self.plan, pc) }
        })
    }

    fn assumptions(&self, step: usize, report: &StepReport) -> Vec<String> {
        let plan = self.plan;
        let mut assumptions = Vec::new();
        for (index, entry) in plan.entries.iter().enumerate() {
            let is_made_secret =
                plan.steps[..=step].iter().flat_map(|step| &step.secret).any(|part| part.entry == index);
            if let Some(range) = entry.range.as_ref().filter(|_| is_made_secret || !entry.secret.is_empty()) {
                assumptions.push(format!(
                    "each element of `{}` starts within {} to {}",
                    entry.name,
                    range.start(),
                    range.end()
                ));
            }
        }
        for (index, (earlier, record)) in plan.steps[..step].iter().zip(&self.records).enumerate() {
            if !earlier.keys.declassify.is_empty() {
                let names = quoted_list(earlier.keys.declassify.iter().map(|name| name.get_ref()));
                assumptions.push(format!("`{}` made {names} public", earlier.name));
            }
            assumptions
                .extend(self.releases(index).map(|release| {
                    format!("what `{}` released is public: {}", earlier.name, release.reason)
                }));
            if !record.all.is_proved() {
                assumptions.push(format!(
                    "`{}` was not proved: what it wrote or was passed counts as secret, and it is taken to change nothing else",
                    earlier.name
                ));
            }
        }
        assumptions.extend(
            self.releases(step).map(|release| {
                format!("the time may depend on what was released before: {}", release.reason)
            }),
        );
        for &stub in self.records[..=step].iter().flat_map(|record| &record.all.stubs) {
            let stub = &plan.stubs[stub];
            let fill = if stub.secret { "secret" } else { "public" };
            assumptions
                .push(format!("`{}` is a stub: it gives {fill} bytes and costs only its return", stub.name));
        }
        if plan.scenario.keys.build.as_ref().is_some_and(|build| build.get_ref().toolchain == Toolchain::Llvm)
        {
            let names = report.functions.iter().map(|function| &function.name);
            let helpers: Vec<_> = names.filter(|name| is_compiler_helper(name)).collect();
            if !helpers.is_empty() {
                assumptions.push(format!(
                    "the compiler's helpers are avrct's own, and libgcc's differ: {}",
                    quoted_list(helpers)
                ));
            }
        }
        if let Some(source) = plan.device.noise_source().filter(|_| plan.booted().has_drawn_noise()) {
            let source = source.to_uppercase();
            assumptions.push(format!("the {source} noise that start-up code read before `main` is public"));
        }
        // What start-up code and earlier steps made of a register may decide what this step does.
        assumptions
            .extend(plan.booted().caveats().into_iter().map(|caveat| format!("before `main`, {caveat}")));
        assumptions.extend(self.inherited[step].iter().cloned());
        assumptions.extend(report.caveats.iter().cloned());
        assumptions.into_iter().collect::<indexmap::IndexSet<_>>().into_iter().collect()
    }

    fn gates(&self, step: usize, analysis: &mut Analysis) -> Vec<Failure> {
        let demand =
            if self.depth == Depth::Compare { Demand::Any } else { self.plan.steps[step].keys.verdict };
        let mut failures = Vec::new();
        let mut fail = |gate, message| failures.push(Failure { gate, message });
        match (demand, analysis.verdict, &analysis.witness) {
            (Demand::Any, ..)
            | (Demand::ConstantTime, Verdict::ConstantTime, _)
            | (Demand::Leak, Verdict::Leak, _) => {}
            (Demand::Leak, verdict, _) => {
                fail(Gate::ExpectedLeak, format!("the scenario expects a leak, and the verdict is {verdict}"))
            }
            (Demand::ConstantTime, _, Some([first, second])) => {
                fail(
                    Gate::Findings,
                    format!(
                        "leak: one secret takes {}, and another {}",
                        counted(first.cycles, "cycle"),
                        crate::text::thousands(second.cycles)
                    ),
                );
            }
            (Demand::ConstantTime, _, None) => {
                let tried = counted(analysis.secrets_tried, "other secret");
                let stopped_by = analysis
                    .findings
                    .first()
                    .map(|finding| format!("{}, and {}", finding.headline(), finding.detail));
                fail(
                    Gate::Findings,
                    format!("unproven: {}; {tried} showed no leak", stopped_by.unwrap_or_default()),
                );
            }
        }
        let is_denied = |finding: &Finding| self.plan.deny.contains(&finding.kind);
        for finding in &mut analysis.findings {
            finding.fails =
                is_denied(finding) || demand == Demand::ConstantTime && finding.timing != Timing::Uniform;
        }
        for kind in self.plan.deny.iter().collect::<indexmap::IndexSet<_>>() {
            let denied = analysis.findings.iter().filter(|finding| finding.kind == *kind).count() as u64;
            if denied > 0 {
                fail(Gate::Findings, format!("`{kind}` is denied: {}", counted(denied, "finding")));
            }
        }
        failures
    }

    fn warnings(&self) -> Vec<String> {
        let is_used = |index| {
            self.records.iter().any(|record| record.all.releases.contains_key(&Releaser::Allow(index)))
        };
        let unused = self.rules.allows.iter().enumerate().filter(|&(index, _)| !is_used(index));
        let unused = unused.map(|(_, allow)| {
            format!(
                "the `[[allow]]` for `{}` in `{}` is unused: {}",
                allow.kind,
                allow.target(),
                allow.reason
            )
        });
        let doubtful: std::collections::BTreeSet<_> =
            self.records.iter().flat_map(|record| &record.all.doubtful_markers).collect();
        let doubtful = doubtful.into_iter().map(|&index| {
            let marker = &self.rules.markers[index];
            format!(
                "the marker \"{}\" in {} was not always applied: its pointer or length is secret, or a jump to its \
                 address may not pass it, which defining AVRCT_MARKER_NOP settles",
                marker.reason,
                findings::place(self.plan, marker.pc).location
            )
        });
        unused.chain(doubtful).collect()
    }
}
