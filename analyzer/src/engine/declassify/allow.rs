//! `[[allow]]`: the declassification marker for code that cannot be edited.

use std::path::PathBuf;

use crate::Result;
use crate::base::Location;
use crate::engine::Site;
use crate::model::Kind;
use crate::plan::Plan;

pub(crate) struct Allow {
    pub kind: Kind,
    pub reason: String,
    function: Option<String>,
    line: Option<(PathBuf, u32)>,
}

impl Allow {
    pub fn resolve_all(plan: &Plan) -> Result<Vec<Self>> {
        let source = &plan.scenario.source;
        let allows = plan.scenario.keys.allow.iter().map(|spanned| {
            let allow = spanned.get_ref();
            if allow.function.is_none() && allow.line.is_none() {
                return Err(source.error(spanned, "an `[[allow]]` needs a `function` or a `line`"));
            }
            if allow.reason.get_ref().trim().is_empty() {
                return Err(source.error(&allow.reason, "an `[[allow]]` needs a reason"));
            }
            // Only symbols are sure to have moved with the code.
            let is_inlined = |name: &String| plan.firmware.debug.has_inlined_frame(name);
            if plan.firmware.is_relaxed && (allow.line.is_some() || allow.function.iter().any(is_inlined)) {
                let problem = "the linker relaxed the code (-mrelax), so its source lines may be wrong, and this \
                    `[[allow]]` could release something else";
                let advice = "in place of `line`, name a `function` that is not inlined; or use a marker, or link \
                    without -mrelax and --relax";
                return Err(source.error(spanned, problem).help(advice.to_owned()));
            }
            let line = allow.line.as_ref().map(|line| {
                let parts = line.get_ref().rsplit_once(':').filter(|(file, _)| !file.is_empty());
                let parts =
                    parts.and_then(|(file, number)| Some((PathBuf::from(file), number.parse().ok()?)));
                parts.ok_or_else(|| source.error(line, "write a line as \"file.c:41\""))
            });
            Ok(Self {
                kind: allow.kind,
                reason: allow.reason.get_ref().clone(),
                function: allow.function.clone(),
                line: line.transpose()?,
            })
        });
        allows.collect()
    }

    /// The first that covers a site: by its own function or line, one that it was inlined into,
    /// or, in a library, the user's call.
    pub fn find(allows: &[Self], plan: &Plan, site: Site, call_sites: &[u32]) -> Option<usize> {
        let within_library =
            call_sites.iter().position(|&call| Some(call) == site.caller).map_or(0, |index| index + 1);
        let locations = plan.locator.locate_stack(&plan.firmware, site.pc, &call_sites[..within_library]);
        allows.iter().position(|allow| {
            allow.kind == site.kind && locations.iter().any(|location| allow.covers(location))
        })
    }

    fn covers(&self, location: &Location) -> bool {
        let is_here = |(file, line): &(PathBuf, u32)| {
            let is_file = location.path.as_ref().is_some_and(|path| path.ends_with(file))
                || location.file.as_deref() == file.to_str();
            is_file && location.line == Some(*line)
        };
        self.function.as_ref().is_none_or(|function| *function == location.function)
            && self.line.as_ref().is_none_or(is_here)
    }

    /// What it names, for messages.
    pub fn target(&self) -> String {
        match &self.line {
            Some((file, line)) => format!("{}:{line}", file.display()),
            None => self.function.clone().unwrap_or_default(),
        }
    }
}
