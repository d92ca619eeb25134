//! A step's verdict, findings and witness. Their JSON form is a promise, as the report's is.

use std::fmt;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::base::Location;

/// A step's constant-time analysis.
#[derive(Debug, Serialize)]
pub struct Analysis {
    /// The worst verdict of any run.
    pub verdict: Verdict,
    /// What the proof holds for, if there is one.
    pub covers: Option<Covers>,
    /// Where the proof for all public inputs stopped, if that is why it covers only the runs.
    pub covers_stopped_at: Option<CodePlace>,
    /// The branches with an arm that no run and no proof entered, the user's own first.
    pub not_run: Vec<NotRun>,
    /// The data entries and stubs whose secrets the step read.
    pub secrets: Vec<String>,
    /// What the verdict takes on trust.
    pub assumptions: Vec<String>,
    /// What markers and `[[allow]]` made public.
    pub released: Vec<Release>,
    /// Branches on released values that went the same way in every run.
    pub one_way_branches: Vec<CodePlace>,
    /// Every place where a secret decides a branch, an address or a latency.
    pub findings: Vec<Finding>,
    /// The pair that shows a leak.
    pub witness: Option<Witness>,
    /// How many other secrets the search for a witness tried.
    pub secrets_tried: u64,
    /// How many of those could be compared with the run: they ended, and released the same values.
    pub secrets_compared: u64,
    /// What `report` adds, if the step reads a secret that can be changed.
    #[serde(skip)]
    pub histogram: Option<Histogram>,
}

/// A step's cycles over many secrets, with the public inputs of the first run.
#[derive(Debug, Default)]
pub struct Histogram {
    /// For each cycle count: how many secrets took it.
    pub secrets: std::collections::BTreeMap<u64, u64>,
    /// How many of them took another time than the first run only after they had released something else.
    pub after_release: u64,
    /// How many more faulted, or ran far longer than the first run and were stopped.
    pub unfinished: u64,
}

/// Whether a step's time depends on its secrets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// Every finding is uniform.
    ConstantTime,
    /// A witness replays.
    Leak,
    /// Neither.
    Unproven,
}

/// The public inputs and released values for which a proof holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Covers {
    /// The values that the runs had.
    #[default]
    Runs,
    /// Every value, apart from entries with given contents.
    All,
}

/// A branch with an arm that was never entered.
#[derive(Clone, Debug, Serialize)]
pub struct NotRun {
    /// The branch.
    #[serde(flatten)]
    pub place: CodePlace,
    /// Whether it is in a library, whose source the user does not have.
    pub library: bool,
}

/// One marker or `[[allow]]` that was used.
#[derive(Clone, Debug, Serialize)]
pub struct Release {
    /// Its reason.
    pub reason: String,
    /// The most secret bits that it released in any one run.
    pub bits: u64,
    /// Where it first did.
    #[serde(flatten)]
    pub place: CodePlace,
}

/// What a secret decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// A branch, skip or indirect jump.
    Branch,
    /// The address of a load or store.
    Address,
    /// How long an instruction or a peripheral takes.
    Latency,
    /// What the dead stack holds after the step. It is looked for only where it is denied.
    Residue,
}

/// What a finding does to the cycle count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Timing {
    /// Two secrets that take different times also act differently here.
    Varies,
    /// Neither of the others was shown.
    Unknown,
    /// It costs the same for every secret.
    Uniform,
}

/// An instruction's address and source.
#[derive(Clone, Debug, Serialize)]
pub struct CodePlace {
    /// The byte address.
    pub pc: u32,
    /// The innermost function and line.
    #[serde(flatten)]
    pub location: Location,
}

/// One cause of secret-dependent behaviour, however often it runs.
#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    /// What depends on the secret, in words.
    #[serde(skip)]
    pub subject: &'static str,
    /// What the secret decides.
    pub kind: Kind,
    /// What that does to the cycle count.
    pub timing: Timing,
    /// The first instruction of it that ran.
    #[serde(flatten)]
    pub place: CodePlace,
    /// The instruction at `place`, as assembly.
    pub instruction: String,
    /// The inlined and real calls that first led there, innermost first.
    pub callers: Vec<Location>,
    /// The data entries and stubs that the secret came from.
    pub secrets: Vec<String>,
    /// The most times that it ran in any one run.
    pub count: u64,
    /// For residue: how many bytes this place left secret.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bytes: Option<u32>,
    /// Why it is uniform, or what stopped the proof.
    pub detail: String,
    /// What to do about it.
    pub help: Option<String>,
    /// Whether it fails the step.
    pub fails: bool,
    /// Whether it would fail the step but for a baseline.
    pub tolerated: bool,
    /// A pair that acts differently here.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub witness: Option<Witness>,
    /// The index into `callers` of the user's line, if the instruction is in a library.
    #[serde(skip)]
    pub blamed_caller: Option<usize>,
}

impl Finding {
    /// The line that the user would change.
    pub fn blamed(&self) -> &Location {
        self.blamed_caller.and_then(|index| self.callers.get(index)).unwrap_or(&self.place.location)
    }

    /// One sentence on what happens.
    pub fn headline(&self) -> String {
        let secrets = if self.secrets.is_empty() {
            "a secret".into()
        } else {
            crate::base::text::quoted_list(&self.secrets)
        };
        format!("{} in `{}` depends on {secrets}", self.subject, self.place.location.function)
    }
}

/// Two sets of inputs that differ only in secrets and take different times.
pub type Witness = [WitnessSide; 2];

/// One side of a witness.
#[derive(Clone, Debug, Serialize)]
pub struct WitnessSide {
    /// The arguments of `--set`.
    pub set: IndexMap<String, String>,
    /// The step's cycles with them.
    pub cycles: u64,
}

/// Makes each type print as it does in JSON.
macro_rules! display_as_serialized {
    ($($name:ty),*) => {$(
        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.serialize(f)
            }
        }
    )*};
}
display_as_serialized!(Verdict, Kind, Timing);
