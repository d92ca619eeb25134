//! Memory as the fast path sees it.

use crate::avr::Cpu;
use crate::avr::isa::execute::Bus;

pub(super) struct SramBus<'a> {
    pub sram: &'a mut [u8],
    pub sram_start: u32,
    pub flash: &'a [u8],
    pub flash_page_mask: u8,
    pub stack_floor: u32,
}

/// The bus for one instruction, which remembers what that accessed last.
pub(super) struct TrackingBus<'b, 'a> {
    pub bus: &'b mut SramBus<'a>,
    pub pc_bytes: u32,
    pub accessed: Option<u32>,
}

/// The instruction needs the plain path.
pub(super) struct GiveUp;

impl TrackingBus<'_, '_> {
    #[inline(always)]
    fn cell(&mut self, address: u32) -> Result<&mut u8, GiveUp> {
        self.accessed = Some(address);
        self.bus.sram.get_mut(address.wrapping_sub(self.bus.sram_start) as usize).ok_or(GiveUp)
    }

    /// So many bytes of SRAM, the last of which is at `high`.
    #[inline(always)]
    fn cells(&mut self, high: u32, bytes: u32) -> Result<&mut [u8], GiveUp> {
        let low = high.wrapping_sub(self.bus.sram_start).wrapping_sub(bytes - 1) as usize;
        self.bus.sram.get_mut(low..low.wrapping_add(bytes as usize)).ok_or(GiveUp)
    }
}

impl Bus for TrackingBus<'_, '_> {
    type Error = GiveUp;

    /// An address that would wrap around is past SRAM without that, and so is left to the plain path.
    const ADDRESS_MASK: u32 = u32::MAX;

    #[inline(always)]
    fn pc_bytes(&self) -> u32 {
        self.pc_bytes
    }

    /// Any I/O address will do, as none is in SRAM.
    #[inline(always)]
    fn io_base(&self) -> u32 {
        0
    }

    #[inline(always)]
    fn flash_page_mask(&self) -> u8 {
        self.bus.flash_page_mask
    }

    #[inline(always)]
    fn wide_data(&self) -> bool {
        false
    }

    #[inline(always)]
    fn load(&mut self, _: &mut Cpu, address: u32) -> Result<u8, GiveUp> {
        self.cell(address).copied()
    }

    #[inline(always)]
    fn store(&mut self, _: &mut Cpu, address: u32, value: u8) -> Result<(), GiveUp> {
        self.cell(address).map(|cell| *cell = value)
    }

    #[inline(always)]
    fn exchange(&mut self, address: u32, change: impl Fn(u8) -> u8) -> Result<u8, GiveUp> {
        self.cell(address).map(|cell| std::mem::replace(cell, change(*cell)))
    }

    #[inline(always)]
    fn load_flash(&mut self, address: u32) -> Result<u8, GiveUp> {
        self.accessed = Some(address);
        self.bus.flash.get(address as usize).copied().ok_or(GiveUp)
    }

    #[inline(always)]
    fn claim_stack(&mut self, sp: u32, bytes: u32) -> Result<(), GiveUp> {
        if sp >= self.bus.stack_floor + (bytes - 1) { Ok(()) } else { Err(GiveUp) }
    }

    #[inline(always)]
    fn load_upward(&mut self, _: &mut Cpu, low: u32, bytes: u32) -> Result<u32, GiveUp> {
        let (high, mut value) = (low + (bytes - 1), [0; 4]);
        self.accessed = Some(high);
        value[4 - bytes as usize..].copy_from_slice(self.cells(high, bytes)?);
        Ok(u32::from_be_bytes(value))
    }

    #[inline(always)]
    fn store_downward(&mut self, _: &mut Cpu, high: u32, value: u32, bytes: u32) -> Result<(), GiveUp> {
        self.accessed = Some(high.wrapping_sub(bytes - 1));
        self.cells(high, bytes).map(|cells| cells.copy_from_slice(&value.to_be_bytes()[4 - bytes as usize..]))
    }
}
