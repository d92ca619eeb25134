//! Writing a trace as it happens.

use std::io::{self, Write};

use super::Note;
use super::blocks::BlockWriter;
use super::codec::Encoder;
use crate::model::event::{Event, Header, Register};

/// A block is closed after the record that takes it past this.
const BLOCK_BYTES: usize = 1 << 20;

pub(super) struct Writer<W> {
    blocks: BlockWriter<W>,
    encoder: Encoder,
    registers: Vec<Register>,
}

impl<W: Write> Writer<W> {
    pub fn new(output: W, header: Header) -> io::Result<Self> {
        let (blocks, registers) = (BlockWriter::new(output)?, header.registers.clone());
        let mut writer = Self { blocks, encoder: Encoder::default(), registers };
        writer.note(&Note::Header(header))?;
        Ok(writer)
    }

    pub fn note(&mut self, note: &Note) -> io::Result<()> {
        self.make_room()?;
        self.encoder.note(note);
        Ok(())
    }

    pub fn event(&mut self, event: &Event) -> io::Result<()> {
        self.make_room()?;
        self.encoder.event(event, &self.registers);
        Ok(())
    }

    fn make_room(&mut self) -> io::Result<()> {
        if self.encoder.len() < BLOCK_BYTES { Ok(()) } else { self.blocks.write(&self.encoder.take_block()) }
    }

    /// Gives the size of the file.
    pub fn finish(mut self) -> io::Result<u64> {
        self.blocks.write(&self.encoder.take_block())?;
        Ok(self.blocks.bytes)
    }
}
