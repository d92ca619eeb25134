//! What taint does not know of the machine when a step begins. A later engine can start from there.

use std::ops::Range;

use avrct_sim::Space;

use super::Origin;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Storage {
    Register,
    /// By its bit number in the status register.
    Flag,
    Memory(Space),
}

/// Neighbouring bytes of which the same is known.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct UnknownBytes {
    pub storage: Storage,
    pub addresses: Range<u32>,
    /// The bits that may be otherwise than in this run.
    pub mask: u8,
    /// The start of an interval that holds each, and its span. It may wrap.
    pub interval: (u128, u128),
    /// Such an interval for the 16-bit number that it makes with the byte below.
    pub pair_interval: Option<(u128, u128)>,
    /// A number that only the copies of one byte share.
    pub copy_of: Option<u32>,
    /// Whether it is a copy of a public input, and no secret has a say in it.
    pub is_public: bool,
    pub origin: Origin,
}

#[derive(Clone, Debug)]
pub(crate) struct Unknowns {
    /// In each storage, in the order of their addresses.
    pub bytes: Vec<UnknownBytes>,
    /// Whether secrets may have had a say in the state of a peripheral.
    pub doubts_peripherals: bool,
    /// Whether secrets have been sent.
    pub has_sent: bool,
}
