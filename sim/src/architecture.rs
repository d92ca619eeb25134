//! The instruction sets, and what their C ABIs ask of a caller.

use crate::avr;
use crate::avr::abi::{Place, ZERO_REGISTER, place_arguments};

/// What a build without the feature says of anything for a Cortex-M.
pub(crate) const CORTEX_M_ADVICE: &str =
    "build avrct with the feature: `cargo install --locked --path . --features cortex-m`";

/// An instruction set, with its C ABI.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Architecture {
    /// The 8-bit AVR, with avr-gcc's ABI.
    Avr,
    /// ARMv7E-M, with the AAPCS.
    CortexM,
}

impl Architecture {
    /// Whether this build can run it.
    pub fn is_built_in(self) -> bool {
        self == Self::Avr || cfg!(feature = "cortex-m")
    }

    /// The size of a data pointer, and of an `int`.
    pub fn pointer_bytes(self) -> usize {
        match self {
            Self::Avr => 2,
            Self::CortexM => 4,
        }
    }

    /// The alignment of an integer or a pointer of this size.
    pub fn alignment(self, size: usize) -> usize {
        match self {
            Self::Avr => 1,
            Self::CortexM => size.next_power_of_two().min(8),
        }
    }

    /// The registers that a function must leave as it found them.
    pub fn kept_registers(self) -> Vec<u8> {
        match self {
            Self::Avr => std::iter::once(ZERO_REGISTER).chain(avr::abi::CALL_SAVED).collect(),
            Self::CortexM => (4..=11).chain([13]).collect(),
        }
    }

    /// The lowest byte that the stack holds. An AVR's stack pointer is just below it.
    pub fn stack_start(self, sp: u32) -> u32 {
        sp + u32::from(self == Self::Avr)
    }

    /// What to do about a kept register that a function has changed.
    pub fn abi_advice(self, register: u8) -> &'static str {
        match (self, register) {
            (Self::Avr, ZERO_REGISTER) => {
                "compiled code takes r1 for zero, and MUL writes it: end with `clr r1`"
            }
            (Self::Avr, _) => "push and pop r2 to r17, r28 and r29 where you use them",
            (Self::CortexM, _) => "push and pop r4 to r11 where you use them, and leave sp (r13) as it was",
        }
    }

    /// Whether a kept register is one that programs use for global register variables.
    pub fn suits_global_variable(self, register: u8) -> bool {
        self == Self::Avr && (2..=15).contains(&register)
    }

    /// Whether arguments form a row of 32-bit words, in which the caller extends narrow integers.
    pub fn passes_words(self) -> bool {
        self == Self::CortexM
    }

    /// Whether any of the arguments with these sizes goes on the stack. Padding for alignment is not counted.
    pub fn passes_on_stack(self, sizes: impl Iterator<Item = usize>, variadic: bool) -> bool {
        match self {
            Self::Avr => {
                place_arguments(sizes, variadic).iter().any(|place| matches!(place, Place::Stack(_)))
            }
            Self::CortexM => sizes.map(|size| size.div_ceil(4)).sum::<usize>() > 4,
        }
    }

    /// The largest struct that a function returns in registers.
    pub fn max_returned_struct_bytes(self) -> usize {
        match self {
            Self::Avr => 8,
            Self::CortexM => 4,
        }
    }

    /// The Cargo feature that this build lacks for it, and how to get that.
    pub fn missing_feature(self) -> Option<(&'static str, &'static str)> {
        (!self.is_built_in()).then_some(("cortex-m", CORTEX_M_ADVICE))
    }

    /// If the process lacks the address space for an emulator on each of so many threads: how many
    /// have room, and the bytes that each needs.
    pub fn emulator_shortage(self, threads: usize) -> Option<(usize, usize)> {
        let room = match self {
            #[cfg(feature = "cortex-m")]
            Self::CortexM => (crate::cortex_m::threads_with_room(threads), crate::cortex_m::THREAD_BYTES),
            _ => (threads, 0),
        };
        (room.0 < threads).then_some(room)
    }
}
