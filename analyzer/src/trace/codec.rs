//! Records as the bytes of a block.
//!
//! A block has two streams. The shape repeats with every turn of a loop, and compresses to almost
//! nothing as long as the values, which do not, are kept out of it.

use std::ops::Range;

use super::Note;
use crate::model::event::{Access, Event, EventKind, Register, Value, Written};

// The first byte of a record. An event has its kind in the low two bits.
const KINDS: [EventKind; 3] = [EventKind::Instruction, EventKind::Interrupt, EventKind::Stub];
const KIND: u8 = 0x03;
const SECRET_BRANCH: u8 = 0x04;
const STEERED: u8 = 0x08;
const SKIPPED: u8 = 0x10;
const NOTE: u8 = 0x80;

// The first byte of an access, which has its size less one in the low two bits.
const SIZE: u8 = 0x03;
const STORE: u8 = 0x04;
const FLASH: u8 = 0x08;
const SECRET_ADDRESS: u8 = 0x10;
const HAS_VALUE: u8 = 0x20;

/// What the next instruction number and address are relative to. Each block starts from zeros.
#[derive(Default)]
struct Previous {
    instruction: u32,
    address: u32,
}

#[derive(Default)]
pub(super) struct Encoder {
    shape: Vec<u8>,
    values: Vec<u8>,
    previous: Previous,
}

/// LEB128.
fn put_number(stream: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        stream.push(number as u8 | 0x80);
        number >>= 7;
    }
    stream.push(number as u8);
}

/// The difference, with its sign moved to the lowest bit.
fn put_change(stream: &mut Vec<u8>, previous: &mut u32, next: u32) {
    let change = next.wrapping_sub(std::mem::replace(previous, next)) as i32;
    put_number(stream, u64::from((change << 1 ^ change >> 31) as u32));
}

fn flag(is_set: bool, bit: u8) -> u8 {
    if is_set { bit } else { 0 }
}

impl Encoder {
    pub fn len(&self) -> usize {
        self.shape.len() + self.values.len()
    }

    pub fn note(&mut self, note: &Note) {
        let json = serde_json::to_vec(note).expect("notes have only string keys");
        self.shape.push(NOTE);
        put_number(&mut self.shape, json.len() as u64);
        self.shape.extend(json);
    }

    pub fn event(&mut self, event: &Event, registers: &[Register]) {
        let flags = flag(event.secret_branch, SECRET_BRANCH)
            | flag(event.steered, STEERED)
            | flag(event.skipped, SKIPPED);
        self.shape.push(event.kind as u8 | flags);
        put_change(&mut self.shape, &mut self.previous.instruction, event.instruction as u32);
        put_number(&mut self.shape, event.cycles);
        put_number(&mut self.shape, event.depth.into());
        put_number(&mut self.shape, event.registers.len() as u64);
        for &Written { register, value } in &event.registers {
            self.shape.push(register);
            self.value(value, registers[usize::from(register)].bytes);
        }
        put_number(&mut self.shape, event.accesses.len() as u64);
        for access in &event.accesses {
            let flags = flag(access.is_store, STORE)
                | flag(access.in_flash, FLASH)
                | flag(access.secret_address, SECRET_ADDRESS)
                | flag(access.value.is_some(), HAS_VALUE);
            self.shape.push((access.bytes - 1) | flags);
            put_change(&mut self.values, &mut self.previous.address, access.address);
            access.value.into_iter().for_each(|value| self.value(value, access.bytes));
        }
    }

    fn value(&mut self, value: Value, bytes: u8) {
        put_number(&mut self.shape, value.tainted.into());
        self.values.extend((0..bytes).map(|index| (value.bits >> (8 * index)) as u8));
    }

    /// The block of the records so far: the length of the shape, the shape, and the values.
    pub fn take_block(&mut self) -> Vec<u8> {
        let block = [&(self.shape.len() as u32).to_le_bytes()[..], &self.shape, &self.values].concat();
        self.shape.clear();
        self.values.clear();
        self.previous = Previous::default();
        block
    }
}

pub(super) enum Record {
    Note(Box<Note>),
    /// It is in the caller's buffer.
    Event,
}

/// Reads one block. Every method gives `None` for bytes that the encoder cannot have made.
#[derive(Default)]
pub(super) struct Decoder {
    block: Vec<u8>,
    /// What is left of each stream.
    shape: Range<usize>,
    values: Range<usize>,
    previous: Previous,
}

