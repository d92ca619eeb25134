//! What a step's verdict takes on trust, in words.

use avrct_sim::{Caveat, Target};
use indexmap::{IndexMap, IndexSet};

use super::VerdictBuilder;
use super::inquiry::Inquiry;
use crate::base::text::{counted, quoted_list};
use crate::build::is_replaced_helper;
use crate::code::is_compiler_helper;
use crate::model::StepReport;
use crate::scenario::schema::{Helpers, Toolchain};

/// A step lists what it takes from this many earlier steps, and counts the others.
const MAX_LISTED_STEPS: usize = 4;

/// What one step leaves for later steps to assume.
struct Inherited {
    step: usize,
    sentences: Vec<String>,
    /// How many steps were not proved, up to this one.
    unproved: u64,
}

/// What all steps share.
pub(super) struct Assumptions {
    /// One for each step that leaves anything, in order.
    inherited: Vec<Inherited>,
    /// For each entry: the first step at which it is secret.
    first_secret: Vec<Option<usize>>,
    /// For each stub that was called: the first step that did.
    first_calls: IndexMap<usize, usize>,
}

impl Assumptions {
    pub fn new(judge: &VerdictBuilder, reports: &[StepReport], inquiries: &[Inquiry]) -> Self {
        let mut first_secret: Vec<_> =
            judge.plan.entries.iter().map(|entry| (!entry.secret.is_empty()).then_some(0)).collect();
        let (mut inherited, mut first_calls, mut unproved) = (Vec::new(), IndexMap::new(), 0);
        for (index, (step, record)) in judge.plan.steps.iter().zip(&judge.records).enumerate() {
            step.secret.iter().for_each(|part| _ = first_secret[part.entry].get_or_insert(index));
            inquiries[index].all.stubs.iter().for_each(|&stub| _ = first_calls.entry(stub).or_insert(index));
            let (name, mut sentences) = (&step.name, Vec::new());
            if !step.keys.declassify.is_empty() {
                let entries = quoted_list(step.keys.declassify.iter().map(|entry| entry.get_ref()));
                sentences.push(format!("`{name}` made {entries} public"));
            }
            sentences.extend(
                judge
                    .releases(&inquiries[index].all)
                    .map(|release| format!("what `{name}` released is public: {}", release.reason)),
            );
            if !record.all.is_proved() {
                unproved += 1;
                let how = if inquiries[index].covers.is_some() {
                    "proved only by the solver"
                } else {
                    "not proved"
                };
                sentences.push(format!(
                    "`{name}` was {how}: all that its code could write counts as secret, until `declassify` names it"
                ));
            }
            // What an earlier step made of a register may decide what this one does.
            let unmodelled =
                reports[index].caveats.iter().filter(|caveat| matches!(caveat, Caveat::UnmodelledIo(_)));
            sentences.extend(unmodelled.map(|caveat| format!("in `{name}`, {caveat}")));
            inherited.extend((!sentences.is_empty()).then_some(Inherited {
                step: index,
                sentences,
                unproved,
            }));
        }
        Self { inherited, first_secret, first_calls }
    }

    pub fn of(
        &self,
        judge: &VerdictBuilder,
        step: usize,
        report: &StepReport,
        inquiry: &Inquiry,
    ) -> Vec<String> {
        let (plan, mut all) = (judge.plan, IndexSet::new());
        for (entry, _) in plan
            .entries
            .iter()
            .zip(&self.first_secret)
            .filter(|(_, first)| first.is_some_and(|first| first <= step))
        {
            all.extend(entry.range.iter().map(|range| {
                format!("each element of `{}` starts within {} to {}", entry.name, range.start(), range.end())
            }));
        }
        let earlier = &self.inherited[..self.inherited.partition_point(|left| left.step < step)];
        let (older, latest) = earlier.split_at(earlier.len().saturating_sub(MAX_LISTED_STEPS));
        all.extend(older.last().map(|last| {
            format!(
                "what {} left, up to `{}`, of which {} had no proof; see the step after each",
                counted(older.len() as u64, "earlier step"),
                plan.steps[last.step].name,
                last.unproved
            )
        }));
        all.extend(latest.iter().flat_map(|left| left.sentences.iter().cloned()));
        all.extend(
            judge.releases(&inquiry.all).map(|release| {
                format!("the time may depend on what was released before: {}", release.reason)
            }),
        );
        for (&stub, _) in self.first_calls.iter().filter(|(_, first)| **first <= step) {
            let stub = &plan.stubs[stub];
            let fill = if stub.secret { "secret" } else { "public" };
            all.insert(format!("`{}` is a stub: it gives {fill} bytes and costs only its return", stub.name));
        }
        if let Some(build) = plan.scenario.keys.build.as_ref().map(|build| build.get_ref()) {
            let is_ours = |name: &str| match build.family() {
                Toolchain::Llvm => is_compiler_helper(name),
                Toolchain::Gcc => build.helpers == Helpers::ConstantTime && is_replaced_helper(name),
            };
            let names = report.functions.iter().map(|function| &function.name);
            let helpers: Vec<_> = names.filter(|name| is_ours(name)).collect();
            if !helpers.is_empty() {
                all.insert(format!(
                    "the compiler's helpers are avrct's own, and libgcc's differ: {}",
                    quoted_list(helpers)
                ));
            }
        }
        if let Some(source) = plan.device.noise_source().filter(|_| plan.booted().has_drawn_noise()) {
            all.insert(format!(
                "the {} noise that start-up code read before `main` is public",
                source.to_uppercase()
            ));
        }
        all.extend(plan.booted().caveats().into_iter().map(|caveat| format!("before `main`, {caveat}")));
        all.extend(report.caveats.iter().map(Caveat::to_string));
        all.into_iter().collect()
    }
}
