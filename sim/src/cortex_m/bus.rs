//! The memory map, and loads and stores on it.

use std::ops::Range;

use super::Machine;
use super::program::{FLASH_BYTES, FLASH_START};
use crate::{Device, FaultKind};

pub(super) const SRAM_START: u32 = Device::STM32F407.sram_start;
pub(super) const CCM_BYTES: u32 = Device::CCM.end - Device::CCM.start;
/// The 16 KB of SRAM2 follow the 112 KB of SRAM1, on a bus port of their own.
const SRAM2_START: u32 = SRAM_START + 112 * 1024;
const PERIPHERALS: [Range<u32>; 2] = [0x4000_0000..0x6000_0000, 0xe000_0000..0xe010_0000];

/// A part of the memory map.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Region {
    /// Flash, which is behind a cache.
    Flash,
    /// One block of RAM, within which every access costs the same, by its first address.
    Ram(u32),
    /// The registers of a peripheral, or of the core.
    Peripheral,
}

/// Where a data address lies when CCM and SRAM are laid end to end.
#[inline]
pub fn slot(address: u32) -> u32 {
    address.checked_sub(SRAM_START - CCM_BYTES).unwrap_or(address.wrapping_sub(Device::CCM.start))
}

impl Machine {
    /// What an address is in, if anything.
    #[inline]
    pub fn region(&self, address: u32) -> Option<Region> {
        if address >= SRAM_START && (slot(address) as usize) < self.ram.len() {
            Some(Region::Ram(if address < SRAM2_START { SRAM_START } else { SRAM2_START }))
        } else if address.wrapping_sub(FLASH_START) < FLASH_BYTES {
            Some(Region::Flash)
        } else if Device::CCM.contains(&address) {
            Some(Region::Ram(Device::CCM.start))
        } else {
            PERIPHERALS.iter().any(|range| range.contains(&address)).then_some(Region::Peripheral)
        }
    }

    /// The region of an access, if all its bytes exist. Registers take aligned accesses only.
    #[inline]
    fn region_of(&self, address: u32, width: u8) -> Option<Region> {
        let region = self.region(address)?;
        let is_whole = match region {
            Region::Peripheral => address.is_multiple_of(width.into()),
            _ => self.region(address + u32::from(width) - 1).is_some(),
        };
        is_whole.then_some(region)
    }

    #[inline]
    pub(super) fn load(&mut self, address: u32, width: u8) -> Result<u32, FaultKind> {
        let bytes = match self.region_of(address, width).ok_or(FaultKind::Load(address))? {
            Region::Ram(_) => &self.ram[slot(address) as usize..],
            Region::Flash => &self.program.flash[(address - FLASH_START) as usize..],
            Region::Peripheral => {
                &self.peripherals.read(address & !3, self.cycle).to_le_bytes()[address as usize % 4..]
            }
        };
        Ok(bytes[..width.into()].iter().rev().fold(0, |value, &byte| value << 8 | u32::from(byte)))
    }

    #[inline]
    pub(super) fn store(&mut self, address: u32, width: u8, value: u32) -> Result<(), FaultKind> {
        match self.region_of(address, width).ok_or(FaultKind::Store(address))? {
            Region::Ram(_) => self.ram[slot(address) as usize..][..width.into()]
                .copy_from_slice(&value.to_le_bytes()[..width.into()]),
            Region::Flash => return Err(FaultKind::FlashStore(address)),
            Region::Peripheral => {
                let (mask, shift) = (u32::MAX >> (32 - 8 * width), 8 * (address % 4));
                self.peripherals.write(address & !3, value << shift, mask << shift, self.cycle);
            }
        }
        Ok(())
    }
}