fn take_byte(block: &[u8], stream: &mut Range<usize>) -> Option<u8> {
    block.get(stream.next()?).copied()
}

fn take_number<T: TryFrom<u64>>(block: &[u8], stream: &mut Range<usize>) -> Option<T> {
    let mut number = 0;
    for shift in (0..64).step_by(7) {
        let byte = take_byte(block, stream)?;
        number |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return number.try_into().ok();
        }
    }
    None
}

fn take_change(block: &[u8], stream: &mut Range<usize>, previous: &mut u32) -> Option<u32> {
    let change: u32 = take_number(block, stream)?;
    *previous = previous.wrapping_add(change >> 1 ^ (change & 1).wrapping_neg());
    Some(*previous)
}

impl Decoder {
    pub fn new(block: Vec<u8>) -> Option<Self> {
        let (len, rest) = block.split_first_chunk()?;
        let split = 4 + rest.get(..u32::from_le_bytes(*len) as usize)?.len();
        Some(Self { shape: 4..split, values: split..block.len(), block, previous: Previous::default() })
    }

    pub fn is_empty(&self) -> bool {
        self.shape.is_empty()
    }

    pub fn record(&mut self, event: &mut Event, registers: &[Register]) -> Option<Record> {
        let tag = self.byte()?;
        if tag == NOTE {
            let len = self.number()?;
            let json = self.block[self.shape.clone()].get(..len)?;
            self.shape.start += len;
            return serde_json::from_slice(json).ok().map(Record::Note);
        }
        event.kind = *KINDS.get(usize::from(tag & KIND))?;
        (event.secret_branch, event.steered) = (tag & SECRET_BRANCH != 0, tag & STEERED != 0);
        event.skipped = tag & SKIPPED != 0;
        event.instruction =
            take_change(&self.block, &mut self.shape, &mut self.previous.instruction)? as usize;
        event.cycles = self.number()?;
        event.depth = self.number()?;
        event.registers.clear();
        for _ in 0..self.number::<u8>()? {
            let register = self.byte()?;
            let value = self.value(registers.get(usize::from(register))?.bytes)?;
            event.registers.push(Written { register, value });
        }
        event.accesses.clear();
        for _ in 0..self.number::<u32>()? {
            event.accesses.push(self.access()?);
        }
        Some(Record::Event)
    }

    fn access(&mut self) -> Option<Access> {
        let flags = self.byte()?;
        let bytes = (flags & SIZE) + 1;
        Some(Access {
            is_store: flags & STORE != 0,
            in_flash: flags & FLASH != 0,
            secret_address: flags & SECRET_ADDRESS != 0,
            address: take_change(&self.block, &mut self.values, &mut self.previous.address)?,
            bytes,
            value: if flags & HAS_VALUE != 0 { Some(self.value(bytes)?) } else { None },
        })
    }

    fn value(&mut self, bytes: u8) -> Option<Value> {
        let mut bits = 0;
        for index in 0..bytes {
            bits |= u32::from(take_byte(&self.block, &mut self.values)?) << (8 * index);
        }
        Some(Value { bits, tainted: self.number()? })
    }

    fn byte(&mut self) -> Option<u8> {
        take_byte(&self.block, &mut self.shape)
    }

    fn number<T: TryFrom<u64>>(&mut self) -> Option<T> {
        take_number(&self.block, &mut self.shape)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_widest_event_comes_back_as_it_went_in() {
        let registers = [Register { name: "r0".into(), bytes: 4 }];
        let value = Value { bits: 0xfedc_ba98, tainted: u32::MAX };
        let access = |address| Access {
            is_store: true,
            in_flash: true,
            address,
            secret_address: true,
            bytes: 4,
            value: Some(value),
        };
        let event = Event {
            kind: EventKind::Stub,
            instruction: 1 << 31,
            cycles: u64::MAX,
            depth: u32::MAX,
            secret_branch: true,
            steered: true,
            skipped: true,
            registers: vec![Written { register: 0, value }],
            accesses: vec![
                access(0x8000_0000),
                access(u32::MAX),
                access(0),
                Access { value: None, bytes: 1, ..access(7) },
            ],
        };
        let (mut encoder, mut decoded) = (Encoder::default(), Event::default());
        encoder.event(&event, &registers);
        let mut decoder = Decoder::new(encoder.take_block()).unwrap();
        assert!(decoder.record(&mut decoded, &registers).is_some() && decoder.is_empty());
        assert_eq!(decoded, event);
    }
}
