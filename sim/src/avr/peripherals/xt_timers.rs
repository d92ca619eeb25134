//! The AVRxt's timers: TCA as one timer of 16 bits, and TCB as a periodic or free-running one.

use super::waveform::{ClockedTimer, Mode, OVERFLOW, PERIOD, Point, Top};
use super::{Interrupt, IoAccess, Peripheral};
use crate::avr::{Device, PeripheralKind, PeripheralRecord, Style, Unit};

const ENABLE: u8 = 0x01;
const RESTART: u8 = 2;

/// What a register is for. Those of 16 bits are read and written low byte first, through TEMP.
#[derive(Clone, Copy)]
enum Role {
    Clock,
    Mode,
    /// TCA's CTRLECLR and CTRLESET.
    Command {
        sets: bool,
    },
    /// TCA's CTRLFCLR and CTRLFSET.
    BufferFlags,
    Enables,
    Flags,
    /// TCB's STATUS.
    Running,
    Temp,
    Count,
    Value(usize),
    Buffer(usize),
    /// It changes no count.
    Setting,
    /// It is modelled only while it is 0, as after reset.
    Other,
}

#[derive(Clone, PartialEq, Eq)]
struct XtTimer {
    unit: Unit,
    clocked: ClockedTimer,
    control: [u8; 2],
    enabled: u8,
    temp: u8,
    /// Each flag of the waveform that it has, with its mask and its vector.
    sources: Vec<(usize, u8, u8)>,
}

impl XtTimer {
    fn new(record: &PeripheralRecord) -> Self {
        let vector = |index| record.vector(index);
        let (unit, sources) = if record.kind == PeripheralKind::Tca {
            let compares = (0..3).map(|index| (index, 0x10 << index, vector(1 + index)));
            (Unit::Tca(record.number), compares.chain([(OVERFLOW, 1, vector(0))]).collect())
        } else {
            let overflow = (record.style != Style::Legacy).then_some((OVERFLOW, 2, vector(0)));
            (Unit::Tcb(record.number), overflow.into_iter().chain([(PERIOD, 1, vector(0))]).collect())
        };
        let clocked = ClockedTimer::new(u16::MAX, Mode::plain(Top::Value(PERIOD)));
        let mut timer = Self { unit, clocked, control: [0; 2], enabled: 0, temp: 0, sources };
        timer.reset();
        timer
    }

    fn is_tca(&self) -> bool {
        matches!(self.unit, Unit::Tca(_))
    }

    fn reset(&mut self) {
        let mut fresh = ClockedTimer::new(u16::MAX, Mode::plain(Top::Value(PERIOD))).waveform;
        fresh.values[PERIOD] = if self.is_tca() { u16::MAX } else { 0 };
        (self.clocked.waveform, self.control, self.enabled) = (fresh, [0; 2], 0);
        self.set_mode();
    }

    fn role(&self, offset: u8) -> Role {
        // PER comes before the compare values.
        let index = |first: u8| (usize::from(offset - first) / 2 + PERIOD) % 4;
        match (self.is_tca(), offset) {
            (_, 0) => Role::Clock,
            (_, 1) => Role::Mode,
            (true, 4 | 5) => Role::Command { sets: offset == 5 },
            (true, 6 | 7) => Role::BufferFlags,
            (true, 0x0a) | (false, 5) => Role::Enables,
            (true, 0x0b) | (false, 6) => Role::Flags,
            (false, 7) => Role::Running,
            (true, 0x0f) | (false, 9) => Role::Temp,
            (true, 0x20 | 0x21) | (false, 0x0a | 0x0b) => Role::Count,
            (true, 0x26..0x2e) => Role::Value(index(0x26)),
            (false, 0x0c | 0x0d) => Role::Value(PERIOD),
            (true, 0x36..0x3e) => Role::Buffer(index(0x36)),
            (true, 2 | 0x0e) | (false, 8) => Role::Setting,
            _ => Role::Other,
        }
    }

    /// Says whether the model has the mode.
    fn set_mode(&mut self) -> bool {
        let period = Top::Value(PERIOD);
        let two_slopes = |overflows| Mode { overflows, ..Mode::two_slopes(period, Point::Bottom) };
        let mode = match (self.is_tca(), self.control[1] & 7) {
            (true, 0) => Mode { overflows: &[Point::Top], ..Mode::one_slope(period) },
            (true, 1) => Mode::one_slope(Top::Value(0)),
            (true, 3) => Mode::one_slope(period),
            (true, 5) => two_slopes(&[Point::Top]),
            (true, 6) => two_slopes(&[Point::Top, Point::Bottom]),
            (true, 7) => two_slopes(&[Point::Bottom]),
            (false, 0) => Mode::plain(period),
            // The capture modes count freely, since no event comes.
            (false, 2 | 3) => Mode::plain(Top::Fixed(u16::MAX)),
            _ => return false,
        };
        self.clocked.waveform.set_mode(mode);
        // TCA's ALUPD.
        !self.is_tca() || self.control[1] & 8 == 0
    }

