//! The container: a signature, a version, and compressed blocks that each carry checksums.

use std::io::{self, Read, Write};

const SIGNATURE: &[u8; 8] = b"AVRCTTRC";
pub const VERSION: u16 = 1;
const PREAMBLE_BYTES: usize = 12;
const HEADER_BYTES: usize = 12;
/// No block is larger, packed or not. Only a header with large inputs or a stub's event comes near it.
const MAX_BLOCK_BYTES: usize = 64 << 20;

/// Why a file cannot be read on.
pub(super) enum Flaw {
    NotATrace,
    Newer(u16),
    Truncated,
    Damaged(&'static str),
    Unreadable(io::Error),
}

/// The signature, the version, and its complement, which tells a damaged version from a newer one.
fn preamble(version: u16) -> Vec<u8> {
    [&SIGNATURE[..], &version.to_le_bytes(), &(!version).to_le_bytes()].concat()
}

/// The block's number is part of the header's checksum, so that a lost or moved block shows.
fn header(number: u64, len: u32, checksum: u32) -> Vec<u8> {
    let fields = [len.to_le_bytes(), checksum.to_le_bytes()].concat();
    let own_checksum = crc32fast::hash(&[&fields[..], &number.to_le_bytes()].concat());
    [&fields[..], &own_checksum.to_le_bytes()].concat()
}

fn word(bytes: &[u8], index: usize) -> Option<u32> {
    bytes.as_chunks().0.get(index).copied().map(u32::from_le_bytes)
}

pub(super) struct BlockWriter<W> {
    output: W,
    blocks: u64,
    pub bytes: u64,
}

impl<W: Write> BlockWriter<W> {
    pub fn new(mut output: W) -> io::Result<Self> {
        output.write_all(&preamble(VERSION))?;
        Ok(Self { output, blocks: 0, bytes: PREAMBLE_BYTES as u64 })
    }

    pub fn write(&mut self, block: &[u8]) -> io::Result<()> {
        let packed = lz4_flex::compress_prepend_size(block);
        if block.len().max(packed.len()) > MAX_BLOCK_BYTES {
            return Err(io::Error::other("one record is too large for a trace"));
        }
        self.output.write_all(&header(self.blocks, packed.len() as u32, crc32fast::hash(&packed)))?;
        self.output.write_all(&packed)?;
        self.blocks += 1;
        self.bytes += (HEADER_BYTES + packed.len()) as u64;
        Ok(())
    }
}

pub(super) struct BlockReader<R> {
    input: R,
    blocks: u64,
    /// The bytes that have been read.
    pub bytes: u64,
}

impl<R: Read> BlockReader<R> {
    pub fn new(input: R) -> Result<Self, Flaw> {
        let mut reader = Self { input, blocks: 0, bytes: 0 };
        let found = reader.up_to(PREAMBLE_BYTES)?;
        if !SIGNATURE.iter().zip(&found).all(|(expected, found)| expected == found) {
            return Err(Flaw::NotATrace);
        }
        match word(&found, 2).ok_or(Flaw::Truncated)? as u16 {
            VERSION if found == preamble(VERSION) => Ok(reader),
            version if version > VERSION && found == preamble(version) => Err(Flaw::Newer(version)),
            _ => Err(Flaw::Damaged("its version is garbled")),
        }
    }

    fn up_to(&mut self, len: usize) -> Result<Vec<u8>, Flaw> {
        let mut bytes = Vec::with_capacity(len);
        self.input.by_ref().take(len as u64).read_to_end(&mut bytes).map_err(Flaw::Unreadable)?;
        self.bytes += bytes.len() as u64;
        Ok(bytes)
    }

    fn exactly(&mut self, len: usize) -> Result<Vec<u8>, Flaw> {
        Some(self.up_to(len)?).filter(|bytes| bytes.len() == len).ok_or(Flaw::Truncated)
    }

    pub fn read(&mut self) -> Result<Vec<u8>, Flaw> {
        let found = self.exactly(HEADER_BYTES)?;
        let [len, checksum] = [0, 1].map(|index| word(&found, index).unwrap_or_default());
        if found != header(self.blocks, len, checksum) || len as usize > MAX_BLOCK_BYTES {
            return Err(Flaw::Damaged("a block's header fails its checksum"));
        }
        let packed = self.exactly(len as usize)?;
        if crc32fast::hash(&packed) != checksum {
            return Err(Flaw::Damaged("a block fails its checksum"));
        }
        self.blocks += 1;
        let fits = word(&packed, 0).is_some_and(|len| len as usize <= MAX_BLOCK_BYTES);
        let block = fits.then(|| lz4_flex::decompress_size_prepended(&packed).ok()).flatten();
        block.ok_or(Flaw::Damaged("a block cannot be unpacked"))
    }

    pub fn is_at_end(&mut self) -> Result<bool, Flaw> {
        Ok(self.up_to(1)?.is_empty())
    }
}
