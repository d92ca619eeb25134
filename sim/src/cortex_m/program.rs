//! Flash, with each instruction decoded when it is first needed. Clones share both.

use std::sync::{Arc, OnceLock};

use super::decode::decode;
use super::instruction::Instruction;
use crate::Device;

pub(super) const FLASH_START: u32 = Device::STM32F407.flash_start;
pub(super) const FLASH_BYTES: u32 = Device::STM32F407.flash_bytes;
pub(super) const RETURN_ADDRESS: u32 = FLASH_START + FLASH_BYTES - 2;

#[derive(Clone)]
pub(super) struct Program {
    pub flash: Arc<Vec<u8>>,
    /// One for each halfword of the image.
    decoded: Arc<[OnceLock<Instruction>]>,
    pub traps: Vec<u32>,
}

fn undecoded(halfwords: usize) -> Arc<[OnceLock<Instruction>]> {
    std::iter::repeat_with(OnceLock::new).take(halfwords).collect()
}

impl Program {
    pub fn new(image: &[u8]) -> Self {
        let mut flash = image.to_vec();
        flash.resize(FLASH_BYTES as usize, 0xff);
        // The last halfword stays free, as the address to which outer calls return.
        let halfwords = image.len().min(flash.len() - 2) / 2;
        Self { flash: Arc::new(flash), decoded: undecoded(halfwords), traps: Vec::new() }
    }

    /// The instruction at an even address, if the image reaches that far.
    #[inline]
    pub fn at(&self, pc: u32) -> Option<&Instruction> {
        let offset = pc.wrapping_sub(FLASH_START) as usize;
        Some(self.decoded.get(offset / 2)?.get_or_init(|| decode(&self.flash[offset..], pc)))
    }

    pub fn write(&mut self, address: u32, bytes: &[u8]) {
        let offset = (address - FLASH_START) as usize;
        if self.flash[offset..][..bytes.len()] == *bytes {
            return;
        }
        Arc::make_mut(&mut self.flash)[offset..][..bytes.len()].copy_from_slice(bytes);
        if offset / 2 <= self.decoded.len() {
            self.decoded = undecoded(self.decoded.len());
        }
    }
}
