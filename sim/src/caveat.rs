//! What a run did that the model does not count exactly.

/// One such thing. It is worded only when it is shown.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Caveat {
    /// The names or addresses of I/O registers that the model lacks.
    #[error("I/O that is not modelled was taken to act as plain memory: {}", .0.join(", "))]
    UnmodelledIo(Vec<String>),
    /// The model has the part, but departs from the chip.
    #[error(transparent)]
    Approximation(Approximation),
    /// The names of kept registers that a call changed, and that may be global register variables.
    #[error("the call changed {}, which breaks the C ABI unless it holds a global register variable; \
        DWARF data (-gdwarf-4) would tell", .0.join(", "))]
    ChangedRegisters(Vec<String>),
}

/// A way in which the model departs from a chip. Reports list them in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
#[expect(missing_docs, reason = "each has its sentence")]
pub enum Approximation {
    #[error("a USART sent data, and each wait for it can be off by up to a frame")]
    UsartPhase,
    #[error("a byte was lost: its USART was off or had no room for it")]
    LostByte,
    #[error(
        "a pin interrupt was enabled: only the port's own writes move a pin, and its flag follows 3 cycles later"
    )]
    PinInterrupt,
    #[error("SPI or TWI ran with nothing attached, and each wait for it can be off by a bit's time")]
    EmptyBus,
    #[error(
        "mapped flash, EEPROM or a signature row was accessed at one cycle more, which the manual gives as the least"
    )]
    NvmAccess,
    #[error("a port was read: its input pins give 1 if pulled up, else 0")]
    InputPins,
    #[error("a signature row was read: the user row is erased, and the production row is made up")]
    SignatureRow,
    #[error("interrupts were taken, and the documents leave the cost of each entry open by up to two cycles")]
    InterruptEntry,
    #[error("mapped EEPROM was read, whose cost is inferred from the bus timing")]
    MappedEeprom,
    #[error("oscillators are ready at once; their start-up time is not counted")]
    OscillatorStartUp,
    #[error("the ADC gives seeded noise, and the wait for its clock's next edge is not counted")]
    AdcNoise,
    #[error("the ADC gives seeded noise")]
    MegaAdcNoise,
    #[error("the DES instruction ran, and the documents disagree on whether the D parts have it")]
    DoubtfulDes,
    #[error("the EEPROM was written at once; a chip takes milliseconds")]
    EepromWrite,
    #[error("an EEPROM write took its data sheet's typical time, whose cycles depend on the clock")]
    EepromTime,
    #[error("the watchdog runs at its nominal frequency, and its cycles depend on the clock")]
    Watchdog,
    #[error("the chip was reset, and the start-up delay is not counted")]
    ResetDelay,
    #[error("the watchdog runs at its nominal 1.024 kHz, with any external clock taken as 8 MHz")]
    XmegaWatchdog,
    #[error("AES.STATE or AES.KEY was accessed during a run; the model drops such a write and reads 0")]
    AesWhileBusy,
    #[error("RNG_DR was read with no word ready; the model gives 0")]
    RngNotReady,
}
