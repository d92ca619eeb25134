//! The declassification markers of `avrct.h`, which are symbols in the firmware.

use avrct_sim::avr::{Flag, Machine, Op, X, Y, Z};
use avrct_sim::firmware::Firmware;
use avrct_sim::{Space, Target};

use crate::scenario::value::parse_integer;
use crate::{Error, Result};

const PREFIX: &str = "avrct.declassify.";
const FORMAT_VERSION: &str = "1";

pub(crate) struct Marker {
    pub pc: u32,
    pub released: Released,
    pub reason: String,
    /// The address of a jump that is known to pass the marker.
    pub passing_jump: Option<u32>,
}

/// What a marker releases.
pub(crate) enum Released {
    Registers(Vec<u8>),
    Flag(Flag),
    /// The bytes at the pointer in this register pair.
    Memory(u8, Length),
}

pub(crate) enum Length {
    Constant(u16),
    Pair(u8),
}

impl Released {
    /// The SRAM addresses of a memory marker, and none for the others.
    pub fn addresses(&self, machine: &Machine) -> std::ops::Range<u32> {
        let Self::Memory(pointer, length) = self else { return 0..0 };
        let start = u32::from(machine.cpu.pair(*pointer));
        let length = match *length {
            Length::Constant(length) => length,
            Length::Pair(low) => machine.cpu.pair(low),
        };
        let device = machine.device();
        start.max(device.sram_start)..(start + u32::from(length)).min(device.sram_end())
    }

    /// Its value in this run.
    pub fn bytes(&self, machine: &Machine) -> Vec<u8> {
        match self {
            Self::Registers(registers) => {
                registers.iter().map(|&register| machine.cpu.get(register)).collect()
            }
            Self::Flag(flag) => vec![machine.cpu.flag(*flag).into()],
            Self::Memory(..) => {
                self.addresses(machine).map(|address| machine.read(Space::Data, address, 1)[0]).collect()
            }
        }
    }

    fn parse(text: &str) -> Option<Self> {
        use Flag::{C, H, N, S, T, V};
        let register = |name: &str| {
            name.strip_prefix(['r', 'R']).unwrap_or(name).parse().ok().filter(|&number: &u8| number < 32)
        };
        let pair = |name: &str| match name {
            "X" => Some(X),
            "Y" => Some(Y),
            "Z" => Some(Z),
            name => register(name).filter(|low| low.is_multiple_of(2)),
        };
        if let Some((pointer, length)) = text.strip_prefix('*').and_then(|rest| rest.split_once(':')) {
            let constant =
                parse_integer(length).map(|length| u16::try_from(length).ok().map(Length::Constant));
            return Some(Self::Memory(
                pair(pointer)?,
                constant.unwrap_or_else(|| pair(length).map(Length::Pair))?,
            ));
        }
        let flag = [C, Flag::Z, N, V, S, H, T].into_iter().find(|flag| format!("{flag:?}") == text);
        flag.map(Self::Flag)
            .or_else(|| text.split(',').map(register).collect::<Option<_>>().map(Self::Registers))
    }
}

/// Every marker in the firmware.
pub(crate) fn find(firmware: &Firmware, machine: &Machine) -> Result<Vec<Marker>> {
    let symbols = firmware.symbols.iter().filter(|symbol| symbol.space == Space::Flash);
    let markers = symbols.filter_map(|symbol| Some((symbol.address, symbol.name.strip_prefix(PREFIX)?))).map(
        |(pc, text)| {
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
            let released = Released::parse(operand).ok_or_else(|| {
                refuse(format!("cannot release `{operand}`")).help(
                    "name a register, a flag, or a pointer's low register and a plain number".to_owned(),
                )
            })?;
            if reason.trim().is_empty() {
                return Err(refuse("has no reason".into()));
            }
            Ok(Marker {
                pc,
                released,
                reason: reason.to_owned(),
                passing_jump: only_way_in(firmware, machine, pc),
            })
        },
    );
    markers.collect()
}

/// A marker that nothing falls into must be reached by a jump. If there is only one, it is that one.
fn only_way_in(firmware: &Firmware, machine: &Machine, marker: u32) -> Option<u32> {
    let function = &firmware.functions.at(marker).range;
    let (mut jumps, mut pc, mut can_be_skipped) = (Vec::new(), function.start, false);
    while let Some(instruction) = machine.instruction_at(pc).filter(|_| pc < function.end) {
        let next = pc + 2 * instruction.words();
        let falls_in = next == marker && (can_be_skipped || !instruction.never_falls_through());
        if falls_in || matches!(instruction.op, Op::Ijmp | Op::Eijmp) {
            return None;
        }
        jumps.extend((instruction.target(pc / 2) == Some(marker / 2)).then_some(pc));
        (pc, can_be_skipped) = (next, instruction.is_skip());
    }
    jumps.pop().filter(|_| jumps.is_empty() && marker != function.start)
}
