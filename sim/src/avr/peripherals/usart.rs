//! The USARTs in asynchronous mode, and the one serial line that the outside attaches to them.

use std::collections::VecDeque;

use super::{Interrupt, IoAccess, NEVER, Peripheral};
use crate::Approximation;
use crate::avr::{Core, Device, PeripheralKind, Unit};

/// The offset of the data register. What is written there cannot be read back.
pub const DATA: u8 = 0;
// The XMEGA's offsets, onto which the others' registers are mapped. Their flags lie alike.
const STATUS: u8 = 1;
const CTRLA: u8 = 3;
const CTRLB: u8 = 4;
const CTRLC: u8 = 5;
const BAUD_LOW: u8 = 6;
const BAUD_HIGH: u8 = 7;
/// The offset of an AVRxt's TXDATAL, which gives back what was written. Its RXDATAL is [`DATA`].
pub const TRANSMIT: u8 = 16;
const RECEIVED_HIGH: u8 = 17;
/// The older ATmega parts have two registers at one address, and bit 7 of a write picks UCSRC.
const BAUD_HIGH_OR_CTRLC: u8 = 18;

const RECEIVED: u8 = 0x80;
const SENT: u8 = 0x40;
const EMPTY: u8 = 0x20;
const RECEIVER_ON: u8 = 0x10;
const TRANSMITTER_ON: u8 = 0x08;

#[rustfmt::skip]
pub(super) const REGISTERS: &[(&str, u8)] = &[
    ("UDR", DATA), ("UCSRA", STATUS), ("UCSRB", CTRLB), ("UCSRC", CTRLC), ("UBRRL", BAUD_LOW), ("UBRRH", BAUD_HIGH),
    ("UBRRH_UCSRC", BAUD_HIGH_OR_CTRLC), ("BAUDCTRLA", BAUD_LOW), ("BAUDCTRLB", BAUD_HIGH),
    ("RXDATAL", DATA), ("RXDATAH", RECEIVED_HIGH), ("TXDATAL", TRANSMIT), ("STATUS", STATUS), ("CTRLA", CTRLA),
    ("CTRLB", CTRLB), ("CTRLC", CTRLC), ("BAUDL", BAUD_LOW), ("BAUDH", BAUD_HIGH),
];

#[derive(Clone, Copy, PartialEq, Eq)]
struct Usart {
    core: Core,
    /// Received, empty and sent.
    vectors: [u8; 3],
    /// By offset. Of STATUS, only an ATmega's two settings.
    registers: [u8; 8],
    /// The cycle from which the transmit buffer takes a byte.
    empty_at: u64,
    /// The cycle on which the last byte has left.
    idle_at: u64,
    /// The cycle from which the `SENT` flag is set.
    sent_at: Option<u64>,
}

impl Usart {
    fn get(&self, offset: u8) -> u8 {
        self.registers[usize::from(offset)]
    }

    /// [`RECEIVER_ON`] and [`TRANSMITTER_ON`], wherever it has them.
    fn is_on(&self, half: u8) -> bool {
        self.get(CTRLB) & if self.core == Core::Xt { half << 3 } else { half } != 0
    }

    /// The cycles of so many bits.
    fn cycles_of(&self, bits: u64) -> u64 {
        let is_doubled = match self.core {
            Core::Mega => self.get(STATUS) & 2 != 0,
            Core::Xmega => self.get(CTRLB) & 4 != 0,
            Core::Xt => self.get(CTRLB) & 6 == 2,
        };
        let samples = bits * if is_doubled { 8 } else { 16 };
        let baud = u64::from(u16::from_le_bytes([self.get(BAUD_LOW), self.get(BAUD_HIGH)]));
        match (self.core, baud & 0xfff, self.get(BAUD_HIGH) as i8 >> 4) {
            // Six of its bits are a fraction.
            (Core::Xt, ..) => samples * baud.max(64) / 64,
            (Core::Mega, divisor, _) => samples * (divisor + 1),
            (_, divisor, scale @ 0..) => (samples * (divisor + 1)) << scale,
            (_, divisor, scale) => samples + ((samples * divisor) >> -scale),
        }
    }

    fn frame_cycles(&self) -> u64 {
        let format = self.get(CTRLC);
        let size = if self.core == Core::Mega { format >> 1 & 3 | self.get(CTRLB) & 4 } else { format & 7 };
        let (parity, stop) = (format >> 5 & 1, 1 + (format >> 3 & 1));
        self.cycles_of(u64::from(1 + (5 + size).min(9) + parity + stop))
    }