    fn read(&mut self, offset: u8, access: &mut IoAccess) -> u8 {
        let waveform = &self.clocked.waveform;
        let wide = match self.role(offset) {
            Role::Clock | Role::Mode => return self.control[usize::from(offset)],
            Role::Command { .. } => return waveform.is_falling.into(),
            Role::BufferFlags => {
                return [2, 1, 0, PERIOD]
                    .into_iter()
                    .fold(0, |bits, index| bits << 1 | u8::from(waveform.buffers[index].is_some()));
            }
            Role::Enables => return self.enabled,
            Role::Flags => {
                let set = self.sources.iter().filter(|source| self.clocked.is_flagged(source.0));
                return set.fold(0, |flags, source| flags | source.1);
            }
            Role::Running => return self.control[0] & ENABLE,
            Role::Temp => return self.temp,
            Role::Setting => return access.stored,
            Role::Other if access.stored == 0 => return 0,
            Role::Other => return access.unmodelled(),
            _ if offset % 2 == 1 => return self.temp,
            Role::Count => waveform.count,
            Role::Value(index) => waveform.values[index],
            Role::Buffer(index) => waveform.written(index),
        };
        self.temp = (wide >> 8) as u8;
        wide as u8
    }

    fn write(&mut self, offset: u8, value: u8, access: &mut IoAccess) {
        let (wide, role) = (u16::from_le_bytes([self.temp, value]), self.role(offset));
        let waveform = &mut self.clocked.waveform;
        match role {
            Role::Clock => {
                if self.control[0] & ENABLE == 0 {
                    self.clocked.origin = access.now;
                }
                self.control[0] = value;
            }
            Role::Mode => {
                self.control[1] = value;
                access.is_modelled = self.set_mode();
            }
            Role::Command { sets: true } => {
                // The low bits count down and lock the buffers.
                access.is_modelled = value & 3 == 0;
                match value >> 2 & 3 {
                    1 => waveform.update(),
                    RESTART => (waveform.count, waveform.is_falling) = (0, false),
                    3 if self.control[0] & ENABLE == 0 => self.reset(),
                    _ => {}
                }
            }
            Role::Enables => self.enabled = value,
            Role::Flags => {
                let cleared = self.sources.iter().filter(|source| value & source.1 != 0);
                cleared.for_each(|source| waveform.flags &= !(1 << source.0));
            }
            Role::Command { sets: false } | Role::Running | Role::Setting => {}
            Role::BufferFlags | Role::Other => access.is_modelled = value == 0,
            Role::Temp => self.temp = value,
            _ if offset.is_multiple_of(2) => self.temp = value,
            Role::Count => waveform.count = wide,
            Role::Value(index) => waveform.values[index] = wide,
            Role::Buffer(index) => waveform.write(index, wide),
        }
    }
}

#[derive(Clone, PartialEq, Eq)]
pub(in crate::avr) struct XtTimers(Vec<XtTimer>);

impl XtTimers {
    pub(super) fn new(device: &Device) -> Self {
        let records = device.peripherals(PeripheralKind::Tca).chain(device.peripherals(PeripheralKind::Tcb));
        Self(records.map(XtTimer::new).collect())
    }

    fn index_of(&self, unit: Unit) -> Option<usize> {
        self.0.iter().position(|timer| timer.unit == unit)
    }

    fn timer(&mut self, unit: Unit) -> &mut XtTimer {
        let index = self.index_of(unit).expect("a timer's registers come from its record");
        &mut self.0[index]
    }

    /// Gives each timer its divider, and says whether the model has them all. Each TCA comes before the TCBs.
    fn wire_clocks(&mut self) -> bool {
        let mut is_modelled = true;
        for index in 0..self.0.len() {
            let XtTimer { control: [control, _], mut clocked, .. } = self.0[index];
            let choice = control >> 1 & 7;
            let shared = choice.checked_sub(2).and_then(|number| self.index_of(Unit::Tca(number)));
            clocked.divider = match shared {
                _ if control & ENABLE == 0 => None,
                _ if self.0[index].is_tca() => Some([1, 2, 4, 8, 16, 64, 256, 1024][usize::from(choice)]),
                Some(tca) => {
                    clocked.origin = self.0[tca].clocked.origin;
                    self.0[tca].clocked.divider
                }
                None => (choice < 2).then_some(1 << choice),
            };
            // A TCB can also count events, and restart with a TCA.
            is_modelled &= self.0[index].is_tca() || (choice < 2 || shared.is_some()) && control & 0x30 == 0;
            self.0[index].clocked = clocked;
        }
        is_modelled
    }
}

impl Peripheral for XtTimers {
    fn read(&mut self, unit: Unit, offset: u8, access: &mut IoAccess) -> u8 {
        let timer = self.timer(unit);
        timer.clocked.catch_up(access.sampled());
        timer.read(offset, access)
    }

    fn write(&mut self, unit: Unit, offset: u8, value: u8, access: &mut IoAccess) {
        self.0.iter_mut().for_each(|timer| timer.clocked.catch_up(access.now));
        self.timer(unit).write(offset, value, access);
        access.is_modelled &= self.wire_clocks() || offset != 0;
    }

    fn pause(&mut self, from: u64, cycles: u64) {
        self.0.iter_mut().for_each(|timer| timer.clocked.pause(from, cycles));
    }

    fn flag_cycles(&self, unit: Unit, offset: u8) -> Option<Vec<u64>> {
        let timer = &self.0[self.index_of(unit)?];
        matches!(timer.role(offset), Role::Flags)
            .then(|| timer.sources.iter().map(|source| timer.clocked.cycle_of_flag(source.0)).collect())
    }

    /// Entering a vector clears no flag on these parts.
    fn requests(&self, list: &mut dyn FnMut(Interrupt)) {
        for timer in &self.0 {
            for &(flag, _, vector) in timer.sources.iter().filter(|source| timer.enabled & source.1 != 0) {
                list(Interrupt { cycle: timer.clocked.cycle_of_flag(flag), vector: vector.into(), level: 1 });
            }
        }
    }
}
