//! The markers of `avrct.h`, which are symbols in the firmware.

use std::collections::{BTreeSet, HashMap};

use avrct_sim::firmware::{Symbol, SymbolKind};
use avrct_sim::{Architecture, Device, Space, Target};

use super::ways_in::WaysIn;
use crate::base::Location;
use crate::plan::Plan;
use crate::run::Disassembly;
use crate::scenario::value::parse_integer;
use crate::{Error, Result};

const PREFIX: &str = "avrct.declassify.";
const SECRET_PREFIX: &str = "avrct.secret.";
const FORMAT_VERSION: &str = "1";

pub(crate) struct Marker {
    pub pc: u32,
    pub released: Released,
    pub reason: String,
    pub ways_in: WaysIn,
    /// The index of the first marker with this reason and place. Unrolling and inlining make copies.
    pub original: usize,
    /// Another function at the same address, which may not have the marker.
    pub folded_with: Option<String>,
}

/// A marker that makes bytes secret. A NOP follows it, so whatever comes to its address passes it.
pub(crate) struct SecretMarker {
    pub pc: u32,
    pub bytes: Released,
}

/// What a marker names.
pub(crate) enum Released {
    Registers(Vec<u8>),
    /// The flag with this bit number in the status register.
    Flag(u8),
    /// The bytes at the pointer in these registers, the lowest first.
    Memory(Vec<u8>, Length),
}

pub(crate) enum Length {
    Constant(u32),
    Registers(Vec<u8>),
}

impl Released {
    /// The registers that say which bytes of memory it means.
    pub fn address_registers(&self) -> Vec<u8> {
        match self {
            Self::Memory(pointer, Length::Registers(length)) => [&pointer[..], length].concat(),
            Self::Memory(pointer, Length::Constant(_)) => pointer.clone(),
            _ => Vec::new(),
        }
    }

    /// The data addresses of a memory marker, and none for the others.
    pub fn addresses(&self, device: &Device, machine: &impl Target) -> std::ops::Range<u32> {
        let Self::Memory(pointer, length) = self else { return 0..0 };
        // Only registers of 8 bits come in pairs.
        let number =
            |registers: &[u8]| registers.iter().rev().fold(0, |high, &low| high << 8 | machine.register(low));
        let start = number(pointer);
        let length = match length {
            Length::Constant(length) => *length,
            Length::Registers(registers) => number(registers),
        };
        let memory = device.data_memory_at(start).unwrap_or(device.sram_start..device.sram_end());
        start.max(memory.start)..start.saturating_add(length).min(memory.end)
    }

    /// Its value in this run.
    pub fn bytes(&self, device: &Device, machine: &impl Target) -> Vec<u8> {
        match self {
            Self::Registers(registers) => {
                let bytes = |&register| machine.register(register).to_le_bytes();
                registers.iter().flat_map(bytes).collect()
            }
            Self::Flag(flag) => vec![(machine.status() >> flag & 1) as u8],
            Self::Memory(..) => self
                .addresses(device, machine)
                .map(|address| machine.read(Space::Data, address, 1)[0])
                .collect(),
        }
    }

    fn parse(architecture: Architecture, text: &str) -> Option<Self> {
        // Each flag's letter stands at its bit number, counted from `first_flag`.
        let (registers, flags, first_flag) = match architecture {
            Architecture::Avr => (32, "CZNVSHT", 0),
            Architecture::CortexM => (15, "QVCZN", 27),
        };
        let register = |name: &str| match (architecture, name) {
            (Architecture::CortexM, "ip") => Some(12),
            (Architecture::CortexM, "lr") => Some(14),
            _ => name
                .strip_prefix(['r', 'R'])
                .unwrap_or(name)
                .parse()
                .ok()
                .filter(|&number: &u8| number < registers),
        };
        let pointer = |name: &str| match (architecture, name) {
            (Architecture::Avr, "X") => Some(vec![26, 27]),
            (Architecture::Avr, "Y") => Some(vec![28, 29]),
            (Architecture::Avr, "Z") => Some(vec![30, 31]),
            (Architecture::Avr, _) => {
                register(name).filter(|low| low.is_multiple_of(2)).map(|low| vec![low, low + 1])
            }
            (Architecture::CortexM, "sp") => Some(vec![13]),
            (Architecture::CortexM, _) => register(name).map(|register| vec![register]),
        };
        if let Some((address, length)) = text.strip_prefix('*').and_then(|rest| rest.split_once(':')) {
            let fits = |length: &i128| (0..1 << (8 * architecture.pointer_bytes())).contains(length);
            let length = match parse_integer(length) {
                Some(constant) => Length::Constant(Some(constant).filter(fits)? as u32),
                None => Length::Registers(pointer(length)?),
            };
            return Some(Self::Memory(pointer(address)?, length));
        }
        let flag =
            flags.find(text).filter(|_| text.len() == 1).map(|index| Self::Flag(first_flag + index as u8));
        flag.or_else(|| text.split(',').map(register).collect::<Option<_>>().map(Self::Registers))
    }
}