    /// The interrupt levels of received, empty and sent.
    fn levels(&self) -> [u8; 3] {
        match self.core {
            Core::Mega => [7, 5, 6].map(|bit| self.get(CTRLB) >> bit & 1),
            Core::Xt => [7, 5, 6].map(|bit| self.get(CTRLA) >> bit & 1),
            Core::Xmega => [4, 0, 2].map(|shift| self.get(CTRLA) >> shift & 3),
        }
    }

    /// Says whether the byte goes out.
    fn transmit(&mut self, now: u64) -> bool {
        if !self.is_on(TRANSMITTER_ON) || now < self.empty_at {
            return false;
        }
        self.empty_at = self.idle_at.max(now);
        self.idle_at = self.empty_at + self.frame_cycles();
        self.sent_at = self.sent_at.filter(|&cycle| cycle <= now).or(Some(self.idle_at));
        true
    }

    fn clear_sent(&mut self, now: u64) {
        self.sent_at = (now < self.idle_at).then_some(self.idle_at);
    }
}

/// The USARTs and their line. The far end waits for each byte to be read, so none is overrun.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Serial {
    /// By number, with idle ones in the gaps.
    usarts: Vec<Usart>,
    input: VecDeque<u8>,
    /// The cycle from which the first byte of `input` can be read.
    arrives_at: u64,
    /// `None` while nobody listens.
    output: Option<Vec<u8>>,
}

impl Serial {
    pub(super) fn new(device: &Device) -> Self {
        let mut idle = Usart {
            core: device.core,
            vectors: [0; 3],
            registers: [0; 8],
            empty_at: 0,
            idle_at: 0,
            sent_at: None,
        };
        // Eight data bits after reset.
        idle.registers[usize::from(CTRLC)] = if device.core == Core::Mega { 6 } else { 3 };
        let mut usarts = Vec::new();
        let kinds = [PeripheralKind::Usart, PeripheralKind::MegaUsart, PeripheralKind::XtUsart];
        for record in kinds.into_iter().flat_map(|kind| device.peripherals(kind)) {
            usarts.resize(record.number.into(), idle);
            usarts.push(Usart { vectors: [0, 1, 2].map(|index| record.vector(index)), ..idle });
        }
        Self { usarts, ..Self::default() }
    }

    pub(super) fn take_over_line(&mut self, old: Self) {
        (self.input, self.output) = (old.input, old.output);
    }

    pub(in crate::avr) fn connect(&mut self) {
        self.output.get_or_insert_default();
    }

    pub(in crate::avr) fn take_output(&mut self) -> Vec<u8> {
        self.output.as_mut().map(std::mem::take).unwrap_or_default()
    }

    pub(in crate::avr) fn queue(&mut self, bytes: &[u8], now: u64) {
        if self.input.is_empty() {
            self.start_receiving(now);
        }
        self.input.extend(bytes);
    }

    /// The bytes of input that the firmware has not read.
    pub fn unread_bytes(&self) -> usize {
        self.input.len()
    }

    /// What has been sent since the output was last taken.
    pub fn output(&self) -> &[u8] {
        self.output.as_deref().unwrap_or_default()
    }

    /// The baud rate of the first USART that is on, at this clock.
    pub fn baud_rate(&self, hz: u64) -> Option<u64> {
        const BITS: u64 = 128;
        let cycles =
            self.usarts.iter().find(|usart| usart.is_on(RECEIVER_ON | TRANSMITTER_ON))?.cycles_of(BITS);
        Some((BITS * hz + cycles / 2) / cycles)
    }

    /// Whether any receiver is on.
    pub fn is_listening(&self) -> bool {
        self.receiver().is_some()
    }

    /// Whether no flag will change after a cycle, unless the firmware acts or more input comes.
    pub fn is_settled(&self, cycle: u64) -> bool {
        let arrival = self.receiver().map_or(NEVER, |number| self.received_at(number));
        self.usarts.iter().all(|usart| usart.idle_at <= cycle) && (arrival <= cycle || arrival == NEVER)
    }

    fn receiver(&self) -> Option<usize> {
        self.usarts.iter().position(|usart| usart.is_on(RECEIVER_ON))
    }

