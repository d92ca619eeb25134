//! Devices as data: core, memory map and peripherals. Addresses follow avr-libc's headers.

pub(super) mod map;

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
    /// The size of the EEPROM.
    pub eeprom_bytes: u32,
    /// The three bytes that identify the part.
    pub signature: [u8; 3],
    /// Its peripherals.
    pub layout: &'static Layout,
}

/// The peripherals of a device.
#[derive(Debug, PartialEq, Eq)]
pub enum Layout {
    /// Those of an ATmega.
    Mega(MegaLayout),
    /// Those of an ATxmega.
    Xmega(XmegaLayout),
}

/// What differs between ATmega parts.
#[derive(Debug, PartialEq, Eq)]
pub struct MegaLayout {
    /// Whether the registers lie as on the ATmega128.
    pub(in crate::avr) is_classic: bool,
    /// A bit for each port, from A.
    pub(in crate::avr) ports: u16,
    /// For Timer0 and Timer1: the vectors of overflow, compare A, compare B and capture; 0 for none.
    pub(in crate::avr) timer_vectors: [[u8; 4]; 2],
    /// USART0's first vector, for a received byte.
    pub(in crate::avr) usart_vector: u8,
    pub(in crate::avr) eeprom_vector: u8,
}

/// What differs between XMEGA parts. Each mask has a bit for each place in the address map.
#[derive(Debug, PartialEq, Eq)]
pub struct XmegaLayout {
    /// From bit 0: C0, C1, D0, D1, E0, E1, F0, F1.
    pub(in crate::avr) timers: u16,
    /// In the same order.
    pub(in crate::avr) usarts: u16,
    pub(in crate::avr) ports: u16,
    pub(in crate::avr) adcs: u16,
    pub(in crate::avr) adc_channels: u8,
    pub(in crate::avr) event_channels: u8,
}

const KB: u32 = 1024;

const A1: XmegaLayout =
    XmegaLayout { timers: 0xff, usarts: 0xff, ports: 0xc3bf, adcs: 0b11, adc_channels: 4, event_channels: 8 };
const A3: XmegaLayout = XmegaLayout { timers: 0x7f, usarts: 0x7f, ports: 0x803f, ..A1 };
const A4: XmegaLayout = XmegaLayout { timers: 0x1f, usarts: 0x1f, ports: 0x801f, adcs: 1, ..A1 };
const D3: XmegaLayout =
    XmegaLayout { timers: 0x57, usarts: 0x15, ports: 0x803f, adcs: 1, adc_channels: 1, event_channels: 4 };
const D4: XmegaLayout = XmegaLayout { timers: 0x17, usarts: 0x05, ports: 0x801f, ..D3 };

const ATXMEGA128A1: Device = Device {
    name: "atxmega128a1",
    core: Core::Xmega,
    clock_hz: 32_000_000,
    flash_bytes: (128 + 8) * KB,
    sram_start: 0x2000,
    sram_bytes: 8 * KB,
    vectors: 125,
    wide_data: true,
    crypto: true,
    exchange: false,
    eeprom_bytes: 2 * KB,
    signature: [0x1e, 0x97, 0x4c],
    layout: &Layout::Xmega(A1),
};

const ATXMEGA128A1U: Device = Device { name: "atxmega128a1u", vectors: 127, exchange: true, ..ATXMEGA128A1 };

const ATXMEGA128D3: Device = Device {
    name: "atxmega128d3",
    vectors: 114,
    wide_data: false,
    crypto: false,
    signature: [0x1e, 0x97, 0x48],
    layout: &Layout::Xmega(D3),
    ..ATXMEGA128A1
};

const ATMEGA1284P: Device = Device {
    name: "atmega1284p",
    core: Core::Mega,
    clock_hz: 20_000_000,
    flash_bytes: 128 * KB,
    sram_start: 0x100,
    sram_bytes: 16 * KB,
    vectors: 35,
    wide_data: false,
    crypto: false,
    exchange: false,
    eeprom_bytes: 4 * KB,
    signature: [0x1e, 0x97, 0x05],
    layout: &Layout::Mega(MegaLayout {
        is_classic: false,
        ports: 0x0f,
        timer_vectors: [[18, 16, 17, 0], [15, 13, 14, 12]],
        usart_vector: 20,
        eeprom_vector: 25,
    }),
};

/// Every supported device.
pub const DEVICES: &[Device] = &[
    ATXMEGA128A1,
    ATXMEGA128A1U,
    Device {
        name: "atxmega128a4u",
        wide_data: false,
        signature: [0x1e, 0x97, 0x46],
        layout: &Layout::Xmega(A4),
        ..ATXMEGA128A1U
    },
    ATXMEGA128D3,
    Device {
        name: "atxmega128d4",
        vectors: 91,
        signature: [0x1e, 0x97, 0x47],
        layout: &Layout::Xmega(D4),
        ..ATXMEGA128D3
    },
    Device {
        name: "atxmega256a3u",
        flash_bytes: (256 + 8) * KB,
        sram_bytes: 16 * KB,
        wide_data: false,
        eeprom_bytes: 4 * KB,
        signature: [0x1e, 0x98, 0x42],
        layout: &Layout::Xmega(A3),
        ..ATXMEGA128A1U
    },
    Device {
        name: "atmega328p",
        flash_bytes: 32 * KB,
        sram_bytes: 2 * KB,
        vectors: 26,
        eeprom_bytes: KB,
        signature: [0x1e, 0x95, 0x0f],
        layout: &Layout::Mega(MegaLayout {
            is_classic: false,
            ports: 0x0e,
            timer_vectors: [[16, 14, 15, 0], [13, 11, 12, 10]],
            usart_vector: 18,
            eeprom_vector: 22,
        }),
        ..ATMEGA1284P
    },
    Device {
        name: "atmega128",
        clock_hz: 16_000_000,
        sram_bytes: 4 * KB,
        signature: [0x1e, 0x97, 0x02],
        layout: &Layout::Mega(MegaLayout {
            is_classic: true,
            ports: 0x7f,
            timer_vectors: [[16, 15, 0, 0], [14, 12, 13, 11]],
            usart_vector: 18,
            eeprom_vector: 22,
        }),
        ..ATMEGA1284P
    },
    ATMEGA1284P,
    Device {
        name: "atmega2560",
        clock_hz: 16_000_000,
        flash_bytes: 256 * KB,
        sram_start: 0x200,
        sram_bytes: 8 * KB,
        vectors: 57,
        signature: [0x1e, 0x98, 0x01],
        layout: &Layout::Mega(MegaLayout {
            is_classic: false,
            ports: 0x7ff,
            timer_vectors: [[23, 21, 22, 0], [20, 17, 18, 16]],
            usart_vector: 25,
            eeprom_vector: 30,
        }),
        ..ATMEGA1284P
    },
];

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
            // The D parts are sold without it, yet the instruction set manual lists it for them.
            Op::Des => self.core == Core::Xmega,
            Op::Eijmp | Op::Eicall => self.pc_bytes() == 3,
            Op::Elpm | Op::ElpmInc => self.flash_page_mask() != 0,
            Op::SpmInc => self.core == Core::Xmega,
            _ => true,
        }
    }

    /// Whether it is an ATmega of the older kind, whose registers differ in their bits too.
    pub(in crate::avr) fn is_classic(&self) -> bool {
        matches!(self.layout, Layout::Mega(MegaLayout { is_classic: true, .. }))
    }
}