/// Every marker of `AVRCT_SECRET` in the firmware.
pub(crate) fn find_secrets(plan: &Plan) -> Result<Vec<SecretMarker>> {
    let (firmware, symbols) =
        (&plan.firmware, plan.firmware.symbols.iter().filter(|symbol| symbol.space == Space::Flash));
    let markers = symbols.filter_map(|symbol| Some((symbol.address, symbol.name.strip_prefix(SECRET_PREFIX)?))).map(|(pc, text)| {
        let operand = match text.split(' ').collect::<Vec<_>>()[..] {
            [FORMAT_VERSION, _number, operand] => Released::parse(firmware.architecture, operand),
            _ => None,
        };
        let bytes = operand.filter(|operand| matches!(operand, Released::Memory(..))).ok_or_else(|| {
            let function = &firmware.functions.at(pc).name;
            Error::input(format!("the marker of a secret in `{function}` at {pc:#06x} has a format that this avrct does not know"))
        })?;
        Ok(SecretMarker { pc, bytes })
    });
    markers.collect()
}

/// Every declassification marker in the firmware.
pub(crate) fn find(plan: &Plan) -> Result<Vec<Marker>> {
    let (firmware, code, mut originals) = (&plan.firmware, Disassembly::new(plan), HashMap::new());
    let symbols = firmware.symbols.iter().filter(|symbol| symbol.space == Space::Flash);
    let markers = symbols
        .filter_map(|symbol| Some((symbol.address, symbol.name.strip_prefix(PREFIX)?)))
        .enumerate()
        .map(|(index, (pc, text))| {
            let refuse = |problem: String| {
                Error::input(format!(
                    "the declassification marker in `{}` at {pc:#06x} {problem}",
                    firmware.functions.at(pc).name
                ))
            };
            let [FORMAT_VERSION, _number, operand, reason] = text.splitn(4, ' ').collect::<Vec<_>>()[..]
            else {
                return Err(refuse("has a format that this avrct does not know".into()));
            };
            let released = Released::parse(firmware.architecture, operand).ok_or_else(|| {
                refuse(format!("cannot release `{operand}`")).help(
                    "name a register, a flag, or a pointer's low register and a plain number".to_owned(),
                )
            })?;
            if reason.trim().is_empty() {
                return Err(refuse("has no reason".into()));
            }
            let line = Location { column: None, ..plan.place(pc).location };
            Ok(Marker {
                pc,
                released,
                reason: reason.to_owned(),
                ways_in: code.ways_in(pc),
                original: *originals.entry((reason, line)).or_insert(index),
                folded_with: folded_with(plan, pc, operand),
            })
        });
    markers.collect()
}

/// A linker folds functions with the same instructions into one, and a marker is no instruction.
/// It holds for all of them only if each has brought its own copy.
fn folded_with(plan: &Plan, pc: u32, operand: &str) -> Option<String> {
    let function = plan.firmware.functions.at(pc);
    let at = |address| {
        let symbols = plan.firmware.symbols.iter();
        symbols.filter(move |symbol| symbol.space == Space::Flash && symbol.address == address)
    };
    // Linkers add names such as `__ctors_end` to whatever comes next.
    let is_function = |symbol: &&Symbol| {
        symbol.kind == SymbolKind::Function || symbol.global && !symbol.name.starts_with('_')
    };
    let names: BTreeSet<_> = at(function.range.start).filter(is_function).map(Symbol::shown_name).collect();
    let copies = at(pc).filter_map(|symbol| symbol.name.strip_prefix(PREFIX)?.split(' ').nth(2));
    let is_in_each = copies.filter(|&copy| copy == operand).count() >= names.len();
    names.into_iter().find(|&name| name != function.name && !is_in_each).map(str::to_owned)
}
