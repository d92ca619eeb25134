//! Devices as data: core, memory map and peripherals. Addresses follow avr-libc's headers.

use super::Op;

/// The CPU core, which selects the cycle table and the layout of data memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Core {
    /// AVRe+, as in the ATmega.
    Mega,
    /// AVRxm, as in the ATxmega.
    Xmega,
}

/// One microcontroller.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Device {
    /// The name that compilers take after `-mmcu=`.
    pub name: &'static str,
    /// The CPU core.
    pub core: Core,
    /// The highest rated clock. It never changes a cycle count.
    pub clock_hz: u32,
    /// The size of flash, the boot section included.
    pub flash_bytes: u32,
    /// The first address of SRAM.
    pub sram_start: u32,
    /// The size of SRAM.
    pub sram_bytes: u32,
    /// The number of interrupt vectors, reset included.
    pub vectors: u32,
    /// Whether the RAMP registers extend data addresses to 24 bits.
    pub wide_data: bool,
    /// Whether it has the AES engine and the DES instruction.
    pub crypto: bool,
    /// Whether it has XCH, LAS, LAC and LAT.
    pub exchange: bool,
}

const ATXMEGA128A1: Device = Device {
    name: "atxmega128a1",
    core: Core::Xmega,
    clock_hz: 32_000_000,
    flash_bytes: (128 + 8) * 1024,
    sram_start: 0x2000,
    sram_bytes: 8 * 1024,
    vectors: 125,
    wide_data: true,
    crypto: true,
    exchange: false,
};

/// Every supported device.
pub const DEVICES: &[Device] = &[
    ATXMEGA128A1,
    Device { name: "atxmega128a1u", vectors: 127, exchange: true, ..ATXMEGA128A1 },
    Device {
        name: "atmega1284p",
        core: Core::Mega,
        clock_hz: 20_000_000,
        flash_bytes: 128 * 1024,
        sram_start: 0x100,
        sram_bytes: 16 * 1024,
        vectors: 35,
        wide_data: false,
        crypto: false,
        exchange: false,
    },
];

/// What a data address selects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    /// Internal SRAM.
    Sram,
    /// One of R0 to R31, which only an ATmega maps.
    Working(u8),
    /// An I/O register.
    Io(Register),
    /// Nothing that the model has.
    Unmapped,
}

/// The role of an I/O register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Register {
    /// SREG.
    Status,
    /// SPL (0) or SPH (1).
    Stack(u8),
    /// An index into [`super::Cpu::extensions`]: RAMPD, RAMPX, RAMPY, RAMPZ or EIND.
    Extension(u8),
    /// A general-purpose I/O register, which only stores a byte.
    Scratch,
    /// CCP, which unlocks the protected registers.
    Protection,
    /// The sleep mode and its enable bit.
    Sleep,
    /// PR.PRGEN, which can stop the AES engine's clock.
    Power,
    /// A register of the interrupt controller, by offset.
    Pmic(u8),
    /// A register of the AES engine, by offset.
    Aes(u8),
    /// Anything else. It stores a byte, which the real register may not.
    Unmodelled,
}

impl Device {
    /// Finds a device by its name, in any case.
    pub fn named(name: &str) -> Option<Self> {
        DEVICES.iter().copied().find(|device| device.name.eq_ignore_ascii_case(name))
    }

    /// The address after the last byte of SRAM.
    pub fn sram_end(&self) -> u32 {
        self.sram_start + self.sram_bytes
    }

    /// The most SRAM that 16-bit pointers can reach, with a pointer past its end.
    pub fn max_sram_bytes(&self) -> u32 {
        0xffff - self.sram_start
    }

    /// The size of a return address. The boot section takes a 128 KB XMEGA past 16 bits.
    pub fn pc_bytes(&self) -> u32 {
        if self.flash_bytes > 128 * 1024 { 3 } else { 2 }
    }

    /// The data address of I/O address 0, as IN and OUT count.
    pub fn io_base(&self) -> u32 {
        match self.core {
            Core::Mega => 0x20,
            Core::Xmega => 0,
        }
    }

    /// The address after the last I/O register.
    pub fn io_end(&self) -> u32 {
        match self.core {
            Core::Mega => self.sram_start,
            Core::Xmega => 0x1000,
        }
    }

    /// The bits of RAMPZ that select flash.
    pub fn flash_page_mask(&self) -> u8 {
        (self.flash_bytes.next_power_of_two().saturating_sub(1) >> 16) as u8
    }

    /// Whether the device has the instruction.
    pub fn has(&self, op: Op) -> bool {
        match op {
            Op::Xch | Op::Las | Op::Lac | Op::Lat => self.exchange,
            Op::Des => self.crypto,
            Op::Eijmp | Op::Eicall => self.pc_bytes() == 3,
            Op::Elpm | Op::ElpmInc => self.flash_page_mask() != 0,
            Op::SpmInc => self.core == Core::Xmega,
            _ => true,
        }
    }

    /// What is at a data address.
    #[inline]
    pub fn locate(&self, address: u32) -> Location {
        if address.wrapping_sub(self.sram_start) < self.sram_bytes {
            Location::Sram
        } else if address < self.io_base() {
            Location::Working(address as u8)
        } else if address < self.io_end() {
            Location::Io(self.register(address - self.io_base()))
        } else {
            Location::Unmapped
        }
    }

    fn register(&self, io_address: u32) -> Register {
        let offset_from = |base: u32| (io_address - base) as u8;
        match (self.core, io_address) {
            (_, 0x3f) => Register::Status,
            (_, 0x3d | 0x3e) => Register::Stack(offset_from(0x3d)),
            (_, 0x3c) if self.has(Op::Eijmp) => Register::Extension(offset_from(0x38)),
            (_, 0x3b) if self.has(Op::Elpm) => Register::Extension(offset_from(0x38)),
            (Core::Xmega, 0x38..=0x3a) => Register::Extension(offset_from(0x38)),
            (Core::Xmega, 0x00..=0x0f) | (Core::Mega, 0x1e | 0x2a | 0x2b) => Register::Scratch,
            (Core::Xmega, 0x34) => Register::Protection,
            (Core::Xmega, 0x48) | (Core::Mega, 0x33) => Register::Sleep,
            (Core::Xmega, 0x70) => Register::Power,
            (Core::Xmega, 0xa0..=0xa2) => Register::Pmic(offset_from(0xa0)),
            (Core::Xmega, 0xc0..=0xc4) if self.crypto => Register::Aes(offset_from(0xc0)),
            _ => Register::Unmodelled,
        }
    }
}
