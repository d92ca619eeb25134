//! The ways in which firmware can go wrong.

/// A fault, and the byte address of the instruction that caused it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{kind} at {pc:#06x}")]
pub struct Fault {
    /// The instruction's byte address.
    pub pc: u32,
    /// What happened.
    pub kind: FaultKind,
}

/// What went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FaultKind {
    /// No instruction has this encoding.
    #[error("illegal opcode {0:#06x}")]
    IllegalOpcode(u16),
    /// The instruction exists, but not on this device.
    #[error("the {device} has no {mnemonic} instruction")]
    MissingInstruction {
        /// The device's name.
        device: &'static str,
        /// The instruction's name.
        mnemonic: &'static str,
    },
    /// An instruction such as `ld r26, X+`, whose result the manual leaves open.
    #[error("undefined result: the instruction moves the pointer that is also its operand")]
    UndefinedResult,
    /// SPM has no fixed cycle count, so running it would give a wrong one.
    #[error("self-programming (spm) is not modelled")]
    SelfProgramming,
    /// Control left the loaded program.
    #[error("execution left the program")]
    NoCode,
    /// A load from an address where the device has no memory.
    #[error("load from {0:#06x}, outside memory")]
    Load(u32),
    /// A store to an address where the device has no memory.
    #[error("store to {0:#06x}, outside memory")]
    Store(u32),
    /// A program-memory load beyond the end of flash.
    #[error("load from {0:#06x}, outside flash")]
    FlashLoad(u32),
    /// XCH, LAS, LAC and LAT work on SRAM only.
    #[error("read-modify-write instruction on {0:#06x}, outside SRAM")]
    ExchangeOutsideSram(u32),
    /// A store to flash, which only its controller can write.
    #[error("store to {0:#06x}, in flash")]
    FlashStore(u32),
    /// LDRD, STRD, LDM, STM and their kin need an aligned address.
    #[error("the address {0:#06x} is not aligned, as this instruction needs")]
    Unaligned(u32),
    /// A jump asked for the ARM instruction set, which a Cortex-M lacks.
    #[error("jump to {0:#06x}, whose low bit is clear: it is no address of Thumb code")]
    NotThumb(u32),
    /// An instruction whose work is to raise an exception.
    #[error("`{0}` raises an exception, and exceptions are not modelled")]
    Exception(&'static str),
    /// An operating system is about to start a thread.
    #[error("the switch to the process stack is not modelled")]
    ProcessStack,
    /// The reset vector leads nowhere.
    #[error("flash does not start with a vector table: its second word is no address of code")]
    NoVectorTable,
    /// Unicorn did not start, or refused the machine's state.
    #[error("the emulator could not be set up")]
    NoEmulator,
    /// Unicorn did something else than the decoded instructions say.
    #[error(
        "the emulator and the decoder disagree on this or an earlier instruction, which may be unpredictable"
    )]
    Disagreement,
    /// The stack grew into the memory below it.
    #[error(
        "stack overflow: the stack reached {}{:#06x}, but memory below {limit:#06x} is not its own",
        if *.reached < 0 { "-" } else { "" },
        .reached.unsigned_abs()
    )]
    StackOverflow {
        /// The lowest byte that the stack claimed. It is negative if a frame took the stack pointer past 0.
        reached: i64,
        /// The lowest byte that it may use.
        limit: u32,
    },
    /// The CPU sleeps, and nothing is left that could wake it.
    #[error("the CPU sleeps, and no interrupt can wake it")]
    EndlessSleep,
    /// The CPU is in a loop that only a change to this register could end, and the model lacks the register.
    #[error("it waits for an I/O register that is not modelled")]
    PollsUnmodelled(u32),
    /// The firmware asked for a reset.
    #[error("the firmware reset the chip")]
    SoftwareReset,
    /// The watchdog ran out.
    #[error("the watchdog reset the chip")]
    WatchdogReset,
    /// A function returned with a register that its callers rely on changed.
    #[error(
        "broken C ABI: it returns with {found:#04x} in r{register}, where its caller expects {expected:#04x}"
    )]
    BrokenAbi {
        /// The register's number.
        register: u8,
        /// What it held at the call.
        expected: u32,
        /// What it held at the return.
        found: u32,
    },
    /// The run took more cycles than it was allowed.
    #[error("cycle limit reached")]
    CycleLimit,
}
