//! The peripherals, one to a file. None is polled: each works out its state when it is accessed,
//! and says in advance when it will ask for an interrupt.

pub mod aes;
mod key_schedule;
mod pmic;

/// An interrupt request.
#[derive(Clone, Copy)]
pub(super) struct Interrupt {
    /// The cycle from which it is pending.
    pub cycle: u64,
    pub vector: u32,
    /// 1 (low) to 3 (high).
    pub level: u8,
}

/// The state of every peripheral. A device's memory map decides which of them firmware can reach.
#[derive(Clone, Default)]
pub struct Peripherals {
    /// The AES engine.
    pub aes: aes::Engine,
    pub(super) pmic: pmic::Pmic,
    /// SLEEP.CTRL or SMCR: the enable bit, and the mode above it.
    pub(super) sleep_control: u8,
}

impl Peripherals {
    /// The earliest request that the interrupt controller would let through.
    #[inline]
    pub(super) fn next_interrupt(&self) -> Option<Interrupt> {
        self.aes.interrupt().filter(|interrupt| self.pmic.accepts(interrupt.level))
    }

    pub(super) fn sleep_enabled(&self) -> bool {
        self.sleep_control & 1 != 0
    }

    /// Only idle mode keeps the peripheral clock running.
    pub(super) fn run_during_sleep(&self) -> bool {
        self.sleep_control & 0x0e == 0
    }
}
