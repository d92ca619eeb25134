//! Our figures in the papers' tables. A template names each as `{SCENARIO/VARIANT STEP WHAT}`, where WHAT is:
//!
//! - `cycles`, `stack`, `flash`, `ram` or `verdict`, as in the scenario's report;
//! - `mean`, a BLISS signer's mean cycles, which tests/kernels/bliss works out and writes to docs/kernels/bliss.md;
//! - `each F`, the cycles of one call of function F in the first run, with all that it calls;
//! - `each F: G H -I`, the cycles of G and H less those of I, for each call of F.

use std::collections::HashMap;

use avrct_analyzer::base::text::thousands;
use serde_json::Value;

use crate::support::figures::clang_version;
use crate::support::{items, repository};

#[derive(Default)]
pub struct Figures {
    /// By `SCENARIO/VARIANT`, or by the name of a scenario that has no variants.
    variants: HashMap<String, Value>,
}

impl Figures {
    pub fn add(&mut self, report: &Value) {
        for variant in items(&report["scenarios"]) {
            let title =
                avrct_analyzer::model::title(variant["name"].as_str().unwrap(), variant["variant"].as_str());
            self.variants.insert(title, variant.clone());
        }
    }

    pub fn clang_version(&self) -> String {
        let compiler = self.variants.values().find_map(|variant| variant["compiler"].as_str());
        clang_version(compiler.unwrap()).to_owned()
    }

    pub fn fill(&self, template: &str) -> String {
        let mut pieces = template.split('{');
        let start = pieces.next().unwrap().to_owned();
        pieces.fold(start, |page, piece| {
            let (name, text) = piece.split_once('}').unwrap();
            page + &self.figure(name).unwrap_or_else(|| panic!("there is no figure {{{name}}}")) + text
        })
    }

    fn figure(&self, name: &str) -> Option<String> {
        let [title, step_name, what @ ..] = &name.split(' ').collect::<Vec<_>>()[..] else { return None };
        let step_of = |variant: &Value| {
            items(&variant["steps"]).iter().find(|step| step["name"] == *step_name).cloned()
        };
        let variant = self.variants.get(*title)?;
        let step = step_of(variant)?;
        let count = |value: &Value| value.as_u64().map(thousands);
        match what {
            ["cycles"] => cycles(&step),
            ["stack"] => count(&step["stack_bytes"]),
            ["flash"] => count(&variant["total_flash_bytes"]),
            ["ram"] => count(&variant["total_ram_bytes"]),
            ["verdict"] => step["verdict"].as_str().map(str::to_owned),
            ["mean"] => signing_mean(title),
            ["each", function] => per_call(&step, function, &[function]),
            ["each", function, terms @ ..] => per_call(&step, function.strip_suffix(':')?, terms),
            _ => None,
        }
    }
}

fn signing_mean(title: &str) -> Option<String> {
    let page = std::fs::read_to_string(repository("docs/kernels/bliss.md")).unwrap();
    let mut rows = page.split_once("<!-- figures: cycles -->\n")?.1.lines().map(|row| row.split(" | "));
    let column = rows.next()?.position(|heading| heading == "sign, mean")?;
    let mut row = rows.find(|row| row.clone().next() == Some(&format!("| `{title}`")))?;
    Some(format!("~{}", row.nth(column)?))
}

fn cycles(step: &Value) -> Option<String> {
    let mark = if step["cycles"]["min"] == step["cycles"]["max"] { "" } else { "~" };
    Some(format!("{mark}{}", thousands(step["cycles"]["mean"].as_f64()?.round() as u64)))
}

fn per_call(step: &Value, called: &str, terms: &[&str]) -> Option<String> {
    let field = |name: &str, field: &str| {
        items(&step["functions"]).iter().find(|function| function["name"] == name)?[field].as_f64()
    };
    let signed = |term: &&str| match term.strip_prefix('-') {
        Some(name) => Some(-field(name, "total_cycles")?),
        None => field(term, "total_cycles"),
    };
    Some(thousands((terms.iter().map(signed).sum::<Option<f64>>()? / field(called, "calls")?).round() as u64))
}