    fn start_receiving(&mut self, from: u64) {
        self.arrives_at = from + self.receiver().map_or(0, |number| self.usarts[number].frame_cycles());
    }

    fn received_at(&self, number: usize) -> u64 {
        if !self.input.is_empty() && self.receiver() == Some(number) { self.arrives_at } else { NEVER }
    }

    /// The cycles from which each flag is set, in the order of the vectors.
    fn flags_at(&self, number: usize) -> [u64; 3] {
        let usart = &self.usarts[number];
        [self.received_at(number), usart.empty_at, usart.sent_at.unwrap_or(NEVER)]
    }
}

impl Peripheral for Serial {
    fn read(&mut self, unit: Unit, offset: u8, access: &mut IoAccess) -> u8 {
        match offset {
            DATA if self.received_at(unit.number()) <= access.now => {
                // The next byte may have come in meanwhile, but no more than that.
                let frame = self.usarts[unit.number()].frame_cycles();
                self.start_receiving(self.arrives_at.max(access.now.saturating_sub(frame)));
                self.input.pop_front().unwrap_or(0)
            }
            DATA => 0,
            STATUS => {
                let flags = self.flags_at(unit.number()).into_iter().zip([RECEIVED, EMPTY, SENT]);
                let set = flags.filter(|&(cycle, _)| cycle <= access.now);
                set.fold(self.usarts[unit.number()].get(STATUS), |status, (_, flag)| status | flag)
            }
            CTRLA..=BAUD_HIGH => self.usarts[unit.number()].get(offset),
            BAUD_HIGH_OR_CTRLC => self.usarts[unit.number()].get(BAUD_HIGH),
            RECEIVED_HIGH => u8::from(self.received_at(unit.number()) <= access.now) * RECEIVED,
            TRANSMIT => access.stored,
            _ => access.unmodelled(),
        }
    }

    fn write(&mut self, unit: Unit, offset: u8, value: u8, access: &mut IoAccess) {
        let receiver = self.receiver();
        let usart = &mut self.usarts[unit.number()];
        match offset {
            DATA | RECEIVED_HIGH if usart.core == Core::Xt => {}
            BAUD_HIGH_OR_CTRLC if value & 0x80 != 0 => self.write(unit, CTRLC, value & 0x7f, access),
            BAUD_HIGH_OR_CTRLC => self.write(unit, BAUD_HIGH, value, access),
            DATA | TRANSMIT => {
                if !usart.transmit(access.now) {
                    access.approximation = Some(Approximation::LostByte);
                    return;
                }
                self.output.iter_mut().for_each(|output| output.push(value));
                access.approximation = Some(Approximation::UsartPhase);
            }
            STATUS => {
                if value & access.written_bits & SENT != 0 {
                    usart.clear_sent(access.now);
                }
                usart.registers[usize::from(STATUS)] = if usart.core == Core::Mega { value & 3 } else { 0 };
            }
            CTRLA..=BAUD_HIGH => {
                usart.registers[usize::from(offset)] = value;
                // The top bits of CTRLC select the synchronous, SPI and infrared modes.
                access.is_modelled = match (usart.core, offset) {
                    (_, CTRLC) => value >> 6 == 0,
                    // Loop-back, and finding the baud rate.
                    (Core::Xt, CTRLA) => value & 0x1c == 0,
                    (Core::Xt, CTRLB) => value & 4 == 0,
                    _ => true,
                };
                if self.receiver() != receiver {
                    self.start_receiving(access.now);
                }
            }
            _ => access.is_modelled = false,
        }
    }

    fn flag_cycles(&self, unit: Unit, offset: u8) -> Option<Vec<u64>> {
        (offset == STATUS).then(|| self.flags_at(unit.number()).into())
    }

    fn requests(&self, list: &mut dyn FnMut(Interrupt)) {
        for (number, usart) in self.usarts.iter().enumerate().filter(|(_, usart)| usart.levels() != [0; 3]) {
            for ((vector, level), cycle) in
                usart.vectors.map(u32::from).into_iter().zip(usart.levels()).zip(self.flags_at(number))
            {
                list(Interrupt { cycle, vector, level });
            }
        }
    }

    fn acknowledge(&mut self, vector: u32, now: u64) {
        self.usarts
            .iter_mut()
            .filter(|usart| u32::from(usart.vectors[2]) == vector && usart.core != Core::Xt)
            .for_each(|usart| usart.clear_sent(now));
    }
}
