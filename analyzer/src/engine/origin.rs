//! Which inputs a secret came from.

use std::ops::{BitOr, BitOrAssign};

use crate::plan::{Input, Plan};

/// A set of inputs, one bit each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Origin(u32);

impl Origin {
    pub const NONE: Self = Self(0);
    /// On a public value: it was computed from a released one.
    pub const RELEASED: Self = Self(1 << 31);
    /// The chip's own noise.
    pub const NOISE: Self = Self(1 << 30);
    /// A public input that a proof for all inputs leaves unknown.
    pub const PUBLIC_INPUT: Self = Self(1 << 29);
    /// Bytes that `AVRCT_SECRET` has made secret.
    pub const MARKED: Self = Self(1 << 28);
    /// The bits that are left for entries and stubs.
    const INPUT_BITS: usize = 28;

    #[inline(always)]
    pub fn has(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// Whether it has an entry, a stub, a marker or noise.
    pub fn has_secret(self) -> bool {
        self.0 & !(Self::RELEASED.0 | Self::PUBLIC_INPUT.0) != 0
    }

    /// What a value keeps of the origins of its operands.
    #[inline(always)]
    pub fn kept_by(self, is_secret: bool) -> Self {
        if is_secret { self } else { Self(self.0 & Self::RELEASED.0) }
    }
}

impl BitOr for Origin {
    type Output = Self;

    #[inline(always)]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Origin {
    #[inline(always)]
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

/// The bit of each input. With more inputs than bits, some share one.
pub(crate) struct Origins {
    entries: Vec<Origin>,
    stubs: Vec<Origin>,
}

impl Origins {
    /// The likeliest secrets come first, so that they get bits of their own.
    pub fn new(plan: &Plan) -> Self {
        let stubs = (0..plan.stubs.len()).filter(|&stub| plan.stubs[stub].secret).map(Input::Stub);
        let declared = (0..plan.entries.len()).filter(|&entry| !plan.entries[entry].secret.is_empty());
        let made_secret = plan.steps.iter().flat_map(|step| &step.secret).map(|part| part.entry);
        let entries = declared.chain(made_secret).chain(0..plan.entries.len()).map(Input::Entry);
        let mut origins = Self {
            entries: vec![Origin::NONE; plan.entries.len()],
            stubs: vec![Origin::PUBLIC_INPUT; plan.stubs.len()],
        };
        let inputs: indexmap::IndexSet<_> = stubs.chain(entries).collect();
        // Only the upper half of the bits is ever shared.
        let shared = (0..Origin::INPUT_BITS).chain((Origin::INPUT_BITS / 2..Origin::INPUT_BITS).cycle());
        for (input, bit) in inputs.into_iter().zip(shared) {
            match input {
                Input::Entry(entry) => origins.entries[entry] = Origin(1 << bit),
                Input::Stub(stub) => origins.stubs[stub] = Origin(1 << bit),
                Input::Noise => {}
            }
        }
        origins
    }

    pub fn of(&self, input: Input) -> Origin {
        match input {
            Input::Entry(entry) => self.entries[entry],
            Input::Stub(stub) => self.stubs[stub],
            Input::Noise => Origin::NOISE,
        }
    }

    /// The names in an origin. `is_source` says of each entry whether a secret can have come from it.
    pub fn names(&self, plan: &Plan, origin: Origin, is_source: &[bool]) -> Vec<String> {
        let is_named = |&input: &Input| {
            origin.has(self.of(input))
                && match input {
                    Input::Entry(entry) => is_source[entry],
                    Input::Stub(stub) => plan.stubs[stub].secret,
                    Input::Noise => true,
                }
        };
        let inputs = plan.all_inputs().filter(is_named).map(|input| plan.input_name(input));
        inputs.chain(origin.has(Origin::MARKED).then_some("AVRCT_SECRET")).map(str::to_owned).collect()
    }
}
