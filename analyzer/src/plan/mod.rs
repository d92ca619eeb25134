//! A scenario resolved against its firmware: all that its runs share.

mod device;
mod emulator;
mod entries;
mod firmware;
mod fit;
mod inputs;
mod layout;
mod memory;
mod steps;
mod stubs;
mod symbols;
mod warnings;

use avrct_sim::firmware::Firmware;
use avrct_sim::{Chip, Device, Space, Target};
use sha2::{Digest, Sha256};

pub use device::CLOCK_HZ;
pub(crate) use device::{choose_device, find_device};
pub use entries::{Contents, Entry, Part};
pub(crate) use firmware::power_on;
pub use firmware::{Loaded, load_firmware};
pub use inputs::{Input, Inputs, Key};
pub(crate) use inputs::{generator, random_bytes};
pub use steps::{Expected, Operand, Passed, Step};
pub use stubs::Stub;
pub use symbols::code_address;

use crate::Result;
use crate::code::{Locator, library_functions};
use crate::model::{CodePlace, Kind};
use crate::scenario::Scenario;

/// The most runs of one scenario.
pub const MAX_RUNS: u64 = 10_000_000;
/// The most cycles of one step or one whole firmware, unless another limit is given.
pub const DEFAULT_CYCLE_LIMIT: u64 = 2_000_000_000;

/// What the command line changes in a scenario.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    /// Replaces `seed`.
    pub seed: Option<u64>,
    /// Replaces `runs`.
    pub runs: Option<u64>,
    /// Replaces `device`.
    pub device: Option<String>,
    /// Replaces `clock`.
    pub clock_hz: Option<u32>,
    /// Each `NAME=HEX` or `STEP.NAME=HEX`.
    pub sets: Vec<String>,
    /// Adds to `deny`.
    pub deny: Vec<Kind>,
}

/// Everything that the runs of one variant share.
pub struct Plan {
    /// The scenario.
    pub scenario: Scenario,
    /// Its firmware.
    pub firmware: Firmware,
    /// The compiler's flags, as far as they are known.
    pub flags: Vec<String>,
    /// Its device.
    pub device: Device,
    /// The data entries, in the file's order.
    pub entries: Vec<Entry>,
    /// The steps, in order.
    pub steps: Vec<Step>,
    /// The stubs.
    pub stubs: Vec<Stub>,
    /// The number of runs.
    pub runs: u64,
    /// The seed of the random data.
    pub seed: u64,
    /// The most cycles that one step may take.
    pub cycle_limit: u64,
    /// The kinds of finding that fail even when uniform.
    pub deny: Vec<Kind>,
    /// The data address after the static data and the entries, where the stack must stop.
    pub stack_limit: u32,
    /// Finds source lines, as seen from the scenario's folder.
    pub(crate) locator: Locator,
    /// See [`library_functions`].
    pub(crate) library: Vec<bool>,
    /// What the command line set.
    sets: Inputs,
    /// The machine at the first instruction of `main`.
    booted: Chip,
}

impl Plan {
    /// Builds or loads the firmware, runs it to `main`, and resolves every name.
    pub fn new(scenario: &Scenario, overrides: &Overrides) -> Result<Self> {
        let (keys, source) = (&scenario.keys, &*scenario.source);
        if keys.step.is_empty() {
            return Err(source.general_error("there is no `[[step]]`, so there is nothing to run"));
        }
        let Loaded { firmware, device, flags, .. } = load_firmware(scenario, overrides)?;
        let cycle_limit = match &keys.cycle_limit {
            Some(limit) if *limit.get_ref() == 0 => {
                return Err(source.error(limit, "`cycle_limit` must be at least 1"));
            }
            Some(limit) => *limit.get_ref(),
            None => DEFAULT_CYCLE_LIMIT,
        };
        let mut entries = entries::resolve(scenario, &firmware)?;
        let mut stubs = stubs::resolve(scenario, &firmware)?;
        emulator::check_room(device)?;
        let mut booted = firmware::boot(
            scenario,
            &firmware,
            device,
            &mut stubs,
            cycle_limit.max(DEFAULT_CYCLE_LIMIT / 10),
        )?;
        let stack_limit = layout::place(scenario, &firmware, &device, &mut booted, &mut entries)?;
        let steps = steps::resolve(scenario, &firmware, &entries)?;

        let flags = flags.unwrap_or_else(|| firmware.debug.flags(steps[0].address));

        booted.watch(&steps.iter().filter_map(|step| step.between).flatten().collect::<Vec<_>>());
        stubs.iter().for_each(|stub| booted.trap(stub.address, true));

        let mut plan = Self {
            scenario: scenario.clone(),
            runs: count_runs(scenario, overrides, &entries)?,
            seed: overrides.seed.unwrap_or(keys.seed),
            deny: keys.deny.iter().chain(&overrides.deny).copied().collect(),
            locator: Locator::new(&source.folder),
            library: library_functions(&firmware),
            sets: Inputs::new(),
            firmware,
            flags,
            device,
            entries,
            steps,
            stubs,
            cycle_limit,
            stack_limit,
            booted,
        };
        plan.sets = overrides.sets.iter().map(|set| plan.parse_set(set)).collect::<Result<_>>()?;
        Ok(plan)
    }

    /// The machine at the first instruction of `main`, with no entry written yet.
    pub fn booted(&self) -> &Chip {
        &self.booted
    }

    /// The innermost function and line of an instruction.
    pub(crate) fn place(&self, pc: u32) -> CodePlace {
        CodePlace { pc, location: self.locator.locate(&self.firmware, pc).swap_remove(0) }
    }

    /// The SHA-256 of flash from its start to the last loaded byte, with 0xFF in the gaps.
    pub fn firmware_sha256(&self) -> String {
        hex::encode(Sha256::digest(&self.firmware.image))
    }

    /// The memory that entries take in addition to the firmware's own.
    pub fn buffer_bytes(&self, space: Space) -> u32 {
        let own = self.entries.iter().filter(|entry| entry.space == space && entry.needs_room);
        own.map(|entry| entry.size as u32).sum()
    }

    /// What every table calls flash or RAM: the firmware's bytes and the entries', without the stack.
    pub fn total_bytes(&self, space: Space) -> u32 {
        let own = if space == Space::Flash { self.firmware.flash_bytes } else { self.firmware.ram_bytes() };
        own + self.buffer_bytes(space)
    }
}

fn count_runs(scenario: &Scenario, overrides: &Overrides, entries: &[Entry]) -> Result<u64> {
    let sweeps = entries.iter().filter_map(|entry| match &entry.contents {
        Contents::Sweep(values) => Some(values.len() as u64),
        _ => None,
    });
    match (overrides.runs, &scenario.keys.runs) {
        (Some(runs), _) => Ok(runs),
        (None, Some(runs)) if (1..=MAX_RUNS).contains(runs.get_ref()) => Ok(*runs.get_ref()),
        (None, Some(runs)) => {
            Err(scenario.source.error(runs, format!("`runs` must be from 1 to {MAX_RUNS}")))
        }
        (None, None) => Ok(sweeps.max().unwrap_or(1)),
    }
}
