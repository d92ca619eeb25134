//! Which analyses an evaluation makes, and which of them can fail it.

/// Cycles, stack, outputs and budgets are always checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    /// Whether each step gets a verdict.
    pub verdicts: bool,
    /// Whether a step fails unless it has the verdict and the `covers` that its scenario demands.
    pub gates_verdicts: bool,
    /// Whether it is an error, and not a warning, that no step reads a secret.
    pub needs_secret: bool,
    /// Whether each step that reads a secret gets a histogram of its cycles.
    pub histograms: bool,
    /// Whether the first variant's steps are broken down by line, class and call stack.
    pub breakdowns: bool,
    /// Whether to count how often each source line runs.
    pub coverage: bool,
    /// How many times its usual budget the symbolic engine gets.
    pub effort: u32,
}

impl Options {
    /// What `avrct run` does.
    pub const RUN: Self = Self {
        verdicts: false,
        gates_verdicts: false,
        needs_secret: false,
        histograms: false,
        breakdowns: false,
        coverage: false,
        effort: 1,
    };
    /// What `avrct compare` does.
    pub const COMPARE: Self = Self { verdicts: true, ..Self::RUN };
    /// What `avrct check` does.
    pub const CHECK: Self = Self { gates_verdicts: true, needs_secret: true, ..Self::COMPARE };
    /// What `avrct report` does.
    pub const REPORT: Self =
        Self { gates_verdicts: true, histograms: true, breakdowns: true, ..Self::COMPARE };
}
